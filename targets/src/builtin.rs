//! The targets that come with the compiler.

use crate::Target;
use rust_embed::RustEmbed;

#[derive(RustEmbed)]
#[folder = "."]
#[include = "*.toml"]
#[include = "*.tine"]
#[exclude = "Cargo.toml"]
#[exclude = "tests/*"]
struct Files;

#[derive(RustEmbed)]
#[folder = "../linker-scripts"]
#[include = "*.ld"]
struct LinkerScripts;

fn text(file: rust_embed::EmbeddedFile) -> String {
    String::from_utf8_lossy(&file.data).into_owned()
}

pub(crate) fn file(path: &str) -> Option<String> {
    Files::get(path).map(text)
}

pub(crate) fn linker_script(path: &str) -> Option<String> {
    LinkerScripts::get(path).map(text)
}

/// In alphabetical order.
pub fn names() -> Vec<String> {
    let mut names: Vec<String> =
        Files::iter().filter_map(|path| path.strip_suffix(".toml").map(String::from)).collect();
    names.sort();
    names
}

pub fn list() -> Vec<Target> {
    names().iter().filter_map(|name| builtin(name)).collect()
}

pub fn builtin(name: &str) -> Option<Target> {
    let text = file(&format!("{name}.toml")).filter(|_| !name.contains(['/', '\\']))?;
    Some(Target::parse(&text, None).unwrap_or_else(|error| panic!("{name}.toml: {error}")))
}

/// `None` on a machine that Tine has no target for.
pub fn host() -> Option<Target> {
    builtin(&format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS))
}
