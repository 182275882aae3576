//! The C, assembly and object files in a board's image.

use crate::{Error, Result, Session};
use object::read::archive::ArchiveFile;
use object::{Architecture, Object, ObjectKind};
use std::path::Path;
use tine_targets::{Arch, Target};

impl Session {
    /// Adds the foreign files to a board's objects, with the builtins that they call.
    pub(crate) fn with_foreign(&self, mut objects: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let foreign = self.c_objects()?;
        if foreign.is_empty() {
            return Ok(objects);
        }
        let mut unpacked = objects.clone();
        for (file, bytes) in self.linked_files().zip(foreign) {
            unpacked.extend(members(&self.target, &file, &bytes)?);
            objects.push(bytes);
        }
        let known = unpacked.len();
        objects.extend(self.complete(unpacked, &self.request())?.drain(known..));
        Ok(objects)
    }
}

/// The objects in a file, each of which must be for this processor.
fn members(target: &Target, file: &Path, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    let refuse = |why: &str| Error::Failed(format!("can't link `{}`: {why}", file.display()));
    let objects = match ArchiveFile::parse(bytes) {
        Ok(archive) => (archive.members().map(|member| member?.data(bytes)))
            .collect::<object::Result<Vec<_>>>()
            .map_err(|_| refuse("the archive is damaged"))?,
        Err(_) => vec![bytes],
    };
    let wanted = match target.arch {
        Arch::X86_64 => Architecture::X86_64,
        Arch::Aarch64 => Architecture::Aarch64,
        Arch::Riscv64 => Architecture::Riscv64,
        Arch::Riscv32 => Architecture::Riscv32,
        Arch::Thumb => Architecture::Arm,
    };
    for object in &objects {
        let parsed = object::File::parse(*object).ok();
        let parsed = parsed.filter(|parsed| parsed.kind() == ObjectKind::Relocatable);
        if parsed.ok_or_else(|| refuse("it is not an ELF object"))?.architecture() != wanted {
            return Err(refuse(&format!("it is for another processor than {}'s", target.name)));
        }
    }
    Ok(objects.into_iter().map(<[u8]>::to_vec).collect())
}
