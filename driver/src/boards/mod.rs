//! Linking an image for a board, and running it.

mod flat;
mod link;
mod run;

pub use flat::{flat_binary, intel_hex};
pub use link::link;
pub use run::run;

use crate::{Error, Result};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

fn scratch_folder() -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("tine-")
        .tempdir()
        .map_err(|error| Error::Failed(format!("can't make a temporary folder: {error}")))
}

fn write_scratch(folder: &Path, name: &str, bytes: &[u8]) -> Result<PathBuf> {
    let path = folder.join(name);
    match std::fs::write(&path, bytes) {
        Ok(()) => Ok(path),
        Err(error) => Err(Error::Failed(format!("can't write {}: {error}", path.display()))),
    }
}
