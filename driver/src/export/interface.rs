//! What a library offers to C: the file's `pub fn`s and its `pub` types' methods, if C can express them.

use crate::boundary::locate_parameter;
use tine_check::Program;
use tine_check::def::{DefId, FunctionKind};
use tine_check::ty::{FnTy, Ty, TyKind};
use tine_diagnostic::{Code, Diagnostic, Location};
use tine_lower::c_form::Form;

pub struct Function {
    pub def: DefId,
    /// `area`, or `Shape.area` for a method.
    pub name: String,
}

/// The types of the values that a call gives to C.
pub fn outputs(function: &FnTy) -> impl Iterator<Item = Ty> {
    let changed = function.params.iter().filter(|param| {
        param.by_mut_ref
            || matches!(param.ty.unrefined().kind(), TyKind::Slice { mutable: true, .. })
    });
    changed.map(|param| param.ty).chain([function.result]).chain(function.effects.fails.clone())
}

pub fn functions(program: &Program, module: &str) -> Result<Vec<Function>, Vec<Diagnostic>> {
    let offered = |def: DefId| {
        let is_public = program.is_function(def)
            && program.is_pub(def)
            && program.signature(def).kind != FunctionKind::Extern;
        let name = program.name(def);
        match program.parent(def) {
            _ if !is_public => None,
            None => Some(Function { def, name: name.into() }),
            Some(_) => {
                let owner = program.method_owner(def).filter(|&owner| program.is_pub(owner))?;
                Some(Function { def, name: format!("{}.{name}", program.name(owner)) })
            }
        }
    };
    let functions: Vec<_> = program.definitions(module).into_iter().filter_map(offered).collect();
    let errors: Vec<_> =
        functions.iter().flat_map(|function| obstacles(program, function)).collect();
    if errors.is_empty() { Ok(functions) } else { Err(errors) }
}

fn obstacles(program: &Program, &Function { def, ref name }: &Function) -> Vec<Diagnostic> {
    let (signature, at) = (program.signature(def), program.locate_name(def));
    let problem = if program.is_generic(def) {
        Some("is generic, which C can't express")
    } else {
        let has_symbol = program.attributes(def).export.is_some();
        has_symbol.then_some("has `@export`, but a library shows only symbols with its prefix")
    };
    if let Some(problem) = problem {
        let error = Diagnostic::new(Code::NotExpressibleInC, format!("`{name}` {problem}"), at);
        return vec![error.hint("take `pub` away, and export a plain function that calls it")];
    }

    let refuse = |ty: Ty, role: &str, at: Location| {
        let part = program.type_name(Form::all_in(program, ty).err()?);
        let message = format!("{role} of `{name}` needs `{part}`, which C can't express");
        let hint = "put it inside an opaque type, which C holds as a handle; or take `pub` away";
        Some(Diagnostic::new(Code::NotExpressibleInC, message, at).hint(hint))
    };
    let mut errors = vec![];
    for (index, (param, name)) in signature.ty.params.iter().zip(&signature.param_names).enumerate()
    {
        let at = locate_parameter(program, def, index);
        errors.extend(refuse(param.ty, &format!("the parameter `{name}`"), at));
    }
    errors.extend(refuse(signature.ty.result, "the result", at.clone()));
    let failures = signature.ty.effects.fails.iter();
    errors.extend(failures.filter_map(|&error| refuse(error, "the failure", at.clone())));
    errors
}
