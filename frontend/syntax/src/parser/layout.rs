//! Indentation, joined lines, brackets, and skipping ahead after an error.

use super::Parser;
use crate::Kind;
use crate::lexer::Indent;
use std::cmp::Ordering;
use tine_diagnostic::Code;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lines {
    /// A line's end ends the expression.
    Separate,
    Joined,
    /// Inside a bracket that is never closed: only deeper lines join.
    Unclosed,
}

#[derive(Clone, Copy)]
pub(super) struct Context {
    /// Of the line that the statement, arm or definition starts on.
    pub anchor: Indent,
    pub lines: Lines,
    /// Whether a `match` or a `catch` inside the same brackets could take an arm.
    pub wants_arms: bool,
    /// Whether a `,` or a closer may end a block.
    pub in_brackets: bool,
    /// Whether this may turn out to be a type's argument.
    pub in_index: bool,
}

impl Context {
    pub fn at(anchor: Indent) -> Context {
        let lines = Lines::Separate;
        Context { anchor, lines, wants_arms: false, in_brackets: false, in_index: false }
    }
}

impl Parser<'_, '_> {
    /// How the next token's line is indented against `other`: `None` if neither's spaces and tabs
    /// begin the other's.
    pub(super) fn compare(&self, other: Indent) -> Option<Ordering> {
        let own = self.token().indent;
        let shared = own.len.min(other.len) as usize;
        let prefix = |indent: Indent| &self.text.as_bytes()[indent.start as usize..][..shared];
        (prefix(own) == prefix(other)).then(|| own.len.cmp(&other.len))
    }

    pub(super) fn deeper_than(&self, other: Indent) -> bool {
        self.compare(other).is_none_or(Ordering::is_gt)
    }

    pub(super) fn as_deep_as(&self, other: Indent) -> bool {
        self.token().kind != Kind::FileEnd && self.compare(other).is_none_or(Ordering::is_ge)
    }

    /// Reports, once a definition, a line that can't be compared with `other`.
    pub(super) fn check_comparable(&mut self, other: Indent) {
        if self.compare(other).is_none() && !std::mem::replace(&mut self.definition.mixed, true) {
            self.definition.incomplete = true;
            let Indent { start, len } = self.token().indent;
            let message = "this indentation can't be compared with the enclosing line's, \
                           because they mix tabs and spaces differently";
            self.slip(Code::MixedIndentation, start as usize..(start + len) as usize, message)
                .hint("indent with spaces alone, or with tabs alone");
        }
    }

    pub(super) fn brackets_join(&self) -> bool {
        match self.context.lines {
            Lines::Separate => false,
            _ if self.context.wants_arms && self.token().kind == Kind::Bar => false,
            Lines::Joined => true,
            Lines::Unclosed => self.deeper_than(self.context.anchor),
        }
    }

    pub(super) fn join(&mut self) {
        self.joined = self.pos;
    }

    /// Joins the next line if it is deeper than the statement's first.
    pub(super) fn join_deeper(&mut self) {
        if self.at(Kind::LineEnd) && self.deeper_than(self.context.anchor) {
            self.join();
        }
    }

    /// Whether `kind` is next, on this line or first on one no shallower than `floor`.
    pub(super) fn at_or_below(&mut self, kind: Kind, floor: Indent) -> bool {
        if self.token().kind == kind && self.at(Kind::LineEnd) && self.as_deep_as(floor) {
            self.check_comparable(floor);
            self.join();
        }
        self.at(kind)
    }

    /// Whether `kind` is next, on this line or first on one that continues the statement.
    pub(super) fn continues_with(&mut self, kind: Kind) -> bool {
        self.at_or_below(kind, self.context.anchor)
    }

    pub(super) fn continues_with_word(&mut self, word: &str) -> bool {
        self.text_at(self.pos) == word && self.continues_with(Kind::Name)
    }

    pub(super) fn within<T>(&mut self, context: Context, rule: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = rule(self);
        self.context = outer;
        result
    }

