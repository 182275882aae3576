//! A loop as a graph: how each number in it is made from what was known before it, from counters and
//! from what the last pass left, and which comparisons hold on the way to each check.

use super::Context;
use super::formula::Input;
use super::shape::{Writes, checked_condition, leaves};
use crate::edit::address_of;
use crate::range::Interval;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use tine_ir::{
    BinaryOp, Block, Body, Comparison, Inst, InstKind, Label, Local, Op, Place, Root, Step, Type,
    UnaryOp, Value,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);
entity_impl!(Term, "t");

/// The last of a chain of facts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct FactId(u32);
entity_impl!(FactId, "fact");
pub(super) type Path = Option<FactId>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct LoopId(u32);
entity_impl!(LoopId, "loop");

#[derive(Clone)]
pub(super) enum Definition {
    Constant(i128),
    Input(Input),
    Unknown,
    /// From memory that the loop indexes or changes.
    Loaded(Value),
    Binary(BinaryOp, Term, Term),
    Convert(Term),
    Least(Term, Term),
    Greatest(Term, Term),
    /// The term, unless it is this number.
    Unless(Term, i128),
    /// Each with the path on which it is the one.
    Either([(Term, Path); 2]),
    Counter(LoopId),
    /// A variable at the start of a pass: what it was before the loop, or after the last pass.
    Head {
        of: LoopId,
        before: Term,
        after: Option<Term>,
    },
    Compare(Comparison, Term, Term),
    Overflows(BinaryOp, Term, Term),
    Not(Term),
}

pub(super) struct Entry {
    pub definition: Definition,
    pub ty: Type,
    /// What range analysis found.
    pub known: Interval,
    /// Where it is made.
    pub path: Path,
    /// It is the same throughout the outermost loop.
    pub is_invariant: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub earlier: Path,
    pub subject: Term,
    pub how: Comparison,
    pub other: Term,
    /// The facts that come from one comparison share this.
    pub origin: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Count {
    pub start: Term,
    pub end: Term,
    pub inclusive: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Repetition {
    pub count: Option<Count>,
    /// At the start and the end of a pass.
    pub start: Path,
    pub end: Path,
}

pub(super) struct Check {
    pub address: usize,
    pub condition: Term,
    pub holds: bool,
    pub path: Path,
}

#[derive(Default)]
pub(super) struct Graph {
    pub terms: PrimaryMap<Term, Entry>,
    pub facts: PrimaryMap<FactId, Fact>,
    pub loops: PrimaryMap<LoopId, Repetition>,
    pub checks: Vec<Check>,
    pub values: FxHashMap<Value, Term>,
    /// The address that each indexed place starts from.
    pub roots: FxHashMap<Root, Term>,
    /// The variables whose value at the start of a pass is read.
    pub carried: FxHashSet<Term>,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub path: Path,
    /// Those that the outermost loop changes.
    variables: BTreeMap<Local, Term>,
}

pub(super) struct Reader<'a> {
    pub graph: Graph,
    context: &'a Context<'a>,
    body: &'a Body,
    writes: Writes,
    loads: FxHashMap<Place, Term>,
    /// For each label inside the loop, what holds where it has been left by so far.
    exits: FxHashMap<Label, Option<State>>,
}

impl Graph {
    pub fn of(context: &Context, outermost: &InstKind) -> Graph {
        let writes = Writes::of(context, outermost);
        let mut reader = Reader {
            graph: Graph::default(),
            context,
            body: context.body,
            writes,
            loads: FxHashMap::default(),
            exits: FxHashMap::default(),
        };
        reader.repeat(State::default(), outermost, true);
        reader.graph
    }

    /// Makes the outermost loop count through just a stretch of its passes.
    pub fn take_stretch(&mut self, ty: Type) {
        let whole = &mut self.loops[LoopId(0)];
        let count = whole.count.take().expect("only a `for` has stretches");
        let known =
            Interval::new(self.terms[count.start].known.low, self.terms[count.end].known.high);
        let [start, end] =
            [0, 1].map(|side| self.add(Definition::Input(Input::Stretch(side)), ty, known, None));
        self.loops[LoopId(0)].count = Some(Count { start, end, inclusive: false });
    }

