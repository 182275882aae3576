//! Operators and conversions, with the checks that give them one meaning on every target.

use super::{Where, Writer};
use tine_check::hir;
use tine_ir::{BinaryOp, Comparison, Op, Reason, Type, UnaryOp, Value};

impl Writer<'_, '_> {
    fn both_known(&self, left: Value, right: Value) -> Option<(i128, i128)> {
        self.known.get(&left).copied().zip(self.known.get(&right).copied())
    }

    /// Keeps the low bits of an integer.
    pub(super) fn convert(&mut self, value: Value, to: Type) -> Value {
        match self.known.get(&value) {
            Some(&number) if to.as_int().is_some() && to != self.b.type_of(value) => {
                self.int(to, to.decode(to.encode(number)))
            }
            _ => self.b.convert(value, to),
        }
    }

    pub(super) fn compare(&mut self, how: Comparison, left: Value, right: Value) -> Value {
        let Some((a, b)) = self.both_known(left, right) else {
            return self.b.compare(how, left, right);
        };
        self.boolean(match how {
            Comparison::Eq => a == b,
            Comparison::Ne => a != b,
            Comparison::Lt => a < b,
            Comparison::Le => a <= b,
            Comparison::Gt => a > b,
            Comparison::Ge => a >= b,
        })
    }

    pub(super) fn compare_with(&mut self, how: Comparison, left: Value, right: i128) -> Value {
        let right = self.int(self.b.type_of(left), right);
        self.compare(how, left, right)
    }

