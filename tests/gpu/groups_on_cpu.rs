//! Barriers with no device: the order of traps, and the race detector.

use crate::groups::{PLANS, RAGGED, plan};
use std::process::Command;

/// What a program that fails says on standard error.
fn complaint(tier: &str, source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("groups.tine"), source).unwrap();
    let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
    tine.args(["run", tier, "--no-cache", "groups.tine"]).current_dir(folder.path());
    let output = tine.env("TINE_GPU", "cpu").output().unwrap();
    assert!(!output.status.success());
    String::from_utf8_lossy(&output.stderr).trim_end().into()
}

#[test]
fn the_cpu_reports_the_same_traps() {
    let main = |len: usize, call: &str| {
        let kernels = include_str!("kernels/groups.tine");
        format!("{kernels}\nfn main() ! dev\n= do\n  var out = [0; {len}]\n  {call}\n")
    };
    for tier in ["--interp", "--native"] {
        for (traps, line) in &PLANS[2..] {
            let call = format!("rounds(4, {:?}, &mut out)", plan(traps));
            assert_eq!(complaint(tier, &main(48, &call)), *line);
        }
        assert_eq!(complaint(tier, &main(6, "ragged(&mut out)")), RAGGED);
    }
}

#[test]
fn the_interpreter_detects_races() {
    let cases = [
        ("out[gid / 2] := 1", "thread (1) makes a write of element 0 of `out`, and a write"),
        ("out[gid] := out[7 - gid]", "thread (4) makes a read of element 3 of `out`, and a write"),
        (
            "tile[lid] := tile[3]",
            "thread (3) makes a write of element 3 of group memory, and a read",
        ),
        // A barrier orders only its own group.
        (
            "if lid == 0 then out[0] += 1",
            "thread (4) makes a read of element 0 of `out`, and a write",
        ),
        (
            "if gid == 0 then out.atomic_max(5, 1) else out.atomic_add(5, 1)",
            "an `atomic_add` of element 5 of `out`, and an `atomic_max`",
        ),
    ];
    for (statement, expected) in cases {
        let source = format!(
            "kernel fn k(out: &mut [Int]) @grid(8, 4)\n  unsafe \"it races\"\n= do\n  \
             var tile = shared[Int](4)\n  tile[lid] := 1\n  barrier()\n  {statement}\n\
             fn main() ! dev\n= do\n  var out = [0; 8]\n  k(&mut out)\n"
        );
        let said = complaint("--interp", &source);
        assert!(said.contains("threads race") && said.contains(expected), "{statement}: {said}");
    }
}
