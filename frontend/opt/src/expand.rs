//! Writes overflow tests and high multiplication in plain operations, for targets that lack them.

use crate::edit::{each_body, replace};
use tine_ir::BinaryOp::{Add, And, Mul, MulHigh, Shr, Sub, WrapAdd, WrapMul, WrapSub, Xor};
use tine_ir::{BinaryOp, Builder, Comparison, InstKind, Module, Op, Type, Value};

/// The operations that a target lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Expand {
    /// Every [`Op::Overflows`].
    pub overflows: bool,
    /// The overflow test and the upper half of 64-bit multiplication.
    pub wide_multiply: bool,
    /// Every [`BinaryOp::MulHigh`].
    pub mul_high: bool,
}

pub(crate) fn expand(module: &mut Module, lacks: Expand) {
    let wanted = |kind: &InstKind| {
        matches!(kind, InstKind::Let(_, Op::Overflows(..) | Op::Binary(MulHigh, ..)))
    };
    each_body(module, |_, body| {
        replace(body, wanted, |builder, kind| {
            let InstKind::Let(result, op) = kind else { return };
            let op = match op {
                Op::Overflows(op, a, b) => lacks.overflow_test(builder, op, a, b),
                Op::Binary(_, a, b) => lacks.upper_half(builder, a, b),
                other => other,
            };
            builder.push(InstKind::Let(result, op));
        });
    });
}

fn shape(builder: &Builder, value: Value) -> (Type, u8, bool) {
    let ty = builder.type_of(value);
    let (bits, signed) = ty.as_int().expect("the operands are integers");
    (ty, bits, signed)
}

impl Expand {
    fn overflow_test(self, builder: &mut Builder, op: BinaryOp, a: Value, b: Value) -> Op {
        let (ty, bits, signed) = shape(builder, a);
        if !(self.overflows || self.wide_multiply && op == Mul && bits == 64) {
            return Op::Overflows(op, a, b);
        }
        match op {
            Add if !signed => Op::Compare(Comparison::Lt, builder.binary(WrapAdd, a, b), a),
            Sub if !signed => Op::Compare(Comparison::Lt, a, b),
            Add | Sub => {
                let result = builder.binary(if op == Add { WrapAdd } else { WrapSub }, a, b);
                let sign_changed = builder.binary(Xor, a, result);
                let should_not = builder.binary(Xor, b, if op == Add { result } else { a });
                let both = builder.binary(And, sign_changed, should_not);
                Op::Compare(Comparison::Lt, both, builder.int(ty, 0))
            }
            _ if bits < 64 => {
                let product = wide_product(builder, a, b);
                let cut = builder.convert(product, ty);
                let back = builder.convert(cut, builder.type_of(product));
                Op::Compare(Comparison::Ne, product, back)
            }
            _ => {
                let high = self.upper_half(builder, a, b);
                let high = builder.op(ty, high);
                let expected = if signed {
                    let low = builder.binary(WrapMul, a, b);
                    builder.binary_with(Shr, low, 63)
                } else {
                    builder.int(ty, 0)
                };
                Op::Compare(Comparison::Ne, high, expected)
            }
        }
    }

    fn upper_half(self, builder: &mut Builder, a: Value, b: Value) -> Op {
        let (ty, bits, signed) = shape(builder, a);
        if !(self.mul_high || self.wide_multiply && bits == 64) {
            return Op::Binary(MulHigh, a, b);
        }
        if bits < 64 {
            let product = wide_product(builder, a, b);
            return Op::Convert(builder.binary_with(Shr, product, i128::from(bits)));
        }
        let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|value| {
            let value = builder.convert(value, Type::U64);
            halves(builder, value)
        });
        let low = builder.binary(WrapMul, a_low, b_low);
        let low_carry = builder.binary_with(Shr, low, 32);
        let first = multiply_add(builder, a_high, b_low, low_carry);
        let (first_low, first_carry) = halves(builder, first);
        let second = multiply_add(builder, a_low, b_high, first_low);
        let second_carry = builder.binary_with(Shr, second, 32);
        let high = multiply_add(builder, a_high, b_high, first_carry);
        if !signed {
            return Op::Binary(WrapAdd, high, second_carry);
        }
        // Read as unsigned, a negative operand is 2^64 too great, which adds the other one.
        let high = builder.binary(WrapAdd, high, second_carry);
        let high = builder.convert(high, ty);
        let [from_a, from_b] = [(a, b), (b, a)].map(|(one, other)| {
            let sign = builder.binary_with(Shr, one, 63);
            builder.binary(And, sign, other)
        });
        Op::Binary(WrapSub, high, builder.binary(WrapAdd, from_a, from_b))
    }
}

fn wide_product(builder: &mut Builder, a: Value, b: Value) -> Value {
    let (_, bits, signed) = shape(builder, a);
    let wide = Type::int((2 * bits).max(32), signed);
    let (a, b) = (builder.convert(a, wide), builder.convert(b, wide));
    builder.binary(WrapMul, a, b)
}

fn halves(builder: &mut Builder, value: Value) -> (Value, Value) {
    (builder.binary_with(And, value, 0xffff_ffff), builder.binary_with(Shr, value, 32))
}

fn multiply_add(builder: &mut Builder, a: Value, b: Value, c: Value) -> Value {
    let product = builder.binary(WrapMul, a, b);
    builder.binary(WrapAdd, product, c)
}
