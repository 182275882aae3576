//! Carries in a variable the float that one pass of a loop stores and the next loads, as in
//! `sums[i] += x` or `row[j] := row[j - 1] + x`. LLVM does so only where no branch comes first, and a
//! check is a branch. An integer gains nothing, since processors forward its store quickly.
//!
//! The store stays, and the first pass loads as it did, so nothing is read early or written late.

use crate::edit::{contains, each_body, has_effect, replace};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use tine_ir::{
    BinaryOp, Block, Body, Builder, Comparison, InstKind, Local, Module, Op, Place, Root, Step,
    Value, walk,
};

/// Of the steady values in one index.
const MAX_TERMS: usize = 4;

pub(crate) fn carry_stores(module: &mut Module) {
    each_body(module, |_, body| {
        let (mut in_memory, mut constants) = (EntitySet::new(), FxHashMap::default());
        walk(&body.block, &mut |inst| {
            if let InstKind::Let(value, Op::Const(bits)) = inst.kind {
                constants.insert(value, bits);
            }
            let is_plain = matches!(inst.kind, InstKind::Let(_, Op::Load(_)) | InstKind::Store(..));
            inst.kind.each_place(|place| match place.root {
                Root::Local(local) if !is_plain || !place.path.is_empty() => {
                    in_memory.insert(local);
                }
                _ => {}
            });
        });
        let is_counted = |kind: &InstKind| matches!(kind, InstKind::For { .. });
        replace(body, is_counted, |builder, mut kind| {
            if let InstKind::For { counter, start, ref mut body, .. } = kind
                && let Some(found) = find(&builder.body, &in_memory, &constants, counter, body)
            {
                carry(builder, body, &found, counter, start);
            }
            builder.push(kind);
        });
    });
}

/// A loop's only store to memory, and the loads that read what it stored in the pass before.
struct Carried {
    position: usize,
    value: Value,
    loads: Vec<Value>,
}

/// `step * counter + terms + offset`, modulo 2^64, where the terms are the same in every pass.
#[derive(Clone, Default, PartialEq)]
struct Index {
    step: u64,
    /// In order, each with whether it is subtracted.
    terms: Vec<(Value, bool)>,
    offset: u64,
}

impl Index {
    fn plus(mut self, other: Index) -> Option<Index> {
        self.terms.extend(other.terms);
        self.terms.sort_unstable();
        let (step, offset) =
            (self.step.wrapping_add(other.step), self.offset.wrapping_add(other.offset));
        (self.terms.len() <= MAX_TERMS).then_some(Index { step, offset, ..self })
    }

    fn negated(self) -> Index {
        let terms = self.terms.into_iter().map(|(value, minus)| (value, !minus)).collect();
        Index { step: self.step.wrapping_neg(), terms, offset: self.offset.wrapping_neg() }
    }
}

struct Indices<'a> {
    body: &'a Body,
    constants: &'a FxHashMap<Value, u64>,
    /// The values that differ from pass to pass, each with its form if it has one.
    varying: FxHashMap<Value, Option<Index>>,
    /// The steady values that the loop computes as sums.
    sums: FxHashMap<Value, Index>,
}

impl Indices<'_> {
    fn is_wide(&self, value: Value) -> bool {
        matches!(self.body.values[value].as_int(), Some((64, _)))
    }

    fn of(&self, value: Value) -> Option<Index> {
        match (self.varying.get(&value), self.sums.get(&value), self.constants.get(&value)) {
            (Some(form), ..) => form.clone(),
            (_, Some(sum), _) => Some(sum.clone()),
            (.., Some(&offset)) if self.is_wide(value) => {
                Some(Index { offset, ..Index::default() })
            }
            _ => Some(Index { terms: vec![(value, false)], ..Index::default() }),
        }
    }

    fn form(&self, value: Value, op: &Op) -> Option<Index> {
        use BinaryOp::{Add, Sub, WrapAdd, WrapSub};
        match *op {
            _ if !self.is_wide(value) => None,
            Op::Convert(from) | Op::BitCast(from) if self.is_wide(from) => self.of(from),
            Op::Binary(Add | WrapAdd, a, b) => self.of(a)?.plus(self.of(b)?),
            Op::Binary(Sub | WrapSub, a, b) => self.of(a)?.plus(self.of(b)?.negated()),
            _ => None,
        }
    }

    /// Whether `loaded` is where `stored` was in the pass before.
    fn follows(&self, loaded: &Place, stored: &Place) -> bool {
        let is_moving = matches!(stored.root, Root::Deref(it) if self.varying.contains_key(&it));
        let is_alike = |pair| match pair {
            (&Step::Index(now), &Step::Index(before)) => self.of(before).is_some_and(|before| {
                let offset = before.offset.wrapping_sub(before.step);
                self.of(now) == Some(Index { offset, ..before })
            }),
            (now, before) => now == before,
        };
        !is_moving
            && loaded.root == stored.root
            && loaded.path.len() == stored.path.len()
            && loaded.path.iter().zip(&stored.path).all(is_alike)
    }
}

