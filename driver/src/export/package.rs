//! The library's file, and those by which build systems find it.

use super::Library;
use crate::c::Compiler;
use crate::process::{self, Ending};
use crate::{Error, Result, Session, tools};
use std::fs;
use std::path::Path;
use std::process::Command;
use tine_backend::{Level, Request};
use tine_targets::Arch;

/// A static library or, given the name that it is loaded by, a shared one.
pub fn build(session: &Session, library: &Library, soname: Option<&str>) -> Result<Vec<u8>> {
    let (target, level) = (&session.target, super::level(session));
    let request = Request { pic: !target.is_board(), ..Request::object(target, level) };
    let code = session.timings.phase("LLVM", || session.llvm(&library.module, &request))?;
    let compiler = Compiler::find(target, |_| {})?;

    // Relative names keep the folder's own out of the output.
    let scratch = tools::scratch_folder()?;
    let folder = scratch.path();
    write(folder, "glue.c", library.glue.as_bytes())?;
    let mut compile = compiler.command();
    compile.arg(if level == Level::Size { "-Os" } else { "-O2" });
    compile.args([
        "-std=c11",
        "-ffunction-sections",
        "-fdata-sections",
        "-c",
        "glue.c",
        "-o",
        "glue.o",
    ]);
    if target.is_board() {
        compile.args(["-ffreestanding", "-fno-pic", "-fno-stack-protector", "-fno-unwind-tables"]);
        // Nothing depends on it, but GNU ld warns of an object that differs from its gcc's.
        compile.args((target.arch == Arch::Thumb).then_some("-fshort-enums"));
    } else {
        compile.arg("-fPIC");
    }
    run(folder, &mut compile)?;
    let mut objects = vec![read(folder, "glue.o")?, code];
    if target.is_board() {
        objects = session.complete(objects, &request)?;
    }
    objects.extend(session.c_objects()?);

    // In one object, all but the interface can be local: even `memcpy`, which firmware may have too.
    let mut merge = process::command(tools::lld()?);
    for (index, object) in objects.iter().enumerate() {
        let name = format!("{index}.o");
        write(folder, &name, object)?;
        merge.arg(name);
    }
    run(folder, merge.args(["-r", "-o", "tine.o"]))?;
    write(folder, "symbols", library.header.symbols.join("\n").as_bytes())?;
    let objcopy = tools::find(&["llvm-objcopy-22", "llvm-objcopy"], "llvm-22")?;
    let mut hide = process::command(objcopy);
    // One object with this note makes GNU ld warn of each of firmware's that has none.
    hide.args(target.is_board().then_some("--remove-section=.note.GNU-stack"));
    run(folder, hide.args(["--keep-global-symbols=symbols", "tine.o"]))?;

    if let Some(soname) = soname {
        let mut link = compiler.command();
        link.args(["-shared", "-o", "library", "tine.o", "-Wl,--gc-sections", "-Wl,--as-needed"]);
        link.arg("-Wl,--no-undefined").arg(format!("-Wl,-soname,{soname}"));
        for searched in &library.folders {
            link.args(["-L", searched, "-Xlinker", "-rpath", "-Xlinker", searched]);
        }
        link.args(&library.needs).current_dir(folder);
        match process::capture(&mut link, None)? {
            (Ending::Status(0), _) => {}
            (_, said) => return Err(session.explain_link(&library.module, &said)),
        }
    } else {
        let archiver = tools::find(&["llvm-ar-22", "llvm-ar"], "llvm-22")?;
        run(folder, process::command(archiver).args(["rcsD", "library", "tine.o"]))?;
    }
    read(folder, "library")
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    fs::write(folder.join(name), bytes).map_err(|error| Error::io("write a temporary file", &error))
}

fn read(folder: &Path, name: &str) -> Result<Vec<u8>> {
    fs::read(folder.join(name)).map_err(|error| Error::io("read a temporary file", &error))
}

fn run(folder: &Path, command: &mut Command) -> Result<()> {
    match process::capture(command.current_dir(folder), None)? {
        (Ending::Status(0), _) => Ok(()),
        (_, said) => {
            let (tool, said) = (command.get_program().display(), String::from_utf8_lossy(&said));
            Err(Error::Failed(format!("`{tool}` failed\n{}", said.trim_end())))
        }
    }
}

/// It finds the library beside itself, so the folder can move.
pub fn pkg_config(name: &str, library: &Library) -> String {
    let quoted = |folder: &str| folder.replace(' ', "\\ ").replace('#', "\\#").replace('\'', "\\'");
    let folders = library.folders.iter().map(|folder| format!(" -L{}", quoted(folder)));
    let needs: String = folders.chain(library.needs.iter().map(|it| format!(" {it}"))).collect();
    format!(
        "Name: {name}\n\
         Description: A library written in Tine\n\
         Version: 0\n\
         Cflags: -I${{pcfiledir}}\n\
         Libs: -L${{pcfiledir}} -l{name}{needs}\n"
    )
}

pub fn cmake(name: &str, library_file: &str, shared: bool, library: &Library) -> String {
    let kind = if shared { "SHARED" } else { "STATIC" };
    let (needs, folders) = (library.needs.join(";"), library.folders.join(";"));
    format!(
        r#"# Written by `tine export-c`.
if(NOT TARGET {name}::{name})
  add_library({name}::{name} {kind} IMPORTED)
  set_target_properties({name}::{name} PROPERTIES
    IMPORTED_LOCATION "${{CMAKE_CURRENT_LIST_DIR}}/{library_file}"
    INTERFACE_INCLUDE_DIRECTORIES "${{CMAKE_CURRENT_LIST_DIR}}"
    INTERFACE_LINK_DIRECTORIES "{folders}"
    INTERFACE_LINK_LIBRARIES "{needs}")
endif()
"#
    )
}
