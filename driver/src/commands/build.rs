//! `tine build`.

use crate::cache::Cache;
use crate::reuse::Reuse;
use crate::{BackendName, Error, Result, Session, Settings, boards, link, output, progress};
use std::path::{Path, PathBuf};
use tine_backend::{Emit, Request};
use tine_lower::Roots;
use tine_targets::Target;

/// What `--after` calls the IR before any pass.
const BEFORE_PASSES: &str = "lower";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// Or a board's image.
    Executable,
    /// As a pass leaves it; without one, as the back end gets it.
    Ir {
        after: Option<String>,
    },
    LlvmIr,
    Assembly,
    C,
    Object,
    Binary,
    IntelHex,
}

/// `training_args` are the program's, if `--pgo` has to run it.
pub fn build(
    file: &Path,
    settings: &Settings,
    form: &Form,
    output: Option<&Path>,
    training_args: &[std::ffi::OsString],
) -> Result<()> {
    let mut settings = settings.clone();
    if matches!(form, Form::LlvmIr | Form::Assembly)
        && settings.backend.replace(BackendName::Llvm).is_some_and(|it| it != BackendName::Llvm)
    {
        return Err(Error::Usage("`--emit llvm` and `--emit asm` need LLVM".into()));
    }
    if *form == Form::C
        && settings.backend.replace(BackendName::C).is_some_and(|it| it != BackendName::C)
    {
        return Err(Error::Usage("`--emit c` needs the C back end".into()));
    }
    if settings.pgo.is_some() && !matches!(form, Form::Executable | Form::Object) {
        return Err(Error::Usage("`--pgo` makes an executable or an object".into()));
    }
    settings.unlinked = *form == Form::Object;
    let settings = settings.for_file(file)?;
    let path_for = |target| output.map(PathBuf::from).or_else(|| default_path(target, file, form));
    let write = |path: Option<PathBuf>, bytes: &[u8]| match path {
        Some(path) => output::write(&path, bytes, *form == Form::Executable),
        None => output::print(bytes),
    };
    let reuse = Reuse::begin(file, &settings, form)?;
    let unchanged = reuse.find(Cache::read_output);
    if let Some(unchanged) = &unchanged
        && let path = path_for(unchanged.target())
        && path.as_ref().is_none_or(|path| unchanged.replaces_nothing_at(path))
    {
        return write(path, unchanged.replay());
    }

    let progress = progress::start();
    let mut session = Session::open(file, &settings)?;
    if matches!(form, Form::Binary | Form::IntelHex) && !session.target.is_board() {
        return Err(Error::Usage(
            "`--emit bin` and `--emit hex` need a board as `--target`".into(),
        ));
    }
    let path = path_for(&session.target);
    if let Some(path) = &path {
        session.refuse_input(path)?;
    }
    session.check()?;
    session.train_apart(training_args)?;
    let bytes = make(&session, form)?;
    drop(progress);
    rayon::join(|| write(path, &bytes), || reuse.keep(&session, &bytes)).0?;
    session.finish();
    session.leave();
    Ok(())
}

/// In the current folder. Text has none, and goes to standard output.
fn default_path(target: &Target, file: &Path, form: &Form) -> Option<PathBuf> {
    let extension = match form {
        Form::Ir { .. } | Form::LlvmIr | Form::Assembly | Form::C => return None,
        Form::Executable if target.is_board() => "elf",
        Form::Executable => "",
        Form::Object => "o",
        Form::Binary => "bin",
        Form::IntelHex => "hex",
    };
    Some(Path::new(file.file_name()?).with_extension(extension))
}

fn make(session: &Session, form: &Form) -> Result<Vec<u8>> {
    if *form == Form::Executable {
        let (program, parts) = session.compile(&Roots::Main, crate::gpu::Use::Later)?;
        return session.link(&program, parts);
    }
    let mut module = session.lower_program(&Roots::Main)?;
    let after = if let Form::Ir { after } = form { after.as_deref() } else { None };
    if after == Some(BEFORE_PASSES) {
        return Ok(module.to_string().into_bytes());
    }
    session.attach_devices(&mut module, crate::gpu::Use::Later)?;
    let (mut passes, mut dumped) = (vec![BEFORE_PASSES.to_string()], None);
    let program = session.prepare(module, &mut |pass, module| {
        passes.push(pass.into());
        if after == Some(pass) {
            dumped = Some(module.to_string().into_bytes());
        }
    })?;
    let from_llvm = |emit| session.llvm(&program.module, &Request { emit, ..session.request() });
    let linked = || session.link(&program, session.machine_code(&program)?);
    match form {
        Form::Ir { after: None } => Ok(program.module.to_string().into_bytes()),
        Form::Ir { after: Some(pass) } => dumped.ok_or_else(|| {
            Error::Usage(format!("this build has no pass `{pass}`\nIt has {}.", passes.join(", ")))
        }),
        Form::LlvmIr => from_llvm(Emit::LlvmIr),
        Form::Assembly => from_llvm(Emit::Assembly),
        Form::C => Ok(session.c_program(&program.module)?.into_bytes()),
        Form::Object => {
            link::merge(session.machine_code(&program)?.into_objects(&session.request())?)
        }
        Form::Executable => linked(),
        Form::Binary => boards::flat_binary(&linked()?),
        Form::IntelHex => boards::intel_hex(&linked()?),
    }
}
