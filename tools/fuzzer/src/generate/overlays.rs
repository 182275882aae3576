//! A sum whose integers lie where its other variant's list does. An optimiser that reads the list
//! ahead of a loop must believe nothing of those words.

use super::{Generator, Output, Scope};
use crate::program::*;
use crate::types::*;

pub const OVERLAY: Type = Type::Named(0);

/// The last two have a word where a list has its length, with pointers of either width.
pub fn variants() -> Vec<Vec<Type>> {
    vec![vec![INT.list()], vec![Type::Int(64, false); 3], vec![Type::Int(32, false); 3]]
}

impl Generator {
    pub(super) fn has_overlay(&self) -> bool {
        self.program.family.types[0].variants == variants()
    }

    /// A loop that matches one in each pass, and shows something of its last word.
    pub(super) fn overlay_loop(&mut self, scope: &Scope) -> Option<Expr> {
        let is_possible = self.has_overlay() && scope.output == Output::Console;
        let subject = scope.variables.iter().find(|it| is_possible && it.ty == OVERLAY)?.read();
        let counter = self.variable(&INT, false);
        let outside = scope.lent_to(&subject).with_all(std::slice::from_ref(&counter));
        let mut args = vec![subject];
        for (variant, fields) in variants().iter().enumerate() {
            let mut inside = Scope { in_loop: true, ..outside.clone() };
            let names = fields.iter().map(|ty| self.name(&mut inside, ty, false)).collect();
            let last = inside.variables.last().expect("each variant has a field").read();
            let shown = match last.ty.clone() {
                Type::List(_) => last.length().operate("+", counter.read()),
                ty => last.operate(">", Op::Int(ty.range().1 / 2).of(&ty, [])),
            };
            let mut stmts = vec![Op::Put.stmt([shown])];
            stmts.extend(self.one_in(3).then(|| self.assignment(&inside)).flatten());
            args.push(
                Op::Arm(Pattern::Parts(OVERLAY, variant, names)).stmt([Op::Block.stmt(stmts)]),
            );
        }
        let range = Expr::int(0).operate("..", self.small(&INT, 2..4));
        let body = Op::Block.stmt([Op::Match.stmt(args)]);
        Some(Op::For(Pattern::Bind(counter.var)).stmt([range, body]))
    }
}
