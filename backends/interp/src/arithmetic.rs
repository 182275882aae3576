//! What operations on scalars mean. `None` says that an operation's condition doesn't hold.

use tine_ir::{BinaryOp, Comparison, Type, Types, UnaryOp};

/// How a scalar is held. A `Bool` is a `U8`, and an address is a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Kind {
    pub fn of(ty: Type, types: &Types) -> Kind {
        match ty {
            Type::I8 => Kind::I8,
            Type::I16 => Kind::I16,
            Type::I32 => Kind::I32,
            Type::I64 => Kind::I64,
            Type::U8 | Type::BOOL => Kind::U8,
            Type::U16 => Kind::U16,
            Type::U32 => Kind::U32,
            Type::U64 => Kind::U64,
            Type::F32 => Kind::F32,
            Type::F64 => Kind::F64,
            _ => Kind::of(types.word(), types),
        }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        [8, 16, 32, 64, 8, 16, 32, 64, 32, 64][self as usize]
    }

    #[inline(always)]
    pub fn bytes(self) -> u64 {
        u64::from(self.bits() / 8)
    }

    #[inline(always)]
    pub fn is_signed(self) -> bool {
        self as u8 <= Kind::I64 as u8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::F32 | Kind::F64)
    }

    #[inline(always)]
    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The low bits, as a register holds them.
    #[inline(always)]
    pub fn cut(self, bits: u64) -> u64 {
        let sign = [1 << 7, 1 << 15, 1 << 31, 0, 0, 0, 0, 0, 0, 0][self as usize];
        ((bits & self.mask()) ^ sign).wrapping_sub(sign)
    }

    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() { i128::from(bits as i64) } else { i128::from(bits) }
    }

    /// Exact for both widths.
    fn float(self, bits: u64) -> f64 {
        if self == Kind::F32 {
            f64::from(f32::from_bits(bits as u32))
        } else {
            f64::from_bits(bits)
        }
    }
}

macro_rules! checked {
    ($($name:ident $overflowing:ident,)*) => {$(
        #[inline(always)]
        pub fn $name(kind: Kind, a: u64, b: u64) -> Option<u64> {
            let (signed, overflowed) = (a as i64).$overflowing(b as i64);
            let result = signed as u64;
            let fits = match kind {
                Kind::I64 => !overflowed,
                Kind::U64 => !a.$overflowing(b).1,
                _ => kind.cut(result) == result,
            };
            fits.then_some(result)
        }
    )*};
}

checked! {
    add overflowing_add,
    subtract overflowing_sub,
    multiply overflowing_mul,
}

macro_rules! float_binary {
    ($op:expr, $a:expr, $b:expr) => {
        match $op {
            BinaryOp::Add | BinaryOp::FastAdd => $a + $b,
            BinaryOp::Sub | BinaryOp::FastSub => $a - $b,
            BinaryOp::Mul | BinaryOp::FastMul => $a * $b,
            BinaryOp::Div | BinaryOp::FastDiv => $a / $b,
            _ => return None,
        }
    };
}

