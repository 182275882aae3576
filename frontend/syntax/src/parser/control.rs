//! Branches, loops and jumps.

use super::Parser;
use super::layout::Context;
use crate::Kind;
use crate::ast::{Arm, BinaryOp, Expr, ExprKind, PatternKind};
use crate::lexer::Indent;
use tine_diagnostic::Code;

impl Parser<'_, '_> {
    /// Reads a chain of `else if`s in a loop, since it may be long.
    pub(super) fn if_expr(&mut self) -> Expr {
        let mut branches = vec![];
        let mut otherwise = None;
        let mut floor = self.token().indent;
        loop {
            let start = self.pos;
            self.bump();
            let condition = self.condition();
            branches.push((start, condition, self.then_body()));
            // An `else` that starts a line says which line the rest of the chain is measured by.
            if self.tokens[start].indent.len < floor.len {
                floor = self.tokens[start].indent;
            }
            if self.foreign_else_if(floor) {
                continue;
            }
            if !self.at_or_below(Kind::Else, floor) {
                break;
            }
            if self.ahead(1) != Kind::If {
                otherwise = Some(self.else_body());
                break;
            }
            self.bump();
        }
        self.mark_layout(Kind::IfExpr);
        let first = branches[0].0;
        for (start, condition, then) in branches.into_iter().rev() {
            self.deepen();
            if self.failed {
                return self.error_expr(first);
            }
            let (condition, then) = (Box::new(condition), Box::new(then));
            let kind = ExprKind::If { condition, then, otherwise: otherwise.map(Box::new) };
            otherwise = Some(self.finish(Kind::IfExpr, start, kind));
        }
        otherwise.unwrap_or_else(|| self.error_expr(first))
    }

    fn condition(&mut self) -> Expr {
        let start = self.pos;
        if self.at_word("let") && matches!(self.ahead(1), Kind::Name | Kind::OpenParen) {
            return self.foreign_if_let();
        }
        let left = Box::new(self.operation());
        if !self.at(Kind::Eq) {
            return *left;
        }
        self.slip_over(Code::WrongEquals, "`=` binds a name; `==` compares").replace("==", true);
        let op_span = self.last_span();
        let right = Box::new(self.operation());
        self.deepen();
        self.finish(
            Kind::BinaryExpr,
            start,
            ExprKind::Binary { op: BinaryOp::Eq, op_span, left, right },
        )
    }

    fn then_body(&mut self) -> Expr {
        let (code, message) = (Code::MissingToken, "`then` must follow an `if`'s condition");
        if self.continues_with(Kind::Then) {
            self.bump();
            return self.body_or_braces();
        }
        match self.peek() {
            Kind::OpenBrace => return self.braced_block(" then"),
            Kind::Colon => self.header_colon(" then"),
            Kind::Do => self.slip_over(code, message).replace("then", true),
            Kind::Return | Kind::Break | Kind::Continue | Kind::Raise => {
                self.slip(code, self.point(), message).replace(" then", true);
            }
            _ if self.at_block() => self.slip(code, self.point(), message).replace(" then", true),
            _ => self.expected("`then`", "write `if condition then value else other`"),
        }
        self.body()
    }

    fn body_or_braces(&mut self) -> Expr {
        if self.at(Kind::OpenBrace) { self.braced_block("") } else { self.body() }
    }

    pub(super) fn else_body(&mut self) -> Expr {
        self.bump();
        if self.at(Kind::Colon) {
            self.header_colon("");
        }
        self.body_or_braces()
    }

    pub(super) fn do_expr(&mut self) -> Expr {
        let start = self.pos;
        self.bump();
        let body = self.body_or_braces();
        self.node(Kind::DoExpr, start);
        body
    }

    pub(super) fn loop_expr(&mut self) -> Expr {
        let start = self.pos;
        let keyword = self.peek();
        self.bump();
        let kind = match keyword {
            Kind::While => {
                let condition = Box::new(self.condition());
                ExprKind::While { condition, body: self.loop_body() }
            }
            Kind::For => {
                self.refuse_counting_for();
                let pattern = Box::new(self.pattern());
                self.expect(Kind::In, "write `for x in xs`, or `for (key, value) in map.items`");
                let subject = Box::new(self.operation());
                ExprKind::For { pattern, subject, body: self.loop_body() }
            }
            _ => ExprKind::Loop(self.loop_body()),
        };
        self.finish(Kind::LoopExpr, start, kind)
    }

    fn loop_body(&mut self) -> Box<Expr> {
        Box::new(match self.peek() {
            Kind::OpenBrace => self.braced_block(""),
            Kind::Do => self.do_expr(),
            Kind::Colon => {
                self.header_colon(if self.ahead(1) == Kind::LineEnd { "" } else { " do" });
                self.body()
            }
            Kind::Then => {
                let message = "a loop's header isn't followed by `then`";
                self.slip_over(Code::ForeignSpelling, message).replace("do", true);
                self.body()
            }
            _ => self.block(),
        })
    }

