//! Loops. What a loop changes is unknown at its head, so a trial pass over the body holds for
//! every real one. What that pass leaves in each variable, and how far it moves it, then bounds the
//! variable at the head. A second trial passes those bounds to the variables that are made from it.

use super::interval::Interval;
use super::memory::{Extent, writes_anywhere};
use super::terms::{Number, Term};
use super::walk::{Held, State, Walker};
use crate::edit::written_place;
use tine_ir::{Block, InstKind, Label, Local, Type, Value, walk};

/// Deeper loops get no trial, and forget everything, so that time stays linear.
const MAX_DEPTH: u32 = 8;

/// How far a value lies from what a variable held at the loop's head.
#[derive(Clone, Copy)]
pub struct Drift {
    pub origin: Term,
    pub by: Interval,
    /// The distance holds only up to a multiple of the type's size.
    pub may_wrap: bool,
}

#[derive(Clone, Copy)]
pub struct Count {
    pub counter: Value,
    pub first: Number,
    pub last: Number,
}

/// A variable that holds an integer before the loop, and that the loop changes.
struct Carried {
    local: Local,
    ty: Type,
    before: Held,
    at_head: Number,
}

impl Walker<'_> {
    /// Gives the state at the end of the body. `head` is the one before the loop.
    pub fn repeat(
        &mut self,
        mut head: State,
        label: Label,
        count: Option<Count>,
        body: &Block,
    ) -> Option<State> {
        let first_changing = self.terms.next();
        let carried = self.forget_writes(&mut head, body);
        if let Some(Count { counter, first, last }) = count {
            let number = self.define_unknown(counter);
            head.facts.assume_at_most(&self.terms, first, number).ok()?;
            head.facts.assume_at_most(&self.terms, number, last).ok()?;
            self.note_interval(&head, counter);
        }
        self.loop_depth += 1;
        if self.trial_depth < self.max_trial_depth && !carried.is_empty() {
            let is_news = self.trial(&mut head, &carried, count, body, first_changing);
            // One variable's bounds may give another its own.
            if is_news && self.trial_depth == 0 {
                self.trial(&mut head, &carried, count, body, first_changing);
            }
        }
        self.exits.remove(&label);
        let end = self.block(head, body);
        self.loop_depth -= 1;
        end
    }

    /// Adds to `head` what one pass shows. Gives whether [`Walker::bound_replaced`] found anything.
    fn trial(
        &mut self,
        head: &mut State,
        carried: &[Carried],
        count: Option<Count>,
        body: &Block,
        first_changing: Term,
    ) -> bool {
        let mut trial = head.clone();
        for &Carried { local, at_head, .. } in carried {
            let drift =
                Some(Drift { origin: at_head.term, by: Interval::point(0), may_wrap: false });
            *trial.variables.slot(local.as_u32()) = Some(Held { number: at_head, drift });
        }
        self.trial_depth += 1;
        let exits = std::mem::take(&mut self.exits);
        let end = self.block(trial, body);
        self.trial_depth -= 1;
        self.exits = exits;
        let mut is_news = false;
        for variable in carried {
            self.bound_at_head(head, end.as_ref(), variable, count);
            if let Some(end) = &end {
                self.limit_at_head(head, end, variable, first_changing);
                is_news |= self.max_trial_depth > 1 && self.bound_replaced(head, end, variable);
            }
        }
        is_news
    }

    /// Bounds a variable that each pass leaves alone, replaces, or moves towards something bounded.
    /// Gives whether that was news.
    fn bound_replaced(&mut self, head: &mut State, end: &State, variable: &Carried) -> bool {
        let &Carried { local, before: Held { number: before, .. }, at_head, .. } = variable;
        let Some(after) = end.variables.get(local.as_u32()) else { return false };
        let given = end.facts.beyond(&self.terms, after.number, at_head);
        self.terms.replaced.insert(at_head.term, (before, given));
        let reach = head.facts.interval(&self.terms, before).hull(given);
        head.facts.bound(&self.terms, at_head, reach).unwrap_or(false)
    }

    fn forget_writes(&mut self, state: &mut State, body: &Block) -> Vec<Carried> {
        if self.loop_depth >= MAX_DEPTH {
            *state = State { facts: state.facts.clone(), ..State::default() };
            return vec![];
        }
        let (mut changed, mut anywhere) = (vec![], false);
        walk(body, &mut |inst| {
            anywhere |= writes_anywhere(&inst.kind);
            if inst.kind == InstKind::Barrier {
                self.aliases.forget_at_barrier(&mut state.cells);
            }
            let Some(place) = written_place(&inst.kind) else { return };
            match self.aliases.variable(place) {
                Some(local) => changed.push(local),
                None => self.aliases.forget(&mut state.cells, self.aliases.extent(place, |_| None)),
            }
        });
        if anywhere {
            self.aliases.forget(&mut state.cells, Extent::ANYWHERE);
        }
        changed.sort_unstable();
        changed.dedup();
        let mut carried = vec![];
        for local in changed {
            let Some(before) = state.variables.get(local.as_u32()).copied() else {
                continue;
            };
            let ty = self.body.locals[local].ty;
            let at_head = self.terms.unknown(Interval::of(ty, &self.module.types));
            *state.variables.slot(local.as_u32()) = Some(Held { number: at_head, drift: None });
            if ty.as_int().is_some() {
                carried.push(Carried { local, ty, before, at_head });
            }
        }
        carried
    }

    /// Keeps the limits that hold both before the loop and after a pass. Terms made before
    /// `first_changing` are the same in every pass.
    fn limit_at_head(
        &self,
        head: &mut State,
        end: &State,
        variable: &Carried,
        first_changing: Term,
    ) {
        let Some(after) = end.variables.get(variable.local.as_u32()) else { return };
        for limit in end.facts.limits(after.number).filter(|limit| limit.term < first_changing) {
            let gap = head.facts.gap(&self.terms, variable.before.number, limit).max(0);
            if let Ok(gap) = i16::try_from(gap) {
                head.facts.limit(&self.terms, variable.at_head, limit.plus(gap.into()));
            }
        }
    }

    fn bound_at_head(
        &self,
        head: &mut State,
        end: Option<&State>,
        variable: &Carried,
        count: Option<Count>,
    ) {
        let (terms, facts) = (&self.terms, &mut head.facts);
        let &Carried { local, ty, before: Held { number: before, drift: outer_drift }, at_head } =
            variable;
        let (bounds, initial) =
            (Interval::of(ty, &self.module.types), facts.interval(terms, before));
        let Some(end) = end else {
            _ = facts.bound(terms, at_head, initial);
            return;
        };
        let Some(after) = end.variables.get(local.as_u32()) else { return };
        _ = facts.bound(terms, at_head, initial.hull(end.facts.interval(terms, after.number)));

        let mut step = end.facts.difference(terms, after.number, at_head);
        if let Some(drift) = after.drift.filter(|drift| drift.origin == at_head.term) {
            let mut is_exact = !drift.may_wrap;
            if let Some(Count { counter, first, last }) = count {
                let passes_before = Interval::new(0, facts.gap(terms, last, first).max(0));
                let moved = drift.by.times(passes_before);
                let mut reach = initial.plus(moved);
                let drift_so_far = outer_drift.map(|outer| Drift {
                    by: outer.by.plus(moved),
                    may_wrap: outer.may_wrap || drift.may_wrap,
                    ..outer
                });
                *head.variables.slot(local.as_u32()) =
                    Some(Held { number: at_head, drift: drift_so_far });
                let ahead_of_counter = facts.gap(terms, before, first);
                let counts_up = drift.by.within(Interval::new(0, 1));
                if counts_up {
                    reach.high = reach
                        .high
                        .min(facts.interval(terms, last).high.saturating_add(ahead_of_counter));
                } else if drift.by.within(Interval::new(-1, 0)) {
                    let low = facts
                        .interval(terms, first)
                        .low
                        .saturating_sub(facts.gap(terms, last, before));
                    reach.low = reach.low.max(low);
                }
                // A variable that would stay in its type without wrapping never wraps.
                is_exact |= reach.within(bounds);
                if is_exact {
                    _ = facts.bound(terms, at_head, reach);
                    if counts_up && let Ok(ahead) = i32::try_from(ahead_of_counter) {
                        facts.limit(terms, at_head, self.values[counter].number.plus(ahead.into()));
                    }
                }
            }
            if is_exact {
                step = step.meet(drift.by);
            }
        }
        if step.low >= 0 {
            _ = facts.assume_at_most(terms, before, at_head);
        }
        if step.high <= 0 {
            _ = facts.assume_at_most(terms, at_head, before);
        }
    }
}
