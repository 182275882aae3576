//! What is worked out from a board's image: sizes, the stack's bound, lines and trap codes.

use crate::common::{Folder, TINE, root, run};
use serde_json::Value;

const CORTEX_M: &str = "thumbv7em-mps2";

fn sizes(folder: &Folder, file: &str, board: &str) -> Value {
    let ran = folder.tine(&["size", file, "--target", board, "--json"]);
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:#?}"))
}

/// The MPS2 with less room.
fn small_board(folder: &Folder, from: &str, to: &str) {
    let read = |path: &str| std::fs::read_to_string(root().join("targets").join(path)).unwrap();
    let file = read("thumbv7em-mps2.toml");
    assert!(file.contains(from));
    folder.write("small.toml", file.replace(from, to));
    folder.write("boards/mps2_an386.tine", read("boards/mps2_an386.tine"));
}

/// The program paints its stack, goes down its deepest path, and prints how much paint is gone.
fn bound_holds_and_is_tight(file: &str, board: &str, slack: u64) {
    let folder = Folder::new();
    let file = root().join("tests/cli/stack").join(file);
    let file = file.to_str().unwrap();
    let report = sizes(&folder, file, board);
    let bound = report["stack"]["used"].as_u64().unwrap_or_else(|| panic!("{}", report["stack"]));
    let ran = folder.tine(&["run", file, "--target", board]);
    let used: u64 = ran.stdout.trim().parse().unwrap_or_else(|_| panic!("{ran:#?}"));
    assert!(used > 3000 && used <= bound && bound - used <= slack, "{used} of {}", report["stack"]);
}

macro_rules! on_each_board {
    ($($module:ident $board:literal)*) => {$(
        mod $module {
            /// What isn't used is the report of a trap at the deepest point.
            #[test]
            fn painted_stack() {
                super::bound_holds_and_is_tight("calls.tine", $board, 192);
            }

            /// Or that of a fault, from the handler.
            #[test]
            fn painted_stack_with_an_interrupt() {
                super::bound_holds_and_is_tight("interrupted.tine", $board, 448);
            }

            #[test]
            fn fault_names_its_line() {
                super::fault_names_its_line($board);
            }
        }
    )*};
}

on_each_board!(cortex_m "thumbv7em-mps2" x86_64 "x86_64-qemu" aarch64 "aarch64-qemu" riscv64 "riscv64-qemu");

/// Moving the line must move the report, though the code comes from the cache.
fn fault_names_its_line(board: &str) {
    let program = "use std.mmio.{ReadReg}\n\nfn peek(address: Usize) -> U32 ! mmio\n  \
                   unsafe \"it is meant to fault\"\n= ReadReg[U32].at(address).read()\n";
    let main = "use probe\n\nfn main() ! log, mmio\n\
                = log(\"{probe.peek(if target.arch == \"thumb\" then 0x7000_0000 else 1 << 40)}\")\n";
    let folder = Folder::with(&[("main.tine", main)]);
    for (above, line) in [("", 5), ("// One.\n// Two.\n", 7)] {
        folder.write("probe.tine", format!("{above}{}", program.replace("fn peek", "pub fn peek")));
        let ran = folder.tine(&["run", "main.tine", "--target", board, "--timings"]);
        let (fault, place) = ran.stdout.split_once('\n').unwrap_or_else(|| panic!("{ran:#?}"));
        assert!(place.starts_with(&format!("  at probe.tine:{line}:")), "{ran:#?}");
        assert_eq!(ran.stderr.contains("units: 0 "), line == 7, "{ran:#?}");

        folder.tine(&["build", "main.tine", "--target", board, "-o", "image"]).prints("");
        let address = fault.split_once(" at pc ").unwrap().1.split_once(',').unwrap().0;
        let found = folder.shell(&format!("llvm-addr2line-22 -s -e image {address}"));
        found.prints(&format!("probe.tine:{line}\n"));
    }
}

#[test]
fn sizes_add_up_to_the_image() {
    let folder = Folder::new();
    let file = root().join("examples/gunzip/firmware.tine");
    let file = file.to_str().unwrap();
    folder.tine(&["build", file, "--target", CORTEX_M, "--emit=bin", "-o", "flat"]).prints("");
    let report = sizes(&folder, file, CORTEX_M);
    let items = report["items"].as_array().unwrap();
    let flash: u64 = items.iter().map(|item| item["flash"].as_u64().unwrap()).sum();
    assert_eq!(flash, folder.read("flat").len() as u64);
    assert_eq!(report["flash"]["used"], flash);
    let table = items.iter().find(|item| item["name"] == "hashes.CRC_TABLE").unwrap();
    assert_eq!((&table["flash"], &table["ram"]), (&(256 * 4).into(), &0.into()));
    let text = folder.tine(&["size", file, "--target", CORTEX_M]).stdout;
    assert!(text.contains(&format!("\nflash: {flash} of 4194304 bytes\n")), "{text}");
    folder.tine(&["size", file]).says(2, "needs a board");
}

