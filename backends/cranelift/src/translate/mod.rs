//! One function, from structured IR to Cranelift's graph. This file has the control flow.

mod calls;
mod checks;
mod memory;
mod ops;

use crate::debug::Notes;
use crate::landing::Landing;
use cranelift_codegen::ir::{
    self as clif, AbiParam, InstBuilder, TrapCode, condcodes::IntCC, types,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use memory::Home;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use tine_backend::{Error, Request};
use tine_ir::{
    BinaryOp, Block, Body, Function, Inst, InstKind, Label, Linkage, Local, Module, Site, Type,
    Value, has_ended,
};
use tine_targets::Arch;

/// Cranelift has no 32-bit target.
const WORD: clif::Type = types::I64;

struct Translator<'a> {
    module: &'a Module,
    function: &'a Function,
    body: &'a Body,
    request: &'a Request,
    out: FunctionBuilder<'a>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    homes: SecondaryMap<Local, Option<Home>>,
    /// Where an exit from each scope or loop goes.
    exits: SecondaryMap<Label, Option<clif::Block>>,
    /// The symbols that it refers to, in order of first use.
    names: Vec<String>,
    external_names: FxHashMap<Cow<'a, str>, (u32, clif::UserExternalNameRef)>,
    callees: FxHashMap<&'a str, clif::FuncRef>,
    /// `None` if each check is to have a block of its own.
    landings: Option<Vec<Landing>>,
    /// The results that testing for overflow has left, in the blocks that are open.
    tested: Vec<((BinaryOp, Value, Value), clif::Value)>,
    site: Site,
    notes: Notes,
}

pub(crate) struct Translation {
    /// The symbols that the function's external names index.
    pub names: Vec<String>,
    pub landings: Vec<Landing>,
    pub notes: Notes,
}

/// Fills `into`. `lands` says whether checks may become [`Landing`]s.
pub(crate) fn translate(
    module: &Module,
    function: &Function,
    request: &Request,
    lands: bool,
    isa: &dyn TargetIsa,
    into: &mut clif::Function,
    scratch: &mut FunctionBuilderContext,
) -> Result<Translation, Error> {
    into.signature.call_conv = isa.default_call_conv();
    let body = function.body.as_ref().expect("only a function with a body is translated");
    let mut translator = Translator {
        module,
        function,
        body,
        request,
        out: FunctionBuilder::new(into, scratch),
        values: SecondaryMap::with_capacity(body.values.len()),
        homes: SecondaryMap::new(),
        exits: SecondaryMap::new(),
        names: vec![],
        external_names: FxHashMap::default(),
        callees: FxHashMap::default(),
        landings: lands.then(Vec::new),
        tested: vec![],
        site: function.site,
        notes: Notes::default(),
    };
    if let Err(error) = translator.whole_function() {
        *scratch = FunctionBuilderContext::new();
        return Err(error);
    }
    translator.out.seal_all_blocks();
    translator.out.finalize(isa.frontend_config());
    let Translator { names, landings, notes, .. } = translator;
    Ok(Translation { names, landings: landings.unwrap_or_default(), notes })
}

fn machine_type(ty: Type) -> clif::Type {
    match (ty, ty.as_int()) {
        (_, Some((bits, _))) => clif::Type::int(bits.into()).expect("8 to 64 bits"),
        (Type::BOOL, _) => types::I8,
        (Type::F32, _) => types::F32,
        (Type::F64, _) => types::F64,
        _ => WORD,
    }
}

impl<'a> Translator<'a> {
    fn whole_function(&mut self) -> Result<(), Error> {
        let attributes = &self.function.attributes;
        if attributes.naked || attributes.interrupt.is_some() {
            return Err(self.unsupported(if attributes.naked {
                "`@naked`"
            } else {
                "`interrupt`"
            }));
        }
        self.out.func.signature = self.signature(&self.function.signature);
        let entry = self.out.create_block();
        self.out.append_block_params_for_function_params(entry);
        self.enter(entry);
        self.receive(entry);
        self.house_locals()?;
        self.block(&self.body.block)
    }

    fn unsupported(&self, what: &str) -> Error {
        let function = self.function.name.clone();
        Error::Unsupported { function, what: what.into(), site: self.site }
    }

    fn not_expanded(&self, what: &dyn std::fmt::Debug) -> Error {
        Error::Internal(format!("in `{}`, the passes left {what:?}", self.function.name))
    }

    fn value(&self, value: Value) -> clif::Value {
        self.values[value].expect("verified IR defines a value before it uses it")
    }

    fn type_of(&self, value: Value) -> Type {
        self.body.values[value]
    }

    /// Goes on in a block whose predecessors are all known.
    fn enter(&mut self, block: clif::Block) {
        self.out.switch_to_block(block);
        self.out.seal_block(block);
    }

