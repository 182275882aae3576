//! Operands, and the fields, calls and indices that follow them.

use super::Parser;
use super::layout::Context;
use crate::Kind;
use crate::ast::{Expr, ExprKind, Name};
use crate::lexer::{float_text, int_value};
use tine_diagnostic::Code;

impl Parser<'_, '_> {
    pub(super) fn postfix(&mut self) -> Expr {
        let start = self.pos;
        let mut base = match self.peek() {
            Kind::If => return self.if_expr(),
            Kind::Match | Kind::Catch => return self.match_expr(),
            Kind::Do => return self.do_expr(),
            Kind::While | Kind::For | Kind::Loop => return self.loop_expr(),
            Kind::Break | Kind::Continue | Kind::Return | Kind::Yield | Kind::Raise => {
                return self.jump();
            }
            Kind::Asm => return self.asm(),
            _ => self.primary(),
        };
        loop {
            self.join_method_line();
            let (node, kind) = match self.peek() {
                Kind::Dot => {
                    self.bump();
                    (Kind::FieldExpr, ExprKind::Field(Box::new(base), self.field_name()))
                }
                Kind::OpenParen => {
                    (Kind::CallExpr, ExprKind::Call(Box::new(base), self.arguments()))
                }
                Kind::OpenBracket => {
                    (Kind::IndexExpr, ExprKind::Index(Box::new(base), self.indices()))
                }
                Kind::OpenBrace => {
                    match self.at_fields().then(|| base.to_path()).flatten().map(Box::new) {
                        Some(path) => {
                            (Kind::RecordExpr, ExprKind::Record { path, fields: self.fields() })
                        }
                        None => return base,
                    }
                }
                _ if self.at_foreign_postfix() => (Kind::Error, self.foreign_postfix(base)),
                _ => return base,
            };
            self.deepen();
            base = self.finish(node, start, kind);
        }
    }

    fn join_method_line(&mut self) {
        if self.token().kind == Kind::Dot && self.at(Kind::LineEnd) && self.ahead(1).is_word() {
            self.join_deeper();
        }
    }

    pub(super) fn field_name(&mut self) -> Name {
        if self.at(Kind::Int) { self.take_name() } else { self.member_name("a field or a method") }
    }

    pub(super) fn arguments(&mut self) -> Vec<Expr> {
        self.within(Context { in_index: false, ..self.context }, |parser| {
            parser.list(|parser| {
                if parser.at(Kind::Name) && matches!(parser.ahead(1), Kind::Colon | Kind::Eq) {
                    parser.foreign_label();
                }
                parser.expr()
            })
        })
    }

    fn indices(&mut self) -> Vec<Expr> {
        self.within(Context { in_index: true, ..self.context }, |parser| {
            parser.bracketed(|parser| {
                let first = parser.index();
                parser.items(vec![first], Self::index)
            })
        })
    }

    fn index(&mut self) -> Expr {
        let start = self.pos;
        if self.at(Kind::Colon) {
            return self.foreign_slice(start, None);
        }
        let index = self.expr();
        match self.peek() {
            Kind::Colon => self.foreign_slice(start, Some(index)),
            Kind::Where => {
                let ty = self.refine(start, index.to_type());
                Expr { span: ty.span, kind: ExprKind::Type(Box::new(ty)) }
            }
            _ => index,
        }
    }

    pub(super) fn type_expr(&mut self) -> Expr {
        let ty = self.ty();
        Expr { span: ty.span, kind: ExprKind::Type(Box::new(ty)) }
    }

    /// Whether the `{` that is next holds a record's fields, and not a block written with braces.
    pub(super) fn at_fields(&self) -> bool {
        let after_type = self.previous().kind == Kind::CloseBracket
            || self.text_at(self.pos - 1).starts_with(char::is_uppercase);
        let (first, second) = (self.token_at(self.pos + 1).kind, self.token_at(self.pos + 2).kind);
        let holds_fields = matches!(first, Kind::CloseBrace | Kind::DotDot)
            || first.is_word() && matches!(second, Kind::Colon | Kind::Comma)
            || self.ahead(1) == Kind::Name && self.ahead(2) == Kind::CloseBrace;
        let touches = self.touches(self.pos);
        u8::from(after_type) + u8::from(holds_fields) + u8::from(touches) >= 2
    }

    fn fields(&mut self) -> Vec<(Name, Expr)> {
        self.list(|parser| {
            if parser.at(Kind::DotDot) {
                parser.expected("a field", "for a changed copy, write `point with x := 2`");
            }
            let name = parser.member_name("a field");
            if matches!(parser.peek(), Kind::Eq | Kind::ColonEq) {
                let bytes = parser.point().start..parser.token().end as usize;
                parser.bump();
                parser
                    .slip(Code::WrongEquals, bytes, "a field's value follows `:`")
                    .replace(":", true);
            } else if !parser.eat(Kind::Colon) {
                let value = Expr { kind: ExprKind::Name(name.text.clone()), span: name.span };
                return (name, value);
            }
            (name, parser.expr())
        })
    }

    pub(super) fn primary(&mut self) -> Expr {
        let start = self.pos;
        let text = self.text_at(start);
        let (node, kind) = match self.peek() {
            Kind::Name if text == "_" => (Kind::NameExpr, ExprKind::Placeholder),
            Kind::Name if self.context.in_index && self.at_proc_type() => return self.type_expr(),
            Kind::Name if self.at_foreign_prefix_word() => return self.foreign_prefix_word(),
            Kind::Name => (Kind::NameExpr, ExprKind::Name(text.to_owned())),
            Kind::Int => (Kind::Literal, int_value(text).map_or(ExprKind::Error, ExprKind::Int)),
            Kind::Float => (Kind::Literal, ExprKind::Float(float_text(text))),
            Kind::Char => (Kind::Literal, ExprKind::Int(self.token().link.into())),
            Kind::True => (Kind::Literal, ExprKind::Bool(true)),
            Kind::False => (Kind::Literal, ExprKind::Bool(false)),
            Kind::StrStart => return self.string(),
            Kind::OpenParen => return self.parenthesised(),
            Kind::OpenBracket => return self.array(),
            Kind::Fn | Kind::Extern | Kind::Dyn if self.context.in_index => {
                return self.type_expr();
            }
            _ => return self.foreign_primary(),
        };
        self.bump();
        self.finish(node, start, kind)
    }

    fn parenthesised(&mut self) -> Expr {
        let start = self.pos;
        let mut items = self.list(Self::expr);
        if items.len() == 1 && self.tokens[self.pos - 2].kind != Kind::Comma {
            return self.finish(Kind::ParenExpr, start, items.remove(0).kind);
        }
        self.finish(Kind::TupleExpr, start, ExprKind::Tuple(items))
    }

    fn array(&mut self) -> Expr {
        let start = self.pos;
        let kind = self.bracketed(|parser| {
            if parser.at(Kind::CloseBracket) {
                return ExprKind::Array(vec![]);
            }
            let first = parser.expr();
            if parser.at(Kind::For) {
                parser.expected("`,` or `]`", "build a list with `xs.map(x => value).to_list`");
            }
            match parser.eat(Kind::Semicolon) {
                true => ExprKind::Repeat(Box::new(first), Box::new(parser.expr())),
                false => ExprKind::Array(parser.items(vec![first], Self::expr)),
            }
        });
        self.finish(Kind::ArrayExpr, start, kind)
    }
}
