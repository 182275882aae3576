//! Checks, with no block of their own.

use super::Translator;
use crate::landing::{CHECK, Landing};
use cranelift_codegen::ir::{InstBuilder, Opcode, SourceLoc};
use tine_backend::site_symbol;
use tine_ir::{Block, Callee, Inst, InstKind, Linkage, Op, Value};

impl Translator<'_> {
    /// `None`, with nothing written, unless the `if` only reports a trap at a known site.
    pub(super) fn check(
        &mut self,
        condition: Value,
        then: &Block,
        otherwise: &Block,
    ) -> Option<()> {
        let location = SourceLoc::new(self.landings.as_ref()?.len() as u32);
        let ((cold, []) | ([], cold)) = (&then[..], &otherwise[..]) else { return None };
        let [
            Inst { kind: InstKind::Let(at, Op::Site(site)), .. },
            Inst { kind: InstKind::Call { callee: Callee::Direct(callee), args, .. }, .. },
            Inst { kind: InstKind::Unreachable, .. },
        ] = cold
        else {
            return None;
        };
        let (module, condition) = (self.module, self.value(condition));
        let (callee, values) = (&module.functions[*callee], &self.out.func.dfg);
        // A comparison of floats may take two branches.
        let source = values.value_def(condition).inst().map(|inst| values.insts[inst].opcode());
        if args != &[*at] || callee.linkage != Linkage::Internal || source == Some(Opcode::Fcmp) {
            return None;
        }
        let site = site_symbol(module, *site)?;
        let (callee, _) = self.external_name((&callee.name).into());
        self.landings.as_mut()?.push(Landing { site, callee });
        self.out.set_srcloc(location);
        match then.is_empty() {
            true => self.out.ins().trapz(condition, CHECK),
            false => self.out.ins().trapnz(condition, CHECK),
        };
        self.out.set_srcloc(SourceLoc::default());
        Some(())
    }
}
