//! Data that comes from outside Tine: from a GPU's host. Libraries for C share its
//! names and places.

mod check;

pub use check::Checker;

use crate::{Error, Session};
use tine_check::Program;
use tine_check::def::{DefId, Field, Shape};
use tine_check::ty::{IntTy, Ty, TyKind};
use tine_diagnostic::{Code, Diagnostic, Location, Span};
use tine_interp::SiteRecord;
use tine_ir::{Module, Site};
use tine_opt::standalone;
use tine_opt::trap_returns::Trap;

/// Deeper than this, a type contains itself.
const MAX_DEPTH: usize = 64;

/// A heap-free type, with what makes one of its values valid.
#[derive(Clone)]
pub struct Data {
    /// With no refinement at its top.
    pub ty: Ty,
    /// Innermost first. Each is a function from the value to `Bool`.
    pub refinements: Vec<DefId>,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Unit,
    Bool,
    /// An integer, or a `bits` type.
    Int(IntTy),
    Float,
    /// An enum, or a sum whose variants have no fields.
    Enum(Vec<(String, i128)>),
    Array(Box<Data>, u64),
    Slice {
        element: Box<Data>,
    },
    /// A tuple's fields are named by position.
    Record(Fields),
    /// A tag that counts from zero, then a union of the variants.
    Sum(Vec<(String, Fields)>),
}

pub type Fields = Vec<(String, Data)>;

/// A part of a type that can't cross.
pub enum Obstacle {
    /// It has no form outside Tine.
    Inexpressible(Ty),
    NotBuilt(Ty),
}

impl Data {
    pub fn of(program: &Program, ty: Ty) -> Result<Data, Obstacle> {
        Data::inside(program, ty, &mut vec![])
    }

    fn inside(program: &Program, ty: Ty, outer: &mut Vec<Ty>) -> Result<Data, Obstacle> {
        if outer.len() > MAX_DEPTH || outer.contains(&ty) {
            return Err(Obstacle::NotBuilt(ty));
        }
        outer.push(ty);
        let mut part = |ty| Data::inside(program, ty, outer);
        let form = match ty.kind() {
            TyKind::Refined(base, test, args) if args.is_empty() => {
                let mut data = part(*base)?;
                data.refinements.push(*test);
                outer.pop();
                return Ok(data);
            }
            TyKind::Bool => Form::Bool,
            TyKind::Int(int) => Form::Int(*int),
            TyKind::Float(_) => Form::Float,
            TyKind::Tuple(items) if items.is_empty() => Form::Unit,
            TyKind::Tuple(items) => {
                let fields =
                    items.iter().enumerate().map(|(at, &it)| Ok((at.to_string(), part(it)?)));
                Form::Record(fields.collect::<Result<_, _>>()?)
            }
            TyKind::Array(element, len) if let TyKind::Const(len) = len.kind() => {
                Form::Array(part(*element)?.into(), *len as u64)
            }
            &TyKind::Slice { element, .. } => Form::Slice { element: part(element)?.into() },
            TyKind::Named(def, _) if is_on_heap(program, *def) => {
                return Err(Obstacle::NotBuilt(ty));
            }
            TyKind::Named(def, args) => {
                named_form(program, *def, &mut |ty| part(ty.substitute(args)))?
            }
            TyKind::Refined(..) | TyKind::Ptr(_) | TyKind::ExternFn(_) | TyKind::Never => {
                return Err(Obstacle::NotBuilt(ty));
            }
            _ => return Err(Obstacle::Inexpressible(ty)),
        };
        outer.pop();
        Ok(Data { ty, refinements: vec![], form })
    }

    /// Visits everything inside it, and then itself.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Data)) {
        match &self.form {
            Form::Array(element, _) | Form::Slice { element, .. } => element.walk(visit),
            Form::Record(fields) => fields.iter().for_each(|(_, field)| field.walk(visit)),
            Form::Sum(variants) => {
                variants
                    .iter()
                    .flat_map(|(_, fields)| fields)
                    .for_each(|(_, field)| field.walk(visit));
            }
            Form::Unit | Form::Bool | Form::Int(_) | Form::Float | Form::Enum(..) => {}
        }
        visit(self);
    }

    /// Adds the functions that checking it calls, unless they are there.
    pub fn add_refinements_to(&self, roots: &mut Vec<DefId>) {
        self.walk(&mut |part| {
            for test in &part.refinements {
                if !roots.contains(test) {
                    roots.push(*test);
                }
            }
        });
    }
}

