//! Simplifies each function, callees first, with copies of the small functions and constants that
//! it uses. One is done again only if its own IR, or one of those, has changed.

use super::assemble::is_helper;
use super::graph::{Graph, is_imported};
use super::ledger::{Digest, Simplified};
use crate::timings::Timings;
use crate::{Error, Result, c, cache};
use rayon::prelude::*;
use tine_ir::{Copier, Linkage, Module};
use tine_opt::separate::{Halves, Order};

/// The largest constant whose users are told its value.
const MOST_CONSTANT_BYTES: u64 = 256;
/// The largest function that is inlined, encoded, with its literals.
const MOST_OFFER_BYTES: usize = 16 << 10;

pub struct Inliner<'a> {
    pub halves: Halves,
    pub order: &'a Order,
}

impl Inliner<'_> {
    pub fn simplify_all(&self, graph: &mut Graph) -> Result<()> {
        for layer in &self.order.layers {
            let mut stale = vec![];
            for &node in layer {
                if !self.is_current(graph, node) {
                    graph.find_item(node).ok_or_else(|| lost(graph, node))?;
                    stale.push((node, graph.nodes[node].module.take()));
                }
            }
            let simplify = |(node, lowered): (usize, Option<Vec<u8>>)| {
                let lowered = lowered.map(|bytes| decode(graph, node, &bytes)).transpose()?;
                let module = self.simplify(graph, node, lowered)?;
                let bytes = cache::encode_tightly(&module);
                let simplified = self.describe(graph, node, &module, &bytes);
                // An offer is seldom compiled, and can be decoded if it is.
                let compiled = graph.nodes[node].record.compiled.as_ref();
                let is_wanted = simplified.offer.is_empty()
                    && compiled.is_none_or(|code| code.of != simplified.digest);
                Ok((node, simplified, is_wanted.then_some(bytes)))
            };
            let done: Vec<Result<_>> = stale.into_par_iter().map(simplify).collect();
            for done in done {
                let (node, simplified, module) = done?;
                let node = &mut graph.nodes[node];
                (node.record.simplified, node.module) = (Some(simplified), module);
                graph.history.ledgers[node.home].has_changed = true;
            }
        }
        Ok(())
    }

    /// What a node is given to copy: each symbol, the node that it comes from, and that one's IR.
    fn offers<'g>(
        &self,
        graph: &'g Graph,
        node: usize,
    ) -> impl Iterator<Item = (&'g str, usize, &'g Simplified)> {
        graph.direct(node).filter_map(move |(name, other)| {
            let simplified = graph.nodes[other].record.simplified.as_ref()?;
            let is_offered = !simplified.offer.is_empty() && !self.order.is_recursive[other];
            is_offered.then_some((name, other, simplified))
        })
    }

    fn is_current(&self, graph: &Graph, node: usize) -> bool {
        let Some(Simplified { given, .. }) = &graph.nodes[node].record.simplified else {
            return false;
        };
        if self.offers(graph, node).map(|it| it.2.digest).eq(given.iter().copied()) {
            return true;
        }
        graph.session.timings.redone_after_all(Timings::LOWERED, graph.name(node), || {
            match self.offers(graph, node).find(|it| !given.contains(&it.2.digest)) {
                Some((name, ..)) => format!("it holds a copy of `{name}`"),
                None => "it held a copy of something that has grown".into(),
            }
        });
        false
    }

    /// Its simplified IR, from wherever that is cheapest to get. Its item has been found.
    pub fn restore(&self, graph: &Graph, node: usize, kept: Option<&[u8]>) -> Result<Module> {
        let offer = graph.nodes[node].record.simplified.as_ref().map(|it| &*it.offer);
        match kept.or(offer.filter(|offer| !offer.is_empty())) {
            Some(bytes) => decode(graph, node, bytes),
            None => self.simplify(graph, node, None),
        }
    }

    fn simplify(&self, graph: &Graph, node: usize, lowered: Option<Module>) -> Result<Module> {
        let lowered = lowered.or_else(|| Some(graph.lower(node)?.module));
        let mut module = lowered.ok_or_else(|| lost(graph, node))?;
        let (mut functions, mut constants) = (vec![], vec![]);
        for (name, other, simplified) in self.offers(graph, node) {
            let decode = || postcard::from_bytes(&simplified.offer).ok();
            let offer = graph.nodes[other].offer.get_or_init(decode);
            let offer = offer.as_ref().ok_or_else(|| lost(graph, other))?;
            if let Some(id) = offer.function_named(graph.name(other)) {
                functions.extend(lend_function(offer, id, &mut module, name));
            } else if let Some(to) = module.globals.values_mut().find(|it| it.name == name) {
                let from = offer.globals.values().find(|it| it.name == *graph.name(other));
                to.value = from.and_then(|global| global.value.clone());
                constants.push(name);
            }
        }
        if !constants.is_empty() {
            tine_lower::inline_scalars(&mut module);
        }
        self.halves.simplify(&mut module, graph.name(node), &functions);
        let lent = module.globals.values_mut().filter(|it| constants.contains(&it.name.as_str()));
        lent.for_each(|global| global.value = None);
        Ok(module)
    }

    fn describe(&self, graph: &Graph, node: usize, module: &Module, bytes: &[u8]) -> Simplified {
        let is_offered = bytes.len() <= MOST_OFFER_BYTES && self.can_copy(module, graph.name(node));
        let functions = module.functions.values().filter(|it| it.body.is_none());
        let globals = module.globals.values().filter(|it| it.value.is_none());
        let declared = functions.map(|it| (&it.name, &it.linkage));
        let declared = declared.chain(globals.map(|it| (&it.name, &it.linkage)));
        let report = module.runtime.trap.map(|id| &module.functions[id].name);
        let uses =
            declared.filter(|&(name, linkage)| !is_imported(linkage) && Some(name) != report);
        Simplified {
            given: self.offers(graph, node).map(|it| it.2.digest).collect(),
            digest: Digest::of(bytes),
            offer: if is_offered { bytes.into() } else { vec![] },
            uses: uses.map(|(name, _)| name.clone()).collect(),
        }
    }

    fn can_copy(&self, module: &Module, root: &str) -> bool {
        let Some(function) = module.function_named(root) else {
            let mut globals = module.globals.values();
            return matches!((globals.next(), globals.next()), (Some(only), None)
                if !only.mutable
                    && module.functions.is_empty()
                    && module.types.size(only.ty) <= MOST_CONSTANT_BYTES
                    && only.value.as_ref().is_some_and(has_no_address));
        };
        // Two declarations of a C symbol may differ, so each stays with the code that was given it.
        self.halves.is_worth_inlining(module, function)
            && module.functions.iter().all(|(id, it)| id == function || it.body.is_none())
            && module.globals.values().all(|it| it.value.is_none() || is_helper(&it.name, root))
            && !c::symbols(module).any(|(_, linkage)| is_imported(linkage))
    }
}

