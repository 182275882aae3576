//! Makes sure that running out of stack touches the guard below it.
//!
//! LLVM probes large frames itself on every architecture but 32-bit Arm.

use crate::Result;
use crate::translate::Unit;
use inkwell::IntPredicate;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::targets::TargetData;
use inkwell::values::{AsValueRef, BasicValue, FunctionValue, InstructionOpcode, InstructionValue};
use rustc_hash::FxHashMap;
use tine_targets::Target;

const PAGE: u64 = 4096;

/// The most that a frame may grow by between two touches.
pub fn probe_step(target: &Target) -> u64 {
    target.board.as_ref().map_or(PAGE, |board| (board.stack_guard() / 4).clamp(64, PAGE))
}

pub fn make_overflow_visible(unit: &Unit, layout: &TargetData) -> Result<()> {
    let target = &unit.request.target;
    let unprobed = target.board.as_ref().map_or(PAGE, |board| board.stack_guard() / 2);
    let defined: Vec<_> =
        unit.module.get_functions().filter(|function| function.count_basic_blocks() > 0).collect();
    for &function in &defined {
        let frame = frame_size(function, layout);
        if frame > unprobed {
            probe(unit, function, frame)?;
        }
    }
    // LLVM saves no return address in a function that never returns, so endless recursion would
    // use no stack. A frame pointer must be saved.
    for function in may_recurse(&defined) {
        if function
            .get_enum_attribute(
                AttributeLoc::Function,
                Attribute::get_named_enum_kind_id("noreturn"),
            )
            .is_some()
        {
            function.add_attribute(
                AttributeLoc::Function,
                unit.context.create_string_attribute("frame-pointer", "all"),
            );
        }
    }
    Ok(())
}

pub fn instructions(
    function: FunctionValue,
    opcode: InstructionOpcode,
) -> impl Iterator<Item = InstructionValue> {
    let all = function.get_basic_block_iter().flat_map(|block| block.get_instructions());
    all.filter(move |instruction| instruction.get_opcode() == opcode)
}

fn frame_size(function: FunctionValue, layout: &TargetData) -> u64 {
    let size = |slot: InstructionValue| {
        let padding = slot.get_alignment().map_or(0, u64::from);
        slot.get_allocated_type().map_or(0, |ty| layout.get_abi_size(&ty)) + padding
    };
    instructions(function, InstructionOpcode::Alloca).map(size).sum()
}

/// Walks the stack pointer down the frame and back, ahead of the function's first block. The
/// locals then come after that, and so are made only once it has succeeded. The pointer itself
/// moves because that is all that tells a Cortex-M0's fault handler what went wrong.
fn probe<'ctx>(unit: &Unit<'_, 'ctx>, function: FunctionValue<'ctx>, frame: u64) -> Result<()> {
    let (context, word) = (unit.context, unit.word());
    let step = probe_step(&unit.request.target);
    let frame = frame.min(u64::from(u32::MAX) - PAGE).next_multiple_of(8);
    let save = unit.intrinsic("llvm.stacksave", &[unit.pointer().into()])?;
    let restore = unit.intrinsic("llvm.stackrestore", &[unit.pointer().into()])?;
    let body = function.get_first_basic_block().expect("the function is defined");
    let [start, touch, done] = [(); 3].map(|()| context.prepend_basic_block(body, ""));
    let builder = context.create_builder();

    builder.position_at_end(start);
    let top =
        builder.build_call(save, &[], "")?.try_as_basic_value().unwrap_basic().into_pointer_value();
    builder.build_unconditional_branch(touch)?;

    builder.position_at_end(touch);
    let phi = builder.build_phi(word, "")?;
    let depth = phi.as_basic_value().into_int_value();
    let address = builder.build_int_sub(builder.build_ptr_to_int(top, word, "")?, depth, "")?;
    let address = builder.build_int_to_ptr(address, unit.pointer(), "")?;
    builder.build_call(restore, &[address.into()], "")?;
    if let Some(load) = builder.build_load(word, address, "")?.as_instruction_value() {
        load.set_volatile(true)?;
    }
    let deeper = builder.build_int_add(depth, word.const_int(step, false), "")?;
    phi.add_incoming(&[(&word.const_int(frame % step, false), start), (&deeper, touch)]);
    let more =
        builder.build_int_compare(IntPredicate::ULT, depth, word.const_int(frame, false), "")?;
    builder.build_conditional_branch(more, touch, done)?;

    builder.position_at_end(done);
    builder.build_call(restore, &[top.into()], "")?;
    builder.build_unconditional_branch(body)?;
    Ok(())
}

/// Those left when functions are taken away, again and again, whose callees have all gone.
fn may_recurse<'ctx>(defined: &[FunctionValue<'ctx>]) -> Vec<FunctionValue<'ctx>> {
    let index_of: FxHashMap<_, _> =
        defined.iter().zip(0..).map(|(function, index)| (function.as_value_ref(), index)).collect();
    let mut waiting = vec![0; defined.len()];
    let mut callers: Vec<Vec<usize>> = vec![vec![]; defined.len()];
    for (caller, &function) in defined.iter().enumerate() {
        for call in instructions(function, InstructionOpcode::Call) {
            let callee =
                call.get_operand(call.get_num_operands() - 1).and_then(|operand| operand.value());
            let Some(callee) = callee.map(|callee| callee.into_pointer_value()) else { continue };
            if let Some(&index) = index_of.get(&callee.as_value_ref()) {
                let callers: &mut Vec<usize> = &mut callers[index];
                callers.push(caller);
                waiting[caller] += 1;
            } else if is_computed(callee.as_value_ref()) {
                waiting[caller] += 1;
            }
        }
    }
    let mut gone: Vec<usize> = (0..defined.len()).filter(|&index| waiting[index] == 0).collect();
    while let Some(callee) = gone.pop() {
        for &caller in &callers[callee] {
            waiting[caller] -= 1;
            if waiting[caller] == 0 {
                gone.push(caller);
            }
        }
    }
    defined
        .iter()
        .zip(waiting)
        .filter(|(_, waiting)| *waiting > 0)
        .map(|(&function, _)| function)
        .collect()
}

/// Whether a callee is known only at run time.
pub fn is_computed(callee: inkwell::llvm_sys::prelude::LLVMValueRef) -> bool {
    use inkwell::llvm_sys::core::{LLVMIsAFunction, LLVMIsAInlineAsm};
    // SAFETY: it is a live operand.
    unsafe { LLVMIsAFunction(callee).is_null() && LLVMIsAInlineAsm(callee).is_null() }
}
