//! Floats. Each has a rank, a whole number in the floats' own order, so that intervals serve for
//! them too. `-0.0` ranks just below `0.0`, and NaNs above infinity.

use super::interval::Interval;
use super::operations::{Calculator, blank};
use super::terms::{Definition, Number};
use tine_ir::{BinaryOp, Comparison, Op, Type, UnaryOp};

const INFINITY: i128 = f64::INFINITY.to_bits() as i128;
const NOT_NAN: Interval = Interval::new(-1 - INFINITY, INFINITY);
/// NaNs have two ranks, which nothing tells apart, so that none is taken for a constant.
pub const EVERY_FLOAT: Interval = Interval::new(NOT_NAN.low, INFINITY + 2);

fn rank(value: f64) -> i128 {
    let magnitude = i128::from(value.abs().to_bits());
    if value.is_sign_negative() { -1 - magnitude } else { magnitude }
}

fn of_rank(rank: i128) -> f64 {
    if rank < 0 { -of_rank(-1 - rank) } else { f64::from_bits(rank as u64) }
}

/// The constant of this rank.
pub fn float_bits(rank: i128, ty: Type) -> u64 {
    let value = of_rank(rank);
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// The ranks of all that compares as at least `low` and at most `high`.
fn between(low: f64, high: f64) -> Interval {
    Interval::new(
        rank(if low == 0.0 { -0.0 } else { low }),
        rank(if high == 0.0 { 0.0 } else { high }),
    )
}

/// For `+ - * /` of `F32`s, rounding to `F64` first changes nothing.
fn rounded(value: f64, ty: Type) -> f64 {
    if ty == Type::F32 { (value as f32).into() } else { value }
}

impl Calculator<'_> {
    /// Its least and greatest value, unless it may be a NaN.
    fn ends(&self, number: Number) -> Option<[f64; 2]> {
        let found = self.facts.interval(self.terms, number);
        found.within(NOT_NAN).then(|| [found.low, found.high].map(of_rank))
    }

    fn within_ends(&mut self, result: Number, ty: Type, ends: Option<[f64; 2]>) -> Number {
        let Some([low, high]) = ends else { return result };
        self.bounded(result, between(rounded(low, ty), rounded(high, ty)))
    }

    pub fn float_constant(&mut self, bits: u64, ty: Type) -> Number {
        let value =
            if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        if value.is_nan() {
            self.opaque(Op::Const(bits), ty, &[])
        } else {
            Number::constant(rank(value))
        }
    }

    pub fn compare_floats(&mut self, how: Comparison, a: Number, b: Number) -> Number {
        use Comparison::*;
        let (subject, equal, is_below) = match (how, a.as_constant(), b.as_constant()) {
            (Ne, ..) => {
                let equal = self.compare_floats(Eq, a, b);
                return self.not(equal);
            }
            (Eq, ..) if a == b => return self.truth(Definition::Within(a, NOT_NAN)),
            (_, _, Some(bound)) => (a, bound, matches!(how, Lt | Le)),
            (_, Some(bound), _) => (b, bound, matches!(how, Gt | Ge)),
            _ => return self.opaque(Op::Compare(how, blank(), blank()), Type::BOOL, &[a, b]),
        };
        let (equal, strict) = (between(of_rank(equal), of_rank(equal)), matches!(how, Lt | Gt));
        let wanted = match is_below {
            _ if how == Eq => equal,
            true => Interval { high: if strict { equal.low - 1 } else { equal.high }, ..NOT_NAN },
            false => Interval { low: if strict { equal.high + 1 } else { equal.low }, ..NOT_NAN },
        };
        self.truth(Definition::Within(subject, wanted))
    }

    pub fn float_unary(&mut self, op: UnaryOp, ty: Type, a: Number) -> Number {
        let ends = self.ends(a).and_then(|ends @ [low, high]| match op {
            UnaryOp::Neg => Some([-high, -low]),
            UnaryOp::Abs => Some([0.0, high.max(-low)]),
            UnaryOp::Floor => Some(ends.map(f64::floor)),
            UnaryOp::Ceil => Some(ends.map(f64::ceil)),
            UnaryOp::Trunc => Some(ends.map(f64::trunc)),
            _ => None,
        });
        let result = self.opaque(Op::Unary(op, blank()), ty, &[a]);
        self.within_ends(result, ty, ends)
    }

    pub fn float_binary(&mut self, op: BinaryOp, ty: Type, a: Number, b: Number) -> Number {
        let is_finite = |ends: &[f64; 2]| ends.iter().all(|end| end.is_finite());
        let operands = self.ends(a).filter(is_finite).zip(self.ends(b).filter(is_finite));
        let ends = operands.and_then(|(a, b)| {
            let apply: fn(f64, f64) -> f64 = match op {
                BinaryOp::Add => |a, b| a + b,
                BinaryOp::Sub => |a, b| a - b,
                BinaryOp::Mul => |a, b| a * b,
                BinaryOp::Div if b[0] > 0.0 || b[1] < 0.0 => |a, b| a / b,
                _ => return None,
            };
            let mut corners = [0, 1, 2, 3].map(|corner| apply(a[corner / 2], b[corner % 2]));
            corners.sort_by(f64::total_cmp);
            Some([corners[0], corners[3]])
        });
        let result = self.opaque(Op::Binary(op, blank(), blank()), ty, &[a, b]);
        self.within_ends(result, ty, ends)
    }

    /// With a float on one side or both.
    pub fn convert_float(&mut self, from: Type, to: Type, a: Number) -> Number {
        let result = self.opaque(Op::Convert(blank()), to, &[a]);
        if !from.is_float() {
            let found = self.facts.interval(self.terms, a);
            let nearest =
                |whole| if to == Type::F32 { (whole as f32).into() } else { whole as f64 };
            return self.bounded(
                result,
                Interval::new(rank(nearest(found.low)), rank(nearest(found.high))),
            );
        }
        match self.ends(a) {
            ends if to.is_float() => self.within_ends(result, to, ends),
            Some([low, high]) => self.bounded(result, Interval::new(low as i128, high as i128)),
            None => result,
        }
    }
}
