//! Compiles one function to register code.

use crate::arithmetic::Kind;
use crate::bytecode::{Code, FRAME, Instruction as I, List, Register, Switch, Target};
use crate::memory::Memory;
use crate::symbols::Symbols;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tine_ir::{
    BinaryOp, Block, Body, Callee, Comparison, FuncId, InstKind, Label, Local, Module, Op, Place,
    Reason, Root, Step, Type, TypeKind, UnaryOp, Value, walk,
};

pub fn compile(module: &Module, body: &Body, memory: &mut Memory, symbols: &mut Symbols) -> Code {
    let mut compiler = Compiler {
        module,
        body,
        memory,
        symbols,
        code: Code { frame_align: 16, ..Code::default() },
        registers: SecondaryMap::new(),
        homes: SecondaryMap::with_default(Home::Frame(0)),
        constants: FxHashMap::default(),
        exits: SecondaryMap::new(),
        next_register: FRAME + 1,
        scratch: [FRAME; 3],
    };
    for &param in &body.params {
        compiler.define(param);
    }
    compiler.scratch = std::array::from_fn(|_| compiler.new_register());
    compiler.code.scratch = compiler.scratch[0];
    compiler.place_locals();
    compiler.code.first_constant = compiler.next_register + registers_needed(&body.block);
    compiler.block(&body.block);
    compiler.refuse("it ran off its end".into());
    compiler.code
}

/// The most that are taken at once, when a block's are given back at its end.
fn registers_needed(block: &Block) -> u32 {
    let (mut taken, mut most) = (0, 0);
    for inst in block {
        match inst.kind {
            InstKind::Let(_, Op::Const(_) | Op::Site(_) | Op::Function(_)) => {}
            InstKind::For { .. } => taken += 2,
            _ => inst.kind.each_result(|_| taken += 1),
        }
        inst.kind.each_block(|inner| most = most.max(taken + registers_needed(inner)));
    }
    most.max(taken)
}

#[derive(Clone, Copy)]
enum Home {
    Register(Register),
    /// An offset from [`FRAME`].
    Frame(u64),
}

struct Compiler<'a> {
    module: &'a Module,
    body: &'a Body,
    memory: &'a mut Memory,
    symbols: &'a mut Symbols,
    code: Code,
    registers: SecondaryMap<Value, Register>,
    homes: SecondaryMap<Local, Home>,
    constants: FxHashMap<u64, Register>,
    /// The jumps that wait for the end of each label.
    exits: SecondaryMap<Label, Vec<Target>>,
    next_register: Register,
    /// For use within one IR instruction.
    scratch: [Register; 3],
}

