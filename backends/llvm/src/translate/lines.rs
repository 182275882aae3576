//! Line tables, whose "lines" number the module's sites: see [`tine_backend::Facts`].

use inkwell::debug_info::{
    AsDIScope, DICompileUnit, DIFlags, DIFlagsConstants, DILocation, DWARFEmissionKind,
    DWARFSourceLanguage, DebugInfoBuilder,
};
use inkwell::llvm_sys::debuginfo::{
    LLVMDILocationGetInlinedAt, LLVMDILocationGetLine, LLVMInstructionGetDebugLoc,
};
use inkwell::module::{FlagBehavior, Module};
use inkwell::values::{AsValueRef, FunctionValue, InstructionValue};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use tine_ir::{self as ir, Site, walk};

pub struct Lines<'ctx> {
    builder: DebugInfoBuilder<'ctx>,
    unit: DICompileUnit<'ctx>,
    numbers: FxHashMap<Site, u32>,
    pub file: String,
    pub places: Vec<(String, u32)>,
}

impl<'ctx> Lines<'ctx> {
    pub fn new(module: &Module<'ctx>, ir: &ir::Module) -> Lines<'ctx> {
        let (mut numbers, mut places) = (FxHashMap::default(), vec![]);
        let mut number = |site: Site| {
            let definition = &ir.definitions[site.definition as usize];
            if !definition.is_empty() {
                numbers.entry(site).or_insert_with(|| {
                    places.push((definition.clone(), site.token));
                    places.len() as u32
                });
            }
        };
        for function in ir.functions.values() {
            let Some(body) = &function.body else { continue };
            number(function.site);
            walk(&body.block, &mut |inst| number(inst.site));
        }
        let file = format!("tine-{:016x}", FxBuildHasher.hash_one(&places));
        for (flag, version) in [("Dwarf Version", 4), ("Debug Info Version", 3)] {
            let version = module.get_context().i32_type().const_int(version, false);
            module.add_basic_value_flag(flag, FlagBehavior::Warning, version);
        }
        let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly);
        let (builder, unit) = module.create_debug_info_builder(
            true, language, &file, ".", "tine", true, "", 0, "", kind, 0, false, false, "", "",
        );
        Lines { builder, unit, numbers, file, places }
    }

    /// Zero for no place.
    pub fn number(&self, site: Site) -> u32 {
        self.numbers.get(&site).copied().unwrap_or(0)
    }

    pub fn is_users(&self, number: u32) -> bool {
        number > 0 && !self.places[number as usize - 1].0.starts_with("std.")
    }

    pub fn begin(&self, function: FunctionValue<'ctx>, name: &str, site: Site) {
        let (file, line) = (self.unit.get_file(), self.number(site));
        let ty = self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
        let (scope, flags) = (file.as_debug_info_scope(), DIFlags::ZERO);
        let entry = (self.builder).create_function(
            scope,
            name,
            Some(""),
            file,
            line,
            ty,
            false,
            true,
            line,
            flags,
            true,
        );
        function.set_subprogram(entry);
    }

    pub fn location(&self, function: FunctionValue<'ctx>, number: u32) -> Option<DILocation<'ctx>> {
        let (context, scope) = (function.get_type().get_context(), function.get_subprogram()?);
        let scope = scope.as_debug_info_scope();
        Some(self.builder.create_debug_location(context, number, 0, scope, None))
    }

    pub fn end(&self) {
        self.builder.finalize();
    }

    /// Of the places that an instruction was inlined through, the innermost outside the library,
    /// or else the innermost of all.
    pub fn best_number(&self, instruction: InstructionValue) -> u32 {
        let mut numbers = vec![];
        // SAFETY: the instruction is live, and each location is used only if it isn't null.
        unsafe {
            let mut location = LLVMInstructionGetDebugLoc(instruction.as_value_ref());
            while !location.is_null() {
                numbers.push(LLVMDILocationGetLine(location));
                location = LLVMDILocationGetInlinedAt(location);
            }
        }
        numbers.retain(|&number| number > 0);
        let users = numbers.iter().find(|&&number| self.is_users(number));
        users.or(numbers.first()).copied().unwrap_or(0)
    }

    /// Leaves each instruction only its best place, so that the line table alone says it all.
    pub fn flatten(&self, module: &Module<'ctx>) {
        for function in module.get_functions() {
            let blocks = function.get_basic_block_iter();
            for instruction in blocks.flat_map(|block| block.get_instructions()) {
                if instruction.get_debug_location().is_some() {
                    let number = self.best_number(instruction);
                    instruction.set_debug_location(self.location(function, number));
                }
            }
        }
    }
}
