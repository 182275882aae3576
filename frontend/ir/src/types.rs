//! Types and their layout, which is C's on every target.

use cranelift_entity::entity_impl;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Type(u32);
entity_impl!(Type, "t");

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TypeKind {
    /// One byte in memory, 0 or 1.
    Bool,
    Int {
        bits: u8,
        signed: bool,
    },
    Float {
        bits: u8,
    },
    /// An address of anything, code included. It may be null. GPUs have none.
    Ptr,
    /// Names a place in the source, for a trap. An address on a CPU; an index on a GPU.
    Site,
    /// The address of a live place of this type. A `Run` of no elements may have any address.
    Ref(Type),
    /// The elements of a slice: an array with no length, only ever behind a `Ref`.
    Run(Type),
    Array(Type, u64),
    /// `align` is the least alignment asked for, or 1. It may have no fields.
    Record {
        name: String,
        fields: Vec<Type>,
        packed: bool,
        align: u64,
    },
    /// Only the member that was last written, in whole or in part, is read.
    Union(Vec<Type>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Layout {
    size: u64,
    align: u64,
    offsets: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Types {
    pointer_bytes: u64,
    kinds: IndexSet<TypeKind, FxBuildHasher>,
    layouts: Vec<Layout>,
}

impl Type {
    pub const BOOL: Type = Type(0);
    pub const I8: Type = Type(1);
    pub const I16: Type = Type(2);
    pub const I32: Type = Type(3);
    pub const I64: Type = Type(4);
    pub const U8: Type = Type(5);
    pub const U16: Type = Type(6);
    pub const U32: Type = Type(7);
    pub const U64: Type = Type(8);
    pub const F32: Type = Type(9);
    pub const F64: Type = Type(10);
    pub const PTR: Type = Type(11);
    pub const SITE: Type = Type(12);

    pub fn int(bits: u8, signed: bool) -> Type {
        Type(bits.trailing_zeros() - 2 + if signed { 0 } else { 4 })
    }

    /// An integer's width, and whether it is signed.
    pub fn as_int(self) -> Option<(u8, bool)> {
        (1..=8).contains(&self.0).then(|| (8 << ((self.0 - 1) % 4), self.0 <= 4))
    }

    pub fn is_signed(self) -> bool {
        (1..=4).contains(&self.0)
    }

    pub fn is_float(self) -> bool {
        self == Type::F32 || self == Type::F64
    }

    /// The least and greatest value of an integer or of `Bool`.
    pub fn range(self) -> Option<(i128, i128)> {
        match self.as_int() {
            Some((bits, true)) => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Some((bits, false)) => Some((0, (1 << bits) - 1)),
            None => (self == Type::BOOL).then_some((0, 1)),
        }
    }

    /// An integer as [`crate::Op::Const`] holds it: its low bits, with zeros above them.
    pub fn encode(self, value: i128) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.as_int().map_or(64, |(bits, _)| bits)))
    }

    pub fn decode(self, bits: u64) -> i128 {
        match self.as_int() {
            Some((width, true)) => i128::from((bits << (64 - width)) as i64 >> (64 - width)),
            _ => i128::from(bits),
        }
    }
}

impl Types {
    pub fn new(pointer_bytes: u64) -> Types {
        let mut types = Types { pointer_bytes, kinds: IndexSet::default(), layouts: vec![] };
        let integers = [true, false]
            .into_iter()
            .flat_map(|signed| [8, 16, 32, 64].map(|bits| TypeKind::Int { bits, signed }));
        let floats = [32, 64].map(|bits| TypeKind::Float { bits });
        let addresses = [TypeKind::Ptr, TypeKind::Site];
        for kind in [TypeKind::Bool].into_iter().chain(integers).chain(floats).chain(addresses) {
            types.intern(kind);
        }
        types
    }

    pub fn intern(&mut self, kind: TypeKind) -> Type {
        if let Some(index) = self.kinds.get_index_of(&kind) {
            return Type(index as u32);
        }
        self.layouts.push(self.lay_out(&kind));
        Type(self.kinds.insert_full(kind).0 as u32)
    }

    pub fn reference(&mut self, to: Type) -> Type {
        self.intern(TypeKind::Ref(to))
    }

