//! Values that C must free, and traps that must leak nothing.

use crate::{assert_all_prefixed, compile, export, here, run};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

pub const COUNT_BLOCKS: &str = "-Wl,--wrap=malloc,--wrap=free";
pub const SAID: &str = "C says 1\nTine says 2\ndone\n";

fn call(command: &mut Command, package: &str) {
    assert_eq!(run(command.env("GREETING", "hello"), package), SAID);
}

#[test]
fn nothing_leaks_from_c_or_cpp_or_under_valgrind() {
    let folder = TempDir::new().unwrap();
    let (folder, library) = (folder.path(), folder.path().join("libfoo.a"));
    export("owned.tine", &library, &[]);
    assert_all_prefixed(&library, "foo_");
    let library = library.to_str().unwrap();

    let program = compile("g++", "owned.c", folder, &[library, COUNT_BLOCKS, "-DROUNDS=50000"]);
    call(&mut Command::new(program), "libc6");

    let program = compile("gcc", "owned.c", folder, &[library, COUNT_BLOCKS, "-DROUNDS=50"]);
    // Valgrind gives a smaller stack than a large limit promises.
    let mut valgrind = Command::new("prlimit");
    valgrind.args(["--stack=3000000", "valgrind", "-q", "--leak-check=full", "--error-exitcode=9"]);
    call(valgrind.arg("--fair-sched=yes").arg(program), "valgrind");
}

#[test]
fn deep_values_are_freed_and_repeated_handles_are_refused() {
    let folder = TempDir::new().unwrap();
    let (folder, library) = (folder.path(), folder.path().join("libfoo.a"));
    export("reach.tine", &library, &[]);
    let program = compile("gcc", "reach.c", folder, &[library.to_str().unwrap(), COUNT_BLOCKS]);
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["-q", "--leak-check=full", "--error-exitcode=9"]).arg(program);
    assert_eq!(run(&mut valgrind, "valgrind"), "done\n");
}

/// Only as source can the library's own code be instrumented.
#[test]
fn the_sanitizers_find_nothing() {
    let folder = TempDir::new().unwrap();
    let (folder, source) = (folder.path(), folder.path().join("libfoo.c"));
    export("owned.tine", &folder.join("libfoo"), &["--source"]);
    let flags = [
        "-std=c11",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
        source.to_str().unwrap(),
        COUNT_BLOCKS,
        "-DROUNDS=200",
        "-lm",
    ];
    call(&mut Command::new(compile("gcc", "owned.c", folder, &flags)), "gcc");
}

#[test]
fn whole_programs_leak_nothing_wherever_memory_runs_out() {
    for name in ["language/ownership", "library/collections"] {
        let folder = TempDir::new().unwrap();
        let (folder, library) = (folder.path(), folder.path().join("libfoo.a"));
        let original = here("../behaviour").join(name);
        let text = fs::read_to_string(original.with_extension("tine")).unwrap();
        fs::copy(here("../behaviour/library/seeded.tine"), folder.join("seeded.tine")).unwrap();
        let file = folder.join("main.tine");
        fs::write(&file, text.replace("\nfn main(", "\npub fn main(")).unwrap();
        export(file.to_str().unwrap(), &library, &[]);
        let flags = [library.to_str().unwrap(), COUNT_BLOCKS, "-lm"];
        let said = run(&mut Command::new(compile("gcc", "starve.c", folder, &flags)), "libc6");
        assert_eq!(said, fs::read_to_string(original.with_extension("out")).unwrap());
    }
}

#[test]
fn the_last_of_two_threads_frees_an_aligned_list_as_it_was_allocated() {
    let folder = TempDir::new().unwrap();
    let (folder, library) = (folder.path(), folder.path().join("libfoo.a"));
    export("aligned.tine", &library, &[]);
    let program = compile("gcc", "aligned.c", folder, &[library.to_str().unwrap(), "-O1"]);
    assert_eq!(run(&mut Command::new(program), "libc6"), "done\n");
}
