//! A few generated programs on every tier and target. `tine-fuzzer` runs as many as are wanted.

use tine_fuzzer::{Runner, TIERS, generate};

fn runner(tine: &str) -> Runner {
    Runner::new(tine.into()).unwrap()
}

#[test]
fn generated_programs_do_what_rust_works_out() {
    let runner = runner(env!("CARGO_BIN_EXE_tine"));
    for (seed, (tier, _)) in (0..).zip(&TIERS[1..]) {
        let program = generate(seed);
        if let Some(difference) = runner.compare(&program, &["interp", tier]).unwrap() {
            panic!("seed {seed}: {difference}\n{program}");
        }
    }
}

#[test]
fn a_compiler_that_prints_nothing_is_caught() {
    assert!(runner("/bin/true").compare(&generate(0), &["interp"]).unwrap().is_some());
}
