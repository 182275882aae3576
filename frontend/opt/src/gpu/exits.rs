//! Leaves only exits from the innermost scope or loop, which is all that SPIR-V and C can say.
//!
//! A scope with few exits is first turned into branches where that is possible. An exit that still
//! goes further sets a flag, which is tested after each construct on its way out.

use tine_ir::{Block, Body, Builder, InstKind, Label, Local, Op, Place, Type, walk, walk_mut};

/// Each exit that becomes a branch nests what follows one deeper.
const MAX_EXITS_AS_BRANCHES: usize = 8;

pub(super) fn run(body: &mut Body) {
    remove_scopes(&mut body.block);
    let (mut b, block) = Builder::rewrite(std::mem::take(body));
    let block = Flags { flags: vec![] }.block(&mut b, block, None, &mut vec![]);
    b.append(block);
    *body = b.finish();
}

fn remove_scopes(block: &mut Block) {
    for mut inst in std::mem::take(block) {
        inst.kind.each_block_mut(remove_scopes);
        if let InstKind::Scope { label, body } = &mut inst.kind {
            if count_exits(body, *label) <= MAX_EXITS_AS_BRANCHES {
                exits_to_branches(body, *label);
            }
            if count_exits(body, *label) == 0 {
                block.append(body);
                if block.last().is_some_and(|last| last.kind.is_terminator()) {
                    break;
                }
                continue;
            }
        }
        block.push(inst);
    }
}

fn count_exits(block: &Block, label: Label) -> usize {
    let mut count = 0;
    walk(block, &mut |inst| count += usize::from(inst.kind == InstKind::Exit(label)));
    count
}

fn always_leaves(block: &Block) -> bool {
    block.last().is_some_and(|last| match &last.kind {
        InstKind::If { then, otherwise, .. } => always_leaves(then) && always_leaves(otherwise),
        kind => kind.is_terminator(),
    })
}

/// Running off the end of `block` is the same as exiting `label`.
fn exits_to_branches(block: &mut Block, label: Label) {
    let first = block.iter().position(|inst| {
        let mut found = false;
        inst.kind.each_block(|inner| found = found || count_exits(inner, label) > 0);
        found
    });
    if block.last().is_some_and(|last| last.kind == InstKind::Exit(label)) {
        block.pop();
    }
    let Some(first) = first else { return };
    let mut rest = block.split_off(first + 1);
    match &mut block[first].kind {
        InstKind::If { then, otherwise, .. } if always_leaves(then) && always_leaves(otherwise) => {
            rest.clear();
        }
        InstKind::If { then, otherwise, .. } if always_leaves(then) => otherwise.append(&mut rest),
        InstKind::If { then, otherwise, .. } if always_leaves(otherwise) => then.append(&mut rest),
        _ => {}
    }
    if !rest.is_empty() {
        return block.append(&mut rest);
    }
    match &mut block[first].kind {
        InstKind::Scope { label: inner, body }
        | InstKind::Loop { label: inner, body, .. }
        | InstKind::For { label: inner, body, .. } => walk_mut(body, &mut |inst| {
            if inst.kind == InstKind::Exit(label) {
                inst.kind = InstKind::Exit(*inner);
            }
        }),
        branches => branches.each_block_mut(|branch| exits_to_branches(branch, label)),
    }
}

struct Flags {
    /// For each enclosing construct that something leaves from deeper inside.
    flags: Vec<(Label, Local)>,
}

impl Flags {
    fn flag(&mut self, b: &mut Builder, label: Label) -> Place {
        let known = self.flags.iter().find(|(it, _)| *it == label).map(|&(_, flag)| flag);
        Place::local(known.unwrap_or_else(|| {
            let flag = b.local(Type::BOOL);
            self.flags.push((label, flag));
            flag
        }))
    }

    /// Adds to `beyond` the labels outside `innermost` that the block exits.
    fn block(
        &mut self,
        b: &mut Builder,
        block: Block,
        innermost: Option<Label>,
        beyond: &mut Vec<Label>,
    ) -> Block {
        let innermost_label = || innermost.expect("an exit is inside what it exits");
        b.open();
        for mut inst in block {
            let mut passing = vec![];
            match &mut inst.kind {
                InstKind::Scope { label, body }
                | InstKind::Loop { label, body, .. }
                | InstKind::For { label, body, .. } => {
                    *body = self.block(b, std::mem::take(body), Some(*label), &mut passing);
                    if let Some(at) = self.flags.iter().position(|(it, _)| it == label) {
                        set(b, Place::local(self.flags.remove(at).1), false);
                    }
                }
                InstKind::Exit(label) if Some(*label) != innermost => {
                    let flag = self.flag(b, *label);
                    set(b, flag, true);
                    note(beyond, std::mem::replace(label, innermost_label()));
                }
                kind => kind.each_block_mut(|inner| {
                    *inner = self.block(b, std::mem::take(inner), innermost, beyond);
                }),
            }
            b.site = inst.site;
            b.push(inst.kind);
            for label in passing {
                let flag = self.flag(b, label);
                let condition = b.op(Type::BOOL, Op::Load(flag));
                let then = b.block(|b| b.push(InstKind::Exit(innermost_label())));
                b.push(InstKind::If { condition, then, otherwise: vec![] });
                if Some(label) != innermost {
                    note(beyond, label);
                }
            }
        }
        b.close()
    }
}

fn set(b: &mut Builder, flag: Place, to: bool) {
    let value = b.int(Type::BOOL, to.into());
    b.push(InstKind::Store(flag, value));
}

fn note(labels: &mut Vec<Label>, label: Label) {
    if !labels.contains(&label) {
        labels.push(label);
    }
}
