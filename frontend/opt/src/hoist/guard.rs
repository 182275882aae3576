//! Writes the code that tests formulas before a loop.

use super::formula::{Formula, Formulas, Input, Node, Operator};
use crate::edit::unlikely;
use crate::range::Interval;
use rustc_hash::FxHashMap;
use tine_ir::{
    BinaryOp, Builder, Callee, Comparison, InstKind, Label, Module, Op, Place, Type, Value,
};

const NUMBERS: Interval = Interval::new(i64::MIN as i128, i64::MAX as i128);

pub(super) struct Guard<'a> {
    module: &'a mut Module,
    b: &'a mut Builder,
    formulas: &'a Formulas,
    failed: Label,
    pub stretch: Option<[Value; 2]>,
    values: FxHashMap<Formula, Value>,
}

impl<'a> Guard<'a> {
    /// What it writes leaves by `failed` where a test fails.
    pub fn new(
        module: &'a mut Module,
        b: &'a mut Builder,
        formulas: &'a Formulas,
        failed: Label,
    ) -> Guard<'a> {
        Guard { module, b, formulas, failed, stretch: None, values: FxHashMap::default() }
    }

    pub fn require(&mut self, truths: &[Formula]) {
        for &truth in truths {
            let holds = self.truth(truth);
            self.insist(holds);
        }
    }

    fn insist(&mut self, holds: Value) {
        self.insist_or(holds, |_| {});
    }

    pub fn insist_or(&mut self, holds: Value, undo: impl FnOnce(&mut Builder)) {
        let (callee, failed) = (Callee::Direct(unlikely(self.module)), self.failed);
        let otherwise = self.b.block(|b| {
            b.push(InstKind::Call { result: None, callee, args: vec![] });
            undo(b);
            b.push(InstKind::Exit(failed));
        });
        self.b.push(InstKind::If { condition: holds, then: vec![], otherwise });
    }

    fn truth(&mut self, formula: Formula) -> Value {
        let value = self.value(formula);
        if self.b.type_of(value) == Type::BOOL {
            value
        } else {
            self.b.compare_with(Comparison::Ne, value, 0)
        }
    }

    fn value(&mut self, formula: Formula) -> Value {
        if let Some(&value) = self.values.get(&formula) {
            return value;
        }
        let value = match *self.formulas.node(formula) {
            Node::Number(number) => self.number(number),
            Node::Input(ref input) => self.input(input, self.formulas.range(formula)),
            Node::Plus(rest, amount) => {
                let (rest, amount) = (self.value(rest), self.number(amount));
                self.exactly(BinaryOp::Add, rest, amount, self.formulas.range(formula))
            }
            Node::Binary(op @ (Operator::Both | Operator::Either), left, right) => {
                let op = if op == Operator::Both { BinaryOp::And } else { BinaryOp::Or };
                let (left, right) = (self.truth(left), self.truth(right));
                self.b.binary(op, left, right)
            }
            Node::Binary(op, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(op, left, right, self.formulas.range(formula))
            }
        };
        self.values.insert(formula, value);
        value
    }

    fn number(&mut self, number: i128) -> Value {
        if !Interval::point(number).within(NUMBERS) {
            let never = self.b.int(Type::BOOL, 0);
            self.insist(never);
        }
        self.b.int(Type::I64, number)
    }

    fn input(&mut self, input: &Input, range: Interval) -> Value {
        let mut value = match *input {
            Input::Value(value) => value,
            Input::Stretch(side) => self.stretch.expect("only a trial names its stretch")[side],
            Input::Load(ref place, ty) => self.b.op(ty, Op::Load(place.clone())),
            Input::Address(root) => {
                let ty = self.module.root_type(&self.b.body, root);
                let place = Place { root, path: vec![] };
                self.b.op(self.module.types.reference(ty), Op::Address(place))
            }
        };
        if self.b.type_of(value) == Type::BOOL {
            value = self.b.convert(value, Type::U8);
        } else if self.b.type_of(value).as_int().is_none() {
            value = self.b.bit_cast(value, self.module.types.word());
        }
        // It may be unset, as the contents of an empty `Opt` are, where the loop doesn't use it.
        if !matches!(input, Input::Stretch(_)) && !self.b.body.params.contains(&value) {
            value = self.b.op(self.b.type_of(value), Op::BitCast(value));
        }
        let value = self.b.convert(value, Type::I64);
        if !range.within(NUMBERS) {
            self.insist_within(value, 0, None);
        }
        value
    }

    fn insist_within(&mut self, value: Value, low: i128, high: Option<i128>) {
        let limits = [(Comparison::Ge, Some(low)), (Comparison::Le, high)];
        for (how, limit) in limits.into_iter().filter_map(|(how, it)| Some((how, it?))) {
            let holds = self.b.compare_with(how, value, limit);
            self.insist(holds);
        }
    }

    fn exactly(&mut self, op: BinaryOp, left: Value, right: Value, range: Interval) -> Value {
        if !range.within(NUMBERS) {
            let overflows = self.b.op(Type::BOOL, Op::Overflows(op, left, right));
            let fits = self.b.unary(tine_ir::UnaryOp::Not, overflows);
            self.insist(fits);
        }
        // The ranges hold only if the loop has a pass to run.
        self.b.binary(crate::speculate::wrapping(op), left, right)
    }

    fn binary(&mut self, op: Operator, left: Value, right: Value, range: Interval) -> Value {
        match op {
            Operator::Add => self.exactly(BinaryOp::Add, left, right, range),
            Operator::Sub => self.exactly(BinaryOp::Sub, left, right, range),
            Operator::Mul => self.exactly(BinaryOp::Mul, left, right, range),
            Operator::Div => {
                self.insist_within(right, 1, None);
                self.b.binary(BinaryOp::Div, left, right)
            }
            Operator::Shl => {
                self.insist_within(right, 0, Some(62));
                let one = self.number(1);
                let power = self.b.binary(BinaryOp::Shl, one, right);
                self.exactly(BinaryOp::Mul, left, power, range)
            }
            Operator::Shr => {
                self.insist_within(right, 0, Some(63));
                self.b.binary(BinaryOp::Shr, left, right)
            }
            Operator::Min | Operator::Max => {
                let how = if op == Operator::Min { Comparison::Lt } else { Comparison::Gt };
                let keeps_left = self.b.compare(how, left, right);
                self.b.select(keeps_left, left, right)
            }
            Operator::Distance => {
                let from = self.binary(Operator::Min, left, right, NUMBERS);
                self.exactly(BinaryOp::Sub, left, from, range)
            }
            Operator::AtMost => self.b.compare(Comparison::Le, left, right),
            Operator::Both | Operator::Either => unreachable!("these join truths"),
        }
    }
}
