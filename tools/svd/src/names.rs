//! Makes vendors' text fit for names and comments, where it can never become code.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use std::collections::HashSet;
use tine_syntax::Kind;

#[derive(Clone, Copy)]
pub enum Case {
    /// `rx_ready`
    Member,
    /// `RxReady`
    Type,
    /// `RX_READY`
    Constant,
}

/// The names taken in one place.
pub struct Scope {
    reserved: &'static [&'static str],
    taken: HashSet<String>,
}

impl Scope {
    pub fn new(reserved: &'static [&'static str]) -> Scope {
        Scope { reserved, taken: HashSet::new() }
    }

    /// A keyword or a reserved name gains `_`, and a second of one name `_2`.
    pub fn add(&mut self, text: &str, case: Case) -> String {
        self.add_exactly(identifier(text, case))
    }

    pub fn add_exactly(&mut self, stem: String) -> String {
        let is_reserved = Kind::keyword(&stem).is_some() || self.reserved.contains(&&*stem);
        let mut name = if is_reserved { format!("{stem}_") } else { stem.clone() };
        let mut count = 1;
        while !self.taken.insert(name.clone()) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        name
    }
}

/// Only ASCII letters and digits survive. What doesn't start with a letter gains an `n`.
pub fn identifier(text: &str, case: Case) -> String {
    let ascii = text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let (name, prefix) = match case {
        Case::Member => (ascii.to_snake_case(), "n"),
        Case::Type => (ascii.to_upper_camel_case(), "N"),
        Case::Constant => (ascii.to_shouty_snake_case(), "N"),
    };
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name
    } else {
        prefix.to_owned() + &name
    }
}

/// One line, with nothing in it that moves a cursor or reorders what is shown.
pub fn plain_text(text: &str) -> String {
    let is_gap = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
            || matches!(c, '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Lines that each start with `start`, such as `  ///`. No text gives no lines.
pub fn comment(start: &str, text: &str) -> String {
    const WIDTH: usize = 100;
    let mut lines: Vec<String> = vec![];
    for word in plain_text(text).split_terminator(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{start} {word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
