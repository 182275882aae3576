//! Range analysis. It names the number that each value holds, follows those through variables and
//! memory, and keeps an interval for each and relations such as `i < len`. It learns from loop
//! bounds, branches, masks, remainders and the checks already passed.

mod between;
mod evidence;
mod facts;
mod floats;
mod interval;
mod loads;
mod loops;
mod memory;
mod operations;
mod terms;
mod trie;
mod walk;

pub use evidence::Evidence;
pub(crate) use evidence::definitions;
pub(crate) use interval::Interval;
pub(crate) use memory::{Aliases, Cell, Extent, writes_anywhere};
pub(crate) use terms::Number;

use crate::edit::address_of;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use terms::{Definition, Terms};
use tine_ir::{Body, Function, Inst, Module, Op, Type, Value};
use walk::{Held, Walker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// No path comes to it, or to the rest of its block.
    Unreached,
    /// A check that passes, a loop that never starts, or the counting of a null cell.
    Needless,
    /// A check.
    Fails,
    /// Wrapping arithmetic. Only a thorough analysis says so.
    NeverWraps,
    /// A branch that always takes the block with this index.
    Takes(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    Quick,
    /// Follows variables through nested loops too, at several times the cost.
    Thorough,
}

/// Holds while the body's instructions stay where they are.
pub(crate) struct Findings {
    terms: Terms,
    values: SecondaryMap<Value, Held>,
    verdicts: FxHashMap<usize, Verdict>,
    intervals: SecondaryMap<Value, Option<(i128, i128)>>,
    wide_operands: FxHashMap<usize, Interval>,
    evidence: FxHashMap<usize, Evidence>,
}

pub(crate) fn analyse(
    module: &Module,
    function: &Function,
    body: &Body,
    effort: Effort,
) -> Findings {
    let Walker { terms, values, verdicts, intervals, wide_operands, evidence, .. } =
        Walker::run(module, function, body, effort);
    Findings { terms, values, verdicts, intervals, wide_operands, evidence }
}

impl Findings {
    pub fn verdict(&self, inst: &Inst) -> Option<Verdict> {
        self.verdicts.get(&address_of(inst)).copied()
    }

    /// Of a check, while remarks are wanted.
    pub fn evidence(&self, inst: &Inst) -> Option<Evidence> {
        self.evidence.get(&address_of(inst)).copied()
    }

    /// On a 32-bit target, an interval that holds all of its 64-bit operands.
    pub fn wide_operands(&self, inst: &Inst) -> Interval {
        self.wide_operands.get(&address_of(inst)).copied().unwrap_or(Interval::ALL)
    }

    /// The least and the greatest that a value can be. Only a thorough analysis keeps these.
    pub fn interval(&self, value: Value) -> Option<(i128, i128)> {
        self.intervals[value]
    }

    /// Two values of one type and one number are equal wherever both are visible.
    pub fn number(&self, value: Value) -> Number {
        self.values[value].number
    }

    /// An operation with no operands that gives the value.
    pub fn constant(&self, value: Value, ty: Type) -> Option<Op> {
        let number = self.number(value);
        match (number.as_constant(), self.terms.definition(number.term)) {
            (Some(rank), _) if ty.is_float() => Some(Op::Const(floats::float_bits(rank, ty))),
            (Some(known), _) if ty.range().is_some() || known == 0 => {
                Some(Op::Const(ty.encode(known)))
            }
            (_, Definition::Opaque(op @ (Op::Const(_) | Op::Site(_) | Op::Function(_)), of, _))
                if *of == ty && number.offset == 0 =>
            {
                Some(op.clone())
            }
            _ => None,
        }
    }
}
