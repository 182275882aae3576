//! `--lto`, `--pgo`, `--profile` and `--cpu`.

use crate::common::Folder;

const MAIN: &str = "\
use steps

fn main() ! log
= do
  var total = 0
  for n in 0..20_000
    total += steps.small(n) + steps.large(n)
  log(\"{total}\")
  log(\"{steps.small(Int.MAX - total % 2)}\")

test adds = steps.small(1) == 3
";

/// `large` is beyond what `--release` copies between units.
fn project() -> Folder {
    let mix = "  x := (x ^ x >> 3) & 0xFFFF\n".repeat(60);
    let steps = format!(
        "pub fn small(n: Int) -> Int = n + 2\n\n\
         pub fn large(n: Int) -> Int\n= do\n  var x = n\n  if n % 1000 == 7 then x := x / 3\n{mix}  x\n"
    );
    Folder::with(&[("main.tine", MAIN), ("steps.tine", &steps)])
}

fn total() -> String {
    let mixed =
        |n: i64| (0..60).fold(if n % 1000 == 7 { n / 3 } else { n }, |x, _| (x ^ x >> 3) & 0xFFFF);
    format!("{}\n", (0..20_000).map(|n| n + 2 + mixed(n)).sum::<i64>())
}

const TRAP: &str = "trap: integer overflow at steps.tine:1:31\n";

fn runs_right(folder: &Folder, flags: &str) {
    folder.shell(&format!("\"$TINE\" run main.tine {flags}")).is(70, &total(), TRAP);
}

#[test]
fn each_mode_gives_the_same_output_and_trap() {
    let folder = project();
    for flags in ["--lto off", "--lto thin", "--lto full", "--O3 --lto thin", "--cpu native"] {
        runs_right(&folder, flags);
    }
    runs_right(&folder, "--target aarch64-linux --lto thin --cpu cortex-a72");
    let on_board = folder.tine(&["run", "main.tine", "--target", "riscv64-qemu", "--lto", "thin"]);
    on_board.is(70, &(total() + TRAP), "");
}

#[test]
fn thin_lto_copies_more_between_units_than_release_does() {
    let folder = project();
    let redone = |flags: &[&str], from: &str, to: &str| {
        let build = [&["build", "main.tine", "--timings"], flags].concat();
        folder.tine(&build).says(0, "total");
        let steps = String::from_utf8(folder.read("steps.tine")).unwrap();
        folder.write("steps.tine", steps.replace(from, to));
        let said = folder.tine(&build).stderr;
        said.lines().find(|line| line.contains("units: ")).unwrap().trim().to_owned()
    };
    assert!(redone(&["--release"], "x / 3", "x / 5").starts_with("units: 1 compiled"));
    assert!(redone(&["--release"], "n + 2", "n + 4").contains("main"));
    assert!(redone(&["--lto", "thin"], "x / 5", "x / 7").starts_with("units: 2 compiled"));
}

#[test]
fn pgo_trains_once_and_notices_a_change() {
    let folder = project();
    let trains = |args: &str| {
        let ran = folder.shell(&format!("\"$TINE\" {args} --timings"));
        assert!(!ran.stderr.contains("mismatch"), "{ran:#?}");
        ran.stderr.contains("C files")
    };
    runs_right(&folder, "--pgo --lto full");
    runs_right(&folder, "--pgo --lto full");
    assert!(!trains("build main.tine --pgo --lto full -o guided"));
    folder.tine(&["build", "main.tine", "--lto", "full", "-o", "plain"]).prints("");
    assert!(folder.read("guided") != folder.read("plain"));
    folder.shell("./guided").is(70, &total(), TRAP);

    folder.write("main.tine", format!("// A comment changes nothing.\n{MAIN}"));
    assert!(!trains("run main.tine --pgo --lto full"));
    assert!(trains("run main.tine --retrain --lto full"));
    folder.write("main.tine", MAIN.replace("== 3", "> 2"));
    let built = folder.tine(&["build", "main.tine", "--pgo", "--lto", "full"]);
    assert_eq!(built.says(0, "trained again").stdout, "");
    folder.shell("./main").is(70, &total(), TRAP);
}

#[test]
fn tests_train_too() {
    let folder = project();
    for is_training in [true, false] {
        let ran = folder.tine(&["test", "main.tine", "--pgo", "--timings"]);
        assert_eq!(ran.stdout, "test adds ... ok\n1 passed, 0 failed\n");
        assert_eq!(ran.stderr.contains("C files"), is_training, "{ran:#?}");
    }
}

#[test]
fn counts_of_calls_guide_inlining_while_they_are_fresh() {
    let folder = project();
    let emit = || folder.tine(&["build", "main.tine", "--release", "--emit", "ir"]);
    assert!(emit().stdout.contains("call @steps.large"));
    let ran = folder.tine(&["run", "main.tine", "--profile"]);
    ran.says(70, "       20001  steps.small\n       20000  steps.large\n");
    assert_eq!(ran.stdout, total());
    assert!(!emit().stdout.contains("call @steps.large"));
    runs_right(&folder, "--release");

    folder.write("main.tine", MAIN.replace("== 3", "> 2"));
    assert!(emit().says(0, "`main.tine-profile` is stale").stdout.contains("call @steps.large"));
}

#[test]
fn a_processor_s_instructions_are_used_only_when_it_is_named() {
    let source =
        "@export(\"ones\")\nfn ones(n: U64) -> Int = n.popcount.to_int\n\nfn main() = ()\n";
    let folder = Folder::with(&[("main.tine", source)]);
    let build = |flags: &str| {
        folder.shell(&format!("\"$TINE\" build main.tine --target x86_64-linux --emit asm {flags}"))
    };
    assert!(!build("--release").stdout.contains("popcnt"));
    assert!(build("--cpu x86-64-v2").stdout.contains("popcnt"));
    build("--cpu pentium9").says(2, "LLVM knows no processor `pentium9`");
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    let folder = project();
    for (flags, why) in [
        ("--pgo --target riscv64-qemu", "trains on this machine"),
        ("--cpu native --target aarch64-linux", "this machine's"),
        ("--cpu cortex-m7 --target thumbv7em-mps2", "board's file"),
        ("--lto thin --backend cranelift", "use LLVM"),
        ("--pgo --interp", "cannot be used with"),
    ] {
        folder.shell(&format!("\"$TINE\" run main.tine {flags}")).says(2, why);
    }
}

/// On x86-64, only an optimised build rounds in line and fills with one instruction.
#[test]
fn rounding_and_long_fills_are_exact() {
    let large = 2f64.powi(52);
    let sizes = [0.0, 1e-300, 0.5, 1.0, 2.5, 8388607.5, large - 0.5, large + 1.0, 1e19, 1e300];
    let numbers = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]));
    let source = format!(
        "@no_inline\nfn show(x: F64) ! log\n\
         = log(\"{{x.floor.to_bits}} {{x.ceil.to_bits}} {{x.trunc.to_bits}} {{x.to_f32.floor.to_bits}}\")\n\n\
         @no_inline\nfn mark(bytes: &mut [U8], byte: U8) = bytes.fill(byte)\n\n\
         fn main() ! log\n= do\n  for x in {numbers:?}\n    show(x)\n\
         \x20 var bytes: List[U8] = List.filled(9000, 0)\n  mark(&mut bytes[3..5002], 7)\n\
         \x20 log(\"{{bytes[2]}} {{bytes[3]}} {{bytes[5002]}} {{bytes.map(_.to_int).sum}}\")\n"
    );
    let rounded = numbers.iter().map(|x| {
        let [floor, ceil, trunc] = [x.floor(), x.ceil(), x.trunc()].map(f64::to_bits);
        format!("{floor} {ceil} {trunc} {}\n", (*x as f32).floor().to_bits())
    });
    let expected = format!("{}0 7 0 {}\n", rounded.collect::<String>(), 4999 * 7);
    let folder = Folder::with(&[("main.tine", &source)]);
    folder.tine(&["run", "main.tine", "--release"]).is(0, &expected, "");
}
