//! The maths functions against the C library's `long double` ones, whose special cases are C99's.
//! With `--nocapture`, each test prints its worst errors.

use crate::cases::{F32, F64, Format, Random, rounds};
use crate::programs::{Case, errors, probe};
use std::f64::consts::{FRAC_PI_2, SQRT_2};

/// Arguments where the function is hardest, or does most of its work.
type Focus = fn(Format, &mut Random) -> (f64, f64);

/// The logarithm of the smallest float is just inside this.
fn ln_reach(format: Format) -> f64 {
    if format.width == 32 { 105.0 } else { 746.0 }
}

/// Of either sign, between one and `2^-span` in size.
fn small(random: &mut Random, span: f64) -> f64 {
    random.between(-1.0, 1.0) * random.between(-span, 0.0).exp2()
}

fn angle(format: Format, random: &mut Random) -> (f64, f64) {
    let quarter_turns = (small(random, 32.0) * 4e9).round() * FRAC_PI_2;
    let angle = match random.below(4) {
        0 => format.value(format.near(format.bits(quarter_turns), random)),
        1 => quarter_turns + small(random, 40.0),
        2 => small(random, 60.0) * 1e9,
        _ => random.between(-7.0, 7.0),
    };
    (angle, 0.0)
}

fn sine(_: Format, random: &mut Random) -> (f64, f64) {
    (if random.below(3) == 0 { 1.0 - small(random, 55.0) } else { random.between(-1.0, 1.0) }, 0.0)
}

fn point(_: Format, random: &mut Random) -> (f64, f64) {
    let (x, span) = (random.between(-4.0, 4.0), if random.below(3) == 0 { 70.0 } else { 0.0 });
    (small(random, span) * 4.0, x)
}

fn exponent(format: Format, random: &mut Random) -> (f64, f64) {
    let span = if random.below(3) == 0 { 60.0 } else { 0.0 };
    (small(random, span) * 1.45 * ln_reach(format), 0.0)
}

fn near_one(_: Format, random: &mut Random) -> (f64, f64) {
    (if random.below(3) == 0 { 1.0 + small(random, 55.0) } else { random.between(0.25, 4.0) }, 0.0)
}

fn power(format: Format, random: &mut Random) -> (f64, f64) {
    let base = match random.below(4) {
        0 => format.value(format.uniform(random)),
        1 => SQRT_2 + small(random, 0.0) / 50.0,
        2 => -near_one(format, random).0,
        _ => near_one(format, random).0,
    };
    let exponent = random.between(-1.0, 1.0) * ln_reach(format) / base.abs().ln();
    (base, if base < 0.0 { exponent.round() } else { exponent })
}

/// The function's results, in the place of each case's last word.
fn evaluate(format: Format, function: &str, mut cases: Vec<Case>) -> Vec<Case> {
    let answers = probe(format.width, function, &cases);
    for (case, answer) in cases.iter_mut().zip(answers) {
        case[2] = answer.parse().unwrap();
    }
    cases
}

fn assert_within_one_ulp(function: &str, focus: Focus) {
    for format in [F32, F64] {
        let (mut worst, mut count) = (0f64, 0);
        for mut random in rounds() {
            let mut cases = format.edge_pairs();
            // The floats of each width that lie nearest a multiple of a quarter turn.
            let hardest = [16367173.0 * 2f64.powi(72), 6381956970095103.0 * 2f64.powi(797)];
            cases.extend(hardest.map(|x| [format.bits(x), 0, 0]));
            for _ in 0..15_000 {
                cases.push([format.uniform(&mut random), format.uniform(&mut random), 0]);
                cases.push([format.awkward(&mut random), format.awkward(&mut random), 0]);
            }
            for _ in 0..50_000 {
                let (a, b) = focus(format, &mut random);
                cases.push([format.bits(a), format.bits(b), 0]);
            }
            let cases = evaluate(format, function, cases);
            for (case, error) in cases.iter().zip(errors(format.width, function, &cases)) {
                let [a, b, result] = case.map(|bits| format.value(bits));
                assert!(
                    error < 1.0,
                    "F{} {function}({a:e}, {b:e}) gave {result:e}: {error} ulp",
                    format.width
                );
                worst = worst.max(error);
            }
            count += cases.len();
        }
        println!("F{} {function}: at worst {worst} ulp in {count} cases", format.width);
    }
}

macro_rules! within_one_ulp {
    ($($function:ident at $focus:ident),*) => {$(
        #[test]
        fn $function() {
            assert_within_one_ulp(stringify!($function), $focus);
        }
    )*};
}

within_one_ulp!(sin at angle, cos at angle, tan at angle, asin at sine, acos at sine, atan at point, atan2 at point);
within_one_ulp!(exp at exponent, exp2 at exponent, ln at near_one, log2 at near_one, log10 at near_one);
within_one_ulp!(pow at power, cbrt at point, hypot at point);

#[test]
fn results_that_a_float_can_hold_are_exact() {
    for format in [F32, F64] {
        let check = |function: &str, rows: &mut dyn Iterator<Item = [f64; 3]>| {
            let held = |row: &[f64; 3]| {
                row.iter().all(|&x| x.is_finite() && format.value(format.bits(x)) == x)
            };
            let cases: Vec<_> = rows.filter(held).map(|row| row.map(|x| format.bits(x))).collect();
            assert!(cases.len() > 10);
            assert_eq!(
                evaluate(format, function, cases.clone()),
                cases,
                "F{} {function}",
                format.width
            );
        };
        let twos =
            || (-1074..1024).map(|n| (f64::from(n), 2f64.powi(n / 2) * 2f64.powi(n - n / 2)));
        let wholes = || (1..2000).map(f64::from);
        let powers = |base: u64| {
            (0..34).map_while(move |n| Some((n, base.checked_pow(n).filter(|&p| p < 1 << 53)?)))
        };
        check("exp2", &mut twos().map(|(n, x)| [n, 0.0, x]));
        check("log2", &mut twos().map(|(n, x)| [x, 0.0, n]));
        check("log10", &mut (0..23).map(|n| [10u128.pow(n) as f64, 0.0, n.into()]));
        check("pow", &mut twos().map(|(n, x)| [2.0, n, x]));
        check(
            "pow",
            &mut (2..200)
                .flat_map(|base| powers(base).map(move |(n, p)| [base as f64, n.into(), p as f64])),
        );
        check("pow", &mut wholes().map(|n| [n * n, 0.5, n]));
        check("cbrt", &mut wholes().map(|n| [-n * n * n, 0.0, -n]));
        check("hypot", &mut wholes().map(|n| [n * n - 1.0, 2.0 * n, n * n + 1.0]));
    }
}
