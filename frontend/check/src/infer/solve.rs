//! Decides whether a type has a trait, and through which impl.

use super::{Bound, Context, DeviceData, VarKind};
use crate::decl::Head;
use crate::def::DefId;
use crate::ty::{Ty, TyKind};

/// Bounds that need more than this many impls, one inside another, don't hold.
const MAX_DEPTH: u32 = 128;

pub(crate) enum Selection {
    /// By an assumption or a rule of the language.
    Holds,
    /// If the impl's own bounds do, with these arguments.
    Impl(DefId, Vec<Ty>),
    Fails,
    /// Too little has been inferred to tell.
    Unknown,
}

impl Context<'_> {
    /// Looks one step deep, and keeps what that teaches about the bound's variables.
    pub fn select(&mut self, bound: &Bound, depth: u32) -> Selection {
        let program = self.program;
        let ty = self.shallow(bound.ty);
        if ty == Ty::error() || program.is_broken(bound.of_trait) {
            bound.args.iter().for_each(|&arg| self.poison(arg));
            return Selection::Holds;
        }
        let verdict = |holds| if holds { Selection::Holds } else { Selection::Fails };
        if let Some(kind) = self.sealed_kind(bound.of_trait) {
            return if self.is_unknown(ty) {
                Selection::Unknown
            } else {
                verdict(self.constrain(ty, kind))
            };
        }
        if let Some(wanted) = DeviceData::of(program, bound.of_trait) {
            return self.select_device_data(ty, wanted, 0);
        }
        let own = match ty.kind() {
            _ if depth > MAX_DEPTH => return Selection::Fails,
            TyKind::Infer(_) => return Selection::Unknown,
            TyKind::Refined(..) if program.can_make_self(bound.of_trait) => {
                return Selection::Fails;
            }
            TyKind::Refined(base, ..) => {
                return self.select(&Bound { ty: *base, ..bound.clone() }, depth);
            }
            TyKind::Dyn(..) => program.traits_of_dyn(ty),
            _ => vec![],
        };
        let same_trait = self.assumed.iter().chain(&own).filter(|it| it.of_trait == bound.of_trait);
        let mut given: Vec<_> = same_trait.map(Bound::trait_args).collect();
        let wanted = Bound { ty, ..bound.clone() }.trait_args();
        given.retain(|args| self.probe(|this| this.unify_all(args, &wanted)));
        match given.as_slice() {
            [] => self.select_impl(bound.of_trait, &wanted, depth),
            [only] => verdict(self.unify_all(only, &wanted)),
            _ => Selection::Unknown,
        }
    }

    pub fn sealed_kind(&self, of_trait: DefId) -> Option<VarKind> {
        let known = &self.program.known;
        [
            (known.integer, VarKind::Integer),
            (known.float, VarKind::Float),
            (known.number, VarKind::Number),
        ]
        .into_iter()
        .find_map(|(sealed, kind)| (sealed == of_trait).then_some(kind))
    }

    fn select_impl(&mut self, of_trait: DefId, wanted: &[Ty], depth: u32) -> Selection {
        let program = self.program;
        let head = Head::of(wanted[0]);
        let mut candidates = program.impls_of(of_trait, head).to_vec();
        if let (Head::Tuple(arity), Some(derive)) = (head, program.known.derive_of(of_trait)) {
            candidates.push(program.tuple_impl(derive, arity));
        }
        let specific = candidates.len();
        if head != Head::Any {
            candidates.extend(program.impls_of(of_trait, Head::Any));
        }
        let mut matching = vec![];
        for (position, &candidate) in candidates.iter().enumerate() {
            let fits = self.probe(|this| {
                let Some(args) = this.match_impl(candidate, wanted) else { return false };
                // The only impl for this type is kept either way, so that a message can say why not.
                (specific == 1 && position == 0)
                    || this.bounds_may_hold(candidate, &args, depth + 1)
            });
            matching.extend(fits.then_some(candidate));
        }
        match matching[..] {
            [] if self.holds_for_both_kinds(of_trait, wanted, depth) => Selection::Holds,
            [] => Selection::Fails,
            [only] => match self.match_impl(only, wanted) {
                Some(args) => Selection::Impl(only, args),
                None => Selection::Fails,
            },
            _ => Selection::Unknown,
        }
    }

    /// A `T: Number` has what every integer and every float has.
    fn holds_for_both_kinds(&mut self, of_trait: DefId, wanted: &[Ty], depth: u32) -> bool {
        let known = &self.program.known;
        self.number_kind(wanted[0]) == VarKind::Number
            && [known.integer, known.float].into_iter().all(|sealed| {
                self.assumed.push(Bound::new(wanted[0], sealed));
                let bound = Bound { ty: wanted[0], of_trait, args: wanted[1..].to_vec() };
                let holds = self.may_hold(&bound, depth + 1);
                self.assumed.pop();
                holds
            })
    }

    /// Unifies the impl's header with `Self` and whichever of the trait's arguments are given.
    pub fn match_impl(&mut self, candidate: DefId, wanted: &[Ty]) -> Option<Vec<Ty>> {
        let header = self.program.impl_header(candidate);
        let args = self.fresh_args(candidate);
        let trait_args = header.of_trait.iter().flat_map(|bound| &bound.args);
        let own = [&header.ty].into_iter().chain(trait_args).take(wanted.len());
        let own: Vec<Ty> = own.map(|ty| ty.substitute(&args)).collect();
        self.unify_all(&own, wanted).then_some(args)
    }

    pub fn bounds_may_hold(&mut self, def: DefId, args: &[Ty], depth: u32) -> bool {
        self.program.bounds(def).iter().all(|bound| self.may_hold(&bound.substitute(args), depth))
    }

    /// False only if no more inference could make it hold.
    pub fn may_hold(&mut self, bound: &Bound, depth: u32) -> bool {
        self.probe(|this| match this.select(bound, depth) {
            Selection::Holds | Selection::Unknown => true,
            Selection::Fails => false,
            Selection::Impl(found, args) => this.bounds_may_hold(found, &args, depth + 1),
        })
    }
}
