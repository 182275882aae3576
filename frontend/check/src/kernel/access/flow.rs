//! Follows phases, and the variables that a group agrees on, through branches and loops.
//!
//! Such a variable gets a new atom wherever it may have changed, so an atom has one value.

use super::{Phases, View, Walker, is_integer};
use crate::hir::{Body, ExprId, ExprKind, LocalId, LocalKind};
use crate::kernel::{has_barrier, root_of};
use rustc_hash::FxHashSet;

/// Each loop with a barrier doubles the walk, so deeper ones are taken to have none.
const MAX_DOUBLINGS: u32 = 5;

#[derive(Default)]
pub struct Flow {
    pub phases: Phases,
    barrier_count: u32,
    followed: FxHashSet<LocalId>,
    /// Whether this code may run many times in one phase.
    repeats: bool,
    doublings: u32,
    /// Those at the innermost loop's `break`s and `continue`s.
    broken: Phases,
    continued: Phases,
}

impl Flow {
    pub fn new(body: &Body, view: View) -> Flow {
        let mut flow = Flow { phases: [0].into(), ..Flow::default() };
        let View::Group(varying) = view else { return flow };
        for (id, local) in (0..).map(LocalId).zip(&body.locals) {
            if local.kind == LocalKind::Var && is_integer(local.ty) && !varying.contains(&id) {
                flow.followed.insert(id);
            }
        }
        // A loan or a block may be used later than where it stands.
        let mut forget = |id| _ = root_of(body, id).inspect(|it| _ = flow.followed.remove(it));
        body.walk(body.value, &mut |id| match body[id].kind {
            ExprKind::BorrowMut(_) => forget(id),
            ExprKind::Lambda { .. } => body.walk(id, &mut forget),
            _ => {}
        });
        flow
    }

    pub fn follows(&self, local: LocalId) -> bool {
        self.followed.contains(&local)
    }
}

impl Walker<'_> {
    /// Whether a value that a local gets here is the same for all the threads being compared.
    pub(super) fn is_steady(&self, local: LocalId) -> bool {
        matches!(self.view, View::Group(varying) if !varying.contains(&local) && !self.flow.repeats)
    }

    /// A variable has changed.
    pub(super) fn renew(&mut self, local: LocalId) {
        if self.flow.follows(local) {
            let value = if self.is_steady(local) { self.unknown_uniform() } else { self.unknown() };
            self.values.insert(local, value);
        }
    }

    fn renew_all_in(&mut self, id: ExprId) {
        let body = self.body;
        body.walk(id, &mut |inner| {
            if let ExprKind::Assign { place, .. } = body[inner].kind {
                root_of(body, place).inspect(|&local| self.renew(local));
            }
        });
    }

    pub(super) fn pass_barrier(&mut self) {
        if !self.flow.repeats {
            self.flow.barrier_count += 1;
            self.flow.phases = [self.flow.barrier_count].into();
        }
    }

    /// Walks a branch, a loop or a jump; or else the parts of anything, any of which may not run.
    pub(super) fn control(&mut self, id: ExprId) {
        let body = self.body;
        match body[id].kind {
            ExprKind::If { condition, then, otherwise } => {
                let before = self.flow.phases.clone();
                self.guarded(condition, true, then);
                let after_then = std::mem::replace(&mut self.flow.phases, before);
                otherwise.inspect(|&otherwise| {
                    self.scoped(|this| {
                        this.assume_again(condition, false);
                        this.value(otherwise);
                    });
                });
                self.flow.phases.extend(after_then);
            }
            ExprKind::While { condition, body } => {
                self.repeat(id, |this| this.guarded(condition, true, body));
            }
            ExprKind::For { pattern, subject, body } => self.scoped(|this| {
                // The subject is evaluated once, before anything that the loop changes.
                let counts_phases = this.is_doubled(id);
                let passes = 0..=usize::from(counts_phases);
                let mut elements: Vec<_> =
                    passes.map(|_| this.element_of(subject, counts_phases)).collect();
                this.repeat(id, |this| {
                    let element = elements.pop().flatten().unwrap_or_else(|| this.unknown());
                    this.bind(pattern, element);
                    this.value(body);
                });
            }),
            ExprKind::Loop(body) | ExprKind::Lambda { body, .. } => {
                self.repeat(id, |this| _ = this.scoped(|this| this.value(body)));
            }
            ExprKind::Break => self.flow.broken.extend(&self.flow.phases),
            ExprKind::Continue => self.flow.continued.extend(&self.flow.phases),
            _ => {
                let (before, mut after) = (self.flow.phases.clone(), self.flow.phases.clone());
                body.each_child(id, &mut |child| {
                    self.scoped(|this| this.value(child));
                    after.append(&mut std::mem::replace(&mut self.flow.phases, before.clone()));
                });
                self.flow.phases = after;
            }
        }
    }

    fn is_doubled(&self, id: ExprId) -> bool {
        matches!(self.view, View::Group(_))
            && !self.flow.repeats
            && self.flow.doublings < MAX_DOUBLINGS
            && has_barrier(self.program, self.body, id)
    }

    fn repeat(&mut self, id: ExprId, mut pass: impl FnMut(&mut Self)) {
        let is_doubled = self.is_doubled(id);
        let Flow { repeats, doublings, .. } = self.flow;
        (self.flow.repeats, self.flow.doublings) = (!is_doubled, doublings + 1);
        let jumps =
            (std::mem::take(&mut self.flow.broken), std::mem::take(&mut self.flow.continued));
        let mut at_head = self.flow.phases.clone();
        for _ in 0..=usize::from(is_doubled) {
            self.renew_all_in(id);
            pass(self);
            self.flow.phases.append(&mut self.flow.continued);
            at_head.extend(&self.flow.phases);
        }
        self.flow.phases = std::mem::take(&mut self.flow.broken);
        if !matches!(self.body[id].kind, ExprKind::Loop(_)) {
            self.flow.phases.extend(at_head);
        }
        (self.flow.broken, self.flow.continued) = jumps;
        (self.flow.repeats, self.flow.doublings) = (repeats, doublings);
        self.renew_all_in(id);
    }
}
