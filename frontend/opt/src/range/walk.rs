//! Follows a body's paths in order, carrying what is known along each.

use super::facts::{Assumed, Facts, Impossible, choice};
use super::interval::Interval;
use super::loops::{Count, Drift};
use super::memory::{Aliases, Cell, Extent, remember, writes_anywhere};
use super::operations::{Calculator, blank};
use super::terms::{Number, Terms};
use super::trie::Trie;
use super::{Effort, Evidence, Verdict};
use crate::edit::{address_of, written_place};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tine_ir::{
    BinaryOp, Block, Body, Callee, Function, Inst, InstKind, Label, Module, Op, Place, ThreadValue,
    Type, TypeKind, Value,
};

#[derive(Clone, Default)]
pub struct State {
    pub facts: Facts,
    /// By the number of each local that is no part of memory.
    pub variables: Trie<Held>,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Default)]
pub struct Held {
    pub number: Number,
    /// Only during a loop's trial.
    pub drift: Option<Drift>,
}

pub struct Walker<'a> {
    pub module: &'a Module,
    function: &'a Function,
    pub body: &'a Body,
    pub aliases: Aliases<'a>,
    pub terms: Terms,
    pub values: SecondaryMap<Value, Held>,
    pub verdicts: FxHashMap<usize, Verdict>,
    pub intervals: SecondaryMap<Value, Option<(i128, i128)>>,
    /// See [`super::Findings::wide_operands`].
    pub wide_operands: FxHashMap<usize, Interval>,
    /// These two are kept only while remarks are wanted.
    pub definitions: FxHashMap<Value, Op>,
    pub evidence: FxHashMap<usize, Evidence>,
    /// What holds on every path that has left by each label so far.
    pub exits: FxHashMap<Label, State>,
    /// How many trials of loops are under way, and how many may be.
    pub trial_depth: u32,
    pub max_trial_depth: u32,
    pub loop_depth: u32,
}

