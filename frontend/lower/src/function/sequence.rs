//! Sequences. One is only a plan until a `for` runs it, and then it becomes loops around the body.

use super::block::{Closure, ClosureKind};
use super::call::Caller;
use super::chosen::Chosen;
use super::env::Env;
use super::{Flow, Val, Writer};
use crate::abi::sink_of;
use std::rc::Rc;
use tine_check::def::DefId;
use tine_check::hir::{ExprId, ExprKind, PatId};
use tine_check::ty::{FnTy, Ty, TyKind};
use tine_ir::{InstKind, Place, Value};

pub enum Sequence<'p> {
    Range {
        start: Value,
        end: Value,
        inclusive: bool,
    },
    Elements {
        data: Value,
        len: Value,
    },
    Generator {
        callee: DefId,
        type_args: Vec<Ty>,
        args: Vec<Val<'p>>,
        caller: Caller<'p>,
    },
    /// A block that gives a `Seq`, with its arguments.
    Applied(Rc<Closure<'p>>, Vec<Val<'p>>),
    /// The same of a `Proc`.
    Stored {
        function: Val<'p>,
        ty: FnTy,
        args: Vec<Val<'p>>,
        caller: Caller<'p>,
    },
    Chosen(Chosen<'p>),
    /// A `catch`, which is evaluated when it is run so that it sees what the running raises.
    Caught(Env<'p>, ExprId),
}

impl<'p> Writer<'_, 'p> {
    /// Of a range or a slice.
    pub(super) fn sequence_of(&mut self, env: &Env<'p>, source: ExprId) -> Flow<Sequence<'p>> {
        let ty = self.ty(env, source);
        let TyKind::Named(def, _) = ty.kind() else {
            let (data, len) = self.value(env, source)?.slice();
            return Ok(Sequence::Elements { data, len });
        };
        let (start, end) = match &env.body()[source].kind {
            ExprKind::Construct { fields, .. } if let [(0, start), (1, end)] = fields[..] => {
                (self.operand(env, start)?, self.operand(env, end)?)
            }
            _ => {
                let range = self.value(env, source)?;
                (self.load(&range.place().field(0)), self.load(&range.place().field(1)))
            }
        };
        Ok(Sequence::Range {
            start,
            end,
            inclusive: *def == self.lowerer.program.lang().range_inclusive,
        })
    }

    pub(super) fn for_loop(
        &mut self,
        env: &Env<'p>,
        pattern: PatId,
        subject: ExprId,
        body: ExprId,
    ) -> Flow {
        let subject_ty = self.ty(env, subject);
        let mut ty = sink_of(self.lowerer.concrete(env.body()[pattern].ty, &env.frame.args));
        ty.params[0].by_mut_ref = matches!(subject_ty.kind(), TyKind::Slice { mutable: true, .. });
        self.labelled(|this, on_break| {
            let pass = ClosureKind::Pass {
                env: Env { on_break: Some(on_break), ..env.clone() },
                pattern,
                body,
            };
            this.iterate_expression(env, subject, &Closure::new(pass, ty))
        })
    }

    pub(super) fn iterate_expression(
        &mut self,
        env: &Env<'p>,
        subject: ExprId,
        sink: &Rc<Closure<'p>>,
    ) -> Flow {
        let expr = &env.body()[subject];
        if let (
            ExprKind::If { .. } | ExprKind::Match { .. } | ExprKind::Catch { .. },
            TyKind::Seq(_),
        ) = (&expr.kind, expr.ty.kind())
            && !self.may_see_changes(env, subject)
        {
            let mut run = |this: &mut Self, env: &Env<'p>, branch| {
                this.scoped(|this| this.iterate_expression(env, branch, sink))
            };
            return self.scoped(|this| this.choose(env, subject, Ty::unit(), &mut run));
        }
        let val = self.value(env, subject)?;
        self.locate(env, subject);
        self.iterate_value(&val, sink)
    }

    /// Whether it is a `match` on a variable, which the loop's body is free to change.
    fn may_see_changes(&self, env: &Env<'p>, choice: ExprId) -> bool {
        matches!(env.body()[choice].kind, ExprKind::Match { subject, .. } if self.may_change(env, subject))
    }

    fn iterate_value(&mut self, val: &Val<'p>, sink: &Rc<Closure<'p>>) -> Flow {
        match val {
            Val::Sequence(sequence) => self.iterate(sequence, sink),
            val => {
                let (data, len) = val.slice();
                self.iterate(&Sequence::Elements { data, len }, sink)
            }
        }
    }

    pub(super) fn iterate(&mut self, sequence: &Sequence<'p>, sink: &Rc<Closure<'p>>) -> Flow {
        let with_sink =
            |args: &[Val<'p>]| args.iter().cloned().chain([Val::Block(sink.clone())]).collect();
        match sequence {
            Sequence::Range { start, end, inclusive } => {
                self.count(*start, *end, *inclusive, |this, counter| {
                    this.invoke(sink, vec![Val::Scalar(counter)], None).map(drop)
                });
                Ok(())
            }
            Sequence::Elements { data, len } => {
                self.count_to(*len, |this, index| {
                    this.invoke(sink, vec![Val::Place(Place::behind(*data).at(index))], None)
                        .map(drop)
                });
                Ok(())
            }
            Sequence::Generator { callee, type_args, args, caller } => {
                self.call_now(*callee, type_args, with_sink(args), caller, None).map(drop)
            }
            Sequence::Applied(block, args) => self.invoke(block, with_sink(args), None).map(drop),
            Sequence::Stored { function, ty, args, caller } => self
                .call_stored(function.clone(), ty.clone(), with_sink(args), caller, None)
                .map(drop),
            Sequence::Chosen(chosen) => {
                self.use_chosen(chosen, |this, option| this.iterate_value(option, sink))
            }
            Sequence::Caught(env, id) => self.iterate_expression(env, *id, sink),
        }
    }

    fn count(
        &mut self,
        start: Value,
        end: Value,
        inclusive: bool,
        pass: impl FnOnce(&mut Self, Value) -> Flow,
    ) {
        let site = self.b.site;
        let (label, counter) =
            (self.b.body.new_label(), self.b.body.values.push(self.b.type_of(start)));
        let (body, _) = self.branch(|this| pass(this, counter));
        self.b.site = site;
        self.b.push(InstKind::For { label, counter, start, end, inclusive, body });
    }

    /// Writes a loop over the words below `len`.
    pub(super) fn count_to(&mut self, len: Value, pass: impl FnOnce(&mut Self, Value) -> Flow) {
        let zero = self.word(0);
        self.count(zero, len, false, pass);
    }
}
