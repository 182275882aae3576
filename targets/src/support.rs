//! The Tine modules and the linker script that belong to a target.

use crate::{Arch, Board, Region, Target, builtin};
use std::path::PathBuf;

/// Where the text of a module that depends on the target is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModuleSource {
    /// In this module of the standard library.
    Std(&'static str),
    /// Here. It counts as part of the standard library.
    Builtin { path: String, text: String },
    /// In a user's file.
    File(PathBuf),
}

impl Arch {
    /// The name of the start-up module.
    fn family(self) -> &'static str {
        match self {
            Arch::X86_64 => "x86_64",
            Arch::Aarch64 => "aarch64",
            Arch::Riscv64 | Arch::Riscv32 => "riscv",
            Arch::Thumb => "cortex_m",
        }
    }

    /// The names of the modules for its interrupt controller and its timer.
    fn devices(self) -> (&'static str, &'static str) {
        match self {
            Arch::X86_64 => ("apic", "time_stamp"),
            Arch::Aarch64 => ("gic", "generic"),
            Arch::Riscv64 | Arch::Riscv32 => ("plic", "clint"),
            Arch::Thumb => ("nvic", "systick"),
        }
    }
}

impl Target {
    /// Resolves `std.platform`, `std.arch`, `std.board` and `std.support.*`. Any other name is not
    /// the target's to give.
    pub fn module(&self, name: &str) -> Option<ModuleSource> {
        let path = match (name, &self.board) {
            ("std.platform", None) => return Some(ModuleSource::Std("std.platforms.linux")),
            ("std.arch", None) => "support/arch/hosted.tine".into(),
            ("std.support.entry", None) => "support/entry/hosted.tine".into(),
            (_, None) if name.starts_with("std.support.") => "support/absent.tine".into(),
            (_, None) => return None,
            ("std.platform", Some(_)) => "support/platform.tine".into(),
            ("std.arch", Some(_)) => format!("support/arch/{}.tine", self.arch.family()),
            ("std.support.entry", Some(_)) => format!("support/entry/{}.tine", self.arch.family()),
            ("std.support.controller", Some(_)) => {
                format!("support/controllers/{}.tine", self.arch.devices().0)
            }
            ("std.support.clock", Some(board)) => {
                match (&self.folder, board.timer.as_ref().and_then(|timer| timer.module.as_ref())) {
                    (Some(folder), Some(own)) => return Some(ModuleSource::File(folder.join(own))),
                    _ => format!("support/clocks/{}.tine", self.arch.devices().1),
                }
            }
            ("std.support.layout", Some(board)) => {
                let path = format!("targets/{}/layout.tine", self.name);
                return Some(ModuleSource::Builtin { path, text: self.layout_module(board) });
            }
            ("std.board", Some(board)) => match &self.folder {
                Some(folder) => return Some(ModuleSource::File(folder.join(&board.module))),
                None => board.module.clone(),
            },
            _ => format!("support/{}.tine", name.strip_prefix("std.support.")?.replace('.', "/")),
        };
        let text = builtin::file(&path)?;
        Some(ModuleSource::Builtin { path: format!("targets/{path}"), text })
    }

    /// The text of `std.support.layout`.
    fn layout_module(&self, board: &Board) -> String {
        let (code, ram, interrupts) = (board.code(), board.ram(), &board.interrupts);
        let timer = board.timer.clone().unwrap_or_default();
        let float_bytes = [("d", 8), ("f", 4)].into_iter().find(|(name, _)| self.has_feature(name));
        let numbers = [
            ("code_start", code.origin),
            ("code_end", code.origin + code.size),
            ("ram_start", ram.origin),
            ("ram_end", ram.origin + ram.size),
            ("guard_shift", board.stack_guard().ilog2().into()),
            ("line_count", interrupts.lines.end.into()),
            ("priorities", interrupts.priorities.into()),
            ("controller", interrupts.controller),
            ("gic_cpu", interrupts.gic_cpu),
            ("contexts_per_core", interrupts.contexts_per_core.into()),
            ("timer_hz", timer.hz),
            ("timer_line", timer.line.unwrap_or(0).into()),
            ("clint", timer.clint),
            ("riscv_float_bytes", float_bytes.map_or(0, |(_, bytes)| bytes)),
            ("riscv_atomics", (self.has_feature("a") || self.has_feature("zalrsc")).into()),
        ];
        let truths = [
            ("has_timer", board.timer.is_some()),
            ("timer_has_line", timer.line.is_some()),
            ("is_baseline", self.is_baseline()),
        ];
        let numbers = board.stack_facts().into_iter().chain(numbers);
        let numbers = numbers.map(|(name, value)| (name, format!("Usize = {value:#x}")));
        let truths = truths.map(|(name, value)| (name, format!("Bool = {value}")));
        let line = |(name, rest): (&str, _)| format!("pub const {}: {rest}\n", name.to_uppercase());
        numbers.chain(truths).map(line).collect()
    }

    /// The path of the board's own linker script, if it has one.
    pub fn own_linker_script(&self) -> Option<PathBuf> {
        Some(self.path(self.board.as_ref()?.linker_script.as_ref()?))
    }

    /// A path that the target's file gives.
    pub fn path(&self, written: &str) -> PathBuf {
        self.folder.clone().unwrap_or_default().join(written)
    }

    /// The scripts that a link may `INCLUDE`, by file name. The first suits the board's memory, and
    /// `memory.ld` is written from its memory map.
    pub fn linker_scripts(&self) -> Vec<(String, String)> {
        let Some(board) = &self.board else { return vec![] };
        let layout = if board.region("flash").is_some() { "flash.ld" } else { "ram.ld" };
        let text = builtin::linker_script(layout).expect("both layouts are embedded");
        vec![(layout.into(), text), ("memory.ld".into(), board.memory_script())]
    }
}

impl Board {
    /// From one core's stack to the next.
    fn stack_stride(&self) -> u64 {
        (self.stack + self.stack_guard()).next_multiple_of(self.stack_guard())
    }

    fn memory_script(&self) -> String {
        let mut text = String::from("MEMORY\n{\n");
        for Region { name, origin, size } in &self.memory {
            text += &format!("  {name} : ORIGIN = {origin:#x}, LENGTH = {size:#x}\n");
        }
        text += "}\n\n";
        for (name, value) in self.stack_facts() {
            text += &format!("__{name} = {value:#x};\n");
        }
        text
    }

    fn stack_facts(&self) -> [(&'static str, u64); 4] {
        [
            ("cores", self.cores.into()),
            ("stack_size", self.stack),
            ("stack_guard", self.stack_guard()),
            ("stack_stride", self.stack_stride()),
        ]
    }
}
