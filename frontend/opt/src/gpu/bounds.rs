//! Interval arithmetic whose ends are formulas, and so are known once a launch has its arguments.

use super::formula::{Formula, Formulas, Node, Operator};
use tine_ir::{BinaryOp, Comparison, Type};

/// Both ends are included. They hold, and fit an `I32`, if `premise` is true.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Bounds {
    pub low: Formula,
    pub high: Formula,
    pub premise: Formula,
}

impl Bounds {
    pub fn is_uniform(self) -> bool {
        self.low == self.high
    }
}

impl Formulas {
    /// Bounds for a `ty`, given those of the exact number. `None` if it can never fit.
    pub fn fit(
        &mut self,
        ty: Type,
        low: Formula,
        high: Formula,
        given: &[Formula],
    ) -> Option<Bounds> {
        let (least, most) = ty.range()?;
        let least = self.number(least.max(i32::MIN.into()) as i64);
        let most = self.number(most.min(i32::MAX.into()) as i64);
        let fits = [self.at_most(least, low), self.at_most(high, most)];
        let premise = self.all(&[given, &fits].concat());
        (*self.node(premise) != Node::Truth(false)).then_some(Bounds { low, high, premise })
    }

    pub fn between(&mut self, ty: Type, low: i128, high: i128) -> Option<Bounds> {
        let (low, high) = (self.number(low.try_into().ok()?), self.number(high.try_into().ok()?));
        self.fit(ty, low, high, &[])
    }

    pub fn at_most(&mut self, left: Formula, right: Formula) -> Formula {
        self.binary(Operator::AtMost, left, right)
    }

    pub fn hull(&mut self, a: Bounds, b: Bounds) -> Bounds {
        Bounds {
            low: self.binary(Operator::Min, a.low, b.low),
            high: self.binary(Operator::Max, a.high, b.high),
            premise: self.all(&[a.premise, b.premise]),
        }
    }

    pub fn arithmetic(&mut self, op: BinaryOp, ty: Type, a: Bounds, b: Bounds) -> Option<Bounds> {
        let mut given = vec![a.premise, b.premise];
        let (zero, one) = (self.number(0), self.number(1));
        let (low, high) = match op {
            BinaryOp::Add | BinaryOp::WrapAdd => (
                self.binary(Operator::Add, a.low, b.low),
                self.binary(Operator::Add, a.high, b.high),
            ),
            BinaryOp::Sub | BinaryOp::WrapSub => (
                self.binary(Operator::Sub, a.low, b.high),
                self.binary(Operator::Sub, a.high, b.low),
            ),
            BinaryOp::Mul => {
                let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)]
                    .map(|(left, right)| self.binary(Operator::Mul, left, right));
                let [low, high] = [Operator::Min, Operator::Max].map(|op| {
                    corners.iter().fold(corners[0], |end, &next| self.binary(op, end, next))
                });
                (low, high)
            }
            BinaryOp::Div | BinaryOp::Rem => {
                given.extend([self.at_most(zero, a.low), self.at_most(one, b.low)]);
                let least = self.binary(Operator::Div, a.low, b.high);
                if op == BinaryOp::Div {
                    (least, self.binary(Operator::Div, a.high, b.low))
                } else if a.is_uniform() && b.is_uniform() {
                    let whole = self.binary(Operator::Mul, least, b.low);
                    let rest = self.binary(Operator::Sub, a.low, whole);
                    (rest, rest)
                } else {
                    let below = self.plus(b.high, -1);
                    (zero, self.binary(Operator::Min, a.high, below))
                }
            }
            BinaryOp::Shl | BinaryOp::Shr => {
                let (true, &Node::Number(count @ 0..31)) = (b.is_uniform(), self.node(b.low))
                else {
                    return None;
                };
                let power = self.number(1 << count);
                let op = if op == BinaryOp::Shl { BinaryOp::Mul } else { BinaryOp::Div };
                return self.arithmetic(op, ty, a, Bounds { low: power, high: power, ..b });
            }
            _ => return None,
        };
        self.fit(ty, low, high, &given)
    }

    /// What is left of `a` where it compares so with `b`.
    pub fn restrict(&mut self, a: Bounds, how: Comparison, b: Bounds) -> Bounds {
        let gap = i64::from(matches!(how, Comparison::Lt | Comparison::Gt));
        let mut left = Bounds { premise: self.all(&[a.premise, b.premise]), ..a };
        if matches!(how, Comparison::Lt | Comparison::Le | Comparison::Eq) {
            let limit = self.plus(b.high, -gap);
            left.high = self.binary(Operator::Min, a.high, limit);
        }
        if matches!(how, Comparison::Gt | Comparison::Ge | Comparison::Eq) {
            let limit = self.plus(b.low, gap);
            left.low = self.binary(Operator::Max, a.low, limit);
        }
        if how == Comparison::Ne && b.is_uniform() && a.low == b.low {
            left.low = self.plus(a.low, 1);
        }
        left
    }

    /// What shows that `a` always compares so with `b`. Two values that both vary may move
    /// together, which their bounds can't show, so that isn't tried.
    pub fn claim(&mut self, a: Bounds, how: Comparison, b: Bounds) -> Option<Formula> {
        let (lesser, gap, greater) = match how {
            _ if !a.is_uniform() && !b.is_uniform() => return None,
            Comparison::Lt => (a, 1, b),
            Comparison::Le => (a, 0, b),
            Comparison::Gt => (b, 1, a),
            Comparison::Ge => (b, 0, a),
            Comparison::Ne if matches!(self.node(b.high), Node::Number(..=0)) => (b, 1, a),
            Comparison::Ne | Comparison::Eq => return None,
        };
        let least = self.plus(lesser.high, gap);
        Some(self.at_most(least, greater.low))
    }
}

pub(super) fn negated(how: Comparison) -> Comparison {
    match how {
        Comparison::Eq => Comparison::Ne,
        Comparison::Ne => Comparison::Eq,
        Comparison::Lt => Comparison::Ge,
        Comparison::Le => Comparison::Gt,
        Comparison::Gt => Comparison::Le,
        Comparison::Ge => Comparison::Lt,
    }
}

pub(super) fn mirrored(how: Comparison) -> Comparison {
    match how {
        Comparison::Lt => Comparison::Gt,
        Comparison::Le => Comparison::Ge,
        Comparison::Gt => Comparison::Lt,
        Comparison::Ge => Comparison::Le,
        Comparison::Eq | Comparison::Ne => how,
    }
}
