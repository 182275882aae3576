//! Other languages' keywords.

use crate::Kind;
use crate::ast::{Expr, ExprKind};
use crate::lexer::Indent;
use crate::parser::Parser;
use crate::parser::expr::Level;
use tine_diagnostic::Code;

impl Parser<'_, '_> {
    /// The keyword that the next word stands for, if it starts a definition elsewhere.
    pub(in crate::parser) fn foreign_definition_word(&self) -> Option<Kind> {
        let meant = match self.text_at(self.pos) {
            "def" | "func" | "function" | "fun" => Kind::Fn,
            "struct" | "class" | "record" | "enum" => Kind::Type,
            "interface" | "protocol" => Kind::Trait,
            "import" | "mod" => Kind::Use,
            _ => return None,
        };
        (self.ahead(1) == Kind::Name).then_some(meant)
    }

    /// The next token's kind, or the keyword that it stands for.
    pub(in crate::parser) fn meant_keyword(&mut self) -> Kind {
        let Some(meant) = self.foreign_definition_word().filter(|_| !self.failed) else {
            return self.peek();
        };
        let (word, spelling) = (self.text_at(self.pos), meant.spelling().unwrap_or_default());
        let (bytes, message) =
            (self.token().bytes(), format!("Tine writes `{spelling}`, not `{word}`"));
        if meant != Kind::Type {
            self.slip(Code::ForeignSpelling, bytes, message).replace(spelling, true);
        } else if word != "enum" {
            let name_end = self.tokens[self.pos + 1].end as usize;
            let edits = [(bytes.clone(), spelling), (name_end..name_end, " =")];
            let hint = "write `type Point = {x: Int, y: Int}`";
            match self.ahead(2) {
                Kind::OpenBrace => {
                    self.slip(Code::ForeignSpelling, bytes, message).hint(hint).fix(
                        "write `type`",
                        true,
                        &edits,
                    );
                }
                _ => self
                    .slip(Code::ForeignSpelling, bytes, message)
                    .hint(hint)
                    .replace(spelling, true),
            }
        }
        meant
    }

    /// Reads `let`, `let mut` and their kin, and says whether the binding is to change.
    pub(in crate::parser) fn foreign_binding_word(&mut self) -> Option<bool> {
        let start = self.pos;
        let word = self.text_at(start);
        let before_pattern = match self.ahead(1) {
            Kind::Name | Kind::Mut => true,
            Kind::OpenParen => !self.touches(start + 1),
            _ => false,
        };
        if self.failed || !before_pattern || !matches!(word, "let" | "val" | "const" | "mut") {
            return None;
        }
        self.bump();
        let mutable = word == "mut" || self.eat(Kind::Mut);
        if mutable {
            let message = "a binding that can change starts with `var`";
            self.slip(Code::ForeignSpelling, self.bytes(start), message).replace("var", true);
        } else {
            let message = format!("a binding in a function takes no `{word}`");
            let edits = [(self.with_space_after(start), "")];
            self.slip(Code::ForeignSpelling, self.bytes(start), message)
                .hint("write `x = 1`, or `var x = 1` for one that can change")
                .fix("remove it", true, &edits);
        }
        Some(mutable)
    }

    pub(in crate::parser) fn refuse_misplaced_statement(&mut self) {
        if self.at_definition() && self.ahead(1) != Kind::OpenParen {
            self.fail(
                Code::UnexpectedToken,
                self.token().bytes(),
                "a definition can't stand in a block",
            )
            .hint("move it to the start of a line, outside every function");
        }
        self.refuse_misplaced_line();
    }

    /// Leaves an `elif` to be read as the `if` that it ends with.
    pub(in crate::parser) fn foreign_else_if(&mut self, floor: Indent) -> bool {
        let word = self.text_at(self.pos);
        let found = matches!(word, "elif" | "elsif" | "elseif")
            && !matches!(self.ahead(1), Kind::Eq | Kind::ColonEq | Kind::LineEnd)
            && self.at_or_below(Kind::Name, floor);
        if found {
            let message = format!("Tine writes `else if`, not `{word}`");
            self.slip(Code::ForeignSpelling, self.token().bytes(), message)
                .replace("else if", true);
        }
        found
    }

    pub(in crate::parser) fn foreign_if_let(&mut self) -> Expr {
        let start = self.pos;
        self.bump();
        let pattern = Box::new(self.pattern());
        let pattern_text = &self.text[self.bytes(start + 1)];
        self.expect(Kind::Eq, "write `value is pattern`");
        let value_start = self.pos;
        let value = Box::new(self.operand(Level::Compare));
        let mended = format!("{} is {pattern_text}", &self.text[self.bytes(value_start)]);
        self.slip(
            Code::ForeignSpelling,
            self.bytes(start),
            "a pattern is tested with `is`, not `let`",
        )
        .replace(&mended, true);
        self.finish(Kind::BinaryExpr, start, ExprKind::Is(value, pattern))
    }

    /// Refuses C's `for (start; test; step)`.
    pub(in crate::parser) fn refuse_counting_for(&mut self) {
        let line = self.tokens[self.pos..].iter().take(12).take_while(|token| !token.starts_line);
        let mut marks = line.filter(|token| matches!(token.kind, Kind::Semicolon | Kind::In));
        if marks.next().is_some_and(|token| token.kind == Kind::Semicolon) {
            self.fail(
                Code::ForeignSpelling,
                self.previous().bytes(),
                "a `for` has no three-part header",
            )
            .hint("write `for i in 0..n`, or use `while`");
        }
    }

    /// Whether the name that is next is a keyword or a prefix elsewhere, by what follows it.
    pub(in crate::parser) fn at_foreign_prefix_word(&self) -> bool {
        matches!(
            (self.ahead(1), self.text_at(self.pos)),
            (Kind::StrStart, "f" | "throw")
                | (Kind::Char, "b")
                | (Kind::Name, "throw" | "new" | "try" | "await" | "switch" | "lambda")
                | (Kind::OpenBrace, "try" | "unsafe")
        )
    }

    pub(in crate::parser) fn foreign_prefix_word(&mut self) -> Expr {
        let start = self.pos;
        let word = self.text_at(start);
        let code = Code::ForeignSpelling;
        let hint = match word {
            "f" | "b" => {
                let message = match word {
                    "f" => "every string has holes, with no `f` before it",
                    _ => "a character is an integer literal already, with no `b` before it",
                };
                self.slip_over(code, message).replace("", true);
                return self.primary();
            }
            "throw" => {
                self.slip_over(code, "Tine writes `raise`, not `throw`").replace("raise", true);
                let error = Box::new(self.expr());
                return self.finish(Kind::JumpExpr, start, ExprKind::Raise(error));
            }
            "new" => "build a record with `Point{x: 1}`, or call `List.new()`",
            "try" => "a failure passes up by itself; handle one with `catch` and arms",
            "await" => "every call finishes before the next begins",
            "switch" => "write `match value`, then arms `| pattern => result`",
            "lambda" => "write `x => value`",
            _ => "write `unsafe \"why it holds\"` under the function's signature",
        };
        self.fail(code, self.token().bytes(), format!("Tine has no `{word}` expression"))
            .hint(hint);
        self.error_expr(start)
    }
}
