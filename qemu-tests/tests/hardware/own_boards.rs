//! Boards that are added with a file and a module, as in `examples/boards/`.

use std::os::unix::fs::PermissionsExt;
use tine_qemu_tests::{Board, FE310, NRF51, STM32, Test, Workshop, tests};

pub const TESTS: &[Test] = tests! {
    flat_images_match_objcopy: &[STM32, NRF51, FE310],
    any_command_can_run_a_board: &[STM32],
    missing_emulator_names_its_package: &[STM32],
    mistakes_have_a_place: &[STM32],
    devices_that_the_file_leaves_out_are_refused: &[FE310],
};

fn flat_images_match_objcopy(shop: &Workshop, board: Board) {
    let build = format!("build statics.tine --target {}", board.name);
    for form in ["-o image.elf", "--emit bin -o image.bin", "--emit hex -o image.hex"] {
        shop.tine(&format!("{build} {form}")).expect(0, "");
    }
    for source in ["image.elf", "-I ihex image.hex"] {
        shop.tool(&format!("llvm-objcopy-22 -O binary {source} expected.bin")).expect(0, "");
        assert!(shop.read("image.bin") == shop.read("expected.bin"), "{source} differs");
    }
    // A flat binary doesn't say where it goes, so the addresses are compared apart.
    let lowest_address = |source: &str| {
        shop.tool(&format!("llvm-objcopy-22 -O srec {source} out.srec")).expect(0, "");
        let records = shop.read_text("out.srec");
        let first = records.lines().nth(1).expect("a record follows the header");
        let digits = 2 + 2 * first[1..2].parse::<usize>().expect("its type is a digit");
        u64::from_str_radix(&first[4..4 + digits], 16).expect("an address is hexadecimal")
    };
    assert_eq!(lowest_address("-I ihex image.hex"), lowest_address("image.elf"));
}

fn with_command(shop: &Workshop, board: Board, command: &str) {
    let file = shop.read_text(board.name);
    let (start, _) = file.split_once("[run]").expect("the example can be run");
    shop.write(board.name, &format!("{start}[run]\n{command}\n"));
}

fn any_command_can_run_a_board(shop: &Workshop, board: Board) {
    let script = "#!/bin/sh\ncp \"$2\" flashed.elf && cp \"${3#--bin=}\" flashed.bin && cp \"$4\" flashed.hex\necho \"$1\"\nexit 5\n";
    shop.write("boards/flash", script);
    std::fs::set_permissions(shop.path("boards/flash"), PermissionsExt::from_mode(0o755))
        .expect("the script is ours");
    let words = r#"["./flash", "one word; $HOME", "{image}", "--bin={bin}", "{hex}"]"#;
    with_command(shop, board, &format!("command = {words}"));
    shop.run("hello.tine", board).expect(5, "one word; $HOME\n");
    for (form, extension) in [("", "elf"), (" --emit bin", "bin"), (" --emit hex", "hex")] {
        shop.tine(&format!("build hello.tine --target {}{form} -o built", board.name))
            .expect(0, "");
        assert!(shop.read("built") == shop.read(&format!("boards/flashed.{extension}")));
    }
}

fn missing_emulator_names_its_package(shop: &Workshop, board: Board) {
    with_command(
        shop,
        board,
        "command = [\"absent-tool\", \"{image}\"]\npackage = \"its-package\"",
    );
    shop.run("hello.tine", board)
        .expect_error("`absent-tool`, which is in the Debian package `its-package`");
}

fn mistakes_have_a_place(shop: &Workshop, board: Board) {
    let file = shop.read_text(board.name);
    for (right, wrong, place) in [
        ("cpu =", "processor =", "5:1"),
        ("\"cortex-m4\"", "\"cortex-m44\"", "5:7"),
        ("optimize", "features = [\"+dsp\", \"+warp\"]\noptimize", "6:21"),
        ("lines = 82", "lines = 820", "21:9"),
    ] {
        shop.write(board.name, &file.replace(right, wrong));
        let outcome = shop.run("hello.tine", board);
        outcome.expect_error("E0801");
        outcome.expect_error(&format!("stm32f405.toml:{place}"));
    }
    shop.write(board.name, &file.replace("size = \"1M\"", "size = 256"));
    shop.run("hello.tine", board).expect_error("`flash`");

    shop.write(board.name, &file);
    let module = shop.read_text("boards/stm32f405.tine");
    for (right, wrong) in [("fn put(", "fn send("), ("exit(code: U8)", "exit(code: U8, more: U8)")]
    {
        shop.write("boards/stm32f405.tine", &module.replace(right, wrong));
        let outcome = shop.tine(&format!("check hello.tine --target {}", board.name));
        outcome.expect_error("E0603");
        outcome.expect_error("--> boards/stm32f405.tine:");
    }
}

fn devices_that_the_file_leaves_out_are_refused(shop: &Workshop, board: Board) {
    let file = shop.read_text(board.name);
    let without = |table: &str| {
        let kept: Vec<_> = file.split("\n\n").filter(|part| !part.contains(table)).collect();
        shop.write(board.name, &kept.join("\n\n"));
    };
    without("[timer]");
    shop.run("interrupts/timer.tine", board).expect_error("`fe310` has no timer");
    shop.run("interrupts/sleep.tine", board).expect_error("`fe310` has no `[timer]`");
    without("[interrupts]");
    shop.run("interrupts/state.tine", board).expect_error("`fe310` has no interrupt controller");
    shop.run("interrupts/sleep.tine", board).expect(3, "awake\n");
}
