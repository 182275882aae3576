//! On a 32-bit processor, copies a loop for when the positions that it is given are small.
//!
//! An `Int` that comes from a parameter or a field could be anything, so it takes two registers and
//! its sums need checks. But one that leads to an index is nearly always between zero and 2^31. A test
//! of that ahead of the loop lets range analysis remove checks from the copy, and narrow it.

use crate::dead_code::remove_dead_code;
use crate::edit::{can_be_copied, contains, fresh_copy, is_loop, size, unlikely, written_place};
use crate::fold::fold;
use crate::narrow::is_left_wide;
use crate::range::{self, Effort, Findings, Verdict};
use crate::remarks::{self, Event};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use tine_ir::{
    BinaryOp, Block, Body, Builder, Callee, Comparison, FuncId, Inst, InstKind, Label, Local,
    Module, Op, Place, Root, Step, Type, Value, walk,
};

const GREATEST: i128 = i32::MAX as i128;
const MAX_LOOP_SIZE: usize = 1200;
/// A copy is kept if it saves a check or a 64-bit operation for every so many instructions.
const SIZE_PER_SAVING: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Source {
    Value(Value),
    Variable(Local),
}

/// What to test ahead of each loop, by its label.
type Plan = BTreeMap<Label, BTreeSet<Source>>;

pub(crate) fn copy_for_small_positions(module: &mut Module) {
    for id in module.functions.keys() {
        let function = &module.functions[id];
        let Some(body) = function.body.as_ref().filter(|it| contains(&it.block, is_loop)) else {
            continue;
        };
        let findings = range::analyse(module, function, body, Effort::Thorough);
        let mut plan = Plan::new();
        choose(body, &findings, &body.block, &mut FxHashSet::default(), &mut plan);
        if plan.is_empty() {
            continue;
        }
        let (body, unlikely) = (body.clone(), unlikely(module));
        keep_worthwhile(module, id, with_copies(body.clone(), &plan, unlikely), &mut plan);
        if !plan.is_empty() {
            let (mut body, _) = with_copies(body, &plan, unlikely);
            remarks::muted(|| fold(module, &module.functions[id], &mut body, Effort::Thorough));
            remove_dead_code(&mut body);
            module.functions[id].body = Some(body);
        }
    }
}

fn variable(place: &Place) -> Option<Local> {
    match place.root {
        Root::Local(local) if place.path.is_empty() => Some(local),
        _ => None,
    }
}

/// Takes the outermost loops that have something to test. `set` are the variables written so far.
fn choose(
    body: &Body,
    findings: &Findings,
    block: &Block,
    set: &mut FxHashSet<Local>,
    plan: &mut Plan,
) {
    for inst in block {
        set.extend(written_place(&inst.kind).and_then(variable));
        if let InstKind::Loop { label, body: inner, .. } | InstKind::For { label, body: inner, .. } =
            &inst.kind
            && size(inner) <= MAX_LOOP_SIZE
            && can_be_copied(inner)
        {
            let mut given = given_positions(body, findings, inst, inner);
            given.retain(|it| !matches!(it, Source::Variable(local) if !set.contains(local)));
            if !given.is_empty() {
                plan.insert(*label, given);
                continue;
            }
        }
        inst.kind.each_block(|inner| choose(body, findings, inner, set, plan));
    }
}

/// The `Int`s that a loop's indices and counts are made from, and that may not be small: its
/// variables, and values from before it.
fn given_positions(
    body: &Body,
    findings: &Findings,
    repeat: &Inst,
    inner: &Block,
) -> BTreeSet<Source> {
    use BinaryOp::{Add, Mul, Sub, WrapAdd, WrapSub};
    let (mut parts, mut pending) = (FxHashMap::<Source, Vec<Source>>::default(), vec![]);
    let mut note = |inst: &Inst| {
        let mut made_of = |whole, of: &[Value]| {
            parts.entry(whole).or_default().extend(of.iter().copied().map(Source::Value));
        };
        inst.kind.each_result(|&value| made_of(Source::Value(value), &[]));
        inst.kind.each_place(|place| {
            pending.extend(place.path.iter().filter_map(|step| match step {
                Step::Index(index) => Some(Source::Value(*index)),
                Step::Field(_) => None,
            }));
        });
        match inst.kind {
            InstKind::Let(
                value,
                Op::Binary(Add | Sub | Mul | WrapAdd | WrapSub, a, b) | Op::Select(_, a, b),
            )
            | InstKind::For { counter: value, start: a, end: b, .. } => {
                made_of(Source::Value(value), &[a, b]);
            }
            InstKind::Let(value, Op::Convert(from)) => made_of(Source::Value(value), &[from]),
            InstKind::Let(_, Op::Elements(_, index)) => pending.push(Source::Value(index)),
            InstKind::Store(ref place, value) if let Some(local) = variable(place) => {
                made_of(Source::Variable(local), &[value]);
            }
            InstKind::Let(value, Op::Load(ref place)) if let Some(local) = variable(place) => {
                parts.insert(Source::Value(value), vec![Source::Variable(local)]);
            }
            _ => {}
        }
    };
    note(repeat);
    walk(inner, &mut note);

    let (mut seen, mut given) = (FxHashSet::default(), BTreeSet::new());
    while let Some(source) = pending.pop() {
        let may_be_large = |value| {
            findings.interval(value).is_none_or(|(low, high)| low < -GREATEST || high > GREATEST)
        };
        let own = parts.get(&source);
        let (ty, is_given) = match source {
            Source::Value(value) => (body.values[value], own.is_none() && may_be_large(value)),
            Source::Variable(local) => (body.locals[local].ty, true),
        };
        if seen.insert(source) {
            given.extend((is_given && ty == Type::I64).then_some(source));
            pending.extend(own.into_iter().flatten());
        }
    }
    given
}

