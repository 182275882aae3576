//! An `Atomic`, a `Locked` or a `Raw` lives in a static, and is only ever used where it lies.
//! A copy would read it with no lock, and one in a local would change without being a `var`.

use super::Flow;
use crate::def::DefId;
use crate::hir::{ExprId, ExprKind, PatKind};
use crate::ty::{Ty, TyKind};
use rustc_hash::{FxHashMap, FxHashSet};
use tine_diagnostic::{Code, Diagnostic, Span};

const CELLS: [&str; 3] = ["Atomic", "Locked", "Raw"];

pub(super) fn check(flow: Flow) -> Vec<Diagnostic> {
    let program = flow.program;
    if program.is_std(flow.def) {
        return vec![];
    }
    let mut walk = Cells { flow, known: FxHashMap::default(), found: vec![] };
    // A function that gives one builds a static's first value.
    let builds = program.is_static(flow.def) || program.is_function(flow.def);
    for root in flow.roots() {
        walk.visit(root, if builds { Role::FirstValue } else { Role::Value });
    }
    walk.found
}

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It is passed, or a part of it is chosen.
    InPlace,
    FirstValue,
    Value,
}

struct Cells<'a> {
    flow: Flow<'a>,
    known: FxHashMap<Ty, Option<DefId>>,
    found: Vec<Diagnostic>,
}

impl Cells<'_> {
    /// The kind of cell that a value of this type holds, if any.
    fn cell_in(&mut self, ty: Ty) -> Option<DefId> {
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let found = self.search(ty, &mut FxHashSet::default());
        self.known.insert(ty, found);
        found
    }

    fn search(&self, ty: Ty, seen: &mut FxHashSet<DefId>) -> Option<DefId> {
        let program = self.flow.program;
        let mut inside = match ty.unrefined().kind() {
            TyKind::Array(element, _) | TyKind::Slice { element, .. } => vec![*element],
            TyKind::Tuple(items) | TyKind::Named(_, items) => items.clone(),
            _ => return None,
        };
        if let TyKind::Named(def, _) = *ty.unrefined().kind() {
            if program.is_std(def) {
                if CELLS.contains(&program.name(def)) {
                    return Some(def);
                }
            } else if seen.insert(def) {
                let decl = &program.type_def(def).shape;
                let variants = 0..decl.variants().len().max(1) as u32;
                inside.extend(variants.flat_map(|variant| decl.fields(variant)).map(|it| it.1));
            }
        }
        inside.into_iter().find_map(|part| self.search(part, seen))
    }

    fn refuse(&mut self, cell: DefId, span: Span, problem: &str) {
        let message = format!("this `{}` {problem}", self.flow.program.name(cell));
        let hint = "keep it in a `static`, and call its methods there or pass it as a parameter";
        self.found.push(self.flow.error(Code::StaticCellCopied, span, message).hint(hint));
    }

    fn visit(&mut self, id: ExprId, role: Role) {
        use ExprKind::*;
        let body = self.flow.body;
        let expr = &body[id];
        let is_place =
            matches!(expr.kind, Local(_) | Static(_) | Field(..) | Index(..) | Slice { .. });
        let is_new = matches!(expr.kind, Call { .. } | CallValue { .. });
        let cell = self.cell_in(expr.ty).filter(|_| !expr.ty.is_borrow());
        match cell {
            Some(cell) if is_place && role != Role::InPlace => {
                return self.refuse(cell, expr.span, "can't be copied");
            }
            Some(cell) if is_new && role != Role::FirstValue => {
                return self.refuse(cell, expr.span, "is made outside a static's first value");
            }
            _ => {}
        }
        let inner = match &expr.kind {
            Field(..) | Index(..) | Slice { .. } | CallValue { .. } => Role::InPlace,
            Call { callee, type_args, args } => {
                self.check_generic_call(*callee, type_args, args);
                Role::InPlace
            }
            Lambda { body: inner, .. } if !expr.ty.is_borrow() => {
                self.check_captures(*inner, expr.span);
                Role::Value
            }
            For { pattern, subject, .. }
                if !matches!(body[*pattern].kind, PatKind::Wild | PatKind::Bind(_)) =>
            {
                if let Some(cell) = self.cell_in(body[*pattern].ty) {
                    self.refuse(cell, body[*subject].span, "can't be copied by a pattern");
                }
                Role::Value
            }
            Block(_)
            | If { .. }
            | Match { .. }
            | Tuple(_)
            | Elements(_)
            | Repeat(_)
            | Construct { .. }
                if role == Role::FirstValue && cell.is_some() =>
            {
                Role::FirstValue
            }
            Return(_) => Role::FirstValue,
            _ => Role::Value,
        };
        body.each_child(id, &mut |child| self.visit(child, inner));
    }

    /// A generic function may copy any value of a type parameter.
    fn check_generic_call(&mut self, callee: DefId, type_args: &[Ty], args: &[ExprId]) {
        let program = self.flow.program;
        let only_measures =
            program.is_std(callee) && matches!(program.name(callee), "len" | "is_empty");
        if only_measures || !type_args.iter().any(|&ty| self.cell_in(ty).is_some()) {
            return;
        }
        for &arg in args {
            let arg = &self.flow.body[arg];
            let element = if let TyKind::Seq(element) = arg.ty.kind() { *element } else { arg.ty };
            if let Some(cell) = self.cell_in(element) {
                let problem = format!("could be copied by the generic `{}`", program.name(callee));
                return self.refuse(cell, arg.span, &problem);
            }
        }
    }

    fn check_captures(&mut self, inner: ExprId, lambda: Span) {
        let body = self.flow.body;
        body.walk(inner, &mut |id| {
            if let ExprKind::Local(local) = body[id].kind
                && body[local].span.start < lambda.start
                && let Some(cell) = self.cell_in(body[local].ty)
            {
                self.refuse(cell, body[id].span, "can't be copied into a `Proc`");
            }
        });
    }
}
