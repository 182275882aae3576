//! Signatures, and the bounds on generics.

use super::Position;
use crate::def::{DefId, FunctionKind, Signature};
use crate::effect;
use crate::infer::{Bound, Context};
use crate::program::{DefKind, Program};
use crate::ty::{Effects, FnTy, ParamTy, Ty, TyKind};
use tine_syntax::ast::{self, Item};

impl Program {
    pub fn signature(&self, def: DefId) -> &Signature {
        let compute = || Context::declare(self, def, Context::own_signature);
        self.def(def).signature.get_or_compute(compute)
    }

    /// All that the definition's generics must have, its impl's or trait's included.
    pub(crate) fn bounds(&self, def: DefId) -> &[Bound] {
        if !self.is_generic(def) {
            return &[];
        }
        self.def(def).bounds.get_or_compute(|| Context::declare(self, def, Context::own_bounds))
    }

    pub(crate) fn generics_syntax(&self, def: DefId) -> &[ast::Generic] {
        match self.item(def) {
            Some(Item::Function(it)) => &it.generics,
            Some(Item::Type(it)) => &it.generics,
            Some(Item::Trait(it)) => &it.generics,
            Some(Item::Impl(it)) => &it.generics,
            _ => &[],
        }
    }
}

fn plain(params: Vec<(&str, Ty)>, result: Ty) -> Signature {
    let param_names = params.iter().map(|param| param.0.to_owned()).collect();
    let params = params.iter().map(|param| ParamTy { ty: param.1, by_mut_ref: false }).collect();
    let ty = FnTy { params, result, effects: Effects::default() };
    Signature { kind: FunctionKind::Plain, ty, param_names, variadic: false }
}

impl Context<'_> {
    fn own_signature(&mut self) -> Signature {
        let (program, def) = (self.program, self.def);
        let result = match (&program.def(def).kind, program.item(def)) {
            (_, Some(Item::Function(function))) => return self.function_signature(function),
            (_, Some(Item::Const(decl))) => self.lower_type(&decl.ty, Position::Stored),
            (_, Some(Item::Static(decl))) if decl.value.is_none() => {
                let result = self.lower_type(&decl.ty, Position::Stored);
                return Signature { kind: FunctionKind::Extern, ..plain(vec![], result) };
            }
            (_, Some(Item::Static(decl))) => self.lower_type(&decl.ty, Position::Stored),
            (DefKind::Test | DefKind::Entry(_), _) => Ty::int(),
            (DefKind::Refinement(it), _) => return plain(vec![("_", it.base)], Ty::bool()),
            (DefKind::ConstExpr(_), _) => {
                program.body(def).map_or(Ty::error(), |body| body[body.value].ty.unrefined())
            }
            (DefKind::DerivedMember(derive), _) => {
                let declared =
                    program.known_member(program.known.derived(*derive), derive.method());
                let declared = program.signature(declared);
                let own = Ty::params(program.def(def).params.len());
                let mut args = vec![self.self_type()];
                args.extend(&own[program.inherited_params(def)..]);
                let ty = declared.ty.map(&mut |ty| ty.substitute(&args));
                return Signature { ty, ..declared.clone() };
            }
            _ => Ty::error(),
        };
        plain(vec![], result)
    }

    /// Of a member.
    pub fn self_type(&self) -> Ty {
        match self.program.parent(self.def) {
            Some(owner) if self.program.is_trait(owner) => Ty::new(TyKind::Param(0)),
            Some(owner) => self.program.impl_header(owner).ty,
            None => Ty::error(),
        }
    }

    fn function_signature(&mut self, function: &ast::Function) -> Signature {
        let (mut params, mut param_names) = (vec![], vec![]);
        if let Some(receiver) = function.receiver {
            let ty = self.self_type();
            params.push(match ty.kind() {
                TyKind::Slice { element, .. } => {
                    ParamTy { ty: Ty::slice(*element, receiver.mutable), by_mut_ref: false }
                }
                _ => ParamTy { ty, by_mut_ref: receiver.mutable },
            });
            param_names.push("self".to_owned());
        }
        for param in &function.params {
            params.push(self.lower_param(&param.ty));
            param_names.push(param.name.text.clone());
        }
        let result = function.result.as_ref();
        let result = result.map_or(Ty::unit(), |ty| self.lower_type(ty, Position::Result));
        let mut effects = self.lower_effects(&function.effects);
        let attributes = self.program.syntax(self.def).map_or(&[][..], |it| &it.attributes);
        let kind = match function.kind {
            ast::FunctionKind::Extern => {
                effects.plain |= effect::FFI;
                FunctionKind::Extern
            }
            ast::FunctionKind::Kernel => FunctionKind::Kernel,
            _ if attributes.iter().any(|it| it.name.text == "intrinsic") => FunctionKind::Intrinsic,
            ast::FunctionKind::Plain => FunctionKind::Plain,
        };
        if self.program.is_incomplete(self.def) && function.body.is_none() {
            // The rest of the signature may be missing, so callers are not held to it.
            return plain(vec![], Ty::error());
        }
        let variadic = function.variadic.is_some();
        Signature { kind, ty: FnTy { params, result, effects }, param_names, variadic }
    }

    fn own_bounds(&mut self) -> Vec<Bound> {
        let (program, def) = (self.program, self.def);
        let info = program.def(def);
        let params = Ty::params(info.params.len());
        let mut bounds = info.parent.map_or(vec![], |parent| program.bounds(parent).to_vec());
        match info.kind {
            DefKind::Trait => {
                bounds.push(Bound { ty: params[0], of_trait: def, args: params[1..].to_vec() });
            }
            DefKind::DerivedImpl(derive) => {
                let types = params.iter().zip(&info.params).filter(|(_, param)| !param.is_const);
                bounds.extend(types.map(|(&ty, _)| Bound::new(ty, program.known.derived(derive))));
            }
            _ => {}
        }
        let generics = program.generics_syntax(def);
        for (generic, &ty) in generics.iter().zip(&params[params.len() - generics.len()..]) {
            bounds.extend(generic.bounds.iter().filter_map(|path| self.lower_bound(ty, path)));
        }
        bounds
    }
}
