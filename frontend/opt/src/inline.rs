//! Replaces calls by their callees' bodies. A recursive function is inlined only into itself, and once,
//! so endless recursion still overflows the stack.

use crate::call_graph::direct_callee;
use crate::edit::{contains, is_loop, label_mut, replace, walk_loops};
use crate::lists::room::RoomTest;
use cranelift_entity::{EntitySet, SecondaryMap};
use tine_ir::{
    Access, Block, Body, Builder, FuncId, Function, InstKind, Label, Linkage, Local, Module, Op,
    Place, Root, Value, walk, walk_mut,
};

/// A callee that weighs more isn't inlined. A call itself weighs one, and one for each argument.
const SMALL: usize = 12;
pub(crate) const MODERATE: usize = 40;
/// Of a function that only one loop calls.
const LARGE: usize = 200;
/// Of a function that is inlined into itself, times the number of its calls there.
const RECURSIVE: usize = 500;
/// More would swell the frames of recursive callers.
const MAX_LOCAL_BYTES: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Eagerness {
    UpTo(usize),
    ForSize,
    /// Small functions, and moderate ones with no loop, whose checks may then leave the caller's
    /// loops. With vectors, a loop does better where its parameters are known to be apart.
    ForSpeed {
        has_vectors: bool,
    },
    /// Whatever its size or attributes.
    Always,
    /// As `Always`, but for those that the GPU passes decide on later.
    ForGpu,
}

impl Eagerness {
    /// Of a function that isn't recursive.
    pub fn wants(self, module: &Module, function: &Function) -> bool {
        let attributes = &function.attributes;
        let is_plain = !attributes.naked
            && attributes.kernel.is_none()
            && function.signature.fixed_params.is_none();
        let Some(body) = function.body.as_ref().filter(|_| is_plain) else { return false };
        let limit = match self {
            Eagerness::UpTo(limit) => limit,
            Eagerness::ForSpeed { .. } if !contains(&body.block, is_loop) => MODERATE,
            Eagerness::ForSpeed { .. } | Eagerness::ForSize => SMALL,
            Eagerness::Always => return true,
            Eagerness::ForGpu => return !crate::gpu::may_stay_a_call(body),
        };
        let is_placed = attributes.section.is_some() || attributes.stack.is_some();
        let is_for_speed = matches!(self, Eagerness::ForSpeed { .. });
        let limit = limit + if is_for_speed { weight_of_room_tests(module, body) } else { 0 };
        !(attributes.no_inline || attributes.never_returns || is_placed)
            && local_bytes(module, body) <= MAX_LOCAL_BYTES
            && weight(&body.block) <= limit + body.params.len()
    }

    /// Of a function that is alone in its cycle of calls. Inlining it once halves its calls, and so its
    /// frames, each of which then holds the locals of every copy.
    pub fn wants_own_calls(self, module: &Module, id: FuncId) -> bool {
        let (function, mut calls) = (&module.functions[id], 0);
        let (Eagerness::ForSpeed { .. }, Some(body)) = (self, &function.body) else { return false };
        walk(&body.block, &mut |it| calls += usize::from(direct_callee(&it.kind) == Some(id)));
        calls > 0
            && local_bytes(module, body) <= MAX_LOCAL_BYTES / (calls as u64 + 1)
            && !function.attributes.library
            && Eagerness::UpTo(RECURSIVE / calls.max(5)).wants(module, function)
    }

    /// Of one of [`called_by_one_loop`]. What the loop knows may settle its checks.
    pub fn wants_only_call(self, module: &Module, function: &Function) -> bool {
        let has = |wanted: fn(&InstKind) -> bool| {
            function.body.as_ref().is_some_and(|body| contains(&body.block, wanted))
        };
        let writes = function.signature.params.iter().any(|it| it.access == Access::Exclusive);
        !(self == Eagerness::ForSpeed { has_vectors: true } && writes && has(is_loop))
            && has(|kind| matches!(kind, InstKind::Check { .. }))
            && Eagerness::UpTo(LARGE).wants(module, function)
    }
}

/// The program's own functions that have one call, which is in a loop.
pub(crate) fn called_by_one_loop(module: &Module) -> EntitySet<FuncId> {
    // A use that isn't such a call counts as several.
    let mut uses = SecondaryMap::<FuncId, usize>::new();
    for body in module.functions.values().filter_map(|function| function.body.as_ref()) {
        walk_loops(&body.block, false, &mut |inst, in_loop| match inst.kind {
            InstKind::Let(_, Op::Function(id)) => uses[id] += 2,
            ref kind if let Some(id) = direct_callee(kind) => uses[id] += 2 - usize::from(in_loop),
            _ => {}
        });
    }
    let is_own = |it: &Function| !it.attributes.library && it.linkage == Linkage::Internal;
    let found = module.functions.iter().filter(|&(id, it)| uses[id] == 1 && is_own(it));
    let mut called = EntitySet::new();
    called.extend(found.map(|(id, _)| id));
    called
}