fn has_no_address(constant: &tine_ir::Constant) -> bool {
    let mut found = false;
    constant.each_symbol(&mut |_| found = true);
    !found
}

/// Gives the function that `module` declares as `name` the body of `id`, if it can.
fn lend_function(
    offer: &Module,
    id: tine_ir::FuncId,
    module: &mut Module,
    name: &str,
) -> Option<tine_ir::FuncId> {
    let is_exported = |it: &(&String, &Linkage)| *it.1 == Linkage::Exported;
    let is_taken_for_c = |(name, _): (&String, &Linkage)| {
        c::symbols(module).any(|it| it.0 == name && is_imported(it.1))
    };
    if c::symbols(offer).filter(is_exported).any(is_taken_for_c) {
        return None;
    }
    let declared = module.function_named(name)?;
    let site = module.functions[declared].site;
    let mut copier = Copier::new(offer, module);
    copier.define_function(id, declared);
    let literals = offer.globals.iter().filter(|(_, global)| global.value.is_some());
    literals.for_each(|(id, _)| copier.define_global(id));
    let heap = [offer.runtime.allocate, offer.runtime.free];
    if let [Some(allocate), Some(free)] = heap.map(|id| id.map(|id| copier.function(id))) {
        (module.runtime.allocate, module.runtime.free) = (Some(allocate), Some(free));
    }
    module.functions[declared].site = site;
    Some(declared)
}

fn decode(graph: &Graph, node: usize, bytes: &[u8]) -> Result<Module> {
    postcard::from_bytes(bytes).map_err(|_| lost(graph, node))
}

pub fn lost(graph: &Graph, node: usize) -> Error {
    Error::Internal(format!("`{}` is in the cache, but can't be made again", graph.name(node)))
}
