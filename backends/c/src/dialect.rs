//! How each language spells its numbers.

use tine_ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    C11,
    OpenCl,
    Metal,
}

/// The ends of helpers' names, with the types that they stand for.
const SUFFIXES: [(&str, Type); 12] = [
    ("bool", Type::BOOL),
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("u8", Type::U8),
    ("u16", Type::U16),
    ("u32", Type::U32),
    ("u64", Type::U64),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("ptr", Type::PTR),
];

/// Of any scalar.
pub fn suffix(ty: Type) -> &'static str {
    SUFFIXES.iter().find(|(_, it)| *it == ty).map_or("ptr", |(suffix, _)| suffix)
}

pub fn from_suffix(suffix: &str) -> Option<Type> {
    SUFFIXES.iter().find(|(it, _)| *it == suffix).map(|&(_, ty)| ty)
}

/// The unsigned type in which an integer's bits are worked on: one that is never promoted to `int`.
pub fn working(ty: Type) -> Type {
    if matches!(ty, Type::I64 | Type::U64) { Type::U64 } else { Type::U32 }
}

impl Dialect {
    pub fn is_gpu(self) -> bool {
        self != Dialect::C11
    }

    /// Any address is a `void *`.
    pub fn scalar(self, ty: Type) -> &'static str {
        let (standard, opencl) = match ty {
            Type::BOOL => ("bool", "bool"),
            Type::I8 => ("int8_t", "char"),
            Type::I16 => ("int16_t", "short"),
            Type::I32 => ("int32_t", "int"),
            Type::I64 => ("int64_t", "long"),
            Type::U8 => ("uint8_t", "uchar"),
            Type::U16 => ("uint16_t", "ushort"),
            Type::U32 => ("uint32_t", "uint"),
            Type::U64 => ("uint64_t", "ulong"),
            Type::F32 => ("float", "float"),
            // Metal has no doubles, so the passes leave only their bits.
            Type::F64 if self == Dialect::Metal => ("uint64_t", "ulong"),
            Type::SITE if self.is_gpu() => ("uint64_t", "ulong"),
            Type::F64 => ("double", "double"),
            _ => ("void *", "void *"),
        };
        if self == Dialect::OpenCl { opencl } else { standard }
    }

    /// A literal whose type, once promoted, is that of a variable of `ty`.
    pub fn integer(self, ty: Type, value: i128) -> String {
        let long = if self.is_gpu() { "L" } else { "LL" };
        let ending = match ty {
            Type::U32 => "u".into(),
            Type::I64 => long.into(),
            Type::U64 => format!("U{long}"),
            _ => String::new(),
        };
        let is_least = ty.is_signed() && ty.range().is_some_and(|(least, _)| value == least);
        if is_least && matches!(ty, Type::I32 | Type::I64) {
            format!("({}{ending} - 1)", value + 1)
        } else if value > 0xffff && !ty.is_signed() && value % 10_000 != 0 {
            format!("{value:#x}{ending}")
        } else {
            format!("{value}{ending}")
        }
    }

    /// The address space of a buffer, of group memory and of a constant.
    pub fn spaces(self) -> [&'static str; 3] {
        match self {
            Dialect::C11 => ["", "", "static const"],
            Dialect::OpenCl => ["__global", "__local", "__constant"],
            Dialect::Metal => ["device", "threadgroup", "constant"],
        }
    }
}
