//! Intervals of whole numbers. Arithmetic saturates, far outside every type.

use tine_ir::{Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const ALL: Interval = Interval::new(-i128::MAX, i128::MAX);
    /// Its hull with another is that other.
    pub const NONE: Interval = Interval::new(i128::MAX, -i128::MAX);
    pub const BOOL: Interval = Interval::new(0, 1);

    pub const fn new(low: i128, high: i128) -> Interval {
        Interval { low, high }
    }

    pub const fn point(value: i128) -> Interval {
        Interval::new(value, value)
    }

    pub const fn at_least(low: i128) -> Interval {
        Interval { low, ..Interval::ALL }
    }

    pub const fn at_most(high: i128) -> Interval {
        Interval { high, ..Interval::ALL }
    }

    /// An address is a word. A float goes by its rank.
    pub fn of(ty: Type, types: &Types) -> Interval {
        match ty.range() {
            Some((low, high)) => Interval::new(low, high),
            None if ty.is_float() => super::floats::EVERY_FLOAT,
            None => Interval::of(types.word(), types),
        }
    }

    /// The least interval that holds an operation's results at the corners.
    pub fn corners(self, other: Interval, op: impl Fn(i128, i128) -> i128) -> Interval {
        let row = |a| Interval::point(op(a, other.low)).hull(Interval::point(op(a, other.high)));
        row(self.low).hull(row(self.high))
    }

    pub fn as_point(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Interval) -> Interval {
        Interval::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn plus(self, other: Interval) -> Interval {
        Interval::new(self.low.saturating_add(other.low), self.high.saturating_add(other.high))
    }

    pub fn shifted(self, by: i128) -> Interval {
        self.plus(Interval::point(by))
    }

    pub fn negated(self) -> Interval {
        Interval::new(self.high.saturating_neg(), self.low.saturating_neg())
    }

    pub fn times(self, other: Interval) -> Interval {
        self.corners(other, i128::saturating_mul)
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> i128 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }
}
