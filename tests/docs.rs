//! The Tine blocks of the README and the manual.
//!
//! A block marked `tine` must check with no diagnostic, and its `test`s must pass. If the next
//! block is marked `output`, the program must print that, standard error last. Options follow
//! `tine`, after commas:
//!
//! | option | meaning |
//! | --- | --- |
//! | `error=E0101`, `warning=W0401` | it raises that code and no other |
//! | `file=geometry.tine` | it is another file, in any language, for the next block |
//! | `target=NAME` | the target to use |
//! | `command=build`, `gpu` or `export-c` | the command to use in place of `check` |
//! | `flag=--release` | one more argument for that |
//! | `fragment` | it is not a whole program, and is left alone |

mod common;

use common::{Folder, Ran, TINE, files_under, root};
use libtest_mimic::{Arguments, Trial};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use tine_diagnostic::Code;

#[derive(Clone)]
struct Block {
    line: usize,
    /// The language, and then the options.
    marks: Vec<String>,
    text: String,
    /// The last `## ` heading above it.
    section: String,
}

impl Block {
    fn options(&self, name: &str) -> Vec<&str> {
        self.marks.iter().filter_map(|mark| mark.strip_prefix(name)?.strip_prefix('=')).collect()
    }

    fn codes(&self) -> BTreeSet<&str> {
        self.options("error").into_iter().chain(self.options("warning")).collect()
    }
}

fn blocks(page: &str) -> Vec<Block> {
    let (mut found, mut section) = (vec![], "");
    let mut lines = page.lines().zip(1..);
    while let Some((text, line)) = lines.next() {
        section = text.strip_prefix("## ").unwrap_or(section);
        let Some(marks) = text.trim_start().strip_prefix("```") else { continue };
        let margin = &text[..text.len() - text.trim_start().len()];
        let inside = lines.by_ref().map(|(text, _)| text).take_while(|text| text.trim() != "```");
        let text =
            inside.map(|text| format!("{}\n", text.strip_prefix(margin).unwrap_or(text))).collect();
        let marks = marks.split(',').map(|mark| mark.trim().into()).collect();
        found.push(Block { line, marks, text, section: section.into() });
    }
    found
}

/// The codes in the titles of rendered diagnostics.
fn raised(ran: &Ran) -> BTreeSet<&str> {
    let titles = ran
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("error[").or(line.strip_prefix("warning[")));
    titles.filter_map(|rest| Some(rest.split_once(']')?.0)).collect()
}

fn try_block(
    block: &Block,
    files: &[Block],
    output: Option<&str>,
    cache: &Path,
) -> Result<(), String> {
    let known = ["error=", "warning=", "target=", "command=", "flag="];
    if let Some(mark) =
        block.marks[1..].iter().find(|mark| !known.iter().any(|it| mark.starts_with(it)))
    {
        return Err(format!("unknown option `{mark}`"));
    }
    let folder = Folder::with(&[("main.tine", &block.text)]);
    files.iter().for_each(|file| folder.write(file.options("file")[0], &file.text));
    let tine = |words: &[&str]| {
        let mut command = folder.command(TINE);
        command.env("TINE_CACHE", cache).args(words).arg("main.tine").args(block.options("flag"));
        command.args(block.options("target").iter().flat_map(|target| ["--target", target]));
        common::run(&mut command, b"")
    };

    let checked = tine(match block.options("command")[..] {
        [] => &["check"],
        ["build"] => &["build", "-o", "built"],
        ["gpu"] => &["gpu", "--emit", "spirv", "-o", "built.spv"],
        ["export-c"] => &["export-c", "-o", "libdoc"],
        ref other => return Err(format!("unknown command {other:?}")),
    });
    let status = i32::from(!block.options("error").is_empty());
    if checked.status != Some(status) || raised(&checked) != block.codes() {
        return Err(format!(
            "wanted status {status} and {:?}, got {:?}:\n{}",
            block.codes(),
            checked.status,
            checked.stderr
        ));
    }
    if let Some(output) = output {
        let ran = tine(&["run"]);
        let printed = ran.stdout + &ran.stderr;
        if printed != output || ran.status.is_none() {
            return Err(format!(
                "it ended with {:?} and printed\n{printed}\nnot\n{output}",
                ran.status
            ));
        }
    }
    if status == 0 && block.text.lines().any(|line| line.starts_with("test ")) {
        let ran = tine(&["test"]);
        if ran.status != Some(0) {
            return Err(ran.stdout + &ran.stderr);
        }
    }
    Ok(())
}

fn every_code_is_explained() -> Result<(), String> {
    let pages = files_under("docs/errors", "md");
    let all: Vec<Block> =
        pages.iter().flat_map(|path| blocks(&fs::read_to_string(path).unwrap())).collect();
    let shows = |block: &Block, code| {
        block.section.starts_with(&format!("{code}: ")) && block.codes().contains(code)
    };
    let codes = Code::ALL.iter().map(|code| code.as_str());
    let missing: Vec<_> =
        codes.filter(|code| !all.iter().any(|block| shows(block, *code))).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(format!("docs/errors has no `## CODE: Title` with a block that raises it for {missing:?}"))
}

fn main() -> ExitCode {
    let cache = Folder::new();
    let mut trials =
        vec![Trial::test("every_code_is_explained", || Ok(every_code_is_explained()?))];
    for path in [files_under("README.md", "md"), files_under("docs", "md")].concat() {
        let page = fs::read_to_string(&path).unwrap();
        let (blocks, mut files) = (blocks(&page), vec![]);
        for (index, block) in blocks.iter().enumerate() {
            if !block.options("file").is_empty() {
                files.push(block.clone());
                continue;
            }
            if block.marks[0] != "tine" || block.marks.iter().any(|mark| mark == "fragment") {
                continue;
            }
            let name = format!("{}:{}", path.strip_prefix(root()).unwrap().display(), block.line);
            let output = blocks
                .get(index + 1)
                .filter(|next| next.marks[0] == "output")
                .map(|next| next.text.clone());
            let (block, files, cache) =
                (block.clone(), std::mem::take(&mut files), cache.path().to_owned());
            trials.push(Trial::test(name, move || {
                Ok(try_block(&block, &files, output.as_deref(), &cache)?)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
