//! Turns counting into loads and stores, and allocation into calls of the runtime.

use crate::call_graph::direct_callee;
use crate::edit::{each_body, replace};
use tine_ir::list::OWNS_HEAP;
use tine_ir::{
    AtomicOp, BinaryOp, Block, Builder, Callee, Comparison, InstKind, Module, Op, Place, Reason,
    Runtime, Site, Type, Value,
};

pub(crate) fn lower_counts(module: &mut Module, atomic: bool) {
    let word = module.types.word();
    let counts = Counts { word, reference: module.types.reference(word), atomic };
    let wanted = |kind: &InstKind| {
        matches!(
            kind,
            InstKind::Retain(_)
                | InstKind::Release { .. }
                | InstKind::Unshare { .. }
                | InstKind::Let(_, Op::IsUnique(_))
        )
    };
    each_body(module, |_, body| {
        replace(body, wanted, |builder, kind| match kind {
            InstKind::Retain(cell) => {
                counts.if_counted(builder, cell, |builder, count| {
                    counts.add(builder, cell, count, 1);
                });
            }
            InstKind::Release { cell, last } => counts.release(builder, cell, last),
            InstKind::Unshare { cell, copy } => {
                let cell = builder.op(Type::PTR, Op::Load(cell));
                counts.unless_unique(builder, cell, copy);
            }
            InstKind::Let(result, Op::IsUnique(cell)) => {
                let unique = counts.is_unique(builder, cell);
                builder.push(InstKind::Let(result, unique));
            }
            other => builder.push(other),
        });
    });
}

struct Counts {
    word: Type,
    reference: Type,
    atomic: bool,
}

impl Counts {
    fn load(&self, builder: &mut Builder, cell: Value) -> Value {
        if self.atomic {
            return builder.op(self.word, Op::AtomicLoad(cell));
        }
        let place = Place::behind(builder.bit_cast(cell, self.reference));
        builder.op(self.word, Op::Load(place))
    }

    fn store(&self, builder: &mut Builder, cell: Value, count: Value) {
        let place = Place::behind(builder.bit_cast(cell, self.reference));
        builder.push(InstKind::Store(place, count));
    }

    /// Gives the count as it was just before.
    fn add(&self, builder: &mut Builder, cell: Value, count: Value, amount: i128) -> Value {
        let value = builder.int(self.word, amount);
        if self.atomic {
            return builder.op(self.word, Op::Atomic { op: AtomicOp::Add, address: cell, value });
        }
        let sum = builder.binary(BinaryOp::WrapAdd, count, value);
        self.store(builder, cell, sum);
        count
    }

    fn if_counted(
        &self,
        builder: &mut Builder,
        cell: Value,
        write: impl FnOnce(&mut Builder, Value),
    ) {
        unless_zero(builder, cell, |builder| {
            let count = self.load(builder, cell);
            unless_zero(builder, count, |builder| write(builder, count));
        });
    }

    fn release(&self, builder: &mut Builder, cell: Value, last: Block) {
        self.if_counted(builder, cell, |builder, count| {
            // Only the subtraction itself can tell which of two threads is last.
            let before = if self.atomic { self.add(builder, cell, count, -1) } else { count };
            let condition = builder.compare_with(Comparison::Eq, before, 1);
            let then = builder.block(|builder| {
                if self.atomic {
                    self.store(builder, cell, before);
                }
                builder.append(last);
            });
            let otherwise = builder.block(|builder| {
                if !self.atomic {
                    self.add(builder, cell, count, -1);
                }
            });
            builder.push(InstKind::If { condition, then, otherwise });
        });
    }

    fn unless_unique(&self, builder: &mut Builder, cell: Value, block: Block) {
        let label = builder.body.new_label();
        let body = builder.block(|builder| {
            unless_zero(builder, cell, |builder| {
                let count = self.load(builder, cell);
                let condition = builder.compare_with(Comparison::Eq, count, 1);
                let then = builder.block(|builder| builder.push(InstKind::Exit(label)));
                builder.push(InstKind::If { condition, then, otherwise: vec![] });
            });
            builder.append(block);
        });
        builder.push(InstKind::Scope { label, body });
    }

    fn is_unique(&self, builder: &mut Builder, cell: Value) -> Op {
        let unique = Place::local(builder.local(Type::BOOL));
        let no = builder.int(Type::BOOL, 0);
        builder.push(InstKind::Store(unique.clone(), no));
        unless_zero(builder, cell, |builder| {
            let count = self.load(builder, cell);
            let is_one = builder.compare_with(Comparison::Eq, count, 1);
            builder.push(InstKind::Store(unique.clone(), is_one));
        });
        Op::Load(unique)
    }
}

fn unless_zero(builder: &mut Builder, value: Value, write: impl FnOnce(&mut Builder)) {
    let condition = builder.compare_with(Comparison::Ne, value, 0);
    let then = builder.block(write);
    builder.push(InstKind::If { condition, then, otherwise: vec![] });
}

/// Leaves a `Check` after each allocation, so it comes before traps are lowered.
pub(crate) fn lower_allocation(module: &mut Module) {
    let Runtime { allocate, free, .. } = module.runtime;
    let owns_heap = module.function_named(OWNS_HEAP);
    let wanted = |kind: &InstKind| {
        matches!(kind, InstKind::Let(_, Op::Allocate { .. }) | InstKind::Free { .. })
            || owns_heap.is_some() && direct_callee(kind) == owns_heap
    };
    each_body(module, |_, body| {
        replace(body, wanted, |builder, kind| {
            let at = builder.op(Type::SITE, Op::Site(Site::NONE));
            match (kind, allocate, free) {
                (InstKind::Let(address, Op::Allocate { size, align }), Some(allocate), _) => {
                    let (callee, args) = (Callee::Direct(allocate), vec![size, align, at]);
                    builder.push(InstKind::Call { result: Some(address), callee, args });
                    let ok = builder.compare_with(Comparison::Ne, address, 0);
                    builder.push(InstKind::Check { ok, reason: Reason::OutOfMemory, at });
                }
                (InstKind::Free { address, size, align }, _, Some(free)) => {
                    let (callee, args) = (Callee::Direct(free), vec![address, size, align, at]);
                    builder.push(InstKind::Call { result: None, callee, args });
                }
                (InstKind::Call { result: Some(answer), .. }, ..) => {
                    builder.push(InstKind::Let(answer, Op::Const(1)));
                }
                // With no `allocate` there is no cell to free.
                (InstKind::Free { .. }, None, None) => {}
                (other, ..) => builder.push(other),
            }
        });
    });
    (module.runtime.allocate, module.runtime.free) = (None, None);
}
