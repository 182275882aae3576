//! SPIR-V, validated and then loaded on Vulkan.

use crate::host::{Dispatch, Emitted, succeed, texts};
use crate::vulkan;
use std::process::Command;

pub struct Device {
    spirv: Vec<u8>,
    device: vulkan::Device,
}

impl Device {
    pub const FORM: &str = "spirv";

    pub fn load(Emitted { path, description, .. }: &Emitted) -> Device {
        let target = &description["target"];
        let environment = format!("vulkan{}", target["vulkan"].as_str().unwrap());
        succeed(
            Command::new("spirv-val").args(["--target-env", &environment]).arg(path),
            "`spirv-tools`",
        );
        let (features, properties) = (texts(&target["features"]), texts(&target["properties"]));
        let device = vulkan::Device::open(&features, &properties);
        Device { spirv: std::fs::read(path).unwrap(), device }
    }

    pub fn run(&self, dispatches: &[Dispatch], buffers: &mut [Vec<u8>]) {
        self.device.run(&self.spirv, dispatches, buffers);
    }
}
