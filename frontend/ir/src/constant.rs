//! The first contents of a global.

use crate::{FuncId, GlobalId, Type, Types};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Constant {
    /// Of any type.
    Zero,
    /// As [`crate::Op::Const`] holds it.
    Scalar(u64),
    /// An array of `U8`.
    Bytes(Vec<u8>),
    /// Every element of an array, or field of a record.
    Aggregate(Vec<Constant>),
    /// One member of a union.
    Member(u32, Box<Constant>),
    Address(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol {
    Function(FuncId),
    Global(GlobalId),
}

/// A constant as little-endian bytes, with zeros for padding and where addresses go.
#[derive(Clone, Debug, Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub addresses: Vec<(u64, Symbol)>,
}

impl Constant {
    pub fn is_zero(&self) -> bool {
        match self {
            Constant::Zero => true,
            Constant::Scalar(bits) => *bits == 0,
            Constant::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            Constant::Aggregate(parts) => parts.iter().all(Constant::is_zero),
            Constant::Member(_, member) => member.is_zero(),
            Constant::Address(_) => false,
        }
    }

    pub fn each_symbol(&self, visit: &mut dyn FnMut(Symbol)) {
        match self {
            Constant::Aggregate(parts) => parts.iter().for_each(|part| part.each_symbol(visit)),
            Constant::Member(_, member) => member.each_symbol(visit),
            Constant::Address(symbol) => visit(*symbol),
            Constant::Zero | Constant::Scalar(_) | Constant::Bytes(_) => {}
        }
    }

    pub fn image(&self, ty: Type, types: &Types) -> Image {
        let mut image = Image { bytes: vec![0; types.size(ty) as usize], addresses: vec![] };
        self.write(ty, types, 0, &mut image);
        image
    }

    fn write(&self, ty: Type, types: &Types, at: u64, image: &mut Image) {
        let mut put =
            |bytes: &[u8]| image.bytes[at as usize..][..bytes.len()].copy_from_slice(bytes);
        match self {
            Constant::Zero => {}
            Constant::Scalar(bits) => put(&bits.to_le_bytes()[..types.size(ty) as usize]),
            Constant::Bytes(bytes) => put(bytes),
            Constant::Address(symbol) => image.addresses.push((at, *symbol)),
            Constant::Member(index, member) => {
                member.write(types.fields(ty)[*index as usize], types, at, image);
            }
            Constant::Aggregate(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    let (part_type, offset) = match types.element(ty) {
                        Some(element) => (element, types.size(element) * index as u64),
                        None => (types.fields(ty)[index], types.offset(ty, index as u32)),
                    };
                    part.write(part_type, types, at + offset, image);
                }
            }
        }
    }
}
