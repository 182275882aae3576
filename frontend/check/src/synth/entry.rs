//! What stands around `main` and each test.

use crate::def::DefId;
use crate::hir::{Arm, Body, ExprId, ExprKind, Handler, LocalId, LocalKind, PatKind};
use crate::infer::{Bound, Context};
use crate::program::Program;
use crate::ty::{Ty, TyKind};
use tine_diagnostic::Span;

pub(crate) fn entry_body(program: &Program, def: DefId, main: DefId) -> Body {
    let mut body = Body::empty();
    let span = program.name_span(def);
    let signature = &program.signature(main).ty;
    let mut status = body.call(program, main, vec![], vec![], span);
    if signature.result.unrefined() != Ty::int() {
        let success = body.int(0, span);
        status = body.block(vec![status, success], span);
    }
    let mut context = Context::new(program, def);
    body.value = report_failures(&mut context, &mut body, status, &signature.effects.fails);
    body
}

/// `status`, or 1 after printing whichever of `errors` it raises.
pub(crate) fn report_failures(
    context: &mut Context,
    body: &mut Body,
    status: ExprId,
    errors: &[Ty],
) -> ExprId {
    if errors.is_empty() {
        return status;
    }
    let (program, span) = (context.program, body[status].span);
    let handle = |&error: &Ty| {
        let local = body.add_local("_", error, LocalKind::Fixed, span);
        let shown = match context.may_hold(&Bound::new(error, program.known.show), 0) {
            true => body.read(local, span),
            false => name_of(context, body, local, span),
        };
        let type_args = vec![body[shown].ty.unrefined()];
        let report = body.call(program, program.known.report_failure, type_args, vec![shown], span);
        let failure = body.int(1, span);
        let (pattern, value) = (body.binding(local), body.block(vec![report, failure], span));
        Handler { error, arms: vec![Arm { pattern, guard: None, body: value }] }
    };
    let handlers = errors.iter().map(handle).collect();
    body.add(ExprKind::Catch { body: status, handlers }, Ty::int(), span)
}

/// For an error with no `Show`: the name of its variant, or else of its type.
fn name_of(context: &Context, body: &mut Body, error: LocalId, span: Span) -> ExprId {
    let program = context.program;
    let (ty, text) = (context.base(body[error].ty), Ty::named(program.known.str, vec![]));
    let variants = match ty.kind() {
        TyKind::Named(def, _) => program.type_def(*def).shape.variants(),
        _ => &[],
    };
    if variants.is_empty() {
        return body.add(ExprKind::Str(context.show(ty)), text, span);
    }
    let arms = (0..).zip(variants).map(|(index, variant)| Arm {
        pattern: body.add_pat(PatKind::Destructure { variant: index, fields: vec![] }, ty, span),
        guard: None,
        body: body.add(ExprKind::Str(variant.name.clone()), text, span),
    });
    let arms = arms.collect();
    let subject = body.read(error, span);
    body.add(ExprKind::Match { subject, arms }, text, span)
}
