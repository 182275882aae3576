//! The library's file, and those by which build systems find it.

use crate::process::{self, Ending};
use crate::{Error, Result, tools};
use std::fs;
use std::process::Command;
use tine_targets::Target;

/// A static library or, given the name that it is loaded by, a shared one.
pub fn build(
    target: &Target,
    prefix: &str,
    glue: &str,
    object: &[u8],
    soname: Option<&str>,
) -> Result<Vec<u8>> {
    let mut finder = cc::Build::new();
    finder.target(&target.triple).host(&target.triple).opt_level(2).debug(false);
    finder.cargo_metadata(false).cargo_warnings(false);
    let compiler = finder.try_get_compiler().map_err(|_| tools::missing("cc", "gcc"))?;
    let compiler = tools::find(&[&compiler.path().to_string_lossy()], "gcc")?;

    // Relative names keep the folder's own out of the output.
    let folder = tools::scratch_folder()?;
    let [source, outer, inner] =
        ["c.c", "c.o", "tine.o"].map(|ending| format!("{prefix}_{ending}"));
    for (name, bytes) in [(&source, glue.as_bytes()), (&inner, object)] {
        fs::write(folder.path().join(name), bytes)
            .map_err(|error| Error::io("write a temporary file", &error))?;
    }
    let run =
        |command: &mut Command| match process::capture(command.current_dir(folder.path()), None)? {
            (Ending::Status(0), _) => Ok(()),
            (_, said) => {
                let (tool, said) =
                    (command.get_program().display(), String::from_utf8_lossy(&said));
                Err(Error::Failed(format!("`{tool}` failed\n{said}")))
            }
        };
    run(process::command(&compiler).args(["-O2", "-fPIC", "-c", &source, "-o", &outer]))?;
    if let Some(soname) = soname {
        let mut link = process::command(&compiler);
        link.args(["-shared", "-o", "library", &outer, &inner, &format!("-Wl,-soname,{soname}")]);
        run(link.args(["-Wl,--as-needed", "-lm"]))?;
    } else {
        let archiver = tools::find(&["ar", "llvm-ar"], "binutils")?;
        run(process::command(archiver).args(["rcsD", "library", &outer, &inner]))?;
    }
    fs::read(folder.path().join("library")).map_err(|error| Error::io("read the library", &error))
}

/// It finds the library beside itself, so the folder can move.
pub fn pkg_config(name: &str) -> String {
    format!(
        "Name: {name}\n\
         Description: A library written in Tine\n\
         Version: 0\n\
         Cflags: -I${{pcfiledir}}\n\
         Libs: -L${{pcfiledir}} -l{name} -lm\n"
    )
}

pub fn cmake(name: &str, library_file: &str, shared: bool) -> String {
    let kind = if shared { "SHARED" } else { "STATIC" };
    format!(
        r#"# Written by `tine export-c`.
if(NOT TARGET {name}::{name})
  add_library({name}::{name} {kind} IMPORTED)
  set_target_properties({name}::{name} PROPERTIES
    IMPORTED_LOCATION "${{CMAKE_CURRENT_LIST_DIR}}/{library_file}"
    INTERFACE_INCLUDE_DIRECTORIES "${{CMAKE_CURRENT_LIST_DIR}}"
    INTERFACE_LINK_LIBRARIES m)
endif()
"#
    )
}
