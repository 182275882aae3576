//! Braces, colons, semicolons and angle brackets.

use crate::Kind;
use crate::ast::{Arm, Expr, ExprKind, Shape, Type};
use crate::parser::Parser;
use crate::parser::layout::{Context, Lines};
use std::ops::Range;
use tine_diagnostic::Code;

const NO_BRACES: &str = "braces never open a block";
const INDENT: &str = "indent the block, with no braces";

impl Parser<'_, '_> {
    /// Reads a `{`, then `inside`, which says how many statements it found, then the `}`. `opener`
    /// is what belongs in place of the `{`.
    pub(in crate::parser) fn foreign_braces(
        &mut self,
        opener: &str,
        inside: impl FnOnce(&mut Self) -> usize,
    ) {
        let (open, anchor) = (self.pos, self.context.anchor);
        if self.token().link == 0 {
            self.fail(Code::BracesForBlock, self.token().bytes(), NO_BRACES).hint(INDENT);
            return;
        }
        self.bump();
        let indented = self.at_block();
        let context = Context {
            lines: Lines::Separate,
            wants_arms: false,
            in_brackets: true,
            ..self.context
        };
        let count = self.within(context, inside);
        let close = self.pos;
        let bytes = self.tokens[open].bytes();
        if self.failed || self.token().kind != Kind::CloseBrace {
            self.fail(Code::BracesForBlock, bytes, NO_BRACES).hint(INDENT);
            return;
        }
        let lines_up =
            self.token().starts_line && self.compare(anchor).is_some_and(|it| it.is_eq());
        self.bump();
        let one_line = self.tokens[open].indent.start == self.tokens[close].indent.start;
        let follows = matches!(self.tokens[open - 1].kind, Kind::Else | Kind::FatArrow | Kind::Eq);
        let inline = one_line && count == 1 && (follows || !opener.is_empty());
        let certain = (inline || indented && lines_up) && !self.tokens[open].starts_line;
        let edits = [(self.with_space_before(open), opener), (self.closer_bytes(close), "")];
        let touching = inline && self.touches(open + 1);
        self.slip(Code::BracesForBlock, bytes, NO_BRACES).hint(INDENT).fix(
            "remove the braces",
            certain && !touching,
            &edits,
        );
    }

    /// What to remove with a `}`: its whole line, if it is alone there.
    fn closer_bytes(&self, close: usize) -> Range<usize> {
        let token = &self.tokens[close];
        if !token.starts_line {
            return self.with_space_before(close);
        }
        let end = self.with_space_after(close).end;
        match ["\n", "\r\n"].iter().find(|ending| self.text[end..].starts_with(**ending)) {
            Some(ending) => token.indent.start as usize..end + ending.len(),
            None => token.start as usize..end,
        }
    }

    pub(in crate::parser) fn braced_block(&mut self, opener: &str) -> Expr {
        let start = self.pos;
        let mut statements = vec![];
        self.foreign_braces(opener, |parser| {
            if parser.token().kind != Kind::CloseBrace {
                statements = parser.statements();
            }
            statements.len()
        });
        self.finish(Kind::Block, start, ExprKind::Block(statements))
    }

    /// Arms as Rust writes them. The missing bars are reported once the braces are gone.
    pub(in crate::parser) fn braced_arms(&mut self) -> Vec<Arm> {
        let mut arms = vec![];
        self.foreign_braces("", |parser| {
            parser.context.wants_arms = true;
            while !parser.failed
                && !parser.token().kind.is_closer()
                && parser.token().kind != Kind::FileEnd
            {
                arms.push(parser.arm());
                parser.eat(Kind::Comma);
            }
            0
        });
        arms
    }

    /// The variants of `enum Shape { Dot, Square(F64) }`.
    pub(in crate::parser) fn foreign_enum(&mut self, keyword: usize, repr: Option<Type>) -> Shape {
        let open = self.pos;
        let mut starts = vec![];
        let mut variants = vec![];
        if self.at(Kind::OpenBrace) {
            variants = self.list(|parser| {
                starts.push(parser.pos);
                let variant = parser.variant();
                starts.push(parser.pos);
                variant
            });
        }
        let mut edits = vec![(self.tokens[keyword].bytes(), "type")];
        let (bytes, message) = (self.tokens[keyword].bytes(), "a sum is defined with `type`");
        let hint = "write `type Shape = Dot | Square(F64)`";
        if variants.is_empty() {
            self.fail(Code::ForeignSpelling, bytes, message).hint(hint);
        } else if !self.failed {
            edits.push((self.with_space_before(open), " ="));
            for bounds in starts.chunks(2) {
                let point = self.tokens[bounds[0]].start as usize;
                edits.push((point..point, "| "));
                if self.tokens[bounds[1]].kind == Kind::Comma {
                    edits.push((self.tokens[bounds[1]].bytes(), ""));
                }
            }
            edits.push((self.closer_bytes(self.pos - 1), ""));
            self.slip(Code::ForeignSpelling, bytes, message).hint(hint).fix(
                "write `type`",
                true,
                &edits,
            );
        }
        Shape::Sum { repr, variants }
    }

