//! `tine.toml`. Files outlive releases: within one `format`, keys are only ever added.

use crate::report::{self, SourceFile};
use crate::sources::read_text;
use crate::text::Lines;
use crate::{Error, Result, Settings, Tier};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tine_diagnostic::{Code, Diagnostic, Location};
use tine_targets::Target;
use toml::Spanned;

pub const FILE_NAME: &str = "tine.toml";
/// The newest format that this release reads.
const FORMAT: i64 = 1;
const DEFAULT_ENTRY: &str = "main.tine";
pub const LINKED_FILES: &str = "a file to link ends in .c, .s, .S, .o or .a";

pub fn can_be_linked(file: &Path) -> bool {
    matches!(file.extension().and_then(|it| it.to_str()), Some("c" | "s" | "S" | "o" | "a"))
}

#[derive(Debug)]
pub struct Project {
    path: PathBuf,
    text: Arc<str>,
    json: bool,
    file: File,
}

#[derive(Deserialize)]
struct Header {
    format: Option<Spanned<i64>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(rename = "format")]
    _format: i64,
    entry: Option<Spanned<String>>,
    target: Option<Spanned<String>>,
    #[serde(default)]
    link: Link,
}

/// What is linked with a program. Its paths start at the project's folder.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Link {
    pub files: Vec<Spanned<String>>,
    pub include: Vec<Spanned<String>>,
    pub defines: BTreeMap<Spanned<String>, Definition>,
    pub flags: Vec<String>,
    pub libraries: Vec<Spanned<String>>,
    pub library_folders: Vec<Spanned<String>>,
    /// More of the same, for one architecture or one target.
    #[serde(rename = "for")]
    only_for: BTreeMap<String, Spanned<Link>>,
}

/// What a macro expands to.
#[derive(Debug)]
pub struct Definition(pub String);

impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        match toml::Value::deserialize(from)? {
            toml::Value::String(text) if !text.contains(['\n', '\r', '\0']) => Ok(Definition(text)),
            toml::Value::Integer(number) => Ok(Definition(number.to_string())),
            toml::Value::Boolean(truth) => Ok(Definition(u8::from(truth).to_string())),
            _ => {
                Err(serde::de::Error::custom("expected one line of text, an integer or a boolean"))
            }
        }
    }
}

/// The entry module: `given`, unless that is a project's folder or nothing.
pub fn entry_file(given: Option<&Path>, json: bool) -> Result<PathBuf> {
    let project = match given {
        Some(folder) if folder.join(FILE_NAME).is_file() => {
            Project::read(folder.join(FILE_NAME), json)?
        }
        Some(file) => return Ok(file.into()),
        None => Project::around(Path::new("."), json)?.ok_or_else(|| {
            Error::Usage(format!(
                "name a FILE, since no `{FILE_NAME}` is in this folder or above it"
            ))
        })?,
    };
    if let Some(entry) = &project.file.entry {
        return project.existing(entry, "file");
    }
    let entry = project.folder().join(DEFAULT_ENTRY);
    if !entry.is_file() {
        let message = format!("this project names no `entry`, and has no `{DEFAULT_ENTRY}`");
        return Err(project.refuse(Code::BadProjectFile, 0..0, message));
    }
    Ok(entry)
}

impl Settings {
    /// With the project that a file is in, if any, and that project's target.
    pub(crate) fn for_file(&self, file: &Path) -> Result<Settings> {
        let mut settings = self.clone();
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let Some(project) = Project::around(folder.unwrap_or(Path::new(".")), self.json)? else {
            return Ok(settings);
        };
        let runs_here = matches!(self.tier, Tier::Interpreter | Tier::Native);
        if let (None, Some(target), false) = (&self.target, &project.file.target, runs_here) {
            let name = target.get_ref();
            settings.target = Some(if name.ends_with(".toml") || name.contains('/') {
                project.existing(target, "file")?.to_string_lossy().into_owned()
            } else if tine_targets::builtin(name).is_some() {
                name.clone()
            } else {
                let names = tine_targets::names().join(", ");
                let message = format!("expected a board file, or one of {names}");
                return Err(project.refuse(Code::BadProjectFile, target.span(), message));
            });
        }
        settings.project = Some(Arc::new(project));
        Ok(settings)
    }
}

