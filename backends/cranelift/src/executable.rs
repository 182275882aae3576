//! Links pieces into a static executable for Linux.

use crate::{Contents, Flavour, Piece, Visibility, relocate};
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;
use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Range;
use tine_backend::Error;
use tine_targets::Arch;

const START: &str = "_start";
const BASE_ADDRESS: u64 = 0x40_0000;

/// In the order that they are laid out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Constant,
    Instructions,
    Variable,
    Zeros,
    Unloaded,
}

struct Section<'a> {
    kind: Kind,
    name: &'a str,
    /// Indices of pieces.
    members: Vec<usize>,
    align: u64,
    size: u64,
    offset: u64,
    address: u64,
}

/// What the start of the program reaches.
struct Reached {
    start: usize,
    /// For each piece that is reached, where its references are in `targets`.
    references: Vec<Option<Range<usize>>>,
    /// Indices of pieces.
    targets: Vec<u32>,
}

/// Leaves out what `_start` doesn't reach, and keeps the rest in order. `is_named` chooses the
/// pieces that have symbols.
pub fn write_executable(
    pieces: &[impl Borrow<Piece>],
    arch: Arch,
    is_named: impl Fn(&Piece) -> bool,
) -> Result<Vec<u8>, Error> {
    let pieces: Vec<&Piece> = pieces.iter().map(Borrow::borrow).collect();
    let reached = reach(&pieces)?;
    let mut addresses = vec![0; pieces.len()];
    let mut sections = gather(&pieces, &reached, &mut addresses);

    let mut file = vec![];
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    let loaded = sections.partition_point(|section| section.kind != Kind::Unloaded);
    let loads = sections[..loaded].chunk_by(Section::shares_segment).count();
    writer.reserve_program_headers(loads as u32 + 1);
    let segments = place(&mut sections[..loaded], arch, &mut writer);
    for section in &mut sections[loaded..] {
        section.offset = writer.reserve(section.size as usize, 1) as u64;
    }
    let mut names = vec![];
    let mut symbols = vec![];
    for section in &sections {
        section.members.iter().for_each(|&member| addresses[member] += section.address);
        names.push(writer.add_section_name(section.name.as_bytes()));
        let index = writer.reserve_section_index();
        let members = section.members.iter().filter(|_| section.kind != Kind::Unloaded);
        for &member in members.filter(|&&member| is_named(pieces[member])) {
            writer.reserve_symbol_index(Some(index));
            let name = writer.add_string(pieces[member].name.as_bytes());
            let (name, section) = (Some(name), Some(index));
            symbols.push(Sym { name, section, ..symbol(pieces[member], addresses[member]) });
        }
    }
    // Local symbols must come first.
    symbols.sort_by_key(|symbol| symbol.st_info >> 4);
    let locals = symbols.partition_point(|symbol| symbol.st_info >> 4 == elf::STB_LOCAL);
    if !symbols.is_empty() {
        writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab();
    }
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = file_header(arch, addresses[reached.start]);
    writer
        .write_file_header(&header)
        .map_err(|it| Error::Internal(format!("writing ELF: {it}")))?;
    writer.write_align_program_headers();
    segments.iter().for_each(|segment| writer.write_program_header(segment));
    let in_file = || sections.iter().filter(|section| section.kind != Kind::Zeros);
    in_file().for_each(|section| writer.pad_until((section.offset + section.size) as usize));
    writer.write_null_symbol();
    symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for (section, name) in sections.iter().zip(names) {
        writer.write_section_header(&SectionHeader { name: Some(name), ..section.header() });
    }
    writer.write_symtab_section_header(locals as u32 + 1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();

    for section in in_file() {
        for &member in &section.members {
            let address = addresses[member];
            let bytes = &mut file[(section.offset + address - section.address) as usize..];
            let references = reached.references[member].clone().unwrap_or_default();
            let targets = &reached.targets[references];
            let find = |index: usize| Some(addresses[targets[index] as usize]);
            relocate::copy(pieces[member], arch, bytes, address, find)?;
        }
    }
    Ok(file)
}

fn reach(pieces: &[&Piece]) -> Result<Reached, Error> {
    let mut by_name = FxHashMap::with_capacity_and_hasher(pieces.len(), Default::default());
    for (piece, index) in pieces.iter().zip(0u32..) {
        if by_name.insert(&*piece.name, index).is_some() {
            let message = format!("the symbol `{}` is defined twice", piece.name);
            return Err(Error::Rejected { message, site: tine_ir::Site::NONE });
        }
    }
    let find = |name: &str| by_name.get(name).copied().ok_or_else(|| relocate::undefined(name));
    let mut targets = vec![find(START)?];
    let unloaded = pieces.iter().zip(0..).filter(|(piece, _)| piece.contents == Contents::Unloaded);
    targets.extend(unloaded.map(|(_, index): (_, u32)| index));
    let mut references = vec![None; pieces.len()];
    // The list of targets is also the queue of pieces to visit.
    let mut visited = 0;
    while let Some(index) = targets.get(visited).map(|&index| index as usize) {
        visited += 1;
        if references[index].is_none() {
            let first = targets.len();
            for name in pieces[index].references() {
                targets.push(find(name)?);
            }
            references[index] = Some(first..targets.len());
        }
    }
    Ok(Reached { start: targets[0] as usize, references, targets })
}

/// Puts each piece into a section, and its offset there into `offsets`.
fn gather<'a>(pieces: &[&'a Piece], reached: &Reached, offsets: &mut [u64]) -> Vec<Section<'a>> {
    let mut sections = BTreeMap::new();
    for (index, piece) in pieces.iter().enumerate() {
        if reached.references[index].is_none() {
            continue;
        }
        let (kind, usual_name) = match piece.contents {
            Contents::Constant => (Kind::Constant, ".rodata"),
            Contents::Instructions => (Kind::Instructions, ".text"),
            Contents::Variable => (Kind::Variable, ".data"),
            Contents::Zeros(_) => (Kind::Zeros, ".bss"),
            Contents::Unloaded => (Kind::Unloaded, ".debug"),
        };
        let own_name = piece.section.as_deref();
        let section = sections.entry((kind, own_name)).or_insert_with(|| {
            let name = own_name.unwrap_or(usual_name);
            Section { kind, name, members: vec![], align: 1, size: 0, offset: 0, address: 0 }
        });
        offsets[index] = section.size.next_multiple_of(piece.align);
        section.size = offsets[index] + piece.size();
        section.align = section.align.max(piece.align);
        section.members.push(index);
    }
    sections.into_values().collect()
}

