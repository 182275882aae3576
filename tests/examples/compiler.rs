//! The compiler for a part of C, against gcc.

use crate::program::{build, output_of, run, tine};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

static COMPILER: LazyLock<PathBuf> = LazyLock::new(|| build("examples/compiler/main.tine"));

/// Runs a command in a folder that holds `source` as `p.c`.
fn beside(source: &str, command: &mut Command) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.c"), source).unwrap();
    run(command.current_dir(&folder), b"")
}

fn ours(source: &str) -> Output {
    beside(source, Command::new(&*COMPILER).arg("p.c"))
}

fn assert_runs_as_with_gcc(source: &str) {
    let theirs = beside(source, Command::new("sh").args(["-c", "gcc -w -o p p.c && ./p"]));
    let ours = ours(source);
    assert!(!theirs.stdout.is_empty(), "{}", String::from_utf8_lossy(&theirs.stderr));
    assert_eq!(String::from_utf8_lossy(&ours.stderr), "");
    assert_eq!(String::from_utf8_lossy(&ours.stdout), String::from_utf8_lossy(&theirs.stdout));
    assert_eq!(ours.status.code(), theirs.status.code());
}

fn assert_stops(source: &str, message: &str) {
    let output = ours(source);
    assert_eq!(String::from_utf8_lossy(&output.stderr), format!("{message}\n"));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn the_samples_run_as_with_gcc() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/compiler/samples");
    for name in ["numbers.c", "arrays.c", "strings.c"] {
        assert_runs_as_with_gcc(&fs::read_to_string(samples.join(name)).unwrap());
    }
}

/// The behaviour suite holds every target to `demo.out`.
#[test]
fn the_demo_expects_what_gcc_prints() {
    let demo = include_str!("../../examples/compiler/demo.tine");
    let source = demo.split("\"\"\"").nth(1).unwrap().replace("\\{", "{").replace("\\\\", "\\");
    let theirs = beside(&source, Command::new("sh").args(["-c", "gcc -w -o p p.c && ./p"]));
    let (printed, status) =
        (String::from_utf8(theirs.stdout).unwrap(), theirs.status.code().unwrap());
    let expected = include_str!("../../examples/compiler/demo.out");
    assert!(expected.starts_with(&format!("{printed}exit status {status}\n")), "{printed}");
}

#[test]
fn every_pair_of_operators_groups_as_with_gcc() {
    let operators = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];
    let mut source = String::from("#include <stdio.h>\nint main(void) {\n");
    for first in operators {
        for second in operators {
            source += &format!("printf(\"%d\\n\", 1234 {first} 5 {second} 2);\n");
        }
    }
    assert_runs_as_with_gcc(&(source + "}"));
}

#[test]
fn refuses_what_gcc_refuses_on_the_same_line() {
    for (mistake, message) in [
        ("int a = 1 +;", "expected an expression, found `;`"),
        ("int a = @;", "`@` can't start a token"),
        ("int a = 09;", "`09` is not a number that an `int` holds"),
        ("f(\"a);", "the closing `\"` is missing"),
        ("/* a", "this comment never ends"),
        ("b = 1;", "there is no variable `b`"),
        ("int a; int a;", "`a` is defined twice"),
        ("f(1, 2);", "wrong number of arguments: expected 1, found 2"),
        ("int a = f(1);", "expected `int`, found `void`"),
        ("int a[2]; a = a;", "this can't be assigned"),
        ("int a; a[0] = 1;", "`int` has no elements"),
        ("3++;", "this can't be assigned"),
        ("break;", "`break` is outside any loop"),
        ("void a;", "a variable can't be `void`"),
    ] {
        let source = format!("void f(int n) {{}}\nint main(void) {{\n  {mistake}\n}}\n");
        let theirs = beside(&source, Command::new("gcc").args(["-fsyntax-only", "-w", "p.c"]));
        assert!(String::from_utf8_lossy(&theirs.stderr).contains("p.c:3:"), "{mistake}");
        assert_stops(&source, &format!("p.c:3: {message}"));
    }
}

#[test]
fn reports_every_problem_in_one_run() {
    assert_stops(
        "int g(void);\nint f(bool b) {\n  if (b) return b;\n}\nint main(void) {\n  g();\n}",
        "p.c:2: `f` can end without returning a value\n\
         p.c:3: expected `int`, found `bool`\n\
         p.c:6: `g` has no body",
    );
}

#[test]
fn stops_where_c_is_undefined() {
    for (statement, message) in [
        ("return 1 / 0;", "division by zero"),
        ("return 2147483647 + 1;", "the result doesn't fit an `int`"),
        ("return 1 << 32;", "can't shift by 32"),
        ("int a[3]; a[3] = 1;", "index 3 is outside 0..3"),
        ("return main();", "the calls are nested too deeply"),
        (&"(".repeat(100_000), "this is nested too deeply"),
        (&"1 + ".repeat(100_000), "this is nested too deeply"),
    ] {
        assert_stops(&format!("int main(void) {{\n{statement}\n}}"), &format!("p.c:2: {message}"));
    }
}

#[test]
fn lists_the_bytecode() {
    let listing =
        beside("int main(void) { return 7; }", Command::new(&*COMPILER).args(["--list", "p.c"]));
    assert!(
        String::from_utf8_lossy(&listing.stdout).contains("main:\n    2  Push(7)\n    3  Return\n")
    );
}

#[test]
fn its_own_tests_pass() {
    let report = output_of(tine().args(["test", "examples/compiler/scopes.tine"]), b"");
    assert!(report.ends_with("1 passed, 0 failed\n"), "{report}");
}
