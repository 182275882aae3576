//! Calling C: `extern`, `tine.toml` and `tine bind`. `tests/abi` has the calling convention.

#[path = "../common/mod.rs"]
mod common;

mod bind;
mod calls;
mod manifest;

use common::{Folder, root};

/// The tiers that find C's symbols in different ways.
const TIERS: [&[&str]; 3] = [&[], &["--interp"], &["--native"]];

/// A copy of a folder of the repository.
fn copy_of(source: &str) -> Folder {
    let folder = Folder::new();
    let mut copy = folder.command("cp");
    common::run(copy.arg("-R").arg(root().join(source).join(".")).arg("."), b"").prints("");
    folder
}

fn text_of(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}
