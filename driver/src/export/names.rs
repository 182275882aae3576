//! Names and text that are safe in C and C++.

use crate::boundary::identifier;
use std::fmt::Write;

/// Keywords of either language, and names that compilers and the C library define as macros.
const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch \
    char class co_await co_return co_yield compl complex concept const const_cast consteval constexpr \
    constinit continue decltype default delete do double dynamic_cast else enum errno explicit export \
    extern false float for friend goto i386 if imaginary inline int linux long mutable namespace new \
    noexcept noreturn not not_eq nullptr offsetof operator or or_eq private protected public register \
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast \
    stderr stdin stdout struct switch template this thread_local throw true try typedef typeid \
    typename typeof typeof_unqual union unix unsigned using virtual void volatile while xor xor_eq";

/// The names of one struct's fields, or of one function's parameters.
pub struct Scope<'a> {
    prefix: &'a str,
    taken: Vec<String>,
}

impl<'a> Scope<'a> {
    pub fn new(prefix: &'a str) -> Scope<'a> {
        Scope { prefix, taken: vec![] }
    }

    /// `wanted`, with underscores after it where it would be a keyword, a macro, a type or a repeat.
    pub fn name(&mut self, wanted: &str) -> String {
        let is_position = wanted.starts_with(|first: char| first.is_ascii_digit());
        let mut name = if is_position { format!("_{wanted}") } else { identifier(wanted) };
        let looks_like_macro = !is_position && !name.contains(|it: char| it.is_ascii_lowercase());
        let is_ours = name.strip_prefix(self.prefix).is_some_and(|rest| rest.starts_with('_'));
        if looks_like_macro
            || is_ours
            || name.starts_with("tine_")
            || name.ends_with("_t")
            || RESERVED.split(' ').any(|it| it == name)
        {
            name.push('_');
        }
        // Both languages keep these for themselves.
        if name
            .strip_prefix('_')
            .is_some_and(|rest| rest.starts_with(|it: char| it == '_' || it.is_ascii_uppercase()))
        {
            name.insert(0, 'x');
        }
        while self.taken.contains(&name) {
            name.push('_');
        }
        self.taken.push(name.clone());
        name
    }
}

/// `Opt[(U8, F32)]` gives `Opt_U8_F32`.
pub fn type_identifier(name: &str) -> String {
    let words =
        name.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty());
    identifier(&words.collect::<Vec<_>>().join("_"))
}

pub fn string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !b"\"\\?".contains(&byte) => literal.push(byte.into()),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}

/// Nothing for no text. The text can neither end the comment nor draw a warning.
pub fn comment(text: &str) -> String {
    let is_shown = |it: &char| {
        !it.is_control() && !matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let safe = |line: &str| {
        let line: String = line.chars().filter(is_shown).collect();
        line.replace("*/", "* /").replace("/*", "/ *").replace("??/", "?? /")
    };
    match &text.trim().lines().map(safe).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [line] => format!("/** {line} */\n"),
        lines => {
            let lines: String = lines
                .iter()
                .map(|line| format!(" * {line}").trim_end().to_owned() + "\n")
                .collect();
            format!("/**\n{lines} */\n")
        }
    }
}
