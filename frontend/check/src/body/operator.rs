//! Operators: built in for numbers and `Bool`, and calls of a trait's method for the rest.

use super::Checker;
use crate::decl::Head;
use crate::def::{DefId, Shape};
use crate::hir::{self, ExprId, ExprKind};
use crate::infer::{Bound, VarKind};
use crate::program::DefKind;
use crate::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Span};
use tine_syntax::ast::{self, BinaryOp, ExprKind as Syntax, Name, UnaryOp};

/// `None` for `and` and `or`.
fn built_in(op: BinaryOp) -> Option<hir::BinaryOp> {
    macro_rules! same {
        ($($name:ident)*) => {
            match op { $(BinaryOp::$name => Some(hir::BinaryOp::$name),)* BinaryOp::And | BinaryOp::Or => None }
        };
    }
    same!(Add Sub Mul Div Rem WrapAdd WrapSub WrapMul BitAnd BitOr BitXor Shl Shr Eq Ne Lt Le Gt Ge)
}

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Eq | Ne | Lt | Le | Gt | Ge)
}

impl<'p> Checker<'p> {
    pub(super) fn unary(
        &mut self,
        op: UnaryOp,
        operand: &'p ast::Expr,
        hint: Option<Ty>,
        span: Span,
    ) -> ExprId {
        if op == UnaryOp::Not {
            let operand = self.check(operand, Ty::bool());
            return self.body.not(operand, span);
        }
        let operand = self.infer(operand, hint);
        let ty = match self.known_type(operand) {
            Ok(ty) => ty,
            Err(instead) => return instead,
        };
        match op {
            UnaryOp::Neg if self.cx.number_kind(ty) != VarKind::Any => {
                self.add(ExprKind::Unary(hir::UnaryOp::Neg, operand), ty, span)
            }
            UnaryOp::Neg => self.through_trait(
                Bound::new(ty, self.program.known.neg),
                "neg",
                vec![operand],
                span,
            ),
            _ if self.cx.constrain(ty, VarKind::Integer) => {
                self.add(ExprKind::Unary(hir::UnaryOp::Not, operand), ty, span)
            }
            _ => {
                let message = format!("`~` needs an integer, not `{}`", self.show(ty));
                self.refuse(Code::BadOperand, span, message, "a `Bool` is negated with `not`")
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        whole: &'p ast::Expr,
        op: (BinaryOp, Span),
        left: &'p ast::Expr,
        right: &'p ast::Expr,
        hint: Option<Ty>,
    ) -> ExprId {
        let span = whole.span;
        if op.0 == BinaryOp::Or {
            let kind = ExprKind::Or(self.check(left, Ty::bool()), self.check(right, Ty::bool()));
            return self.add(kind, Ty::bool(), span);
        }
        if let Some(value) = self.decided_by_target(whole) {
            return self.add(ExprKind::Bool(value), Ty::bool(), span);
        }
        let keeps_type = |ty: &Ty| {
            !is_comparison(op.0) && !ty.is_borrow() && !matches!(ty.kind(), TyKind::Dyn(..))
        };
        let left = self.infer(left, hint.filter(keeps_type));
        self.operation(op, left, right, span)
    }

    pub(super) fn operation(
        &mut self,
        (op, op_span): (BinaryOp, Span),
        left: ExprId,
        right: &'p ast::Expr,
        span: Span,
    ) -> ExprId {
        use BinaryOp::*;
        let mut ty = self.type_of(left);
        let is_shift = matches!(op, Shl | Shr);
        let may_scale = op == Mul && self.cx.number_kind(ty) == VarKind::Any;
        let right = match ty {
            _ if is_shift => self.any_integer(right),
            _ if may_scale && !matches!(right.kind, Syntax::Name(_)) => self.infer(right, None),
            _ => self.infer(right, Some(ty)),
        };
        let other = self.type_of(right);
        if ty == Ty::never() {
            return left;
        }
        // Any type may stand before `*` and a number.
        if self.cx.is_unknown(ty)
            && !is_shift
            && op != Mul
            && !other.is_borrow()
            && other != Ty::never()
        {
            self.cx.unify(ty, other);
        }
        ty = match self.known_type(left) {
            Ok(_) if other == Ty::error() => return self.broken(span),
            Ok(ty) => ty,
            Err(_) if is_comparison(op) => return self.add(ExprKind::Error, Ty::bool(), span),
            Err(instead) => return instead,
        };
        let kind = self.cx.number_kind(ty);
        let is_direct = match op {
            Add | Sub | Mul | Div | Lt | Le | Gt | Ge => kind != VarKind::Any,
            Eq | Ne => kind != VarKind::Any || ty == Ty::bool(),
            BitAnd | BitOr | BitXor if ty == Ty::bool() => true,
            Rem if self.cx.number_kind(other) == VarKind::Float && self.cx.unify(ty, other) => {
                false
            }
            _ => self.cx.constrain(ty, VarKind::Integer),
        };
        if let (true, Some(built_in)) = (is_direct, built_in(op)) {
            if !is_shift && other != Ty::never() && !self.cx.unify(ty, other) {
                return self.mixed_operands(op, op_span, left, right, span);
            }
            return self.add(
                ExprKind::Binary(built_in, left, right),
                if is_comparison(op) { Ty::bool() } else { ty },
                span,
            );
        }
        let known = &self.program.known;
        let (of_trait, method) = match op {
            Eq | Ne | Lt | Le | Gt | Ge => return self.compare(op, op_span, left, right, span),
            Mul if self.is_scaling(ty, other) => {
                let bound = Bound { ty, of_trait: known.scale, args: vec![other] };
                return self.through_trait(bound, "scale", vec![left, right], span);
            }
            Rem if self.cx.number_kind(ty) == VarKind::Float => {
                let super::path::Meaning::Callee(callee) =
                    self.member(left, &Name { text: "rem".into(), span: op_span }, true, span)
                else {
                    return self.broken(span);
                };
                return self.call_def(callee, &[super::call::Argument::Checked(right)], None, span);
            }
            Add => (known.add, "add"),
            Sub => (known.sub, "sub"),
            Mul => (known.mul, "mul"),
            Div => (known.div, "div"),
            _ => {
                let message =
                    format!("`{}` needs integers, not `{}`", op.spelling(), self.show(ty));
                let hint = if op == BitXor {
                    "a power is `.pow(n)`"
                } else {
                    "convert with `.to_int` or `.to_bits`"
                };
                return self.refuse(Code::BadOperand, op_span, message, hint);
            }
        };
        if self.cx.may_hold(&Bound::new(ty, of_trait), 0)
            && other != Ty::never()
            && !self.cx.unify(ty, other)
        {
            return self.mixed_operands(op, op_span, left, right, span);
        }
        self.through_trait(Bound::new(ty, of_trait), method, vec![left, right], span)
    }

    fn is_scaling(&mut self, ty: Ty, by: Ty) -> bool {
        let known = &self.program.known;
        let scales = Bound { ty, of_trait: known.scale, args: vec![by] };
        match self.cx.probe(|cx| cx.unify(ty, by)) {
            true => {
                !self.cx.may_hold(&Bound::new(ty, known.mul), 0) && self.cx.may_hold(&scales, 0)
            }
            false => true,
        }
    }

    fn mixed_operands(
        &mut self,
        op: BinaryOp,
        op_span: Span,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> ExprId {
        let (ty, other) = (self.type_of(left), self.type_of(right));
        if !self.cx.resolve(ty).has_error() && !self.cx.resolve(other).has_error() {
            let message = format!(
                "`{}` can't join `{}` and `{}`",
                op.spelling(),
                self.show(ty),
                self.show(other)
            );
            let kinds = (self.cx.number_kind(ty), self.cx.number_kind(other));
            let hint = match kinds {
                (VarKind::Integer, VarKind::Float) => format!(
                    "numbers never convert by themselves: write `.to_{}` on the left, or start it as `0.0`",
                    self.show(other).to_lowercase()
                ),
                (_, VarKind::Any) if op == BinaryOp::Mul => {
                    "to scale a value, put it first: `v * k`".to_owned()
                }
                _ => self.mismatch_hint(right, other, ty),
            };
            self.cx.error(Code::TypeMismatch, op_span, message, hint);
        }
        self.add(ExprKind::Error, if is_comparison(op) { Ty::bool() } else { Ty::error() }, span)
    }

    fn compare(
        &mut self,
        op: BinaryOp,
        op_span: Span,
        mut left: ExprId,
        mut right: ExprId,
        span: Span,
    ) -> ExprId {
        let (mut ty, other) = (self.type_of(left), self.type_of(right));
        // Arrays, lists and slices compare with one another as slices.
        if let (Some(element), Some(others)) = (self.element_of(ty), self.element_of(other))
            && (ty.is_borrow() || !self.cx.unify(ty, other))
            && self.cx.unify(self.cx.base(element), self.cx.base(others))
        {
            (left, right) =
                (self.read_only_slice(left, element), self.read_only_slice(right, others));
            ty = Ty::slice(self.cx.base(element), false);
        } else if other != Ty::never() && !self.cx.unify(ty, other) {
            return self.mixed_operands(op, op_span, left, right, span);
        }
        let known = &self.program.known;
        let (of_trait, method) = match op {
            BinaryOp::Lt => (known.ord, "lt"),
            BinaryOp::Le => (known.ord, "le"),
            BinaryOp::Gt => (known.ord, "gt"),
            BinaryOp::Ge => (known.ord, "ge"),
            _ => (known.eq, "eq"),
        };
        if let (Some(raw), Some(op)) = (self.compared_as(ty, of_trait), built_in(op)) {
            let [left, right] =
                [left, right].map(|side| self.add(ExprKind::Reinterpret(side), raw, span));
            return self.add(ExprKind::Binary(op, left, right), Ty::bool(), span);
        }
        let result = self.through_trait(Bound::new(ty, of_trait), method, vec![left, right], span);
        if op == BinaryOp::Ne { self.body.not(result, span) } else { result }
    }

    /// The integer of an enum or `bits` type whose comparison is derived.
    fn compared_as(&self, ty: Ty, of_trait: DefId) -> Option<Ty> {
        let program = self.program;
        let TyKind::Named(def, _) = ty.kind() else { return None };
        let (Shape::Enum(int, _) | Shape::Bits(int, _)) = program.type_def(*def).shape else {
            return None;
        };
        let found = *program.impls_of(of_trait, Head::Named(*def)).first()?;
        matches!(program.def(found).kind, DefKind::DerivedImpl(_))
            .then(|| Ty::new(TyKind::Int(int)))
    }

    fn through_trait(
        &mut self,
        bound: Bound,
        method: &str,
        args: Vec<ExprId>,
        span: Span,
    ) -> ExprId {
        let (first, before) = (self.obligations.len(), self.cx.diagnostics.len());
        let (callee, type_args) =
            (self.program.known_member(bound.of_trait, method), bound.trait_args());
        self.require(bound, span, None);
        self.solve_from(first);
        if self.cx.diagnostics.len() > before {
            return self.broken(span);
        }
        self.body.call(self.program, callee, type_args, args, span)
    }

    /// `left op right`, for a pattern.
    pub(super) fn compare_with(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: &'p ast::Expr,
    ) -> ExprId {
        self.operation((op, right.span), left, right, right.span)
    }

    /// `left == right`, for a pattern.
    pub(super) fn equal(&mut self, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let ty = self.type_of(left);
        if self.cx.number_kind(ty) == VarKind::Any && ty != Ty::bool() {
            return self.compare(BinaryOp::Eq, span, left, right, span);
        }
        let right = self.coerce(right, ty);
        self.add(ExprKind::Binary(hir::BinaryOp::Eq, left, right), Ty::bool(), span)
    }
}
