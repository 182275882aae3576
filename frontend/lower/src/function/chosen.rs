//! Blocks and sequences that an `if` or a `match` chooses.
//!
//! The choice is made where it is written, and leaves a number. What was chosen runs later, and may
//! then need values that only its own branch defined, so those are carried out in locals.

use super::block::{Closure, ClosureKind};
use super::env::Env;
use super::sequence::Sequence;
use super::{Flow, Val, Writer};
use crate::abi::code_type;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use std::rc::Rc;
use tine_check::hir::{ExprId, ExprKind};
use tine_check::ty::{Ty, TyKind};
use tine_diagnostic::Code;
use tine_ir::{self as ir, Builder, InstKind, Op, Place, Type, Value};

pub struct Chosen<'p> {
    /// Holds the position of the option that was taken.
    which: Place,
    options: Vec<Val<'p>>,
}

impl<'p> Writer<'_, 'p> {
    pub(super) fn chosen_code(&mut self, env: &Env<'p>, id: ExprId, ty: Ty) -> Flow<Val<'p>> {
        let is_sequence = matches!(ty.kind(), TyKind::Seq(_));
        if let ExprKind::Catch { .. } = env.body()[id].kind {
            if is_sequence {
                return Ok(Val::Sequence(Rc::new(Sequence::Caught(env.clone(), id))));
            }
            let message = "a block can't be the value of a `catch`".to_owned();
            let hint = "put the `catch` inside the lambda, or around the call that takes it";
            self.lowerer.error(Code::BorrowStored, message, hint);
            return self.diverge();
        }
        self.has_chosen_code = true;
        let (which, mut options) = (Place::local(self.b.local(Type::U32)), vec![]);
        let mut take = |this: &mut Self, env: &Env<'p>, branch| {
            this.scoped_for(ty, |this| {
                let option = this.value(env, branch)?;
                this.store_int(&which, options.len() as i128);
                options.push(option);
                Ok(())
            })
        };
        self.extending(|this| this.scoped_for(ty, |this| this.choose(env, id, ty, &mut take)))?;
        let chosen = Chosen { which, options };
        Ok(match is_sequence {
            true => Val::Sequence(Rc::new(Sequence::Chosen(chosen))),
            false => Val::Block(Closure::new(ClosureKind::Chosen(chosen), code_type(ty))),
        })
    }

    /// Writes a use of every option, of which only the chosen one's will run.
    pub(super) fn use_chosen(
        &mut self,
        chosen: &Chosen<'p>,
        mut write: impl FnMut(&mut Self, &Val<'p>) -> Flow,
    ) -> Flow {
        let on = self.load(&chosen.which);
        let (mut cases, mut ends) = (vec![], false);
        for (position, option) in (0..).zip(&chosen.options) {
            let (case, falls_through) = self.branch(|this| write(this, option));
            ends |= falls_through;
            cases.push((vec![position], case));
        }
        let (_, default) = cases.pop().expect("a choice that ends has an option");
        self.b.push(InstKind::Switch { on, cases, default });
        if ends { Ok(()) } else { self.diverge() }
    }
}

/// Gives a local to each value that is used outside the block that defines it.
pub fn carry_values(body: ir::Body) -> ir::Body {
    let (mut b, block) = Builder::rewrite(body);
    let mut strays = vec![];
    find_strays(&block, &mut b.body.params.iter().copied().collect(), &mut strays);
    let mut slots = IndexMap::new();
    for value in strays {
        slots.entry(value).or_insert_with(|| {
            // An outlined block is handed the values of every option, taken or not.
            let slot = Place::local(b.local(b.type_of(value)));
            b.push(InstKind::Zero(slot.clone()));
            slot
        });
    }
    route_through(&slots, block, &mut b);
    b.finish()
}

fn find_strays(block: &ir::Block, visible: &mut FxHashSet<Value>, strays: &mut Vec<Value>) {
    for inst in block {
        inst.kind
            .each_operand(|value| strays.extend(Some(value).filter(|it| !visible.contains(it))));
        inst.kind.each_result(|&value| _ = visible.insert(value));
        inst.kind.each_block(|inner| find_strays(inner, visible, strays));
    }
    block.iter().for_each(|inst| inst.kind.each_result(|value| _ = visible.remove(value)));
}

fn route_through(slots: &IndexMap<Value, Place>, block: ir::Block, b: &mut Builder) {
    for mut inst in block {
        inst.kind.each_block_mut(|inner| {
            let old = std::mem::take(inner);
            *inner = b.block(|b| route_through(slots, old, b));
        });
        b.site = inst.site;
        inst.kind.each_operand_mut(|value| {
            if let Some(slot) = slots.get(value) {
                *value = b.op(b.type_of(*value), Op::Load(slot.clone()));
            }
        });
        let mut defined = vec![];
        inst.kind.each_result(|value| defined.extend(slots.get_key_value(value)));
        b.push(inst.kind);
        defined.into_iter().for_each(|(&value, slot)| b.push(InstKind::Store(slot.clone(), value)));
    }
}