    /// Reads the `:` that ends a header in Python.
    pub(in crate::parser) fn header_colon(&mut self, replacement: &str) {
        let bytes = self.with_space_before(self.pos);
        let certain = !self.touches(self.pos + 1);
        self.bump();
        self.slip(Code::ForeignSpelling, bytes, "a block isn't opened by `:`")
            .replace(replacement, certain);
    }

    /// Reads a `;` if it is next.
    pub(in crate::parser) fn semicolon(&mut self) -> bool {
        if !self.at(Kind::Semicolon) {
            return false;
        }
        let (index, indent) = (self.pos, self.token().indent);
        let ends_line = self.ahead(1) == Kind::LineEnd || self.ahead(1).is_closer();
        let bytes = self.with_space_after(index);
        let next_line =
            format!("\n{}", &self.text[indent.start as usize..][..indent.len.min(200) as usize]);
        let error =
            self.slip_over(Code::Semicolon, "a statement ends with its line, and takes no `;`");
        if ends_line {
            error.replace("", true);
        } else {
            // In `if c then a; b`, it isn't clear whether `b` is under the `if`.
            error.fix("start a new line", false, &[(bytes, &next_line)]);
        }
        true
    }

    /// Items between `<` and `>`.
    pub(in crate::parser) fn angle_list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        let open = self.token().bytes();
        self.bump();
        let mut items = vec![item(self)];
        while self.eat(Kind::Comma) {
            items.push(item(self));
        }
        let message = "type arguments go in square brackets, not `< >`";
        let mut close = self.token().start as usize;
        match self.peek() {
            Kind::Greater => self.bump(),
            Kind::Shr if !self.half_closed => self.half_closed = true,
            Kind::Shr => {
                (close, self.half_closed) = (close + 1, false);
                self.bump();
            }
            _ => {
                self.fail(Code::ForeignSpelling, open, message).hint("write `List[Int]`");
                return items;
            }
        }
        let edits = [(open.clone(), "["), (close..close + 1, "]")];
        self.slip(Code::ForeignSpelling, open, message).fix("write `[` and `]`", true, &edits);
        items
    }

    /// Refuses what follows a finished statement on its line.
    pub(in crate::parser) fn unexpected_tail(&mut self) {
        let hint = match self.peek() {
            kind if kind.is_closer() => {
                let message = format!("this `{}` closes nothing", self.text_at(self.pos));
                return self
                    .fail(Code::UnclosedBracket, self.token().bytes(), message)
                    .replace("", false);
            }
            Kind::Else => "an `else` follows a `then` on its line, or starts a line under its `if`",
            Kind::Comma => "a tuple is written in parentheses: `(a, b)`",
            Kind::FatArrow => "each arm starts a line; a lambda's parameters are `x` or `(a, b)`",
            Kind::Eq => "only a name or a pattern is bound by `=`; `==` compares and `:=` assigns",
            Kind::If => "write `if condition then value else other`",
            Kind::In | Kind::Not => "test for an element with `xs.any(_ == x)`, or `map.has(key)`",
            Kind::OpenBrace => "a record's `{` follows its type's name; braces never open a block",
            Kind::Catch => "`catch` comes before the expression, and its arms on the next lines",
            Kind::Name if self.previous().kind == Kind::Name && self.ahead(1) == Kind::Eq => {
                "a binding's type follows its name: `count: Int = 0`"
            }
            _ => "write one statement a line; a call's arguments go in parentheses",
        };
        self.expected("the end of the line", hint);
    }

    /// Refuses a line that starts with what only continues another.
    pub(in crate::parser) fn refuse_misplaced_line(&mut self) {
        let (message, hint) = match self.token().kind {
            Kind::Else => {
                ("this `else` belongs to no `if`", "line it up with the line of its `if`")
            }
            Kind::Bar => (
                "this `|` belongs to no `match` or `catch`",
                "indent an arm at least as far as its `match`; a bitwise `|` ends the line before",
            ),
            Kind::Dot if self.ahead(1).is_word() => (
                "this `.` continues nothing",
                "indent it more deeply than the line that it continues",
            ),
            _ => return,
        };
        self.fail(Code::BadIndentation, self.token().bytes(), message).hint(hint);
    }
}
