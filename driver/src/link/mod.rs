//! Links programs for Linux: with wild, in this process, or with the C compiler if they call C.

mod wild;

pub use wild::executable;

use crate::process::{self, Ending};
use crate::{Error, Result, tools};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use tine_ir::{Linkage, Module, Site};
use tine_targets::Target;

/// The platform's last function. With C in the program, C's `exit` takes its place, so that C's
/// own buffers are flushed.
const LEAVE: &str = "tine_leave";

/// If a module uses anything from C, makes it fit to be linked with C, and gives the libraries
/// that it names.
pub fn adapt_to_c(module: &mut Module) -> Option<BTreeSet<String>> {
    let functions = module.functions.values().map(|function| &function.linkage);
    let linkages = functions.chain(module.globals.values().map(|global| &global.linkage));
    let imports: Vec<_> = linkages
        .filter_map(|linkage| {
            if let Linkage::Imported { library } = linkage { Some(library.clone()) } else { None }
        })
        .collect();
    if imports.is_empty() {
        return None;
    }
    if let (Some(leave), None) = (module.function_named(LEAVE), module.function_named("exit")) {
        let function = &mut module.functions[leave];
        (function.name, function.body) = ("exit".into(), None);
        (function.linkage, function.site) = (Linkage::Imported { library: None }, Site::NONE);
    }
    Some(imports.into_iter().flatten().collect())
}

/// Only for this machine.
pub fn executable_with_c(
    target: &Target,
    objects: &[Vec<u8>],
    libraries: &BTreeSet<String>,
) -> Result<Vec<u8>> {
    let mut build = cc::Build::new();
    build.target(&target.triple).host(&target.triple).opt_level(0).debug(false);
    let compiler = build.cargo_metadata(false).cargo_warnings(false).try_get_compiler();
    let compiler = compiler.map_err(|_| tools::missing("cc", "gcc"))?;
    let compiler = tools::find(&[&compiler.path().to_string_lossy()], "gcc")?;
    in_scratch_folder(objects, |inputs, output| {
        let mut command = process::command(compiler);
        command.args(["-no-pie", "-Wl,--gc-sections", "-o"]).arg(output).args(inputs);
        run_linker(command.args(libraries.iter().map(|name| format!("-l{name}"))))
    })
}

/// One relocatable object with all that these have.
pub fn merge(mut objects: Vec<Vec<u8>>) -> Result<Vec<u8>> {
    if objects.len() == 1 {
        return Ok(objects.remove(0));
    }
    in_scratch_folder(&objects, |inputs, output| {
        run_linker(process::command(tools::lld()?).args(["-r", "-o"]).arg(output).args(inputs))
    })
}

fn run_linker(command: &mut Command) -> Result<()> {
    match process::capture(command, None)? {
        (Ending::Status(0), _) => Ok(()),
        (_, said) => {
            Err(Error::Failed(format!("linking failed\n{}", String::from_utf8_lossy(&said))))
        }
    }
}

/// Gives what `link` writes to its second argument.
fn in_scratch_folder(
    objects: &[Vec<u8>],
    link: impl FnOnce(&[PathBuf], &Path) -> Result<()>,
) -> Result<Vec<u8>> {
    let folder = tools::scratch_folder()?;
    let inputs: Vec<_> =
        (0..objects.len()).map(|index| folder.path().join(format!("{index}.o"))).collect();
    for (path, object) in inputs.iter().zip(objects) {
        std::fs::write(path, object)
            .map_err(|error| Error::io("write a temporary file", &error))?;
    }
    let output = folder.path().join("program");
    link(&inputs, &output)?;
    std::fs::read(&output).map_err(|error| Error::io("read the linker's output", &error))
}
