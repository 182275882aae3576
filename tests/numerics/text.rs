//! Printing and parsing against Rust's.

use crate::cases::{F32, F64, Format, Random, rounds};
use crate::programs::{Case, assert_all, equal, parse, probe};
use std::fmt::{Debug, Display, LowerExp};

/// Every power of two and of ten with its neighbours, and the edges.
fn landmarks(format: Format) -> Vec<Case> {
    let subnormal_twos = (0..format.fraction_bits).map(|shift| 1 << shift);
    let twos = (1..format.infinity() >> format.fraction_bits)
        .map(|exponent| exponent << format.fraction_bits);
    let tens = (-324..=308).map(|power| format.bits(format!("1e{power}").parse().unwrap()).max(1));
    let neighbours =
        subnormal_twos.chain(twos).chain(tens).flat_map(|bits| [bits - 1, bits, bits + 1]);
    neighbours.chain(format.edges()).chain(0..1000).map(|bits| [bits, 0, 0]).collect()
}

fn seeded(format: Format, random: &mut Random, count: usize) -> impl Iterator<Item = Case> {
    (0..count).map(move |kind| match kind % 8 {
        0 => [format.awkward(random), 0, 0],
        1 => {
            [format.bits(random.below(1_000_000) as f64 / 10f64.powi(random.below(9) as i32)), 0, 0]
        }
        2 => [format.bits(random.integer() as f64 / 2f64.powi(random.below(30) as i32)), 0, 0],
        _ => [format.uniform(random), 0, 0],
    })
}

fn assert_parses_as_rust_does(format: Format, texts: &[String]) {
    assert_all("parse", texts, &parse(format.width, texts), |text, answer| {
        let value =
            if format.width == 32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
        equal(
            answer,
            value.map_or("none".into(), |value| format.canonical(format.bits(value)).to_string()),
        )
    });
}

fn round_trip<T: Debug>(format: Format, float: fn(u64) -> T) {
    for mut random in rounds() {
        let mut cases = landmarks(format);
        cases.extend(seeded(format, &mut random, 1_000_000));
        let texts = probe(format.width, "show", &cases);
        assert_all("show", &cases, &texts, |&[x, ..], answer| {
            equal(answer, format!("{:?}", float(x)))
        });
        assert_all("read back", &cases, &parse(format.width, &texts), |&[x, ..], answer| {
            equal(answer, format.canonical(x).to_string())
        });
    }
}

#[test]
fn a_million_f32s_print_as_in_rust_and_read_back() {
    round_trip(F32, |bits| f32::from_bits(bits as u32));
}

#[test]
fn a_million_f64s_print_as_in_rust_and_read_back() {
    round_trip(F64, f64::from_bits);
}

fn specs<T: Debug + Display + LowerExp>(format: Format, float: fn(u64) -> T) {
    for mut random in rounds() {
        let mut cases = landmarks(format);
        cases.extend(seeded(format, &mut random, 10_000));
        assert_all("specs", &cases, &probe(format.width, "specs", &cases), |&[x, ..], answer| {
            let x = float(x);
            let plain = format!("{x:.0} {x:.1} {x:.3} {x:.20} {x:e} {x:.0e} {x:.3e} {x:.16e}");
            equal(answer, format!("{plain} {x:+012.2} {x:*^14.1e} {x:<+26?}|"))
        });
        let few: Vec<_> = cases.into_iter().step_by(29).collect();
        assert_all(
            "all digits",
            &few,
            &probe(format.width, "all_digits", &few),
            |&[x, ..], answer| equal(answer, format!("{0:.1100} {0:.800e}", float(x))),
        );
    }
}

#[test]
fn specs_round_and_pad_as_in_rust() {
    specs(F32, |bits| f32::from_bits(bits as u32));
    specs(F64, f64::from_bits);
}

#[test]
fn seeded_decimals_parse_as_in_rust() {
    for mut random in rounds() {
        for (format, reach) in [(F32, 70), (F64, 350)] {
            let texts: Vec<_> = (0..100_000)
                .map(|_| {
                    let mut digits = format!("{}{}", random.integer(), random.integer());
                    digits.truncate(1 + random.below(40) as usize);
                    digits.insert(random.below(digits.len() as u64 + 1) as usize, '.');
                    format!("{digits}e{}", random.below(2 * reach) as i64 - reach as i64)
                })
                .collect();
            assert_parses_as_rust_does(format, &texts);
        }
    }
}

/// The digits of the point halfway from `bits` to the next float, to 1,100 places.
fn halfway(format: Format, bits: u64) -> Vec<u8> {
    let digits = |value: f64| format!("{value:01411.1100}").replace('.', "").into_bytes();
    let gap = digits(format.value(bits | 1) - format.value(bits & !1));
    let mut sum = digits(format.value(bits));
    let mut carry = 0;
    // Half the gap is five times the gap, one place further down.
    for at in (0..sum.len()).rev() {
        let total = sum[at] - b'0' + carry + if at > 0 { 5 * (gap[at - 1] - b'0') } else { 0 };
        (sum[at], carry) = (b'0' + total % 10, total / 10);
    }
    sum
}

#[test]
fn long_texts_at_and_beside_a_tie_parse_as_in_rust() {
    for mut random in rounds() {
        for format in [F32, F64] {
            let seeded: Vec<_> = (0..1500).map(|_| format.awkward(&mut random)).collect();
            let mut texts = vec![];
            for bits in
                format.edges().into_iter().chain(seeded).filter(|&bits| bits < format.infinity())
            {
                let tie = String::from_utf8(halfway(format, bits)).unwrap();
                let start = tie.find(|digit| digit != '0').unwrap();
                let end = tie.trim_end_matches('0').len();
                let cut = start + 1 + random.below((end - start) as u64) as usize;
                let under =
                    format!("{}{}999", &tie[..end - 1], char::from(tie.as_bytes()[end - 1] - 1));
                let over = format!("{tie}{}1", "0".repeat(1000));
                for digits in [&tie, &tie[..end], &tie[..cut], &tie[..start + 19], &under, &over] {
                    texts.push(format!("0.{digits}e310"));
                }
            }
            assert_parses_as_rust_does(format, &texts);
        }
    }
}

#[test]
fn odd_and_malformed_texts_parse_as_in_rust() {
    let listed = "inf,-Infinity,+INF,infinit,infinityy,nan,-NaN,nan0,1_000,0x10, 1,1 ,١,1f,\
        1e99999999999999999999999,1e-99999999999999999999999,0e99999999999999999999999,\
        7450580596923828125e-27,7450580596923828124e-27,9999999999999999999e-342,1e-342,1e308,1e309";
    let mut texts: Vec<_> = listed.split(',').map(String::from).collect();
    let zeros = "0".repeat(50_000);
    texts.extend([
        format!("1{zeros}e-50000"),
        format!("0.{zeros}1e50001"),
        format!("{zeros}1.5"),
        format!("1e{zeros}2"),
    ]);
    let mut short = vec![String::new()];
    for _ in 0..6 {
        texts.extend_from_slice(&short);
        short = short
            .iter()
            .flat_map(|text| "+-.eE05".chars().map(move |next| format!("{text}{next}")))
            .collect();
    }
    assert_parses_as_rust_does(F32, &texts);
    assert_parses_as_rust_does(F64, &texts);
}
