//! Notices a driver that has cut a loop short.
//!
//! Mesa's CPU driver long had one budget of passes for all of a shader's loops; once that is spent,
//! every loop ends after a single pass. A flag that each exit sets can't show this, because the
//! driver's own optimiser knows that it is always set. So a thread ends with one more loop, whose
//! length only the launch buffer tells, and checks that it ran to its end.

use super::launch;
use tine_ir::{
    BinaryOp, Builder, Callee, Comparison, FuncId, InstKind, Module, Op, Place, Type, walk,
};

pub(super) fn add(module: &mut Module, entry: FuncId) {
    if !has_loop(module, entry) {
        return;
    }
    let function = &mut module.functions[entry];
    let (mut b, mut block) = Builder::rewrite(function.body.take().expect("an entry has a body"));
    let Some(InstKind::Return(Some(report))) = block.pop().map(|last| last.kind) else {
        unreachable!("an entry point ends with its only return")
    };
    b.append(block);

    let words = b.op(module.types.run_reference(Type::U32), Op::BitCast(b.body.params[1]));
    let index = b.int(Type::U32, launch::ZERO.into());
    let start = b.op(Type::U32, Op::Load(Place::behind(words).at(index)));
    let end = b.binary_with(BinaryOp::Xor, start, 2);
    let passes = Place::local(b.local(Type::U32));
    let zero = b.int(Type::U32, 0);
    b.push(InstKind::Store(passes.clone(), zero));
    let (label, counter) = (b.body.new_label(), b.body.values.push(Type::U32));
    let body = b.block(|b| {
        let so_far = b.op(Type::U32, Op::Load(passes.clone()));
        let so_far = b.binary_with(BinaryOp::WrapAdd, so_far, 1);
        b.push(InstKind::Store(passes.clone(), so_far));
    });
    b.push(InstKind::For { label, counter, start, end, inclusive: false, body });

    let passes = b.op(Type::U32, Op::Load(passes));
    let whole = b.compare_with(Comparison::Eq, passes, 2);
    let alarm = b.int(Type::U64, i128::from(launch::STATUS) << 32 | i128::from(launch::CUT_SHORT));
    let report = b.select(whole, report, alarm);
    b.push(InstKind::Return(Some(report)));
    function.body = Some(b.finish());
}

fn has_loop(module: &Module, function: FuncId) -> bool {
    let mut found = false;
    if let Some(body) = &module.functions[function].body {
        walk(&body.block, &mut |inst| match inst.kind {
            InstKind::Loop { .. } | InstKind::For { .. } => found = true,
            InstKind::Call { callee: Callee::Direct(callee), .. } => {
                found = found || has_loop(module, callee);
            }
            _ => {}
        });
    }
    found
}