/// Gives each section its offset and address. Segments share no page in memory, and need no
/// padding in the file.
fn place(sections: &mut [Section], arch: Arch, writer: &mut Writer) -> Vec<ProgramHeader> {
    // The largest that the architecture's kernels use.
    let page: u64 = if arch == Arch::Aarch64 { 64 << 10 } else { 4 << 10 };
    let mut segments = vec![];
    let mut end = BASE_ADDRESS;
    for sections in sections.chunk_by_mut(Section::shares_segment) {
        let align = sections.iter().map(|section| section.align).max().unwrap_or(1);
        let offset = (writer.reserved_len() as u64).next_multiple_of(align.min(page));
        let start = end.next_multiple_of(page.max(align)) + offset % page;
        let (mut size, mut file_size) = (0u64, 0);
        for section in sections.iter_mut() {
            size = size.next_multiple_of(section.align);
            (section.offset, section.address) = (offset + size, start + size);
            size += section.size;
            if section.kind != Kind::Zeros {
                file_size = size;
                writer.reserve_until((offset + size) as usize);
            }
        }
        end = start + size;
        segments.push(ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: sections[0].permissions(),
            p_offset: offset,
            p_vaddr: start,
            p_paddr: start,
            p_filesz: file_size,
            p_memsz: size,
            p_align: page,
        });
    }
    segments.push(ProgramHeader {
        p_type: elf::PT_GNU_STACK,
        p_flags: elf::PF_R | elf::PF_W,
        p_offset: 0,
        p_vaddr: 0,
        p_paddr: 0,
        p_filesz: 0,
        p_memsz: 0,
        p_align: 16,
    });
    segments
}

impl Section<'_> {
    fn permissions(&self) -> u32 {
        match self.kind {
            Kind::Constant | Kind::Unloaded => elf::PF_R,
            Kind::Instructions => elf::PF_R | elf::PF_X,
            Kind::Variable | Kind::Zeros => elf::PF_R | elf::PF_W,
        }
    }

    fn shares_segment(&self, other: &Self) -> bool {
        self.permissions() == other.permissions()
    }

    fn header(&self) -> SectionHeader {
        let flags = match self.kind {
            Kind::Constant => elf::SHF_ALLOC,
            Kind::Instructions => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            Kind::Variable | Kind::Zeros => elf::SHF_ALLOC | elf::SHF_WRITE,
            Kind::Unloaded => 0,
        };
        SectionHeader {
            name: None,
            sh_type: if self.kind == Kind::Zeros { elf::SHT_NOBITS } else { elf::SHT_PROGBITS },
            sh_flags: flags.into(),
            sh_addr: self.address,
            sh_offset: self.offset,
            sh_size: self.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: self.align,
            sh_entsize: 0,
        }
    }
}

fn file_header(arch: Arch, entry: u64) -> FileHeader {
    FileHeader {
        os_abi: elf::ELFOSABI_SYSV,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: match arch {
            Arch::X86_64 => elf::EM_X86_64,
            Arch::Aarch64 => elf::EM_AARCH64,
            Arch::Riscv64 | Arch::Riscv32 => elf::EM_RISCV,
            Arch::Thumb => elf::EM_ARM,
        },
        e_entry: entry,
        e_flags: Flavour::linux(arch, false).flags,
    }
}

fn symbol(piece: &Piece, address: u64) -> Sym {
    let binding =
        if piece.visibility == Visibility::Exported { elf::STB_GLOBAL } else { elf::STB_LOCAL };
    let kind =
        if piece.contents == Contents::Instructions { elf::STT_FUNC } else { elf::STT_OBJECT };
    Sym {
        name: None,
        section: None,
        st_info: binding << 4 | kind,
        st_other: elf::STV_DEFAULT,
        st_shndx: 0,
        st_value: address,
        st_size: piece.size(),
    }
}
