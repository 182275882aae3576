//! Whole programs through the C back end. The behaviour suite runs through it too.

use crate::HELLO;
use crate::common::Folder;

const STRICT: &str = "-Wall -Wextra -Werror -pedantic";
const UBSAN: &str = "-fsanitize=undefined -fno-sanitize-recover=all";

/// With `program.c` in it.
fn emitted(source: &str) -> Folder {
    let folder = Folder::with(&[("program.tine", source)]);
    folder.tine(&["build", "program.tine", "--emit", "c", "-o", "program.c"]).prints("");
    folder
}

#[test]
fn names_layouts_constants_and_arithmetic_that_are_awkward_in_c() {
    let folder = emitted(include_str!("portable/hazards.tine"));
    let expected = "1 2 0.1 true 3 4\n1020304 7 -9 9\n1 2 16 -9223372036854775808\n\
        dot\n0 8000000000000000\n19 */ ??/ \\ \" ??)\n\
        7ff8000000000000\n1\n3fb999999999999a\n7ff0000000000000\nfe37e43c8800759c\n\
        19 (1, 1, 2147483646, -2, -64)\n6 4 3.0 -3 -1\n";
    for compiler in ["gcc -std=c11 -O2", "clang-22 -std=c23 -O1"] {
        let line = format!("{compiler} {STRICT} {UBSAN} program.c -lm && ./a.out");
        folder.shell(&line).prints(expected);
    }
}

#[test]
fn the_text_is_readable_and_always_the_same() {
    let source = "type Point = {x: Int, y: Int}\n\n@no_inline\n\
        fn along(point: Point, steps: &[Int]) -> Int\n= do\n  var total = point.y\n  \
        for step in steps\n    total += step\n  total\n\n\
        fn main() ! log = log(\"{along(Point{x: 1, y: 2}, [3, 4])}\")\n";
    let text = String::from_utf8(emitted(source).read("program.c")).unwrap();
    for part in [
        "f_program_along(T_Point *point, int64_t *steps, uint64_t steps_len)",
        "&point->y",
        "return total;",
    ] {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
    assert_eq!(text.as_bytes(), emitted(source).read("program.c"));
}

#[test]
fn a_program_needs_only_standard_c() {
    // Without these macros, it takes neither POSIX nor gcc's built-in functions for granted.
    let line =
        format!("gcc -std=c11 {STRICT} -U__unix__ -U__linux__ -DTINE_PLAIN_C program.c && ./a.out");
    emitted(HELLO).shell(&line).prints("hello\n");
}

#[test]
fn a_compiler_that_would_change_the_meaning_is_stopped() {
    let folder = emitted(
        "@no_inline\n@export(\"line\")\nfn line(a: F64, x: F64, b: F64) -> F64 = a * x + b\n\
         fn main() ! log = log(\"{line(1.0, 2.0, 3.0).to_int}\")\n",
    );
    folder.shell("gcc -fsyntax-only -ffast-math program.c").says(1, "needs exact floats");
    folder
        .shell("x86_64-linux-gnu-gcc -fsyntax-only -mfpmath=387 program.c")
        .says(1, "excess precision");
    // Left to themselves, both would fuse here.
    for compiler in ["x86_64-linux-gnu-gcc", "clang-22 --target=x86_64-linux-gnu"] {
        let ran = folder.shell(&format!("{compiler} -std=gnu11 -O2 -mfma -S program.c -o -"));
        assert!(ran.stdout.contains("vmulsd") && !ran.stdout.contains("vfmadd"), "{ran:?}");
    }
}

#[test]
fn a_stack_overflow_is_a_trap_however_it_comes() {
    let folder = emitted(
        "use std.env\n\nfn forever(n: Int) -> Int = forever(n +% 1)\n\n@no_inline\n\
         fn large(at: Int) -> U8\n= do\n  var bytes: [U8; 4000000] = [1; 4000000]\n  bytes[at] := 2\n  bytes[at + 1]\n\n\
         fn main() ! log, env\n= if env.args().len == 0 then log(\"{forever(0)}\") else log(\"{large(env.args().len)}\")\n",
    );
    for compiler in ["gcc", "clang-22"] {
        folder
            .shell(&format!("{compiler} -O2 {STRICT} program.c && ulimit -s 8192 && ./a.out large"))
            .prints("1\n");
        for arguments in ["", "large"] {
            folder.shell(&format!("ulimit -s 1024 && ./a.out {arguments}")).is(
                70,
                "",
                "trap: stack overflow\n",
            );
        }
    }
}

#[test]
fn an_endless_loop_stays_endless() {
    let source = "@no_inline\nfn walk(start: U8) -> U8 ! div\n= do\n  var at = start\n  \
        while at != 200\n    at +%= 2\n  at\n\nfn main() ! log, div = log(\"{walk(1)}\")\n";
    let folder = Folder::with(&[("program.tine", source)]);
    let ran =
        folder.shell("CC=clang-22 $TINE run program.tine --backend c --release --timeout 0.3");
    assert_eq!(ran.says(124, "timed out").stdout, "");
}

#[test]
fn tests_run_through_it() {
    let folder =
        Folder::with(&[("a.tine", "test sums = 1 + 1 == 2\n\ntest products = 2 * 2 == 5\n")]);
    let ran = folder.tine(&["test", "a.tine", "--backend", "c"]);
    assert!(ran.status == Some(1) && ran.stdout.starts_with("test sums ... ok\n"), "{ran:?}");
    assert!(ran.stdout.ends_with("1 passed, 1 failed\n"), "{ran:?}");
}

#[test]
fn what_c_cannot_say_is_refused() {
    let assembly = "fn main()\n  unsafe \"it does nothing\"\n= asm \"nop\"\n";
    let symbol = "extern fn f() ! ffi as \"f\\n.byte 0\"\nfn main() ! ffi = f()\n";
    let folder =
        Folder::with(&[("asm.tine", assembly), ("symbol.tine", symbol), ("hello.tine", HELLO)]);
    folder
        .tine(&["build", "asm.tine", "--emit", "c"])
        .says(1, "uses assembly")
        .says(1, "asm.tine:3");
    folder.tine(&["build", "symbol.tine", "--emit", "c"]).says(1, "symbol.tine:1");
    let board = ["build", "hello.tine", "--emit", "c", "--target", "thumbv7em-mps2"];
    folder.tine(&board).says(2, "needs a C library");
    folder
        .shell("CFLAGS=--no-such-option $TINE run hello.tine --backend c")
        .says(1, "C compiler failed");
}
