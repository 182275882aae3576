//! Takes away the `F64` arithmetic that the pass for exact floats would leave to a device, for one
//! that has none. After both, an `F64` is only ever moved, chosen or cast to its bits.

use crate::edit::replace;
use tine_ir::{
    BinaryOp, Builder, Callee, Comparison, FuncId, InstKind, Module, Op, Type, UnaryOp, Value,
};

const FRACTION_BITS: i128 = 52;
const BIAS: i128 = 1023;

pub(super) fn run(module: &mut Module) {
    let names = ["__adddf3", "__muldf3", "__extendsfdf2", "__floatdidf", "__floatundidf"];
    // A module with no floats has none of them.
    let [Some(add), Some(multiply), Some(widen), Some(from_signed), Some(from_unsigned)] =
        names.map(|name| module.function_named(name))
    else {
        return;
    };
    for body in module.functions.values_mut().filter_map(|function| function.body.as_mut()) {
        replace(
            body,
            |kind| matches!(kind, InstKind::Let(..)),
            |b, kind| {
                let InstKind::Let(value, op) = kind else { return };
                let (ty, is_double) = (b.type_of(value), b.type_of(value) == Type::F64);
                let (routine, args): (FuncId, Vec<Value>) = match op {
                    Op::Binary(BinaryOp::Add | BinaryOp::FastAdd, x, y) if is_double => {
                        (add, vec![x, y])
                    }
                    Op::Binary(BinaryOp::Sub | BinaryOp::FastSub, x, y) if is_double => {
                        (add, vec![x, b.unary(UnaryOp::Neg, y)])
                    }
                    Op::Binary(BinaryOp::Mul | BinaryOp::FastMul, x, y) if is_double => {
                        (multiply, vec![x, y])
                    }
                    Op::Convert(x) if is_double && b.type_of(x) == Type::F32 => (widen, vec![x]),
                    Op::Convert(x) if is_double && b.type_of(x) != Type::F64 => {
                        let signed = b.type_of(x).is_signed();
                        let routine = if signed { from_signed } else { from_unsigned };
                        (routine, vec![b.convert(x, Type::int(64, signed))])
                    }
                    op => {
                        let op = match op {
                            Op::Binary(BinaryOp::FastDiv, x, y) if is_double => {
                                Op::Binary(BinaryOp::Div, x, y)
                            }
                            Op::Unary(UnaryOp::FastSqrt, x) if is_double => {
                                Op::Unary(UnaryOp::Sqrt, x)
                            }
                            Op::Convert(x) if b.type_of(x) == Type::F64 && !ty.is_float() => {
                                Op::Convert(truncate(b, x))
                            }
                            op => op,
                        };
                        return b.push(InstKind::Let(value, op));
                    }
                };
                b.push(InstKind::Call {
                    result: Some(value),
                    callee: Callee::Direct(routine),
                    args,
                });
            },
        );
    }
}

/// The low 64 bits of a number's whole part, which fits some integer.
fn truncate(b: &mut Builder, float: Value) -> Value {
    let bits = b.bit_cast(float, Type::U64);
    let high = b.binary_with(BinaryOp::Shr, bits, FRACTION_BITS);
    let exponent = b.binary_with(BinaryOp::And, high, 2 * BIAS + 1);
    // With the leading one at the top, every whole part is a shift to the right.
    let fraction = b.binary_with(BinaryOp::Shl, bits, 63 - FRACTION_BITS);
    let significand = b.binary_with(BinaryOp::Or, fraction, 1 << 63);
    let top = b.int(Type::U64, BIAS + 63);
    let shift = b.binary(BinaryOp::WrapSub, top, exponent);
    let shift = b.binary_with(BinaryOp::And, shift, 63);
    let whole = b.binary(BinaryOp::Shr, significand, shift);
    let (is_small, zero) = (b.compare_with(Comparison::Lt, exponent, BIAS), b.int(Type::U64, 0));
    let magnitude = b.select(is_small, zero, whole);
    let negated = b.binary(BinaryOp::WrapSub, zero, magnitude);
    let is_negative = b.compare_with(Comparison::Ge, bits, 1 << 63);
    b.select(is_negative, negated, magnitude)
}
