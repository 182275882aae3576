//! Runs LLVM's optimiser and code generator.

use crate::{Failure, Result};
use inkwell::OptimizationLevel;
use inkwell::llvm_sys::core::{
    LLVMContextSetDiagnosticHandler, LLVMDisposeMessage, LLVMGetDiagInfoDescription,
    LLVMGetDiagInfoSeverity,
};
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, prelude::LLVMDiagnosticInfoRef};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetMachine};
use std::ffi::{CStr, c_void};
use tine_backend::Level;

pub fn code_level(level: Level) -> OptimizationLevel {
    match level {
        Level::Quick => OptimizationLevel::None,
        Level::Size | Level::Speed => OptimizationLevel::Default,
        Level::Aggressive => OptimizationLevel::Aggressive,
    }
}

pub fn optimise(module: &Module, machine: &TargetMachine, level: Level) -> Result<()> {
    module.verify().map_err(|why| Failure::internal(format!("LLVM refused the code: {why}")))?;
    let passes = match level {
        Level::Quick => "function(sroa)",
        Level::Size => "default<Oz>",
        Level::Speed => "default<O2>",
        Level::Aggressive => "default<O3>",
    };
    let options = PassBuilderOptions::create();
    let for_speed = matches!(level, Level::Speed | Level::Aggressive);
    options.set_loop_vectorization(for_speed);
    options.set_loop_slp_vectorization(for_speed);
    options.set_loop_interleaving(for_speed);
    options.set_call_graph_profile(false);
    module.run_passes(passes, machine, options).map_err(Failure::internal)
}

/// Gives the file, or the first error that LLVM reported while making it.
pub fn generate(
    module: &Module,
    machine: &TargetMachine,
    form: FileType,
) -> std::result::Result<Vec<u8>, String> {
    let context = module.get_context().raw();
    let mut first_error: Option<String> = None;
    // SAFETY: the handler is removed below, while `first_error` still lives.
    unsafe {
        LLVMContextSetDiagnosticHandler(context, Some(keep_error), (&raw mut first_error).cast())
    };
    let buffer = machine.write_to_memory_buffer(module, form);
    // SAFETY: the context outlives its module.
    unsafe { LLVMContextSetDiagnosticHandler(context, None, std::ptr::null_mut()) };
    match (first_error, buffer) {
        (Some(error), _) => Err(error),
        (None, Err(error)) => Err(error.to_string()),
        (None, Ok(buffer)) => {
            // inkwell's own view of a buffer includes the NUL that follows it.
            // SAFETY: the buffer is live.
            let size = unsafe { inkwell::llvm_sys::core::LLVMGetBufferSize(buffer.as_mut_ptr()) };
            Ok(buffer.as_slice()[..size].to_vec())
        }
    }
}

/// Without a handler, LLVM prints an error and ends the process.
extern "C" fn keep_error(info: LLVMDiagnosticInfoRef, first_error: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `generate` gave it.
    unsafe {
        if matches!(LLVMGetDiagInfoSeverity(info), LLVMDiagnosticSeverity::LLVMDSError) {
            let text = LLVMGetDiagInfoDescription(info);
            let first_error = &mut *first_error.cast::<Option<String>>();
            first_error.get_or_insert_with(|| CStr::from_ptr(text).to_string_lossy().into_owned());
            LLVMDisposeMessage(text);
        }
    }
}
