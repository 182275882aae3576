//! A program of which no input has changed isn't built again, and any other is.

use crate::HELLO;
use crate::common::{Folder, root};
use object::{Object, ObjectSymbol};

const REUSED: &str = "programs: 0 compiled, 1 from the cache";

/// Runs `line` and then `tine run`, which must build anew and print this.
#[track_caller]
fn is_seen(folder: &Folder, line: &str, printed: &str) {
    let ran = folder.shell(&format!("{line} \"$TINE\" run main.tine --timings"));
    assert!(ran.stdout == printed && !ran.stderr.contains(REUSED), "{ran:#?}");
}

#[track_caller]
fn is_reused(folder: &Folder, printed: &str) {
    assert_eq!(folder.tine(&["run", "main.tine", "--timings"]).says(0, REUSED).stdout, printed);
}

#[test]
fn nothing_is_redone_and_warnings_are_shown_again() {
    let source = "\
use std.env

fn main() -> Int ! log, env, fs
= do
  log(\"{env.program()} {env.args()[0]}\")
  3
";
    let folder = Folder::with(&[("main.tine", source)]);
    let first = folder.tine(&["run", "main.tine", "--", "one"]);
    first.says(3, "never performs `fs`");
    folder.shell("touch main.tine").prints("");
    folder.tine(&["run", "main.tine", "--", "two"]).is(3, "main.tine two\n", &first.stderr);
    let timed = folder.tine(&["run", "main.tine", "--timings", "--", "six"]);
    assert!(!timed.says(3, REUSED).stderr.contains("parse"), "{}", timed.stderr);

    folder.tine(&["build", "main.tine"]).is(0, "", &first.stderr);
    folder.tine(&["build", "main.tine", "-o", "again", "--timings"]).says(0, REUSED);
    folder.shell("cmp main again && ./again ten").is(3, "./again ten\n", "");
    folder.tine(&["build", "main.tine", "-o", "again", "--timings"]).says(0, REUSED);
    folder.shell("ln main.tine link").prints("");
    folder.tine(&["build", "main.tine", "-o", "link"]).says(2, "which is an input");
    folder.shell("TINE_CACHE_LIMIT=lots \"$TINE\" run main.tine").says(2, "such as 500M");
}

#[test]
fn source_from_a_pipe_is_read_once() {
    let folder = Folder::with(&[("one.tine", HELLO)]);
    folder.shell("\"$TINE\" run /dev/stdin < one.tine").prints("hello\n");
    folder.shell("sed s/hello/howdy/ one.tine | \"$TINE\" run /dev/stdin").prints("howdy\n");
}

#[test]
fn every_input_of_the_c_is_followed() {
    let folder = Folder::with(&[
        ("main.tine", "extern fn sum() -> Int ! ffi\nfn main() ! log, ffi = log(\"{sum()}\")\n"),
        ("sum.c", "#include <n.h>\nlong part(void);\nlong sum(void) { return N + part(); }\n"),
        ("late/n.h", "#ifndef N\n#define N 1\n#endif\n"),
        ("early/.keep", ""),
        (
            "tine.toml",
            "format = 1\n[link]\nfiles = [\"sum.c\"]\ninclude = [\"early\", \"late\"]\n\
             libraries = [\"part\"]\nlibrary-folders = [\"early\", \"late\"]\n",
        ),
    ]);
    let library = |value, home| {
        format!(
            "echo 'long part(void) {{ return {value}; }}' | cc -xc -c - -o part.o; \
             ar rcsD {home}/libpart.a part.o; touch -d @0 {home}/libpart.a;"
        )
    };
    is_seen(&folder, &library(10, "late"), "11\n");
    is_reused(&folder, "11\n");
    is_seen(&folder, "sed -i s/1/2/ late/n.h;", "12\n");
    is_seen(&folder, &library(20, "late"), "22\n");
    is_seen(&folder, &library(30, "early"), "32\n");
    is_seen(&folder, "CFLAGS=-DN=4", "34\n");
    // Another compiler under the same name.
    let wrap =
        |n| format!("printf '#!/bin/sh\\nexec gcc -DN={n} \"$@\"' > early/cc; chmod +x early/cc;");
    is_seen(&folder, "PATH=$PWD/early:$PATH", "32\n");
    is_seen(&folder, &format!("{} PATH=$PWD/early:$PATH", wrap(5)), "35\n");
    is_seen(&folder, &format!("{} PATH=$PWD/early:$PATH", wrap(6)), "36\n");
}

#[test]
fn a_file_that_assembly_takes_in_is_never_stale() {
    let folder = Folder::with(&[
        (
            "main.tine",
            "use std.sync.{Raw}\nextern static byte: Raw[U8]\n\
             fn main() ! log, static\n  unsafe \"it is defined\"\n= log(\"{byte.ptr.read}\")\n",
        ),
        ("tine.toml", "format = 1\n[link]\nfiles = [\"byte.s\"]\n"),
        ("byte.s", ".data\n.globl byte\nbyte: .incbin \"data\"\n"),
    ]);
    is_seen(&folder, "printf A > data;", "65\n");
    is_seen(&folder, "printf B > data;", "66\n");
}

#[test]
fn a_board_file_and_what_its_linker_script_includes_are_followed() {
    let own = |path| std::fs::read_to_string(root().join(path)).unwrap();
    let board = own("targets/thumbv7em-mps2.toml");
    let folder = Folder::with(&[
        ("main.tine", "fn main() = ()\n"),
        ("board.toml", &board.replace("[board]", "[board]\nlinker-script = \"own.ld\"")),
        ("boards/mps2_an386.tine", &own("targets/boards/mps2_an386.tine")),
        ("own.ld", &(own("linker-scripts/flash.ld") + "INCLUDE \"the mark.ld\"\n")),
        ("the mark.ld", "mark = 1;\n"),
    ]);
    let build = || {
        let ran = folder.tine(&["build", "main.tine", "--target", "board.toml", "--timings"]);
        let bytes = folder.read("main.elf");
        let image = object::File::parse(&*bytes).unwrap();
        let address = |name| image.symbol_by_name(name).unwrap().address();
        (ran.says(0, "").stderr.contains(REUSED), address("mark"), address("__stack_size"))
    };
    assert_eq!([build(), build()], [(false, 1, 512 << 10), (true, 1, 512 << 10)]);
    folder.write("the mark.ld", "mark = 2;\n");
    assert_eq!(build(), (false, 2, 512 << 10));
    folder.shell("sed -i s/512K/256K/ board.toml").prints("");
    assert_eq!(build(), (false, 2, 256 << 10));
}

#[test]
fn a_new_project_file_is_seen() {
    let source = "fn main() ! log = log(target.arch)\n";
    let folder = Folder::with(&[("main.tine", source)]);
    let host = format!("{}\n", std::env::consts::ARCH);
    is_seen(&folder, "", &host);
    is_reused(&folder, &host);
    folder.write("tine.toml", "format = 1\ntarget = \"riscv64-linux\"\n");
    is_seen(&folder, "", "riscv64\n");
    is_reused(&folder, "riscv64\n");
}

#[test]
fn a_kept_executable_that_may_not_run_where_it_lies_is_copied() {
    let folder = Folder::with(&[("main.tine", HELLO)]);
    is_seen(&folder, "", "hello\n");
    folder.shell("chmod -x .cache/packs/*.tine-pack").prints("");
    is_reused(&folder, "hello\n");
}

#[test]
fn an_edit_to_any_of_many_files_is_seen() {
    let folder = Folder::new();
    let (mut uses, mut sum) = (String::new(), String::new());
    for number in 0..120 {
        folder.write(&format!("m{number}.tine"), "pub const N: Int = 1\n");
        uses += &format!("use m{number}\n");
        sum += &format!("  total += m{number}.N\n");
    }
    let main = format!("{uses}fn main() ! log\n= do\n  var total = 0\n{sum}  log(\"{{total}}\")\n");
    folder.write("main.tine", main);
    is_seen(&folder, "", "120\n");
    for (number, total) in [(0, "121\n"), (57, "122\n"), (99, "123\n")] {
        is_seen(&folder, &format!("sed -i s/1/2/ m{number}.tine;"), total);
        is_reused(&folder, total);
    }
}

#[test]
fn an_upgrade_of_a_library_that_llvm_loads_is_seen() {
    let folder = Folder::with(&[("main.tine", HELLO)]);
    let install = "mkdir -p lib; rm -f lib/*; \
        cp $(ldd \"$TINE-llvm\" | awk '/libgcc_s/ { print $3 }') lib;";
    let run = |before: &str| {
        folder.shell(&format!(
            "{before} LD_LIBRARY_PATH=lib \"$TINE\" run main.tine --release --timings"
        ))
    };
    run("").says(0, "units: ");
    for _ in ["it hides the system's", "it replaces itself"] {
        run("").says(0, REUSED);
        let ran = run(install);
        let units = ran.stderr.lines().find(|line| line.starts_with("units: "));
        assert!(units.is_some_and(|line| line.contains(", 0 from the cache")), "{ran:#?}");
    }
}
