//! Removes retains, with the releases that undo them.
//!
//! A cell that is retained has an owner already, and keeps it for as long as nothing is released. So a
//! retain can be put off until something releases a cell or looks at a count. If on every path a
//! release of the same cell comes first, neither is needed. Paths are kept apart by the retains that
//! they have put off, so that testing a flag or an `Opt` tells which were made.

mod holders;
mod state;

use crate::call_graph::direct_callee;
use crate::edit::{address_of, contains, has_effect, size};
use crate::remarks::{self, Event};
use cranelift_entity::EntitySet;
use holders::Holders;
use rustc_hash::FxHashMap;
use state::{CELLS, Key, Numbers, State, ZERO, split_by};
use tine_ir::{Block, Body, FuncId, Function, Inst, InstKind, Label, Module, Op, Value, walk};

// These keep the time taken in proportion to a function's size.
const MAX_PENDING: usize = 12;
const MAX_STATES: usize = 8;
const STEPS_PER_INSTRUCTION: usize = 100;

/// Whether it may release a cell or look at a count, or let another thread do so. `is_quiet` says
/// which functions never do.
pub(crate) fn needs_counts(kind: &InstKind, is_quiet: impl Fn(FuncId) -> bool) -> bool {
    match kind {
        // The allocator touches no cell that has an owner, and if it fails nothing is released.
        InstKind::Let(_, Op::Allocate { .. }) | InstKind::Retain(_) => false,
        InstKind::MoveElements { .. } => false,
        InstKind::Let(_, op) => has_effect(op) || matches!(op, Op::IsUnique(_)),
        InstKind::Call { .. } => !direct_callee(kind).is_some_and(is_quiet),
        InstKind::Unshare { .. } => true,
        other => crate::range::writes_anywhere(other),
    }
}

/// Gives whether anything changed. Nothing in a `quiet` function [`needs_counts`].
pub(crate) fn elide_counts(
    module: &Module,
    function: &Function,
    body: &mut Body,
    quiet: &EntitySet<FuncId>,
) -> bool {
    if !contains(&body.block, |kind| matches!(kind, InstKind::Retain(_)))
        || !contains(&body.block, |kind| matches!(kind, InstKind::Release { .. }))
    {
        return false;
    }
    let mut positions = FxHashMap::default();
    walk(&body.block, &mut |inst| {
        if counted_cell(&inst.kind).is_some() {
            positions.insert(address_of(inst), positions.len());
        }
    });
    let mut pairer = Pairer {
        holders: Holders::of(module, body),
        quiet,
        groups: (0..positions.len()).map(|leader| Group { leader, ..Group::default() }).collect(),
        positions,
        exits: FxHashMap::default(),
        is_settled: false,
        steps_left: STEPS_PER_INSTRUCTION * size(&body.block),
    };
    // What turns out to be needed may part a pair that was passed earlier.
    while !std::mem::replace(&mut pairer.is_settled, true) {
        if pairer.block(vec![State::default()], &body.block).is_none() {
            return false;
        }
    }
    let mut needless = std::mem::take(&mut pairer.positions);
    needless.retain(|_, position| {
        let group = pairer.group(*position);
        group.is_paired && !group.is_needed
    });
    remove(function, &mut body.block, &|inst| needless.contains_key(&address_of(inst)));
    !needless.is_empty()
}

fn counted_cell(kind: &InstKind) -> Option<Value> {
    match *kind {
        InstKind::Retain(cell)
        | InstKind::Release { cell, .. }
        | InstKind::Let(_, Op::IsUnique(cell)) => Some(cell),
        _ => None,
    }
}

fn remove(function: &Function, block: &mut Block, is_needless: &impl Fn(&Inst) -> bool) {
    let found: Vec<_> = block.iter().map(is_needless).collect();
    let mut found = found.into_iter();
    block.retain_mut(|inst| {
        if found.next() == Some(false) {
            inst.kind.each_block_mut(|inner| remove(function, inner, is_needless));
            return true;
        }
        match &mut inst.kind {
            // The retain gave it a second owner.
            InstKind::Let(_, op) => *op = Op::Const(0),
            InstKind::Retain(_) => remarks::note(function, inst.site, || Event::CountElided),
            _ => {}
        }
        matches!(inst.kind, InstKind::Let(..))
    });
}

/// Instructions that stay or go together. Each has an entry, and the leader's speaks for all.
#[derive(Clone, Copy, Default)]
struct Group {
    leader: usize,
    is_paired: bool,
    is_needed: bool,
}

/// There are none where no path leads.
type States = Vec<State>;

struct Pairer<'a> {
    holders: Holders<'a>,
    quiet: &'a EntitySet<FuncId>,
    /// Of the instructions that count, each by its address.
    positions: FxHashMap<usize, usize>,
    groups: Vec<Group>,
    exits: FxHashMap<Label, States>,
    is_settled: bool,
    steps_left: usize,
}

