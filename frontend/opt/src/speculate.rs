//! Takes overflow checks out of the arms of a short `if` in a loop.
//!
//! A check in an arm forces a branch, which is slow when the condition is hard to predict; the same
//! code in C becomes a conditional move. So both arms' checks are tried first, and the `if` runs
//! without them. Only when one fails is it asked whether its arm is the one that runs.
//! In a library for C, a check has already become an `if` whose one arm calls a cold function and leaves.

use crate::call_graph::direct_callee;
use crate::range::Interval;
use crate::remarks::{self, Event};
use rustc_hash::FxHashMap;
use tine_ir::{
    BinaryOp, Block, Builder, Function, Inst, InstKind, Module, Op, Place, Reason, Root, Type,
    UnaryOp, Value, walk_mut,
};

/// The most instructions, constants and checks aside, in both arms together.
const WORK_LIMIT: usize = 12;

pub(crate) fn speculate_checks(module: &mut Module) {
    for id in module.functions.keys() {
        let Some(body) = module.functions[id].body.take() else { continue };
        let (mut builder, block) = Builder::rewrite(body);
        visit(module, &module.functions[id], &mut builder, block, false, &mut FxHashMap::default());
        module.functions[id].body = Some(builder.finish());
    }
}

fn visit(
    module: &Module,
    function: &Function,
    builder: &mut Builder,
    block: Block,
    in_loop: bool,
    constants: &mut FxHashMap<Value, u64>,
) {
    for mut inst in block {
        let in_loop_inside =
            in_loop || matches!(inst.kind, InstKind::Loop { .. } | InstKind::For { .. });
        inst.kind.each_block_mut(|inner| {
            let old = std::mem::take(inner);
            *inner = builder
                .block(|builder| visit(module, function, builder, old, in_loop_inside, constants));
        });
        builder.site = inst.site;
        match &inst.kind {
            InstKind::Let(value, Op::Const(bits)) => {
                constants.insert(*value, *bits);
                builder.push(inst.kind);
            }
            InstKind::If { condition, then, otherwise }
                if in_loop && is_worth_it(module, builder, [then, otherwise], constants) =>
            {
                for check in then.iter().chain(otherwise).filter(|inst| is_check(module, inst)) {
                    remarks::note(function, check.site, || Event::Speculated);
                }
                let other_condition = builder.unary(UnaryOp::Not, *condition);
                let mut checks = try_checks(module, builder, then, other_condition, constants);
                checks.extend(try_checks(module, builder, otherwise, *condition, constants));
                look_closer_on_failure(builder, checks);
                let [then, otherwise] = [then, otherwise].map(|arm| {
                    arm.iter().filter(|inst| !is_check(module, inst)).cloned().collect()
                });
                builder.push(InstKind::If { condition: *condition, then, otherwise });
            }
            // As a branch, LLVM would rework the comparison before it saw a `min` or a `max`.
            InstKind::If { condition, then, otherwise }
                if let ([then], [otherwise]) = (&then[..], &otherwise[..])
                    && let (InstKind::Store(to, a), InstKind::Store(other, b)) =
                        (&then.kind, &otherwise.kind)
                    && to == other
                    && is_variable(to) =>
            {
                let chosen = builder.select(*condition, *a, *b);
                builder.push(InstKind::Store(to.clone(), chosen));
            }
            _ => builder.push(inst.kind),
        }
    }
}

pub(crate) fn is_check(module: &Module, inst: &Inst) -> bool {
    let is_cold = |inst: &Inst| {
        direct_callee(&inst.kind).is_some_and(|callee| module.functions[callee].attributes.cold)
    };
    let traps = |arm: &Block| {
        arm.last().is_some_and(|last| last.kind.is_terminator()) && arm.iter().any(is_cold)
    };
    match &inst.kind {
        InstKind::If { then, otherwise, .. } => {
            then.is_empty() && traps(otherwise) || otherwise.is_empty() && traps(then)
        }
        kind => matches!(kind, InstKind::Check { .. }),
    }
}

fn is_variable(place: &Place) -> bool {
    matches!(place.root, Root::Local(_)) && place.path.is_empty()
}

