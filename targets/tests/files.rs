//! The target file's format.

use tine_targets::{Arch, ModuleSource, Runner, Target};

/// A file as the first release read it. Every later release must read it the same way.
const FORMAT_1: &str = r#"format = 1
name = "chip"
description = "Every key"
triple = "riscv32imac-unknown-none-elf"
cpu = "generic-rv32"
features = ["+m", "-c"]
abi = "ilp32"
optimize = "size"

[board]
module = "chip.tine"
linker-script = "chip.ld"
cores = 1
stack = "2K"

[memory.ram]
origin = "0x8000_0400"
size = "16K"

[memory.flash]
origin = 0x2040_0000
size = "1M"

[interrupts]
plic = 0x0C00_0000
contexts-per-core = 2
lines = 52

[timer]
clint = 0x0200_0000
hz = 32_768

[link]
files = ["driver.c"]
include = ["headers"]

[run]
command = ["flash", "--file={image}", "{status-file}"]
package = "flasher"
"#;

#[test]
fn format_1_keeps_its_meaning() {
    let target = Target::parse(FORMAT_1, None).unwrap();
    assert_eq!((target.arch, target.os.name(), target.pointer_bytes()), (Arch::Riscv32, "none", 4));
    assert_eq!(target.features, ["+m", "-c"]);
    let board = target.board.as_ref().unwrap();
    assert_eq!((board.cores, board.stack, board.stack_guard()), (1, 2048, 1024));
    assert_eq!((board.ram().origin, board.ram().size), (0x8000_0400, 16384));
    assert_eq!((board.code().origin, board.code().size), (0x2040_0000, 1 << 20));
    assert_eq!((board.interrupts.lines.clone(), board.interrupts.controller), (1..52, 0x0C00_0000));
    assert_eq!(board.timer.as_ref().map(|it| (it.hz, it.clint)), Some((32_768, 0x0200_0000)));
    assert_eq!((&*board.link_files[0], &*board.include[0]), ("driver.c", "headers"));
    let scripts = target.linker_scripts();
    assert_eq!(scripts[0].0, "flash.ld");
    assert!(scripts[1].1.contains("ram : ORIGIN = 0x80000400, LENGTH = 0x4000"));
}

#[test]
fn a_path_is_never_searched_for_placeholders() {
    let runner = Target::parse(FORMAT_1, None).unwrap().run.unwrap();
    let words =
        runner.words(&[(Runner::IMAGE, Runner::STATUS_FILE), (Runner::STATUS_FILE, Runner::IMAGE)]);
    assert_eq!(words, ["flash", "--file={status-file}", "{image}"]);
}

#[test]
fn mistakes_have_a_place() {
    // What is replaced, by what, the text that the error points at, and part of its message.
    let mistakes = [
        ("format = 1\n", "", "", "format = 1"),
        ("format = 1", "format = 2\nnewer = true", "2", "not format 2"),
        ("cpu =", "processor =", "processor", "unknown key `processor`"),
        ("cores =", "harts =", "harts", "unknown key `harts`"),
        ("\"2K\"", "\"2 kB\"", "\"2 kB\"", "number of bytes"),
        ("\"2K\"", "\"16K\"", "\"16K\"", "no room"),
        ("\"2K\"", "1030", "1030", "multiple of 16"),
        ("cores = 1", "cores = 0", "0", "1 to 64"),
        ("cores = 1", "cores = 2", "2", "only a 64-bit board"),
        ("plic =", "io-apic =", "0x0C00_0000", "only an x86-64 board"),
        ("0x0C00_0000", "0x0C00_0004", "0x0C00_0004", "multiple of 0x100"),
        ("plic = 0x0C00_0000", "", "[interrupts]", "needs `plic`"),
        ("lines = 52", "lines = 1025", "1025", "from 2 to 1024"),
        ("clint = 0x0200_0000", "", "[timer]", "needs `clint`"),
        ("hz = 32_768", "", "[timer]", "needs `hz`"),
        ("hz = 32_768", "hz = 0", "0", "above zero"),
        ("hz = 32_768", "module = \"t.tine\"", "[timer]", "needs `line`"),
        ("hz = 32_768", "module = \"t.tine\"\nline = 52", "52", "no such line"),
        ("\"+m\"", "\"m\"", "\"m\"", "starts with `+`"),
        ("\"+m\"", "\"+m,+a\"", "\"+m,+a\"", "letters"),
        ("riscv32imac", "mips", "\"mips-unknown-none-elf\"", "no `mips`"),
        ("0x2040_0000", "0x7FFF_0000", "\"0x8000_0400\"", "overlaps `flash`"),
        ("\"1M\"", "\"4G\"", "\"4G\"", "last address"),
        ("memory.flash", "memory.\"a } b\"", "\"a } b\"", "letters"),
        ("{status-file}", "{port}", "\"{port}\"", "`{port}` is not"),
    ];
    for (old, new, place, message) in mistakes {
        let text = FORMAT_1.replace(old, new);
        let error = Target::parse(&text, None).expect_err(new);
        assert_eq!(&text[error.bytes.clone()], place, "{error}");
        assert!(error.message.contains(message), "{error}");
    }
}

#[test]
fn a_users_module_must_exist() {
    let error = Target::parse(FORMAT_1, Some(env!("CARGO_MANIFEST_DIR").as_ref())).unwrap_err();
    assert_eq!(&FORMAT_1[error.bytes], "\"chip.tine\"");
}

#[test]
fn built_in_targets_are_complete() {
    let targets = tine_targets::list();
    assert_eq!(
        targets.iter().map(|target| target.name.clone()).collect::<Vec<_>>(),
        tine_targets::names()
    );
    assert_eq!(targets.iter().filter(|target| target.is_board()).count(), 4);
    for target in targets.iter().filter(|target| target.is_board()) {
        for module in ["std.platform", "std.arch", "std.board", "std.support.layout"] {
            assert!(
                matches!(target.module(module), Some(ModuleSource::Builtin { .. })),
                "{module} of {}",
                target.name
            );
        }
    }
    assert!(tine_targets::host().unwrap().is_host());
    assert_eq!(tine_targets::builtin("Cargo"), None);
}
