//! Random inputs of a type.

use super::input::{Input, Kind};
use super::spell::{Speller, Unfit, labels};
use fastrand::Rng;
use tine_check::def::{DefId, Field, Shape};
use tine_check::hir::{BinaryOp, Body, ExprId, ExprKind};
use tine_check::ty::{FloatTy, Ty, TyKind};

/// Beyond this many parts an input takes the simplest choices, which ends recursive types.
const PARTS_BUDGET: usize = 120;
const DEPTH_LIMIT: usize = 64;
/// The most parts that any one input may have, since it is written out as source.
const PARTS_LIMIT: usize = 20_000;

pub struct Sampler<'s, 'p> {
    pub speller: &'s mut Speller<'p>,
    pub rng: Rng,
    pub edges: bool,
    pub pointer_bits: u32,
    /// The value of an integer `const`.
    pub constant: &'s dyn Fn(DefId) -> Option<i128>,
    /// The numbers in the function's text.
    pub mentioned: Vec<i128>,
    /// The numbers and lengths in this case so far, which a `pre` may want again.
    pub earlier: Vec<i128>,
    pub parts: usize,
}

impl Sampler<'_, '_> {
    pub fn number_in(&self, body: &Body, id: ExprId) -> Option<i128> {
        match &body[id].kind {
            ExprKind::Int(number) => Some(*number),
            ExprKind::Const(def, args)
                if args.is_empty() && matches!(body[id].ty.kind(), TyKind::Int(_)) =>
            {
                (self.constant)(*def)
            }
            _ => None,
        }
    }

