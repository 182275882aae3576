//! A user's linker script, sections and linker symbols, and C, assembly and objects linked in.

use tine_qemu_tests::{Board, CORTEX_M, EVERY, STM32, Test, Workshop, tests};

pub const TESTS: &[Test] = tests! {
    c_and_assembly_from_the_command_line: EVERY,
    script_objects_and_archives_from_the_boards_file: &[STM32],
    script_from_the_command_line: &[CORTEX_M],
    wrong_inputs_are_named: &[CORTEX_M],
};

const SOURCES: &str = "--link linking/helpers.c --link linking/answer.S";

fn foreign_output() -> String {
    let (quotient, scaled) = (10_000_000_000_u64 / 7, 1.5 * 2.25 + f64::from(-3_i8));
    format!("answer 42\nquotient {quotient}\nscaled {scaled}\ncalled back 21, counter 7 8\n")
}

fn c_and_assembly_from_the_command_line(shop: &Workshop, board: Board) {
    shop.tine(&format!("run linking/foreign.tine --target {} {SOURCES}", board.name))
        .expect(0, &foreign_output());
}

fn script_objects_and_archives_from_the_boards_file(shop: &Workshop, board: Board) {
    let clang = "clang-22 --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -ffreestanding -O2 -c";
    shop.tool(&format!("{clang} linking/answer.S -o boards/answer.o")).expect(0, "");
    shop.tool(&format!("{clang} linking/helpers.c -o helpers.o")).expect(0, "");
    shop.tool("llvm-ar-22 rc boards/libhelpers.a helpers.o").expect(0, "");
    let file = shop.read_text(board.name);
    let link = |table: &str| shop.write(board.name, &format!("{file}\n[link]\n{table}\n"));
    link("files = [\"answer.o\", \"libhelpers.a\"]");
    shop.run("linking/foreign.tine", board).expect(0, &foreign_output());

    shop.write("boards/all.c", "#include <helpers.c>\n");
    link("files = [\"all.c\", \"answer.o\"]\ninclude = [\"../linking\"]");
    shop.run("linking/foreign.tine", board).expect(0, &foreign_output());

    let script = "[board]\nlinker-script = \"../linking/own.ld\"";
    shop.write(board.name, &file.replace("[board]", script));
    shop.run("linking/placed.tine", board).expect(0, &placed_output(0x0800_0000));
}

/// `own.ld` puts the function 64 KiB into flash.
fn placed_output(flash: u32) -> String {
    format!("function at {:#x} gives 9\ntable of 2, sum 33\nbuild 0x1234\n", flash + 0x1_0000)
}

fn script_from_the_command_line(shop: &Workshop, board: Board) {
    let run = format!("run linking/placed.tine --target {}", board.name);
    shop.tine(&format!("{run} --linker-script linking/own.ld")).expect(0, &placed_output(0));
    shop.tine(&run).expect_error("drivers_start");
    shop.tine(&format!("{run} --linker-script absent.ld")).expect_error("no file `absent.ld`");
    shop.write("bad.ld", "SECTIONS {\n  .text : { *(.text) \n");
    shop.tine(&format!("{run} --linker-script bad.ld")).expect_error("bad.ld:");
}

fn wrong_inputs_are_named(shop: &Workshop, board: Board) {
    let build = format!("build hello.tine --target {} --link", board.name);
    shop.write("broken.c", "int f(void) { return }\n");
    shop.write("text.o", "not an object\n");
    shop.tool("clang-22 --target=x86_64-none-elf -c linking/answer.S -o other.o").expect(0, "");
    for (file, message) in [
        ("broken.c", "broken.c:1:22: error"),
        ("absent.c", "read `absent.c`"),
        ("text.o", "`text.o`: it is not an ELF object"),
        ("other.o", "`other.o`: it is for another processor"),
        ("hello.tine", "ends in .c, .s, .S, .o or .a"),
    ] {
        shop.tine(&format!("{build} {file}")).expect_error(message);
    }
    let clash = shop.tine(&format!("{build} other.o -o other.o"));
    assert!(clash.errors.contains("which is an input"), "{}", clash.errors);
}
