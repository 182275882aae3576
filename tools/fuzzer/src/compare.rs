//! Runs a program through `tine` and compares.

use crate::evaluate::evaluate;
use crate::program::Program;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Each way to run a program, with its flags.
pub const TIERS: &[(&str, &[&str])] = &[
    ("interp", &["--interp"]),
    ("default", &["--strict-native"]),
    ("release", &["--release"]),
    ("o3", &["--O3"]),
    ("c", &["--backend", "c"]),
    ("aarch64-linux", &["--target", "aarch64-linux"]),
    ("riscv64-linux", &["--target", "riscv64-linux"]),
    ("x86_64-qemu", &["--target", "x86_64-qemu"]),
    ("aarch64-qemu", &["--target", "aarch64-qemu"]),
    ("riscv64-qemu", &["--target", "riscv64-qemu"]),
    ("thumbv7em-mps2", &["--target", "thumbv7em-mps2"]),
];

pub struct Runner {
    pub tine: PathBuf,
    /// Holds the program and the cache.
    pub folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Difference {
    pub tier: String,
    /// What stays the same while the program is shrunk.
    pub kind: String,
    pub expected: String,
    pub found: String,
}

impl Runner {
    pub fn new(tine: PathBuf) -> std::io::Result<Runner> {
        Ok(Runner { tine: std::path::absolute(tine)?, folder: tempfile::tempdir()? })
    }

    /// The output and the kind of trap must be the evaluator's, and the trap's place the first tier's.
    pub fn compare(
        &self,
        program: &Program,
        tiers: &[&str],
    ) -> std::io::Result<Option<Difference>> {
        let Some(outcome) = evaluate(program) else { return Ok(None) };
        std::fs::write(self.folder.path().join("case.tine"), program.to_string())?;
        let mut expected =
            outcome.output + &outcome.trap.map(|kind| format!("trap: {kind}")).unwrap_or_default();
        let expected_status = if outcome.trap.is_some() { 70 } else { 0 };
        for (index, &tier) in tiers.iter().enumerate() {
            let (status, mut found, errors) = self.run(tier)?;
            found.extend(
                errors
                    .lines()
                    .filter(|line| line.starts_with("trap: "))
                    .flat_map(|line| [line, "\n"]),
            );
            if index == 0 && outcome.trap.is_some() && found.starts_with(&expected) {
                expected.clone_from(&found);
            }
            if status != Some(expected_status) || found != expected {
                let error = errors.lines().find(|line| line.starts_with("error"));
                let kind = format!(
                    "status {status:?} {}",
                    error.and_then(|line| line.split(':').next()).unwrap_or_default()
                );
                let after_warnings =
                    error.and_then(|line| errors.find(line)).map_or("", |at| &errors[at..]);
                return Ok(Some(Difference {
                    tier: tier.into(),
                    kind,
                    expected,
                    found: found + after_warnings,
                }));
            }
        }
        Ok(None)
    }

    fn run(&self, tier: &str) -> std::io::Result<(Option<i32>, String, String)> {
        let flags = TIERS.iter().find(|it| it.0 == tier).expect("it is one of `TIERS`").1;
        let output = Command::new(&self.tine)
            .args(["run", "case.tine", "--timeout", "60"])
            .args(flags)
            .current_dir(self.folder.path())
            .env("TINE_CACHE", self.folder.path().join("cache"))
            .stdin(Stdio::null())
            .output()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok((output.status.code(), text(&output.stdout), text(&output.stderr)))
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{} differs ({})\n--- expected\n{}\n--- found\n{}",
            self.tier, self.kind, self.expected, self.found
        )
    }
}
