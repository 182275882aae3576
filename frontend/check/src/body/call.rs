//! Calls, and how each kind of argument is passed.

use super::Checker;
use super::path::{Meaning, Usage};
use crate::def::{DefId, FunctionKind};
use crate::effect;
use crate::hir::{ExprId, ExprKind};
use crate::infer::VarKind;
use crate::suggest::{self, count};
use crate::ty::{FnTy, ParamTy, Ty, TyKind};
use tine_diagnostic::{Code, Span};
use tine_syntax::ast::{self, ExprKind as Syntax};

/// No GPU has group memory for more elements.
const MAX_SHARED: i128 = 48 << 10;

#[derive(Clone)]
pub(super) struct Callee {
    pub def: DefId,
    pub type_args: Vec<Ty>,
    pub receiver: Option<ExprId>,
    /// Its name.
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) enum Argument<'p> {
    Written(&'p ast::Expr),
    /// A receiver, or a parameter passed on. It needs no `&mut` before it.
    Checked(ExprId),
}

impl<'p> Checker<'p> {
    pub(super) fn call(
        &mut self,
        callee: &'p ast::Expr,
        args: Vec<&'p ast::Expr>,
        hint: Option<Ty>,
        span: Span,
    ) -> ExprId {
        let known = &self.program.known;
        let meaning = self.meaning(callee, Usage::Called, hint);
        let written: Vec<_> = args.iter().map(|arg| Argument::Written(arg)).collect();
        match meaning {
            Meaning::Callee(Callee { def, .. })
                if [known.log, known.print].contains(&def)
                    && let [ast::Expr { kind: Syntax::Str(parts), .. }] = args[..] =>
            {
                self.log(def, parts, span)
            }
            Meaning::Callee(Callee { def, type_args, .. })
                if def == known.shared
                    && let [len] = args[..] =>
            {
                let len = self.cx.integer_within(len, 1..=MAX_SHARED, "group memory's length");
                let ty = Ty::array(type_args[0], len.unwrap_or(1) as usize);
                self.add(ExprKind::Call { callee: def, type_args, args: vec![] }, ty, span)
            }
            Meaning::Callee(callee) => self.call_def(callee, &written, hint, span),
            Meaning::Variant(ty, index) => self.variant(ty, index, &written, hint, span),
            Meaning::Write => match args[..] {
                [out, text] => self.write(out, text, span),
                _ => self.wrong_count("`write`", &["out", "text"], &written, None, span),
            },
            Meaning::FromInteger(ty) => match args[..] {
                [value] => self.integer_as(ty, value, span),
                _ => self.wrong_count("this", &["n"], &written, None, span),
            },
            other => {
                let callee = self.value_of(other, None, callee.span);
                self.call_value(callee, &written, span)
            }
        }
    }

