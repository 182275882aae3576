//! Finds a handle that one call reaches twice, once through `&mut`.
//!
//! The `&mut` arguments are checked first, and each handle in them is marked, so that meeting it
//! again is a trap. No other handle is written to, since other threads may be reading it. The marked
//! ones form a list through a word of their own, by which one loop restores them, even on a trap.

use super::Crossing;
use super::layout::{MARKED, NEXT_MARKED, STATE};
use crate::c_form::Form;
use crate::function::scope::Cleanup;
use crate::function::{Flow, Writer};
use crate::lowerer::Lowerer;
use tine_check::ty::Ty;
use tine_ir::{BinaryOp, Comparison, InstKind, Place, Type, Value};

impl Lowerer<'_> {
    pub(super) fn has_handles(&self, ty: Ty) -> bool {
        self.forms_in(ty).iter().any(|(_, form)| matches!(form, Form::Handle))
    }
}

impl Writer<'_, '_> {
    /// Gives the head of an empty list, which the current scope unmarks.
    pub(super) fn start_marking(&mut self) -> Value {
        let first = Place::local(self.b.local(Type::PTR));
        self.store_int(&first, 0);
        let head = self.address(&first);
        self.cleanups.push(Cleanup::Unmark(head));
        head
    }

    /// The handle must be ready.
    pub(super) fn mark(&mut self, handle: Value, ty: Ty, head: Value) {
        let (whole, ready) = (self.handle_at(handle, ty), self.lowerer.ready_state(ty));
        let head = Place::behind(head);
        let next = self.load(&head);
        self.store_int(&whole.field(STATE), ready + MARKED);
        self.store(&whole.field(NEXT_MARKED), next);
        self.store(&head, handle);
    }

    pub(in crate::function) fn unmark(&mut self, head: Value) {
        let function = self.crossing_for("tine.unmark".into(), Crossing::Unmark, &[head]);
        self.call_function(function, vec![head]);
    }

    pub(super) fn write_unmark(&mut self) -> Flow {
        let head = Place::behind(self.b.body.params[0]);
        let header = self.lowerer.module.types.record("handle_start", vec![self.word, Type::PTR]);
        let (label, done) = self.target();
        let (body, _) = self.branch(|this| {
            let handle = this.load(&head);
            let any_left = this.b.compare_with(Comparison::Ne, handle, 0);
            this.require(any_left, true, done)?;
            let start = this.behind(handle, header);
            let marked = this.load(&start.field(STATE));
            let ready = this.b.binary_with(BinaryOp::WrapSub, marked, MARKED);
            this.store(&start.field(STATE), ready);
            let next = this.load(&start.field(NEXT_MARKED));
            this.store(&head, next);
            Ok(())
        });
        self.b.push(InstKind::Loop { label, finite: true, body });
        Ok(())
    }
}
