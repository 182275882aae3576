//! Software arithmetic against the processor's, and the exact float methods against Rust's.

use crate::cases::{F32, F64, Format, Random, rounds};
use crate::programs::{Case, assert_all, equal, probe};

/// Besides the edges: unrelated operands, near-equal ones, and sums that all but cancel a product.
fn operands(format: Format, random: &mut Random) -> Vec<Case> {
    let edges = format.edges();
    let signalling_nan = format.infinity() + 1;
    let mut cases = vec![[signalling_nan, 0, 0], [0, signalling_nan, 0], [0, 0, signalling_nan]];
    for [a, b, _] in format.edge_pairs() {
        cases.extend((0..4).map(|_| [a, b, edges[random.below(edges.len() as u64) as usize]]));
    }
    for kind in 0..60_000 {
        let (a, b, c) = (format.awkward(random), format.awkward(random), format.awkward(random));
        cases.push(match kind % 3 {
            0 => [a, b, c],
            1 => [a, format.near(a, random) ^ (b & format.sign()), c],
            _ => [a, b, format.near(format.bits(-format.value(a) * format.value(b)), random)],
        });
    }
    cases
}

fn check(
    format: Format,
    operation: &str,
    cases: &[Case],
    result: Format,
    expected: impl Fn(Case) -> u64,
) {
    assert_all(operation, cases, &probe(format.width, operation, cases), |&case, answer| {
        equal(
            &result.canonical(answer.parse().unwrap()).to_string(),
            result.canonical(expected(case)).to_string(),
        )
    });
}

macro_rules! float_test {
    ($name:ident, $float:ty, $format:expr, $other:ty, $other_format:expr) => {
        #[test]
        fn $name() {
            let format = $format;
            let float = |bits: u64| <$float>::from_bits(bits as _);
            let bits = |value: $float| u64::from(value.to_bits());
            let operations: [(&str, fn($float, $float, $float) -> $float); 11] = [
                ("soft_add", |a, b, _| a + b),
                ("soft_subtract", |a, b, _| a - b),
                ("soft_multiply", |a, b, _| a * b),
                ("soft_divide", |a, b, _| a / b),
                ("soft_fma", |a, b, c| a.mul_add(b, c)),
                ("soft_sqrt", |a, _, _| a.sqrt()),
                ("soft_floor", |a, _, _| a.floor()),
                ("soft_ceil", |a, _, _| a.ceil()),
                ("soft_trunc", |a, _, _| a.trunc()),
                ("round", |a, _, _| a.round()),
                ("rem", |a, b, _| a % b),
            ];
            for mut random in rounds() {
                let mut cases = operands(format, &mut random);
                for (name, operation) in operations {
                    check(format, name, &cases, format, |[a, b, c]| {
                        bits(operation(float(a), float(b), float(c)))
                    });
                }
                check(format, "soft_resize", &cases, $other_format, |[a, ..]| {
                    (float(a) as $other).to_bits().into()
                });
                assert_all(
                    "compare",
                    &cases,
                    &probe(format.width, "soft_compare", &cases),
                    |&[a, b, _], answer| {
                        equal(
                            answer,
                            float(a)
                                .partial_cmp(&float(b))
                                .map_or(2, |order| order as u64)
                                .to_string(),
                        )
                    },
                );

                cases.retain(|&[a, ..]| {
                    (i64::MIN as $float..u64::MAX as $float).contains(&float(a))
                });
                assert_all(
                    "to_integer",
                    &cases,
                    &probe(format.width, "soft_to_integer", &cases),
                    |&[a, ..], answer| equal(answer, (float(a) as i128 as u64).to_string()),
                );

                let integers = integer_pairs(&mut random);
                check(format, "soft_from_signed", &integers, format, |[n, ..]| {
                    bits(n as i64 as $float)
                });
                check(format, "soft_from_unsigned", &integers, format, |[n, ..]| bits(n as $float));
            }
        }
    };
}

float_test!(f32_arithmetic_matches_the_processor, f32, F32, f64, F64);
float_test!(f64_arithmetic_matches_the_processor, f64, F64, f32, F32);

fn integer_pairs(random: &mut Random) -> Vec<Case> {
    let powers = [0, 1, 15, 16, 17, 24, 31, 32, 33, 48, 53, 63].map(|shift| 1u64 << shift);
    let edges: Vec<_> = powers
        .iter()
        .flat_map(|n| [n - 1, *n, n + 1])
        .flat_map(|n| [n, n.wrapping_neg()])
        .collect();
    let mut cases: Vec<_> =
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b, 0])).collect();
    for _ in 0..50_000 {
        let (a, b) = (random.integer(), random.integer());
        let almost_a_multiple = (a - a % b.max(1)).wrapping_sub(random.below(2));
        cases.extend([[a, b, 0], [almost_a_multiple, b, 0]]);
    }
    cases
}

#[test]
fn integer_arithmetic_matches_the_processor() {
    macro_rules! divide {
        ($a:expr, $b:expr) => {
            if $b == 0 {
                format!("0 {}", $a)
            } else {
                format!("{} {}", $a.wrapping_div($b), $a.wrapping_rem($b))
            }
        };
    }
    for mut random in rounds() {
        let cases = integer_pairs(&mut random);
        assert_all("integers", &cases, &probe(64, "integers", &cases), |&[a, b, _], answer| {
            let expected = [
                divide!(a, b),
                divide!(a as i64, b as i64),
                divide!(a as u32, b as u32),
                divide!(a as i32, b as i32),
                format!("{} {}", a.wrapping_mul(b), a.wrapping_mul(b) as u32),
                format!("{} {} {}", a << (b & 63), a >> (b & 63), a as i64 >> (b & 63)),
                (a as u32).leading_zeros().to_string(),
            ];
            equal(answer, expected.join(" "))
        });
    }
}
