//! Removes what nothing uses. A check, a call and a loop that may never end always stay.

use crate::edit::{has_effect, replace, written_place};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use tine_ir::{Block, Body, InstKind, Local, LocalInfo, Place, Root, Value, walk, walk_mut};

/// Assumptions are branches to `Unreachable`. Once they have been used, they only cost time.
pub(crate) fn drop_assumptions(body: &mut Body) {
    let is_impossible =
        |block: &Block| block.first().is_some_and(|it| it.kind == InstKind::Unreachable);
    let wanted = |kind: &InstKind| matches!(kind, InstKind::If { then, otherwise, .. } if is_impossible(then) || is_impossible(otherwise));
    replace(body, wanted, |builder, kind| {
        if let InstKind::If { then, otherwise, .. } = kind {
            builder.append(if is_impossible(&then) { otherwise } else { then });
        }
    });
}

pub(crate) fn remove_dead_code(body: &mut Body) {
    let reads = SecondaryMap::with_capacity(body.locals.len());
    let mut sweeper = Sweeper { used: EntitySet::with_capacity(body.values.len()), reads };
    walk(&body.block, &mut |inst| each_read(&inst.kind, |local| sweeper.reads[local] += 1));
    sweeper.sweep(&mut body.block);
}

/// Taking an address counts as a read.
fn each_read(kind: &InstKind, mut visit: impl FnMut(Local)) {
    let written = written_place(kind);
    kind.each_place(|place| {
        if let Root::Local(local) = place.root
            && !written.is_some_and(|written| std::ptr::eq(written, place))
        {
            visit(local);
        }
    });
}

struct Sweeper {
    used: EntitySet<Value>,
    reads: SecondaryMap<Local, u32>,
}

impl Sweeper {
    /// Goes backwards, so that a chain of dead instructions falls in one pass.
    fn sweep(&mut self, block: &mut Block) {
        // What stays moves toward the end, over what has gone.
        let mut first_kept = block.len();
        for index in (0..block.len()).rev() {
            let kind = &mut block[index].kind;
            let is_empty = self.sweep_inside(kind);
            if self.is_dead(kind, is_empty) {
                each_read(kind, |local| self.reads[local] -= 1);
                continue;
            }
            kind.each_operand(|&value| _ = self.used.insert(value));
            first_kept -= 1;
            if first_kept != index {
                block.swap(first_kept, index);
            }
        }
        block.drain(..first_kept);
    }

    /// Gives whether its blocks are all empty.
    fn sweep_inside(&mut self, kind: &mut InstKind) -> bool {
        let mut is_empty = true;
        let mut sweep = |block: &mut Block| {
            self.sweep(block);
            is_empty &= block.is_empty();
        };
        match kind {
            InstKind::If { then, otherwise, .. } => [otherwise, then].into_iter().for_each(sweep),
            InstKind::Switch { cases, default, .. } => {
                sweep(default);
                cases.iter_mut().rev().for_each(|(_, case)| sweep(case));
            }
            _ => kind.each_block_mut(sweep),
        }
        is_empty
    }

    fn is_dead(&self, kind: &InstKind, blocks_are_empty: bool) -> bool {
        match kind {
            InstKind::Let(value, op) => !self.used.contains(*value) && !has_effect(op),
            InstKind::If { .. }
            | InstKind::Switch { .. }
            | InstKind::Scope { .. }
            | InstKind::For { .. } => blocks_are_empty,
            InstKind::Copy { to, from } if to == from => true,
            _ => {
                matches!(written_place(kind), Some(&Place { root: Root::Local(local), .. }) if self.reads[local] == 0)
            }
        }
    }
}

/// Numbers values, locals and labels in order of appearance, and drops those that don't appear.
pub(crate) fn renumber(body: &mut Body) {
    let (old_values, mut old_locals) =
        (std::mem::take(&mut body.values), std::mem::take(&mut body.locals));
    let (mut values, mut locals, mut labels) =
        (SecondaryMap::new(), SecondaryMap::new(), SecondaryMap::new());
    values.resize(old_values.len());
    locals.resize(old_locals.len());
    let (mut new_values, mut new_locals, mut new_labels) =
        (PrimaryMap::with_capacity(old_values.len()), PrimaryMap::new(), PrimaryMap::new());
    let mut rename = |value: &mut Value| {
        let old = *value;
        *value = *Option::get_or_insert_with(&mut values[old], || new_values.push(old_values[old]));
    };
    body.params.iter_mut().for_each(&mut rename);
    walk_mut(&mut body.block, &mut |inst| {
        inst.kind.each_operand_mut(&mut rename);
        inst.kind.each_result_mut(&mut rename);
        inst.kind.each_place_mut(|place| {
            if let Root::Local(local) = &mut place.root {
                let old = *local;
                *local = *Option::get_or_insert_with(&mut locals[old], || {
                    let LocalInfo { ty, name } = &mut old_locals[old];
                    new_locals.push(LocalInfo { ty: *ty, name: name.take() })
                });
            }
        });
        if let Some(label) = crate::edit::label_mut(&mut inst.kind) {
            *label = *Option::get_or_insert_with(&mut labels[*label], || new_labels.push(()));
        }
    });
    (body.values, body.locals, body.label_count) =
        (new_values, new_locals, new_labels.len() as u32);
}
