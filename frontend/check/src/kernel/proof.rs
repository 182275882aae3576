//! Shows that two accesses meet only when one thread makes both.
//!
//! If two indices are equal, their difference is an equation: strides times digits, plus a uniform,
//! is zero. Where the terms below some stride can't add up to that stride, they and the terms
//! above it must each come to zero, as in a mixed-radix number. Splitting so again and again
//! leaves either a contradiction, or thread ids that must be the same on both sides.

use super::access::{Access, Step};
use super::polynomial::{Atom, Polynomial};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

/// How many inequalities one pair of accesses may try before it counts as unproven.
const BUDGET: u32 = 4_000;

/// What holds of any two threads that touch one place.
#[derive(Clone, Copy, Default)]
pub struct Meeting {
    pub same_group: bool,
    pub same_lid: bool,
}

/// `None` if the accesses never touch one place. `group` is the group's size on each axis.
pub fn meeting(a: &Access, b: &Access, group: &[u32]) -> Option<Meeting> {
    let mut same = same_ids(a, b, group, true)?;
    let meeting = |same: &BTreeSet<Atom>| {
        let on_every_axis = |id: fn(u8) -> Atom| {
            (0..group.len() as u8).all(|it| same.contains(&id(it)) || same.contains(&Atom::Gid(it)))
        };
        Meeting { same_group: on_every_axis(Atom::GroupId), same_lid: on_every_axis(Atom::Lid) }
    };
    if !meeting(&same).same_group {
        same.extend(same_ids(a, b, group, false)?);
    }
    Some(meeting(&same))
}

/// Indices are written with `gid` where they can be if it is `by_gid`, and never otherwise.
fn same_ids(a: &Access, b: &Access, group: &[u32], by_gid: bool) -> Option<BTreeSet<Atom>> {
    let (known_a, known_b) = (Knowledge::new(&a.facts), Knowledge::new(&b.facts));
    let prover = Prover::new(&known_a, &known_b);
    let mut same = BTreeSet::new();
    for (&id, bounds) in known_a.bounds.iter().filter(|(id, _)| id.is_thread_id()) {
        if bounds.only_values().any(|it| known_b.of(id).only_values().any(|other| it == other)) {
            same.insert(id);
        }
    }
    for steps in a.path.iter().zip(&b.path) {
        match steps {
            (Step::Field(a), Step::Field(b)) if a != b => return None,
            (Step::Index(a), Step::Index(b)) => {
                let rewrite = if by_gid { with_gids } else { without_gids };
                let indices = rewrite(a, group).zip(rewrite(b, group));
                let Some((terms, rest)) =
                    indices.and_then(|(a, b)| equation((a, &known_a), (b, &known_b)))
                else {
                    continue;
                };
                match prover.solve(&terms, &rest) {
                    Solution::None => return None,
                    Solution::Same(ids) => same.extend(ids),
                }
            }
            _ => {}
        }
    }
    Some(same)
}

/// Uniform values that a number is known to lie between, both included.
#[derive(Clone, Default)]
struct Bounds {
    lows: Vec<Polynomial>,
    highs: Vec<Polynomial>,
}

impl Bounds {
    fn only_values(&self) -> impl Iterator<Item = &Polynomial> {
        self.lows.iter().filter(|low| self.highs.contains(low))
    }

    fn negated(&self) -> Bounds {
        let negate = |all: &[Polynomial]| all.iter().filter_map(Polynomial::negated).collect();
        Bounds { lows: negate(&self.highs), highs: negate(&self.lows) }
    }

    fn minus(&self, other: &Bounds) -> Bounds {
        let differences = |left: &[Polynomial], right: &[Polynomial]| {
            left.iter().flat_map(|a| right.iter().filter_map(|b| a.minus(b))).collect()
        };
        Bounds {
            lows: differences(&self.lows, &other.highs),
            highs: differences(&self.highs, &other.lows),
        }
    }
}

/// What one access's facts, alone or added in pairs, say of single atoms and of uniforms.
#[derive(Default)]
struct Knowledge {
    bounds: BTreeMap<Atom, Bounds>,
    /// None is negative.
    uniforms: Vec<Polynomial>,
}

impl Knowledge {
    fn new(facts: &[Polynomial]) -> Knowledge {
        let mut known = Knowledge::default();
        facts.iter().for_each(|fact| _ = known.learn(fact));
        let varying: Vec<_> = facts.iter().filter(|fact| !fact.is_uniform()).collect();
        for (index, a) in varying.iter().enumerate() {
            for b in &varying[..index] {
                if let Some(sum) = a.plus(b)
                    && a.atoms().any(|atom| !atom.is_uniform() && sum.atoms().all(|it| it != atom))
                {
                    known.learn(&sum);
                }
            }
        }
        known
    }

