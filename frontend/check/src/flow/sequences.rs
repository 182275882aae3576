//! A named sequence is used at most once on any path.

use super::Flow;
use crate::hir::{Arm, ExprId, ExprKind, LocalId};
use crate::ty::{Ty, TyKind};
use rustc_hash::FxHashMap;
use tine_diagnostic::{Code, Diagnostic, Span};

pub(super) fn check(flow: Flow) -> Vec<Diagnostic> {
    if !flow.body.locals.iter().any(|local| is_sequence(local.ty)) {
        return vec![];
    }
    let mut walk = Sequences {
        flow,
        used: Used::default(),
        bound_in: FxHashMap::default(),
        repeats: vec![],
        catches: 0,
        found: vec![],
    };
    flow.roots().for_each(|root| walk.visit(root));
    walk.found
}

fn is_sequence(ty: Ty) -> bool {
    matches!(ty.kind(), TyKind::Seq(_))
}

/// Where each sequence may have been used on the way here.
type Used = FxHashMap<LocalId, Span>;

struct Sequences<'a> {
    flow: Flow<'a>,
    used: Used,
    /// How many of `repeats` were open where a local was bound; none for a parameter.
    bound_in: FxHashMap<LocalId, usize>,
    /// The enclosing constructs that may run more than once, as a message names them.
    repeats: Vec<&'static str>,
    catches: usize,
    found: Vec<Diagnostic>,
}

impl Sequences<'_> {
    fn visit(&mut self, id: ExprId) {
        let body = self.flow.body;
        let flow = self.flow;
        for local in flow.patterns_of(id).into_iter().flat_map(|it| flow.bound_by(it)) {
            self.declare(local);
        }
        match &body[id].kind {
            ExprKind::Local(local) if is_sequence(body[*local].ty) => {
                self.spend(*local, body[id].span)
            }
            ExprKind::If { condition, then, otherwise } => {
                self.visit(*condition);
                let mut after = self.branch(*then);
                after.extend(match otherwise {
                    Some(otherwise) => self.branch(*otherwise),
                    None => self.used.clone(),
                });
                self.used = after;
            }
            ExprKind::Let { value, otherwise: Some(otherwise), .. } => {
                self.visit(*value);
                let after = self.branch(*otherwise);
                self.used.extend(after);
            }
            ExprKind::Match { subject, arms } => {
                self.visit(*subject);
                self.used = self.arms(arms);
            }
            ExprKind::Catch { body: tried, handlers } => {
                self.catches += 1;
                self.visit(*tried);
                self.catches -= 1;
                let mut after = self.used.clone();
                for handler in handlers {
                    let before = self.used.clone();
                    after.extend(self.arms(&handler.arms));
                    self.used = before;
                }
                self.used = after;
            }
            ExprKind::For { subject, body: pass, .. } => {
                self.visit(*subject);
                self.repeated("a loop", &[], &[*pass]);
            }
            ExprKind::While { condition, body: pass } => {
                self.repeated("a loop", &[], &[*condition, *pass])
            }
            ExprKind::Loop(pass) => self.repeated("a loop", &[], &[*pass]),
            // A `Proc` may not capture one at all, which is reported elsewhere.
            ExprKind::Lambda { params, body: inner }
                if !matches!(body[id].ty.kind(), TyKind::Block(_)) =>
            {
                let outer = (std::mem::take(&mut self.repeats), self.used.clone());
                params.iter().for_each(|&param| self.declare(param));
                self.visit(*inner);
                (self.repeats, self.used) = outer;
            }
            ExprKind::Lambda { params, body: inner } => self.repeated("a block", params, &[*inner]),
            _ => body.each_child(id, &mut |child| self.visit(child)),
        }
    }

    fn declare(&mut self, local: LocalId) {
        self.used.remove(&local);
        self.bound_in.insert(local, self.repeats.len());
    }

    fn repeated(&mut self, what: &'static str, params: &[LocalId], parts: &[ExprId]) {
        self.repeats.push(what);
        params.iter().for_each(|&param| self.declare(param));
        parts.iter().for_each(|&part| self.visit(part));
        self.repeats.pop();
    }

    /// What has been used if control takes this branch and comes out of it.
    fn branch(&mut self, id: ExprId) -> Used {
        let before = self.used.clone();
        self.visit(id);
        let after = std::mem::replace(&mut self.used, before);
        // A handler, or a `post`, may still run after a branch that never ends.
        let is_final = self.catches == 0 && self.flow.body.post.is_empty();
        if is_final && self.flow.body[id].ty == Ty::never() { Used::default() } else { after }
    }

    fn arms(&mut self, arms: &[Arm]) -> Used {
        let mut after = Used::default();
        for arm in arms {
            arm.guard.into_iter().for_each(|guard| self.visit(guard));
            after.extend(self.branch(arm.body));
        }
        after
    }

    fn spend(&mut self, local: LocalId, span: Span) {
        let name = &self.flow.body[local].name;
        let repeats = self.repeats.get(self.bound_in.get(&local).copied().unwrap_or(0));
        let error = |message| self.flow.error(Code::SequenceUsedTwice, span, message);
        let error = match (self.used.insert(local, span), repeats) {
            (Some(first), _) => error(format!("the sequence `{name}` has been used already"))
                .note("it is used here", Some(self.flow.locate(first))),
            (None, Some(what)) => {
                error(format!("the sequence `{name}` is used in {what}, which may run again"))
            }
            (None, None) => return,
        };
        self.found
            .push(error.hint("a sequence runs once: gather it with `.to_list`, or take a slice"));
    }
}
