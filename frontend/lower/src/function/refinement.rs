//! Refinements: checked where a value enters, and told to the optimiser where one is read.

use super::env::Env;
use super::{Flow, Val, Where, Writer};
use crate::usage;
use tine_check::def::DefId;
use tine_check::hir::{BinaryOp, ExprKind};
use tine_check::ty::{Ty, TyKind};
use tine_ir::Reason;

/// The tests at the top of a type, innermost first, with their type arguments as written.
fn refinements(mut ty: Ty) -> Vec<(DefId, &'static [Ty])> {
    let mut tests = vec![];
    while let TyKind::Refined(base, test, args) = ty.kind() {
        tests.insert(0, (*test, &args[..]));
        ty = *base;
    }
    tests
}

impl<'p> Writer<'_, 'p> {
    fn refinement_env(
        &mut self,
        test: DefId,
        args: Vec<Ty>,
        val: &Val<'p>,
        at: Where,
    ) -> Flow<Env<'p>> {
        let mut frame = self.frame(test, args, at, None)?;
        frame.caller = Some(at);
        let env = Env::new(frame);
        self.bind_local(&env, env.body().params[0], val.clone(), false);
        Ok(env)
    }

    pub(super) fn check_refinement(
        &mut self,
        test: DefId,
        args: Vec<Ty>,
        val: &Val<'p>,
        at: Where,
    ) -> Flow {
        let reason = Reason::Contract(self.lowerer.program.refinement_text(test).to_owned());
        let env = self.refinement_env(test, args, val, at)?;
        self.insist(&env, env.body().value, &mut |this, holds| {
            this.check(holds, reason.clone(), at)
        })
    }

    /// Checks a value that no caller in Tine has checked.
    pub(super) fn check_refinements(
        &mut self,
        written: Ty,
        generics: &[Ty],
        val: &Val<'p>,
        at: Where,
    ) -> Flow {
        for (test, args) in refinements(written) {
            let args = args.iter().map(|&arg| self.lowerer.concrete(arg, generics)).collect();
            self.check_refinement(test, args, val, at)?;
        }
        Ok(())
    }

    /// States the refinements of a scalar that only compare it with constants.
    pub(super) fn assume_refinements(&mut self, env: &Env<'p>, written: Ty, val: &Val<'p>) -> Flow {
        for (test, args) in refinements(written) {
            let Some(body) = self.lowerer.body(test) else { continue };
            let has_work = usage::any(body, body.value, |id| match body[id].kind {
                ExprKind::Binary(op, ..) => !matches!(
                    op,
                    BinaryOp::Eq
                        | BinaryOp::Ne
                        | BinaryOp::Lt
                        | BinaryOp::Le
                        | BinaryOp::Gt
                        | BinaryOp::Ge
                ),
                ExprKind::And(..)
                | ExprKind::Int(_)
                | ExprKind::Local(_)
                | ExprKind::Const(..)
                | ExprKind::ConstParam(_) => false,
                _ => true,
            });
            if matches!(val, Val::Scalar(_)) && !has_work {
                let (args, at) = (self.type_args(env, args), Where::Fixed(self.b.site));
                let env = self.refinement_env(test, args, val, at)?;
                self.insist(&env, body.value, &mut |this, holds| this.assume(holds))?;
            }
        }
        Ok(())
    }
}
