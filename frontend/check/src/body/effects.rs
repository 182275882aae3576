//! Charges each effect to the function, `Proc` or handler that it is performed in.

use super::Checker;
use crate::def::{DefId, FunctionKind};
use crate::effect;
use crate::suggest;
use crate::ty::{Effects, Ty, TyKind};
use tine_diagnostic::{Code, Fix, Span};
use tine_syntax::ast;

#[derive(Clone, Copy)]
pub(super) struct ScopeId(usize);

#[derive(Clone, Copy)]
pub(super) enum ScopeKind {
    Function,
    Test,
    /// With what must be pure.
    Pure(&'static str),
    /// With its type, unless its effects are to be inferred.
    Proc(Option<Ty>),
    Catch,
}

struct Scope {
    kind: ScopeKind,
    parent: ScopeId,
    performed: u16,
    raised: Vec<Raised>,
}

/// An error's type, where it is first raised, and by a call of what.
pub(super) type Raised = (Ty, Span, Option<DefId>);

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Plain(u16),
    Fail(Ty),
}

#[derive(Default)]
pub(super) struct Scopes {
    all: Vec<Scope>,
    current: usize,
    /// Which of the signature's effects have been performed.
    used: Effects,
    missing: Vec<(Effect, Span, Option<DefId>)>,
}

impl Scopes {
    pub fn current(&self) -> ScopeId {
        ScopeId(self.current)
    }
}

impl<'p> Checker<'p> {
    pub(super) fn in_effect_scope<T>(
        &mut self,
        kind: ScopeKind,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, ScopeId) {
        let (parent, id) = (self.effects.current(), self.effects.all.len());
        self.effects.all.push(Scope { kind, parent, performed: 0, raised: vec![] });
        self.effects.current = id;
        let result = work(self);
        self.effects.current = parent.0;
        (result, ScopeId(id))
    }

    /// The errors that reached a `catch` or a `Proc`, each once.
    pub(super) fn raised_in(&mut self, scope: ScopeId) -> Vec<Raised> {
        let mut all: Vec<Raised> = vec![];
        for (error, span, cause) in self.effects.all[scope.0].raised.clone() {
            self.cx.apply_defaults(error);
            let error = self.cx.resolve(error);
            if all.iter().all(|earlier| earlier.0 != error) {
                all.push((error, span, cause));
            }
        }
        all
    }

    pub(super) fn effects_in(&mut self, scope: ScopeId) -> Effects {
        let fails = self.raised_in(scope).into_iter().map(|raised| raised.0).collect();
        Effects { plain: self.effects.all[scope.0].performed, fails }
    }

