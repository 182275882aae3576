//! The traits that a body needs its types to have.

use super::Checker;
use super::effects::ScopeId;
use crate::def::DefId;
use crate::infer::{Bound, Selection, VarKind};
use crate::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Span};

#[derive(Clone)]
pub(super) struct Obligation {
    pub bound: Bound,
    /// What the body asked for, which may need `bound` through some impls.
    root: Bound,
    depth: u32,
    pub span: Span,
    scope: ScopeId,
    /// The definition whose generics ask for it.
    cause: Option<DefId>,
}

impl Checker<'_> {
    pub(super) fn require(&mut self, bound: Bound, span: Span, cause: Option<DefId>) {
        let scope = self.effects.current();
        self.obligations.push(Obligation {
            root: bound.clone(),
            bound,
            depth: 0,
            span,
            scope,
            cause,
        });
    }

    pub(super) fn require_bounds(&mut self, def: DefId, args: &[Ty], span: Span) {
        for bound in self.program.bounds(def) {
            self.require(bound.substitute(args), span, Some(def));
        }
    }

    /// Whether `ty` is an unknown that must have a trait which no refined type has.
    pub(super) fn must_make(&self, ty: Ty) -> bool {
        let ty = self.cx.shallow(ty);
        let mut bounds = self.obligations.iter().map(|it| &it.bound);
        bounds.any(|it| self.cx.shallow(it.ty) == ty && self.program.can_make_self(it.of_trait))
    }

    /// Settles what it can of the obligations from `first` on.
    pub(super) fn solve_from(&mut self, first: usize) {
        let mut is_progress = true;
        while is_progress && self.obligations.len() > first {
            is_progress = false;
            for obligation in self.obligations.split_off(first) {
                match self.cx.select(&obligation.bound, obligation.depth) {
                    Selection::Unknown if !self.narrow(&obligation.bound) => {
                        self.obligations.push(obligation);
                        continue;
                    }
                    Selection::Holds | Selection::Unknown => {}
                    Selection::Impl(found, args) => self.use_impl(&obligation, found, &args),
                    Selection::Fails => self.missing_impl(&obligation),
                }
                is_progress = true;
            }
        }
    }

    /// A sealed trait says what kind of number an unknown type is.
    fn narrow(&mut self, bound: &Bound) -> bool {
        self.cx.sealed_kind(bound.of_trait).is_some_and(|kind| self.cx.constrain(bound.ty, kind))
    }

    fn use_impl(&mut self, obligation: &Obligation, found: DefId, args: &[Ty]) {
        let (program, bound) = (self.program, &obligation.bound);
        let mut needed: Vec<Bound> =
            program.bounds(found).iter().map(|it| it.substitute(args)).collect();
        if bound.of_trait == program.known.write {
            if let Some(put) = program.member(found, "put") {
                let effects = program.signature(put).ty.effects.plain;
                self.perform_in(obligation.scope, effects, obligation.span, Some(put));
            }
        } else if !program.supertraits(bound.of_trait).is_empty() {
            let above = program.with_supertraits(vec![bound.clone()]).into_iter();
            needed.extend(above.filter(|it| it.of_trait == program.known.write));
        }
        let nested =
            |bound| Obligation { bound, depth: obligation.depth + 1, ..obligation.clone() };
        self.obligations.extend(needed.into_iter().map(nested));
    }

    fn missing_impl(&mut self, obligation: &Obligation) {
        let (program, bound) = (self.program, &obligation.bound);
        if self.cx.resolve(obligation.root.ty).has_error() {
            return;
        }
        let (ty, name) = (self.show(bound.ty), self.cx.show_trait(bound));
        let is_derivable = program.known.derive_of(bound.of_trait).is_some();
        let hint = match self.cx.shallow(bound.ty).kind() {
            TyKind::Refined(..) if program.can_make_self(bound.of_trait) => {
                format!("`{name}` could make a value that breaks the refinement: use the base type")
            }
            TyKind::Param(_) => format!("add the bound: `{ty}: {name}`"),
            _ if let Some(wanted) = crate::infer::DeviceData::of(program, bound.of_trait) => {
                wanted.advice().to_owned()
            }
            _ if program.known.is_sealed(bound.of_trait) => {
                format!(
                    "only built-in numbers have `{name}`; they convert with `.to_int`, `.to_f64` and their kin"
                )
            }
            TyKind::Seq(_) => "gather the sequence first, with `.to_list`".to_owned(),
            TyKind::Proc(_) => "to call a function, write `()` after it".to_owned(),
            TyKind::Named(def, _) if *def == program.known.opt && !is_derivable => {
                "it may be `none`: use `.or(default)`, `.get`, or a pattern such as `is some(v)`"
                    .to_owned()
            }
            TyKind::Named(def, _) if is_derivable && !program.is_std(*def) => {
                format!("write `derive {name}` after the type `{}`", program.name(*def))
            }
            _ => format!("write an `impl {name} for {ty}`, in the module of the trait or the type"),
        };
        let message = format!("`{ty}` doesn't implement `{name}`");
        let mut error = self.cx.diagnostic(Code::MissingImpl, obligation.span, message).hint(hint);
        if obligation.depth > 0 {
            let (ty, name) = (self.show(obligation.root.ty), self.cx.show_trait(&obligation.root));
            error = error.note(format!("`{ty}` needs that to implement `{name}`"), None);
        } else if let Some(cause) = obligation.cause {
            error = error.note(format!("`{}` requires it", program.name(cause)), None);
        }
        self.cx.diagnostics.push(error);
        let unknown = bound.args.iter().filter(|&&arg| self.cx.var_kind(arg) == Some(VarKind::Any));
        unknown.copied().collect::<Vec<_>>().into_iter().for_each(|arg| self.cx.poison(arg));
    }
}
