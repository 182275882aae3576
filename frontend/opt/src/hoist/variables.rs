//! The bounds of a loop's counter, and of the variables that it carries from pass to pass.

use super::bounds::{Bounds, Memo, Side, Solver, source};
use super::formula::{Formula, Operator};
use super::graph::{Count, Definition, LoopId, Repetition, Term};
use crate::range::Interval;
use rustc_hash::FxHashMap;
use tine_ir::BinaryOp;

/// How far a term lies from what a variable held at the start of the pass.
#[derive(Clone, Copy)]
struct Drift {
    by: Bounds,
    /// The distance holds only up to a multiple of the type's size.
    may_wrap: bool,
}

fn source_of(id: LoopId) -> u64 {
    source(id.as_u32() % 32)
}

impl Solver<'_> {
    pub fn counter(&mut self, of: LoopId) -> Option<Bounds> {
        let Repetition { count, start: path, .. } = self.graph.loops[of];
        let Count { start, end, inclusive } = count?;
        let (start, end) = (self.bounds(start, path), self.bounds(end, path));
        let last = end.high.map(|high| self.shifted(high, i128::from(inclusive) - 1));
        let bounds = self.made_of([start, end], start.low, last);
        Some(Bounds { rising: bounds.rising | source_of(of), ..bounds })
    }

    fn parts(&self, head: Term) -> Option<(LoopId, Term, Term)> {
        match self.graph.terms[head].definition {
            Definition::Head { of, before, after } => Some((of, before, after?)),
            _ => None,
        }
    }

    /// Does some work as if a variable had these bounds, and forgets what followed from them.
    fn supposing<T>(&mut self, head: Term, bounds: Bounds, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut heads = self.memo.heads.clone();
        heads.insert(head, bounds);
        let outer = std::mem::replace(&mut self.memo, Memo { heads, ..Memo::default() });
        let result = work(self);
        self.memo = outer;
        result
    }

    pub fn head(&mut self, head: Term) -> Option<Bounds> {
        if !self.memo.heads.contains_key(&head) {
            let bounds = self.find_head(head).unwrap_or(Bounds::UNKNOWN);
            self.memo.heads.insert(head, bounds);
        }
        Some(self.memo.heads[&head])
    }

    fn find_head(&mut self, head: Term) -> Option<Bounds> {
        let (graph, (of, before, _)) = (self.graph, self.parts(head)?);
        let Repetition { count, start, end } = graph.loops[of];
        let before = self.bounds(before, start);
        let step = self.step_of(head)?;
        // A loop that tests the variable may end by that, long before its count.
        if count.is_none() || graph.facts_on(end).any(|fact| fact.subject == head) {
            return self.by_induction(head, before, step);
        }
        let moved = self.moved(of, step)?;
        let bounds = self.exact(BinaryOp::Add, before, moved.by);
        let known = if moved.may_wrap { Interval::ALL } else { graph.terms[head].known };
        self.unwrapped(bounds, known, graph.terms[head].ty)
    }

    /// A variable that no pass takes below where it began is never below that.
    fn by_induction(&mut self, head: Term, before: Bounds, step: Drift) -> Option<Bounds> {
        let (of, _, after) = self.parts(head)?;
        let Repetition { count, end, .. } = self.graph.loops[of];
        let typical = |side: Option<Side>| self.formulas.typical(side?.formula);
        let rises = typical(step.by.low).is_some_and(|least| least >= 0);
        if !rises && typical(step.by.high)? > 0 {
            return None;
        }
        let own = source(head.as_u32() % 32);
        let supposed = match rises {
            true => Bounds { high: None, rising: before.rising | own, ..before },
            false => Bounds { low: None, falling: before.falling | own, ..before },
        };
        let after = self.supposing(head, supposed, |solver| solver.bounds(after, end));
        let (lower, higher) =
            if rises { (before.low?, after.low?) } else { (after.high?, before.high?) };
        let is_kept = self.formulas.at_most(lower.formula, higher.formula);
        self.formulas.is_possible(is_kept).then_some(())?;
        let premise = self.formulas.all(&[before.premise, after.premise, is_kept]);
        // A `while` tests the far side itself, before the variable is used.
        let sides = if count.is_some() { self.hull(before, after) } else { supposed };
        if !rises {
            return Some(Bounds { low: sides.low, premise, ..supposed });
        }
        let Some((high, holds)) = sides.high.and_then(|high| self.on_given_stride(head, high))
        else {
            let high = sides.high.map(|high| self.on_stride(head, high));
            return Some(Bounds { high, premise, ..supposed });
        };
        Some(Bounds { high: Some(high), premise: self.formulas.all(&[premise, holds]), ..supposed })
    }

    /// A variable's first value, and the addition that each pass makes.
    fn progression(&mut self, head: Term) -> Option<(Formula, BinaryOp, Term)> {
        let (_, before, after) = self.parts(head)?;
        let Definition::Binary(op @ (BinaryOp::Add | BinaryOp::WrapAdd), from, by) =
            self.graph.terms[after].definition
        else {
            return None;
        };
        let first = self.bounds(before, None);
        Some((first.as_point().filter(|_| from == head && first.premise == Formula::TRUE)?, op, by))
    }

    fn last_step(&mut self, first: Formula, stride: Formula, high: Side) -> Side {
        let span = self.formulas.binary(Operator::Sub, high.formula, first);
        // Truncation rounds a negative span up, which is still a bound.
        let steps = self.formulas.binary(Operator::Div, span, stride);
        let whole = self.formulas.binary(Operator::Mul, steps, stride);
        Side { formula: self.formulas.binary(Operator::Add, first, whole), ..high }
    }

    /// Lowers an upper bound to the last value that a variable with a constant step comes to.
    pub fn on_stride(&mut self, head: Term, high: Side) -> Side {
        let mut round = || {
            let (first, op, by) = self.progression(head)?;
            // Wrapping keeps the remainder by a power of two.
            let keeps_step = |by: &i128| *by > 1 && (op == BinaryOp::Add || by.count_ones() == 1);
            let stride = self.formulas.number(self.graph.constant(by).filter(keeps_step)?);
            Some(self.last_step(first, stride, high))
        };
        round().unwrap_or(high)
    }

    /// The same for a step that is known only before the loop, with the premise for that. `high` holds
    /// in every pass.
    fn on_given_stride(&mut self, head: Term, high: Side) -> Option<(Side, Formula)> {
        let (first, _, by) = self.progression(head)?;
        let entry = &self.graph.terms[by];
        if !entry.is_invariant || self.graph.constant(by).is_some() {
            return None;
        }
        let greatest = self.formulas.number(entry.ty.range()?.1.min(i64::MAX.into()));
        let by = self.bounds(by, None);
        let by = self.at_least(by, 1)?;
        let stride = by.as_point()?;
        let next = self.formulas.binary(Operator::Add, high.formula, stride);
        let never_wraps = self.formulas.at_most(next, greatest);
        self.formulas.is_likely(never_wraps).then_some(())?;
        Some((self.last_step(first, stride, high), self.formulas.all(&[by.premise, never_wraps])))
    }

    /// How far any one pass moves a variable.
    fn step_of(&mut self, head: Term) -> Option<Drift> {
        let (_, _, after) = self.parts(head)?;
        self.supposing(head, Bounds::UNKNOWN, |solver| {
            solver.drift(after, head, &mut FxHashMap::default())
        })
    }

    /// How far the passes before any one have moved a variable.
    fn moved(&mut self, of: LoopId, step: Drift) -> Option<Drift> {
        let counter = self.counter(of)?;
        let is_single = step.by.as_point().is_some() && counter.sources() == source_of(of);
        let high = match self.most_passes.filter(|_| of.as_u32() == 0) {
            Some(most) => Some(Side { formula: self.formulas.number(most), is_reached: false }),
            None => self.combine(Operator::Distance, counter.high, counter.low),
        };
        let zero = Bounds::point(Formula::ZERO);
        let passes = Bounds { low: zero.low, high, rising: source_of(of), falling: 0, ..counter };
        // Passes may differ in their steps, but none goes beyond the least or the greatest.
        let steps = if step.by.as_point().is_some() { step.by } else { self.hull(step.by, zero) };
        let by = self.exact(BinaryOp::Mul, passes, steps).loose_if(!is_single);
        Some(Drift { by, ..step })
    }

    fn drift(
        &mut self,
        term: Term,
        head: Term,
        found: &mut FxHashMap<Term, Option<Drift>>,
    ) -> Option<Drift> {
        if term <= head {
            return (term == head)
                .then(|| Drift { by: Bounds::point(Formula::ZERO), may_wrap: false });
        }
        if !found.contains_key(&term) {
            let drift = self.step(|solver| solver.find_drift(term, head, found));
            found.insert(term, drift);
        }
        found[&term]
    }

    fn find_drift(
        &mut self,
        term: Term,
        head: Term,
        found: &mut FxHashMap<Term, Option<Drift>>,
    ) -> Option<Drift> {
        use BinaryOp::{Add, Sub, WrapAdd, WrapSub};
        let entry = &self.graph.terms[term];
        match entry.definition {
            Definition::Binary(op @ (Add | Sub | WrapAdd | WrapSub), a, b) => {
                let (so_far, step) = match self.drift(a, head, found) {
                    Some(so_far) => (so_far, b),
                    None if matches!(op, Add | WrapAdd) => (self.drift(b, head, found)?, a),
                    None => return None,
                };
                let step = self.bounds(step, entry.path);
                let may_wrap = so_far.may_wrap || matches!(op, WrapAdd | WrapSub);
                Some(Drift { by: self.exact(op, so_far.by, step), may_wrap })
            }
            Definition::Either([(a, _), (b, _)]) => {
                let (a, b) = (self.drift(a, head, found)?, self.drift(b, head, found)?);
                let by = self.hull(a.by, b.by).loose_if(true);
                Some(Drift { by, may_wrap: a.may_wrap || b.may_wrap })
            }
            // The same variable, in an inner loop.
            Definition::Head { of, before, .. } if Some(of) > self.parts(head).map(|it| it.0) => {
                let (so_far, step) = (self.drift(before, head, found)?, self.step_of(term)?);
                let moved = self.moved(of, step)?;
                let may_wrap = so_far.may_wrap || moved.may_wrap;
                Some(Drift { by: self.exact(Add, so_far.by, moved.by), may_wrap })
            }
            _ => None,
        }
    }
}
