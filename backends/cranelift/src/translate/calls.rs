//! Signatures, calls and returns.

use super::{Translator, WORD, machine_type};
use crate::stubs::VARIADIC_CALL;
use cranelift_codegen::ir::{
    self as clif, AbiParam, ArgumentPurpose, InstBuilder, MemFlagsData, StackSlotData,
    StackSlotKind,
};
use tine_ir::{Access, Callee, Signature, Type, Value};
use tine_targets::Arch;

/// How many words and floats x86-64 passes in registers.
const X86_REGISTERS: (usize, usize) = (6, 8);

impl Translator<'_> {
    pub(super) fn signature(&self, signature: &Signature) -> clif::Signature {
        let riscv = self.request.target.arch == Arch::Riscv64;
        let passed = |ty: Type| {
            let param = AbiParam::new(machine_type(ty));
            let extended = ty == Type::BOOL || signature.c_convention;
            match ty {
                // RISC-V's C convention extends even an unsigned 32-bit integer by its top bit.
                Type::I32 | Type::U32 if extended && riscv => param.sext(),
                Type::I8 | Type::I16 if extended => param.sext(),
                Type::BOOL | Type::U8 | Type::U16 if extended => param.uext(),
                _ => param,
            }
        };
        let params = signature.params.iter().filter_map(|param| match param.access {
            Access::ResultRegisters => None,
            Access::ResultAddress => Some(AbiParam::special(WORD, ArgumentPurpose::StructReturn)),
            _ => Some(passed(param.ty)),
        });
        let registers = self.result_registers(signature).into_iter().map(|(ty, _)| ty);
        clif::Signature {
            params: params.collect(),
            returns: signature.result.into_iter().chain(registers).map(passed).collect(),
            call_conv: self.out.func.signature.call_conv,
        }
    }

    /// The fields of a record that is returned in registers, with their offsets.
    fn result_registers(&self, signature: &Signature) -> Vec<(Type, i32)> {
        let types = &self.module.types;
        let Some(record) = signature.result_registers(types) else { return vec![] };
        let fields = (0..).zip(types.fields(record));
        fields.map(|(index, &ty)| (ty, types.offset(record, index) as i32)).collect()
    }

    /// Gives the function's parameters their values.
    pub(super) fn receive(&mut self, entry: clif::Block) {
        let mut values = self.out.block_params(entry).to_vec();
        if let Some(record) = self.function.signature.result_registers(&self.module.types) {
            let size = self.module.types.size(record) as u32;
            let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, size, 3);
            let slot = self.out.create_sized_stack_slot(slot);
            values.insert(0, self.out.ins().stack_addr(WORD, slot, 0));
        }
        for (&param, value) in self.body.params.iter().zip(values) {
            self.values[param] = Some(value);
        }
    }

    pub(super) fn give_back(&mut self, value: Option<Value>) {
        let mut values = Vec::from_iter(value.map(|value| self.value(value)));
        for (ty, offset) in self.result_registers(&self.function.signature) {
            let (record, flags) = (self.value(self.body.params[0]), MemFlagsData::trusted());
            values.push(self.out.ins().load(machine_type(ty), flags, record, offset));
        }
        self.out.ins().return_(&values);
    }

    pub(super) fn call(&mut self, result: Option<Value>, callee: &Callee, args: &[Value]) {
        let module = self.module;
        let signature = match callee {
            Callee::Direct(id) => &module.functions[*id].signature,
            Callee::Indirect(_, signature) => signature,
        };
        let registers = self.result_registers(signature);
        let passed = &args[usize::from(!registers.is_empty())..];
        let values: Vec<_> = passed.iter().map(|&arg| self.value(arg)).collect();
        let call = match callee {
            _ if signature.fixed_params.is_some() => self.call_variadic(callee, signature, values),
            Callee::Direct(id) => {
                let callee = self.callee(&module.functions[*id]);
                self.out.ins().call(callee, &values)
            }
            Callee::Indirect(code, _) => {
                let signature = self.out.import_signature(self.signature(signature));
                let code = self.value(*code);
                self.out.ins().call_indirect(signature, code, &values)
            }
        };
        if let Some(result) = result {
            self.values[result] = Some(self.out.inst_results(call)[0]);
        }
        for (index, (_, offset)) in registers.into_iter().enumerate() {
            let (value, record) = (self.out.inst_results(call)[index], self.value(args[0]));
            self.out.ins().store(MemFlagsData::trusted(), value, record, offset);
        }
    }

    fn call_variadic(
        &mut self,
        callee: &Callee,
        signature: &Signature,
        mut values: Vec<clif::Value>,
    ) -> clif::Inst {
        let mut signature = self.signature(signature);
        let code = match callee {
            Callee::Direct(id) => {
                let function = self.callee(&self.module.functions[*id]);
                self.out.ins().func_addr(WORD, function)
            }
            Callee::Indirect(code, _) => self.value(*code),
        };
        let is_x86 = self.request.target.arch == Arch::X86_64;
        let type_of = |this: &Self, value| this.out.func.dfg.value_type(value);
        let floats = values.iter().filter(|&&value| type_of(self, value).is_float()).count();
        let words = values.len() - floats;
        if is_x86 {
            // This puts the function's own address on the stack, after the arguments.
            values.extend(vec![code; X86_REGISTERS.0.saturating_sub(words) + 1]);
        }
        let extra = values[signature.params.len()..].iter();
        signature.params.extend(extra.map(|&value| AbiParam::new(type_of(self, value))));
        if !is_x86 {
            let signature = self.out.import_signature(signature);
            return self.out.ins().call_indirect(signature, code, &values);
        }
        let on_stack =
            words.saturating_sub(X86_REGISTERS.0) + floats.saturating_sub(X86_REGISTERS.1);
        let stub = self.import(format!("{VARIADIC_CALL}{on_stack}"), signature, !self.request.pic);
        self.out.ins().call(stub, &values)
    }
}
