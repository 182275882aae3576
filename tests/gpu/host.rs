//! A host program that knows nothing of Tine but the JSON that `tine gpu` writes.

use crate::device::Device;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// What `tine gpu` wrote.
pub struct Emitted {
    pub path: PathBuf,
    pub description: Value,
    _folder: TempDir,
}

pub fn succeed(command: &mut Command, package: &str) {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; it is in {package}"));
    let said = [output.stdout, output.stderr].concat();
    assert!(
        output.status.success() && said.is_empty(),
        "{command:?}:\n{}",
        String::from_utf8_lossy(&said)
    );
}

/// `file` starts at the repository's root.
pub fn emit(file: &str, flags: &[&str]) -> Emitted {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("kernels");
    let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
    tine.args(["gpu", "--no-cache"]).arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(file));
    succeed(tine.args(flags).arg("-o").arg(&path), "this repository");
    let description =
        serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
    Emitted { path, description, _folder: folder }
}

pub fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number")) as usize
}

pub fn texts(value: &Value) -> Vec<&str> {
    value.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect()
}

/// Which entry points a launch dispatches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// `prepare`, and then `quick` or `run` as that decides.
    Fastest,
    /// `prepare`, and then `run`.
    Plain,
    /// Only `quick`, so nothing happens if `prepare` falls back.
    OnlyQuick,
    /// One group of `run`, with no `prepare`.
    Unprepared,
}

/// A shader's entry point, and where its group counts come from.
pub enum Dispatch<'a> {
    OneGroup(&'a str),
    Indirect { entry: &'a str, binding: usize, offset: u64 },
}

/// Each test program has a `Device` of its own, for one form of the kernels.
pub struct Host {
    pub description: Value,
    device: Device,
    _emitted: Emitted,
}

impl Host {
    pub fn load(file: &str) -> Host {
        let emitted = emit(file, &["--emit", Device::FORM]);
        let (description, device) = (emitted.description.clone(), Device::load(&emitted));
        Host { description, device, _emitted: emitted }
    }

    pub fn kernel(&self, name: &str) -> &Value {
        self.description["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap()
    }

    /// Takes each parameter's bytes, and gives those of the last after the launch, or what went wrong.
    pub fn launch(&self, name: &str, arguments: &[Vec<u8>]) -> Result<Vec<u8>, String> {
        Ok(self.launch_with(name, arguments, Route::Fastest)?.pop().unwrap())
    }

    /// Gives the bytes of every slice.
    pub fn launch_with(
        &self,
        name: &str,
        arguments: &[Vec<u8>],
        route: Route,
    ) -> Result<Vec<Vec<u8>>, String> {
        let (kernel, launch) = (self.kernel(name), &self.description["launch"]);
        let parameters = kernel["parameters"].as_array().unwrap();
        assert_eq!(parameters.len(), arguments.len());
        let slices = parameters.iter().filter(|it| it["kind"] == "slice").count();
        let mut buffers = vec![vec![]; slices + 2];
        let mut block = vec![0; number(&kernel["arguments"]["size"])];
        for (parameter, bytes) in parameters.iter().zip(arguments) {
            if parameter["kind"] == "slice" {
                let len = (bytes.len() / number(&parameter["element"]["size"])) as u64;
                block[number(&parameter["length_offset"])..][..8]
                    .copy_from_slice(&len.to_le_bytes());
                buffers[number(&parameter["binding"])] = bytes.clone();
            } else {
                block[number(&parameter["offset"])..][..number(&parameter["type"]["size"])]
                    .copy_from_slice(bytes);
            }
        }
        let binding = number(&launch["binding"]);
        buffers[number(&kernel["arguments"]["binding"])] = block;
        buffers[binding] = vec![0; number(&launch["size"])];

        let (prepare, entry) =
            (kernel["prepare"].as_str().unwrap(), kernel["run"].as_str().unwrap());
        let indirect = |entry, key: &str| Dispatch::Indirect {
            entry,
            binding,
            offset: number(&launch[key]) as u64,
        };
        let mut dispatches = vec![Dispatch::OneGroup(prepare)];
        match (route, kernel["quick"].as_str()) {
            (Route::Unprepared, _) => dispatches = vec![Dispatch::OneGroup(entry)],
            (Route::OnlyQuick, quick) => dispatches.push(indirect(quick.unwrap(), "quick_offset")),
            (Route::Plain, _) | (_, None) => dispatches.push(indirect(entry, "dispatch_offset")),
            (Route::Fastest, Some(quick)) => {
                dispatches
                    .extend([indirect(quick, "quick_offset"), indirect(entry, "fallback_offset")]);
            }
        }
        self.device.run(&dispatches, &mut buffers);
        if route != Route::Unprepared {
            self.verdict(&buffers[binding])?;
        }
        Ok(buffers.split_off(2))
    }

    fn verdict(&self, report: &[u8]) -> Result<(), String> {
        let launch = &self.description["launch"];
        let words = |key: &str| crate::data::values::<u32>(&report[number(&launch[key])..]);
        let status = words("status_offset")[0];
        let statuses = launch["statuses"].as_object().unwrap();
        let status =
            statuses.iter().find(|(_, value)| **value == status).map(|(name, _)| name.as_str());
        let first = words("marks_offset")
            .into_iter()
            .enumerate()
            .filter(|&(_, mark)| mark != 0)
            .max_by_key(|&(_, mark)| mark);
        match (status, first) {
            (Some("ready"), None) => Ok(()),
            (Some("ready") | None, Some((trap, _))) => {
                Err(self.description["traps"][trap]["message"].as_str().unwrap().into())
            }
            (other, _) => Err(other.unwrap_or("not prepared").into()),
        }
    }
}
