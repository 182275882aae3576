//! The outermost part of a body: its parameters, contracts and result.

use super::effects::ScopeKind;
use super::{Checker, FrameKind, Want};
use crate::def::FunctionKind;
use crate::hir::{Contract, ExprId, ExprKind, Grid, LocalKind};
use crate::infer::VarKind;
use crate::program::DefKind;
use crate::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Span};
use tine_syntax::ast::{self, Item};

const MAX_GROUP: u32 = 1024;

impl<'p> Checker<'p> {
    pub(super) fn definition(&mut self) {
        let (program, def) = (self.program, self.cx.def);
        self.body.value = match (&program.def(def).kind, program.item(def)) {
            (_, Some(Item::Function(function))) => self.function(function),
            (_, Some(Item::Test(test))) => self.test(&test.body),
            (_, Some(Item::Const(it))) if let Some(value) = &it.value => {
                self.pure("a constant", value, program.signature(def).ty.result)
            }
            (_, Some(Item::Static(it))) if let Some(value) = &it.value => {
                self.pure("a static's first value", value, program.signature(def).ty.result)
            }
            (DefKind::ConstExpr(value), _) => {
                let ty = self.cx.fresh(VarKind::Integer);
                self.pure("a constant", value, ty)
            }
            (DefKind::Refinement(refinement), _) => {
                let test = &refinement.contract.test;
                let subject =
                    self.body.add_local("_", refinement.base, LocalKind::Fixed, test.span);
                self.body.params.push(subject);
                self.placeholder = Some(super::lambda::Placeholder::new(vec![subject]));
                self.pure("a refinement", test, Ty::bool())
            }
            _ => self.broken(Span::default()),
        };
    }

    fn pure(&mut self, what: &'static str, expr: &'p ast::Expr, ty: Ty) -> ExprId {
        let check =
            |this: &mut Self| this.in_frame(FrameKind::Expression, ty, |it| it.check(expr, ty));
        self.in_effect_scope(ScopeKind::Pure(what), check).0
    }

    fn function(&mut self, function: &'p ast::Function) -> ExprId {
        let signature = self.program.signature(self.cx.def);
        let receiver = function.receiver.map(|it| ("self", it.span));
        let written = function.params.iter().map(|it| (it.name.text.as_str(), it.name.span));
        for ((name, span), &param) in receiver.into_iter().chain(written).zip(&signature.ty.params)
        {
            let local = self.add_param(name, param, span);
            self.body.params.push(local);
            self.declare(name, local);
        }
        let result = signature.ty.result;
        self.contracts(function, result);
        if signature.kind == FunctionKind::Kernel {
            self.grid(function);
        }
        let Some(value) = &function.body else { return self.broken(function.name.span) };
        let kind = match result.kind() {
            TyKind::Seq(element) => FrameKind::Generator(*element),
            _ => FrameKind::Function,
        };
        let check = |this: &mut Self| match kind {
            _ if this.program.attributes(this.cx.def).naked => this.naked(value),
            FrameKind::Generator(element) => {
                let value = this.infer(value, Some(result));
                this.yield_result(value, element)
            }
            _ => this.check(value, result),
        };
        self.in_effect_scope(ScopeKind::Function, |this| this.in_frame(kind, result, check)).0
    }

