//! Inline assembly.

use super::Checker;
use crate::decl::{Position, TypeName};
use crate::effect;
use crate::hir::{Asm, AsmOperand, AsmPiece, ExprId, ExprKind};
use crate::suggest;
use crate::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Span};
use tine_syntax::ast::{self, AsmOperandKind, ExprKind as Syntax};

impl<'p> Checker<'p> {
    pub(super) fn asm(&mut self, asm: &'p ast::Asm, span: Span) -> ExprId {
        self.perform(effect::UNSAFE, span, None);
        let named =
            || asm.operands.iter().filter(|operand| !operand.register).map(|operand| &operand.name);
        self.cx.no_duplicates(named(), "operand");
        let mut outputs = vec![];
        let operands: Vec<_> =
            asm.operands.iter().map(|operand| self.operand(operand, &mut outputs)).collect();
        let mut template = vec![];
        for piece in &asm.template {
            match piece {
                ast::AsmPiece::Text(text) => template.push(AsmPiece::Text(text.clone())),
                ast::AsmPiece::Operand { name, modifier } => {
                    match asm.operands.iter().position(|it| it.name.text == name.text) {
                        Some(index) => template
                            .push(AsmPiece::Operand { index: index as u32, modifier: *modifier }),
                        None => {
                            let error = (self.cx.diagnostic(
                                Code::BadAsm,
                                name.span,
                                format!("no operand is named `{}`", name.text),
                            ))
                            .hint(
                                "add one, as in `in(x: value)`; a brace that is only text is `\\{`",
                            );
                            self.cx.diagnostics.push(suggest::respell(
                                error,
                                &name.text,
                                named().map(|it| it.text.as_str()).collect(),
                            ));
                        }
                    }
                }
            }
        }
        let ty = match outputs[..] {
            [only] => only,
            _ => Ty::new(TyKind::Tuple(outputs)),
        };
        let clobbers = asm.clobbers.iter().map(|text| text.value.clone()).collect();
        let kind = match operands.into_iter().collect() {
            Some(operands) => ExprKind::Asm(Box::new(Asm { template, operands, clobbers })),
            None => ExprKind::Error,
        };
        self.add(kind, ty, span)
    }

    /// A failure has been reported.
    fn operand(
        &mut self,
        operand: &'p ast::AsmOperand,
        outputs: &mut Vec<Ty>,
    ) -> Option<AsmOperand> {
        let register = operand.register.then(|| operand.name.text.clone());
        let (checked, ty, span) = match &operand.kind {
            AsmOperandKind::Const(value) => return self.cx.integer(value).map(AsmOperand::Const),
            AsmOperandKind::Sym(names) => return self.symbol(names),
            AsmOperandKind::Out(syntax) => {
                let ty = self.cx.lower_type(syntax, Position::Stored);
                outputs.push(ty);
                (AsmOperand::Out { register, ty }, ty, syntax.span)
            }
            AsmOperandKind::In(expr) | AsmOperandKind::InOut(expr) => {
                let value = self.infer(expr, None);
                let ty = self.known_type(value).unwrap_or(Ty::error());
                if let AsmOperandKind::In(_) = operand.kind {
                    (AsmOperand::In { register, value }, ty, expr.span)
                } else {
                    outputs.push(ty);
                    (AsmOperand::InOut { register, value }, ty, expr.span)
                }
            }
        };
        if !self.is_scalar(ty) {
            let message = format!("a `{}` can't be in a register", self.show(ty));
            self.cx.error(
                Code::BadAsm,
                span,
                message,
                "an operand is a number, a `Bool` or a pointer",
            );
        }
        Some(checked)
    }

    fn symbol(&mut self, names: &[ast::Name]) -> Option<AsmOperand> {
        let program = self.program;
        match self.cx.resolve_names(names, "name") {
            TypeName::Def(def)
                if program.is_static(def)
                    || (program.is_function(def) && !program.is_generic(def)) =>
            {
                return Some(AsmOperand::Sym(def));
            }
            TypeName::Broken => {}
            _ => {
                let hint = "`sym` takes a static, or a function that is not generic";
                self.cx.error(Code::BadAsm, names.last()?.span, "this has no address", hint);
            }
        }
        None
    }

    /// The body of a `@naked` function, which returns by itself whatever its type.
    pub(super) fn naked(&mut self, mut body: &'p ast::Expr) -> ExprId {
        while let Syntax::Block(items) = &body.kind
            && let [only] = &items[..]
        {
            body = only;
        }
        let needs_no_code = |it: &ast::AsmOperand| {
            matches!(it.kind, AsmOperandKind::Const(_) | AsmOperandKind::Sym(_))
        };
        match &body.kind {
            Syntax::Asm(asm) if asm.operands.iter().all(needs_no_code) => self.asm(asm, body.span),
            _ => {
                let message = "a `@naked` body is one `asm`, with only `const` and `sym` operands";
                self.refuse(
                    Code::BadAsm,
                    body.span,
                    message,
                    "call an ordinary function from it for the rest",
                )
            }
        }
    }
}
