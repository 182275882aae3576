//! Hoists a kernel's checks to its launch.
//!
//! Each integer gets bounds that are formulas over the arguments. A bounds check that those could
//! decide is taken out of a copy of the kernel, and becomes part of one condition for using that
//! copy. The same condition says that the index, and all it is made from, fits 32 bits; any other
//! check on those values goes too. A launch that fails the condition runs the original, so a trap
//! still comes from the right thread.

use super::bounds::{Bounds, mirrored, negated};
use super::formula::{Formula, Formulas, Node, Operator};
use super::narrow::Widths;
use crate::edit::written_place;
use crate::range::Findings;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use tine_ir::{
    Access, BinaryOp, Block, Body, Builder, Function, Inst, InstKind, Label, Local, Op, Place,
    Reason, Root, Step, ThreadValue, Type, UnaryOp, Value, walk,
};

/// A loaded number whose type allows more than this is unlikely to be a safe index for all it can be.
const MAX_GUESS: i128 = 4096;
/// How far a condition's parts are followed.
const MAX_DEPTH: u32 = 6;

/// When the copy may run.
pub(super) struct Condition {
    formulas: Formulas,
    goal: Formula,
}

impl Condition {
    pub fn write(&self, b: &mut Builder, params: &[Value], threads: &[Value]) -> Value {
        self.formulas.write(b, self.goal, params, threads)
    }
}

/// `body` is a copy of the kernel's. Adds to `widths`, unless nothing can be hoisted.
pub(super) fn run(
    kernel: &Function,
    body: &mut Body,
    findings: &Findings,
    widths: &mut Widths,
) -> Option<Condition> {
    let mut walker = Walker {
        kernel,
        body,
        findings,
        formulas: Formulas::default(),
        definitions: FxHashMap::default(),
        bounds: FxHashMap::default(),
        variables: super::narrow::plain_integers(body),
        exits: FxHashMap::default(),
        checks: vec![],
    };
    for (index, &param) in body.params.iter().enumerate() {
        let bounds = walker.input(body.values[param], Node::Parameter(index));
        walker.bounds.extend(bounds.map(|bounds| (param, bounds)));
    }
    walker.block(State::default(), &body.block);

    let Walker { mut formulas, bounds, definitions, checks, .. } = walker;
    let mut required = Required::default();
    let (mut hoisted, mut goal) = (FxHashSet::default(), formulas.all(&[]));
    for wants_bounds in [true, false] {
        for check in checks.iter().filter(|check| check.is_of_bounds == wants_bounds) {
            let whole = formulas.all(&[check.premise, check.claim]);
            if *formulas.node(whole) != Node::Truth(false)
                && (wants_bounds || required.implies(&formulas, check.premise))
            {
                required.add(&formulas, whole);
                goal = formulas.all(&[goal, whole]);
                hoisted.insert(check.key);
            }
        }
    }
    if hoisted.is_empty() {
        return None;
    }
    for (value, _) in bounds.iter().filter(|(_, it)| required.implies(&formulas, it.premise)) {
        widths.fitting.insert(*value);
        widths.of_naturals.extend(definitions.contains_key(value).then_some(value));
    }
    remove(&mut body.block, &hoisted);
    Some(Condition { formulas, goal })
}

fn key(inst: &Inst) -> usize {
    std::ptr::from_ref(inst).addr()
}

fn remove(block: &mut Block, keys: &FxHashSet<usize>) {
    let mut kept = Vec::from_iter(block.iter().map(|inst| !keys.contains(&key(inst)))).into_iter();
    block.retain(|_| kept.next() == Some(true));
    block.iter_mut().for_each(|inst| inst.kind.each_block_mut(|inner| remove(inner, keys)));
}

/// The truths that the condition is made of.
#[derive(Default)]
struct Required {
    holding: FxHashSet<Formula>,
}

