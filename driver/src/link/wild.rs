//! Runs the wild linker on files that exist only in memory.

use crate::{Error, Result};
use libwild::{FileSystem, FileType, InputFileData, OutputFileData, OutputOptions};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use tine_targets::{Arch, Target};

/// A static executable with no C library.
pub fn executable(target: &Target, objects: Vec<Vec<u8>>, keep_symbols: bool) -> Result<Vec<u8>> {
    let emulation = match target.arch {
        Arch::Aarch64 => "aarch64linux",
        Arch::Riscv64 => "elf64lriscv",
        _ => "elf_x86_64",
    };
    let names: Vec<_> = (0..objects.len()).map(|index| format!("/{index}.o")).collect();
    let mut words = vec!["ld", "-m", emulation, "-static", "--gc-sections", "-z", "norelro"];
    words.extend((!keep_symbols).then_some("--strip-all"));
    words.extend(names.iter().map(String::as_str));

    let inputs = names.iter().map(PathBuf::from).zip(objects.into_iter().map(Arc::new)).collect();
    let written = Arc::new(OnceLock::new());
    let linker = libwild::Linker::with_file_system(Memory { inputs, written: written.clone() });
    let link = || -> libwild::error::Result {
        let mut args = libwild::Args::new(|| words.iter())?;
        args.parse(|| words.iter())?;
        linker.run(&args).map(drop)
    };
    link().map_err(|error| Error::Failed(format!("linking failed\n{error:?}")))?;
    written.get().cloned().ok_or_else(|| Error::Internal("the linker wrote nothing".into()))
}

struct Memory {
    inputs: Vec<(PathBuf, Arc<Vec<u8>>)>,
    written: Arc<OnceLock<Vec<u8>>>,
}

#[derive(Debug)]
struct Input(Arc<Vec<u8>>);

struct Output {
    bytes: Vec<u8>,
    written: Arc<OnceLock<Vec<u8>>>,
}

impl Memory {
    fn input(&self, path: &Path) -> io::Result<Input> {
        let found = self.inputs.iter().find(|(name, _)| name == path);
        found.map(|(_, bytes)| Input(bytes.clone())).ok_or(ErrorKind::NotFound.into())
    }
}

impl FileSystem for Memory {
    type Input = Input;
    type Output = Output;

    fn open_input(
        &self,
        path: &Path,
        _: bool,
    ) -> libwild::error::Result<(Input, Option<Arc<File>>)> {
        Ok((self.input(path)?, None))
    }

    fn file_type(&self, path: &Path) -> libwild::error::Result<FileType> {
        Ok(self.input(path).map(|_| FileType::File)?)
    }

    fn canonicalize(&self, path: &Path) -> libwild::error::Result<PathBuf> {
        Ok(path.into())
    }

    fn remove_file(&self, _: &Path) -> libwild::error::Result {
        Ok(())
    }

    fn rename_file(&self, _: &Path, _: &Path) -> libwild::error::Result {
        Err(io::Error::from(ErrorKind::NotFound).into())
    }

    fn create_output(
        &self,
        _: Arc<Path>,
        options: OutputOptions,
    ) -> libwild::error::Result<Output> {
        Ok(Output { bytes: vec![0; options.size as usize], written: self.written.clone() })
    }

    fn write_auxiliary(&self, _: &Path, _: &[u8]) -> libwild::error::Result {
        Err(io::Error::from(ErrorKind::Unsupported).into())
    }
}

impl InputFileData for Input {
    fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl OutputFileData for Output {
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    fn finish(self) -> libwild::error::Result {
        self.written.get_or_init(|| self.bytes);
        Ok(())
    }
}
