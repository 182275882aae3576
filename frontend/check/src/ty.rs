//! Types. They are interned, so a `Ty` is one word and compares by address.

use crate::def::DefId;
use internment::Intern;
use std::sync::LazyLock;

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
    /// The definition is a function from the base type to `Bool`, here with its type arguments.
    Refined(Ty, DefId, Vec<Ty>),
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
    pub fn range(self, pointer_bits: u32) -> std::ops::RangeInclusive<i128> {
        let bits = self.bits(pointer_bits);
        if self.is_signed() {
            -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
        } else {
            0..=(1 << bits) - 1
        }
    }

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

macro_rules! common_types {
    ($($name:ident = $kind:expr,)*) => {$(
        pub fn $name() -> Ty {
            static INTERNED: LazyLock<Ty> = LazyLock::new(|| Ty::new($kind));
            *INTERNED
        }
    )*};
}

impl Ty {
    pub fn new(kind: TyKind) -> Ty {
        Ty(Intern::new(kind))
    }

    pub fn kind(self) -> &'static TyKind {
        self.0.as_ref()
    }

    common_types! {
        unit = TyKind::Tuple(vec![]),
        bool = TyKind::Bool,
        never = TyKind::Never,
        error = TyKind::Error,
        int = TyKind::Int(IntTy::I64),
        byte = TyKind::Int(IntTy::U8),
        f64 = TyKind::Float(FloatTy::F64),
    }

    pub fn named(def: DefId, args: Vec<Ty>) -> Ty {
        Ty::new(TyKind::Named(def, args))
    }

    pub fn slice(element: Ty, mutable: bool) -> Ty {
        Ty::new(TyKind::Slice { element, mutable })
    }

    pub fn array(element: Ty, len: usize) -> Ty {
        Ty::new(TyKind::Array(element, Ty::new(TyKind::Const(len as i64))))
    }

    /// `Param(0)` and so on: a definition's generics as it sees them itself.
    pub fn params(count: usize) -> Vec<Ty> {
        (0..count as u32).map(|index| Ty::new(TyKind::Param(index))).collect()
    }

    /// Without the refinements at its top.
    pub fn unrefined(self) -> Ty {
        match self.kind() {
            TyKind::Refined(base, ..) => base.unrefined(),
            _ => self,
        }
    }

    /// Of a block, a `Proc` or an `extern fn` value.
    pub fn function(self) -> Option<&'static FnTy> {
        match self.kind() {
            TyKind::Block(it) | TyKind::Proc(it) | TyKind::ExternFn(it) => Some(it),
            _ => None,
        }
    }

    /// A slice, a block or a sequence: what can't be stored.
    pub fn is_borrow(self) -> bool {
        matches!(self.unrefined().kind(), TyKind::Slice { .. } | TyKind::Block(_) | TyKind::Seq(_))
    }

    /// Whether `test` holds for this type or any inside it.
    pub fn any(self, test: &mut dyn FnMut(Ty) -> bool) -> bool {
        if test(self) {
            return true;
        }
        let mut inside = |ty: &Ty| ty.any(test);
        match self.kind() {
            TyKind::Tuple(items) | TyKind::Named(_, items) | TyKind::Dyn(_, items) => {
                items.iter().any(inside)
            }
            TyKind::Array(element, len) => inside(element) || inside(len),
            TyKind::Slice { element: it, .. } | TyKind::Ptr(it) | TyKind::Seq(it) => inside(it),
            TyKind::Refined(base, _, args) => inside(base) || args.iter().any(inside),
            TyKind::Block(it) | TyKind::Proc(it) | TyKind::ExternFn(it) => {
                let params = it.params.iter().map(|param| &param.ty);
                params.chain([&it.result]).chain(&it.effects.fails).any(inside)
            }
            _ => false,
        }
    }

    pub fn has_error(self) -> bool {
        self.any(&mut |ty| matches!(ty.kind(), TyKind::Error))
    }

    pub fn has_params(self) -> bool {
        self.any(&mut |ty| matches!(ty.kind(), TyKind::Param(_)))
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
            TyKind::Refined(base, test, args) => {
                let args = all(args);
                TyKind::Refined(change(*base), *test, args)
            }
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
            _ if !self.has_params() => self,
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
