//! Patterns.

use super::Parser;
use super::expr::Level;
use crate::Kind;
use crate::ast::{Expr, ExprKind, Name, Pattern, PatternKind};
use tine_diagnostic::Code;

impl Parser<'_, '_> {
    pub(super) fn pattern(&mut self) -> Pattern {
        self.alternatives(false)
    }

    /// An arm's alternatives may each start a line.
    pub(super) fn arm_pattern(&mut self) -> Pattern {
        self.alternatives(true)
    }

    fn alternatives(&mut self, across_lines: bool) -> Pattern {
        let start = self.pos;
        let first = self.single_pattern();
        let at_bar = |parser: &mut Self| match across_lines {
            true => parser.continues_with(Kind::Bar),
            false => parser.at(Kind::Bar),
        };
        if !at_bar(self) {
            return first;
        }
        let mut choices = vec![first];
        while at_bar(self) {
            self.bump();
            self.join_deeper();
            choices.push(self.single_pattern());
        }
        Pattern { kind: PatternKind::Or(choices), span: self.node(Kind::Pattern, start) }
    }

    pub(super) fn single_pattern(&mut self) -> Pattern {
        let start = self.pos;
        let kind = self.nested(Self::pattern_kind);
        let kind = if self.failed { PatternKind::Error } else { kind };
        Pattern { kind, span: self.node(Kind::Pattern, start) }
    }

    fn pattern_kind(&mut self) -> PatternKind {
        match self.peek() {
            Kind::Name if self.eat_word("_") => PatternKind::Wild,
            Kind::Name => self.named_pattern(),
            Kind::OpenParen => {
                let mut items = self.list(Self::pattern);
                match items.len() == 1 && self.tokens[self.pos - 2].kind != Kind::Comma {
                    true => items.remove(0).kind,
                    false => PatternKind::Tuple(items),
                }
            }
            Kind::DotDot | Kind::DotDotEq => self.range_pattern(None),
            kind if kind == Kind::Minus || self.at_literal() => {
                let value = Box::new(self.pattern_value());
                match self.peek() {
                    Kind::DotDot | Kind::DotDotEq | Kind::Ellipsis => {
                        self.range_pattern(Some(value))
                    }
                    _ => PatternKind::Literal(value),
                }
            }
            kind => {
                let hint = match kind {
                    Kind::OpenBracket => "there are no array patterns: test `.len`, then index",
                    Kind::Mut | Kind::Var => "bind it as it is, then write `var copy = name`",
                    Kind::Else => "the pattern that takes everything else is `_`",
                    _ if kind.is_keyword() => "a keyword can't be a name: choose another",
                    _ => "a pattern is `_`, a name, a literal, a range, a tuple or a variant",
                };
                self.expected("a pattern", hint);
                PatternKind::Error
            }
        }
    }

    fn named_pattern(&mut self) -> PatternKind {
        let start = self.pos;
        let path = self.dotted_name("a name");
        match self.peek() {
            Kind::OpenParen => PatternKind::Variant(path, self.list(Self::pattern)),
            Kind::OpenBrace if self.at_fields() => {
                let mut rest = false;
                let fields = self.list(|parser| {
                    rest = parser.eat(Kind::DotDot);
                    if rest && !parser.at(Kind::CloseBrace) {
                        parser.expected("`}`", "`..` comes after every field that is named");
                    }
                    (!rest).then(|| parser.field_pattern())
                });
                PatternKind::Record { path, fields: fields.into_iter().flatten().collect(), rest }
            }
            Kind::DotDot | Kind::DotDotEq => {
                self.pos = start;
                let value = Box::new(self.pattern_value());
                self.range_pattern(Some(value))
            }
            _ => PatternKind::Path(path),
        }
    }

    fn field_pattern(&mut self) -> (Name, Pattern) {
        let name = self.member_name("a field");
        let pattern = match self.eat(Kind::Colon) {
            true => self.pattern(),
            false => Pattern { kind: PatternKind::Path(vec![name.clone()]), span: name.span },
        };
        (name, pattern)
    }

    /// A literal, or a constant's name.
    fn pattern_value(&mut self) -> Expr {
        let start = self.pos;
        let value = self.operand(Level::Prefix);
        let is_literal = matches!(
            value.kind,
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Bool(_) | ExprKind::Bytes(_)
        );
        if !is_literal && value.as_text().is_none() && value.to_names().is_none() {
            self.fail(Code::UnexpectedToken, self.bytes(start), "a pattern can't compute a value")
                .hint("bind a name and test it in a guard: `| x if x == value =>`");
        }
        value
    }

    fn range_pattern(&mut self, start: Option<Box<Expr>>) -> PatternKind {
        let inclusive = !self.at(Kind::DotDot);
        if self.at(Kind::Ellipsis) {
            let message = "a range that includes its end is written `..=`";
            self.slip_over(Code::ForeignSpelling, message).replace("..=", true);
        } else {
            self.bump();
        }
        let has_end = self.at_literal() || matches!(self.peek(), Kind::Minus | Kind::Name);
        if !has_end && (inclusive || start.is_none()) {
            self.expected("the range's end", "write `_` for each value that doesn't matter");
        }
        let end = has_end.then(|| Box::new(self.pattern_value()));
        PatternKind::Range { start, end, inclusive }
    }
}
