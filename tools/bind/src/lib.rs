//! Writes Tine declarations for a C header, which it reads through clang.

// clang-sys keeps C's names for its constants.
#![allow(non_upper_case_globals)]

mod clang;
mod constants;
mod items;
mod names;
mod records;
mod types;

use clang::{Cursor, Unit};
use clang_sys::CXCursor_InclusionDirective;
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};

const ERRORS_SHOWN: usize = 10;

pub struct Options {
    /// What each declaration names after `from`.
    pub library: Option<String>,
    /// For the comment at the top.
    pub target_name: String,
    pub pointer_bytes: u64,
    /// For clang: the target, folders to search, macros.
    pub arguments: Vec<OsString>,
}

pub struct Bindings {
    pub text: String,
    pub skipped: Vec<Skipped>,
    /// Every file that was read.
    pub inputs: Vec<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub struct Skipped {
    pub name: String,
    pub why: String,
}

pub enum Error {
    NoLibclang,
    NoHeader,
    /// With what clang said.
    Refused(String),
}

/// Tine's text for something, or why there is none.
type Translated<T = String> = Result<T, String>;

struct Binder<'a, 'u> {
    options: &'a Options,
    names: names::Names,
    /// The declarations so far.
    text: String,
    skipped: Vec<Skipped>,
    /// What is used from `std.c`.
    c_names: BTreeSet<&'static str>,
    uses_c_module: bool,
    uses_raw: bool,
    typedefs: HashMap<String, Translated>,
    /// The structs, unions and enums that have been named, by identity.
    tags: HashMap<usize, String>,
    /// Those of them that are still to be declared.
    pending: VecDeque<(String, clang::Type<'u>)>,
}

/// `header` is a path, or what `#include <...>` would take.
pub fn bind(header: &Path, options: &Options) -> Result<Bindings, Error> {
    if !clang::load() {
        return Err(Error::NoLibclang);
    }
    let mut arguments = options.arguments.clone();
    arguments.extend(["-ferror-limit=0", "-w", "-fno-builtin"].map(Into::into));
    let path = find(header, &arguments)?;
    arguments.extend(["-include".into(), path.clone().into()]);

    let first = parse("", &arguments)?;
    let errors = first.errors();
    if !errors.is_empty() {
        let shown: Vec<_> = errors.into_iter().take(ERRORS_SHOWN).map(|it| it.text).collect();
        return Err(Error::Refused(shown.join("\n")));
    }
    let (own, inputs) = own_files(&path, &first.items());
    let is_own = |item: &Cursor| item.file().is_some_and(|file| own.contains(&file));
    let macros = constants::macros(first.items().into_iter().filter(is_own));

    // Clang works the macros out as the values of variables, in a second reading.
    let second = parse(&constants::probes(&macros), &arguments)?;
    let items = second.items();
    let mut binder = Binder {
        options,
        names: names::Names::new(&items, macros.iter().map(|it| it.name.as_str())),
        text: String::new(),
        skipped: vec![],
        c_names: BTreeSet::new(),
        uses_c_module: false,
        uses_raw: false,
        typedefs: HashMap::new(),
        tags: HashMap::new(),
        pending: VecDeque::new(),
    };
    binder.items(&items, &is_own);
    binder.macros(&macros, &second, &items);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(Bindings { text: binder.finish(&name), skipped: binder.skipped, inputs })
}

fn parse(source: &str, arguments: &[OsString]) -> Result<Unit, Error> {
    Unit::parse(source, arguments)
        .ok_or_else(|| Error::Refused("clang refuses its arguments".into()))
}

fn find(header: &Path, arguments: &[OsString]) -> Result<PathBuf, Error> {
    if header.is_file() {
        return std::path::absolute(header).map_err(|_| Error::NoHeader);
    }
    let name = header.to_str().filter(|name| !name.contains(['>', '\n', '\r']));
    let unit = parse(&format!("#include <{}>\n", name.ok_or(Error::NoHeader)?), arguments)?;
    let mut includes =
        unit.items().into_iter().filter(|it| it.kind() == CXCursor_InclusionDirective);
    let ours = includes.find(|it| Some(it.name().as_str()) == name);
    ours.and_then(Cursor::included).map(|(path, _)| path).ok_or(Error::NoHeader)
}

/// The files that make up a header, without the system's that it merely needs; and all the files.
fn own_files(header: &Path, items: &[Cursor]) -> (HashSet<PathBuf>, Vec<PathBuf>) {
    let (mut own, mut all) = (HashSet::from([header.to_owned()]), vec![header.to_owned()]);
    let own_folder = header.parent().filter(|it| !it.ends_with("include") && !it.ends_with("sys"));
    for item in items.iter().filter(|item| item.kind() == CXCursor_InclusionDirective) {
        let Some((file, is_system)) = item.included() else { continue };
        // glibc's headers keep much of what they declare in `bits`.
        let is_part = !is_system
            || item.name().starts_with("bits/")
            || own_folder.is_some_and(|folder| file.starts_with(folder));
        if is_part && item.file().is_some_and(|includer| own.contains(&includer)) {
            own.insert(file.clone());
        }
        all.push(file);
    }
    (own, all)
}

impl Binder<'_, '_> {
    fn skip(&mut self, name: &str, why: impl Into<String>) {
        let skipped = Skipped { name: name.into(), why: why.into() };
        if !self.skipped.contains(&skipped) {
            self.skipped.push(skipped);
        }
    }

    /// One of several lines stands apart.
    fn declare(&mut self, declaration: &str) {
        let is_long = declaration.contains('\n');
        if is_long && !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
        self.text += declaration;
        self.text += if is_long { "\n\n" } else { "\n" };
    }

    fn finish(&self, header: &str) -> String {
        let (header, target) = (header.escape_debug(), &self.options.target_name);
        let mut text = format!("// Written by `tine bind` from {header}, for {target}.\n\n");
        let mut imports = Vec::from_iter(self.uses_c_module.then(|| "use std.c\n".to_owned()));
        if !self.c_names.is_empty() {
            imports.push(format!(
                "use std.c.{{{}}}\n",
                Vec::from_iter(self.c_names.clone()).join(", ")
            ));
        }
        imports.extend(self.uses_raw.then(|| "use std.sync.{Raw}\n".into()));
        if !imports.is_empty() {
            text += &(imports.concat() + "\n");
        }
        text += &self.text;
        text.truncate(text.trim_end().len());
        text.push('\n');
        if !self.skipped.is_empty() {
            text += "\n// Skipped:\n";
        }
        for Skipped { name, why } in &self.skipped {
            _ = writeln!(text, "// - {name}: {}", why.replace(['\n', '\r'], " "));
        }
        text
    }
}
