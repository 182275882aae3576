//! What the behaviour suite can't show about the library: each of its traps, and its costs.

#[path = "../examples/program.rs"]
mod program;

use program::{build, run, tine};
use std::process::Command;

#[test]
fn misuse_traps_at_the_users_call() {
    let program = build("tests/library/traps.tine");
    let arms = include_str!("traps.tine").lines().zip(1..).filter_map(|(line, number)| {
        let (case, rest) = line.strip_prefix("  | ")?.split_once(" => ")?;
        Some((case, rest.split_once(" // ")?.1, number))
    });
    assert_eq!(arms.clone().count(), 30);
    for (case, kind, line) in arms {
        let output = run(Command::new(&program).arg(case), b"");
        let place =
            if kind == "out of memory" { String::new() } else { format!(" at traps.tine:{line}:") };
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.starts_with(&format!("trap: {kind}{place}")), "case {case}: {message}");
        assert_eq!(output.status.code(), Some(70), "case {case}");
    }
}

/// A collection is copied or rebuilt only into a new allocation, so a few allocations mean a few passes
/// over it, and so linear time.
#[test]
fn a_million_updates_allocate_only_a_few_times() {
    for (case, result, most_allocations) in [
        ("pushes", 499_999_500_000_i64, 30),
        ("appends", 2_000_000, 30),
        ("updates", 499_999_500_000, 45),
        ("groups", 1_000_000, 200),
        ("handovers", 40_000, 40),
        ("glances", 20_000, 30),
        ("rebuilds", 10_000, 30),
        ("cursors", 210, 30),
        ("removals", 20_000, 100),
    ] {
        let output = run(
            tine().args(["run", "--interp", "--timings", "tests/library/growth.tine", "--", case]),
            b"",
        );
        let report = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            format!("{result}\n"),
            "{case}: {report}"
        );
        let counts = report
            .lines()
            .find_map(|line| line.strip_prefix("heap: "))
            .expect("a line about the heap");
        let allocations: u32 = counts.split(' ').next().unwrap().parse().unwrap();
        assert!(allocations <= most_allocations, "{case}: {counts}");
    }
}
