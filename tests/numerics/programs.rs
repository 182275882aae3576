//! Builds `probe.tine` and `reference.c`, once each, and pipes cases through them.

use std::fmt::Debug;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/numerics");

static PROBE: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("numerics-probe");
    succeed(tine().args(["build", "probe.tine", "-o"]).arg(&program));
    program
});

static REFERENCE: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("numerics-reference");
    succeed(
        Command::new("gcc")
            .current_dir(SOURCES)
            .args(["-O1", "reference.c", "-lm", "-o"])
            .arg(&program),
    );
    program
});

pub type Case = [u64; 3];

pub fn tine() -> Command {
    let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
    tine.env("TINE_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("numerics-cache"))
        .current_dir(SOURCES);
    tine
}

/// What a command that must succeed prints.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("can't run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The program's answer to each of `count` cases.
fn ask(program: &Path, width: u32, operation: &str, input: &[u8], count: usize) -> Vec<String> {
    let mut command = Command::new(program);
    command.args([&width.to_string(), operation]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let answers: Vec<_> =
        String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();
    assert!(
        output.status.success() && answers.len() == count,
        "{command:?} stopped at case {}",
        answers.len()
    );
    answers
}

fn encode(cases: &[Case]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(cases.len() * 24);
    for word in cases.as_flattened() {
        bytes.extend_from_slice(&word.to_le_bytes());
    }
    bytes
}

pub fn probe(width: u32, operation: &str, cases: &[Case]) -> Vec<String> {
    ask(&PROBE, width, operation, &encode(cases), cases.len())
}

pub fn parse(width: u32, lines: &[String]) -> Vec<String> {
    ask(&PROBE, width, "parse", (lines.join("\n") + "\n").as_bytes(), lines.len())
}

/// In ulps, of each case's last word as the function's value at the others.
pub fn errors(width: u32, function: &str, cases: &[Case]) -> Vec<f64> {
    let answers = ask(&REFERENCE, width, function, &encode(cases), cases.len());
    answers.iter().map(|error| error.parse().unwrap()).collect()
}

pub fn assert_all<C: Debug>(
    what: &str,
    cases: &[C],
    answers: &[String],
    agrees: impl Fn(&C, &str) -> Result<(), String>,
) {
    let wrong: Vec<_> = std::iter::zip(cases, answers)
        .filter_map(|(case, answer)| {
            agrees(case, answer).err().map(|expected| (case, answer, expected))
        })
        .collect();
    let first = &wrong[..wrong.len().min(5)];
    assert!(
        wrong.is_empty(),
        "{what}: {} wrong; (case, answer, expected): {first:x?}",
        wrong.len()
    );
}

pub fn equal(answer: &str, expected: String) -> Result<(), String> {
    if answer == expected { Ok(()) } else { Err(expected) }
}
