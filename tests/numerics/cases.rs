//! Seeded and edge values. A float is carried as its bits.

use crate::programs::Case;

/// How many times over the seeded tests run, each time with another seed.
pub fn rounds() -> impl Iterator<Item = Random> {
    let scale = std::env::var("TINE_NUMERICS_SCALE").map_or(1, |scale| scale.parse().unwrap());
    (0..scale).map(Random)
}

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.word() % limit
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        let unit = self.word() as f64 / u64::MAX as f64;
        low * (1.0 - unit) + high * unit
    }

    /// Often with long runs of equal bits, which is where carries and ties are.
    pub fn pattern(&mut self) -> u64 {
        let run = (u64::MAX >> self.below(64)) << self.below(64);
        match self.below(5) {
            0 => run,
            1 => self.word() | run,
            2 => self.word() & run,
            3 => self.word() & !run,
            _ => self.word(),
        }
    }

    /// Of any length and either sign.
    pub fn integer(&mut self) -> u64 {
        let magnitude = self.pattern() >> self.below(64);
        if self.below(3) == 0 { magnitude.wrapping_neg() } else { magnitude }
    }
}

#[derive(Clone, Copy)]
pub struct Format {
    pub width: u32,
    pub fraction_bits: u32,
}

pub const F32: Format = Format { width: 32, fraction_bits: 23 };
pub const F64: Format = Format { width: 64, fraction_bits: 52 };

impl Format {
    pub fn bits(self, value: f64) -> u64 {
        if self.width == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    pub fn value(self, bits: u64) -> f64 {
        if self.width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    pub fn canonical(self, bits: u64) -> u64 {
        if self.value(bits).is_nan() {
            self.infinity() | 1 << (self.fraction_bits - 1)
        } else {
            bits
        }
    }

    pub fn infinity(self) -> u64 {
        self.bits(f64::INFINITY)
    }

    pub fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    pub fn uniform(self, random: &mut Random) -> u64 {
        random.word() >> (64 - self.width)
    }

    /// With a patterned fraction, and an exponent that is often extreme or near zero.
    pub fn awkward(self, random: &mut Random) -> u64 {
        let top = self.infinity() >> self.fraction_bits;
        let exponent = match random.below(6) {
            0 => random.below(3),
            1 => top - random.below(3),
            2 | 3 => top / 2 - 60 + random.below(130),
            _ => random.below(top),
        };
        let fraction = random.pattern() >> (64 - self.fraction_bits);
        (random.word() & self.sign()) | exponent << self.fraction_bits | fraction
    }

    /// A few floats from `bits`, wrapping round at the ends.
    pub fn near(self, bits: u64, random: &mut Random) -> u64 {
        bits.wrapping_add(random.below(7)).wrapping_sub(3) & (u64::MAX >> (64 - self.width))
    }

    /// The limits and a few small numbers, with both neighbours and both signs.
    pub fn edges(self) -> Vec<u64> {
        let whole = 2f64.powi(self.fraction_bits as i32);
        let ordinary = [0.5, 1.0, 1.5, 2.0, 3.0, 10.0, whole, 2.0 * whole, 2f64.powi(63)]
            .map(|x| self.bits(x));
        let limits = [1, 1 << self.fraction_bits, self.infinity() - 1];
        let magnitudes =
            ordinary.into_iter().chain(limits).flat_map(|bits| [bits - 1, bits, bits + 1]);
        magnitudes
            .chain([self.bits(f64::NAN)])
            .flat_map(|bits| [bits, bits ^ self.sign()])
            .collect()
    }

    pub fn edge_pairs(self) -> Vec<Case> {
        let edges = self.edges();
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b, 0])).collect()
    }
}
