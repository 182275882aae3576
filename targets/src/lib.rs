//! Target descriptions. A built-in target and a user's board are read from the same TOML format.

mod builtin;
pub mod convention;
mod devices;
mod file;
mod support;

pub use builtin::{builtin, host, list, names};
pub use devices::{Interrupts, Timer};
pub use file::{FORMAT, FileError};
pub use support::ModuleSource;

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// What `target.name` gives.
    pub name: String,
    pub description: String,
    /// As LLVM takes it. [`Target::triple`] gives it parsed.
    pub triple: String,
    pub arch: Arch,
    pub os: Os,
    /// LLVM's name for the processor.
    pub cpu: String,
    /// LLVM's names, each after a `+` or a `-`.
    pub features: Vec<String>,
    /// LLVM's name for the calling convention, where the triple leaves it open.
    pub abi: Option<String>,
    /// What a build with no tier flag optimises for, on a board.
    pub optimize: Goal,
    /// Present exactly when `os` is [`Os::None`].
    pub board: Option<Board>,
    /// How to run a program that the host can't run itself.
    pub run: Option<Runner>,
    /// The folder of a user's board file. The file's paths start there.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arch {
    X86_64,
    Aarch64,
    Riscv64,
    Riscv32,
    /// Cortex-M.
    Thumb,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Os {
    Linux,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    #[default]
    Speed,
    Size,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Board {
    /// The path of the Tine module with the board's console and exit.
    pub module: String,
    /// The path of a script to use in place of the architecture's own.
    pub linker_script: Option<String>,
    pub cores: u32,
    /// Of each core, in bytes.
    pub stack: u64,
    /// In order of address. One is named `ram`; if one is named `flash`, code goes there.
    pub memory: Vec<Region>,
    pub interrupts: Interrupts,
    pub timer: Option<Timer>,
    /// The paths of C, assembly and object files to link in.
    pub link_files: Vec<String>,
    /// The folders that those files' `#include`s search.
    pub include: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Region {
    pub name: String,
    pub origin: u64,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Runner {
    /// A program and its arguments, with placeholders. No shell reads them.
    pub command: Vec<String>,
    /// The Debian package that has the program.
    pub package: Option<String>,
}

impl Arch {
    /// What `target.arch` gives.
    pub fn name(self) -> &'static str {
        match self {
            Arch::X86_64 => "x86_64",
            Arch::Aarch64 => "aarch64",
            Arch::Riscv64 => "riscv64",
            Arch::Riscv32 => "riscv32",
            Arch::Thumb => "thumb",
        }
    }

    pub fn pointer_bytes(self) -> u64 {
        match self {
            Arch::X86_64 | Arch::Aarch64 | Arch::Riscv64 => 8,
            Arch::Riscv32 | Arch::Thumb => 4,
        }
    }
}

impl Os {
    /// What `target.os` gives.
    pub fn name(self) -> &'static str {
        match self {
            Os::Linux => "linux",
            Os::None => "none",
        }
    }
}

impl Target {
    pub fn triple(&self) -> target_lexicon::Triple {
        self.triple.parse().expect("the triple was parsed when the file was read")
    }

    pub fn pointer_bytes(&self) -> u64 {
        self.arch.pointer_bytes()
    }

    pub fn is_board(&self) -> bool {
        self.board.is_some()
    }

    /// Whether the last feature with this name turns it on.
    pub fn has_feature(&self, name: &str) -> bool {
        let last = self.features.iter().rev().find(|feature| &feature[1..] == name);
        last.is_some_and(|feature| feature.starts_with('+'))
    }

    /// Whether it is a Cortex-M with the smaller instruction set, such as an M0 or an M23.
    pub fn is_baseline(&self) -> bool {
        is_baseline(&self.triple)
    }

    /// Whether this machine runs the target's programs with no emulator.
    pub fn is_host(&self) -> bool {
        self.os == Os::Linux
            && cfg!(target_os = "linux")
            && self.arch.name() == std::env::consts::ARCH
    }
}

fn is_baseline(triple: &str) -> bool {
    ["thumbv6m", "thumbv8m.base"].iter().any(|profile| triple.starts_with(profile))
}

impl Board {
    pub fn region(&self, name: &str) -> Option<&Region> {
        self.memory.iter().find(|region| region.name == name)
    }

    pub fn ram(&self) -> &Region {
        self.region("ram").expect("a file without `ram` is refused")
    }

    /// The size of the protected range below each stack: a power of two, and aligned to its size.
    /// Where there is flash, the first stack starts `ram`, and so its guard costs no memory.
    pub fn stack_guard(&self) -> u64 {
        let lowest_stack = if self.region("flash").is_some() { self.ram().origin } else { 0 };
        1 << lowest_stack.trailing_zeros().min(16)
    }

    /// Where code and constants go.
    pub fn code(&self) -> &Region {
        self.region("flash").unwrap_or_else(|| self.ram())
    }
}

impl Runner {
    /// Stands for the path of the executable or image.
    pub const IMAGE: &str = "{image}";
    /// Stands for the path of an empty file. If the command names it, the program's exit status is
    /// the byte written there, and not the command's own status.
    pub const STATUS_FILE: &str = "{status-file}";
    /// Stand for the paths of a board's image as raw bytes, and as Intel HEX.
    pub const BINARY: &str = "{bin}";
    pub const HEX: &str = "{hex}";

    pub fn uses(&self, placeholder: &str) -> bool {
        self.command.iter().any(|word| word.contains(placeholder))
    }

    /// The command, with each placeholder's path filled in. A path is never searched for placeholders.
    pub fn words(&self, paths: &[(&str, &str)]) -> Vec<String> {
        fn fill(word: &str, paths: &[(&str, &str)]) -> String {
            let Some(((placeholder, path), rest)) = paths.split_first() else { return word.into() };
            let parts: Vec<_> = word.split(placeholder).map(|part| fill(part, rest)).collect();
            parts.join(path)
        }
        self.command.iter().map(|word| fill(word, paths)).collect()
    }
}
