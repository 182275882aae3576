//! How arguments, results and failures cross a call.

use crate::lowerer::{Lowerer, Origin};
use crate::repr::Class;
use crate::usage;
use tine_check::def::{DefId, FunctionKind, Resolved};
use tine_check::hir::{ExprId, ExprKind};
use tine_check::ty::{Effects, FnTy, ParamTy, Ty, TyKind};
use tine_ir::{Access, Param, Signature, Type};

/// The only function of `std` that isn't told where it was called from.
pub const TRAP_REPORT: &str = "std.runtime.trap.report";

/// How many calls deep a parameter is followed, to find whether it is changed.
const MAX_HANDOVERS: u32 = 3;

/// The status of a call that was left because one of its blocks jumped out through it.
pub const ABANDONED: u32 = u32::MAX;

/// The IR's parameters are, in order: the context, if any; the source's; the result, if it is
/// `result_by_address`; one for each failure that has a value; and the caller's site, if wanted.
/// C's convention has an order of its own.
#[derive(Clone)]
pub struct Abi {
    /// Concrete, and with no `Seq` as its result: a generator takes a block to yield to.
    pub ty: FnTy,
    pub signature: Signature,
    /// The parameters that the callee releases, so that it can change them in place.
    pub owned: Vec<bool>,
    pub convention: Convention,
    pub result_by_address: bool,
    /// It returns 0, the position of a failure counted from 1, or [`ABANDONED`].
    pub has_status: bool,
    pub may_be_abandoned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    Plain,
    /// Also takes the site to report traps at.
    Sited,
    /// A block's code: takes a pointer to its captures first.
    Block,
    /// A `Proc`'s code: takes its cell first, and a site.
    Proc,
    C,
}

impl Convention {
    pub fn has_context(self) -> bool {
        matches!(self, Convention::Block | Convention::Proc)
    }

    pub fn has_site(self) -> bool {
        matches!(self, Convention::Sited | Convention::Proc)
    }
}

/// The type of a block that takes one value and gives nothing.
pub fn sink_of(element: Ty) -> FnTy {
    FnTy {
        params: vec![ParamTy { ty: element, by_mut_ref: false }],
        result: Ty::unit(),
        effects: Effects::default(),
    }
}

/// A block's type as it is called through a pointer. A `Seq` is a block that is given a sink.
pub fn code_type(ty: Ty) -> FnTy {
    match ty.kind() {
        TyKind::Block(function) => FnTy { effects: Effects::default(), ..function.clone() },
        TyKind::Seq(_) => FnTy { params: vec![], result: ty, effects: Effects::default() },
        other => unreachable!("`{other:?}` is no block"),
    }
}

