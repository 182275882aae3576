//! Gives one piece of stack to locals whose lifetimes are apart, as members of a union.
//!
//! A local whose last use is to be copied needs no copy: it becomes the local that starts there, or
//! the function's result.

use crate::call_graph::direct_callee;
use crate::dead_code::renumber;
use crate::edit::written_place;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use tine_ir::{
    Access, Block, Body, FuncId, InstKind, Local, LocalInfo, Module, Op, Param, Root, Step, Type,
    TypeKind, Value, walk, walk_mut,
};

/// A function's parameter, by its index.
type Parameter = (FuncId, usize);

/// A smaller result is as cheap to copy.
const LEAST_BUILT_IN_PLACE: u64 = 64;

/// Locals of fewer than `least_bytes` are left alone: a back end may yet put them in registers.
pub(crate) fn share_stack(module: &mut Module, least_bytes: u64) {
    let mut kept = None;
    for id in module.functions.keys() {
        let Some(body) = &module.functions[id].body else { continue };
        let is_large = |ty| !module.types.is_scalar(ty) && module.types.size(ty) >= least_bytes;
        let params = body.params.iter().zip(&module.functions[id].signature.params);
        let is_result = |param: &Param| {
            let size = module.types.pointee(param.ty).map(|ty| module.types.size(ty));
            param.access == Access::Out && size >= Some(LEAST_BUILT_IN_PLACE)
        };
        let results: Vec<Value> = params.filter(|it| is_result(it.1)).map(|it| *it.0).collect();
        if body.locals.values().filter(|local| is_large(local.ty)).count() + results.len() < 2 {
            continue;
        }
        let mut lives =
            lifetimes(module, body, kept.get_or_insert_with(|| kept_parameters(module)));
        lives.retain(|life| is_large(body.locals[life.local].ty));
        let heirs = follow_moves(body, &mut lives, &results);
        let slots = assign_slots(lives, |local| module.types.size(body.locals[local].ty));
        if let Some(mut body) = module.functions[id].body.take() {
            merge(module, &mut body, slots, &heirs);
            module.functions[id].body = Some(body);
        }
    }
}

/// How an instruction uses an address that it is given.
enum Use {
    /// Only while it runs.
    Passing,
    /// To make this other address.
    Deriving(Value),
    Lending(Parameter),
    /// It may be used at any later time.
    Keeping,
}

fn each_use(kind: &InstKind, mut visit: impl FnMut(Value, Use)) {
    match (kind, direct_callee(kind)) {
        (InstKind::Call { args, .. }, Some(callee)) => {
            args.iter()
                .enumerate()
                .for_each(|(index, &arg)| visit(arg, Use::Lending((callee, index))));
        }
        (InstKind::Let(result, Op::Address(_) | Op::Elements(..)), _) => {
            kind.each_operand(|&value| visit(value, Use::Deriving(*result)));
        }
        (InstKind::Let(_, Op::Load(_)), _)
        | (
            InstKind::Store(..)
            | InstKind::Copy { .. }
            | InstKind::Zero(_)
            | InstKind::Unshare { .. },
            _,
        )
        | (InstKind::MoveElements { .. } | InstKind::Check { .. } | InstKind::Trap { .. }, _) => {
            kind.each_operand(|&value| visit(value, Use::Passing));
            if let InstKind::Store(_, value) = *kind {
                visit(value, Use::Keeping);
            }
        }
        _ => kind.each_operand(|&value| visit(value, Use::Keeping)),
    }
}

/// The parameters whose addresses may outlive a call, as a raw pointer perhaps.
fn kept_parameters(module: &Module) -> FxHashSet<Parameter> {
    let (mut pending, mut lenders) = (vec![], FxHashMap::<Parameter, Vec<Parameter>>::default());
    for (id, function) in &module.functions {
        let Some(body) = function.body.as_ref().filter(|_| !function.attributes.naked) else {
            pending.extend((0..function.signature.params.len()).map(|index| (id, index)));
            continue;
        };
        let mut sources = SecondaryMap::<Value, Option<usize>>::new();
        for (index, &param) in body.params.iter().enumerate() {
            sources[param] = module.types.pointee(body.values[param]).map(|_| index);
        }
        walk(&body.block, &mut |inst| {
            each_use(&inst.kind, |value, how| match (sources[value], how) {
                (None, _) | (_, Use::Passing) => {}
                (source, Use::Deriving(other)) => sources[other] = source,
                (Some(index), Use::Lending(to)) => lenders.entry(to).or_default().push((id, index)),
                (Some(index), Use::Keeping) => pending.push((id, index)),
            });
        });
    }
    let mut kept = FxHashSet::default();
    while let Some(parameter) = pending.pop() {
        if kept.insert(parameter) {
            pending.extend(lenders.remove(&parameter).unwrap_or_default());
        }
    }
    kept
}

