//! `tine svd`. The expected addresses and bits are worked out from the SVD file's own numbers.

use crate::common::{Folder, root};

const IRREGULAR: &str = include_str!("svd/irregular.svd");
const BOARD: &str = "--target=thumbv7em-mps2";

fn converted(program: &str) -> Folder {
    let folder = Folder::with(&[("chip.svd", IRREGULAR), ("main.tine", program)]);
    folder.tine(&["svd", "chip.svd", "-o", "chip.tine"]).says(0, "");
    folder
}

#[test]
fn registers_have_their_addresses_fields_and_widths() {
    let folder = converted(include_str!("svd/uses.tine"));
    folder.tine(&["check", "chip.tine", BOARD]).prints("");
    let ran = folder.tine(&["run", "main.tine", BOARD]);
    let expected = "interrupts 8 9\n\
                    4 1004 2c 38 40 44 48 3400 1602 514 2060 200c \n\
                    reset true 1\n\
                    control 40697\n\
                    flags 1 100\n\
                    widths 0 0\n\
                    trap: contract violated: index >= 0 and index < 4 at ";
    assert!(ran.status == Some(70) && ran.stdout.starts_with(expected), "{ran:#?}");
}

#[test]
fn what_is_left_out_is_said() {
    let ran = Folder::with(&[("chip.svd", IRREGULAR)]).tine(&["svd", "chip.svd"]);
    let expected = "\
warning: chip.svd:21:7: the interrupt `SysTick` is left out: it is one of the processor's own exceptions
warning: chip.svd:43:17: the enumeratedValue `HUGE` is left out: 16 is too big for its field
warning: chip.svd:55:13: the field `BEYOND` is left out: it isn't within the register's 32 bits
warning: chip.svd:74:9: the register `HALF` isn't aligned for 32 bits, so it is taken to have 16
warning: chip.svd:87:9: the register `WIDE` is left out: no one access reaches 128 bits
";
    assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), expected));
    let quoting: Vec<_> = ran.stdout.lines().filter(|line| line.contains("became code")).collect();
    assert_eq!(
        quoting,
        [r#"// First line fn main() = panic("text became code") use nothing {x} \"#]
    );
}

#[test]
fn access_modes_are_types() {
    let program = "use chip.{TIMER0}\n\nfn main() ! mmio\n= do\n  \
                   TIMER0.count.write(1)\n  _ = TIMER0.key.read()\n";
    let found = converted(program).tine(&["check", "main.tine", BOARD, "--json"]);
    let lines: Vec<_> = found.diagnostics().unwrap().iter().map(|it| it["line"].as_u64()).collect();
    assert_eq!(lines, [Some(5), Some(6)]);
}

#[test]
fn a_generated_register_costs_no_more_than_one_written_out() {
    let folder = converted("use chip\n\nfn main() ! mmio = chip.TIMER1.cc(2).write(7)\n");
    let flat = || {
        folder.tine(&["build", "main.tine", BOARD, "--emit=bin", "-o", "flat"]).prints("");
        folder.read("flat")
    };
    let generated = flat();
    let by_hand = "use std.mmio.{Reg}\n\nfn main() ! mmio\n  unsafe \"it is RAM\"\n\
                   = Reg[U32].at(0x2030_1028).write(7)\n";
    folder.write("main.tine", by_hand);
    assert!(generated == flat());
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let folder = converted("");
    let windows = format!("\u{feff}{}", IRREGULAR.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), wide] {
        folder.write("other.svd", bytes);
        assert_eq!(folder.tine(&["svd", "other.svd"]).stdout.as_bytes(), folder.read("chip.tine"));
    }
}

#[test]
fn mistakes_have_a_place() {
    let cases = [
        ("</peripherals>", "", "chip.svd:114:1: this is not well-formed XML"),
        (
            "0x20304000",
            "0x2030_4000",
            "chip.svd:112:35: <baseAddress> is `0x2030_4000`, which is not",
        ),
        (
            "<baseAddress>0x20304000</baseAddress>",
            "",
            "112:5: the peripheral `EMPTY` has no <baseAddress>",
        ),
        (
            "\"TIMER1\"",
            "\"TIMER9\"",
            "99:5: there is no other <peripheral> `TIMER9` to derive from",
        ),
        ("\"TIMER0\"", "\"Reg\"", "goes round in a circle"),
        (
            "<cluster>\n            <name>",
            "<cluster derivedFrom=\"CH\">\n<name>",
            "contains itself",
        ),
        ("A-B", "A-C", "<dimIndex> is `A-C`, which is not a list or range of 2"),
        ("writeOnce", "sometimes", "<access> is `sometimes`"),
    ];
    let folder = Folder::new();
    for (right, wrong, message) in cases {
        folder.write("chip.svd", IRREGULAR.replace(right, wrong));
        folder.tine(&["svd", "chip.svd", "-o", "chip.tine"]).says(1, message);
        assert!(!folder.path().join("chip.tine").exists());
    }
    folder.tine(&["svd", "chip.svd", "-o", "chip.svd"]).says(2, "which is an input");
    folder.tine(&["svd", "absent.svd"]).says(1, "can't read `absent.svd`");
}

#[test]
fn the_example_is_current_and_prints_through_its_uart() {
    let (folder, example) = (Folder::new(), root().join("examples/registers"));
    let path = |name: &str| example.join(name).to_str().unwrap().to_string();
    let text = |name: &str| std::fs::read_to_string(path(name)).unwrap();
    folder.tine(&["svd", &path("stm32f405.svd")]).prints(&text("chip.tine"));
    let board = path("../boards/stm32f405.toml");
    // 16 MHz over 115,200 baud is 138.9.
    let line = "USART1 is at 0x40011000, with interrupt 37 and divider 139\n";
    folder.tine(&["run", &path("main.tine"), "--target", &board]).prints(line);
}