impl Lowerer<'_> {
    pub fn concrete_function(&mut self, function: &FnTy, args: &[Ty]) -> FnTy {
        function.map(&mut |ty| self.concrete(ty, args))
    }

    pub fn abi_of(&mut self, def: DefId, args: &[Ty]) -> Abi {
        let program = self.program;
        let (signature, attributes) = (program.signature(def), program.attributes(def));
        let ty = self.concrete_function(&signature.ty, args);
        if signature.kind == FunctionKind::Extern || attributes.export.is_some() || attributes.naked
        {
            let caller = self.origin;
            if !program.is_std(def) {
                self.origin = Origin::of(def);
            }
            let abi = self.c_abi(ty, signature.variadic);
            self.origin = caller;
            return abi;
        }
        let is_sited = program.is_std(def)
            && signature.kind == FunctionKind::Plain
            && attributes.interrupt.is_none()
            && program.path(def) != TRAP_REPORT;
        let mut abi = self.abi(ty, if is_sited { Convention::Sited } else { Convention::Plain });
        let mut first = 0;
        for (index, param) in abi.ty.params.clone().into_iter().enumerate() {
            let is_counted = !param.by_mut_ref && self.repr(param.ty).counted;
            if is_counted
                && !self.reach(param.ty).handle
                && self.changes_its_copy(def, args, index, 0)
            {
                abi.owned[index] = true;
                abi.signature.params[first].access = Access::Exclusive;
            }
            let mut spread = vec![];
            self.spread(param, &mut spread);
            first += spread.len();
        }
        abi
    }

    /// Whether a function ends by changing a parameter's value as a `var` of its own. One that gives
    /// back the same type may do so to a field, rebuild it, or leave it to a function that it calls.
    fn changes_its_copy(&mut self, def: DefId, args: &[Ty], index: usize, depth: u32) -> bool {
        let program = self.program;
        let Some(body) = program.has_body(def).then(|| self.body(def)).flatten() else {
            return false;
        };
        let (usage, Some(&param)) = (self.usage(def, body), body.params.get(index)) else {
            return false;
        };
        if !usage.movable.contains(&param) {
            return false;
        }
        let is_whole =
            |id: ExprId| matches!(body[id].kind, ExprKind::Local(local) if local == param);
        let signature = &program.signature(def).ty;
        let [ty, result] = [body[param].ty, signature.result].map(|ty| self.concrete(ty, args));
        if usage.starts_variable.iter().any(|&id| is_whole(id)) {
            // A cursor that only walks a tree is better off borrowing it, and then needs no counts.
            let is_tree = self.sum(ty).is_some_and(|sum| sum.variants.iter().any(|it| it.boxed));
            let mut is_another_owner = |id: ExprId| {
                let other = self.concrete(body[id].ty, args);
                other != ty && self.repr(other).counted
            };
            return !is_tree
                || usage.starts_variable.iter().any(|&id| is_another_owner(id))
                || self.repr(result).counted
                || signature.params.iter().any(|param| param.by_mut_ref)
                || usage::makes_or_changes(body, body[param].ty);
        }
        let gives_back = result == ty
            || [self.fields(result), self.payloads(result)]
                .concat()
                .into_iter()
                .any(|part| part == ty || part == Ty::new(TyKind::Tuple(vec![ty])));
        if !gives_back || depth == MAX_HANDOVERS {
            return false;
        }
        let mut names = vec![param];
        let is_among =
            |names: &[_], id| usage::root_of(body, id).is_some_and(|it| names.contains(&it));
        // They were found from the last to the first.
        for &(value, name) in usage.renamed.iter().rev() {
            names.extend(is_among(&names, value).then_some(name));
        }
        let is_part = |id: ExprId| is_among(&names, id);
        usage.starts_variable.iter().chain(&usage.rebuilt).any(|&id| is_part(id))
            || usage.handed_on.iter().any(|&(call, index)| {
                let ExprKind::Call { callee, type_args, args: given } = &body[call].kind else {
                    return false;
                };
                if !is_part(given[index]) {
                    return false;
                }
                if usage.computes_variable.contains(&call) && program.attributes(*callee).inline {
                    return true;
                }
                let type_args: Vec<Ty> =
                    type_args.iter().map(|&ty| self.concrete(ty, args)).collect();
                matches!(program.resolve(*callee, &type_args), Resolved::Direct(callee, type_args)
                    if callee != def && self.changes_its_copy(callee, &type_args, index, depth + 1))
            })
    }

    pub fn abi(&mut self, mut ty: FnTy, convention: Convention) -> Abi {
        if let TyKind::Seq(element) = ty.result.kind() {
            let sink = Ty::new(TyKind::Block(sink_of(*element)));
            ty.params.push(ParamTy { ty: sink, by_mut_ref: false });
            ty.result = Ty::unit();
        }
        let mut params = vec![];
        if convention.has_context() {
            params.push(Param::plain(Type::PTR));
        }
        ty.params.iter().for_each(|&param| self.spread(param, &mut params));
        let may_be_abandoned = convention == Convention::Block
            || ty.params.iter().any(|param| self.repr(param.ty).class == Class::Code);
        let has_status = may_be_abandoned || !ty.effects.fails.is_empty();
        let result = self.repr(ty.result);
        let result_by_address = match result.class {
            Class::Nothing => false,
            Class::Scalar => has_status,
            _ => true,
        };
        if result_by_address {
            params.push(Param { ty: self.reference_to(ty.result), access: Access::Out });
        }
        for &error in &ty.effects.fails {
            if self.repr(error).class != Class::Nothing {
                params.push(Param { ty: self.reference_to(error), access: Access::Out });
            }
        }
        if convention.has_site() {
            params.push(Param::plain(Type::SITE));
        }
        let result = if has_status {
            Some(Type::U32)
        } else {
            (result.class == Class::Scalar).then_some(result.ir)
        };
        Abi {
            owned: vec![false; ty.params.len()],
            ty,
            signature: Signature { params, result, ..Signature::default() },
            convention,
            result_by_address,
            has_status,
            may_be_abandoned,
        }
    }

    /// Adds the IR parameters that stand for one of the source's.
    pub fn spread(&mut self, param: ParamTy, params: &mut Vec<Param>) {
        let repr = self.repr(param.ty);
        let shared = if self.changes_in_place(param.ty) { Access::Unknown } else { Access::Shared };
        match (repr.class, param.ty.kind()) {
            (_, TyKind::Slice { element, mutable }) => {
                let access = if *mutable { Access::Exclusive } else { shared };
                params.push(Param { ty: self.run_of(*element), access });
                params.push(Param::plain(self.module.types.word()));
            }
            _ if param.by_mut_ref => {
                params.push(Param { ty: self.reference_to(param.ty), access: Access::Exclusive });
            }
            (Class::Nothing, _) => {}
            (Class::Scalar, _) => params.push(Param::plain(repr.ir)),
            (Class::Code, _) => params.extend([Param::plain(Type::PTR); 2]),
            _ => params.push(Param { ty: self.reference_to(param.ty), access: shared }),
        }
    }
}
