//! Turns a chip's CMSIS-SVD description into a Tine module of typed registers.
//!
//! `element` follows `derivedFrom`, `read` makes a regular `model` out of what vendors write, and
//! `write` gives that names and prints it.

mod element;
mod model;
mod names;
mod read;
mod write;

use roxmltree::{Document, Node, ParsingOptions};

pub struct Converted {
    pub module: String,
    /// What was left out or changed, in the file's order.
    pub warnings: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

type Result<T> = std::result::Result<T, Problem>;

impl Problem {
    fn at(node: Node, message: impl Into<String>) -> Problem {
        let place = node.document().text_pos_at(node.range().start);
        Problem { line: place.row, column: place.col, message: names::plain_text(&message.into()) }
    }
}

pub fn convert(file: &[u8]) -> Result<Converted> {
    // Bytes of an older encoding occur only in descriptions, where a replacement does no harm.
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options).map_err(|error| Problem {
        line: error.pos().row,
        column: error.pos().col,
        message: names::plain_text(&format!("this is not well-formed XML: {error}")),
    })?;
    let (device, mut warnings) = read::device(document.root_element())?;
    warnings.sort();
    warnings.dedup();
    Ok(Converted { module: write::module(&device), warnings })
}
