//! Statements.

use super::{Generator, Scope};
use crate::program::*;

impl Generator {
    pub(super) fn statements(&mut self, scope: &mut Scope, depth: u32) -> Vec<Stmt> {
        (0..self.rng.usize(1..4)).map(|_| self.statement(scope, depth)).collect()
    }

    fn inner(&mut self, scope: &Scope, depth: u32) -> Vec<Stmt> {
        self.statements(&mut scope.clone(), depth - 1)
    }

    fn loop_body(&mut self, scope: &Scope, depth: u32) -> Vec<Stmt> {
        self.inner(&Scope { in_loop: true, ..scope.clone() }, depth)
    }

    pub(super) fn statement(&mut self, scope: &mut Scope, depth: u32) -> Stmt {
        let made = match self.rng.u8(..if depth == 0 { 12 } else { 18 }) {
            0..=2 => None,
            3..=5 => self.assignment(scope),
            6 => self.place(scope, &|ty| matches!(ty, Type::List(_))).map(|(place, ty)| {
                Stmt::Push(place, self.expr(scope, ty.element().expect("it is a list"), 2))
            }),
            7 => {
                let ty = self.common_type();
                Some(Stmt::Log(self.expr(scope, &ty, 2)))
            }
            8 => self
                .leave(scope, 1)
                .map(|leave| Stmt::LeaveIf(self.rare_condition(scope, 1), leave)),
            9 => scope.yields.clone().map(|ty| Stmt::Yield(self.expr(scope, &ty, 2))),
            10 | 11 => self.catch(scope),
            _ => self.compound(scope, depth),
        };
        made.unwrap_or_else(|| {
            let ty = if self.one_in(12) {
                Type::Proc(Box::new(self.common_type()))
            } else {
                self.common_type()
            };
            let (var, mutable, value) = (
                self.new_var(),
                !self.one_in(3),
                self.expr(scope, &ty, if matches!(ty, Type::Proc(_)) { 0 } else { 3 }),
            );
            *scope = scope.with(var, &ty, if mutable { Mode::Mutable } else { Mode::Value });
            Stmt::Let { var, mutable, value }
        })
    }

    fn assignment(&mut self, scope: &Scope) -> Option<Stmt> {
        let (place, ty) = self.place(scope, &|ty| !matches!(ty, Type::Proc(_)))?;
        let operator = match ty {
            Type::Int { .. } => self.one_of(&["", "+", "-", "+%", "*%", "^", "/"]),
            Type::Float { .. } | Type::Str => self.one_of(&["", "+"]),
            _ => "",
        };
        Some(Stmt::Assign(place, operator, self.expr(scope, &ty, 2)))
    }

    /// Of a call, so that every function gets some.
    fn catch(&mut self, scope: &mut Scope) -> Option<Stmt> {
        let results: Vec<_> = self
            .program
            .functions
            .iter()
            .filter(|it| it.value.is_some())
            .map(|it| it.result.clone())
            .collect();
        let (ty, var) = (self.pick(&results)?, self.new_var());
        let inside = Scope { may_raise: true, ..scope.clone() };
        let (call, error) =
            (self.call(&inside, Some(&ty), 2)?, Leave::Raise(self.expr(&inside, &ERROR, 1)));
        let condition = self.rare_condition(scope, 0);
        let value = ExprKind::Unless(
            Box::new(condition),
            Box::new(error),
            Box::new(ExprKind::Call(call).of(&ty)),
        )
        .of(&ty);
        let mut arms =
            self.arms(scope, &ERROR, Mode::Value, |this, scope| this.expr(scope, &ty, 1));
        if scope.may_raise && arms.len() > 1 && self.rng.bool() {
            arms.pop();
        }
        *scope = scope.with(var, &ty, Mode::Value);
        Some(Stmt::Catch { var, value, arms })
    }

    /// Arms for some variants, and then `_`.
    fn arms<T>(
        &mut self,
        scope: &Scope,
        ty: &Type,
        mode: Mode,
        mut body: impl FnMut(&mut Self, &Scope) -> T,
    ) -> Vec<Arm<T>> {
        let mut arms = vec![];
        for (variant, fields) in self.program.variants(ty).expect("it is a sum").iter().enumerate()
        {
            if self.one_in(4) {
                continue;
            }
            let bindings: Vec<_> = fields.iter().map(|_| self.new_var()).collect();
            let inside = bindings
                .iter()
                .zip(fields)
                .fold(scope.clone(), |scope, (&var, ty)| scope.with(var, ty, mode.clone()));
            let guard = self.one_in(5).then(|| self.expr(&inside.frozen(), &Type::Bool, 1));
            arms.push(Arm { variant: Some(variant), bindings, guard, body: body(self, &inside) });
        }
        arms.push(Arm { variant: None, bindings: vec![], guard: None, body: body(self, scope) });
        arms
    }

    fn compound(&mut self, scope: &Scope, depth: u32) -> Option<Stmt> {
        let var = self.new_var();
        Some(match self.rng.u8(..7) {
            0 => Stmt::If(
                self.expr(scope, &Type::Bool, 2),
                self.inner(scope, depth),
                self.inner(scope, depth),
            ),
            1 => {
                let ty = self.common_type();
                let ty =
                    if self.program.variants(&ty).is_some() { ty } else { Type::Opt(Box::new(ty)) };
                Stmt::Match(
                    self.expr(scope, &ty, 1),
                    self.arms(scope, &ty, Mode::Value, |this, scope| this.inner(scope, depth)),
                )
            }
            2 => {
                let program = self.program.clone();
                let (place, ty) = self.place(scope, &|ty| program.variants(ty).is_some())?;
                let arms =
                    self.arms(&scope.without(place.root), &ty, Mode::Mutable, |this, scope| {
                        this.inner(scope, depth)
                    });
                Stmt::MatchMut(place, ty, arms)
            }
            3 => {
                let (place, ty) = self.place(scope, &|ty| ty.element().is_some())?;
                let inside = scope.without(place.root).with(var, ty.element()?, Mode::Mutable);
                Stmt::ForMut(var, place, self.loop_body(&inside, depth))
            }
            4 => Stmt::While(
                var,
                self.rng.usize(1..5),
                self.loop_body(&scope.with(var, &INT, Mode::Value), depth),
            ),
            _ => {
                // Each variable is either the sequence's to read or the body's to change.
                let (mut read, mut inside) =
                    (Scope { in_loop: false, ..scope.clone() }, scope.clone());
                for variable in inside.variables.iter_mut().filter(|it| it.mode == Mode::Mutable) {
                    if self.one_in(3) {
                        variable.mode = Mode::Value
                    } else {
                        read = read.without(variable.var)
                    }
                }
                let (seq, item) = self.seq(&read, 2);
                Stmt::For(var, seq, self.loop_body(&inside.with(var, &item, Mode::Value), depth))
            }
        })
    }
}
