//! Interrupts, several cores, low-level control, users' own boards, and the examples that need a board.

mod examples;
mod hooks;
mod interrupts;
mod linking;
mod own_boards;
mod registers;
mod sharing;

fn main() {
    let all = [
        examples::TESTS,
        hooks::TESTS,
        interrupts::TESTS,
        linking::TESTS,
        own_boards::TESTS,
        registers::TESTS,
        sharing::TESTS,
    ];
    tine_qemu_tests::run_tests(&all.concat())
}
