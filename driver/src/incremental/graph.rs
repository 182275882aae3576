//! Finds every function and global that a program reaches, and lowers those whose records are stale.

use super::History;
use super::ledger::{Digest, Import, Lowered, Record, Request};
use crate::timings::Timings;
use crate::{Session, cache};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use tine_cranelift::Piece;
use tine_interp::Constants;
use tine_ir::{Callee, InstKind, Linkage, Module, Symbol, walk};
use tine_lower::{Fragment, Item, PROGRAM_VALUE_LIMIT, Roots};
use tine_opt::separate::Order;

/// What a function costs beside its body, toward the limit on a program's size.
const VALUES_PER_MODULE: usize = 40;

pub struct Graph<'s> {
    pub session: &'s Session,
    pub history: History,
    /// By symbol.
    pub nodes: IndexMap<String, Node, FxBuildHasher>,
    pub helpers: FxHashMap<String, Arc<Piece>>,
    runs_tests: bool,
    /// How many more values the program may lower to.
    allowance: usize,
}

pub struct Node {
    pub record: Box<Record>,
    /// The position of its ledger.
    pub home: usize,
    pub is_exported: bool,
    /// The node of each of its requests.
    pub edges: Vec<usize>,
    /// The node that stands in for it, in this program.
    pub replacement: Option<usize>,
    /// Its IR, if this build has made it and may still need it. Encoded, it takes far less
    /// memory, and that saves more time than decoding takes.
    pub module: Option<Vec<u8>>,
    pub offer: OnceLock<Option<Box<Module>>>,
    item: Option<Item>,
    /// The node that first asked for it, which knows its item if nothing else does.
    parent: usize,
}

/// What is known only once all of a program has been found.
pub struct Whole {
    pub roots: Vec<usize>,
    /// Of the nodes that the roots reach, which come first.
    pub order: Order,
    /// The C libraries that it names, if it uses anything from C.
    pub libraries: Option<BTreeSet<String>>,
}

