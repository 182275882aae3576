//! A function's signature, clauses and body.

use super::Parser;
use super::item::Owner;
use crate::Kind;
use crate::ast::*;
use tine_diagnostic::Code;

impl Parser<'_, '_> {
    pub(super) fn function(&mut self, owner: Owner, attributes: &mut Vec<Attribute>) -> Item {
        let kind = if self.eat(Kind::Extern) {
            FunctionKind::Extern
        } else if self.eat_word("kernel") {
            FunctionKind::Kernel
        } else {
            FunctionKind::Plain
        };
        if kind == FunctionKind::Extern {
            self.expect(Kind::Fn, "write `extern fn cbrt(x: F64) -> F64 ! ffi`");
        } else {
            self.bump();
        }
        let name = match owner {
            Owner::Module => self.name("the function's name"),
            _ => self.member_name("the method's name"),
        };
        let mut function = self.signature(kind, name);
        while self.clause(&mut function, attributes) {}
        if self.failed {
            return Self::broken(function.name);
        }
        self.end_signature();
        function.body = self.function_body();
        Item::Function(function)
    }

    fn signature(&mut self, kind: FunctionKind, name: Name) -> Box<Function> {
        let generics = self.generics();
        let start = self.pos;
        let (mut receiver, mut params, mut variadic) = (None, vec![], None);
        self.parameter_list(|parser| {
            if variadic.is_some() {
                parser.expected("`)`", "`...` comes after every parameter");
            } else if parser.eat(Kind::Ellipsis) {
                variadic = Some(parser.last_span());
            } else if parser.pos == start + 1 && parser.at_receiver() {
                receiver = Some(parser.receiver());
            } else {
                params.push(parser.param());
            }
        });
        let params_span = self.span(start);
        let result = self.result_type();
        self.continues_with(Kind::Bang);
        Box::new(Function {
            kind,
            name,
            generics,
            receiver,
            params,
            variadic,
            params_span,
            result,
            effects: self.effects(),
            pre: vec![],
            post: vec![],
            unsafe_reason: None,
            interrupt: None,
            library: None,
            symbol: None,
            body: None,
        })
    }

    fn at_receiver(&self) -> bool {
        let mut index = self.pos;
        for marker in [Kind::Amp, Kind::Mut] {
            index += usize::from(self.token_at(index).kind == marker);
        }
        self.text_at(index) == "self"
    }

    fn receiver(&mut self) -> Receiver {
        let start = self.pos;
        let (borrowed, mutable) = (self.eat(Kind::Amp), self.eat(Kind::Mut));
        self.bump();
        let typed = self.eat(Kind::Colon).then(|| self.ty());
        let mutable = mutable || matches!(typed, Some(Type { kind: TypeKind::MutRef(_), .. }));
        if borrowed != mutable || typed.is_some() {
            let spelling = if mutable { "&mut self" } else { "self" };
            self.slip(
                Code::ForeignSpelling,
                self.bytes(start),
                "a receiver is `self` or `&mut self`",
            )
            .replace(spelling, borrowed || !mutable);
        }
        Receiver { mutable, span: self.node(Kind::Param, start) }
    }

    fn param(&mut self) -> Param {
        let start = self.pos;
        if matches!(self.peek(), Kind::Mut | Kind::Var | Kind::Amp) {
            let hint = "write `x: &mut T` to change the caller's value, or `var y = x` for a copy";
            self.expected("a parameter's name", hint);
        }
        let name = self.name("a parameter's name");
        self.expect(Kind::Colon, "every parameter has its type written out: `count: Int`");
        let ty = self.ty();
        if self.at(Kind::Eq) {
            self.expected("`,` or `)`", "a parameter has no default value");
        }
        self.node(Kind::Param, start);
        Param { name, ty }
    }

    fn result_type(&mut self) -> Option<Type> {
        if self.at(Kind::Colon) && self.ahead(1) != Kind::LineEnd {
            let bytes = self.point().start..self.token().end as usize;
            self.bump();
            self.slip(Code::ForeignSpelling, bytes, "the result type follows `->`")
                .replace(" ->", true);
        } else if self.continues_with(Kind::Arrow) {
            self.bump();
            self.join_deeper();
        } else if self.at(Kind::Name) && self.text_at(self.pos).starts_with(char::is_uppercase) {
            self.slip(Code::ForeignSpelling, self.point(), "the result type follows `->`")
                .replace(" ->", true);
        } else {
            return None;
        }
        Some(self.ty())
    }

    /// Reads one clause, if there is one.
    fn clause(&mut self, function: &mut Function, attributes: &mut Vec<Attribute>) -> bool {
        let start = self.pos;
        let word = self.text_at(start);
        if word == "@" {
            self.join_deeper();
            let found = self.at(Kind::At);
            attributes.extend(found.then(|| self.attribute()));
            return found;
        }
        let is_clause = match word {
            "pre" | "post" | "interrupt" => true,
            "unsafe" => self.ahead(1) != Kind::Fn,
            "from" | "as" => self.ahead(1) == Kind::StrStart,
            _ => false,
        };
        if !is_clause || !self.continues_with_word(word) {
            return false;
        }
        self.bump();
        let repeated = match word {
            "pre" | "post" => {
                let contracts = if word == "pre" { &mut function.pre } else { &mut function.post };
                contracts.push(self.contract());
                false
            }
            "interrupt" => function.interrupt.replace(self.operation()).is_some(),
            "unsafe" => {
                self.join_deeper();
                function
                    .unsafe_reason
                    .replace(self.plain_text("the reason that it is safe"))
                    .is_some()
            }
            "from" => function.library.replace(self.plain_text("a library's name")).is_some(),
            _ => function.symbol.replace(self.plain_text("a symbol's name")).is_some(),
        };
        if repeated {
            self.slip(
                Code::UnexpectedToken,
                self.bytes(start),
                format!("this is a second `{word}`"),
            )
            .hint("keep one of them");
        }
        self.node(Kind::Clause, start);
        true
    }

    pub(super) fn function_body(&mut self) -> Option<Expr> {
        let (code, message) = (Code::MissingToken, "a body starts with `=`");
        if self.continues_with(Kind::Eq) {
            self.bump();
            return Some(if self.at(Kind::OpenBrace) {
                self.braced_block("")
            } else {
                self.body()
            });
        }
        if self.continues_with(Kind::OpenBrace) {
            return Some(self.braced_block(" ="));
        }
        match self.peek() {
            Kind::Colon => self.header_colon(" ="),
            Kind::FatArrow | Kind::ColonEq => self.slip_over(code, message).replace("=", true),
            _ if self.continues_with(Kind::Do) => {
                let point = self.token().start as usize;
                self.slip(code, self.token().bytes(), message).fix(
                    "write `= do`",
                    true,
                    &[(point..point, "= ")],
                );
            }
            _ if self.at_block() && !self.at_definition() => {
                self.slip(code, self.point(), message).replace(" =", true);
            }
            _ => return None,
        }
        Some(self.body())
    }
}
