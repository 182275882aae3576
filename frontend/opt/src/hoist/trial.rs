//! Takes out of a loop the overflow checks on numbers that it loads, which no test ahead of it knows.
//!
//! Real data is mostly far from its type's limits. So the loop is cut into stretches, and each is
//! tried with wrapping arithmetic and no stores, while noting whether all that it loads is small
//! enough for no check to fail. If so, a loop that stores nothing is done with the stretch, and any
//! other now runs it unchecked. If not, the checked loop takes over from the stretch's start.

use super::Context;
use super::bounds::{Solver, guessed_range};
use super::formula::{Formula, Formulas, Operator};
use super::graph::{Definition, Graph, Path, Term};
use super::guard::Guard;
use super::rewrite::without;
use super::shape::{any, checked_condition, stored_variables};
use crate::edit::{address_of, fresh_copy, size};
use crate::speculate::wrapping;
use rustc_hash::{FxHashMap, FxHashSet};
use tine_ir::{
    BinaryOp, Block, Builder, Comparison, Inst, InstKind, Label, Local, Module, Op, Place, Step,
    Type, Value, walk,
};

/// A stretch's data stays in the cache between its trial and its run.
const LONGEST_STRETCH: i128 = 4096;
/// Fewer passes are quicker with their checks.
const SHORTEST_STRETCH: i128 = 16;
/// Data is unlikely to need fewer bits.
const LEAST_GUESS: u32 = 8;
const MAX_SIZE: usize = 200;

pub(super) struct Trial {
    formulas: Formulas,
    truths: Vec<Formula>,
    pub checks: FxHashSet<usize>,
    /// The loads that are supposed to need at most this many bits, besides their sign.
    guessed: FxHashSet<Value>,
    pub bits: u32,
    variables: Vec<Local>,
    has_stores: bool,
    /// The conversions of signed numbers that are never negative.
    natural: FxHashSet<Value>,
}

/// Of the values in a trial's copy of a loop.
struct Marks<'a> {
    guessed: Vec<Value>,
    natural: FxHashSet<Value>,
    /// Gathers, by type, the bits of how far each guessed load lies above the least guess.
    seen: &'a FxHashMap<Type, Place>,
}

/// A load or a store of an element.
struct Access {
    /// None for a store.
    loaded: Option<Value>,
    root: Term,
    offset: u64,
    size: u64,
    index: Term,
    is_in_inner_loop: bool,
}

/// Finds whether vectors can run a loop, and whether wrong numbers in it could do any harm.
struct Survey<'a> {
    context: &'a Context<'a>,
    graph: &'a Graph,
    /// In the order of the code.
    accesses: Vec<Access>,
}

