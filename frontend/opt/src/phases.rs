//! Cuts a kernel at its barriers, so that a thread can be run one phase at a time.
//!
//! Only the constructs that hold a barrier are taken apart. Their pieces become the cases of a
//! switch, and a value that passes from one piece to another goes through a local.

use crate::edit::{contains, replace};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use tine_ir::{
    BinaryOp, Block, Body, Builder, Comparison, Inst, InstKind, Label, Local, Op, Place, Root,
    Site, Type, Value, walk, walk_mut,
};

pub(crate) struct Phase {
    /// Returns as the kernel does, or runs off its end at the next barrier.
    pub code: Block,
    /// A `U32` that says where to go on. It must start as zero.
    pub state: Local,
    /// The locals that several pieces name, `state` among them.
    pub carried: BTreeSet<Local>,
}

pub(crate) fn has_barrier(block: &Block) -> bool {
    contains(block, |kind| *kind == InstKind::Barrier)
}

pub(crate) fn holds_barrier(kind: &InstKind) -> bool {
    let mut found = *kind == InstKind::Barrier;
    kind.each_block(|inner| found = found || has_barrier(inner));
    found
}

/// The builder has the body's values, locals and labels, and no instructions yet.
pub(crate) fn split(mut body: Body) -> (Builder, Phase) {
    let is_counted = |kind: &InstKind| matches!(kind, InstKind::For { .. }) && holds_barrier(kind);
    replace(&mut body, is_counted, write_as_loop);
    let (mut b, block) = Builder::rewrite(body);
    let (state, pause, turn) = (b.local(Type::U32), b.body.new_label(), b.body.new_label());
    let mut cutter = Cutter { b, state, pause, turn, pending: vec![], ends: FxHashMap::default() };
    cutter.later(block, None);
    let mut pieces = vec![];
    while let Some((block, next)) = cutter.pending.get_mut(pieces.len()).map(std::mem::take) {
        pieces.push(cutter.piece(block, next));
    }
    let Cutter { mut b, .. } = cutter;
    carry_values(&mut b, &mut pieces);
    let carried = shared_locals(&pieces).chain([state]).collect();

    let default = pieces.pop().expect("there is a first piece");
    let cases = (0..).zip(pieces).map(|(key, piece)| (vec![key], piece)).collect();
    let body = b.block(|b| {
        let on = b.op(Type::U32, Op::Load(Place::local(state)));
        b.push(InstKind::Switch { on, cases, default });
    });
    let body = b.block(|b| b.push(InstKind::Scope { label: turn, body }));
    let code = b.block(|b| b.push(InstKind::Loop { label: pause, finite: false, body }));
    (b, Phase { code, state, carried })
}

fn write_as_loop(b: &mut Builder, kind: InstKind) {
    let InstKind::For { label, counter, start, end, inclusive, body } = kind else { return };
    let (ty, comparison) =
        (b.type_of(counter), if inclusive { Comparison::Le } else { Comparison::Lt });
    let (next, more) = (Place::local(b.local(ty)), Place::local(b.local(Type::BOOL)));
    let starts = b.compare(comparison, start, end);
    b.push(InstKind::Store(next.clone(), start));
    b.push(InstKind::Store(more.clone(), starts));
    let body = b.block(|b| {
        let condition = b.op(Type::BOOL, Op::Load(more.clone()));
        let otherwise = b.block(|b| b.push(InstKind::Exit(label)));
        b.push(InstKind::If { condition, then: vec![], otherwise });
        b.push(InstKind::Let(counter, Op::Load(next.clone())));
        let following = b.binary_with(BinaryOp::WrapAdd, counter, 1);
        let goes_on = b.compare(Comparison::Ne, if inclusive { counter } else { following }, end);
        b.push(InstKind::Store(next, following));
        b.push(InstKind::Store(more, goes_on));
        b.append(body);
    });
    b.push(InstKind::Loop { label, finite: true, body });
}

/// The piece that runs next. `None` where nothing can.
type Next = Option<u32>;

struct Cutter {
    b: Builder,
    state: Local,
    /// Leaving by it ends the phase.
    pause: Label,
    /// Leaving by it goes to the piece that `state` names.
    turn: Label,
    pending: Vec<(Block, Next)>,
    /// What follows each construct that has been taken apart.
    ends: FxHashMap<Label, Next>,
}

impl Cutter {
    fn later(&mut self, block: Block, next: Next) -> Next {
        if block.is_empty() {
            return next;
        }
        self.pending.push((block, next));
        Some(self.pending.len() as u32 - 1)
    }

