//! Writes a function anew, with the copies of loops that have been planned.

use super::Plan;
use super::guard::Guard;
use crate::edit::{address_of, fresh_copy};
use rustc_hash::FxHashSet;
use tine_ir::{Block, Builder, Inst, InstKind, Module};

pub(super) fn rewrite(module: &mut Module, b: &mut Builder, old: &Block, plan: &Plan) {
    Rewriter { module, plan, gone: FxHashSet::default() }.block(b, old);
}

struct Rewriter<'a> {
    module: &'a mut Module,
    plan: &'a Plan,
    /// The checks that tests around this place have made.
    gone: FxHashSet<usize>,
}

/// The same instruction, around other blocks.
fn rebuilt(inst: &Inst, mut rebuild: impl FnMut(&Block) -> Block) -> Inst {
    let kind = match inst.kind {
        InstKind::If { condition, ref then, ref otherwise } => {
            InstKind::If { condition, then: rebuild(then), otherwise: rebuild(otherwise) }
        }
        InstKind::Scope { label, ref body } => InstKind::Scope { label, body: rebuild(body) },
        ref other => {
            let mut blocks = vec![];
            other.each_block(|old| blocks.push(rebuild(old)));
            let (mut kind, mut blocks) = (other.clone(), blocks.into_iter());
            kind.each_block_mut(|block| *block = blocks.next().unwrap_or_default());
            kind
        }
    };
    Inst { kind, site: inst.site }
}

pub(super) fn without(inst: &Inst, gone: &FxHashSet<usize>) -> Inst {
    rebuilt(inst, |block| {
        let kept = block.iter().filter(|inst| !gone.contains(&address_of(inst)));
        kept.map(|inst| without(inst, gone)).collect()
    })
}

impl Rewriter<'_> {
    fn block(&mut self, b: &mut Builder, block: &Block) {
        for inst in block {
            b.site = inst.site;
            let Some(hoisted) = self.plan.hoisted.get(&address_of(inst)) else {
                self.instruction(b, inst);
                continue;
            };
            let (checked, _) = fresh_copy(&mut b.body, &without(inst, &self.gone));
            self.gone.extend(hoisted.checks.iter().map(|check| check.0));
            let truths = hoisted.formulas.conjuncts(hoisted.checks.iter().map(|check| check.1));
            let (done, failed) = (b.body.new_label(), b.body.new_label());
            let body = b.block(|b| {
                let body = b.block(|b| {
                    Guard::new(self.module, b, &hoisted.formulas, failed).require(&truths);
                    self.instruction(b, inst);
                    b.site = inst.site;
                    b.push(InstKind::Exit(done));
                });
                b.push(InstKind::Scope { label: failed, body });
                b.append(vec![checked]);
            });
            b.push(InstKind::Scope { label: done, body });
        }
    }

    fn instruction(&mut self, b: &mut Builder, inst: &Inst) {
        if let Some(trial) = self.plan.trials.get(&address_of(inst)) {
            trial.write(self.module, b, inst, &self.gone);
        } else if !self.gone.contains(&address_of(inst)) {
            let new = rebuilt(inst, |old| b.block(|b| self.block(b, old)));
            b.append(vec![new]);
        }
    }
}
