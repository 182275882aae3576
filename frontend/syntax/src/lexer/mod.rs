//! Splits text into tokens. Comments and spacing are the gaps between them.

mod brackets;
mod number;
mod string;

pub(crate) use number::{float_text, int_value};

use crate::Kind;
use crate::report::Report;
use std::ops::Range;
use tine_diagnostic::Code;

/// The spaces and tabs that start a line.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Indent {
    pub start: u32,
    pub len: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub starts_line: bool,
    pub start: u32,
    pub end: u32,
    /// Of the line that it stands on.
    pub indent: Indent,
    /// For an opening bracket or quote, the index of its closer, or 0 if there is none. For a
    /// `StrText`, its index in `Lexed::texts`. For a `Char`, its code point.
    pub link: u32,
}

impl Token {
    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(crate) struct Lexed {
    /// The last is a `FileEnd`.
    pub tokens: Vec<Token>,
    /// What each piece of a string stands for.
    pub texts: Vec<Vec<u8>>,
}

struct Lexer<'a, 'm> {
    text: &'a str,
    at: usize,
    tokens: Vec<Token>,
    texts: Vec<Vec<u8>>,
    report: &'a mut Report<'m>,
    indent: Indent,
    starts_line: bool,
    /// The search for a hole's end failed here, so no string before this offset searches again.
    no_holes_before: usize,
}

const BYTE_ORDER_MARK: char = '\u{feff}';

pub(crate) fn lex(text: &str, report: &mut Report) -> Lexed {
    let mut lexer = Lexer {
        text,
        at: if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 },
        tokens: Vec::with_capacity(text.len() / 3),
        texts: vec![],
        report,
        indent: Indent::default(),
        starts_line: true,
        no_holes_before: 0,
    };
    lexer.start_line();
    while lexer.skip_trivia() {
        lexer.token();
    }
    (lexer.starts_line, lexer.indent) = (true, Indent::default());
    lexer.push(Kind::FileEnd, text.len());
    brackets::pair(&mut lexer.tokens);
    Lexed { tokens: lexer.tokens, texts: lexer.texts }
}

/// The kind and the length of the first comment or run of spacing in a gap between tokens.
pub(crate) fn trivia(gap: &str) -> (Kind, usize) {
    if let Some(comment) = gap.strip_prefix("/*") {
        return (Kind::Comment, comment.find("*/").map_or(gap.len(), |end| end + 4));
    }
    if gap.starts_with(['/', '#']) {
        let line = gap.split('\n').next().unwrap_or(gap).trim_end_matches('\r');
        let is_doc = line.starts_with("///") && !line.starts_with("////");
        return (if is_doc { Kind::DocComment } else { Kind::Comment }, line.len());
    }
    (Kind::Whitespace, gap.find(['/', '#']).unwrap_or(gap.len()))
}

impl Lexer<'_, '_> {
    /// The byte `ahead` of the cursor, or a newline past the end.
    #[inline]
    fn byte(&self, ahead: usize) -> u8 {
        let bytes = self.text.as_bytes();
        if self.at + ahead < bytes.len() { bytes[self.at + ahead] } else { b'\n' }
    }

    fn push(&mut self, kind: Kind, start: usize) {
        self.push_linked(kind, start, 0);
    }

    fn push_linked(&mut self, kind: Kind, start: usize, link: u32) {
        let (starts_line, indent) = (self.starts_line, self.indent);
        let (start, end) = (start as u32, self.at as u32);
        self.tokens.push(Token { kind, starts_line, start, end, indent, link });
        self.starts_line = false;
    }

    fn skip_spaces(&mut self) {
        while matches!(self.byte(0), b' ' | b'\t') {
            self.at += 1;
        }
    }

    fn start_line(&mut self) {
        let start = self.at;
        self.skip_spaces();
        self.indent = Indent { start: start as u32, len: (self.at - start) as u32 };
        self.starts_line = true;
    }

