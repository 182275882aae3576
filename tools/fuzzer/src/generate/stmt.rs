//! Statements.

use super::{Generator, Output, Scope, Theme};
use crate::program::*;
use crate::types::*;

#[derive(Clone, Copy)]
enum Statement {
    Bind,
    Copy,
    Assign,
    Change,
    Show,
    Leave,
    Yield,
    Call,
    TakeApart,
    NameSlice,
    Handle,
    Assert,
    // The rest hold other statements.
    Counted,
    Each,
    If,
    Match,
    Catch,
    Overlay,
}

/// How often each is tried, in a program of loops, of heap values, and of anything.
const WEIGHTS: [(Statement, [u32; 3]); 18] = [
    (Statement::Bind, [8, 6, 12]),
    (Statement::Copy, [3, 12, 3]),
    (Statement::Assign, [30, 20, 14]),
    (Statement::Change, [10, 22, 8]),
    (Statement::Show, [6, 5, 5]),
    (Statement::Leave, [5, 4, 6]),
    (Statement::Yield, [40, 40, 40]),
    (Statement::Call, [5, 10, 12]),
    (Statement::TakeApart, [0, 2, 3]),
    (Statement::NameSlice, [1, 1, 1]),
    (Statement::Handle, [0, 6, 4]),
    (Statement::Assert, [1, 0, 1]),
    (Statement::Counted, [24, 10, 4]),
    (Statement::Each, [3, 4, 5]),
    (Statement::If, [4, 3, 3]),
    (Statement::Match, [0, 2, 2]),
    (Statement::Catch, [1, 2, 2]),
    (Statement::Overlay, [12, 8, 6]),
];

impl Generator {
    /// A block of statements that nest at most `depth` deep.
    pub(super) fn block(&mut self, scope: &Scope, depth: u32) -> Expr {
        let mut scope = scope.clone();
        let count = self.one_of(&[1, 2, 2, 3]);
        let mut stmts: Vec<_> =
            (0..count).flat_map(|_| self.statement(&mut scope, depth)).collect();
        if matches!(stmts.last(), Some(Expr { op: Op::Let(..), .. })) {
            stmts.push(self.effect(&scope));
        }
        Op::Block.stmt(stmts)
    }

    pub(super) fn statement(&mut self, scope: &mut Scope, depth: u32) -> Vec<Expr> {
        let theme = (self.theme as usize).min(Theme::Mixed as usize);
        let nests = |kind| kind as usize >= Statement::Counted as usize;
        let weights = WEIGHTS.map(|(kind, by)| by[theme] * if nests(kind) { depth } else { 1 });
        loop {
            let mut left = self.rng.u32(..weights.iter().sum::<u32>());
            let chosen =
                weights.iter().position(|&it| left.checked_sub(it).map(|it| left = it).is_none());
            let kind = WEIGHTS[chosen.expect("it is below the sum")].0;
            let made = match kind {
                Statement::Counted => return self.counted(scope, depth - 1),
                _ => self.single(scope, kind, depth.saturating_sub(1)),
            };
            if let Some(stmt) = made {
                return vec![stmt];
            }
        }
    }

