//! A function's body: its blocks, loops and calls.

use super::Unit;
use super::debug::Scopes;
use crate::{Failure, Result};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::llvm_sys::core::{
    LLVMMDNodeInContext2, LLVMMetadataAsValue, LLVMSetMetadata, LLVMValueAsMetadata,
};
use inkwell::llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use inkwell::types::BasicTypeEnum;
use inkwell::values::{
    AsValueRef, BasicValue, BasicValueEnum, FunctionValue, InstructionValue, IntValue, PointerValue,
};
use inkwell::{AtomicOrdering, IntPredicate};
use tine_backend::Error;
use tine_ir::{
    BinaryOp, Block, Body, Callee, FuncId, Function, InstKind, Label, Local, Op, Site, Type,
    UnaryOp, Value,
};

/// How much likelier a check is to pass than to trap.
const TRAP_ODDS: u64 = 1 << 20;

pub struct Translator<'a, 'ctx> {
    pub unit: &'a Unit<'a, 'ctx>,
    pub builder: Builder<'ctx>,
    pub function: &'a Function,
    pub body: &'a Body,
    pub declared: FunctionValue<'ctx>,
    /// Of the instruction in hand.
    pub site: Site,
    /// The line table's number for the instruction in hand.
    line: u32,
    scopes: Option<Scopes<'a>>,
    pub(super) locals: PrimaryMap<Local, PointerValue<'ctx>>,
    values: SecondaryMap<Value, Option<BasicValueEnum<'ctx>>>,
    /// What a `Bool` nearly always is.
    usually: SecondaryMap<Value, Option<bool>>,
    exits: SecondaryMap<Label, Option<BasicBlock<'ctx>>>,
    /// The last test for overflow in this block, and the result that LLVM gave with it.
    pub(super) tested: Option<((BinaryOp, Value, Value), BasicValueEnum<'ctx>)>,
}

impl<'a, 'ctx> Translator<'a, 'ctx> {
    pub(super) fn translate(
        unit: &'a Unit<'a, 'ctx>,
        id: FuncId,
        body: &'a Body,
        recurses: bool,
    ) -> Result<()> {
        let function = &unit.ir.functions[id];
        let _activity = tine_ir::Activity::begin("generating code for", &function.name);
        let mut code = Translator {
            unit,
            builder: unit.context.create_builder(),
            function,
            body,
            declared: unit.functions[id],
            site: function.site,
            line: 0,
            scopes: None,
            locals: PrimaryMap::new(),
            values: SecondaryMap::new(),
            usually: SecondaryMap::new(),
            exits: SecondaryMap::new(),
            tested: None,
        };
        code.builder.position_at_end(code.new_block());
        if let Some(lines) = &unit.lines {
            lines.begin(code.declared, &function.name, function.site);
        }
        code.scopes = Scopes::begin(unit, function, code.declared, &code.builder);
        code.move_to(function.site);
        if !function.attributes.naked {
            for local in body.locals.values() {
                let slot = code.builder.build_alloca(unit.stored(local.ty), "")?;
                if let Some(instruction) = slot.as_instruction() {
                    instruction.set_alignment(unit.ir.types.align(local.ty) as u32)?;
                }
                code.locals.push(slot);
            }
            let mut values = code.declared.get_params();
            if let Some(record) = function.signature.result_registers(&unit.ir.types) {
                values.insert(0, code.builder.build_alloca(unit.registers(record), "")?.into());
            }
            for (&param, value) in body.params.iter().zip(values) {
                code.define(param, value);
            }
        }
        if recurses {
            code.seem_to_read_memory()?;
        }
        unit.device.begin(&code)?;
        code.block(&body.block)?;
        if !code.has_ended() {
            code.builder.build_unreachable()?;
        }
        Ok(())
    }

    pub fn value(&self, value: Value) -> BasicValueEnum<'ctx> {
        self.values[value].expect("the verifier saw it defined")
    }

