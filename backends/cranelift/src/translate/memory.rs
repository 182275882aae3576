//! Places: where locals live, and loads, stores and copies.

use super::{Translator, WORD, machine_type};
use cranelift_codegen::ir::{
    self as clif, InstBuilder, InstructionData, MemFlagsData, Opcode, StackSlotData, StackSlotKind,
};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::Variable;
use std::cmp::Reverse;
use tine_backend::Error;
use tine_ir::{Block, InstKind, Local, Op, Place, Root, Step, Type, Value};

/// Cranelift keeps the stack aligned to this, and no more.
const STACK_ALIGN: u64 = 16;
/// The most bytes that are copied or cleared without a call.
const INLINE_BYTES: u64 = 64;
/// A place inside a packed record may be unaligned.
const PLAIN: MemFlagsData = MemFlagsData::new().with_notrap();

/// Cranelift keeps a table of all blocks for each variable, so in a very long function only the
/// most used locals become variables.
const MOST_VARIABLES: usize = 512;

#[derive(Clone, Copy, Default)]
struct Uses {
    /// Their count, with more for those in loops.
    weight: u64,
    needs_memory: bool,
}

fn count_uses(block: &Block, weight: u64, uses: &mut SecondaryMap<Local, Uses>) {
    for inst in block {
        let by_value = matches!(inst.kind, InstKind::Let(_, Op::Load(_)) | InstKind::Store(..));
        inst.kind.each_place(|place| {
            if let Root::Local(local) = place.root {
                uses[local].weight = uses[local].weight.saturating_add(weight);
                uses[local].needs_memory |= !by_value;
            }
        });
        let repeats = matches!(inst.kind, InstKind::Loop { .. } | InstKind::For { .. });
        let inside = weight.saturating_mul(if repeats { 8 } else { 1 });
        inst.kind.each_block(|block| count_uses(block, inside, uses));
    }
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    /// A scalar whose address is never taken.
    Variable(Variable),
    Slot(clif::StackSlot),
    /// Inside a larger slot, because it needs more alignment than the stack has.
    At(clif::Value),
}

/// A base and an offset.
#[derive(Clone, Copy)]
struct Address(clif::Value, i32);

