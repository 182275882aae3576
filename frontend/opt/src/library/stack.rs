//! Checks the stack against the calling thread's limit wherever its use has no small bound: in a
//! cycle of calls, behind a pointer, and before a large frame. The limit travels as a last parameter.

use super::{addressed, call, follows_c, import, is_indirect_call, named, with_callers};
use crate::call_graph::direct_callee;
use crate::edit::replace;
use cranelift_entity::{EntitySet, SecondaryMap};
use tine_ir::{
    Access, BinaryOp, Block, Body, Builder, Callee, Comparison, FuncId, Function, InstKind,
    Linkage, Module, Op, Param, Reason, Site, Type, Value, walk,
};

/// Allows for a frame's saved registers and spills.
const FRAME_OVERHEAD: u64 = 96;

/// A chain of calls may use about `unchecked` bytes between two checks.
pub(crate) fn check_stack(module: &mut Module, entries: &[&str], unchecked: u64) {
    let entries = named(module, entries);
    let needs = needs(module, &entries, unchecked);
    let mut prologues = SecondaryMap::<FuncId, Block>::new();
    let mut checked = vec![];
    for id in module.functions.keys() {
        let Some(body) = &mut module.functions[id].body else { continue };
        prologues[id] = take_prologue(body);
        if needs[id].is_some() {
            checked.push(id);
            if frame(module, id) > unchecked / 4 {
                move_frame_out(module, id);
            }
        }
    }

    let limited = with_callers(module, checked, is_indirect_call);
    let word = module.types.word();
    let ask = import(module, "stack_limit", &[Type::U32], Some(word));
    for id in limited.iter() {
        let function = &mut module.functions[id];
        let (mut b, block) = Builder::rewrite(function.body.take().expect("it makes calls"));
        b.site = function.site;
        let limit = if function.signature.c_convention {
            let is_nested = b.int(Type::U32, (!entries.contains(id)).into());
            call(&mut b, ask, vec![is_nested], Some(word)).expect("it has a result")
        } else {
            function.signature.params.push(Param::plain(word));
            let limit = b.body.values.push(word);
            b.body.params.push(limit);
            limit
        };
        if let Some(need) = needs[id] {
            check(&mut b, limit, need, std::mem::take(&mut prologues[id]));
        }
        b.append(block);
        let mut body = b.finish();
        let takes_limit = |kind: &InstKind| match kind {
            InstKind::Call { callee, .. } if follows_c(module, callee) => false,
            InstKind::Call { callee: Callee::Direct(callee), .. } => limited.contains(*callee),
            _ => is_indirect_call(kind),
        };
        replace(&mut body, takes_limit, |b, mut kind| {
            if let InstKind::Call { callee, args, .. } = &mut kind {
                args.push(limit);
                if let Callee::Indirect(_, signature) = callee {
                    signature.params.push(Param::plain(word));
                }
            }
            b.push(kind);
        });
        module.functions[id].body = Some(body);
    }
}

fn check(b: &mut Builder, limit: Value, need: u64, prologue: Block) {
    let word = b.type_of(limit);
    let (bits, _) = word.as_int().expect("a word is an integer");
    let pointer = b.op(word, Op::StackPointer);
    let room = b.binary(BinaryOp::WrapSub, pointer, limit);
    let room = b.convert(room, Type::int(bits, true));
    let ok = b.compare_with(Comparison::Gt, room, need.min((1 << (bits - 1)) - 1).into());
    let at = b.op(Type::SITE, Op::Site(Site::NONE));
    b.append(prologue);
    b.push(InstKind::Check { ok, reason: Reason::StackOverflow, at });
}

/// A function that owns a parameter starts with a check that always passes, so as to say what a
/// real one must release. This takes it out, and gives what came before it.
fn take_prologue(body: &mut Body) -> Block {
    let is_placeholder =
        |kind: &InstKind| matches!(kind, InstKind::Check { reason: Reason::StackOverflow, .. });
    let Some(end) = body.block.iter().position(|inst| is_placeholder(&inst.kind)) else {
        return vec![];
    };
    body.block.remove(end);
    body.block.drain(..end).collect()
}

