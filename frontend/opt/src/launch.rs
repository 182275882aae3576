//! Runs kernels on the CPU: a launch becomes loops over the groups and over each one's threads.

use crate::edit::{each_body, replace};
use rustc_hash::FxHashMap;
use tine_ir::{
    BinaryOp, Builder, Callee, Comparison, FuncId, InstKind, Linkage, Module, Op, Param,
    ThreadValue, Type, Value, walk, walk_mut,
};

pub(crate) fn lower_launches(module: &mut Module) {
    let mut kernels = vec![];
    for body in module.functions.values().filter_map(|function| function.body.as_ref()) {
        walk(&body.block, &mut |inst| {
            if let InstKind::Launch { kernel, .. } = inst.kind {
                kernels.push(kernel);
            }
        });
    }
    if kernels.is_empty() {
        return;
    }
    let mut threads_of = FxHashMap::default();
    for kernel in kernels {
        threads_of.entry(kernel).or_insert_with(|| thread_function(module, kernel));
    }
    let wanted = |kind: &InstKind| matches!(kind, InstKind::Launch { .. });
    each_body(module, |_, body| {
        replace(body, wanted, |builder, kind| {
            let InstKind::Launch { kernel, threads, args } = kind else { return };
            let (thread, group) = &threads_of[&kernel];
            write_launch(builder, *thread, group, &threads, args);
        });
    });
}

/// A copy of the kernel that also takes, for each axis, its group, its place in that group and the
/// grid's size. Gives the group's sizes too.
fn thread_function(module: &mut Module, kernel: FuncId) -> (FuncId, Vec<u32>) {
    let mut function = module.functions[kernel].clone();
    let group = function.attributes.kernel.take().expect("only a kernel is launched").group;
    function.name += ".thread[cpu]";
    function.linkage = Linkage::Internal;
    function.signature.params.extend(vec![Param::plain(Type::I64); 3 * group.len()]);
    if let Some(body) = &mut function.body {
        let axes: Vec<[Value; 3]> =
            group.iter().map(|_| std::array::from_fn(|_| body.values.push(Type::I64))).collect();
        body.params.extend(axes.iter().flatten());
        let wanted = |kind: &InstKind| matches!(kind, InstKind::Let(_, Op::Thread(..)));
        let mut known = FxHashMap::default();
        replace(body, wanted, |builder, kind| {
            let InstKind::Let(result, Op::Thread(which, axis)) = kind else { return };
            let [group_id, lid, grid_size] = axes[usize::from(axis)];
            let size = i128::from(group[usize::from(axis)]);
            let value = match which {
                ThreadValue::Gid => {
                    let first = builder.binary_with(BinaryOp::Mul, group_id, size);
                    builder.binary(BinaryOp::Add, first, lid)
                }
                ThreadValue::Lid => lid,
                ThreadValue::GroupId => group_id,
                ThreadValue::GroupSize => builder.int(Type::I64, size),
                ThreadValue::GridSize => grid_size,
            };
            known.insert(result, value);
        });
        walk_mut(&mut body.block, &mut |inst| {
            inst.kind.each_operand_mut(|value| *value = *known.get(value).unwrap_or(value));
        });
    }
    (module.functions.push(function), group)
}

fn write_launch(
    builder: &mut Builder,
    thread: FuncId,
    group: &[u32],
    threads: &[Value],
    mut args: Vec<Value>,
) {
    let start = builder.int(Type::I64, 0);
    let mut loops = vec![];
    let mut open_loop = |builder: &mut Builder, end: Value| {
        let counter = builder.body.values.push(Type::I64);
        loops.push((counter, end));
        builder.open();
        counter
    };
    // The first axis changes fastest, so the first trap is the lowest group's lowest thread's.
    let mut positions = vec![[start; 3]; group.len()];
    for axis in (0..group.len()).rev() {
        let size = i128::from(group[axis]);
        let whole = builder.binary_with(BinaryOp::Div, threads[axis], size);
        let rest = builder.binary_with(BinaryOp::Rem, threads[axis], size);
        let partial = builder.compare_with(Comparison::Ne, rest, 0);
        let partial = builder.convert(partial, Type::I64);
        let groups = builder.binary(BinaryOp::Add, whole, partial);
        positions[axis] = [open_loop(builder, groups), start, threads[axis]];
    }
    for axis in (0..group.len()).rev() {
        let size = builder.int(Type::I64, i128::from(group[axis]));
        let first = builder.binary(BinaryOp::Mul, positions[axis][0], size);
        let left = builder.binary(BinaryOp::Sub, threads[axis], first);
        let is_partial = builder.compare(Comparison::Lt, left, size);
        let count = builder.select(is_partial, left, size);
        positions[axis][1] = open_loop(builder, count);
    }
    args.extend(positions.iter().flatten());
    builder.push(InstKind::Call { result: None, callee: Callee::Direct(thread), args });
    for (counter, end) in loops.into_iter().rev() {
        let (body, label) = (builder.close(), builder.body.new_label());
        builder.push(InstKind::For { label, counter, start, end, inclusive: false, body });
    }
}
