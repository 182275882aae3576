//! Operators, assignments and lambdas.

use super::Parser;
use crate::Kind;
use crate::ast::{BinaryOp, Expr, ExprKind, LambdaParam, Step, UnaryOp, Update};
use tine_diagnostic::Code;

/// Loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Any,
    Pipe,
    Or,
    And,
    Not,
    Compare,
    Range,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Prefix,
}

/// An infix token's level, and its operator if it is a plain one.
pub(super) fn infix(kind: Kind) -> Option<(Level, Option<BinaryOp>)> {
    let (level, op) = match kind {
        Kind::Pipe => return Some((Level::Pipe, None)),
        Kind::Is => return Some((Level::Compare, None)),
        Kind::DotDot | Kind::DotDotEq => return Some((Level::Range, None)),
        Kind::Or | Kind::BarBar => (Level::Or, BinaryOp::Or),
        Kind::And | Kind::AmpAmp => (Level::And, BinaryOp::And),
        Kind::EqEq => (Level::Compare, BinaryOp::Eq),
        Kind::BangEq => (Level::Compare, BinaryOp::Ne),
        Kind::Less => (Level::Compare, BinaryOp::Lt),
        Kind::LessEq => (Level::Compare, BinaryOp::Le),
        Kind::Greater => (Level::Compare, BinaryOp::Gt),
        Kind::GreaterEq => (Level::Compare, BinaryOp::Ge),
        Kind::Bar => (Level::BitOr, BinaryOp::BitOr),
        Kind::Caret => (Level::BitXor, BinaryOp::BitXor),
        Kind::Amp => (Level::BitAnd, BinaryOp::BitAnd),
        Kind::Shl => (Level::Shift, BinaryOp::Shl),
        Kind::Shr => (Level::Shift, BinaryOp::Shr),
        Kind::Plus => (Level::Sum, BinaryOp::Add),
        Kind::Minus => (Level::Sum, BinaryOp::Sub),
        Kind::PlusWrap => (Level::Sum, BinaryOp::WrapAdd),
        Kind::MinusWrap => (Level::Sum, BinaryOp::WrapSub),
        Kind::Star => (Level::Product, BinaryOp::Mul),
        Kind::Slash => (Level::Product, BinaryOp::Div),
        Kind::Percent => (Level::Product, BinaryOp::Rem),
        Kind::StarWrap => (Level::Product, BinaryOp::WrapMul),
        _ => return None,
    };
    Some((level, Some(op)))
}

fn compound_assignment(kind: Kind) -> Option<BinaryOp> {
    Some(match kind {
        Kind::PlusEq => BinaryOp::Add,
        Kind::MinusEq => BinaryOp::Sub,
        Kind::StarEq => BinaryOp::Mul,
        Kind::SlashEq => BinaryOp::Div,
        Kind::PercentEq => BinaryOp::Rem,
        Kind::AmpEq => BinaryOp::BitAnd,
        Kind::BarEq => BinaryOp::BitOr,
        Kind::CaretEq => BinaryOp::BitXor,
        Kind::ShlEq => BinaryOp::Shl,
        Kind::ShrEq => BinaryOp::Shr,
        Kind::PlusWrapEq => BinaryOp::WrapAdd,
        Kind::MinusWrapEq => BinaryOp::WrapSub,
        Kind::StarWrapEq => BinaryOp::WrapMul,
        _ => return None,
    })
}

impl Parser<'_, '_> {
    pub(super) fn at_literal(&self) -> bool {
        use Kind::*;
        matches!(self.peek(), Int | Float | Char | StrStart | True | False)
    }

    pub(super) fn at_expr(&self) -> bool {
        use Kind::*;
        self.at_literal()
            || matches!(self.peek(), Name | OpenParen | OpenBracket | Minus | Tilde | Not | Amp)
            || matches!(self.peek(), If | Match | Catch | Do | Loop | Asm | Bang | BadToken)
            || matches!(self.peek(), Raise | Return | Break | Continue)
    }

    pub(super) fn expr(&mut self) -> Expr {
        self.nested(|parser| {
            if parser.at_lambda() {
                return parser.lambda();
            }
            let start = parser.pos;
            let mut left = parser.operators(Level::Any);
            while parser.token().kind == Kind::With && parser.continues_with(Kind::With) {
                left = parser.with_expr(start, left);
            }
            parser.assignment(start, left)
        })
    }

    /// An expression with no assignment and no lambda at its top.
    pub(super) fn operation(&mut self) -> Expr {
        self.operand(Level::Any)
    }

