use clap::Parser;
use clap::builder::PossibleValuesParser;
use std::path::PathBuf;
use std::process::ExitCode;
use tine_fuzzer::{Runner, TIERS, generate, shrink};

/// Compares generated programs' output and traps on Tine's tiers and targets.
#[derive(Parser)]
struct Options {
    /// The compiler to test.
    #[arg(long, default_value = "target/release/tine")]
    tine: PathBuf,
    /// The first program's seed; the rest count up from it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 100)]
    programs: u64,
    /// Where to run them, besides the interpreter.
    #[arg(long, value_delimiter = ',', default_value = "default,release", value_parser = PossibleValuesParser::new(TIERS.iter().map(|it| it.0)))]
    on: Vec<String>,
    /// Where a program that differs is written, as SEED.tine.
    #[arg(long, default_value = "target/findings")]
    findings: PathBuf,
    /// Keep such a program whole.
    #[arg(long)]
    no_shrink: bool,
}

fn main() -> std::io::Result<ExitCode> {
    let options = Options::parse();
    let others = options.on.iter().map(String::as_str).filter(|&tier| tier != "interp");
    let tiers: Vec<&str> = ["interp"].into_iter().chain(others).collect();
    let mut failed = 0;
    for seed in (options.seed..).take(options.programs as usize) {
        let (runner, mut program) = (Runner::new(options.tine.clone())?, generate(seed));
        let Some(mut difference) = runner.compare(&program, &tiers)? else { continue };
        if !options.no_shrink {
            (program, difference) = shrink(&runner, program, difference)?;
        }
        let path = options.findings.join(format!("{seed}.tine"));
        std::fs::create_dir_all(&options.findings)?;
        std::fs::write(&path, program.to_string())?;
        std::fs::write(path.with_extension("txt"), difference.to_string())?;
        println!("{}: {} ({})", path.display(), difference.tier, difference.kind);
        failed += 1;
    }
    println!("{} passed, {failed} failed", options.programs - failed);
    Ok(ExitCode::from(u8::from(failed > 0)))
}
