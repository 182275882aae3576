//! Other languages' operators.

use crate::Kind;
use crate::ast::{BinaryOp, Expr, ExprKind, Name, UnaryOp};
use crate::parser::Parser;
use crate::parser::expr::{Level, infix};
use tine_diagnostic::Code;

const FOREIGN: Code = Code::ForeignSpelling;

impl Parser<'_, '_> {
    /// Reports the `&&` or `||` that is next.
    pub(in crate::parser) fn foreign_logic(&mut self, word: &str) {
        let message = format!("Tine writes `{word}`, not `{}`", self.text_at(self.pos));
        let spaced = self.spaced(self.pos, word);
        self.slip(FOREIGN, self.token().bytes(), message).replace(&spaced, true);
    }

    /// `!x`, `&x`, `*x` and `+x`.
    pub(in crate::parser) fn foreign_prefix(&mut self, floor: Level) -> Expr {
        let start = self.pos;
        let (kind, bytes) = (self.peek(), self.token().bytes());
        self.bump();
        let operand = self.operand(Level::Prefix);
        let message = match kind {
            Kind::Bang => return self.foreign_not(start, floor, operand),
            Kind::Amp => "a value is passed as it is, with no `&`; only `&mut` is written",
            Kind::Star => "a `&mut` parameter is used as it is, with no `*`; a `Ptr` has `.read`",
            _ => "there is no prefix `+`",
        };
        let certain = kind != Kind::Plus && self.touches(start + 1);
        self.slip(FOREIGN, bytes, message).replace("", certain);
        self.node(Kind::PrefixExpr, start);
        operand
    }

    fn foreign_not(&mut self, start: usize, floor: Level, operand: Expr) -> Expr {
        let bytes = self.tokens[start].bytes();
        let tightest = infix(self.peek()).map_or(floor, |(level, _)| level.max(floor));
        let op = if tightest > Level::Range {
            self.slip(FOREIGN, bytes, "bits are flipped by `~`, not `!`").replace("~", true);
            UnaryOp::BitNot
        } else {
            // `not` binds more loosely than a comparison, where `!` binds more tightly.
            let (open, close) = if tightest > Level::Not { ("(not ", ")") } else { ("not ", "") };
            let after_word = self.touches(start) && self.tokens[start - 1].kind.is_word();
            let open = if after_word { format!(" {open}") } else { open.to_owned() };
            let edits = [(self.with_space_after(start), open.as_str()), (self.point(), close)];
            self.slip(FOREIGN, bytes, "Tine writes `not`, not `!`").fix(
                "write `not`",
                true,
                &edits[..1 + close.len()],
            );
            UnaryOp::Not
        };
        self.finish(Kind::PrefixExpr, start, ExprKind::Unary(op, Box::new(operand)))
    }

    /// Whether a `++` or a `--` is next, and ends the statement.
    pub(in crate::parser) fn at_step(&self) -> bool {
        let len = match self.token().kind {
            Kind::PlusPlus => 1,
            Kind::Minus if self.ahead(1) == Kind::Minus && self.touches(self.pos + 1) => 2,
            _ => return false,
        };
        matches!(self.ahead(len), Kind::LineEnd | Kind::Semicolon | Kind::Else | Kind::CloseBrace)
    }

    pub(in crate::parser) fn foreign_step(&mut self, start: usize, place: Expr) -> Expr {
        let first = self.pos;
        let (op, mended) = match self.eat(Kind::Minus) {
            true => (BinaryOp::Sub, " -= 1"),
            false => (BinaryOp::Add, " += 1"),
        };
        self.bump();
        let (bytes, op_span) = (self.bytes(first), self.span(first));
        let message = format!("Tine has no `{}`", &self.text[bytes.clone()]);
        let before = self.tokens[start.saturating_sub(1)].kind;
        let is_statement =
            self.tokens[start].starts_line || matches!(before, Kind::Then | Kind::Else);
        if is_statement {
            self.slip(FOREIGN, bytes, message).replace(mended, true);
        } else {
            self.fail(FOREIGN, bytes, message)
                .hint(format!("write `x{mended}` on a line of its own"));
        }
        let value = Box::new(Expr { kind: ExprKind::Int(1), span: op_span });
        let kind = ExprKind::Assign { op: Some(op), op_span, place: Box::new(place), value };
        self.finish(Kind::Assignment, start, kind)
    }

    pub(in crate::parser) fn at_foreign_postfix(&self) -> bool {
        match self.peek() {
            Kind::Question | Kind::StarStar => true,
            Kind::PlusPlus => !self.at_step(),
            Kind::Bang => self.touches(self.pos) && self.touches(self.pos + 1),
            Kind::Arrow => self.touches(self.pos) && self.touches(self.pos + 1),
            Kind::Name => self.at_word("as") && self.ahead(1) == Kind::Name,
            _ => false,
        }
    }

