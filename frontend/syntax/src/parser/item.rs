//! Definitions: where each starts and ends, its hashes, and the simpler kinds.

use super::Parser;
use super::layout::Context;
use crate::Kind;
use crate::ast::*;
use crate::lexer::trivia;
use tine_diagnostic::Code;

/// What is known about the definition being read.
#[derive(Default)]
pub(super) struct Progress {
    /// The index of its first token.
    pub first: usize,
    /// Where each statement, block and branch ended: all that layout adds to its tokens.
    layout: Vec<u8>,
    /// The next token's index and the length of `layout` where the signature ended.
    signature: Option<(usize, usize)>,
    /// Where the header of an `impl` or a `trait` ended.
    header_end: Option<usize>,
    pub incomplete: bool,
    /// Whether tabs mixed with spaces have been reported.
    pub mixed: bool,
    /// The indentation of the last line reported as out of line.
    pub misaligned: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Module,
    Impl,
    Trait,
}

impl Parser<'_, '_> {
    pub(super) fn module(&mut self) -> Module {
        let mut definitions = vec![];
        while self.token().kind != Kind::FileEnd {
            definitions.push(self.definition(Owner::Module));
        }
        Module { definitions }
    }

    pub(super) fn mark_layout(&mut self, ended: Kind) {
        let offset = (self.pos - self.definition.first) as u32;
        self.definition.layout.push(ended as u8);
        self.definition.layout.extend_from_slice(&offset.to_le_bytes());
    }

    /// For source text that a program will print, spacing and all.
    pub(super) fn mark_spelling(&mut self, text: &str) {
        self.definition.layout.extend(text.bytes().chain([0xFF]));
    }

    pub(super) fn end_signature(&mut self) {
        self.definition.signature = Some((self.pos, self.definition.layout.len()));
    }

    pub(super) fn at_definition(&self) -> bool {
        use Kind::*;
        match self.token().kind {
            Fn | Pub | Type | Trait | Impl | Use | Const | Static | Extern | At => true,
            Name => match self.text_at(self.pos) {
                "test" => self.ahead(1).is_word(),
                "kernel" => self.ahead(1) == Fn,
                "opaque" => self.ahead(1) == Type,
                _ => self.foreign_definition_word().is_some(),
            },
            _ => false,
        }
    }

    fn definition(&mut self, owner: Owner) -> Definition {
        let first = self.pos;
        let outer =
            std::mem::replace(&mut self.definition, Progress { first, ..Progress::default() });
        let anchor = self.token().indent;
        let in_brackets = self.context.in_brackets;
        let context = std::mem::replace(&mut self.context, Context::at(anchor));
        self.join();
        let mut attributes = vec![];
        while self.at(Kind::At) {
            attributes.push(self.attribute());
            self.join();
        }
        let keyword = self.pos;
        let public = self.eat(Kind::Pub).then(|| self.last_span());
        let (node, mut item) = self.item(owner, &mut attributes);
        self.semicolon();
        let ends = self.token().starts_line || in_brackets && self.at(Kind::CloseBrace);
        if !ends {
            self.unexpected_tail();
        } else if self.at_block() && !self.at_definition() {
            self.stray_line();
        }
        if self.failed {
            self.recover(keyword.max(first), |parser| {
                let token = parser.token();
                in_brackets && token.kind == Kind::CloseBrace
                    || token.starts_line && !parser.deeper_than(anchor) && parser.at_definition()
            });
            self.drop_failed_body(&mut item);
        }
        self.node(node, first);
        self.context = context;
        let progress = std::mem::replace(&mut self.definition, outer);
        let end = progress.header_end.unwrap_or(self.pos);
        let hash = self.hash(first, end, &progress.layout);
        Definition {
            item,
            attributes,
            public,
            docs: (first..=keyword)
                .map(|index| self.docs_before(index))
                .collect::<String>()
                .trim_end()
                .into(),
            tokens: self.tokens[first..end].iter().map(|token| token.start..token.end).collect(),
            hash,
            signature_hash: match progress.signature {
                Some((end, layout)) => self.hash(first, end, &progress.layout[..layout]),
                None => hash,
            },
            incomplete: progress.incomplete,
        }
    }

    /// What was read of a failed definition's value may not be what was meant.
    fn drop_failed_body(&self, item: &mut Item) {
        let value = match item {
            Item::Function(function) => {
                function.body.get_or_insert_with(|| self.error_expr(self.pos))
            }
            Item::Test(test) => &mut test.body,
            Item::Const(decl) => decl.value.get_or_insert_with(|| self.error_expr(self.pos)),
            Item::Static(decl) if decl.value.is_some() => {
                decl.value.insert(self.error_expr(self.pos))
            }
            _ => return,
        };
        value.kind = ExprKind::Error;
    }

