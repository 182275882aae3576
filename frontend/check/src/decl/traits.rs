//! What follows from a trait's declaration, and where a call to one of its methods goes.

use super::TypeName;
use crate::def::{DefId, Resolved};
use crate::infer::{Bound, Context, Selection};
use crate::program::Program;
use crate::ty::{Ty, TyKind};
use tine_syntax::ast::{self, Item, TypeKind};

impl Program {
    fn supertraits_syntax(&self, def: DefId) -> &[ast::Path] {
        match self.item(def) {
            Some(Item::Trait(decl)) => &decl.supertraits,
            _ => &[],
        }
    }

    /// Those that the trait names itself. None, if they lead back to it.
    pub(crate) fn supertraits(&self, def: DefId) -> &[Bound] {
        self.def(def).supertraits.get_or_compute(|| {
            Context::declare(self, def, |context| {
                let own = Ty::new(TyKind::Param(0));
                let paths = self.supertraits_syntax(def).iter();
                let bounds = paths.filter_map(|path| context.lower_bound(own, path)).collect();
                if self.ancestors(def).contains(&def) { vec![] } else { bounds }
            })
        })
    }

    /// Every trait that this one requires, found by name alone.
    pub(crate) fn ancestors(&self, def: DefId) -> Vec<DefId> {
        let (mut found, mut waiting) = (vec![], vec![def]);
        while let Some(next) = waiting.pop() {
            for path in self.supertraits_syntax(next) {
                if let TypeName::Def(above) =
                    Context::new(self, next).resolve_names(&path.names, "")
                    && !found.contains(&above)
                {
                    found.push(above);
                    waiting.push(above);
                }
            }
        }
        found
    }

    pub(crate) fn with_supertraits(&self, mut bounds: Vec<Bound>) -> Vec<Bound> {
        let mut all = vec![];
        bounds.reverse();
        while let Some(bound) = bounds.pop() {
            if !all.contains(&bound) {
                let args = bound.trait_args();
                let above = self.supertraits(bound.of_trait).iter().rev();
                bounds.extend(above.map(|above| above.substitute(&args)));
                all.push(bound);
            }
        }
        all
    }

    pub(crate) fn traits_of_dyn(&self, ty: Ty) -> Vec<Bound> {
        let TyKind::Dyn(of_trait, args) = ty.kind() else { return vec![] };
        self.with_supertraits(vec![Bound { ty, of_trait: *of_trait, args: args.clone() }])
    }

    /// Whether generic code could get a new `Self`, or change one, through this trait. A refined
    /// type has no such trait, since the value would escape its check.
    pub(crate) fn can_make_self(&self, of_trait: DefId) -> bool {
        let own = Ty::new(TyKind::Param(0));
        let has_self = |ty: Ty| ty.any(&mut |part| part == own);
        let makes_self = |&member: &DefId| {
            let function = &self.signature(member).ty;
            has_self(function.result)
                || function.effects.fails.iter().any(|&error| has_self(error))
                || function.params.iter().any(|param| {
                    let is_read = param.ty == own || param.ty == Ty::slice(own, false);
                    has_self(param.ty) && (param.by_mut_ref || !is_read)
                })
        };
        let mut traits = self.ancestors(of_trait).into_iter().chain([of_trait]);
        traits.any(|it| self.known.is_sealed(it) || self.def(it).members.iter().any(makes_self))
    }

    /// Why the trait can't be used through a table of methods. It reads only syntax, since a
    /// method's signature may itself mention the `dyn` type.
    pub(crate) fn dyn_obstacle(&self, of_trait: DefId) -> Option<String> {
        let traits = [of_trait].into_iter().chain(self.ancestors(of_trait));
        traits.filter(|&it| it != self.known.show).find_map(|owner| {
            if self.known.is_sealed(owner) {
                return Some("numbers have no table of methods".to_owned());
            }
            self.def(owner).members.iter().find_map(|&member| {
                let why = match self.item(member)? {
                    Item::Function(it) if it.receiver.is_none() => "takes no `self`",
                    Item::Function(it) if !it.generics.is_empty() => "is generic",
                    Item::Function(it) => {
                        let errors = it.effects.items.iter().flat_map(|effect| &effect.argument);
                        let mut types =
                            it.params.iter().map(|it| &it.ty).chain(&it.result).chain(errors);
                        types.any(mentions_self).then_some("mentions `Self`")?
                    }
                    _ => "is a constant",
                };
                Some(format!("`{}.{}` {why}", self.name(owner), self.name(member)))
            })
        })
    }

    /// The methods in a `dyn` type's table, each with its trait's arguments after `Self`.
    pub fn dyn_methods(&self, dyn_ty: Ty) -> Vec<(DefId, Vec<Ty>)> {
        let methods_of = |bound: Bound| {
            let members = self.def(bound.of_trait).members.iter();
            let callable =
                members.filter(|&&it| self.def(it).params.len() == self.inherited_params(it));
            callable.map(move |&member| (member, bound.args.clone()))
        };
        self.traits_of_dyn(dyn_ty).into_iter().flat_map(methods_of).collect()
    }

    /// Whether a type in this function's signature has `Show`.
    pub fn can_show(&self, function: DefId, ty: Ty) -> bool {
        Context::new(self, function).may_hold(&Bound::new(ty, self.known.show), 0)
    }

    /// Where a call or a constant leads. The arguments have no `Param` in them.
    pub fn resolve(&self, callee: DefId, type_args: &[Ty]) -> Resolved {
        let as_given = || Resolved::Direct(callee, type_args.to_vec());
        let Some(of_trait) = self.parent(callee).filter(|&it| self.is_trait(it)) else {
            return as_given();
        };
        if !self.def(of_trait).members.contains(&callee) {
            return as_given();
        }
        let (trait_args, own) = type_args.split_at(self.inherited_params(callee));
        let bound = Bound { ty: trait_args[0], of_trait, args: trait_args[1..].to_vec() };
        if self.traits_of_dyn(bound.ty).contains(&bound) {
            let is_it = |entry: &(DefId, Vec<Ty>)| entry.0 == callee && entry.1 == bound.args;
            return match self.dyn_methods(bound.ty).iter().position(is_it) {
                Some(index) => Resolved::Dynamic(index),
                None => Resolved::Direct(self.known.show_by_text, type_args.to_vec()),
            };
        }
        let mut context = Context::new(self, callee);
        let Selection::Impl(found, args) = context.select(&bound, 0) else { return as_given() };
        let Some(member) = self.impl_member(found, self.name(callee)) else { return as_given() };
        let args = args.iter().map(|&arg| context.resolve(arg)).chain(own.iter().copied());
        Resolved::Direct(member, args.collect())
    }
}

pub(super) fn mentions_self(ty: &ast::Type) -> bool {
    match &ty.kind {
        TypeKind::Path(path) | TypeKind::Dyn(path) => {
            path.names.iter().any(|name| name.text == "Self") || path.args.iter().any(mentions_self)
        }
        TypeKind::Tuple(items) => items.iter().any(mentions_self),
        TypeKind::Array(inner, _)
        | TypeKind::Slice { element: inner, .. }
        | TypeKind::MutRef(inner)
        | TypeKind::Refined(inner, _) => mentions_self(inner),
        TypeKind::Function(it) => it.params.iter().chain(&it.result).any(mentions_self),
        TypeKind::Const(_) | TypeKind::Infer | TypeKind::Error => false,
    }
}
