//! Where `shared` and `barrier` may stand.

use super::{Roles, is_call_of};
use crate::Program;
use crate::def::DefId;
use crate::hir::{Body, ExprId, ExprKind, LocalId, LocalKind, PatKind};
use crate::ty::TyKind;
use rustc_hash::FxHashSet;
use tine_diagnostic::{Code, Diagnostic};

/// Finds the memory that threads have in common.
pub fn check(program: &Program, def: DefId, body: &Body) -> (Roles, Vec<Diagnostic>) {
    let is_written =
        |&it: &LocalId| matches!(body[it].ty.kind(), TyKind::Slice { mutable: true, .. });
    let buffers = body.params.iter().copied().filter(is_written).collect();
    let (mut roles, mut allowed) = (Roles { buffers, arrays: vec![] }, FxHashSet::default());
    if let ExprKind::Block(items) = &body[body.value].kind {
        for &item in items {
            if let ExprKind::Let { pattern, value, .. } = body[item].kind
                && is_call_of(body, value, program.known.shared)
                && let PatKind::Bind(local) = body[pattern].kind
                && body[local].kind == LocalKind::Var
            {
                roles.arrays.push(local);
                allowed.insert(value);
            }
        }
    }
    statements(program, body, body.value, &mut |id| {
        if is_call_of(body, id, program.known.barrier) {
            allowed.insert(id);
        }
    });
    let mut errors = vec![];
    body.walk(body.value, &mut |id| {
        let is_shared = is_call_of(body, id, program.known.shared);
        let (message, hint) = match allowed.contains(&id) {
            true if is_shared && !program.is_heap_free(body[id].ty) => (
                "group memory can't hold this type",
                "it holds values that use no heap and no pointer",
            ),
            true if is_shared && !super::can_be_zero(program, body[id].ty) => (
                "group memory starts as zeros, which may be no value of this type",
                "leave out refinements, and give each enum a variant whose value is 0",
            ),
            false if is_shared => (
                "group memory is declared in a kernel's outermost block",
                "write `var tile = shared[T](n)` there",
            ),
            false if is_call_of(body, id, program.known.barrier) => (
                "a barrier can't stand here",
                "make it a statement of the kernel's own body, under nothing but `if`, `match`, \
                 `while`, `loop`, or a `for` over a range or a slice",
            ),
            _ => return,
        };
        let at = program.locate(def, body[id].span);
        errors.push(Diagnostic::new(Code::BadKernel, message, at).hint(hint));
    });
    (roles, errors)
}

/// Visits the places where no value is pending and no other function is running.
fn statements(program: &Program, body: &Body, id: ExprId, visit: &mut dyn FnMut(ExprId)) {
    let inner = match &body[id].kind {
        ExprKind::Block(items) => items.clone(),
        ExprKind::If { then, otherwise, .. } => [*then].into_iter().chain(*otherwise).collect(),
        ExprKind::Match { arms, .. } => arms.iter().map(|arm| arm.body).collect(),
        ExprKind::While { body, .. } | ExprKind::Loop(body) => vec![*body],
        ExprKind::For { subject, body: inner, .. } if is_counted(program, body, *subject) => {
            vec![*inner]
        }
        _ => return visit(id),
    };
    inner.into_iter().for_each(|it| statements(program, body, it, visit));
}

fn is_counted(program: &Program, body: &Body, subject: ExprId) -> bool {
    match &body[subject].kind {
        ExprKind::ToSeq(_) => true,
        ExprKind::Call { callee, args, .. } => {
            program.is_std(*callee)
                && matches!(program.name(*callee), "rev" | "step")
                && !matches!(body[args[0]].ty.kind(), TyKind::Seq(_))
        }
        _ => false,
    }
}
