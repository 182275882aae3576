//! `tine gpu`: SPIR-V on Mesa's CPU driver against values computed here, and PTX through `ptxas`.

mod agreement;
mod atomics;
mod behaviour;
mod data;
mod examples;
mod groups;
mod groups_on_cpu;
mod hashes;
mod hoisting;
mod host;
mod hosts_in_docs;
mod instructions;
mod language;
mod numbers;
mod ptx;
mod races;
mod refusals;
mod spirv;
mod traps;
mod vulkan;

use spirv as device;
