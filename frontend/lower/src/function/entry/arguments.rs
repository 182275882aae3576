//! An entry point's parameters, as the arguments of its function.

use super::inward::{Blame, element_of};
use super::layout::VALUE;
use crate::c_form::{Form, Passing};
use crate::function::{Flow, Val, Where, Writer};
use crate::repr::slot;
use tine_check::def::DefId;
use tine_check::effect;
use tine_check::ty::{FnTy, ParamTy, Ty, TyKind};
use tine_ir::{BinaryOp, Comparison, Place, Type, Value};

#[derive(Default)]
pub struct Arguments<'p> {
    pub values: Vec<Val<'p>>,
    /// What each `&mut` handle points to, and its state when it is ready.
    pub changed_handles: Vec<(Place, i128)>,
    pub copies: Vec<Copied>,
}

/// A `&mut` argument that the function changes a copy of.
pub struct Copied {
    theirs: Place,
    ours: Place,
    ty: Ty,
}

/// Memory that the caller lends.
struct Loan<'p> {
    name: &'p str,
    start: Value,
    bytes: Value,
    mutable: bool,
}

impl<'p> Writer<'_, 'p> {
    pub(super) fn accept_all(
        &mut self,
        def: DefId,
        given: &mut impl Iterator<Item = Value>,
        at: Where,
    ) -> Flow<Arguments<'p>> {
        let signature = self.lowerer.program.signature(def);
        let (may_keep, owned) = (self.may_keep(&signature.ty), self.owned_params(def, &[]));
        let (params, mut arguments, mut loans) =
            (&signature.ty.params, Arguments::default(), vec![]);
        let mut received = vec![];
        for (index, (&param, name)) in params.iter().zip(&signature.param_names).enumerate() {
            let blame = Blame::new(name, at);
            received.push((index, param, blame, self.receive(param, given, blame, &mut loans)));
        }
        let unmarking = self.cleanups.len();
        let marks = self.needs_marks(params).then(|| self.start_marking());
        received.sort_by_key(|&(_, param, ..)| marks.is_some() && !is_changed(param));
        arguments.values = vec![Val::Nothing; params.len()];
        for (index, param, mut blame, raw) in received {
            blame.marks = marks.filter(|_| is_changed(param) && self.lowerer.has_handles(param.ty));
            let depth = self.cleanups.len();
            let val = match self.accept(param, &raw, may_keep, blame, &mut arguments)? {
                Val::Place(copy)
                    if owned.get(index) == Some(&true) && self.cleanups.len() > depth =>
                {
                    Val::Given(copy, depth)
                }
                Val::Place(place) if !param.by_mut_ref => {
                    let bare = self.lowerer.bare(param.ty);
                    self.read(place, bare)
                }
                val => val,
            };
            arguments.values[index] = val;
        }
        if marks.is_some() {
            self.release_early(unmarking..unmarking + 1);
        }
        Ok(arguments)
    }

    /// Handles that are parameters themselves are few, and are compared with each other instead.
    fn needs_marks(&self, params: &[ParamTy]) -> bool {
        let holders = || params.iter().filter(|param| self.lowerer.has_handles(param.ty));
        holders().any(|&param| is_changed(param))
            && holders().any(|param| !matches!(self.lowerer.form(param.ty), Form::Handle))
    }

    /// Whether a text or a list could outlive the call. If not, it needn't be copied.
    fn may_keep(&mut self, function: &FnTy) -> bool {
        let changed = function.params.iter().filter(|&&param| is_changed(param));
        let outputs = changed.map(|param| param.ty).chain([function.result]);
        let mut outputs = outputs.chain(function.effects.fails.iter().copied());
        function.effects.plain & effect::STATIC != 0
            || outputs.any(|ty| Form::is_owned(self.lowerer.program, ty))
    }

    /// Checks a parameter's pointer, and gives its place, in C's form.
    fn receive(
        &mut self,
        param: ParamTy,
        given: &mut impl Iterator<Item = Value>,
        blame: Blame<'p>,
        loans: &mut Vec<Loan<'p>>,
    ) -> Place {
        let (form, c_type) = (self.lowerer.form(param.ty), self.lowerer.c_type(param.ty));
        let mut next = || given.next().expect("the signature came from these forms");
        let (name, mutable) = (blame.name, is_changed(param));
        let passing = form.passing(param.by_mut_ref);
        if passing == Passing::Address {
            let pointer = next();
            // A record that C passed by value lies in the C function's own frame.
            if mutable || matches!(form, Form::Array(..)) {
                let start = self.check_pointer(pointer, c_type, None, blame);
                let bytes = self.word(self.lowerer.module.types.size(c_type));
                self.lend(Loan { name, start, bytes, mutable }, blame.at, loans);
            }
            return self.behind(pointer, c_type);
        }
        let place = self.c_temporary(param.ty);
        if passing == Passing::Value {
            let value = next();
            self.store(&place, value);
            if let Form::Handle = form {
                let whole = self.lowerer.handle_type(param.ty);
                let (start, bytes) = (self.check_pointer(value, whole, None, blame), self.word(1));
                self.lend(Loan { name, start, bytes, mutable }, blame.at, loans);
            }
        } else if passing == Passing::Run {
            self.store_int(&place.field(slot::CELL), 0);
            self.store(&place.field(slot::LIST_DATA), next());
            self.store(&place.field(slot::LIST_LEN), next());
            let (start, bytes) = self.check_run(&place, element_of(&form), blame);
            self.lend(Loan { name, start, bytes, mutable }, blame.at, loans);
        }
        place
    }

    fn accept(
        &mut self,
        ParamTy { ty, by_mut_ref }: ParamTy,
        raw: &Place,
        may_keep: bool,
        blame: Blame<'p>,
        arguments: &mut Arguments<'p>,
    ) -> Flow<Val<'p>> {
        let form = self.lowerer.form(ty);
        let is_run = form.passing(by_mut_ref) == Passing::Run;
        let has_plain_elements = is_run && self.lowerer.is_plain(element_of(&form));
        let value = match form {
            Form::Slice { element, mutable } => {
                let slice = if has_plain_elements {
                    self.check_elements(raw, &form, blame)?
                } else {
                    let list = Ty::named(self.lowerer.program.lang().list, vec![element]);
                    let (ours, list) = (self.copy_in(raw, list, blame)?, self.lowerer.bare(list));
                    let (elements, len) = self.elements(&Val::Place(ours.clone()), list);
                    arguments.copies.extend(mutable.then(|| Copied {
                        theirs: raw.clone(),
                        ours,
                        ty,
                    }));
                    Val::Slice { data: self.address(&elements), len }
                };
                self.scoped(|this| this.check_refinements(ty, &[], &slice, blame.at))?;
                return Ok(slice);
            }
            Form::Handle => {
                let handle = self.load(raw);
                let whole = self.check_handle(handle, ty, false, blame);
                if by_mut_ref {
                    arguments.changed_handles.push((whole.clone(), self.lowerer.ready_state(ty)));
                }
                whole.field(VALUE)
            }
            // With no cell it is as a constant is: read where it lies, and copied to be changed.
            Form::Text | Form::List(_) if has_plain_elements && !may_keep => {
                self.check_elements(raw, &form, blame)?;
                self.view(raw, ty)
            }
            _ if self.lowerer.is_plain(ty) => {
                let value = self.view(raw, ty);
                self.check_plain(raw, &value, ty, blame)?;
                return Ok(Val::Place(value));
            }
            _ => {
                let ours = self.copy_in(raw, ty, blame)?;
                let copy = Copied { theirs: raw.clone(), ours: ours.clone(), ty };
                arguments.copies.extend(by_mut_ref.then_some(copy));
                return Ok(Val::Place(ours));
            }
        };
        self.check_refined(&value, ty, blame)?;
        Ok(Val::Place(value))
    }

    fn lend(&mut self, loan: Loan<'p>, at: Where, loans: &mut Vec<Loan<'p>>) {
        for earlier in loans.iter().filter(|earlier| earlier.mutable || loan.mutable) {
            // Whether `later` has no first byte, or has it outside `other`.
            let mut starts_outside = |later: &Loan, other: &Loan| {
                let distance = self.b.binary(BinaryOp::WrapSub, later.start, other.start);
                let outside = self.b.compare(Comparison::Ge, distance, other.bytes);
                let is_empty = self.b.compare_with(Comparison::Eq, later.bytes, 0);
                self.b.binary(BinaryOp::Or, outside, is_empty)
            };
            let (first, second) = (starts_outside(earlier, &loan), starts_outside(&loan, earlier));
            let apart = self.b.op(Type::BOOL, tine_ir::Op::Binary(BinaryOp::And, first, second));
            self.demand(apart, Blame::new(earlier.name, at), &format!("overlaps `{}`", loan.name));
        }
        loans.push(loan);
    }

    pub(super) fn write_back(&mut self, copies: &[Copied]) {
        for Copied { theirs, ours, ty } in copies {
            let Form::Slice { element, .. } = self.lowerer.form(*ty) else {
                self.export_over(theirs, ours, *ty);
                continue;
            };
            let bare = self.lowerer.bare(*ty);
            let (ours, _) = self.elements(&Val::Place(ours.clone()), bare);
            let (theirs, len) = self.c_elements(theirs, element);
            self.count_to(len, |this, index| {
                this.export_over(&theirs.at(index), &ours.at(index), element);
                Ok(())
            });
        }
    }
}

fn is_changed(param: ParamTy) -> bool {
    param.by_mut_ref || matches!(param.ty.unrefined().kind(), TyKind::Slice { mutable: true, .. })
}
