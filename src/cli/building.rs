//! The commands that check, build and run a program.

use super::flags::{CodeFlags, Input, Running, Training};
use super::watching::Watching;
use clap::{Subcommand, ValueEnum};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use tine_driver::commands::{self, Form};
use tine_driver::{Error, Result, Settings, Tier};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Build a program and run it, in QEMU if its target needs that
    Run {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        running: Running,
        #[command(flatten)]
        training: Training,
        /// Interpret it, print how often each function was called, and keep that to guide inlining
        #[arg(long, conflicts_with_all = ["native", "release", "o3", "lto", "cpu", "pgo", "retrain"])]
        profile: bool,
        #[command(flatten)]
        watching: Watching,
        /// The program's own arguments
        #[arg(last = true)]
        args: Vec<OsString>,
    },
    /// Build an executable, a kernel or a firmware image
    Build {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        code: CodeFlags,
        #[command(flatten)]
        training: Training,
        /// Where to write it [default: named after FILE; text goes to standard output]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
        /// Write another form
        #[arg(long, value_name = "FORM")]
        emit: Option<Emit>,
        /// With `--emit ir`: show the IR after this pass, or after `lower`
        #[arg(long, value_name = "PASS")]
        after: Option<String>,
        /// With --pgo: the arguments of the training run
        #[arg(last = true)]
        args: Vec<OsString>,
    },
    /// Run a program's `test` definitions, each apart from the others
    Test {
        #[command(flatten)]
        input: Input,
        /// Run only the tests whose names contain this
        filter: Option<String>,
        #[command(flatten)]
        training: Training,
        #[command(flatten)]
        running: Running,
        #[command(flatten)]
        watching: Watching,
    },
    /// Start gdb on a program, through QEMU if its target needs that
    Debug {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        code: CodeFlags,
        /// gdb's own arguments
        #[arg(last = true)]
        args: Vec<OsString>,
    },
    /// Call a file's functions with random inputs that their contracts admit, and report any trap
    Fuzz {
        #[command(flatten)]
        input: Input,
        /// How many admitted inputs to try on each function
        #[arg(long, value_name = "N", default_value = "100")]
        cases: NonZeroUsize,
        /// The same seed gives the same inputs
        #[arg(long, value_name = "N", default_value_t = 7)]
        seed: u64,
        /// Mix in each type's limits, infinities and NaN
        #[arg(long)]
        edge: bool,
        /// Also compare each result with the interpreter's
        #[arg(long, conflicts_with_all = ["interp", "target"])]
        differential: bool,
        /// Write one JSON object for each function
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        running: Running,
    },
    /// List, by line, each check that an optimised build removes, hoists or keeps, and why
    ExplainOpt {
        #[command(flatten)]
        input: Input,
        /// List those in the modules that it uses too, the library's included
        #[arg(long)]
        all: bool,
        /// Explain an --O3 build, which on a board is for speed and not for size
        #[arg(long = "O3")]
        o3: bool,
    },
    /// Report errors and warnings, and build nothing
    Check {
        #[command(flatten)]
        input: Input,
        /// Write one JSON object a line, to standard output
        #[arg(long)]
        json: bool,
        /// Apply the fixes that are certain, until none is left
        #[arg(long, conflicts_with = "watch")]
        fix: bool,
        #[command(flatten)]
        watching: Watching,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    /// Tine's IR
    Ir,
    /// LLVM's IR
    Llvm,
    /// Assembly, from LLVM
    Asm,
    /// One file of portable C11
    C,
    /// A relocatable ELF object
    Obj,
    /// A board's image as raw bytes
    Bin,
    /// A board's image as Intel HEX
    Hex,
}

fn form(emit: Option<Emit>, after: Option<String>) -> Result<Form> {
    Ok(match emit {
        Some(Emit::Ir) => Form::Ir { after },
        _ if after.is_some() => return Err(Error::Usage("`--after` goes with `--emit ir`".into())),
        None => Form::Executable,
        Some(Emit::Llvm) => Form::LlvmIr,
        Some(Emit::Asm) => Form::Assembly,
        Some(Emit::C) => Form::C,
        Some(Emit::Obj) => Form::Object,
        Some(Emit::Bin) => Form::Binary,
        Some(Emit::Hex) => Form::IntelHex,
    })
}

/// Gives the status to exit with.
pub fn perform(command: Command) -> Result<i32> {
    if let Command::Run { watching, .. }
    | Command::Test { watching, .. }
    | Command::Check { watching, .. } = &command
        && let Some(status) = watching.take_over()?
    {
        return Ok(status);
    }
    match command {
        Command::Run { input, running, training, profile, args, .. } => {
            let mut settings = training.add_to(running.settings(&input))?;
            if profile {
                (settings.tier, settings.count_calls) = (Tier::Interpreter, true);
            }
            return commands::run(&input.file()?, &settings, &args);
        }
        Command::Test { mut input, mut filter, running, training, .. } => {
            // In a project, a lone word that names no program is the filter. A test's name starts
            // with its module's, so the word may have dots, or be a folder's name.
            let is_word = |it: &mut PathBuf| {
                let is_source = it.is_file() || it.extension() == Some("tine".as_ref());
                let is_project = it.join("tine.toml").is_file();
                !is_source && !is_project && it.file_name() == Some(it.as_os_str())
            };
            if filter.is_none() {
                filter = input.file.take_if(is_word).map(|it| it.to_string_lossy().into_owned());
            }
            return commands::test(
                &input.file()?,
                &training.add_to(running.settings(&input))?,
                filter.as_deref(),
            );
        }
        Command::Debug { input, code, args } => {
            return commands::debug(&input.file()?, &code.settings(&input), &args);
        }
        Command::Fuzz { input, cases, seed, edge, differential, json, running } => {
            let options =
                commands::FuzzOptions { cases: cases.get(), seed, edges: edge, differential };
            return commands::fuzz(
                &input.file()?,
                &Settings { json, ..running.settings(&input) },
                &options,
            );
        }
        Command::Build { input, code, output, emit, after, training, args } => {
            let settings = training.add_to(code.settings(&input))?;
            if settings.pgo.is_none() && !args.is_empty() {
                return Err(Error::Usage(
                    "arguments after `--` are for `--pgo`'s training run".into(),
                ));
            }
            commands::build(
                &input.file()?,
                &settings,
                &form(emit, after)?,
                output.as_deref(),
                &args,
            )?;
        }
        Command::ExplainOpt { input, all, o3 } => {
            let tier = if o3 { tine_driver::Tier::O3 } else { tine_driver::Tier::Release };
            commands::explain_opt(&input.file()?, &Settings { tier, ..input.settings() }, all)?;
        }
        Command::Check { input, json, fix, .. } => {
            commands::check(
                &tine_driver::entry_file(input.file.as_deref(), json)?,
                &Settings { json, ..input.settings() },
                fix,
            )?;
        }
    }
    Ok(0)
}
