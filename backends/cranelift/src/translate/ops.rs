//! The operations that give a value.

use super::{Translator, WORD, machine_type};
use crate::stubs::SYSTEM_CALL;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use tine_backend::{Error, site_symbol};
use tine_ir::{AtomicOp, BinaryOp, Comparison, Op, Type, UnaryOp, Value};

impl Translator<'_> {
    pub(super) fn operation(&mut self, op: &Op, result: Type) -> Result<clif::Value, Error> {
        let ty = machine_type(result);
        let atomic = MemFlagsData::new();
        Ok(match *op {
            Op::Const(bits) => match result {
                Type::F32 => self.out.ins().f32const(Ieee32::with_bits(bits as u32)),
                Type::F64 => self.out.ins().f64const(Ieee64::with_bits(bits)),
                _ => self.out.ins().iconst(ty, bits as i64),
            },
            Op::Site(site) => match site_symbol(self.module, site) {
                Some(symbol) => self.symbol_address(symbol, true),
                None => self.out.ins().iconst(WORD, 0),
            },
            Op::Function(id) => {
                let function = self.callee(&self.module.functions[id]);
                self.out.ins().func_addr(WORD, function)
            }
            Op::Load(ref place) => self.load(place),
            Op::Address(ref place) => self.address(place),
            Op::Elements(ref place, index) => self.address(&place.at(index)),
            Op::Offset(address, bytes) => self.binary(BinaryOp::WrapAdd, address, bytes),
            Op::Unary(op, value) => self.unary(op, value),
            Op::Binary(op, left, right) => self.binary(op, left, right),
            Op::Compare(how, left, right) => self.compare(how, left, right),
            Op::Overflows(op, left, right) => self.overflows(op, left, right),
            Op::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|value| self.value(value));
                self.out.ins().fma(a, b, c)
            }
            Op::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|it| self.value(it));
                self.out.ins().select(condition, then, otherwise)
            }
            Op::Convert(value) => self.convert(value, result),
            Op::BitCast(value) if machine_type(self.type_of(value)) == ty => self.value(value),
            Op::BitCast(value) => {
                let value = self.value(value);
                self.out.ins().bitcast(ty, MemFlagsData::new(), value)
            }
            // Cranelift has no volatile access, but never splits, merges or drops an atomic one.
            Op::VolatileLoad(address) | Op::AtomicLoad(address) => {
                let address = self.value(address);
                self.out.ins().atomic_load(ty, atomic, address)
            }
            Op::Atomic { op, address, value } => {
                let op = if op == AtomicOp::Add { AtomicRmwOp::Add } else { AtomicRmwOp::Xchg };
                let (address, value) = (self.value(address), self.value(value));
                self.out.ins().atomic_rmw(ty, atomic, op, address, value)
            }
            Op::CompareAndSwap { address, expected, value } => {
                let [address, expected, value] =
                    [address, expected, value].map(|it| self.value(it));
                self.out.ins().atomic_cas(atomic, address, expected, value)
            }
            Op::SystemCall(ref args) => {
                let mut args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
                args.rotate_left(1);
                self.call_routine(SYSTEM_CALL, &args)
            }
            Op::StackPointer => self.out.ins().get_stack_pointer(WORD),
            Op::IsUnique(_) | Op::Allocate { .. } | Op::Thread(..) | Op::GroupMemory(_) => {
                return Err(self.not_expanded(op));
            }
        })
    }

    fn unary(&mut self, op: UnaryOp, value: Value) -> clif::Value {
        let (ty, value) = (self.type_of(value), self.value(value));
        let ins = self.out.ins();
        match op {
            UnaryOp::Not if ty == Type::BOOL => ins.icmp_imm_u(IntCC::Equal, value, 0),
            UnaryOp::Not => ins.bnot(value),
            UnaryOp::Popcount => ins.popcnt(value),
            UnaryOp::Clz => ins.clz(value),
            UnaryOp::Ctz => ins.ctz(value),
            UnaryOp::SwapBytes if machine_type(ty) == types::I8 => value,
            UnaryOp::SwapBytes => ins.bswap(value),
            UnaryOp::Neg => ins.fneg(value),
            UnaryOp::Abs => ins.fabs(value),
            UnaryOp::Sqrt | UnaryOp::FastSqrt => ins.sqrt(value),
            UnaryOp::Floor => ins.floor(value),
            UnaryOp::Ceil => ins.ceil(value),
            UnaryOp::Trunc => ins.trunc(value),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> clif::Value {
        // A test for overflow comes just before its operation.
        if let Some((_, result)) =
            self.tested.iter().rev().take(4).find(|it| it.0 == (op, left, right))
        {
            return *result;
        }
        let ty = self.type_of(left);
        let (float, signed) = (ty.is_float(), ty.is_signed());
        let (a, b) = (self.value(left), self.value(right));
        if op == BinaryOp::MulHigh && machine_type(ty) != types::I64 {
            let [a, b] = [a, b].map(|value| self.resize(value, signed, types::I64));
            let product = self.out.ins().imul(a, b);
            let high = self.out.ins().ushr_imm_u(product, i64::from(machine_type(ty).bits()));
            return self.resize(high, signed, machine_type(ty));
        }
        if matches!(op, BinaryOp::Mul | BinaryOp::WrapMul)
            && let Some(factor) = self.small_constant(right).filter(|it| it.is_power_of_two())
        {
            return self.out.ins().ishl_imm_u(a, i64::from(factor.ilog2()));
        }
        let ins = self.out.ins();
        match op {
            BinaryOp::Add | BinaryOp::FastAdd if float => ins.fadd(a, b),
            BinaryOp::Sub | BinaryOp::FastSub if float => ins.fsub(a, b),
            BinaryOp::Mul | BinaryOp::FastMul if float => ins.fmul(a, b),
            BinaryOp::Div | BinaryOp::FastDiv if float => ins.fdiv(a, b),
            BinaryOp::Add | BinaryOp::WrapAdd | BinaryOp::FastAdd => ins.iadd(a, b),
            BinaryOp::Sub | BinaryOp::WrapSub | BinaryOp::FastSub => ins.isub(a, b),
            BinaryOp::Mul | BinaryOp::WrapMul | BinaryOp::FastMul => ins.imul(a, b),
            BinaryOp::Div if signed => ins.sdiv(a, b),
            BinaryOp::Div | BinaryOp::FastDiv => ins.udiv(a, b),
            BinaryOp::Rem if signed => ins.srem(a, b),
            BinaryOp::Rem => ins.urem(a, b),
            BinaryOp::MulHigh if signed => ins.smulhi(a, b),
            BinaryOp::MulHigh => ins.umulhi(a, b),
            BinaryOp::And => ins.band(a, b),
            BinaryOp::Or => ins.bor(a, b),
            BinaryOp::Xor => ins.bxor(a, b),
            BinaryOp::Shl => ins.ishl(a, b),
            BinaryOp::Shr if signed => ins.sshr(a, b),
            BinaryOp::Shr => ins.ushr(a, b),
            BinaryOp::Rotl => ins.rotl(a, b),
            BinaryOp::Rotr => ins.rotr(a, b),
        }
    }

    fn compare(&mut self, how: Comparison, left: Value, right: Value) -> clif::Value {
        let (of_floats, of_integers) = match how {
            Comparison::Eq => (FloatCC::Equal, IntCC::Equal),
            Comparison::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            Comparison::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            Comparison::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            Comparison::Gt => (FloatCC::GreaterThan, IntCC::SignedGreaterThan),
            Comparison::Ge => (FloatCC::GreaterThanOrEqual, IntCC::SignedGreaterThanOrEqual),
        };
        let (ty, a, b) = (self.type_of(left), self.value(left), self.value(right));
        match ty {
            _ if ty.is_float() => self.out.ins().fcmp(of_floats, a, b),
            _ if ty.is_signed() => self.out.ins().icmp(of_integers, a, b),
            _ => self.out.ins().icmp(of_integers.unsigned(), a, b),
        }
    }

    /// Cranelift lacks most of these on riscv64, where the passes expand them instead.
    fn overflows(&mut self, op: BinaryOp, left: Value, right: Value) -> clif::Value {
        let (signed, a, b) = (self.type_of(left).is_signed(), self.value(left), self.value(right));
        let ins = self.out.ins();
        let (result, overflowed) = match (op, signed) {
            (BinaryOp::Add, true) => ins.sadd_overflow(a, b),
            (BinaryOp::Add, false) => ins.uadd_overflow(a, b),
            (BinaryOp::Sub, true) => ins.ssub_overflow(a, b),
            (BinaryOp::Sub, false) => ins.usub_overflow(a, b),
            (_, true) => ins.smul_overflow(a, b),
            (_, false) => ins.umul_overflow(a, b),
        };
        self.tested.push(((op, left, right), result));
        overflowed
    }

    /// Narrow integers go through 64 bits, which every architecture converts, and exactly.
    fn convert(&mut self, value: Value, to: Type) -> clif::Value {
        let (from, value, ty) = (self.type_of(value), self.value(value), machine_type(to));
        match (from.is_float(), to.is_float()) {
            _ if from == to => value,
            (false, false) => self.resize(value, from.is_signed(), ty),
            (true, true) if to == Type::F64 => self.out.ins().fpromote(ty, value),
            (true, true) => self.out.ins().fdemote(ty, value),
            (false, true) if from == Type::U64 => self.out.ins().fcvt_from_uint(ty, value),
            (false, true) => {
                let wide = self.resize(value, from.is_signed(), types::I64);
                self.out.ins().fcvt_from_sint(ty, wide)
            }
            (true, false) if to == Type::U64 => self.out.ins().fcvt_to_uint_sat(ty, value),
            (true, false) => {
                let wide = self.out.ins().fcvt_to_sint_sat(types::I64, value);
                self.resize(wide, true, ty)
            }
        }
    }

    pub(super) fn resize(
        &mut self,
        value: clif::Value,
        signed: bool,
        to: clif::Type,
    ) -> clif::Value {
        match self.out.func.dfg.value_type(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.out.ins().ireduce(to, value),
            std::cmp::Ordering::Less if signed => self.out.ins().sextend(to, value),
            std::cmp::Ordering::Less => self.out.ins().uextend(to, value),
        }
    }
}
