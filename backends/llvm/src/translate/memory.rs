//! Places, and what reads and writes them.

use super::Translator;
use crate::Result;
use inkwell::attributes::AttributeLoc;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValue, BasicValueEnum, InstructionValue, IntValue, PointerValue};
use inkwell::{AtomicOrdering, AtomicRMWBinOp};
use tine_ir::{AtomicOp, Combiner, Place, Root, Step, Type, TypeKind, Value};

const ORDER: AtomicOrdering = AtomicOrdering::SequentiallyConsistent;

#[derive(Clone, Copy)]
pub struct Located<'ctx> {
    pub address: PointerValue<'ctx>,
    ty: Type,
    /// It lies inside a packed record.
    packed: bool,
}

impl<'ctx> Translator<'_, 'ctx> {
    pub(super) fn locate(&self, place: &Place) -> Result<Located<'ctx>> {
        let types = &self.unit.ir.types;
        let address = match place.root {
            Root::Local(local) => self.locals[local],
            Root::Global(global) => self.unit.globals[global].as_pointer_value(),
            Root::Deref(address) => self.pointer(address),
        };
        let mut at =
            Located { address, ty: self.unit.ir.root_type(self.body, place.root), packed: false };
        for step in &place.path {
            at = match *step {
                Step::Field(index) => Located {
                    address: self.advance(at.address, 1, self.size(types.offset(at.ty, index)))?,
                    ty: types.fields(at.ty)[index as usize],
                    packed: at.packed
                        || matches!(types[at.ty], TypeKind::Record { packed: true, .. }),
                },
                Step::Index(index) => self.element(at, index)?,
            };
        }
        Ok(at)
    }

    pub(super) fn element(&self, of: Located<'ctx>, index: Value) -> Result<Located<'ctx>> {
        let types = &self.unit.ir.types;
        let ty = types.element(of.ty).expect("only arrays and runs are indexed");
        let signed = self.type_of(index).is_signed();
        let index =
            self.builder.build_int_cast_sign_flag(self.int(index), self.unit.word(), signed, "")?;
        Ok(Located { address: self.advance(of.address, types.size(ty), index)?, ty, ..of })
    }

    /// The `ty` that a `Ptr` points at.
    pub(super) fn behind(&self, address: Value, ty: Type) -> Located<'ctx> {
        Located { address: self.pointer(address), ty, packed: false }
    }

    fn advance(
        &self,
        from: PointerValue<'ctx>,
        stride: u64,
        count: IntValue<'ctx>,
    ) -> Result<PointerValue<'ctx>> {
        if stride == 0 || count.get_zero_extended_constant() == Some(0) {
            return Ok(from);
        }
        // SAFETY: one index is always a valid list of indices.
        Ok(unsafe {
            self.builder.build_in_bounds_gep(self.unit.bytes(stride), from, &[count], "")?
        })
    }

    fn size(&self, bytes: u64) -> IntValue<'ctx> {
        self.unit.word().const_int(bytes, false)
    }

    fn align(&self, at: Located) -> u32 {
        if at.packed { 1 } else { self.unit.ir.types.align(at.ty) as u32 }
    }

    /// Tells LLVM that a `Bool` is 0 or 1. Copying a sum may load one that its variant doesn't have,
    /// which could be anything. So could one in a board's section that start-up leaves as it is.
    pub(super) fn load_place(&self, place: &Place) -> Result<BasicValueEnum<'ctx>> {
        let (at, context) = (self.locate(place)?, self.unit.context);
        let is_element = matches!(place.path.last(), Some(Step::Index(_)));
        self.load(at, |load| {
            if at.ty == Type::BOOL && is_element && !self.unit.request.target.is_board() {
                let ends = [0, 2].map(|end| context.i8_type().const_int(end, false).into());
                load.set_metadata(context.metadata_node(&ends), context.get_kind_id("range"))?;
            }
            Ok(())
        })
    }

    /// `adjust` may make the load volatile or atomic.
    pub(super) fn load(
        &self,
        at: Located<'ctx>,
        adjust: impl FnOnce(InstructionValue<'ctx>) -> Result<()>,
    ) -> Result<BasicValueEnum<'ctx>> {
        let loaded = self.builder.build_load(self.unit.stored(at.ty), at.address, "")?;
        let load = loaded.as_instruction_value().expect("a load is never folded");
        load.set_alignment(self.align(at))?;
        adjust(load)?;
        if at.ty == Type::BOOL { self.of_bits(loaded.into_int_value(), at.ty) } else { Ok(loaded) }
    }

    pub(super) fn store(&self, at: Located<'ctx>, value: Value) -> Result<InstructionValue<'ctx>> {
        let value = if at.ty == Type::BOOL { self.bits(value)?.into() } else { self.value(value) };
        let store = self.builder.build_store(at.address, value)?;
        store.set_alignment(self.align(at))?;
        Ok(store)
    }

    /// A scalar as the integer that memory holds for it.
    pub fn bits(&self, value: Value) -> Result<IntValue<'ctx>> {
        let to = self.unit.integer(self.unit.ir.types.size(self.type_of(value)) * 8);
        Ok(match self.value(value) {
            BasicValueEnum::IntValue(int) => {
                self.builder.build_int_z_extend_or_bit_cast(int, to, "")?
            }
            BasicValueEnum::PointerValue(address) => {
                self.builder.build_ptr_to_int(address, to, "")?
            }
            float => self.builder.build_bit_cast(float, to, "")?.into_int_value(),
        })
    }

    /// The inverse of [`Translator::bits`].
    pub fn of_bits(&self, bits: IntValue<'ctx>, ty: Type) -> Result<BasicValueEnum<'ctx>> {
        Ok(match self.unit.scalar(ty) {
            BasicTypeEnum::IntType(to) => {
                self.builder.build_int_truncate_or_bit_cast(bits, to, "")?.into()
            }
            BasicTypeEnum::PointerType(to) => self.builder.build_int_to_ptr(bits, to, "")?.into(),
            float => self.builder.build_bit_cast(bits, float, "")?,
        })
    }

    pub(super) fn copy(&self, to: &Place, from: &Place) -> Result<()> {
        let (to, from) = (self.locate(to)?, self.locate(from)?);
        let name =
            if self.unit.request.defines_builtins { "llvm.memcpy.inline" } else { "llvm.memcpy" };
        self.transfer(name, to, Some(from), self.size(self.unit.ir.types.size(to.ty)))
    }

    pub(super) fn zero(&self, place: &Place) -> Result<()> {
        let to = self.locate(place)?;
        let name =
            if self.unit.request.defines_builtins { "llvm.memset.inline" } else { "llvm.memset" };
        self.transfer(name, to, None, self.size(self.unit.ir.types.size(to.ty)))
    }

    pub(super) fn move_elements(&self, to: Value, from: Value, count: Value) -> Result<()> {
        let types = &self.unit.ir.types;
        let run = types.pointee(self.type_of(to)).expect("elements lie behind a `Ref`");
        let element = types.element(run).expect("elements lie in a run");
        let size =
            self.builder.build_int_nuw_mul(self.int(count), self.size(types.size(element)), "")?;
        // An empty run may have any address, so no alignment is promised.
        self.transfer(
            "llvm.memmove",
            self.behind(to, Type::U8),
            Some(self.behind(from, Type::U8)),
            size,
        )
    }

    /// Calls one of LLVM's memory intrinsics. With no source, the bytes are zeros.
    fn transfer(
        &self,
        name: &str,
        to: Located<'ctx>,
        from: Option<Located<'ctx>>,
        size: IntValue<'ctx>,
    ) -> Result<()> {
        if size.get_zero_extended_constant() == Some(0) {
            return Ok(());
        }
        let (unit, context) = (self.unit, self.unit.context);
        let places = || [to].into_iter().chain(from);
        let overloads: Vec<_> =
            places().map(|at| at.address.get_type().into()).chain([unit.word().into()]).collect();
        let source = from.map_or(context.i8_type().const_zero().into(), |from| from.address.into());
        let args =
            [to.address.into(), source, size.into(), context.bool_type().const_zero().into()];
        let call = self.builder.build_call(unit.intrinsic(name, &overloads)?, &args, "")?;
        for (index, at) in (0..).zip(places()) {
            call.set_alignment_attribute(AttributeLoc::Param(index), self.align(at));
        }
        Ok(())
    }

    pub(super) fn atomic_load(&self, address: Value, ty: Type) -> Result<BasicValueEnum<'ctx>> {
        self.load(self.behind(address, ty), |load| Ok(load.set_atomic_ordering(ORDER)?))
    }

    pub(super) fn atomic(
        &self,
        op: AtomicOp,
        address: Value,
        value: Value,
    ) -> Result<BasicValueEnum<'ctx>> {
        let op = match op {
            AtomicOp::Swap => AtomicRMWBinOp::Xchg,
            AtomicOp::Add => AtomicRMWBinOp::Add,
        };
        let old =
            self.builder.build_atomicrmw(op, self.pointer(address), self.bits(value)?, ORDER)?;
        self.of_bits(old, self.type_of(value))
    }

    pub(super) fn combine(&self, op: Combiner, place: &Place, value: Value) -> Result<()> {
        let op = match (op, self.type_of(value).is_signed()) {
            (Combiner::Add, _) => AtomicRMWBinOp::Add,
            (Combiner::Or, _) => AtomicRMWBinOp::Or,
            (Combiner::Min, true) => AtomicRMWBinOp::Min,
            (Combiner::Min, false) => AtomicRMWBinOp::UMin,
            (Combiner::Max, true) => AtomicRMWBinOp::Max,
            (Combiner::Max, false) => AtomicRMWBinOp::UMax,
        };
        let address = self.locate(place)?.address;
        self.builder.build_atomicrmw(op, address, self.bits(value)?, AtomicOrdering::Monotonic)?;
        Ok(())
    }

    pub(super) fn compare_and_swap(
        &self,
        address: Value,
        expected: Value,
        value: Value,
    ) -> Result<BasicValueEnum<'ctx>> {
        let pair = self.builder.build_cmpxchg(
            self.pointer(address),
            self.bits(expected)?,
            self.bits(value)?,
            ORDER,
            ORDER,
        )?;
        self.of_bits(
            self.builder.build_extract_value(pair, 0, "")?.into_int_value(),
            self.type_of(value),
        )
    }
}
