//! Inline assembly.

use super::Parser;
use crate::Kind;
use crate::ast::{Asm, AsmOperand, AsmOperandKind, AsmPiece, Expr, ExprKind, Name};
use tine_diagnostic::Code;

const HOLE_HINT: &str = "a hole names an operand, as in `{a}` or `{a:w}`; write `\\{` for a brace";

impl Parser<'_, '_> {
    pub(super) fn asm(&mut self) -> Expr {
        let start = self.pos;
        self.bump();
        self.join_deeper();
        let mut asm = Asm { template: self.template(), operands: vec![], clobbers: vec![] };
        loop {
            let group = self.text_at(self.pos);
            if !matches!(group, "in" | "out" | "inout" | "const" | "sym" | "clobber")
                || self.ahead(1) != Kind::OpenParen
            {
                break;
            }
            self.join_deeper();
            if !self.peek().is_word() {
                break;
            }
            self.bump();
            if group == "clobber" {
                asm.clobbers.extend(self.list(|parser| parser.plain_text("a register's name")));
            } else {
                asm.operands.extend(self.list(|parser| parser.asm_operand(group)));
            }
        }
        self.finish(Kind::AsmExpr, start, ExprKind::Asm(Box::new(asm)))
    }

    fn template(&mut self) -> Vec<AsmPiece> {
        let start = self.pos;
        if self.text_at(start).starts_with('b') || !self.eat(Kind::StrStart) {
            self.expected("the assembly text", "write `asm \"nop\"`");
        }
        let mut pieces = vec![];
        loop {
            match self.text_piece() {
                Some(text) => pieces.push(AsmPiece::Text(text)),
                None if self.eat(Kind::HoleStart) => pieces.push(self.template_hole()),
                None => break,
            }
        }
        self.eat(Kind::StrEnd);
        self.node(Kind::StrExpr, start);
        pieces
    }

    fn template_hole(&mut self) -> AsmPiece {
        let name = self.member_name("an operand's name");
        let mut modifier = None;
        if self.eat(Kind::HoleSpec) {
            modifier = self.text_at(self.pos - 1)[1..].parse().ok();
            if modifier.is_none() {
                self.slip(Code::BadHole, self.previous().bytes(), "a modifier is one letter")
                    .hint(HOLE_HINT);
            }
        }
        if !self.eat(Kind::HoleEnd) {
            self.expected("the hole's `}`", HOLE_HINT);
        }
        AsmPiece::Operand { name, modifier }
    }

    fn asm_operand(&mut self, group: &str) -> AsmOperand {
        let register = self.at(Kind::StrStart);
        let name = if register {
            let text = self.plain_text("a register's name");
            Name { text: text.value, span: text.span }
        } else {
            self.member_name("an operand's name")
        };
        self.expect(Kind::Colon, "write operands as `in(a: value)` and `out(b: U64)`");
        let kind = match group {
            "in" => AsmOperandKind::In(self.expr()),
            "out" => AsmOperandKind::Out(self.ty()),
            "inout" => AsmOperandKind::InOut(self.expr()),
            "const" => AsmOperandKind::Const(self.expr()),
            _ => AsmOperandKind::Sym(self.dotted_name("a function or a static")),
        };
        AsmOperand { name, register, kind }
    }
}