    /// Whether a token follows.
    fn skip_trivia(&mut self) -> bool {
        while self.at < self.text.len() {
            match self.byte(0) {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.start_line();
                }
                b'/' if self.byte(1) == b'/' => self.at += trivia(&self.text[self.at..]).1,
                b'/' if self.byte(1) == b'*' => self.block_comment(),
                b'#' => self.hash_comment(),
                _ => return true,
            }
        }
        false
    }

    fn hash_comment(&mut self) {
        let (start, next) = (self.at, self.byte(1));
        self.at += trivia(&self.text[start..]).1;
        let (code, hash) = (Code::ForeignSpelling, start..start + 1);
        if next == b'[' {
            self.report.error(code, start..self.at, "an attribute isn't written with `#[...]`").hint(
                "write `@inline` on the line before a definition, and `derive Eq, Show` after a type",
            );
        } else {
            let is_prose = next.is_ascii_whitespace();
            self.report.error(code, hash, "a comment starts with `//`").replace("//", is_prose);
        }
    }

    fn block_comment(&mut self) {
        let start = self.at;
        self.at += trivia(&self.text[start..]).1;
        let comment = &self.text[start..self.at];
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\r']);
        let ends_line = rest.is_empty() || rest.starts_with('\n');
        let error = self
            .report
            .error(Code::ForeignSpelling, start..start + 2, "Tine has no `/* */` comments")
            .hint("start each line of the comment with `//`");
        if let Some(inside) = comment[2..].strip_suffix("*/").filter(|_| ends_line) {
            let lines = format!("//{}", inside.trim_end().replace('\n', "\n//"));
            error.fix("write `//` comments", true, &[(start..self.at, &lines)]);
        }
    }

    fn token(&mut self) {
        let start = self.at;
        match self.byte(0) {
            b'"' => self.string(),
            b'b' if self.byte(1) == b'"' => self.string(),
            b'\'' => self.character(),
            b'0'..=b'9' => self.number(),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(),
            _ => match self.symbol() {
                Some(kind) => self.push(kind, start),
                None if self.text[start..].starts_with(char::is_alphabetic) => self.word(),
                None => self.unknown(),
            },
        }
    }

    fn skip_word(&mut self) {
        loop {
            match self.byte(0) {
                b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => self.at += 1,
                0x80.. => match self.text[self.at..].chars().next() {
                    Some(letter) if letter.is_alphanumeric() => self.at += letter.len_utf8(),
                    _ => return,
                },
                _ => return,
            }
        }
    }

    fn word(&mut self) {
        let start = self.at;
        self.skip_word();
        let word = &self.text[start..self.at];
        self.push(Kind::keyword(word).unwrap_or(Kind::Name), start);
    }

    fn symbol(&mut self) -> Option<Kind> {
        use Kind::*;
        let (kind, len) = match (self.byte(0), self.byte(1), self.byte(2)) {
            (b'(', ..) => (OpenParen, 1),
            (b')', ..) => (CloseParen, 1),
            (b'[', ..) => (OpenBracket, 1),
            (b']', ..) => (CloseBracket, 1),
            (b'{', ..) => (OpenBrace, 1),
            (b'}', ..) => (CloseBrace, 1),
            (b',', ..) => (Comma, 1),
            (b';', ..) => (Semicolon, 1),
            (b'@', ..) => (At, 1),
            (b'?', ..) => (Question, 1),
            (b'~', ..) => (Tilde, 1),
            (b':', b':', next) => return Some(self.double_colon(next)),
            (b':', b'=', _) => (ColonEq, 2),
            (b':', ..) => (Colon, 1),
            (b'.', b'.', b'=') => (DotDotEq, 3),
            (b'.', b'.', b'.') => (Ellipsis, 3),
            (b'.', b'.', _) => (DotDot, 2),
            (b'.', ..) => (Dot, 1),
            (b'=', b'=', b'=') => return Some(self.triple_equals(EqEq)),
            (b'=', b'=', _) => (EqEq, 2),
            (b'=', b'>', _) => (FatArrow, 2),
            (b'=', ..) => (Eq, 1),
            (b'!', b'=', b'=') => return Some(self.triple_equals(BangEq)),
            (b'!', b'=', _) => (BangEq, 2),
            (b'!', ..) => (Bang, 1),
            (b'<', b'<', b'=') => (ShlEq, 3),
            (b'<', b'<', _) => (Shl, 2),
            (b'<', b'=', _) => (LessEq, 2),
            (b'<', ..) => (Less, 1),
            (b'>', b'>', b'=') => (ShrEq, 3),
            (b'>', b'>', _) => (Shr, 2),
            (b'>', b'=', _) => (GreaterEq, 2),
            (b'>', ..) => (Greater, 1),
            (b'+', b'%', b'=') => (PlusWrapEq, 3),
            (b'+', b'%', _) => (PlusWrap, 2),
            (b'+', b'=', _) => (PlusEq, 2),
            (b'+', b'+', _) => (PlusPlus, 2),
            (b'+', ..) => (Plus, 1),
            (b'-', b'%', b'=') => (MinusWrapEq, 3),
            (b'-', b'%', _) => (MinusWrap, 2),
            (b'-', b'=', _) => (MinusEq, 2),
            (b'-', b'>', _) => (Arrow, 2),
            (b'-', ..) => (Minus, 1),
            (b'*', b'%', b'=') => (StarWrapEq, 3),
            (b'*', b'%', _) => (StarWrap, 2),
            (b'*', b'=', _) => (StarEq, 2),
            (b'*', b'*', _) => (StarStar, 2),
            (b'*', ..) => (Star, 1),
            (b'/', b'=', _) => (SlashEq, 2),
            (b'/', ..) => (Slash, 1),
            (b'%', b'=', _) => (PercentEq, 2),
            (b'%', ..) => (Percent, 1),
            (b'&', b'&', _) => (AmpAmp, 2),
            (b'&', b'=', _) => (AmpEq, 2),
            (b'&', ..) => (Amp, 1),
            (b'|', b'|', _) => (BarBar, 2),
            (b'|', b'>', _) => (Pipe, 2),
            (b'|', b'=', _) => (BarEq, 2),
            (b'|', ..) => (Bar, 1),
            (b'^', b'=', _) => (CaretEq, 2),
            (b'^', ..) => (Caret, 1),
            _ => return None,
        };
        self.at += len;
        Some(kind)
    }

    fn double_colon(&mut self, next: u8) -> Kind {
        let bytes = self.at..self.at + 2;
        self.at += 2;
        if next == b'<' {
            self.report
                .error(Code::ForeignSpelling, bytes, "type arguments aren't written `::<T>`")
                .hint("put them in square brackets: `size_of[U32]()`");
            return Kind::BadToken;
        }
        let message = "names are joined with `.`, not `::`";
        self.report.error(Code::ForeignSpelling, bytes, message).replace(".", true);
        Kind::Dot
    }

    fn triple_equals(&mut self, meant: Kind) -> Kind {
        let bytes = self.at..self.at + 3;
        self.at += 3;
        let message = format!("Tine has no `{}`", &self.text[bytes.clone()]);
        let spelling = meant.spelling().unwrap_or_default();
        self.report.error(Code::ForeignSpelling, bytes, message).replace(spelling, true);
        meant
    }

    fn unknown(&mut self) {
        let start = self.at;
        let Some(found) = self.text[start..].chars().next() else { return };
        self.at += found.len_utf8();
        let follows_one = matches!(
            self.tokens.last(),
            Some(last) if last.kind == Kind::BadToken && last.indent.start == self.indent.start
        );
        if !follows_one {
            let hint = match found {
                '`' | '\u{201c}' | '\u{201d}' => "a string is written between plain `\"` quotes",
                '\\' => "lines join inside brackets and after an operator, with no `\\`",
                _ if found.is_whitespace() => "use an ordinary space",
                _ => "it may stand only in a string or a comment",
            };
            let shown = found.escape_debug();
            let message = format!("`{shown}` (U+{:04X}) has no meaning here", found as u32);
            self.report.error(Code::UnknownCharacter, start..self.at, message).hint(hint);
        }
        self.push(Kind::BadToken, start);
    }
}
