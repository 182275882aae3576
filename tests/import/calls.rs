//! `extern` on every tier, and its errors.

use crate::common::{Folder, Ran};
use crate::{TIERS, copy_of, text_of};

fn run(folder: &Folder, flags: &[&str]) -> Ran {
    folder.tine(&[&["run", "main.tine"], flags].concat())
}

fn program(text: &str) -> Folder {
    Folder::with(&[("main.tine", text)])
}

#[test]
fn a_project_prints_the_same_on_every_tier_and_linux() {
    let folder = copy_of("tests/import/project");
    let others: [&[&str]; 3] =
        [&["--release"], &["--target", "aarch64-linux"], &["--target", "riscv64-linux"]];
    for flags in TIERS.into_iter().chain(others) {
        let ran = folder.tine(&[&["run", "--strict-native"], flags].concat());
        assert_eq!(ran.compare(3, &text_of(&folder, "calls.out"), ""), Ok(()), "{flags:?}");
    }
    for flags in TIERS {
        let ran = folder.tine(&[&["test", "back"], flags].concat());
        assert!(ran.stdout.ends_with("1 passed, 0 failed\n"), "{ran:?}");
    }
}

/// The behaviour suite runs `examples/qsort`. Only this machine has SQLite.
#[test]
fn the_sqlite_example_prints_what_sqlites_own_shell_does() {
    let folder = copy_of("examples/sqlite");
    TIERS.iter().for_each(|flags| run(&folder, flags).prints(&text_of(&folder, "expected.txt")));
}

#[test]
fn native_and_interp_stay_in_the_process_and_need_no_compiler() {
    let folder = program(
        "extern fn getpid() -> I32 ! ffi\n\
         extern fn cbrt(x: F64) -> F64 ! ffi from \"m\"\n\
         fn main() ! ffi, log = log(\"{getpid()} {cbrt(8.0)}\")\n",
    );
    for tier in ["--native", "--interp"] {
        let ran = folder.shell(&format!("echo $$ 2.0; PATH= exec \"$TINE\" run main.tine {tier}"));
        let lines: Vec<_> = ran.stdout.lines().collect();
        assert!(matches!(lines[..], [shell, program] if shell == program), "{ran:?}");
    }
}

const CALLBACKS: &str =
    "extern fn qsort(items: &mut [I32], count: Usize, size: Usize, by: Compare) ! ffi
type Compare = extern fn(Ptr[I32], Ptr[I32]) -> I32

fn sort(by: Compare) ! ffi
  unsafe \"the count and the size fit\"
= do
  var items: [I32; 2] = [1, 0]
  qsort(&mut items, 2, 4, by)

fn divide(a: Ptr[I32], b: Ptr[I32]) -> I32
  unsafe \"these are elements\"
= a.read() / b.read() + b.read() / a.read()

fn recurse(a: Ptr[I32], b: Ptr[I32]) -> I32 ! ffi
= do
  sort(recurse)
  0
";

#[test]
fn a_trap_in_a_callback_ends_the_program_after_its_output() {
    let main = "fn main() ! ffi, log\n= do\n  print(\"before\")\n  sort(divide)\n";
    let folder = program(&format!("{CALLBACKS}{main}"));
    for flags in TIERS {
        let ran = run(&folder, flags);
        ran.says(70, "trap: division by zero at main.tine:12:");
        assert_eq!(ran.stdout, "before");
    }
}

#[test]
fn endless_recursion_through_c_is_a_stack_overflow() {
    let folder = program(&format!("{CALLBACKS}fn main() ! ffi = sort(recurse)\n"));
    TIERS.iter().for_each(|flags| run(&folder, flags).is(70, "", "trap: stack overflow\n"));
}

