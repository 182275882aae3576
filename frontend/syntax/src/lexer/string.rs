//! Strings, their holes and their escapes, and characters.

use super::Lexer;
use crate::Kind;
use std::ops::Range;
use tine_diagnostic::Code;

/// How deep strings may stand in each other's holes.
const MAX_STRING_NESTING: usize = 16;

/// Why a string couldn't be read.
enum Unclosed {
    Quote,
    /// The offset of the `{`.
    Hole(usize),
}

#[derive(Clone, Copy)]
struct Quote {
    bytes: bool,
    triple: bool,
}

impl Quote {
    fn marks(self) -> &'static str {
        if self.triple { "\"\"\"" } else { "\"" }
    }
}

impl Lexer<'_, '_> {
    pub(super) fn string(&mut self) {
        let start = self.at;
        let before = (self.tokens.len(), self.report.errors.len(), self.starts_line);
        let Err(mut why) = self.quoted(0) else { return };
        if let Unclosed::Hole(_) = why {
            self.no_holes_before = self.at.max(start + 1);
            self.at = start;
            why = self.quoted(0).err().unwrap_or(why);
        }
        self.tokens.truncate(before.0);
        self.report.errors.truncate(before.1);
        self.starts_line = before.2;
        match why {
            Unclosed::Quote => {
                self.report
                    .error(Code::UnclosedText, start..start + 1, "this string is never closed")
                    .hint("end it with `\"`; a string of many lines stands between `\"\"\"` marks");
            }
            Unclosed::Hole(brace) => self
                .report
                .error(Code::BadHole, brace..brace + 1, "this `{` opens a hole that isn't closed")
                .hint("close it with `}` on the same line, or write `\\{` for a brace")
                .replace("\\{", false),
        }
        self.push(Kind::BadToken, start);
    }

    fn quoted(&mut self, depth: usize) -> Result<(), Unclosed> {
        let start = self.at;
        let bytes = self.byte(0) == b'b';
        self.at += usize::from(bytes);
        let quote = Quote { bytes, triple: self.text[self.at..].starts_with("\"\"\"") };
        let has_holes = !bytes && start >= self.no_holes_before;
        self.at += quote.marks().len();
        let opener = self.tokens.len();
        self.push(Kind::StrStart, start);
        let mut pieces = vec![];
        let mut piece = self.at;
        loop {
            let byte = self.byte(0);
            let closes = byte == b'"' && self.text[self.at..].starts_with(quote.marks());
            if closes || (byte == b'{' && has_holes) {
                if piece < self.at {
                    pieces.push(self.tokens.len());
                    self.push(Kind::StrText, piece);
                }
                if closes {
                    break;
                }
                let brace = self.at;
                self.hole(depth).ok_or(Unclosed::Hole(brace))?;
                piece = self.at;
            } else if byte == b'\n' && (!quote.triple || depth > 0 || self.at >= self.text.len()) {
                return Err(Unclosed::Quote);
            } else if byte == b'\\' && self.byte(1) == b'u' && self.byte(2) == b'{' {
                self.at += 3;
            } else if byte == b'\\' && self.byte(1) != b'\n' {
                self.at += 2;
            } else {
                self.at += 1;
            }
        }
        let inside = self.tokens[opener].end as usize..self.at;
        self.at += quote.marks().len();
        self.tokens[opener].link = self.tokens.len() as u32;
        self.push(Kind::StrEnd, inside.end);
        let margin = if quote.triple { margin(&self.text[inside.clone()]) } else { None };
        for index in pieces {
            let text = self.decode(self.tokens[index].bytes(), &inside, margin, quote);
            self.tokens[index].link = self.texts.len() as u32;
            self.texts.push(text);
        }
        Ok(())
    }

    fn hole(&mut self, depth: usize) -> Option<()> {
        self.at += 1;
        self.push(Kind::HoleStart, self.at - 1);
        let mut open = 0usize;
        loop {
            self.skip_spaces();
            let start = self.at;
            match self.byte(0) {
                b'\n' | b'\r' | b'\\' => return None,
                b'}' if open == 0 => {
                    self.at += 1;
                    self.push(Kind::HoleEnd, start);
                    return Some(());
                }
                b':' if open == 0 && !self.at_assignment() => {
                    while !matches!(self.byte(0), b'}' | b'\n') {
                        self.at += 1;
                    }
                    self.push(Kind::HoleSpec, start);
                }
                b'"' | b'b' if self.byte(0) == b'"' || self.byte(1) == b'"' => {
                    (depth < MAX_STRING_NESTING).then_some(())?;
                    self.quoted(depth + 1).ok()?;
                }
                byte => {
                    match byte {
                        b'(' | b'[' | b'{' => open += 1,
                        b')' | b']' | b'}' => open = open.checked_sub(1)?,
                        _ => {}
                    }
                    self.token();
                }
            }
        }
    }

    /// Whether this `:` begins `:=`, and not a spec whose fill is `=`.
    fn at_assignment(&self) -> bool {
        self.byte(1) == b'=' && !matches!(self.byte(2), b'<' | b'^' | b'>')
    }

