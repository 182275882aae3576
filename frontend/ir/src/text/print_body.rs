//! Prints locals and instructions.

use super::Word;
use super::print::{Printer, list, quoted, scalar};
use crate::{
    Asm, AsmOperand, AsmPiece, Block, Body, Callee, Guarantees, InstKind, Op, Place, Reason, Root,
    Site, Step, Symbol, Type, Value,
};
use std::fmt::Write;

pub(super) struct BodyPrinter<'a> {
    printer: &'a Printer<'a>,
    body: &'a Body,
    /// That of the last instruction printed. An `at` line shows each change.
    site: Site,
    depth: usize,
    text: String,
}

fn word(item: impl Word) -> &'static str {
    item.word().unwrap_or("?")
}

fn values(values: &[Value]) -> String {
    list(values, Value::to_string)
}

impl<'a> BodyPrinter<'a> {
    pub fn new(printer: &'a Printer<'a>, body: &'a Body, site: Site) -> BodyPrinter<'a> {
        BodyPrinter { printer, body, site, depth: 0, text: String::new() }
    }

    pub fn finish(mut self) -> String {
        self.braces(|this| {
            for (local, info) in &this.body.locals {
                let name = info.name.as_ref().map(|name| format!(" {}", quoted(name)));
                this.line(&format!(
                    "local {local}: {}{}",
                    this.printer.ty(info.ty),
                    name.unwrap_or_default()
                ));
            }
            this.instructions(&this.body.block);
        });
        self.text
    }

    fn line(&mut self, line: &str) {
        _ = write!(self.text, "\n{:indent$}{line}", "", indent = 2 * self.depth.min(1000));
    }

    fn braces(&mut self, inside: impl FnOnce(&mut Self)) {
        self.text += " {";
        let start = self.text.len();
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        if self.text.len() == start { self.text += "}" } else { self.line("}") }
    }

    fn block(&mut self, block: &Block) {
        self.braces(|this| this.instructions(block));
    }

    fn instructions(&mut self, block: &Block) {
        for inst in block {
            if inst.site != self.site {
                self.site = inst.site;
                self.line(&format!("at {}", self.printer.site(inst.site)));
            }
            self.line(&self.head(&inst.kind));
            match &inst.kind {
                InstKind::If { then, otherwise, .. } => {
                    self.block(then);
                    if !otherwise.is_empty() {
                        self.text += " else";
                        self.block(otherwise);
                    }
                }
                InstKind::Switch { on, cases, default } => self.braces(|this| {
                    for (keys, case) in cases {
                        this.line(&format!(
                            "case {}",
                            list(keys, |&key| scalar(key, this.ty(*on)))
                        ));
                        this.block(case);
                    }
                    this.line("default");
                    this.block(default);
                }),
                other => other.each_block(|inner| self.block(inner)),
            }
        }
    }

    fn ty(&self, value: Value) -> Type {
        self.body.values.get(value).copied().unwrap_or(Type::U64)
    }

    fn result(&self, value: Value) -> String {
        format!("{value}: {}", self.printer.ty(self.ty(value)))
    }

    fn place(&self, place: &Place) -> String {
        let mut text = match place.root {
            Root::Local(local) => local.to_string(),
            Root::Global(global) => self.printer.symbol(Symbol::Global(global)),
            Root::Deref(address) => format!("*{address}"),
        };
        text.extend(place.path.iter().map(|step| match step {
            Step::Field(index) => format!(".{index}"),
            Step::Index(index) => format!("[{index}]"),
        }));
        text
    }

    /// An instruction up to its first block.
    pub fn head(&self, kind: &InstKind) -> String {
        match kind {
            InstKind::Let(value, op) => {
                format!("{} = {}", self.result(*value), self.op(op, self.ty(*value)))
            }
            InstKind::Store(place, value) => format!("store {}, {value}", self.place(place)),
            InstKind::Copy { to, from } => format!("copy {}, {}", self.place(to), self.place(from)),
            InstKind::Zero(place) => format!("zero {}", self.place(place)),
            InstKind::MoveElements { to, from, count } => {
                format!("move_elements {to}, {from}, {count}")
            }
            InstKind::VolatileStore { address, value } => {
                format!("volatile_store {address}, {value}")
            }
            InstKind::AtomicStore { address, value } => format!("atomic_store {address}, {value}"),
            InstKind::Fence => "fence".into(),
            InstKind::Barrier => "barrier".into(),
            InstKind::Combine { op, place, value } => {
                format!("combine {} {}, {value}", word(*op), self.place(place))
            }
            InstKind::Call { result, callee, args } => {
                let result = result.map(|value| self.result(value) + " = ").unwrap_or_default();
                match callee {
                    Callee::Direct(id) => {
                        format!(
                            "{result}call {}({})",
                            self.printer.symbol(Symbol::Function(*id)),
                            values(args)
                        )
                    }
                    Callee::Indirect(code, signature) => {
                        format!(
                            "{result}call {code}({}) as {}",
                            values(args),
                            self.printer.signature(signature, &[])
                        )
                    }
                }
            }
            InstKind::Asm(asm) => self.asm(asm),
            InstKind::Launch { kernel, threads, args } => {
                let kernel = self.printer.symbol(Symbol::Function(*kernel));
                format!("launch {kernel}({}) threads({})", values(args), values(threads))
            }
            InstKind::Check { ok, reason, at } => {
                format!("check {ok}, {}, {at}", reason_text(reason))
            }
            InstKind::Trap { reason, at } => format!("trap {}, {at}", reason_text(reason)),
            InstKind::Retain(cell) => format!("retain {cell}"),
            InstKind::Release { cell, .. } => format!("release {cell}"),
            InstKind::Unshare { cell, .. } => format!("unshare {}", self.place(cell)),
            InstKind::Free { address, size, align } => format!("free {address}, {size}, {align}"),
            InstKind::If { condition, .. } => format!("if {condition}"),
            InstKind::Switch { on, .. } => format!("switch {on}"),
            InstKind::Scope { label, .. } => format!("scope {label}"),
            InstKind::Loop { label, finite, .. } => {
                format!("loop {label}{}", if *finite { " finite" } else { "" })
            }
            InstKind::For { label, counter, start, end, inclusive, .. } => {
                let dots = if *inclusive { "..=" } else { ".." };
                format!("for {label} {} in {start}{dots}{end}", self.result(*counter))
            }
            InstKind::Guaranteed { wanted: Guarantees { no_heap, no_trap, no_div }, .. } => {
                let words = [(no_heap, " no_heap"), (no_trap, " no_trap"), (no_div, " no_div")];
                words
                    .into_iter()
                    .filter(|(set, _)| **set)
                    .fold("guaranteed".into(), |text, (_, word)| text + word)
            }
            InstKind::Exit(label) => format!("exit {label}"),
            InstKind::Return(Some(value)) => format!("return {value}"),
            InstKind::Return(None) => "return".into(),
            InstKind::Unreachable => "unreachable".into(),
        }
    }

    fn op(&self, op: &Op, ty: Type) -> String {
        match op {
            Op::Const(bits) => format!("const {}", scalar(*bits, ty)),
            Op::Site(site) => format!("site {}", self.printer.site(*site)),
            Op::Function(id) => format!("function {}", self.printer.symbol(Symbol::Function(*id))),
            Op::Load(place) => format!("load {}", self.place(place)),
            Op::Address(place) => format!("address {}", self.place(place)),
            Op::Elements(place, start) => format!("elements {}, {start}", self.place(place)),
            Op::Offset(a, b) => format!("offset {a}, {b}"),
            Op::Unary(op, a) => format!("{} {a}", word(*op)),
            Op::Binary(op, a, b) => format!("{} {a}, {b}", word(*op)),
            Op::Compare(how, a, b) => format!("{} {a}, {b}", word(*how)),
            Op::Overflows(op, a, b) => format!("overflows {} {a}, {b}", word(*op)),
            Op::Fma(a, b, c) => format!("fma {a}, {b}, {c}"),
            Op::Select(a, b, c) => format!("select {a}, {b}, {c}"),
            Op::Convert(a) => format!("convert {a}"),
            Op::BitCast(a) => format!("bit_cast {a}"),
            Op::VolatileLoad(a) => format!("volatile_load {a}"),
            Op::AtomicLoad(a) => format!("atomic_load {a}"),
            Op::Atomic { op, address, value } => format!("{} {address}, {value}", word(*op)),
            Op::CompareAndSwap { address, expected, value } => {
                format!("compare_and_swap {address}, {expected}, {value}")
            }
            Op::IsUnique(cell) => format!("is_unique {cell}"),
            Op::Allocate { size, align } => format!("allocate {size}, {align}"),
            Op::SystemCall(args) => format!("system_call({})", values(args)),
            Op::GroupMemory(number) => format!("group_memory {number}"),
            Op::StackPointer => "stack_pointer".into(),
            Op::Thread(which, axis) => format!("{} {axis}", word(*which)),
        }
    }

    fn asm(&self, asm: &Asm) -> String {
        let template = list(&asm.template, |piece| match piece {
            AsmPiece::Text(text) => quoted(text),
            AsmPiece::Operand { index, modifier: None } => index.to_string(),
            AsmPiece::Operand { index, modifier: Some(it) } => {
                format!("{index} {}", quoted(it.to_string()))
            }
        });
        let operands = list(&asm.operands, |operand| match operand {
            AsmOperand::Register { name, input, output } => {
                let mut text = String::from("register");
                text.extend(name.as_ref().map(|name| format!(" {}", quoted(name))));
                text.extend(input.map(|input| format!(" in {input}")));
                text.extend(output.map(|output| format!(" out {}", self.result(output))));
                text
            }
            AsmOperand::Const(value) => format!("const {value}"),
            AsmOperand::Symbol(symbol) => self.printer.symbol(*symbol),
        });
        format!("asm({template}) operands({operands}) clobbers({})", list(&asm.clobbers, quoted))
    }
}

fn reason_text(reason: &Reason) -> String {
    match reason {
        Reason::Overflow => "overflow".into(),
        Reason::DivisionByZero => "division_by_zero".into(),
        Reason::Shift => "shift".into(),
        Reason::Conversion => "conversion".into(),
        Reason::Bounds => "bounds".into(),
        Reason::Contract(text) => format!("contract {}", quoted(text)),
        Reason::Assertion => "assertion".into(),
        Reason::Panic(text) => format!("panic {}", quoted(text)),
        Reason::PanicWith(text, len) => format!("panic_with {text}, {len}"),
        Reason::StackOverflow => "stack_overflow".into(),
        Reason::OutOfMemory => "out_of_memory".into(),
    }
}