    fn declared(&self) -> &'p Effects {
        &self.program.signature(self.cx.def).ty.effects
    }

    pub(super) fn perform_all(&mut self, effects: &Effects, span: Span, cause: Option<DefId>) {
        self.perform(effects.plain, span, cause);
        effects.fails.iter().for_each(|&error| self.raise(error, span, cause));
    }

    pub(super) fn perform(&mut self, effects: u16, span: Span, cause: Option<DefId>) {
        self.perform_in(self.effects.current(), effects, span, cause);
    }

    pub(super) fn perform_in(
        &mut self,
        mut id: ScopeId,
        effects: u16,
        span: Span,
        cause: Option<DefId>,
    ) {
        let effects = effects & !effect::DIV;
        if effects == 0 {
            return;
        }
        while let ScopeKind::Catch = self.effects.all[id.0].kind {
            id = self.effects.all[id.0].parent;
        }
        let has_clause =
            self.program.function_syntax(self.cx.def).is_some_and(|it| it.unsafe_reason.is_some());
        let discharged = match has_clause {
            true if self.cx.is_privileged() => !0,
            true => effect::UNSAFE,
            false => 0,
        };
        let scope = &mut self.effects.all[id.0];
        scope.performed |= effects & !(discharged & effect::UNSAFE);
        let kind = scope.kind;
        let allowed = match kind {
            ScopeKind::Function => {
                self.effects.used.plain |= effects;
                self.declared().plain
            }
            ScopeKind::Test => return self.cx.require_available(effects, span),
            ScopeKind::Proc(None) | ScopeKind::Catch => return,
            ScopeKind::Proc(Some(ty)) => ty.function().map_or(0, |it| it.effects.plain),
            // A register or a pointer may be a library's constant.
            ScopeKind::Pure(_) if self.cx.is_privileged() => effect::UNSAFE,
            ScopeKind::Pure(_) => 0,
        };
        let refused = effects & !allowed & !discharged;
        for bit in (0..u16::BITS).map(|index| 1 << index).filter(|bit| refused & bit != 0) {
            self.forbid(kind, Effect::Plain(bit), span, cause);
        }
    }

    /// The types that a `raise` here may be meant to have, nearest first.
    pub(super) fn expected_errors(&self) -> Vec<Ty> {
        let (mut scope, mut all) = (&self.effects.all[self.effects.current], vec![]);
        loop {
            all.extend(scope.raised.iter().map(|raised| raised.0));
            match scope.kind {
                ScopeKind::Catch => scope = &self.effects.all[scope.parent.0],
                ScopeKind::Function => break all.extend(&self.declared().fails),
                ScopeKind::Proc(Some(ty)) => {
                    break all.extend(ty.function().iter().flat_map(|it| &it.effects.fails));
                }
                _ => break,
            }
        }
        all
    }

    pub(super) fn raise(&mut self, error: Ty, span: Span, cause: Option<DefId>) {
        let scope = &mut self.effects.all[self.effects.current];
        let kind = scope.kind;
        let allowed = match kind {
            ScopeKind::Catch | ScopeKind::Proc(None) | ScopeKind::Test => {
                return scope.raised.push((error, span, cause));
            }
            ScopeKind::Function => &self.declared().fails[..],
            ScopeKind::Proc(Some(ty)) => ty.function().map_or(&[][..], |it| &it.effects.fails),
            ScopeKind::Pure(_) => &[],
        };
        match allowed.iter().find(|&&allowed| self.cx.unify(error, allowed)) {
            Some(&found) if matches!(kind, ScopeKind::Function) => {
                self.effects.used.fails.push(found)
            }
            Some(_) => {}
            None if self.cx.shallow(error) == Ty::never() => {}
            None => self.forbid(kind, Effect::Fail(error), span, cause),
        }
    }

    fn effect_name(&self, effect: Effect) -> String {
        match effect {
            Effect::Plain(bit) => effect::names(bit).collect(),
            Effect::Fail(error) => format!("fail[{}]", self.show(error)),
        }
    }

    fn performer(&self, cause: Option<DefId>) -> String {
        cause.map_or("this".to_owned(), |def| format!("`{}`", self.program.name(def)))
    }

    fn forbid(&mut self, kind: ScopeKind, effect: Effect, span: Span, cause: Option<DefId>) {
        if matches!(effect, Effect::Fail(error) if self.cx.resolve(error).has_error()) {
            return;
        }
        let (name, performer) = (self.effect_name(effect), self.performer(cause));
        let (limit, hint) = match kind {
            ScopeKind::Pure(what) => {
                (format!("{what} must be pure"), "do this in a function's body instead".to_owned())
            }
            ScopeKind::Proc(Some(ty)) => (
                format!("`{}` doesn't list it", self.show(ty)),
                format!("add `{name}` to the type, after `!`"),
            ),
            _ => return self.effects.missing.push((effect, span, cause)),
        };
        self.cx.error(
            Code::EffectNotAllowed,
            span,
            format!("{performer} performs `{name}`, but {limit}"),
            hint,
        );
    }

    /// Each missing effect is reported once, where it is first performed.
    pub(super) fn report_missing_effects(&mut self) {
        let Some(function) = self.program.function_syntax(self.cx.def) else { return };
        if self.declared().fails.contains(&Ty::error()) {
            return;
        }
        let mut all = std::mem::take(&mut self.effects.missing);
        all.sort_by_key(|entry| entry.1.start);
        let mut missing: Vec<(Effect, Span, Option<DefId>)> = vec![];
        for (mut effect, span, cause) in all {
            if let Effect::Fail(error) = &mut effect {
                *error = self.cx.resolve(*error);
            }
            if missing.iter().all(|earlier| earlier.0 != effect) {
                missing.push((effect, span, cause));
            }
        }
        let is_kernel = self.program.signature(self.cx.def).kind == FunctionKind::Kernel;
        let effects = missing.iter().map(|entry| entry.0);
        let fix = self.declaring_fix(
            function,
            effects.filter(|&it| it != Effect::Plain(effect::UNSAFE)).collect(),
        );
        for (effect, span, cause) in missing {
            let (name, performer, own) =
                (self.effect_name(effect), self.performer(cause), &function.name.text);
            if is_kernel && effect != Effect::Plain(effect::UNSAFE) {
                let message = format!("{performer} performs `{name}`, which a kernel can't");
                self.cx.error(Code::BadKernel, span, message, "do it before or after the launch");
                continue;
            }
            let message = format!("{performer} performs `{name}`, which `{own}` doesn't declare");
            let error = self.cx.diagnostic(Code::MissingEffect, span, message);
            let advice = format!("add `{name}` to the signature of `{own}`, after `!`");
            self.cx.diagnostics.push(match effect {
                Effect::Plain(effect::UNSAFE) => error
                    .hint(format!(
                        "write `unsafe \"why it holds\"` under the signature, or {advice}"
                    ))
                    .fix(Fix { certain: false, ..self.declaring_fix(function, vec![effect]) }),
                Effect::Plain(_) => error.hint(advice).fix(fix.clone()),
                Effect::Fail(_) => error.hint(format!("{advice}, or `catch` it")).fix(fix.clone()),
            });
        }
    }

    /// One edit that adds them all, so that it is the same for each error.
    fn declaring_fix(&self, function: &ast::Function, effects: Vec<Effect>) -> Fix {
        let program = self.program;
        let names: Vec<String> = effects.iter().map(|&effect| self.effect_name(effect)).collect();
        let (anchor, joiner) = match function.effects.items.last() {
            Some(last) => (last.span, ", "),
            None => (function.effects.after, " ! "),
        };
        let is_unnameable = |error: Ty| {
            error.any(&mut |part| match part.kind() {
                TyKind::Named(def, _) | TyKind::Dyn(def, _) => {
                    program.spelling(self.cx.module, *def).is_none()
                }
                _ => matches!(part.kind(), TyKind::Infer(_) | TyKind::Refined(..)),
            })
        };
        let owner = program.parent(self.cx.def).filter(|&it| !program.is_trait(it));
        let certain =
            !effects.iter().any(|it| matches!(it, Effect::Fail(error) if is_unnameable(*error)))
                && owner.is_none_or(|it| program.impl_header(it).of_trait.is_none())
                && !matches!(
                    &function.result,
                    Some(ast::Type { kind: ast::TypeKind::Function(_), .. })
                );
        let replacement = format!("{}{joiner}{}", self.cx.source(anchor), names.join(", "));
        let title = format!("declare {}", suggest::quoted(&names));
        suggest::replace(title, self.cx.locate(anchor), &replacement, certain)
    }

    pub(super) fn report_unused_effects(&mut self) {
        let (program, def) = (self.program, self.cx.def);
        let Some(function) = program.function_syntax(def) else { return };
        // A trait's method declares what its impls may do, and `std` what its intrinsics do.
        if self.is_pruned
            || self.cx.is_privileged()
            || program.parent(def).is_some_and(|it| program.is_trait(it))
        {
            return;
        }
        let items = &function.effects.items;
        for (position, item) in items.iter().enumerate() {
            let is_used = match (effect::named(&item.name.text), &item.argument) {
                (Some(bit), _) => (self.effects.used.plain | effect::DIV) & bit != 0,
                (None, Some(error)) => {
                    let error = self.cx.lower_type(error, crate::decl::Position::Stored);
                    self.effects.used.fails.contains(&error)
                }
                (None, None) => true,
            };
            if is_used {
                continue;
            }
            let before = position.checked_sub(1).map(|it| items[it].span);
            let mut at = self.cx.locate(item.span);
            match (before, items.get(position + 1), function.effects.span) {
                (Some(before), ..) => at.bytes.start = self.cx.locate(before).bytes.end,
                (None, Some(next), _) => at.bytes.end = self.cx.locate(next.span).bytes.start,
                (None, None, list) => {
                    at.bytes = self.cx.locate(function.effects.after).bytes.end
                        ..self.cx.locate(list.unwrap_or(item.span)).bytes.end;
                }
            }
            let message =
                format!("`{}` never performs `{}`", function.name.text, self.cx.source(item.span));
            let warning = (self.cx.diagnostic(Code::UnusedEffect, item.span, message))
                .hint("remove it from the signature")
                .fix(suggest::replace("remove it".into(), at, "", false));
            self.cx.diagnostics.push(warning);
        }
    }
}