    fn single(&mut self, scope: &mut Scope, kind: Statement, depth: u32) -> Option<Expr> {
        let block = &mut |this: &mut Self, scope: &Scope| this.block(scope, depth.min(1));
        Some(match kind {
            Statement::Bind => {
                let refined = self.one_of(&[Type::Below(4), Type::Below(100)]);
                let ty = if self.one_in(12) { refined } else { self.common_type(scope) };
                let (value, is_mutable) = (self.tail(scope, &ty, 2), !self.one_in(3));
                self.bind(scope, value, is_mutable)
            }
            Statement::Copy => {
                let value = self.stored(scope, &|ty| ty.is_storable() && !ty.is_number())?;
                match self
                    .place(scope, &|ty| *ty == value.ty)
                    .filter(|it| it.root() != value.root())
                {
                    Some(place) if !self.one_in(3) => Op::Assign("").stmt([place, value]),
                    _ => self.bind(scope, value, true),
                }
            }
            Statement::Assign => self.assignment(scope)?,
            Statement::Change => self.change(scope)?,
            Statement::Show if scope.output == Output::None => return None,
            Statement::Show if scope.output == Output::Console && self.one_in(5) => {
                Op::Log.stmt([self.text(scope)])
            }
            Statement::Show => self.shown(scope),
            Statement::Leave => {
                let leave = self.leave(scope, &Type::Unit)?;
                Op::If.stmt([self.condition(scope, 1), leave])
            }
            Statement::Yield => Op::Yield.stmt([self.expr(scope, scope.yields.as_ref()?, 1)]),
            Statement::Call => match self.applied(scope, &Type::Unit, 1) {
                Some(call) => call,
                None if self.rng.bool() => self.call(scope, &Type::Unit, 1)?,
                None => {
                    let place = self.place(scope, &|ty| ty.is_storable() && ty == ty.plain())?;
                    let value = self.call(scope, &place.ty, 0)?;
                    Op::Assign("").stmt([place, value])
                }
            },
            Statement::Overlay => self.overlay_loop(scope)?,
            Statement::TakeApart => self.take_apart(scope)?,
            Statement::NameSlice => {
                let items = self.stored(scope, &|ty| ty.element().is_some())?;
                // The proof against races takes a named slice to be read in every phase.
                let slice = Some(self.cut(scope, items)).filter(|it| !it.mentions(TILE))?;
                *scope = scope.lent_to(&slice);
                self.bind(scope, slice, false)
            }
            Statement::Handle if scope.output == Output::Console => self.handle(scope),
            Statement::Handle | Statement::Counted => return None,
            Statement::Assert if self.one_in(3) => {
                Op::If.stmt([self.condition(scope, 1), Op::Panic.stmt([])])
            }
            Statement::Assert => Op::Assert.stmt([self.condition(scope, 1)]),
            Statement::Each => self.each(scope, depth),
            Statement::If => {
                let mut inside = scope.clone();
                let has_pattern = self.theme != Theme::Loops && self.one_in(3);
                let condition =
                    if has_pattern { self.test(&mut inside) } else { self.condition(scope, 1) };
                let mut args = vec![condition, self.block(&inside, depth)];
                args.extend(self.one_in(3).then(|| self.block(scope, 0)));
                Op::If.stmt(args)
            }
            Statement::Match => self.matching(scope, &Type::Unit, &mut |this, scope| {
                if this.rng.bool() { this.effect(scope) } else { this.block(scope, 0) }
            }),
            Statement::Catch => self.catching(scope, &Type::Unit, block),
        })
    }

    pub(super) fn bind(&mut self, scope: &mut Scope, value: Expr, is_mutable: bool) -> Expr {
        Op::Let(self.name(scope, &value.ty, is_mutable), is_mutable).stmt([value])
    }

    /// A statement of one line, which does something if anything can be done.
    pub(super) fn effect(&mut self, scope: &Scope) -> Expr {
        let made = match self.rng.u8(..5) {
            0 if scope.output == Output::Console => None,
            1 => self.change(scope).filter(|it| !matches!(it.op, Op::Let(..))),
            _ => self.assignment(scope),
        };
        match made {
            Some(stmt) => stmt,
            None if scope.output == Output::Console => self.shown(scope),
            None => Op::Assert.stmt([self.simple(scope, &INT).operate("!=", Expr::int(77))]),
        }
    }

    fn shown(&mut self, scope: &Scope) -> Expr {
        let ty = self.favourite(scope, Type::has_show).unwrap_or(INT);
        let value = self.expr(scope, &ty, 1);
        let mut stmts = self.show(scope, value);
        if stmts.len() == 1 { stmts.remove(0) } else { Op::Block.stmt(stmts) }
    }

    /// Makes a value part of the output.
    pub(super) fn show(&mut self, scope: &Scope, value: Expr) -> Vec<Expr> {
        match scope.output {
            Output::Buffer => self.digest(scope, value),
            _ if matches!(value.ty, Type::Slice(_)) => {
                vec![Op::Log.stmt([Op::Text("").of(&Type::Str, [value])])]
            }
            _ => vec![Op::Put.stmt([value])],
        }
    }

    pub(super) fn assignment(&mut self, scope: &Scope) -> Option<Expr> {
        let is_whole = self.one_in(if self.theme == Theme::Loops { 8 } else { 2 });
        let element = self.element(scope, true).filter(|_| self.rng.bool());
        let place = match element.or_else(|| self.place(scope, &|ty| ty.plain().is_number())) {
            Some(place) if !is_whole => place,
            _ => self.place(scope, &Type::is_storable)?,
        };
        if place.ty.is_integer() && matches!(place.op, Op::Var(_)) && self.one_in(8) {
            return Some(self.approach(scope, place));
        }
        let operator = match place.ty.plain() {
            ty if ty.is_integer() => {
                self.one_of(&["", "", "", "+", "+", "+", "-", "*", "+%", "*%", "^", "|", "/"])
            }
            Type::Float(_) => self.one_of(&["", "+", "*"]),
            Type::Str | Type::List(_) => self.one_of(&["", "", "+"]),
            _ => "",
        };
        let depth = self.rng.u32(..3);
        let mut value = self.expr(scope, place.ty.plain(), depth);
        if let Some(element) = self.element(scope, false).filter(|_| !self.one_in(3))
            && element.ty.is_number()
            && value.ty.is_number()
        {
            let element = self.convert(element, &value.ty);
            let operator = self.one_of(&["+", "-", "*"]);
            value = if depth == 0 { element } else { element.operate(operator, value) };
        }
        Some(Op::Assign(operator).stmt([place, value]))
    }

