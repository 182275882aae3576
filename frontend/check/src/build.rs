//! Shorthands for writing a `Body`.

use crate::def::DefId;
use crate::hir::*;
use crate::program::Program;
use crate::ty::Ty;
use tine_diagnostic::Span;

impl Body {
    pub(crate) fn empty() -> Body {
        Body {
            locals: vec![],
            exprs: vec![],
            pats: vec![],
            params: vec![],
            pre: vec![],
            post: vec![],
            result: None,
            grid: None,
            value: ExprId(0),
        }
    }

    pub(crate) fn add(&mut self, kind: ExprKind, ty: Ty, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, ty, span });
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub(crate) fn add_pat(&mut self, kind: PatKind, ty: Ty, span: Span) -> PatId {
        self.pats.push(Pat { kind, ty, span });
        PatId(self.pats.len() as u32 - 1)
    }

    pub(crate) fn add_local(&mut self, name: &str, ty: Ty, kind: LocalKind, span: Span) -> LocalId {
        self.locals.push(Local { name: name.to_owned(), ty, kind, span });
        LocalId(self.locals.len() as u32 - 1)
    }

    pub(crate) fn expr_mut(&mut self, id: ExprId) -> &mut Expr {
        &mut self.exprs[id.0 as usize]
    }

    pub(crate) fn read(&mut self, local: LocalId, span: Span) -> ExprId {
        self.add(ExprKind::Local(local), self[local].ty, span)
    }

    pub(crate) fn lend(&mut self, local: LocalId, span: Span) -> ExprId {
        let place = self.read(local, span);
        self.add(ExprKind::BorrowMut(place), self[local].ty, span)
    }

    pub(crate) fn binding(&mut self, local: LocalId) -> PatId {
        self.add_pat(PatKind::Bind(local), self[local].ty, self[local].span)
    }

    pub(crate) fn bind(&mut self, pattern: PatId, value: ExprId) -> ExprId {
        self.add(ExprKind::Let { pattern, value, otherwise: None }, Ty::unit(), self[value].span)
    }

    /// Adds to `statements` the binding of a new, nameless local.
    pub(crate) fn temporary(
        &mut self,
        value: ExprId,
        kind: LocalKind,
        statements: &mut Vec<ExprId>,
    ) -> LocalId {
        let local = self.add_local("_", self[value].ty.unrefined(), kind, self[value].span);
        let pattern = self.binding(local);
        statements.push(self.bind(pattern, value));
        local
    }

    pub(crate) fn block(&mut self, items: Vec<ExprId>, span: Span) -> ExprId {
        let ty = items.last().map_or(Ty::unit(), |&last| self[last].ty);
        self.add(ExprKind::Block(items), ty, span)
    }

    pub(crate) fn int(&mut self, value: i128, span: Span) -> ExprId {
        self.add(ExprKind::Int(value), Ty::int(), span)
    }

    pub(crate) fn not(&mut self, operand: ExprId, span: Span) -> ExprId {
        self.add(ExprKind::Unary(UnaryOp::Not, operand), Ty::bool(), span)
    }

    pub(crate) fn whole_slice(&mut self, base: ExprId, element: Ty, mutable: bool) -> ExprId {
        let kind = ExprKind::Slice { base, start: None, end: None, inclusive: false };
        self.add(kind, Ty::slice(element, mutable), self[base].span)
    }

    /// A call whose arguments are known to fit, and whose effects need no charging.
    pub(crate) fn call(
        &mut self,
        program: &Program,
        callee: DefId,
        type_args: Vec<Ty>,
        args: Vec<ExprId>,
        span: Span,
    ) -> ExprId {
        if program.def(callee).params.len() != type_args.len() || !program.is_function(callee) {
            return self.add(ExprKind::Error, Ty::error(), span);
        }
        let ty = program.signature(callee).ty.result.substitute(&type_args);
        self.add(ExprKind::Call { callee, type_args, args }, ty, span)
    }

    /// `out.put(text)`.
    pub(crate) fn put_text(
        &mut self,
        program: &Program,
        out: LocalId,
        text: &str,
        span: Span,
    ) -> ExprId {
        let bytes = self.add(ExprKind::Bytes(text.into()), Ty::array(Ty::byte(), text.len()), span);
        let bytes = self.whole_slice(bytes, Ty::byte(), false);
        let (put, writer) =
            (program.known_member(program.known.write, "put"), self.lend(out, span));
        self.call(program, put, vec![self[out].ty], vec![writer, bytes], span)
    }

    /// `value.show(&mut out)`.
    pub(crate) fn show(&mut self, program: &Program, value: ExprId, out: LocalId) -> ExprId {
        let span = self[value].span;
        let (show, writer) =
            (program.known_member(program.known.show, "show"), self.lend(out, span));
        self.call(
            program,
            show,
            vec![self[value].ty.unrefined(), self[out].ty],
            vec![value, writer],
            span,
        )
    }
}
