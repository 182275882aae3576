//! Branches, loops and jumps.

use super::pattern::Binder;
use super::{Checker, FrameKind, Want};
use crate::hir::{Arm, ExprId, ExprKind, LocalKind};
use crate::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Span};
use tine_syntax::ast::{self, ExprKind as Syntax};

/// The one type that several branches must have.
pub(super) struct Join {
    want: Want,
    /// Whether any branch gives a value.
    ends: bool,
}

impl Join {
    pub fn new(want: Want) -> Join {
        Join { want, ends: false }
    }

    pub fn ty(&self) -> Ty {
        match self.want {
            Want::Exactly(ty) if self.ends => ty,
            _ => Ty::never(),
        }
    }
}

impl<'p> Checker<'p> {
    pub(super) fn branch(&mut self, expr: &'p ast::Expr, join: &mut Join) -> ExprId {
        let mut value = self.expr(expr, join.want);
        if self.type_of(value) != Ty::never() {
            if let Want::Hint(hint) = join.want {
                value = self.as_read_only(value);
                // The branches may be of different types that each become the same `dyn` or `Seq`.
                let wide = hint.map(|ty| self.cx.base(ty)).filter(|ty| match ty.kind() {
                    TyKind::Seq(_) => self.item_of(self.type_of(value)).is_some(),
                    kind => matches!(kind, TyKind::Dyn(..)),
                });
                value = wide.map_or(value, |ty| self.coerce(value, ty));
                join.want = Want::Exactly(self.type_of(value));
            }
            join.ends = true;
        }
        value
    }

    /// Leaves the bindings of each `is` in an `and` chain in scope.
    pub(super) fn condition(&mut self, expr: &'p ast::Expr) -> ExprId {
        let kind = match &expr.kind {
            Syntax::Binary { op: ast::BinaryOp::And, left, right, .. } => {
                ExprKind::And(self.condition(left), self.condition(right))
            }
            Syntax::Is(value, pattern) => {
                let value = self.subject(value);
                ExprKind::Is(
                    value,
                    self.declared_pattern(pattern, self.body[value].ty, LocalKind::Fixed),
                )
            }
            _ => return self.check(expr, Ty::bool()),
        };
        self.add(kind, Ty::bool(), expr.span)
    }

    /// A value that a pattern is to take apart.
    fn subject(&mut self, expr: &'p ast::Expr) -> ExprId {
        let value = self.infer(expr, None);
        let ty = self.type_of(value);
        if let TyKind::Seq(_) | TyKind::Block(_) = ty.kind() {
            self.cx.borrow_stored(ty, expr.span, "matched");
            return self.broken(expr.span);
        }
        self.as_read_only(value)
    }

    pub(super) fn if_expr(
        &mut self,
        condition: &'p ast::Expr,
        then: &'p ast::Expr,
        otherwise: Option<&'p ast::Expr>,
        want: Want,
        span: Span,
    ) -> ExprId {
        if let Some(is_taken) = self.decided_by_target(condition) {
            self.is_pruned = true;
            return match (is_taken, otherwise) {
                (true, Some(_)) => self.expr(then, want),
                (false, Some(otherwise)) => self.expr(otherwise, want),
                (true, None) => {
                    let value = self.check(then, Ty::unit());
                    self.body.block(vec![value], span)
                }
                (false, None) => self.body.block(vec![], span),
            };
        }
        // With no `else`, an `if` that must give a value is the error, whatever its branch is.
        let needs_value = matches!(want, Want::Exactly(ty) if self.cx.base(ty) != Ty::unit());
        let is_statement = otherwise.is_none() && !needs_value;
        let mut join = Join::new(if is_statement { Want::Exactly(Ty::unit()) } else { want });
        let (condition, then) =
            self.in_scope(|this| (this.condition(condition), this.branch(then, &mut join)));
        let otherwise = otherwise.map(|otherwise| self.branch(otherwise, &mut join));
        let ty = if otherwise.is_some() { join.ty() } else { Ty::unit() };
        self.add(ExprKind::If { condition, then, otherwise }, ty, span)
    }

    pub(super) fn match_expr(
        &mut self,
        subject: &'p ast::Expr,
        arms: &'p [ast::Arm],
        want: Want,
        span: Span,
    ) -> ExprId {
        if let Some(taken) = self.arm_for_target(subject, arms) {
            self.is_pruned = true;
            return self.expr(&taken.body, want);
        }
        let (subject, kind) = match &subject.kind {
            Syntax::BorrowMut(place) => {
                let place = self.infer(place, None);
                (self.borrow_mut(place, subject.span), LocalKind::MutRef)
            }
            _ => (self.subject(subject), LocalKind::Fixed),
        };
        let mut join = Join::new(want);
        let arms =
            arms.iter().map(|arm| self.arm(arm, self.body[subject].ty, kind, &mut join)).collect();
        self.add(ExprKind::Match { subject, arms }, join.ty(), span)
    }

    pub(super) fn arm(
        &mut self,
        arm: &'p ast::Arm,
        ty: Ty,
        kind: LocalKind,
        join: &mut Join,
    ) -> Arm {
        self.in_scope(|this| Arm {
            pattern: this.declared_pattern(&arm.pattern, ty, kind),
            guard: arm.guard.as_ref().map(|guard| this.condition(guard)),
            body: this.branch(&arm.body, join),
        })
    }

    /// Also gives whether a `break` leaves it.
    fn loop_body(&mut self, body: &'p ast::Expr) -> (ExprId, bool) {
        self.frame().loops.push(false);
        let body = self.check(body, Ty::unit());
        (body, self.frame().loops.pop().unwrap_or(false))
    }

