//! The commands for GPUs, C and boards.

use super::flags::{CodeFlags, Input};
use clap::{Subcommand, ValueEnum};
use std::ffi::OsString;
use std::path::PathBuf;
use tine_driver::commands::{self, GpuForm};
use tine_driver::{Error, Result, Settings};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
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
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GpuEmit {
    /// SPIR-V, for Vulkan
    Spirv,
    /// PTX, for CUDA
    Ptx,
    /// OpenCL C 1.2
    Opencl,
    /// The Metal Shading Language
    Metal,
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
pub fn perform(command: Command) -> Result<i32> {
    match command {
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
    }
    Ok(0)
}
