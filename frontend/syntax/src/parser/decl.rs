//! `type` definitions.

use super::Parser;
use super::expr::Level;
use crate::Kind;
use crate::ast::*;
use tine_diagnostic::Code;

const SHAPES: &str = "write `type Point = {x: Int}`, `type Shape = Dot | Square(F64)` or an alias";

impl Parser<'_, '_> {
    pub(super) fn type_item(&mut self) -> Item {
        let opaque = self.eat_word("opaque");
        let keyword = self.pos;
        if opaque && !self.at(Kind::Type) {
            self.expected("`type`", "write `pub opaque type Name = ...`");
            return Item::Error(None);
        }
        self.bump();
        let name = self.name("the type's name");
        let generics = self.generics();
        let repr = self.eat(Kind::Colon).then(|| self.ty());
        let shape = match self.text_at(keyword) {
            "enum" => self.foreign_enum(keyword, repr),
            word => self.shape(repr, word != "type"),
        };
        if self.failed {
            return Self::broken(name);
        }
        let mut decl = TypeDecl { name, opaque, generics, shape, derives: vec![], drop: None };
        loop {
            let start = self.pos;
            if self.continues_with_word("derive") {
                self.bump();
                decl.derives.extend(self.derives());
            } else if decl.drop.is_none() && self.continues_with_word("drop") {
                self.bump();
                let function = self.dotted_name("a function's name");
                decl.drop = (!self.failed).then_some(function);
            } else {
                return Item::Type(Box::new(decl));
            }
            self.node(Kind::Clause, start);
        }
    }

    fn derives(&mut self) -> Vec<Name> {
        let mut names = vec![];
        loop {
            let name = self.name("a trait's name");
            names.extend((!self.failed).then_some(name));
            if !self.eat(Kind::Comma) {
                return names;
            }
            self.join_deeper();
            if !self.at(Kind::Name) {
                return names;
            }
        }
    }

    /// `foreign` says that the keyword was another language's, which has been reported.
    fn shape(&mut self, repr: Option<Type>, foreign: bool) -> Shape {
        if foreign {
            self.failed |= !self.at(Kind::OpenBrace) && !self.eat(Kind::Eq);
        } else if self.at(Kind::OpenBrace) {
            let message = "`=` must follow the type's name";
            self.slip(Code::MissingToken, self.point(), message).replace(" =", true);
        } else {
            self.continues_with(Kind::Eq);
            self.expect(Kind::Eq, SHAPES);
        }
        self.join_deeper();
        if repr.is_some() || self.continues_with(Kind::Bar) || self.at_variants() {
            return Shape::Sum { repr, variants: self.variants() };
        }
        if self.at(Kind::OpenBrace) {
            return Shape::Record(self.list(Self::field_decl));
        }
        if self.at_word("bits") && self.ahead(1) == Kind::Name {
            self.bump();
            let repr = self.ty();
            if self.continues_with(Kind::OpenBrace) {
                return Shape::Bits { repr, fields: self.list(Self::bit_field) };
            }
            self.expected("`{`", "write `bits U32 {on: Bool @ 0, mode: U8 @ 4..7}`");
        }
        Shape::Alias(self.ty())
    }

    /// A lone name is an alias, unless fields, a value or another variant follow it.
    fn at_variants(&self) -> bool {
        self.at(Kind::Name)
            && !self.at_proc_type()
            && (self.token_at(self.pos + 1).kind == Kind::Bar
                || matches!(self.ahead(1), Kind::OpenParen | Kind::OpenBrace | Kind::Eq))
    }

    fn variants(&mut self) -> Vec<Variant> {
        if self.continues_with(Kind::Bar) {
            self.bump();
        }
        let mut variants = vec![self.variant()];
        while self.continues_with(Kind::Bar) {
            self.bump();
            self.join_deeper();
            variants.push(self.variant());
        }
        variants
    }

    pub(super) fn variant(&mut self) -> Variant {
        let start = self.pos;
        let name = self.name("a variant's name");
        let payload = match self.peek() {
            Kind::OpenParen => Payload::Tuple(self.list(|parser| {
                if parser.ahead(1) == Kind::Colon {
                    parser.expected("a type", "named fields go in braces: `Circle{radius: F64}`");
                }
                parser.ty()
            })),
            Kind::OpenBrace => Payload::Record(self.list(Self::field_decl)),
            _ => Payload::None,
        };
        let value = self.eat(Kind::Eq).then(|| self.operand(Level::BitOr));
        self.node(Kind::Variant, start);
        Variant { name, payload, value }
    }

    fn field_decl(&mut self) -> FieldDecl {
        let start = self.pos;
        if self.at(Kind::Pub) && self.ahead(1).is_word() {
            let bytes = self.token().start as usize..self.tokens[start + 1].start as usize;
            self.bump();
            self.slip(Code::ForeignSpelling, bytes, "a field isn't marked `pub`")
                .hint("a `pub type` shows all of its fields, and a `pub opaque type` none")
                .replace("", true);
        }
        let name = self.member_name("a field's name");
        self.expect(Kind::Colon, "write a field as `name: Type`");
        let ty = self.ty();
        self.node(Kind::FieldDecl, start);
        FieldDecl { name, ty }
    }

    fn bit_field(&mut self) -> BitField {
        let start = self.pos;
        let FieldDecl { name, ty } = self.field_decl();
        self.expect(Kind::At, "say which bits it takes: `on: Bool @ 0` or `mode: U8 @ 4..7`");
        let low = self.operand(Level::Range);
        let inclusive = self.eat(Kind::DotDotEq);
        let high = (inclusive || self.eat(Kind::DotDot)).then(|| self.operand(Level::Range));
        let write_one_to_clear = self.eat_word("w1c");
        self.node(Kind::FieldDecl, start);
        BitField { name, ty, low, high, inclusive, write_one_to_clear }
    }
}