    /// Moves a variable part of the way to a goal, or sometimes away from it.
    fn approach(&mut self, scope: &Scope, place: Expr) -> Expr {
        let goal = self.expr(scope, &place.ty, 1).operate("%", self.small(&place.ty, 5..100));
        let (gap, mut operator) = match self.rng.bool() {
            true => (goal.operate("-", place.clone()), "+"),
            false => (place.clone().operate("-", goal), "-"),
        };
        if self.one_in(4) {
            operator = self.one_of(&["+", "-"]);
        }
        let step = gap.operate(self.one_of(&["/", ">>"]), self.small(&place.ty, 1..4));
        Op::Assign(operator).stmt([place, step])
    }

    /// A call of a method that changes its receiver.
    fn change(&mut self, scope: &Scope) -> Option<Expr> {
        let place = self.place(scope, &|ty| {
            ty.element().is_some()
                || matches!(ty, Type::Map(..) | Type::Set(_) | Type::Str | Type::Dyn)
                || matches!(ty, Type::Named(_) | Type::Generic(Bound::Actor))
        })?;
        let value = |this: &mut Self, ty: &Type| this.expr(scope, ty, 1);
        let mut result = Type::Unit;
        let (name, args) = match &place.ty {
            Type::Str => ("push", vec![value(self, &Type::Str)]),
            Type::Set(key) | Type::Map(key, _) if self.one_in(3) => {
                result = Type::Bool;
                ("remove", vec![value(self, key)])
            }
            Type::Set(key) => ("add", vec![value(self, key)]),
            Type::Map(key, held) if self.rng.bool() => {
                ("put", vec![value(self, key), value(self, held)])
            }
            Type::Map(key, held) => {
                let param = self.variable(held, true);
                let inside = scope
                    .hiding(&place)
                    .frozen()
                    .in_lambda()
                    .with_all(std::slice::from_ref(&param));
                let block = Type::Block(held.clone(), Type::Unit.into());
                let change = Op::Lambda(vec![param.var]).of(&block, [self.effect(&inside)]);
                ("update", vec![self.expr(scope, key, 0), self.expr(scope, held, 0), change])
            }
            ty => match ty.element() {
                Some(element) => return self.change_items(scope, place.clone(), element),
                None => ("feed", vec![value(self, &INT)]),
            },
        };
        Some(discarded(Op::Change(name).of(&result, [vec![place], args].concat())))
    }

    /// Makes a list shorter, by a call or in place.
    pub(super) fn shorten(&mut self, list: Expr) -> Expr {
        let element = list.ty.element().expect("it is a list").clone();
        discarded(match self.one_of(&["pop", "remove", "swap_remove", "truncate"]) {
            "pop" => Op::Change("pop").of(&element.opt(), [list]),
            "truncate" => Op::Change("truncate").stmt([list, self.small(&INT, 1..5)]),
            name => Op::Change(name).of(&element, [list, Expr::int(0)]),
        })
    }

    fn change_items(&mut self, scope: &Scope, place: Expr, element: &Type) -> Option<Expr> {
        let index = |this: &mut Self| {
            let index = this.index(scope, &place);
            this.convert(index, &INT)
        };
        let value = self.expr(scope, element, 1);
        let (name, args) = match self.rng.u8(..if let Type::List(_) = place.ty { 20 } else { 4 }) {
            0 => ("swap", vec![index(self), index(self)]),
            1 => ("fill", vec![value]),
            2 if matches!(element, Type::Int(..)) => ("sort", vec![]),
            2 | 3 => ("reverse", vec![]),
            4..=6 => ("pop", vec![]),
            7 | 8 => (self.one_of(&["remove", "swap_remove"]), vec![index(self)]),
            9 => ("insert", vec![index(self), value]),
            10 => ("truncate", vec![self.small(&INT, 0..5)]),
            11 => ("resize", vec![self.small(&INT, 1..9), value]),
            12 if self.one_in(3) => ("clear", vec![]),
            12 => (
                "extend",
                vec![self.stored(&scope.hiding(&place), &|it| it.element() == Some(element))?],
            ),
            _ => ("push", vec![value]),
        };
        let result = match name {
            "pop" => element.opt(),
            "remove" | "swap_remove" => element.clone(),
            _ => Type::Unit,
        };
        Some(discarded(Op::Change(name).of(&result, [vec![place], args].concat())))
    }
}

fn discarded(expr: Expr) -> Expr {
    if expr.ty == Type::Unit { expr } else { Op::Let(Pattern::Any, false).stmt([expr]) }
}
