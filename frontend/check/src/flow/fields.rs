//! Fields that can't be borrowed, because they have no usable address, or can't be changed.

use super::Flow;
use super::borrows::is_mutable_slice;
use crate::def::Shape;
use crate::hir::{ExprId, ExprKind, LocalKind, PatId, PatKind};
use crate::ty::{IntTy, Ty, TyKind};
use tine_diagnostic::{Code, Diagnostic, Span};

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Assign,
    Borrow,
    BorrowMut,
}

pub(super) fn check(flow: Flow) -> Vec<Diagnostic> {
    let body = flow.body;
    let mut found = vec![];
    flow.walk(&mut |id| {
        let expr = &body[id];
        let (place, how) = match expr.kind {
            ExprKind::Assign { place, .. } => (place, Use::Assign),
            ExprKind::BorrowMut(place) => (place, Use::BorrowMut),
            ExprKind::Slice { base, .. } if is_mutable_slice(expr.ty) => (base, Use::BorrowMut),
            // Bytes are aligned wherever they are.
            ExprKind::Slice { base, .. } if !is_byte_array(body[base].ty) => (base, Use::Borrow),
            _ => {
                for pattern in flow.patterns_of(id) {
                    found.extend(flow.bound_in_place(pattern));
                }
                return;
            }
        };
        found.extend(
            flow.owners(place).find_map(|owner| flow.refusal(owner, how, body[place].span)),
        );
    });
    found
}

fn is_byte_array(ty: Ty) -> bool {
    let TyKind::Array(element, _) = ty.unrefined().kind() else { return false };
    matches!(element.kind(), TyKind::Int(IntTy::U8 | IntTy::I8))
}

impl<'a> Flow<'a> {
    /// The types that a place is a field of, directly or not, innermost first.
    fn owners(self, place: ExprId) -> impl Iterator<Item = Ty> + 'a {
        let body = self.body;
        let outward = move |&id: &ExprId| match body[id].kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => Some(base),
            _ => None,
        };
        std::iter::successors(Some(place), outward).filter_map(move |id| match body[id].kind {
            ExprKind::Field(base, _) => Some(body[base].ty),
            _ => None,
        })
    }

    /// Checks the fields that a pattern under `&mut` gives names to.
    fn bound_in_place(self, pattern: PatId) -> Option<Diagnostic> {
        let in_place = |field: PatId| {
            self.bound_by(field).iter().any(|&local| self.body[local].kind == LocalKind::MutRef)
        };
        let mut found = None;
        self.body.walk_pattern(pattern, &mut |pattern| {
            if let PatKind::Destructure { fields, .. } = &pattern.kind
                && found.is_none()
                && fields.iter().any(|field| in_place(field.1))
            {
                found = self.refusal(pattern.ty, Use::BorrowMut, pattern.span);
            }
        });
        found
    }

    fn refusal(self, owner: Ty, how: Use, span: Span) -> Option<Diagnostic> {
        let TyKind::Named(def, _) = *owner.unrefined().kind() else { return None };
        let (name, decl) = (self.program.name(def), self.program.type_def(def));
        if how != Use::Borrow && decl.drop.is_some() {
            let message = format!("`{name}` is a handle, whose fields can't change");
            let hint =
                "its copies share it until `drop`: build a new one, or keep what changes beside it";
            return Some(self.error(Code::HandleChanged, span, message).hint(hint));
        }
        let why = match decl.shape {
            _ if how == Use::Assign => return None,
            Shape::Bits(..) => "is a `bits` type, whose fields have no address",
            _ if self.program.attributes(def).packed => {
                "is `@packed`, so its fields may be misaligned"
            }
            _ => return None,
        };
        let message = format!("this field can't be borrowed: `{name}` {why}");
        let hint = "copy the field to a `var`, use that, and assign it back";
        Some(self.error(Code::FieldHasNoAddress, span, message).hint(hint))
    }
}