fn is_worth_it(
    module: &Module,
    builder: &Builder,
    arms: [&Block; 2],
    constants: &FxHashMap<Value, u64>,
) -> bool {
    let is_free = |inst: &&Inst| {
        is_check(module, inst)
            || matches!(inst.kind, InstKind::Let(_, Op::Const(_) | Op::Site(_) | Op::Overflows(..)))
    };
    let all = || arms.into_iter().flatten();
    let is_cheap = |inst: &Inst| match &inst.kind {
        InstKind::Let(_, Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, by)) => {
            constants.get(by).is_some_and(|by| by.is_power_of_two())
        }
        InstKind::Let(_, Op::Binary(BinaryOp::Shl | BinaryOp::Shr, ..)) => true,
        InstKind::Store(place, _) => is_variable(place),
        _ => can_run_early(module, builder, inst),
    };
    all().any(|inst| is_check(module, inst))
        && all().filter(|inst| !is_free(inst)).take(WORK_LIMIT + 1).count() <= WORK_LIMIT
        && all().all(is_cheap)
        && arms.into_iter().all(|arm| {
            up_to_last_check(module, arm).iter().all(|inst| can_run_early(module, builder, inst))
        })
}

/// Whether it is harmless, once it wraps, even where the arm's condition doesn't hold.
fn can_run_early(module: &Module, builder: &Builder, inst: &Inst) -> bool {
    use BinaryOp::*;
    let is_integer = |value: &Value| builder.type_of(*value).range().is_some();
    match &inst.kind {
        InstKind::Check { reason, .. } => *reason == Reason::Overflow,
        InstKind::If { .. } => is_check(module, inst),
        InstKind::Let(_, Op::Const(_) | Op::Site(_) | Op::Overflows(..) | Op::Compare(..)) => true,
        InstKind::Let(_, Op::Load(place)) => is_variable(place),
        InstKind::Let(_, Op::Unary(_, operand) | Op::Convert(operand)) => is_integer(operand),
        InstKind::Let(
            _,
            Op::Binary(Add | Sub | Mul | WrapAdd | WrapSub | WrapMul | And | Or | Xor, operand, _),
        ) => is_integer(operand),
        _ => false,
    }
}

fn up_to_last_check<'a>(module: &Module, arm: &'a Block) -> &'a [Inst] {
    &arm[..arm.iter().rposition(|inst| is_check(module, inst)).map_or(0, |last| last + 1)]
}

/// A check that has been tried ahead of its arm.
struct Tried {
    ok: Value,
    failure: Failure,
    arm_is_skipped: Value,
    room: Option<Room>,
}

/// A check passes if a value lies within this, and the checks before it have passed.
type Room = (Value, Interval);

/// Follows the arithmetic that has one value and constants as its only operands.
#[derive(Default)]
struct Lines {
    /// Each is some value times a positive factor, plus an offset.
    lines: FxHashMap<Value, (Value, i128, i128)>,
    /// Within which the truth has this value.
    rooms: FxHashMap<(Value, bool), Room>,
}

impl Lines {
    fn line(
        &self,
        op: BinaryOp,
        a: Value,
        b: Value,
        constant: impl Fn(Value) -> Option<i128>,
    ) -> Option<(Value, i128, i128)> {
        let (a, by) = match constant(b) {
            Some(by) => (a, by),
            None => (b, constant(a).filter(|_| op != BinaryOp::Sub)?),
        };
        let (base, factor, offset) = self.lines.get(&a).copied().unwrap_or((a, 1, 0));
        let (factor, offset) = match op {
            BinaryOp::Add => (factor, offset + by),
            BinaryOp::Sub => (factor, offset - by),
            BinaryOp::Mul if by > 0 => (factor.checked_mul(by)?, offset.checked_mul(by)?),
            _ => return None,
        };
        (factor.max(offset.saturating_abs()) <= u64::MAX.into()).then_some((base, factor, offset))
    }

    fn note(
        &mut self,
        builder: &Builder,
        value: Value,
        op: &Op,
        constants: &FxHashMap<Value, u64>,
    ) -> Option<()> {
        let constant = |it| Some(builder.type_of(it).decode(*constants.get(&it)?));
        match *op {
            Op::Binary(op, a, b) => _ = self.lines.insert(value, self.line(op, a, b, constant)?),
            Op::Overflows(op, a, b) => {
                let (base, factor, offset) = self.line(op, a, b, constant)?;
                let (least, greatest) = builder.type_of(a).range()?;
                let (low, high) =
                    (-(offset - least).div_euclid(factor), (greatest - offset).div_euclid(factor));
                let room = Interval::new(low, high).meet(Interval::new(least, greatest));
                self.rooms.insert((value, false), (base, room));
            }
            Op::Unary(UnaryOp::Not, of) => {
                self.rooms.insert((value, true), *self.rooms.get(&(of, false))?);
            }
            _ => {}
        }
        Some(())
    }
}

enum Failure {
    TrapAt(Value),
    Run(Block),
}

