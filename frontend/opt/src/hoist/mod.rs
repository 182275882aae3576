//! Makes one test ahead of a loop in place of checks in each pass.
//!
//! Where the test holds, a copy of the loop without those checks runs, which a back end can turn
//! into vector instructions. Where it doesn't, the loop runs as it was written, so the first trap and
//! all that comes before it stay the same.

mod arithmetic;
mod bounds;
mod facts;
mod formula;
mod graph;
mod guard;
mod rewrite;
mod shape;
mod trial;
mod variables;
mod wording;

use crate::edit::{address_of, can_be_copied, size};
use crate::range::{self, Aliases, Effort, Findings, Interval};
use crate::remarks::{self, Event};
use bounds::Solver;
use formula::{Formula, Formulas};
use graph::Graph;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use shape::{checked_condition, loop_body, walk_repeated};
use std::sync::Arc;
use tine_ir::{
    Access, Block, Body, Builder, Function, Inst, InstKind, Module, Place, Step, TypeKind, Value,
    walk,
};
use trial::Trial;
use wording::Wording;

// These keep the time taken, and the growth of the code, in proportion to a function's size.
const MAX_LOOP_SIZE: usize = 1200;
const MAX_NESTING: u32 = 8;
/// A loop with no more passes than this is as good as written out.
const FEW_PASSES: i128 = 5;
/// A loop over part of an array this short is over before a test ahead of it would pay.
const SHORT_ARRAY: u64 = 8;
/// A copy is made if it saves a check for every so many instructions.
const SIZE_PER_CHECK: usize = 40;

/// What holds for a whole function.
struct Context<'a> {
    module: &'a Module,
    function: &'a Function,
    body: &'a Body,
    aliases: Aliases<'a>,
    findings: Findings,
    /// The parameters that are the address of something.
    borrowed: Vec<Value>,
}

impl Context<'_> {
    fn interval(&self, value: Value) -> Option<Interval> {
        self.findings.interval(value).map(|(low, high)| Interval::new(low, high))
    }

    fn has_few_passes(&self, kind: &InstKind) -> bool {
        let &InstKind::For { counter, start, end, ref body, .. } = kind else { return false };
        let [start, end] = [start, end].map(|it| self.interval(it).and_then(Interval::as_point));
        match start.zip(end) {
            Some((start, end)) => end - start <= FEW_PASSES,
            None => body.iter().any(|inst| self.indexes_short_array(inst, counter)),
        }
    }

    fn indexes_short_array(&self, inst: &Inst, counter: Value) -> bool {
        let mut found = false;
        inst.kind.each_place(|place| {
            let Some((&Step::Index(index), path)) = place.path.split_last() else { return };
            let array =
                self.module.place_type(self.body, &Place { root: place.root, path: path.into() });
            found |= matches!(self.module.types[array], TypeKind::Array(_, ..=SHORT_ARRAY))
                && self.findings.number(index) == self.findings.number(counter);
        });
        found
    }
}

/// Checks, each by its address, with what must be true before a loop for it to pass throughout.
#[derive(Clone)]
struct Hoisted {
    formulas: Arc<Formulas>,
    checks: Vec<(usize, Formula)>,
}

/// What to do with each loop, by its address.
#[derive(Default)]
struct Plan {
    hoisted: FxHashMap<usize, Hoisted>,
    trials: FxHashMap<usize, Trial>,
}

pub(crate) fn hoist_checks(module: &mut Module, has_vectors: bool) {
    let functions: Vec<_> = module.functions.iter().collect();
    let plans: Vec<_> = (functions.into_par_iter())
        .filter_map(|(id, function)| Some((id, plan(module, function, has_vectors)?)))
        .collect();
    for (id, plan) in plans {
        let body = module.functions[id].body.take().expect("only a body has a plan");
        // The plan knows instructions by address, so the old ones stay where they are.
        let (mut builder, old) = Builder::rewrite(body);
        rewrite::rewrite(module, &mut builder, &old, &plan);
        module.functions[id].body = Some(builder.finish());
    }
}

fn plan(module: &Module, function: &Function, has_vectors: bool) -> Option<Plan> {
    fn repeats_check(module: &Module, block: &Block, in_loop: bool) -> bool {
        block.iter().any(|inst| {
            let mut found = in_loop && checked_condition(module, inst).is_some();
            let in_loop = in_loop || loop_body(&inst.kind).is_some();
            inst.kind.each_block(|inner| found = found || repeats_check(module, inner, in_loop));
            found
        })
    }
    let body = function.body.as_ref().filter(|body| repeats_check(module, &body.block, false))?;
    let params = body.params.iter().zip(&function.signature.params);
    let context = Context {
        module,
        function,
        body,
        aliases: Aliases::new(module, &function.signature, body),
        findings: range::analyse(module, function, body, Effort::Thorough),
        borrowed: params.filter(|it| it.1.access != Access::Unknown).map(|it| *it.0).collect(),
    };
    let mut planner = Planner {
        context: &context,
        has_vectors,
        found: FxHashMap::default(),
        gone: FxHashSet::default(),
        plan: Plan::default(),
    };
    planner.block(&body.block, 0);
    Some(planner.plan).filter(|plan| !plan.hoisted.is_empty() || !plan.trials.is_empty())
}

