//! Starts an executable for Linux, here or under its target's emulator.

use crate::launch::STACK_BYTES;
use crate::process::{self, Ending};
use crate::{Error, Result, tools};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use tine_targets::{Runner, Target};

/// Runs it with this process's input and outputs.
pub fn run(
    target: &Target,
    name: &Path,
    executable: &[u8],
    args: &[OsString],
    timeout: Option<Duration>,
) -> Result<Ending> {
    let (mut command, _file) = command_for(target, name, executable)?;
    process::wait(&mut process::spawn(command.args(args))?, timeout)
}

/// As [`run`], with no copy made if the file can be run where it lies. It can't if its folder allows
/// no programs, or another build is still writing it.
pub fn run_file(
    target: &Target,
    name: &Path,
    mut file: &File,
    args: &[OsString],
    timeout: Option<Duration>,
) -> Result<Ending> {
    if target.is_host()
        && runner(target).is_none()
        && let Ok(mut child) = process::spawn(direct_command(name, file).args(args))
    {
        return process::wait(&mut child, timeout);
    }
    let mut executable = vec![];
    file.read_to_end(&mut executable).map_err(|error| Error::io("read the cache", &error))?;
    run(target, name, &executable, args, timeout)
}

fn runner(target: &Target) -> Option<&Runner> {
    target.run.as_ref().filter(|_| !target.is_host() || target.folder.is_some())
}

fn direct_command(name: &Path, file: &File) -> Command {
    let mut command = process::command(format!("/proc/self/fd/{}", file.as_raw_fd()));
    process::bound_stack(command.arg0(name), STACK_BYTES);
    command
}

/// A command that runs an executable, and the file in memory that it runs. The program sees `name`
/// as its own.
pub fn command_for(target: &Target, name: &Path, executable: &[u8]) -> Result<(Command, File)> {
    let file = process::memory_file(executable)?;
    let Some(runner) = runner(target) else {
        if !target.is_host() {
            return Err(Error::Failed(format!(
                "`{}` doesn't say how to run a program",
                target.name
            )));
        }
        return Ok((direct_command(name, &file), file));
    };
    let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
    let words = runner.words(&[(Runner::IMAGE, &path)]);
    let mut command =
        process::command(tools::find(&[&words[0]], runner.package.as_ref().unwrap_or(&words[0]))?);
    command.args(&words[1..]).env("QEMU_ARGV0", name);
    // Where Debian's cross compilers keep the C library.
    let root = format!("/usr/{}-linux-gnu", target.arch.name());
    if std::env::var_os("QEMU_LD_PREFIX").is_none() && Path::new(&root).is_dir() {
        command.env("QEMU_LD_PREFIX", root);
    }
    Ok((command, file))
}
