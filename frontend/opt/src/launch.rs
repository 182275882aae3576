//! Runs kernels on the CPU: a launch becomes loops over the groups and over each one's threads.

use crate::cooperate::{Storage, make_resumable};
use crate::edit::{each_body, helper, replace};
use rustc_hash::FxHashMap;
use tine_ir::{
    BinaryOp, Builder, Callee, Comparison, FuncId, Function, InstKind, Linkage, Module, Op, Param,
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
    let mut groups_of = FxHashMap::default();
    for kernel in kernels {
        groups_of.entry(kernel).or_insert_with(|| group_function(module, kernel));
    }
    let wanted = |kind: &InstKind| matches!(kind, InstKind::Launch { .. });
    each_body(module, |module, body| {
        replace(body, wanted, |builder, kind| {
            let InstKind::Launch { kernel, threads, args } = kind else { return };
            write_launch(builder, groups_of[&kernel], group_of(module, kernel), &threads, args);
        });
    });
}

/// The group's size on each axis.
pub(crate) fn group_of(module: &Module, kernel: FuncId) -> &[u32] {
    &module.functions[kernel].attributes.kernel.as_ref().expect("only a kernel is launched").group
}

/// Runs one group. After the kernel's parameters it takes, for each axis, the group's place and the
/// grid's size. Several cores may run it at once.
pub(crate) fn group_function(module: &mut Module, kernel: FuncId) -> FuncId {
    let (thread, group, storage) = thread_function(module, kernel);
    let (name, site) = (&module.functions[kernel].name, module.functions[kernel].site);
    let mut signature = module.functions[kernel].signature.clone();
    let own = signature.params.len();
    signature.params.extend(vec![Param::plain(Type::I64); 2 * group.len()]);
    let function = helper(format!("{name}.group[cpu]"), signature, |builder| {
        builder.site = site;
        let mut args = builder.body.params.clone();
        let axes = args.split_off(own);
        let ids = |lids: &[Value]| -> Vec<Value> {
            axes.chunks(2).zip(lids).flat_map(|(axis, &lid)| [axis[0], lid, axis[1]]).collect()
        };
        if let Some(storage) = storage {
            storage.run_group(builder, &mut module.types, &group, |builder, lids, memory| {
                let (paused, args) =
                    (builder.body.values.push(Type::BOOL), [args, memory, ids(lids)]);
                let (callee, args) = (Callee::Direct(thread), args.concat());
                builder.push(InstKind::Call { result: Some(paused), callee, args });
                paused
            });
            return builder.push(InstKind::Return(None));
        }
        let (mut counts, mut lids) = (vec![], vec![]);
        for (axis, &size) in axes.chunks(2).zip(&group) {
            let size = builder.int(Type::I64, size.into());
            let first = builder.binary(BinaryOp::Mul, axis[0], size);
            let left = builder.binary(BinaryOp::Sub, axis[1], first);
            let is_partial = builder.compare(Comparison::Lt, left, size);
            counts.push(builder.select(is_partial, left, size));
            lids.push(builder.body.values.push(Type::I64));
        }
        args.extend(ids(&lids));
        call_in_loops(builder, &lids, &counts, thread, args);
        builder.push(InstKind::Return(None));
    });
    module.functions.push(Function { site, ..function })
}

/// A copy of the kernel that also takes, for each axis, its group, its place in that group and the
/// grid's size. Gives the group's sizes too.
fn thread_function(module: &mut Module, kernel: FuncId) -> (FuncId, Vec<u32>, Option<Storage>) {
    let mut function = module.functions[kernel].clone();
    let group = function.attributes.kernel.take().expect("only a kernel is launched").group;
    function.name += ".thread[cpu]";
    function.linkage = Linkage::Internal;
    let storage = make_resumable(&mut module.types, &mut function);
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
    (module.functions.push(function), group, storage)
}

fn write_launch(
    builder: &mut Builder,
    one_group: FuncId,
    group: &[u32],
    threads: &[Value],
    mut args: Vec<Value>,
) {
    let (mut counts, mut ids) = (vec![], vec![]);
    for (&threads, &size) in threads.iter().zip(group) {
        counts.push(count_groups(builder, threads, size));
        let id = builder.body.values.push(Type::I64);
        ids.push(id);
        args.extend([id, threads]);
    }
    call_in_loops(builder, &ids, &counts, one_group, args);
}

pub(crate) fn count_groups(builder: &mut Builder, threads: Value, size: u32) -> Value {
    let whole = builder.binary_with(BinaryOp::Div, threads, size.into());
    let rest = builder.binary_with(BinaryOp::Rem, threads, size.into());
    let partial = builder.compare_with(Comparison::Ne, rest, 0);
    let partial = builder.convert(partial, Type::I64);
    builder.binary(BinaryOp::Add, whole, partial)
}

/// The first axis changes fastest, so the first trap is the lowest group's lowest thread's.
fn call_in_loops(
    builder: &mut Builder,
    counters: &[Value],
    ends: &[Value],
    callee: FuncId,
    args: Vec<Value>,
) {
    let start = builder.int(Type::I64, 0);
    counters.iter().for_each(|_| builder.open());
    builder.push(InstKind::Call { result: None, callee: Callee::Direct(callee), args });
    for (&counter, &end) in counters.iter().zip(ends) {
        let (body, label) = (builder.close(), builder.body.new_label());
        builder.push(InstKind::For { label, counter, start, end, inclusive: false, body });
    }
}
