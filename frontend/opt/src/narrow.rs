//! On a 32-bit processor, does in one register the 64-bit arithmetic that is known to fit in one.
//! `Int` is 64 bits everywhere, but counters, indices and lengths are mostly small.

use crate::range::{self, Effort, Findings, Interval};
use crate::remarks::{self, Event};
use crate::speculate::wrapping;
use cranelift_entity::SecondaryMap;
use tine_ir::{
    BinaryOp, Block, Body, Builder, Comparison, Function, Inst, InstKind, Local, Module, Op, Place,
    Root, Type, Value, walk,
};

pub(crate) fn narrow(module: &mut Module) {
    for id in module.functions.keys() {
        let Some(mut body) = module.functions[id].body.take() else { continue };
        let findings = range::analyse(module, &module.functions[id], &body, Effort::Thorough);
        let variables = small_variables(&body, &findings);
        for (local, info) in &mut body.locals {
            info.ty = variables[local].unwrap_or(info.ty);
        }
        // The findings know instructions by address, so the old ones stay where they are.
        let (mut builder, old) = Builder::rewrite(body);
        Narrower { function: &module.functions[id], findings, variables }.block(&mut builder, &old);
        module.functions[id].body = Some(builder.finish());
    }
}

fn is_wide(ty: Type) -> bool {
    matches!(ty.as_int(), Some((64, _)))
}

/// `I32.MIN` is left out, since its remainder by -1 needs more bits on the way.
fn type_for(numbers: Interval) -> Option<Type> {
    let (natural, most) = (Interval::new(0, u32::MAX.into()), i128::from(i32::MAX));
    let types = [(Type::U32, natural), (Type::I32, Interval::new(-most, most))];
    types.into_iter().find(|(_, range)| numbers.within(*range)).map(|(ty, _)| ty)
}

fn local_of(place: &Place) -> Option<Local> {
    if let Root::Local(local) = place.root { Some(local) } else { None }
}

/// A type for each wide local that is only loaded, or given small values.
fn small_variables(body: &Body, findings: &Findings) -> SecondaryMap<Local, Option<Type>> {
    let mut stored = SecondaryMap::with_default(Interval::NONE);
    walk(&body.block, &mut |inst| {
        let given = match inst.kind {
            InstKind::Let(_, Op::Load(_)) => Interval::NONE,
            InstKind::Store(..) => findings.wide_operands(inst),
            _ => Interval::ALL,
        };
        inst.kind.each_place(|place| {
            local_of(place).into_iter().for_each(|it| stored[it] = given.hull(stored[it]));
        });
    });
    let mut small = SecondaryMap::new();
    for (local, _) in body.locals.iter().filter(|(_, local)| is_wide(local.ty)) {
        small[local] = type_for(stored[local]);
    }
    small
}

/// The type in which a 64-bit operation can be done, and whether its operands fit that too.
fn narrowed(body: &Body, findings: &Findings, inst: &Inst) -> Option<(Type, bool)> {
    use BinaryOp::*;
    let known = |value| findings.interval(value).map(|(low, high)| Interval::new(low, high));
    let operands = findings.wide_operands(inst);
    let (result, needs_operands) = match inst.kind {
        // A back end would no longer see that `x % 2 == 0` needs no division.
        InstKind::Let(_, Op::Compare(Comparison::Eq | Comparison::Ne, ..)) if operands.low < 0 => {
            return None;
        }
        InstKind::Let(_, Op::Compare(_, a, _)) | InstKind::For { start: a, .. } => {
            return Some((type_for(operands).filter(|_| is_wide(body.values[a]))?, true));
        }
        InstKind::Let(value, _) if !is_wide(body.values[value]) => return None,
        InstKind::Let(value, Op::Select(..)) => (value, false),
        InstKind::Let(value, Op::Binary(op, _, by)) => match op {
            // The low bits of these owe nothing to the high bits.
            Add | Sub | Mul | WrapAdd | WrapSub | WrapMul | And | Or | Xor => (value, false),
            Shl | Shr if known(by)?.high < 32 => (value, op == Shr),
            Div | Rem => (value, true),
            _ => return None,
        },
        _ => return None,
    };
    match type_for(operands.hull(known(result)?)) {
        Some(ty) => Some((ty, true)),
        None => Some((type_for(known(result)?).filter(|_| !needs_operands)?, false)),
    }
}

/// Whether it is arithmetic that will take pairs of registers.
pub(crate) fn is_left_wide(body: &Body, findings: &Findings, inst: &Inst) -> bool {
    let (InstKind::Let(_, Op::Binary(_, a, _) | Op::Compare(_, a, _))
    | InstKind::For { start: a, .. }) = inst.kind
    else {
        return false;
    };
    is_wide(body.values[a]) && narrowed(body, findings, inst).is_none()
}

struct Narrower<'a> {
    function: &'a Function,
    findings: Findings,
    variables: SecondaryMap<Local, Option<Type>>,
}

impl Narrower<'_> {
    fn block(&self, builder: &mut Builder, block: &Block) {
        for inst in block {
            builder.site = inst.site;
            let kind = self.instruction(builder, inst);
            builder.site = inst.site;
            builder.push(kind);
        }
    }

    fn instruction(&self, builder: &mut Builder, inst: &Inst) -> InstKind {
        let variable = |place| self.variables[local_of(place)?];
        let cut =
            |builder: &mut Builder, pair: [Value; 2], ty| pair.map(|it| builder.convert(it, ty));
        match (&inst.kind, narrowed(&builder.body, &self.findings, inst)) {
            (&InstKind::Let(value, Op::Load(ref place)), _) if let Some(ty) = variable(place) => {
                InstKind::Let(value, Op::Convert(builder.op(ty, Op::Load(place.clone()))))
            }
            (&InstKind::Store(ref place, value), _) if let Some(ty) = variable(place) => {
                InstKind::Store(place.clone(), builder.convert(value, ty))
            }
            (&InstKind::Let(value, Op::Binary(op, a, b)), Some((ty, operands_fit))) => {
                remarks::note(self.function, inst.site, || Event::Narrowed);
                let (op, [a, b]) =
                    (if operands_fit { op } else { wrapping(op) }, cut(builder, [a, b], ty));
                InstKind::Let(value, Op::Convert(builder.binary(op, a, b)))
            }
            (&InstKind::Let(value, Op::Select(condition, a, b)), Some((ty, _))) => {
                let [a, b] = cut(builder, [a, b], ty);
                InstKind::Let(value, Op::Convert(builder.select(condition, a, b)))
            }
            (&InstKind::Let(value, Op::Compare(how, a, b)), Some((ty, _))) => {
                let [a, b] = cut(builder, [a, b], ty);
                InstKind::Let(value, Op::Compare(how, a, b))
            }
            (&InstKind::For { label, counter, start, end, inclusive, ref body }, Some((ty, _))) => {
                remarks::note(self.function, inst.site, || Event::Narrowed);
                let [start, end] = cut(builder, [start, end], ty);
                let narrow = builder.body.values.push(ty);
                let body = builder.block(|builder| {
                    builder.push(InstKind::Let(counter, Op::Convert(narrow)));
                    self.block(builder, body);
                });
                InstKind::For { label, counter: narrow, start, end, inclusive, body }
            }
            (other, _) => {
                let mut blocks = vec![];
                other.each_block(|old| blocks.push(builder.block(|new| self.block(new, old))));
                let (mut kind, mut blocks) = (other.clone(), blocks.into_iter());
                kind.each_block_mut(|block| *block = blocks.next().unwrap_or_default());
                kind
            }
        }
    }
}