    pub fn facts_on(&self, path: Path) -> impl Iterator<Item = &Fact> {
        std::iter::successors(path.map(|id| &self.facts[id]), |fact| {
            fact.earlier.map(|id| &self.facts[id])
        })
    }

    fn common(&self, mut a: Path, mut b: Path) -> Path {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = later.and_then(|id| self.facts[id].earlier);
        }
        a
    }

    pub fn add(&mut self, definition: Definition, ty: Type, known: Interval, path: Path) -> Term {
        let is_invariant = |term: Term| self.terms[term].is_invariant;
        let is_invariant = match definition {
            Definition::Constant(_) | Definition::Input(_) => true,
            Definition::Binary(_, a, b)
            | Definition::Least(a, b)
            | Definition::Greatest(a, b)
            | Definition::Compare(_, a, b)
            | Definition::Overflows(_, a, b) => is_invariant(a) && is_invariant(b),
            Definition::Convert(a) | Definition::Unless(a, _) | Definition::Not(a) => {
                is_invariant(a)
            }
            _ => false,
        };
        self.terms.push(Entry { definition, ty, known, path, is_invariant })
    }

    pub fn constant(&self, term: Term) -> Option<i128> {
        match self.terms[term].definition {
            Definition::Constant(value) => Some(value),
            _ => None,
        }
    }

    fn are_same(&self, a: Term, b: Term) -> bool {
        a == b || self.constant(a).is_some_and(|value| self.constant(b) == Some(value))
    }
}

