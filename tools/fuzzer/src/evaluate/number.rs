//! Operators and conversions, computed with Rust's own arithmetic.

use super::{Jump, Value};
use crate::program::Type;

fn fitting(ty: &Type, number: Option<i128>, trap: &'static str) -> Result<Value, Jump> {
    let (least, greatest) = ty.range();
    number
        .filter(|number| (least..=greatest).contains(number))
        .map(Value::Int)
        .ok_or(Jump::Trap(trap))
}

fn wrapped(ty: &Type, number: i128) -> Value {
    let (least, greatest) = ty.range();
    Value::Int(number.wrapping_sub(least).rem_euclid(greatest - least + 1) + least)
}

/// An `F32` is held as the `f64` of the same value. Rounding one of these operations' `f64` results
/// again gives what rounding the exact result would.
fn rounded(ty: &Type, number: f64) -> Value {
    Value::Float(if *ty == (Type::Float { bits: 32 }) { f64::from(number as f32) } else { number })
}

/// `ty` is the left operand's.
pub fn operate(operator: &str, ty: &Type, left: Value, right: Value) -> Result<Value, Jump> {
    let checked = |number| fitting(ty, number, "integer overflow");
    Ok(match (operator, left, right) {
        ("==", left, right) => Value::Bool(left == right),
        ("!=", left, right) => Value::Bool(left != right),
        ("<", left, right) => Value::Bool(left < right),
        ("<=", left, right) => Value::Bool(left <= right),
        (">", left, right) => Value::Bool(left > right),
        (">=", left, right) => Value::Bool(left >= right),
        (_, Value::Str(left), Value::Str(right)) => Value::Str(left + &right),
        ("+", Value::Float(a), Value::Float(b)) => rounded(ty, a + b),
        ("-", Value::Float(a), Value::Float(b)) => rounded(ty, a - b),
        ("*", Value::Float(a), Value::Float(b)) => rounded(ty, a * b),
        ("/", Value::Float(a), Value::Float(b)) => rounded(ty, a / b),
        ("/" | "%", _, Value::Int(0)) => return Err(Jump::Trap("division by zero")),
        (_, Value::Int(a), Value::Int(b)) => match operator {
            "+" => checked(a.checked_add(b))?,
            "-" => checked(a.checked_sub(b))?,
            "*" => checked(a.checked_mul(b))?,
            "/" => checked(a.checked_div(b))?,
            "%" => Value::Int(a % b),
            "+%" => wrapped(ty, a + b),
            "-%" => wrapped(ty, a - b),
            "*%" => wrapped(ty, a.wrapping_mul(b)),
            "&" => Value::Int(a & b),
            "|" => Value::Int(a | b),
            "^" => Value::Int(a ^ b),
            _ if !(0..i128::from(bits(ty))).contains(&b) => {
                return Err(Jump::Trap("shift out of range"));
            }
            "<<" => wrapped(ty, a << b),
            ">>" => Value::Int(a >> b),
            _ => unreachable!("`{operator}` is never generated"),
        },
        _ => unreachable!("the operands are numbers"),
    })
}

fn bits(ty: &Type) -> u32 {
    let (least, greatest) = ty.range();
    (greatest - least).count_ones()
}

pub fn method(
    name: &str,
    from: &Type,
    to: &Type,
    receiver: Value,
    args: &[Value],
) -> Result<Value, Jump> {
    let is_single = *to == Type::Float { bits: 32 };
    Ok(match (name, receiver, args) {
        ("to", Value::Int(a), _) if is_single => Value::Float(f64::from(a as f32)),
        ("to", Value::Int(a), _) if matches!(to, Type::Float { .. }) => Value::Float(a as f64),
        ("to", Value::Float(a), _) if matches!(to, Type::Float { .. }) => rounded(to, a),
        ("to", Value::Int(a), _) => fitting(to, Some(a), "conversion out of range")?,
        ("to", Value::Float(a), _) => {
            fitting(to, a.is_finite().then_some(a as i128), "conversion out of range")?
        }
        ("wrap", Value::Int(a), _) => wrapped(to, a),
        ("not ", Value::Bool(truth), _) => Value::Bool(!truth),
        ("~", Value::Int(a), _) => wrapped(to, !a),
        ("-", Value::Int(a), _) => fitting(to, Some(-a), "integer overflow")?,
        ("abs", Value::Int(a), _) => fitting(to, Some(a.abs()), "integer overflow")?,
        ("popcount" | "clz" | "ctz", Value::Int(a), _) => {
            let (at_top, spare) = ((a as u128) << (128 - bits(from)), 128 - bits(from));
            Value::Int(i128::from(match name {
                "popcount" => at_top.count_ones(),
                "clz" => at_top.leading_zeros().min(bits(from)),
                _ => at_top.trailing_zeros() - spare,
            }))
        }
        ("swap_bytes", Value::Int(a), _) => {
            wrapped(to, ((a as u128).swap_bytes() >> (128 - bits(to))) as i128)
        }
        ("min", Value::Int(a), [Value::Int(b)]) => Value::Int(a.min(*b)),
        ("max", Value::Int(a), [Value::Int(b)]) => Value::Int(a.max(*b)),
        ("mul_high", Value::Int(a), [Value::Int(b)]) => wrapped(to, a.wrapping_mul(*b) >> bits(to)),
        ("saturating_add", Value::Int(a), [Value::Int(b)]) => {
            Value::Int((a + b).clamp(to.range().0, to.range().1))
        }
        ("checked_mul", Value::Int(a), [Value::Int(b)]) => {
            Value::optional(fitting(from, a.checked_mul(*b), "").ok())
        }
        ("-", Value::Float(a), _) => Value::Float(-a),
        ("abs", Value::Float(a), _) => Value::Float(a.abs()),
        ("sqrt", Value::Float(a), _) => rounded(to, a.sqrt()),
        ("floor", Value::Float(a), _) => Value::Float(a.floor()),
        ("round", Value::Float(a), _) => Value::Float(a.round()),
        ("fma", Value::Float(a), [Value::Float(b), Value::Float(c)]) if is_single => {
            Value::Float(f64::from((a as f32).mul_add(*b as f32, *c as f32)))
        }
        ("fma", Value::Float(a), [Value::Float(b), Value::Float(c)]) => {
            Value::Float(a.mul_add(*b, *c))
        }
        ("len", Value::Str(text), _) => Value::Int(text.len() as i128),
        ("len", Value::Parts(_, items), _) => Value::Int(items.len() as i128),
        ("get", Value::Parts(_, items), [Value::Int(at)]) => {
            Value::optional(usize::try_from(*at).ok().and_then(|at| items.get(at).cloned()))
        }
        ("or", Value::Parts(_, mut inner), [otherwise]) => {
            inner.pop().unwrap_or_else(|| otherwise.clone())
        }
        _ => unreachable!("`{name}` is never generated"),
    })
}