/// A frame is made before any instruction runs, so a large one is left to a second function.
fn move_frame_out(module: &mut Module, id: FuncId) {
    let mut inner = module.functions[id].clone();
    inner.name += "#frame";
    (inner.linkage, inner.signature.c_convention) = (Linkage::Internal, false);
    inner.attributes.no_inline = true;
    for param in inner.signature.params.iter_mut().filter(|it| it.access.is_c_result()) {
        param.access = Access::Out;
    }
    let inner = module.functions.push(inner);
    let outer = &mut module.functions[id];
    let (mut b, _) = Builder::rewrite(outer.body.take().expect("it has a frame"));
    b.site = outer.site;
    let args = b.body.params.clone();
    let result = call(&mut b, inner, args, outer.signature.result);
    if !outer.attributes.never_returns {
        b.push(InstKind::Return(result));
    }
    outer.body = Some(b.finish());
}

/// An upper bound, since no local has yet been removed or made to share its place.
fn frame(module: &Module, id: FuncId) -> u64 {
    let function = &module.functions[id];
    let locals = function.body.iter().flat_map(|body| body.locals.values());
    let stored = locals.filter(|local| !module.types.is_scalar(local.ty));
    let declared = function.attributes.stack.unwrap_or(0).saturating_add(FRAME_OVERHEAD);
    stored.map(|local| module.types.size(local.ty)).fold(declared, u64::saturating_add)
}

/// What counts owners and frees cells uses little stack, and can't stop halfway.
fn may_trap(function: &Function) -> bool {
    let is_glue = function.attributes.library && function.name.starts_with("tine.");
    function.body.is_some() && !function.attributes.naked && !is_glue
}

/// For each function that is to be checked, the bytes that it may use before the next check.
fn needs(
    module: &Module,
    entries: &EntitySet<FuncId>,
    unchecked: u64,
) -> SecondaryMap<FuncId, Option<u64>> {
    let (checked, depths) = (EntitySet::new(), SecondaryMap::new());
    let mut search = Search { module, unchecked, started: EntitySet::new(), checked, depths };
    addressed(module).into_iter().for_each(|id| _ = search.checked.insert(id));
    // A callback or a `drop` function may come round to itself through C or through a release.
    let calls_c = |kind: &InstKind| matches!(kind, InstKind::Call { callee, .. } if follows_c(module, callee));
    for id in with_callers(module, vec![], calls_c).iter() {
        let function = &module.functions[id];
        if function.signature.c_convention && may_trap(function) && !entries.contains(id) {
            search.checked.insert(id);
        }
    }
    module.functions.keys().for_each(|id| _ = search.visit(id));
    let mut needs = SecondaryMap::new();
    search.checked.iter().for_each(|id| needs[id] = search.depths[id]);
    needs
}

struct Search<'a> {
    module: &'a Module,
    unchecked: u64,
    started: EntitySet<FuncId>,
    checked: EntitySet<FuncId>,
    depths: SecondaryMap<FuncId, Option<u64>>,
}

impl Search<'_> {
    /// Gives the bytes that a call of it uses with no check.
    fn visit(&mut self, id: FuncId) -> u64 {
        let module = self.module;
        let function = &module.functions[id];
        if self.started.insert(id) {
            let mut deepest = 0;
            if let Some(body) = &function.body {
                walk(&body.block, &mut |inst| {
                    if let Some(callee) = direct_callee(&inst.kind) {
                        deepest = deepest.max(self.visit(callee));
                    }
                });
            }
            self.depths[id] = Some(frame(module, id).saturating_add(deepest));
        }
        // It has no depth yet if this call closes a cycle.
        if may_trap(function) && self.depths[id].is_none_or(|depth| depth > self.unchecked) {
            self.checked.insert(id);
        }
        if self.checked.contains(id) { 0 } else { self.depths[id].unwrap_or(0) }
    }
}