    fn learn(&mut self, fact: &Polynomial) -> Option<()> {
        let (mut strides, rest) = fact.strides()?;
        let (list, bound) = match strides.pop_first() {
            None => (&mut self.uniforms, rest),
            Some(_) if !strides.is_empty() => return None,
            Some((atom, stride)) => match stride.as_constant()? {
                1 => (&mut self.bounds.entry(atom).or_default().lows, rest.negated()?),
                -1 => (&mut self.bounds.entry(atom).or_default().highs, rest),
                _ => return None,
            },
        };
        if !list.contains(&bound) {
            list.push(bound);
        }
        Some(())
    }

    fn of(&self, atom: Atom) -> Bounds {
        self.bounds.get(&atom).cloned().unwrap_or_default()
    }
}

/// A stride times a digit.
#[derive(Clone)]
struct Term {
    stride: Polynomial,
    digit: Bounds,
    /// If the digit is the difference between the two threads' values of this id.
    id: Option<Atom>,
}

/// The terms and the uniform rest of `a - b`.
fn equation(
    (mut a, known_a): (Polynomial, &Knowledge),
    (mut b, known_b): (Polynomial, &Knowledge),
) -> Option<(Vec<Term>, Polynomial)> {
    borrow_strides(&mut a, &b, known_a)?;
    borrow_strides(&mut b, &a, known_b)?;
    let ((strides_a, rest_a), (mut strides_b, rest_b)) = (a.strides()?, b.strides()?);
    let mut terms = vec![];
    for (atom, stride) in strides_a {
        let mut term = Term { stride, digit: known_a.of(atom), id: None };
        if atom.is_thread_id() && strides_b.get(&atom) == Some(&term.stride) {
            strides_b.remove(&atom);
            term.digit = term.digit.minus(&known_b.of(atom));
            term.id = Some(atom);
        }
        terms.push(term);
    }
    for (atom, stride) in strides_b {
        terms.push(Term { stride, digit: known_b.of(atom).negated(), id: None });
    }
    Some((terms, rest_a.minus(&rest_b)?))
}

/// Writes `group_id * size + lid` as `gid`.
fn with_gids(index: &Polynomial, group: &[u32]) -> Option<Polynomial> {
    let mut index = index.clone();
    for (axis, &size) in (0..).zip(group) {
        let first = Polynomial::from(Atom::GroupId(axis)).times(&i128::from(size).into())?;
        let lid = Polynomial::from(Atom::Gid(axis)).minus(&first)?;
        let folded = index
            .substitute(|it| Some(if it == Atom::Lid(axis) { lid.clone() } else { it.into() }))?;
        if folded.atoms().all(|it| it != Atom::GroupId(axis)) {
            index = folded;
        }
    }
    Some(index)
}

fn without_gids(index: &Polynomial, group: &[u32]) -> Option<Polynomial> {
    index.substitute(|atom| match atom {
        Atom::Gid(axis) => {
            let size = i128::from(group[usize::from(axis)]);
            Polynomial::from(Atom::GroupId(axis)).times(&size.into())?.plus(&Atom::Lid(axis).into())
        }
        _ => Some(atom.into()),
    })
}

/// An id whose value is known can be given the stride that `other` has for it, at no change.
fn borrow_strides(index: &mut Polynomial, other: &Polynomial, known: &Knowledge) -> Option<()> {
    let own = index.strides()?.0;
    for (id, stride) in other.strides()?.0.into_iter().filter(|(id, _)| id.is_thread_id()) {
        if let Some(value) = known.of(id).only_values().next() {
            let missing = stride.minus(own.get(&id).unwrap_or(&Polynomial::default()))?;
            *index = index.plus(&Polynomial::from(id).minus(value)?.times(&missing)?)?;
        }
    }
    Some(())
}

enum Solution {
    None,
    /// In every solution, the two threads agree on these ids.
    Same(BTreeSet<Atom>),
}

struct Prover {
    /// The least that a uniform can be.
    least: BTreeMap<Atom, i128>,
    /// None is negative.
    facts: Vec<Polynomial>,
    budget: Cell<u32>,
}