impl Compiler<'_> {
    /// A scalar whose address is never taken gets a register.
    fn place_locals(&mut self) {
        let mut in_memory = SecondaryMap::<Local, bool>::new();
        walk(&self.body.block, &mut |inst| {
            if !matches!(inst.kind, InstKind::Let(_, Op::Load(_)) | InstKind::Store(..)) {
                inst.kind.each_place(|place| {
                    if let Root::Local(local) = place.root {
                        in_memory[local] = true;
                    }
                });
            }
        });
        let types = &self.module.types;
        for (local, info) in &self.body.locals {
            self.homes[local] = if types.is_scalar(info.ty) && !in_memory[local] {
                Home::Register(self.new_register())
            } else {
                let align = types.align(info.ty);
                let offset =
                    self.code.frame_bytes.checked_next_multiple_of(align).unwrap_or(u64::MAX);
                self.code.frame_bytes = offset.saturating_add(types.size(info.ty));
                self.code.frame_align = self.code.frame_align.max(align);
                Home::Frame(offset)
            };
        }
    }

    fn new_register(&mut self) -> Register {
        self.next_register += 1;
        self.next_register - 1
    }

    fn define(&mut self, value: Value) -> Register {
        self.registers[value] = self.new_register();
        self.registers[value]
    }

    fn constant(&mut self, bits: u64) -> Register {
        *self.constants.entry(bits).or_insert_with(|| {
            self.code.constants.push(bits);
            self.code.register_count() as Register - 1
        })
    }

    /// The program stops here if the address couldn't be given.
    fn symbol(&mut self, address: Result<u64, String>) -> Register {
        let address = address.unwrap_or_else(|why| {
            self.refuse(why);
            0
        });
        self.constant(address)
    }

    fn kind(&self, value: Value) -> Kind {
        Kind::of(self.body.values[value], &self.module.types)
    }

    fn here(&self) -> Target {
        self.code.instructions.len() as Target
    }

    fn emit(&mut self, instruction: I) -> Target {
        self.code.instructions.push(instruction);
        self.here() - 1
    }

    /// Makes an earlier jump lead here.
    fn land(&mut self, jump: Target) {
        let here = self.here();
        if let I::Jump(to) | I::JumpUnless(_, to) | I::Release(_, to) =
            &mut self.code.instructions[jump as usize]
        {
            *to = here;
        }
    }

    fn land_exits(&mut self, label: Label) {
        for jump in std::mem::take(&mut self.exits[label]) {
            self.land(jump);
        }
    }

    fn refuse(&mut self, why: String) {
        self.emit(I::Refuse(self.code.refusals.len() as u32));
        self.code.refusals.push(why);
    }

    fn list(&mut self, values: &[Value]) -> List {
        let list = self.code.operands.len() as List;
        self.code.operands.push(values.len() as u32);
        self.code.operands.extend(values.iter().map(|&value| self.registers[value]));
        list
    }

    fn register_of(&self, place: &Place) -> Option<Register> {
        let Root::Local(local) = place.root else { return None };
        let Home::Register(register) = self.homes[local] else { return None };
        Some(register)
    }

    /// A base register, which may be `scratch`, and an offset from it.
    fn locate(&mut self, place: &Place, scratch: Register) -> (Register, u32) {
        let types = &self.module.types;
        let (mut base, mut offset) = match place.root {
            Root::Local(local) => match self.homes[local] {
                Home::Frame(offset) => (FRAME, offset),
                Home::Register(_) => unreachable!("a local whose address is needed is in memory"),
            },
            Root::Global(global) => {
                let address = self.symbols.global(self.module, self.memory, global);
                (self.symbol(address), 0)
            }
            Root::Deref(address) => (self.registers[address], 0),
        };
        let mut ty = self.module.root_type(self.body, place.root);
        for &step in &place.path {
            match step {
                Step::Field(field) => {
                    offset = offset.wrapping_add(types.offset(ty, field));
                    ty = types.fields(ty)[field as usize];
                }
                Step::Index(index) => {
                    ty = self.index(scratch, base, ty, index, false);
                    base = scratch;
                }
            }
        }
        u32::try_from(offset).map(|offset| (base, offset)).unwrap_or_else(|_| {
            let offset = self.constant(offset);
            self.emit(I::WrapAdd(Kind::U64, scratch, base, offset));
            (scratch, 0)
        })
    }

    /// Gives the element's type.
    fn index(
        &mut self,
        to: Register,
        base: Register,
        of: Type,
        index: Value,
        or_end: bool,
    ) -> Type {
        let (element, limit) = match self.module.types[of] {
            TypeKind::Array(element, len) => (element, len.saturating_add(u64::from(or_end))),
            TypeKind::Run(element) => (element, 1 << 63),
            _ => unreachable!("only arrays and runs are indexed"),
        };
        let (stride, limit) =
            (self.constant(self.module.types.size(element)), self.constant(limit));
        self.emit(I::Index { to, base, index: self.registers[index], stride, limit });
        element
    }

    /// A register that holds the address, which may be `scratch`.
    fn address(&mut self, place: &Place, scratch: Register) -> Register {
        let (base, offset) = self.locate(place, scratch);
        if offset == 0 {
            return base;
        }
        let offset = self.constant(offset.into());
        self.emit(I::WrapAdd(Kind::U64, scratch, base, offset));
        scratch
    }

    fn size_of(&mut self, place: &Place) -> Register {
        self.constant(self.module.types.size(self.module.place_type(self.body, place)))
    }

    fn load(&mut self, kind: Kind, to: Register, place: &Place) -> I {
        if let Some(register) = self.register_of(place) {
            return I::Move(to, register);
        }
        let (base, offset) = self.locate(place, self.scratch[0]);
        I::Load { kind, to, base, offset }
    }

    fn check(&mut self, ok: Register, reason: &Reason, at: Value) -> I {
        let text = match *reason {
            Reason::PanicWith(text, len) => Some([self.registers[text], self.registers[len]]),
            _ => None,
        };
        self.code.reasons.push((reason.clone(), text));
        I::Check { ok, reason: self.code.reasons.len() as u32 - 1, at: self.registers[at] }
    }

    fn block(&mut self, block: &Block) {
        let first_free = self.next_register;
        for inst in block {
            match self.simple(&inst.kind) {
                Some(instruction) => _ = self.emit(instruction),
                None => self.compound(&inst.kind),
            }
        }
        self.next_register = first_free;
    }

    /// The last instruction of its code, unless it is left to [`Compiler::compound`].
    fn simple(&mut self, kind: &InstKind) -> Option<I> {
        let [first, second, _] = self.scratch;
        Some(match *kind {
            InstKind::Let(value, ref op) => self.op(value, op)?,
            InstKind::Store(ref place, value) => match self.register_of(place) {
                Some(register) => I::Move(register, self.registers[value]),
                None => {
                    let (base, offset) = self.locate(place, first);
                    I::Store { kind: self.kind(value), value: self.registers[value], base, offset }
                }
            },
            InstKind::Copy { ref to, ref from } => I::Copy {
                bytes: self.size_of(to),
                to: self.address(to, first),
                from: self.address(from, second),
                may_overlap: false,
            },
            InstKind::Zero(ref place) => {
                I::Zero { to: self.address(place, first), bytes: self.size_of(place) }
            }
            InstKind::MoveElements { to, from, count } => {
                let zero = self.constant(0);
                self.index(
                    first,
                    zero,
                    self.module.root_type(self.body, Root::Deref(to)),
                    count,
                    true,
                );
                let (to, from) = (self.registers[to], self.registers[from]);
                I::Copy { to, from, bytes: first, may_overlap: true }
            }
            InstKind::VolatileStore { address, value }
            | InstKind::AtomicStore { address, value } => {
                let (kind, base) = (self.kind(value), self.registers[address]);
                I::Store { kind, value: self.registers[value], base, offset: 0 }
            }
            InstKind::Call { result, ref callee, ref args } => {
                let list = self.list(args);
                let result = result.map_or(first, |result| self.define(result));
                let (code, signature) = match *callee {
                    Callee::Indirect(code, ref signature) => (self.registers[code], &**signature),
                    Callee::Direct(function) if self.module.functions[function].body.is_some() => {
                        return Some(I::Call { result, function, args: list });
                    }
                    Callee::Direct(function) => (
                        self.constant(self.symbols.function(self.memory, function)),
                        &self.module.functions[function].signature,
                    ),
                };
                let mut signature = signature.clone();
                let extra = args[signature.params.len()..].iter().map(|&it| self.body.values[it]);
                signature.params.extend(extra.map(tine_ir::Param::plain));
                self.code.signatures.push(signature);
                let signature = self.code.signatures.len() as u32 - 1;
                I::CallIndirect { result, code, signature, args: list }
            }
            InstKind::Check { ok, ref reason, at } => self.check(self.registers[ok], reason, at),
            InstKind::Trap { ref reason, at } => {
                let never = self.constant(0);
                self.check(never, reason, at)
            }
            InstKind::Barrier => I::Barrier,
            InstKind::Combine { op, ref place, value } => {
                let address = self.address(place, first);
                I::Combine { op, kind: self.kind(value), address, value: self.registers[value] }
            }
            InstKind::Retain(cell) => I::Retain(self.registers[cell]),
            InstKind::Free { address, size, align } => {
                let [address, size, align] =
                    [address, size, align].map(|value| self.registers[value]);
                I::Free { address, size, align }
            }
            InstKind::Return(Some(value)) => I::Return(self.registers[value]),
            InstKind::Return(None) => I::Return(self.constant(0)),
            _ => return None,
        })
    }

    fn compound(&mut self, kind: &InstKind) {
        match *kind {
            InstKind::If { condition, ref then, ref otherwise } => {
                self.branch(self.registers[condition], then, otherwise);
            }
            InstKind::Switch { on, ref cases, ref default } => self.switch(on, cases, default),
            InstKind::Scope { label, ref body } => {
                self.block(body);
                self.land_exits(label);
            }
            InstKind::Loop { label, ref body, .. } => {
                let top = self.here();
                self.block(body);
                self.emit(I::Jump(top));
                self.land_exits(label);
            }
            InstKind::For { label, counter, start, end, inclusive, ref body } => {
                let (signed, any) = (self.kind(counter).is_signed(), self.scratch[0]);
                let (counter, last) = (self.define(counter), self.new_register());
                let (left, right) = (self.registers[start], self.registers[end]);
                self.emit(match inclusive {
                    true => I::AtMost { signed, to: any, left, right },
                    false => I::Less { signed, to: any, left, right },
                });
                let skip = self.emit(I::JumpUnless(any, 0));
                let back = self.constant(if inclusive { 0 } else { u64::MAX });
                self.emit(I::WrapAdd(Kind::U64, last, right, back));
                let top = self.emit(I::Move(counter, left)) + 1;
                self.block(body);
                self.emit(I::Next { counter, last, body: top });
                self.land(skip);
                self.land_exits(label);
            }
            InstKind::Guaranteed { ref body, .. } => self.block(body),
            InstKind::Exit(label) => {
                let jump = self.emit(I::Jump(0));
                self.exits[label].push(jump);
            }
            InstKind::Release { cell, ref last } => {
                let skip = self.emit(I::Release(self.registers[cell], 0));
                self.block(last);
                self.land(skip);
            }
            InstKind::Unshare { ref cell, ref copy } => {
                let unique = self.scratch[0];
                let load = self.load(Kind::of(Type::PTR, &self.module.types), unique, cell);
                self.emit(load);
                self.emit(I::IsUnique(unique, unique));
                self.branch(unique, &vec![], copy);
            }
            InstKind::Launch { kernel, ref threads, ref args } => {
                self.launch(kernel, threads, args)
            }
            InstKind::Asm(_) => self.refuse("the interpreter can't run inline assembly".into()),
            InstKind::Unreachable => self.refuse("it reached code marked as unreachable".into()),
            // A constant has its register already, and one thread needs no fence.
            _ => {}
        }
    }

    fn branch(&mut self, condition: Register, then: &Block, otherwise: &Block) {
        let mut skip = self.emit(I::JumpUnless(condition, 0));
        self.block(then);
        if !otherwise.is_empty() {
            let over = self.emit(I::Jump(0));
            self.land(std::mem::replace(&mut skip, over));
            self.block(otherwise);
        }
        self.land(skip);
    }

    fn switch(&mut self, on: Value, cases: &[(Vec<u64>, Block)], default: &Block) {
        let (kind, table) = (self.kind(on), self.code.switches.len());
        let next = self.emit(I::Switch { on: self.registers[on], table: table as u32 }) + 1;
        self.code.switches.push(Switch { cases: vec![], default: next });
        self.block(default);
        let (mut targets, mut ends) = (vec![], vec![]);
        for (keys, case) in cases {
            ends.push(self.emit(I::Jump(0)));
            targets.extend(keys.iter().map(|&key| (kind.cut(key), self.here())));
            self.block(case);
        }
        ends.into_iter().for_each(|end| self.land(end));
        targets.sort_unstable();
        self.code.switches[table].cases = targets;
    }

    fn launch(&mut self, kernel: FuncId, threads: &[Value], args: &[Value]) {
        let (threads, args) = (self.list(threads), self.list(args));
        self.emit(I::StartGrid { kernel, threads, args });
        self.emit(I::RunThreads { kernel, args });
    }

    /// `None` for a constant, which needs no code.
    fn op(&mut self, value: Value, op: &Op) -> Option<I> {
        let kind = self.kind(value);
        self.registers[value] = match *op {
            Op::Const(bits) => self.constant(kind.cut(bits)),
            Op::Function(function) => self.constant(self.symbols.function(self.memory, function)),
            Op::Site(site) => {
                let address = self.symbols.site(self.memory, site);
                self.symbol(address)
            }
            _ => {
                let to = self.define(value);
                return Some(
                    self.memory_op(kind, to, op).unwrap_or_else(|| self.value_op(value, op)),
                );
            }
        };
        None
    }

    fn memory_op(&mut self, kind: Kind, to: Register, op: &Op) -> Option<I> {
        Some(match *op {
            Op::Load(ref place) => self.load(kind, to, place),
            Op::Address(ref place) => {
                let (base, offset) = self.locate(place, to);
                I::WrapAdd(Kind::U64, to, base, self.constant(offset.into()))
            }
            Op::Elements(ref place, start) => {
                let base = self.address(place, to);
                self.index(to, base, self.module.place_type(self.body, place), start, true);
                self.code.instructions.pop()?
            }
            Op::BitCast(site) if self.body.values[site] == Type::SITE => {
                self.emit(I::ResolveSite(self.registers[site]));
                I::Move(to, self.registers[site])
            }
            Op::SystemCall(ref args) => I::SystemCall(to, self.list(args)),
            _ => return None,
        })
    }

    fn value_op(&mut self, value: Value, op: &Op) -> I {
        let (kind, to) = (self.kind(value), self.registers[value]);
        let r = |value: Value| self.registers[value];
        match *op {
            Op::Offset(a, b) | Op::Binary(BinaryOp::WrapAdd, a, b) => {
                I::WrapAdd(kind, to, r(a), r(b))
            }
            Op::Unary(UnaryOp::Not, a) if self.body.values[a] == Type::BOOL => {
                I::Equal(to, r(a), self.constant(0))
            }
            Op::Unary(op, a) => I::Unary(op, kind, to, r(a)),
            Op::Binary(BinaryOp::Add, a, b) if !kind.is_float() => I::Add(kind, to, r(a), r(b)),
            Op::Binary(BinaryOp::And, a, b) => I::And(to, r(a), r(b)),
            Op::Binary(BinaryOp::Or, a, b) => I::Or(to, r(a), r(b)),
            Op::Binary(BinaryOp::Xor, a, b) => I::Xor(to, r(a), r(b)),
            Op::Binary(op, a, b) => I::Binary(op, kind, to, r(a), r(b)),
            Op::Compare(how, a, b) => {
                let (kind, left, right) = (self.kind(a), r(a), r(b));
                let signed = kind.is_signed();
                match how {
                    _ if kind.is_float() => I::CompareFloats(how, kind, to, left, right),
                    Comparison::Eq => I::Equal(to, left, right),
                    Comparison::Ne => I::Unequal(to, left, right),
                    Comparison::Lt => I::Less { signed, to, left, right },
                    Comparison::Le => I::AtMost { signed, to, left, right },
                    Comparison::Gt => I::Less { signed, to, left: right, right: left },
                    Comparison::Ge => I::AtMost { signed, to, left: right, right: left },
                }
            }
            Op::Overflows(BinaryOp::Add, a, b) => I::AddOverflows(self.kind(a), to, r(a), r(b)),
            Op::Overflows(op, a, b) => I::Overflows(op, self.kind(a), to, r(a), r(b)),
            Op::Fma(a, b, c) => I::Fma(kind, to, [a, b, c].map(r)),
            Op::Select(a, b, c) => I::Select(to, [a, b, c].map(r)),
            Op::Convert(a) if kind.is_float() || self.kind(a).is_float() => {
                I::Convert { from: self.kind(a), to: kind, result: to, value: r(a) }
            }
            Op::Convert(a) | Op::BitCast(a) => I::Cut(kind, to, r(a)),
            Op::VolatileLoad(address) | Op::AtomicLoad(address) => {
                I::Load { kind, to, base: r(address), offset: 0 }
            }
            Op::Atomic { op, address, value } => {
                I::Atomic { op, kind, old: to, address: r(address), value: r(value) }
            }
            Op::CompareAndSwap { address, expected, value } => {
                let [address, expected, value] = [address, expected, value].map(r);
                I::CompareAndSwap { kind, old: to, address, expected, value }
            }
            Op::IsUnique(cell) => I::IsUnique(to, r(cell)),
            Op::Allocate { size, align } => {
                I::Allocate { address: to, size: r(size), align: r(align) }
            }
            Op::StackPointer => I::Move(to, FRAME),
            Op::GroupMemory(number) => I::GroupMemory(to, number),
            Op::Thread(which, axis) => I::Thread(to, which, axis),
            Op::Const(_)
            | Op::Site(_)
            | Op::Function(_)
            | Op::Load(_)
            | Op::Address(_)
            | Op::Elements(..)
            | Op::SystemCall(_) => unreachable!("`op` and `memory_op` have compiled these"),
        }
    }
}