/// Positions count instructions in order.
#[derive(Clone, Copy)]
struct Life {
    local: Local,
    start: u32,
    end: u32,
    /// If its first use sets all of it: the block that does so, as an index into `Lives::spans`.
    set_in: Option<usize>,
    /// The outermost loops around its first and its last use, likewise.
    loops: [Option<usize>; 2],
    /// The innermost loop around its first use.
    home_loop: Option<usize>,
    /// The last use is in a loop within `home_loop`, and this is the outermost such.
    repeated_in: Option<usize>,
}

struct Lives<'a> {
    module: &'a Module,
    kept: &'a FxHashSet<Parameter>,
    lives: SecondaryMap<Local, Option<Life>>,
    /// The local that each address lies in, and whether it is that of the whole.
    sources: SecondaryMap<Value, Option<(Local, bool)>>,
    /// Each block's first and last position.
    spans: Vec<(u32, u32)>,
    open_loops: Vec<usize>,
    position: u32,
}

fn lifetimes(module: &Module, body: &Body, kept: &FxHashSet<Parameter>) -> Vec<Life> {
    let (lives, sources) = (SecondaryMap::new(), SecondaryMap::new());
    let mut found =
        Lives { module, kept, lives, sources, spans: vec![], open_loops: vec![], position: 0 };
    found.block(&body.block, false);
    let spans = &found.spans;
    let widen = |mut life: Life| {
        // Unless it is set anew in each pass, it may carry something round any loop that uses it.
        let is_fresh = life.set_in.is_some_and(|block| life.end <= spans[block].1);
        let loops = if is_fresh { [None, life.repeated_in] } else { life.loops };
        for (start, end) in loops.into_iter().flatten().map(|index| spans[index]) {
            (life.start, life.end) = (life.start.min(start), life.end.max(end));
        }
        life
    };
    found.lives.values().flatten().copied().map(widen).collect()
}

impl Lives<'_> {
    fn block(&mut self, block: &Block, is_loop: bool) {
        let index = self.spans.len();
        self.spans.push((self.position, 0));
        self.open_loops.extend(is_loop.then_some(index));
        for inst in block {
            self.position += 1;
            self.instruction(&inst.kind, index);
            let is_loop = matches!(inst.kind, InstKind::Loop { .. } | InstKind::For { .. });
            inst.kind.each_block(|inner| self.block(inner, is_loop));
        }
        self.open_loops.pop_if(|_| is_loop);
        self.spans[index].1 = self.position;
    }

    fn instruction(&mut self, kind: &InstKind, block: usize) {
        let written = written_place(kind);
        kind.each_place(|place| {
            let Root::Local(local) = place.root else { return };
            match *kind {
                InstKind::Let(address, Op::Address(_) | Op::Elements(..)) => {
                    let is_whole =
                        place.path.is_empty() && matches!(kind, InstKind::Let(_, Op::Address(_)));
                    self.sources[address] = Some((local, is_whole));
                }
                _ => self.touch(
                    local,
                    (written == Some(place) && place.path.is_empty()).then_some(block),
                ),
            }
        });
        each_use(kind, |value, how| {
            let Some((local, is_whole)) = self.sources[value] else { return };
            let (is_kept, sets) = match how {
                Use::Deriving(other) => return self.sources[other] = Some((local, false)),
                Use::Passing => (false, false),
                Use::Keeping => (true, false),
                Use::Lending(to) => match self.module.functions[to.0].signature.params.get(to.1) {
                    Some(param) => {
                        (self.kept.contains(&to), is_whole && param.access == Access::Out)
                    }
                    None => (true, false),
                },
            };
            self.touch(local, sets.then_some(block));
            if let Some(life) = self.lives[local].as_mut().filter(|_| is_kept) {
                life.end = u32::MAX;
            }
        });
    }

    fn touch(&mut self, local: Local, set_in: Option<usize>) {
        let (outermost, position) = (self.open_loops.first().copied(), self.position);
        let life = self.lives[local].get_or_insert(Life {
            local,
            start: position,
            end: position,
            set_in,
            loops: [outermost; 2],
            home_loop: self.open_loops.last().copied(),
            repeated_in: None,
        });
        life.end = life.end.max(position);
        life.loops[1] = outermost;
        life.repeated_in =
            self.open_loops.iter().copied().find(|&open| Some(open) > life.home_loop);
    }
}

