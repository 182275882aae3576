//! Polynomials with integer coefficients. An operation gives `None` when its result is too large.

use std::collections::BTreeMap;

const MAX_TERMS: usize = 64;
const MAX_DEGREE: usize = 8;

/// An unknown. Thread ids and `Varying` values may differ between threads; `Uniform` ones can't.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Uniform(u32),
    Gid(u8),
    Lid(u8),
    GroupId(u8),
    Varying(u32),
}

impl Atom {
    pub fn is_uniform(self) -> bool {
        matches!(self, Atom::Uniform(_))
    }

    pub fn is_thread_id(self) -> bool {
        matches!(self, Atom::Gid(_) | Atom::Lid(_) | Atom::GroupId(_))
    }
}

/// Each product of atoms, in order, with its coefficient, which is never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(BTreeMap<Vec<Atom>, i128>);

impl From<i128> for Polynomial {
    fn from(value: i128) -> Polynomial {
        Polynomial::term(vec![], value)
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Polynomial {
        Polynomial::term(vec![atom], 1)
    }
}

impl Polynomial {
    fn term(atoms: Vec<Atom>, coefficient: i128) -> Polynomial {
        Polynomial((coefficient != 0).then_some((atoms, coefficient)).into_iter().collect())
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_term())
    }

    pub fn constant_term(&self) -> i128 {
        self.0.get(&vec![]).copied().unwrap_or(0)
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.keys().flatten().copied()
    }

    pub fn is_uniform(&self) -> bool {
        self.atoms().all(Atom::is_uniform)
    }

    pub fn has_no_negative_term(&self) -> bool {
        self.0.values().all(|&coefficient| coefficient > 0)
    }

    fn add_term(&mut self, atoms: Vec<Atom>, coefficient: i128) -> Option<()> {
        let sum = self.0.remove(&atoms).unwrap_or(0).checked_add(coefficient)?;
        let fits = atoms.len() <= MAX_DEGREE && self.0.len() < MAX_TERMS;
        if sum != 0 {
            self.0.insert(atoms, sum);
        }
        fits.then_some(())
    }

    pub fn plus(&self, other: &Polynomial) -> Option<Polynomial> {
        let mut sum = self.clone();
        other.0.iter().try_for_each(|(atoms, &it)| sum.add_term(atoms.clone(), it))?;
        Some(sum)
    }

    pub fn negated(&self) -> Option<Polynomial> {
        self.times(&(-1).into())
    }

    pub fn minus(&self, other: &Polynomial) -> Option<Polynomial> {
        self.plus(&other.negated()?)
    }

    pub fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        let mut product = Polynomial::default();
        for (left, &a) in &self.0 {
            for (right, &b) in &other.0 {
                let mut atoms = [&left[..], right].concat();
                atoms.sort();
                product.add_term(atoms, a.checked_mul(b)?)?;
            }
        }
        Some(product)
    }

    /// With each atom replaced by what `value` gives for it.
    pub fn substitute(&self, value: impl Fn(Atom) -> Option<Polynomial>) -> Option<Polynomial> {
        self.0.iter().try_fold(Polynomial::default(), |sum, (atoms, &coefficient)| {
            let mut atoms = atoms.iter();
            sum.plus(
                &atoms
                    .try_fold(Self::from(coefficient), |so_far, &it| so_far.times(&value(it)?))?,
            )
        })
    }

    /// Some quotient and remainder: `self` is `quotient * divisor + remainder`.
    pub fn divide(&self, divisor: &Polynomial) -> Option<(Polynomial, Polynomial)> {
        let (leading, &by) = divisor.0.iter().max_by_key(|(atoms, _)| atoms.len())?;
        let (mut quotient, mut remainder) = (Polynomial::default(), self.clone());
        for _ in 0..MAX_TERMS {
            let steps = remainder.0.iter().filter_map(|(atoms, &coefficient)| {
                Some((without(atoms, leading)?, coefficient.checked_div(by).filter(|&it| it != 0)?))
            });
            let Some((atoms, coefficient)) = steps.max_by_key(|(atoms, _)| atoms.len()) else {
                break;
            };
            let step = Polynomial::term(atoms, coefficient);
            remainder = remainder.minus(&step.times(divisor)?)?;
            quotient = quotient.plus(&step)?;
        }
        Some((quotient, remainder))
    }

    /// The uniform stride of each other atom, and the uniform rest. `None` if it isn't linear in them.
    pub fn strides(&self) -> Option<(BTreeMap<Atom, Polynomial>, Polynomial)> {
        let (mut strides, mut rest) = (BTreeMap::<_, Polynomial>::new(), Polynomial::default());
        for (atoms, &coefficient) in &self.0 {
            let (uniform, varying): (Vec<Atom>, Vec<_>) =
                atoms.iter().partition(|it| it.is_uniform());
            match varying[..] {
                [] => rest.add_term(uniform, coefficient)?,
                [digit] => strides.entry(digit).or_default().add_term(uniform, coefficient)?,
                _ => return None,
            }
        }
        Some((strides, rest))
    }
}

fn without(atoms: &[Atom], factors: &[Atom]) -> Option<Vec<Atom>> {
    let mut rest = atoms.to_vec();
    for factor in factors {
        rest.remove(rest.iter().position(|atom| atom == factor)?);
    }
    Some(rest)
}
