//! Compiles what is still referred to after inlining, and gathers the program's pieces.

use super::graph::{Graph, Node, Whole, helpers_reached};
use super::inlining::{Inliner, lost};
use super::ledger::{Compiled, Digest};
use super::sites::SiteTable;
use crate::codegen::Parts;
use crate::{BackendName, Result};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::{Arc, RwLock};
use tine_cranelift::{Compiler, Piece, Visibility};
use tine_ir::Module;
use tine_opt::separate::Halves;

/// Starts the name of what lowering and the passes make up.
pub const HELPER_PREFIX: &str = "tine.";

/// A whole program's code, but for the routines that the driver supplies.
pub struct Assembled {
    pub parts: Parts,
    /// The symbols that it refers to and doesn't define.
    pub missing: BTreeSet<String>,
    pub exports: Vec<String>,
    pub libraries: Option<BTreeSet<String>>,
}

/// What LLVM made of those functions of a node that Cranelift can't compile.
type Fallback = Option<Vec<u8>>;

/// Whether every module that has a symbol with this name has the same thing.
pub fn is_helper(name: &str, root: &str) -> bool {
    let is_own = name.strip_prefix(root).is_some_and(|it| it.is_empty() || it.starts_with('#'));
    name.starts_with(HELPER_PREFIX) && !is_own
}

