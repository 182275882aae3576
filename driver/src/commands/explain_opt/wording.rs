//! Words what a pass has reported.

use super::source::{Checked, Source};
use tine_ir::{BinaryOp, Reason, Site};
use tine_opt::{CheckOrigin, Event, Evidence, Remark};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Removed,
    Hoisted,
    Kept,
    KeptInLoop,
    Rewritten,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Outcome::Removed => "removed",
            Outcome::Hoisted => "hoisted",
            Outcome::Kept | Outcome::KeptInLoop => "kept",
            Outcome::Rewritten => "rewrote",
        }
    }
}

pub struct Wording<'a> {
    pub source: &'a Source<'a>,
    pub checks: &'a [CheckOrigin],
}

impl Wording<'_> {
    pub fn describe(&self, remark: &Remark) -> Option<(Outcome, String)> {
        let Some(check) = remark.check.map(|index| &self.checks[index]) else {
            return Some((Outcome::Rewritten, self.rewrite(&remark.event)?));
        };
        let checked = self.source.checked(check);
        let operands = checked.as_ref().and_then(|it| it.operands.as_ref());
        let (outcome, why) = match &remark.event {
            Event::Proved(evidence) => (Outcome::Removed, proof(check, operands, evidence)),
            Event::Unreached => (Outcome::Removed, "nothing reaches it".into()),
            Event::AlwaysFails => (Outcome::Kept, "it fails whenever it is reached".into()),
            Event::Kept { evidence, is_in_loop } => {
                let outcome = if *is_in_loop { Outcome::KeptInLoop } else { Outcome::Kept };
                (outcome, lack(check, operands, evidence))
            }
            Event::Hoisted { to, tests } => {
                let named = tests.iter().map(|it| self.source.with_parameters(remark.function, it));
                let tests = named.collect::<Option<Vec<_>>>().filter(|tests| !tests.is_empty());
                let tests = tests.map(|it| format!(", as `{}`", it.join(" and ")));
                let why = format!(
                    "tested once ahead of {}{}",
                    self.the_loop(*to),
                    tests.unwrap_or_default()
                );
                (Outcome::Hoisted, why)
            }
            Event::Tried { within, bits } => {
                let place = self.the_loop(*within);
                (
                    Outcome::Hoisted,
                    format!(
                        "made only if {place} loads a number beyond 2^{bits}, or one that it has stored"
                    ),
                )
            }
            Event::ProvedIfSmall { within } => {
                let place = self.the_loop(*within);
                let why = format!("made only if {place} starts with a position outside 0..2^31");
                (Outcome::Hoisted, why)
            }
            Event::Speculated => {
                (Outcome::Rewritten, "tried ahead of its `if`, which then needs no branch".into())
            }
            _ => return None,
        };
        Some((outcome, format!("{}: {why}", subject(check, checked.as_ref()))))
    }

    fn the_loop(&self, site: Site) -> String {
        self.source.line(site).map_or("its loop".into(), |line| format!("the loop on line {line}"))
    }

    fn rewrite(&self, event: &Event) -> Option<String> {
        Some(match event {
            Event::Inlined { callee, is_only_call } => {
                let why = if *is_only_call { "nothing else calls" } else { "is small" };
                format!("inlined `{}`, which {why}", self.source.name(*callee)?)
            }
            Event::Specialised { callee } => {
                format!(
                    "calls a copy of `{}` whose loops know the constants given here",
                    self.source.name(*callee)?
                )
            }
            Event::BranchDecided => "left out a branch, since its condition is known".into(),
            Event::Narrowed => "computed in 32 bits, which the numbers are known to fit".into(),
            Event::SmallPositions => "copied the loop, for positions that fit 32 bits".into(),
            Event::CountElided => "left a copy uncounted, since the original outlasts it".into(),
            Event::ListsHoisted => "took the bookkeeping of lists out of the loop".into(),
            _ => return None,
        })
    }
}

fn subject(check: &CheckOrigin, checked: Option<&Checked>) -> String {
    let kind = match &check.reason {
        Reason::Contract(text) => return format!("contract `{text}`"),
        Reason::Overflow => "overflow",
        Reason::Bounds => "bounds",
        Reason::DivisionByZero => "divisor",
        Reason::Shift => "shift count",
        Reason::Conversion => "conversion",
        _ => "assertion",
    };
    checked.map_or(kind.into(), |it| format!("{kind} in `{}`", it.whole))
}

