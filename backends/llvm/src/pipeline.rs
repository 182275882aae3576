//! Runs LLVM's optimiser and code generator.

use crate::{Failure, Result};
use inkwell::OptimizationLevel;
use inkwell::llvm_sys::core::{
    LLVMContextSetDiagnosticHandler, LLVMDisposeMessage, LLVMGetDiagInfoDescription,
    LLVMGetDiagInfoSeverity,
};
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, prelude::LLVMDiagnosticInfoRef};
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetMachine};
use std::ffi::{CStr, CString, c_void};
use std::io::Write;
use std::os::fd::IntoRawFd;
use tine_backend::{Level, Profile, Request};
use tine_targets::Arch;

pub fn code_level(level: Level) -> OptimizationLevel {
    match level {
        Level::Quick => OptimizationLevel::None,
        Level::Size | Level::Speed => OptimizationLevel::Default,
        Level::Aggressive => OptimizationLevel::Aggressive,
    }
}

/// These passes trade size for speed, and only options for the whole process turn them off.
const SMALLER_THUMB: [&CStr; 4] = [
    c"-disable-block-placement",
    c"-disable-lsr",
    c"-disable-machine-licm",
    c"-split-spill-mode=size",
];

/// For a process that will serve only this request.
pub fn tune_process(request: &Request) -> std::io::Result<()> {
    let mut words = vec![c"tine-llvm".to_owned()];
    if request.level == Level::Size && request.target.arch == Arch::Thumb {
        words.extend(SMALLER_THUMB.map(CString::from));
    }
    if request.target.arch == Arch::X86_64 {
        // A conditional move of data can't be predicted, so it becomes a branch only to save a long wait.
        words.push(c"-x86-cmov-converter-force-mem-operand=false".into());
        words.push(c"-x86-cmov-converter-threshold=12".into());
        // A few comparisons are predicted better than one jump through a table.
        words.push(c"-min-jump-table-entries=8".into());
    }
    // Only branches are counted, and not the values that a program computes.
    words.extend(request.profile.as_ref().map(|_| c"-disable-vp".into()));
    if let Some(Profile::Apply(counts)) = &request.profile {
        let mut file = tempfile::tempfile()?;
        file.write_all(counts)?;
        let path = format!("/proc/self/fd/{}", file.into_raw_fd());
        words.push(CString::new(format!("-pgo-test-profile-file={path}"))?);
    }
    let words: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: each word ends with a NUL, and no other thread is using LLVM.
    unsafe { LLVMParseCommandLineOptions(words.len() as i32, words.as_ptr(), c"".as_ptr()) };
    Ok(())
}

pub fn optimise(module: &Module, machine: &TargetMachine, request: &Request) -> Result<()> {
    let level = request.level;
    for name in &request.borrowed {
        let function = module.get_function(name).map(|it| it.as_global_value());
        let copy = function.or_else(|| module.get_global(name));
        copy.inspect(|it| it.set_linkage(Linkage::AvailableExternally));
    }
    module.verify().map_err(|why| {
        let broken = module.get_functions().find(|function| !function.verify(false));
        let place = broken.map(|it| format!(" in `{}`", it.get_name().to_string_lossy()));
        Failure::internal(format!("LLVM refused the code{}: {why}", place.unwrap_or_default()))
    })?;
    let passes = match level {
        Level::Quick => "function(sroa)",
        Level::Size => "default<Oz>",
        Level::Speed => "default<O2>",
        Level::Aggressive => "default<O3>",
    };
    // Counting comes after inlining, so that each copy of a function has counts of its own.
    let passes = match request.profile {
        None => passes.into(),
        Some(Profile::Gather) => format!("thinlto-pre-link<O2>,pgo-instr-gen,instrprof,{passes}"),
        Some(Profile::Apply(_)) => format!("thinlto-pre-link<O2>,pgo-instr-use,{passes}"),
    };
    let options = PassBuilderOptions::create();
    let for_speed = matches!(level, Level::Speed | Level::Aggressive);
    options.set_loop_vectorization(for_speed);
    options.set_loop_slp_vectorization(for_speed);
    options.set_loop_interleaving(for_speed);
    options.set_call_graph_profile(false);
    module.run_passes(&passes, machine, options).map_err(Failure::internal)
}

pub struct Generated {
    pub bytes: Vec<u8>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
struct Messages {
    errors: Vec<String>,
    warnings: Vec<String>,
}

/// Gives the file, or the first error that LLVM reported while making it.
pub fn generate(
    module: &Module,
    machine: &TargetMachine,
    form: FileType,
) -> std::result::Result<Generated, String> {
    let context = module.get_context().raw();
    let mut messages = Messages::default();
    // SAFETY: the handler is removed below, while `messages` still lives.
    unsafe {
        LLVMContextSetDiagnosticHandler(context, Some(keep_message), (&raw mut messages).cast())
    };
    let buffer = machine.write_to_memory_buffer(module, form);
    // SAFETY: the context outlives its module.
    unsafe { LLVMContextSetDiagnosticHandler(context, None, std::ptr::null_mut()) };
    match (messages.errors.into_iter().next(), buffer) {
        (Some(error), _) => Err(error),
        (None, Err(error)) => Err(error.to_string()),
        (None, Ok(buffer)) => {
            // inkwell's own view of a buffer includes the NUL that follows it.
            // SAFETY: the buffer is live.
            let size = unsafe { inkwell::llvm_sys::core::LLVMGetBufferSize(buffer.as_mut_ptr()) };
            Ok(Generated { bytes: buffer.as_slice()[..size].to_vec(), warnings: messages.warnings })
        }
    }
}

/// Without a handler, LLVM prints an error and ends the process.
extern "C" fn keep_message(info: LLVMDiagnosticInfoRef, messages: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `generate` gave it.
    unsafe {
        let messages = &mut *messages.cast::<Messages>();
        let list = match LLVMGetDiagInfoSeverity(info) {
            LLVMDiagnosticSeverity::LLVMDSError => &mut messages.errors,
            LLVMDiagnosticSeverity::LLVMDSWarning => &mut messages.warnings,
            _ => return,
        };
        let text = LLVMGetDiagInfoDescription(info);
        list.push(CStr::from_ptr(text).to_string_lossy().into_owned());
        LLVMDisposeMessage(text);
    }
}