    pub(super) fn call_def(
        &mut self,
        callee: Callee,
        args: &[Argument<'p>],
        hint: Option<Ty>,
        span: Span,
    ) -> ExprId {
        let Callee { def, type_args, receiver, span: name_span } = callee;
        let signature = self.program.signature(def);
        let skipped = usize::from(receiver.is_some());
        let wanted = signature.ty.params.len() - skipped;
        if args.len() < wanted || (args.len() > wanted && !signature.variadic) {
            let names: Vec<_> =
                signature.param_names[skipped..].iter().map(String::as_str).collect();
            type_args.iter().for_each(|&ty| self.cx.poison(ty));
            let span = if receiver.is_some() { name_span.to(span) } else { span };
            return self.wrong_count(
                &format!("`{}`", self.program.name(def)),
                &names,
                args,
                Some(def),
                span,
            );
        }
        let first_obligation = self.obligations.len();
        self.require_bounds(def, &type_args, name_span);
        let instance;
        let function = match type_args.is_empty() {
            true => &signature.ty,
            false => {
                instance = signature.ty.map(&mut |ty| ty.substitute(&type_args));
                &instance
            }
        };
        let mut values = vec![];
        if let Some(receiver) = receiver {
            values.push(self.argument(Argument::Checked(receiver), function.params[0]));
        }
        if !type_args.is_empty() {
            self.expect_result(function.result, hint);
        }
        let (listed, params) = (&args[..wanted], &function.params[skipped..]);
        if signature.kind == FunctionKind::Kernel {
            let pairs = listed.iter().zip(params);
            values.extend(pairs.map(|(&arg, &param)| self.launch_argument(arg, param)));
        } else {
            values.extend(self.arguments(listed, params));
        }
        values.extend(args[wanted..].iter().map(|&extra| self.variadic_argument(extra)));
        self.solve_from(first_obligation);
        match signature.kind {
            FunctionKind::Kernel => self.perform(effect::DEV, name_span, Some(def)),
            _ => self.perform_all(&function.effects, name_span, Some(def)),
        }
        if signature.kind == FunctionKind::Extern {
            self.pass_to_c(&values, name_span, Some(def));
        }
        self.add(ExprKind::Call { callee: def, type_args, args: values }, function.result, span)
    }

    /// Lets the expected type decide a generic result, unless a coercion may come between them.
    pub(super) fn expect_result(&mut self, result: Ty, hint: Option<Ty>) {
        let Some(hint) = hint.filter(|&ty| ty != Ty::unit() && ty != Ty::never()) else { return };
        let is_exact = match (self.cx.shallow(result).kind(), hint.kind()) {
            (TyKind::Seq(_), TyKind::Seq(_)) => true,
            (_, TyKind::Dyn(..) | TyKind::Error) => false,
            _ => !hint.is_borrow(),
        };
        if is_exact {
            self.cx.unify(result, hint);
        }
    }

    pub(super) fn call_value(
        &mut self,
        callee: ExprId,
        args: &[Argument<'p>],
        span: Span,
    ) -> ExprId {
        let ty = match self.known_type(callee) {
            Ok(ty) => ty,
            Err(instead) => {
                self.skim_all(args);
                return instead;
            }
        };
        let at = self.body[callee].span;
        let Some(function) = ty.function() else {
            self.skim_all(args);
            let message =
                format!("`{}` is a `{}`, not a function", self.cx.source(at), self.show(ty));
            let hint =
                if args.is_empty() { "remove the `()`" } else { "to index it, write brackets" };
            return self.refuse(Code::WrongKind, at, message, hint);
        };
        if args.len() != function.params.len() {
            let types: Vec<_> = function.params.iter().map(|param| self.show(param.ty)).collect();
            let types: Vec<_> = types.iter().map(String::as_str).collect();
            return self.wrong_count(
                &format!("`{}`", self.cx.source(at)),
                &types,
                args,
                None,
                span,
            );
        }
        let args = self.arguments(args, &function.params);
        self.perform_all(&function.effects, at, None);
        if let TyKind::ExternFn(_) = ty.kind() {
            self.perform(effect::FFI, at, None);
            self.pass_to_c(&args, at, None);
        }
        self.add(ExprKind::CallValue { callee, args }, function.result, span)
    }

    /// Functions come last, so that the other arguments have told their parameters' types.
    pub(super) fn arguments(&mut self, args: &[Argument<'p>], params: &[ParamTy]) -> Vec<ExprId> {
        let mut values = vec![None; args.len()];
        for is_late in [false, true] {
            for ((value, &arg), &param) in values.iter_mut().zip(args).zip(params) {
                if value.is_none() && (is_late || self.cx.base(param.ty).function().is_none()) {
                    *value = Some(self.argument(arg, param));
                }
            }
        }
        values.into_iter().flatten().collect()
    }

    pub(super) fn argument(&mut self, argument: Argument<'p>, param: ParamTy) -> ExprId {
        let ty = self.cx.shallow(param.ty);
        if param.by_mut_ref || matches!(ty.kind(), TyKind::Slice { mutable: true, .. }) {
            let borrow = self.mutable_argument(argument, ty, param.by_mut_ref);
            if let ExprKind::BorrowMut(place) = self.body[borrow].kind
                && !self.program.is_frame(param.ty)
            {
                self.change_whole(place);
            }
            return borrow;
        }
        match argument {
            Argument::Checked(value) => self.coerce(value, ty),
            Argument::Written(expr) if ty == Ty::error() => {
                self.skim(expr);
                self.broken(expr.span)
            }
            Argument::Written(ast::Expr { kind: Syntax::BorrowMut(place), span }) => {
                let fix = suggest::replace(
                    "remove `&mut`".into(),
                    self.cx.locate(*span),
                    self.cx.source(place.span),
                    false,
                );
                let error =
                    self.cx.diagnostic(Code::MutableArgument, *span, "this parameter is only read");
                self.cx.diagnostics.push(
                    error.hint("remove the `&mut`, or declare the parameter with it").fix(fix),
                );
                self.check(place, ty)
            }
            Argument::Written(expr) if matches!(ty.kind(), TyKind::Block(_) | TyKind::Proc(_)) => {
                self.function_argument(expr, ty)
            }
            Argument::Written(expr) => self.check(expr, ty),
        }
    }

    fn variadic_argument(&mut self, argument: Argument<'p>) -> ExprId {
        let value = match argument {
            Argument::Written(expr) => self.infer(expr, None),
            Argument::Checked(value) => value,
        };
        match self.known_type(value) {
            Ok(ty) if !self.is_scalar(ty) => {
                let message = format!("a `{}` can't be a variadic argument", self.show(ty));
                self.refuse(
                    Code::TypeMismatch,
                    self.body[value].span,
                    message,
                    "pass numbers and pointers",
                )
            }
            Ok(_) => value,
            Err(instead) => instead,
        }
    }

    /// Whether it fits one register.
    pub(super) fn is_scalar(&self, ty: Ty) -> bool {
        use crate::def::Shape;
        match ty.kind() {
            TyKind::Bool | TyKind::Ptr(_) | TyKind::ExternFn(_) | TyKind::Error => true,
            TyKind::Named(def, _) => {
                matches!(self.program.type_def(*def).shape, Shape::Enum(..) | Shape::Bits(..))
            }
            _ => self.cx.number_kind(ty) != VarKind::Any,
        }
    }

    /// C may do anything with a pointer, so handing it one is `unsafe`.
    fn pass_to_c(&mut self, args: &[ExprId], span: Span, cause: Option<DefId>) {
        let is_pointer = |&arg: &ExprId| {
            matches!(self.body[arg].kind, ExprKind::BorrowMut(_))
                || self.holds_pointer(self.cx.resolve(self.body[arg].ty), 0)
        };
        if args.iter().any(is_pointer) {
            self.perform(effect::UNSAFE, span, cause);
        }
    }

    fn holds_pointer(&self, ty: Ty, depth: u32) -> bool {
        ty.any(&mut |part| match part.kind() {
            // A `List`, and so a `Str`, can't be passed by value at all, which is the better error.
            TyKind::Named(def, _) if *def == self.program.lang().list => false,
            TyKind::Named(def, _)
                if let crate::def::Shape::Record(fields) = &self.program.type_def(*def).shape =>
            {
                depth > 16 || fields.iter().any(|field| self.holds_pointer(field.ty, depth + 1))
            }
            kind => matches!(kind, TyKind::Ptr(_) | TyKind::Slice { .. }),
        }) && ty.function().is_none()
    }

    pub(super) fn skim_all(&mut self, args: &[Argument<'p>]) {
        for argument in args {
            if let Argument::Written(expr) = argument {
                self.skim(expr);
            }
        }
    }

    pub(super) fn wrong_count(
        &mut self,
        callee: &str,
        wanted: &[&str],
        args: &[Argument<'p>],
        def: Option<DefId>,
        span: Span,
    ) -> ExprId {
        self.skim_all(args);
        let message = format!(
            "{callee} takes {}, but is given {}",
            count(wanted.len(), "argument"),
            args.len()
        );
        let known = &self.program.known;
        let hint = match wanted {
            _ if def.is_some_and(|def| [known.log, known.print].contains(&def)) => {
                "it takes one string, which fills its own holes: `\"x is {x}\"`".to_owned()
            }
            [] => "remove the arguments".to_owned(),
            _ if args.len() > wanted.len() => format!("give it only {}", suggest::quoted(wanted)),
            _ => format!("give it {}", suggest::quoted(wanted)),
        };
        let mut error = self.cx.diagnostic(Code::ArgumentCount, span, message).hint(hint);
        if let Some(def) = def.filter(|&def| !self.program.is_std(def)) {
            error = error.note("it is defined here", Some(self.program.locate_name(def)));
        }
        self.cx.diagnostics.push(error);
        // What the call would have performed is unknown, so no effect can be called unused.
        self.is_pruned = true;
        self.broken(span)
    }

    /// A function that is named and not followed by arguments.
    pub(super) fn callee_as_value(
        &mut self,
        callee: Callee,
        hint: Option<Ty>,
        span: Span,
    ) -> ExprId {
        let signature = self.program.signature(callee.def);
        let wanted = hint.filter(|ty| ty.function().is_some());
        let is_member = self.program.parent(callee.def).is_some();
        if callee.receiver.is_some()
            || (is_member && signature.ty.params.is_empty() && wanted.is_none())
        {
            return self.call_def(callee, &[], hint, span);
        }
        if hint == Some(Ty::error()) {
            callee.type_args.iter().for_each(|&ty| self.cx.poison(ty));
            return self.broken(span);
        }
        let own: FnTy = signature.ty.map(&mut |ty| ty.substitute(&callee.type_args));
        if let Some(target) = wanted.filter(|ty| matches!(ty.kind(), TyKind::ExternFn(_))) {
            return self.function_address(&callee, own, target, span);
        }
        self.forwarding_lambda(wanted, &own, span, |this, args, result| {
            this.call_def(callee, args, result, span)
        })
    }

    fn function_address(
        &mut self,
        callee: &Callee,
        mut own: FnTy,
        target: Ty,
        span: Span,
    ) -> ExprId {
        let (program, def) = (self.program, callee.def);
        let effects = std::mem::take(&mut own.effects);
        let kind = program.signature(def).kind;
        if program.is_generic(def)
            || !effects.fails.is_empty()
            || !matches!(kind, FunctionKind::Plain | FunctionKind::Extern)
        {
            let message = format!("`{}` can't be an `{}`", program.name(def), self.show(target));
            return self.refuse(
                Code::TypeMismatch,
                span,
                message,
                "C can call only a plain function that is not generic and can't fail",
            );
        }
        self.perform(effects.plain, span, Some(def));
        self.add(ExprKind::FunctionAddress(def), Ty::new(TyKind::ExternFn(own)), span)
    }
}
