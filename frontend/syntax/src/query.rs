//! Questions about the syntax tree that more than one later stage asks.

use crate::ast::*;
use std::ops::Range;
use tine_diagnostic::Span;

impl Definition {
    pub fn name(&self) -> Option<&Name> {
        match &self.item {
            Item::Function(function) => Some(&function.name),
            Item::Type(decl) => Some(&decl.name),
            Item::Trait(decl) => Some(&decl.name),
            Item::Const(decl) => Some(&decl.name),
            Item::Static(decl) => Some(&decl.name),
            Item::Test(test) => Some(&test.name),
            Item::Error(name) => name.as_ref(),
            Item::Use(_) | Item::Impl(_) => None,
        }
    }

    /// The bytes of the module's text that `span` covers. An empty span is the point after the
    /// token before it.
    pub fn bytes(&self, span: Span) -> Range<usize> {
        let token = |index: u32| &self.tokens[(index as usize).min(self.tokens.len() - 1)];
        if span.start < span.end {
            return token(span.start).start as usize..token(span.end - 1).end as usize;
        }
        let point = span.start.checked_sub(1).map_or(token(0).start, |before| token(before).end);
        point as usize..point as usize
    }
}

impl Expr {
    /// `a.b.c` as its names.
    pub fn to_names(&self) -> Option<Vec<Name>> {
        match &self.kind {
            ExprKind::Name(text) => Some(vec![Name { text: text.clone(), span: self.span }]),
            ExprKind::Field(base, name) => {
                let mut names = base.to_names()?;
                names.push(name.clone());
                Some(names)
            }
            _ => None,
        }
    }

    /// `a.B[X]` as a path.
    pub fn to_path(&self) -> Option<Path> {
        let (names, args) = match &self.kind {
            ExprKind::Index(base, args) => (base.to_names()?, args.as_slice()),
            _ => (self.to_names()?, &[][..]),
        };
        Some(Path { names, args: args.iter().map(Expr::to_type).collect(), span: self.span })
    }

    /// Reads the expression as a type's argument. What isn't shaped like a type is a `Const`.
    pub fn to_type(&self) -> Type {
        let kind = match &self.kind {
            ExprKind::Type(ty) => return (**ty).clone(),
            ExprKind::Placeholder => TypeKind::Infer,
            ExprKind::Error => TypeKind::Error,
            ExprKind::Tuple(items) => TypeKind::Tuple(items.iter().map(Expr::to_type).collect()),
            ExprKind::Repeat(element, count) => {
                TypeKind::Array(Box::new(element.to_type()), count.clone())
            }
            _ => match self.to_path() {
                Some(path) => TypeKind::Path(path),
                None => TypeKind::Const(Box::new(self.clone())),
            },
        };
        Type { kind, span: self.span }
    }

    /// The text of a string literal with no holes.
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Str(parts) => match parts.as_slice() {
                [] => Some(""),
                [StrPart::Text(text)] => Some(text),
                _ => None,
            },
            _ => None,
        }
    }
}

impl BinaryOp {
    pub fn spelling(self) -> &'static str {
        match self {
            BinaryOp::Or => "or",
            BinaryOp::And => "and",
            BinaryOp::Eq => "==",
            BinaryOp::Ne => "!=",
            BinaryOp::Lt => "<",
            BinaryOp::Le => "<=",
            BinaryOp::Gt => ">",
            BinaryOp::Ge => ">=",
            BinaryOp::BitOr => "|",
            BinaryOp::BitXor => "^",
            BinaryOp::BitAnd => "&",
            BinaryOp::Shl => "<<",
            BinaryOp::Shr => ">>",
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            BinaryOp::WrapAdd => "+%",
            BinaryOp::WrapSub => "-%",
            BinaryOp::Mul => "*",
            BinaryOp::Div => "/",
            BinaryOp::Rem => "%",
            BinaryOp::WrapMul => "*%",
        }
    }
}
