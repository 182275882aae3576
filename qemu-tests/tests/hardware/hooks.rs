//! `on_exception` and `on_trap`.

use tine_qemu_tests::{BUILT_IN, Board, EVERY, NRF51, Outcome, TRAP, Test, Workshop, tests};

pub const TESTS: &[Test] = tests! {
    system_calls_faults_and_user_mode: EVERY,
    on_trap_is_told_the_trap: BUILT_IN,
    trap_inside_on_trap_halts: BUILT_IN,
    trap_inside_on_exception_halts: BUILT_IN,
    fault_inside_on_exception_halts: BUILT_IN,
};

fn system_calls_faults_and_user_mode(shop: &Workshop, board: Board) {
    let mut expected = String::from(
        "call 41, from user mode: false\ngave 42\nfault at the address: true\nloaded 99\n",
    );
    // A Cortex-M0 has no user mode.
    if board != NRF51 {
        expected += "call 1000, from user mode: false\ncall 7, from user mode: true\nback with 8\n";
        expected += "call 1, from user mode: false\ngave 2\n";
    }
    shop.run("interrupts/exceptions.tine", board).expect(0, &expected);
}

/// The program does what its constants say, in `main` and then in the hook that this reaches.
fn run(shop: &Workshop, board: Board, first: &str, then: &str) -> Outcome {
    let choice = format!("\nconst FIRST: Act = Act.{first}\nconst THEN: Act = Act.{then}\n");
    shop.write("hooks.tine", &(shop.read_text("interrupts/hooks.tine") + &choice));
    shop.run("hooks.tine", board)
}

const LOST: &str = "panic: lost 7 at hooks.tine:20:17\n";

fn on_trap_is_told_the_trap(shop: &Workshop, board: Board) {
    run(shop, board, "Trap", "Halt").expect(9, &format!("on_trap, line 20: {LOST}"));
}

fn trap_inside_on_trap_halts(shop: &Workshop, board: Board) {
    let expected = format!("on_trap, line 0: stack overflow\ntrap: {LOST}");
    run(shop, board, "Overflow", "Trap").expect(TRAP, &expected);
}

fn trap_inside_on_exception_halts(shop: &Workshop, board: Board) {
    run(shop, board, "Fault", "Trap").expect(TRAP, &format!("on_exception\ntrap: {LOST}"));
}

fn fault_inside_on_exception_halts(shop: &Workshop, board: Board) {
    let outcome = run(shop, board, "Fault", "Fault");
    let text = outcome.text();
    assert!(text.starts_with("on_exception\nfault: "), "{text}");
    assert!(text.contains("  at hooks.tine:21:") && outcome.status == Some(TRAP), "{text}");
}