    /// Reads the operators that bind tighter than `level`.
    pub(super) fn operand(&mut self, level: Level) -> Expr {
        self.nested(|parser| parser.operators(level))
    }

    fn assignment(&mut self, start: usize, place: Expr) -> Expr {
        let is_part = matches!(place.kind, ExprKind::Field(..) | ExprKind::Index(..));
        let op = match self.peek() {
            Kind::ColonEq => None,
            Kind::Eq if is_part => {
                let message = "`=` binds a new name; `:=` changes a field or an element";
                self.slip(Code::WrongEquals, self.token().bytes(), message).replace(":=", true);
                None
            }
            Kind::PlusPlus | Kind::Minus if self.at_step() => {
                return self.foreign_step(start, place);
            }
            kind => match compound_assignment(kind) {
                None => return place,
                op => op,
            },
        };
        self.bump();
        let op_span = self.last_span();
        let value = Box::new(self.value());
        self.deepen();
        let kind = ExprKind::Assign { op, op_span, place: Box::new(place), value };
        self.finish(Kind::Assignment, start, kind)
    }

    fn with_expr(&mut self, start: usize, base: Expr) -> Expr {
        let mut updates = vec![];
        loop {
            self.bump();
            self.join_deeper();
            let mut path = vec![Step::Field(self.field_name())];
            loop {
                if self.eat(Kind::Dot) {
                    path.push(Step::Field(self.field_name()));
                } else if self.at(Kind::OpenBracket) {
                    path.push(Step::Index(self.bracketed(Self::expr)));
                } else {
                    break;
                }
            }
            if matches!(self.peek(), Kind::Eq | Kind::Colon) {
                self.slip_over(Code::WrongEquals, "`with` takes `:=`").replace(" :=", false);
            } else {
                self.expect(Kind::ColonEq, "write `point with x := 2`");
            }
            self.join_deeper();
            let value = if self.at_lambda() { self.expr() } else { self.operand(Level::Pipe) };
            updates.push(Update { path, value });
            if !(self.at(Kind::Comma) && self.update_follows()) {
                break;
            }
        }
        self.deepen();
        self.finish(Kind::WithExpr, start, ExprKind::With(Box::new(base), updates))
    }

    /// Whether the `,` that is next comes before another `field :=`.
    fn update_follows(&self) -> bool {
        let mut index = self.pos + 1;
        loop {
            match self.token_at(index).kind {
                Kind::Dot | Kind::Int | Kind::OpenBracket => {}
                kind if kind.is_word()
                    && matches!(self.tokens[index - 1].kind, Kind::Dot | Kind::Comma) => {}
                kind => return kind == Kind::ColonEq,
            }
            index = self.after_group(index);
        }
    }

    pub(super) fn at_lambda(&self) -> bool {
        matches!(self.peek(), Kind::Name | Kind::OpenParen)
            && self.token_at(self.after_group(self.pos)).kind == Kind::FatArrow
    }

    fn lambda(&mut self) -> Expr {
        let start = self.pos;
        let params = match self.at(Kind::OpenParen) {
            true => self.list(Self::lambda_param),
            false => vec![LambdaParam { pattern: self.pattern(), ty: None }],
        };
        self.expect(Kind::FatArrow, "write a lambda as `x => value`");
        let body = if self.at(Kind::OpenBrace) { self.braced_block("") } else { self.body() };
        self.finish(Kind::LambdaExpr, start, ExprKind::Lambda(params, Box::new(body)))
    }

    pub(super) fn lambda_param(&mut self) -> LambdaParam {
        let pattern = self.single_pattern();
        LambdaParam { pattern, ty: self.eat(Kind::Colon).then(|| self.ty()) }
    }

    /// The infix operator that is next, on this line or at the start of a deeper one.
    fn next_infix(&mut self) -> Option<(Level, Option<BinaryOp>)> {
        let kind = self.token().kind;
        let found = infix(kind)?;
        match self.peek() {
            Kind::FileEnd => None,
            Kind::LineEnd => {
                let is_prefix = matches!(kind, Kind::Minus | Kind::Amp | Kind::Star)
                    && self.touches(self.pos + 1);
                let continues = match kind {
                    Kind::Pipe => self.as_deep_as(self.context.anchor),
                    _ => kind != Kind::Bar && !is_prefix && self.deeper_than(self.context.anchor),
                };
                continues.then_some(found)
            }
            Kind::Minus if self.at_step() => None,
            _ => Some(found),
        }
    }

