//! Each case of the behaviour suite that a GPU can run, as a kernel of one thread.
//!
//! A case is rewritten so that every function with the `log` effect takes a tape instead, and
//! writes there. Lines stay where they were, so a trap names the same one.

use crate::host::Host;
use std::path::{Path, PathBuf};
use std::process::Command;

const TAPE_BYTES: usize = 8192;

/// With every call inlined, each of these takes a driver from many seconds to minutes to compile.
/// They run only with `--ignored`.
const LARGE: [&str; 5] = ["floats", "integers", "maths", "near_32_bits", "numbers"];

fn ending() -> String {
    format!(
        "
type Tape = {{used: Int, bytes: [U8; {TAPE_BYTES}]}}

impl Write for Tape
  fn put(&mut self, bytes: &[U8])
  = for byte in bytes
    self.bytes[self.used & {}] := byte
    self.used +%= 1

kernel fn case(tapes: &mut [Tape]) ! div @grid(1, 1) = whole_case(&mut tapes[gid])
",
        TAPE_BYTES - 1
    )
}

/// The effects on a function's first line, and what stands before and after them.
fn effects(line: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (head, rest) = line.strip_prefix("fn ").and(line.split_once(" ! "))?;
    let (list, tail) = rest.split_at(rest.find(" = ").unwrap_or(rest.len()));
    Some((head, list.split(", ").collect(), tail))
}

/// Where the string that opens at `text`'s start closes.
fn closing_quote(text: &str) -> usize {
    let (mut at, mut holes) = (1, 0);
    loop {
        match text.as_bytes()[at] {
            b'\\' => at += 1,
            b'{' => holes += 1,
            b'}' if holes > 0 => holes -= 1,
            b'"' if holes == 0 => return at,
            b'"' => at += closing_quote(&text[at..]),
            _ => {}
        }
        at += 1;
    }
}

/// Passes the tape at each call of `name`, and at its definition.
fn pass_tape(source: &str, name: &str) -> String {
    let (mut done, mut rest) = (String::new(), source);
    while let Some(at) = rest.find(name) {
        done += &rest[..at];
        rest = &rest[at + name.len()..];
        let is_part = done.ends_with(|it: char| it.is_alphanumeric() || "_.".contains(it));
        let open = if rest.starts_with('[') { rest.find("](").map(|it| it + 1) } else { Some(0) };
        let Some(open) = open.filter(|&it| !is_part && rest[it..].starts_with('(')) else {
            done += name;
            continue;
        };
        let tape = if done.ends_with("fn ") { "tape: &mut Tape" } else { "&mut tape" };
        let (generics, arguments) = rest.split_at(open + 1);
        rest = arguments;
        if name == "log" || name == "print" {
            let (text, after) = rest.split_at(closing_quote(rest));
            done += &format!("write({tape}, {text}{}", if name == "log" { "\\n" } else { "" });
            rest = after;
        } else {
            done +=
                &format!("{name}{generics}{tape}{}", if rest.starts_with(')') { "" } else { ", " });
        }
    }
    done + rest
}

fn as_kernel(source: &str) -> String {
    let (mut names, mut text) = (vec!["log", "print", "whole_case"], String::new());
    let source = source.replace("fn main()", "fn whole_case()");
    for line in source.lines() {
        text += &match effects(line) {
            Some((head, mut list, tail)) if list.contains(&"log") => {
                names.extend(head[3..].split(['(', '[']).next().filter(|&it| it != "whole_case"));
                list.retain(|&it| it != "log");
                let mark = if list.is_empty() { "" } else { " ! " };
                format!("{head}{mark}{}{tail}\n", list.join(", "))
            }
            _ => format!("{line}\n"),
        };
    }
    names.into_iter().fold(text, |text, name| pass_tape(&text, name)) + &ending()
}

/// Whether its `main` has no effect that a kernel lacks, and neither allocates nor recurses.
fn is_legal(source: &str, copy: &Path) -> bool {
    let Some(main) = source.lines().find(|line| line.starts_with("fn main()")) else {
        return false;
    };
    if effects(main).is_some_and(|(_, list, _)| list.iter().any(|it| !["log", "div"].contains(it)))
    {
        return false;
    }
    let refusal = |text: String| {
        std::fs::write(copy, text).unwrap();
        let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
        String::from_utf8(tine.args(["check", "--no-cache"]).arg(copy).output().unwrap().stderr)
            .unwrap()
    };
    !refusal(source.replace("fn main()", "@no_heap\nfn main()")).contains("E0710")
        && !refusal(as_kernel(source)).contains("E0713")
}

fn without_column(line: &str) -> &str {
    line.rsplit_once(':').map_or(line, |(start, _)| start)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub struct Case<'a> {
    original: &'a Path,
    /// The file that it has been rewritten to.
    pub kernel: &'a str,
}

pub fn each_case(large: bool, mut visit: impl FnMut(Case)) {
    let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/behaviour");
    let mut count = 0;
    for area in files(&suite).into_iter().filter(|path| path.is_dir()) {
        let folder = tempfile::tempdir().unwrap();
        let copy = |case: &Path| folder.path().join(case.file_name().unwrap());
        let mut cases = files(&area);
        cases.retain(|path| path.extension().is_some_and(|it| it == "tine"));
        cases.iter().for_each(|case| _ = std::fs::copy(case, copy(case)).unwrap());
        cases.retain(|case| large == LARGE.iter().any(|it| case.file_stem().unwrap() == *it));
        for original in &cases {
            if is_legal(&std::fs::read_to_string(original).unwrap(), &copy(original)) {
                visit(Case { original, kernel: copy(original).to_str().unwrap() });
                count += 1;
            }
        }
    }
    assert!(count >= 5, "only {count} cases qualify");
}

fn run(Case { original, kernel }: Case) {
    let (source, name) = (std::fs::read_to_string(original).unwrap(), original.display());
    let outcome = Host::load(kernel).launch("case", &[vec![0; 8 + TAPE_BYTES]]);
    if let Some(trap) = source.lines().find_map(|line| line.strip_prefix("// stderr: ")) {
        return assert_eq!(without_column(&outcome.unwrap_err()), without_column(trap));
    }
    let tape = outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
    let used = crate::data::values::<i64>(&tape[..8])[0] as usize;
    let expected = std::fs::read_to_string(original.with_extension("out")).unwrap();
    assert_eq!(String::from_utf8_lossy(&tape[8..][..used]), expected, "{name}");
}

#[test]
fn every_legal_case() {
    each_case(false, run);
}

#[test]
#[ignore = "drivers take too long to compile them"]
fn the_large_cases() {
    each_case(true, run);
}