    pub(in crate::parser) fn foreign_postfix(&mut self, base: Expr) -> ExprKind {
        let (message, hint) = match self.peek() {
            Kind::Name => return self.foreign_cast(base),
            Kind::Question if self.touches(self.pos) => {
                self.slip_over(FOREIGN, "Tine has no `?` after a value")
                    .hint("a failure passes up by itself; for an `Opt`, write `some(v) = x else return none`")
                    .replace("", false);
                return ExprKind::Error;
            }
            Kind::Question => ("Tine has no `? :`", "write `if condition then value else other`"),
            Kind::StarStar => ("Tine has no `**`", "write `base.pow(exponent)`"),
            Kind::PlusPlus => ("Tine has no `++`", "`+` joins strings, and `x += 1` counts"),
            Kind::Arrow => ("Tine has no `->` after a value", "a field follows `.`"),
            _ => (
                "Tine has no macros",
                "write `log(\"x is {x}\")`, `\"{x}\"` for a string, `[1, 2]` for a list, or `assert(c)`",
            ),
        };
        self.fail(FOREIGN, self.token().bytes(), message).hint(hint);
        ExprKind::Error
    }

    fn foreign_cast(&mut self, base: Expr) -> ExprKind {
        let keyword = self.pos;
        self.pos += 2;
        let target = self.text_at(keyword + 1).to_lowercase();
        let text = format!("to_{target}");
        let bytes = self.with_space_before(keyword).start..self.point().end;
        let is_number = matches!(target.as_str(), "int" | "usize" | "isize" | "f32" | "f64")
            || matches!(target.strip_prefix(['i', 'u']), Some("8" | "16" | "32" | "64"));
        let error = self.slip(FOREIGN, self.bytes(keyword), "Tine has no `as` casts");
        if !is_number {
            error.hint("convert a number with `.to_u8`, `.to_int`, `.to_f64` and their kin");
            return ExprKind::Error;
        }
        let hint = match target.starts_with('f') {
            true => format!("write `.{text}`"),
            false => {
                format!("`.{text}` traps if it doesn't fit; `.wrap_{target}` keeps the low bits")
            }
        };
        error.hint(hint).fix(&format!("write `.{text}`"), false, &[(bytes, &format!(".{text}"))]);
        ExprKind::Field(Box::new(base), Name { text, span: self.last_span() })
    }

    /// Python's `xs[a:b]`.
    pub(in crate::parser) fn foreign_slice(&mut self, first: usize, start: Option<Expr>) -> Expr {
        self.slip_over(FOREIGN, "a range is written with `..`, not `:`").replace("..", true);
        let end = (!self.at(Kind::CloseBracket)).then(|| Box::new(self.operand(Level::Range)));
        let kind = ExprKind::Range { start: start.map(Box::new), end, inclusive: false };
        self.finish(Kind::BinaryExpr, first, kind)
    }

    /// Reads the `name:` or `name =` before an argument.
    pub(in crate::parser) fn foreign_label(&mut self) {
        let bytes = self.token().start as usize..self.with_space_after(self.pos + 1).end;
        self.pos += 2;
        self.slip(FOREIGN, bytes, "these go by position, and have no names").replace("", false);
    }

    /// What starts no expression in Tine.
    pub(in crate::parser) fn foreign_primary(&mut self) -> Expr {
        let start = self.pos;
        let hint = match self.peek() {
            Kind::Bar | Kind::BarBar if !self.token().starts_line => return self.foreign_closure(),
            Kind::OpenBrace => {
                let message = "a `{` follows a record's type, and never opens a block";
                self.fail(Code::BracesForBlock, self.token().bytes(), message)
                    .hint("write `Point{x: 1}`, `Map.new()`, or `do` and an indented block");
                return self.error_expr(start);
            }
            Kind::Dot if self.ahead(1) == Kind::Int => "a digit comes before the point: `0.5`",
            Kind::Fn => "write a lambda as `x => value`",
            Kind::PlusPlus => "write `x += 1`",
            Kind::Var => "a `var` stands on a line of its own, in a block",
            Kind::LineEnd => "to go on on the next line, indent it more deeply",
            kind if kind.is_keyword() => "a keyword can't be a name: choose another",
            _ => "a value is missing here",
        };
        self.expected("an expression", hint);
        self.error_expr(start)
    }

    /// Rust's `|a, b| body`.
    fn foreign_closure(&mut self) -> Expr {
        let start = self.pos;
        let mut params = vec![];
        if !self.eat(Kind::BarBar) {
            self.bump();
            params.push(self.lambda_param());
            while self.eat(Kind::Comma) {
                params.push(self.lambda_param());
            }
            self.expect(Kind::Bar, "write a lambda as `x => value`");
        }
        if self.failed {
            return self.error_expr(start);
        }
        let bytes = self.bytes(start);
        let inside = &self.text[bytes.start + 1..bytes.end - 1];
        let is_bare = self.pos == start + 3;
        let mended = if is_bare { format!("{inside} =>") } else { format!("({inside}) =>") };
        let certain =
            matches!(self.tokens[start - 1].kind, Kind::OpenParen | Kind::Comma | Kind::Eq);
        self.slip(FOREIGN, bytes, "a lambda is written `x => value`").replace(&mended, certain);
        let body = if self.at(Kind::OpenBrace) { self.braced_block("") } else { self.body() };
        self.finish(Kind::LambdaExpr, start, ExprKind::Lambda(params, Box::new(body)))
    }
}
