//! Answers `intrinsic.may_recurse`, once every function is written.

use rustc_hash::FxHashMap;
use tine_ir::{Callee, FuncId, InstKind, Module, walk};

/// False only if every call is to a known function, and they form no cycle.
pub fn is_possible(module: &Module) -> bool {
    let mut callers = FxHashMap::<FuncId, Vec<FuncId>>::default();
    // How many calls of each function aren't yet known to end.
    let mut open_calls = FxHashMap::<FuncId, usize>::default();
    let mut ready = vec![];
    for (id, function) in &module.functions {
        let Some(body) = &function.body else { continue };
        walk(&body.block, &mut |inst| {
            let InstKind::Call { callee, .. } = &inst.kind else { return };
            *open_calls.entry(id).or_default() += 1;
            if let Callee::Direct(callee) = callee {
                callers.entry(*callee).or_default().push(id);
            }
        });
        ready.extend(Some(id).filter(|id| !open_calls.contains_key(id)));
    }
    while let Some(callee) = ready.pop() {
        for caller in callers.remove(&callee).unwrap_or_default() {
            let open = open_calls.entry(caller).or_default();
            *open -= 1;
            ready.extend(Some(caller).filter(|_| *open == 0));
        }
    }
    open_calls.values().any(|&open| open > 0)
}
