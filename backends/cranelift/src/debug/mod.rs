//! DWARF for Cranelift's code, as pieces that link like any others.

mod functions;
mod types;

use crate::{Code, Contents, Piece, Relocation, Visibility};
use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::StackSlot;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::isa::unwind::{UnwindInfo, systemv};
use cranelift_entity::PrimaryMap;
use gimli::write::{
    self, Address, AttributeValue, DwarfUnit, EndianVec, Expression, FileId, FrameTable,
    LineProgram, LineString, Range, RangeList, RelocateWriter, Sections, UnitEntryId,
};
use gimli::{DwAt, DwTag, LittleEndian, constants as dw};
use object::elf;
use tine_backend::Error;
use tine_ir::debug::{Debug, Position, TypeId};
use tine_ir::{FuncId, Module, Site};
use tine_targets::Arch;

const ENCODING: gimli::Encoding =
    gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };

/// What translating a function notes, if its module has a [`Debug`].
#[derive(Default)]
pub(crate) struct Notes {
    /// What Cranelift's source locations index.
    pub sites: Vec<Site>,
    /// By the scope that each opens.
    pub variables: Vec<(u32, StackSlot)>,
}

/// Where a function's parts ended up.
pub(crate) struct Layout {
    size: u64,
    /// Each stretch of code lasts until the next one starts.
    stretches: Vec<(u64, Site)>,
    /// Offsets from the frame pointer.
    variables: Vec<(u32, i64)>,
    unwinding: Option<systemv::UnwindInfo>,
}

impl Layout {
    pub fn of(code: &CompiledCode, isa: &dyn TargetIsa, notes: Notes) -> Layout {
        let located = code.buffer.get_srclocs_sorted().iter().filter(|it| !it.loc.is_default());
        let stretches = located.map(|it| (it.start.into(), notes.sites[it.loc.bits() as usize]));
        let frame = code.buffer.frame_layout();
        let variables = notes.variables.iter().filter_map(|&(scope, slot)| {
            let (offset, frame_pointer) =
                (frame?.stackslots[slot].offset, frame?.frame_to_fp_offset);
            Some((scope, i64::from(offset) - i64::from(frame_pointer)))
        });
        Layout {
            size: code.code_buffer().len() as u64,
            stretches: stretches.collect(),
            variables: variables.collect(),
            unwinding: match code.create_unwind_info(isa) {
                Ok(Some(UnwindInfo::SystemV(unwinding))) => Some(unwinding),
                _ => None,
            },
        }
    }
}

struct Unit<'a> {
    debug: &'a Debug,
    arch: Arch,
    dwarf: DwarfUnit,
    files: Vec<FileId>,
    types: PrimaryMap<TypeId, UnitEntryId>,
    /// What addresses are relative to.
    symbols: Vec<&'a str>,
}

/// One piece for each of DWARF's sections.
pub(crate) fn pieces(
    module: &Module,
    debug: &Debug,
    layouts: &[(FuncId, Layout)],
    isa: &dyn TargetIsa,
    arch: Arch,
) -> Result<Vec<Piece>, Error> {
    let mut unit = Unit::new(debug, arch);
    unit.describe_types();
    unit.describe_statics(module);
    let mut frames = FrameTable::default();
    let common = isa.create_systemv_cie().map(|entry| frames.add_cie(entry));
    let mut ranges = vec![];
    for (id, layout) in layouts {
        let function = &module.functions[*id];
        let symbol = unit.symbol(&function.name);
        let begin = Address::Symbol { symbol, addend: 0 };
        if let Some((common, unwinding)) = common.zip(layout.unwinding.as_ref()) {
            frames.add_fde(common, unwinding.to_fde(begin));
        }
        if let Some(heading) = debug.heading(function) {
            unit.describe_function(function, &heading, symbol, layout);
            ranges.push(Range::StartLength { begin, length: layout.size });
        }
    }
    unit.set_ranges(unit.dwarf.unit.root(), ranges);

    let failed = |error: write::Error| Error::Internal(format!("writing DWARF: {error}"));
    let mut sections = Sections::new(Section(EndianVec::new(LittleEndian), vec![]));
    unit.dwarf.write(&mut sections).map_err(failed)?;
    frames.write_debug_frame(&mut sections.debug_frame).map_err(failed)?;
    let mut pieces = vec![];
    let keep = |id: gimli::SectionId, Section(bytes, relocations): &Section| {
        if !bytes.slice().is_empty() {
            let mut code = Code { bytes: bytes.slice().into(), ..Code::default() };
            relocations.iter().for_each(|it| unit.relocate(it, &mut code));
            pieces.push(section_piece(id.name(), code));
        }
        Ok(())
    };
    sections.for_each(keep).map_err(failed)?;
    Ok(pieces)
}