    fn operators(&mut self, floor: Level) -> Expr {
        let start = self.pos;
        let mut left = self.prefix(floor);
        let mut last = Level::Any;
        while let Some((level, op)) = self.next_infix().filter(|found| found.0 > floor) {
            self.join();
            if level == last && matches!(level, Level::Compare | Level::Range) {
                self.refuse_chain(level);
                break;
            }
            last = level;
            let kind = self.infix_rest(level, op, Box::new(left));
            self.deepen();
            left = self.finish(Kind::BinaryExpr, start, kind);
        }
        left
    }

    fn refuse_chain(&mut self, level: Level) {
        let (message, hint) = match level {
            Level::Range => ("a range has only two ends", "for a stride, write `(0..n).step(2)`"),
            _ => ("comparisons don't chain", "write `a < b and b < c`; type arguments go in `[ ]`"),
        };
        self.fail(Code::ChainedComparison, self.token().bytes(), message).hint(hint);
    }

    fn infix_rest(&mut self, level: Level, op: Option<BinaryOp>, left: Box<Expr>) -> ExprKind {
        let kind = self.peek();
        if level == Level::Range {
            return self.range(Some(left));
        }
        if matches!(kind, Kind::AmpAmp | Kind::BarBar) {
            self.foreign_logic(if kind == Kind::AmpAmp { "and" } else { "or" });
        }
        self.bump();
        let op_span = self.last_span();
        if self.at(Kind::LineEnd)
            && (self.deeper_than(self.context.anchor)
                || self.as_deep_as(self.context.anchor) && self.starts_operand_line())
        {
            self.join();
        }
        match (kind, op) {
            (_, Some(op)) => {
                ExprKind::Binary { op, op_span, left, right: Box::new(self.operand(level)) }
            }
            (Kind::Is, _) => ExprKind::Is(left, Box::new(self.pattern())),
            _ if self.at_lambda() => ExprKind::Pipe(left, Box::new(self.expr())),
            _ => ExprKind::Pipe(left, Box::new(self.operand(level))),
        }
    }

    /// Whether a line that follows an operator, and is no deeper, could be its operand.
    fn starts_operand_line(&self) -> bool {
        !self.at_binding() && !self.at_definition() && self.token().kind != Kind::Var
    }

    /// Reads the `..` or `..=` that is next, and the end if there is one.
    fn range(&mut self, start: Option<Box<Expr>>) -> ExprKind {
        let (inclusive, dots) = (self.at(Kind::DotDotEq), self.token().bytes());
        self.bump();
        let closes_index = self.context.in_index && self.at(Kind::CloseBracket);
        if !closes_index && !self.at_expr() || start.is_none() && !self.context.in_index {
            self.fail(Code::UnexpectedToken, dots, "this range needs both of its ends")
                .hint("an end may be left out only in an index: `xs[2..]`");
        }
        let end = (inclusive || !closes_index).then(|| Box::new(self.operand(Level::Range)));
        ExprKind::Range { start, end, inclusive }
    }

    fn prefix(&mut self, floor: Level) -> Expr {
        let start = self.pos;
        let (op, level) = match self.peek() {
            Kind::Not => (UnaryOp::Not, floor.max(Level::Not)),
            Kind::Tilde => (UnaryOp::BitNot, Level::Prefix),
            Kind::Minus => (UnaryOp::Neg, Level::Prefix),
            Kind::DotDot | Kind::DotDotEq => {
                let range = self.range(None);
                return self.finish(Kind::BinaryExpr, start, range);
            }
            Kind::Amp if self.context.in_index && self.at_slice_type() => return self.type_expr(),
            Kind::Amp if self.ahead(1) == Kind::Mut => {
                self.pos += 2;
                let place = Box::new(self.operand(Level::Prefix));
                return self.finish(Kind::PrefixExpr, start, ExprKind::BorrowMut(place));
            }
            Kind::Amp | Kind::Star | Kind::Plus | Kind::Bang => return self.foreign_prefix(floor),
            _ => return self.postfix(),
        };
        self.bump();
        let operand = self.operand(level);
        let is_bare = op == UnaryOp::Neg && self.pos == start + 2;
        let kind = match operand.kind {
            ExprKind::Int(value) if is_bare => ExprKind::Int(-value),
            ExprKind::Float(text) if is_bare => ExprKind::Float(format!("-{text}")),
            _ => ExprKind::Unary(op, Box::new(operand)),
        };
        self.finish(Kind::PrefixExpr, start, kind)
    }
}
