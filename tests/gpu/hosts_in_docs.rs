//! The tutorial's hosts, in C and in Python, which know nothing but the JSON.

use crate::data::{bytes, zeros};
use crate::host::{Emitted, emit, succeed};
use std::path::Path;
use std::process::Command;

const HOSTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/gpu/hosts");

/// Runs `saxpy` well, and then with slices whose lengths differ.
fn check(emitted: &Emitted, host: impl Fn() -> Command) {
    let folder = emitted.path.parent().unwrap();
    let run = |files: [Vec<u8>; 3]| {
        let names = ["a", "x", "y"];
        names
            .iter()
            .zip(files)
            .for_each(|(name, it)| std::fs::write(folder.join(name), it).unwrap());
        let mut host = host();
        let output =
            host.arg(&emitted.path).arg("saxpy").args(names).current_dir(folder).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let ramp = |step: f32| bytes((0..1000).map(|at| at as f32 * step));
    assert_eq!(run([bytes([2f32]), ramp(1.0), ramp(0.5)]), (0, String::new()));
    assert_eq!(std::fs::read(folder.join("y")).unwrap(), ramp(2.5));
    let trap = "trap: contract violated: x.len == y.len at saxpy.tine:4:7\n";
    assert_eq!(run([bytes([2f32]), vec![], zeros::<f32>(3)]), (70, trap.into()));
}

#[test]
fn c_on_vulkan() {
    let emitted = emit("examples/gpu/saxpy.tine", &["--emit", "spirv"]);
    let program = emitted.path.with_file_name("host");
    let mut gcc = Command::new("gcc");
    gcc.args(["-std=c11", "-Wall", "-Wextra", "-Werror"]).arg(Path::new(HOSTS).join("vulkan.c"));
    succeed(
        gcc.arg("-o").arg(&program).args(["-lvulkan", "-lcjson"]),
        "`libcjson-dev` and `libvulkan-dev`",
    );
    check(&emitted, || {
        let mut host = Command::new(&program);
        // The layer writes to standard output, unless it is told to use a file.
        let settings = program.with_file_name("vk_layer_settings.txt");
        std::fs::write(&settings, "khronos_validation.log_filename = /dev/stderr\n").unwrap();
        host.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
        host.env("VK_LAYER_SETTINGS_PATH", settings);
        host
    });
}

#[test]
fn python_on_opencl() {
    let emitted = emit("examples/gpu/saxpy.tine", &["--emit", "opencl"]);
    check(&emitted, || {
        let mut host = Command::new("python3");
        host.arg(Path::new(HOSTS).join("opencl.py"));
        host.env("POCL_CACHE_DIR", emitted.path.with_file_name("cache"));
        host
    });
}
