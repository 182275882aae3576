//! `tine run`.

use crate::cache::Cache;
use crate::launch::Runnable;
use crate::reuse::Reuse;
use crate::{Error, Result, Session, Settings, execute, progress};
use std::ffi::OsString;
use std::path::Path;
use tine_lower::Roots;

/// Gives the program's own status.
pub fn run(file: &Path, settings: &Settings, args: &[OsString]) -> Result<i32> {
    let settings = &settings.for_file(file)?;
    let reuse = Reuse::begin(file, settings, "run")?;
    if let Some(unchanged) = reuse.find(Cache::open_output) {
        let (target, executable) = (unchanged.target(), unchanged.replay());
        return Ok(execute::run_file(target, file, executable, args, settings.timeout)?.status());
    }
    super::with_threads(|| build_and_run(file, settings, args, reuse))
}

fn build_and_run(file: &Path, settings: &Settings, args: &[OsString], reuse: Reuse) -> Result<i32> {
    let progress = progress::start();
    let mut session = Session::open(file, settings)?;
    if session.target.is_board() && !args.is_empty() {
        return Err(Error::Usage("a program on a board takes no arguments".into()));
    }
    session.check()?;
    let training = session.choose_profile(&Roots::Main)?;
    let program = session.runnable(&Roots::Main)?;
    drop(progress);
    // A board's console needs the source, to explain a trap.
    if let Runnable::Executable(executable) = &program {
        reuse.keep(&session, executable);
    }
    session.finish();
    let ending = program.run(&session, args)?;
    training.map(|training| training.finish(&session)).transpose()?;
    Ok(ending.status())
}
