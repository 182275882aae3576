//! What `tine check` refuses, line by line.
//!
//! In `tests/diagnostics/*.tine`, a line that must be refused ends with `// error: E0501` or
//! `// warning: W0401`, and no other line may be. Several codes are separated by commas. A line
//! `// target: NAME` chooses a target. Subfolders hold the modules that cases use.

mod common;

use common::{Folder, TINE, directives, files_under, root};
use libtest_mimic::{Arguments, Trial};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

/// Each marked line's number with each of its codes.
fn marks(source: &str) -> BTreeSet<(u64, String)> {
    let mut marks = BTreeSet::new();
    for (line, number) in source.lines().zip(1..) {
        for marker in ["// error:", "// warning:"] {
            let Some((_, codes)) = line.split_once(marker) else { continue };
            let is_code =
                |word: &&str| word.len() == 5 && word[1..].bytes().all(|it| it.is_ascii_digit());
            let words = codes.split(|c: char| !c.is_ascii_alphanumeric());
            marks.extend(words.filter(is_code).map(|code| (number, code.into())));
        }
    }
    marks
}

fn check(path: &Path) -> Result<(), String> {
    let source = fs::read_to_string(path).unwrap();
    let folder = Folder::new();
    let mut command = folder.command(TINE);
    command.args(["check", "--json"]).arg(path);
    command.args(directives(&source, "target").iter().flat_map(|target| ["--target", target]));
    let found = common::run(&mut command, b"").diagnostics()?;

    let mut report = String::new();
    let mut missing = marks(&source);
    for diagnostic in &found {
        let [file, code, message] =
            ["file", "code", "message"].map(|key| diagnostic[key].as_str().unwrap());
        let mark = (diagnostic["line"].as_u64().unwrap(), code.to_string());
        if Path::new(file) == path {
            missing.remove(&mark);
        }
        if !marks(&fs::read_to_string(file).unwrap_or_default()).contains(&mark) {
            report += &format!("{file}:{}: unexpected {code}: {message}\n", mark.0);
        }
    }
    for (line, code) in missing {
        report += &format!("{}:{line}: no {code}\n", path.display());
    }
    if report.is_empty() { Ok(()) } else { Err(report) }
}

fn main() -> ExitCode {
    let folder = root().join("tests/diagnostics");
    let cases = files_under("tests/diagnostics", "tine")
        .into_iter()
        .filter(|path| path.parent() == Some(&folder));
    let trials = cases.map(|path| {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        Trial::test(name, move || Ok(check(&path)?))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
