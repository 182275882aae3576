//! Formulas over a launch's arguments, which `prepare` evaluates.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tine_ir::{BinaryOp, Builder, Comparison, Op, Place, Root, Step, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Formula(usize);

/// Numbers are `I64`s that wrap, so any formula can be evaluated whatever the arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Number(i64),
    Truth(bool),
    /// The kernel's parameter with this index.
    Parameter(usize),
    /// An integer that fields lead to in a parameter.
    Field(usize, Vec<Step>, Type),
    /// The grid's size on an axis.
    Threads(u8),
    Binary(Operator, Formula, Formula),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    Add,
    Sub,
    Mul,
    /// By one, if the divisor is less.
    Div,
    Min,
    Max,
    AtMost,
    Both,
}

#[derive(Default)]
pub(super) struct Formulas(IndexSet<Node, FxBuildHasher>);

impl Formulas {
    pub fn node(&self, formula: Formula) -> &Node {
        &self.0[formula.0]
    }

    pub fn add(&mut self, node: Node) -> Formula {
        Formula(self.0.insert_full(node).0)
    }

    pub fn number(&mut self, value: i64) -> Formula {
        self.add(Node::Number(value))
    }

    pub fn binary(&mut self, op: Operator, left: Formula, right: Formula) -> Formula {
        use Node::{Number, Truth};
        let node = match (op, self.node(left), self.node(right)) {
            (Operator::Add, &Number(a), &Number(b)) => Number(a.wrapping_add(b)),
            (Operator::Sub, &Number(a), &Number(b)) => Number(a.wrapping_sub(b)),
            (Operator::Mul, &Number(a), &Number(b)) => Number(a.wrapping_mul(b)),
            (Operator::Div, &Number(a), &Number(b)) => Number(a / b.max(1)),
            (Operator::Min, &Number(a), &Number(b)) => Number(a.min(b)),
            (Operator::Max, &Number(a), &Number(b)) => Number(a.max(b)),
            (Operator::AtMost, &Number(a), &Number(b)) => Truth(a <= b),
            (Operator::AtMost, ..) if left == right => Truth(true),
            (Operator::Min | Operator::Max | Operator::Both, ..) if left == right => return left,
            (Operator::Add | Operator::Sub, _, Number(0))
            | (Operator::Mul, Number(0), _)
            | (Operator::Both, _, Truth(true))
            | (Operator::Both, Truth(false), _) => return left,
            (Operator::Add, Number(0), _)
            | (Operator::Mul, _, Number(0))
            | (Operator::Both, Truth(true), _)
            | (Operator::Both, _, Truth(false)) => return right,
            _ => Node::Binary(op, left, right),
        };
        self.add(node)
    }

    pub fn plus(&mut self, formula: Formula, amount: i64) -> Formula {
        let amount = self.number(amount);
        self.binary(Operator::Add, formula, amount)
    }

    pub fn all(&mut self, truths: &[Formula]) -> Formula {
        let start = self.add(Node::Truth(true));
        truths.iter().fold(start, |all, &next| self.binary(Operator::Both, all, next))
    }

    /// Writes the code for a formula. `threads` are `I64`s.
    pub fn write(
        &self,
        b: &mut Builder,
        goal: Formula,
        params: &[Value],
        threads: &[Value],
    ) -> Value {
        // A formula comes after its parts.
        let mut needed = vec![false; goal.0 + 1];
        needed[goal.0] = true;
        for index in (0..=goal.0).rev() {
            if let (true, Node::Binary(_, left, right)) = (needed[index], &self.0[index]) {
                (needed[left.0], needed[right.0]) = (true, true);
            }
        }
        let mut values = FxHashMap::default();
        for index in (0..=goal.0).filter(|&index| needed[index]) {
            let value = match self.0[index] {
                Node::Number(value) => b.int(Type::I64, value.into()),
                Node::Truth(holds) => b.int(Type::BOOL, holds.into()),
                Node::Parameter(index) => b.convert(params[index], Type::I64),
                Node::Field(index, ref path, ty) => {
                    let place = Place { root: Root::Deref(params[index]), path: path.clone() };
                    let field = b.op(ty, Op::Load(place));
                    b.convert(field, Type::I64)
                }
                Node::Threads(axis) => threads[usize::from(axis)],
                Node::Binary(op, left, right) => write_binary(b, op, values[&left], values[&right]),
            };
            values.insert(Formula(index), value);
        }
        values[&goal]
    }
}

fn write_binary(b: &mut Builder, op: Operator, left: Value, right: Value) -> Value {
    match op {
        Operator::Add => b.binary(BinaryOp::WrapAdd, left, right),
        Operator::Sub => b.binary(BinaryOp::WrapSub, left, right),
        Operator::Mul => b.binary(BinaryOp::WrapMul, left, right),
        Operator::Both => b.binary(BinaryOp::And, left, right),
        Operator::AtMost => b.compare(Comparison::Le, left, right),
        Operator::Div => {
            let one = b.int(Type::I64, 1);
            let divisor = write_binary(b, Operator::Max, right, one);
            b.binary(BinaryOp::Div, left, divisor)
        }
        Operator::Min | Operator::Max => {
            let how = if op == Operator::Min { Comparison::Lt } else { Comparison::Gt };
            let keeps_left = b.compare(how, left, right);
            b.select(keeps_left, left, right)
        }
    }
}