impl Pairer<'_> {
    fn group(&mut self, mut position: usize) -> &mut Group {
        while self.groups[position].leader != position {
            let further = self.groups[self.groups[position].leader].leader;
            self.groups[position].leader = further;
            position = further;
        }
        &mut self.groups[position]
    }

    fn keep(&mut self, position: usize) {
        self.is_settled &= std::mem::replace(&mut self.group(position).is_needed, true);
    }

    fn pair(&mut self, retain: usize, other: usize) {
        let leader = self.group(retain).leader;
        if self.groups[leader].is_needed {
            self.keep(other);
        }
        self.group(other).leader = leader;
        self.groups[leader].is_paired = true;
    }

    fn keep_pending(&mut self, state: &mut State) {
        std::mem::take(&mut state.pending).into_iter().for_each(|it| self.keep(it.0));
    }

    /// Gives whether `states` changed.
    fn merge(&mut self, states: &mut States, more: States) -> bool {
        let mut changed = false;
        for mut state in more {
            let is_full = states.len() >= MAX_STATES;
            if is_full && !states.iter().any(|it| it.is_like(&state)) {
                self.keep_pending(&mut state);
            }
            let suits =
                |it: &State| it.is_like(&state) && (is_full || !it.chooses_otherwise(&state));
            if let Some(like) = states.iter_mut().find(|it| suits(it)) {
                let joined = like.join(&state);
                changed |= *like != joined;
                *like = joined;
            } else {
                states.push(state);
                changed = true;
            }
        }
        changed
    }

    /// `None` if it has taken too long.
    fn block(&mut self, mut states: States, block: &Block) -> Option<States> {
        for inst in block {
            if states.is_empty() {
                break;
            }
            self.steps_left = self.steps_left.checked_sub(states.len())?;
            states.iter_mut().for_each(|state| self.holders.follow(state, &inst.kind));
            states = self.instruction(states, inst)?;
        }
        Some(states)
    }

    fn instruction(&mut self, mut states: States, inst: &Inst) -> Option<States> {
        let mut after = vec![];
        match &inst.kind {
            kind if let Some(cell) = counted_cell(kind) => {
                let (position, mut real) = (self.positions[&address_of(inst)], vec![]);
                for mut state in states {
                    if self.count(&mut state, kind, cell, position) {
                        self.merge(&mut real, vec![state.clone()]);
                    }
                    self.merge(&mut after, vec![state]);
                }
                if let InstKind::Release { last, .. } = kind {
                    let destroyed = self.block(real, last)?;
                    self.merge(&mut after, destroyed);
                }
            }
            InstKind::If { condition, then, otherwise } => {
                return self.branch(&states, *condition, [(!ZERO, then), (ZERO, otherwise)]);
            }
            InstKind::Switch { on, cases, default } => {
                let rest = split_by(cases.iter().flat_map(|case| case.0.iter().copied()))[1];
                let cases = cases.iter().map(|it| (split_by(it.0.iter().copied())[0], &it.1));
                return self.branch(&states, *on, cases.chain([(rest, default)]));
            }
            InstKind::Guaranteed { body, .. } => return self.block(states, body),
            InstKind::Scope { body, .. } => after = self.block(states, body)?,
            InstKind::Loop { body, .. } | InstKind::For { body, .. } => {
                states.iter_mut().for_each(|state| *state = state.join(state));
                loop {
                    let mut end = self.block(states.clone(), body)?;
                    end.iter_mut().for_each(|state| self.holders.follow(state, &inst.kind));
                    if !self.merge(&mut states, end) {
                        break;
                    }
                }
                if matches!(inst.kind, InstKind::For { .. }) {
                    after = states;
                }
            }
            InstKind::Exit(label) => {
                let mut exited = self.exits.remove(label).unwrap_or_default();
                self.merge(&mut exited, states);
                self.exits.insert(*label, exited);
            }
            InstKind::Return(_) => states.iter_mut().for_each(|state| self.keep_pending(state)),
            InstKind::Trap { .. } | InstKind::Unreachable => {}
            kind if needs_counts(kind, |callee| self.quiet.contains(callee)) => {
                states.iter_mut().for_each(|state| self.keep_pending(state));
                self.merge(&mut after, states);
                if let InstKind::Unshare { copy, .. } = kind {
                    let copied = self.block(after.clone(), copy)?;
                    self.merge(&mut after, copied);
                }
            }
            _ => after = states,
        }
        if let Some(exited) = inst.kind.label().and_then(|label| self.exits.remove(&label)) {
            self.merge(&mut after, exited);
        }
        Some(after)
    }

    fn branch<'b>(
        &mut self,
        states: &States,
        on: Value,
        arms: impl IntoIterator<Item = (Numbers, &'b Block)>,
    ) -> Option<States> {
        let mut after = vec![];
        for (numbers, arm) in arms {
            let mut entered = states.clone();
            entered.retain_mut(|state| self.holders.assume(state, on, numbers));
            let end = self.block(entered, arm)?;
            self.merge(&mut after, end);
        }
        Some(after)
    }

    /// Gives whether it needs the true counts.
    fn count(&mut self, state: &mut State, kind: &InstKind, cell: Value, position: usize) -> bool {
        let cell = state.symbol(Key::Value(cell));
        if state.numbers(cell) == ZERO {
            return false;
        }
        let is_needed = self.group(position).is_needed;
        if let InstKind::Retain(_) = kind {
            if !state.assume(cell, CELLS) || state.pending.len() == MAX_PENDING {
                self.keep(position);
            } else if !is_needed {
                let at = state.pending.partition_point(|it| it.0 <= position);
                state.pending.insert(at, (position, cell));
            }
            return false;
        }
        let Some(at) = state.pending.iter().rposition(|it| it.1 == cell && !is_needed) else {
            self.keep(position);
            self.keep_pending(state);
            return true;
        };
        self.pair(state.pending[at].0, position);
        if let InstKind::Let(answer, _) = *kind {
            self.holders.assume(state, answer, ZERO);
        } else {
            state.pending.remove(at);
        }
        false
    }
}
