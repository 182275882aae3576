//! The operations that give a value.

use super::Translator;
use crate::Result;
use inkwell::llvm_sys::core::LLVMBuildFreeze;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{
    AsValueRef, BasicValue, BasicValueEnum, FastMathFlags, InstructionOpcode as Opcode,
};
use inkwell::{FloatPredicate, IntPredicate};
use tine_ir::{BinaryOp, Comparison, Op, Symbol, Type, UnaryOp, Value};

impl<'ctx> Translator<'_, 'ctx> {
    pub(super) fn operation(&mut self, op: &Op, ty: Type) -> Result<BasicValueEnum<'ctx>> {
        let unit = self.unit;
        match *op {
            Op::Const(bits) => {
                self.of_bits(unit.integer(unit.ir.types.size(ty) * 8).const_int(bits, false), ty)
            }
            Op::Function(id) => Ok(unit.address_of(Symbol::Function(id)).into()),
            Op::Load(ref place) => self.load_place(place),
            Op::Address(ref place) => Ok(self.locate(place)?.address.into()),
            Op::Elements(ref place, index) => {
                Ok(self.element(self.locate(place)?, index)?.address.into())
            }
            Op::Offset(address, bytes) => {
                let (byte, from) = (unit.context.i8_type(), self.pointer(address));
                // SAFETY: one index is always a valid list of indices.
                Ok(unsafe { self.builder.build_gep(byte, from, &[self.int(bytes)], "")? }.into())
            }
            Op::Unary(op, operand) => self.unary(op, self.value(operand), ty),
            // Otherwise the processor does the work once for the flag, and again for the number.
            Op::Binary(op, left, right)
                if let Some((_, result)) = self.tested.filter(|it| it.0 == (op, left, right)) =>
            {
                Ok(result)
            }
            Op::Binary(op, left, right) => self.binary(op, self.value(left), self.value(right), ty),
            Op::Compare(how, left, right) => self.compare(how, left, right),
            Op::Overflows(op, left, right) => self.overflows(op, left, right),
            Op::Fma(a, b, c) => self.intrinsic(
                "llvm.fma",
                &[unit.scalar(ty)],
                &[a, b, c].map(|value| self.value(value)),
            ),
            Op::Select(condition, then, otherwise) => Ok(self.builder.build_select(
                self.int(condition),
                self.value(then),
                self.value(otherwise),
                "",
            )?),
            Op::Convert(value) => self.convert(value, ty),
            Op::BitCast(value) if self.type_of(value) == ty => {
                // SAFETY: the builder and the value are live, and the result has the value's type.
                Ok(unsafe {
                    let value = self.value(value).as_value_ref();
                    BasicValueEnum::new(LLVMBuildFreeze(
                        self.builder.as_mut_ptr(),
                        value,
                        c"".as_ptr(),
                    ))
                })
            }
            Op::BitCast(value) if self.value(value).get_type() == unit.scalar(ty) => {
                Ok(self.value(value))
            }
            Op::BitCast(value) => self.of_bits(self.bits(value)?, ty),
            Op::VolatileLoad(address) => {
                self.load(self.behind(address, ty), |load| Ok(load.set_volatile(true)?))
            }
            Op::AtomicLoad(address) => self.atomic_load(address, ty),
            Op::Atomic { op, address, value } => self.atomic(op, address, value),
            Op::CompareAndSwap { address, expected, value } => {
                self.compare_and_swap(address, expected, value)
            }
            Op::Site(_)
            | Op::SystemCall(_)
            | Op::StackPointer
            | Op::Thread(..)
            | Op::GroupMemory(_) => unit.device.operation(self, op),
            Op::IsUnique(_) | Op::Allocate { .. } => Err(self.left_by_passes()),
        }
    }

    fn unary(
        &self,
        op: UnaryOp,
        operand: BasicValueEnum<'ctx>,
        ty: Type,
    ) -> Result<BasicValueEnum<'ctx>> {
        let overloads = [operand.get_type()];
        let call = |name| self.intrinsic(name, &overloads, &[operand]);
        let zero_is_poison = self.unit.context.bool_type().const_zero().into();
        match op {
            UnaryOp::Not => Ok(self.builder.build_not(operand.into_int_value(), "")?.into()),
            UnaryOp::Popcount => call("llvm.ctpop"),
            UnaryOp::Clz => self.intrinsic("llvm.ctlz", &overloads, &[operand, zero_is_poison]),
            UnaryOp::Ctz => self.intrinsic("llvm.cttz", &overloads, &[operand, zero_is_poison]),
            UnaryOp::SwapBytes if self.unit.ir.types.size(ty) == 1 => Ok(operand),
            UnaryOp::SwapBytes => call("llvm.bswap"),
            UnaryOp::Neg => {
                Ok(self.builder.build_float_neg(operand.into_float_value(), "")?.into())
            }
            UnaryOp::Abs => call("llvm.fabs"),
            UnaryOp::Sqrt => call("llvm.sqrt"),
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc
                if self.unit.device.rounds_by_call(self.unit.request) =>
            {
                self.round(op, operand)
            }
            UnaryOp::Floor => call("llvm.floor"),
            UnaryOp::Ceil => call("llvm.ceil"),
            UnaryOp::Trunc => call("llvm.trunc"),
            UnaryOp::FastSqrt => fast(call("llvm.sqrt")?),
        }
    }

    /// Rounds through an integer, which is quicker than a call.
    fn round(&self, op: UnaryOp, operand: BasicValueEnum<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        let (b, x, overloads) = (&self.builder, operand.into_float_value(), [operand.get_type()]);
        let constant = |number| x.get_type().const_float(number);
        let integer = b.build_float_to_signed_int(x, self.unit.integer(64), "")?;
        let whole = b.build_signed_int_to_float(integer, x.get_type(), "")?;
        let mut whole = self.intrinsic("llvm.copysign", &overloads, &[whole.into(), operand])?;
        if op != UnaryOp::Trunc {
            let (how, step) = match op {
                UnaryOp::Floor => (FloatPredicate::OGT, 1.0),
                _ => (FloatPredicate::OLT, -1.0),
            };
            let is_past = b.build_float_compare(how, whole.into_float_value(), x, "")?;
            let step = b.build_select(is_past, constant(step), constant(0.0), "")?;
            whole =
                b.build_float_sub(whole.into_float_value(), step.into_float_value(), "")?.into();
        }
        // A larger number is whole already.
        let size = self.intrinsic("llvm.fabs", &overloads, &[operand])?.into_float_value();
        let is_small =
            b.build_float_compare(FloatPredicate::OLT, size, constant(2f64.powi(52)), "")?;
        Ok(b.build_select(is_small, whole, operand, "")?)
    }

    fn binary(
        &self,
        op: BinaryOp,
        left: BasicValueEnum<'ctx>,
        right: BasicValueEnum<'ctx>,
        ty: Type,
    ) -> Result<BasicValueEnum<'ctx>> {
        let signed = ty.is_signed();
        let plain =
            |opcode| -> Result<_> { Ok(self.builder.build_binop(opcode, left, right, "")?) };
        let fitting = |opcode| {
            let result = plain(opcode)?;
            match result.as_instruction_value() {
                Some(instruction) if signed => instruction.set_no_signed_wrap_flag(true)?,
                Some(instruction) => instruction.set_no_unsigned_wrap_flag(true)?,
                None => {}
            }
            Ok(result)
        };
        let rotate = |name| self.intrinsic(name, &[left.get_type()], &[left, left, right]);
        match op {
            BinaryOp::Add if ty.is_float() => plain(Opcode::FAdd),
            BinaryOp::Sub if ty.is_float() => plain(Opcode::FSub),
            BinaryOp::Mul if ty.is_float() => plain(Opcode::FMul),
            BinaryOp::Div if ty.is_float() => plain(Opcode::FDiv),
            BinaryOp::Add => fitting(Opcode::Add),
            BinaryOp::Sub => fitting(Opcode::Sub),
            BinaryOp::Mul => fitting(Opcode::Mul),
            BinaryOp::Div => plain(if signed { Opcode::SDiv } else { Opcode::UDiv }),
            BinaryOp::Rem => plain(if signed { Opcode::SRem } else { Opcode::URem }),
            BinaryOp::WrapAdd => plain(Opcode::Add),
            BinaryOp::WrapSub => plain(Opcode::Sub),
            BinaryOp::WrapMul => plain(Opcode::Mul),
            BinaryOp::MulHigh => self.multiply_high(left, right, ty),
            BinaryOp::And => plain(Opcode::And),
            BinaryOp::Or => plain(Opcode::Or),
            BinaryOp::Xor => plain(Opcode::Xor),
            BinaryOp::Shl => plain(Opcode::Shl),
            BinaryOp::Shr => plain(if signed { Opcode::AShr } else { Opcode::LShr }),
            BinaryOp::Rotl => rotate("llvm.fshl"),
            BinaryOp::Rotr => rotate("llvm.fshr"),
            BinaryOp::FastAdd => fast(plain(Opcode::FAdd)?),
            BinaryOp::FastSub => fast(plain(Opcode::FSub)?),
            BinaryOp::FastMul => fast(plain(Opcode::FMul)?),
            BinaryOp::FastDiv => fast(plain(Opcode::FDiv)?),
        }
    }

    fn multiply_high(
        &self,
        left: BasicValueEnum<'ctx>,
        right: BasicValueEnum<'ctx>,
        ty: Type,
    ) -> Result<BasicValueEnum<'ctx>> {
        let bits = self.unit.ir.types.size(ty) * 8;
        let wide = self.unit.integer(bits * 2);
        let widen = |value: BasicValueEnum<'ctx>| {
            self.builder.build_int_cast_sign_flag(value.into_int_value(), wide, ty.is_signed(), "")
        };
        let product = self.builder.build_int_mul(widen(left)?, widen(right)?, "")?;
        self.of_bits(
            self.builder.build_right_shift(product, wide.const_int(bits, false), false, "")?,
            ty,
        )
    }

    fn overflows(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
    ) -> Result<BasicValueEnum<'ctx>> {
        let sign = if self.type_of(left).is_signed() { 's' } else { 'u' };
        let operation = (op, left, right);
        let op = match op {
            BinaryOp::Add => "add",
            BinaryOp::Sub => "sub",
            _ => "mul",
        };
        let (left, right) = (self.value(left), self.value(right));
        let pair = self.intrinsic(
            &format!("llvm.{sign}{op}.with.overflow"),
            &[left.get_type()],
            &[left, right],
        )?;
        let result = self.builder.build_extract_value(pair.into_struct_value(), 0, "")?;
        // In a pair of registers, the plain operation leaves LLVM more to simplify.
        let types = &self.unit.ir.types;
        let fits_register = types.size(self.type_of(operation.1)) <= types.pointer_bytes();
        self.tested = fits_register.then_some((operation, result));
        Ok(self.builder.build_extract_value(pair.into_struct_value(), 1, "")?)
    }

    fn compare(&self, how: Comparison, left: Value, right: Value) -> Result<BasicValueEnum<'ctx>> {
        let (float, signed, unsigned) = match how {
            Comparison::Eq => (FloatPredicate::OEQ, IntPredicate::EQ, IntPredicate::EQ),
            Comparison::Ne => (FloatPredicate::UNE, IntPredicate::NE, IntPredicate::NE),
            Comparison::Lt => (FloatPredicate::OLT, IntPredicate::SLT, IntPredicate::ULT),
            Comparison::Le => (FloatPredicate::OLE, IntPredicate::SLE, IntPredicate::ULE),
            Comparison::Gt => (FloatPredicate::OGT, IntPredicate::SGT, IntPredicate::UGT),
            Comparison::Ge => (FloatPredicate::OGE, IntPredicate::SGE, IntPredicate::UGE),
        };
        let integer = if self.type_of(left).is_signed() { signed } else { unsigned };
        let result = match self.value(left) {
            BasicValueEnum::FloatValue(left) => self.builder.build_float_compare(
                float,
                left,
                self.value(right).into_float_value(),
                "",
            ),
            BasicValueEnum::PointerValue(left) => {
                self.builder.build_int_compare(integer, left, self.pointer(right), "")
            }
            _ => self.builder.build_int_compare(integer, self.int(left), self.int(right), ""),
        };
        Ok(result?.into())
    }

    fn convert(&self, value: Value, to: Type) -> Result<BasicValueEnum<'ctx>> {
        let signed = self.type_of(value).is_signed();
        let cast =
            |opcode| self.builder.build_cast(opcode, self.value(value), self.unit.scalar(to), "");
        Ok(match (self.value(value), self.unit.scalar(to)) {
            (BasicValueEnum::IntValue(int), BasicTypeEnum::IntType(to)) => {
                self.builder.build_int_cast_sign_flag(int, to, signed, "")?.into()
            }
            (BasicValueEnum::FloatValue(float), BasicTypeEnum::FloatType(to)) => {
                self.builder.build_float_cast(float, to, "")?.into()
            }
            (BasicValueEnum::IntValue(_), _) => {
                cast(if signed { Opcode::SIToFP } else { Opcode::UIToFP })?
            }
            _ => cast(if to.is_signed() { Opcode::FPToSI } else { Opcode::FPToUI })?,
        })
    }
}

/// Every liberty but assuming that values are finite.
fn fast(result: BasicValueEnum) -> Result<BasicValueEnum> {
    if let Some(instruction) = result.as_instruction_value() {
        instruction.set_fast_math_flags(
            FastMathFlags::AllowReassoc
                | FastMathFlags::NoSignedZeros
                | FastMathFlags::AllowReciprocal
                | FastMathFlags::AllowContract
                | FastMathFlags::ApproxFunc,
        )?;
    }
    Ok(result)
}
