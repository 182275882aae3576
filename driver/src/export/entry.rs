//! The IR of an entry point: it checks what C passed, calls the function, and hands back what came.
//!
//! It takes a number as itself, a `Bool` as a byte, a slice as a `Ptr` and a length, and anything
//! else as a `Ptr`; then a `Ptr` for each output. If the function can fail it gives a `U32`, which
//! is zero unless it did.

use super::interface::{Function, Parameter};
use crate::boundary::{Checker, Form};
use tine_check::Program;
use tine_check::def::DefId;
use tine_ir::{
    Access, BinaryOp, Block, Builder, Callee, Comparison, FuncId, InstKind, Module, Op, Param,
    Place, Signature, Type, TypeKind, UnaryOp, Value,
};

/// Memory that the caller lends.
struct Loan<'a> {
    name: &'a str,
    start: Value,
    bytes: Value,
    mutable: bool,
}

pub fn add(
    module: &mut Module,
    program: &Program,
    roots: &[(DefId, FuncId)],
    function: &Function,
    symbol: String,
) -> FuncId {
    let callee = roots.iter().find(|(def, _)| *def == function.def).expect("it has been lowered").1;
    let (inner, site) = (module.functions[callee].signature.clone(), module.functions[callee].site);
    let takes = |param: &Param| match module.types[param.ty] {
        TypeKind::Ref(_) => Type::PTR,
        TypeKind::Bool => Type::U8,
        _ => param.ty,
    };
    let mut params: Vec<_> = inner.params.iter().map(|param| Param::plain(takes(param))).collect();
    let returned = inner.result.filter(|_| function.error.is_none());
    params.extend(returned.map(|_| Param::plain(Type::PTR)));
    let result = function.error.as_ref().map(|_| Type::U32);
    let signature = Signature { params, result, ..Signature::default() };

    let b = Builder::new(&signature);
    let mut given =
        b.body.params.clone().into_iter().zip(inner.params.iter().map(|param| param.ty));
    let mut entry = Entry { checker: Checker::new(b, module, program, roots, site), loans: vec![] };
    let passed: Vec<_> = function.params.iter().map(|it| entry.accept(it, &mut given)).collect();
    for (param, passed) in function.params.iter().zip(&passed) {
        entry.checker.parameter(&param.name, &param.data, passed);
    }
    entry.call(function, callee, passed.concat(), returned);

    let body = entry.checker.b.finish();
    let mut entry = tine_ir::Function::new(symbol, signature);
    (entry.site, entry.body) = (site, Some(body));
    module.functions.push(entry)
}

struct Entry<'a, 'f> {
    checker: Checker<'a>,
    loans: Vec<Loan<'f>>,
}