fn try_checks(
    module: &Module,
    builder: &mut Builder,
    arm: &Block,
    arm_is_skipped: Value,
    constants: &FxHashMap<Value, u64>,
) -> Vec<Tried> {
    let (mut renamed, mut checks, mut lines) = (FxHashMap::default(), vec![], Lines::default());
    for mut inst in up_to_last_check(module, arm).iter().cloned() {
        let test = match inst.kind {
            InstKind::Let(value, ref op) => lines.note(builder, value, op, constants).and(None),
            InstKind::Check { ok, .. } => Some((ok, true)),
            InstKind::If { condition, ref then, .. } => Some((condition, then.is_empty())),
            _ => None,
        };
        let room = test.and_then(|test| lines.rooms.get(&test));
        let room = room.map(|&(base, room)| (renamed.get(&base).copied().unwrap_or(base), room));
        let rename = |value: &mut Value| *value = renamed.get(value).copied().unwrap_or(*value);
        inst.kind.each_operand_mut(rename);
        inst.kind
            .each_block_mut(|inner| walk_mut(inner, &mut |it| it.kind.each_operand_mut(rename)));
        let mut tried = |ok, failure| checks.push(Tried { ok, failure, arm_is_skipped, room });
        match inst.kind {
            InstKind::Let(value, mut op) => {
                if let Op::Binary(op, ..) = &mut op {
                    *op = wrapping(*op);
                }
                renamed.insert(value, builder.op(builder.type_of(value), op));
            }
            InstKind::Check { ok, at, .. } => tried(ok, Failure::TrapAt(at)),
            InstKind::If { condition, then, otherwise } if then.is_empty() => {
                tried(condition, Failure::Run(otherwise));
            }
            InstKind::If { condition, then, .. } => {
                tried(builder.unary(UnaryOp::Not, condition), Failure::Run(then));
            }
            _ => unreachable!("nothing else can run early"),
        }
    }
    checks
}

pub(crate) fn wrapping(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Add => BinaryOp::WrapAdd,
        BinaryOp::Sub => BinaryOp::WrapSub,
        BinaryOp::Mul => BinaryOp::WrapMul,
        other => other,
    }
}

/// The inverse of [`wrapping`].
pub(crate) fn fitting(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::WrapAdd => BinaryOp::Add,
        BinaryOp::WrapSub => BinaryOp::Sub,
        BinaryOp::WrapMul => BinaryOp::Mul,
        other => other,
    }
}

/// Truths which together mean that every check passes. One does for all of `3 * x + 1`.
fn quick_tests(builder: &mut Builder, checks: &[Tried]) -> Vec<Value> {
    let mut tests = vec![];
    for (index, check) in checks.iter().enumerate() {
        let base = check.room.map(|room| room.0);
        let rooms = |of: &[Tried]| {
            Vec::from_iter(of.iter().filter_map(|it| it.room.filter(|room| Some(room.0) == base)))
        };
        let all = rooms(checks);
        let room = all.iter().fold(Interval::ALL, |room, other| room.meet(other.1));
        match base.filter(|_| all.len() > 1 && !room.is_empty()) {
            None => tests.push(check.ok),
            Some(base) if rooms(&checks[..index]).is_empty() => {
                let bits = builder.type_of(base).as_int().expect("only integers overflow").0;
                let above = builder.binary_with(BinaryOp::WrapSub, base, room.low);
                let above = builder.convert(above, Type::int(bits, false));
                // Put as an overflow, which back ends take for rare.
                let span = builder.int(Type::int(bits, false), room.high - room.low);
                let is_outside = builder.op(Type::BOOL, Op::Overflows(BinaryOp::Sub, span, above));
                tests.push(builder.unary(UnaryOp::Not, is_outside));
            }
            Some(_) => {}
        }
    }
    tests
}

fn look_closer_on_failure(builder: &mut Builder, checks: Vec<Tried>) {
    let (passed, failed) = (builder.body.new_label(), builder.body.new_label());
    let body = builder.block(|builder| {
        let body = builder.block(|builder| {
            for condition in quick_tests(builder, &checks) {
                let otherwise = builder.block(|builder| builder.push(InstKind::Exit(failed)));
                builder.push(InstKind::If { condition, then: vec![], otherwise });
            }
            builder.push(InstKind::Exit(passed));
        });
        builder.push(InstKind::Scope { label: failed, body });
        for check in checks {
            let ok = builder.binary(BinaryOp::Or, check.ok, check.arm_is_skipped);
            builder.push(match check.failure {
                Failure::TrapAt(at) => InstKind::Check { ok, reason: Reason::Overflow, at },
                Failure::Run(otherwise) => InstKind::If { condition: ok, then: vec![], otherwise },
            });
        }
    });
    builder.push(InstKind::Scope { label: passed, body });
}
