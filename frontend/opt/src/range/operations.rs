//! What each operation on scalars gives, as a number and as facts about it.

use super::facts::{Facts, choice};
use super::interval::Interval;
use super::terms::{Definition, Number, Term, Terms};
use tine_ir::{BinaryOp, Comparison, Op, Type, Types, UnaryOp, Value};

/// Past this, an interval's ends may have saturated.
const EXACT_MAGNITUDE: i128 = 1 << 100;

/// How many products of one factor a new one is compared with. Contracts come first.
const MAX_PRODUCTS: usize = 3;

pub struct Calculator<'a> {
    pub types: &'a Types,
    pub terms: &'a mut Terms,
    pub facts: &'a mut Facts,
}

/// Stands for every operand in a [`Definition::Opaque`].
pub fn blank() -> Value {
    Value::from_u32(0)
}

/// The least `2^n - 1` that is at least `value`.
fn all_ones(value: i128) -> i128 {
    (1 << (128 - value.leading_zeros())) - 1
}

impl Calculator<'_> {
    fn interval(&self, number: Number) -> Interval {
        self.facts.interval(self.terms, number)
    }

    /// An empty interval arises only where a check has failed, so it is passed over.
    pub fn bounded(&mut self, number: Number, interval: Interval) -> Number {
        _ = self.facts.bound(self.terms, number, interval);
        number
    }

    fn limit(&mut self, number: Number, limit: Number) {
        self.facts.limit(self.terms, number, limit);
    }

    pub fn opaque(&mut self, op: Op, ty: Type, operands: &[Number]) -> Number {
        self.terms
            .named(Definition::Opaque(op, ty, operands.to_vec()), Interval::of(ty, self.types))
    }

    pub fn truth(&mut self, definition: Definition) -> Number {
        let truth = self.terms.named(definition, Interval::BOOL);
        self.facts.truth(self.terms, truth).map_or(truth, |holds| Number::constant(holds.into()))
    }

    pub fn not(&mut self, truth: Number) -> Number {
        match (truth.as_constant(), self.terms.definition(truth.term)) {
            (Some(value), _) => Number::constant(1 - value),
            (_, &Definition::Not(inner)) => inner,
            _ => self.terms.named(Definition::Not(truth), Interval::BOOL),
        }
    }

    /// Of anything but floats.
    pub fn compare(&mut self, how: Comparison, a: Number, b: Number) -> Number {
        let at_most =
            |a: Number, b: Number| Definition::AtMost(a.term, b.term, b.offset - a.offset);
        let (first, second) = (a.min(b), a.max(b));
        let truth = self.truth(match how {
            Comparison::Lt => at_most(a.plus(1), b),
            Comparison::Le => at_most(a, b),
            Comparison::Gt => at_most(b.plus(1), a),
            Comparison::Ge => at_most(b, a),
            Comparison::Eq | Comparison::Ne => {
                Definition::Equal(first.term, second.term, second.offset - first.offset)
            }
        });
        if how == Comparison::Ne { self.not(truth) } else { truth }
    }

    pub fn overflows(&mut self, op: BinaryOp, ty: Type, a: Number, b: Number) -> Number {
        let exact = self.exact(op, a, b);
        let fits = self.truth(Definition::Within(exact, Interval::of(ty, self.types)));
        self.not(fits)
    }

    pub fn select(&mut self, condition: Number, then: Number, otherwise: Number) -> Number {
        let [if_true, if_false] = [true, false].map(|holds| {
            let mut facts = self.facts.clone();
            facts.assume(self.terms, condition, holds).ok().map(|()| facts)
        });
        match (&if_true, &if_false) {
            (Some(a), Some(b)) => choice(self.terms, self.facts, [(then, a), (otherwise, b)]),
            (Some(_), None) => then,
            (None, _) => otherwise,
        }
    }

    /// The low bits of a number, as an integer or an address.
    pub fn wrap(&mut self, number: Number, ty: Type) -> Number {
        let ty = if ty.as_int().is_some() { ty } else { self.types.word() };
        let (found, bounds) = (self.interval(number), Interval::of(ty, self.types));
        if found.magnitude() < EXACT_MAGNITUDE {
            let change = ty.decode(ty.encode(found.low)) - found.low;
            if found.shifted(change).within(bounds) {
                return number.plus(change);
            }
        }
        // Wrapping to as many bits or more first makes no difference.
        match *self.terms.definition(number.term) {
            Definition::Wrap(source, first) if self.types.size(first) >= self.types.size(ty) => {
                self.wrap(source.plus(number.offset), ty)
            }
            _ => self.terms.named(Definition::Wrap(number, ty), bounds),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, ty: Type, a: Number) -> Number {
        if ty == Type::BOOL {
            return self.not(a);
        }
        let Some((bits, signed)) = ty.as_int() else { return self.float_unary(op, ty, a) };
        if op == UnaryOp::Not {
            let all_ones = if signed { -1 } else { Interval::of(ty, self.types).high };
            return self.subtract(Number::constant(all_ones), a);
        }
        let (found, spare) = (self.interval(a), 64 - u32::from(bits));
        let leading_zeros = |value| i128::from(ty.encode(value).leading_zeros() - spare);
        let interval = match (op, found.as_point().map(|value| ty.encode(value))) {
            (UnaryOp::Popcount, Some(value)) => Interval::point(value.count_ones().into()),
            (UnaryOp::Ctz, Some(value)) => {
                Interval::point(value.trailing_zeros().min(bits.into()).into())
            }
            (UnaryOp::SwapBytes, Some(value)) => {
                Interval::point(ty.decode(value.swap_bytes() >> spare))
            }
            (UnaryOp::SwapBytes, None) => Interval::ALL,
            (UnaryOp::Clz, _) if found.low >= 0 => {
                Interval::new(leading_zeros(found.high), leading_zeros(found.low))
            }
            (UnaryOp::Ctz, _) if found.low > 0 => Interval::new(0, i128::from(bits) - 1),
            _ => Interval::new(0, bits.into()),
        };
        let result = self.opaque(Op::Unary(op, blank()), ty, &[a]);
        self.bounded(result, interval)
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Type, a: Number, b: Number) -> Number {
        use BinaryOp::*;
        let known = match (op, ty.as_int()) {
            (_, None) if ty == Type::BOOL => Some(self.logic(op, a.min(b), a.max(b))),
            (_, None) => Some(self.float_binary(op, ty, a, b)),
            (Add | Sub | Mul, _) => Some(self.exact(op, a, b)),
            (WrapMul, _) if let Some((a, b)) = a.as_constant().zip(b.as_constant()) => {
                Some(Number::constant(ty.decode(ty.encode(a.wrapping_mul(b)))))
            }
            (WrapAdd | WrapSub | WrapMul, _) => {
                let exact = self.exact(op, a, b);
                Some(self.wrap(exact, ty))
            }
            (Div, _) => Some(self.divide(a, b)),
            (Rem, _) => Some(self.remainder(ty, a, b)),
            (And | Or | Xor, _) => Some(self.bitwise(op, ty, a.min(b), a.max(b))),
            (Shl | Shr, Some((bits, _))) => self.shift(op, ty, bits, a, b),
            (Rotl | Rotr, _) if b.as_constant() == Some(0) => Some(a),
            _ => None,
        };
        known.unwrap_or_else(|| self.opaque(Op::Binary(op, blank(), blank()), ty, &[a, b]))
    }

    /// The true sum, difference or product, which may not fit.
    fn exact(&mut self, op: BinaryOp, a: Number, b: Number) -> Number {
        match op {
            BinaryOp::Add | BinaryOp::WrapAdd => self.add(a.min(b), a.max(b)),
            BinaryOp::Sub | BinaryOp::WrapSub => self.subtract(a, b),
            _ => self.multiply(a.min(b), a.max(b)),
        }
    }

    // Of two operands in order, a constant is the first.
    fn add(&mut self, a: Number, b: Number) -> Number {
        if a.term == Term::ZERO {
            return b.plus(a.offset);
        }
        let sum = self
            .terms
            .named(Definition::Sum(a.term, b.term), Interval::ALL)
            .plus(a.offset + b.offset);
        self.bounded(sum, self.interval(a).plus(self.interval(b)));
        self.bound_by_ends(sum);
        for (a, b) in [(a, b), (b, a)] {
            if let Ok(most) = i16::try_from(self.interval(b).high) {
                self.limit(sum, a.plus(most.into()));
            }
            // `a + b <= n` where `b <= n - w` and `a <= w`.
            for limit in self.facts.limits(b).chain([b]) {
                if let &Definition::Difference(whole, part) = self.terms.definition(limit.term)
                    && let Ok(gap) = i16::try_from(self.facts.gap(self.terms, a, part.plus(0)))
                {
                    let most = whole.plus(limit.offset + i128::from(gap));
                    _ = self.facts.assume_at_most(self.terms, sum, most);
                }
            }
        }
        sum
    }

    fn subtract(&mut self, a: Number, b: Number) -> Number {
        let offset = a.offset - b.offset;
        match *self.terms.definition(a.term) {
            _ if b.term == Term::ZERO => return a.plus(-b.offset),
            _ if a.term == b.term => return Number::constant(offset),
            Definition::Sum(x, y) if x == b.term || y == b.term => {
                let (rest, interval) =
                    (if x == b.term { y } else { x }, self.facts.difference(self.terms, a, b));
                return self.bounded(rest.plus(offset), interval);
            }
            _ => {}
        }
        let difference =
            self.terms.named(Definition::Difference(a.term, b.term), Interval::ALL).plus(offset);
        self.bounded(difference, self.facts.difference(self.terms, a, b));
        self.bound_by_ends(difference);
        if let Ok(least) = i16::try_from(self.interval(b).low) {
            self.limit(difference, a.plus(-i128::from(least)));
        }
        difference
    }

    fn bound_by_ends(&mut self, number: Number) {
        if let Some([from, goal]) = self.facts.ends(self.terms, number) {
            self.bounded(number, self.interval(from).hull(self.interval(goal)));
        }
    }

    fn multiply(&mut self, a: Number, b: Number) -> Number {
        let mut interval = self.interval(a).times(self.interval(b));
        match interval.as_point() {
            Some(value) if value.saturating_abs() < EXACT_MAGNITUDE => {
                return Number::constant(value);
            }
            _ if a.as_constant() == Some(1) => return b,
            _ if a == b => interval.low = interval.low.max(0),
            _ => {}
        }
        let product = self.terms.named(Definition::Product(a, b), Interval::ALL);
        self.bounded(product, interval);
        // `a * b <= n + a * k` where `b <= n / a + k`.
        if let Some(factor @ 1..=0xffff) = a.as_constant() {
            for limit in self.facts.limits(b).chain([b]) {
                if let &Definition::Quotient(whole, divisor) = self.terms.definition(limit.term)
                    && divisor == a
                    && self.interval(whole).low >= 0
                {
                    _ = self.facts.assume_at_most(
                        self.terms,
                        product,
                        whole.plus(factor * limit.offset),
                    );
                }
            }
        }
        if a.term != Term::ZERO {
            self.relate_products(a, b, product);
            self.relate_products(b, a, product);
        }
        product
    }

    /// A row starts at least its width before the table's end: `y * w <= h * w - w` where `y < h`.
    fn relate_products(&mut self, row: Number, width: Number, product: Number) {
        let earlier = self.terms.products.entry(width).or_default();
        let others = earlier.clone();
        if earlier.len() < MAX_PRODUCTS && !earlier.contains(&[row, product]) {
            earlier.push([row, product]);
        }
        if self.interval(width).low < 0 {
            return;
        }
        for [rows, whole] in others.into_iter().filter(|other| other[1] != product) {
            let gap = self.facts.gap(self.terms, row, rows);
            if gap <= 0 {
                _ = self.facts.assume_at_most(self.terms, product, whole);
            }
            if gap < 0 {
                let last_row = self.subtract(whole, width);
                _ = self.facts.assume_at_most(self.terms, product, last_row);
            }
        }
    }

    fn divide(&mut self, a: Number, b: Number) -> Number {
        let (dividend, divisor) = (self.interval(a), self.interval(b));
        if b.as_constant() == Some(1) {
            return a;
        }
        let sides = [Interval::at_most(-1), Interval::at_least(1)].map(|side| divisor.meet(side));
        let sides = sides.into_iter().filter(|side| !side.is_empty());
        let interval =
            sides.map(|side| dividend.corners(side, i128::saturating_div)).reduce(Interval::hull);
        let quotient = self.terms.named(Definition::Quotient(a, b), Interval::ALL);
        self.bounded(quotient, interval.unwrap_or(Interval::ALL));
        if dividend.low >= 0 {
            self.limit(quotient, a.plus(-i128::from(dividend.low > 0 && divisor.low > 1)));
        }
        quotient
    }

    fn remainder(&mut self, ty: Type, a: Number, b: Number) -> Number {
        let (dividend, divisor) = (self.interval(a), self.interval(b));
        if let Some(known) =
            a.as_constant().zip(b.as_constant()).and_then(|(a, b)| a.checked_rem(b))
        {
            return Number::constant(known);
        }
        if dividend.low >= 0 && self.facts.gap(self.terms, a, b) < 0 {
            return a;
        }
        let most = divisor.magnitude() - 1;
        let remainder = self.opaque(Op::Binary(BinaryOp::Rem, blank(), blank()), ty, &[a, b]);
        self.bounded(remainder, dividend.hull(Interval::point(0)).meet(Interval::new(-most, most)));
        if dividend.low >= 0 {
            self.limit(remainder, a);
        }
        if divisor.low >= 0 {
            self.limit(remainder, b.plus(-1));
        }
        remainder
    }

    fn logic(&mut self, op: BinaryOp, a: Number, b: Number) -> Number {
        match (op, a.as_constant()) {
            (BinaryOp::And, Some(1)) | (BinaryOp::Or | BinaryOp::Xor, Some(0)) => b,
            (BinaryOp::And, _) => self.truth(Definition::And(a, b)),
            (BinaryOp::Or, _) => self.truth(Definition::Or(a, b)),
            _ => self.compare(Comparison::Ne, a, b),
        }
    }

    fn bitwise(&mut self, op: BinaryOp, ty: Type, a: Number, b: Number) -> Number {
        let (first, second) = (self.interval(a), self.interval(b));
        match (op, a.as_constant(), b.as_constant()) {
            (BinaryOp::And, Some(a), Some(b)) => return Number::constant(a & b),
            (BinaryOp::Or, Some(a), Some(b)) => return Number::constant(a | b),
            (BinaryOp::Xor, Some(a), Some(b)) => return Number::constant(a ^ b),
            (BinaryOp::Xor, ..) if a == b => return Number::constant(0),
            (BinaryOp::Or | BinaryOp::Xor, Some(0), _) => return b,
            (BinaryOp::And, Some(mask), _)
                if second.low >= 0 && all_ones(second.high) & !mask == 0 =>
            {
                return b;
            }
            _ => {}
        }
        let result = self.opaque(Op::Binary(op, blank(), blank()), ty, &[a, b]);
        if op == BinaryOp::And {
            for (mask, interval) in [(a, first), (b, second)].into_iter().filter(|it| it.1.low >= 0)
            {
                self.bounded(result, Interval::new(0, interval.high));
                self.limit(result, mask);
            }
        } else if first.low >= 0 && second.low >= 0 {
            let low = if op == BinaryOp::Or { first.low.max(second.low) } else { 0 };
            self.bounded(result, Interval::new(low, all_ones(first.high.max(second.high))));
        }
        result
    }

    fn shift(&mut self, op: BinaryOp, ty: Type, bits: u8, a: Number, b: Number) -> Option<Number> {
        let (value, count) =
            (self.interval(a), self.interval(b).meet(Interval::new(0, i128::from(bits) - 1)));
        if count.is_empty() {
            return None;
        }
        if let Some(power) = count.as_point().map(|count| Number::constant(1 << count)) {
            if op == BinaryOp::Shl {
                return Some(self.binary(BinaryOp::WrapMul, ty, a, power));
            } else if value.low >= 0 {
                return Some(self.divide(a, power));
            }
        }
        let interval = match op {
            BinaryOp::Shl => value.corners(count, |value, count| value.saturating_mul(1 << count)),
            _ => value.corners(count, |value, count| value >> count),
        };
        let result = self.opaque(Op::Binary(op, blank(), blank()), ty, &[a, b]);
        if interval.within(Interval::of(ty, self.types)) {
            self.bounded(result, interval);
        }
        if op == BinaryOp::Shr && value.low >= 0 {
            self.limit(result, a);
        }
        Some(result)
    }
}