impl Graph<'_> {
    pub fn assemble(mut self, whole: Whole) -> Result<Assembled> {
        let (session, timings) = (self.session, &self.session.timings);
        let nothing = Module::new(session.target.pointer_bytes());
        let options =
            session.pass_options(&nothing, session.request().level, BackendName::Cranelift);
        let inliner = Inliner { halves: Halves::new(options), order: &whole.order };
        timings.phase("passes", || inliner.simplify_all(&mut self))?;
        let mut needed = self.reach(&whole.roots, |node| self.uses(node));
        let mixed = timings.phase("Cranelift", || self.compile_all(&needed, &inliner))?;
        timings.phase("gather", || self.locate_sites(&needed));
        timings.phase("save the cache", || self.save());
        needed.sort_unstable_by_key(|&node| (self.nodes[node].home, self.name(node)));
        let assembled = timings.phase("gather", || self.gather(&needed, mixed, whole.libraries));
        // Freeing it would take as long as an edit's whole build, and the process soon ends.
        std::mem::forget(self);
        assembled
    }

    fn uses(&self, node: usize) -> Vec<usize> {
        let Node { record, replacement, .. } = &self.nodes[node];
        let names = record.simplified.iter().flat_map(|simplified| &simplified.uses);
        match replacement {
            Some(replacement) => vec![*replacement],
            None => names.filter_map(|name| self.nodes.get_index_of(name)).collect(),
        }
    }

    /// Gives the nodes that needed LLVM too. Their code stays out of the ledgers, so that each
    /// build warns of them.
    fn compile_all(
        &mut self,
        needed: &[usize],
        inliner: &Inliner,
    ) -> Result<Vec<(usize, Compiled, Vec<u8>)>> {
        let (session, mut stale) = (self.session, vec![]);
        for &index in needed {
            let (name, node) = (self.name(index), &self.nodes[index]);
            let Some(simplified) = &node.record.simplified else { return Err(lost(self, index)) };
            let digest = simplified.digest;
            if node.replacement.is_some() {
                continue;
            }
            let is_current = node.record.compiled.as_ref().is_some_and(|code| code.of == digest);
            if node.record.lowered.is_function {
                session.timings.count("functions", name, !is_current);
            }
            if !is_current {
                if node.module.is_none() && simplified.offer.is_empty() {
                    self.find_item(index).ok_or_else(|| lost(self, index))?;
                }
                stale.push((index, digest, self.nodes[index].module.take()));
            }
        }
        if stale.is_empty() {
            return Ok(vec![]);
        }
        let request = session.request();
        let compiler = Compiler::new(&request);
        let compiler = compiler.map_err(|error| crate::Error::Internal(error.to_string()))?;
        let helpers = RwLock::new(std::mem::take(&mut self.helpers));
        let compile = |(node, digest, module): (usize, Digest, Option<Vec<u8>>)| {
            let mut module = inliner.restore(self, node, module.as_deref())?;
            inliner.halves.finish(&mut module, self.name(node));
            Ok((node, self.compile(&compiler, module, self.name(node), digest, &helpers)?))
        };
        let done: Vec<Result<_>> = stale.into_par_iter().with_max_len(8).map(compile).collect();
        self.helpers = helpers.into_inner().expect("nothing panics while it is held");
        let mut mixed = vec![];
        for done in done {
            match done? {
                (node, (code, Some(object))) => mixed.push((node, code, object)),
                (node, (code, None)) => {
                    self.nodes[node].record.compiled = Some(code);
                    self.history.ledgers[self.nodes[node].home].has_changed = true;
                }
            }
        }
        Ok(mixed)
    }

    fn compile(
        &self,
        compiler: &Compiler,
        module: Module,
        root: &str,
        of: Digest,
        helpers: &RwLock<FxHashMap<String, Arc<Piece>>>,
    ) -> Result<(Compiled, Fallback)> {
        let poisoned = "nothing panics while it is held";
        let module = tine_ir::verify(module)?;
        let is_wanted = |name: &str| {
            !is_helper(name, root) || !helpers.read().expect(poisoned).contains_key(name)
        };
        let made = compiler.pieces(&module, is_wanted);
        let made = made.map_err(|error| self.session.backend_error(&module, error))?;
        let mut code = Compiled { of, pieces: vec![], places: vec![], sites: vec![] };
        for mut piece in made.pieces {
            if is_helper(&piece.name, root) {
                helpers.write().expect(poisoned).insert(piece.name.clone(), Arc::new(piece));
            } else {
                code.number_sites(self.session, &mut piece);
                code.pieces.push(piece);
            }
        }
        code.locate_sites(self.session, |name| self.history.ledgers[name].text);
        let fallback = self.session.fall_back(&module, made.unsupported, compiler.request())?;
        Ok((code, fallback))
    }

    /// `needed` is in the order of the output.
    fn gather(
        &mut self,
        needed: &[usize],
        mut mixed: Vec<(usize, Compiled, Vec<u8>)>,
        libraries: Option<BTreeSet<String>>,
    ) -> Result<Assembled> {
        let mut parts = Parts::default();
        mixed.sort_unstable_by_key(|it| self.name(it.0).clone());
        for (node, code, object) in mixed {
            self.nodes[node].record.compiled = Some(code);
            parts.objects.push(object);
        }
        let mut by_home: Vec<Vec<Compiled>> = self.history.ledgers.iter().map(|_| vec![]).collect();
        let mut is_needed = vec![false; self.nodes.len()];
        for &index in needed {
            let node = &mut self.nodes[index];
            let code = node.record.compiled.take().filter(|_| node.replacement.is_none());
            by_home[node.home].extend(code);
            is_needed[index] = true;
        }
        let is_defined = |name: &str| self.nodes.get_index_of(name).is_some_and(|it| is_needed[it]);
        let place = |(home, codes)| self.place_sites(home, codes, &is_defined);
        let placed: Vec<_> = by_home.into_par_iter().enumerate().map(place).collect();
        let mut others = parts.undefined()?;
        others.retain(|name| !is_defined(name));
        parts
            .pieces
            .reserve(placed.iter().map(|it| it.0.len()).sum::<usize>() + self.helpers.len());
        for (mut pieces, names) in placed {
            parts.pieces.append(&mut pieces);
            others.extend(names);
        }
        for &node in needed {
            let Some(replacement) = self.nodes[node].replacement else { continue };
            let found = parts.pieces.iter().find(|it| it.name == *self.name(replacement));
            let piece = found.ok_or_else(|| lost(self, replacement))?.clone();
            parts.pieces.push(Piece { name: self.name(node).clone(), ..piece });
        }
        let helpers = helpers_reached(&self.helpers, others.iter().map(String::as_str));
        let wanted = helpers.iter().flat_map(|piece| piece.references());
        let wanted = wanted.chain(others.iter().map(String::as_str));
        let missing = wanted.filter(|&name| !is_defined(name) && !self.helpers.contains_key(name));
        let mut missing: BTreeSet<String> = missing.map(String::from).collect();
        parts.pieces.extend(helpers.into_iter().cloned());
        if !parts.objects.is_empty() {
            // The two back ends' code may refer to each other's blocks.
            let undefined = parts.undefined()?;
            missing.retain(|name| undefined.contains(name));
            let local = parts.pieces.iter_mut().filter(|it| it.visibility == Visibility::Local);
            local.for_each(|piece| piece.visibility = Visibility::Hidden);
        }
        let exported = needed.iter().filter(|&&node| self.nodes[node].is_exported);
        let exported = exported.filter(|&&node| self.nodes[node].replacement.is_none());
        let exports = exported.map(|&node| self.name(node).clone()).collect();
        Ok(Assembled { parts, missing, exports, libraries })
    }

    /// One module's pieces, with a table of their sites as the text stands now. Gives too the
    /// names in them that are no node's.
    fn place_sites(
        &self,
        home: usize,
        codes: Vec<Compiled>,
        is_defined: &(impl Fn(&str) -> bool + Sync),
    ) -> (Vec<Piece>, FxHashSet<String>) {
        let (mut pieces, mut others) = (Vec::with_capacity(codes.len() + 1), FxHashSet::default());
        let mut table = SiteTable::new(self.session, home);
        for mut code in codes {
            for piece in &code.pieces {
                for name in piece.references().filter(|name| !name.is_empty()) {
                    let is_own = || code.pieces.iter().any(|piece| piece.name == name);
                    if !others.contains(name) && !is_defined(name) && !is_own() {
                        others.insert(name.to_owned());
                    }
                }
            }
            table.take_sites(&mut code);
            pieces.append(&mut code.pieces);
        }
        pieces.extend(table.into_piece());
        (pieces, others)
    }
}
