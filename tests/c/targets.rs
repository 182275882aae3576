//! Libraries for other machines, under QEMU.

use crate::owned::{COUNT_BLOCKS, SAID};
use crate::{STRICT, assert_all_prefixed, compile, export, here, run};
use std::process::{Command, Stdio};
use tempfile::TempDir;

#[test]
fn a_static_library_works_on_aarch64() {
    let folder = TempDir::new().unwrap();
    let (folder, library) = (folder.path(), folder.path().join("libfoo.a"));
    export("owned.tine", &library, &["--target", "aarch64-linux"]);
    let flags = [library.to_str().unwrap(), COUNT_BLOCKS, "-DROUNDS=500"];
    let program = compile("aarch64-linux-gnu-gcc", "owned.c", folder, &flags);
    let mut qemu = Command::new("qemu-aarch64");
    qemu.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program).env("GREETING", "hello");
    assert_eq!(run(&mut qemu, "qemu-user"), SAID);
}

#[test]
fn a_shared_and_a_static_library_work_on_riscv64() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let libraries = ["libfoo.so", "libbar.a"].map(|name| folder.join(name));
    export("rows.tine", &libraries[0], &["--target", "riscv64-linux", "--shared"]);
    export("rows.tine", &libraries[1], &["--target", "riscv64-linux"]);
    let program = compile("riscv64-linux-gnu-gcc", "rows.c", folder, &libraries);
    let mut qemu = Command::new("qemu-riscv64");
    qemu.args(["-L", "/usr/riscv64-linux-gnu"]).arg(program).env("LD_LIBRARY_PATH", folder);
    assert_eq!(run(&mut qemu, "qemu-user"), "done\n");
}

const CONSOLE: &str = "\
ok
scaled
trap: division by zero at device.tine:10:3
probe: 7000000000
ok
probe=4.5
ok
trap: stack overflow
intact
trap: integer overflow at device.tine:30:23
ok
counted
";

#[test]
fn c_firmware_calls_a_library_beside_its_own_runtime() {
    let folder = TempDir::new().unwrap();
    let (folder, library) = (folder.path(), folder.path().join("libdevice.a"));
    export("firmware/device.tine", &library, &["--target", "thumbv7em-mps2"]);
    assert_all_prefixed(&library, "device_");

    let (mut gcc, image) = (Command::new("arm-none-eabi-gcc"), folder.join("image.elf"));
    gcc.args(["-mcpu=cortex-m4", "-mfloat-abi=hard", "-O2", "-std=c99", "-ffreestanding"]);
    gcc.args(STRICT).arg("-I").arg(folder).arg(here("firmware/main.c")).arg(&library);
    gcc.args(["-nostdlib", "-lgcc", "-T"]).arg(here("firmware/link.ld")).arg("-o").arg(&image);
    run(&mut gcc, "gcc-arm-none-eabi");

    // The board's network chip draws a warning unless it is given a peer, so only output is read.
    let mut qemu = Command::new("timeout");
    qemu.args(["120", "qemu-system-arm", "-M", "mps2-an386", "-nodefaults", "-display", "none"]);
    qemu.args(["-serial", "stdio", "-no-reboot", "-semihosting", "-kernel"]).arg(image);
    assert_eq!(run(qemu.stdin(Stdio::null()).stderr(Stdio::null()), "qemu-system-arm"), CONSOLE);
}
