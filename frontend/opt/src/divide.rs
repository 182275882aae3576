//! Turns division by a constant into shifts and multiplication, for a back end that doesn't.
//! The multipliers are those of Granlund and Montgomery's method.

use crate::edit::replace;
use rustc_hash::FxHashMap;
use tine_ir::BinaryOp::{And, Div, MulHigh, Rem, Shr, WrapAdd, WrapMul, WrapSub};
use tine_ir::{Body, Builder, InstKind, Op, Type, Value, walk};

pub(crate) fn divide_by_constants(body: &mut Body) {
    let mut divisors = FxHashMap::default();
    walk(&body.block, &mut |inst| {
        if let InstKind::Let(value, Op::Const(bits)) = inst.kind
            && matches!(body.values[value].as_int(), Some((32 | 64, _)))
            && body.values[value].decode(bits) > 1
        {
            divisors.insert(value, bits);
        }
    });
    let wanted = |kind: &InstKind| matches!(kind, InstKind::Let(_, Op::Binary(Div | Rem, _, by)) if divisors.contains_key(by));
    replace(body, wanted, |builder, kind| {
        let InstKind::Let(result, Op::Binary(op, dividend, by)) = kind else { return };
        let (ty, divisor) = (builder.type_of(result), divisors[&by]);
        let op = if op == Div {
            quotient(builder, ty, dividend, divisor)
        } else if divisor.is_power_of_two() && !ty.is_signed() {
            Op::Binary(And, dividend, builder.int(ty, i128::from(divisor) - 1))
        } else if divisor.is_power_of_two() {
            let biased = biased(builder, dividend, divisor);
            Op::Binary(WrapSub, dividend, builder.binary_with(And, biased, -i128::from(divisor)))
        } else {
            let quotient = quotient(builder, ty, dividend, divisor);
            let quotient = builder.op(ty, quotient);
            Op::Binary(WrapSub, dividend, builder.binary(WrapMul, quotient, by))
        };
        builder.push(InstKind::Let(result, op));
    });
}

/// Moves a negative dividend up, so that dropping its low bits truncates toward zero.
fn biased(builder: &mut Builder, dividend: Value, power_of_two: u64) -> Value {
    let (bits, _) = builder.type_of(dividend).as_int().expect("it is an integer");
    let sign = builder.binary_with(Shr, dividend, i128::from(bits) - 1);
    let bias = builder.binary_with(And, sign, i128::from(power_of_two) - 1);
    builder.binary(WrapAdd, dividend, bias)
}

fn quotient(builder: &mut Builder, ty: Type, dividend: Value, divisor: u64) -> Op {
    let (bits, signed) = ty.as_int().expect("the divisor is an integer");
    let (bits, log) = (i128::from(bits), i128::from((divisor - 1).ilog2() + 1));
    let divisor = u128::from(divisor);
    let (scaled, shift) = match (signed, divisor.is_power_of_two()) {
        (false, true) => (dividend, log),
        (true, true) => (biased(builder, dividend, divisor as u64), log),
        (false, false) => {
            let multiplier = (((1 << log) - divisor) << bits) / divisor + 1;
            let high = builder.binary_with(MulHigh, dividend, multiplier as i128);
            let rest = builder.binary(WrapSub, dividend, high);
            let half = builder.binary_with(Shr, rest, 1);
            (builder.binary(WrapAdd, high, half), log - 1)
        }
        (true, false) => {
            let multiplier = (1 << (bits + log - 1)) / divisor + 1;
            let high = builder.binary_with(MulHigh, dividend, multiplier as i128);
            let sum = builder.binary(WrapAdd, high, dividend);
            let floor = builder.binary_with(Shr, sum, log - 1);
            return Op::Binary(WrapSub, floor, builder.binary_with(Shr, dividend, bits - 1));
        }
    };
    Op::Binary(Shr, scaled, builder.int(ty, shift))
}
