//! Modules, functions and globals.

use crate::{Block, Constant, Place, Root, Step, Type, Types};
use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    FuncId "f",
    GlobalId "g",
    Value "v",
    Local "l",
    /// Names one scope or loop of a function.
    Label "b",
}

/// A token of a definition. The driver turns it into a file, line and column, so that code
/// doesn't change when lines move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    /// An index into [`Module::definitions`].
    pub definition: u32,
    pub token: u32,
    /// Its scope in [`Module::debug`], or 0.
    pub scope: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    pub types: Types,
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The paths of the definitions that sites are in. The first is empty: no place.
    pub definitions: IndexSet<String, FxBuildHasher>,
    pub runtime: Runtime,
    /// Only with `-g`. No pass that optimises is run on a module that has it.
    pub debug: Option<std::sync::Arc<crate::debug::Debug>>,
}

/// The functions that passes turn operations into. They are absent where traps are returned, or
/// the module never allocates.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Runtime {
    /// `(kind: Ref<Run<U8>>, word, detail: Ref<Run<U8>>, word, site: Ptr)`; never returns.
    pub trap: Option<FuncId>,
    /// `(size: word, align: word, Site) -> Ptr`, null when memory has run out.
    pub allocate: Option<FuncId>,
    /// `(Ptr, size: word, align: word, Site)`.
    pub free: Option<FuncId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    /// Only this program's own code refers to it.
    Internal,
    /// Kept and visible under its name. A function follows the C calling convention.
    Exported,
    /// Defined outside the program, by C, assembly or the linker.
    Imported { library: Option<String> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// The symbol: unique, and the same in every build. It may hold any character but NUL.
    pub name: String,
    pub linkage: Linkage,
    pub signature: Signature,
    pub attributes: Attributes,
    pub site: Site,
    /// `None` if it is imported, or in another unit.
    pub body: Option<Body>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub params: Vec<Param>,
    pub result: Option<Type>,
    /// The target's C convention, in which small integers are extended.
    pub c_convention: bool,
    /// How many of `params` come before a C function's `...`.
    pub fixed_params: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Param {
    pub ty: Type,
    pub access: Access,
}

/// What is known of the place behind a `Ref` parameter while the call lasts. Only the place
/// itself is meant, not what pointers inside it lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    /// Nothing, or it is no `Ref`.
    Unknown,
    /// Nothing changes it.
    Shared,
    /// It is reached only through this parameter.
    Exclusive,
    /// As `Exclusive`, and it is written before it is read: a result.
    Out,
    /// As `Out`, for a record that C returns through a hidden address. Only a first parameter.
    ResultAddress,
    /// As `Out`, for a record of scalars that C returns in a register each: no address is passed.
    /// Only a first parameter.
    ResultRegisters,
}

impl Access {
    pub fn is_c_result(self) -> bool {
        matches!(self, Access::ResultAddress | Access::ResultRegisters)
    }
}

impl Signature {
    /// The record that comes back in registers, if one does.
    pub fn result_registers(&self, types: &Types) -> Option<Type> {
        types.pointee(self.params.first().filter(|it| it.access == Access::ResultRegisters)?.ty)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attributes {
    pub no_inline: bool,
    pub never_returns: bool,
    /// Seldom called: on the way out of a trap, or to move a list to another cell.
    pub cold: bool,
    /// It [gives a list room](crate::list) for more elements of this size.
    pub grows: Option<u64>,
    /// No prologue: the body is one `Asm` with no register operands, then `Unreachable`.
    pub naked: bool,
    /// Part of `std` or of a board's support.
    pub library: bool,
    pub section: Option<String>,
    pub align: Option<u64>,
    /// The stack that assembly or foreign code uses, as declared.
    pub stack: Option<u64>,
    pub interrupt: Option<Interrupt>,
    pub kernel: Option<Kernel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interrupt {
    Timer,
    Line(u32),
}

/// A kernel's body runs once for each thread of the grid, and for no thread beyond it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// The group's size on each of the grid's axes.
    pub group: Vec<u32>,
    /// In the source's order. A slice is two parameters, its `Ref<Run>` and its length; an
    /// aggregate is one `Ref`; a scalar is itself.
    pub param_names: Vec<String>,
    /// Has the kernel's parameters and then an `Out` `Ref<Array<I64, 3>>`. It checks `pre`, and
    /// writes the thread count on each axis. A launch in Tine has done both already.
    pub prepare: FuncId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub params: Vec<Value>,
    pub values: PrimaryMap<Value, Type>,
    /// Each lasts for the whole call, and holds nothing until it is written.
    pub locals: PrimaryMap<Local, LocalInfo>,
    pub label_count: u32,
    /// Never runs off its end.
    pub block: Block,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalInfo {
    pub ty: Type,
    /// The source's name for it.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    /// The symbol, as for a function.
    pub name: String,
    pub linkage: Linkage,
    pub ty: Type,
    pub mutable: bool,
    /// `None` if it is imported, or in another unit.
    pub value: Option<Constant>,
    pub section: Option<String>,
    /// At least the type's own.
    pub align: u64,
}

impl Site {
    pub const NONE: Site = Site { definition: 0, token: 0, scope: 0 };
}

impl Param {
    pub fn plain(ty: Type) -> Param {
        Param { ty, access: Access::Unknown }
    }
}

impl Function {
    /// An internal function, with no body yet.
    pub fn new(name: String, signature: Signature) -> Function {
        Function {
            name,
            linkage: Linkage::Internal,
            signature,
            attributes: Attributes::default(),
            site: Site::NONE,
            body: None,
        }
    }
}

impl Body {
    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }
}

impl Module {
    pub fn new(pointer_bytes: u64) -> Module {
        Module {
            types: Types::new(pointer_bytes),
            functions: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            definitions: [String::new()].into_iter().collect(),
            runtime: Runtime::default(),
            debug: None,
        }
    }

    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }

    pub fn root_type(&self, body: &Body, root: Root) -> Type {
        match root {
            Root::Local(local) => body.locals[local].ty,
            Root::Global(global) => self.globals[global].ty,
            Root::Deref(address) => {
                self.types.pointee(body.values[address]).expect("only a `Ref` is dereferenced")
            }
        }
    }

    pub fn place_type(&self, body: &Body, place: &Place) -> Type {
        place.path.iter().fold(self.root_type(body, place.root), |ty, step| match step {
            Step::Field(index) => self.types.fields(ty)[*index as usize],
            Step::Index(_) => self.types.element(ty).expect("only arrays and runs are indexed"),
        })
    }
}