impl Survey<'_> {
    fn block(&mut self, block: &Block, in_branch: bool, in_inner_loop: bool) -> Option<()> {
        let (context, graph) = (self.context, self.graph);
        for inst in block.iter().filter(|it| checked_condition(context.module, it).is_none()) {
            match inst.kind {
                InstKind::Let(value, Op::Load(ref place)) => {
                    let term = &graph.terms[*graph.values.get(&value)?];
                    let is_loaded =
                        matches!(term.definition, Definition::Loaded(it) if it == value);
                    if is_loaded {
                        self.access(place, Some(value), in_inner_loop).filter(|()| !in_branch)?;
                    }
                }
                InstKind::Store(ref place, _) if context.aliases.variable(place).is_some() => {}
                InstKind::Store(ref place, _) if !in_branch => {
                    self.access(place, None, in_inner_loop)?;
                }
                InstKind::Let(value, ref op) if self.suits(op, context.body.values[value]) => {}
                InstKind::If { ref then, ref otherwise, .. } => {
                    self.block(then, true, in_inner_loop)?;
                    self.block(otherwise, true, in_inner_loop)?;
                }
                InstKind::For { ref body, .. } if context.has_few_passes(&inst.kind) => {
                    self.block(body, in_branch, true)?;
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn suits(&self, op: &Op, ty: Type) -> bool {
        use BinaryOp::*;
        let term = |value| self.graph.values.get(&value).copied();
        let constant = |value| self.graph.constant(term(value)?);
        let is_fixed = |value| term(value).is_some_and(|term| self.stride(term, 0) == Some(0));
        match *op {
            Op::Binary(..) if ty.is_float() => true,
            Op::Binary(Div | Rem | Shl | Shr | Rotl | Rotr, _, by) => {
                constant(by).is_some_and(|by| by > 0)
            }
            // Common vector units have no such multiplication.
            Op::Binary(Mul | WrapMul | MulHigh, a, b)
                if ty.as_int().is_some_and(|it| it.0 == 64) =>
            {
                is_fixed(a) && is_fixed(b) || constant(b).is_some_and(|it| it.count_ones() == 1)
            }
            Op::Convert(from) => ty.is_float() || !self.context.body.values[from].is_float(),
            Op::Binary(..) | Op::Unary(..) | Op::Compare(..) | Op::Overflows(..) => true,
            Op::Const(_) | Op::Site(_) | Op::Select(..) | Op::BitCast(_) => true,
            _ => false,
        }
    }

    fn access(
        &mut self,
        place: &Place,
        loaded: Option<Value>,
        is_in_inner_loop: bool,
    ) -> Option<()> {
        let (module, graph) = (self.context.module, self.graph);
        let (&Step::Index(index), fields) = place.path.split_last()? else { return None };
        let (mut ty, mut offset) = (module.root_type(self.context.body, place.root), 0);
        for step in fields {
            let &Step::Field(field) = step else { return None };
            offset += module.types.offset(ty, field);
            ty = module.types.fields(ty)[field as usize];
        }
        let size = module.types.size(module.types.element(ty)?);
        let (root, index) = (*graph.roots.get(&place.root)?, *graph.values.get(&index)?);
        let stride = self.stride(index, 0)?;
        let is_steady = stride.abs() == 1 || stride == 0 && loaded.is_some();
        (is_steady && matches!(graph.terms[root].definition, Definition::Input(_))).then(|| {
            self.accesses.push(Access { loaded, root, offset, size, index, is_in_inner_loop })
        })
    }

    /// How far a term moves in each pass, if that is constant and no data has a part in it.
    fn stride(&self, term: Term, depth: u32) -> Option<i128> {
        use BinaryOp::*;
        let (graph, entry) = (self.graph, &self.graph.terms[term]);
        let of = |part| self.stride(part, depth + 1);
        let stride = match entry.definition {
            _ if entry.is_invariant => return Some(0),
            _ if depth > 10 => return None,
            Definition::Counter(id) => (id.as_u32() == 0).into(),
            Definition::Convert(from) => of(from)?,
            Definition::Binary(Add | WrapAdd, a, b) => of(a)? + of(b)?,
            Definition::Binary(Sub | WrapSub, a, b) => of(a)? - of(b)?,
            Definition::Binary(Mul, a, b) if of(a)? == 0 && of(b)? == 0 => 0,
            Definition::Head { of: id, after, .. } if id.as_u32() == 0 => {
                match graph.terms[after?].definition {
                    Definition::Binary(Add | WrapAdd, a, b) if a == term => graph.constant(b)?,
                    Definition::Binary(Sub | WrapSub, a, b) if a == term => -graph.constant(b)?,
                    _ => return None,
                }
            }
            _ => return None,
        };
        // In a narrower type it might come round to the same element again.
        (stride == 0 || entry.ty.as_int()?.0 == 64).then_some(stride)
    }

    /// Vectors can't keep the order of a sum of floats, nor store a running total.
    fn has_serial_variable(&self, has_stores: bool) -> bool {
        self.graph.carried.iter().any(|&head| {
            let entry = &self.graph.terms[head];
            matches!(entry.definition, Definition::Head { of, .. } if of.as_u32() == 0)
                && (entry.ty.is_float() || has_stores && self.stride(head, 0).is_none())
        })
    }
}

/// Where an access's bytes begin and end, with the premise for that.
fn span(solver: &mut Solver, access: &Access, path: Path) -> Option<[Formula; 3]> {
    let (root, index) = (solver.bounds(access.root, None), solver.bounds(access.index, path));
    let (root, formulas) = (root.as_point()?, &mut solver.formulas);
    let size = formulas.number(access.size.into());
    let [start, end] = [(index.low?, 0), (index.high?, access.size)].map(|(index, past)| {
        let bytes = formulas.binary(Operator::Mul, index.formula, size);
        let address = formulas.binary(Operator::Add, root, bytes);
        formulas.plus(address, (access.offset + past).into())
    });
    Some([start, end, index.premise])
}

impl Trial {
    pub fn plan(context: &Context, inst: &Inst, gone: &FxHashSet<usize>) -> Option<Trial> {
        let InstKind::For { start, end, ref body, .. } = inst.kind else { return None };
        let has_check = any(body, |it| {
            checked_condition(context.module, it).is_some() && !gone.contains(&address_of(it))
        });
        let [first, last] = [start, end].map(|value| context.interval(value));
        let is_short = first.zip(last).is_some_and(|(a, b)| b.high - a.low < SHORTEST_STRETCH);
        if !has_check
            || is_short
            || context.body.values[start].as_int()?.0 < 64
            || size(body) > MAX_SIZE
        {
            return None;
        }
        let mut graph = Graph::of(context, &inst.kind);
        graph.checks.retain(|check| !gone.contains(&check.address));
        graph.take_stretch(context.body.values[start]);
        let mut survey = Survey { context, graph: &graph, accesses: vec![] };
        survey.block(body, false, false)?;
        let has_stores = survey.accesses.iter().any(|access| access.loaded.is_none());
        let is_in_graph =
            |inst: &Inst| graph.checks.iter().any(|it| it.address == address_of(inst));
        let has_other_check = any(body, |it| {
            checked_condition(context.module, it).is_some()
                && !gone.contains(&address_of(it))
                && !is_in_graph(it)
        });
        if has_other_check || survey.has_serial_variable(has_stores) {
            return None;
        }

        let attempt = |bits| {
            let mut solver = Solver::new(&graph);
            (solver.guess, solver.most_passes) = (Some(bits), Some(LONGEST_STRETCH - 1));
            let truths: Option<Vec<_>> =
                graph.checks.iter().map(|it| solver.condition_for(it)).collect();
            Some((solver, truths?))
        };
        attempt(LEAST_GUESS)?;
        let guesses: Vec<u32> = (LEAST_GUESS + 1..63).collect();
        let bits = LEAST_GUESS + guesses.partition_point(|&bits| attempt(bits).is_some()) as u32;
        let (mut solver, mut truths) = attempt(bits).filter(|it| !it.0.guessed.is_empty())?;
        let guessed = solver.guessed.clone();
        truths.extend(apart(&mut solver, &survey.accesses, &guessed)?);
        let mut natural = FxHashSet::default();
        walk(body, &mut |inst| {
            if let InstKind::Let(value, Op::Convert(from)) = inst.kind
                && [value, from].iter().all(|&it| context.body.values[it].is_signed())
                && context.interval(from).is_some_and(|it| it.low >= 0)
            {
                natural.insert(value);
            }
        });
        Some(Trial {
            truths: solver.formulas.conjuncts(truths),
            formulas: solver.formulas,
            checks: graph.checks.iter().map(|check| check.address).collect(),
            guessed,
            bits,
            variables: stored_variables(context, body),
            has_stores,
            natural,
        })
    }

    /// `gone` are the checks that have been made before the loop.
    pub fn write(
        &self,
        module: &mut Module,
        b: &mut Builder,
        inst: &Inst,
        gone: &FxHashSet<usize>,
    ) {
        let InstKind::For { start, end, .. } = inst.kind else { unreachable!("it is a `for`") };
        let (ty, unchecked) = (b.type_of(start), without(inst, &(gone | &self.checks)));
        let (next, label) = (Place::local(b.local(ty)), b.body.new_label());
        b.push(InstKind::Store(next.clone(), start));
        let body = b.block(|b| {
            let from = b.op(ty, Op::Load(next.clone()));
            let left = b.binary(BinaryOp::WrapSub, end, from);
            let left = b.convert(left, Type::U64);
            for condition in [
                b.compare(Comparison::Lt, from, end),
                b.compare_with(Comparison::Ge, left, SHORTEST_STRETCH),
            ] {
                let otherwise = b.block(|b| b.push(InstKind::Exit(label)));
                b.push(InstKind::If { condition, then: vec![], otherwise });
            }
            let longest = b.int(Type::U64, LONGEST_STRETCH);
            let is_last = b.compare(Comparison::Lt, left, longest);
            let length = b.select(is_last, left, longest);
            let length = b.convert(length, ty);
            let to = b.binary(BinaryOp::WrapAdd, from, length);
            self.stretch(module, b, &between(unchecked, from, to), label);
            b.push(InstKind::Store(next.clone(), to));
        });
        b.push(InstKind::Loop { label, finite: true, body });
        let mut rest = without(inst, gone);
        if let InstKind::For { start, .. } = &mut rest.kind {
            *start = b.op(ty, Op::Load(next));
        }
        b.append(vec![rest]);
    }

    fn stretch(&self, module: &mut Module, b: &mut Builder, unchecked: &Inst, failed: Label) {
        let InstKind::For { start, end, .. } = unchecked.kind else {
            unreachable!("it is a `for`")
        };
        let mut guard = Guard::new(module, b, &self.formulas, failed);
        guard.stretch = Some([start, end]);
        guard.require(&self.truths);
        let save =
            |&local: &Local| (local, b.op(b.body.locals[local].ty, Op::Load(Place::local(local))));
        let saved: Vec<_> = self.variables.iter().map(save).collect();
        let restore = |b: &mut Builder| {
            saved
                .iter()
                .for_each(|&(local, old)| b.push(InstKind::Store(Place::local(local), old)));
        };

        let (mut tried, renamed) = fresh_copy(&mut b.body, unchecked);
        let mut guessed: Vec<_> = self.guessed.iter().map(|value| renamed[value]).collect();
        guessed.sort_unstable();
        let mut seen = FxHashMap::default();
        for &value in &guessed {
            seen.entry(b.type_of(value)).or_insert_with(|| {
                let (place, none) =
                    (Place::local(b.local(b.type_of(value))), b.int(b.type_of(value), 0));
                b.push(InstKind::Store(place.clone(), none));
                place
            });
        }
        let (site, natural) = (b.site, self.natural.iter().map(|value| renamed[value]).collect());
        let marks = Marks { guessed, natural, seen: &seen };
        tried.kind.each_block_mut(|body| self.make_harmless(b, body, &marks));
        b.append(vec![tried]);
        b.site = site;
        let mut seen: Vec<_> = seen.into_iter().collect();
        seen.sort_unstable_by_key(|(ty, _)| *ty);
        for (ty, place) in seen {
            let range = guessed_range(ty, self.bits).expect("its loads were guessed");
            let bits = b.op(ty, Op::Load(place));
            let beyond = b.binary_with(BinaryOp::And, bits, !(range.high - range.low));
            let are_small = b.compare_with(Comparison::Eq, beyond, 0);
            Guard::new(module, b, &self.formulas, failed).insist_or(are_small, restore);
        }
        if self.has_stores {
            restore(b);
            let (run, _) = fresh_copy(&mut b.body, unchecked);
            b.append(vec![run]);
        }
    }

    fn make_harmless(&self, b: &mut Builder, block: &mut Block, marks: &Marks) {
        let Marks { guessed, natural, seen } = marks;
        let old = std::mem::take(block);
        b.open();
        for Inst { mut kind, site } in old {
            kind.each_block_mut(|inner| self.make_harmless(b, inner, marks));
            b.site = site;
            let mut loaded = None;
            match &mut kind {
                InstKind::Store(place, _) if !place.path.is_empty() => continue,
                // Once the arithmetic wraps, a back end can't tell that there is no sign to extend.
                InstKind::Let(value, Op::Convert(from)) if natural.contains(value) => {
                    let (bits, _) = b.type_of(*from).as_int().expect("it has a sign");
                    *from = b.convert(*from, Type::int(bits, false));
                }
                InstKind::Let(value, Op::Binary(op, ..)) if !b.type_of(*value).is_float() => {
                    *op = wrapping(*op);
                }
                InstKind::Let(value, _) if guessed.contains(value) => loaded = Some(*value),
                _ => {}
            }
            b.push(kind);
            if let Some(value) = loaded {
                let ty = b.type_of(value);
                let range = guessed_range(ty, self.bits).expect("its loads were guessed");
                let above = b.binary_with(BinaryOp::WrapSub, value, range.low);
                let so_far = b.op(ty, Op::Load(seen[&ty].clone()));
                let bits = b.binary(BinaryOp::Or, so_far, above);
                b.push(InstKind::Store(seen[&ty].clone(), bits));
            }
        }
        *block = b.close();
    }
}

/// The truths which mean that no store changes what a guessed load gives.
fn apart(
    solver: &mut Solver,
    accesses: &[Access],
    guessed: &FxHashSet<Value>,
) -> Option<Vec<Formula>> {
    let mut truths = vec![];
    let numbered = || accesses.iter().enumerate();
    for (at, load) in numbered().filter(|it| it.1.loaded.is_some_and(|it| guessed.contains(&it))) {
        for (store_at, store) in numbered().filter(|it| it.1.loaded.is_none()) {
            let element = |it: &Access| (it.root, it.offset, it.size, it.index);
            let is_once = !load.is_in_inner_loop && !store.is_in_inner_loop;
            if element(load) == element(store) && at < store_at && is_once {
                continue;
            }
            let [(from, ahead), (to, behind)] = [load, store].map(|access| {
                let first = solver.bounds(access.index, None).low;
                first.map_or((Formula::ZERO, 0), |first| solver.formulas.split(first.formula))
            });
            if (load.root, load.offset, from) == (store.root, store.offset, to)
                && (ahead - behind).abs() < SHORTEST_STRETCH
            {
                return None;
            }
            let [start, end, premise] = span(solver, load, None)?;
            let [other_start, other_end, other_premise] = span(solver, store, None)?;
            let formulas = &mut solver.formulas;
            let (before, after) =
                (formulas.at_most(end, other_start), formulas.at_most(other_end, start));
            let is_apart = formulas.binary(Operator::Either, before, after);
            formulas.is_possible(is_apart).then_some(())?;
            truths.extend([premise, other_premise, is_apart]);
        }
    }
    Some(truths)
}

fn between(mut inst: Inst, from: Value, to: Value) -> Inst {
    if let InstKind::For { start, end, inclusive, .. } = &mut inst.kind {
        (*start, *end, *inclusive) = (from, to, false);
    }
    inst
}
