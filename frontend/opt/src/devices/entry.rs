//! The two ends of a launch: the function that packs its arguments for the runtime, and the one
//! that unpacks them to run some of its groups on the CPU.

use super::returning::Copies;
use super::{Traps, failure_reference};
use crate::edit::helper;
use crate::launch::{count_groups, group_function, group_of};
use tine_ir::{
    Access, BinaryOp, Builder, Callee, FuncId, Function, GlobalId, InstKind, Module, Op, Param,
    Place, Signature, Type, TypeKind, Types, Value,
};

/// The fields of the runtime's `Launch`.
mod launch {
    pub const KERNEL: u32 = 0;
    /// Three of them.
    pub const THREADS: u32 = 1;
    pub const ARGUMENTS: u32 = 4;
    pub const SLICES: u32 = 5;
    pub const SLICE_COUNT: u32 = 6;
}

/// The fields of the runtime's `Slice`.
mod slice {
    pub const ADDRESS: u32 = 0;
    pub const LENGTH: u32 = 1;
    pub const ELEMENT_SIZE: u32 = 2;
    pub const IS_WRITTEN: u32 = 3;
}

pub(super) struct Shape {
    pub kernel: FuncId,
    pub group: Vec<u32>,
    /// Laid out as a GPU's arguments buffer is.
    pub arguments: Type,
    params: Vec<(Param, Home)>,
    slices: Type,
    slice_count: u64,
    launch: Type,
}

/// Where one of the kernel's parameters is kept.
#[derive(Clone, Copy)]
enum Home {
    Field(u32),
    /// A slice's address. Its length is the field that is given.
    Slice {
        index: u64,
        length: u32,
    },
}

pub(super) struct CpuEntry {
    pub function: FuncId,
    /// No less than its frames can need.
    pub stack_bytes: u64,
}

impl Shape {
    pub fn of(module: &mut Module, kernel: FuncId) -> Shape {
        let (mut fields, mut params, mut slice_count) = (vec![], vec![], 0);
        for &param in &module.functions[kernel].signature.params {
            let ty = module.types.pointee(param.ty).unwrap_or(param.ty);
            let next = fields.len() as u32;
            if let TypeKind::Run(_) = module.types[ty] {
                params.push((param, Home::Slice { index: slice_count, length: next }));
                slice_count += 1;
            } else {
                params.push((param, Home::Field(next)));
                fields.push(ty);
            }
        }
        let group = group_of(module, kernel).to_vec();
        let types = &mut module.types;
        let (address, number) = (Type::PTR, Type::I64);
        let slice =
            types.record("slice", vec![address, address, number, Type::BOOL, Type::BOOL, address]);
        let launch = vec![address, number, number, number, address, address, number];
        Shape {
            kernel,
            group,
            arguments: types.record("arguments", fields),
            params,
            slices: types.intern(TypeKind::Array(slice, slice_count.max(1))),
            slice_count,
            launch: types.record("launch", launch),
        }
    }

    /// Takes the kernel's parameters, the threads on each axis and a site.
    pub fn launcher(&self, module: &mut Module, description: GlobalId, run: FuncId) -> FuncId {
        // A `DevBuf`'s address is that of its record, which the runtime changes.
        let own = self.params.iter().map(|(param, _)| param.ty);
        let params = own.chain(self.group.iter().map(|_| Type::I64)).chain([Type::SITE]);
        let signature =
            Signature { params: params.map(Param::plain).collect(), ..Signature::default() };
        let name = format!("{}#launch", module.functions[self.kernel].name);
        let kernel_type = module.globals[description].ty;
        let types = &mut module.types;
        let function = helper(name, signature, |b| {
            let values = b.body.params.clone();
            let [arguments, slices, record] =
                [self.arguments, self.slices, self.launch].map(|ty| Place::local(b.local(ty)));
            b.push(InstKind::Zero(arguments.clone()));
            b.push(InstKind::Zero(slices.clone()));
            for (&(param, home), &value) in self.params.iter().zip(&values) {
                match (home, types.pointee(param.ty)) {
                    (Home::Slice { index, length }, run) => {
                        let element = run.and_then(|run| types.element(run)).expect("it is a run");
                        let slice = slices.at(b.int(Type::U64, index.into()));
                        let fields = [
                            (slice::ADDRESS, b.bit_cast(value, Type::PTR)),
                            (slice::LENGTH, pointer(b, types, arguments.field(length), Type::U64)),
                            (slice::ELEMENT_SIZE, b.int(Type::I64, types.size(element).into())),
                            (
                                slice::IS_WRITTEN,
                                b.int(Type::BOOL, (param.access == Access::Exclusive).into()),
                            ),
                        ];
                        store_all(b, &slice, fields);
                    }
                    (Home::Field(field), Some(_)) => {
                        let (to, from) = (arguments.field(field), Place::behind(value));
                        b.push(InstKind::Copy { to, from });
                    }
                    (Home::Field(field), None) => store_all(b, &arguments, [(field, value)]),
                }
            }
            let (&site, threads) = values[self.params.len()..].split_last().expect("it has a site");
            let one = b.int(Type::I64, 1);
            let threads = threads.iter().copied().chain([one; 2]).take(3);
            store_all(b, &record, (launch::THREADS..).zip(threads));
            let fields = [
                (launch::KERNEL, pointer(b, types, Place::global(description), kernel_type)),
                (launch::ARGUMENTS, pointer(b, types, arguments, self.arguments)),
                (launch::SLICES, pointer(b, types, slices, self.slices)),
                (launch::SLICE_COUNT, b.int(Type::I64, self.slice_count.into())),
            ];
            store_all(b, &record, fields);
            let args = vec![pointer(b, types, record, self.launch), site];
            b.push(InstKind::Call { result: None, callee: Callee::Direct(run), args });
            b.push(InstKind::Return(None));
        });
        self.add(module, function)
    }

