//! Copies of what a kernel calls, in which a trap is returned. A thread can't report its own, since
//! a lower group's may yet come.
//!
//! A copy gives whether it trapped. After its own parameters it takes a place for its result, if it
//! had one, and the failure to fill in.

use super::{Traps, failure, failure_reference};
use crate::edit::replace;
use rustc_hash::FxHashMap;
use tine_ir::{
    Access, Builder, Callee, FuncId, InstKind, Linkage, Module, Op, Param, Place, Reason, Type,
    Value, walk,
};

#[derive(Default)]
pub(super) struct Copies {
    known: FxHashMap<FuncId, Known>,
}

#[derive(Clone, Copy, Default)]
struct Known {
    copy: Option<FuncId>,
    stack_bytes: u64,
}

impl Copies {
    /// `None` for a function that can't trap, which serves as it is.
    pub fn of(&mut self, module: &mut Module, id: FuncId, traps: &mut Traps) -> Option<FuncId> {
        if let Some(known) = self.known.get(&id) {
            return known.copy;
        }
        self.known.insert(id, Known::default());
        let body = module.functions[id].body.as_ref()?;
        let (mut callees, mut can_trap) = (vec![], false);
        walk(&body.block, &mut |inst| match inst.kind {
            InstKind::Check { .. } | InstKind::Trap { .. } => can_trap = true,
            InstKind::Call { callee: Callee::Direct(callee), .. } => callees.push(callee),
            _ => {}
        });
        let sizes = body.locals.values().map(|local| module.types.size(local.ty));
        let mut stack_bytes = sizes.fold(8 * body.values.len() as u64, u64::saturating_add);
        for callee in callees {
            can_trap |= self.of(module, callee, traps).is_some();
            // Every call may be inlined, and then has a frame's worth of its own.
            stack_bytes = stack_bytes.saturating_add(self.stack_bytes(callee));
        }
        let copy = can_trap.then(|| self.copy(module, id, traps));
        self.known.insert(id, Known { copy, stack_bytes });
        copy
    }

    /// For a function that [`Copies::of`] has seen.
    pub fn stack_bytes(&self, id: FuncId) -> u64 {
        self.known[&id].stack_bytes.min(1 << 30)
    }

    fn copy(&self, module: &mut Module, id: FuncId, traps: &mut Traps) -> FuncId {
        let mut function = module.functions[id].clone();
        function.name += "#returning";
        function.linkage = Linkage::Internal;
        function.attributes.never_returns = false;
        function.signature.c_convention = false;
        let result = function.signature.result.replace(Type::BOOL);
        let body = function.body.as_mut().expect("it has been walked");
        let mut add_param = |ty| {
            function.signature.params.push(Param { ty, access: Access::Exclusive });
            body.params.push(body.values.push(ty));
            body.params[body.params.len() - 1]
        };
        let out = result.map(|result| add_param(module.types.reference(result)));
        let failure = add_param(failure_reference(module));

        let copy_of = |callee: &Callee| match callee {
            Callee::Direct(id) => self.known[id].copy,
            Callee::Indirect(..) => None,
        };
        let wanted = |kind: &InstKind| match kind {
            InstKind::Call { callee, .. } => copy_of(callee).is_some(),
            _ => {
                matches!(kind, InstKind::Check { .. } | InstKind::Trap { .. } | InstKind::Return(_))
            }
        };
        replace(body, wanted, |b, kind| match kind {
            InstKind::Check { ok, reason, at } => {
                let otherwise = b.block(|b| fail(b, failure, traps, &reason, at));
                b.push(InstKind::If { condition: ok, then: vec![], otherwise });
            }
            InstKind::Trap { reason, at } => fail(b, failure, traps, &reason, at),
            InstKind::Return(value) => {
                if let (Some(out), Some(value)) = (out, value) {
                    b.push(InstKind::Store(Place::behind(out), value));
                }
                give(b, false);
            }
            InstKind::Call { result, callee, mut args } => {
                let slot = result.map(|result| {
                    let ty = b.type_of(result);
                    let slot = Place::local(b.local(ty));
                    args.push(b.op(module.types.reference(ty), Op::Address(slot.clone())));
                    (result, slot)
                });
                args.push(failure);
                let callee = Callee::Direct(copy_of(&callee).expect("no other call is wanted"));
                let condition = b.body.values.push(Type::BOOL);
                b.push(InstKind::Call { result: Some(condition), callee, args });
                let then = b.block(|b| give(b, true));
                b.push(InstKind::If { condition, then, otherwise: vec![] });
                if let Some((result, slot)) = slot {
                    b.push(InstKind::Let(result, Op::Load(slot)));
                }
            }
            other => b.push(other),
        });
        module.functions.push(function)
    }
}

fn fail(b: &mut Builder, record: Value, traps: &mut Traps, reason: &Reason, at: Value) {
    let number = b.int(Type::I64, traps.number(reason) as i128);
    let mut fields = vec![(failure::TRAP, number), (failure::SITE, at)];
    // A kernel has no heap, so the text is a constant's, and outlives the thread.
    if let &Reason::PanicWith(text, length) = reason {
        fields.extend([(failure::TEXT, text), (failure::TEXT_LENGTH, length)]);
    }
    for (field, value) in fields {
        b.push(InstKind::Store(Place::behind(record).field(field), value));
    }
    give(b, true);
}

fn give(b: &mut Builder, trapped: bool) {
    let trapped = b.int(Type::BOOL, trapped.into());
    b.push(InstKind::Return(Some(trapped)));
}
