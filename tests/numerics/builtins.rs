//! The routines of `std/runtime/builtins` that no built-in target's code calls, through their real
//! symbols, in QEMU.

use crate::programs::{succeed, tine};

fn run(program: &str, target: &str) -> String {
    succeed(tine().args(["run", program, "--target", target, "--timeout", "120"]))
}

fn assert_computes_as_others_do(board: &str) {
    let integers = include_str!("../behaviour/numbers/integers.out");
    assert_eq!(run("../behaviour/numbers/integers.tine", board), integers);
    let floats = include_str!("../behaviour/numbers/floats.out");
    assert_eq!(run("../behaviour/numbers/floats.tine", board), floats);
}

#[test]
fn a_cortex_m0_computes_as_others_do() {
    assert_computes_as_others_do("../../examples/boards/nrf51.toml");
}

#[test]
fn an_rv32i_computes_as_others_do() {
    assert_computes_as_others_do("./rv32i.toml");
}

#[test]
fn memory_routines_work_at_every_size_and_alignment() {
    for target in ["x86_64-qemu", "aarch64-qemu", "thumbv7em-mps2"] {
        assert_eq!(
            run("memory_routines.tine", target),
            format!("{} passed\n", 101 * 10 * 10),
            "{target}"
        );
    }
}