    fn go_to(&mut self, next: Next, by: Label) {
        let Some(next) = next else { return self.b.push(InstKind::Unreachable) };
        let next = self.b.int(Type::U32, next.into());
        self.b.push(InstKind::Store(Place::local(self.state), next));
        self.b.push(InstKind::Exit(by));
    }

    fn piece(&mut self, block: Block, next: Next) -> Block {
        self.b.open();
        self.write(block, next);
        self.b.close()
    }

    fn write(&mut self, mut block: Block, next: Next) {
        let Some(at) = block.iter().position(|inst| holds_barrier(&inst.kind)) else {
            self.keep(block);
            return self.go_to(next, self.turn);
        };
        let after = self.later(block.split_off(at + 1), next);
        let Inst { kind, site } = block.pop().expect("it was just found");
        self.keep(block);
        self.b.site = site;
        self.ends.extend(kind.label().map(|label| (label, after)));
        match kind {
            InstKind::Barrier => self.go_to(after, self.pause),
            InstKind::Scope { body, .. } => self.write(body, after),
            InstKind::Loop { body, .. } => {
                let head = Some(self.pending.len() as u32);
                self.later(body, head);
                self.go_to(head, self.turn);
            }
            mut branches => {
                branches.each_block_mut(|arm| *arm = self.piece(std::mem::take(arm), after));
                self.b.push(branches);
            }
        }
    }

    /// Writes code that has no barrier.
    fn keep(&mut self, block: Block) {
        for Inst { mut kind, site } in block {
            kind.each_block_mut(|inner| {
                self.b.open();
                self.keep(std::mem::take(inner));
                *inner = self.b.close();
            });
            self.b.site = site;
            match kind {
                InstKind::Exit(label) if let Some(&end) = self.ends.get(&label) => {
                    self.go_to(end, self.turn);
                }
                kind => self.b.push(kind),
            }
        }
    }
}

/// Gives each piece its own copies of the values that others define.
fn carry_values(b: &mut Builder, pieces: &mut [Block]) {
    let (mut homes, mut sources) = (FxHashMap::default(), FxHashMap::default());
    for (index, piece) in pieces.iter().enumerate() {
        walk(piece, &mut |inst| {
            inst.kind.each_result(|&value| _ = homes.insert(value, index));
            if let InstKind::Let(
                value,
                op @ (Op::Const(_) | Op::Site(_) | Op::Thread(..) | Op::GroupMemory(_)),
            ) = &inst.kind
            {
                sources.insert(*value, op.clone());
            }
        });
    }
    let mut saved = FxHashMap::default();
    for (index, piece) in pieces.iter_mut().enumerate() {
        let mut copies = BTreeMap::new();
        b.open();
        walk_mut(piece, &mut |inst| {
            inst.kind.each_operand_mut(|value| {
                let (old, ty) = (*value, b.type_of(*value));
                if homes.get(&old).is_some_and(|&home| home != index) {
                    *value = *copies.entry(old).or_insert_with(|| {
                        let source = sources.entry(old).or_insert_with(|| {
                            Op::Load(Place::local(*saved.entry(old).or_insert(b.local(ty))))
                        });
                        b.op(ty, source.clone())
                    });
                }
            });
        });
        b.append(std::mem::take(piece));
        *piece = b.close();
    }
    pieces.iter_mut().for_each(|piece| save(piece, &saved));
}

fn save(block: &mut Block, saved: &FxHashMap<Value, Local>) {
    for mut inst in std::mem::take(block) {
        inst.kind.each_block_mut(|inner| save(inner, saved));
        let mut stores = vec![];
        inst.kind.each_result(|value| {
            let store = |&local| InstKind::Store(Place::local(local), *value);
            stores.extend(saved.get(value).map(store));
        });
        block.push(inst);
        block.extend(stores.into_iter().map(|kind| Inst { kind, site: Site::NONE }));
    }
}

fn shared_locals(pieces: &[Block]) -> impl Iterator<Item = Local> {
    let mut users = BTreeMap::<Local, BTreeSet<usize>>::new();
    for (index, piece) in pieces.iter().enumerate() {
        walk(piece, &mut |inst| {
            inst.kind.each_place(|place| {
                if let Root::Local(local) = place.root {
                    users.entry(local).or_default().insert(index);
                }
            });
        });
    }
    users.into_iter().filter(|(_, users)| users.len() > 1).map(|(local, _)| local)
}

/// Each array of group memory that a body names, as the type of its address.
pub(crate) fn group_memory(body: &Body) -> BTreeMap<u32, Type> {
    let mut arrays = BTreeMap::new();
    walk(&body.block, &mut |inst| {
        if let InstKind::Let(value, Op::GroupMemory(number)) = inst.kind {
            arrays.insert(number, body.values[value]);
        }
    });
    arrays
}