    /// What one piece of a string stands for. `inside` is all that lies between the quotes.
    fn decode(
        &mut self,
        piece: Range<usize>,
        inside: &Range<usize>,
        margin: Option<usize>,
        quote: Quote,
    ) -> Vec<u8> {
        let mut value = Vec::with_capacity(piece.len());
        let mut offset = piece.start;
        for (number, line) in self.text[piece.clone()].split('\n').enumerate() {
            let (mut start, mut end) = (offset, offset + line.len());
            offset = end + 1;
            if end < piece.end {
                end = start + line.trim_end_matches([' ', '\t', '\r']).len();
            }
            if number > 0 {
                let blanks = line.len() - line.trim_start_matches([' ', '\t']).len();
                let after_opener = number == 1 && piece.start == inside.start;
                let before_closer = start + blanks == inside.end;
                if margin.is_some() && before_closer {
                    break;
                }
                if !(margin.is_some() && after_opener) {
                    value.push(b'\n');
                }
                start = end.min(start + blanks.min(margin.unwrap_or(0)));
            }
            self.unescape(start..end, quote.bytes, &mut value);
        }
        value
    }

    fn unescape(&mut self, mut range: Range<usize>, bytes: bool, value: &mut Vec<u8>) {
        while let Some(plain) = self.text[range.clone()].find('\\') {
            let start = range.start + plain;
            value.extend_from_slice(&self.text.as_bytes()[range.start..start]);
            let (meaning, len) = escape(&self.text[start..range.end]);
            range.start = start + len;
            let is_byte = self.text[start..].starts_with("\\x");
            match meaning {
                Some(meaning) if is_byte && bytes => value.push(meaning as u8),
                Some(meaning) if is_byte && !meaning.is_ascii() => self
                    .report
                    .error(Code::BadEscape, start..range.start, "a string holds UTF-8, not bytes")
                    .hint("write `\\u{...}` for a character, or `b\"...\"` for bytes")
                    .replace(&format!("\\u{{{:x}}}", meaning as u32), false),
                Some(meaning) => {
                    value.extend_from_slice(meaning.encode_utf8(&mut [0; 4]).as_bytes())
                }
                None => self.bad_escape(start..range.start),
            }
        }
        value.extend_from_slice(&self.text.as_bytes()[range]);
    }

    fn bad_escape(&mut self, bytes: Range<usize>) {
        let message = format!("`{}` isn't an escape", &self.text[bytes.clone()]);
        self.report
            .error(Code::BadEscape, bytes, message)
            .hint(r#"the escapes are `\n \r \t \0 \\ \" \' \{`, `\x7F` and `\u{1F600}`"#);
    }

    pub(super) fn character(&mut self) {
        let start = self.at;
        self.at += 1;
        while !matches!(self.byte(0), b'\'' | b'\n') {
            self.at += if self.byte(0) == b'\\' && self.byte(1) != b'\n' { 2 } else { 1 };
        }
        if self.byte(0) == b'\n' {
            self.report
                .error(Code::UnclosedText, start..start + 1, "this character is never closed")
                .hint("write one character between two `'` marks; Tine has no lifetimes or labels");
            return self.push(Kind::BadToken, start);
        }
        let inside = &self.text[start + 1..self.at];
        self.at += 1;
        let (meaning, len) = match inside.chars().next() {
            Some('\\') => escape(inside),
            first => (first, first.map_or(1, char::len_utf8)),
        };
        match meaning {
            _ if len != inside.len() => {
                let certain = !inside.is_empty() && !inside.contains(['"', '{', '&', '>']);
                let message = "`'` marks hold exactly one character; a string takes `\"`";
                self.report
                    .error(Code::ForeignSpelling, start..self.at, message)
                    .replace(&format!("\"{inside}\""), certain);
            }
            Some(meaning) => return self.push_linked(Kind::Char, start, meaning as u32),
            None => self.bad_escape(start + 1..self.at - 1),
        }
        self.push(Kind::BadToken, start);
    }
}

/// If a `"""` ends its line: the indentation that its lines and the closing marks share.
fn margin(inside: &str) -> Option<usize> {
    let (first, rest) = inside.split_once('\n')?;
    first.trim_ascii().is_empty().then_some(())?;
    let blanks = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut lines = rest.rsplit('\n');
    let last = blanks(lines.next()?);
    Some(lines.filter(|line| !line.trim_ascii().is_empty()).map(blanks).fold(last, usize::min))
}

/// The meaning and the length of the escape that `text` starts with.
fn escape(text: &str) -> (Option<char>, usize) {
    let hex = |digits: &str| {
        digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(())?;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    };
    let Some(letter) = text[1..].chars().next() else { return (None, 1) };
    let meaning = match letter {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        '\\' | '"' | '\'' | '{' | '}' => letter,
        'x' => return text.get(2..4).and_then(hex).map_or((None, 2), |byte| (Some(byte), 4)),
        'u' if text[2..].starts_with('{') => {
            return match text.bytes().take(12).position(|byte| byte == b'}') {
                Some(close) => (hex(&text[3..close]), close + 1),
                None => (None, 2),
            };
        }
        _ => return (None, 1 + letter.len_utf8()),
    };
    (Some(meaning), 2)
}
