//! `tine run` and `tine test`.

use crate::common::{Folder, TINE};
use crate::{HELLO, HOST_TIERS, TRAPS};
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

const SPINS: &str = "\
use std.io

fn main() ! log
= do
  log(\"started\")
  io.flush()
  loop
    ()
";

const TESTS: &str = "\
use std.sync.{Atomic}

static runs: Atomic[U32] = Atomic.new(0)

test sums = 1 + 1 == 2

test is_false = do
  log(\"a clue\")
  1 + 1 == 3

test traps = assert(false)

test apart_one = runs.add(1) == 0

test apart_two = runs.add(1) == 0
";

#[test]
fn tests_run_apart_on_every_kind_of_target() {
    let folder = Folder::with(&[("main.tine", TESTS)]);
    let report = "\
test sums ... ok
test is_false ... FAILED
  a clue
test traps ... FAILED
  trap: assertion failed at main.tine:11:14
test apart_one ... ok
test apart_two ... ok
3 passed, 2 failed
";
    let others: [&[&str]; 4] = [
        &["--O3"],
        &["--target", "aarch64-linux"],
        &["--target", "thumbv7em-mps2"],
        &["--target", "riscv64-qemu"],
    ];
    for flags in HOST_TIERS.into_iter().chain(others) {
        let ran = folder.tine(&[&["test", "main.tine"], flags].concat());
        ran.compare(1, report, "").unwrap_or_else(|problem| panic!("{flags:?}: {problem}"));
    }
    folder
        .tine(&["test", "main.tine", "_two"])
        .prints("test apart_two ... ok\n1 passed, 0 failed\n");
    folder.tine(&["test", "main.tine", "absent"]).prints("0 passed, 0 failed\n");
}

#[test]
fn a_test_in_another_module_is_named_with_it() {
    let main = "use parts.gear\ntest turns = true\n";
    let folder = Folder::with(&[("main.tine", main), ("parts/gear.tine", "test turns = true\n")]);
    folder
        .tine(&["test", "main.tine"])
        .prints("test turns ... ok\ntest parts.gear.turns ... ok\n2 passed, 0 failed\n");
}

#[test]
fn a_timeout_gives_124() {
    let folder = Folder::with(&[("main.tine", &format!("{SPINS}\ntest spins = main()\n"))]);
    for flags in HOST_TIERS {
        folder
            .tine(&[&["run", "main.tine", "--timeout", "0.2"], flags].concat())
            .says(124, "timed out");
        let ran = folder.tine(&[&["test", "main.tine", "--timeout", "0.2"], flags].concat());
        assert!(
            ran.says(124, "").stdout.starts_with("test spins ... FAILED (timed out)\n"),
            "{ran:?}"
        );
    }
}

#[test]
fn no_child_outlives_the_compiler() {
    let folder = Folder::with(&[("main.tine", SPINS)]);
    let mut tine =
        folder.command(TINE).args(["run", "main.tine"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(tine.stdout.take().unwrap());
    let mut first = String::new();
    output.read_line(&mut first).unwrap();
    tine.kill().and_then(|()| tine.wait()).unwrap();
    assert_eq!(first, "started\n");

    // The pipe ends only when the program, which holds it too, is gone.
    let (ended, ending) = std::sync::mpsc::channel();
    std::thread::spawn(move || ended.send(output.read_to_end(&mut vec![]).is_ok()));
    assert_eq!(ending.recv_timeout(std::time::Duration::from_secs(60)), Ok(true));
}

#[test]
fn line_endings_and_tabs_move_no_trap() {
    let folder = Folder::with(&[("main.tine", TRAPS)]);
    let plain = folder.tine(&["run", "main.tine"]);
    plain.says(70, "trap: division by zero at main.tine:1:");
    let windows = TRAPS.replace('\n', "\r\n").replace("  ", "\t").replace("Int = ", "Int\t=\t");
    folder.write("in a folder/main.tine", format!("\u{feff}{windows}"));
    for flags in HOST_TIERS {
        folder.tine(&[&["run", "in a folder/main.tine"], flags].concat()).is(
            70,
            "before\n",
            &plain.stderr,
        );
    }
}

#[test]
fn any_file_name_will_do() {
    for name in ["std.tine", "my-1st program.v2.tine", "tine.tine", "é@%.tine"] {
        let folder = Folder::with(&[(name, TRAPS)]);
        folder.tine(&["run", name]).says(70, &format!(" at {name}:1:"));
    }
}

#[test]
fn assembly_falls_back_to_llvm() {
    let source = "\
@no_inline
fn twice(n: U64) -> U64 = n * 2

fn same(n: U64) -> U64
  unsafe \"it has no instructions\"
= twice(asm \"\" inout(n: n))

fn main() ! log = log(\"{same(21)}\")
";
    let folder = Folder::with(&[("main.tine", source)]);
    for flags in [&[][..], &["--native"], &["--target", "riscv64-linux"]] {
        assert_eq!(
            folder.tine(&[&["run", "main.tine"], flags].concat()).says(0, "warning[W0820]").stdout,
            "42\n"
        );
    }
    folder.tine(&["run", "main.tine", "--quiet"]).prints("42\n");
    folder
        .tine(&["run", "main.tine", "--strict-native"])
        .says(1, "error[E0820]")
        .says(1, "main.tine:6:");
    folder.shell("TINE_STRICT_NATIVE=1 \"$TINE\" run main.tine").says(1, "error[E0820]");
    folder.shell("TINE_STRICT_NATIVE=0 \"$TINE\" run main.tine --quiet").prints("42\n");
    folder.tine(&["run", "main.tine", "--strict-native", "--backend", "llvm"]).prints("42\n");
}

#[test]
fn either_back_end_at_either_level() {
    let folder = Folder::with(&[("main.tine", HELLO)]);
    let run = |flags: &[&str]| {
        folder.tine(&[&["run", "main.tine", "--timings", "--backend"], flags].concat())
    };
    assert_eq!(run(&["llvm"]).says(0, "\nLLVM ").stdout, "hello\n");
    assert_eq!(run(&["cranelift", "--release"]).says(0, "\nCranelift ").stdout, "hello\n");
}

#[test]
fn a_guarantee_holds_even_if_nothing_calls_it() {
    let source = format!("{HELLO}\n@no_heap\nfn unused() -> Int = List.filled(3, 0).len\n");
    Folder::with(&[("main.tine", &source)]).tine(&["run", "main.tine"]).says(1, "`@no_heap`");
}

#[test]
fn a_constant_must_have_a_value_even_if_nothing_reads_it() {
    let source = format!("{HELLO}\nconst UNUSED: U8 = 255 + 1\n");
    Folder::with(&[("main.tine", &source)]).tine(&["run", "main.tine"]).says(1, "E0703");
}

/// The behaviour suite relies on this.
#[test]
fn the_interpreter_fails_a_program_that_mistreats_a_cell() {
    let program = |steps: &str| {
        format!(
            "use std.sync.{{Raw}}

static words: Raw[[Usize; 3]] = Raw.zeroed()

fn main() ! log, static
  unsafe \"it doesn't hold\"
= do
  slot = words.ptr.cast[List[Int]]()
  slot.with(it => it := List.filled(3, 7))
  copy = words.ptr.read
  clear = 0.to_usize
  {steps}
"
        )
    };
    let released = "slot.with(it => it := [])\n  words.ptr.write(copy)\n  ";
    for (steps, complaint) in [
        ("words.ptr.write([clear; 3])".into(), "a leak of"),
        (format!("{released}slot.with(it => it := [])"), "double release"),
        (format!("{released}slot.with(it => log(\"{{it[0]}}\"))"), "use after release"),
    ] {
        let folder = Folder::with(&[("main.tine", &program(&steps))]);
        let ran = folder.tine(&["run", "main.tine", "--interp"]);
        assert!(ran.status != Some(0) && ran.stderr.contains(complaint), "{ran:#?}");
    }
}

#[test]
fn tests_may_run_children_under_a_time_limit() {
    let source = "use std.proc\n\ntest one = proc.run(\"true\", []).succeeded\n\ntest two = proc.run(\"true\", []).succeeded\n";
    let folder = Folder::with(&[("main.tine", source)]);
    for flags in HOST_TIERS {
        let ran = folder.tine(&[&["test", "main.tine", "--timeout", "100"], flags].concat());
        ran.prints("test one ... ok\ntest two ... ok\n2 passed, 0 failed\n");
    }
}

/// Cranelift's checks share the instructions that report them, near and far.
#[test]
fn each_of_a_long_function_s_checks_names_its_own_line() {
    let kinds = [
        ("xs[(n != K).to_int - 1]", "index out of bounds"),
        ("100 / (n - K)", "division by zero"),
        ("(Int.MAX + (n == K).to_int) % 2", "integer overflow"),
    ];
    let mut source =
        String::from("use std.env\n\nfn sum(n: Int, xs: &[Int]) -> Int\n= do\n  var total = 0\n");
    for number in 0..90 {
        source +=
            &format!("  total ^= {}\n", kinds[number % 3].0.replace('K', &number.to_string()));
    }
    source += "  total\n\nfn main() ! log, env = log(\"{sum(env.args()[0].len, [0])}\")\n";
    let folder = Folder::with(&[("main.tine", &source)]);
    folder.tine(&["build", "main.tine", "--target", "x86_64-linux", "-o", "out"]).prints("");
    let calls = "objdump --disassemble=main.sum out | grep --count call";
    folder.shell(calls).prints(&format!("{}\n", kinds.len()));
    for target in ["x86_64-linux", "aarch64-linux", "riscv64-linux"] {
        for number in [0, 1, 2, 46, 87, 88, 89] {
            let ran =
                folder.tine(&["run", "main.tine", "--target", target, "--", &"x".repeat(number)]);
            ran.says(70, &format!("{} at main.tine:{}:", kinds[number % 3].1, number + 6));
        }
    }
}
