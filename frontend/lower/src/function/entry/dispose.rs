//! Freeing a value that was made for C, in bounded stack.
//!
//! A type contains itself only through a list. The block of such a list starts with
//! `{next, destroy, len}`, so that it can wait among the pending cells instead of being freed by
//! recursion.

use super::Crossing;
use super::layout::VALUE;
use crate::c_form::{Fields, Form};
use crate::function::{Flow, Job, Writer};
use crate::lowerer::Lowerer;
use crate::repr::slot;
use tine_check::ty::Ty;
use tine_ir::{BinaryOp, Comparison, InstKind, Op, Place, Type, Value};

const LEN: u32 = 2;

impl Lowerer<'_> {
    /// Whether it holds a list of its own type.
    fn nests(&mut self, element: Ty) -> bool {
        let (element, parts) = (self.bare(element), self.forms_in(element));
        parts.iter().any(|(_, form)| matches!(form, Form::List(it) if self.bare(*it) == element))
    }

    fn link_type(&mut self) -> Type {
        let fields = vec![Type::PTR, Type::PTR, self.module.types.word()];
        self.module.types.record("c_link", fields)
    }

    /// The bytes before the elements in a list's block, and the block's alignment.
    pub(super) fn block_header(&mut self, element: Ty) -> (u64, u64) {
        let (each, link, nests) = (self.c_type(element), self.link_type(), self.nests(element));
        let types = &self.module.types;
        // What holds a list is aligned at least as a link is.
        let align = types.align(each);
        (if nests { types.size(link).next_multiple_of(align) } else { 0 }, align)
    }
}

impl Writer<'_, '_> {
    /// `pending` is the head of the list of blocks to free, where one is being worked through.
    pub(in crate::function) fn dispose(&mut self, place: &Place, ty: Ty, pending: Option<Value>) {
        let ty = self.lowerer.bare(ty);
        if !Form::is_owned(self.lowerer.program, ty) {
            return;
        }
        let action = if pending.is_some() { "dispose_later" } else { "dispose" };
        let name = format!("tine.{action}[{}]", self.lowerer.program.type_path(ty));
        let args: Vec<_> = [self.address(place)].into_iter().chain(pending).collect();
        let function = self.crossing_for(name, Crossing::Dispose(ty), &args);
        self.call_function(function, args);
    }

    pub(super) fn write_dispose(&mut self, ty: Ty) -> Flow {
        let place = Place::behind(self.b.body.params[0]);
        let pending = self.b.body.params.get(1).copied();
        if self.lowerer.is_laid_out_alike(ty) {
            let value = self.view(&place, ty);
            self.release(&value, ty, None);
            return Ok(());
        }
        let dispose_fields = |this: &mut Self, place: &Place, fields: &Fields| {
            for (index, &(_, field)) in (0..).zip(fields) {
                this.dispose(&place.field(index), field, pending);
            }
        };
        match self.lowerer.form(ty) {
            Form::Handle => self.unless_null(&place, |this, address| {
                let value = this.handle_at(address, ty).field(VALUE);
                this.release(&value, ty, None);
                let whole = this.lowerer.handle_type(ty);
                let types = &this.lowerer.module.types;
                let (size, align) = (types.size(whole), types.align(whole));
                let (size, align) = (this.word(size), this.word(align));
                this.b.push(InstKind::Free { address, size, align });
            }),
            Form::List(element) => self.unless_null(&place.field(slot::CELL), |this, block| {
                let len = this.load(&place.field(slot::LIST_LEN));
                if this.lowerer.nests(element) {
                    this.dispose_block_later(block, len, element, pending);
                } else {
                    this.dispose_block(block, len, element, pending);
                }
            }),
            Form::Array(element, len) => {
                let len = self.word(len);
                self.dispose_all(&place, len, element, pending);
            }
            Form::Record(fields) => dispose_fields(self, &place, &fields),
            Form::Sum(_, variants) => {
                let on = self.load(&place.field(slot::TAG));
                self.each_variant(on, &variants, |this, index, fields| {
                    dispose_fields(this, &place.field(slot::VARIANTS).field(index), fields);
                });
            }
            _ => unreachable!("any other form is laid out alike"),
        }
        Ok(())
    }

    fn dispose_all(&mut self, elements: &Place, len: Value, element: Ty, pending: Option<Value>) {
        self.count_to(len, |this, index| {
            this.dispose(&elements.at(index), element, pending);
            Ok(())
        });
    }

    fn dispose_block(&mut self, block: Value, len: Value, element: Ty, pending: Option<Value>) {
        let (header, align) = self.lowerer.block_header(element);
        let each = self.lowerer.c_type(element);
        let run = self.lowerer.module.types.run_reference(each);
        let data = self.offset(block, header.into());
        let elements = Place::behind(self.b.bit_cast(data, run));
        self.dispose_all(&elements, len, element, pending);
        let each = self.lowerer.module.types.size(each);
        let bytes = self.b.binary_with(BinaryOp::WrapMul, len, each.into());
        let size = self.b.binary_with(BinaryOp::WrapAdd, bytes, header.into());
        let align = self.word(align);
        self.b.push(InstKind::Free { address: block, size, align });
    }

    fn dispose_block_later(
        &mut self,
        block: Value,
        len: Value,
        element: Ty,
        pending: Option<Value>,
    ) {
        let (element, signature) = (self.lowerer.bare(element), self.lowerer.destroy_signature());
        let name = format!("tine.dispose_list[{}]", self.lowerer.program.type_path(element));
        let job = Job::Crossing(Crossing::DisposeList(element));
        let destroy = self.lowerer.request(name, &signature, job);
        let (destroy, link) = (self.b.op(Type::PTR, Op::Function(destroy)), self.block_link(block));
        self.store(&link.field(slot::DESTROY), destroy);
        self.store(&link.field(LEN), len);
        self.destroy_later(block, pending);
    }

    pub(super) fn write_dispose_list(&mut self, element: Ty) -> Flow {
        let (block, pending) = (self.b.body.params[0], self.b.body.params[1]);
        let link = self.block_link(block);
        let len = self.load(&link.field(LEN));
        self.dispose_block(block, len, element, Some(pending));
        Ok(())
    }

    fn block_link(&mut self, block: Value) -> Place {
        let ty = self.lowerer.link_type();
        self.behind(block, ty)
    }

    fn unless_null(&mut self, pointer: &Place, write: impl FnOnce(&mut Self, Value)) {
        let address = self.load(pointer);
        let condition = self.b.compare_with(Comparison::Ne, address, 0);
        let then = self.block(|this| write(this, address));
        self.b.push(InstKind::If { condition, then, otherwise: vec![] });
    }
}
