//! Turns traps into returns, each after the cleanups that lowering put before its instruction.
//!
//! A function that can trap comes to return whether it did, and gives its own result through a new
//! last parameter. One with C's convention keeps its signature.

use super::{addressed, call, import, is_indirect_call, named, with_callers};
use crate::edit::{each_body, helper};
use crate::traps::Texts;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use tine_ir::library::{DEFERRED, WILL_TRAP};
use tine_ir::{
    Access, Block, Builder, Callee, Comparison, FuncId, InstKind, Label, Module, Op, Param, Place,
    Reason, Signature, Site, Type, Types, Value,
};

pub(crate) fn return_traps(module: &mut Module, entries: &[&str]) {
    let entries = named(module, entries);
    let trapping = with_callers(module, addressed(module), |kind| {
        is_indirect_call(kind)
            || matches!(kind, InstKind::Check { .. } | InstKind::Trap { .. })
            || matches!(kind, InstKind::Let(_, Op::Allocate { .. }))
    });
    let mut returning = EntitySet::new();
    let mut defers = false;
    for id in trapping.iter() {
        if module.functions[id].signature.c_convention {
            defers |= !entries.contains(id);
        } else {
            returning.insert(id);
        }
    }
    let functions = module.functions.keys();
    let mut runtime = Runtime::declare(module);
    let will_trap = module.function_named(WILL_TRAP);
    for id in functions {
        let function = &mut module.functions[id];
        let Some(mut body) = function.body.take() else { continue };
        let signature = &mut function.signature;
        let ending = if returning.contains(id) {
            let out = signature.result.map(|ty| body.values.push(module.types.reference(ty)));
            body.params.extend(out);
            return_whether_trapped(signature, &mut module.types);
            Ending::Flag { out }
        } else if entries.contains(id) {
            Ending::Status
        } else {
            let in_memory = signature.params.first().is_some_and(|it| it.access.is_c_result());
            Ending::Deferred { result: signature.result, out: in_memory.then(|| body.params[0]) }
        };
        function.attributes.never_returns &= !returning.contains(id);
        let (mut b, block) = Builder::rewrite(body);
        let (runtime, returning) = (&mut runtime, &returning);
        Rewriter { module, runtime, returning, will_trap, ending }.block(&mut b, block, None);
        module.functions[id].body = Some(b.finish());
    }
    if !defers {
        count_nothing(module);
    }
}

fn return_whether_trapped(signature: &mut Signature, types: &mut Types) {
    if let Some(result) = signature.result.replace(Type::BOOL) {
        signature.params.push(Param { ty: types.reference(result), access: Access::Out });
    }
}

/// Where no trap can be deferred, an entry point needn't ask.
fn count_nothing(module: &mut Module) {
    let Some(deferred) = module.function_named(DEFERRED) else { return };
    each_body(module, |_, body| {
        tine_ir::walk_mut(&mut body.block, &mut |inst| {
            if let InstKind::Call { result: Some(count), callee: Callee::Direct(id), .. } =
                inst.kind
                && id == deferred
            {
                inst.kind = InstKind::Let(count, Op::Const(0));
            }
        });
    });
}

struct Runtime {
    raise: FuncId,
    trapped: FuncId,
    defer: FuncId,
    allocate: FuncId,
    free: FuncId,
    stubs: FxHashMap<Reason, FuncId>,
    texts: Texts,
}

impl Runtime {
    fn declare(module: &mut Module) -> Runtime {
        let (word, text) = (module.types.word(), module.types.run_reference(Type::U8));
        let runtime = Runtime {
            raise: import(module, "raise", &[text, word, text, word, word], None),
            trapped: import(module, "trapped", &[], Some(Type::U32)),
            defer: import(module, "defer", &[], None),
            allocate: import(module, "allocate", &[word, word], Some(Type::PTR)),
            free: import(module, "free", &[Type::PTR, word], None),
            stubs: FxHashMap::default(),
            texts: Texts::default(),
        };
        for id in [runtime.raise, runtime.trapped, runtime.defer] {
            module.functions[id].attributes.cold = true;
        }
        runtime
    }

    /// Keeps the trap's message for this thread.
    fn raise(&mut self, module: &mut Module, b: &mut Builder, reason: Reason, at: Value) {
        if let Reason::PanicWith(text, len) = reason {
            return self.raise_with(module, b, &reason, [text, len], at);
        }
        if !self.stubs.contains_key(&reason) {
            let name = format!("tine.trap.{}", self.stubs.len());
            let params = vec![Param::plain(Type::SITE)];
            let mut stub = helper(name, Signature { params, ..Signature::default() }, |b| {
                let (detail, at) = (self.texts.get(module, b, reason.text().1), b.body.params[0]);
                self.raise_with(module, b, &reason, detail, at);
                b.push(InstKind::Return(None));
            });
            (stub.attributes.no_inline, stub.attributes.cold) = (true, true);
            self.stubs.insert(reason.clone(), module.functions.push(stub));
        }
        call(b, self.stubs[&reason], vec![at], None);
    }

    fn raise_with(
        &mut self,
        module: &mut Module,
        b: &mut Builder,
        reason: &Reason,
        detail: [Value; 2],
        at: Value,
    ) {
        let kind = self.texts.get(module, b, reason.text().0);
        let site = b.bit_cast(at, module.types.word());
        call(b, self.raise, [&kind[..], &detail, &[site]].concat(), None);
    }
}

