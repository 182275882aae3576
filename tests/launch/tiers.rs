//! What `tine run` builds for a launch, and the flags about falling back.

use crate::common::{self, Ran, TINE};
use crate::machine::{Cuda, Machine, Vulkan};

const PROGRAM: &str = r#"use std.gpu

kernel fn double(xs: &mut [I32]) @grid(xs.len, 64) = xs[gid] *= 2

fn main() ! log, dev
= do
  var xs: [I32; 2] = [1, 2]
  double(&mut xs)
  log("{xs} {gpu.last_device()}")
"#;

fn run(machine: &Machine, source: &str, flags: &[&str]) -> Ran {
    machine.folder.write("main.tine", source);
    common::run(machine.command(TINE).args(["run", "main.tine"]).args(flags), b"")
}

#[test]
fn every_compiled_tier_reaches_the_device() {
    let machine = Machine::new(Cuda::Missing, Vulkan::Small);
    for flags in [&["--strict-native"][..], &["--native"], &["--release"]] {
        run(&machine, PROGRAM, flags).prints("[2, 4] vulkan (Small)\n");
    }
    run(&machine, PROGRAM, &["--interp"]).prints("[2, 4] cpu\n");
}

#[test]
fn flags_hide_the_warning_or_make_it_an_error() {
    let machine = Machine::new(Cuda::Missing, Vulkan::Missing);
    run(&machine, PROGRAM, &["--quiet"]).prints("[2, 4] cpu\n");
    run(&machine, PROGRAM, &["--strict-native"]).says(1, "strict mode rules out the CPU");
}

#[test]
fn an_edit_elsewhere_compiles_no_kernel() {
    let edited = format!("// A comment.\n{}", PROGRAM.replace("[1, 2]", "[3, 4]"));
    let without_cuda = Machine::new(Cuda::Missing, Vulkan::Small);
    let first = run(&without_cuda, PROGRAM, &["--timings"]);
    assert!(!first.says(0, "kernels: 1 compiled").stderr.contains("units:"), "LLVM ran: {first:?}");
    run(&without_cuda, &edited, &["--timings"]).says(0, "kernels: 0 compiled, 1 from the cache");

    let with_cuda = Machine::new(Cuda::Mock, Vulkan::Missing);
    run(&with_cuda, PROGRAM, &["--timings"]).says(1, "units: 1 compiled");
    run(&with_cuda, &edited, &["--timings"]).says(1, "units: 0 compiled, 1 from the cache");
}