impl<'s> Graph<'s> {
    pub fn new(session: &'s Session, mut history: History, runs_tests: bool) -> Graph<'s> {
        let kept = history.ledgers.values_mut().flat_map(|ledger| ledger.helpers.drain(..));
        let mut helpers = FxHashMap::default();
        for helper in kept {
            if !helpers.contains_key(&helper.name) {
                helpers.insert(helper.name.clone(), helper);
            }
        }
        let expected = history.ledgers.values().map(|ledger| ledger.records.len()).sum();
        let nodes = IndexMap::with_capacity_and_hasher(expected, FxBuildHasher);
        let allowance = PROGRAM_VALUE_LIMIT.min(tine_lower::operation_limit(&session.program));
        Graph { session, history, nodes, helpers, runs_tests, allowance }
    }

    pub fn name(&self, node: usize) -> &String {
        self.nodes.get_index(node).expect("nodes are never removed").0
    }

    /// The nodes whose bodies or values this one may copy, each with its name there.
    pub fn direct(&self, node: usize) -> impl Iterator<Item = (&str, usize)> {
        let Node { record, edges, .. } = &self.nodes[node];
        let direct = record.lowered.requests.iter().zip(edges).filter(|it| it.0.is_direct);
        direct.map(|(request, &edge)| (request.name.as_str(), self.resolve(edge)))
    }

    pub fn resolve(&self, node: usize) -> usize {
        self.nodes[node].replacement.unwrap_or(node)
    }

    /// `None` if the program has an error.
    pub fn discover_program(&mut self) -> Option<Whole> {
        let program = &self.session.program;
        let roots = self.discover_roots(Item::roots(program))?;
        if self.calls_c() {
            for (name, def) in tine_lower::stdio_replacements(program) {
                self.replace(&name, Item::of(program, def)?)?;
            }
        }
        let libraries = self.libraries()?;
        if libraries.is_some() && !self.nodes.contains_key(crate::c::EXIT) {
            let leave = self.nodes.get(crate::c::LEAVE).and_then(|it| it.item.as_ref());
            if let Some(leave) = leave.and_then(Item::definition) {
                self.replace(crate::c::LEAVE, Item::forward(leave, crate::c::EXIT))?;
            }
        }
        // Nothing calls it, so it has a place in the order whether or not it is used.
        let (question, yes) = Item::recursion();
        let yes = self.discover(vec![yes])?[0];
        let count = self.nodes.len();
        let mut order = Order::new(count, |node| self.direct(node).map(|it| it.1));
        order.layers.iter_mut().for_each(|layer| layer.retain(|&node| node != yes));
        order.layers.insert(0, vec![yes]);
        let mut may_recurse = false;
        for (node, is_recursive) in self.nodes.values().zip(&mut order.is_recursive) {
            *is_recursive |= node.record.lowered.calls_itself;
            may_recurse |= *is_recursive || node.record.lowered.calls_unknown;
        }
        if let Some(node) = self.nodes.get_mut(question).filter(|_| may_recurse) {
            node.replacement = Some(yes);
        }
        // A guarantee must hold, and a constant must have a value, even if nothing uses them.
        self.discover_roots(Item::promises(program))?;
        Some(Whole { roots, order, libraries })
    }

    /// As [`Graph::discover`], and `None` too if two definitions have one symbol.
    pub fn discover_roots(&mut self, items: Vec<Item>) -> Option<Vec<usize>> {
        let roots = self.discover(items)?;
        self.libraries()?;
        (roots.iter().collect::<FxHashSet<_>>().len() == roots.len()).then_some(roots)
    }

    fn replace(&mut self, name: &str, with: Item) -> Option<()> {
        if let Some(node) = self.nodes.get_index_of(name) {
            self.nodes[node].replacement = Some(self.discover(vec![with])?[0]);
        }
        Some(())
    }

    /// What the program takes from outside itself.
    fn imports(&self) -> impl Iterator<Item = &Import> {
        let all = self.nodes.values().flat_map(|node| &node.record.lowered.imports);
        all.filter(|import| import.layout.is_some() || !self.nodes.contains_key(&import.name))
    }

    fn calls_c(&self) -> bool {
        self.imports().any(|import| import.is_users_function)
    }

    /// The outer `None` is for statics that clash.
    fn libraries(&self) -> Option<Option<BTreeSet<String>>> {
        let (mut libraries, mut layouts) = (None, FxHashMap::default());
        for import in self.imports() {
            let first = *layouts.entry(&import.name).or_insert(import.layout);
            if first != import.layout || self.nodes.contains_key(&import.name) {
                return None;
            }
            libraries.get_or_insert_with(BTreeSet::new).extend(import.library.clone());
        }
        Some(libraries)
    }

    /// Adds these and all that they reach, and gives their nodes. `None` if any has an error.
    fn discover(&mut self, items: Vec<Item>) -> Option<Vec<usize>> {
        let program = &self.session.program;
        let mut next = self.nodes.len();
        let mut added = vec![];
        for item in items {
            let (name, is_exported) = item.symbol(program);
            let node = self.node(&name, item.home(program), is_exported, usize::MAX)?;
            self.nodes[node].item = Some(item);
            added.push(node);
        }
        while next < self.nodes.len() {
            // Records that hold are followed at once, so that the others are lowered side by side.
            let mut stale = vec![];
            while next < self.nodes.len() {
                match self.is_current(next) {
                    true => self.follow(next)?,
                    false => stale.push(next),
                }
                next += 1;
            }
            stale.iter().try_for_each(|&node| self.find_item(node))?;
            let lower = |&node: &usize| {
                let (fragment, reads) = tine_check::recording(|| self.lower(node));
                let fragment = fragment?;
                Some((
                    self.describe(node, &fragment, &reads),
                    cache::encode_tightly(&fragment.module),
                    fragment.items(),
                ))
            };
            let lowered: Vec<_> = stale.par_iter().map(lower).collect();
            for (node, lowered) in stale.into_iter().zip(lowered) {
                let (lowered, module, items) = lowered?;
                let Node { record, home, .. } = &mut self.nodes[node];
                (record.lowered, record.simplified) = (lowered, None);
                self.history.ledgers[*home].has_changed = true;
                self.follow(node)?;
                self.take_items(node, items);
                self.nodes[node].module = Some(module);
            }
        }
        Some(added)
    }

    /// `None` if an export has taken the name of something else.
    fn node(&mut self, name: &str, home: &str, is_exported: bool, parent: usize) -> Option<usize> {
        if let Some((known, _, node)) = self.nodes.get_full(name) {
            return (node.is_exported == is_exported).then_some(known);
        }
        let home = self.history.home(home)?;
        let (name, mut record) =
            self.history.ledgers[home].records.remove_entry(name).unwrap_or_else(|| {
                let lowered = Lowered { reads: vec![Digest::NONE], ..Lowered::default() };
                let record = Record { idle_writes: 0, lowered, simplified: None, compiled: None };
                (name.into(), Box::new(record))
            });
        record.idle_writes = 0;
        let node = Node {
            record,
            home,
            is_exported,
            edges: vec![],
            replacement: None,
            module: None,
            offer: OnceLock::new(),
            item: None,
            parent,
        };
        Some(self.nodes.insert_full(name, node).0)
    }

    fn is_current(&self, node: usize) -> bool {
        let (lowered, timings) = (&self.nodes[node].record.lowered, &self.session.timings);
        let broken = self.history.broken(&lowered.reads);
        if broken.is_none() && lowered.runs_tests.is_none_or(|it| it == self.runs_tests) {
            timings.count_cached(Timings::LOWERED, 1);
            return true;
        }
        timings.redone(Timings::LOWERED, self.name(node), || match broken {
            Some(Digest::NONE) => "it is new".into(),
            Some(fact) => self.history.facts.change(&self.session.program, fact.0),
            None => "the program starts in another way".into(),
        });
        false
    }

    /// Gives each of its requests a node.
    fn follow(&mut self, node: usize) -> Option<()> {
        let values = self.nodes[node].record.lowered.values + VALUES_PER_MODULE;
        self.allowance = self.allowance.checked_sub(values)?;
        let requests = std::mem::take(&mut self.nodes[node].record.lowered.requests);
        let find = |it: &Request| self.node(&it.name, &it.home, it.is_exported, node);
        let edges: Option<Vec<usize>> = requests.iter().map(find).collect();
        self.nodes[node].record.lowered.requests = requests;
        self.nodes[node].edges = edges?;
        Some(())
    }

    fn take_items(&mut self, node: usize, items: Vec<Item>) {
        for (position, item) in items.into_iter().enumerate() {
            let edge = self.nodes[node].edges[position];
            self.nodes[edge].item.get_or_insert(item);
        }
    }

    /// A record has only a name. If that isn't a definition's, its parent is lowered to learn more.
    pub fn find_item(&mut self, node: usize) -> Option<()> {
        if self.nodes[node].item.is_some() {
            return Some(());
        }
        let (program, name) = (&self.session.program, self.name(node));
        let named = program.find(name).and_then(|def| Item::of(program, def));
        match named.filter(|item| item.symbol(program).0 == *name) {
            Some(item) => self.nodes[node].item = Some(item),
            None => {
                let parent = self.nodes[node].parent;
                self.find_item(parent)?;
                self.take_items(parent, self.lower(parent)?.items());
            }
        }
        Some(())
    }

    /// After [`Graph::find_item`].
    pub fn lower(&self, node: usize) -> Option<Fragment> {
        let (item, session) = (self.nodes[node].item.as_ref()?, self.session);
        item.lower(&session.program, &session.lowering_options(), self.runs_tests, &Constants)
    }

    fn describe(&self, node: usize, fragment: &Fragment, reads: &[tine_check::Read]) -> Lowered {
        let (module, facts) = (&fragment.module, &self.history.facts);
        let root = module.function_named(self.name(node));
        let reads: Vec<_> = reads.iter().map(|&read| Digest(facts.fact(read))).collect();
        let asks_how = reads.iter().any(|fact| facts.is_about_starting(fact.0));
        let mut lowered = Lowered {
            reads,
            runs_tests: asks_how.then_some(self.runs_tests),
            is_function: root.is_some(),
            imports: imports_of(module),
            ..Lowered::default()
        };
        let mut is_called = vec![false; module.functions.len()];
        for body in module.functions.values().filter_map(|function| function.body.as_ref()) {
            lowered.values += body.values.len();
            walk(&body.block, &mut |inst| match inst.kind {
                InstKind::Call { callee: Callee::Direct(id), .. } => {
                    is_called[id.as_u32() as usize] = true;
                    lowered.calls_itself |= Some(id) == root;
                    lowered.calls_unknown |= is_imported(&module.functions[id].linkage);
                }
                InstKind::Call { .. } => lowered.calls_unknown = true,
                InstKind::Guaranteed { .. } => lowered.has_guarantee = true,
                _ => {}
            });
        }
        // A name spells out its type arguments, so it can be the larger part.
        lowered.values += self.name(node).len() / 8;
        let request = |(symbol, home): (Symbol, &str)| {
            let (name, linkage, is_direct) = match symbol {
                Symbol::Function(id) => {
                    let function = &module.functions[id];
                    (&function.name, &function.linkage, is_called[id.as_u32() as usize])
                }
                Symbol::Global(id) => {
                    let global = &module.globals[id];
                    (&global.name, &global.linkage, root.is_some() && !global.mutable)
                }
            };
            let is_exported = *linkage == Linkage::Exported;
            Request { name: name.clone(), home: home.into(), is_exported, is_direct }
        };
        lowered.requests = fragment.requests(&self.session.program).map(request).collect();
        lowered
    }

    /// The proofs follow calls, so they are made on one module with all that the askers reach.
    pub fn keeps_guarantees(&mut self, roots: &Roots) -> bool {
        let has_guarantee = |&node: &usize| self.nodes[node].record.lowered.has_guarantee;
        let askers: Vec<usize> = (0..self.nodes.len()).filter(has_guarantee).collect();
        if askers.is_empty() {
            return true;
        }
        let mut reached = self.reach(&askers, |node| self.nodes[node].edges.clone());
        // A call through a pointer may reach anything, and only the whole program has C's `stdout`.
        let is_closed = !self.calls_c()
            && reached.iter().all(|&node| !self.nodes[node].record.lowered.calls_unknown);
        let definition = |&node: &usize| {
            self.find_item(node)?;
            self.nodes[node].item.as_ref()?.definition()
        };
        let defs: Option<Vec<_>> = askers.iter().map(definition).collect();
        let defs = defs.filter(|_| is_closed);
        if defs.is_none() {
            reached = (0..self.nodes.len()).collect();
        }
        let stands_on = |&node: &usize| (self.name(node), &self.nodes[node].record.lowered.reads);
        let mut inputs: Vec<_> = reached.iter().map(stands_on).collect();
        inputs.sort_unstable_by_key(|it| it.0);
        let session = self.session;
        let prove = || match defs {
            Some(defs) => session.try_lower(&Roots::Functions(defs), false).map(drop),
            None => session.try_lower_program(roots).map(drop),
        };
        let pack = cache::key(&("guarantees", self.history.ledgers[0].key));
        let inputs = cache::encode(&(inputs, self.runs_tests));
        let proved = session.cache.get_or_make(&pack, &inputs, prove);
        proved.map(|((), made)| session.timings.count("proofs", "guarantees", made)).is_ok()
    }

    /// These nodes and all that `next` leads to from them.
    pub fn reach(&self, from: &[usize], next: impl Fn(usize) -> Vec<usize>) -> Vec<usize> {
        let (mut seen, mut pending, mut found) =
            (vec![false; self.nodes.len()], from.to_vec(), vec![]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                found.push(node);
                pending.extend(next(node));
            }
        }
        found
    }