    fn block(&mut self, block: &Block) -> Result<(), Error> {
        let tested = self.tested.len();
        for inst in block {
            self.move_to(inst.site);
            match inst.declared() {
                Some((scope, local)) => self.note_variable(scope, local),
                None => self.instruction(&inst.kind)?,
            }
        }
        self.tested.truncate(tested);
        Ok(())
    }

    fn move_to(&mut self, site: Site) {
        self.site = site;
        if self.module.debug.as_ref().is_some_and(|debug| debug.position(site).is_some())
            && self.notes.sites.last() != Some(&site)
        {
            self.out.set_srcloc(clif::SourceLoc::new(self.notes.sites.len() as u32));
            self.notes.sites.push(site);
        }
    }

    fn note_variable(&mut self, scope: u32, local: Local) {
        if let Some(Home::Slot(slot)) = self.homes[local] {
            self.notes.variables.push((scope, slot));
        }
    }

    fn block_then(&mut self, block: &Block, next: clif::Block) -> Result<(), Error> {
        self.block(block)?;
        if !has_ended(block) {
            self.out.ins().jump(next, &[]);
        }
        Ok(())
    }

    /// Where a branch to `block` goes.
    fn arm(&mut self, block: &Block, after: clif::Block) -> clif::Block {
        let Some(last) = block.last() else { return after };
        if let Some(exit) = self.only_exit(block) {
            return exit;
        }
        let start = self.out.create_block();
        if last.kind == InstKind::Unreachable {
            self.out.set_cold_block(start);
        }
        start
    }

    /// A debugger stops at a jump, so there it keeps its block.
    fn only_exit(&self, block: &Block) -> Option<clif::Block> {
        match block[..] {
            [Inst { kind: InstKind::Exit(label), .. }] if self.module.debug.is_none() => {
                self.exits[label]
            }
            _ => None,
        }
    }

    fn arms<'b>(
        &mut self,
        arms: impl IntoIterator<Item = (clif::Block, &'b Block)>,
        after: clif::Block,
    ) -> Result<(), Error> {
        for (start, block) in arms {
            if start != after && self.only_exit(block).is_none() {
                self.enter(start);
                self.block_then(block, after)?;
            }
        }
        self.enter(after);
        Ok(())
    }

    fn exit_for(&mut self, label: Label) -> clif::Block {
        *self.exits[label].insert(self.out.create_block())
    }

    fn instruction(&mut self, kind: &InstKind) -> Result<(), Error> {
        match kind {
            InstKind::Let(value, op) => {
                self.values[*value] = Some(self.operation(op, self.type_of(*value))?);
            }
            InstKind::Store(place, value) => self.store(place, self.value(*value)),
            InstKind::Copy { to, from } => self.copy(to, from),
            InstKind::Zero(place) => self.zero(place),
            InstKind::MoveElements { to, from, count } => self.move_elements(*to, *from, *count),
            InstKind::VolatileStore { address, value }
            | InstKind::AtomicStore { address, value } => {
                let (address, value) = (self.value(*address), self.value(*value));
                self.out.ins().atomic_store(clif::MemFlagsData::new(), value, address);
                // Cranelift has no volatile access. It never splits an atomic one, and the fence
                // keeps it from merging this store with the next.
                if matches!(kind, InstKind::VolatileStore { .. }) {
                    self.out.ins().fence();
                }
            }
            InstKind::Fence => _ = self.out.ins().fence(),
            InstKind::Call { result, callee, args } => self.call(*result, callee, args),
            InstKind::Asm(_) => return Err(self.unsupported("inline assembly")),
            InstKind::If { condition, then, otherwise } => {
                if self.check(*condition, then, otherwise).is_some() {
                    return Ok(());
                }
                let after = self.out.create_block();
                let (yes, no) = (self.arm(then, after), self.arm(otherwise, after));
                let condition = self.value(*condition);
                self.out.ins().brif(condition, yes, &[], no, &[]);
                self.arms([(yes, then), (no, otherwise)], after)?;
            }
            InstKind::Switch { on, cases, default } => {
                let after = self.out.create_block();
                let mut switch = Switch::new();
                let mut arms = vec![];
                for (keys, block) in cases {
                    let start = self.arm(block, after);
                    keys.iter().for_each(|&key| switch.set_entry(key.into(), start));
                    arms.push((start, block));
                }
                let otherwise = self.arm(default, after);
                arms.push((otherwise, default));
                let on = self.value(*on);
                switch.emit(&mut self.out, on, otherwise);
                self.arms(arms, after)?;
            }
            InstKind::Scope { label, body } => {
                let after = self.exit_for(*label);
                self.block_then(body, after)?;
                self.enter(after);
            }
            InstKind::Loop { label, body, .. } => {
                let (top, after) = (self.out.create_block(), self.exit_for(*label));
                self.out.ins().jump(top, &[]);
                self.out.switch_to_block(top);
                self.block_then(body, top)?;
                self.out.seal_block(top);
                self.enter(after);
            }
            InstKind::For { label, counter, start, end, inclusive, body } => {
                self.counted_loop(*label, *counter, (*start, *end), *inclusive, body)?;
            }
            InstKind::Exit(label) => {
                let after = self.exits[*label].expect("an exit is inside its scope");
                self.out.ins().jump(after, &[]);
            }
            InstKind::Return(value) => self.give_back(*value),
            InstKind::Unreachable => _ = self.out.ins().trap(TrapCode::unwrap_user(1)),
            InstKind::Launch { .. }
            | InstKind::Barrier
            | InstKind::Combine { .. }
            | InstKind::Check { .. }
            | InstKind::Trap { .. }
            | InstKind::Retain(_)
            | InstKind::Release { .. }
            | InstKind::Unshare { .. }
            | InstKind::Free { .. }
            | InstKind::Guaranteed { .. } => return Err(self.not_expanded(kind)),
        }
        Ok(())
    }

