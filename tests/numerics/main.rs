//! The float library and the software arithmetic, against Rust, the processor and the C library.
//! `TINE_NUMERICS_SCALE=N` runs N times as many seeded cases.

mod builtins;
mod cases;
mod expectations;
mod maths;
mod programs;
mod soft;
mod text;

use std::process::Command;

#[test]
fn constants_are_what_their_script_derives() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/derive_float_constants.py");
    programs::succeed(Command::new("python3").args([script, "--check"]));
}
