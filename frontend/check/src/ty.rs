//! Types. They are interned, so a `Ty` is one word and compares by address.

use crate::def::DefId;
use internment::Intern;

/// Hashes by address: never let the order of a hash map keyed by types reach the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(Intern<TyKind>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntTy {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Isize,
    Usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatTy {
    F32,
    F64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TyKind {
    Int(IntTy),
    Float(FloatTy),
    Bool,
    Never,
    /// `Unit` is the empty tuple.
    Tuple(Vec<Ty>),
    /// The length is a `Const` or a `Param`.
    Array(Ty, Ty),
    Slice {
        element: Ty,
        mutable: bool,
    },
    /// A record, sum, enum or `bits` type, with its arguments. `Str`, `List` and `Opt` are these.
    Named(DefId, Vec<Ty>),
    Ptr(Ty),
    /// The definition is a function from the base type to `Bool`.
    Refined(Ty, DefId),
    /// `fn(A) -> B`.
    Block(FnTy),
    Proc(FnTy),
    ExternFn(FnTy),
    Seq(Ty),
    /// A trait, with its arguments after `Self`.
    Dyn(DefId, Vec<Ty>),
    /// An index into the generics in scope: the enclosing trait's or impl's come first, and a
    /// trait's first is `Self`.
    Param(u32),
    /// The argument for a `const` parameter.
    Const(i64),
    /// Only while a body is being checked.
    Infer(u32),
    /// An error has been reported already.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParamTy {
    pub ty: Ty,
    /// `&mut T`. A `&mut [T]` is a mutable `Slice` instead.
    pub by_mut_ref: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FnTy {
    pub params: Vec<ParamTy>,
    pub result: Ty,
    pub effects: Effects,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects {
    /// One bit for each effect other than `fail`.
    pub plain: u16,
    /// The `E` of each `fail[E]`. Function types that unify list them in the same order.
    pub fails: Vec<Ty>,
}

impl IntTy {
    pub fn is_signed(self) -> bool {
        matches!(self, IntTy::I8 | IntTy::I16 | IntTy::I32 | IntTy::I64 | IntTy::Isize)
    }

    pub fn bits(self, pointer_bits: u32) -> u32 {
        match self {
            IntTy::I8 | IntTy::U8 => 8,
            IntTy::I16 | IntTy::U16 => 16,
            IntTy::I32 | IntTy::U32 => 32,
            IntTy::I64 | IntTy::U64 => 64,
            IntTy::Isize | IntTy::Usize => pointer_bits,
        }
    }
}

impl Ty {
    pub fn new(kind: TyKind) -> Ty {
        Ty(Intern::new(kind))
    }

    pub fn kind(self) -> &'static TyKind {
        self.0.as_ref()
    }

    pub fn unit() -> Ty {
        Ty::new(TyKind::Tuple(vec![]))
    }

    /// Rebuilds this type with `change` applied to each type directly inside it.
    pub fn map_children(self, change: &mut dyn FnMut(Ty) -> Ty) -> Ty {
        let mut all = |types: &[Ty]| types.iter().map(|&ty| change(ty)).collect();
        Ty::new(match self.kind() {
            TyKind::Tuple(items) => TyKind::Tuple(all(items)),
            TyKind::Named(def, args) => TyKind::Named(*def, all(args)),
            TyKind::Dyn(def, args) => TyKind::Dyn(*def, all(args)),
            TyKind::Array(element, len) => TyKind::Array(change(*element), change(*len)),
            TyKind::Slice { element, mutable } => {
                TyKind::Slice { element: change(*element), mutable: *mutable }
            }
            TyKind::Ptr(pointee) => TyKind::Ptr(change(*pointee)),
            TyKind::Refined(base, test) => TyKind::Refined(change(*base), *test),
            TyKind::Seq(element) => TyKind::Seq(change(*element)),
            TyKind::Block(function) => TyKind::Block(function.map(change)),
            TyKind::Proc(function) => TyKind::Proc(function.map(change)),
            TyKind::ExternFn(function) => TyKind::ExternFn(function.map(change)),
            TyKind::Int(_)
            | TyKind::Float(_)
            | TyKind::Bool
            | TyKind::Never
            | TyKind::Param(_)
            | TyKind::Const(_)
            | TyKind::Infer(_)
            | TyKind::Error => return self,
        })
    }

    pub fn substitute(self, args: &[Ty]) -> Ty {
        match self.kind() {
            TyKind::Param(index) => args[*index as usize],
            _ => self.map_children(&mut |child| child.substitute(args)),
        }
    }
}

impl FnTy {
    pub fn map(&self, change: &mut dyn FnMut(Ty) -> Ty) -> FnTy {
        FnTy {
            params: self.params.iter().map(|p| ParamTy { ty: change(p.ty), ..*p }).collect(),
            result: change(self.result),
            effects: Effects {
                plain: self.effects.plain,
                fails: self.effects.fails.iter().map(|&error| change(error)).collect(),
            },
        }
    }
}
