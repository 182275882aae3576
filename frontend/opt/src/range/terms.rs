//! Names for the numbers that a function computes. An integer's name has no type, so a conversion
//! that keeps a number keeps its name. Equal definitions give one name.

use super::facts::Facts;
use super::interval::Interval;
use rustc_hash::FxHashMap;
use tine_ir::{Op, Type};

/// Room for this many is made at once, which serves most functions.
const USUAL_TERMS: usize = 56;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

/// A term plus a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Number {
    pub term: Term,
    pub offset: i128,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Unknown,
    /// An operation that is known only by its operands. Those in the `Op` itself are all `v0`.
    Opaque(Op, Type, Vec<Number>),
    Sum(Term, Term),
    Difference(Term, Term),
    Product(Number, Number),
    /// Truncated.
    Quotient(Number, Number),
    /// The low bits of a number, as this integer type.
    Wrap(Number, Type),
    /// One of two numbers, by which path was taken: an index into [`Terms::choices`].
    Choice(usize),

    // Truths, which are 0 or 1.
    /// `a - b <= k`
    AtMost(Term, Term, i128),
    /// `a - b == k`
    Equal(Term, Term, i128),
    Within(Number, Interval),
    Not(Number),
    And(Number, Number),
    Or(Number, Number),
}

pub struct Terms {
    /// With the bounds that hold on every path.
    entries: Vec<(Definition, Interval)>,
    by_definition: FxHashMap<Definition, Term>,
    /// For a factor that isn't constant, the first few others that it has been multiplied by, each
    /// with the product.
    pub products: FxHashMap<Number, Vec<[Number; 2]>>,
    /// Each path's number, and what was known on it; then what was known on both.
    pub choices: Vec<([(Number, Facts); 2], Facts)>,
    /// For a variable at a loop's head, what it held before the loop, and how far
    /// [beyond](Facts::beyond) that the loop can take it.
    pub replaced: FxHashMap<Term, (Number, Interval)>,
}

impl Term {
    pub const ZERO: Term = Term(0);

    pub fn plus(self, offset: i128) -> Number {
        Number { term: self, offset }
    }
}

impl Number {
    pub fn constant(value: i128) -> Number {
        Term::ZERO.plus(value)
    }

    pub fn as_constant(self) -> Option<i128> {
        (self.term == Term::ZERO).then_some(self.offset)
    }

    pub fn plus(self, offset: i128) -> Number {
        self.term.plus(self.offset + offset)
    }
}

impl Default for Terms {
    fn default() -> Terms {
        let mut entries = Vec::with_capacity(USUAL_TERMS);
        entries.push((Definition::Unknown, Interval::point(0)));
        Terms {
            entries,
            by_definition: FxHashMap::with_capacity_and_hasher(USUAL_TERMS, Default::default()),
            products: FxHashMap::default(),
            choices: vec![],
            replaced: FxHashMap::default(),
        }
    }
}

impl Terms {
    /// Terms are numbered in the order they are made.
    pub fn next(&self) -> Term {
        Term(self.entries.len() as u32)
    }

    /// A term that equals no other.
    pub fn fresh(&mut self, definition: Definition, bounds: Interval) -> Number {
        self.entries.push((definition, bounds));
        Term(self.entries.len() as u32 - 1).plus(0)
    }

    pub fn unknown(&mut self, bounds: Interval) -> Number {
        self.fresh(Definition::Unknown, bounds)
    }

    pub fn named(&mut self, definition: Definition, bounds: Interval) -> Number {
        let term = self.by_definition.entry(definition).or_insert_with_key(|definition| {
            self.entries.push((definition.clone(), bounds));
            Term(self.entries.len() as u32 - 1)
        });
        term.plus(0)
    }

    pub fn definition(&self, term: Term) -> &Definition {
        &self.entries[term.0 as usize].0
    }

    pub fn bounds(&self, term: Term) -> Interval {
        self.entries[term.0 as usize].1
    }
}
