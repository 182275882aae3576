//! Makes a value fit the type that is expected of it.

use super::Checker;
use crate::hir::{ExprId, ExprKind};
use crate::infer::{Bound, VarKind};
use crate::suggest;
use crate::ty::{Ty, TyKind};
use tine_diagnostic::Code;

impl Checker<'_> {
    pub(super) fn coerce(&mut self, value: ExprId, target: Ty) -> ExprId {
        self.try_coerce(value, target).unwrap_or_else(|| self.mismatch(value, target))
    }

    fn try_coerce(&mut self, value: ExprId, target: Ty) -> Option<ExprId> {
        let (exact, target) = (self.cx.shallow(self.body[value].ty), self.cx.shallow(target));
        let (found, span) = (self.cx.base(exact), self.body[value].span);
        if exact == target {
            return Some(value);
        }
        if found == Ty::never() {
            self.harmless.push(target);
            return Some(value);
        }
        match (target.kind(), found.kind()) {
            (_, TyKind::Error) => {}
            (TyKind::Refined(base, ..), _) => {
                if exact != found && self.cx.unify(exact, target) {
                    return Some(value);
                }
                let value = self.try_coerce(value, *base)?;
                return Some(self.add(ExprKind::Refine(value), target, span));
            }
            (TyKind::Slice { .. } | TyKind::Seq(_) | TyKind::Dyn(..), _)
                if self.cx.is_unknown(found) =>
            {
                if let Err(postponed) = self.known_type(value) {
                    return Some(postponed);
                }
                return self.try_coerce(value, target);
            }
            (TyKind::Slice { element, mutable: false }, _) => {
                let own = self.element_of(found)?;
                return self
                    .fits_when_read(own, *element)
                    .then(|| self.read_only_slice(value, own));
            }
            (TyKind::Seq(element), _) => {
                let own = self.item_of(found)?;
                return self.fits_when_read(own, *element).then(|| self.sequence(value, own));
            }
            (TyKind::Dyn(of_trait, args), _) if !self.cx.probe(|cx| cx.unify(found, target)) => {
                if found.is_borrow() {
                    self.cx.borrow_stored(found, span, "stored");
                    return Some(self.broken(span));
                }
                self.require(
                    Bound { ty: found, of_trait: *of_trait, args: args.clone() },
                    span,
                    None,
                );
                return Some(self.add(ExprKind::ToDyn(value), target, span));
            }
            (TyKind::Block(wanted) | TyKind::Proc(wanted), _)
                if let Some(own) = found.function() =>
            {
                if self.cx.unify(found, target) {
                    return Some(value);
                }
                let is_kept_block =
                    matches!((target.kind(), found.kind()), (TyKind::Proc(_), TyKind::Block(_)));
                let fits = own.params.len() == wanted.params.len() && !is_kept_block;
                return fits.then(|| self.wrap_function_value(value, target));
            }
            _ => {}
        }
        self.cx.unify(found, target).then_some(value)
    }

    /// Of an array, a `List` or a slice.
    pub(super) fn element_of(&self, ty: Ty) -> Option<Ty> {
        match self.cx.base(ty).kind() {
            TyKind::Array(element, _) | TyKind::Slice { element, .. } => Some(*element),
            TyKind::Named(def, args) if *def == self.program.known.list => args.first().copied(),
            _ => None,
        }
    }

    /// The type of a range's ends.
    pub(super) fn bound_of(&self, ty: Ty) -> Option<Ty> {
        let known = &self.program.known;
        match self.cx.base(ty).kind() {
            TyKind::Named(def, args) if [known.range, known.range_inclusive].contains(def) => {
                args.first().copied()
            }
            _ => None,
        }
    }

    /// Of anything that can be a `Seq`.
    pub(super) fn item_of(&mut self, ty: Ty) -> Option<Ty> {
        match self.cx.base(ty).kind() {
            TyKind::Seq(item) => Some(*item),
            _ => (self.element_of(ty)).or_else(|| {
                self.bound_of(ty).filter(|&end| self.cx.constrain(end, VarKind::Integer))
            }),
        }
    }

    /// Refined elements may be read as their base. They stay refined if a generic can take that.
    fn fits_when_read(&mut self, own: Ty, wanted: Ty) -> bool {
        let base = self.cx.base(own);
        let may_keep = base == self.cx.shallow(own) || !self.must_make(wanted);
        (may_keep && self.cx.unify(own, wanted)) || self.cx.unify(base, wanted)
    }

    pub(super) fn read_only_slice(&mut self, value: ExprId, element: Ty) -> ExprId {
        match self.type_of(value).kind() {
            TyKind::Slice { mutable: false, .. } => value,
            _ => self.body.whole_slice(value, element, false),
        }
    }

    /// A mutable slice loses its power when it is used as a plain value.
    pub(super) fn as_read_only(&mut self, value: ExprId) -> ExprId {
        match self.type_of(value).kind() {
            TyKind::Slice { element, mutable: true } => self.read_only_slice(value, *element),
            _ => value,
        }
    }

    pub(super) fn sequence(&mut self, value: ExprId, item: Ty) -> ExprId {
        let ty = self.type_of(value);
        let source = match ty.kind() {
            TyKind::Seq(_) => return value,
            _ if self.bound_of(ty).is_some() => value,
            _ => self.read_only_slice(value, item),
        };
        self.add(ExprKind::ToSeq(source), Ty::new(TyKind::Seq(item)), self.body[value].span)
    }

    fn mismatch(&mut self, value: ExprId, target: Ty) -> ExprId {
        let (found, target, span) =
            (self.type_of(value), self.cx.base(target), self.body[value].span);
        if target == Ty::unit() {
            self.dropped(value);
        } else if !self.cx.resolve(found).has_error() && !self.cx.resolve(target).has_error() {
            let message = format!("expected `{}`, found `{}`", self.show(target), self.show(found));
            let hint = self.mismatch_hint(value, found, target);
            self.cx.error(Code::TypeMismatch, span, message, hint);
        }
        self.cx.poison(found);
        self.broken(span)
    }

    fn dropped(&mut self, value: ExprId) {
        let (ty, span) = (self.type_of(value), self.body[value].span);
        if self.cx.resolve(ty).has_error() {
            return;
        }
        let function = self.program.function_syntax(self.cx.def).filter(|it| it.result.is_none());
        let is_last =
            function.and_then(|it| it.body.as_ref()).is_some_and(|it| it.span.end == span.end);
        let hint = match (&self.body[value].kind, ty.kind()) {
            (_, TyKind::Seq(_)) => {
                "a sequence does nothing until a `for` or a consumer runs it".to_owned()
            }
            (ExprKind::Lambda { .. }, _) => "to call a function, write `()` after it".to_owned(),
            _ if is_last => {
                format!("to return it, declare `-> {}`; to drop it, write `_ = ...`", self.show(ty))
            }
            (ExprKind::Binary(crate::hir::BinaryOp::Eq, ..), _) => {
                "to assign, write `:=`".to_owned()
            }
            _ => "use it, or write `_ = ...` to drop it on purpose".to_owned(),
        };
        let message = format!("this `{}` is dropped without being used", self.show(ty));
        let replacement = format!("_ = {}", self.cx.source(span));
        let fix = suggest::replace(
            "drop it on purpose".into(),
            self.cx.locate(span),
            &replacement,
            false,
        );
        let error = self.cx.diagnostic(Code::DroppedValue, span, message).hint(hint).fix(fix);
        self.cx.diagnostics.push(error);
    }

    pub(super) fn mismatch_hint(&mut self, value: ExprId, found: Ty, target: Ty) -> String {
        let known = &self.program.known;
        let is = |ty: Ty, wanted| matches!(ty.kind(), TyKind::Named(def, _) if *def == wanted);
        let kinds = (self.cx.number_kind(found), self.cx.number_kind(target));
        let is_literal = |ty| self.cx.var_kind(ty).is_some();
        let hint = match (&self.body[value].kind, found.kind(), target.kind()) {
            (ExprKind::Float(..), ..) if kinds.1 == VarKind::Integer => match is_literal(target) {
                true => {
                    "the other value began as a whole number: write it with a point, as in `0.0`"
                }
                false => "write a whole number, or convert the other value with `.to_f64`",
            },
            (_, _, TyKind::Param(_)) => {
                "a generic body must work for every type that its bounds allow"
            }
            _ if kinds.0 != VarKind::Any && kinds.1 != VarKind::Any => {
                let method = self.show(target).to_lowercase();
                return format!("numbers never convert by themselves: write `.to_{method}`");
            }
            (ExprKind::Lambda { .. }, ..) if target.function().is_none() => {
                "to call a function, write `()` after it"
            }
            (ExprKind::Block(_) | ExprKind::Let { .. }, ..) if found == Ty::unit() => {
                "a block's value is its last expression"
            }
            (ExprKind::If { otherwise: None, .. }, ..) => "an `if` has a value only with an `else`",
            (ExprKind::While { .. } | ExprKind::For { .. } | ExprKind::Loop(_), ..) => {
                "a loop has no value: write one after it"
            }
            (_, _, TyKind::Never) => {
                "it must not end: finish with `return`, `raise`, `panic` or a `loop`"
            }
            (_, TyKind::Block(_), TyKind::Proc(_)) => {
                "a block can't be kept: take a `Proc` parameter"
            }
            (_, _, TyKind::Bool) if kinds.0 != VarKind::Any => "compare it, as in `n != 0`",
            _ if is(found, known.opt) && !is(target, known.opt) => {
                "it may be `none`: use `.or(default)`, `.get`, or a pattern such as `is some(v)`"
            }
            _ if is(target, known.opt) && !is(found, known.opt) => "wrap it: `some(...)`",
            (_, _, TyKind::Slice { .. } | TyKind::Array(..)) if is(found, known.str) => {
                "a string's bytes are `.bytes`, and a literal's are `b\"...\"`"
            }
            _ if is(target, known.str) => "put it in a string: `\"{value}\"`",
            _ if is(found, known.str) && kinds.1 != VarKind::Any => {
                "a character is written `'a'`; text is read with `.parse_int` or `.parse_f64`"
            }
            (_, TyKind::Array(..) | TyKind::Slice { .. } | TyKind::Seq(_), _)
                if is(target, known.list) =>
            {
                "gather it with `.to_list`, or declare it as a `List` where it is bound"
            }
            (_, TyKind::Array(..), TyKind::Array(..)) => {
                "an array's length is part of its type; a `List` or a slice may have any"
            }
            _ => {
                return format!(
                    "give a value of type `{}` here, or change the type that asks for one",
                    self.show(target)
                );
            }
        };
        hint.to_owned()
    }
}
