//! Values for C, and freeing them. One is made into zeros, and can be freed at every step.

use super::Crossing;
use super::layout::{STATE, VALUE};
use crate::c_form::{Fields, Form};
use crate::function::scope::Cleanup;
use crate::function::{Flow, Job, Val, Writer};
use crate::repr::{Content, Tagging, slot};
use tine_check::ty::Ty;
use tine_ir::{BinaryOp, Comparison, InstKind, Op, Param, Place, Signature, Type, Value};

impl<'p> Writer<'_, 'p> {
    /// A place for one of C's values, which the current scope frees.
    pub(super) fn blank(&mut self, ty: Ty) -> Place {
        let place = self.c_temporary(ty);
        self.clear(&place);
        self.cleanups.push(Cleanup::Dispose { place: place.clone(), ty });
        place
    }

    pub(super) fn clear(&mut self, place: &Place) {
        let ty = self.lowerer.module.place_type(&self.b.body, place);
        if self.lowerer.module.types.is_scalar(ty) {
            let zero = self.b.op(ty, Op::Const(0));
            self.store(place, zero);
        } else {
            self.b.push(InstKind::Zero(place.clone()));
        }
    }

    /// Between two places of one IR type.
    pub(super) fn copy_bytes(&mut self, to: &Place, from: &Place) {
        let ty = self.lowerer.module.place_type(&self.b.body, from);
        if self.lowerer.module.types.is_scalar(ty) {
            let value = self.load(from);
            self.store(to, value);
        } else {
            self.b.push(InstKind::Copy { to: to.clone(), from: from.clone() });
        }
    }

    fn call_crossing(&mut self, name: String, crossing: Crossing, places: &[&Place]) {
        let args: Vec<_> = places.iter().map(|place| self.address(place)).collect();
        let params = args.iter().map(|&arg| Param::plain(self.b.type_of(arg))).collect();
        let (signature, may_trap) =
            (Signature { params, ..Signature::default() }, matches!(crossing, Crossing::Export(_)));
        let function = self.lowerer.request(name, &signature, Job::Crossing(crossing));
        if may_trap {
            self.guard();
        }
        self.call_function(function, args);
    }

    pub(super) fn export(&mut self, to: &Place, from: &Place, ty: Ty) {
        let ty = self.lowerer.bare(ty);
        if self.lowerer.is_laid_out_alike(ty) {
            let to = self.view(to, ty);
            return self.copy_to(&to, &Val::Place(from.clone()), ty);
        }
        let name = format!("{}#to_c", self.lowerer.program.type_path(ty));
        self.call_crossing(name, Crossing::Export(ty), &[to, from]);
    }

    /// Frees what C had in a place, and leaves a new value there.
    pub(super) fn export_over(&mut self, to: &Place, from: &Place, ty: Ty) {
        let depth = self.cleanups.len();
        let new = self.blank(ty);
        self.export(&new, from, ty);
        self.cleanups.truncate(depth);
        self.dispose(to, ty);
        self.copy_bytes(to, &new);
    }

    pub(super) fn write_export(&mut self, ty: Ty) -> Flow {
        let [to, from] = [0, 1].map(|index| Place::behind(self.b.body.params[index]));
        let export_fields = |this: &mut Self, to: &Place, from: &Place, fields: &Fields| {
            for (index, &(_, field)) in (0..).zip(fields) {
                this.export(&to.field(index), &from.field(index), field);
            }
        };
        match self.lowerer.form(ty) {
            Form::Handle => {
                let (whole, ready) = (self.lowerer.handle_type(ty), self.lowerer.ready_state(ty));
                let types = &self.lowerer.module.types;
                let handle = self.allocate(types.size(whole), types.align(whole));
                let place = self.handle_at(handle, ty);
                self.store_int(&place.field(STATE), ready);
                self.copy_to(&place.field(VALUE), &Val::Place(from), ty);
                self.store(&to, handle);
            }
            Form::List(element) => return self.export_list(&to, &from, ty, element),
            Form::Array(element, len) => {
                let len = self.word(len);
                self.count_to(len, |this, index| {
                    this.export(&to.at(index), &from.at(index), element);
                    Ok(())
                });
            }
            Form::Record(fields) => export_fields(self, &to, &from, &fields),
            Form::Sum(_, variants) => {
                let sum = self.lowerer.sum(ty).expect("it is a sum");
                let on = self.tag(&Val::Place(from.clone()), sum.tagging);
                self.store(&to.field(slot::TAG), on);
                self.each_variant(on, &variants, |this, index, fields| {
                    let variant = sum.variants[index as usize];
                    let mut payload = match sum.tagging {
                        Tagging::Tagged(_) => from.field(slot::VARIANTS).field(index),
                        _ => from.field(slot::CELL),
                    };
                    if variant.boxed {
                        let cell = this.load(&payload);
                        payload = this
                            .cell_at(cell, Content::Value(variant.payload))
                            .field(slot::PAYLOAD);
                    }
                    export_fields(this, &to.field(slot::VARIANTS).field(index), &payload, fields);
                });
            }
            _ => unreachable!("any other form is laid out alike"),
        }
        Ok(())
    }

    fn each_variant(
        &mut self,
        on: Value,
        variants: &[(String, Fields)],
        mut write: impl FnMut(&mut Self, u32, &Fields),
    ) {
        let mut cases = vec![];
        for (index, (_, fields)) in (0..).zip(variants).filter(|(_, it)| !it.1.is_empty()) {
            cases.push((vec![u64::from(index)], self.block(|this| write(this, index, fields))));
        }
        self.b.push(InstKind::Switch { on, cases, default: vec![] });
    }

    /// Its owner is its elements' own block of memory.
    fn export_list(&mut self, to: &Place, from: &Place, ty: Ty, element: Ty) -> Flow {
        let (elements, len) = self.elements(&Val::Place(from.clone()), ty);
        self.labelled(|this, done| {
            let is_empty = this.b.compare_with(Comparison::Eq, len, 0);
            this.require(is_empty, false, done)?;
            let each = this.lowerer.c_type(element);
            let size = this.size_for(0, len, each);
            let align = this.word(this.lowerer.module.types.align(each));
            let block = this.b.op(Type::PTR, Op::Allocate { size, align });
            this.store(&to.field(slot::CELL), block);
            this.store(&to.field(slot::LIST_DATA), block);
            let (raw, _) = this.c_elements(to, element);
            this.count_to(len, |this, index| {
                this.clear(&raw.at(index));
                let count = this.b.binary_with(BinaryOp::WrapAdd, index, 1);
                this.store(&to.field(slot::LIST_LEN), count);
                this.export(&raw.at(index), &elements.at(index), element);
                Ok(())
            });
            Ok(())
        })
    }

    pub(in crate::function) fn dispose(&mut self, place: &Place, ty: Ty) {
        let ty = self.lowerer.bare(ty);
        if !Form::is_owned(self.lowerer.program, ty) {
            return;
        }
        let name = format!("tine.dispose[{}]", self.lowerer.program.type_path(ty));
        self.call_crossing(name, Crossing::Dispose(ty), &[place]);
    }

    pub(super) fn write_dispose(&mut self, ty: Ty) -> Flow {
        let place = Place::behind(self.b.body.params[0]);
        if self.lowerer.is_laid_out_alike(ty) {
            let value = self.view(&place, ty);
            self.release(&value, ty, None);
            return Ok(());
        }
        let dispose_fields = |this: &mut Self, place: &Place, fields: &Fields| {
            (0..)
                .zip(fields)
                .for_each(|(index, &(_, field))| this.dispose(&place.field(index), field));
        };
        let dispose_all = |this: &mut Self, elements: &Place, len, element| {
            this.count_to(len, |this, index| {
                this.dispose(&elements.at(index), element);
                Ok(())
            });
        };
        match self.lowerer.form(ty) {
            Form::Handle => {
                let whole = self.lowerer.handle_type(ty);
                self.free_unless_null(&place, whole, |this, handle| {
                    let value = this.handle_at(handle, ty).field(VALUE);
                    this.release(&value, ty, None);
                    this.word(1)
                });
            }
            Form::List(element) => {
                let each = self.lowerer.c_type(element);
                self.free_unless_null(&place.field(slot::CELL), each, |this, _| {
                    let (elements, len) = this.c_elements(&place, element);
                    dispose_all(this, &elements, len, element);
                    len
                });
            }
            Form::Array(element, len) => {
                let len = self.word(len);
                dispose_all(self, &place, len, element);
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

    /// `empty` lets go of what the block holds, and gives how many of `each` that was.
    fn free_unless_null(
        &mut self,
        pointer: &Place,
        each: Type,
        empty: impl FnOnce(&mut Self, Value) -> Value,
    ) {
        let address = self.load(pointer);
        let condition = self.b.compare_with(Comparison::Ne, address, 0);
        let then = self.block(|this| {
            let count = empty(this, address);
            let types = &this.lowerer.module.types;
            let (size, align) = (types.size(each), types.align(each));
            let size = this.b.binary_with(BinaryOp::WrapMul, count, size.into());
            let align = this.word(align);
            this.b.push(InstKind::Free { address, size, align });
        });
        self.b.push(InstKind::If { condition, then, otherwise: vec![] });
    }
}