/// Of the locals that aren't scalars.
fn local_bytes(module: &Module, body: &Body) -> u64 {
    let types = body.locals.values().map(|it| it.ty).filter(|&ty| !module.types.is_scalar(ty));
    types.map(|ty| module.types.size(ty)).fold(0, u64::saturating_add)
}

/// In a caller's loop, these become one comparison each.
fn weight_of_room_tests(module: &Module, body: &Body) -> usize {
    let mut total = 0;
    walk(&body.block, &mut |inst| {
        if RoomTest::of(module, &inst.kind).is_some() {
            inst.kind.each_block(|block| total += weight(block));
        }
    });
    total
}

/// About the number of machine instructions.
fn weight(block: &Block) -> usize {
    let mut weight = 0usize;
    walk(block, &mut |inst| {
        weight = weight.saturating_add(match &inst.kind {
            // Assembly may define labels, and both may depend on having a frame of their own.
            InstKind::Asm(_) | InstKind::Let(_, Op::StackPointer) => usize::MAX,
            InstKind::Let(
                _,
                Op::Const(_) | Op::Site(_) | Op::BitCast(_) | Op::Convert(_) | Op::Address(_),
            )
            | InstKind::Scope { .. }
            | InstKind::Return(_)
            | InstKind::Unreachable => 0,
            InstKind::Call { args, .. } => 1 + args.len(),
            InstKind::Retain(_)
            | InstKind::Release { .. }
            | InstKind::Unshare { .. }
            | InstKind::For { .. } => 5,
            _ => 1,
        });
    });
    weight
}

pub(crate) fn inline_calls(module: &Module, body: &mut Body, wanted: impl Fn(FuncId) -> bool) {
    let is_wanted = |kind: &InstKind| direct_callee(kind).is_some_and(&wanted);
    replace(body, is_wanted, |builder, call| {
        match direct_callee(&call).and_then(|callee| module.functions[callee].body.clone()) {
            Some(callee) => expand_call(builder, call, callee),
            None => builder.push(call),
        }
    });
}

/// Pushes `callee` in place of a call of it.
pub(crate) fn expand_call(builder: &mut Builder, call: InstKind, mut callee: Body) {
    let InstKind::Call { result, args, .. } = call else { unreachable!("only calls are inlined") };
    let done = callee.new_label();
    let kept = result.map(|result| {
        let ty = builder.type_of(result);
        callee.locals.push(tine_ir::LocalInfo { ty, name: None })
    });
    replace(
        &mut callee,
        |kind| matches!(kind, InstKind::Return(_)),
        |builder, kind| {
            if let (InstKind::Return(Some(value)), Some(kept)) = (kind, kept) {
                builder.push(InstKind::Store(Place::local(kept), value));
            }
            builder.push(InstKind::Exit(done));
        },
    );

    let caller = &mut builder.body;
    let (first_value, first_local) = (caller.values.len() as u32, caller.locals.len() as u32);
    let first_label = caller.label_count;
    let new_local = |local: Local| Local::from_u32(first_local + local.as_u32());
    let new_label = |label: Label| Label::from_u32(first_label + label.as_u32());
    callee.values.values().for_each(|&ty| _ = caller.values.push(ty));
    callee.locals.into_iter().for_each(|(_, local)| _ = caller.locals.push(local));
    caller.label_count += callee.label_count;

    let mut given = SecondaryMap::new();
    callee.params.iter().zip(args).for_each(|(&param, arg)| given[param] = Some(arg));
    let rename = |value: &mut Value| {
        *value = given[*value].unwrap_or(Value::from_u32(first_value + value.as_u32()))
    };
    walk_mut(&mut callee.block, &mut |inst| {
        inst.kind.each_operand_mut(rename);
        inst.kind.each_result_mut(rename);
        inst.kind.each_place_mut(|place| {
            if let Root::Local(local) = &mut place.root {
                *local = new_local(*local);
            }
        });
        if let Some(label) = label_mut(&mut inst.kind) {
            *label = new_label(*label);
        }
    });
    builder.push(InstKind::Scope { label: new_label(done), body: callee.block });
    if let Some((result, kept)) = result.zip(kept) {
        builder.push(InstKind::Let(result, Op::Load(Place::local(new_local(kept)))));
    }
}