    pub(super) fn jump(&mut self) -> Expr {
        let start = self.pos;
        let keyword = self.peek();
        self.bump();
        let kind = match keyword {
            Kind::Break if self.at_expr() => {
                self.slip(Code::ForeignSpelling, self.token().bytes(), "`break` takes no value")
                    .hint("a loop has no value: assign a `var` first, or `return` from a function");
                self.expr();
                ExprKind::Error
            }
            Kind::Break => ExprKind::Break,
            Kind::Continue => ExprKind::Continue,
            Kind::Return => ExprKind::Return(self.at_expr().then(|| Box::new(self.expr()))),
            Kind::Yield => ExprKind::Yield(Box::new(self.expr())),
            _ => ExprKind::Raise(Box::new(self.expr())),
        };
        self.finish(Kind::JumpExpr, start, kind)
    }

    /// A `match` or a `catch`.
    pub(super) fn match_expr(&mut self) -> Expr {
        let start = self.pos;
        let is_catch = self.at(Kind::Catch);
        self.bump();
        let (subject, arms) = self.within(Context { wants_arms: true, ..self.context }, |parser| {
            let subject = match is_catch {
                true if parser.at_block() => parser.value(),
                true => parser.body(),
                false => parser.operation(),
            };
            (Box::new(subject), parser.arms(start))
        });
        self.mark_layout(Kind::MatchExpr);
        match is_catch {
            true => self.finish(Kind::CatchExpr, start, ExprKind::Catch(subject, arms)),
            false => self.finish(Kind::MatchExpr, start, ExprKind::Match(subject, arms)),
        }
    }

    fn arms(&mut self, keyword: usize) -> Vec<Arm> {
        let mut floor = self.tokens[keyword].indent;
        match self.peek() {
            Kind::OpenBrace => return self.braced_arms(),
            Kind::Colon => self.header_colon(""),
            Kind::With => {
                let message = "the arms follow with no `with`";
                self.slip_over(Code::ForeignSpelling, message).replace("", true);
            }
            _ => {}
        }
        let indented = self.token().starts_line && self.deeper_than(floor);
        // On an arm's own line, indented arms are this one's and the rest are the outer one's.
        if indented && self.line_starts_with_bar(floor) {
            floor = Indent { len: floor.len + 1, ..self.token().indent };
        }
        let bare = indented.then(|| self.token().indent);
        let mut arms = vec![];
        while !self.failed && self.token().starts_line {
            if self.token().kind == Kind::Bar && self.as_deep_as(floor) {
                self.check_comparable(floor);
            } else if bare.is_some_and(|bare| self.compare(bare).is_some_and(|it| it.is_eq()))
                && self.line_has_arrow()
            {
                let point = self.token().start as usize;
                self.slip(Code::MissingToken, self.token().bytes(), "an arm starts with `|`").fix(
                    "write `| ` before it",
                    true,
                    &[(point..point, "| ")],
                );
            } else {
                break;
            }
            arms.push(self.arm());
        }
        if arms.is_empty() {
            self.expected("an arm", "write each arm on a line of its own: `| pattern => value`");
        }
        arms
    }

    fn line_starts_with_bar(&self, line: Indent) -> bool {
        self.text.as_bytes().get((line.start + line.len) as usize) == Some(&b'|')
    }

    fn line_has_arrow(&self) -> bool {
        let mut rest = self.tokens[self.pos + 1..].iter().take_while(|token| !token.starts_line);
        rest.any(|token| matches!(token.kind, Kind::FatArrow | Kind::Arrow))
    }

    pub(super) fn arm(&mut self) -> Arm {
        let start = self.pos;
        let anchor = self.token().indent;
        let in_brackets = self.context.in_brackets;
        self.within(Context { anchor, ..self.context }, |parser| {
            parser.join();
            parser.eat(Kind::Bar);
            let mut pattern = parser.arm_pattern();
            if parser.token().kind == Kind::If {
                parser.join_deeper();
            }
            let mut guard = parser.eat(Kind::If).then(|| parser.operation());
            if parser.at(Kind::Arrow) {
                let message = "an arm takes `=>`, not `->`";
                parser.slip_over(Code::ForeignSpelling, message).replace("=>", true);
            } else {
                parser.continues_with(Kind::FatArrow);
                parser.expect(Kind::FatArrow, "write an arm as `| pattern => value`");
            }
            let mut body = parser.nested(Self::body_or_braces);
            if !in_brackets {
                parser.end_of_arm();
            }
            if parser.failed {
                parser.recover_line(start, anchor, true);
                (guard, body) = (None, parser.error_expr(start));
                pattern.kind = PatternKind::Error;
            }
            parser.mark_layout(Kind::Arm);
            parser.node(Kind::Arm, start);
            Arm { pattern, guard, body }
        })
    }

    fn end_of_arm(&mut self) {
        if self.at(Kind::Comma) && self.ahead(1) == Kind::LineEnd {
            self.slip_over(Code::ForeignSpelling, "no `,` follows an arm").replace("", true);
        }
        if self.ahead(1) == Kind::LineEnd {
            self.semicolon();
        }
        if !self.token().starts_line {
            self.unexpected_tail();
        }
    }
}
