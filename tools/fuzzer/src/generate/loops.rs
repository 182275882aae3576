//! Loops, mostly of the kinds whose checks an optimiser tries to remove.

use super::{Generator, Output, Scope};
use crate::program::*;
use crate::types::*;

impl Generator {
    /// Where a count starts and ends. The ends are often off by one.
    fn bounds(&mut self, scope: &Scope, items: Option<Expr>) -> (Expr, Expr) {
        let one = || Expr::int(1);
        let len = items.map_or_else(|| self.small(&INT, 2..7), Expr::length);
        let start = match (self.rng.u8(..12), self.counter(scope)) {
            (0 | 1, _) => one(),
            (2, Some(outer)) => outer,
            (3, Some(outer)) => outer.operate("+", one()),
            (4, _) if self.rng.bool() => self.simple(scope, &INT),
            (4, _) => Expr::int(-1),
            _ => Expr::int(0),
        };
        let end = match (self.rng.u8(..16), self.counter(scope)) {
            (0..=2, _) => len.operate("-", one()),
            (3, _) => len.operate("+", one()),
            (4, _) => len.operate("/", Expr::int(2)),
            (5..=7, _) => self.simple(scope, &INT),
            (8, _) => self.small(&INT, 2..9),
            (9, _) => {
                let other = self.measure(scope).unwrap_or_else(|| self.simple(scope, &INT));
                len.method("min", &INT, [other])
            }
            (10, Some(outer)) => outer,
            (11, Some(outer)) => len.operate("-", outer),
            _ => len,
        };
        (start, end)
    }

    /// A few values of any integer type, often the last that it has.
    fn narrow_bounds(&mut self, scope: &Scope, ty: &Type) -> (Expr, Expr) {
        let (least, greatest) = ty.range();
        let start = self.one_of(&[least, greatest - 5, greatest - 5, greatest / 2 - 2, 0, 0]);
        let end = Op::Int(start + self.rng.i128(3..6)).of(ty, []);
        let end = if start == 0 && self.rng.bool() { self.simple(scope, ty) } else { end };
        (Op::Int(start).of(ty, []), end)
    }

    /// A loop with a counter, after the `var` that it needs if it is a `while`.
    pub(super) fn counted(&mut self, scope: &mut Scope, depth: u32) -> Vec<Expr> {
        let is_indexed = |ty: &Type| ty.element().is_some();
        let items = self.place(scope, &is_indexed).filter(|_| self.rng.bool());
        let shortened = items.clone().filter(|it| matches!(it.ty, Type::List(_)) && self.one_in(4));
        let items = items.or_else(|| self.stored(scope, &is_indexed));
        let ty = if self.one_in(6) { self.integer_type(scope) } else { INT };
        let (counter, focus) = (self.variable(&ty, false), items.as_ref().and_then(Expr::root));
        let (start, end) =
            if ty == INT { self.bounds(scope, items) } else { self.narrow_bounds(scope, &ty) };
        let mut inside =
            Scope { in_loop: true, focus, ..scope.with_all(std::slice::from_ref(&counter)) };
        inside.counters.extend((ty == INT).then_some(counter.var));
        if !self.one_in(4) {
            let range = start.operate(if self.one_in(5) { "..=" } else { ".." }, end);
            let subject = match self.rng.u8(..8) {
                0 => range.method("rev", &ty.seq(), []),
                1 => range.method("step", &ty.seq(), [self.small(&ty, 2..4)]),
                2 if self.rng.bool() => {
                    let by = self.simple(scope, &ty).operate("&", self.small(&ty, 2..4));
                    range.method("step", &ty.seq(), [by.operate("+", self.small(&ty, 1..3))])
                }
                _ => range,
            };
            let mut body = self.block(&inside, if shortened.is_some() { 0 } else { depth });
            if let Some(list) = shortened.filter(|_| ty == INT) {
                let element = list.clone().at(counter.read());
                let copy = Op::Assign("").stmt([list.clone().at(Expr::int(0)), element.clone()]);
                let is_shown = element.ty.has_show() && scope.output == Output::Console;
                let used = if is_shown { Op::Put.stmt([element]) } else { copy };
                body.args.truncate(self.rng.usize(..2));
                // A name for a slice would keep the list borrowed.
                body.args.retain(|it| !matches!(it.op, Op::Let(..)));
                body.args.extend([used, self.shorten(list)]);
            }
            return vec![Op::For(Pattern::Bind(counter.var)).stmt([subject, body])];
        }
        // A body that moves the counter itself breaks what an analysis may assume of it.
        inside.variables.last_mut().expect("it is the counter").is_mutable = self.one_in(5);
        let is_down = self.one_in(3);
        let (from, to, tests) = match is_down {
            true => (end, start, [">", ">", ">=", "!="]),
            false => (start, end, ["<", "<", "<=", "!="]),
        };
        let by = Op::Int(self.one_of(&[1, 1, 1, 2])).of(&ty, []);
        let operator = self.one_of(&[["+", "-"], ["+", "-"], ["+%", "-%"]])[usize::from(is_down)];
        let step = Op::Assign(operator).stmt([counter.read(), by]);
        let mut test = counter.read().operate(self.one_of(&tests), to);
        let mut body = self.block(&inside, depth);
        body.args.insert(
            if self.one_in(if is_down { 2 } else { 5 }) { 0 } else { body.args.len() },
            step,
        );
        if self.one_in(6) {
            test = test.operate("and", self.condition(&Scope { in_loop: false, ..inside }, 0));
        } else if self.one_in(6) {
            let done = Op::Prefix("not ").of(&Type::Bool, [test]);
            body.args.insert(0, Op::If.stmt([done, Op::Break.stmt([])]));
            test = Op::Bool(true).of(&Type::Bool, []);
        }
        let stmts =
            [Op::Let(Pattern::Bind(counter.var), true).stmt([from]), Op::While.stmt([test, body])];
        scope.variables.push(counter);
        stmts.into()
    }

    /// A loop over the elements of something.
    pub(super) fn each(&mut self, scope: &Scope, depth: u32) -> Expr {
        let place = self.place(scope, &|ty| ty.element().is_some()).filter(|_| self.one_in(3));
        let (subject, inside) = match place {
            Some(place) => {
                let (inside, place) = (scope.hiding(&place), self.sliced(scope, place));
                (Op::Lend.of(&place.ty.clone(), [place]), inside)
            }
            None => {
                let seq = self.seq(scope, 2);
                let inside = scope.lent_to(&seq);
                (seq, inside)
            }
        };
        self.over(&inside, subject, depth)
    }

    pub(super) fn over(&mut self, scope: &Scope, subject: Expr, depth: u32) -> Expr {
        let mut inside = Scope { in_loop: true, ..scope.clone() };
        let item = subject.ty.item().expect("it is a sequence");
        let pattern = match subject.op {
            Op::Lend => self.name(&mut inside, item, true),
            _ => self.names(&mut inside, item),
        };
        inside.focus = inside.variables.last().map(|it| it.var);
        if let (Op::Method("enumerate"), Pattern::Parts(_, _, names)) = (&subject.op, &pattern)
            && let Pattern::Bind(position) = names[0]
        {
            inside.counters.push(position);
        }
        Op::For(pattern).stmt([subject, self.block(&inside, depth)])
    }
}
