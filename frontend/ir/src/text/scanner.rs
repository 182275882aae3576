//! Reads the words, numbers and strings of the text form. Line ends are only spacing.

use super::{Word, bare_name_len};
use crate::Type;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

impl std::fmt::Display for ParseError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

pub(super) type Parsed<T = ()> = Result<T, ParseError>;

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    /// Never starts with spacing or a comment.
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Scanner<'a> {
        let mut scanner = Scanner { text, rest: text };
        scanner.take(0);
        scanner
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        taken
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        let read = &self.text[..self.text.len() - self.rest.len()];
        Err(ParseError { line: 1 + read.matches('\n').count(), message: message.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.rest.split_whitespace().next() {
            Some(found) => self.error(format!("expected {what}, found `{found}`")),
            None => self.error(format!("expected {what}, found the end")),
        }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek_word(&self) -> &'a str {
        let len = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        &self.rest[..len.unwrap_or(self.rest.len())]
    }

    /// Whether this word or punctuation comes next.
    pub fn sees(&self, token: &str) -> bool {
        let is_word = token.starts_with(|c: char| c.is_ascii_alphabetic());
        if is_word { self.peek_word() == token } else { self.rest.starts_with(token) }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let sees = self.sees(token);
        if sees {
            self.take(token.len());
        }
        sees
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn word(&mut self) -> &'a str {
        self.take(self.peek_word().len())
    }

    pub fn eat_known<W: Word>(&mut self) -> Option<W> {
        W::from_word(self.peek_word()).inspect(|_| _ = self.word())
    }

    /// The number of a `v3`, `l0` or `b1` that comes next.
    pub fn peek_numbered(&self, prefix: char) -> Option<u32> {
        self.peek_word().strip_prefix(prefix)?.parse().ok().filter(|&number| number < u32::MAX)
    }

    pub fn numbered(&mut self, prefix: char) -> Parsed<u32> {
        let Some(number) = self.peek_numbered(prefix) else {
            return self.expected(&format!("`{prefix}` and a number"));
        };
        self.word();
        Ok(number)
    }

    pub fn number<N: TryFrom<i128>>(&mut self) -> Parsed<N> {
        let start = self.clone();
        let sign = if self.eat("-") { "-" } else { "" };
        let digits = self.word();
        let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
        let number = i128::from_str_radix(&format!("{sign}{digits}"), radix).ok();
        number
            .and_then(|number| N::try_from(number).ok())
            .map_or_else(|| start.expected("a number that fits"), Ok)
    }

    /// A scalar's bits. Hexadecimal gives them as they are.
    pub fn scalar(&mut self, ty: Type) -> Parsed<u64> {
        let start = self.clone();
        let bits = match ty {
            _ if self.rest.starts_with("0x") => Some(self.number()?),
            Type::BOOL => self.word().parse::<bool>().ok().map(u64::from),
            Type::F32 | Type::F64 => {
                let len = self.rest.find(|c: char| !c.is_ascii_digit() && !"-+.e".contains(c));
                let text = self.take(len.unwrap_or(self.rest.len()));
                let single = || text.parse::<f32>().ok().map(|float| float.to_bits().into());
                if ty == Type::F32 { single() } else { text.parse().ok().map(f64::to_bits) }
            }
            _ => {
                let number = self.number()?;
                Some(ty.encode(number)).filter(|&bits| ty.decode(bits) == number)
            }
        };
        bits.map_or_else(|| start.expected("a constant of this type"), Ok)
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        if !self.sees("\"") {
            return self.expected("a string");
        }
        let (mut bytes, mut at) = (vec![], 1);
        loop {
            let hex = || u8::from_str_radix(self.rest.get(at + 2..at + 4)?, 16).ok();
            let (byte, len) = match self.rest.as_bytes()[at..] {
                [b'"', ..] => break,
                [b'\\', byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
                [b'\\', b'n', ..] => (Some(b'\n'), 2),
                [b'\\', b'x', ..] => (hex(), 4),
                [] | [b'\\', ..] => (None, 0),
                [byte, ..] => (Some(byte), 1),
            };
            let Some(byte) = byte else {
                return self.error("a string has a bad escape, or no end");
            };
            bytes.push(byte);
            at += len;
        }
        self.take(at + 1);
        Ok(bytes)
    }

    pub fn string(&mut self) -> Parsed<String> {
        String::from_utf8(self.bytes()?).or_else(|_| self.error("this string must be UTF-8"))
    }

    pub fn optional_string(&mut self) -> Parsed<Option<String>> {
        self.sees("\"").then(|| self.string()).transpose()
    }

    pub fn name(&mut self) -> Parsed<String> {
        match bare_name_len(self.rest) {
            0 if self.sees("\"") => self.string(),
            0 => self.expected("a name"),
            len => Ok(self.take(len).into()),
        }
    }

    /// Skips one string, word or character.
    pub fn skip(&mut self) -> Parsed {
        if self.sees("\"") {
            self.bytes()?;
        } else if self.word().is_empty() {
            self.take(self.rest.chars().next().map_or(0, char::len_utf8));
        }
        Ok(())
    }
}
