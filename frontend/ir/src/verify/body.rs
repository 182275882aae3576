//! The rules for a body's structure and for each instruction.

use super::{Checked, Context, require};
use crate::{
    Asm, AsmOperand, AsmPiece, Block, Body, Callee, Function, Inst, InstKind, Label, Place, Reason,
    Root, Signature, Step, Symbol, Type, TypeKind, Value, text,
};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unseen,
    Visible,
    Ended,
}

pub(super) struct Checker<'a> {
    pub context: &'a Context<'a>,
    pub function: &'a Function,
    pub body: &'a Body,
    values: SecondaryMap<Value, State>,
    visible: Vec<Value>,
    labels: SecondaryMap<Label, State>,
}

pub(super) fn check(context: &Context, function: &Function, body: &Body) -> Checked {
    require(body.values.values().all(|&ty| context.is_scalar(ty)), "every value is a scalar")?;
    require(
        body.locals.values().all(|local| context.is_sized(local.ty)),
        "every local has a size",
    )?;
    let (values, labels) = (SecondaryMap::new(), SecondaryMap::new());
    let mut checker = Checker { context, function, body, values, visible: vec![], labels };
    body.params.iter().try_for_each(|&param| checker.define(param))?;
    let declared = function.signature.params.iter().map(|param| param.ty);
    require(
        body.params.iter().map(|&param| body.values[param]).eq(declared),
        "the body's parameters aren't the signature's",
    )?;
    checker.block(&body.block)?;
    require(
        body.block.last().is_some_and(|last| last.kind.is_terminator()),
        "the body runs off its end",
    )?;
    if function.attributes.naked {
        let in_register = |operand: &AsmOperand| matches!(operand, AsmOperand::Register { .. });
        let is_bare = match &body.block[..] {
            [Inst { kind: InstKind::Asm(asm), .. }, last] => {
                last.kind == InstKind::Unreachable && !asm.operands.iter().any(in_register)
            }
            _ => false,
        };
        require(is_bare, "a naked body is one `asm` with no registers, then `unreachable`")?;
    }
    Ok(())
}

