//! How a type looks to the C that calls a library. The header and the entry points both follow it.

use rustc_hash::FxHashSet;
use tine_check::Program;
use tine_check::def::{DefId, Field, Shape};
use tine_check::ty::{FloatTy, FnTy, IntTy, Ty, TyKind};

/// Past this, a generic type is taken to grow without end.
const DEPTH_LIMIT: usize = 64;

/// The types inside it keep their refinements.
#[derive(Clone)]
pub enum Form {
    /// It has no bytes, and is left out.
    Unit,
    Bool,
    /// An integer, or a `bits` type.
    Int(IntTy),
    Float(FloatTy),
    Pointer(Ty),
    /// An `extern fn` of numbers and pointers.
    Callback(&'static FnTy),
    /// An enum, or a sum whose variants have no fields.
    Enum(IntTy, Vec<(String, i128)>),
    Array(Ty, u64),
    Slice {
        element: Ty,
        mutable: bool,
    },
    /// A tuple's fields are named by position.
    Record(Fields),
    /// A tag that counts from zero, then a union of the variants.
    Sum(IntTy, Vec<(String, Fields)>),
    /// `{owner, data, len}`, as in Tine.
    Text,
    List(Ty),
    /// A pointer to what C can't see into: an opaque type, one with `drop`, or a boxed one.
    Handle,
}

pub type Fields = Vec<(String, Ty)>;

/// What an entry point takes for a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Omitted,
    /// A scalar, with a `Bool` as a byte.
    Value,
    /// A pointer to elements, and their number.
    Run,
    Address,
}

impl Form {
    /// `None` if C has no form for it. What is inside it may still have none.
    pub fn of(program: &Program, ty: Ty) -> Option<Form> {
        let ty = ty.unrefined();
        let form = match ty.kind() {
            TyKind::Never => Form::Unit,
            TyKind::Bool => Form::Bool,
            TyKind::Int(int) => Form::Int(*int),
            TyKind::Float(float) => Form::Float(*float),
            TyKind::Ptr(pointee) => Form::Pointer(*pointee),
            TyKind::ExternFn(function) if takes_scalars(function) => Form::Callback(function),
            TyKind::Tuple(items) => Form::Record(
                items.iter().enumerate().map(|(at, &it)| (at.to_string(), it)).collect(),
            ),
            TyKind::Array(element, len) => match len.kind() {
                TyKind::Const(len @ 1..) => Form::Array(*element, *len as u64),
                _ => return None,
            },
            &TyKind::Slice { element, mutable } => Form::Slice { element, mutable },
            TyKind::Named(def, _) if *def == program.lang().str => Form::Text,
            TyKind::Named(def, args) if *def == program.lang().list => Form::List(args[0]),
            TyKind::Named(def, _) if program.module_of(*def) == "std.sync" => return None,
            TyKind::Named(def, _) if is_hidden(program, *def) => Form::Handle,
            TyKind::Named(def, _) if !program.is_std(*def) && is_boxed(program, ty) => Form::Handle,
            TyKind::Named(def, args) => declared_form(program, *def, args),
            _ => return None,
        };
        let is_empty = |ty: Ty| matches!(Form::of(program, ty), Some(Form::Unit));
        match &form {
            Form::Record(fields) if fields.iter().all(|(_, field)| is_empty(*field)) => {
                let is_aligned = matches!(ty.kind(), TyKind::Named(def, _) if program.attributes(*def).align.is_some());
                (!is_aligned).then_some(Form::Unit)
            }
            Form::Array(element, _) | Form::Slice { element, .. } if is_empty(*element) => None,
            _ => Some(form),
        }
    }

    /// The types directly inside it.
    pub fn parts(&self) -> Vec<Ty> {
        match self {
            Form::Array(element, _) | Form::Slice { element, .. } | Form::List(element) => {
                vec![*element]
            }
            Form::Record(fields) => fields.iter().map(|field| field.1).collect(),
            Form::Sum(_, variants) => variants.iter().flat_map(|it| &it.1).map(|it| it.1).collect(),
            _ => vec![],
        }
    }