fn find(
    body: &Body,
    in_memory: &EntitySet<Local>,
    constants: &FxHashMap<Value, u64>,
    counter: Value,
    block: &Block,
) -> Option<Carried> {
    let variable = |place: &Place| match place.root {
        Root::Local(local) if !in_memory.contains(local) => Some(local),
        _ => None,
    };
    // At the top of the body, it is reached by every pass that has another after it.
    let (position, stored, value) =
        block.iter().enumerate().find_map(|(at, inst)| match &inst.kind {
            InstKind::Store(place, value) if variable(place).is_none() => Some((at, place, *value)),
            _ => None,
        })?;
    if !body.values[value].is_float() {
        return None;
    }
    let (mut changed, mut writes) = (EntitySet::new(), 0);
    walk(block, &mut |inst| match &inst.kind {
        InstKind::Store(place, _) if let Some(local) = variable(place) => _ = changed.insert(local),
        InstKind::Let(_, op) if !has_effect(op) => {}
        InstKind::Check { .. } | InstKind::If { .. } | InstKind::Scope { .. } => {}
        InstKind::Exit(_) | InstKind::Return(_) | InstKind::Unreachable => {}
        _ => writes += 1,
    });
    let is_branch = |kind: &InstKind| matches!(kind, InstKind::Check { .. } | InstKind::If { .. });
    if writes > 1 || !stored.path.iter().any(|it| matches!(it, Step::Index(_))) {
        return None;
    }

    let mut indices =
        Indices { body, constants, varying: FxHashMap::default(), sums: FxHashMap::default() };
    let first = indices.is_wide(counter).then(|| Index { step: 1, ..Index::default() });
    indices.varying.insert(counter, first);
    let mut loads = vec![];
    let before = block[..position].to_vec();
    walk(&before, &mut |inst| {
        let InstKind::Let(value, op) = &inst.kind else { return };
        let mut varies = match op {
            Op::Load(place) if let Some(local) = variable(place) => changed.contains(local),
            Op::Load(place) => {
                loads.push((*value, place.clone()));
                true
            }
            // Of an unset value, this may give a new number each time.
            Op::BitCast(from) => body.values[*from] == body.values[*value],
            op => matches!(op, Op::IsUnique(_)),
        };
        inst.kind.each_operand(|operand| varies |= indices.varying.contains_key(operand));
        let form = indices.form(*value, op);
        if varies {
            indices.varying.insert(*value, form);
        } else {
            indices.sums.extend(form.map(|form| (*value, form)));
        }
    });
    loads.retain(|(_, place)| indices.follows(place, stored));
    let loads: Vec<_> = loads.into_iter().map(|(value, _)| value).collect();
    (!loads.is_empty() && contains(block, is_branch)).then_some(Carried { position, value, loads })
}

fn carry(b: &mut Builder, block: &mut Block, found: &Carried, counter: Value, start: Value) {
    fn rewrite(b: &mut Builder, block: Block, loads: &[Value], kept: &Place, ends: [Value; 2]) {
        for mut inst in block {
            b.site = inst.site;
            match inst.kind {
                InstKind::Let(value, load) if loads.contains(&value) => {
                    let condition = b.compare(Comparison::Eq, ends[0], ends[1]);
                    let then = b.block(|b| {
                        let first = b.op(b.type_of(value), load);
                        b.push(InstKind::Store(kept.clone(), first));
                    });
                    b.push(InstKind::If { condition, then, otherwise: vec![] });
                    b.push(InstKind::Let(value, Op::Load(kept.clone())));
                }
                _ => {
                    inst.kind.each_block_mut(|inner| {
                        let old = std::mem::take(inner);
                        *inner = b.block(|b| rewrite(b, old, loads, kept, ends));
                    });
                    b.site = inst.site;
                    b.push(inst.kind);
                }
            }
        }
    }
    let (site, ty) = (b.site, b.type_of(found.value));
    let (kept, rest) = (Place::local(b.local(ty)), block.split_off(found.position));
    let before = std::mem::take(block);
    *block = b.block(|b| {
        rewrite(b, before, &found.loads, &kept, [counter, start]);
        b.push(InstKind::Store(kept.clone(), found.value));
        b.append(rest);
    });
    b.site = site;
}
