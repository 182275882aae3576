//! Types, and literals of them.

use super::Generator;
use crate::program::*;

impl Generator {
    pub(super) fn int_type(&mut self) -> Type {
        Type::Int { bits: 8 << self.rng.u32(..4), signed: self.rng.bool() }
    }

    pub(super) fn number_type(&mut self) -> Type {
        if self.has_floats && self.one_in(3) {
            Type::Float { bits: self.one_of(&[32, 64]) }
        } else {
            self.int_type()
        }
    }

    pub(super) fn common_type(&mut self) -> Type {
        self.one_of(&self.favourites.clone())
    }

    fn any_type(&mut self, depth: u32) -> Type {
        let inner = |this: &mut Self| {
            if this.rng.bool() && !this.favourites.is_empty() {
                this.common_type()
            } else {
                this.any_type(depth - 1)
            }
        };
        match self.rng.u8(..if depth == 0 { 4 } else { 10 }) {
            0 | 1 => self.number_type(),
            2 => Type::Bool,
            3 => Type::Str,
            4 => Type::Array(Box::new(inner(self)), self.rng.usize(1..4)),
            5..=7 => Type::List(Box::new(inner(self))),
            8 => Type::Opt(Box::new(inner(self))),
            _ => Type::Tuple(vec![inner(self), inner(self)]),
        }
    }

    pub(super) fn declare_types(&mut self) {
        self.favourites = vec![INT, self.number_type(), self.number_type()];
        for index in 0..self.rng.usize(2..5) {
            let (is_sum, own) = (index == 0 || self.rng.bool(), Type::Named(index));
            let mut variants = vec![];
            for variant in 0..if is_sum { self.rng.usize(2..5) } else { 1 } {
                let field = |this: &mut Self| match this.rng.u8(..8) {
                    0 | 1 if variant > 0 => own.clone(),
                    2 => Type::List(Box::new(own.clone())),
                    3 if !is_sum => Type::Opt(Box::new(own.clone())),
                    _ => this.any_type(1),
                };
                variants.push(
                    (0..self.rng.usize(usize::from(!is_sum)..4)).map(|_| field(self)).collect(),
                );
            }
            self.program.types.push(Declared { is_sum, variants });
            self.favourites.push(own);
        }
        for _ in 0..3 {
            let ty = self.any_type(2);
            self.favourites.push(ty);
        }
    }

    pub(super) fn integer(&mut self, ty: &Type) -> i128 {
        let (least, greatest) = ty.range();
        let number = match self.rng.u8(..10) {
            0 => self.one_of(&[least, least + 1, greatest - 1, greatest]),
            1 => (1 << self.rng.u32(..64)) - self.rng.i128(0..2),
            2 => self.rng.i128(least..=greatest),
            _ => self.rng.i128(-3..12),
        };
        number.clamp(least, greatest)
    }

    pub(super) fn float(&mut self, bits: u32) -> f64 {
        let edges = [
            0.0,
            -0.0,
            f64::INFINITY,
            f64::NEG_INFINITY,
            f64::NAN,
            0.5,
            2147483648.0,
            -128.9,
            1e-40,
            1e-310,
        ];
        let number = match self.rng.u8(..6) {
            0 => self.one_of(&edges),
            1 if bits == 32 => f32::from_bits(self.rng.u32(..)).into(),
            1 => f64::from_bits(self.rng.u64(..)),
            _ => f64::from(self.rng.i32(-300..300)) / 10.0,
        };
        if bits == 32 { f64::from(number as f32) } else { number }
    }
}
