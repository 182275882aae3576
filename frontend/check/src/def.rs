//! What the checker knows about a definition without reading its body.

use crate::ty::{FnTy, IntTy, Ty};

/// Valid for one `Program`. `Program::path` is the name that is stable between builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DefId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Plain,
    /// Declared with no body in `std.intrinsic`; lowering knows it by name.
    Intrinsic,
    Extern,
    Kernel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    Timer,
    Line(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub inline: bool,
    pub no_inline: bool,
    pub naked: bool,
    pub fast_math: bool,
    pub no_heap: bool,
    pub no_trap: bool,
    pub no_div: bool,
    pub packed: bool,
    pub align: Option<u64>,
    pub stack: Option<u64>,
    pub section: Option<String>,
    pub export: Option<String>,
    pub interrupt: Option<Interrupt>,
    /// For an `extern fn` or `extern static`: its name to the linker.
    pub symbol: Option<String>,
    pub library: Option<String>,
}

/// Of a function. A `const`, a `static` and a `test` have one too, with no parameters.
#[derive(Clone, Debug)]
pub struct Signature {
    pub kind: FunctionKind,
    /// `self` is the first parameter.
    pub ty: FnTy,
    pub param_names: Vec<String>,
    pub variadic: bool,
}

#[derive(Clone, Debug)]
pub struct TypeDef {
    pub shape: Shape,
    /// `drop close`: a function from this type to `Unit`, with the same generics.
    pub drop: Option<DefId>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Record(Vec<Field>),
    Sum(Vec<Variant>),
    /// The variants have no fields.
    Enum(IntTy, Vec<Variant>),
    Bits(IntTy, Vec<BitField>),
}

#[derive(Clone, Debug)]
pub struct Field {
    /// `0`, `1` and so on for a variant's unnamed fields.
    pub name: String,
    pub ty: Ty,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    pub fields: Vec<Field>,
    /// An enum's declared value; a sum's position.
    pub value: i128,
}

#[derive(Clone, Debug)]
pub struct BitField {
    pub name: String,
    /// `Bool`, an integer or an enum.
    pub ty: Ty,
    pub low: u32,
    pub width: u32,
    pub write_one_to_clear: bool,
}

/// Where a call goes once its type arguments are all known.
#[derive(Clone, Debug)]
pub enum Resolved {
    /// A definition with a body (or an intrinsic or `extern fn`), and its own type arguments.
    Direct(DefId, Vec<Ty>),
    /// Through the receiver's table, at this index of `Program::dyn_methods`.
    Dynamic(usize),
}
