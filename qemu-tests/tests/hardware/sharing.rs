//! `Atomic`, `Locked`, `Raw`, the heap and the console, under interrupts and on two cores.

use std::collections::BTreeMap;
use tine_qemu_tests::{Board, CORTEX_M, EVERY, RISCV64, TRAP, TWO_CORES, Test, Workshop, tests};

pub const TESTS: &[Test] = tests! {
    sharing_under_interrupts: EVERY,
    sharing_between_cores: TWO_CORES,
    second_core_has_its_own_guard_and_faults: TWO_CORES,
    counts_are_atomic_only_where_values_can_cross: &[RISCV64],
    one_core_has_none_to_start: &[CORTEX_M],
};

const SOUND: &str = "atomic true, locked true, raw true\nopen tokens 0, faults 0\n";

fn sharing_under_interrupts(shop: &Workshop, board: Board) {
    let outcome = shop.run("interrupts/stress.tine", board);
    let text = outcome.text();
    assert_eq!((outcome.status, outcome.errors.as_str()), (Some(0), ""), "{text}");
    let lines = text.strip_suffix(SOUND).unwrap_or_else(|| panic!("{text}")).lines();

    // Every line is whole, and none is lost.
    let mut counts: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for line in lines {
        let words: Vec<_> = line.trim_start_matches('<').split(' ').collect();
        let count = counts.entry((words[0], words[1])).or_default();
        let number = if words[0] == "handler" { *count + 1 } else { *count * 4 };
        assert_eq!(line, format!("<{0} {1} {number:04} {0}>", words[0], words[1]));
        *count += 1;
    }
    counts.retain(|(who, _), _| *who == "handler");
    let cores = if TWO_CORES.contains(&board) { 2 } else { 1 };
    assert_eq!(Vec::from_iter(counts.into_values()), vec![150; cores]);
}

fn sharing_between_cores(shop: &Workshop, board: Board) {
    let twice = "trap: panic: a core was started twice at cores.tine:28:3\n";
    shop.run("interrupts/cores.tine", board)
        .expect(TRAP, &format!("core 1 of 2, floats 1.414\n{SOUND}{twice}"));
}

fn second_core_has_its_own_guard_and_faults(shop: &Workshop, board: Board) {
    let start = "\nuse std.cpu\n\nfn main() ! log, mmio\n= do\n  cpu.start_core(1, second)\n  loop\n    cpu.wait()\n";
    let on_second_core = |file: &str| {
        shop.write("second.tine", &(shop.read_text(file).replace("fn main", "fn second") + start));
        shop.run("second.tine", board)
    };
    on_second_core("overflow_deep.tine").expect(TRAP, "before\ntrap: stack overflow\n");
    let text = on_second_core("fault.tine").text();
    assert!(text.starts_with("fault: ") && text.contains("address 0x0000010000000000"), "{text}");
}

fn counts_are_atomic_only_where_values_can_cross(shop: &Workshop, board: Board) {
    let has_atomic_counts = |rest: &str| {
        let shared = "use std.cpu\n@no_inline\nfn copy(xs: List[Int]) -> List[Int] = xs\n\
                      fn work() ! log = log(\"{copy(List.filled(3, 1)).len}\")\n";
        shop.write("counts.tine", &format!("{shared}{rest}\n"));
        let code = shop.tine(&format!("build counts.tine --target {} --emit asm", board.name));
        let code = code.text();
        let (_, copy) = code.split_once("\ncounts.copy:").expect("the function is there");
        copy.split_once(".Lfunc_end").expect("it ends").0.contains("amoadd")
    };
    assert!(!has_atomic_counts("fn main() ! log = work()"));
    assert!(has_atomic_counts("fn main() ! log, mmio = cpu.start_core(1, work)"));
    assert!(has_atomic_counts("fn main() ! log = work()\nfn tick()\n  interrupt timer\n= ()"));
}

fn one_core_has_none_to_start(shop: &Workshop, board: Board) {
    shop.write("one.tine", "use std.cpu\nfn f() = ()\nfn main() ! mmio\n= cpu.start_core(1, f)\n");
    let line = "trap: panic: no such core to start at one.tine:4:3\n";
    shop.run("one.tine", board).expect(TRAP, line);
}
