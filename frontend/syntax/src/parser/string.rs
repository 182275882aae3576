//! String literals and their format specs.

use super::Parser;
use super::layout::{Context, Lines};
use crate::Kind;
use crate::ast::{Expr, ExprKind, FormatSpec, StrPart, Text};
use tine_diagnostic::{Code, Span};

/// As in Rust.
const MAX_WIDTH: u32 = u16::MAX as u32;

impl Parser<'_, '_> {
    pub(super) fn string(&mut self) -> Expr {
        let start = self.pos;
        let is_bytes = self.text_at(start).starts_with('b');
        self.bump();
        let kind = if is_bytes {
            ExprKind::Bytes(self.piece().unwrap_or_default().to_vec())
        } else {
            let mut parts = vec![];
            loop {
                match self.text_piece() {
                    Some(text) if text.is_empty() => {}
                    Some(text) => parts.push(StrPart::Text(text)),
                    None if self.at(Kind::HoleStart) => parts.push(self.hole()),
                    None => break,
                }
            }
            ExprKind::Str(parts)
        };
        self.eat(Kind::StrEnd);
        self.finish(Kind::StrExpr, start, kind)
    }

    fn piece(&mut self) -> Option<&[u8]> {
        let index = self.token().link as usize;
        self.eat(Kind::StrText).then(|| self.texts[index].as_slice())
    }

    pub(super) fn text_piece(&mut self) -> Option<String> {
        self.piece().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    fn hole(&mut self) -> StrPart {
        let start = self.pos;
        self.bump();
        if matches!(self.peek(), Kind::HoleEnd | Kind::HoleSpec | Kind::OpenBrace) {
            self.fail(Code::BadHole, self.tokens[start].bytes(), "this hole has no value in it")
                .hint(
                    "put the value in the string, as in `\"{total}\"`, or write `\\{` for a brace",
                );
        }
        let context = Context { lines: Lines::Separate, in_index: false, ..self.context };
        let value = self.within(context, Self::expr);
        let spec = if self.at(Kind::HoleSpec) { self.format_spec() } else { None };
        if !self.eat(Kind::HoleEnd) {
            self.expected("the hole's `}`", "a hole holds one expression; write `\\{` for a brace");
        }
        self.node(Kind::Hole, start);
        StrPart::Hole(value, spec)
    }

    fn format_spec(&mut self) -> Option<FormatSpec> {
        let text = &self.text_at(self.pos)[1..];
        self.bump();
        let spec = read_spec(text, self.last_span());
        if spec.is_none() {
            let hint = match text {
                "?" | "#?" => "leave the spec out: every type with `Show` prints without one",
                _ if text.ends_with(['d', 'f', 's']) => "leave the last letter out: `{x:8.3}`",
                _ => {
                    "its parts are, in order: a fill and one of `< ^ >`, `+`, `#`, `0`, a width, \
                      `.` and a precision, and one of `x X b o e c`"
                }
            };
            let message = format!("`{text}` isn't a format spec");
            self.slip(Code::BadHole, self.previous().bytes(), message).hint(hint);
        }
        spec
    }

    /// A string with no holes.
    pub(super) fn plain_text(&mut self, what: &str) -> Text {
        let start = self.pos;
        if !self.at(Kind::StrStart) {
            self.expected(what, "write it between `\"` marks");
            return Text { value: String::new(), span: self.span(start) };
        }
        let string = self.string();
        if string.as_text().is_none() {
            self.slip(Code::BadHole, self.bytes(start), format!("{what} must be plain text"))
                .hint("write `\\{` for a brace");
        }
        Text { value: string.as_text().unwrap_or_default().to_owned(), span: string.span }
    }
}

fn read_spec(mut text: &str, span: Span) -> Option<FormatSpec> {
    let mut letters = text.chars();
    let (fill, align) = match (letters.next(), letters.next()) {
        (Some(fill), Some(align @ ('<' | '^' | '>'))) => {
            text = letters.as_str();
            (fill, Some(align))
        }
        _ => (' ', take(&mut text, "<^>")),
    };
    let plus = take(&mut text, "+").is_some();
    let alternate = take(&mut text, "#").is_some();
    let zero = take(&mut text, "0").is_some();
    let has_width = text.starts_with(|letter: char| letter.is_ascii_digit());
    let width = if has_width { number(&mut text)? } else { 0 };
    let precision = if take(&mut text, ".").is_some() { Some(number(&mut text)?) } else { None };
    let kind = take(&mut text, "xXboec");
    let spec = FormatSpec { fill, align, plus, alternate, zero, width, precision, kind, span };
    text.is_empty().then_some(spec)
}

fn take(text: &mut &str, choices: &str) -> Option<char> {
    let first = text.chars().next().filter(|&first| choices.contains(first))?;
    *text = &text[1..];
    Some(first)
}

fn number(text: &mut &str) -> Option<u32> {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    *text = rest;
    digits.parse().ok().filter(|&value| value <= MAX_WIDTH)
}
