//! Functions as values: lambdas, `_` arguments, and names that stand for a block or a `Proc`.

use super::call::Argument;
use super::effects::ScopeKind;
use super::pattern::Binder;
use super::{Checker, FrameKind};
use crate::hir::{Arm, ExprId, ExprKind, LocalId, LocalKind, PatId, PatKind};
use crate::infer::VarKind;
use crate::suggest::count;
use crate::ty::{Effects, FnTy, ParamTy, Ty, TyKind};
use tine_diagnostic::{Code, Span};
use tine_syntax::ast::{self, ExprKind as Syntax, PatternKind};

/// What `_` stands for: the only parameter every time, or else each parameter in turn.
pub(super) struct Placeholder {
    params: Vec<LocalId>,
    uses: usize,
}

impl Placeholder {
    pub fn new(params: Vec<LocalId>) -> Placeholder {
        Placeholder { params, uses: 0 }
    }
}

/// The type that a lambda is to have.
struct Mould {
    function: FnTy,
    /// A block's or a `Proc`'s. Without one it is a `Proc` with whatever effects it performs.
    target: Option<Ty>,
}

impl<'p> Checker<'p> {
    fn mould(&mut self, target: Option<Ty>, arity: usize, span: Span) -> Mould {
        if let Some(ty) = target
            && let TyKind::Block(function) | TyKind::Proc(function) = ty.kind()
        {
            return Mould { function: function.clone(), target };
        }
        let is_error = target == Some(Ty::error());
        let types: Vec<Ty> = (0..=arity)
            .map(|_| if is_error { Ty::error() } else { self.cx.fresh(VarKind::Any) })
            .collect();
        self.remember(span, &types);
        let params = types[1..].iter().map(|&ty| ParamTy { ty, by_mut_ref: false }).collect();
        let function = FnTy { params, result: types[0], effects: Effects::default() };
        Mould { target: is_error.then(|| Ty::new(TyKind::Block(function.clone()))), function }
    }

    /// `fill` makes the body from the parameters and the result's type.
    fn cast(
        &mut self,
        mould: Mould,
        span: Span,
        fill: impl FnOnce(&mut Self, &[LocalId], Ty) -> ExprId,
    ) -> ExprId {
        let Mould { function, target } = mould;
        let is_block = target.is_some_and(|ty| matches!(ty.kind(), TyKind::Block(_)));
        let first_obligation = self.obligations.len();
        let outer_placeholder = self.placeholder.take();
        let build = |this: &mut Self| {
            this.in_frame(FrameKind::Lambda, function.result, |this| {
                let params: Vec<_> =
                    function.params.iter().map(|&param| this.add_param("_", param, span)).collect();
                let body = fill(this, &params, function.result);
                ExprKind::Lambda { params, body }
            })
        };
        let (lambda, ty) = match target {
            Some(ty) if is_block => (build(self), ty),
            Some(ty) => (self.in_effect_scope(ScopeKind::Proc(target), build).0, ty),
            None => {
                let (lambda, scope) = self.in_effect_scope(ScopeKind::Proc(None), build);
                self.solve_from(first_obligation);
                (
                    lambda,
                    Ty::new(TyKind::Proc(FnTy { effects: self.effects_in(scope), ..function })),
                )
            }
        };
        self.placeholder = outer_placeholder;
        self.add(lambda, ty, span)
    }

    pub(super) fn lambda(
        &mut self,
        params: &'p [ast::LambdaParam],
        body: &'p ast::Expr,
        hint: Option<Ty>,
        span: Span,
    ) -> ExprId {
        if hint.is_some_and(|ty| matches!(ty.kind(), TyKind::ExternFn(_))) {
            return self.refuse(
                Code::TypeMismatch,
                span,
                "C can't call a lambda",
                "pass the name of a top-level function",
            );
        }
        let mut mould = self.mould(hint, params.len(), span);
        let wanted = mould.function.params.clone();
        // `(k, v) => ...` also takes one tuple apart.
        let parts = match wanted[..] {
            [only] if params.len() > 1 => {
                let parts: Vec<Ty> = params.iter().map(|_| self.cx.fresh(VarKind::Any)).collect();
                self.cx
                    .unify(self.cx.base(only.ty), Ty::new(TyKind::Tuple(parts.clone())))
                    .then_some(parts)
            }
            _ => None,
        };
        if parts.is_none() && wanted.len() != params.len() {
            let message = format!(
                "this lambda takes {}, but is given {}",
                count(params.len(), "argument"),
                wanted.len()
            );
            let hint = format!("it must be a `{}`", self.show(hint.unwrap_or(Ty::error())));
            self.cx.error(Code::ArgumentCount, span, message, hint);
            self.lambda(params, body, Some(Ty::error()), span);
            return self.broken(span);
        }
        for (index, param) in params.iter().enumerate() {
            let Some(syntax) = &param.ty else { continue };
            let own = self.cx.lower_param(syntax);
            self.cx.validate_refinements(own.ty);
            let given = parts
                .as_ref()
                .map_or_else(|| wanted[index], |it| ParamTy { ty: it[index], ..wanted[0] });
            let is_free = mould.target.is_none() || given.ty == Ty::error();
            let reads_base = !given.by_mut_ref && self.cx.unify(own.ty, self.cx.base(given.ty));
            if !((reads_base || self.cx.unify(own.ty, given.ty))
                && (is_free || own.by_mut_ref == given.by_mut_ref))
            {
                let prefix = if given.by_mut_ref { "&mut " } else { "" };
                let message =
                    format!("this parameter is given a `{prefix}{}`", self.show(given.ty));
                self.cx.error(
                    Code::TypeMismatch,
                    syntax.span,
                    message,
                    "write that type, or leave it out",
                );
            } else if is_free {
                mould.function.params[index].by_mut_ref = own.by_mut_ref;
            }
        }
        self.cast(mould, span, |this, locals, result| {
            let kind = locals.first().map_or(LocalKind::Fixed, |&first| this.body[first].kind);
            let mut binder = Binder::new(kind);
            let mut patterns = vec![];
            if let Some(parts) = parts {
                let fields = (0..).zip(params).zip(parts).map(|((index, param), ty)| {
                    (index, this.binding_pattern(&param.pattern, ty, &mut binder))
                });
                let whole = PatKind::Destructure { variant: 0, fields: fields.collect() };
                patterns.push((locals[0], this.body.add_pat(whole, this.body[locals[0]].ty, span)));
            } else {
                for (param, &local) in params.iter().zip(locals) {
                    binder.kind = this.body[local].kind;
                    match &param.pattern.kind {
                        PatternKind::Wild => {}
                        PatternKind::Path(names) if names.len() == 1 => {
                            this.name_local(local, &names[0], &mut binder)
                        }
                        _ => patterns.push((
                            local,
                            this.pattern(&param.pattern, this.body[local].ty, &mut binder),
                        )),
                    }
                }
            }
            this.declare_all(binder);
            let body = this.check(body, result);
            patterns
                .into_iter()
                .rev()
                .fold(body, |body, (local, pattern)| this.take_apart(local, pattern, body))
        })
    }

