//! Refuses kernels that are too large for a GPU, before a driver or a pass chokes on them.

use crate::standalone::Refusal;
use rustc_hash::FxHashMap;
use tine_ir::{Callee, FuncId, InstKind, Module, TypeKind, walk};

const MAX_INSTRUCTIONS: u64 = 1_000_000;
/// What CUDA allows a thread.
const MAX_LOCAL_BYTES: u64 = 512 << 10;
/// What CUDA allows a group without being asked. A Vulkan device may have as little as 16 KiB.
const MAX_GROUP_BYTES: u64 = 48 << 10;

/// Each call is going to be inlined, so a short source can be a huge kernel. Nothing recurses.
pub(super) fn check_code(module: &Module, root: FuncId) -> Result<(), Refusal> {
    if inlined_size(module, root, &mut FxHashMap::default()) <= MAX_INSTRUCTIONS {
        return Ok(());
    }
    let what = format!("over {MAX_INSTRUCTIONS} instructions once its calls are inlined");
    Err(Refusal::new(&module.functions[root], &what))
}

fn inlined_size(module: &Module, id: FuncId, known: &mut FxHashMap<FuncId, u64>) -> u64 {
    if let Some(&size) = known.get(&id) {
        return size;
    }
    let mut size = 0u64;
    if let Some(body) = &module.functions[id].body {
        walk(&body.block, &mut |inst| {
            size = size.saturating_add(match inst.kind {
                InstKind::Call { callee: Callee::Direct(it), .. } => {
                    inlined_size(module, it, known)
                }
                _ => 1,
            });
        });
    }
    known.insert(id, size);
    size
}

pub(super) fn check_memory(module: &Module, root: FuncId) -> Result<(), Refusal> {
    let function = &module.functions[root];
    let locals = function.body.iter().flat_map(|body| body.locals.values());
    if locals.map(|local| module.types.size(local.ty)).sum::<u64>() <= MAX_LOCAL_BYTES {
        return Ok(());
    }
    Err(Refusal::new(function, &format!("over {} KiB for each thread", MAX_LOCAL_BYTES >> 10)))
}

/// The bytes that a kernel's group needs, where no element takes fewer than `least`.
pub(super) fn group_memory(module: &Module, kernel: FuncId, least: u64) -> Result<u64, Refusal> {
    let (function, types) = (&module.functions[kernel], &module.types);
    let arrays = function.body.iter().flat_map(|it| crate::phases::group_memory(it).into_values());
    let size = |address| match types.pointee(address).map(|array| &types[array]) {
        Some(&TypeKind::Array(element, len)) => types.size(element).max(least).saturating_mul(len),
        _ => unreachable!("group memory is an array"),
    };
    let bytes = arrays.map(size).fold(0, u64::saturating_add);
    if bytes <= MAX_GROUP_BYTES {
        return Ok(bytes);
    }
    Err(Refusal::new(function, &format!("over {} KiB of group memory", MAX_GROUP_BYTES >> 10)))
}