    /// A type and all that C sees inside it, or else the part that has no form.
    pub fn all_in(program: &Program, ty: Ty) -> Result<Vec<(Ty, Form)>, Ty> {
        let (mut found, mut seen, mut pending) = (vec![], FxHashSet::default(), vec![(ty, 0)]);
        while let Some((part, depth)) = pending.pop() {
            if depth > DEPTH_LIMIT {
                return Err(ty);
            }
            if !seen.insert(part) {
                continue;
            }
            let form = Form::of(program, part).ok_or(part)?;
            let is_packed = matches!(part.unrefined().kind(), TyKind::Named(def, _) if program.attributes(*def).packed);
            let is_refused = match form {
                Form::List(element) => matches!(Form::of(program, element), Some(Form::Unit)),
                Form::Record(_) if is_packed => {
                    form.parts().into_iter().any(|field| Form::is_owned(program, field))
                }
                _ => false,
            };
            if is_refused {
                return Err(part);
            }
            pending.extend(form.parts().into_iter().map(|inner| (inner, depth + 1)));
            found.push((part, form));
        }
        Ok(found)
    }

    /// Whether a value that C is given must be freed.
    pub fn is_owned(program: &Program, ty: Ty) -> bool {
        Form::of(program, ty).is_some_and(|form| {
            matches!(form, Form::Text | Form::List(_) | Form::Handle)
                || form.parts().into_iter().any(|part| Form::is_owned(program, part))
        })
    }

    /// For a type whose form is `Unit`: whether it has no values.
    pub fn holds_never(program: &Program, ty: Ty) -> bool {
        let parts = match ty.unrefined().kind() {
            TyKind::Never => return true,
            TyKind::Tuple(items) => items.clone(),
            TyKind::Named(def, args) => declared_form(program, *def, args).parts(),
            _ => vec![],
        };
        parts.into_iter().any(|part| Form::holds_never(program, part))
    }

    pub fn passing(&self, by_mut_ref: bool) -> Passing {
        match self {
            Form::Unit => Passing::Omitted,
            Form::Slice { .. } => Passing::Run,
            Form::Handle => Passing::Value,
            _ if by_mut_ref => Passing::Address,
            Form::Text | Form::List(_) => Passing::Run,
            Form::Array(..) | Form::Record(_) | Form::Sum(..) => Passing::Address,
            _ => Passing::Value,
        }
    }
}

fn takes_scalars(function: &FnTy) -> bool {
    let is_scalar = |ty: Ty| {
        matches!(ty.kind(), TyKind::Int(_) | TyKind::Float(_) | TyKind::Bool | TyKind::Ptr(_))
    };
    function.params.iter().all(|param| !param.by_mut_ref && is_scalar(param.ty))
        && (function.result == Ty::unit() || is_scalar(function.result))
}

fn is_hidden(program: &Program, def: DefId) -> bool {
    program.is_opaque(def) || program.type_def(def).drop.is_some()
}

/// Whether it contains itself with no list or handle in between.
fn is_boxed(program: &Program, whole: Ty) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![(whole, 0)]);
    while let Some((ty, depth)) = pending.pop() {
        let parts = match ty.kind() {
            TyKind::Tuple(items) => items.clone(),
            TyKind::Array(element, _) => vec![*element],
            TyKind::Named(def, _) if is_hidden(program, *def) => vec![],
            TyKind::Named(def, args) => declared_form(program, *def, args).parts(),
            _ => vec![],
        };
        for part in parts.into_iter().map(Ty::unrefined) {
            if part == whole || depth > DEPTH_LIMIT {
                return true;
            }
            pending.extend(seen.insert(part).then_some((part, depth + 1)));
        }
    }
    false
}

fn declared_form(program: &Program, def: DefId, args: &[Ty]) -> Form {
    let all = |fields: &[Field]| {
        fields.iter().map(|field| (field.name.clone(), field.ty.substitute(args))).collect()
    };
    let (tag, variants) = match &program.type_def(def).shape {
        Shape::Record(fields) => return Form::Record(all(fields)),
        Shape::Bits(int, _) => return Form::Int(*int),
        Shape::Enum(int, variants) => (*int, variants),
        Shape::Sum(variants) if variants.len() <= 256 => (IntTy::U8, variants),
        Shape::Sum(variants) => (IntTy::U32, variants),
    };
    if variants.iter().all(|variant| variant.fields.is_empty()) {
        return Form::Enum(tag, variants.iter().map(|it| (it.name.clone(), it.value)).collect());
    }
    Form::Sum(tag, variants.iter().map(|it| (it.name.clone(), all(&it.fields))).collect())
}