    fn hash(&self, first: usize, end: usize, layout: &[u8]) -> u128 {
        let mut bytes = Vec::with_capacity((end - first) * 6 + layout.len() + 1);
        for token in &self.tokens[first..end] {
            bytes.push(token.kind as u8);
            if token.kind == Kind::StrText {
                let text = &self.texts[token.link as usize];
                bytes.extend_from_slice(&(text.len() as u32).to_le_bytes());
                bytes.extend_from_slice(text);
            } else if token.kind >= Kind::Name {
                bytes.extend_from_slice(self.text[token.bytes()].as_bytes());
                // No UTF-8 text holds this byte.
                bytes.push(0xFF);
            }
        }
        bytes.push(Kind::FileEnd as u8);
        bytes.extend_from_slice(layout);
        twox_hash::XxHash3_128::oneshot(&bytes)
    }

    /// The run of `///` lines right above a token, each with its newline.
    fn docs_before(&self, index: usize) -> String {
        let start = index.checked_sub(1).map_or(0, |before| self.tokens[before].end);
        let mut gap = &self.text[start as usize..self.token_at(index).start as usize];
        let mut docs = String::new();
        while !gap.is_empty() {
            let (kind, len) = trivia(gap);
            let (piece, rest) = gap.split_at(len);
            gap = rest;
            if kind == Kind::DocComment {
                docs += piece[3..].strip_prefix(' ').unwrap_or(&piece[3..]).trim_end();
                docs.push('\n');
            } else if kind == Kind::Whitespace && piece.matches('\n').nth(1).is_some() {
                docs.clear();
            }
        }
        docs
    }

    pub(super) fn attribute(&mut self) -> Attribute {
        let start = self.pos;
        self.bump();
        let name = self.member_name("an attribute's name");
        let args = if self.at(Kind::OpenParen) { self.arguments() } else { vec![] };
        Attribute { name, args, span: self.node(Kind::Attribute, start) }
    }

    fn item(&mut self, owner: Owner, attributes: &mut Vec<Attribute>) -> (Kind, Item) {
        let keyword = self.meant_keyword();
        let is_extern_static = keyword == Kind::Extern && self.ahead(1) == Kind::Static;
        let is_kernel = self.at_word("kernel") && self.ahead(1) == Kind::Fn;
        match keyword {
            Kind::Fn => (Kind::FunctionItem, self.function(owner, attributes)),
            Kind::Const => (Kind::ConstItem, self.constant(owner)),
            _ if owner != Owner::Module => {
                let hint = "an `impl` or a `trait` holds functions and constants";
                (Kind::Error, self.not_a_definition("`fn` or `const`", hint))
            }
            _ if keyword == Kind::Static || is_extern_static => {
                (Kind::StaticItem, self.static_item())
            }
            _ if keyword == Kind::Extern || is_kernel => {
                (Kind::FunctionItem, self.function(owner, attributes))
            }
            Kind::Use => (Kind::UseItem, self.use_item()),
            Kind::Type => (Kind::TypeItem, self.type_item()),
            Kind::Trait => (Kind::TraitItem, self.trait_item()),
            Kind::Impl => (Kind::ImplItem, self.impl_item()),
            _ if self.at_word("opaque") => (Kind::TypeItem, self.type_item()),
            _ if self.eat_word("test") => (Kind::TestItem, self.test_item()),
            _ => {
                let hint = if self.at(Kind::Var) || self.at_word("let") || self.at_binding() {
                    "outside a function, write `const NAME: Type = value`, or a `static`"
                } else if self.at_word("unsafe") {
                    "write `! unsafe` after the signature, or `unsafe \"why\"` on the line below"
                } else {
                    "a definition starts with `fn`, `type`, `const`, `static`, `trait`, `impl`, \
                     `use` or `test`; statements go in `fn main()`"
                };
                (Kind::Error, self.not_a_definition("a definition", hint))
            }
        }
    }

    fn not_a_definition(&mut self, what: &str, hint: &str) -> Item {
        let named = match self.ahead(1) {
            _ if self.failed => None,
            Kind::Name => Some(self.pos + 1),
            Kind::Fn | Kind::Type | Kind::Mut if self.ahead(2) == Kind::Name => Some(self.pos + 2),
            Kind::Eq | Kind::Colon if self.at(Kind::Name) => Some(self.pos),
            _ => None,
        };
        self.expected(what, hint);
        Item::Error(named.map(|index| {
            self.pos = index;
            self.take_name()
        }))
    }

    /// An `Item::Error` for `name`, unless the name itself is missing.
    pub(super) fn broken(name: Name) -> Item {
        Item::Error((!name.text.is_empty()).then_some(name))
    }

    fn use_item(&mut self) -> Item {
        self.bump();
        let mut imports = vec![];
        self.use_tree(vec![], &mut imports);
        Item::Use(imports)
    }

    fn use_tree(&mut self, mut path: Vec<Name>, imports: &mut Vec<Import>) {
        let prefix = path.len();
        loop {
            if self.at(Kind::Star) {
                self.expected("a name", "list the names to bring in: `use geometry.{Point, area}`");
            }
            path.push(self.member_name("a module's name"));
            self.deepen();
            if !self.eat(Kind::Dot) {
                break;
            }
            if self.at(Kind::OpenBrace) {
                self.nested(|parser| parser.list(|parser| parser.use_tree(path.clone(), imports)));
                return;
            }
        }
        let alias = self.eat_word("as").then(|| self.name("a name after `as`"));
        self.depth = 0;
        if !self.failed {
            imports.push(Import { path, alias, braced: prefix > 0 });
        }
    }