    pub(super) fn while_loop(
        &mut self,
        condition: Option<&'p ast::Expr>,
        body: &'p ast::Expr,
        span: Span,
    ) -> ExprId {
        self.in_scope(|this| {
            let condition =
                condition.filter(|it| it.kind != Syntax::Bool(true)).map(|it| this.condition(it));
            match (condition, this.loop_body(body)) {
                (Some(condition), (body, _)) => {
                    this.add(ExprKind::While { condition, body }, Ty::unit(), span)
                }
                (None, (body, true)) => this.add(ExprKind::Loop(body), Ty::unit(), span),
                (None, (body, false)) => this.add(ExprKind::Loop(body), Ty::never(), span),
            }
        })
    }

    pub(super) fn for_loop(
        &mut self,
        pattern: &'p ast::Pattern,
        subject: &'p ast::Expr,
        body: &'p ast::Expr,
        span: Span,
    ) -> ExprId {
        let (subject, kind) = match &subject.kind {
            Syntax::BorrowMut(place) => {
                let place = self.infer(place, None);
                (self.mutable_slice(place), LocalKind::MutRef)
            }
            _ => (self.iterated(subject), LocalKind::Fixed),
        };
        let item = self.item_of(self.type_of(subject)).unwrap_or(self.body[subject].ty);
        self.in_scope(|this| {
            let mut binder = Binder::new(kind);
            let pattern = this.binding_pattern(pattern, item, &mut binder);
            this.declare_all(binder);
            let (body, _) = this.loop_body(body);
            this.add(ExprKind::For { pattern, subject, body }, Ty::unit(), span)
        })
    }

    fn iterated(&mut self, subject: &'p ast::Expr) -> ExprId {
        let value = self.infer(subject, None);
        let ty = match self.known_type(value) {
            Ok(ty) => ty,
            Err(instead) => return instead,
        };
        if let Some(item) = self.item_of(ty) {
            return self.sequence(value, item);
        }
        let known = &self.program.known;
        let hint = match ty.kind() {
            TyKind::Named(def, _) if *def == known.str => {
                "loop over its `.chars`, `.bytes` or `.lines`"
            }
            TyKind::Named(def, _) if *def == known.map => {
                "loop over its `.items`, `.keys` or `.values`"
            }
            TyKind::Named(def, _) if *def == known.set => "loop over its `.items`",
            _ => {
                "`for` takes a range of integers such as `0..n`, an array, a list, a slice or a `Seq`"
            }
        };
        self.refuse(
            Code::TypeMismatch,
            subject.span,
            format!("`{}` is not a sequence", self.show(ty)),
            hint,
        )
    }

    pub(super) fn jump(&mut self, kind: ExprKind, span: Span) -> ExprId {
        let is_break = matches!(kind, ExprKind::Break);
        if let Some(is_left) = self.frame().loops.last_mut() {
            *is_left |= is_break;
            return self.add(kind, Ty::never(), span);
        }
        let hint = match self.frames.iter().any(|frame| !frame.loops.is_empty()) {
            true => "a lambda can't leave the loop around it: use a `for` in its place",
            false => "to leave the function, write `return`",
        };
        let word = if is_break { "break" } else { "continue" };
        self.refuse(Code::OutOfPlace, span, format!("this `{word}` is not in a loop"), hint)
    }

    pub(super) fn return_expr(&mut self, value: Option<&'p ast::Expr>, span: Span) -> ExprId {
        let (kind, result) = (self.frame().kind, self.frame().result);
        let value = match (kind, value) {
            (FrameKind::Expression, _) => {
                let message = "there is no function here to return from";
                return self.refuse(Code::OutOfPlace, span, message, "write the value alone");
            }
            (FrameKind::Test, _) => {
                let value = match value {
                    Some(value) => self.infer(value, None),
                    None => self.body.block(vec![], span),
                };
                Some(self.test_status(value))
            }
            (FrameKind::Generator(element), Some(value)) => {
                let value = self.infer(value, Some(result));
                let (rest, end) = (
                    self.yield_result(value, element),
                    self.add(ExprKind::Return(None), Ty::never(), span),
                );
                return self.body.block(vec![rest, end], span);
            }
            (FrameKind::Generator(_), None) => None,
            (_, Some(value)) if self.cx.shallow(result) == Ty::unit() => {
                let value = self.infer(value, Some(result));
                let ty = self.type_of(value);
                if ty != Ty::never() && !self.cx.unify(ty, result) {
                    let message = format!("expected `Unit`, found `{}`", self.show(ty));
                    let hint = format!("to return it, declare `-> {}`", self.show(ty));
                    self.cx.error(Code::TypeMismatch, self.body[value].span, message, hint);
                }
                Some(value)
            }
            (_, Some(value)) => Some(self.check(value, result)),
            (_, None) => {
                if !self.cx.unify(result, Ty::unit()) {
                    let message =
                        format!("this must return a value of type `{}`", self.show(result));
                    self.cx.error(
                        Code::TypeMismatch,
                        span,
                        message,
                        "write the value after `return`",
                    );
                }
                None
            }
        };
        self.add(ExprKind::Return(value), Ty::never(), span)
    }

    pub(super) fn yield_expr(&mut self, value: &'p ast::Expr, span: Span) -> ExprId {
        let FrameKind::Generator(element) = self.frame().kind else {
            self.skim(value);
            let hint = match self.frames[0].kind {
                FrameKind::Generator(_) => {
                    "a lambda can't yield for its function: use a `for` in its place"
                }
                _ => "a generator is a function that returns `Seq[T]`",
            };
            return self.refuse(Code::OutOfPlace, span, "only a generator can `yield`", hint);
        };
        let value = self.check(value, element);
        self.add(ExprKind::Yield(value), Ty::unit(), span)
    }
}