impl Reader<'_> {
    fn of_type(&self, ty: Type) -> Interval {
        Interval::of(ty, &self.context.module.types)
    }

    fn known(&self, value: Value) -> Interval {
        self.context.interval(value).unwrap_or_else(|| self.of_type(self.body.values[value]))
    }

    /// A value that has no term yet comes from before the loop.
    fn term(&mut self, value: Value) -> Term {
        if let Some(&term) = self.graph.values.get(&value) {
            return term;
        }
        let (ty, known) = (self.body.values[value], self.known(value));
        let definition = match known.as_point() {
            _ if ty.is_float() => Definition::Unknown,
            Some(number) => Definition::Constant(number),
            None => Definition::Input(Input::Value(value)),
        };
        let term = self.graph.add(definition, ty, known, None);
        self.graph.values.insert(value, term);
        term
    }

    fn read_before(&mut self, place: &Place, ty: Type) -> Term {
        let known = self.of_type(ty);
        *self.loads.entry(place.clone()).or_insert_with(|| {
            let input = Definition::Input(Input::Load(place.clone(), ty));
            self.graph.add(if ty.is_float() { Definition::Unknown } else { input }, ty, known, None)
        })
    }

    fn note_indexed(&mut self, place: &Place) {
        let Some(&Step::Index(index)) = place.path.last() else { return };
        self.term(index);
        let root = match place.root {
            Root::Deref(address) => self.term(address),
            root if self.graph.roots.contains_key(&root) => return,
            root => {
                let address = Definition::Input(Input::Address(root));
                self.graph.add(address, Type::PTR, self.of_type(Type::PTR), None)
            }
        };
        self.graph.roots.insert(place.root, root);
    }

    fn block(&mut self, mut state: State, block: &Block) -> Option<State> {
        for inst in block {
            state = self.instruction(state, inst)?;
        }
        Some(state)
    }

    /// An arm that leaves the outermost loop runs once at most, so it is passed over.
    fn arm(&mut self, state: State, block: &Block) -> Option<State> {
        let is_inside = |label| self.exits.contains_key(&label);
        if leaves(block, is_inside) { None } else { self.block(state, block) }
    }

    fn instruction(&mut self, mut state: State, inst: &Inst) -> Option<State> {
        if let Some((condition, holds)) = checked_condition(self.context.module, inst) {
            let (address, condition) = (address_of(inst), self.term(condition));
            // In a library the arm that traps may lead to a handler's place inside the loop.
            let mut stays = false;
            inst.kind.each_block(|arm| {
                stays |= !arm.is_empty() && !leaves(arm, |it| self.exits.contains_key(&it));
            });
            if !stays {
                self.graph.checks.push(Check { address, condition, holds, path: state.path });
                return Some(state);
            }
        }
        inst.kind.each_place(|place| self.note_indexed(place));
        match inst.kind {
            InstKind::Let(value, ref op) => {
                let term = self.define(&state, value, op);
                self.graph.values.insert(value, term);
            }
            InstKind::Store(ref place, value) => {
                if let Some(local) = self.context.aliases.variable(place) {
                    state.variables.insert(local, self.term(value));
                }
            }
            InstKind::If { condition, ref then, ref otherwise } => {
                return self.branch(state, condition, [then, otherwise]);
            }
            InstKind::Scope { label, ref body } => {
                self.exits.insert(label, None);
                let end = self.block(state, body);
                let exited = self.exits.remove(&label).flatten();
                return self.join(end, exited);
            }
            InstKind::Loop { .. } | InstKind::For { .. } => {
                return self.repeat(state, &inst.kind, false);
            }
            InstKind::Exit(label) => {
                let earlier = self.exits.get_mut(&label)?.take();
                let joined = self.join(earlier, Some(state));
                self.exits.insert(label, joined);
                return None;
            }
            ref other if other.is_terminator() => return None,
            ref other => {
                other.each_result(|&value| {
                    let (ty, known) = (self.body.values[value], self.known(value));
                    let term = self.graph.add(Definition::Unknown, ty, known, state.path);
                    self.graph.values.insert(value, term);
                });
                let mut entered = state.clone();
                let mut end = Some(state);
                if let InstKind::Switch { on, .. } = *other {
                    let on = self.term(on);
                    entered.path = self.doubt(entered.path, on);
                    end = None;
                }
                other.each_block(|arm| {
                    let after = self.arm(entered.clone(), arm);
                    let earlier = end.take();
                    end = self.join(earlier, after);
                });
                return end;
            }
        }
        Some(state)
    }

    fn branch(&mut self, state: State, condition: Value, arms: [&Block; 2]) -> Option<State> {
        let condition = self.term(condition);
        // Range analysis has already used an assumption.
        let is_assumption = arms
            .iter()
            .any(|arm| arm.first().is_some_and(|first| first.kind == InstKind::Unreachable));
        let [then, otherwise] = [true, false].map(|holds| {
            let mut state = state.clone();
            if !is_assumption {
                state.path = self.assume(state.path, condition, holds);
            }
            self.arm(state, arms[usize::from(!holds)])
        });
        let (Some(then), Some(otherwise)) = (&then, &otherwise) else {
            return then.or(otherwise);
        };
        Some(self.merge(then, otherwise, Some(condition)))
    }

    fn join(&mut self, a: Option<State>, b: Option<State>) -> Option<State> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.merge(&a, &b, None)),
            (a, b) => a.or(b),
        }
    }

    /// `condition` says that it is `a`.
    fn merge(&mut self, a: &State, b: &State, condition: Option<Term>) -> State {
        let mut state = State { path: self.graph.common(a.path, b.path), ..a.clone() };
        for (local, term) in &mut state.variables {
            let (ty, other) = (self.body.locals[*local].ty, b.variables.get(local).copied());
            let definition = match other {
                Some(other) if other == *term => continue,
                Some(other) => self.choice(condition, [(*term, a.path), (other, b.path)]),
                None => Definition::Unknown,
            };
            *term = self.graph.add(definition, ty, self.of_type(ty), state.path);
        }
        state
    }

    fn choice(&self, condition: Option<Term>, options: [(Term, Path); 2]) -> Definition {
        use Comparison::{Ge, Gt, Le, Lt, Ne};
        let (graph, [(a, _), (b, _)]) = (&self.graph, options);
        let Some(&Definition::Compare(how, x, y)) = condition.map(|it| &graph.terms[it].definition)
        else {
            return Definition::Either(options);
        };
        let is_straight = graph.are_same(a, x) && graph.are_same(b, y);
        let is_crossed = graph.are_same(a, y) && graph.are_same(b, x);
        match (how, graph.constant(y)) {
            (Lt | Le, _) if is_straight => Definition::Least(a, b),
            (Gt | Ge, _) if is_crossed => Definition::Least(a, b),
            (Lt | Le | Gt | Ge, _) if is_straight || is_crossed => Definition::Greatest(a, b),
            (Ne, Some(number @ ..0)) if a == x && graph.terms[a].is_invariant => {
                Definition::Unless(a, number)
            }
            _ => Definition::Either(options),
        }
    }

    fn repeat(&mut self, before: State, kind: &InstKind, is_outermost: bool) -> Option<State> {
        let (InstKind::Loop { label, body, .. } | InstKind::For { label, body, .. }) = kind else {
            unreachable!("only loops repeat")
        };
        let mut state = before.clone();
        let mut count = None;
        if let &InstKind::For { start, end, inclusive, .. } = kind {
            let (start, end) = (self.term(start), self.term(end));
            if [start, end].iter().any(|&it| !self.graph.terms[it].is_invariant) {
                let how = if inclusive { Comparison::Le } else { Comparison::Lt };
                state.path = self.relate(state.path, start, how, end);
            }
            if let Some(first) = self.graph.constant(start).filter(|_| is_outermost) {
                // Nothing matters in a loop that has no pass.
                let known = &mut self.graph.terms[end].known;
                known.low = known.low.max(first + i128::from(!inclusive)).min(known.high);
            }
            count = Some(Count { start, end, inclusive });
        }
        let of = self.graph.loops.push(Repetition { count, start: state.path, end: state.path });
        if let &InstKind::For { counter, .. } = kind {
            let (ty, known) = (self.body.values[counter], self.known(counter));
            let term = self.graph.add(Definition::Counter(of), ty, known, state.path);
            self.graph.values.insert(counter, term);
        }
        let mut heads = vec![];
        for local in super::shape::stored_variables(self.context, body) {
            let ty = self.body.locals[local].ty;
            let before = match state.variables.get(&local) {
                Some(&term) => term,
                None => self.read_before(&Place::local(local), ty),
            };
            let definition = Definition::Head { of, before, after: None };
            let head = self.graph.add(definition, ty, self.of_type(ty), state.path);
            state.variables.insert(local, head);
            heads.push((local, head));
        }
        if !is_outermost {
            self.exits.insert(*label, None);
        }
        let end = self.block(state, body);
        for (local, head) in heads {
            if let Definition::Head { after, .. } = &mut self.graph.terms[head].definition {
                *after = Some(end.as_ref().map_or(head, |end| end.variables[&local]));
            }
        }
        if let Some(end) = &end {
            self.graph.loops[of].end = end.path;
        }
        let exited = self.exits.remove(label).flatten();
        if count.is_none() || is_outermost {
            return exited;
        }
        let finished = self.join(Some(before), end);
        self.join(finished, exited)
    }

    fn define(&mut self, state: &State, value: Value, op: &Op) -> Term {
        let (ty, values) = (self.body.values[value], &self.body.values);
        let is_whole = |value: Value| values[value].range().is_some();
        let is_address = |ty: Type| ty.range().is_none() && !ty.is_float();
        let definition = match *op {
            Op::Load(ref place) => {
                let variable = self.context.aliases.variable(place);
                if let Some(&term) = variable.and_then(|local| state.variables.get(&local)) {
                    if matches!(self.graph.terms[term].definition, Definition::Head { .. }) {
                        self.graph.carried.insert(term);
                    }
                    return term;
                } else if variable.is_some() || self.writes.spare(self.context, place, ty) {
                    return self.read_before(place, ty);
                }
                Definition::Loaded(value)
            }
            Op::BitCast(from) if is_address(ty) && is_address(values[from]) => {
                return self.term(from);
            }
            Op::Compare(how, a, b) if is_whole(a) => {
                Definition::Compare(how, self.term(a), self.term(b))
            }
            _ if !is_whole(value) => Definition::Unknown,
            Op::Const(bits) => Definition::Constant(ty.decode(bits)),
            Op::Binary(op, a, b) => Definition::Binary(op, self.term(a), self.term(b)),
            Op::Overflows(op, a, b) => Definition::Overflows(op, self.term(a), self.term(b)),
            Op::Unary(UnaryOp::Not, a) if ty == Type::BOOL => Definition::Not(self.term(a)),
            Op::Convert(a) | Op::BitCast(a) if is_whole(a) => Definition::Convert(self.term(a)),
            Op::Select(condition, a, b) => {
                let condition = self.term(condition);
                let options = [(a, true), (b, false)]
                    .map(|(it, holds)| (self.term(it), self.assume(state.path, condition, holds)));
                self.choice(Some(condition), options)
            }
            _ => Definition::Unknown,
        };
        self.graph.add(definition, ty, self.known(value), state.path)
    }
}