impl<'a> Walker<'a> {
    pub fn run(
        module: &'a Module,
        function: &'a Function,
        body: &'a Body,
        effort: Effort,
    ) -> Walker<'a> {
        let mut walker = Walker {
            module,
            function,
            body,
            aliases: Aliases::new(module, &function.signature, body),
            terms: Terms::default(),
            values: SecondaryMap::with_capacity(body.values.len()),
            verdicts: FxHashMap::default(),
            intervals: SecondaryMap::new(),
            wide_operands: FxHashMap::default(),
            definitions: super::evidence::definitions(body),
            evidence: FxHashMap::default(),
            exits: FxHashMap::default(),
            trial_depth: 0,
            max_trial_depth: if effort == Effort::Thorough { 3 } else { 1 },
            loop_depth: 0,
        };
        let types = &module.types;
        let mut follows_run = false;
        for &param in &body.params {
            let ty = body.values[param];
            let mut bounds = Interval::of(ty, types);
            if follows_run && ty == types.word() {
                // A slice's length fits a signed word.
                bounds.high /= 2;
            }
            walker.values[param].number = walker.terms.unknown(bounds);
            follows_run = types.pointee(ty).is_some_and(|to| matches!(types[to], TypeKind::Run(_)));
        }
        walker.block(State::default(), &body.block);
        walker
    }

    fn decide(&mut self, inst: &Inst, verdict: Verdict) {
        if self.trial_depth == 0 {
            self.verdicts.insert(address_of(inst), verdict);
        }
    }

    fn note_wide_operands(&mut self, state: &State, inst: &Inst) {
        if self.trial_depth > 0 || self.module.types.pointer_bytes() > 4 {
            return;
        }
        let mut all = Interval::NONE;
        inst.kind.each_operand(|&value| {
            if matches!(self.body.values[value].as_int(), Some((64, _))) {
                all = all.hull(state.facts.interval(&self.terms, self.number(state, value)));
            }
        });
        if !all.is_empty() {
            self.wide_operands.insert(address_of(inst), all);
        }
    }

    pub fn note_interval(&mut self, state: &State, value: Value) {
        if self.trial_depth == 0 && self.max_trial_depth > 1 {
            let Interval { low, high } =
                state.facts.interval(&self.terms, self.number(state, value));
            self.intervals[value] = Some((low, high));
        }
    }

    pub fn define_unknown(&mut self, value: Value) -> Number {
        let number = self.terms.unknown(Interval::of(self.body.values[value], &self.module.types));
        self.values[value] = Held { number, drift: None };
        number
    }

    /// The simplest name that a number has here.
    fn settle(&self, facts: &Facts, number: Number) -> Number {
        let number = facts.unwrapped(&self.terms, number);
        facts.interval(&self.terms, number).as_point().map_or(number, Number::constant)
    }

    pub fn number(&self, state: &State, value: Value) -> Number {
        self.settle(&state.facts, self.values[value].number)
    }

    pub fn extent(&self, state: &State, place: &Place) -> Extent {
        self.aliases.extent(place, |value| Some(self.number(state, value)))
    }

    /// `None` if its end isn't reached.
    pub fn block(&mut self, mut state: State, block: &Block) -> Option<State> {
        for (index, inst) in block.iter().enumerate() {
            self.note_wide_operands(&state, inst);
            match self.instruction(state, inst) {
                Some(next) => state = next,
                None => {
                    block.get(index + 1).inspect(|next| self.decide(next, Verdict::Unreached));
                    return None;
                }
            }
        }
        Some(state)
    }

    fn join(&mut self, a: Option<State>, b: Option<State>) -> Option<State> {
        let (a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        let mut facts = a.facts.either(&b.facts);
        let mut choose = |x, y| choice(&mut self.terms, &mut facts, [(x, &a.facts), (y, &b.facts)]);
        let variables =
            a.variables.intersect(&b.variables, &mut |x, y| Held {
                number: choose(x.number, y.number),
                drift: x.drift.zip(y.drift).filter(|(x, y)| x.origin == y.origin).map(|(x, y)| {
                    Drift { by: x.by.hull(y.by), may_wrap: x.may_wrap || y.may_wrap, ..x }
                }),
            });
        let cells = a.cells.iter().filter_map(|x| {
            let y = b.cells.iter().find(|y| (y.extent, y.ty) == (x.extent, x.ty))?;
            Some(Cell { value: choose(x.value, y.value), ..*x })
        });
        let cells = cells.collect();
        Some(State { facts, variables, cells })
    }

    fn leave(&mut self, label: Label, end: Option<State>) -> Option<State> {
        let exited = self.exits.remove(&label);
        self.join(exited, end)
    }

    fn instruction(&mut self, mut state: State, inst: &Inst) -> Option<State> {
        if writes_anywhere(&inst.kind) {
            self.aliases.forget(&mut state.cells, Extent::ANYWHERE);
        }
        match inst.kind {
            InstKind::Let(value, ref op) => {
                if self.trial_depth == 0 && self.max_trial_depth > 1 && self.never_wraps(&state, op)
                {
                    self.decide(inst, Verdict::NeverWraps);
                }
                self.define(&mut state, value, op);
            }
            InstKind::Store(ref place, value) => match self.aliases.variable(place) {
                Some(local) => *state.variables.slot(local.as_u32()) = Some(self.values[value]),
                None => {
                    let extent = self.extent(&state, place);
                    self.aliases.forget(&mut state.cells, extent);
                    let (ty, value) = (self.body.values[value], self.values[value].number);
                    remember(&mut state.cells, Cell { extent, ty, value });
                }
            },
            InstKind::Check { ok, .. } => {
                if !self.definitions.is_empty() && self.trial_depth == 0 {
                    self.evidence.insert(address_of(inst), self.evidence(&state, ok));
                }
                let ok = self.values[ok].number;
                if state.facts.clone().assume(&self.terms, ok, false).is_err() {
                    self.decide(inst, Verdict::Needless);
                }
                if state.facts.assume(&self.terms, ok, true).is_err() {
                    self.decide(inst, Verdict::Fails);
                    return None;
                }
            }
            InstKind::Retain(cell) | InstKind::Release { cell, .. }
                if self.number(&state, cell).as_constant() == Some(0) =>
            {
                self.decide(inst, Verdict::Needless);
            }
            InstKind::Release { last: ref body, .. } | InstKind::Unshare { copy: ref body, .. } => {
                let ran = self.block(state.clone(), body);
                return self.join(Some(state), ran);
            }
            InstKind::If { condition, ref then, ref otherwise } => {
                let condition = self.values[condition].number;
                return self.branch(&state, inst, &[then, otherwise], |facts, terms, arm| {
                    facts.assume(terms, condition, arm == 0)
                });
            }
            InstKind::Switch { on, ref cases, ref default } => {
                return self.switch(&state, inst, on, cases, default);
            }
            InstKind::Barrier => self.aliases.forget_at_barrier(&mut state.cells),
            InstKind::Guaranteed { ref body, .. } => return self.block(state, body),
            InstKind::Scope { label, ref body } => {
                let end = self.block(state, body);
                return self.leave(label, end);
            }
            InstKind::Loop { label, ref body, .. } => {
                self.repeat(state, label, None, body);
                return self.leave(label, None);
            }
            InstKind::For { label, counter, start, end, inclusive, ref body } => {
                let (first, last) = (
                    self.number(&state, start),
                    self.number(&state, end).plus(i128::from(inclusive) - 1),
                );
                let mut entered = state.clone();
                if entered.facts.assume_at_most(&self.terms, first, last).is_err() {
                    self.decide(inst, Verdict::Needless);
                    return Some(state);
                }
                self.define_unknown(counter);
                let finished =
                    self.repeat(entered, label, Some(Count { counter, first, last }), body);
                let skipped = state
                    .facts
                    .assume_at_most(&self.terms, last.plus(1), first)
                    .ok()
                    .map(|()| state);
                let end = self.join(skipped, finished);
                return self.leave(label, end);
            }
            InstKind::Exit(label) => {
                let joined = self.leave(label, Some(state))?;
                self.exits.insert(label, joined);
                return None;
            }
            InstKind::Call { callee: Callee::Direct(callee), .. }
                if self.module.functions[callee].attributes.never_returns =>
            {
                inst.kind.each_result(|&value| _ = self.define_unknown(value));
                return None;
            }
            InstKind::Return(_) | InstKind::Trap { .. } | InstKind::Unreachable => return None,
            ref other => {
                if let Some(extent) = written_place(other).map(|place| self.extent(&state, place)) {
                    self.aliases.forget(&mut state.cells, extent);
                }
                other.each_result(|&value| _ = self.define_unknown(value));
            }
        }
        Some(state)
    }

    /// `enter` assumes that the arm with this index is the one taken.
    fn branch(
        &mut self,
        state: &State,
        inst: &Inst,
        arms: &[&Block],
        enter: impl Fn(&mut Facts, &Terms, usize) -> Assumed,
    ) -> Option<State> {
        let (mut end, mut possible) = (None, vec![]);
        for (index, arm) in arms.iter().enumerate() {
            let mut state = state.clone();
            if enter(&mut state.facts, &self.terms, index).is_ok() {
                possible.push(index);
                let after = self.block(state, arm);
                end = self.join(end, after);
            } else if let Some(first) = arm.first() {
                self.decide(first, Verdict::Unreached);
            }
        }
        if let [only] = possible[..] {
            self.decide(inst, Verdict::Takes(only));
        }
        end
    }

    fn switch(
        &mut self,
        state: &State,
        inst: &Inst,
        on: Value,
        cases: &[(Vec<u64>, Block)],
        default: &Block,
    ) -> Option<State> {
        let (ty, on) = (self.body.values[on], self.number(state, on));
        let found = state.facts.interval(&self.terms, on);
        let decoded = |keys: &[u64]| -> Vec<i128> {
            keys.iter()
                .map(|&key| ty.decode(key))
                .filter(|&key| Interval::point(key).within(found))
                .collect()
        };
        let mut all: Vec<i128> = cases.iter().flat_map(|(keys, _)| decoded(keys)).collect();
        all.sort_unstable();
        let mut rest = found;
        all.iter().for_each(|&key| rest.low += i128::from(key == rest.low));
        all.iter().rev().for_each(|&key| rest.high -= i128::from(key == rest.high));
        let arms: Vec<&Block> = cases.iter().map(|(_, case)| case).chain([default]).collect();
        self.branch(state, inst, &arms, |facts, terms, arm| {
            let interval = match cases.get(arm) {
                Some((keys, _)) => {
                    decoded(keys).into_iter().map(Interval::point).reduce(Interval::hull)
                }
                None => Some(rest),
            };
            facts.assume_within(terms, on, interval.ok_or(Impossible)?)
        })
    }

    fn define(&mut self, state: &mut State, value: Value, op: &Op) {
        let ty = self.body.values[value];
        let held = match op {
            Op::Load(place) => self.load(state, ty, place),
            _ => Held { drift: self.drift(state, op), number: self.compute(state, ty, op) },
        };
        let bounds = Interval::of(ty, &self.module.types);
        // A result that can't fit comes after a check that fails, though that wasn't seen.
        let fits = state.facts.bound(&self.terms, held.number, bounds).is_ok();
        let number =
            if fits { self.settle(&state.facts, held.number) } else { self.terms.unknown(bounds) };
        self.values[value] = Held { number, ..held };
        self.note_interval(state, value);
    }

    fn never_wraps(&self, state: &State, op: &Op) -> bool {
        let &Op::Binary(op, a, b) = op else { return false };
        let interval = |value| state.facts.interval(&self.terms, self.number(state, value));
        let exact = match op {
            BinaryOp::WrapAdd => interval(a).plus(interval(b)),
            BinaryOp::WrapSub => interval(a).plus(interval(b).negated()),
            BinaryOp::WrapMul => interval(a).times(interval(b)),
            _ => return false,
        };
        exact.within(Interval::of(self.body.values[a], &self.module.types))
    }

    fn drift(&self, state: &State, op: &Op) -> Option<Drift> {
        use BinaryOp::{Add, Sub, WrapAdd, WrapSub};
        let &Op::Binary(op @ (Add | Sub | WrapAdd | WrapSub), a, b) = op else { return None };
        let is_sum = matches!(op, Add | WrapAdd);
        let (a, b) = if is_sum && self.values[a].drift.is_none() { (b, a) } else { (a, b) };
        let drift = self.values[a].drift?;
        let step = state.facts.interval(&self.terms, self.values[b].number);
        let by = drift.by.plus(if is_sum { step } else { step.negated() });
        Some(Drift { by, may_wrap: drift.may_wrap || matches!(op, WrapAdd | WrapSub), ..drift })
    }

    pub fn compute(&mut self, state: &mut State, ty: Type, op: &Op) -> Number {
        let mut operands = [Number::default(); 3];
        let inputs: &[Value] = match *op {
            Op::Unary(_, a) | Op::Convert(a) | Op::BitCast(a) => &[a],
            Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Overflows(_, a, b)
            | Op::Offset(a, b) => &[a, b],
            Op::Fma(a, b, c) | Op::Select(a, b, c) => &[a, b, c],
            _ => &[],
        };
        operands
            .iter_mut()
            .zip(inputs)
            .for_each(|(slot, &value)| *slot = self.number(state, value));
        let from = inputs.first().map_or(ty, |&value| self.body.values[value]);
        let [a, b, c] = operands;
        let types = &self.module.types;
        let mut calculator = Calculator { types, terms: &mut self.terms, facts: &mut state.facts };
        let is_numeric = |ty: Type| !ty.is_float() && ty != Type::SITE;
        match *op {
            Op::Const(bits) if is_numeric(ty) => Number::constant(ty.decode(bits)),
            Op::Const(bits) if ty.is_float() => calculator.float_constant(bits, ty),
            Op::Const(_) | Op::Site(_) | Op::Function(_) => calculator.opaque(op.clone(), ty, &[]),
            Op::Unary(op, _) => calculator.unary(op, ty, a),
            Op::Binary(op, ..) => calculator.binary(op, ty, a, b),
            Op::Compare(how, ..) if is_numeric(from) => calculator.compare(how, a, b),
            Op::Compare(how, ..) if from.is_float() => calculator.compare_floats(how, a, b),
            Op::Compare(how, ..) => {
                calculator.opaque(Op::Compare(how, blank(), blank()), ty, &[a, b])
            }
            Op::Overflows(op, ..) => calculator.overflows(op, from, a, b),
            Op::Select(..) => calculator.select(a, b, c),
            Op::Convert(_) | Op::BitCast(_) if is_numeric(from) && is_numeric(ty) => {
                calculator.wrap(a, ty)
            }
            Op::Convert(_) => calculator.convert_float(from, ty, a),
            Op::BitCast(_)
                if ty.is_float()
                    && !from.is_float()
                    && let Some(bits) = a.as_constant() =>
            {
                calculator.float_constant(from.encode(bits), ty)
            }
            Op::BitCast(_) => calculator.opaque(Op::BitCast(blank()), ty, &[a]),
            Op::Fma(..) => calculator.opaque(Op::Fma(blank(), blank(), blank()), ty, &operands),
            Op::Offset(..) if b.as_constant() == Some(0) => a,
            Op::Offset(..) => calculator.opaque(Op::Offset(blank(), blank()), ty, &[a, b]),
            Op::Thread(which, axis) => self.thread(state, which, axis),
            Op::Allocate { .. } => {
                self.terms.unknown(Interval { low: 1, ..Interval::of(ty, types) })
            }
            _ => self.terms.unknown(Interval::of(ty, types)),
        }
    }

    fn thread(&mut self, state: &mut State, which: ThreadValue, axis: u8) -> Number {
        let kernel = self.function.attributes.kernel.as_ref().expect("only a kernel has threads");
        let size = i128::from(kernel.group[usize::from(axis)]);
        let most = i128::from(i64::MAX);
        let interval = match which {
            ThreadValue::GroupSize => return Number::constant(size),
            ThreadValue::Lid => Interval::new(0, size - 1),
            ThreadValue::Gid => Interval::new(0, most - 1),
            ThreadValue::GroupId => Interval::new(0, (most - 1) / size),
            ThreadValue::GridSize => Interval::new(1, most),
        };
        let types = &self.module.types;
        let mut calculator = Calculator { types, terms: &mut self.terms, facts: &mut state.facts };
        let [number, threads] = [which, ThreadValue::GridSize]
            .map(|which| calculator.opaque(Op::Thread(which, axis), Type::I64, &[]));
        calculator.bounded(number, interval);
        if which != ThreadValue::GridSize {
            state.facts.limit(&self.terms, number, threads.plus(-1));
        }
        number
    }
}