impl Checker<'_> {
    fn define(&mut self, value: Value) -> Checked {
        if !self.body.values.is_valid(value) || self.values[value] != State::Unseen {
            return Err(format!("{value} is assigned twice, or has no type"));
        }
        self.values[value] = State::Visible;
        self.visible.push(value);
        Ok(())
    }

    fn hide_since(&mut self, count: usize) {
        for value in self.visible.drain(count..) {
            self.values[value] = State::Ended;
        }
    }

    fn block(&mut self, block: &Block) -> Checked {
        let count = self.visible.len();
        for (index, inst) in block.iter().enumerate() {
            let outside = self.visible.len();
            self.instruction(inst, index + 1 == block.len()).map_err(|rule| {
                format!(
                    "{rule}\n  {}",
                    text::instruction(self.context.module, self.body, &inst.kind)
                )
            })?;
            let mut inner = Ok(());
            inst.kind.each_block(|block| {
                if inner.is_ok() {
                    inner = self.block(block);
                }
            });
            inner?;
            if let Some(label) = inst.kind.label() {
                self.labels[label] = State::Ended;
                self.hide_since(outside);
            }
        }
        self.hide_since(count);
        Ok(())
    }

    fn instruction(&mut self, inst: &Inst, is_last: bool) -> Checked {
        require(is_last || !inst.kind.is_terminator(), "nothing may follow it in its block")?;
        self.context.site(inst.site)?;
        let mut checked = Ok(());
        inst.kind.each_operand(|&value| {
            if self.values[value] != State::Visible {
                checked = Err(format!("{value} isn't visible here"));
            }
        });
        inst.kind.each_result(|&value| {
            if checked.is_ok() {
                checked = self.define(value);
            }
        });
        checked?;
        if let Some(label) = inst.kind.label() {
            let fresh = label.index() < self.body.label_count as usize
                && self.labels[label] == State::Unseen;
            require(fresh, "its label is used twice, or isn't counted")?;
            self.labels[label] = State::Visible;
        }
        self.types(&inst.kind)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.body.values[value]
    }

    pub fn expect(&self, value: Value, ty: Type) -> Checked {
        if self.ty(value) == ty {
            return Ok(());
        }
        let [found, wanted] =
            [self.ty(value), ty].map(|ty| text::type_name(self.context.module, ty));
        Err(format!("{value} is {found}, not {wanted}"))
    }

    pub fn expect_word(&self, value: Value) -> Checked {
        self.expect(value, self.context.module.types.word())
    }

    pub fn expect_integer(&self, value: Value) -> Checked {
        self.ty(value).as_int().map(|_| ()).ok_or_else(|| format!("{value} isn't an integer"))
    }

    pub fn expect_atomic(&self, address: Value, value: Value) -> Checked {
        self.expect(address, Type::PTR)?;
        if self.ty(value) == Type::PTR { Ok(()) } else { self.expect_integer(value) }
    }

    pub fn place(&self, place: &Place) -> Checked<Type> {
        let module = self.context.module;
        let root = match place.root {
            Root::Local(local) => self.body.locals.get(local).map(|local| local.ty),
            Root::Global(global) => module.globals.get(global).map(|global| global.ty),
            Root::Deref(address) => module.types.pointee(self.ty(address)),
        };
        let root = root.ok_or("a place starts at a local, a global or a `Ref`")?;
        place.path.iter().try_fold(root, |ty, &step| match step {
            Step::Field(index) => {
                Ok(*module.types.fields(ty).get(index as usize).ok_or("there is no such field")?)
            }
            Step::Index(index) => {
                self.expect_integer(index)?;
                Ok(module.types.element(ty).ok_or("only arrays and runs are indexed")?)
            }
        })
    }

    fn written(&self, place: &Place) -> Checked<Type> {
        let ty = self.place(place)?;
        if let Root::Global(global) = place.root {
            require(self.context.module.globals[global].mutable, "it writes to a constant")?;
        }
        require(!matches!(self.context.module.types[ty], TypeKind::Run(_)), "a run has no size")?;
        Ok(ty)
    }

    fn types(&self, kind: &InstKind) -> Checked {
        match *kind {
            InstKind::Let(result, ref op) => self.operation(result, op),
            InstKind::Store(ref place, value) => self.expect(value, self.written(place)?),
            InstKind::Copy { ref to, ref from } => {
                let ty = self.written(to)?;
                require(ty == self.place(from)?, "the places have different types")?;
                require(!self.context.is_scalar(ty), "a scalar is loaded and stored, not copied")
            }
            InstKind::Zero(ref place) => self.written(place).map(|_| ()),
            InstKind::MoveElements { to, from, count } => {
                require(self.context.run_element(self.ty(to)).is_some(), "it moves between runs")?;
                self.expect(from, self.ty(to))?;
                self.expect_word(count)
            }
            InstKind::VolatileStore { address, value } => {
                self.expect(address, Type::PTR)?;
                self.expect_integer(value)
            }
            InstKind::AtomicStore { address, value } => self.expect_atomic(address, value),
            InstKind::Call { result, ref callee, ref args } => self.call(result, callee, args),
            InstKind::Asm(ref asm) => self.asm(asm),
            InstKind::Launch { kernel, ref threads, ref args } => {
                self.context.symbol(Symbol::Function(kernel))?;
                let function = &self.context.module.functions[kernel];
                let axes = function.attributes.kernel.as_ref().map(|kernel| kernel.group.len());
                require(
                    axes == Some(threads.len()),
                    "it needs a kernel, and a count for each axis",
                )?;
                threads.iter().try_for_each(|&count| self.expect(count, Type::I64))?;
                self.arguments(&function.signature, args)
            }
            InstKind::Check { ok, ref reason, at } => {
                self.expect(ok, Type::BOOL)?;
                self.trap(reason, at)
            }
            InstKind::Trap { ref reason, at } => self.trap(reason, at),
            InstKind::Retain(cell) | InstKind::Release { cell, .. } => self.expect(cell, Type::PTR),
            InstKind::Unshare { ref cell, .. } => {
                require(self.place(cell)? == Type::PTR, "a cell is a `Ptr`")
            }
            InstKind::Free { address, size, align } => {
                self.expect(address, Type::PTR)?;
                self.expect_word(size)?;
                self.expect_word(align)
            }
            InstKind::If { condition, .. } => self.expect(condition, Type::BOOL),
            InstKind::Switch { on, ref cases, .. } => {
                self.expect_integer(on)?;
                let mut seen = FxHashSet::default();
                cases.iter().flat_map(|(keys, _)| keys).try_for_each(|&key| {
                    require(seen.insert(key), "two cases have one key")?;
                    self.context.scalar(key, self.ty(on))
                })
            }
            InstKind::For { counter, start, end, .. } => {
                self.expect_integer(counter)?;
                self.expect(start, self.ty(counter))?;
                self.expect(end, self.ty(counter))
            }
            InstKind::Exit(label) => {
                require(self.labels[label] == State::Visible, "no such label encloses it")
            }
            InstKind::Return(value) => match (value, self.function.signature.result) {
                (Some(value), Some(result)) => self.expect(value, result),
                (None, None) => Ok(()),
                _ => Err("it returns a value exactly if the function has a result".into()),
            },
            InstKind::Barrier => {
                require(self.function.attributes.kernel.is_some(), "it needs a kernel")
            }
            InstKind::Combine { ref place, value, .. } => {
                let widths = [self.written(place)?, self.ty(value)].map(|ty| Some(ty.as_int()?.0));
                require(
                    widths[0].is_some() && widths[0] == widths[1],
                    "it needs integers of one width",
                )
            }
            InstKind::Fence
            | InstKind::Scope { .. }
            | InstKind::Loop { .. }
            | InstKind::Guaranteed { .. }
            | InstKind::Unreachable => Ok(()),
        }
    }

    fn call(&self, result: Option<Value>, callee: &Callee, args: &[Value]) -> Checked {
        let signature = match *callee {
            Callee::Direct(function) => {
                self.context.symbol(Symbol::Function(function))?;
                &self.context.module.functions[function].signature
            }
            Callee::Indirect(code, ref signature) => {
                self.expect(code, Type::PTR)?;
                self.context.signature(signature)?;
                signature
            }
        };
        self.arguments(signature, args)?;
        let Some(result) = result else { return Ok(()) };
        self.expect(result, signature.result.ok_or("the callee has no result")?)
    }

    fn arguments(&self, signature: &Signature, args: &[Value]) -> Checked {
        let listed = signature.params.len();
        if args.len() < listed || args.len() > listed && signature.fixed_params.is_none() {
            return Err(format!("it gives {} arguments for {listed} parameters", args.len()));
        }
        args.iter().zip(&signature.params).try_for_each(|(&arg, param)| self.expect(arg, param.ty))
    }

    fn trap(&self, reason: &Reason, at: Value) -> Checked {
        if let Reason::PanicWith(text, len) = *reason {
            require(self.context.is_bytes(self.ty(text)), "a panic's text is a run of bytes")?;
            self.expect_word(len)?;
        }
        self.expect(at, Type::SITE)
    }

    fn asm(&self, asm: &Asm) -> Checked {
        for piece in &asm.template {
            if let AsmPiece::Operand { index, .. } = *piece {
                require(
                    (index as usize) < asm.operands.len(),
                    "the template names no such operand",
                )?;
            }
        }
        asm.operands.iter().try_for_each(|operand| match *operand {
            AsmOperand::Register { input, output, .. } => {
                require(input.or(output).is_some(), "a register is an input, an output or both")
            }
            AsmOperand::Symbol(symbol) => self.context.symbol(symbol),
            AsmOperand::Const(_) => Ok(()),
        })
    }
}