    fn fold(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let (a, b) = self.both_known(left, right)?;
        let result = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a.checked_mul(b)?,
            BinaryOp::And => a & b,
            _ => return None,
        };
        let ty = self.b.type_of(left);
        let (least, greatest) = ty.range()?;
        (least..=greatest).contains(&result).then(|| self.int(ty, result))
    }

    /// An operation whose result is known to fit.
    pub(super) fn exact(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.fold(op, left, right).unwrap_or_else(|| self.b.binary(op, left, right))
    }

    fn checked(&mut self, op: BinaryOp, left: Value, right: Value, at: Where) -> Value {
        self.fold(op, left, right).unwrap_or_else(|| {
            let overflows = self.b.op(Type::BOOL, Op::Overflows(op, left, right));
            let fits = self.b.unary(UnaryOp::Not, overflows);
            self.check(fits, Reason::Overflow, at);
            self.b.binary(op, left, right)
        })
    }

    pub(super) fn unary(&mut self, op: hir::UnaryOp, operand: Value, at: Where) -> Value {
        let ty = self.b.type_of(operand);
        match (op, self.known.get(&operand)) {
            (hir::UnaryOp::Not, Some(&truth)) if ty == Type::BOOL => self.boolean(truth == 0),
            (hir::UnaryOp::Not, _) => self.b.unary(UnaryOp::Not, operand),
            (hir::UnaryOp::Neg, _) if ty.is_float() => self.b.unary(UnaryOp::Neg, operand),
            (hir::UnaryOp::Neg, _) => {
                let zero = self.int(ty, 0);
                self.checked(BinaryOp::Sub, zero, operand, at)
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        op: hir::BinaryOp,
        left: Value,
        right: Value,
        fast_math: bool,
        at: Where,
    ) -> Value {
        use hir::BinaryOp as Source;
        let ty = self.b.type_of(left);
        let mut arithmetic = |exact, fast| match ty.is_float() {
            true => self.b.binary(if fast_math { fast } else { exact }, left, right),
            false if exact == BinaryOp::Div => self.divide(exact, left, right, at),
            false => self.checked(exact, left, right, at),
        };
        match op {
            Source::Add => arithmetic(BinaryOp::Add, BinaryOp::FastAdd),
            Source::Sub => arithmetic(BinaryOp::Sub, BinaryOp::FastSub),
            Source::Mul => arithmetic(BinaryOp::Mul, BinaryOp::FastMul),
            Source::Div => arithmetic(BinaryOp::Div, BinaryOp::FastDiv),
            Source::Rem => self.divide(BinaryOp::Rem, left, right, at),
            Source::WrapAdd => self.b.binary(BinaryOp::WrapAdd, left, right),
            Source::WrapSub => self.b.binary(BinaryOp::WrapSub, left, right),
            Source::WrapMul => self.b.binary(BinaryOp::WrapMul, left, right),
            Source::BitAnd => self.exact(BinaryOp::And, left, right),
            Source::BitOr => self.b.binary(BinaryOp::Or, left, right),
            Source::BitXor => self.b.binary(BinaryOp::Xor, left, right),
            Source::Shl => self.shift(BinaryOp::Shl, left, right, at),
            Source::Shr => self.shift(BinaryOp::Shr, left, right, at),
            Source::Eq => self.compare(Comparison::Eq, left, right),
            Source::Ne => self.compare(Comparison::Ne, left, right),
            Source::Lt => self.order(Comparison::Lt, left, right),
            Source::Le => self.order(Comparison::Le, left, right),
            Source::Gt => self.order(Comparison::Gt, left, right),
            Source::Ge => self.order(Comparison::Ge, left, right),
        }
    }

    fn order(&mut self, how: Comparison, mut left: Value, mut right: Value) -> Value {
        if self.b.type_of(left) == Type::BOOL {
            (left, right) = (self.convert(left, Type::U8), self.convert(right, Type::U8));
        }
        self.compare(how, left, right)
    }

    fn divide(&mut self, op: BinaryOp, left: Value, mut right: Value, at: Where) -> Value {
        let ty = self.b.type_of(left);
        let not_zero = self.compare_with(Comparison::Ne, right, 0);
        self.check(not_zero, Reason::DivisionByZero, at);
        if ty.is_signed() && self.known.get(&right).is_none_or(|&divisor| divisor == -1) {
            let is_usual = self.b.compare_with(Comparison::Ne, right, -1);
            if op == BinaryOp::Div {
                let least = ty.range().expect("it is an integer").0;
                let above_least = self.b.compare_with(Comparison::Ne, left, least);
                let fits = self.b.binary(BinaryOp::Or, is_usual, above_least);
                self.check(fits, Reason::Overflow, at);
            } else {
                // Every remainder by -1 is 0, as by 1, but the hardware may trap on `MIN % -1`.
                let one = self.b.int(ty, 1);
                right = self.b.select(is_usual, right, one);
            }
        }
        self.b.binary(op, left, right)
    }

    fn shift(&mut self, op: BinaryOp, value: Value, count: Value, at: Where) -> Value {
        let ty = self.b.type_of(value);
        let width = |ty: Type| ty.as_int().expect("only integers shift").0;
        let unsigned = self.convert(count, Type::int(width(self.b.type_of(count)), false));
        let ok = self.compare_with(Comparison::Lt, unsigned, width(ty).into());
        self.check(ok, Reason::Shift, at);
        let count = self.convert(unsigned, ty);
        self.b.binary(op, value, count)
    }

    /// The conditions under which an integer lies in a range, leaving out those that always hold.
    pub(super) fn within(&mut self, value: Value, (low, high): (i128, i128)) -> Vec<Value> {
        let (least, greatest) = self.b.type_of(value).range().expect("it is an integer");
        if low == high && (least..=greatest).contains(&low) {
            return vec![self.compare_with(Comparison::Eq, value, low)];
        }
        if low > greatest || high < least {
            return vec![self.boolean(false)];
        }
        let bounds = [(low > least, Comparison::Ge, low), (high < greatest, Comparison::Le, high)];
        bounds
            .into_iter()
            .filter(|it| it.0)
            .map(|(_, how, bound)| self.compare_with(how, value, bound))
            .collect()
    }

    /// The conditions under which a number fits another type.
    pub(super) fn fits(&mut self, value: Value, to: Type) -> Vec<Value> {
        let from = self.b.type_of(value);
        let Some((least, greatest)) = to.range() else { return vec![] };
        if !from.is_float() {
            return self.within(value, (least, greatest));
        }
        let float = |number: i128| match from {
            Type::F32 => (u64::from((number as f32).to_bits()), number as f32 as i128 == number),
            _ => ((number as f64).to_bits(), number as f64 as i128 == number),
        };
        // Where `least - 1` has no float, none lies between it and `least` either.
        let (below, is_exact) = float(least - 1);
        let low = if is_exact { (Comparison::Gt, below) } else { (Comparison::Ge, float(least).0) };
        let compare = |(how, bits)| {
            let bound = self.b.op(from, Op::Const(bits));
            self.b.compare(how, value, bound)
        };
        [low, (Comparison::Lt, float(greatest + 1).0)].map(compare).to_vec()
    }

    pub(super) fn all(&mut self, conditions: Vec<Value>) -> Value {
        let all = conditions.into_iter().reduce(|a, b| self.exact(BinaryOp::And, a, b));
        all.unwrap_or_else(|| self.boolean(true))
    }
}