    fn counted_loop(
        &mut self,
        label: Label,
        counter: Value,
        (start, end): (Value, Value),
        inclusive: bool,
        body: &Block,
    ) -> Result<(), Error> {
        let ty = self.type_of(counter);
        let (start, end) = (self.value(start), self.value(end));
        let (top, after) = (self.out.create_block(), self.exit_for(label));
        let current = self.out.append_block_param(top, machine_type(ty));
        self.values[counter] = Some(current);

        let order = if inclusive { IntCC::SignedLessThanOrEqual } else { IntCC::SignedLessThan };
        let order = if ty.is_signed() { order } else { order.unsigned() };
        let any = self.out.ins().icmp(order, start, end);
        self.out.ins().brif(any, top, &[start.into()], after, &[]);
        self.out.switch_to_block(top);
        let site = self.site;
        self.block(body)?;
        if !has_ended(body) {
            self.move_to(site);
            let next = self.out.ins().iadd_imm_u(current, 1);
            // An inclusive end may be the type's greatest value, so it is tested before the step.
            let more =
                self.out.ins().icmp(IntCC::NotEqual, if inclusive { current } else { next }, end);
            self.out.ins().brif(more, top, &[next.into()], after, &[]);
        }
        self.out.seal_block(top);
        self.enter(after);
        Ok(())
    }

    /// Calls a routine that the driver supplies, whose parameters and result are words.
    fn call_routine(&mut self, name: &'a str, args: &[clif::Value]) -> clif::Value {
        let mut signature = clif::Signature::new(self.out.func.signature.call_conv);
        signature.params = vec![AbiParam::new(WORD); args.len()];
        signature.returns.push(AbiParam::new(WORD));
        let routine = self.import(name, signature, !self.request.pic);
        let call = self.out.ins().call(routine, args);
        self.out.inst_results(call)[0]
    }

    fn callee(&mut self, function: &'a Function) -> clif::FuncRef {
        if let Some(&known) = self.callees.get(&*function.name) {
            return known;
        }
        let signature = self.signature(&function.signature);
        let callee = self.import(&function.name, signature, self.is_near(&function.linkage));
        self.callees.insert(&function.name, callee);
        callee
    }

    /// Whether the linker puts such a symbol within reach of a relative address.
    fn is_near(&self, linkage: &Linkage) -> bool {
        match linkage {
            Linkage::Internal => true,
            // In this process, a library may lie anywhere.
            Linkage::Imported { .. } if self.request.target.arch == Arch::X86_64 => false,
            _ => !self.request.pic,
        }
    }

    fn import(
        &mut self,
        name: impl Into<Cow<'a, str>>,
        signature: clif::Signature,
        colocated: bool,
    ) -> clif::FuncRef {
        let name = clif::ExternalName::User(self.external_name(name.into()).1);
        let signature = self.out.import_signature(signature);
        self.out.import_function(clif::ExtFuncData { name, signature, colocated, patchable: false })
    }

    fn symbol_address(&mut self, name: impl Into<Cow<'a, str>>, colocated: bool) -> clif::Value {
        let name = clif::ExternalName::User(self.external_name(name.into()).1);
        let symbol =
            clif::GlobalValueData::Symbol { name, offset: 0.into(), colocated, tls: false };
        let symbol = self.out.create_global_value(symbol);
        self.out.ins().symbol_value(WORD, symbol)
    }

    /// Its position in `names`, and how Cranelift refers to it.
    fn external_name(&mut self, name: Cow<'a, str>) -> (u32, clif::UserExternalNameRef) {
        *self.external_names.entry(name).or_insert_with_key(|name| {
            let index = self.names.len() as u32;
            self.names.push(name.as_ref().into());
            let name = clif::UserExternalName::new(0, index);
            (index, self.out.func.declare_imported_user_function(name))
        })
    }
}