fn is_on_heap(program: &Program, def: DefId) -> bool {
    let is_collection =
        program.is_std(def) && matches!(program.name(def), "Str" | "List" | "Map" | "Set");
    is_collection || program.type_def(def).drop.is_some()
}

fn named_form(
    program: &Program,
    def: DefId,
    part: &mut dyn FnMut(Ty) -> Result<Data, Obstacle>,
) -> Result<Form, Obstacle> {
    let mut all = |fields: &[Field]| -> Result<Fields, Obstacle> {
        fields.iter().map(|field| Ok((field.name.clone(), part(field.ty)?))).collect()
    };
    let variants = match &program.type_def(def).shape {
        Shape::Record(fields) => return Ok(Form::Record(all(fields)?)),
        Shape::Bits(int, _) => return Ok(Form::Int(*int)),
        Shape::Enum(_, variants) | Shape::Sum(variants) => variants,
    };
    if variants.iter().all(|variant| variant.fields.is_empty()) {
        return Ok(Form::Enum(variants.iter().map(|it| (it.name.clone(), it.value)).collect()));
    }
    let variants = variants.iter().map(|variant| Ok((variant.name.clone(), all(&variant.fields)?)));
    Ok(Form::Sum(variants.collect::<Result<_, _>>()?))
}

/// With a letter outside ASCII spelt as `u` and its code.
pub fn identifier(name: &str) -> String {
    name.chars()
        .map(|it| if it.is_ascii() { it.into() } else { format!("u{:04x}", it as u32) })
        .collect()
}

/// Where a parameter's name stands.
pub fn locate_parameter(program: &Program, function: DefId, index: usize) -> Location {
    match program.body(function) {
        Ok(body) => program.locate(function, body[body.params[index]].span),
        Err(_) => program.locate_name(function),
    }
}

/// What a trap prints.
pub fn trap_line(session: &Session, module: &Module, trap: &Trap) -> String {
    let (kind, detail) = trap.reason.text();
    if trap.site == Site::NONE {
        return format!("trap: {kind}{detail}");
    }
    let SiteRecord { file, line, column } = session.site(module, trap.site);
    format!("trap: {kind}{detail} at {file}:{line}:{column}")
}

/// Reports why code can't run with no runtime under it. `definitions` are those of the module's
/// sites, and `place` completes "which isn't built yet for ...".
pub fn refuse(
    session: &Session,
    definitions: &[String],
    error: standalone::Error,
    place: &str,
) -> Error {
    let refusal = match error {
        standalone::Error::Refused(refusal) => refusal,
        standalone::Error::Invalid(error) => return error.into(),
    };
    let program = &session.program;
    let locate = |site: Site| {
        let def = program
            .find(&definitions[site.definition as usize])
            .filter(|&it| !program.is_std(it))?;
        Some(program.locate(def, Span { start: site.token, end: site.token + 1 }))
    };
    let message =
        format!("`{}` uses {}, which isn't built yet for {place}", refusal.function, refusal.what);
    let calls = refusal.calls.iter().rev().map(|&(_, site)| site);
    let Some(at) = [refusal.site].into_iter().chain(calls).find_map(locate) else {
        return Error::Failed(message);
    };
    let hint = "keep to fixed-size values, slices and loops, with no effect but `div` and `fail`";
    let mut diagnostic = Diagnostic::new(Code::NotBuiltYet, message, at.clone()).hint(hint);
    for (callee, site) in &refusal.calls {
        if let Some(call) = locate(*site).filter(|call| *call != at) {
            diagnostic =
                diagnostic.note(format!("on the way there, `{callee}` is called here"), Some(call));
        }
    }
    session.fail(&[diagnostic])
}
