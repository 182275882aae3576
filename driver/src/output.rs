//! Outputs appear whole or not at all.

use crate::{Error, Result};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

pub fn write(path: &Path, bytes: &[u8], executable: bool) -> Result<()> {
    let failed = |error| Error::io(format!("write `{}`", path.display()), &error);
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => {
            Err(Error::Failed(format!("can't write `{}`: it is a folder", path.display())))
        }
        // A device or a pipe is written to, never replaced.
        Ok(found) if !found.is_file() => fs::write(path, bytes).map_err(failed),
        _ => replace(path, bytes, if executable { 0o777 } else { 0o666 }).map_err(failed),
    }
}

/// Puts a new file in place by renaming it. A symbolic link is followed, and `mode` is subject to
/// the umask.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".tine-").permissions(Permissions::from_mode(mode));
    // The temporary file's name would only confuse a message.
    let mut file =
        builder.tempfile_in(path.parent().unwrap_or(&path)).map_err(|error| {
            match error.kind() {
                io::ErrorKind::NotFound => {
                    io::Error::other("its folder doesn't exist, or takes no new files")
                }
                kind => kind.into(),
            }
        })?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|error| error.error)
}

/// A reader that has gone away is no error.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write to standard output", &error))
        }
        _ => Ok(()),
    }
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}
