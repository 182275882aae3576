//! Checks that the threads of a group all reach each barrier, or that none does.
//!
//! A value *varies* if two threads of one group may see it differ. Whatever is assigned where only
//! some threads go varies too, so the body is walked until nothing more is found to.

use super::{Roles, root_of};
use crate::Program;
use crate::def::DefId;
use crate::hir::{Arm, Body, ExprId, ExprKind, LocalId, PatId, PatKind, ThreadValue};
use crate::ty::TyKind;
use rustc_hash::FxHashSet;
use tine_diagnostic::{Code, Diagnostic, Span};

/// Gives the locals that vary, and an error for each barrier that some threads may miss. Memory
/// that threads write reads the same to all only if the kernel `is_race_free`.
pub fn check(
    program: &Program,
    def: DefId,
    body: &Body,
    roles: &Roles,
    is_race_free: bool,
) -> (FxHashSet<LocalId>, Vec<Diagnostic>) {
    let mut walker = Walker {
        program,
        body,
        roles,
        is_race_free,
        varying: FxHashSet::default(),
        left_early: vec![],
        loops: vec![],
        control: None,
        returned: None,
        in_lambda: false,
        missed: vec![],
    };
    loop {
        let found = (walker.varying.len(), walker.left_early.len());
        (walker.returned, walker.missed) = (None, vec![]);
        walker.varies(body.value);
        if found == (walker.varying.len(), walker.left_early.len()) {
            break;
        }
    }
    let error = |&(barrier, Cause { span, what }): &(Span, Cause)| {
        let message = "only some threads of a group may reach this barrier";
        Diagnostic::new(Code::BarrierMayBeMissed, message, program.locate(def, barrier))
            .note(what, Some(program.locate(def, span)))
            .hint(
                "keep the barrier out of the test, and put only the work between barriers under it",
            )
    };
    let errors = walker.missed.iter().map(error).collect();
    (walker.varying, errors)
}

/// Why only some threads get somewhere.
#[derive(Clone, Copy)]
struct Cause {
    span: Span,
    what: &'static str,
}

struct Walker<'a> {
    program: &'a Program,
    body: &'a Body,
    roles: &'a Roles,
    is_race_free: bool,
    varying: FxHashSet<LocalId>,
    /// The loops whose passes some threads may skip.
    left_early: Vec<(ExprId, Cause)>,
    loops: Vec<ExprId>,
    control: Option<Cause>,
    returned: Option<Cause>,
    in_lambda: bool,
    missed: Vec<(Span, Cause)>,
}

