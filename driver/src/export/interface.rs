//! What a library offers to C: the file's `pub fn`s, if C can express them.

use crate::boundary::{Data, Form, Obstacle, locate_parameter};
use tine_check::Program;
use tine_check::def::{DefId, FunctionKind};
use tine_check::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Diagnostic, Location};

pub struct Function {
    pub def: DefId,
    pub params: Vec<Parameter>,
    pub result: Data,
    /// The `E` of its `fail[E]`.
    pub error: Option<Data>,
}

pub struct Parameter {
    pub name: String,
    pub data: Data,
    /// `&mut T`. A mutable slice says so itself.
    pub by_mut_ref: bool,
}

impl Function {
    pub fn all_data(&self) -> impl Iterator<Item = &Data> {
        self.params.iter().map(|param| &param.data).chain([&self.result]).chain(&self.error)
    }

    /// The result and the error, where C takes them through pointers.
    pub fn outputs(&self) -> [Option<&Data>; 2] {
        [Some(&self.result), self.error.as_ref()]
            .map(|it| it.filter(|it| !matches!(it.form, Form::Unit)))
    }
}

pub fn functions(program: &Program, module: &str) -> Result<Vec<Function>, Vec<Diagnostic>> {
    let is_offered = |&def: &DefId| {
        program.is_function(def)
            && program.is_pub(def)
            && program.parent(def).is_none()
            && program.signature(def).kind != FunctionKind::Extern
    };
    let (mut functions, mut errors) = (vec![], vec![]);
    for def in program.definitions(module).into_iter().filter(is_offered) {
        functions.extend(function(program, def, &mut errors));
    }
    if errors.is_empty() { Ok(functions) } else { Err(errors) }
}

fn function(program: &Program, def: DefId, errors: &mut Vec<Diagnostic>) -> Option<Function> {
    let (name, signature, at) =
        (program.name(def), program.signature(def), program.locate_name(def));
    let problem = if program.is_generic(def) {
        Some((Code::NotExpressibleInC, "is generic, which C can't express"))
    } else if signature.kind == FunctionKind::Kernel {
        Some((Code::NotBuiltYet, "is a kernel, and launching one from C isn't built yet"))
    } else if signature.ty.effects.fails.len() > 1 {
        Some((Code::NotBuiltYet, "fails with more than one type, which isn't built yet for C"))
    } else if program.attributes(def).export.is_some() {
        Some((
            Code::NotExpressibleInC,
            "has `@export`, but a library shows only symbols with its prefix",
        ))
    } else {
        None
    };
    if let Some((code, problem)) = problem {
        let hint = "take `pub` away, and export a plain function that calls it";
        errors.push(Diagnostic::new(code, format!("`{name}` {problem}"), at).hint(hint));
        return None;
    }

    let mut data = |ty, role: &str, at: Location, is_parameter| {
        let outcome = crossing(program, ty, is_parameter);
        let role = format!("{role} of `{name}`");
        outcome.map_err(|obstacle| errors.push(explain(program, obstacle, &role, at))).ok()
    };
    let mut params = vec![];
    for (index, (param, name)) in signature.ty.params.iter().zip(&signature.param_names).enumerate()
    {
        let at = locate_parameter(program, def, index);
        let data = data(param.ty, &format!("the parameter `{name}`"), at, true);
        params.push(data.map(|data| Parameter {
            name: name.clone(),
            data,
            by_mut_ref: param.by_mut_ref,
        }));
    }
    let result = data(signature.ty.result, "the result", at.clone(), false);
    let error = match signature.ty.effects.fails.first() {
        Some(&error) => Some(data(error, "the failure", at, false)?),
        None => None,
    };
    Some(Function {
        def,
        params: params.into_iter().collect::<Option<_>>()?,
        result: result?,
        error,
    })
}

/// C has no type of no size, but `Unit` as a result or a field can be left out.
fn crossing(program: &Program, ty: Ty, is_parameter: bool) -> Result<Data, Obstacle> {
    let data = Data::of(program, ty)?;
    let is_unit = |data: &Data| matches!(data.form, Form::Unit);
    let mut obstacle = (is_parameter && is_unit(&data)).then_some(Obstacle::Inexpressible(ty));
    data.walk(&mut |part| {
        let is_empty = match &part.form {
            Form::Array(element, len) => *len == 0 || is_unit(element),
            Form::Slice { element, .. } => is_unit(element),
            Form::Record(fields) => fields.iter().all(|(_, field)| is_unit(field)),
            _ => false,
        };
        if matches!(part.ty.kind(), TyKind::Named(def, _) if program.is_opaque(*def)) {
            obstacle = Some(Obstacle::NotBuilt(part.ty));
        } else if is_empty {
            obstacle.get_or_insert(Obstacle::Inexpressible(part.ty));
        }
    });
    obstacle.map_or(Ok(data), Err)
}

fn explain(program: &Program, obstacle: Obstacle, role: &str, at: Location) -> Diagnostic {
    let (code, ty, verdict) = match obstacle {
        Obstacle::Inexpressible(ty) => (Code::NotExpressibleInC, ty, "C can't express"),
        Obstacle::NotBuilt(ty) => (Code::NotBuiltYet, ty, "isn't built yet for C"),
    };
    Diagnostic::new(code, format!("{role} needs `{}`, which {verdict}", program.type_name(ty)), at).hint(
        "pass numbers, `Bool`s, enums, and arrays, slices, records and sums of them; or take `pub` away",
    )
}
