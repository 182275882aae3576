//! The types that each operation takes and gives.

use super::body::Checker;
use super::{Checked, require};
use crate::{BinaryOp, Op, Symbol, Type, UnaryOp, Value};

const WRONG_TYPE: &str = "the operation doesn't take this type";

fn is_integer(ty: Type) -> bool {
    ty.as_int().is_some()
}

fn is_number(ty: Type) -> bool {
    is_integer(ty) || ty.is_float()
}

fn takes_unary(op: UnaryOp, ty: Type) -> bool {
    use UnaryOp::*;
    match op {
        Not => is_integer(ty) || ty == Type::BOOL,
        Popcount | Clz | Ctz | SwapBytes => is_integer(ty),
        Neg | Abs | Sqrt | Floor | Ceil | Trunc | FastSqrt => ty.is_float(),
    }
}

fn takes_binary(op: BinaryOp, ty: Type) -> bool {
    use BinaryOp::*;
    match op {
        Add | Sub | Mul | Div => is_number(ty),
        Rem | WrapAdd | WrapSub | WrapMul | MulHigh | Shl | Shr | Rotl | Rotr => is_integer(ty),
        And | Or | Xor => is_integer(ty) || ty == Type::BOOL,
        FastAdd | FastSub | FastMul | FastDiv => ty.is_float(),
    }
}

impl Checker<'_> {
    pub fn operation(&self, result: Value, op: &Op) -> Checked {
        let (ty, types) = (self.ty(result), &self.context.module.types);
        let all =
            |values: &[Value], ty| values.iter().try_for_each(|&value| self.expect(value, ty));
        let is_word_sized = |ty: Type| is_integer(ty) && types.size(ty) == types.pointer_bytes();
        match *op {
            Op::Const(bits) => self.context.scalar(bits, ty),
            Op::Site(site) => self.context.site(site).and(self.expect(result, Type::SITE)),
            Op::Function(function) => {
                self.context.symbol(Symbol::Function(function)).and(self.expect(result, Type::PTR))
            }
            Op::Load(ref place) => self.expect(result, self.place(place)?),
            Op::Address(ref place) => require(
                types.pointee(ty) == Some(self.place(place)?),
                "the result is a `Ref` to the place",
            ),
            Op::Elements(ref place, start) => {
                self.expect_integer(start)?;
                let element = types
                    .element(self.place(place)?)
                    .ok_or("only arrays and runs have elements")?;
                require(
                    self.context.run_element(ty) == Some(element),
                    "the result is a run of the elements",
                )
            }
            Op::Offset(address, bytes) => {
                require(is_word_sized(self.ty(bytes)), "an offset is as wide as a pointer")?;
                all(&[result, address], Type::PTR)
            }
            Op::Unary(op, a) => require(takes_unary(op, ty), WRONG_TYPE).and(self.expect(a, ty)),
            Op::Binary(op, a, b) => require(takes_binary(op, ty), WRONG_TYPE).and(all(&[a, b], ty)),
            Op::Compare(_, a, b) => self.expect(b, self.ty(a)).and(self.expect(result, Type::BOOL)),
            Op::Overflows(op, a, b) => {
                let can = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul);
                require(can, "only `add`, `sub` and `mul` are tested for overflow")?;
                self.expect_integer(a)?;
                self.expect(b, self.ty(a)).and(self.expect(result, Type::BOOL))
            }
            Op::Fma(a, b, c) => require(ty.is_float(), WRONG_TYPE).and(all(&[a, b, c], ty)),
            Op::Select(condition, a, b) => self.expect(condition, Type::BOOL).and(all(&[a, b], ty)),
            Op::Convert(a) => {
                let from = self.ty(a);
                let converts =
                    is_number(from) && is_number(ty) || from == Type::BOOL && is_integer(ty);
                require(converts, "these types don't convert")
            }
            Op::BitCast(a) => {
                let is_address = |ty: Type| is_word_sized(ty) || !is_number(ty) && ty != Type::BOOL;
                let pair = [self.ty(a), ty];
                let numbers =
                    pair.into_iter().all(is_number) && types.size(pair[0]) == types.size(ty);
                require(
                    numbers || pair.into_iter().all(is_address),
                    "these types don't share their bits",
                )
            }
            Op::VolatileLoad(address) => {
                self.expect(address, Type::PTR).and(self.expect_integer(result))
            }
            Op::AtomicLoad(address) => self.expect_atomic(address, result),
            Op::Atomic { address, value, .. } => {
                self.expect_atomic(address, result).and(self.expect(value, ty))
            }
            Op::CompareAndSwap { address, expected, value } => {
                self.expect_atomic(address, result).and(all(&[expected, value], ty))
            }
            Op::IsUnique(cell) => self.expect(cell, Type::PTR).and(self.expect(result, Type::BOOL)),
            Op::Allocate { size, align } => {
                all(&[size, align], types.word()).and(self.expect(result, Type::PTR))
            }
            Op::SystemCall(ref args) => {
                require(args.len() == 7, "a system call has a number and six arguments")?;
                require(is_word_sized(ty) && ty.is_signed(), "the result is a signed word")?;
                all(args, types.word())
            }
            Op::StackPointer => self.expect_word(result),
            Op::GroupMemory(_) => {
                require(self.function.attributes.kernel.is_some(), "it needs a kernel")?;
                let array = types.pointee(self.ty(result)).map(|to| &types[to]);
                require(
                    matches!(array, Some(crate::TypeKind::Array(..))),
                    "it is an array's address",
                )
            }
            Op::Thread(_, axis) => {
                let axes =
                    self.function.attributes.kernel.as_ref().map_or(0, |kernel| kernel.group.len());
                require(usize::from(axis) < axes, "it needs a kernel with this axis")?;
                self.expect(result, Type::I64)
            }
        }
    }
}
