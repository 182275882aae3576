//! Number literals.

use super::Lexer;
use crate::Kind;
use tine_diagnostic::Code;

/// The value of an `Int` token's text, if it is well formed and some integer type can hold it.
pub(crate) fn int_value(text: &str) -> Option<i128> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', digits @ ..] => (16, digits),
        [b'0', b'o', digits @ ..] => (8, digits),
        [b'0', b'b', digits @ ..] => (2, digits),
        digits => (10, digits),
    };
    let mut value = None;
    for &digit in digits.iter().filter(|&&digit| digit != b'_') {
        let shifted = value.unwrap_or(0i128).checked_mul(radix.into())?;
        value = Some(shifted.checked_add(char::from(digit).to_digit(radix)?.into())?);
    }
    value
}

pub(crate) fn float_text(text: &str) -> String {
    text.replace('_', "")
}

impl Lexer<'_, '_> {
    fn skip_digits(&mut self) {
        while matches!(self.byte(0), b'0'..=b'9' | b'_') {
            self.at += 1;
        }
    }

    pub(super) fn number(&mut self) {
        let start = self.at;
        let mut kind = Kind::Int;
        // In `pair.0.1`, each number is a field.
        let is_field = self.tokens.last().is_some_and(|last| last.kind == Kind::Dot);
        if self.byte(0) == b'0' && matches!(self.byte(1), b'x' | b'o' | b'b') {
            self.skip_word();
        } else {
            self.skip_digits();
            if !is_field && self.fraction_and_exponent() {
                kind = Kind::Float;
            }
        }
        let digits = start..self.at;
        self.skip_word();
        let text = &self.text[digits.clone()];
        let bare_point = kind == Kind::Int
            && !is_field
            && self.byte(0) == b'.'
            && matches!(self.byte(1), b' ' | b'\r' | b'\n' | b',' | b')' | b']' | b'}');
        if digits.end < self.at {
            let suffix = &self.text[digits.end..self.at];
            self.report
                .error(
                    Code::BadNumber,
                    digits.end..self.at,
                    format!("a number can't end in `{suffix}`"),
                )
                .hint("a literal takes its type from where it is used: `x: U8 = 1`");
        } else if bare_point {
            self.at += 1;
            let message = "a digit must follow the point";
            let mended = format!("{text}.0");
            self.report.error(Code::BadNumber, start..self.at, message).replace(&mended, true);
        } else if kind == Kind::Int && int_value(text).is_none() {
            if text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'_')) {
                self.report
                    .error(Code::BadNumber, digits, "this number is too large for any integer type")
                    .hint("write a float with a point or an exponent: `1e40`");
            } else {
                self.report
                    .error(Code::BadNumber, digits, "this number is malformed or too large")
                    .hint("hexadecimal digits follow `0x`, octal ones `0o`, and binary ones `0b`");
            }
        } else {
            return self.push(kind, start);
        }
        self.push(Kind::BadToken, start);
    }

    fn fraction_and_exponent(&mut self) -> bool {
        let start = self.at;
        if self.byte(0) == b'.' && self.byte(1).is_ascii_digit() {
            self.at += 1;
            self.skip_digits();
        }
        let sign = usize::from(matches!(self.byte(1), b'+' | b'-'));
        if matches!(self.byte(0), b'e' | b'E') && self.byte(1 + sign).is_ascii_digit() {
            self.at += 1 + sign;
            self.skip_digits();
        }
        self.at > start
    }
}