    /// Writes the ledgers that have changed.
    pub fn save(&mut self) {
        if !self.session.cache.is_enabled() {
            return;
        }
        let mut records = vec![vec![]; self.history.ledgers.len()];
        for (name, node) in &self.nodes {
            if self.history.ledgers[node.home].has_changed {
                records[node.home].push((name, &*node.record));
            }
        }
        let (cache, helpers) = (&self.session.cache, &self.helpers);
        let ledgers = self.history.ledgers.values_mut().zip(records);
        let changed: Vec<_> = ledgers.filter(|(ledger, _)| ledger.has_changed).collect();
        changed.into_par_iter().for_each(|(ledger, used)| {
            ledger.has_changed = false;
            ledger.records.values_mut().for_each(|record| record.idle_writes += 1);
            let records: Vec<_> = used.into_iter().chain(ledger.spare_records()).collect();
            let code = records.iter().filter_map(|(_, record)| record.compiled.as_ref());
            let names = code.flat_map(|code| &code.pieces).flat_map(Piece::references);
            ledger.write(cache, &records, &helpers_reached(helpers, names));
        });
    }

    /// Keeps what has been learned, and goes no further.
    pub fn abandon(mut self) {
        self.session.timings.phase("save the cache", || self.save());
    }
}

/// Those of `names` that are helpers, and the helpers that they refer to, in order of name.
pub fn helpers_reached<'a>(
    helpers: &'a FxHashMap<String, Arc<Piece>>,
    names: impl Iterator<Item = &'a str>,
) -> Vec<&'a Piece> {
    let (mut found, mut seen) = (vec![], FxHashSet::default());
    let mut pending = vec![];
    for name in names.filter(|name| name.starts_with(super::assemble::HELPER_PREFIX)) {
        pending.push(name);
        while let Some(name) = pending.pop() {
            if let Some(helper) = helpers.get(name).filter(|_| seen.insert(name)) {
                found.push(&**helper);
                pending.extend(helper.references());
            }
        }
    }
    found.sort_unstable_by_key(|piece| &piece.name);
    found
}

pub fn is_imported(linkage: &Linkage) -> bool {
    matches!(linkage, Linkage::Imported { .. })
}

fn imports_of(module: &Module) -> Vec<Import> {
    let import = |name: &String, linkage: &Linkage, is_users_function, layout| match linkage {
        Linkage::Imported { library } => {
            Some(Import { name: name.clone(), library: library.clone(), is_users_function, layout })
        }
        _ => None,
    };
    let functions = module.functions.values();
    let functions =
        functions.filter_map(|it| import(&it.name, &it.linkage, !it.attributes.library, None));
    let globals = module.globals.values().filter_map(|it| {
        import(&it.name, &it.linkage, false, Some((module.types.size(it.ty), it.align)))
    });
    functions.chain(globals).collect()
}
