//! `tine gpu`: SPIR-V on Mesa's CPU driver against values computed here, and PTX through `ptxas`.

mod agreement;
mod data;
mod hashes;
mod host;
mod language;
mod numbers;
mod ptx;
mod races;
mod refusals;
mod traps;
mod vulkan;
