//! Every program that has an expected output, on every tier and every target.
//!
//! A case is `NAME.tine` beside `NAME.out`, in `tests/behaviour` or `examples`. Comment lines say
//! the rest:
//!
//! | comment | meaning |
//! | --- | --- |
//! | `// status: 70` | its exit status, if not 0 |
//! | `// stderr: text` | a line of standard error; a board prints these after the output |
//! | `// needs: host` | it uses the operating system, so boards leave it out |
//! | `// stdin: text` | a line of standard input |
//! | `// args: a b` | its arguments |
//!
//! It runs in an empty folder. Under `interp`, a leak or a use after release fails it.

mod common;

use common::{Folder, TINE, directives, files_under, root};
use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXPECTED_FAILURES: &str = "tests/behaviour/expected-failures.txt";
const STRICT_C: &str = "-Wall -Wextra -Werror -pedantic -fsanitize=undefined,float-cast-overflow \
    -fno-sanitize-recover=all";

/// Only for the cases that launch kernels. `TINE_TEST_GPU=cuda` chooses its device.
const GPU_TIER: &str = "gpu";

#[derive(Clone)]
struct Tier {
    name: String,
    flags: Vec<String>,
    is_board: bool,
    variables: Vec<(&'static str, String)>,
}

fn tiers() -> Vec<Tier> {
    let tier = |name: &str, flags: &[&str], is_board| Tier {
        name: name.into(),
        flags: flags.iter().map(|&flag| flag.into()).collect(),
        is_board,
        variables: vec![],
    };
    let through_c = |name, compiler: &str, flags| Tier {
        variables: vec![("CC", compiler.into()), ("CFLAGS", format!("{STRICT_C} {flags}"))],
        ..tier(name, &["--backend", "c"], false)
    };
    let mut tiers = vec![
        tier("default", &[], false),
        tier("interp", &["--interp"], false),
        tier("native", &["--native"], false),
        tier("release", &["--release"], false),
        tier("o3", &["--O3", "--strict-native"], false),
        through_c("c-gcc", "gcc", "-O0 -DTINE_PLAIN_C"),
        through_c("c-clang", "clang-22", "-O0"),
    ];
    // Every other tier runs kernels on the CPU.
    let device = std::env::var("TINE_TEST_GPU").unwrap_or("vulkan".into());
    let validation = common::VULKAN_VALIDATION.map(|(name, value)| (name, value.to_owned()));
    let variables = [("TINE_GPU", device)].into_iter().chain(validation).collect();
    tiers.push(Tier { variables, ..tier(GPU_TIER, &[], false) });
    let others = tine_targets::list().into_iter().filter(|target| !target.is_host());
    tiers.extend(
        others.map(|target| tier(&target.name, &["--target", &target.name], target.is_board())),
    );
    tiers
}

fn run(path: &Path, tier: &Tier, cache: &Path) -> Result<(), String> {
    let source = fs::read_to_string(path).unwrap();
    let lines =
        |name| directives(&source, name).iter().map(|line| format!("{line}\n")).collect::<String>();
    let stdout = fs::read(path.with_extension("out"))
        .map_err(|error| format!("it has no .out file: {error}"))?;
    let (mut stdout, mut stderr) = (String::from_utf8_lossy(&stdout).into_owned(), lines("stderr"));
    if tier.is_board {
        stdout += &std::mem::take(&mut stderr);
    }
    let status =
        directives(&source, "status").first().map_or(0, |status| status.trim().parse().unwrap());

    let folder = Folder::new();
    let mut command = folder.command(TINE);
    command.env("TINE_CACHE", cache).arg("run").arg(path).args(&tier.flags);
    command.envs(tier.variables.clone());
    command.arg("--").args(lines("args").split_whitespace());
    common::run(&mut command, lines("stdin").as_bytes()).compare(status, &stdout, &stderr)
}

/// In `tests/behaviour`, a program without an expected output is a mistake, and fails.
fn cases() -> Vec<(String, PathBuf)> {
    let has_output = |path: &PathBuf| path.with_extension("out").exists();
    let has_main = |path: &PathBuf| {
        fs::read_to_string(path).unwrap().lines().any(|line| line.starts_with("fn main("))
    };
    let tests = files_under("tests/behaviour", "tine")
        .into_iter()
        .filter(|path| has_output(path) || has_main(path));
    let examples = files_under("examples", "tine").into_iter().filter(has_output);
    let name = |path: &Path| {
        let relative =
            path.strip_prefix(root().join("tests/behaviour")).or(path.strip_prefix(root()));
        relative.unwrap().with_extension("").display().to_string()
    };
    tests.chain(examples).map(|path| (name(&path), path)).collect()
}

fn main() -> ExitCode {
    let cache = Folder::new();
    let listed = fs::read_to_string(root().join(EXPECTED_FAILURES)).unwrap();
    let listed =
        listed.lines().filter_map(|line| line.split('#').next()?.split_whitespace().next());
    let mut unmatched: Vec<String> = listed.map(String::from).collect();

    let (mut trials, tiers) = (vec![], tiers());
    for (case, path) in cases() {
        let source = fs::read_to_string(&path).unwrap();
        let needs_host = directives(&source, "needs").contains(&"host");
        let launches = source.split([' ', ',', '\n']).any(|word| word == "dev");
        let applies =
            |tier: &&Tier| !(tier.is_board && needs_host) && (launches || tier.name != GPU_TIER);
        for tier in tiers.iter().filter(applies) {
            let name = format!("{}::{case}", tier.name);
            let should_fail = unmatched.extract_if(.., |listed| *listed == name).count() > 0;
            let (path, tier, cache) = (path.clone(), tier.clone(), cache.path().to_owned());
            trials.push(Trial::test(name, move || {
                match (run(&path, &tier, &cache), should_fail) {
                    (Ok(()), true) => {
                        Err(format!("it passes now: take it out of {EXPECTED_FAILURES}").into())
                    }
                    (Err(report), false) => Err(report.into()),
                    _ => Ok(()),
                }
            }));
        }
    }
    trials.push(Trial::test("each_expected_failure_is_a_test", move || {
        if unmatched.is_empty() {
            Ok(())
        } else {
            Err(format!("no such tests: {unmatched:?}").into())
        }
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