impl Walker<'_> {
    /// Walks code that runs or not by `test`, if that varies.
    fn under(&mut self, test: Option<ExprId>, walk: impl FnOnce(&mut Self) -> bool) -> bool {
        let outer = self.control;
        let what = "this differs between the threads of a group";
        self.control = outer.or(test.map(|test| Cause { span: self.body[test].span, what }));
        let varies = walk(self);
        self.control = outer;
        varies || test.is_some()
    }

    fn test(&mut self, id: ExprId) -> Option<ExprId> {
        self.varies(id).then_some(id)
    }

    fn bind(&mut self, pattern: PatId, varies: bool) {
        if varies {
            self.body.walk_pattern(pattern, &mut |pattern| {
                if let PatKind::Bind(local) | PatKind::Test { subject: local, .. } = pattern.kind {
                    self.varying.insert(local);
                }
            });
        }
    }

    fn change(&mut self, place: ExprId, varies: bool) {
        if varies || self.control.is_some() {
            self.varying.extend(root_of(self.body, place).filter(|it| !self.roles.is_common(*it)));
        }
    }

    fn leave_loops(&mut self, id: ExprId, count: usize) {
        if self.control.is_some() {
            let cause = Cause { span: self.body[id].span, what: "some threads may leave here" };
            for &left in self.loops.iter().rev().take(count) {
                if self.left_early.iter().all(|it| it.0 != left) {
                    self.left_early.push((left, cause));
                }
            }
        }
    }

    fn repeat(&mut self, id: ExprId, walk: impl FnOnce(&mut Self) -> bool) -> bool {
        let outer = self.control;
        self.control = outer.or(self.left_early.iter().find(|it| it.0 == id).map(|it| it.1));
        self.loops.push(id);
        walk(self);
        self.loops.pop();
        self.control = outer;
        false
    }

    fn children_vary(&mut self, id: ExprId) -> bool {
        let mut varies = false;
        self.body.each_child(id, &mut |child| varies |= self.varies(child));
        varies
    }

    fn arms(&mut self, mut test: Option<ExprId>, arms: &[Arm]) -> bool {
        let mut varies = false;
        for arm in arms {
            self.bind(arm.pattern, test.is_some());
            if let Some(guard) = arm.guard {
                test = test.or(self.under(test, |this| this.varies(guard)).then_some(guard));
            }
            varies |= self.under(test, |this| this.varies(arm.body));
        }
        varies
    }

    /// Whether an index or a bound on the way to a place varies.
    fn path_varies(&mut self, id: ExprId) -> bool {
        let (mut varies, mut is_base) = (false, true);
        self.body.each_child(id, &mut |child| {
            let is_base = std::mem::take(&mut is_base);
            varies |= if is_base { self.path_varies(child) } else { self.varies(child) };
        });
        varies
    }

    fn varies(&mut self, id: ExprId) -> bool {
        let body = self.body;
        if root_of(body, id).is_some_and(|root| self.roles.is_common(root)) {
            // Anything but a number may be a view of the memory, which a barrier lets change.
            let is_number = matches!(
                body[id].ty.unrefined().kind(),
                TyKind::Int(_) | TyKind::Float(_) | TyKind::Bool
            );
            return self.path_varies(id) || !is_number || !self.is_race_free;
        }
        match &body[id].kind {
            ExprKind::Thread(which, _) => matches!(which, ThreadValue::Gid | ThreadValue::Lid),
            ExprKind::Local(local) => self.varying.contains(local),
            ExprKind::Call { callee, .. } if *callee == self.program.known.barrier => {
                let cause = self.control.or(self.returned);
                self.missed.extend(cause.map(|cause| (body[id].span, cause)));
                false
            }
            ExprKind::Call { callee, args, .. }
                if let &[items] = &args[..]
                    && self.program.is_std(*callee)
                    && self.program.name(*callee) == "len"
                    && root_of(body, items).is_some_and(|root| self.roles.is_common(root)) =>
            {
                self.path_varies(items)
            }
            ExprKind::Call { args, .. } | ExprKind::CallValue { args, .. } => {
                let varies = self.children_vary(id);
                for &arg in args.iter().filter(|&&arg| super::is_lent_mutably(body, arg)) {
                    self.change(arg, varies);
                }
                varies
            }
            &ExprKind::Let { pattern, value, otherwise } => {
                let test = self.test(value);
                self.bind_or_lend(pattern, value, test.is_some());
                otherwise.inspect(|&otherwise| _ = self.under(test, |this| this.varies(otherwise)));
                false
            }
            &ExprKind::Is(value, pattern) => {
                let varies = self.children_vary(id);
                self.bind_or_lend(pattern, value, varies);
                varies
            }
            &ExprKind::Assign { place, .. } => {
                let varies = self.children_vary(id);
                self.change(place, varies);
                false
            }
            &ExprKind::And(left, right) | &ExprKind::Or(left, right) => {
                let test = self.test(left);
                self.under(test, |this| this.varies(right))
            }
            &ExprKind::If { condition, then, otherwise } => {
                let (test, before) = (self.test(condition), self.returned);
                let mut varies = self.under(test, |this| this.varies(then));
                let returned = std::mem::replace(&mut self.returned, before);
                varies |= self.under(test, |this| otherwise.is_some_and(|it| this.varies(it)));
                self.returned = self.returned.or(returned);
                varies
            }
            ExprKind::Match { subject, arms } => {
                let is_lent = self.lend(*subject);
                let test = self.test(*subject).or(is_lent.then_some(*subject));
                self.arms(test, arms)
            }
            &ExprKind::While { condition, body } => self.repeat(id, |this| {
                let test = this.test(condition);
                // After the first pass, the condition itself runs in only some threads.
                this.under(test, |this| {
                    test.inspect(|&it| _ = this.varies(it));
                    this.varies(body)
                })
            }),
            &ExprKind::Loop(body) => self.repeat(id, |this| this.varies(body)),
            &ExprKind::For { pattern, subject, body } => {
                let is_lent = self.lend(subject);
                let test = self.test(subject).or(is_lent.then_some(subject));
                self.bind(pattern, test.is_some());
                self.repeat(id, |this| this.under(test, |this| this.varies(body)))
            }
            ExprKind::Break | ExprKind::Continue => {
                self.leave_loops(id, 1);
                false
            }
            ExprKind::Return(_) if !self.in_lambda => {
                self.children_vary(id);
                self.leave_loops(id, usize::MAX);
                let cause = Cause { span: body[id].span, what: "some threads may return here" };
                self.returned = self.returned.or(self.control.map(|_| cause));
                false
            }
            ExprKind::Catch { body: tried, handlers } => self.under(Some(*tried), |this| {
                handlers.iter().for_each(|it| _ = this.arms(Some(*tried), &it.arms));
                this.varies(*tried)
            }),
            &ExprKind::Lambda { body: inner, .. } => {
                let outer = std::mem::replace(&mut self.in_lambda, true);
                self.under(Some(id), |this| this.varies(inner));
                self.in_lambda = outer;
                let mut varies = false;
                body.walk(inner, &mut |part| {
                    varies |= match body[part].kind {
                        ExprKind::Thread(..) => self.varies(part),
                        ExprKind::Local(it) => {
                            self.varying.contains(&it) || self.roles.is_common(it)
                        }
                        _ => false,
                    }
                });
                varies
            }
            _ => self.children_vary(id),
        }
    }

    /// What is lent to a pattern may be changed through it in any way. Tells whether it is lent.
    fn lend(&mut self, subject: ExprId) -> bool {
        let is_lent = super::is_lent_mutably(self.body, subject);
        if is_lent {
            self.change(subject, true);
        }
        is_lent
    }

    fn bind_or_lend(&mut self, pattern: PatId, subject: ExprId, varies: bool) {
        let is_lent = self.lend(subject);
        self.bind(pattern, varies || is_lent);
    }
}
