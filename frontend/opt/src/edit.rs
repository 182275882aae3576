//! What passes share for rewriting bodies.

use rustc_hash::FxHashMap;
use tine_ir::{
    Block, Body, Builder, FuncId, Function, Inst, InstKind, Module, Op, Place, Signature, Value,
    walk, walk_mut,
};

/// Lends out each body in turn, so that the module can be read and added to meanwhile.
pub(crate) fn each_body(module: &mut Module, mut edit: impl FnMut(&mut Module, &mut Body)) {
    for id in module.functions.keys() {
        if let Some(mut body) = module.functions[id].body.take() {
            let _activity = tine_ir::Activity::begin("rewriting", &module.functions[id].name);
            edit(module, &mut body);
            module.functions[id].body = Some(body);
        }
    }
}

/// Instructions have no numbers, so each is known by its address while it stays where it is.
pub(crate) fn address_of(inst: &Inst) -> usize {
    std::ptr::from_ref(inst).addr()
}

pub(crate) fn contains(block: &Block, wanted: impl Fn(&InstKind) -> bool) -> bool {
    fn search(block: &Block, wanted: &impl Fn(&InstKind) -> bool) -> bool {
        block.iter().any(|inst| {
            let mut found = wanted(&inst.kind);
            inst.kind.each_block(|inner| found = found || search(inner, wanted));
            found
        })
    }
    search(block, &wanted)
}

/// Hands each `wanted` instruction to `write`, inner ones first, to push what stands in its place.
pub(crate) fn replace(
    body: &mut Body,
    wanted: impl Fn(&InstKind) -> bool,
    mut write: impl FnMut(&mut Builder, InstKind),
) {
    fn visit(
        builder: &mut Builder,
        block: &mut Block,
        wanted: &impl Fn(&InstKind) -> bool,
        write: &mut impl FnMut(&mut Builder, InstKind),
    ) {
        let visit_inside = |builder: &mut Builder, inst: &mut Inst, write: &mut _| {
            inst.kind.each_block_mut(|inner| visit(builder, inner, wanted, write));
            wanted(&inst.kind)
        };
        // Most blocks have nothing to replace, and stay where they are.
        let first = block.iter_mut().position(|inst| visit_inside(builder, inst, write));
        let Some(first) = first else { return };
        let mut rest = std::mem::replace(block, Vec::with_capacity(block.len() * 3 / 2 + 4));
        let mut rest = rest.drain(..);
        block.extend(rest.by_ref().take(first));
        builder.resume(std::mem::take(block));
        for (index, mut inst) in rest.enumerate() {
            let is_wanted = index == 0 || visit_inside(builder, &mut inst, write);
            builder.site = inst.site;
            if is_wanted { write(builder, inst.kind) } else { builder.push(inst.kind) }
        }
        *block = builder.close();
    }

    if contains(&body.block, &wanted) {
        let (mut builder, mut block) = Builder::rewrite(std::mem::take(body));
        visit(&mut builder, &mut block, &wanted, &mut write);
        builder.resume(block);
        *body = builder.finish();
    }
}

/// A function that a pass makes, whose body `write` fills.
pub(crate) fn helper(
    name: String,
    signature: Signature,
    write: impl FnOnce(&mut Builder),
) -> Function {
    let mut builder = Builder::new(&signature);
    write(&mut builder);
    let mut function = Function::new(name, signature);
    function.attributes.library = true;
    function.body = Some(builder.finish());
    function
}

pub(crate) fn drop_guarantees(module: &mut Module) {
    each_body(module, |_, body| drop_guarantees_in(body));
}

pub(crate) fn drop_guarantees_in(body: &mut Body) {
    let wanted = |kind: &InstKind| matches!(kind, InstKind::Guaranteed { .. });
    replace(body, wanted, |builder, mut kind| {
        kind.each_block_mut(|inner| builder.append(std::mem::take(inner)));
    });
}

/// Whether it must run even if its result isn't used.
pub(crate) fn has_effect(op: &Op) -> bool {
    matches!(
        op,
        Op::VolatileLoad(_)
            | Op::AtomicLoad(_)
            | Op::Atomic { .. }
            | Op::CompareAndSwap { .. }
            | Op::Allocate { .. }
            | Op::SystemCall(_)
    )
}

pub(crate) fn written_place(kind: &InstKind) -> Option<&Place> {
    match kind {
        InstKind::Store(place, _)
        | InstKind::Copy { to: place, .. }
        | InstKind::Zero(place)
        | InstKind::Combine { place, .. } => Some(place),
        _ => None,
    }
}

/// How many instructions it has, at any depth.
pub(crate) fn size(block: &Block) -> usize {
    let mut size = 0;
    walk(block, &mut |_| size += 1);
    size
}

/// The label that it gives or leaves by.
pub(crate) fn label_mut(kind: &mut InstKind) -> Option<&mut tine_ir::Label> {
    match kind {
        InstKind::Scope { label, .. }
        | InstKind::Loop { label, .. }
        | InstKind::For { label, .. }
        | InstKind::Exit(label) => Some(label),
        _ => None,
    }
}

/// A copy with values and labels of its own, and what each value has become.
pub(crate) fn fresh_copy(body: &mut Body, inst: &Inst) -> (Inst, FxHashMap<Value, Value>) {
    let (mut values, mut labels) = (FxHashMap::default(), FxHashMap::default());
    let mut copy = vec![inst.clone()];
    walk_mut(&mut copy, &mut |inst| {
        inst.kind.each_operand_mut(|value| *value = values.get(value).copied().unwrap_or(*value));
        inst.kind.each_result_mut(|value| {
            let new = body.values.push(body.values[*value]);
            values.insert(std::mem::replace(value, new), new);
        });
        labels.extend(inst.kind.label().map(|label| (label, body.new_label())));
        if let Some(label) = label_mut(&mut inst.kind) {
            *label = labels.get(label).copied().unwrap_or(*label);
        }
    });
    (copy.remove(0), values)
}

/// A function that does nothing. Back ends take the way to a call of it for rare.
pub(crate) fn unlikely(module: &mut Module) -> FuncId {
    const NAME: &str = "tine.unlikely";
    // It is made after the program's own functions, so the search is short.
    let known = module.functions.iter().rev().find(|(_, function)| function.name == NAME);
    known.map(|(id, _)| id).unwrap_or_else(|| {
        let write = |b: &mut Builder| b.push(InstKind::Return(None));
        let mut function = helper(NAME.into(), Default::default(), write);
        function.attributes.cold = true;
        module.functions.push(function)
    })
}

/// Assembly may define labels, so code that has any must not be copied.
pub(crate) fn can_be_copied(block: &Block) -> bool {
    !contains(block, |kind| matches!(kind, InstKind::Asm(_)))
}

pub(crate) fn is_loop(kind: &InstKind) -> bool {
    matches!(kind, InstKind::Loop { .. } | InstKind::For { .. })
}

/// Tells `visit` whether each instruction is in a loop.
pub(crate) fn walk_loops(block: &Block, in_loop: bool, visit: &mut impl FnMut(&Inst, bool)) {
    for inst in block {
        visit(inst, in_loop);
        inst.kind.each_block(|inner| walk_loops(inner, in_loop || is_loop(&inst.kind), visit));
    }
}