#[inline(always)]
pub fn binary(op: BinaryOp, kind: Kind, a: u64, b: u64) -> Option<u64> {
    if kind == Kind::F64 {
        return Some(float_binary!(op, f64::from_bits(a), f64::from_bits(b)).to_bits());
    }
    if kind == Kind::F32 {
        let (a, b) = (f32::from_bits(a as u32), f32::from_bits(b as u32));
        return Some(float_binary!(op, a, b).to_bits().into());
    }
    let width = u64::from(kind.bits());
    let rotate_left = |count: u64| {
        let low = a & kind.mask();
        kind.cut(low << count | low.checked_shr((width - count) as u32).unwrap_or(0))
    };
    Some(match op {
        BinaryOp::Add => add(kind, a, b)?,
        BinaryOp::Sub => subtract(kind, a, b)?,
        BinaryOp::Mul => multiply(kind, a, b)?,
        BinaryOp::Div | BinaryOp::Rem => {
            let quotient = if kind.is_signed() {
                (a as i64).checked_div(b as i64)? as u64
            } else {
                a.checked_div(b)?
            };
            if kind.cut(quotient) != quotient {
                return None;
            }
            if op == BinaryOp::Div { quotient } else { a.wrapping_sub(quotient.wrapping_mul(b)) }
        }
        BinaryOp::WrapAdd => kind.cut(a.wrapping_add(b)),
        BinaryOp::WrapSub => kind.cut(a.wrapping_sub(b)),
        BinaryOp::WrapMul => kind.cut(a.wrapping_mul(b)),
        BinaryOp::MulHigh => {
            kind.cut((kind.integer(a).wrapping_mul(kind.integer(b)) >> width) as u64)
        }
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Rotl | BinaryOp::Rotr if b >= width => {
            return None;
        }
        BinaryOp::Shl => kind.cut(a << b),
        BinaryOp::Shr if kind.is_signed() => (a as i64 >> b) as u64,
        BinaryOp::Shr => a >> b,
        BinaryOp::Rotl => rotate_left(b),
        BinaryOp::Rotr => rotate_left((width - b) & (width - 1)),
        BinaryOp::FastAdd | BinaryOp::FastSub | BinaryOp::FastMul | BinaryOp::FastDiv => {
            return None;
        }
    })
}

pub fn unary(op: UnaryOp, kind: Kind, a: u64) -> u64 {
    let (low, spare) = (a & kind.mask(), 64 - kind.bits());
    let sign = 1 << (kind.bits() - 1);
    let float = |single: fn(f32) -> f32, double: fn(f64) -> f64| match kind {
        Kind::F32 => single(f32::from_bits(a as u32)).to_bits().into(),
        _ => double(f64::from_bits(a)).to_bits(),
    };
    match op {
        UnaryOp::Not => kind.cut(!a),
        UnaryOp::Popcount => low.count_ones().into(),
        UnaryOp::Clz => (low.leading_zeros() - spare).into(),
        UnaryOp::Ctz => low.trailing_zeros().min(kind.bits()).into(),
        UnaryOp::SwapBytes => kind.cut(low.swap_bytes() >> spare),
        UnaryOp::Neg => a ^ sign,
        UnaryOp::Abs => a & !sign,
        UnaryOp::Sqrt | UnaryOp::FastSqrt => float(f32::sqrt, f64::sqrt),
        UnaryOp::Floor => float(f32::floor, f64::floor),
        UnaryOp::Ceil => float(f32::ceil, f64::ceil),
        UnaryOp::Trunc => float(f32::trunc, f64::trunc),
    }
}

pub fn compare_floats(how: Comparison, kind: Kind, a: u64, b: u64) -> bool {
    let (a, b) = (kind.float(a), kind.float(b));
    match how {
        Comparison::Eq => a == b,
        Comparison::Ne => a != b,
        Comparison::Lt => a < b,
        Comparison::Le => a <= b,
        Comparison::Gt => a > b,
        Comparison::Ge => a >= b,
    }
}

pub fn fma(kind: Kind, operands: [u64; 3]) -> u64 {
    if kind == Kind::F32 {
        let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
        return a.mul_add(b, c).to_bits().into();
    }
    let [a, b, c] = operands.map(f64::from_bits);
    a.mul_add(b, c).to_bits()
}

/// A conversion with a float on one side or both.
pub fn convert(from: Kind, to: Kind, a: u64) -> Option<u64> {
    Some(match (from.is_float(), to) {
        (true, Kind::F32) => (from.float(a) as f32).to_bits().into(),
        (true, Kind::F64) => from.float(a).to_bits(),
        (false, Kind::F32) if from.is_signed() => (a as i64 as f32).to_bits().into(),
        (false, Kind::F32) => (a as f32).to_bits().into(),
        (false, _) if from.is_signed() => (a as i64 as f64).to_bits(),
        (false, _) => (a as f64).to_bits(),
        (true, _) => {
            let float = from.float(a);
            let whole = float as i128;
            let bits = to.cut(whole as u64);
            (!float.is_nan() && to.integer(bits) == whole).then_some(bits)?
        }
    })
}