#[test]
fn whatever_is_unbounded_is_named() {
    let file = root().join("tests/cli/stack/unbounded.tine");
    let ran = Folder::new().tine(&["size", file.to_str().unwrap(), "--target", CORTEX_M]);
    let summary =
        ran.stdout.split_once("\nstack: unbounded").unwrap_or_else(|| panic!("{ran:#?}")).1;
    let causes: Vec<_> = summary.lines().skip(1).take_while(|it| !it.contains("main: ")).collect();
    let expected = [
        "  recursion: unbounded.count > unbounded.count, at unbounded.tine:",
        "  an indirect call in unbounded.apply, at unbounded.tine:7:",
        "  no `@stack` on unbounded.silent, at unbounded.tine:",
    ];
    let agree = causes.iter().zip(expected).all(|(found, start)| found.starts_with(start));
    assert!(agree && causes.len() == expected.len(), "{causes:#?}");
    let declared = ran.stdout.lines().find(|line| line.ends_with("unbounded.declared")).unwrap();
    assert_eq!(declared.split_whitespace().nth(1), Some("40"));
}

/// Only with priorities can one handler interrupt another.
#[test]
fn handlers_and_other_cores_are_counted() {
    let program = |priority: &str| {
        let handler = |name: &str, source: &str, words: u32| {
            format!(
                "fn {name}() ! static, mmio\n  {source}\n= do\n  \
                 var words: [U32; {words}] = [0; {words}]\n  paint.touch(&mut words)\n\n"
            )
        };
        format!(
            "use paint\nuse std.{{cpu, timer}}\n\n{}{}{}\
             fn main() ! static, mmio\n= do\n  cpu.start_core(1, second)\n  \
             timer.start(1)\n  {priority}\n",
            handler("often", "interrupt timer", 2500),
            handler("seldom", "interrupt 10", 5000),
            handler("second", "", 10_000),
        )
    };
    let folder = Folder::with(&[("paint.tine", include_str!("stack/paint.tine"))]);
    for (priority, arrays) in [("", 60_000), ("cpu.set_priority(10, 1)", 70_000)] {
        folder.write("main.tine", program(priority));
        let stack = &sizes(&folder, "main.tine", "riscv64-qemu")["stack"];
        assert!(
            stack["used"].as_u64().is_some_and(|it| (arrays..arrays + 3000).contains(&it)),
            "{stack}"
        );
    }
}

#[test]
fn a_handler_that_the_program_calls_is_counted_there() {
    let with_words = |head: &str, words: u32, call: &str| {
        format!(
            "fn {head}\n= do\n  var words: [U32; {words}] = [0; {words}]\n  \
             {call}\n  paint.touch(&mut words)\n\n"
        )
    };
    let inner = with_words("inner() ! static, mmio\n  interrupt 4", 5000, "()");
    let exception = "on_exception(f: &mut cpu.Frame, cause: Usize, addr: Usize) ! static, mmio";
    let folder = Folder::with(&[("paint.tine", include_str!("stack/paint.tine"))]);
    for head in ["outer() ! static, mmio\n  interrupt 3", exception] {
        let outer = with_words(head, 2500, "inner()");
        folder.write(
            "main.tine",
            format!("use paint\nuse std.cpu\n\n{inner}{outer}fn main() = ()\n"),
        );
        let stack = &sizes(&folder, "main.tine", CORTEX_M)["stack"];
        // An exception may come inside `inner`'s own interrupt.
        let least = if head == exception { 50_000 } else { 30_000 };
        assert!(stack["used"].as_u64().is_some_and(|it| it > least), "{stack}");
    }
}

#[test]
fn a_timer_with_no_handler_still_interrupts() {
    let program = "use std.{cpu, timer}\n\nfn quiet()\n  interrupt 3\n= ()\n\n\
                   fn main() ! mmio\n= do\n  timer.set_priority(1)\n  timer.start(1)\n";
    let stack = &sizes(&Folder::with(&[("main.tine", program)]), "main.tine", CORTEX_M)["stack"];
    let chains = stack["chains"].as_array().unwrap();
    assert_eq!(chains.iter().filter(|it| it["kind"] == "interrupt").count(), 2, "{stack}");
}

/// The FPU is used though floats are passed in integer registers, so the processor pushes 26 words.
#[test]
fn the_larger_frame_is_counted_with_either_calling_convention() {
    let folder = Folder::new();
    small_board(&folder, "none-eabihf", "none-eabi");
    let file = root().join("tests/cli/stack/interrupted.tine");
    let stack = &sizes(&folder, file.to_str().unwrap(), "small.toml")["stack"];
    assert!(stack["chains"][1]["frames"][0]["frame"].as_u64() >= Some(26 * 4), "{stack}");
}

