//! Runs lld on a board's objects.

use super::write_scratch;
use crate::{Error, Result, process, tools};
use std::path::PathBuf;
use tine_targets::Target;

const IMAGE: &str = "image.elf";

/// Gives the ELF image. lld sees only relative names, so no temporary path ends up in it.
pub fn link(target: &Target, objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    let lld = tools::lld()?;
    let scratch = tools::scratch_folder()?;
    let scripts = target.linker_scripts();
    for (name, text) in &scripts {
        write_scratch(scratch.path(), name, text.as_bytes())?;
    }
    let failed = |error| Error::io(format!("run `{}`", lld.display()), &error);
    let mut command = process::command(&lld);
    command.current_dir(scratch.path());
    command.args(["--gc-sections", "--nmagic", "--color-diagnostics=never", "-o", IMAGE]);
    let script = match (target.own_linker_script(), scripts.first()) {
        (Some(own), _) => std::path::absolute(own).map_err(failed)?,
        (None, Some((name, _))) => PathBuf::from(name),
        (None, None) => return Err(Error::Internal(format!("{} is not a board", target.name))),
    };
    if let Some(folder) = script.parent().filter(|folder| folder.is_absolute()) {
        command.arg("-L").arg(folder);
    }
    command.arg("-T").arg(&script);
    for (index, object) in objects.iter().enumerate() {
        let name = format!("{index}.o");
        write_scratch(scratch.path(), &name, object)?;
        command.arg(name);
    }
    let output = command.output().map_err(failed)?;
    if !output.status.success() {
        return Err(Error::Failed(explain(target, &String::from_utf8_lossy(&output.stderr))));
    }
    std::fs::read(scratch.path().join(IMAGE)).map_err(failed)
}

fn explain(target: &Target, errors: &str) -> String {
    let name = &target.name;
    let mut regions = target.board.iter().flat_map(|board| &board.memory);
    if let Some(full) =
        regions.find(|region| errors.contains(&format!("will not fit in region '{}'", region.name)))
    {
        let stacks = if full.name == "ram" { ", stacks included," } else { "" };
        return format!(
            "the program{stacks} doesn't fit in `{}`, which has {} bytes on {name}",
            full.name, full.size
        );
    }
    let undefined = errors.lines().filter_map(|line| {
        let (_, rest) = line.split_once("error: undefined ")?;
        Some(format!("`{}`", rest.split_once("symbol: ")?.1))
    });
    match undefined.collect::<Vec<_>>().join(", ") {
        missing if missing.is_empty() => format!("can't link for {name}:\n{}", errors.trim_end()),
        missing => format!("nothing defines {missing} on {name}, which has no C library"),
    }
}