impl Prover {
    fn new(a: &Knowledge, b: &Knowledge) -> Prover {
        let mut prover = Prover { least: BTreeMap::new(), facts: vec![], budget: BUDGET.into() };
        for fact in a.uniforms.iter().chain(&b.uniforms) {
            let Some(atom) = fact.atoms().next() else { continue };
            let above = fact.minus(&atom.into()).and_then(|it| it.as_constant()?.checked_neg());
            if let Some(least) = above {
                let known = prover.least.entry(atom).or_insert(least);
                *known = least.max(*known);
            } else if !prover.facts.contains(fact) {
                prover.facts.push(fact.clone());
            }
        }
        prover
    }

    /// Whether, once each atom counts up from its least, no term is negative.
    fn is_plainly_natural(&self, value: &Polynomial) -> bool {
        let shifted =
            value.substitute(|it| Polynomial::from(it).plus(&(*self.least.get(&it)?).into()));
        shifted.is_some_and(|shifted| shifted.has_no_negative_term())
    }

    fn is_at_least(&self, value: &Polynomial, least: i128) -> bool {
        let Some(excess) = value.minus(&least.into()).filter(|_| self.spend()) else {
            return false;
        };
        self.is_plainly_natural(&excess)
            || self.facts.iter().any(|fact| {
                let is_plain = |it: &Polynomial| self.is_plainly_natural(it);
                excess.minus(fact).is_some_and(|left| is_plain(&left))
                    || excess
                        .divide(fact)
                        .is_some_and(|(times, left)| is_plain(&times) && is_plain(&left))
            })
    }

    fn spend(&self) -> bool {
        self.budget.replace(self.budget.get().saturating_sub(1)) > 0
    }

    /// Whether the terms, whose strides aren't negative, and `rest` add up to more than zero.
    fn is_positive(&self, terms: &[Term], rest: &Polynomial) -> bool {
        let Some((term, others)) = terms.split_first() else { return self.is_at_least(rest, 1) };
        self.is_at_least(&term.stride, 0)
            && term.digit.lows.iter().any(|low| {
                let rest = term.stride.times(low).and_then(|least| least.plus(rest));
                rest.is_some_and(|rest| self.is_positive(others, &rest))
            })
    }

    fn is_negative(&self, terms: &[Term], rest: &Polynomial) -> bool {
        let negated = terms.iter().map(|it| Term { digit: it.digit.negated(), ..it.clone() });
        rest.negated().is_some_and(|rest| self.is_positive(&negated.collect::<Vec<_>>(), &rest))
    }

    /// What follows from the terms and `rest` adding up to zero.
    fn solve(&self, terms: &[Term], rest: &Polynomial) -> Solution {
        let upright = |term: &Term| match term.stride.negated() {
            Some(stride) if self.is_at_least(&stride, 0) => {
                Term { stride, digit: term.digit.negated(), id: term.id }
            }
            _ => term.clone(),
        };
        let terms: Vec<Term> = terms.iter().map(upright).collect();
        if self.is_positive(&terms, rest) || self.is_negative(&terms, rest) {
            return Solution::None;
        }
        if let [Term { stride, id: Some(id), .. }] = &terms[..]
            && rest.is_zero()
            && self.is_at_least(stride, 1)
        {
            return Solution::Same([*id].into());
        }
        let mut same = BTreeSet::new();
        let mut tried = vec![];
        for Term { stride, .. } in &terms {
            if stride.as_constant() == Some(1) || tried.contains(&stride) || self.budget.get() == 0
            {
                continue;
            }
            tried.push(stride);
            for (terms, rest) in self.split(&terms, rest, stride).into_iter().flatten() {
                match self.solve(&terms, &rest) {
                    Solution::None => return Solution::None,
                    Solution::Same(ids) => same.extend(ids),
                }
            }
            if terms.iter().all(|term| term.id.is_none_or(|id| same.contains(&id)))
                && !same.is_empty()
            {
                break;
            }
        }
        Solution::Same(same)
    }

    /// The equations above and below `radix`, if what is below can't reach it.
    fn split(
        &self,
        terms: &[Term],
        rest: &Polynomial,
        radix: &Polynomial,
    ) -> Option<[(Vec<Term>, Polynomial); 2]> {
        let (mut above, mut below) = (vec![], vec![]);
        for term in terms {
            match term.stride.divide(radix)? {
                (stride, left) if left.is_zero() => above.push(Term { stride, ..term.clone() }),
                _ => below.push(term.clone()),
            }
        }
        let choices = [(Polynomial::default(), rest.clone()), rest.divide(radix)?];
        let (high, low) = choices.into_iter().find(|(_, low)| {
            low.plus(radix).is_some_and(|it| self.is_positive(&below, &it))
                && low.minus(radix).is_some_and(|it| self.is_negative(&below, &it))
        })?;
        Some([(above, high), (below, low)])
    }
}
