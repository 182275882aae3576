//! Recursive descent, with layout decided where the grammar knows what it needs.
//!
//! A token that starts a line is hidden behind a `LineEnd` until some rule joins that line. After
//! an error the parser is *failed*: it sees only `FileEnd` and reports nothing, so every rule
//! returns at once, up to the statement, arm or definition that skips ahead and resumes.

mod asm;
mod block;
mod control;
mod decl;
mod expr;
mod function;
mod habits;
mod item;
mod layout;
mod pattern;
mod primary;
mod string;
mod types;

use crate::ast::{Expr, ExprKind, Module, Name};
use crate::lexer::{Indent, Lexed, Token};
use crate::report::{Report, Reported};
use crate::tree::Node;
use crate::{Kind, MAX_DEPTH, MAX_NESTING};
use layout::Context;
use std::ops::Range;
use tine_diagnostic::{Code, Span};

struct Parser<'a, 'm> {
    text: &'a str,
    tokens: &'a [Token],
    texts: &'a [Vec<u8>],
    report: &'a mut Report<'m>,
    /// Kept only when a lossless tree is wanted.
    nodes: Option<Vec<Node>>,
    pos: usize,
    /// The token whose line was last joined to the one before.
    joined: usize,
    context: Context,
    failed: bool,
    nesting: usize,
    /// The depth of the deepest tree finished inside the innermost `nested`.
    depth: usize,
    /// The first `>` of a `>>` has closed a list.
    half_closed: bool,
    definition: item::Progress,
}

pub(crate) fn parse(
    text: &str,
    lexed: &Lexed,
    report: &mut Report,
    want_nodes: bool,
) -> (Module, Option<Vec<Node>>) {
    let mut parser = Parser {
        text,
        tokens: &lexed.tokens,
        texts: &lexed.texts,
        report,
        nodes: want_nodes.then(Vec::new),
        pos: 0,
        joined: 0,
        context: Context::at(Indent::default()),
        failed: false,
        nesting: 0,
        depth: 0,
        half_closed: false,
        definition: item::Progress::default(),
    };
    (parser.module(), parser.nodes)
}

