//! The Tine modules and the linker script that belong to a target.

use crate::{Arch, Target, builtin};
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
    /// The name of the start-up module and of the linker script.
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

    /// The scripts that a link may `INCLUDE`, by file name, with the architecture's own first.
    /// `memory.ld` is written from the board's memory map.
    pub fn linker_scripts(&self) -> Vec<(String, String)> {
        let Some(board) = &self.board else { return vec![] };
        let mut memory = String::from("MEMORY\n{\n");
        for region in &board.memory {
            let (name, origin, size) = (&region.name, region.origin, region.size);
            memory += &format!("  {name} : ORIGIN = {origin:#x}, LENGTH = {size:#x}\n");
        }
        memory += &format!("}}\nREGION_ALIAS(\"CODE\", {});\n", board.code().name);
        memory += &format!("__stack_size = {:#x};\n__cores = {};\n", board.stack, board.cores);
        [format!("{}.ld", self.arch.family()), "program.ld".into(), "stacks.ld".into()]
            .into_iter()
            .filter_map(|name| builtin::linker_script(&name).map(|text| (name, text)))
            .chain([("memory.ld".into(), memory)])
            .collect()
    }
}