impl Translator<'_> {
    pub(super) fn house_locals(&mut self) -> Result<(), Error> {
        let (mut uses, types) = (SecondaryMap::new(), &self.module.types);
        count_uses(&self.body.block, 1, &mut uses);
        let is_scalar = |local| types.is_scalar(self.body.locals[local].ty);
        if self.body.locals.len() > MOST_VARIABLES {
            let mut scalars: Vec<_> = self.body.locals.keys().filter(|&it| is_scalar(it)).collect();
            scalars.sort_by_key(|&local| (uses[local].needs_memory, Reverse(uses[local].weight)));
            scalars.iter().skip(MOST_VARIABLES).for_each(|&local| uses[local].needs_memory = true);
        }
        for (local, info) in self.body.locals.iter().filter(|&(local, _)| uses[local].weight > 0) {
            if is_scalar(local) && !uses[local].needs_memory {
                let variable = self.out.declare_var(machine_type(info.ty));
                self.homes[local] = Some(Home::Variable(variable));
                continue;
            }
            let align = types.align(info.ty);
            let slack = align.saturating_sub(STACK_ALIGN);
            let size = u32::try_from(types.size(info.ty).saturating_add(slack))
                .map_err(|_| self.unsupported("a very large frame"))?;
            let shift = align.min(STACK_ALIGN).trailing_zeros() as u8;
            let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, size, shift);
            let slot = self.out.create_sized_stack_slot(slot);
            self.homes[local] = Some(if slack == 0 {
                Home::Slot(slot)
            } else {
                let past = self.out.ins().stack_addr(WORD, slot, slack as i32);
                Home::At(self.out.ins().band_imm_s(past, -(align as i64)))
            });
        }
        Ok(())
    }

    fn variable(&self, place: &Place) -> Option<Variable> {
        let Root::Local(local) = place.root else { return None };
        let Some(Home::Variable(variable)) = self.homes[local] else { return None };
        Some(variable)
    }

    fn locate(&mut self, place: &Place) -> (Address, Type) {
        let mut base = match place.root {
            Root::Deref(address) => self.value(address),
            Root::Global(global) => {
                let global = &self.module.globals[global];
                self.symbol_address(&global.name, self.is_near(&global.linkage))
            }
            Root::Local(local) => match self.homes[local] {
                Some(Home::Slot(slot)) => self.out.ins().stack_addr(WORD, slot, 0),
                Some(Home::At(address)) => address,
                _ => unreachable!("a local whose address is needed lives in memory"),
            },
        };
        let types = &self.module.types;
        let mut ty = self.module.root_type(self.body, place.root);
        let mut offset = 0;
        for step in &place.path {
            match *step {
                Step::Field(index) => {
                    offset += types.offset(ty, index);
                    ty = types.fields(ty)[index as usize];
                }
                Step::Index(index) => {
                    ty = types.element(ty).expect("only arrays and runs are indexed");
                    match self.small_constant(index).and_then(|it| it.checked_mul(types.size(ty))) {
                        Some(distance) if distance < 1 << 30 => offset += distance,
                        _ => {
                            let distance = self.bytes_in(index, ty);
                            base = self.out.ins().iadd(base, distance);
                        }
                    }
                }
            }
        }
        // Leaves room for a copy's own offsets.
        if offset >= 1 << 30 {
            return (Address(self.out.ins().iadd_imm_u(base, offset as i64), 0), ty);
        }
        (Address(base, offset as i32), ty)
    }

    pub(super) fn small_constant(&self, value: Value) -> Option<u64> {
        let values = &self.out.func.dfg;
        match values.insts[values.value_def(self.value(value)).inst()?] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => imm.bits().try_into().ok(),
            _ => None,
        }
    }

    /// The size of `count` elements.
    fn bytes_in(&mut self, count: Value, element: Type) -> clif::Value {
        let count = self.resize(self.value(count), false, WORD);
        match self.module.types.size(element) {
            1 => count,
            size if size.is_power_of_two() => {
                self.out.ins().ishl_imm_u(count, i64::from(size.trailing_zeros()))
            }
            size => self.out.ins().imul_imm_u(count, size as i64),
        }
    }

    fn sum(&mut self, Address(base, offset): Address) -> clif::Value {
        if offset == 0 { base } else { self.out.ins().iadd_imm_s(base, i64::from(offset)) }
    }

    pub(super) fn address(&mut self, place: &Place) -> clif::Value {
        let (address, _) = self.locate(place);
        self.sum(address)
    }

    pub(super) fn load(&mut self, place: &Place) -> clif::Value {
        if let Some(variable) = self.variable(place) {
            return self.out.use_var(variable);
        }
        let (Address(base, offset), ty) = self.locate(place);
        self.out.ins().load(machine_type(ty), PLAIN, base, offset)
    }

    pub(super) fn store(&mut self, place: &Place, value: clif::Value) {
        if let Some(variable) = self.variable(place) {
            return self.out.def_var(variable, value);
        }
        let (Address(base, offset), _) = self.locate(place);
        self.out.ins().store(PLAIN, value, base, offset);
    }

    fn stays_inline(&self, size: u64) -> bool {
        size <= INLINE_BYTES || self.request.defines_builtins
    }

    pub(super) fn copy(&mut self, to: &Place, from: &Place) {
        let ((to, ty), (from, _)) = (self.locate(to), self.locate(from));
        let size = self.module.types.size(ty);
        if self.stays_inline(size) {
            for (offset, chunk) in chunks(size) {
                let value = self.out.ins().load(chunk, PLAIN, from.0, from.1 + offset);
                self.out.ins().store(PLAIN, value, to.0, to.1 + offset);
            }
        } else {
            let args = [self.sum(to), self.sum(from), self.out.ins().iconst(WORD, size as i64)];
            self.call_routine("memcpy", &args);
        }
    }

    pub(super) fn zero(&mut self, place: &Place) {
        let (to, ty) = self.locate(place);
        let size = self.module.types.size(ty);
        if self.stays_inline(size) {
            for (offset, chunk) in chunks(size) {
                let zero = self.out.ins().iconst(chunk, 0);
                self.out.ins().store(PLAIN, zero, to.0, to.1 + offset);
            }
        } else {
            let zero = self.out.ins().iconst(WORD, 0);
            let args = [self.sum(to), zero, self.out.ins().iconst(WORD, size as i64)];
            self.call_routine("memset", &args);
        }
    }

    pub(super) fn move_elements(&mut self, to: Value, from: Value, count: Value) {
        let types = &self.module.types;
        let element = types.pointee(self.type_of(to)).and_then(|run| types.element(run));
        let size = self.bytes_in(count, element.expect("elements move between runs"));
        self.call_routine("memmove", &[self.value(to), self.value(from), size]);
    }
}

/// The widest accesses that cover `size` bytes, with their offsets.
fn chunks(size: u64) -> impl Iterator<Item = (i32, clif::Type)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let width = [8, 4, 2, 1].into_iter().find(|width| done + width <= size)?;
        done += width;
        Some(((done - width) as i32, clif::Type::int_with_byte_size(width as u16)?))
    })
}