/// Gives the label of each loop's copy too.
fn with_copies(body: Body, plan: &Plan, unlikely: FuncId) -> (Body, FxHashMap<Label, Label>) {
    let (mut body, mut copies) = (body, FxHashMap::default());
    let wanted = |kind: &InstKind| kind.label().is_some_and(|label| plan.contains_key(&label));
    crate::edit::replace(&mut body, wanted, |b, kind| {
        let (label, site) = (kind.label().expect("it is a loop"), b.site);
        let original = Inst { kind, site };
        let (copy, _) = fresh_copy(&mut b.body, &original);
        copies.extend(copy.kind.label().map(|copy| (label, copy)));
        let (done, failed) = (b.body.new_label(), b.body.new_label());
        let body = b.block(|b| {
            let body = b.block(|b| {
                plan[&label].iter().for_each(|&source| insist_small(b, source, failed, unlikely));
                b.append(vec![copy]);
                b.push(InstKind::Exit(done));
            });
            b.push(InstKind::Scope { label: failed, body });
            b.append(vec![original]);
        });
        b.push(InstKind::Scope { label: done, body });
    });
    (body, copies)
}

fn insist_small(b: &mut Builder, source: Source, failed: Label, unlikely: FuncId) {
    let value = match source {
        Source::Value(value) => value,
        Source::Variable(local) => b.op(Type::I64, Op::Load(Place::local(local))),
    };
    // It may be unset, where the loop doesn't use it.
    let value = b.op(Type::I64, Op::BitCast(value));
    for (how, limit) in [(Comparison::Ge, 0), (Comparison::Le, GREATEST)] {
        let condition = b.compare_with(how, value, limit);
        let otherwise = b.block(|b| {
            b.push(InstKind::Call { result: None, callee: Callee::Direct(unlikely), args: vec![] });
            b.push(InstKind::Exit(failed));
        });
        b.push(InstKind::If { condition, then: vec![], otherwise });
    }
}

fn keep_worthwhile(
    module: &Module,
    id: FuncId,
    (body, copies): (Body, FxHashMap<Label, Label>),
    plan: &mut Plan,
) {
    let function = &module.functions[id];
    let findings = range::analyse(module, function, &body, Effort::Thorough);
    let is_check = |inst: &Inst| matches!(inst.kind, InstKind::Check { .. });
    let is_costly = |inst: &Inst| {
        is_left_wide(&body, &findings, inst)
            || is_check(inst) && findings.verdict(inst) != Some(Verdict::Needless)
    };
    // For each loop, whether each instruction costs anything, and its site if it is a check.
    let mut costs = FxHashMap::<Label, Vec<_>>::default();
    let mut sites = FxHashMap::default();
    let labels: FxHashSet<_> = copies.iter().flat_map(|(&label, &copy)| [label, copy]).collect();
    walk(&body.block, &mut |repeat| {
        let Some(label) = repeat.kind.label().filter(|it| labels.contains(it)) else { return };
        sites.insert(label, repeat.site);
        let costs = costs.entry(label).or_default();
        repeat.kind.each_block(|inner| {
            walk(inner, &mut |it| costs.push((is_costly(it), is_check(it).then_some(it.site))));
        });
    });
    plan.retain(|label, _| {
        let (before, after) = (&costs[label], &costs[&copies[label]]);
        let saved = || before.iter().zip(after).filter(|(before, after)| before.0 && !after.0);
        let is_worthwhile = saved().count() * SIZE_PER_SAVING > before.len();
        if is_worthwhile {
            remarks::note(function, sites[label], || Event::SmallPositions);
            for check in saved().filter_map(|(before, _)| before.1) {
                remarks::note(function, check, || Event::ProvedIfSmall { within: sites[label] });
            }
        }
        is_worthwhile
    });
}