impl Required {
    fn add(&mut self, formulas: &Formulas, truth: Formula) {
        let mut pending = vec![truth];
        while let Some(truth) = pending.pop() {
            if self.holding.insert(truth)
                && let &Node::Binary(Operator::Both, left, right) = formulas.node(truth)
            {
                pending.extend([left, right]);
            }
        }
    }

    fn implies(&mut self, formulas: &Formulas, truth: Formula) -> bool {
        let holds = self.holding.contains(&truth)
            || match *formulas.node(truth) {
                Node::Binary(Operator::Both, left, right) => {
                    self.implies(formulas, right) && self.implies(formulas, left)
                }
                ref other => *other == Node::Truth(true),
            };
        if holds {
            self.holding.insert(truth);
        }
        holds
    }
}

/// It passes if both formulas are true.
struct Check {
    key: usize,
    is_of_bounds: bool,
    premise: Formula,
    claim: Formula,
}

#[derive(Clone, Default)]
struct State {
    /// What the branches taken say of values.
    restricted: BTreeMap<Value, Bounds>,
    variables: BTreeMap<Local, Bounds>,
}

struct Walker<'a> {
    kernel: &'a Function,
    body: &'a Body,
    findings: &'a Findings,
    formulas: Formulas,
    definitions: FxHashMap<Value, &'a Op>,
    /// What holds where each value is defined.
    bounds: FxHashMap<Value, Bounds>,
    variables: FxHashSet<Local>,
    exits: FxHashMap<Label, State>,
    checks: Vec<Check>,
}

impl<'a> Walker<'a> {
    fn input(&mut self, ty: Type, node: Node) -> Option<Bounds> {
        ty.as_int()?;
        let value = self.formulas.add(node);
        self.formulas.fit(ty, value, value, &[])
    }

    /// The value that this one is a conversion of, which has the same number if the premises hold.
    fn origin(&self, value: Value) -> Value {
        match self.definitions.get(&value) {
            Some(&&Op::Convert(from)) if self.converted(from, value) => self.origin(from),
            _ => value,
        }
    }

    fn converted(&self, from: Value, to: Value) -> bool {
        self.bounds.contains_key(&from) && self.bounds.contains_key(&to)
    }

    fn of(&mut self, state: &State, value: Value) -> Option<Bounds> {
        let own = *self.bounds.get(&value)?;
        Some(state.restricted.get(&self.origin(value)).map_or(own, |&found| Bounds {
            premise: self.formulas.all(&[own.premise, found.premise]),
            ..found
        }))
    }

    fn join(&mut self, a: Option<State>, b: Option<State>) -> Option<State> {
        let (mut a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        a.restricted.retain(|value, bounds| b.restricted.get(value) == Some(bounds));
        a.variables.retain(|local, bounds| {
            b.variables
                .get(local)
                .inspect(|&&it| *bounds = self.formulas.hull(*bounds, it))
                .is_some()
        });
        Some(a)
    }

    fn assuming(&mut self, state: &State, condition: Value, holds: bool) -> State {
        let mut state = state.clone();
        self.assume(&mut state, condition, holds, MAX_DEPTH);
        state
    }

    fn assume(
        &mut self,
        state: &mut State,
        condition: Value,
        holds: bool,
        depth: u32,
    ) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        match **self.definitions.get(&condition)? {
            Op::Unary(UnaryOp::Not, inner) => _ = self.assume(state, inner, !holds, depth),
            Op::Binary(op, left, right)
                if op == if holds { BinaryOp::And } else { BinaryOp::Or } =>
            {
                [left, right].into_iter().for_each(|it| _ = self.assume(state, it, holds, depth));
            }
            Op::Compare(how, left, right) => {
                let how = if holds { how } else { negated(how) };
                let (a, b) = (self.of(state, left)?, self.of(state, right)?);
                for (value, own, how, other) in [(left, a, how, b), (right, b, mirrored(how), a)] {
                    // What the launch knows exactly needs no help, and must stay uniform.
                    if !own.is_uniform() {
                        let bounds = self.formulas.restrict(own, how, other);
                        state.restricted.insert(self.origin(value), bounds);
                    }
                }
            }
            _ => {}
        }
        Some(())
    }

