//! Numbers that lie between two others: the result of a branch, a variable that a loop only ever
//! replaces, and a step part of the way towards a goal, as in `x + (goal - x) / 8`.

use super::facts::Facts;
use super::interval::Interval;
use super::terms::{Definition, Number, Term, Terms};
use tine_ir::{BinaryOp, Op};

/// How many numbers are taken apart to answer one question.
const MAX_STEPS: u32 = 64;

impl Facts {
    /// Where a partial step starts, and its goal.
    pub fn ends(&self, terms: &Terms, number: Number) -> Option<[Number; 2]> {
        let ends = |from: Term, step: Term, is_added: bool| {
            let whole = self.whole(terms, step)?;
            let goal = match *terms.definition(whole.term) {
                Definition::Difference(goal, it) if is_added && it == from => {
                    goal.plus(whole.offset)
                }
                Definition::Difference(it, goal) if !is_added && it == from => {
                    goal.plus(-whole.offset)
                }
                _ if !is_added && whole.term == from => Number::constant(-whole.offset),
                _ => return None,
            };
            Some([from.plus(number.offset), goal.plus(number.offset)])
        };
        match *terms.definition(number.term) {
            Definition::Sum(a, b) => ends(a, b, true).or_else(|| ends(b, a, true)),
            Definition::Difference(a, b) => ends(a, b, false),
            _ => None,
        }
    }

    /// A number such that `part` lies between it and zero.
    fn whole(&self, terms: &Terms, part: Term) -> Option<Number> {
        match *terms.definition(part) {
            Definition::Quotient(whole, by) if self.interval(terms, by).low > 0 => Some(whole),
            Definition::Opaque(Op::Binary(BinaryOp::Shr, ..), _, ref operands) => Some(operands[0]),
            _ => None,
        }
    }

    /// How far beyond `origin` a number can lie: it is no less than the lesser of `origin` and the
    /// result's low end, and likewise no greater. So the result may be empty.
    pub fn beyond(&self, terms: &Terms, number: Number, origin: Number) -> Interval {
        self.beyond_within(terms, number, origin, &mut { MAX_STEPS })
    }

    fn beyond_within(
        &self,
        terms: &Terms,
        number: Number,
        origin: Number,
        steps: &mut u32,
    ) -> Interval {
        let mut found = self.interval(terms, number);
        if number.term == origin.term {
            if number.offset >= origin.offset {
                found.low = Interval::NONE.low;
            }
            if number.offset <= origin.offset {
                found.high = Interval::NONE.high;
            }
            return found;
        }
        // An older term owes nothing to the origin.
        if number.term < origin.term || *steps == 0 {
            return found;
        }
        *steps -= 1;
        let mut part = |facts: &Facts, part| facts.beyond_within(terms, part, origin, steps);
        let by_parts = if let Definition::Choice(index) = *terms.definition(number.term) {
            let [(a, a_facts), (b, b_facts)] = &terms.choices[index].0;
            part(a_facts, a.plus(number.offset)).hull(part(b_facts, b.plus(number.offset)))
        } else if let Some(&(before, given)) = terms.replaced.get(&number.term) {
            part(self, before.plus(number.offset)).hull(given.shifted(number.offset))
        } else if let Some([from, goal]) = self.ends(terms, number) {
            part(self, from).hull(part(self, goal))
        } else {
            return found;
        };
        found.meet(by_parts)
    }
}
