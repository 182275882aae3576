//! Builds a Tine program for the host, and runs it and the tools that it is compared with.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub fn tine() -> Command {
    let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
    tine.env("TINE_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs-cache"));
    tine.current_dir(env!("CARGO_MANIFEST_DIR"));
    tine
}

/// The executable for `source`, which is relative to the repository.
pub fn build(source: &str) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(source.replace(['/', '.'], "-"));
    output_of(tine().args(["build", source, "-o"]).arg(&program), b"");
    program
}

pub fn run(command: &mut Command, input: &[u8]) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    command.stdin(file).output().unwrap_or_else(|error| panic!("can't run {command:?}: {error}"))
}

/// What a command that must succeed prints.
pub fn output_of(command: &mut Command, input: &[u8]) -> String {
    let output = run(command, input);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