    fn take_apart(&mut self, param: LocalId, pattern: PatId, body: ExprId) -> ExprId {
        let (span, ty) = (self.body[pattern].span, self.body[body].ty);
        if self.body[param].kind == LocalKind::MutRef {
            let subject = self.body.lend(param, span);
            return self.add(
                ExprKind::Match { subject, arms: vec![Arm { pattern, guard: None, body }] },
                ty,
                span,
            );
        }
        let value = self.body.read(param, span);
        let binding = self.body.bind(pattern, value);
        self.body.block(vec![binding, body], self.body[body].span)
    }

    /// An argument for a block or a `Proc`; or, if `ty` is an error, for who knows what.
    pub(super) fn function_argument(&mut self, expr: &'p ast::Expr, ty: Ty) -> ExprId {
        let span = expr.span;
        let has_underscore = || {
            (span.start..span.end).any(|at| self.cx.source(Span { start: at, end: at + 1 }) == "_")
        };
        if matches!(expr.kind, Syntax::Lambda(..)) || !has_underscore() {
            return self.check(expr, ty);
        }
        let (before, stuck) = (self.cx.diagnostics.len(), self.stuck);
        let mould = self.mould(Some(ty), 1, span);
        let mut uses = 0;
        let lambda = self.cast(mould, span, |this, params, result| {
            this.placeholder = Some(Placeholder::new(params.to_vec()));
            let value = this.infer(expr, Some(result));
            uses = this.placeholder.as_ref().map_or(0, |it| it.uses);
            if uses > 0 && params.len() > 1 && uses != params.len() {
                let message = format!(
                    "this has {uses} of `_`, but is given {}",
                    count(params.len(), "argument")
                );
                return this.refuse(
                    Code::ArgumentCount,
                    span,
                    message,
                    "name them: `(a, b) => ...`",
                );
            }
            if uses > 0 { this.coerce(value, result) } else { value }
        });
        if uses > 0 || ty == Ty::error() {
            return lambda;
        }
        // Each `_` belonged to an inner argument or a pattern, so this is itself a function.
        self.cx.diagnostics.truncate(before);
        self.stuck = stuck;
        self.check(expr, ty)
    }

    pub(super) fn placeholder(&mut self, span: Span) -> ExprId {
        let Some(placeholder) = self.placeholder.as_mut().filter(|it| !it.params.is_empty()) else {
            let hint = "it stands for the parameter in an argument that expects a function, as in `xs.map(_ * 2)`";
            return self.refuse(Code::OutOfPlace, span, "`_` has no value here", hint);
        };
        let local = placeholder.params[placeholder.uses.min(placeholder.params.len() - 1)];
        placeholder.uses += 1;
        self.local(local, span)
    }

    /// A lambda that hands its parameters to `call`. `own` is the type of what that calls.
    pub(super) fn forwarding_lambda(
        &mut self,
        target: Option<Ty>,
        own: &FnTy,
        span: Span,
        call: impl FnOnce(&mut Self, &[Argument<'p>], Option<Ty>) -> ExprId,
    ) -> ExprId {
        let mould = match target.and_then(Ty::function) {
            Some(function) => Mould { function: function.clone(), target },
            None => Mould {
                function: FnTy { effects: Effects::default(), ..own.clone() },
                target: None,
            },
        };
        self.cast(mould, span, |this, params, result| {
            let args: Vec<_> = params
                .iter()
                .map(|&param| Argument::Checked(this.body.read(param, span)))
                .collect();
            let hint = Some(this.cx.base(result)).filter(|&ty| !this.cx.is_unknown(ty));
            let value = call(this, &args, hint);
            this.coerce(value, result)
        })
    }

    /// A function value as a block, or as a `Proc` of another type.
    pub(super) fn wrap_function_value(&mut self, mut value: ExprId, target: Ty) -> ExprId {
        let span = self.body[value].span;
        let Some(own) = self.type_of(value).function() else { return value };
        let mut statements = vec![];
        if !matches!(self.body[value].kind, ExprKind::Local(_)) {
            let local = self.body.temporary(value, LocalKind::Fixed, &mut statements);
            value = self.body.read(local, span);
        }
        let lambda = self.forwarding_lambda(Some(target), own, span, |this, args, _| {
            this.call_value(value, args, span)
        });
        if statements.is_empty() {
            return lambda;
        }
        statements.push(lambda);
        self.body.block(statements, span)
    }
}