    /// Takes a `Launch`, the first group and the end of a range of them, and a `Failure` to fill in.
    /// Groups are numbered with the first axis changing fastest.
    pub fn cpu_entry(
        &self,
        module: &mut Module,
        copies: &mut Copies,
        traps: &mut Traps,
    ) -> CpuEntry {
        let one_group = group_function(module, self.kernel);
        let returning = copies.of(module, one_group, traps);
        let params = [Type::PTR, Type::I64, Type::I64, Type::PTR].map(Param::plain).to_vec();
        let signature = Signature { params, c_convention: true, ..Signature::default() };
        let name = format!("{}#groups", module.functions[self.kernel].name);
        let failure_type = failure_reference(module);
        let types = &mut module.types;
        let function = helper(name, signature, |b| {
            let [record, start, end, failure] = b.body.params[..] else {
                unreachable!("it has four")
            };
            let record = Place::behind(b.bit_cast(record, types.reference(self.launch)));
            let mut args = self.unpack(b, types, &record);
            let mut axes = vec![];
            for (field, &size) in (launch::THREADS..).zip(&self.group) {
                let threads = b.op(Type::I64, Op::Load(record.field(field)));
                axes.push((threads, count_groups(b, threads, size)));
            }
            let counter = b.body.values.push(Type::I64);
            let body = b.block(|b| {
                let (&(last, _), lower) = axes.split_last().expect("a grid has an axis");
                let mut rest = counter;
                for &(threads, groups) in lower {
                    args.extend([b.binary(BinaryOp::Rem, rest, groups), threads]);
                    rest = b.binary(BinaryOp::Div, rest, groups);
                }
                args.extend([rest, last]);
                let Some(returning) = returning else {
                    return b.push(InstKind::Call {
                        result: None,
                        callee: Callee::Direct(one_group),
                        args,
                    });
                };
                args.push(b.bit_cast(failure, failure_type));
                let condition = b.body.values.push(Type::BOOL);
                b.push(InstKind::Call {
                    result: Some(condition),
                    callee: Callee::Direct(returning),
                    args,
                });
                let then = b.block(|b| b.push(InstKind::Return(None)));
                b.push(InstKind::If { condition, then, otherwise: vec![] });
            });
            let label = b.body.new_label();
            b.push(InstKind::For { label, counter, start, end, inclusive: false, body });
            b.push(InstKind::Return(None));
        });
        CpuEntry {
            function: self.add(module, function),
            stack_bytes: copies.stack_bytes(one_group),
        }
    }

    fn unpack(&self, b: &mut Builder, types: &mut Types, record: &Place) -> Vec<Value> {
        let [arguments, slices] =
            [(launch::ARGUMENTS, self.arguments), (launch::SLICES, self.slices)].map(
                |(field, ty)| {
                    let address = b.op(Type::PTR, Op::Load(record.field(field)));
                    Place::behind(b.bit_cast(address, types.reference(ty)))
                },
            );
        let value = |&(param, home): &(Param, Home)| match home {
            Home::Slice { index, .. } => {
                let slice = slices.at(b.int(Type::U64, index.into()));
                let address = b.op(Type::PTR, Op::Load(slice.field(slice::ADDRESS)));
                b.bit_cast(address, param.ty)
            }
            Home::Field(field) if types.pointee(param.ty).is_some() => {
                b.op(param.ty, Op::Address(arguments.field(field)))
            }
            Home::Field(field) => b.op(param.ty, Op::Load(arguments.field(field))),
        };
        self.params.iter().map(value).collect()
    }

    /// With the kernel's site, so that it is compiled and cached with the kernel's module.
    fn add(&self, module: &mut Module, function: Function) -> FuncId {
        module.functions.push(Function { site: module.functions[self.kernel].site, ..function })
    }
}

fn pointer(b: &mut Builder, types: &mut Types, place: Place, ty: Type) -> Value {
    let reference = b.op(types.reference(ty), Op::Address(place));
    b.bit_cast(reference, Type::PTR)
}

fn store_all(b: &mut Builder, record: &Place, fields: impl IntoIterator<Item = (u32, Value)>) {
    for (field, value) in fields {
        b.push(InstKind::Store(record.field(field), value));
    }
}
