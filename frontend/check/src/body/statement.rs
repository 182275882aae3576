//! Blocks and bindings.

use super::pattern::Binder;
use super::{Checker, Want};
use crate::decl::Position;
use crate::hir::{ExprId, ExprKind, LocalId, LocalKind};
use crate::infer::VarKind;
use crate::suggest;
use crate::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Span};
use tine_syntax::ast::{self, ExprKind as Syntax, PatternKind};

impl<'p> Checker<'p> {
    pub(super) fn block(&mut self, items: &'p [ast::Expr], mut want: Want, span: Span) -> ExprId {
        // A value that the block makes must leave it before it is borrowed.
        let returns_slice = matches!(self.frame().result.kind(), TyKind::Slice { .. });
        if let Want::Exactly(ty) = want
            && self.cx.base(ty).is_borrow()
            && !returns_slice
            && items.len() > 1
        {
            want = Want::Hint(Some(ty));
        }
        self.in_scope(|this| {
            let (mut checked, mut has_left) = (vec![], false);
            for (position, item) in items.iter().enumerate() {
                let value = match &item.kind {
                    Syntax::Let(binding) => this.binding(binding, item.span),
                    _ if position + 1 < items.len() => this.check(item, Ty::unit()),
                    _ if has_left => this.infer(item, Some(Ty::error())),
                    _ => this.expr(item, want),
                };
                if !has_left {
                    checked.push(value);
                    has_left = this.type_of(value) == Ty::never();
                }
            }
            this.body.block(checked, span)
        })
    }

    /// Declares its names in the current scope.
    pub(super) fn binding(&mut self, binding: &'p ast::Let, span: Span) -> ExprId {
        let name = match &binding.pattern.kind {
            PatternKind::Path(names) if names.len() == 1 && binding.otherwise.is_none() => {
                Some(&names[0])
            }
            _ => None,
        };
        if let Some(name) = name.filter(|_| !binding.mutable)
            && let Some(local) = self.changeable(&name.text)
        {
            self.rebinding(local, name.span, binding.ty.is_none().then_some(binding.equals));
            self.infer(&binding.value, Some(self.body[local].ty));
            return self.add(ExprKind::Error, Ty::unit(), span);
        }
        let (value, ty) = self.bound_value(binding);
        let otherwise = binding.otherwise.as_ref().map(|otherwise| {
            let value = self.infer(otherwise, None);
            if ![Ty::never(), Ty::error()].contains(&self.type_of(value)) {
                let hint = "end it with `return`, `break`, `continue`, `raise` or `panic`";
                self.cx.error(
                    Code::TypeMismatch,
                    otherwise.span,
                    "the `else` of a binding must leave",
                    hint,
                );
            }
            value
        });
        let mut binder =
            Binder::new(if binding.mutable { LocalKind::Var } else { LocalKind::Fixed });
        binder.keeps_refinements = binding.ty.is_some();
        let pattern = match otherwise {
            Some(_) => self.pattern(&binding.pattern, ty, &mut binder),
            None => self.binding_pattern(&binding.pattern, ty, &mut binder),
        };
        for &(name, local) in &binder.bound {
            match (self.changeable(name), self.names.get(name)) {
                (Some(earlier), _) if !binding.mutable => {
                    self.rebinding(earlier, self.body[local].span, None)
                }
                (_, Some(&earlier)) if !binding.mutable => _ = self.unread.insert(local, earlier),
                _ => {}
            }
        }
        self.declare_all(binder);
        self.add(ExprKind::Let { pattern, value, otherwise }, Ty::unit(), span)
    }

    /// The value, and the type that the pattern sees.
    fn bound_value(&mut self, binding: &'p ast::Let) -> (ExprId, Ty) {
        let (value, ty) = match &binding.ty {
            Some(syntax) => {
                let ty = self.cx.lower_type(syntax, Position::Local);
                self.cx.validate_refinements(ty);
                self.remember(syntax.span, &[ty]);
                (self.check(&binding.value, ty), ty)
            }
            None => {
                let value = self.infer(&binding.value, None);
                let value = self.as_read_only(value);
                (value, self.body[value].ty)
            }
        };
        // A name for a whole number is an integer, wherever it is used later.
        self.cx.resolve(ty).any(&mut |part| {
            self.cx.var_kind(part) == Some(VarKind::Number)
                && !self.cx.constrain(part, VarKind::Integer)
        });
        let base = self.cx.base(ty);
        match base.kind() {
            TyKind::Slice { .. } if binding.mutable => {
                self.cx.borrow_stored(base, binding.value.span, "kept in a `var`");
            }
            TyKind::Seq(_) | TyKind::Block(_) => {
                self.cx.borrow_stored(base, binding.value.span, "given a name")
            }
            _ => return (value, ty),
        }
        (value, Ty::error())
    }

    /// The visible `var` or `&mut` parameter with this name.
    fn changeable(&self, name: &str) -> Option<LocalId> {
        let local = *self.names.get(name)?;
        let is_slice = matches!(
            self.cx.shallow(self.body[local].ty).kind(),
            TyKind::Slice { mutable: true, .. }
        );
        (self.body[local].kind != LocalKind::Fixed || is_slice).then_some(local)
    }

    fn rebinding(&mut self, earlier: LocalId, span: Span, equals: Option<Span>) {
        let name = &self.body[earlier].name;
        let mut error = (self.cx.diagnostic(
            Code::Rebinding,
            span,
            format!("`=` would make a second `{name}`, and leave the first as it is"),
        ))
        .note("the first is declared here", Some(self.cx.locate(self.body[earlier].span)))
        .hint(format!("to change `{name}`, write `:=`; for a new value, choose another name"));
        if let Some(equals) = equals {
            error = error.fix(suggest::replace(
                "write `:=`".into(),
                self.cx.locate(equals),
                ":=",
                true,
            ));
        }
        self.cx.diagnostics.push(error);
    }

    /// `total = total + x` in a loop is almost surely meant to assign.
    pub(super) fn report_unread_bindings(&mut self) {
        let mut unread: Vec<_> = self.unread.drain().collect();
        unread.sort();
        for (local, earlier) in unread {
            let name = &self.body[local].name;
            let message = format!("this makes a new `{name}`, which is never read");
            let warning = (self.cx.diagnostic(Code::UnreadBinding, self.body[local].span, message))
                .note("it hides this one", Some(self.cx.locate(self.body[earlier].span)))
                .hint(format!("to change `{name}`, declare it with `var` and assign with `:=`"));
            self.cx.diagnostics.push(warning);
        }
    }
}