    /// Reads the opener that is next, then `rule`, then the closer.
    pub(super) fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.pos;
        let lines = if self.token().link == 0 { Lines::Unclosed } else { Lines::Joined };
        let outer = self.context;
        self.context = Context { lines, wants_arms: false, in_brackets: true, ..outer };
        self.bump();
        let result = rule(self);
        self.close(start);
        self.context = outer;
        self.node(Kind::List, start);
        result
    }

    pub(super) fn close(&mut self, opener: usize) {
        let token = &self.tokens[opener];
        let Some(closer) = token.kind.closer() else { return };
        if self.eat(closer) {
            return;
        }
        let (open, close) = (self.text_at(opener), closer.spelling().unwrap_or_default());
        if token.link == 0 && (self.at(Kind::LineEnd) || self.peek().is_closer()) {
            let point = self.point();
            self.fail(
                Code::UnclosedBracket,
                token.bytes(),
                format!("this `{open}` is never closed"),
            )
            .fix(&format!("close it with `{close}`"), false, &[(point, close)]);
        } else {
            let hint = format!("separate items with `,`, and end them with `{close}`");
            self.expected(&format!("`,` or `{close}`"), &hint);
        }
    }

    /// Items between the opener that is next and its closer.
    pub(super) fn list<T>(&mut self, item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.bracketed(|parser| parser.items(vec![], item))
    }

    /// Adds to `items`, up to a closer.
    pub(super) fn items<T>(
        &mut self,
        mut items: Vec<T>,
        mut item: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        let at_end = |parser: &Self| {
            parser.peek().is_closer() || matches!(parser.peek(), Kind::LineEnd | Kind::FileEnd)
        };
        while !at_end(self) {
            if !items.is_empty() && (!self.separator() || at_end(self)) {
                break;
            }
            // Most lists are short, and memory is most of what parsing costs.
            if items.capacity() == 0 {
                items.reserve_exact(2);
            }
            items.push(item(self));
        }
        items
    }

    fn separator(&mut self) -> bool {
        if self.eat(Kind::Comma) {
            return true;
        }
        let token = self.token();
        let starts_item = token.kind == Kind::Name || self.at_literal();
        if token.starts_line && starts_item && self.context.lines == Lines::Joined {
            self.slip(Code::MissingToken, self.point(), "a `,` is missing").replace(",", true);
            return true;
        }
        false
    }

    /// The index after the token at `index`, or after the whole group or string that it opens.
    pub(super) fn after_group(&self, index: usize) -> usize {
        let token = self.token_at(index);
        let opens = token.kind.closer().is_some() || token.kind == Kind::StrStart;
        if opens && token.link != 0 { token.link as usize + 1 } else { index + 1 }
    }

    /// Ends the failed state. Skips past the token at `start`, past every bracket opened since, and
    /// up to the first token for which `resumes` holds.
    pub(super) fn recover(&mut self, start: usize, resumes: impl Fn(&Self) -> bool) {
        let from = self.pos;
        let mut index = start;
        while index < from.max(start + 1) {
            index = self.after_group(index);
        }
        self.pos = index.min(self.tokens.len() - 1);
        while self.token().kind != Kind::FileEnd && !resumes(self) {
            self.pos = self.after_group(self.pos);
        }
        self.node(Kind::Error, from);
        (self.failed, self.half_closed, self.depth) = (false, false, 0);
        self.definition.incomplete = true;
    }

    /// Skips to the next statement or arm at `indent`, or to the end of the enclosing brackets.
    pub(super) fn recover_line(&mut self, start: usize, indent: Indent, next_is_arm: bool) {
        self.recover(start, |parser| {
            let token = parser.token();
            if token.kind.is_closer() {
                return parser.context.in_brackets;
            }
            let continues = matches!(token.kind, Kind::Else | Kind::Then | Kind::Dot | Kind::Pipe)
                || (token.kind == Kind::Bar && !next_is_arm);
            token.starts_line
                && match parser.compare(indent) {
                    Some(Ordering::Less) => true,
                    Some(Ordering::Equal) => !continues,
                    _ => false,
                }
        });
    }
}
