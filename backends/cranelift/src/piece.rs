//! Code and data that can be placed anywhere.

use object::elf;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use tine_targets::Arch;

/// One function or global.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    pub name: String,
    pub visibility: Visibility,
    pub contents: Contents,
    pub section: Option<String>,
    pub align: u64,
    pub code: Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    /// To the pieces that were compiled with it.
    Local,
    /// To everything that is linked with it.
    Hidden,
    Exported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contents {
    Instructions,
    Constant,
    Variable,
    /// A variable of this size that starts as zeros, and has no bytes of its own.
    Zeros(u64),
    /// For a debugger. It has a section of its own, which is kept in the file and has no address.
    Unloaded,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Code {
    #[serde(with = "as_bytes")]
    pub bytes: Vec<u8>,
    /// Those that the relocations refer to.
    pub symbols: Vec<String>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    /// ELF's number for it, on the target's architecture.
    pub kind: u32,
    pub target: RelocationTarget,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RelocationTarget {
    /// An index into [`Code::symbols`].
    Symbol(u32),
    /// An offset into the same piece.
    Inside(u32),
}

impl Piece {
    pub fn size(&self) -> u64 {
        match self.contents {
            Contents::Zeros(size) => size,
            _ => self.code.bytes.len() as u64,
        }
    }

    /// The symbols that it refers to.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        self.code.symbols.iter().map(String::as_str)
    }
}

impl Code {
    /// A target for relocations that refer to this symbol.
    pub fn symbol(&mut self, name: impl Into<String>) -> RelocationTarget {
        self.symbols.push(name.into());
        RelocationTarget::Symbol(self.symbols.len() as u32 - 1)
    }

    /// Puts a symbol's address at `offset`.
    pub fn add_address(&mut self, arch: Arch, offset: u64, symbol: &str) {
        let (kind, target) = (Relocation::address_kind(arch), self.symbol(symbol));
        self.relocations.push(Relocation { offset, kind, target, addend: 0 });
    }
}

impl Relocation {
    /// The kind that gives a whole address.
    pub fn address_kind(arch: Arch) -> u32 {
        match arch {
            Arch::X86_64 => elf::R_X86_64_64,
            Arch::Aarch64 => elf::R_AARCH64_ABS64,
            Arch::Riscv64 => elf::R_RISCV_64,
            Arch::Riscv32 => elf::R_RISCV_32,
            Arch::Thumb => elf::R_ARM_ABS32,
        }
    }
}

/// The symbols that these pieces refer to and don't define.
pub fn undefined(pieces: &[Piece]) -> BTreeSet<&str> {
    let defined: FxHashSet<&str> = pieces.iter().map(|piece| piece.name.as_str()).collect();
    pieces.iter().flat_map(Piece::references).filter(|name| !defined.contains(name)).collect()
}

/// Has serde take a `Vec<u8>` in one copy, and not a byte at a time.
pub mod as_bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(<[u8]>::to_vec)
    }
}
