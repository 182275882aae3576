//! The commands for editors and coding agents.

use clap::{Args, Subcommand};
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use tine_driver::commands::{self, EditRequest, FormatMode, Query};
use tine_driver::{Error, Result, Settings};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Put source in its canonical form, and keep its comments
    Fmt {
        /// Files or folders; `-` is standard input [default: this project]
        #[arg(value_name = "FILE")]
        paths: Vec<PathBuf>,
        /// Replace the files, and print nothing
        #[arg(long)]
        write: bool,
        /// List the files that would change, and fail if there are any
        #[arg(long, conflicts_with = "write")]
        check: bool,
    },
    /// Ask about a program's definitions, and the library's
    #[command(subcommand)]
    Q(Question),
    /// Replace, add or remove definitions by name, if the whole program then checks
    Edit {
        /// The entry module, a `.tine` file [default: the one that `tine.toml` names]
        file: Option<PathBuf>,
        /// The new definitions; `-` is standard input [default: that, unless there is a --remove]
        #[arg(long, value_name = "SOURCE")]
        with: Option<PathBuf>,
        /// Remove a definition or a `use` line; may be given many times
        #[arg(long, value_name = "NAME")]
        remove: Vec<String>,
        /// The module to change, which may be new [default: where each name is, else the entry]
        #[arg(long, value_name = "MODULE")]
        module: Option<String>,
        /// Check the result, and write nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Apply fixes from `tine check --json`, unless their files have changed since
    Apply {
        /// Fixes, or diagnostics whose first fixes to apply [default: standard input]
        fixes: Option<PathBuf>,
        /// Write one JSON object for each fix
        #[arg(long)]
        json: bool,
    },
    /// Serve an editor, with the Language Server Protocol on standard input and output
    Lsp {
        /// Some clients pass this; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve a coding agent, with the Model Context Protocol on standard input and output
    Mcp,
}

#[derive(Subcommand)]
pub enum Question {
    /// The program's definitions, or those of the module NAME
    List(Subject),
    /// A definition's signature and docs
    Sig(Subject),
    /// A definition's source, as `tine edit` takes it
    Body(Subject),
    /// Where a definition is called or used
    Callers(Subject),
    /// What a definition calls
    Callees(Subject),
    /// A function's effects and where they come from, or every function's
    Effects(Subject),
    /// The definitions whose names, signatures or docs have all these words
    Find(Subject),
}

#[derive(Args)]
pub struct Subject {
    /// The entry module, unless `tine.toml` names it; then a name such as `area`, `shapes.area`
    /// or `Point.norm`
    #[arg(value_name = "[FILE] NAME")]
    words: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
pub struct Flags {
    /// A name from `tine targets`, or a board file [default: the project's, or this machine]
    #[arg(long, value_name = "TARGET")]
    target: Option<String>,
    /// Write one JSON object a line, to standard output
    #[arg(long)]
    json: bool,
}

impl Flags {
    fn open(self, file: Option<&Path>) -> Result<(PathBuf, Settings)> {
        let Flags { target, json } = self;
        Ok((
            tine_driver::entry_file(file, json)?,
            Settings { target, json, no_cache: true, ..Settings::default() },
        ))
    }
}

fn ask(question: Question) -> Result<()> {
    let (mut subject, needs_name, query): (_, _, fn(String) -> Query) = match question {
        Question::List(it) => {
            (it, false, |name| Query::List(Some(name).filter(|it| !it.is_empty())))
        }
        Question::Effects(it) => {
            (it, false, |name| Query::Effects(Some(name).filter(|it| !it.is_empty())))
        }
        Question::Sig(it) => (it, true, Query::Signature),
        Question::Body(it) => (it, true, Query::Body),
        Question::Callers(it) => (it, true, Query::Callers),
        Question::Callees(it) => (it, true, Query::Callees),
        Question::Find(it) => (it, true, Query::Find),
    };
    let is_program =
        |word: &String| word.ends_with(".tine") || Path::new(word).join("tine.toml").is_file();
    let file =
        subject.words.iter().position(is_program).map(|at| PathBuf::from(subject.words.remove(at)));
    let name = subject.words.join(" ");
    if needs_name && name.trim().is_empty() {
        return Err(Error::Usage("give a NAME to ask about".into()));
    }
    let (file, settings) = subject.flags.open(file.as_deref())?;
    commands::query(&file, &settings, &query(name))
}

/// A file's text, or standard input's. A terminal is read only if `-` asks for it.
fn read(source: Option<&Path>) -> Result<String> {
    let mut text = String::new();
    match source {
        Some(path) if path != Path::new("-") => {
            return std::fs::read_to_string(path)
                .map_err(|it| Error::io(format!("read `{}`", path.display()), &it));
        }
        None if std::io::stdin().is_terminal() => {}
        _ => {
            _ = std::io::stdin()
                .read_to_string(&mut text)
                .map_err(|it| Error::io("read standard input", &it))?
        }
    }
    Ok(text)
}

/// Gives the status to exit with.
pub fn perform(command: Command) -> Result<i32> {
    match command {
        Command::Fmt { paths, write: true, .. } => return commands::fmt(paths, FormatMode::Write),
        Command::Fmt { paths, check: true, .. } => return commands::fmt(paths, FormatMode::Check),
        Command::Fmt { paths, .. } => return commands::fmt(paths, FormatMode::Print),
        Command::Q(question) => ask(question)?,
        Command::Edit { file, with, remove, module, dry_run, flags } => {
            let (file, settings) = flags.open(file.as_deref())?;
            let definitions = if with.is_some() || remove.is_empty() {
                read(with.as_deref())?
            } else {
                String::new()
            };
            commands::edit(
                &file,
                &settings,
                &EditRequest { definitions, remove, module, dry_run },
            )?;
        }
        Command::Apply { fixes, json } => commands::apply(&read(fixes.as_deref())?, json)?,
        Command::Lsp { stdio: _ } => return Ok(tine_lsp::run(commands::formatted)),
        Command::Mcp => {
            tine_mcp::run(
                &std::env::current_exe().map_err(|it| Error::io("find `tine` itself", &it))?,
            );
        }
    }
    Ok(0)
}
