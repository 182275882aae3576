//! Writes the IR that traps unless a value from outside is one that Tine could have made.

use super::{Data, Fields, Form};
use tine_check::Program;
use tine_check::def::DefId;
use tine_ir::{
    Builder, Callee, Comparison, FuncId, InstKind, Module, Op, Place, Reason, Site, Type, TypeKind,
    Value,
};

pub struct Checker<'a> {
    pub b: Builder,
    pub module: &'a mut Module,
    program: &'a Program,
    /// The lowered refinements, among others.
    roots: &'a [(DefId, FuncId)],
    at: Value,
    /// The parameter that is being checked.
    parameter: String,
}

fn needs_check(data: &Data) -> bool {
    let mut needed = false;
    data.walk(&mut |part| {
        needed |= !part.refinements.is_empty()
            || matches!(part.form, Form::Bool | Form::Enum(..) | Form::Sum(..));
    });
    needed
}

impl<'a> Checker<'a> {
    /// Its traps are reported at `site`.
    pub fn new(
        mut b: Builder,
        module: &'a mut Module,
        program: &'a Program,
        roots: &'a [(DefId, FuncId)],
        site: Site,
    ) -> Checker<'a> {
        b.site = site;
        let at = b.op(Type::SITE, Op::Site(site));
        Checker { b, module, program, roots, at, parameter: String::new() }
    }

    pub fn require(&mut self, ok: Value, otherwise: String) {
        self.b.push(InstKind::Check { ok, reason: Reason::Contract(otherwise), at: self.at });
    }

    /// `passed` is what a function takes for the parameter.
    pub fn parameter(&mut self, name: &str, data: &Data, passed: &[Value]) {
        self.parameter = name.into();
        match (&data.form, passed) {
            (Form::Slice { element, .. }, &[items, len]) => {
                self.elements(element, &Place::behind(items), len);
                self.refinements(data, passed);
            }
            (_, &[address]) if self.module.types.pointee(self.b.type_of(address)).is_some() => {
                self.place(data, &Place::behind(address));
            }
            (_, &[value]) => self.scalar(data, value),
            _ => self.refinements(data, passed),
        }
    }

    /// A byte that stands for a `Bool`.
    pub fn bool_from(&mut self, name: &str, byte: Value) -> Value {
        let ok = self.b.compare_with(Comparison::Le, byte, 1);
        self.require(ok, format!("`{name}` holds an invalid `Bool`"));
        self.b.compare_with(Comparison::Ne, byte, 0)
    }

    fn invalid(&mut self, data: &Data) -> tine_ir::Block {
        let text =
            format!("`{}` holds an invalid `{}`", self.parameter, self.program.type_name(data.ty));
        self.b.block(|b| b.push(InstKind::Trap { reason: Reason::Contract(text), at: self.at }))
    }

    fn scalar(&mut self, data: &Data, value: Value) {
        if let Form::Enum(variants) = &data.form {
            let ty = self.b.type_of(value);
            let keys = variants.iter().map(|&(_, key)| ty.encode(key)).collect();
            let default = self.invalid(data);
            self.b.push(InstKind::Switch { on: value, cases: vec![(keys, vec![])], default });
        }
        self.refinements(data, &[value]);
    }

    fn refinements(&mut self, data: &Data, passed: &[Value]) {
        for &test in &data.refinements {
            let lowered = self.roots.iter().find(|(def, _)| *def == test);
            let function = lowered.expect("refinements are among the roots").1;
            let mut args = passed.to_vec();
            if self.module.functions[function].signature.params.len() > args.len() {
                args.push(self.at);
            }
            let ok = self.b.body.values.push(Type::BOOL);
            self.b.push(InstKind::Call {
                result: Some(ok),
                callee: Callee::Direct(function),
                args,
            });
            self.require(ok, self.program.refinement_text(test).into());
        }
    }

    fn address(&mut self, place: &Place) -> Value {
        let ty = self.module.place_type(&self.b.body, place);
        self.b.op(self.module.types.reference(ty), Op::Address(place.clone()))
    }

    fn bytes(&mut self, place: &Place, from: u64) -> Value {
        let (address, bytes) = (self.address(place), self.module.types.run_reference(Type::U8));
        let (all, from) = (self.b.bit_cast(address, bytes), self.b.int(Type::U64, from.into()));
        self.b.op(bytes, Op::Elements(Place::behind(all), from))
    }

    fn place(&mut self, data: &Data, place: &Place) {
        if !needs_check(data) {
            return;
        }
        let ty = self.module.place_type(&self.b.body, place);
        match &data.form {
            Form::Unit => return self.refinements(data, &[]),
            Form::Bool => {
                let (bytes, first) = (self.bytes(place, 0), self.b.int(Type::U64, 0));
                let byte = self.b.op(Type::U8, Op::Load(Place::behind(bytes).at(first)));
                let value = self.bool_from(&self.parameter.clone(), byte);
                return self.scalar(data, value);
            }
            Form::Int(_) | Form::Float | Form::Enum(..) => {
                let value = self.b.op(ty, Op::Load(place.clone()));
                return self.scalar(data, value);
            }
            Form::Array(element, len) => {
                let len = self.b.int(Type::U64, (*len).into());
                self.elements(element, place, len);
            }
            Form::Record(fields) => self.fields(fields, place),
            Form::Sum(variants) => {
                let on = self.b.op(self.module.types.fields(ty)[0], Op::Load(place.field(0)));
                let cases = (0..).zip(variants).map(|(tag, (_, fields))| {
                    self.b.open();
                    self.fields(fields, &place.field(1).field(tag));
                    (vec![u64::from(tag)], self.b.close())
                });
                let (cases, default) = (cases.collect(), self.invalid(data));
                self.b.push(InstKind::Switch { on, cases, default });
            }
            Form::Slice { .. } => unreachable!("only a parameter is a slice"),
        }
        if !data.refinements.is_empty() {
            let address = self.address(place);
            self.refinements(data, &[address]);
        }
    }

    fn elements(&mut self, element: &Data, items: &Place, end: Value) {
        if needs_check(element) {
            let ty = self.b.type_of(end);
            let (label, counter) = (self.b.body.new_label(), self.b.body.values.push(ty));
            let start = self.b.int(ty, 0);
            self.b.open();
            self.place(element, &items.at(counter));
            let body = self.b.close();
            self.b.push(InstKind::For { label, counter, start, end, inclusive: false, body });
        }
    }

    fn fields(&mut self, fields: &Fields, record: &Place) {
        let ty = self.module.place_type(&self.b.body, record);
        let packed = matches!(self.module.types[ty], TypeKind::Record { packed: true, .. });
        for (index, (_, field)) in (0..).zip(fields).filter(|(_, (_, field))| needs_check(field)) {
            let mut place = record.field(index);
            // A packed record's field has no address of its own, so a copy is checked.
            if packed {
                let field_type = self.module.types.fields(ty)[index as usize];
                place = Place::local(self.b.local(field_type));
                let from = self.bytes(record, self.module.types.offset(ty, index));
                let to = self.bytes(&place, 0);
                let count =
                    self.b.int(self.module.types.word(), self.module.types.size(field_type).into());
                self.b.push(InstKind::MoveElements { to, from, count });
            }
            self.place(field, &place);
        }
    }
}
