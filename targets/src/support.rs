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
}

impl Target {
    /// Resolves `std.platform`, `std.arch`, `std.board` and `std.support.*`. Any other name is not
    /// the target's to give.
    pub fn module(&self, name: &str) -> Option<ModuleSource> {
        let path = match (name, &self.board) {
            ("std.platform", None) => return Some(ModuleSource::Std("std.platforms.linux")),
            ("std.arch", None) => "support/arch/hosted.tine".into(),
            (_, None) => return None,
            ("std.platform", Some(_)) => "support/platform.tine".into(),
            ("std.arch", Some(_)) => format!("support/arch/{}.tine", self.arch.family()),
            ("std.support.layout", Some(board)) => {
                let path = format!("targets/{}/layout.tine", self.name);
                return Some(ModuleSource::Builtin { path, text: board.layout_module() });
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

    /// The path of the board's own linker script, if it has one.
    pub fn own_linker_script(&self) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(self.board.as_ref()?.linker_script.as_ref()?))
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

    /// The text of `std.support.layout`.
    fn layout_module(&self) -> String {
        let (code, ram) = (self.code(), self.ram());
        let regions = [
            ("code_start", code.origin),
            ("code_end", code.origin + code.size),
            ("ram_start", ram.origin),
            ("ram_end", ram.origin + ram.size),
        ];
        let line = |(name, value): (&str, u64)| {
            format!("pub const {}: Usize = {value:#x}\n", name.to_uppercase())
        };
        self.stack_facts().into_iter().chain(regions).map(line).collect()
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
