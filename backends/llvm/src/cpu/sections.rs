//! Gives each definition a section of its own, so that the linker can drop it.
//!
//! LLVM's C interface has no option for this. It is done after optimisation, which leaves alone
//! whatever names its section.

use crate::translate::Unit;
use inkwell::llvm_sys::core::{LLVMGetNumOperands, LLVMGetOperand, LLVMIsAGlobalValue, LLVMIsNull};
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::values::{AsValueRef, GlobalValue};
use tine_backend::{Level, Request};
use tine_ir::{Linkage, Symbol};
use tine_targets::Arch;

pub fn assign(unit: &Unit) {
    if !outlines(unit.request) {
        unit.module.get_functions().for_each(|it| place(it.as_global_value(), ".text"));
    }
    for global in unit.module.get_globals() {
        let Some(contents) = global.get_initializer().map(|value| value.as_value_ref()) else {
            continue;
        };
        // SAFETY: an initialiser is a live constant.
        let is_zero = unsafe { LLVMIsNull(contents) != 0 };
        let kind = match global.is_constant() {
            true if unit.request.pic && holds_address(contents) => ".data.rel.ro",
            true => ".rodata",
            false if is_zero => ".bss",
            false => ".data",
        };
        place(global, kind);
    }
}

/// LLVM shares repeated instructions only among functions that name no section. A whole program
/// needs none, since the optimiser has dropped all that the linker could.
fn outlines(request: &Request) -> bool {
    let is_whole_program = request.self_contained && !request.defines_builtins;
    let is_firmware = request.target.is_board() && request.target.arch == Arch::Thumb;
    is_whole_program && is_firmware && request.level == Level::Size
}

/// Marks a board's exports so that the linker keeps them. Only the hardware, or a debugger, may
/// refer to one.
pub fn keep_exports(unit: &Unit) {
    if !unit.request.target.is_board() || unit.request.defines_builtins {
        return;
    }
    let functions =
        unit.ir.functions.iter().map(|(id, function)| (Symbol::Function(id), &function.linkage));
    let globals = unit.ir.globals.iter().map(|(id, global)| (Symbol::Global(id), &global.linkage));
    let exports = functions.chain(globals).filter(|(_, linkage)| **linkage == Linkage::Exported);
    let list = unit
        .pointer()
        .const_array(&exports.map(|(symbol, _)| unit.address_of(symbol)).collect::<Vec<_>>());
    let used = unit.module.add_global(list.get_type(), None, "llvm.used");
    used.set_initializer(&list);
    used.set_linkage(inkwell::module::Linkage::Appending);
    used.set_section(Some("llvm.metadata"));
}

fn place(global: GlobalValue, kind: &str) {
    if !global.is_declaration() && global.get_section().is_none_or(|section| section.is_empty()) {
        let name = global
            .get_name()
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
        // Linkers and LLVM give meaning to such names as `.data.rel.ro` and `.text.startup`.
        global.set_section(Some(&format!("{kind}._{name}")));
    }
}

fn holds_address(constant: LLVMValueRef) -> bool {
    // SAFETY: a constant and its operands, which are constants too, are live.
    unsafe {
        !LLVMIsAGlobalValue(constant).is_null()
            || (0..LLVMGetNumOperands(constant))
                .any(|index| holds_address(LLVMGetOperand(constant, index as u32)))
    }
}
