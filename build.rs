//! Links `tine` at a fixed address. Relocating its tables would take a quarter of its start-up.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|env| env == "gnu") {
        println!("cargo::rustc-link-arg-bin=tine=-no-pie");
    }
}