    /// The type of a slice's address.
    pub fn run_reference(&mut self, element: Type) -> Type {
        let run = self.intern(TypeKind::Run(element));
        self.reference(run)
    }

    pub fn record(&mut self, name: &str, fields: Vec<Type>) -> Type {
        self.intern(TypeKind::Record { name: name.into(), fields, packed: false, align: 1 })
    }

    /// Every type comes after those that it mentions.
    pub fn iter(&self) -> impl Iterator<Item = (Type, &TypeKind)> {
        self.kinds.iter().enumerate().map(|(index, kind)| (Type(index as u32), kind))
    }

    pub fn pointer_bytes(&self) -> u64 {
        self.pointer_bytes
    }

    /// The unsigned integer as wide as an address: the type of sizes and of slices' lengths.
    pub fn word(&self) -> Type {
        Type::int(self.pointer_bytes as u8 * 8, false)
    }

    /// Saturates, so that a limit can be checked afterwards.
    pub fn size(&self, ty: Type) -> u64 {
        self.layouts[ty.0 as usize].size
    }

    pub fn align(&self, ty: Type) -> u64 {
        self.layouts[ty.0 as usize].align
    }

    /// Of a record's field or a union's member.
    pub fn offset(&self, ty: Type, field: u32) -> u64 {
        self.layouts[ty.0 as usize].offsets[field as usize]
    }

    /// A size that divides the size and the offset of every scalar in it.
    pub fn smallest_part(&self, ty: Type) -> u64 {
        match self[ty] {
            TypeKind::Record { packed: true, .. } => 1,
            TypeKind::Array(element, _) => self.smallest_part(element),
            _ if self.is_scalar(ty) => self.size(ty),
            _ => self.fields(ty).iter().map(|&it| self.smallest_part(it)).min().unwrap_or(1),
        }
    }

    /// Whether a value can have this type.
    pub fn is_scalar(&self, ty: Type) -> bool {
        ty <= Type::SITE || matches!(self[ty], TypeKind::Ref(_))
    }

    /// A record's fields or a union's members; none for other types.
    pub fn fields(&self, ty: Type) -> &[Type] {
        match &self[ty] {
            TypeKind::Record { fields, .. } | TypeKind::Union(fields) => fields,
            _ => &[],
        }
    }

    pub fn element(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::Array(element, _) | TypeKind::Run(element) => Some(element),
            _ => None,
        }
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::Ref(pointee) => Some(pointee),
            _ => None,
        }
    }

    fn lay_out(&self, kind: &TypeKind) -> Layout {
        let scalar = |size| Layout { size, align: size, offsets: vec![] };
        let round_up = |size: u64, align| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        match kind {
            TypeKind::Bool => scalar(1),
            TypeKind::Int { bits, .. } | TypeKind::Float { bits } => scalar(u64::from(bits / 8)),
            TypeKind::Ptr | TypeKind::Site | TypeKind::Ref(_) => scalar(self.pointer_bytes),
            TypeKind::Run(element) => Layout { size: 0, ..scalar(self.align(*element)) },
            TypeKind::Array(element, len) => Layout {
                size: self.size(*element).saturating_mul(*len),
                ..scalar(self.align(*element))
            },
            TypeKind::Record { fields, packed, align, .. } => {
                let mut layout = Layout { size: 0, align: *align, offsets: vec![] };
                for &field in fields {
                    let align = if *packed { 1 } else { self.align(field) };
                    let offset = round_up(layout.size, align);
                    layout.offsets.push(offset);
                    layout.size = offset.saturating_add(self.size(field));
                    layout.align = layout.align.max(align);
                }
                Layout { size: round_up(layout.size, layout.align), ..layout }
            }
            TypeKind::Union(members) => {
                let align = members.iter().map(|&member| self.align(member)).max().unwrap_or(1);
                let size = members.iter().map(|&member| self.size(member)).max().unwrap_or(0);
                Layout { size: round_up(size, align), align, offsets: vec![0; members.len()] }
            }
        }
    }
}

impl std::ops::Index<Type> for Types {
    type Output = TypeKind;
    fn index(&self, ty: Type) -> &TypeKind {
        &self.kinds[ty.0 as usize]
    }
}