    /// Narrows a range by the comparisons with constants in a refinement.
    fn narrow(&self, body: &Body, test: ExprId, range: &mut (i128, i128)) {
        match body[test].kind {
            ExprKind::And(left, right) => {
                [left, right].into_iter().for_each(|it| self.narrow(body, it, range))
            }
            ExprKind::Binary(op, left, right) => {
                let is_subject = |id: ExprId| matches!(body[id].kind, ExprKind::Local(_));
                let (subject_first, other) =
                    if is_subject(left) { (true, right) } else { (false, left) };
                let Some(bound) =
                    self.number_in(body, other).filter(|_| is_subject(left) || is_subject(right))
                else {
                    return;
                };
                let gap = i128::from(matches!(op, BinaryOp::Lt | BinaryOp::Gt));
                match op {
                    BinaryOp::Eq => *range = (bound, bound),
                    BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge => {
                        if matches!(op, BinaryOp::Lt | BinaryOp::Le) == subject_first {
                            range.1 = range.1.min(bound - gap);
                        } else {
                            range.0 = range.0.max(bound + gap);
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn range_of(&self, ty: Ty) -> Option<(i128, i128)> {
        match ty.kind() {
            TyKind::Int(int) => Some(range(int.bits(self.pointer_bits), int.is_signed())),
            TyKind::Refined(base, test, _) => {
                let mut range = self.range_of(*base)?;
                self.speller
                    .program
                    .body(*test)
                    .iter()
                    .for_each(|body| self.narrow(body, body.value, &mut range));
                Some(range)
            }
            _ => None,
        }
    }

    fn familiar(&mut self) -> Option<i128> {
        let known = if self.rng.bool() { &self.earlier } else { &self.mentioned };
        self.rng.choice(known).map(|number| number + self.rng.choice([-1, 0, 0, 0, 1]).unwrap_or(0))
    }

    fn integer(&mut self, (least, greatest): (i128, i128)) -> Input {
        let greatest = greatest.max(least);
        let simplest = 0.clamp(least, greatest);
        let spread = 1i128 << self.rng.u32(1..11);
        let usual =
            self.rng.i128((simplest - spread).max(least)..=(simplest + spread).min(greatest));
        let value = match self.rng.u8(..8) {
            0..=2 => self.familiar(),
            3 | 4 if self.edges => self.rng.choice([least, least + 1, greatest - 1, greatest]),
            5 if self.edges => Some(self.rng.i128(least..=greatest) >> self.rng.u32(..32)),
            _ => None,
        };
        let value = value.filter(|value| (least..=greatest).contains(value)).unwrap_or(usual);
        self.earlier.push(value);
        Input::Int { value, simplest }
    }

    fn float(&mut self, width: FloatTy) -> Input {
        let (name, largest, tiniest) = match width {
            FloatTy::F32 => ("F32", f32::MAX.into(), f32::from_bits(1).into()),
            FloatTy::F64 => ("F64", f64::MAX, f64::from_bits(1)),
        };
        let size = match self.rng.u8(..6) {
            0 | 1 if self.edges => {
                self.rng.choice([0.0, tiniest, largest, f64::INFINITY, f64::NAN]).unwrap_or(0.0)
            }
            2 => self.rng.f32().into(),
            _ => f64::from(self.rng.u32(..1000)) / f64::from(1 << self.rng.u32(..8)),
        };
        Input::Float(
            if self.rng.bool() && (self.edges || size != 0.0) { -size } else { size },
            name,
        )
    }

    fn length(&mut self) -> usize {
        let usual = self.rng.usize(..9);
        let familiar = self.familiar().filter(|len| self.rng.bool() && (0..=300).contains(len));
        let len = if self.parts > PARTS_BUDGET && familiar.is_none() {
            0
        } else {
            familiar.map_or(usual, |it| it as usize)
        };
        self.earlier.push(len as i128);
        len
    }

    fn many(
        &mut self,
        element: Ty,
        depth: usize,
        empty: &'static str,
        suffix: &'static str,
    ) -> Result<Input, Unfit> {
        let len = if depth > 0 && self.parts > PARTS_BUDGET { 0 } else { self.length() };
        let earlier = self.earlier.len();
        let items = (0..len).map(|_| self.sample(element, depth + 1)).collect::<Result<_, _>>()?;
        // Elements would crowd out the lengths.
        self.earlier.truncate(earlier);
        Ok(Input::Many { items, empty, suffix })
    }

    fn built(
        &mut self,
        head: &str,
        fields: &[Field],
        args: &[Ty],
        depth: usize,
    ) -> Result<Input, Unfit> {
        let (labels, end) =
            labels(head, &fields.iter().map(|it| it.name.as_str()).collect::<Vec<_>>());
        let parts = fields.iter().map(|it| self.sample(it.ty.substitute(args), depth + 1));
        Ok(Input::Built {
            parts: labels.into_iter().zip(parts.collect::<Result<Vec<_>, _>>()?).collect(),
            end,
            kind: None,
        })
    }

    fn listed(
        &mut self,
        open: &str,
        types: &[Ty],
        close: &str,
        depth: usize,
    ) -> Result<Input, Unfit> {
        let part = |(index, &ty)| {
            Ok((if index == 0 { open } else { ", " }.to_owned(), self.sample(ty, depth + 1)?))
        };
        let end = if types.is_empty() { format!("{open}{close}") } else { close.into() };
        Ok(Input::Built {
            parts: types.iter().enumerate().map(part).collect::<Result<_, Unfit>>()?,
            end,
            kind: None,
        })
    }

    pub fn sample(&mut self, ty: Ty, depth: usize) -> Result<Input, Unfit> {
        let type_name = self.speller.program.type_name(ty);
        self.parts += 1;
        if depth > DEPTH_LIMIT || self.parts > PARTS_LIMIT {
            return Err(format!("an input would have over {PARTS_LIMIT} parts, or no end"));
        }
        if let Some(range) = self.range_of(ty) {
            return Ok(self.integer(range));
        }
        match ty.kind() {
            TyKind::Refined(base, ..) => self.sample(*base, depth),
            TyKind::Float(width) => Ok(self.float(*width)),
            TyKind::Bool if self.rng.bool() => Ok(Input::word("false")),
            TyKind::Bool => {
                Ok(alternative(Input::word("true"), type_name, Some(Input::word("false"))))
            }
            TyKind::Tuple(items) => self.listed("(", items, ")", depth),
            TyKind::Array(element, len) if let TyKind::Const(len) = len.kind() => {
                self.listed("[", &vec![*element; (*len as usize).min(PARTS_LIMIT + 1)], "]", depth)
            }
            TyKind::Slice { element, .. } => self.many(*element, depth, "[]", ""),
            TyKind::Named(def, args) => self.named(*def, args, type_name, depth),
            _ => Err(format!("`{type_name}` isn't data")),
        }
    }

    fn named(
        &mut self,
        def: DefId,
        args: &[Ty],
        type_name: String,
        depth: usize,
    ) -> Result<Input, Unfit> {
        let program = self.speller.program;
        match (program.path(def), &program.type_def(def).shape) {
            _ if def == program.lang().str => {
                let alphabet: Vec<char> =
                    if self.edges { "ab0 -.\n\0é世🙂" } else { "abcZ019 -.,é" }.chars().collect();
                Ok(Input::Text(
                    (0..self.length())
                        .map(|_| alphabet[self.rng.usize(..alphabet.len())])
                        .collect(),
                ))
            }
            _ if def == program.lang().list => self.many(args[0], depth, "[]", ""),
            ("std.set.Set", _) => self.many(args[0], depth, "Set.new()", ".to_set()"),
            ("std.map.Map", _) => {
                self.many(Ty::new(TyKind::Tuple(args.to_vec())), depth, "Map.new()", ".to_map()")
            }
            _ if !self.speller.is_open(def) => Err(format!("`{type_name}` is opaque")),
            _ if program.type_def(def).drop.is_some() => Err(format!("`{type_name}` is a handle")),
            (_, Shape::Record(fields)) => {
                let head = self.speller.name(def)? + if fields.is_empty() { "{}" } else { "" };
                self.built(&head, fields, args, depth)
            }
            (_, Shape::Bits(_, fields)) => {
                let (labels, end) = labels(
                    &self.speller.name(def)?,
                    &fields.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(),
                );
                let parts = fields.iter().map(|field| match field.ty.kind() {
                    TyKind::Int(int) => Ok(self.integer(range(field.width, int.is_signed()))),
                    _ => self.sample(field.ty, depth + 1),
                });
                Ok(Input::Built {
                    parts: labels.into_iter().zip(parts.collect::<Result<Vec<_>, _>>()?).collect(),
                    end,
                    kind: None,
                })
            }
            (_, Shape::Sum(variants) | Shape::Enum(_, variants)) => {
                let weight = |fields: &[Field]| {
                    fields
                        .iter()
                        .map(|it| 1 + 100 * usize::from(matches!(it.ty.kind(), TyKind::Named(..))))
                        .sum::<usize>()
                };
                let lightest = variants
                    .iter()
                    .min_by_key(|it| weight(&it.fields))
                    .ok_or(format!("`{type_name}` has no values"))?;
                let is_ending = (self.parts > PARTS_BUDGET || depth > 8) && self.rng.u8(..8) > 0;
                let variant =
                    if is_ending { lightest } else { &variants[self.rng.usize(..variants.len())] };
                let is_simplest = variant.name == lightest.name || !lightest.fields.is_empty();
                let simplest = (!is_simplest)
                    .then(|| self.speller.variant(def, &lightest.name))
                    .transpose()?;
                let head = self.speller.variant(def, &variant.name)?;
                Ok(alternative(
                    self.built(&head, &variant.fields, args, depth)?,
                    type_name,
                    simplest.as_deref().map(Input::word),
                ))
            }
        }
    }
}

fn alternative(mut input: Input, type_name: String, simplest: Option<Input>) -> Input {
    if let Input::Built { kind, .. } = &mut input {
        *kind = Some(Box::new(Kind { type_name, simplest }));
    }
    input
}

fn range(bits: u32, signed: bool) -> (i128, i128) {
    if signed { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}
