//! `tine export-c`: a file's `pub fn`s as a library for C.

mod entry;
mod glue;
mod header;
mod interface;
mod names;
mod package;

use crate::{Error, Result, Session, Settings, boundary, output};
use header::Header;
use interface::Function;
use std::path::Path;
use tine_backend::{Level, Request};
use tine_ir::{FuncId, Linkage, Module, Verified};
use tine_lower::{Lowered, Roots};
use tine_opt::trap_returns::{self, Trap};
use tine_opt::{Destination, Options, standalone};

/// `library` is `DIR/libfoo`.
pub fn export_c(file: &Path, settings: &Settings, library: &Path, shared: bool) -> Result<()> {
    let name = library_name(library)?;
    let prefix = name.replace('-', "_");
    let session = Session::open(file, settings)?;
    if !session.target.is_host() {
        let target = &session.target.name;
        return Err(Error::Failed(format!(
            "a library can't be built for `{target}` yet, only for this machine"
        )));
    }
    session.check()?;
    let program = &session.program;
    let functions =
        interface::functions(program, &session.sources.entry).map_err(|it| session.fail(&it))?;
    if functions.is_empty() {
        return Err(Error::Failed(format!("`{}` has no `pub fn` to export", file.display())));
    }
    let header = header::write(program, &prefix, &functions).map_err(|it| session.fail(&it))?;

    let (module, traps) = entry_points(&session, &functions, &header)?;
    let request = Request { pic: true, ..Request::object(&session.target, Level::Speed) };
    let object = session.llvm(&module, &request)?;
    let traps: Vec<_> =
        traps.iter().map(|trap| boundary::trap_line(&session, &module, trap)).collect();
    let glue = glue::write(&prefix, &header, &functions, &traps);

    let library_file = format!("lib{name}.{}", if shared { "so" } else { "a" });
    let code =
        package::build(&session.target, &prefix, &glue, &object, shared.then_some(&library_file))?;
    let files = [
        (format!("lib{name}.h"), header.text.into_bytes()),
        (format!("{name}.pc"), package::pkg_config(name).into_bytes()),
        (format!("{name}Config.cmake"), package::cmake(name, &library_file, shared).into_bytes()),
        (library_file, code),
    ];
    let folder = library.parent().unwrap_or(Path::new(""));
    files.iter().try_for_each(|(file, _)| session.refuse_input(&folder.join(file)))?;
    std::fs::create_dir_all(folder)
        .map_err(|error| Error::io(format!("make `{}`", folder.display()), &error))?;
    for (file, bytes) in &files {
        output::write(&folder.join(file), bytes, file.ends_with(".so"))?;
    }
    session.finish();
    Ok(())
}

/// `foo`, from `DIR/libfoo`, `DIR/libfoo.a` or `DIR/foo`.
fn library_name(library: &Path) -> Result<&str> {
    let file = library.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let stem = [".a", ".so"].iter().find_map(|ending| file.strip_suffix(ending)).unwrap_or(file);
    let name = stem.strip_prefix("lib").unwrap_or(stem);
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || it == '-');
    if !is_plain || library.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(Error::Usage(format!(
            "`{}` doesn't name a library\nWrite `-o DIR/libfoo`, where `foo` starts with a letter and has \
             only letters, digits, `_` and `-`.",
            library.display()
        )));
    }
    Ok(name)
}

fn entry_points(
    session: &Session,
    functions: &[Function],
    header: &Header,
) -> Result<(Verified, Vec<Trap>)> {
    let mut roots: Vec<_> = functions.iter().map(|function| function.def).collect();
    functions
        .iter()
        .flat_map(|it| &it.params)
        .for_each(|param| param.data.add_refinements_to(&mut roots));
    let Lowered { mut module, roots } = session.lower(&Roots::Functions(roots), true)?;
    let symbols: Vec<&str> =
        header.prototypes.iter().map(|prototype| prototype.entry.as_str()).collect();
    for (function, &symbol) in functions.iter().zip(&symbols) {
        entry::add(&mut module, &session.program, &roots, function, symbol.into());
    }
    let definitions: Vec<_> = module.definitions.iter().cloned().collect();
    let prepared = session.timings.phase("passes", || return_traps(module, &symbols));
    prepared.map_err(|error| boundary::refuse(session, &definitions, error, "C"))
}

fn return_traps(
    mut module: Module,
    symbols: &[&str],
) -> std::result::Result<(Verified, Vec<Trap>), standalone::Error> {
    let find = |module: &Module| -> Vec<FuncId> {
        symbols.iter().filter_map(|symbol| module.function_named(symbol)).collect()
    };
    let entries = find(&module);
    standalone::detach(&mut module, &entries)?;
    let options = Options::new(Destination::ExportedC);
    let mut module = tine_opt::run(module, symbols, &options, &mut |_, _| {})?.into_module();
    let entries = find(&module);
    let traps = trap_returns::run(&mut module, &entries)?;
    for entry in entries {
        module.functions[entry].linkage = Linkage::Exported;
        module.functions[entry].signature.c_convention = true;
    }
    Ok((tine_ir::verify(module)?, traps))
}
