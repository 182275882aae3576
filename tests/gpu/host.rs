//! A host program that knows nothing of Tine but the JSON that `tine gpu` writes.

use crate::vulkan::{Device, Dispatch};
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

fn texts(value: &Value) -> Vec<&str> {
    value.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect()
}

pub struct Host {
    pub description: Value,
    spirv: Vec<u8>,
    device: Device,
}

impl Host {
    pub fn load(file: &str) -> Host {
        let Emitted { path, description, _folder } = emit(file, &["--emit", "spirv"]);
        let target = &description["target"];
        let environment = format!("vulkan{}", target["vulkan"].as_str().unwrap());
        succeed(
            Command::new("spirv-val").args(["--target-env", &environment]).arg(&path),
            "`spirv-tools`",
        );
        let device = Device::open(&texts(&target["features"]), &texts(&target["properties"]));
        Host { spirv: std::fs::read(path).unwrap(), description, device }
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
        self.launch_with(name, arguments, true)
    }

    pub fn launch_with(
        &self,
        name: &str,
        arguments: &[Vec<u8>],
        prepares: bool,
    ) -> Result<Vec<u8>, String> {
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
        let offset = number(&launch["dispatch_offset"]) as u64;
        let dispatches = match prepares {
            true => {
                vec![Dispatch::OneGroup(prepare), Dispatch::Indirect { entry, binding, offset }]
            }
            false => vec![Dispatch::OneGroup(entry)],
        };
        self.device.run(&self.spirv, &dispatches, &mut buffers);
        if prepares {
            self.verdict(&buffers[binding])?;
        }
        Ok(buffers.pop().unwrap())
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