struct Planner<'a> {
    context: &'a Context<'a>,
    has_vectors: bool,
    /// What each loop could take, whether or not one around it has.
    found: FxHashMap<usize, Hoisted>,
    gone: FxHashSet<usize>,
    plan: Plan,
}

impl Planner<'_> {
    fn block(&mut self, block: &Block, nesting: u32) {
        for inst in block {
            let body = loop_body(&inst.kind);
            if let Some(body) = body.filter(|_| !self.context.has_few_passes(&inst.kind)) {
                self.consider(inst, body);
            }
            let nesting = nesting + u32::from(body.is_some());
            if nesting < MAX_NESTING {
                inst.kind.each_block(|inner| self.block(inner, nesting));
            }
        }
    }

    /// A nest is copied whole only if that leaves the loops inside it nothing to test.
    fn consider(&mut self, inst: &Inst, body: &Block) {
        let whole_size = size(body);
        if whole_size > MAX_LOOP_SIZE || !can_be_copied(body) {
            return;
        }
        let mut innermost = vec![];
        self.find_innermost(inst, &mut innermost);
        let is_innermost = std::ptr::eq(innermost[0], inst);
        innermost.retain(|inner| self.is_worth_a_copy(inner));
        if !innermost.is_empty() {
            let hoisted = self.hoistable(inst);
            let taken: FxHashSet<_> = hoisted.checks.iter().map(|check| check.0).collect();
            innermost.retain(|it| self.hoistable(it).checks.iter().all(|it| taken.contains(&it.0)));
            let cleared: usize =
                innermost.iter().filter_map(|it| loop_body(&it.kind)).map(size).sum();
            if cleared > 0 && whole_size <= 3 * cleared + 60 {
                self.gone.extend(taken);
                self.note(body, |address| {
                    let (_, truth) = hoisted.checks.iter().find(|check| check.0 == address)?;
                    let tests = Wording::new(self.context.body, &hoisted.formulas).tests(*truth);
                    Some(Event::Hoisted { to: inst.site, tests })
                });
                self.plan.hoisted.insert(address_of(inst), hoisted);
            }
        }
        if is_innermost
            && self.has_vectors
            && let Some(trial) = Trial::plan(self.context, inst, &self.gone)
        {
            let event = Event::Tried { within: inst.site, bits: trial.bits };
            self.note(body, |address| trial.checks.contains(&address).then(|| event.clone()));
            self.plan.trials.insert(address_of(inst), trial);
        }
    }

    fn note(&self, body: &Block, event_of: impl Fn(usize) -> Option<Event>) {
        if remarks::are_wanted() {
            walk(body, &mut |inst| {
                if let Some(event) = event_of(address_of(inst)) {
                    remarks::note(self.context.function, inst.site, || event);
                }
            });
        }
    }

    fn find_innermost<'i>(&self, inst: &'i Inst, found: &mut Vec<&'i Inst>) {
        let count = found.len();
        for inner in shape::blocks(&inst.kind).into_iter().flatten() {
            self.find_innermost(inner, found);
        }
        let repeats = loop_body(&inst.kind).is_some() && !self.context.has_few_passes(&inst.kind);
        if repeats && found.len() == count {
            found.push(inst);
        }
    }

    fn is_worth_a_copy(&mut self, inst: &Inst) -> bool {
        let body = loop_body(&inst.kind).expect("it is a loop");
        // Beside a call in every pass, a check costs little.
        if body.iter().any(|inst| matches!(inst.kind, InstKind::Call { .. })) {
            return false;
        }
        let mut work = 0;
        walk_repeated(body, &mut |_| work += 1);
        let has_check = shape::any(body, |it| checked_condition(self.context.module, it).is_some());
        has_check && self.hoistable(inst).checks.len() * SIZE_PER_CHECK >= work
    }

    fn hoistable(&mut self, inst: &Inst) -> Hoisted {
        let found = self.found.entry(address_of(inst)).or_insert_with(|| {
            let graph = Graph::of(self.context, &inst.kind);
            let mut solver = Solver::new(&graph);
            let checks = graph.checks.iter();
            let checks = checks.filter_map(|it| Some((it.address, solver.condition_for(it)?)));
            Hoisted { checks: checks.collect(), formulas: Arc::new(solver.formulas) }
        });
        let mut hoisted = found.clone();
        hoisted.checks.retain(|check| !self.gone.contains(&check.0));
        hoisted
    }
}