#[test]
fn c_can_call_back_from_a_thread_except_in_the_interpreter() {
    let folder = program(
        "extern fn pthread_create(id: &mut Usize, how: Usize, start: extern fn(Int) -> Int, with_: Int) -> I32 ! ffi
extern fn pthread_join(id: Usize, result: &mut Int) -> I32 ! ffi
fn square(n: Int) -> Int = n * n
fn main() ! ffi, log
  unsafe \"an `Int` is as wide as a pointer\"
= do
  var id: Usize = 0
  var result = 0
  log(\"{pthread_create(&mut id, 0, square, 12)} {pthread_join(id, &mut result)} {result}\")
",
    );
    run(&folder, &[]).prints("0 0 144\n");
    run(&folder, &["--interp"]).says(1, "C called back from another thread");
}

#[test]
fn output_survives_cs_own_exit_and_a_lost_one_is_a_failure() {
    let folder = program(
        "use std.env\nextern fn exit(status: I32) -> Never ! ffi\n\
         fn main() ! ffi, log, env\n= do\n  log(\"one\")\n  print(\"two\")\n  \
         if env.args().is_empty then exit(9)\n",
    );
    TIERS.iter().for_each(|flags| run(&folder, flags).is(9, "one\ntwo", ""));
    folder
        .shell("\"$TINE\" run main.tine -- stay >/dev/full")
        .says(1, "can't write to standard output");
}

#[test]
fn a_string_with_a_nul_is_not_lent() {
    let folder = program("fn main() = \"a\\0b\".with_cstr(text => ())\n");
    run(&folder, &["--interp"]).says(70, "trap: panic: a string for C holds a NUL at main.tine:1:");
}

#[test]
fn a_missing_symbol_or_library_is_an_error_at_its_declaration() {
    let cases = [
        (
            "extern fn absent() ! ffi",
            "absent()",
            "error[E0861]: nothing that is linked defines `absent`",
        ),
        ("extern fn absent() ! ffi from \"m\" as \"cbrtt\"", "absent()", "the library `m` doesn't"),
        (
            "extern fn absent() ! ffi from \"not here; $x\"",
            "absent()",
            "error[E0862]: can't find the library `not here; $x`",
        ),
        ("extern static absent: Raw[U8]", "log(\"{absent.ptr}\")", "error[E0861]"),
    ];
    for (index, (declaration, usage, expected)) in cases.into_iter().enumerate() {
        let main = format!("use other.{{absent}}\nfn main() ! ffi, log, static = {usage}\n");
        let folder = program(&main);
        folder.write("other.tine", format!("use std.sync.{{Raw}}\n\npub {declaration}\n"));
        let targets: [&[&str]; 2] =
            [&["--target", "aarch64-linux"], &["--target", "thumbv7em-mps2"]];
        for flags in TIERS.iter().chain(targets.iter().filter(|_| index == 0)) {
            let ran = run(&folder, flags);
            ran.says(1, expected).says(1, "other.tine:3:");
            assert!(!ran.stderr.contains("/ld") && !ran.stderr.contains("collect2"), "{ran:?}");
        }
    }
}

/// Faults that other compilers have shipped. Clang's callee, unlike gcc's, trusts the extension.
#[test]
fn a_pair_is_not_split_and_small_integers_are_extended() {
    let c = "typedef struct { long a, b; } pair;
long after_five(long a, long b, long c, long d, long e, pair p, long f) { return p.a * 100 + p.b * 10 + f; }
long call_after_five(long (*f)(long, long, long, long, long, pair, long)) { return f(0, 0, 0, 0, 0, (pair){4, 5}, 6); }
int widen(signed char a, unsigned char b, short c, unsigned short d) { return a + b + c + d; }
long hide(long n) { return n; }
";
    let folder = program(
        "type Pair = {a: Int, b: Int}
extern fn after_five(a: Int, b: Int, c: Int, d: Int, e: Int, p: Pair, f: Int) -> Int ! ffi
extern fn call_after_five(f: extern fn(Int, Int, Int, Int, Int, Pair, Int) -> Int) -> Int ! ffi
extern fn widen(a: I8, b: U8, c: I16, d: U16) -> I32 ! ffi
extern fn hide(n: Int) -> Int ! ffi
fn own(a: Int, b: Int, c: Int, d: Int, e: Int, p: Pair, f: Int) -> Int = p.a * 100 + p.b * 10 + f
fn main() ! ffi, log
= do
  n = hide(0x7777_7777_7777_80ff)
  log(\"{after_five(0, 0, 0, 0, 0, Pair{a: 1, b: 2}, 3)} {call_after_five(own)}\")
  log(\"{widen(n.wrap_i8, n.wrap_u8, n.wrap_i16, n.wrap_u16)}\")
",
    );
    folder.write("faults.c", c);
    folder.shell("clang-22 -O2 -fPIC -c faults.c").prints("");
    let sum = -1 + 0xff + (0x80ff - 0x1_0000) + 0x80ff;
    for flags in TIERS.into_iter().chain([&["--release"][..]]) {
        run(&folder, &[flags, &["--link", "faults.o"]].concat())
            .prints(&format!("123 456\n{sum}\n"));
    }
}