/// Joins each life that ends with a copy to the one that starts with it, and gives what each local
/// that has gone has become.
fn follow_moves(body: &Body, lives: &mut Vec<Life>, results: &[Value]) -> FxHashMap<Local, Root> {
    let (mut position, mut copies, mut uses) = (0, vec![], vec![0; results.len()]);
    walk(&body.block, &mut |inst| {
        position += 1;
        inst.kind.each_operand(|value| {
            results.iter().position(|it| it == value).inspect(|&index| uses[index] += 1);
        });
        if let InstKind::Copy { to, from } = &inst.kind
            && let (Root::Local(source), [], []) = (from.root, &from.path[..], &to.path[..])
        {
            copies.push((position, source, to.root));
        }
    });
    let mut heirs = FxHashMap::default();
    if copies.is_empty() {
        return heirs;
    }
    let mut by_local: FxHashMap<Local, Life> = lives.iter().map(|it| (it.local, *it)).collect();
    for (position, source, to) in copies {
        let Some(&ended) = by_local.get(&source).filter(|it| it.end == position) else { continue };
        match to {
            Root::Local(heir)
                if heir != source
                    && let Some(life) =
                        by_local.get_mut(&heir).filter(|it| it.start == position) =>
            {
                life.start = ended.start;
            }
            Root::Deref(to) if results.iter().zip(&uses).any(|it| it == (&to, &1)) => {}
            _ => continue,
        }
        by_local.remove(&source);
        heirs.insert(source, to);
    }
    *lives = lives.iter().filter_map(|life| by_local.get(&life.local).copied()).collect();
    heirs
}

/// The locals of each slot. Each takes the smallest free slot that holds it, or else the largest.
fn assign_slots(mut lives: Vec<Life>, size: impl Fn(Local) -> u64) -> Vec<Vec<Local>> {
    lives.sort_by_key(|life| life.start);
    let (mut slots, mut free, mut taken) =
        (Vec::<Vec<Local>>::new(), BTreeSet::new(), BinaryHeap::new());
    for Life { local, start, end, .. } in lives {
        while let Some(&Reverse((until, slot))) = taken.peek()
            && until < start
        {
            taken.pop();
            free.insert(slot);
        }
        let found = free.range((size(local), 0)..).next().or(free.last()).copied();
        let (bytes, index) = found.unwrap_or_else(|| {
            slots.push(vec![]);
            (0, slots.len() - 1)
        });
        free.remove(&(bytes, index));
        slots[index].push(local);
        taken.push(Reverse((end, (bytes.max(size(local)), index))));
    }
    slots
}

fn merge(
    module: &mut Module,
    body: &mut Body,
    slots: Vec<Vec<Local>>,
    heirs: &FxHashMap<Local, Root>,
) {
    let mut homes = FxHashMap::default();
    for locals in slots.into_iter().filter(|locals| locals.len() > 1) {
        let members: BTreeSet<Type> = locals.iter().map(|&local| body.locals[local].ty).collect();
        let members = Vec::from_iter(members);
        let ty = if let [only] = members[..] {
            only
        } else {
            module.types.intern(TypeKind::Union(members.clone()))
        };
        let slot = body.locals.push(LocalInfo { ty, name: None });
        for local in locals {
            let member =
                members.binary_search(&body.locals[local].ty).ok().filter(|_| members.len() > 1);
            homes.insert(local, (slot, member.map(|member| Step::Field(member as u32))));
        }
    }
    walk_mut(&mut body.block, &mut |inst| {
        inst.kind.each_place_mut(|place| {
            while let Root::Local(local) = place.root
                && let Some(&heir) = heirs.get(&local)
            {
                place.root = heir;
            }
            if let Root::Local(local) = place.root
                && let Some(&(slot, member)) = homes.get(&local)
            {
                place.root = Root::Local(slot);
                place.path.splice(..0, member);
            }
        });
    });
    renumber(body);
}
