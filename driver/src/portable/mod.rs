//! Programs, libraries and kernels as source text, from the C back end.

mod source;

use crate::c::Compiler;
use crate::process::{self, Ending};
use crate::{Error, Result, Session, tools};
use rustc_hash::FxHashSet;
use source::Names;
use std::fs;
use tine_backend::{Backend, Emit, Level, Request};
use tine_c::C;
use tine_ir::Verified;

/// The other half of `std.platforms.libc`.
const SURROUNDINGS: &str = include_str!("../../../std/platforms/libc.c");
const STACK_END: &str = "tine_stack_end";
const STACK_OVERFLOW: &str = "tine_stack_overflow";

/// Standard C has no way to catch a stack's overflow, so a program looks for itself.
pub fn check_stack(module: Verified) -> Result<Verified> {
    let mut module = module.into_module();
    let overflow = module.function_named(STACK_OVERFLOW);
    let overflow =
        overflow.ok_or_else(|| Error::Internal(format!("there is no `{STACK_OVERFLOW}`")))?;
    tine_opt::check_calls(&mut module, STACK_END, overflow);
    Ok(tine_ir::verify(module)?)
}

impl Session {
    fn source_text(&self, module: &Verified, emit: Emit, back_end: C) -> Result<String> {
        let request = Request { emit, ..self.request() };
        let artifact = self.timings.phase("C", || back_end.compile(module, &request));
        let bytes = artifact.map_err(|error| self.backend_error(module, error))?.bytes;
        String::from_utf8(bytes).map_err(|error| Error::Internal(error.to_string()))
    }

    /// OpenCL C or Metal.
    pub(crate) fn kernel_text(&self, module: &Verified, emit: Emit) -> Result<String> {
        self.source_text(module, emit, C::alone(&Names::new(self, module)))
    }

    /// A module, and then `sequel`. The symbols that both name are `static` unless the file is a
    /// whole program.
    pub(crate) fn c_text(
        &self,
        module: &Verified,
        sequel: &str,
        is_program: bool,
    ) -> Result<String> {
        let is_gap = |it: char| !it.is_ascii_alphanumeric() && it != '_';
        let own: FxHashSet<_> = sequel.split(is_gap).filter(|it| it.starts_with("tine_")).collect();
        let names = crate::c::symbols(module).map(|(name, _)| name);
        let shared: Vec<_> = names.filter(|name| own.contains(name.as_str())).cloned().collect();
        let source = &Names::new(self, module);
        let back_end = C { source, sequel, shared: &shared, shared_are_static: !is_program };
        Ok(format!("{}\n{sequel}", self.source_text(module, Emit::C, back_end)?))
    }

    /// A whole program, as one file.
    pub(crate) fn c_program(&self, module: &Verified) -> Result<String> {
        let head = "/* Written by `tine build --emit c`, in C11. Link it with -lm. */\n";
        Ok(head.to_owned() + &self.c_text(module, SURROUNDINGS, true)?)
    }

    /// A whole program, compiled by `$CC` with `$CFLAGS`.
    pub(crate) fn c_object(&self, module: &Verified) -> Result<Vec<u8>> {
        let level = match self.request().level {
            Level::Quick => "-O1",
            Level::Size => "-Os",
            Level::Speed => "-O2",
            Level::Aggressive => "-O3",
        };
        // Without `warnings`, the compiler is given `-w`, which `$CFLAGS` can't undo.
        let compiler = Compiler::find(&self.target, |build| {
            _ = build.warnings(true).flag("-std=c11").flag(level)
        })?;
        let folder = tools::scratch_folder()?;
        fs::write(folder.path().join("program.c"), self.c_program(module)?)
            .map_err(|error| Error::io("write a temporary file", &error))?;
        let mut command = compiler.command();
        // Relative names keep the folder's own out of the output.
        command.current_dir(folder.path()).args(["-c", "program.c", "-o", "program.o"]);
        match self.timings.phase("the C compiler", || process::capture(&mut command, None))? {
            (Ending::Status(0), _) => fs::read(folder.path().join("program.o"))
                .map_err(|error| Error::io("read the C compiler's output", &error)),
            (_, said) => Err(Error::Failed(format!(
                "the C compiler failed on the program, which `--emit c` shows\n{}",
                String::from_utf8_lossy(&said).trim_end()
            ))),
        }
    }
}