impl Project {
    /// The nearest, in `folder` or above it.
    fn around(folder: &Path, json: bool) -> Result<Option<Project>> {
        let Ok(folder) = folder.canonicalize() else { return Ok(None) };
        let found = folder.ancestors().map(|it| it.join(FILE_NAME)).find(|it| it.is_file());
        let here = std::env::current_dir().unwrap_or_default();
        let shorten = |path: PathBuf| path.strip_prefix(&here).map_or(path.clone(), Path::to_owned);
        found.map(|path| Project::read(shorten(path), json)).transpose()
    }

    fn read(path: PathBuf, json: bool) -> Result<Project> {
        let text = read_text(&path).map_err(Error::Failed)?;
        let mut project = Project { path, text, json, file: File::default() };
        let parsed = parse(&project.text);
        project.file = parsed.map_err(|(at, why)| project.refuse(Code::BadProjectFile, at, why))?;
        Ok(project)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn resolve(&self, path: &Spanned<String>) -> PathBuf {
        self.folder().join(path.get_ref())
    }

    /// `kind` is `file` or `folder`.
    pub fn existing(&self, written: &Spanned<String>, kind: &str) -> Result<PathBuf> {
        let path = self.resolve(written);
        if if kind == "file" { path.is_file() } else { path.is_dir() } {
            return Ok(path);
        }
        let slashes = if written.get_ref().contains('\\') { "; write `/` in paths" } else { "" };
        let message = format!("there is no {kind} `{}`{slashes}", path.display());
        Err(self.refuse(Code::BadProjectFile, written.span(), message))
    }

    /// The tables that apply to a target, the most general first.
    pub fn links(&self, target: &Target) -> Vec<&Link> {
        let link = &self.file.link;
        let mut names = vec![target.arch.name(), &target.name];
        names.dedup();
        let special = names.into_iter().filter_map(|name| link.only_for.get(name));
        [link].into_iter().chain(special.map(Spanned::get_ref)).collect()
    }

    /// Shows an error at a place in the file.
    pub fn refuse(&self, code: Code, bytes: Range<usize>, message: String) -> Error {
        let path = self.path.to_string_lossy();
        let file = SourceFile { path: &path, text: &self.text, lines: &Lines::new(&self.text) };
        let at = Location { module: path.to_string(), bytes };
        report::show(&[Diagnostic::new(code, message, at)], &|_| file, self.json);
        Error::Reported
    }
}

type Refusal = (Range<usize>, String);

fn parse(text: &str) -> std::result::Result<File, Refusal> {
    let placed = |error: toml::de::Error| (error.span().unwrap_or(0..0), error.message().into());
    // The format comes first, so that a newer file isn't refused for its newer keys.
    let Some(format) = toml::from_str::<Header>(text).map_err(placed)?.format else {
        return Err((0..0, format!("`{FILE_NAME}` starts with `format = {FORMAT}`")));
    };
    if !(1..=FORMAT).contains(format.get_ref()) {
        let message = format!("this release reads format {FORMAT}, not format {format}");
        return Err((format.span(), message));
    }
    let file: File = toml::from_str(text).map_err(placed)?;
    file.link.validate()?;
    for special in file.link.only_for.values() {
        if !special.get_ref().only_for.is_empty() {
            return Err((special.span(), "one `for` table can't hold another".into()));
        }
        special.get_ref().validate()?;
    }
    Ok(file)
}

impl Link {
    fn validate(&self) -> std::result::Result<(), Refusal> {
        let refuse = |at: &Spanned<String>, why: &str| Err((at.span(), why.to_owned()));
        if let Some(file) = self.files.iter().find(|it| !can_be_linked(it.get_ref().as_ref())) {
            return refuse(file, LINKED_FILES);
        }
        for name in self.defines.keys() {
            let is_word = name.get_ref().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || !name.get_ref().starts_with(|c: char| !c.is_ascii_digit()) {
                return refuse(name, "a macro's name is made of letters, digits and `_`");
            }
        }
        let is_odd = |name: &str| name.is_empty() || name.starts_with('-') || name.contains('/');
        match self.libraries.iter().find(|name| is_odd(name.get_ref())) {
            Some(name) => refuse(name, "expected a library's name, such as \"z\" for libz.so"),
            None => Ok(()),
        }
    }
}
