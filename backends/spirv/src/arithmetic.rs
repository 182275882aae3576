//! Operations on numbers. `None` means that a pass should have taken the operation away.

use crate::writer::Writer;
use rspirv::spirv::{Decoration, GlslStd450Op, Op, Word};
use tine_ir::{BinaryOp, Comparison, Type, UnaryOp};

impl Writer<'_> {
    /// Clears what lies above a narrow integer's width.
    fn cut(&mut self, ty: Type, value: Word) -> Word {
        match self.bits(ty) {
            bits @ ..32 => self.op_with(Op::BitwiseAnd, ty, value, (1 << bits) - 1),
            _ => value,
        }
    }

    /// Fills what lies above a narrow signed integer's width with its sign.
    fn spread_sign(&mut self, ty: Type, value: Word) -> Word {
        match self.bits(ty) {
            bits @ ..32 if ty.is_signed() => {
                let high = self.op_with(Op::ShiftLeftLogical, ty, value, u64::from(32 - bits));
                self.op_with(Op::ShiftRightArithmetic, ty, high, u64::from(32 - bits))
            }
            _ => value,
        }
    }

    /// From 32 bits to 64. Mesa 22.3 wrongly compares the result of `OpSConvert` with a constant.
    fn extend_sign(&mut self, low: Word) -> Word {
        let high = self.op_with(Op::ShiftRightArithmetic, Type::U32, low, 31);
        let uint = self.ty(Type::U32);
        let pair = self.builder.type_vector(uint, 2);
        let pair = self.value(Op::CompositeConstruct, pair, &[low, high]);
        self.op(Op::Bitcast, Type::U64, &[pair])
    }

    fn bits_to_float(&mut self, ty: Type, bits: Word) -> Word {
        let float = self.float_type(ty);
        self.value(Op::Bitcast, float, &[bits])
    }

    fn halves(&mut self, wide: Word) -> [Word; 2] {
        let high = self.op_with(Op::ShiftRightLogical, Type::U64, wide, 32);
        [wide, high].map(|half| self.op(Op::UConvert, Type::U32, &[half]))
    }

    pub fn unary(&mut self, op: UnaryOp, ty: Type, value: Word) -> Option<Word> {
        Some(match op {
            UnaryOp::Not if ty == Type::BOOL => self.op(Op::LogicalNot, ty, &[value]),
            UnaryOp::Not => {
                let flipped = self.op(Op::Not, ty, &[value]);
                self.cut(ty, flipped)
            }
            UnaryOp::Popcount | UnaryOp::Clz | UnaryOp::Ctz if self.bits(ty) == 64 => {
                let [low, high] = self.halves(value).map(|half| self.count(op, 32, half));
                let (first, second) = if op == UnaryOp::Clz { (high, low) } else { (low, high) };
                let mut count = self.op(Op::IAdd, Type::U32, &[first, second]);
                if op != UnaryOp::Popcount {
                    let whole = self.constant(Type::U32, 32);
                    let goes_on = self.op(Op::IEqual, Type::BOOL, &[first, whole]);
                    count = self.op(Op::Select, Type::U32, &[goes_on, count, first]);
                }
                self.op(Op::UConvert, ty, &[count])
            }
            UnaryOp::Popcount | UnaryOp::Clz | UnaryOp::Ctz => self.count(op, self.bits(ty), value),
            UnaryOp::SwapBytes => {
                let last = u64::from(self.bits(ty)) - 8;
                (0..=last).step_by(8).fold(self.constant(ty, 0), |swapped, from| {
                    let byte = self.op_with(Op::ShiftRightLogical, ty, value, from);
                    let byte = self.op_with(Op::BitwiseAnd, ty, byte, 0xFF);
                    let byte = self.op_with(Op::ShiftLeftLogical, ty, byte, last - from);
                    self.op(Op::BitwiseOr, ty, &[swapped, byte])
                })
            }
            UnaryOp::FastSqrt => {
                let (float, value) = (self.float_type(ty), self.bits_to_float(ty, value));
                let root = self.extended(GlslStd450Op::Sqrt, float, value);
                self.op(Op::Bitcast, ty, &[root])
            }
            UnaryOp::Neg
            | UnaryOp::Abs
            | UnaryOp::Sqrt
            | UnaryOp::Floor
            | UnaryOp::Ceil
            | UnaryOp::Trunc => return None,
        })
    }

    /// Vulkan counts in 32 bits only. Its searches give all ones for zero.
    fn count(&mut self, op: UnaryOp, bits: u32, value: Word) -> Word {
        let uint = self.ty(Type::U32);
        match op {
            UnaryOp::Clz => {
                let top = self.constant(Type::U32, u64::from(bits) - 1);
                let highest = self.extended(GlslStd450Op::FindUMsb, uint, value);
                self.value(Op::ISub, uint, &[top, highest])
            }
            UnaryOp::Ctz => {
                let (zero, all) =
                    (self.constant(Type::U32, 0), self.constant(Type::U32, bits.into()));
                let is_zero = self.op(Op::IEqual, Type::BOOL, &[value, zero]);
                let lowest = self.extended(GlslStd450Op::FindILsb, uint, value);
                self.value(Op::Select, uint, &[is_zero, all, lowest])
            }
            _ => self.value(Op::BitCount, uint, &[value]),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Type, left: Word, right: Word) -> Option<Word> {
        use BinaryOp::*;
        if ty.is_float() {
            return self.float_binary(op, ty, left, right);
        }
        let plain = |this: &mut Self, op| this.op(op, ty, &[left, right]);
        let uncut = match op {
            And if ty == Type::BOOL => return Some(plain(self, Op::LogicalAnd)),
            Or if ty == Type::BOOL => return Some(plain(self, Op::LogicalOr)),
            Xor if ty == Type::BOOL => return Some(plain(self, Op::LogicalNotEqual)),
            And => return Some(plain(self, Op::BitwiseAnd)),
            Or => return Some(plain(self, Op::BitwiseOr)),
            Xor => return Some(plain(self, Op::BitwiseXor)),
            Add | WrapAdd => plain(self, Op::IAdd),
            Sub | WrapSub => plain(self, Op::ISub),
            Mul | WrapMul => plain(self, Op::IMul),
            Div | Rem if ty.is_signed() => self.signed_division(op, ty, left, right),
            Div => plain(self, Op::UDiv),
            Rem => plain(self, Op::UMod),
            Shl => plain(self, Op::ShiftLeftLogical),
            Shr if ty.is_signed() => {
                let left = self.spread_sign(ty, left);
                self.op(Op::ShiftRightArithmetic, ty, &[left, right])
            }
            Shr => plain(self, Op::ShiftRightLogical),
            Rotl | Rotr => {
                let back = self.op(Op::SNegate, ty, &[right]);
                let back = self.op_with(Op::BitwiseAnd, ty, back, u64::from(self.bits(ty)) - 1);
                let (up, down) = if op == Rotl { (right, back) } else { (back, right) };
                let high = self.op(Op::ShiftLeftLogical, ty, &[left, up]);
                let low = self.op(Op::ShiftRightLogical, ty, &[left, down]);
                self.op(Op::BitwiseOr, ty, &[high, low])
            }
            MulHigh | FastAdd | FastSub | FastMul | FastDiv => return None,
        };
        Some(self.cut(ty, uncut))
    }

    /// On magnitudes, because Vulkan leaves the remainder of a negative number undefined.
    fn signed_division(&mut self, op: BinaryOp, ty: Type, left: Word, right: Word) -> Word {
        let zero = self.constant(ty, 0);
        let [(left, left_negative), (right, right_negative)] = [left, right].map(|value| {
            let value = self.spread_sign(ty, value);
            let negative = self.op(Op::SLessThan, Type::BOOL, &[value, zero]);
            (self.negate_if(negative, ty, value), negative)
        });
        if op == BinaryOp::Rem {
            let remainder = self.op(Op::UMod, ty, &[left, right]);
            return self.negate_if(left_negative, ty, remainder);
        }
        let quotient = self.op(Op::UDiv, ty, &[left, right]);
        let negative = self.op(Op::LogicalNotEqual, Type::BOOL, &[left_negative, right_negative]);
        self.negate_if(negative, ty, quotient)
    }

    fn negate_if(&mut self, condition: Word, ty: Type, value: Word) -> Word {
        let negated = self.op(Op::SNegate, ty, &[value]);
        self.op(Op::Select, ty, &[condition, negated, value])
    }

    fn float_binary(&mut self, op: BinaryOp, ty: Type, left: Word, right: Word) -> Option<Word> {
        let instruction = match op {
            BinaryOp::Add | BinaryOp::FastAdd => Op::FAdd,
            BinaryOp::Sub | BinaryOp::FastSub => Op::FSub,
            BinaryOp::Mul | BinaryOp::FastMul => Op::FMul,
            BinaryOp::FastDiv => Op::FDiv,
            _ => return None,
        };
        let (float, operands) =
            (self.float_type(ty), [left, right].map(|it| self.bits_to_float(ty, it)));
        let result = self.value(instruction, float, &operands);
        if matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) {
            self.builder.decorate(result, Decoration::NoContraction, []);
        }
        Some(self.op(Op::Bitcast, ty, &[result]))
    }

    pub fn compare(&mut self, how: Comparison, ty: Type, left: Word, right: Word) -> Option<Word> {
        if ty.is_float() {
            return None;
        }
        let (signed, unsigned) = match how {
            Comparison::Eq => (Op::IEqual, Op::IEqual),
            Comparison::Ne => (Op::INotEqual, Op::INotEqual),
            Comparison::Lt => (Op::SLessThan, Op::ULessThan),
            Comparison::Le => (Op::SLessThanEqual, Op::ULessThanEqual),
            Comparison::Gt => (Op::SGreaterThan, Op::UGreaterThan),
            Comparison::Ge => (Op::SGreaterThanEqual, Op::UGreaterThanEqual),
        };
        let operands = [left, right].map(|value| match ty {
            Type::BOOL => self.convert(ty, Type::U32, value),
            _ => self.spread_sign(ty, value),
        });
        Some(self.op(if ty.is_signed() { signed } else { unsigned }, Type::BOOL, &operands))
    }

    pub fn convert(&mut self, from: Type, to: Type, value: Word) -> Word {
        if from == to {
            return value;
        }
        if from == Type::BOOL {
            let (one, zero) = (self.constant(to, 1), self.constant(to, 0));
            return self.op(Op::Select, to, &[value, one, zero]);
        }
        let value = if from.is_float() {
            self.bits_to_float(from, value)
        } else {
            self.spread_sign(from, value)
        };
        if to.is_float() {
            let op = match from {
                Type::F32 | Type::F64 => Op::FConvert,
                _ if from.is_signed() => Op::ConvertSToF,
                _ => Op::ConvertUToF,
            };
            let float = self.float_type(to);
            let converted = self.value(op, float, &[value]);
            return self.op(Op::Bitcast, to, &[converted]);
        }
        let converted = match from {
            Type::F32 | Type::F64 if to.is_signed() => self.op(Op::ConvertFToS, to, &[value]),
            Type::F32 | Type::F64 => self.op(Op::ConvertFToU, to, &[value]),
            _ if self.container(from) == self.container(to) => value,
            _ if from.is_signed() && self.bits(to) == 64 => self.extend_sign(value),
            _ => self.op(Op::UConvert, to, &[value]),
        };
        self.cut(to, converted)
    }
}
