//! Reads a user's target file, and shows its mistakes.

use crate::report::{self, SourceFile};
use crate::sources::read_text;
use crate::text::Lines;
use crate::{Error, Result, Session, Settings};
use std::path::Path;
use tine_diagnostic::{Code, Diagnostic, Location};
use tine_targets::{FileError, Target};

pub(crate) fn read_target_file(name: &str, settings: &Settings) -> Result<Target> {
    let path = Path::new(name);
    let text = read_text(path).map_err(Error::Failed)?;
    Target::parse(&text, Some(path.parent().unwrap_or(Path::new(""))))
        .map_err(|error| show(name, &text, error, settings))
}

fn show(name: &str, text: &str, error: FileError, settings: &Settings) -> Error {
    let at = Location { module: name.into(), bytes: error.bytes };
    let file = SourceFile { path: name, text, lines: &Lines::new(text) };
    let diagnostic = Diagnostic::new(Code::BadTargetFile, error.message, at);
    report::show(&[diagnostic], &|_| file, settings.json);
    Error::Reported
}

impl Session {
    /// `problem` is LLVM's complaint, which starts with a processor's or a feature's name in quotes.
    pub(crate) fn unknown_to_llvm(&self, problem: &str) -> Error {
        let placed = || {
            let name = self.settings.target.as_ref()?;
            let text = read_text(Path::new(name)).ok()?;
            let word = problem.split('\'').nth(1)?;
            let bytes = Target::place_of(&text, word)?;
            Some(show(name, &text, FileError { message: problem.into(), bytes }, &self.settings))
        };
        placed().unwrap_or_else(|| Error::Failed(format!("the target file is wrong: {problem}")))
    }
}
