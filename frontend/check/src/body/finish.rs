//! After inference: gives every node its final type, and makes the checks that need those.

use super::Checker;
use crate::hir::{AsmOperand, Body, Expr, ExprId, ExprKind, PatId, UnaryOp};
use crate::infer::VarKind;
use crate::ty::{FloatTy, Ty, TyKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;
use tine_diagnostic::{Code, Diagnostic, Span};

impl Checker<'_> {
    pub(super) fn finish(mut self) -> (Option<Body>, Vec<Diagnostic>) {
        self.cx.apply_all_defaults();
        self.solve_from(0);
        if self.stuck.is_none() {
            for ty in std::mem::take(&mut self.harmless) {
                self.cx
                    .resolve(ty)
                    .any(&mut |part| self.cx.is_unknown(part) && !self.cx.unify(part, Ty::unit()));
            }
            self.solve_from(0);
        }
        self.cx.apply_all_defaults();
        self.solve_from(0);
        self.substitute_all();
        let (mut is_sound, unknown) = self.check_nodes();
        self.report_missing_effects();
        let unknown = self.stuck.or(unknown).or(self.obligations.first().map(|it| it.span));
        if let Some(span) =
            unknown.filter(|_| !self.has_errors() && (is_sound || self.stuck.is_some()))
        {
            let hint = "write it where the value is bound (`xs: List[Int] = []`), or as an argument (`f[Int](x)`)";
            self.cx.error(Code::CannotInfer, span, "the type of this can't be inferred", hint);
        }
        is_sound &= unknown.is_none();
        if is_sound {
            self.check_flow();
        }
        if is_sound && !self.has_errors() {
            self.report_unused_effects();
            self.report_unread_bindings();
        }
        is_sound &= !self.has_errors();
        let mut diagnostics = self.cx.diagnostics;
        let mut seen = FxHashSet::default();
        diagnostics.retain(|it| seen.insert((it.at.clone(), it.code, it.message.clone())));
        (is_sound.then_some(self.body), diagnostics)
    }

    fn has_errors(&self) -> bool {
        self.cx.diagnostics.iter().any(Diagnostic::is_error)
    }

    fn check_flow(&mut self) {
        let (program, def) = (self.program, self.cx.def);
        self.cx.diagnostics.extend(crate::flow::check(program, def, &self.body));
        let is_vouched_for =
            program.function_syntax(def).is_some_and(|it| it.unsafe_reason.is_some());
        if self.body.grid.is_some() && !self.has_errors() {
            let has_barrier = crate::kernel::has_barrier(program, &self.body, self.body.value);
            self.body.grid.iter_mut().for_each(|grid| grid.has_barrier = has_barrier);
            self.cx.diagnostics.extend(crate::kernel::check(
                program,
                def,
                &self.body,
                is_vouched_for,
            ));
        }
    }

    fn substitute_all(&mut self) {
        let mut known = FxHashMap::default();
        let cx = &self.cx;
        let mut settle = |ty: &mut Ty| *ty = *known.entry(*ty).or_insert_with(|| cx.resolve(*ty));
        self.body.locals.iter_mut().for_each(|local| settle(&mut local.ty));
        self.body.pats.iter_mut().for_each(|pattern| settle(&mut pattern.ty));
        for expr in &mut self.body.exprs {
            settle(&mut expr.ty);
            match &mut expr.kind {
                ExprKind::Call { type_args, .. } | ExprKind::Const(_, type_args) => {
                    type_args.iter_mut().for_each(&mut settle);
                }
                ExprKind::Catch { handlers, .. } => {
                    handlers.iter_mut().for_each(|it| settle(&mut it.error))
                }
                ExprKind::Asm(asm) => {
                    for operand in &mut asm.operands {
                        if let AsmOperand::Out { ty, .. } = operand {
                            settle(ty);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Gives whether the tree is free of errors, and the first node whose type is still unknown.
    fn check_nodes(&mut self) -> (bool, Option<Span>) {
        let body = &self.body;
        let contracts = body.pre.iter().chain(&body.post).map(|contract| contract.test);
        let threads = body.grid.iter().flat_map(|grid| grid.threads.iter().copied());
        let mut nodes = vec![];
        contracts
            .chain(threads)
            .chain([body.value])
            .for_each(|root| body.walk(root, &mut |id| nodes.push(id)));
        let signature = body.params.iter().chain(&body.result).map(|&local| body[local].ty);
        let (mut is_sound, mut unknown) = (!signature.into_iter().any(Ty::has_error), None::<Span>);
        for id in nodes {
            let Expr { kind, ty, span } = &self.body[id];
            let type_args = match kind {
                ExprKind::Call { type_args, .. } | ExprKind::Const(_, type_args) => &type_args[..],
                _ => &[],
            };
            is_sound &= !matches!(kind, ExprKind::Error);
            for ty in type_args.iter().chain([ty]) {
                ty.any(&mut |part| {
                    is_sound &= !matches!(part.kind(), TyKind::Error);
                    // The one that ends first is the innermost.
                    if matches!(part.kind(), TyKind::Infer(_))
                        && unknown.is_none_or(|it| span.end <= it.end)
                    {
                        unknown = Some(*span);
                    }
                    false
                });
            }
            self.check_node(id);
            for pattern in self.patterns_of(id) {
                is_sound &= self.settle_pattern(pattern) || unknown.is_some();
            }
        }
        (is_sound, unknown)
    }

    fn patterns_of(&self, id: ExprId) -> Vec<PatId> {
        match &self.body[id].kind {
            ExprKind::Is(_, pattern)
            | ExprKind::Let { pattern, .. }
            | ExprKind::For { pattern, .. } => vec![*pattern],
            ExprKind::Match { arms, .. } => arms.iter().map(|arm| arm.pattern).collect(),
            ExprKind::Catch { handlers, .. } => {
                handlers.iter().flat_map(|it| &it.arms).map(|arm| arm.pattern).collect()
            }
            _ => vec![],
        }
    }

    fn check_node(&mut self, id: ExprId) {
        let program = self.program;
        let Expr { kind, ty, span } = &self.body[id];
        let (ty, span) = (*ty, *span);
        let stored: &[Ty] = match (kind, ty.kind()) {
            (&ExprKind::Int(value), _) => return self.check_integer(value, ty, span),
            (ExprKind::Float(wide, narrow), TyKind::Float(width)) => {
                if wide.is_infinite() || (*width == FloatTy::F32 && narrow.is_infinite()) {
                    let message = format!("this number is too large for `{}`", self.show(ty));
                    self.cx.error(Code::LiteralRange, span, message, "infinity is `F64.INFINITY`");
                }
                return;
            }
            (ExprKind::Unary(UnaryOp::Neg, _), TyKind::Int(int)) if !int.is_signed() => {
                let message = format!("`{}` is unsigned, so it can't be negated", self.show(ty));
                return self.cx.error(
                    Code::BadOperand,
                    span,
                    message,
                    "convert it with `.to_int`, or wrap with `0 -% n`",
                );
            }
            (ExprKind::Call { callee, type_args, .. }, _) => {
                // A slice has some traits, and can be formatted.
                let is_self = program.parent(*callee).is_some_and(|it| program.is_trait(it))
                    || *callee == program.known.format_any;
                let is_slice = type_args
                    .first()
                    .is_some_and(|it| matches!(it.kind(), TyKind::Slice { .. } | TyKind::Seq(_)));
                &type_args[usize::from(is_self && is_slice)..]
            }
            (
                ExprKind::Tuple(_) | ExprKind::Construct { .. } | ExprKind::Elements(_),
                TyKind::Tuple(parts) | TyKind::Named(_, parts),
            ) => parts,
            (ExprKind::Elements(_) | ExprKind::Repeat(_), TyKind::Array(element, _)) => {
                std::slice::from_ref(element)
            }
            (ExprKind::Lambda { .. }, TyKind::Proc(function)) => {
                std::slice::from_ref(&function.result)
            }
            _ => return,
        };
        let is_reported = self.cx.diagnostics.iter().any(|it| it.code == Code::BorrowStored);
        if let Some(&borrow) = stored.iter().find(|ty| ty.is_borrow() && !is_reported) {
            let how =
                if matches!(kind, ExprKind::Call { .. }) { "a type argument" } else { "stored" };
            self.cx.borrow_stored(borrow, span, how);
        }
    }

    fn check_integer(&mut self, value: i128, ty: Ty, span: Span) {
        let range = match ty.kind() {
            TyKind::Int(int) => int.range(self.program.target().pointer_bits),
            TyKind::Param(_) if self.cx.number_kind(ty) != VarKind::Float => 0..=127,
            _ => return,
        };
        if !range.contains(&value) {
            self.out_of_range(value, ty, range, span);
        }
    }

    pub(super) fn out_of_range(
        &mut self,
        value: i128,
        ty: Ty,
        range: RangeInclusive<i128>,
        span: Span,
    ) {
        let (name, low, high) = (self.show(ty), range.start(), range.end());
        let hint = match ty.kind() {
            TyKind::Param(_) => {
                format!("`{name}` may be any integer type, and only {low} to {high} fit them all")
            }
            _ => format!("`{name}` runs from {low} to {high}"),
        };
        self.cx.error(Code::LiteralRange, span, format!("{value} doesn't fit in `{name}`"), hint);
    }
}
