//! The ways to run programs.

use super::device::{Api, OPENCL, VULKAN};

#[derive(Debug, PartialEq)]
pub struct Tier {
    pub name: &'static str,
    pub(super) way: Way,
}

#[derive(Debug, PartialEq)]
pub enum Way {
    /// `tine test`, with these flags and variables.
    Test(&'static [&'static str], &'static [(&'static str, &'static str)]),
    Device(Api),
}

const fn tier(name: &'static str, flags: &'static [&'static str]) -> Tier {
    Tier { name, way: Way::Test(flags, &[]) }
}

/// The first is the reference.
pub static TIERS: &[Tier] = &[
    tier("interp", &["--interp"]),
    tier("default", &["--strict-native"]),
    tier("release-cranelift", &["--release", "--backend", "cranelift"]),
    tier("llvm", &["--backend", "llvm"]),
    tier("release", &["--release"]),
    tier("o3", &["--O3"]),
    tier("c", &["--backend", "c"]),
    Tier { name: "c-o0", way: Way::Test(&["--backend", "c"], &[("CFLAGS", "-O0")]) },
    tier("release-c", &["--release", "--backend", "c"]),
    tier("aarch64-linux", &["--target", "aarch64-linux"]),
    tier("riscv64-linux", &["--target", "riscv64-linux"]),
    tier("x86_64-qemu", &["--target", "x86_64-qemu"]),
    tier("aarch64-qemu", &["--target", "aarch64-qemu"]),
    tier("riscv64-qemu", &["--target", "riscv64-qemu"]),
    tier("thumbv7em-mps2", &["--target", "thumbv7em-mps2"]),
    tier("thumbv7em-o3", &["--target", "thumbv7em-mps2", "--O3"]),
    Tier { name: "launch-vulkan", way: Way::Test(&[], &[("TINE_GPU", "vulkan")]) },
    Tier { name: "vulkan", way: Way::Device(VULKAN) },
    Tier { name: "opencl", way: Way::Device(OPENCL) },
];

impl Tier {
    pub fn named(name: &str) -> Option<&'static Tier> {
        TIERS.iter().find(|it| it.name == name)
    }

    pub fn runs_only_kernels(&self) -> bool {
        matches!(self.way, Way::Device(_))
    }
}