/// `None` if it says no more than that the number is one of 64 bits.
fn range(name: &str, (low, high): (i128, i128)) -> Option<String> {
    let is_vast = |bound: i128| bound.abs() >= 1 << 62;
    match (is_vast(low), is_vast(high)) {
        _ if name.parse::<i128>().is_ok() => None,
        _ if low == high => Some(format!("`{name}` is {low}")),
        (false, false) => Some(format!("`{name}` is in {low}..={high}")),
        (false, true) => Some(format!("`{name}` is at least {low}")),
        (true, false) => Some(format!("`{name}` is at most {high}")),
        (true, true) => None,
    }
}

fn proof(check: &CheckOrigin, operands: Option<&[String; 2]>, evidence: &Evidence) -> String {
    let Some((names, ranges)) = operands.zip(evidence.operands) else {
        return "it follows from what comes before".into();
    };
    let known: Vec<_> = (0..2).filter_map(|side| range(&names[side], ranges[side])).collect();
    let is_by_ranges = !evidence.may_be_too_low && !evidence.may_be_too_high;
    match check.reason {
        Reason::Bounds if ranges[0].1 >= ranges[1].0 => {
            format!("`{0} >= 0 and {0} < {1}` is known", names[0], names[1])
        }
        Reason::Bounds | Reason::Overflow if is_by_ranges && known.len() == 2 => {
            known.join(" and ")
        }
        Reason::Overflow if is_by_ranges && check.operation.is_some() => {
            "its operands leave room".into()
        }
        Reason::DivisionByZero => format!("`{}` is never 0", names[1]),
        Reason::Shift => range(&names[1], ranges[0]).unwrap_or("the count is constant".into()),
        _ => "it follows from what comes before".into(),
    }
}

/// The fact that is missing.
fn lack(check: &CheckOrigin, operands: Option<&[String; 2]>, evidence: &Evidence) -> String {
    let Evidence { may_be_too_low, may_be_too_high, .. } = *evidence;
    let needs = |facts: [(bool, String); 2]| {
        let facts: Vec<_> = facts.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        format!("needs `{}`", facts.join(" and "))
    };
    let is_explained = may_be_too_low || may_be_too_high;
    match (&check.reason, operands, evidence.operands) {
        (Reason::Bounds, Some([index, len]), _) if is_explained => needs([
            (may_be_too_low, format!("{index} >= 0")),
            (may_be_too_high, format!("{index} < {len}")),
        ]),
        (Reason::Shift, Some([_, count]), Some([_, (width, _)])) if is_explained => needs([
            (may_be_too_low, format!("{count} >= 0")),
            (may_be_too_high, format!("{count} < {width}")),
        ]),
        (Reason::DivisionByZero, Some([_, divisor]), _) => format!("needs `{divisor} != 0`"),
        (Reason::Overflow, Some([_, divisor]), _) if check.operation.is_none() => {
            format!("needs `{divisor} != -1`")
        }
        (Reason::Overflow, Some([a, b]), Some([(0.., _), (0.., _)]))
            if check.operation == Some(BinaryOp::Sub) =>
        {
            format!("needs `{a} >= {b}`")
        }
        (Reason::Overflow, Some(names), Some(ranges)) if is_explained => {
            // The narrower operand is not the trouble.
            let size = |side: usize| ranges[side].0.abs().max(ranges[side].1.abs());
            let wide = (0..2).filter(|&side| size(side) >= size(1 - side) / 4);
            let mut wide: Vec<_> = wide.map(|side| format!("`{}`", names[side])).collect();
            wide.dedup();
            let is_opposed = check.operation == Some(BinaryOp::Sub) && size(1) >= size(0) / 4;
            let bounds = match (may_be_too_low, may_be_too_high) {
                _ if is_opposed || check.operation == Some(BinaryOp::Mul) => "bounds",
                (true, false) => "a lower bound",
                (false, true) => "an upper bound",
                _ => "bounds",
            };
            format!("needs {bounds} on {}", wide.join(" and "))
        }
        (Reason::Conversion, _, Some([(low, high), _])) if low.abs().max(high) < 1 << 62 => {
            format!("the value is known only to be in {low}..={high}")
        }
        (Reason::Contract(_), ..) => {
            "it depends on the caller, and is known to hold from here on".into()
        }
        _ => "nothing before it rules out a failure".into(),
    }
}