    /// The `NAME: Type` of a constant or a static.
    fn typed_name(&mut self, example: &str) -> Result<(Name, Type), Item> {
        self.bump();
        if self.at(Kind::Mut) || self.at(Kind::Var) {
            self.expected("a name", "a static that changes is an `Atomic[T]` or a `Locked[T]`");
        }
        let name = self.name("a name");
        self.expect(Kind::Colon, &format!("its type is written out: `{example}`"));
        let ty = self.ty();
        if self.failed { Err(Self::broken(name)) } else { Ok((name, ty)) }
    }

    fn initial_value(&mut self) -> Expr {
        self.continues_with(Kind::Eq);
        self.expect(Kind::Eq, "give it a value");
        self.value()
    }

    fn constant(&mut self, owner: Owner) -> Item {
        match self.typed_name("const LIMIT: Int = 10") {
            Ok((name, ty)) => {
                self.end_signature();
                let has_value = owner != Owner::Trait || self.continues_with(Kind::Eq);
                let value = has_value.then(|| self.initial_value());
                Item::Const(Box::new(Const { name, ty, value }))
            }
            Err(broken) => broken,
        }
    }

    fn static_item(&mut self) -> Item {
        let is_extern = self.eat(Kind::Extern);
        match self.typed_name("static ticks: Atomic[U32] = Atomic.new(0)") {
            Ok((name, ty)) => {
                let mut clause = |word, what| {
                    let is_there = is_extern && self.continues_with_word(word);
                    (is_there && self.eat(Kind::Name)).then(|| self.plain_text(what))
                };
                let library = clause("from", "a library's name");
                let symbol = clause("as", "a symbol's name");
                let library = library.or_else(|| clause("from", "a library's name"));
                self.end_signature();
                let value = (!is_extern).then(|| self.initial_value());
                Item::Static(Box::new(Static { name, ty, value, library, symbol }))
            }
            Err(broken) => broken,
        }
    }

    fn test_item(&mut self) -> Item {
        let name = self.member_name("the test's name");
        if self.failed {
            return Item::Error(None);
        }
        self.end_signature();
        let body = self.function_body().unwrap_or_else(|| {
            self.expected("`=`", "write `test adds = 1 + 1 == 2`");
            self.error_expr(self.pos)
        });
        Item::Test(Box::new(Test { name, body }))
    }

    fn trait_item(&mut self) -> Item {
        self.bump();
        let name = self.name("the trait's name");
        let (generics, supertraits) = (self.generics(), self.bounds());
        match self.members(Owner::Trait) {
            Some(members) => Item::Trait(Box::new(Trait { name, generics, supertraits, members })),
            None => Self::broken(name),
        }
    }

    fn impl_item(&mut self) -> Item {
        self.bump();
        // The brackets of `impl [U8]` are the type, since no other follows them.
        let after = self.token_at(self.after_group(self.pos));
        let type_follows =
            !after.starts_line && !matches!(after.kind, Kind::OpenBrace | Kind::Colon);
        let generics = if type_follows { self.generics() } else { vec![] };
        let mut ty = self.unrefined_type(true);
        let mut of_trait = None;
        if self.at(Kind::For) {
            match ty.kind {
                TypeKind::Path(path) => of_trait = Some(path),
                _ => self.expected("the end of the line", "only a trait may stand before `for`"),
            }
            self.eat(Kind::For);
            ty = self.unrefined_type(true);
        }
        match self.members(Owner::Impl) {
            Some(members) => Item::Impl(Box::new(Impl { generics, of_trait, ty, members })),
            None => Item::Error(None),
        }
    }

    /// `None` if the header has failed.
    fn members(&mut self, owner: Owner) -> Option<Vec<Definition>> {
        if self.at(Kind::Colon) {
            self.header_colon("");
        }
        if !self.token().starts_line && !self.at(Kind::OpenBrace) {
            self.expected("the end of the line", "the members go on the next lines, indented");
        }
        if self.failed {
            return None;
        }
        self.definition.header_end = Some(self.pos);
        let mut members = vec![];
        if self.at(Kind::OpenBrace) {
            self.foreign_braces("", |parser| {
                while !matches!(parser.token().kind, Kind::CloseBrace | Kind::FileEnd) {
                    members.push(parser.definition(owner));
                }
                members.len()
            });
        }
        let mut first = None;
        while self.at_block() {
            self.check_comparable(*first.get_or_insert(self.token().indent));
            members.push(self.definition(owner));
        }
        Some(members)
    }

    fn stray_line(&mut self) {
        let (message, hint) = match self.token().kind {
            Kind::Bar | Kind::Else => return self.refuse_misplaced_line(),
            _ => (
                "this line is indented, but no block is open",
                "for a body of several statements, end the line with `= do` and indent them alike",
            ),
        };
        self.fail(Code::BadIndentation, self.token().bytes(), message).hint(hint);
    }
}
