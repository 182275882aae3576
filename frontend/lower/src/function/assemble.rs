//! Inline assembly.

use super::env::Env;
use super::{Flow, Val, Writer};
use tine_check::hir::{self, ExprId, ExprKind};
use tine_ir::{Asm, AsmOperand, AsmPiece, InstKind, Symbol, Value};

impl<'p> Writer<'_, 'p> {
    pub(super) fn assemble(&mut self, env: &Env<'p>, id: ExprId, asm: &hir::Asm) -> Flow<Val<'p>> {
        let outputs = self.emit_assembly(env, id, asm)?;
        Ok(match outputs[..] {
            [] => Val::Nothing,
            [only] => Val::Scalar(only),
            _ => {
                let ty = self.ty(env, id);
                let tuple = self.temporary(ty);
                (0..)
                    .zip(outputs)
                    .for_each(|(index, output)| self.store(&tuple.field(index), output));
                Val::Place(tuple)
            }
        })
    }

    pub(super) fn write_naked(&mut self, env: &Env<'p>) -> Flow {
        let body = env.body();
        let mut found = None;
        body.walk(body.value, &mut |id| {
            if let ExprKind::Asm(asm) = &body[id].kind {
                found = Some((id, asm));
            }
        });
        let (id, asm) = found.expect("a naked body is one `asm`");
        self.emit_assembly(env, id, asm)?;
        self.diverge()
    }

    fn emit_assembly(&mut self, env: &Env<'p>, id: ExprId, asm: &hir::Asm) -> Flow<Vec<Value>> {
        let (mut operands, mut outputs) = (vec![], vec![]);
        for operand in &asm.operands {
            let (name, input, output) = match operand {
                hir::AsmOperand::In { register, value } => {
                    (register, Some(self.operand(env, *value)?), None)
                }
                hir::AsmOperand::InOut { register, value } => {
                    let input = self.operand(env, *value)?;
                    (register, Some(input), Some(self.b.type_of(input)))
                }
                hir::AsmOperand::Out { register, ty } => {
                    let ty = self.lowerer.concrete(*ty, &env.frame.args);
                    (register, None, Some(self.lowerer.repr(ty).ir))
                }
                hir::AsmOperand::Const(number) => {
                    operands.push(AsmOperand::Const(*number));
                    continue;
                }
                hir::AsmOperand::Sym(def) => {
                    operands.push(AsmOperand::Symbol(match self.lowerer.program.is_static(*def) {
                        true => Symbol::Global(self.lowerer.global(*def, &[])),
                        false => Symbol::Function(self.lowerer.callable_from_c(*def)),
                    }));
                    continue;
                }
            };
            let output = output.map(|ty| self.b.body.values.push(ty));
            outputs.extend(output);
            operands.push(AsmOperand::Register { name: name.clone(), input, output });
        }
        let template = asm.template.iter().map(|piece| match piece {
            hir::AsmPiece::Text(text) => AsmPiece::Text(text.clone()),
            hir::AsmPiece::Operand { index, modifier } => {
                AsmPiece::Operand { index: *index, modifier: *modifier }
            }
        });
        self.locate(env, id);
        self.b.push(InstKind::Asm(Box::new(Asm {
            template: template.collect(),
            operands,
            clobbers: asm.clobbers.clone(),
        })));
        Ok(outputs)
    }
}
