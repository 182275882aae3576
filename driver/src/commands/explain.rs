//! `tine explain`, which reads the manual's own pages.

use crate::{Error, Result, output};
use rust_embed::RustEmbed;

#[derive(RustEmbed)]
#[folder = "../docs/errors"]
#[include = "*.md"]
struct Pages;

pub fn explain(code: &str) -> Result<()> {
    let code = code.to_uppercase();
    let section = Pages::iter().filter_map(|path| Pages::get(&path)).find_map(|page| {
        let text = format!("\n{}", String::from_utf8_lossy(&page.data));
        text.split("\n## ")
            .find(|section| section.starts_with(&format!("{code}:")))
            .map(String::from)
    });
    let unknown = || {
        Error::Usage(format!("no error or warning has the code `{code}`; a code looks like E0101"))
    };
    let mut text = String::new();
    let mut in_block = false;
    for line in section.ok_or_else(unknown)?.trim_end().lines() {
        if line.starts_with("```") {
            in_block = !in_block;
        } else {
            text += &format!("{}{line}\n", if in_block && !line.is_empty() { "    " } else { "" });
        }
    }
    output::print(text.as_bytes())
}