impl<'a> Parser<'a, '_> {
    #[inline]
    fn token(&self) -> &'a Token {
        &self.tokens[self.pos]
    }

    fn token_at(&self, index: usize) -> &'a Token {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    fn previous(&self) -> &'a Token {
        &self.tokens[self.pos.saturating_sub(1)]
    }

    fn text_at(&self, index: usize) -> &'a str {
        &self.text[self.token_at(index).bytes()]
    }

    #[inline]
    fn peek(&self) -> Kind {
        let token = &self.tokens[self.pos];
        if self.failed {
            Kind::FileEnd
        } else if token.starts_line && self.joined != self.pos && !self.brackets_join() {
            Kind::LineEnd
        } else {
            token.kind
        }
    }

    /// The kind of a later token, or `LineEnd` if it starts a line.
    fn ahead(&self, count: usize) -> Kind {
        let token = self.token_at(self.pos + count);
        if token.starts_line { Kind::LineEnd } else { token.kind }
    }

    /// Whether nothing stands between the token at `index` and the one before it.
    fn touches(&self, index: usize) -> bool {
        index > 0 && self.token_at(index - 1).end == self.token_at(index).start
    }

    #[inline]
    fn at(&self, kind: Kind) -> bool {
        self.peek() as u8 == kind as u8
    }

    fn at_word(&self, word: &str) -> bool {
        self.at(Kind::Name) && self.text_at(self.pos) == word
    }

    fn bump(&mut self) {
        if self.pos + 1 < self.tokens.len() {
            self.pos += 1;
        }
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word) && self.eat(Kind::Name)
    }

    fn expect(&mut self, kind: Kind, hint: &str) {
        if !self.eat(kind) {
            self.expected(&format!("`{}`", kind.spelling().unwrap_or_default()), hint);
        }
    }

    /// From the token at `start` to the last one read.
    fn span(&self, start: usize) -> Span {
        let base = self.definition.first;
        Span { start: (start - base) as u32, end: (self.pos - base) as u32 }
    }

    fn last_span(&self) -> Span {
        self.span(self.pos.saturating_sub(1).max(self.definition.first))
    }

    /// The bytes from the token at `start` to the last one read.
    fn bytes(&self, start: usize) -> Range<usize> {
        let start = self.tokens[start].start as usize;
        start..start.max(self.previous().end as usize)
    }

    /// The point after the last token read.
    fn point(&self) -> Range<usize> {
        let end = self.previous().end as usize;
        end..end
    }

    fn node(&mut self, kind: Kind, start: usize) -> Span {
        if let Some(nodes) = &mut self.nodes
            && start < self.pos
        {
            nodes.push(Node { kind, start: start as u32, end: self.pos as u32 });
        }
        self.span(start)
    }

    fn finish(&mut self, node: Kind, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.node(node, start) }
    }

    fn error_expr(&self, start: usize) -> Expr {
        Expr { kind: ExprKind::Error, span: self.span(start) }
    }

    /// Reports a slip that leaves the meaning clear, so parsing goes on.
    fn slip(
        &mut self,
        code: Code,
        bytes: Range<usize>,
        message: impl Into<String>,
    ) -> Reported<'_> {
        if self.failed { Reported(None) } else { self.report.error(code, bytes, message) }
    }

    /// Reports a slip at the next token, and reads it.
    fn slip_over(&mut self, code: Code, message: impl Into<String>) -> Reported<'_> {
        let bytes = self.token().bytes();
        self.bump();
        self.slip(code, bytes, message)
    }

    fn fail(
        &mut self,
        code: Code,
        bytes: Range<usize>,
        message: impl Into<String>,
    ) -> Reported<'_> {
        let reported_already = self.failed || self.token().kind == Kind::BadToken;
        self.failed = true;
        if reported_already { Reported(None) } else { self.report.error(code, bytes, message) }
    }

    fn expected(&mut self, what: &str, hint: &str) {
        let token = self.token();
        let (found, bytes) = match self.peek() {
            _ if token.kind == Kind::FileEnd => ("the end of the file".into(), self.point()),
            Kind::LineEnd => ("the end of the line".into(), self.point()),
            Kind::StrStart => ("a string".into(), token.bytes()),
            kind if kind.is_keyword() => {
                (format!("the keyword `{}`", self.text_at(self.pos)), token.bytes())
            }
            _ => (format!("`{}`", self.text_at(self.pos)), token.bytes()),
        };
        self.fail(Code::UnexpectedToken, bytes, format!("expected {what}, found {found}"))
            .hint(hint);
    }

    /// Reads the next token as a name, whatever it is.
    fn take_name(&mut self) -> Name {
        let text = self.text_at(self.pos).to_owned();
        self.bump();
        Name { text, span: self.last_span() }
    }

    fn name(&mut self, what: &str) -> Name {
        if self.at(Kind::Name) {
            return self.take_name();
        }
        let hint = match self.peek().is_keyword() {
            true => "a keyword can't be a name: choose another",
            false => "a name is a letter or `_`, then letters, digits and `_`",
        };
        self.expected(what, hint);
        Name { text: String::new(), span: self.span(self.pos) }
    }

    /// A name that is used only after a dot, so that a keyword will do.
    fn member_name(&mut self, what: &str) -> Name {
        if self.peek().is_keyword() { self.take_name() } else { self.name(what) }
    }

    fn dotted_name(&mut self, what: &str) -> Vec<Name> {
        let mut names = vec![self.name(what)];
        while self.eat(Kind::Dot) {
            names.push(self.member_name("a name after `.`"));
        }
        names
    }

    /// Every cycle of rules passes through here, which bounds the stack.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        if self.nesting >= MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} levels deep");
            self.fail(Code::NestedTooDeeply, self.token().bytes(), message)
                .hint("move the inner part to a binding or a function");
        }
        let outer = std::mem::take(&mut self.depth);
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        self.deepen();
        self.depth = self.depth.max(outer);
        result
    }

    /// Counts a node that is built around everything read since the innermost `nested` began.
    fn deepen(&mut self) {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("this chain has more than {MAX_DEPTH} links");
            self.fail(Code::NestedTooDeeply, self.previous().bytes(), message)
                .hint("split it over several bindings, or use a table and a loop");
        }
    }
}
