//! A release build embeds these folders, so a new file in one must rebuild it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none() {
        println!("cargo::rerun-if-changed=../std");
        println!("cargo::rerun-if-changed=../docs/errors");
    }
}
