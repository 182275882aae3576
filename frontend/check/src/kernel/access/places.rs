//! Turns a place in a buffer into a path of polynomials.

use super::{Access, Origin, Polynomial, Step, Use, Walker};
use crate::def::Shape;
use crate::hir::{ExprId, ExprKind, LocalId};
use crate::ty::{Ty, TyKind};

/// An access keeps the first and the last of more facts than this.
const MAX_FACTS: usize = 64;

/// A place inside a buffer. `start` is where a slice of it begins, while it is one.
struct Inside {
    buffer: LocalId,
    path: Vec<Step>,
    start: Polynomial,
    len: Option<Polynomial>,
    /// Its fields share their memory, so the path goes no further.
    is_closed: bool,
}

impl Walker<'_> {
    /// Taking a length reads no element.
    pub(super) fn length(&mut self, items: ExprId) -> Option<Polynomial> {
        if self.is_in_buffer(items) {
            return self.inside(items).len;
        }
        let items = self.value(items);
        Some(self.named(Origin::Length, &[&items]))
    }

    pub(super) fn is_in_buffer(&self, id: ExprId) -> bool {
        match self.body[id].kind {
            ExprKind::Local(local) => self.roles.is_common(local),
            ExprKind::Field(base, _) | ExprKind::Index(base, _) | ExprKind::Slice { base, .. } => {
                self.is_in_buffer(base)
            }
            _ => false,
        }
    }

    pub(super) fn access(&mut self, id: ExprId, usage: Use) {
        // A slice's digit exists only if the slice has elements, so nothing after may rely on it.
        self.scoped(|this| {
            let Inside { buffer, mut path, start, len, is_closed } = this.inside(id);
            if !is_closed && matches!(this.body[id].ty.kind(), TyKind::Slice { .. }) {
                let index = start.plus(&this.digit(len.as_ref(), false));
                path.push(Step::Index(index.unwrap_or_else(|| this.unknown())));
            }
            let mut facts = this.facts.clone();
            if facts.len() > MAX_FACTS {
                facts.drain(MAX_FACTS / 2..facts.len() - MAX_FACTS / 2);
            }
            let phases = Some(this.flow.phases.clone());
            this.accesses.push(Access { buffer, usage, place: id, phases, path, facts });
        });
    }

    fn inside(&mut self, id: ExprId) -> Inside {
        let (mut inside, step) = match self.body[id].kind {
            ExprKind::Local(buffer) => {
                let len = array_length(self.body[id].ty).or_else(|| {
                    let items = self.values.get(&buffer)?.clone();
                    Some(self.named(Origin::Length, &[&items]))
                });
                return Inside { buffer, path: vec![], start: 0.into(), len, is_closed: false };
            }
            ExprKind::Slice { base, start, end, inclusive } => {
                let mut inside = self.inside(base);
                let start = start.map_or(0.into(), |start| self.value(start));
                let end = match end {
                    Some(end) => self.value(end).plus(&i128::from(inclusive).into()),
                    None => inside.len,
                };
                inside.len = end.and_then(|end| end.minus(&start));
                inside.start = inside.start.plus(&start).unwrap_or_else(|| self.unknown());
                return inside;
            }
            ExprKind::Index(base, index) => {
                let (inside, index) = (self.inside(base), self.value(index));
                if matches!(self.body[base].kind, ExprKind::Slice { .. }) {
                    self.order(&0.into(), 0, &index);
                    inside.len.as_ref().inspect(|len| self.order(&index, 1, len));
                }
                let index = inside.start.plus(&index).unwrap_or_else(|| self.unknown());
                (inside, Step::Index(index))
            }
            ExprKind::Field(base, field) => {
                let mut inside = self.inside(base);
                inside.is_closed |= !self.has_separate_fields(self.body[base].ty);
                (inside, Step::Field(field))
            }
            _ => unreachable!("a place in a buffer has no other parts"),
        };
        if !inside.is_closed {
            inside.path.push(step);
        }
        Inside { start: 0.into(), len: array_length(self.body[id].ty), ..inside }
    }

    fn has_separate_fields(&self, ty: Ty) -> bool {
        match ty.kind() {
            TyKind::Named(def, _) => matches!(self.program.type_def(*def).shape, Shape::Record(_)),
            kind => matches!(kind, TyKind::Tuple(_)),
        }
    }
}

fn array_length(ty: Ty) -> Option<Polynomial> {
    match ty.kind() {
        TyKind::Array(_, len) if let TyKind::Const(len) = len.kind() => {
            Some(i128::from(*len).into())
        }
        _ => None,
    }
}