impl<'f> Entry<'_, 'f> {
    /// Checks a parameter's pointer, and gives what the function takes for it.
    fn accept(
        &mut self,
        param: &'f Parameter,
        given: &mut impl Iterator<Item = (Value, Type)>,
    ) -> Vec<Value> {
        let name = &param.name;
        let (value, wanted) = given.next().expect("each parameter is passed");
        let Some(pointee) = self.checker.module.types.pointee(wanted) else {
            return vec![if wanted == Type::BOOL {
                self.checker.bool_from(name, value)
            } else {
                value
            }];
        };
        let address = self.checker.b.bit_cast(value, wanted);
        match param.data.form {
            Form::Slice { mutable, .. } => {
                let (len, _) = given.next().expect("a slice has a length");
                self.accept_slice(name, value, pointee, len, mutable);
                vec![address, len]
            }
            // It lies in the C function's own frame.
            Form::Record(_) | Form::Sum(..) if !param.by_mut_ref => vec![address],
            _ => {
                let start = self.check_pointer(name, value, pointee, None);
                let size = self.checker.module.types.size(pointee);
                let bytes = self.checker.b.int(self.checker.b.type_of(start), size.into());
                self.lend(Loan { name, start, bytes, mutable: param.by_mut_ref });
                vec![address]
            }
        }
    }

    fn accept_slice(
        &mut self,
        name: &'f str,
        pointer: Value,
        run: Type,
        len: Value,
        mutable: bool,
    ) {
        let types = &self.checker.module.types;
        let size = types.size(types.element(run).expect("a slice is a run"));
        let (_, most_bytes) =
            Type::int(types.pointer_bytes() as u8 * 8, true).range().expect("an integer");
        let is_empty = self.checker.b.compare_with(Comparison::Eq, len, 0);
        let start = self.check_pointer(name, pointer, run, Some(is_empty));
        let b = &mut self.checker.b;
        let is_short = b.compare_with(Comparison::Le, len, most_bytes / i128::from(size));
        let bytes = b.binary_with(BinaryOp::WrapMul, len, size.into());
        let room = b.unary(UnaryOp::Not, start);
        let has_room = b.compare(Comparison::Le, bytes, room);
        let fits = b.binary(BinaryOp::And, is_short, has_room);
        self.checker.require(fits, format!("`{name}` is longer than memory"));
        self.lend(Loan { name, start, bytes, mutable });
    }

    /// Gives the pointer as a word. It may be anything if `excused`.
    fn check_pointer(
        &mut self,
        name: &str,
        pointer: Value,
        to: Type,
        excused: Option<Value>,
    ) -> Value {
        let (word, align) = (self.checker.module.types.word(), self.checker.module.types.align(to));
        let b = &mut self.checker.b;
        let start = b.bit_cast(pointer, word);
        let is_there = b.compare_with(Comparison::Ne, start, 0);
        let excess = b.binary_with(BinaryOp::And, start, (align - 1).into());
        let is_aligned = b.compare_with(Comparison::Eq, excess, 0);
        for (ok, problem) in [(is_there, "null"), (is_aligned, "misaligned")] {
            let ok = excused.map_or(ok, |excused| self.checker.b.binary(BinaryOp::Or, excused, ok));
            self.checker.require(ok, format!("`{name}` is {problem}"));
        }
        start
    }

    fn lend(&mut self, loan: Loan<'f>) {
        for earlier in self.loans.iter().filter(|earlier| earlier.mutable || loan.mutable) {
            let b = &mut self.checker.b;
            // Whether `later` has a first byte, and it lies outside `other`.
            let mut starts_outside = |later: &Loan, other: &Loan| {
                let distance = b.binary(BinaryOp::WrapSub, later.start, other.start);
                let outside = b.compare(Comparison::Ge, distance, other.bytes);
                let is_empty = b.compare_with(Comparison::Eq, later.bytes, 0);
                b.binary(BinaryOp::Or, outside, is_empty)
            };
            let (first, second) = (starts_outside(earlier, &loan), starts_outside(&loan, earlier));
            let apart = b.binary(BinaryOp::And, first, second);
            self.checker.require(apart, format!("`{}` overlaps `{}`", earlier.name, loan.name));
        }
        self.loans.push(loan);
    }

    /// Outputs are made in locals and copied last, so they may overlap the inputs, and a trap leaves
    /// them untouched. `returned` is the type of a result that the callee returns as a value.
    fn call(
        &mut self,
        function: &Function,
        callee: FuncId,
        mut args: Vec<Value>,
        returned: Option<Type>,
    ) {
        let inner = self.checker.module.functions[callee].signature.clone();
        let mut pointers = self.checker.b.body.params.clone().into_iter().skip(args.len());
        let slots = inner.params[args.len()..].iter().filter(|param| param.access == Access::Out);
        let slots: Vec<_> =
            slots.filter_map(|param| self.checker.module.types.pointee(param.ty)).collect();
        let mut types = slots.into_iter().chain(returned);
        let [result, error] = function.outputs().map(|output| {
            output?;
            let ty = types.next()?;
            let slot = Place::local(self.checker.b.local(ty));
            if returned.is_none() {
                args.push(
                    self.checker
                        .b
                        .op(self.checker.module.types.reference(ty), Op::Address(slot.clone())),
                );
            }
            Some((pointers.next()?, slot, ty))
        });
        if let Some((pointer, _, ty)) = result {
            self.check_pointer("out", pointer, ty, None);
        }
        let unwanted = error.as_ref().map(|&(pointer, _, ty)| {
            let start = self.checker.b.bit_cast(pointer, self.checker.module.types.word());
            let unwanted = self.checker.b.compare_with(Comparison::Eq, start, 0);
            self.check_pointer("err", pointer, ty, Some(unwanted));
            unwanted
        });

        let b = &mut self.checker.b;
        let value = inner.result.map(|ty| b.body.values.push(ty));
        b.push(InstKind::Call { result: value, callee: Callee::Direct(callee), args });
        if let (Some(value), Some(_), Some((_, slot, _))) = (value, returned, &result) {
            b.push(InstKind::Store(slot.clone(), value));
        }
        let status = value.filter(|_| function.error.is_some());
        let (succeeded, failed) = (self.hand_back(result), self.hand_back(error));
        let b = &mut self.checker.b;
        if let Some(status) = status {
            let condition = b.compare_with(Comparison::Eq, status, 0);
            let otherwise = b.block(|b| {
                if let Some(condition) = unwanted {
                    b.push(InstKind::If { condition, then: vec![], otherwise: failed });
                }
            });
            b.push(InstKind::If { condition, then: succeeded, otherwise });
        } else {
            b.append(succeeded);
        }
        b.push(InstKind::Return(status));
    }

    fn hand_back(&mut self, output: Option<(Value, Place, Type)>) -> Block {
        let Some((pointer, from, ty)) = output else { return vec![] };
        let types = &mut self.checker.module.types;
        self.checker.b.block(|b| {
            let to = Place::behind(b.bit_cast(pointer, types.reference(ty)));
            if types.is_scalar(ty) {
                let value = b.op(ty, Op::Load(from));
                b.push(InstKind::Store(to, value));
            } else {
                b.push(InstKind::Copy { to, from });
            }
        })
    }
}