    pub fn int(&self, value: Value) -> IntValue<'ctx> {
        self.value(value).into_int_value()
    }

    pub fn pointer(&self, value: Value) -> PointerValue<'ctx> {
        self.value(value).into_pointer_value()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.body.values[value]
    }

    pub fn define(&mut self, value: Value, to: BasicValueEnum<'ctx>) {
        self.values[value] = Some(to);
    }

    pub fn unsupported(&self, what: &str) -> Failure {
        Failure(Error::Unsupported {
            function: self.function.name.clone(),
            what: what.into(),
            site: self.site,
        })
    }

    /// Calls an intrinsic that has a result.
    pub fn intrinsic(
        &self,
        name: &str,
        overloads: &[BasicTypeEnum<'ctx>],
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let args: Vec<_> = args.iter().map(|&arg| arg.into()).collect();
        let call = self.builder.build_call(self.unit.intrinsic(name, overloads)?, &args, "")?;
        Ok(call.try_as_basic_value().unwrap_basic())
    }

    fn new_block(&self) -> BasicBlock<'ctx> {
        self.unit.context.append_basic_block(self.declared, "")
    }

    fn current(&self) -> BasicBlock<'ctx> {
        self.builder.get_insert_block().expect("the builder is always in a block")
    }

    fn has_ended(&self) -> bool {
        self.current().get_terminator().is_some()
    }

    /// Goes on in `block`, which is put next so that the code keeps the source's order.
    fn enter(&self, block: BasicBlock<'ctx>) {
        block.move_after(self.current()).expect("both blocks are in this function");
        self.builder.position_at_end(block);
    }

    fn fall_into(&self, next: BasicBlock<'ctx>) -> Result<Option<InstructionValue<'ctx>>> {
        Ok(if self.has_ended() {
            None
        } else {
            Some(self.builder.build_unconditional_branch(next)?)
        })
    }

    fn arm(
        &mut self,
        start: BasicBlock<'ctx>,
        block: &Block,
        next: BasicBlock<'ctx>,
    ) -> Result<()> {
        self.enter(start);
        self.block(block)?;
        self.fall_into(next).map(drop)
    }

    /// Library code that was expanded in a user's function keeps the line that the user wrote.
    fn move_to(&mut self, site: Site) {
        self.site = site;
        if let Some(scopes) = &mut self.scopes {
            scopes.move_to(&self.builder, site);
        }
        let Some(lines) = &self.unit.lines else { return };
        let line = lines.number(site);
        if line > 0 && (lines.is_users(line) || !lines.is_users(self.line)) {
            self.line = line;
        }
        if let Some(location) = lines.location(self.declared, self.line) {
            self.builder.set_current_debug_location(location);
        }
    }

    fn block(&mut self, block: &Block) -> Result<()> {
        let outer = self.tested;
        for inst in block {
            self.move_to(inst.site);
            if let (Some(scopes), Some((scope, local))) = (&mut self.scopes, inst.declared()) {
                scopes.declare(&self.builder, scope, self.locals[local]);
            }
            self.instruction(&inst.kind)?;
        }
        self.tested = outer;
        Ok(())
    }

    fn instruction(&mut self, kind: &InstKind) -> Result<()> {
        match kind {
            InstKind::Let(value, op) => {
                let result = self.operation(op, self.type_of(*value))?;
                self.define(*value, result);
                self.usually[*value] = match *op {
                    Op::Overflows(..) => Some(false),
                    Op::Unary(UnaryOp::Not, operand) => self.usually[operand].map(|truth| !truth),
                    _ => None,
                };
            }
            InstKind::Store(place, value) => _ = self.store(self.locate(place)?, *value)?,
            InstKind::Copy { to, from } => self.copy(to, from)?,
            InstKind::Zero(place) => self.zero(place)?,
            InstKind::MoveElements { to, from, count } => self.move_elements(*to, *from, *count)?,
            InstKind::VolatileStore { address, value } => {
                self.store(self.behind(*address, self.type_of(*value)), *value)?
                    .set_volatile(true)?;
            }
            InstKind::AtomicStore { address, value } => {
                let store = self.store(self.behind(*address, self.type_of(*value)), *value)?;
                store.set_atomic_ordering(AtomicOrdering::SequentiallyConsistent)?;
            }
            InstKind::Fence => {
                _ = self.builder.build_fence(AtomicOrdering::SequentiallyConsistent, false, "")?
            }
            InstKind::Barrier => self.unit.device.barrier(self)?,
            InstKind::Combine { op, place, value } => self.combine(*op, place, *value)?,
            InstKind::Call { result, callee, args } => self.call(*result, callee, args)?,
            InstKind::Asm(asm) => self.unit.device.asm(self, asm)?,
            InstKind::If { condition, then, otherwise } => {
                self.branch(*condition, then, otherwise)?
            }
            InstKind::Switch { on, cases, default } => self.switch(*on, cases, default)?,
            InstKind::Scope { label, body } => {
                let after = self.open(*label);
                self.block(body)?;
                self.fall_into(after)?;
                self.enter(after);
            }
            InstKind::Loop { label, finite, body } => {
                let (start, after) = (self.new_block(), self.open(*label));
                self.fall_into(start)?;
                self.enter(start);
                self.block(body)?;
                if let Some(repeat) = self.fall_into(start)?.filter(|_| *finite) {
                    self.promise_to_end(repeat);
                }
                self.enter(after);
            }
            InstKind::For { label, counter, start, end, inclusive, body } => {
                self.count(*label, *counter, (*start, *end), *inclusive, body)?;
            }
            InstKind::Exit(label) => {
                _ = self.fall_into(self.exits[*label].expect("the label is open"))?
            }
            InstKind::Return(None)
                if let Some(record) =
                    self.function.signature.result_registers(&self.unit.ir.types) =>
            {
                let place = self.pointer(self.body.params[0]);
                let registers = self.builder.build_load(self.unit.registers(record), place, "")?;
                self.builder.build_return(Some(&registers))?;
            }
            InstKind::Return(value) => {
                let value = value.map(|value| self.value(value));
                self.builder.build_return(value.as_ref().map(|value| value as &dyn BasicValue))?;
            }
            InstKind::Unreachable => _ = self.builder.build_unreachable()?,
            InstKind::Launch { .. }
            | InstKind::Check { .. }
            | InstKind::Trap { .. }
            | InstKind::Retain(_)
            | InstKind::Release { .. }
            | InstKind::Unshare { .. }
            | InstKind::Free { .. }
            | InstKind::Guaranteed { .. } => return Err(self.left_by_passes()),
        }
        Ok(())
    }

    pub(super) fn left_by_passes(&self) -> Failure {
        Failure::internal(format!(
            "`{}` holds an instruction that a pass should have removed",
            self.function.name
        ))
    }

    fn open(&mut self, label: Label) -> BasicBlock<'ctx> {
        *self.exits[label].insert(self.unit.context.append_basic_block(self.declared, ""))
    }

    fn call(&mut self, result: Option<Value>, callee: &Callee, args: &[Value]) -> Result<()> {
        let unit = self.unit;
        let signature = match callee {
            Callee::Direct(id) => &unit.ir.functions[*id].signature,
            Callee::Indirect(_, signature) => signature,
        };
        let (registers, args) =
            args.split_at(signature.result_registers(&unit.ir.types).iter().len());
        let args: Vec<_> = args.iter().map(|&arg| self.value(arg).into()).collect();
        let call = match callee {
            Callee::Direct(id) => self.builder.build_call(unit.functions[*id], &args, "")?,
            Callee::Indirect(code, _) => {
                let ty = unit.function_type(signature);
                self.builder.build_indirect_call(ty, self.pointer(*code), &args, "")?
            }
        };
        if let [place] = *registers {
            self.builder
                .build_store(self.pointer(place), call.try_as_basic_value().unwrap_basic())?;
        }
        for (at, attribute) in unit.extensions(signature) {
            call.add_attribute(at, attribute);
        }
        if let Some(result) = result {
            self.define(result, call.try_as_basic_value().unwrap_basic());
        }
        Ok(())
    }

    fn branch(&mut self, condition: Value, then: &Block, otherwise: &Block) -> Result<()> {
        let after = self.new_block();
        let arms = [then, otherwise]
            .map(|arm| (if arm.is_empty() { after } else { self.new_block() }, arm));
        let branch =
            self.builder.build_conditional_branch(self.int(condition), arms[0].0, arms[1].0)?;
        let by_arms = (self.traps(then) != self.traps(otherwise)).then(|| self.traps(otherwise));
        if let Some(holds) = by_arms.or(self.usually[condition]) {
            let context = self.unit.context;
            let weight = |usual| {
                context.i32_type().const_int(if usual { TRAP_ODDS } else { 1 }, false).into()
            };
            let weights =
                [context.metadata_string("branch_weights").into(), weight(holds), weight(!holds)];
            branch.set_metadata(context.metadata_node(&weights), context.get_kind_id("prof"))?;
        }
        for (start, arm) in arms.into_iter().filter(|(_, arm)| !arm.is_empty()) {
            self.arm(start, arm, after)?;
        }
        self.enter(after);
        Ok(())
    }

    /// LLVM guesses this too, but not in a function that itself never returns.
    fn traps(&self, block: &Block) -> bool {
        let is_cold = |inst: &tine_ir::Inst| match inst.kind {
            InstKind::Call { callee: Callee::Direct(id), .. } => {
                self.unit.ir.functions[id].attributes.cold
            }
            _ => false,
        };
        if block.iter().any(is_cold) {
            return true;
        }
        let [.., call, _] = &block[..] else { return false };
        let InstKind::Call { callee: Callee::Direct(id), .. } = call.kind else { return false };
        let attributes = &self.unit.ir.functions[id].attributes;
        attributes.never_returns && (attributes.no_inline || attributes.library)
    }

    fn switch(&mut self, on: Value, cases: &[(Vec<u64>, Block)], default: &Block) -> Result<()> {
        let on = self.int(on);
        let starts: Vec<_> = cases.iter().map(|_| self.new_block()).collect();
        let (otherwise, after) = (self.new_block(), self.new_block());
        let mut table = vec![];
        for ((keys, _), &start) in cases.iter().zip(&starts) {
            table.extend(keys.iter().map(|&key| (on.get_type().const_int(key, false), start)));
        }
        self.builder.build_switch(on, otherwise, &table)?;
        for ((_, case), start) in cases.iter().zip(starts) {
            self.arm(start, case, after)?;
        }
        self.arm(otherwise, default, after)?;
        self.enter(after);
        Ok(())
    }

    fn count(
        &mut self,
        label: Label,
        counter: Value,
        range: (Value, Value),
        inclusive: bool,
        body: &Block,
    ) -> Result<()> {
        let signed = self.type_of(counter).is_signed();
        let (start, end) = (self.int(range.0), self.int(range.1));
        let (below, up_to) = if signed {
            (IntPredicate::SLT, IntPredicate::SLE)
        } else {
            (IntPredicate::ULT, IntPredicate::ULE)
        };
        let (before, top, after) = (self.current(), self.new_block(), self.open(label));
        let any = self.builder.build_int_compare(
            if inclusive { up_to } else { below },
            start,
            end,
            "",
        )?;
        self.builder.build_conditional_branch(any, top, after)?;
        self.enter(top);
        let phi = self.builder.build_phi(start.get_type(), "")?;
        phi.add_incoming(&[(&start, before)]);
        self.define(counter, phi.as_basic_value());
        let site = self.site;
        self.block(body)?;
        if let Some(scopes) = &mut self.scopes {
            scopes.move_to(&self.builder, site);
        }
        if !self.has_ended() {
            let (this, one) = (self.int(counter), start.get_type().const_int(1, false));
            // Past the type's greatest value this is poison, which only the untaken edge carries.
            let next = match signed {
                true => self.builder.build_int_nsw_add(this, one, "")?,
                false => self.builder.build_int_nuw_add(this, one, "")?,
            };
            let again = self.builder.build_int_compare(
                below,
                if inclusive { this } else { next },
                end,
                "",
            )?;
            phi.add_incoming(&[(&next, self.current())]);
            self.builder.build_conditional_branch(again, top, after)?;
        }
        self.enter(after);
        Ok(())
    }

    /// Lets LLVM delete the loop if it does nothing. Any other loop stays, since it may be endless.
    fn promise_to_end(&self, repeat: InstructionValue<'ctx>) {
        let context = self.unit.context;
        let promise =
            context.metadata_node(&[context.metadata_string("llvm.loop.mustprogress").into()]);
        // SAFETY: everything belongs to this context. A loop's node must name itself first, which
        // takes a temporary node, and replacing that node also frees it.
        unsafe {
            let itself = LLVMTemporaryMDNode(context.raw(), std::ptr::null_mut(), 0);
            let mut operands = [itself, LLVMValueAsMetadata(promise.as_value_ref())];
            let node = LLVMMDNodeInContext2(context.raw(), operands.as_mut_ptr(), operands.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            let node = LLVMMetadataAsValue(context.raw(), node);
            LLVMSetMetadata(repeat.as_value_ref(), context.get_kind_id("llvm.loop"), node);
        }
    }
}
