//! Identifiers and text that mean nothing more in C than they did in the source.

use crate::Dialect;
use rustc_hash::FxHashSet;
use std::fmt::Write;
use std::rc::Rc;

/// Keywords, and the lower-case macros and functions of the headers and compilers in use.
const RESERVED: &str = "alignas alignof asm auto bool break case char complex const constexpr \
    continue default defined do double else enum errno extern false far float for goto i386 if inline \
    int interface linux long math_errhandling mc68000 memcpy memmove memset mips near noreturn nullptr \
    offsetof pixel register restrict return short signed sizeof sparc static static_assert struct sun \
    switch thread_local true typedef typeof typeof_unqual union unix unsigned vector void volatile while";

/// What the names that a body may call start with, besides those of the module.
const HELPERS: [&str; 4] = ["tine_", "atomic_", "memory_order", "as_"];

/// C promises that this many characters of a name count.
const LONGEST: usize = 56;

#[derive(Default)]
pub struct Scope {
    /// The file's functions and globals, which a variable mustn't hide.
    outer: Rc<FxHashSet<String>>,
    taken: FxHashSet<String>,
}

impl Scope {
    pub fn inside(outer: Rc<FxHashSet<String>>) -> Scope {
        Scope { outer, ..Scope::default() }
    }

    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.into());
    }

    /// `wanted`, or that with a number after it.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted.trim_end_matches('_');
        let candidates = (2..).map(|number| format!("{stem}_{number}"));
        let mut candidates = [wanted.to_owned()].into_iter().chain(candidates);
        let is_free = |name: &String| !self.taken.contains(name) && !self.outer.contains(name);
        let name = candidates.find(is_free).expect("numbers go on");
        self.reserve(&name);
        name
    }

    /// For a variable or a member. The GPUs' languages reserve too many words to list, and none of
    /// them ends with `_`.
    pub fn variable(&mut self, wanted: &str, dialect: Dialect) -> String {
        let mut name = words(wanted);
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name.insert(0, 'x');
        }
        // Macros, and the file's types and sites, start with a capital.
        name[..1].make_ascii_lowercase();
        if HELPERS.iter().any(|prefix| name.starts_with(prefix)) {
            name.insert(0, 'x');
        }
        if dialect.is_gpu() || name.ends_with("_t") || RESERVED.split(' ').any(|it| it == name) {
            name.push('_');
        }
        self.fresh(&name)
    }
}

/// The ASCII letters and digits of any text, with one `_` for each gap.
pub fn words(text: &str) -> String {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    name.truncate(LONGEST);
    name.trim_end_matches('_').into()
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.bytes().all(is_word_byte)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// With no trigraph in it, and no escape that could swallow what follows.
pub fn string_literal(bytes: &[u8]) -> String {
    let mut literal = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => literal += "\\n",
            b'"' | b'\\' | b'?' => literal.extend(['\\', byte.into()]),
            b' '..=b'~' => literal.push(byte.into()),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}

/// The identifiers that text of this back end's own mentions, without members' names or strings.
pub fn mentions(text: &str) -> Vec<&str> {
    let (bytes, mut at, mut found) = (text.as_bytes(), 0, vec![]);
    while at < bytes.len() {
        let start = at;
        at += 1;
        if bytes[start] == b'"' {
            while bytes[at] != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            at += 1;
        } else if is_word_byte(bytes[start]) {
            at += bytes[at..].iter().take_while(|&&byte| is_word_byte(byte)).count();
            let before = &text[..start];
            if !bytes[start].is_ascii_digit() && !before.ends_with('.') && !before.ends_with("->") {
                found.push(&text[start..at]);
            }
        }
    }
    found
}
