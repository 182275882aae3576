//! Which device a kernel runs on, and what is said when it has none.

use crate::machine::{Cuda, Machine, Vulkan};

const NEITHER: &str =
    "\n  cuda: libcuda.so.1 can't be loaded\n  vulkan: libvulkan.so.1 can't be loaded\n";

pub fn warning(kernel: &str, reasons: &str) -> String {
    format!(
        "warning: no GPU can run `{kernel}`, so it runs on the CPU; TINE_GPU=cpu says that this is meant{reasons}"
    )
}

pub fn refusal(kernel: &str, reason: &str) -> String {
    format!("error: `{kernel}` can't run on the device that TINE_GPU names\n  {reason}\n")
}

fn bare() -> Machine {
    Machine::new(Cuda::Missing, Vulkan::Missing)
}

#[test]
fn with_neither_driver_the_cpu_serves_after_one_warning() {
    let lines = "[8, 9, 10] on cpu\n[4, 4, 5] on cpu\n[-5, -5, -6] on cpu\n[-1, -1, -1] on cpu\n";
    bare().run(&["mixed"]).is(0, lines, &warning("add", NEITHER));
    bare().with("TINE_GPU", "cpu").run(&["mixed"]).prints(lines);
}

#[test]
fn strict_mode_refuses_the_cpu_unless_it_is_named() {
    let strict = bare().with("TINE_STRICT_NATIVE", 1);
    let error = format!("error: no GPU can run `add`, and strict mode rules out the CPU{NEITHER}");
    strict.run(&["add"]).is(1, "", &error);
    strict.with("TINE_GPU", "cpu").run(&["add"]).prints("[3, 4, 5] on cpu\n");
}

#[test]
fn a_named_device_is_never_replaced() {
    for (name, machine) in [
        ("cuda", Machine::new(Cuda::Missing, Vulkan::Small)),
        ("vulkan", Machine::new(Cuda::Mock, Vulkan::Missing)),
    ] {
        let error = refusal("add", &format!("{name}: lib{name}.so.1 can't be loaded"));
        machine.with("TINE_GPU", name).run(&["add"]).is(1, "", &error);
    }
    let error = "error: TINE_GPU is `metal`, and must be `vulkan`, `cuda` or `cpu`\n";
    bare().with("TINE_GPU", "metal").run(&["add"]).is(1, "", error);
}

#[test]
fn a_software_driver_is_used_only_by_name() {
    let ran = Machine::new(Cuda::Missing, Vulkan::Software).run(&["add"]);
    ran.says(0, "is software, which only TINE_GPU=vulkan picks");
    assert_eq!(ran.stdout, "[3, 4, 5] on cpu\n");
    Machine::using("vulkan").run(&["add"]).prints("[3, 4, 5] on vulkan\n");
}

#[test]
fn a_buffer_follows_kernels_between_devices() {
    let lines =
        "[8, 9, 10] on vulkan\n[4, 4, 5] on cpu\n[-5, -5, -6] on cpu\n[-1, -1, -1] on vulkan\n";
    let reasons =
        "\n  cuda: libcuda.so.1 can't be loaded\n  vulkan (Small): it lacks shaderFloat64\n";
    let small = Machine::new(Cuda::Missing, Vulkan::Small);
    small.run(&["mixed"]).is(0, lines, &warning("halve", reasons));
    let error = refusal("halve", "vulkan (Small): it lacks shaderFloat64");
    small.with("TINE_GPU", "vulkan").run(&["mixed"]).is(1, "[8, 9, 10] on vulkan\n", &error);
}

#[test]
fn the_cpu_uses_every_core() {
    let machine = Machine::using("cpu");
    let mut strace = machine.command("strace");
    strace.args(["-o", "trace", "-e", "trace=clone,clone3"]).arg(Machine::program()).arg("large");
    crate::common::run(&mut strace, b"").prints("true\n");
    let cores: usize = machine.folder.shell("nproc").stdout.trim().parse().unwrap();
    let trace = machine.trace();
    let started = trace.split(", ").filter(|it| it.starts_with("clone") && !it.contains("ENOSYS"));
    assert_eq!(started.count(), if cores == 1 { 0 } else { cores }, "{trace}");
}

#[test]
fn a_kernel_too_large_for_a_gpu_has_the_stack_that_it_needs() {
    Machine::using("cpu").run(&["deep"]).prints("[2, 2, 2] on cpu\n");
    Machine::using("vulkan").run(&["deep"]).says(1, "`deep_frames` can't run on the device");
}