/// A section for a debugger, which the program doesn't load.
pub fn section_piece(section: &str, code: Code) -> Piece {
    Piece {
        name: section_symbol(section),
        visibility: Visibility::Local,
        contents: Contents::Unloaded,
        section: Some(section.into()),
        align: 1,
        code,
    }
}

fn section_symbol(section: &str) -> String {
    format!("tine{section}")
}

impl<'a> Unit<'a> {
    fn new(debug: &'a Debug, arch: Arch) -> Unit<'a> {
        let text = |text: &str| LineString::String(text.into());
        let entry = &debug.files[0];
        let (folder, name) = (text(&entry.folder), text(&entry.name));
        let mut lines = LineProgram::new(ENCODING, Default::default(), folder, None, name, None);
        let files = debug.files.iter().map(|file| {
            let folder = lines.add_directory(text(&file.folder));
            lines.add_file(text(&file.name), folder, None)
        });
        let (files, mut dwarf) = (files.collect(), DwarfUnit::new(ENCODING));
        dwarf.unit.line_program = lines;
        let root = dwarf.unit.root();
        let mut unit =
            Unit { debug, arch, dwarf, files, types: PrimaryMap::new(), symbols: vec![] };
        unit.set_text(root, dw::DW_AT_producer, "tine");
        unit.set(root, dw::DW_AT_language, AttributeValue::Language(dw::DW_LANG_C99));
        unit.set_text(root, dw::DW_AT_name, &entry.name);
        unit.set_text(root, dw::DW_AT_comp_dir, &entry.folder);
        unit.set(root, dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        unit
    }

    fn describe_statics(&mut self, module: &'a Module) {
        let defined = module.globals.values().filter(|global| global.value.is_some());
        let defined: rustc_hash::FxHashSet<&str> = defined.map(|global| &*global.name).collect();
        for global in self.debug.statics.iter().filter(|it| defined.contains(&*it.symbol)) {
            let entry = self.add_named(self.dwarf.unit.root(), dw::DW_TAG_variable, &global.name);
            self.set_type(entry, global.ty);
            self.set_position(entry, self.debug.position_in(global.source, 0));
            let mut location = Expression::new();
            location.op_addr(Address::Symbol { symbol: self.symbol(&global.symbol), addend: 0 });
            self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
        }
    }

    fn symbol(&mut self, name: &'a str) -> usize {
        self.symbols.push(name);
        self.symbols.len() - 1
    }

    fn add_named(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        self.set_text(entry, dw::DW_AT_name, name);
        entry
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    fn set_number(&mut self, entry: UnitEntryId, attribute: DwAt, number: u64) {
        self.set(entry, attribute, AttributeValue::Udata(number));
    }

    fn set_text(&mut self, entry: UnitEntryId, attribute: DwAt, text: &str) {
        self.set(entry, attribute, AttributeValue::String(text.into()));
    }

    fn set_type(&mut self, entry: UnitEntryId, ty: TypeId) {
        self.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(self.types[ty]));
    }

    fn set_file(&mut self, entry: UnitEntryId, attribute: DwAt, file: u32) {
        self.set(entry, attribute, AttributeValue::FileIndex(Some(self.files[file as usize])));
    }

    fn set_position(&mut self, entry: UnitEntryId, position: Position) {
        self.set_file(entry, dw::DW_AT_decl_file, position.file);
        self.set_number(entry, dw::DW_AT_decl_line, position.line.into());
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        let list = self.dwarf.unit.ranges.add(RangeList(ranges));
        self.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn relocate(&self, relocation: &write::Relocation, code: &mut Code) {
        let target = match relocation.target {
            write::RelocationTarget::Symbol(index) => code.symbol(self.symbols[index]),
            write::RelocationTarget::Section(it) => code.symbol(section_symbol(it.name())),
        };
        let kind = match (relocation.size, self.arch) {
            (4, Arch::X86_64) => elf::R_X86_64_32,
            (4, Arch::Aarch64) => elf::R_AARCH64_ABS32,
            (4, _) => elf::R_RISCV_32,
            _ => Relocation::address_kind(self.arch),
        };
        let (offset, addend) = (relocation.offset as u64, relocation.addend);
        code.relocations.push(Relocation { offset, kind, target, addend });
    }
}

#[derive(Clone)]
struct Section(EndianVec<LittleEndian>, Vec<write::Relocation>);

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.1.push(relocation);
    }
}
