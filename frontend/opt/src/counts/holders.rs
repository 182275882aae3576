//! Follows pointers, flags and tags through values and locals.

use super::state::{ANY, Key, Numbers, State, Symbol, ZERO, split_by};
use crate::call_graph::direct_callee;
use crate::edit::written_place;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use tine_ir::{
    Access, Body, Comparison, InstKind, Local, Module, Op, Place, Root, Step, Type, TypeKind,
    UnaryOp, Value, walk,
};

/// Of a record, only the first so many fields are looked at, at any depth.
const MAX_PARTS: usize = 48;

/// What a truth says of another value.
#[derive(Clone, Copy)]
struct Test {
    subject: Value,
    /// If it holds, and if it doesn't.
    numbers: [Numbers; 2],
}

/// What holds for a whole function.
pub struct Holders<'a> {
    module: &'a Module,
    body: &'a Body,
    /// The locals that may be written through an address.
    escaped: EntitySet<Local>,
    tests: FxHashMap<Value, Test>,
}

fn is_followed(ty: Type) -> bool {
    [Type::PTR, Type::BOOL, Type::U8].contains(&ty)
}

impl<'a> Holders<'a> {
    pub fn of(module: &'a Module, body: &'a Body) -> Holders<'a> {
        let (mut escaped, mut tests) = (EntitySet::new(), FxHashMap::<Value, Test>::default());
        let (mut addresses, mut constants) = (FxHashMap::default(), FxHashMap::default());
        walk(&body.block, &mut |inst| {
            let mut params = direct_callee(&inst.kind)
                .map_or(&[][..], |callee| &module.functions[callee].signature.params)
                .iter();
            inst.kind.each_operand(|value| {
                if params.next().is_none_or(|param| param.access != Access::Shared) {
                    escaped.extend(addresses.get(value).copied());
                }
            });
            let InstKind::Let(value, ref op) = inst.kind else { return };
            let of_truth = |truth: Value| {
                let own = Test { subject: truth, numbers: [!ZERO, ZERO] };
                tests.get(&truth).copied().or((body.values[truth] == Type::BOOL).then_some(own))
            };
            let negated_if = |is_negated: bool, mut test: Test| {
                test.numbers.rotate_left(is_negated.into());
                test
            };
            let test = match *op {
                Op::Address(Place { root: Root::Local(local), .. })
                | Op::Elements(Place { root: Root::Local(local), .. }, _) => {
                    addresses.insert(value, local);
                    None
                }
                Op::Const(bits) => constants.insert(value, bits).and(None),
                Op::Convert(truth) if body.values[value] == Type::U8 => of_truth(truth),
                Op::Unary(UnaryOp::Not, truth) if body.values[value] == Type::BOOL => {
                    of_truth(truth).map(|test| negated_if(true, test))
                }
                Op::Compare(how @ (Comparison::Eq | Comparison::Ne), subject, other)
                    if is_followed(body.values[subject])
                        && let Some(&number) = constants.get(&other) =>
                {
                    let test = match of_truth(subject) {
                        Some(test) if number <= 1 => negated_if(number == 0, test),
                        _ => Test { subject, numbers: split_by([number]) },
                    };
                    Some(negated_if(how == Comparison::Ne, test))
                }
                _ => None,
            };
            tests.extend(test.map(|test| (value, test)));
        });
        Holders { module, body, escaped, tests }
    }

    /// The local that a place lies in, and its offset if no index is on the way.
    fn locate(&self, place: &Place) -> Option<(Local, Option<u64>)> {
        let Root::Local(local) = place.root else { return None };
        let types = &self.module.types;
        let end = place.path.iter().try_fold((self.body.locals[local].ty, 0), |(ty, at), step| {
            let &Step::Field(field) = step else { return None };
            Some((types.fields(ty)[field as usize], at + types.offset(ty, field)))
        });
        (!self.escaped.contains(local)).then_some((local, end.map(|end| end.1)))
    }

    fn slot(&self, place: &Place, within: u64, ty: Type) -> Option<Key> {
        let (local, offset) = self.locate(place).filter(|_| is_followed(ty))?;
        Some(Key::Slot(local, offset? + within, ty))
    }

    /// The scalars worth following in a type, each with its offset.
    fn parts(&self, ty: Type) -> Vec<(u64, Type)> {
        let (types, mut parts, mut next) = (&self.module.types, vec![(0, ty)], 0);
        while let Some(&(at, ty)) = parts.get(next) {
            if matches!(types[ty], TypeKind::Record { .. } | TypeKind::Union(_)) {
                let fields = (0..).zip(types.fields(ty)).take(MAX_PARTS - parts.len());
                parts.extend(fields.map(|(index, &field)| (at + types.offset(ty, index), field)));
            }
            next += 1;
        }
        parts.retain(|part| is_followed(part.1));
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    /// Of an instruction's own effect, and not that of its blocks.
    pub fn follow(&self, state: &mut State, kind: &InstKind) {
        state.tidy();
        // In a loop it has had a symbol before.
        kind.each_result(|&value| state.forget(|key| key == Key::Value(value)));
        if let InstKind::Let(value, ref op) = *kind
            && is_followed(self.body.values[value])
            && let Some(symbol) = self.result(state, value, op)
        {
            state.bind(Key::Value(value), symbol);
        }
        let unshared = if let InstKind::Unshare { cell, .. } = kind { Some(cell) } else { None };
        let Some(place) = written_place(kind).or(unshared) else { return };
        let Some((local, start)) = self.locate(place) else { return };
        let (types, ty) = (&self.module.types, self.module.place_type(self.body, place));
        let written = self.parts(ty).into_iter().filter_map(|(at, ty)| {
            let slot = self.slot(place, at, ty)?;
            let symbol = match kind {
                InstKind::Store(_, value) => state.symbol(Key::Value(*value)),
                InstKind::Copy { from, .. } => state.symbol(self.slot(from, at, ty)?),
                InstKind::Zero(_) => state.fresh(ZERO),
                _ => return None,
            };
            Some((slot, symbol))
        });
        let written: Vec<_> = written.collect();
        state.forget(|key| {
            let Key::Slot(of, at, part) = key else { return false };
            of == local
                && start.is_none_or(|it| at < it + types.size(ty) && it < at + types.size(part))
        });
        written.into_iter().for_each(|(slot, symbol)| state.bind(slot, symbol));
    }

    fn result(&self, state: &mut State, value: Value, op: &Op) -> Option<Symbol> {
        match op {
            Op::Const(bits) => Some(state.fresh(split_by([*bits])[0])),
            Op::Load(place) => Some(state.symbol(self.slot(place, 0, self.body.values[value])?)),
            _ => {
                let Test { subject, numbers } = *self.tests.get(&value)?;
                let subject = state.symbol(Key::Value(subject));
                let [may_hold, may_fail] = numbers.map(|it| state.numbers(subject) & it != 0);
                Some(state.fresh(u64::from(may_hold) << 1 | u64::from(may_fail)))
            }
        }
    }

    /// Takes a value to be one of these numbers. Gives whether it can be.
    pub fn assume(&self, state: &mut State, value: Value, numbers: Numbers) -> bool {
        if !is_followed(self.body.values[value]) {
            return true;
        }
        let symbol = state.symbol(Key::Value(value));
        state.assume(symbol, numbers)
            && self.tests.get(&value).is_none_or(|test| {
                let implied = match state.numbers(symbol) & 0b11 {
                    0b10 => test.numbers[0],
                    0b01 => test.numbers[1],
                    _ => ANY,
                };
                let subject = state.symbol(Key::Value(test.subject));
                state.assume(subject, implied)
            })
    }
}
