//! The text form, which `docs/ir.md` describes. Parsing a module's text gives the module back.

mod parse;
mod parse_body;
mod print;
mod print_body;
mod scanner;

pub use parse::parse;
pub(crate) use print::{instruction, type_name};
pub use scanner::ParseError;

use crate::{Access, AtomicOp, BinaryOp, Combiner, Comparison, ThreadValue, Type, UnaryOp};

/// Something that is written as one fixed word.
trait Word: Copy + PartialEq + 'static {
    const WORDS: &[(Self, &str)];

    fn word(self) -> Option<&'static str> {
        Self::WORDS.iter().find(|(item, _)| *item == self).map(|(_, word)| *word)
    }

    fn from_word(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, known)| *known == word).map(|(item, _)| *item)
    }
}

macro_rules! words {
    ($($ty:ident { $($item:ident $word:literal)* })*) => {$(
        impl Word for $ty {
            const WORDS: &[($ty, &str)] = &[$(($ty::$item, $word)),*];
        }
    )*};
}

words! {
    Type {
        BOOL "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" U8 "u8" U16 "u16" U32 "u32" U64 "u64"
        F32 "f32" F64 "f64" PTR "ptr" SITE "site"
    }
    UnaryOp {
        Not "not" Popcount "popcount" Clz "clz" Ctz "ctz" SwapBytes "swap_bytes" Neg "neg" Abs "abs"
        Sqrt "sqrt" Floor "floor" Ceil "ceil" Trunc "trunc" FastSqrt "fast_sqrt"
    }
    BinaryOp {
        Add "add" Sub "sub" Mul "mul" Div "div" Rem "rem" WrapAdd "wrap_add" WrapSub "wrap_sub"
        WrapMul "wrap_mul" MulHigh "mul_high" And "and" Or "or" Xor "xor" Shl "shl" Shr "shr"
        Rotl "rotl" Rotr "rotr" FastAdd "fast_add" FastSub "fast_sub" FastMul "fast_mul"
        FastDiv "fast_div"
    }
    Comparison { Eq "eq" Ne "ne" Lt "lt" Le "le" Gt "gt" Ge "ge" }
    AtomicOp { Swap "atomic_swap" Add "atomic_add" }
    Combiner { Add "add" Min "min" Max "max" Or "or" }
    ThreadValue {
        Gid "gid" Lid "lid" GroupId "group_id" GroupSize "group_size" GridSize "grid_size"
    }
    Access {
        Shared "shared" Exclusive "exclusive" Out "out" ResultAddress "result_address"
        ResultRegisters "result_registers"
    }
}

/// The length of the name that `text` starts with, if it needs no quotes: words joined by dots.
fn bare_name_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let starts_word =
        |at: usize| bytes.get(at).is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b'_');
    let mut len = 0;
    while starts_word(len)
        || len > 0
            && bytes
                .get(len)
                .is_some_and(|&byte| byte.is_ascii_digit() || byte == b'.' && starts_word(len + 1))
    {
        len += 1;
    }
    len
}