    fn contracts(&mut self, function: &'p ast::Function, result: Ty) {
        let check_all = |this: &mut Self, contracts: &'p [ast::Contract]| {
            let check = |it: &'p ast::Contract| Contract {
                test: this.pure("a contract", &it.test, Ty::bool()),
                text: it.text.clone(),
            };
            contracts.iter().map(check).collect()
        };
        self.body.pre = check_all(self, &function.pre);
        let Some(first) = function.post.first() else { return };
        if let TyKind::Seq(_) = result.kind() {
            let hint = "`assert` what must hold before each `yield`";
            return self.cx.error(
                Code::BadDefinition,
                first.test.span,
                "a generator can't have `post`",
                hint,
            );
        }
        let local = self.body.add_local("result", result, LocalKind::Fixed, first.test.span);
        self.body.result = Some(local);
        self.body.post = self.in_scope(|this| {
            this.declare("result", local);
            check_all(this, &function.post)
        });
    }

    /// A generator that ends with a sequence yields that sequence's elements.
    pub(super) fn yield_result(&mut self, value: ExprId, element: Ty) -> ExprId {
        if [Ty::unit(), Ty::never(), Ty::error()].contains(&self.type_of(value)) {
            return value;
        }
        let mut kind = self.body[value].kind.clone();
        let tails: Vec<&mut ExprId> = match &mut kind {
            ExprKind::Block(items) => items.last_mut().into_iter().collect(),
            ExprKind::If { then, otherwise: Some(otherwise), .. } => vec![then, otherwise],
            ExprKind::Match { arms, .. } => arms.iter_mut().map(|arm| &mut arm.body).collect(),
            _ => vec![],
        };
        let span = self.body[value].span;
        if !tails.is_empty() {
            tails.into_iter().for_each(|tail| *tail = self.yield_result(*tail, element));
            return self.add(kind, Ty::unit(), span);
        }
        let subject = self.coerce(value, Ty::new(TyKind::Seq(element)));
        let item = self.body.add_local("_", element, LocalKind::Fixed, span);
        let (pattern, read) = (self.body.binding(item), self.body.read(item, span));
        let body = self.add(ExprKind::Yield(read), Ty::unit(), span);
        self.add(ExprKind::For { pattern, subject, body }, Ty::unit(), span)
    }

    fn test(&mut self, value: &'p ast::Expr) -> ExprId {
        let check = |this: &mut Self| {
            this.in_frame(FrameKind::Test, Ty::int(), |this| {
                let value = this.expr(value, Want::Hint(None));
                this.test_status(value)
            })
        };
        let ((status, scope), _) = self
            .in_effect_scope(ScopeKind::Test, |this| this.in_effect_scope(ScopeKind::Catch, check));
        let errors: Vec<Ty> = self.raised_in(scope).into_iter().map(|raised| raised.0).collect();
        crate::synth::report_failures(&mut self.cx, &mut self.body, status, &errors)
    }

    /// 0 for `true` or `Unit`, and 1 for `false`.
    pub(super) fn test_status(&mut self, value: ExprId) -> ExprId {
        let span = self.body[value].span;
        let passed = self.body.int(0, span);
        if self.type_of(value) == Ty::unit() {
            return self.body.block(vec![value, passed], span);
        }
        let (condition, failed) = (self.coerce(value, Ty::bool()), self.body.int(1, span));
        self.add(ExprKind::If { condition, then: passed, otherwise: Some(failed) }, Ty::int(), span)
    }

    fn grid(&mut self, function: &'p ast::Function) {
        let attributes = self.program.syntax(self.cx.def).map_or(&[][..], |it| &it.attributes);
        let axes_of = |name: &str| ["grid", "grid2", "grid3"].iter().position(|&it| it == name);
        let grids = attributes.iter().filter_map(|it| Some((it, axes_of(&it.name.text)? + 1)));
        let hint = "write `@grid(threads, group)`, `@grid2(w, h, gw, gh)` or `@grid3` with six";
        let [(attribute, axes)] = grids.collect::<Vec<_>>()[..] else {
            self.axes = 1;
            return self.cx.error(
                Code::BadKernel,
                function.name.span,
                "a kernel needs one grid",
                hint,
            );
        };
        if attribute.args.len() == 2 * axes {
            let (threads, group) = attribute.args.split_at(axes);
            let threads =
                threads.iter().map(|count| self.pure("a grid", count, Ty::int())).collect();
            let size = |it| self.cx.integer_within(it, 1..=MAX_GROUP.into(), "a group's size");
            let group: Vec<u32> =
                group.iter().map(size).map(|size| size.unwrap_or(1) as u32).collect();
            if group.iter().product::<u32>() > MAX_GROUP {
                let message = format!("a group has at most {MAX_GROUP} threads");
                self.cx.error(Code::BadKernel, attribute.span, message, "make its sides shorter");
            }
            self.body.grid = Some(Grid { threads, group, has_barrier: false });
        } else {
            let message = format!("`@{}` takes {} numbers", attribute.name.text, 2 * axes);
            self.cx.error(Code::BadKernel, attribute.span, message, hint);
        }
        self.axes = axes;
    }
}
