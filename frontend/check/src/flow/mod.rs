//! The checks that need a whole typed body: patterns, borrows, and values with special rules.

mod borrows;
mod cells;
mod coverage;
mod fields;
mod loan;
mod patterns;
mod sequences;

use crate::def::DefId;
use crate::hir::{Arm, Body, ExprId, ExprKind, LocalId, PatId, PatKind};
use crate::program::Program;
use crate::ty::Ty;
use tine_diagnostic::{Code, Diagnostic, Location, Span};

pub fn check(program: &Program, def: DefId, body: &Body) -> Vec<Diagnostic> {
    let flow = Flow { program, def, body };
    let mut found = patterns::check(flow);
    found.extend(borrows::check(flow));
    found.extend(sequences::check(flow));
    found.extend(fields::check(flow));
    found.extend(cells::check(flow));
    found.sort_by_key(|it| (it.at.bytes.start, it.code.as_str()));
    // The arms of a `catch` may stand in the body more than once.
    found.dedup_by(|later, first| later.at == first.at && later.code == first.code);
    found
}

/// Whether some arm takes every value of `ty`.
pub fn covers(program: &Program, body: &Body, arms: &[Arm], ty: Ty) -> bool {
    let rows = arms.iter().map(|arm| (arm.pattern, arm.guard.is_some()));
    ty == Ty::never() || coverage::of(program, body, rows).is_some_and(|it| it.missing.is_empty())
}

#[derive(Clone, Copy)]
struct Flow<'a> {
    program: &'a Program,
    def: DefId,
    body: &'a Body,
}

impl<'a> Flow<'a> {
    fn locate(self, span: Span) -> Location {
        self.program.locate(self.def, span)
    }

    fn error(self, code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, message, self.locate(span))
    }

    /// The expressions that no other holds, in the order that they run.
    fn roots(self) -> impl Iterator<Item = ExprId> + use<'a> {
        let body = self.body;
        let grid = body.grid.iter().flat_map(|grid| grid.threads.iter().copied());
        let (pre, post) = (body.pre.iter().map(|it| it.test), body.post.iter().map(|it| it.test));
        pre.chain(grid).chain([body.value]).chain(post)
    }

    fn walk(self, visit: &mut dyn FnMut(ExprId)) {
        self.roots().for_each(|root| self.body.walk(root, visit));
    }

    /// The patterns of an expression that binds or tests a value.
    fn patterns_of(self, id: ExprId) -> Vec<PatId> {
        match &self.body[id].kind {
            ExprKind::Let { pattern, .. } | ExprKind::For { pattern, .. } => vec![*pattern],
            ExprKind::Is(_, pattern) => vec![*pattern],
            ExprKind::Match { arms, .. } => arms.iter().map(|arm| arm.pattern).collect(),
            ExprKind::Catch { handlers, .. } => {
                handlers.iter().flat_map(|it| &it.arms).map(|arm| arm.pattern).collect()
            }
            _ => vec![],
        }
    }

    fn bound_by(self, pattern: PatId) -> Vec<LocalId> {
        let mut locals = vec![];
        self.body.walk_pattern(pattern, &mut |pattern| {
            if let PatKind::Bind(local) = pattern.kind {
                locals.push(local);
            }
        });
        locals
    }
}
