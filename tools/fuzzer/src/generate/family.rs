//! The types that a family shares, and each program's choice among them.

use super::{Generator, Kind, Scope, Theme};
use crate::program::*;
use crate::types::*;
use std::rc::Rc;

impl Generator {
    fn own_family(&mut self) -> &mut Family {
        Rc::make_mut(&mut self.program.family)
    }

    pub(super) fn family(mut self, kind: Kind) -> Rc<Family> {
        for _ in 0..3 {
            let integer = Type::Int(8 << self.rng.u32(..4), self.rng.bool());
            self.favourites.push(integer);
        }
        if self.one_in(if kind == Kind::Plain { 2 } else { 4 }) {
            let float = Type::Float(self.one_of(&[32, 64]));
            self.favourites.push(float);
        }
        if kind == Kind::Kernel {
            self.own_family().grid = Some(self.grid());
        }
        let numbers = self.favourites.clone();
        for number in &numbers {
            let len = self.one_of(&[3, 4, 5, 8, 9]);
            let is_list = self.has_heap() && (*number == INT || !self.one_in(3));
            let items =
                if is_list { number.list() } else { Type::Array(number.clone().into(), len) };
            self.favourites.push(items);
        }
        let row = self.favourites[numbers.len() + 1].clone();
        let (first, second) = (self.part(), self.part());
        self.favourites.extend([Type::Array(row.into(), 2), Type::Tuple(vec![first, second])]);
        for (index, form) in [Form::Sum, Form::Record, Form::Sum].into_iter().enumerate() {
            self.declare(index, form);
        }
        let stored = Form::Enum(numbers[1].clone(), self.rng.usize(1..30));
        self.declare(3, stored);
        self.declare_dense();
        let (inner, tagged) = (self.part(), self.part());
        self.favourites.extend([Type::Bool, inner.opt(), Type::Tagged(tagged.into())]);
        if self.has_heap() {
            let (key, value) = (self.one_of(&[INT, numbers[1].clone(), Type::Str]), self.part());
            self.favourites.extend([
                Type::Str,
                INT.list().list(),
                Type::Named(1).list(),
                Type::Set(key.clone().into()),
                Type::Map(key.into(), value.into()),
                Type::Dyn,
                Type::Dyn.list(),
                Type::Proc(numbers[1].clone().into()),
                Type::Proc(INT.list().into()),
            ]);
        }
        self.own_family().favourites = self.favourites.clone();
        self.favourites = numbers;
        (0..self.program.family.types.len()).for_each(|index| self.implement_actor(index));
        self.program.family
    }

    /// The type of a field.
    fn part(&mut self) -> Type {
        match self.rng.u8(..8) {
            0 if self.has_heap() => Type::Str,
            1 => Type::Bool,
            _ => self.common_type(&Scope::default()),
        }
    }

    fn declare(&mut self, index: usize, form: Form) {
        let own = Type::Named(index);
        let mut variants = vec![];
        for variant in 0..if form.has_variants() { self.rng.usize(2..4) } else { 1 } {
            let count = match form {
                Form::Record => self.rng.usize(1..3),
                Form::Sum => self.rng.usize(variant.min(1)..3),
                _ => 0,
            };
            let mut fields: Vec<_> = (0..count).map(|_| self.part()).collect();
            if form == Form::Record {
                fields.push(self.one_of(&[Type::Below(4), Type::Below(100), INT]));
                fields.extend(self.favourite(&Scope::default(), |ty| ty.element().is_some()));
            } else if index == 2 && variant > 0 && self.has_heap() {
                fields.push(own.clone());
                fields.extend(self.one_of(&[None, None, Some(own.clone()), Some(own.list())]));
            }
            self.rng.shuffle(&mut fields);
            variants.push(fields);
        }
        if index == 0 && self.has_heap() && self.rng.bool() {
            variants = super::overlays::variants();
        }
        self.own_family().types.push(Declared { form, variants, methods: vec![] });
        self.favourites.push(own);
    }

    /// A record whose fields aren't aligned.
    fn declare_dense(&mut self) {
        let form = self.one_of(&[Form::Bits, Form::Packed]);
        let fields = [8, 16, 64].map(|bits| {
            let width = if form == Form::Bits { self.rng.u32(2..=bits.min(12)) } else { bits };
            let bits = if form == Form::Bits { bits.min(32) } else { bits };
            Type::Field(Type::Int(bits, self.rng.bool()).into(), width)
        });
        self.favourites.push(Type::Named(self.program.family.types.len()));
        self.own_family().types.push(Declared {
            form,
            variants: vec![fields.into()],
            methods: vec![],
        });
    }

    fn implement_actor(&mut self, index: usize) {
        let methods = [false, true].map(|is_mutable| {
            let receiver = Variable { var: SELF, ty: Type::Named(index), is_mutable };
            let params = vec![receiver, self.variable(&INT, false)];
            let scope = Scope::default().with_all(&params);
            let change = |this: &mut Self| this.assignment(&scope).expect("`self` is a place");
            let body = if is_mutable { change(self) } else { self.tail(&scope, &INT, 2) };
            Function { body: body.clone(), ..Function::new(params, body.ty) }
        });
        self.own_family().types[index].methods = methods.into();
    }

    pub(super) fn choose_theme(&mut self) {
        use Theme::*;
        let family = self.program.family.clone();
        let heap = if self.has_heap() { Heap } else { Loops };
        self.theme = self.one_of(&[Loops, Loops, Loops, heap, heap, Mixed, Mixed, Numbers]);
        let among = |test: &dyn Fn(&Type) -> bool| -> Vec<Type> {
            family.favourites.iter().filter(|it| test(it)).cloned().collect()
        };
        let number = self.one_of(&among(&Type::is_number));
        let indexed = among(&|ty| ty.element().is_some() && ty.has(&|it| *it == number));
        let others = match self.theme {
            Loops => indexed.clone(),
            Heap => among(&|ty| !ty.is_number() && !matches!(ty, Type::Bool | Type::Named(3..))),
            Mixed => family.favourites.clone(),
            Numbers => {
                let widths = [8, 16, 32, 64].map(|bits| Type::Int(bits, self.rng.bool()));
                self.favourites = [&widths[..], &[number]].concat();
                return;
            }
        };
        self.favourites = vec![INT, number, self.one_of(&others), self.one_of(&others)];
        let last = match self.theme {
            Heap if self.rng.bool() => self.one_of(&[Type::Named(1), Type::Named(2)]),
            Mixed => self.one_of(&others),
            _ => self.one_of(&indexed),
        };
        self.favourites.push(last);
    }

    pub(super) fn favourite(&mut self, scope: &Scope, test: fn(&Type) -> bool) -> Option<Type> {
        let own = scope.witness.iter().flat_map(|it| [&it.ty; 3]);
        self.pick(
            &self.favourites.iter().chain(own).filter(|it| test(it)).cloned().collect::<Vec<_>>(),
        )
    }

    pub(super) fn common_type(&mut self, scope: &Scope) -> Type {
        self.favourite(scope, |_| true).unwrap_or(INT)
    }

    pub(super) fn number_type(&mut self, scope: &Scope) -> Type {
        self.favourite(scope, Type::is_number).unwrap_or(INT)
    }

    pub(super) fn integer_type(&mut self, scope: &Scope) -> Type {
        match self.one_in(5) {
            true => Type::Int(8 << self.rng.u32(..4), self.rng.bool()),
            false => self.favourite(scope, Type::is_integer).unwrap_or(INT),
        }
    }
}