#[test]
fn a_stack_that_cannot_fit_stops_the_build() {
    let folder = Folder::new();
    let file = root().join("tests/cli/stack/calls.tine");
    let file = file.to_str().unwrap();
    let needed = sizes(&folder, file, CORTEX_M)["stack"]["used"].as_u64().unwrap();
    let build = |stack: u64| {
        small_board(&folder, "stack = \"512K\"", &format!("stack = {stack}"));
        folder.tine(&["build", file, "--target=small.toml", "-o", "image"])
    };
    build(needed / 16 * 16 - 64).says(1, "error[E0830]").says(1, "`calls.deep` (");
    assert!(!folder.path().join("image").exists());
    build(needed.next_multiple_of(16) + 64).prints("");
}

#[test]
fn an_image_too_big_names_its_region_and_largest_items() {
    let program = "use std.sync.{Raw}\n\nconst TABLE: [U8; 9000] = [7; 9000]\n\
                   static buffer: Raw[[U8; 700_000]] = Raw.zeroed()\n\n\
                   fn main() -> Int ! static\n  unsafe \"only the address is used\"\n\
                   = TABLE[buffer.ptr.addr % 9000].to_int\n";
    let folder = Folder::with(&[("main.tine", &program.replace("[7; 9000]", "table()"))]);
    let table = "\nfn table() -> [U8; 9000] = do\n  var all: [U8; 9000] = [0; 9000]\n  \
                 for i in 0..9000\n    all[i] := (i * i).wrap_u8\n  all\n";
    folder.write("main.tine", [folder.read("main.tine"), table.into()].concat());
    let cases = [
        ("origin = 0\nsize = ", "`flash`, which has 8192 bytes", "\"8K\"", "9000  main.TABLE"),
        ("0x2000_0000\nsize = ", "`ram`, which has 1048576 bytes", "\"1M\"", "700000  main.buffer"),
    ];
    for (key, region, size, item) in cases {
        small_board(&folder, &format!("{key}\"4M\""), &format!("{key}{size}"));
        folder.tine(&["build", "main.tine", "--target=small.toml"]).says(1, region).says(1, item);
    }
}

#[test]
fn trap_codes_decode_to_the_usual_line() {
    let program = "fn positive(n: Int) -> Int\n  pre n > 0\n= n\n\nfn none_left() -> List[Int] = []\n\n\
                   test plain = positive(1 << 62) * 4 > 0\n\
                   test contract = positive(0) > 0\n\
                   test in_library = do\n  var xs = none_left()\n  xs.remove(3) > 0\n\
                   test made_text = do\n  print(\"trap: cod\")\n  panic(\"at {none_left().len}\")\n";
    let folder = Folder::with(&[("main.tine", program)]);
    let usual = folder.tine(&["test", "main.tine", "--target", CORTEX_M]);
    assert_eq!(usual.stdout.matches(" at main.tine:").count(), 4, "{usual:#?}");
    let coded = folder.tine(&["test", "main.tine", "--target", CORTEX_M, "--no-trap-text"]);
    coded.is(1, &usual.stdout, &usual.stderr);

    let file = root().join("examples/collatz.tine");
    let flags = ["--target", CORTEX_M, "--no-trap-text", "--emit=bin", "-o", "flat"];
    folder.tine(&[&["build", file.to_str().unwrap()], &flags[..]].concat()).prints("");
    let image = String::from_utf8_lossy(&folder.read("flat")).into_owned();
    assert!(image.contains("longest") && !image.contains("overflow") && !image.contains(".tine"));
    folder.tine(&["run", "main.tine", "--no-trap-text"]).says(2, "needs a board");
}

/// The benchmark itself checks that each program prints what its twin in C prints.
#[test]
fn firmware_stays_small() {
    let (folder, script) = (Folder::new(), root().join("bench/run.py"));
    let mut command = folder.command("python3");
    let ran = run(command.arg("-B").arg(script).args(["--suite=size", "--tine", TINE]), b"");
    ran.says(0, "");
    let bytes = |program: &str, column: usize| -> u64 {
        let row = ran.stdout.lines().find(|row| row.starts_with(&format!("| {program} |")));
        row.unwrap().split('|').nth(column + 1).unwrap().trim().replace(',', "").parse().unwrap()
    };
    assert!(bytes("hello", 1) <= 1024 && bytes("collatz", 1) <= 3072, "{}", ran.stdout);
    for (program, percent) in [("crc32", 125), ("inflate", 155), ("shell", 150)] {
        assert!(100 * bytes(program, 2) <= percent * bytes(program, 3), "{}", ran.stdout);
    }
}
