//! Blocks, statements and bindings.

use super::Parser;
use super::layout::{Context, Lines};
use crate::Kind;
use crate::ast::{Expr, ExprKind, Let};
use crate::lexer::Indent;
use std::cmp::Ordering;
use tine_diagnostic::Code;

impl Parser<'_, '_> {
    /// Whether the last token ended its line, and a deeper one follows.
    pub(super) fn at_block(&self) -> bool {
        !self.failed && self.token().starts_line && self.deeper_than(self.context.anchor)
    }

    /// What follows `do`, `then`, `else`, `=>` or a function's `=`.
    pub(super) fn body(&mut self) -> Expr {
        if self.at_block() || self.at(Kind::LineEnd) {
            return self.block();
        }
        if self.at_binding() && self.token_at(self.after_pattern()).kind == Kind::Eq {
            let binding = self.nested(|parser| parser.binding(parser.pos, false, false));
            self.deepen();
            return Expr { span: binding.span, kind: ExprKind::Block(vec![binding]) };
        }
        self.expr()
    }

    /// What follows the `=` of a binding or a constant, or an assignment's operator.
    pub(super) fn value(&mut self) -> Expr {
        if !self.at_block() {
            return self.expr();
        }
        let mut block = self.block();
        if let ExprKind::Block(statements) = &mut block.kind
            && matches!(&statements[..], [only] if !matches!(only.kind, ExprKind::Let(_)))
        {
            return statements.remove(0);
        }
        block
    }

    pub(super) fn block(&mut self) -> Expr {
        let start = self.pos;
        if self.at_block() {
            self.check_comparable(self.context.anchor);
            let statements = self.statements();
            return self.finish(Kind::Block, start, ExprKind::Block(statements));
        }
        if self.at(Kind::LineEnd) {
            self.fail(
                Code::BadIndentation,
                self.previous().bytes(),
                "a block must follow this line",
            )
            .hint("indent the next line more deeply than this one; `()` does nothing");
        }
        self.expected("the end of the line", "the block goes on the next lines, indented");
        self.error_expr(start)
    }

    /// The statements that line up with the next token's line.
    pub(super) fn statements(&mut self) -> Vec<Expr> {
        let (indent, outer) = (self.token().indent, self.context.anchor);
        let context =
            Context { anchor: indent, lines: Lines::Separate, in_index: false, ..self.context };
        self.nested(|parser| {
            parser.within(context, |parser| {
                let mut statements = vec![];
                while !parser.failed {
                    statements.push(parser.checked_statement(indent));
                    if !parser.at_next_statement(indent, outer) {
                        break;
                    }
                }
                parser.mark_layout(Kind::Block);
                statements
            })
        })
    }

    fn at_next_statement(&mut self, indent: Indent, outer: Indent) -> bool {
        let token = self.token();
        if token.kind == Kind::FileEnd || self.ends_block() {
            return false;
        }
        if !token.starts_line {
            return self.previous().kind == Kind::Semicolon;
        }
        match self.compare(indent) {
            Some(Ordering::Equal) => {}
            None if self.compare(outer).is_some_and(Ordering::is_le) => return false,
            None => self.check_comparable(indent),
            Some(Ordering::Less) => return false,
            Some(Ordering::Greater) if self.definition.mixed => {}
            Some(Ordering::Greater) => return self.misaligned(indent),
        }
        true
    }

    /// Reports a line that is deeper than its block for no reason, once for a run of such lines.
    fn misaligned(&mut self, indent: Indent) -> bool {
        let own = self.token().indent;
        if std::mem::replace(&mut self.definition.misaligned, own.len) != own.len {
            self.definition.incomplete = true;
            let wanted = &self.text[indent.start as usize..][..indent.len as usize];
            let blanks = own.start as usize..(own.start + own.len) as usize;
            self.slip(
                Code::BadIndentation,
                self.token().bytes(),
                "this line lines up with no block",
            )
            .hint("indent it like the statement before it, or open a block with `do`")
            .fix("line it up", false, &[(blanks, wanted)]);
        }
        true
    }

    fn ends_block(&self) -> bool {
        let token = self.token();
        match token.kind {
            Kind::Bar => token.starts_line && self.context.wants_arms,
            kind => self.context.in_brackets && (kind == Kind::Comma || kind.is_closer()),
        }
    }

    /// A statement and what ends it. One that fails is skipped, but still binds its names.
    fn checked_statement(&mut self, indent: Indent) -> Expr {
        let start = self.pos;
        self.join();
        self.context.anchor = self.token().indent;
        let mut statement = self.nested(Self::statement);
        let separated = self.semicolon();
        if !(separated || self.token().starts_line || self.ends_block()) {
            self.unexpected_tail();
        }
        self.mark_layout(Kind::LineEnd);
        if self.failed {
            self.recover_line(start, indent, false);
            statement.span = self.span(start);
            match &mut statement.kind {
                ExprKind::Let(binding) => {
                    (binding.value, binding.otherwise) = (self.error_expr(start), None);
                }
                other => *other = ExprKind::Error,
            }
        }
        statement
    }

    fn statement(&mut self) -> Expr {
        let start = self.pos;
        if let Some(mutable) = self.foreign_binding_word() {
            return self.binding(start, mutable, true);
        }
        if self.eat(Kind::Var) {
            return self.binding(start, true, true);
        }
        if self.at_binding() {
            return self.binding(start, false, true);
        }
        self.refuse_misplaced_statement();
        self.expr()
    }

    /// The index of the first token from here that can't be part of a pattern.
    fn after_pattern(&self) -> usize {
        use Kind::*;
        let mut index = self.pos;
        let mut last = LineEnd;
        loop {
            let token = self.token_at(index);
            let fits = match token.kind {
                _ if token.starts_line && index > self.pos => false,
                Name => last != Name,
                Int => last != Dot,
                Dot | Bar | DotDot | DotDotEq | Minus | Float | Char | True | False => true,
                OpenParen | StrStart => token.link != 0,
                OpenBrace => token.link != 0 && last == Name,
                _ => false,
            };
            if !fits {
                return index;
            }
            last = token.kind;
            index = self.after_group(index);
        }
    }

    pub(super) fn at_binding(&self) -> bool {
        let end = self.after_pattern();
        let next = self.token_at(end);
        if end == self.pos || next.starts_line || !matches!(next.kind, Kind::Eq | Kind::Colon) {
            return false;
        }
        let ends_in_field = end >= self.pos + 2
            && self.tokens[end - 2].kind == Kind::Dot
            && !self.text_at(end - 1).starts_with(char::is_uppercase);
        !ends_in_field && !self.failed
    }

    fn binding(&mut self, start: usize, mutable: bool, may_leave: bool) -> Expr {
        let pattern = self.pattern();
        let ty = self.eat(Kind::Colon).then(|| self.ty());
        if self.at(Kind::ColonEq) {
            self.slip_over(Code::WrongEquals, "a binding takes `=`; `:=` assigns")
                .replace("=", true);
        } else {
            self.expect(Kind::Eq, "a binding has a value from the start: `var total = 0`");
        }
        let equals = self.last_span();
        let value = self.value();
        let otherwise = (may_leave && self.continues_with(Kind::Else)).then(|| self.else_body());
        let binding = Let { mutable, pattern, ty, equals, value, otherwise };
        self.finish(Kind::Binding, start, ExprKind::Let(Box::new(binding)))
    }
}
