//! Plain questions about a loop's instructions.

use super::Context;
use crate::edit::written_place;
use crate::range::{Cell, Extent, Number, writes_anywhere};
use crate::speculate::is_check;
use tine_ir::{Block, Inst, InstKind, Label, Local, Module, Place, Root, Step, Type, Value, walk};

pub(super) fn loop_body(kind: &InstKind) -> Option<&Block> {
    match kind {
        InstKind::Loop { body, .. } | InstKind::For { body, .. } => Some(body),
        _ => None,
    }
}

/// What a check tests, and the answer with which it passes.
pub(super) fn checked_condition(module: &Module, inst: &Inst) -> Option<(Value, bool)> {
    match inst.kind {
        InstKind::Check { ok, .. } => Some((ok, true)),
        InstKind::If { condition, ref then, .. } if is_check(module, inst) => {
            Some((condition, then.is_empty()))
        }
        _ => None,
    }
}

/// Whether every way out of a block leads out of the loop.
pub(super) fn leaves(block: &Block, is_inside: impl Fn(Label) -> bool) -> bool {
    if !block.last().is_some_and(|last| last.kind.is_terminator()) {
        return false;
    }
    let (mut own, mut stays) = (vec![], false);
    walk(block, &mut |inst| {
        own.extend(inst.kind.label());
        stays |= matches!(inst.kind, InstKind::Exit(to) if is_inside(to) && !own.contains(&to));
    });
    !stays
}

/// Visits a loop's instructions, but not those in arms that leave it.
pub(super) fn walk_repeated(body: &Block, visit: &mut impl FnMut(&Inst)) {
    fn enter(block: &Block, labels: &mut Vec<Label>, visit: &mut impl FnMut(&Inst)) {
        for inst in block {
            visit(inst);
            let count = labels.len();
            labels.extend(inst.kind.label());
            inst.kind.each_block(|inner| {
                if inst.kind.label().is_some() || !leaves(inner, |it| labels.contains(&it)) {
                    enter(inner, labels, visit);
                }
            });
            labels.truncate(count);
        }
    }
    enter(body, &mut vec![], visit);
}

/// In order.
pub(super) fn stored_variables(context: &Context, block: &Block) -> Vec<Local> {
    let mut locals = vec![];
    walk(block, &mut |inst| {
        locals.extend(written_place(&inst.kind).and_then(|place| context.aliases.variable(place)));
    });
    locals.sort_unstable();
    locals.dedup();
    locals
}

/// The memory that a loop may change.
pub(super) struct Writes(Vec<Extent>);

impl Writes {
    pub fn of(context: &Context, kind: &InstKind) -> Writes {
        let mut extents = vec![];
        walk_repeated(loop_body(kind).expect("it is a loop"), &mut |inst| {
            let place = written_place(&inst.kind);
            let named = place.filter(|place| context.aliases.variable(place).is_none());
            let named = named.map(|place| context.aliases.extent(place, |_| None));
            let anywhere = writes_anywhere(&inst.kind).then_some(Extent::ANYWHERE);
            for extent in named.into_iter().chain(anywhere) {
                if !extents.contains(&extent) {
                    extents.push(extent);
                }
            }
        });
        Writes(extents)
    }

    /// Whether a place can be read before the loop, and keeps that value throughout.
    pub fn spare(&self, context: &Context, place: &Place, ty: Type) -> bool {
        let is_there = match place.root {
            Root::Local(_) => true,
            Root::Global(_) => false,
            Root::Deref(address) => context.borrowed.contains(&address),
        };
        if !is_there || place.path.iter().any(|step| matches!(step, Step::Index(_))) {
            return false;
        }
        let extent = context.aliases.extent(place, |_| None);
        let mut cells = vec![Cell { extent, ty, value: Number::default() }];
        self.0.iter().for_each(|&write| context.aliases.forget(&mut cells, write));
        !cells.is_empty()
    }
}

pub(super) fn blocks(kind: &InstKind) -> Vec<&Block> {
    match kind {
        InstKind::If { then, otherwise, .. } => vec![then, otherwise],
        InstKind::Switch { cases, default, .. } => {
            cases.iter().map(|(_, case)| case).chain([default]).collect()
        }
        InstKind::Scope { body, .. } | InstKind::Loop { body, .. } | InstKind::For { body, .. } => {
            vec![body]
        }
        // The blocks of counting are rarely run.
        _ => vec![],
    }
}

pub(super) fn any(block: &Block, wanted: impl Fn(&Inst) -> bool) -> bool {
    let mut found = false;
    walk(block, &mut |inst| found |= wanted(inst));
    found
}
