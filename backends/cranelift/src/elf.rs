//! Writes pieces as a relocatable ELF file, each in a section that the linker may drop.

use crate::{Contents, Piece, RelocationTarget, Visibility, undefined};
use object::write::{Object, Relocation, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};
use rustc_hash::FxHashMap;
use tine_backend::Error;
use tine_targets::Arch;

/// What an object must have in common with those that it is linked with.
#[derive(Clone, Copy, Debug)]
pub struct Flavour {
    pub arch: Arch,
    /// The header's `e_flags`, which name the calling convention on Arm and RISC-V.
    pub flags: u32,
    pub pic: bool,
}

impl Flavour {
    pub fn linux(arch: Arch, pic: bool) -> Flavour {
        let riscv = elf::EF_RISCV_RVC | elf::EF_RISCV_FLOAT_ABI_DOUBLE;
        Flavour { arch, flags: if arch == Arch::Riscv64 { riscv } else { 0 }, pic }
    }
}

pub fn write_object(pieces: &[Piece], flavour: Flavour) -> Result<Vec<u8>, Error> {
    let internal = |error: object::write::Error| Error::Internal(format!("writing ELF: {error}"));
    let architecture = match flavour.arch {
        Arch::X86_64 => Architecture::X86_64,
        Arch::Aarch64 => Architecture::Aarch64,
        Arch::Riscv64 => Architecture::Riscv64,
        Arch::Riscv32 => Architecture::Riscv32,
        Arch::Thumb => Architecture::Arm,
    };
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    object.flags = FileFlags::Elf { os_abi: 0, abi_version: 0, e_flags: flavour.flags };
    // Without this, a linker may make the stack executable.
    object.add_section(vec![], b".note.GNU-stack".to_vec(), SectionKind::Other);

    let mut symbols = FxHashMap::default();
    let mut sections = vec![];
    for piece in pieces {
        let (prefix, kind) = section_for(piece, flavour.pic);
        let name = piece.section.clone().unwrap_or_else(|| format!("{prefix}.{}", piece.name));
        let section = object.add_section(vec![], name.into_bytes(), kind);
        match piece.contents {
            Contents::Zeros(size) => object.append_section_bss(section, size, piece.align),
            _ => object.append_section_data(section, &piece.code.bytes, piece.align),
        };
        let defined = Symbol {
            size: piece.size(),
            kind: if kind == SectionKind::Text { SymbolKind::Text } else { SymbolKind::Data },
            scope: match piece.visibility {
                Visibility::Local => SymbolScope::Compilation,
                Visibility::Hidden => SymbolScope::Linkage,
                Visibility::Exported => SymbolScope::Dynamic,
            },
            section: SymbolSection::Section(section),
            ..reference(&piece.name)
        };
        symbols.insert(piece.name.as_str(), object.add_symbol(defined));
        sections.push(section);
    }
    for name in undefined(pieces) {
        symbols.insert(name, object.add_symbol(reference(name)));
    }
    for (piece, section) in pieces.iter().zip(sections) {
        for relocation in &piece.code.relocations {
            let symbol = match relocation.target {
                RelocationTarget::Symbol(index) => {
                    symbols[piece.code.symbols[index as usize].as_str()]
                }
                RelocationTarget::Inside(offset) => object.add_symbol(Symbol {
                    value: offset.into(),
                    kind: SymbolKind::Label,
                    scope: SymbolScope::Compilation,
                    section: SymbolSection::Section(section),
                    ..reference(".Linside")
                }),
            };
            let flags = RelocationFlags::Elf { r_type: relocation.kind };
            let (offset, addend) = (relocation.offset, relocation.addend);
            let relocation = Relocation { offset, symbol, addend, flags };
            object.add_relocation(section, relocation).map_err(internal)?;
        }
    }
    object.write().map_err(internal)
}

fn section_for(piece: &Piece, pic: bool) -> (&'static str, SectionKind) {
    match piece.contents {
        Contents::Instructions => (".text", SectionKind::Text),
        Contents::Constant if pic && !piece.code.relocations.is_empty() => {
            (".data.rel.ro", SectionKind::ReadOnlyDataWithRel)
        }
        Contents::Constant => (".rodata", SectionKind::ReadOnlyData),
        Contents::Variable => (".data", SectionKind::Data),
        Contents::Unloaded => (".debug", SectionKind::Debug),
        Contents::Zeros(_) => (".bss", SectionKind::UninitializedData),
    }
}

fn reference(name: &str) -> Symbol {
    Symbol {
        name: name.as_bytes().to_vec(),
        value: 0,
        size: 0,
        kind: SymbolKind::Unknown,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}