    /// A premise and a claim that together give the condition this outcome.
    fn prove(
        &mut self,
        state: &State,
        condition: Value,
        holds: bool,
        depth: u32,
    ) -> Option<[Formula; 2]> {
        let depth = depth.checked_sub(1)?;
        match **self.definitions.get(&condition)? {
            Op::Unary(UnaryOp::Not, inner) => self.prove(state, inner, !holds, depth),
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let [a, b] = [left, right].map(|it| self.prove(state, it, holds, depth));
                if holds != (op == BinaryOp::And) {
                    return a.or(b);
                }
                let (a, b) = (a?, b?);
                Some([0, 1].map(|part| self.formulas.all(&[a[part], b[part]])))
            }
            Op::Compare(how, left, right) => {
                let (a, b) = (self.of(state, left)?, self.of(state, right)?);
                let claim = self.formulas.claim(a, if holds { how } else { negated(how) }, b)?;
                Some([self.formulas.all(&[a.premise, b.premise]), claim])
            }
            Op::Overflows(op, left, right) if !holds => {
                let (a, b) = (self.of(state, left)?, self.of(state, right)?);
                let result = self.formulas.arithmetic(op, self.body.values[left], a, b)?;
                Some([result.premise, self.formulas.all(&[])])
            }
            _ => None,
        }
    }

    /// `None` if its end isn't reached.
    fn block(&mut self, state: State, block: &'a Block) -> Option<State> {
        block.iter().try_fold(state, |state, inst| self.instruction(state, inst))
    }

    fn instruction(&mut self, mut state: State, inst: &'a Inst) -> Option<State> {
        match inst.kind {
            InstKind::Let(value, ref op) => self.define(&state, value, op),
            InstKind::Store(Place { root: Root::Local(local), .. }, value)
                if self.variables.contains(&local) =>
            {
                state.variables.remove(&local);
                state.variables.extend(self.of(&state, value).map(|bounds| (local, bounds)));
            }
            InstKind::Check { ok, ref reason, .. } => {
                if let Some([premise, claim]) = self.prove(&state, ok, true, MAX_DEPTH) {
                    let is_of_bounds = *reason == Reason::Bounds;
                    self.checks.push(Check { key: key(inst), is_of_bounds, premise, claim });
                }
            }
            InstKind::If { condition, ref then, ref otherwise } => {
                let [a, b] = [(true, then), (false, otherwise)].map(|(holds, arm)| {
                    let state = self.assuming(&state, condition, holds);
                    self.block(state, arm)
                });
                let fell_through_both = a.is_some() && b.is_some();
                let mut joined = self.join(a, b)?;
                if fell_through_both {
                    joined.restricted = state.restricted;
                }
                return Some(joined);
            }
            InstKind::Switch { ref cases, ref default, .. } => {
                let arms = cases.iter().map(|(_, case)| case).chain([default]);
                return arms.fold(None, |joined, arm| {
                    let end = self.block(state.clone(), arm);
                    self.join(joined, end)
                });
            }
            InstKind::Scope { label, ref body } => {
                let end = self.block(state, body);
                let exited = self.exits.remove(&label);
                return self.join(exited, end);
            }
            InstKind::Loop { label, ref body, .. } | InstKind::For { label, ref body, .. } => {
                self.count(&state, &inst.kind);
                walk(body, &mut |inner| {
                    if let Some(Place { root: Root::Local(local), .. }) = written_place(&inner.kind)
                    {
                        state.variables.remove(local);
                    }
                });
                self.block(state.clone(), body);
                self.exits.remove(&label);
            }
            InstKind::Exit(label) => {
                let exited = self.exits.remove(&label);
                let joined = self.join(exited, Some(state))?;
                self.exits.insert(label, joined);
                return None;
            }
            ref other if other.is_terminator() => return None,
            _ => {}
        }
        Some(state)
    }

    fn count(&mut self, state: &State, kind: &InstKind) {
        let &InstKind::For { counter, start, end, inclusive, .. } = kind else { return };
        let bounds = self.of(state, start).zip(self.of(state, end)).map(|(start, end)| Bounds {
            low: start.low,
            high: self.formulas.plus(end.high, i64::from(inclusive) - 1),
            premise: self.formulas.all(&[start.premise, end.premise]),
        });
        let bounds = bounds.or_else(|| self.guess(counter));
        self.bounds.extend(bounds.map(|bounds| (counter, bounds)));
    }

    fn guess(&mut self, value: Value) -> Option<Bounds> {
        let (low, high) =
            self.findings.interval(value).filter(|it| it.0.abs().max(it.1) <= MAX_GUESS)?;
        self.formulas.between(self.body.values[value], low, high)
    }

    fn define(&mut self, state: &State, value: Value, op: &'a Op) {
        let ty = self.body.values[value];
        let computed = ty.as_int().and_then(|_| self.compute(state, ty, op));
        // Only a computed result vouches for its operands, so a guessed one hides its operation.
        if computed.is_some() || ty == Type::BOOL {
            self.definitions.insert(value, op);
        }
        let bounds = computed.or_else(|| ty.as_int().and_then(|_| self.guess(value)));
        self.bounds.extend(bounds.map(|bounds| (value, bounds)));
    }

    fn compute(&mut self, state: &State, ty: Type, op: &Op) -> Option<Bounds> {
        match *op {
            Op::Const(bits) => self.formulas.between(ty, ty.decode(bits), ty.decode(bits)),
            Op::Thread(which, axis) => self.thread(which, axis),
            Op::Convert(from) => {
                let from = self.of(state, from)?;
                self.formulas.fit(ty, from.low, from.high, &[from.premise])
            }
            Op::Binary(op, left, right) => {
                let (a, b) = (self.of(state, left)?, self.of(state, right)?);
                self.formulas.arithmetic(op, ty, a, b)
            }
            Op::Select(condition, then, otherwise) => {
                let [a, b] = [(true, then), (false, otherwise)].map(|(holds, value)| {
                    let state = self.assuming(state, condition, holds);
                    self.of(&state, value)
                });
                Some(self.formulas.hull(a?, b?))
            }
            Op::Load(Place { root: Root::Local(local), .. }) => {
                state.variables.get(&local).copied()
            }
            Op::Load(Place { root: Root::Deref(address), ref path }) => {
                let index = self.body.params.iter().position(|&param| param == address)?;
                let is_argument = self.kernel.signature.params[index].access == Access::Shared
                    && path.iter().all(|step| matches!(step, Step::Field(_)));
                is_argument.then(|| self.input(ty, Node::Field(index, path.clone(), ty)))?
            }
            _ => None,
        }
    }

    fn thread(&mut self, which: ThreadValue, axis: u8) -> Option<Bounds> {
        let size = self.kernel.attributes.kernel.as_ref()?.group[usize::from(axis)];
        let threads = self.input(Type::I64, Node::Threads(axis))?;
        let (low, last) = (self.formulas.number(0), self.formulas.plus(threads.high, -1));
        match which {
            ThreadValue::Lid => self.formulas.between(Type::I64, 0, i128::from(size) - 1),
            ThreadValue::GroupSize => self.formulas.between(Type::I64, size.into(), size.into()),
            ThreadValue::GridSize => Some(threads),
            ThreadValue::Gid => Some(Bounds { low, high: last, ..threads }),
            ThreadValue::GroupId => {
                let size = self.formulas.number(size.into());
                Some(Bounds {
                    low,
                    high: self.formulas.binary(Operator::Div, last, size),
                    ..threads
                })
            }
        }
    }
}