/// How a function tells its caller of a trap. `out` is where its result goes, if by address.
#[derive(Clone, Copy)]
enum Ending {
    Flag { out: Option<Value> },
    Status,
    Deferred { result: Option<Type>, out: Option<Value> },
}

struct Rewriter<'a> {
    module: &'a mut Module,
    runtime: &'a mut Runtime,
    returning: &'a EntitySet<FuncId>,
    will_trap: Option<FuncId>,
    ending: Ending,
}

impl Rewriter<'_> {
    /// A trap exits `shared`, if the instruction around this block has one set of cleanups for all.
    fn block(&mut self, b: &mut Builder, block: Block, shared: Option<Label>) {
        let mut insts = block.into_iter();
        let mut next_cleanups = vec![];
        while let Some(mut inst) = insts.next() {
            let cleanups = std::mem::take(&mut next_cleanups);
            if matches!(inst.kind, InstKind::Call { callee: Callee::Direct(id), .. } if Some(id) == self.will_trap)
            {
                let Some(InstKind::If { then, .. }) = insts.next().map(|inst| inst.kind) else {
                    unreachable!("the cleanups follow at once")
                };
                next_cleanups = then;
                next_cleanups.pop_if(|last| last.kind == InstKind::Unreachable);
                continue;
            }
            if let InstKind::Scope { label, body } = &mut inst.kind
                && !cleanups.is_empty()
            {
                let (done, failed) = (*label, b.body.new_label());
                *body = b.block(|b| {
                    let body = b.block(|b| {
                        self.block(b, std::mem::take(body), Some(failed));
                        b.push(InstKind::Exit(done));
                    });
                    b.push(InstKind::Scope { label: failed, body });
                    self.leave(b, cleanups, shared);
                });
                b.push(inst.kind);
                continue;
            }
            inst.kind.each_block_mut(|inner| {
                let old = std::mem::take(inner);
                *inner = b.block(|b| self.block(b, old, shared));
            });
            b.site = inst.site;
            self.instruction(b, inst.kind, cleanups, shared);
        }
    }

    fn instruction(
        &mut self,
        b: &mut Builder,
        kind: InstKind,
        cleanups: Block,
        shared: Option<Label>,
    ) {
        match kind {
            InstKind::Check { ok, reason, at } => {
                let otherwise = b.block(|b| {
                    self.runtime.raise(self.module, b, reason, at);
                    self.leave(b, cleanups, shared);
                });
                b.push(InstKind::If { condition: ok, then: vec![], otherwise });
            }
            InstKind::Trap { reason, at } => {
                self.runtime.raise(self.module, b, reason, at);
                self.leave(b, cleanups, shared);
            }
            InstKind::Let(address, Op::Allocate { size, align }) => {
                let (callee, args) = (Callee::Direct(self.runtime.allocate), vec![size, align]);
                b.push(InstKind::Call { result: Some(address), callee, args });
                let ok = b.compare_with(Comparison::Ne, address, 0);
                let at = b.op(Type::SITE, Op::Site(Site::NONE));
                let check = InstKind::Check { ok, reason: Reason::OutOfMemory, at };
                self.instruction(b, check, cleanups, shared);
            }
            InstKind::Free { address, align, .. } => {
                call(b, self.runtime.free, vec![address, align], None);
            }
            InstKind::Return(value) if let Ending::Flag { out } = self.ending => {
                if let (Some(out), Some(value)) = (out, value) {
                    b.push(InstKind::Store(Place::behind(out), value));
                }
                let no = b.int(Type::BOOL, 0);
                b.push(InstKind::Return(Some(no)));
            }
            InstKind::Call { result, mut callee, mut args } if self.can_trap(&callee) => {
                let types = &mut self.module.types;
                if let Callee::Indirect(_, signature) = &mut callee {
                    return_whether_trapped(signature, types);
                }
                let slot = result.map(|result| {
                    let ty = b.type_of(result);
                    let slot = Place::local(b.local(ty));
                    args.push(b.op(types.reference(ty), Op::Address(slot.clone())));
                    (result, slot)
                });
                let condition = b.body.values.push(Type::BOOL);
                b.push(InstKind::Call { result: Some(condition), callee, args });
                let then = b.block(|b| self.leave(b, cleanups, shared));
                b.push(InstKind::If { condition, then, otherwise: vec![] });
                if let Some((result, slot)) = slot {
                    b.push(InstKind::Let(result, Op::Load(slot)));
                }
            }
            kind => b.push(kind),
        }
    }

    fn can_trap(&self, callee: &Callee) -> bool {
        match callee {
            Callee::Direct(id) => self.returning.contains(*id),
            Callee::Indirect(_, signature) => !signature.c_convention,
        }
    }

    fn leave(&mut self, b: &mut Builder, cleanups: Block, shared: Option<Label>) {
        self.block(b, cleanups, shared);
        if let Some(label) = shared {
            return b.push(InstKind::Exit(label));
        }
        let value = match self.ending {
            Ending::Flag { .. } => Some(b.int(Type::BOOL, 1)),
            Ending::Status => call(b, self.runtime.trapped, vec![], Some(Type::U32)),
            Ending::Deferred { result, out } => {
                call(b, self.runtime.defer, vec![], None);
                out.into_iter().for_each(|out| b.push(InstKind::Zero(Place::behind(out))));
                result.map(|ty| b.op(ty, Op::Const(0)))
            }
        };
        b.push(InstKind::Return(value));
    }
}
