//! The command line. The driver does the work.

use clap::{Args, Parser, Subcommand, ValueEnum, builder::FalseyValueParser};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use tine_driver::commands::{self, Form, GpuForm};
use tine_driver::{BackendName, Error, Result, Settings, Tier};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tine: one safe systems language for hosts, boards and GPUs
#[derive(Parser)]
#[command(name = "tine", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    /// Build a program and run it, in QEMU if its target needs that
    Run {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        running: Running,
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
        /// Where to write it [default: named after FILE; text goes to standard output]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
        /// Write another form
        #[arg(long, value_name = "FORM")]
        emit: Option<Emit>,
        /// With `--emit ir`: show the IR after this pass, or after `lower`
        #[arg(long, value_name = "PASS")]
        after: Option<String>,
    },
    /// Run a program's `test` definitions, each apart from the others
    Test {
        #[command(flatten)]
        input: Input,
        /// Run only the tests whose names contain this
        filter: Option<String>,
        #[command(flatten)]
        running: Running,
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
    /// Report errors and warnings, and build nothing
    Check {
        #[command(flatten)]
        input: Input,
        /// Write one JSON object a line, to standard output
        #[arg(long)]
        json: bool,
        /// Apply the fixes that are certain, until none is left
        #[arg(long)]
        fix: bool,
    },
    /// Compile a file's kernels, and describe them in OUT.json
    Gpu {
        #[command(flatten)]
        input: Input,
        /// The form to write
        #[arg(long, value_name = "FORM")]
        emit: GpuEmit,
        /// With `--emit ptx`: the architecture [default: sm_75]
        #[arg(long, value_name = "NAME")]
        arch: Option<String>,
        /// Where to write it [default: named after FILE]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
        /// Print the IR after this pass instead
        #[arg(long, value_name = "PASS")]
        after: Option<String>,
    },
    /// Make a file's `pub fn`s into a library for C, with a header and package files
    ExportC {
        #[command(flatten)]
        input: Input,
        /// The library, without its extension
        #[arg(short, long, value_name = "DIR/libNAME")]
        output: PathBuf,
        /// Make a shared library, not a static one
        #[arg(long)]
        shared: bool,
        /// Write one file of portable C11, not a compiled library
        #[arg(long, conflicts_with = "shared")]
        source: bool,
    },
    /// Show a board's flash, RAM and worst-case stack, by function
    Size {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        code: CodeFlags,
        /// Write it as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Turn a chip's SVD file into a module of typed registers and interrupt numbers
    Svd {
        #[arg(value_name = "DEVICE.svd")]
        file: PathBuf,
        /// Where to write it [default: standard output]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
    },
    /// Write `pub` declarations for a C header, and list what has none
    Bind {
        /// A file, or a header of the system's such as zlib.h
        #[arg(value_name = "HEADER.h")]
        header: PathBuf,
        /// The library that has its functions, such as z for libz.so
        #[arg(long, value_name = "L", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        lib: Option<String>,
        /// Where to write them [default: standard output]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
        /// A name from `tine targets`, or a board file [default: this machine]
        #[arg(long, value_name = "TARGET")]
        target: Option<String>,
        /// Also look for headers here
        #[arg(short = 'I', value_name = "FOLDER")]
        include: Vec<OsString>,
        /// Define a macro
        #[arg(short = 'D', value_name = "NAME[=VALUE]")]
        define: Vec<OsString>,
        /// List what was skipped only in the output, and not on standard error too
        #[arg(long, short)]
        quiet: bool,
        /// More arguments for clang
        #[arg(last = true)]
        clang: Vec<OsString>,
    },
    /// Check the standard library itself
    #[command(hide = true)]
    CheckStd {
        #[arg(long)]
        target: Option<String>,
    },
    /// Explain an error or a warning
    Explain {
        /// Its code, such as E0101
        code: String,
    },
    /// List the built-in targets
    Targets,
    /// Empty the cache
    Clean,
}

#[derive(Args)]
struct Input {
    /// The entry module, a `.tine` file [default: the one that `tine.toml` names]
    file: Option<PathBuf>,
    /// A name from `tine targets`, or a board file [default: this machine]
    #[arg(long, value_name = "TARGET")]
    target: Option<String>,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// Print the time that each phase took, and what was compiled anew
    #[arg(long)]
    timings: bool,
}

#[derive(Args)]
struct CodeFlags {
    /// Optimise with LLVM, a module at a time
    #[arg(long)]
    release: bool,
    /// Optimise with LLVM's -O3, the whole program at once
    #[arg(long = "O3")]
    o3: bool,
    /// Choose the back end, and leave the optimisation level as it is
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,
    /// On a board, have a trap print only a code, which `tine run` decodes
    #[arg(long)]
    no_trap_text: bool,
    /// Make it an error when a function that Cranelift can't compile would go to LLVM
    #[arg(long, env = "TINE_STRICT_NATIVE", value_parser = FalseyValueParser::new())]
    strict_native: bool,
    /// Hide the warning about that
    #[arg(long, short)]
    quiet: bool,
    /// Link in a .c, .s, .S, .o or .a file; may be given many times
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
    /// Lay a board's image out with this script
    #[arg(long, value_name = "FILE")]
    linker_script: Option<PathBuf>,
}

#[derive(Args)]
struct Running {
    /// Use the reference interpreter, which also finds leaks
    #[arg(long, conflicts_with_all = ["native", "release", "o3"])]
    interp: bool,
    /// Run Cranelift's code in this process, and write no executable
    #[arg(long, conflicts_with_all = ["release", "o3"])]
    native: bool,
    #[command(flatten)]
    code: CodeFlags,
    /// End the program, or each test, after this long; the status is then 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    Cranelift,
    Llvm,
    /// Portable C, compiled by $CC with $CFLAGS
    C,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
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

#[derive(Clone, Copy, ValueEnum)]
enum GpuEmit {
    /// SPIR-V, for Vulkan
    Spirv,
    /// PTX, for CUDA
    Ptx,
    /// OpenCL C 1.2
    Opencl,
    /// The Metal Shading Language
    Metal,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above zero")
}

impl Input {
    fn file(&self) -> Result<PathBuf> {
        tine_driver::entry_file(self.file.as_deref(), false)
    }

    fn settings(&self) -> Settings {
        let Input { target, no_cache, timings, .. } = self;
        Settings {
            target: target.clone(),
            no_cache: *no_cache,
            timings: *timings,
            ..Settings::default()
        }
    }
}

impl CodeFlags {
    fn settings(&self, input: &Input) -> Settings {
        let tier = match self {
            CodeFlags { o3: true, .. } => Tier::O3,
            CodeFlags { release: true, .. } => Tier::Release,
            _ => Tier::Default,
        };
        let backend = self.backend.map(|backend| match backend {
            Backend::Cranelift => BackendName::Cranelift,
            Backend::Llvm => BackendName::Llvm,
            Backend::C => BackendName::C,
        });
        Settings {
            tier,
            backend,
            no_trap_text: self.no_trap_text,
            strict_native: self.strict_native,
            quiet: self.quiet,
            link: self.link.clone(),
            linker_script: self.linker_script.clone(),
            ..input.settings()
        }
    }
}

impl Running {
    fn settings(&self, input: &Input) -> Settings {
        let settings = self.code.settings(input);
        let tier = match self {
            Running { interp: true, .. } => Tier::Interpreter,
            Running { native: true, .. } => Tier::Native,
            _ => settings.tier,
        };
        Settings { tier, timeout: self.timeout, ..settings }
    }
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

fn gpu_form(emit: GpuEmit, arch: Option<String>) -> Result<GpuForm> {
    match (emit, arch) {
        (GpuEmit::Spirv, None) => Ok(GpuForm::SpirV),
        (GpuEmit::Opencl, None) => Ok(GpuForm::OpenCl),
        (GpuEmit::Metal, None) => Ok(GpuForm::Metal),
        (GpuEmit::Ptx, arch) => Ok(GpuForm::Ptx { architecture: arch.unwrap_or("sm_75".into()) }),
        (_, Some(_)) => Err(Error::Usage("`--arch` goes with `--emit ptx`".into())),
    }
}

/// Gives the status to exit with.
fn perform(command: Command) -> Result<i32> {
    match command {
        Command::Run { input, running, args } => {
            return commands::run(&input.file()?, &running.settings(&input), &args);
        }
        Command::Test { mut input, mut filter, running } => {
            // In a project, a lone word that is no file is the filter.
            let is_word = |it: &mut PathBuf| !it.exists() && it.extension().is_none();
            if filter.is_none() {
                filter = input.file.take_if(is_word).map(|it| it.to_string_lossy().into_owned());
            }
            return commands::test(&input.file()?, &running.settings(&input), filter.as_deref());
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
        Command::Build { input, code, output, emit, after } => {
            commands::build(
                &input.file()?,
                &code.settings(&input),
                &form(emit, after)?,
                output.as_deref(),
            )?;
        }
        Command::Check { input, json, fix } => {
            commands::check(
                &tine_driver::entry_file(input.file.as_deref(), json)?,
                &Settings { json, ..input.settings() },
                fix,
            )?;
        }
        Command::Gpu { input, emit, arch, output, after } => {
            let (settings, form) = (input.settings(), gpu_form(emit, arch)?);
            commands::gpu(&input.file()?, &settings, &form, output.as_deref(), after.as_deref())?;
        }
        Command::ExportC { input, output, shared, source } => {
            let form = match (shared, source) {
                (true, _) => commands::LibraryForm::Shared,
                (_, true) => commands::LibraryForm::Source,
                _ => commands::LibraryForm::Static,
            };
            commands::export_c(&input.file()?, &input.settings(), &output, form)?;
        }
        Command::Size { input, code, json } => {
            commands::size(&input.file()?, &Settings { json, ..code.settings(&input) })?;
        }
        Command::Svd { file, output } => commands::svd(&file, output.as_deref())?,
        Command::Bind { header, lib, output, target, include, define, quiet, clang } => {
            let include = include.into_iter().flat_map(|folder| ["-I".into(), folder]);
            let define = define.into_iter().flat_map(|name| ["-D".into(), name]);
            let arguments = include.chain(define).chain(clang).collect();
            let settings = Settings { target, quiet, ..Settings::default() };
            commands::bind(&header, &settings, lib, arguments, output.as_deref())?;
        }
        Command::CheckStd { target } => {
            commands::check_std(&Settings { target, ..Settings::default() })?
        }
        Command::Explain { code } => commands::explain(&code)?,
        Command::Targets => commands::targets()?,
        Command::Clean => commands::clean()?,
    }
    Ok(0)
}

fn main() {
    let CommandLine { command, jobs } = CommandLine::parse();
    std::process::exit(commands::perform(jobs.map(NonZeroUsize::get), || perform(command)));
}
