//! Cranelift's coverage differs by architecture and width, so every combination is compiled here.
//! What the code computes is the behaviour suite's business.

use tine_backend::{Backend, Error, Level, Request};
use tine_cranelift::{Cranelift, Loaded, NoCache, compile_pieces};
use tine_ir::*;
use tine_targets::Arch;

const INTEGERS: [Type; 8] =
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::U8, Type::U16, Type::U32, Type::U64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

fn define(
    module: &mut Module,
    params: &[Type],
    result: Type,
    write: impl FnOnce(&mut Builder, &[Value]) -> Op,
) {
    let params = params.iter().copied().map(Param::plain).collect();
    let signature = Signature { params, result: Some(result), ..Signature::default() };
    let mut builder = Builder::new(&signature);
    let params = builder.body.params.clone();
    let op = write(&mut builder, &params);
    let value = builder.op(result, op);
    builder.push(InstKind::Return(Some(value)));
    let mut function = Function::new(format!("f{}", module.functions.len()), signature);
    function.body = Some(builder.finish());
    module.functions.push(function);
}

fn every_operation(arch: Arch) -> Module {
    use {BinaryOp::*, UnaryOp::*};
    let mut module = Module::new(8);
    let mut add = |params: &[Type], result, op: &dyn Fn(&[Value]) -> Op| {
        define(&mut module, params, result, |_, values| op(values));
    };
    for ty in INTEGERS.into_iter().chain(FLOATS) {
        let (unary, binary): (&[_], &[_]) = if ty.is_float() {
            (&[Neg, Abs, Sqrt, Floor, Ceil, Trunc, FastSqrt], &[FastAdd, FastSub, FastMul, FastDiv])
        } else {
            (
                &[Not, Popcount, Clz, Ctz, SwapBytes],
                &[Rem, WrapAdd, WrapSub, WrapMul, MulHigh, And, Or, Xor, Shl, Shr, Rotl, Rotr],
            )
        };
        unary.iter().for_each(|&op| add(&[ty], ty, &|it| Op::Unary(op, it[0])));
        for &op in [Add, Sub, Mul, Div].iter().chain(binary) {
            add(&[ty, ty], ty, &|it| Op::Binary(op, it[0], it[1]));
        }
        for how in [Comparison::Eq, Comparison::Ne, Comparison::Lt, Comparison::Ge] {
            add(&[ty, ty], Type::BOOL, &|it| Op::Compare(how, it[0], it[1]));
        }
        add(&[Type::BOOL, ty, ty], ty, &|it| Op::Select(it[0], it[1], it[2]));
        for to in INTEGERS.into_iter().chain(FLOATS).filter(|&to| to != ty) {
            add(&[ty], to, &|it| Op::Convert(it[0]));
        }
    }
    for ty in FLOATS {
        add(&[ty; 3], ty, &|it| Op::Fma(it[0], it[1], it[2]));
    }
    for ty in INTEGERS {
        for op in [Add, Sub, Mul].into_iter().filter(|_| arch != Arch::Riscv64) {
            add(&[ty, ty], Type::BOOL, &|it| Op::Overflows(op, it[0], it[1]));
        }
        add(&[Type::PTR], ty, &|it| Op::VolatileLoad(it[0]));
        for op in [AtomicOp::Swap, AtomicOp::Add] {
            add(&[Type::PTR, ty], ty, &|it| Op::Atomic { op, address: it[0], value: it[1] });
        }
        add(&[Type::PTR, ty, ty], ty, &|it| Op::CompareAndSwap {
            address: it[0],
            expected: it[1],
            value: it[2],
        });
    }
    module
}

fn request(target: &str, level: Level) -> Request {
    Request::object(&tine_targets::builtin(target).unwrap(), level)
}

#[test]
fn every_operation_compiles_everywhere() {
    for target in ["x86_64-linux", "aarch64-linux", "riscv64-linux"] {
        let request = request(target, Level::Quick);
        let module = verify(every_operation(request.target.arch)).unwrap();
        let object = Cranelift
            .compile(&module, &request)
            .unwrap_or_else(|error| panic!("{target}: {error}"));
        assert!(object.bytes.starts_with(b"\x7fELF"));
    }
}

#[test]
fn volatile_accesses_are_neither_merged_nor_dropped() {
    let size = |level, loads: usize, stores: usize| {
        let mut module = Module::new(8);
        define(&mut module, &[Type::PTR, Type::U16], Type::U8, |builder, params| {
            (0..loads).for_each(|_| _ = builder.op(Type::U16, Op::VolatileLoad(params[0])));
            (0..stores).for_each(|_| {
                builder.push(InstKind::VolatileStore { address: params[0], value: params[1] })
            });
            Op::Const(0)
        });
        let compiled =
            compile_pieces(&verify(module).unwrap(), &request("aarch64-linux", level), &NoCache);
        compiled.unwrap().pieces[0].size()
    };
    // A load is one instruction of four bytes, and a store is two with its fence.
    for level in [Level::Quick, Level::Speed] {
        assert_eq!(size(level, 3, 2) - size(level, 0, 0), (3 + 2 * 2) * 4, "{level:?}");
    }
}

#[test]
fn assembly_is_left_to_another_back_end() {
    let mut module = Module::new(8);
    define(&mut module, &[], Type::U8, |builder, _| {
        builder.push(InstKind::Asm(Box::new(Asm {
            template: vec![],
            operands: vec![],
            clobbers: vec![],
        })));
        Op::Const(0)
    });
    define(&mut module, &[], Type::U8, |_, _| Op::Const(0));
    let compiled =
        compile_pieces(&verify(module).unwrap(), &request("x86_64-linux", Level::Quick), &NoCache)
            .unwrap();
    assert!(
        matches!(&compiled.unsupported[..], [(_, Error::Unsupported { function, .. })] if function == "f0")
    );
    assert_eq!(compiled.pieces.iter().map(|piece| &piece.name).collect::<Vec<_>>(), ["f1"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_over_aligned_local_is_aligned() {
    let mut module = Module::new(8);
    let page = module.types.intern(TypeKind::Record {
        name: "Page".into(),
        fields: vec![Type::U8],
        packed: false,
        align: 4096,
    });
    let reference = module.types.reference(page);
    define(&mut module, &[], Type::U64, |builder, _| {
        let local = builder.local(page);
        Op::BitCast(builder.op(reference, Op::Address(Place::local(local))))
    });
    let compiled =
        compile_pieces(&verify(module).unwrap(), &request("x86_64-linux", Level::Quick), &NoCache)
            .unwrap();
    let loaded = Loaded::link(&compiled.pieces).unwrap();
    // SAFETY: that is the function's signature, and `loaded` outlives the call.
    let address_of_local: extern "C" fn() -> u64 =
        unsafe { std::mem::transmute(loaded.address("f0").unwrap()) };
    assert_eq!(address_of_local() % 4096, 0);
}
