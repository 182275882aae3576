//! Parses locals and instructions.

use super::Word;
use super::parse::Parser;
use super::scanner::Parsed;
use crate::{
    Asm, AsmOperand, AsmPiece, AtomicOp, BinaryOp, Block, Callee, Comparison, Guarantees, Inst,
    InstKind, Label, Local, LocalInfo, Op, Place, Reason, Root, Step, Symbol, ThreadValue, Type,
    UnaryOp, Value,
};

impl Parser<'_> {
    pub fn value(&mut self) -> Parsed<Value> {
        self.scan.numbered('v').map(Value::from_u32)
    }

    /// A comma, then a value.
    fn next_value(&mut self) -> Parsed<Value> {
        self.scan.expect(",")?;
        self.value()
    }

    fn values(&mut self) -> Parsed<Vec<Value>> {
        self.list("()", Self::value)
    }

    pub fn set_type(&mut self, value: Value, ty: Type) -> Parsed {
        let missing = (value.as_u32() as usize + 1).saturating_sub(self.body.values.len());
        let Some(left) = self.values_left.checked_sub(missing) else {
            return self.scan.error(format!("the number of {value} is too great"));
        };
        self.values_left = left;
        for _ in 0..missing {
            self.body.values.push(Type::BOOL);
        }
        self.body.values[value] = ty;
        Ok(())
    }

    /// `v3: i64`
    fn result(&mut self) -> Parsed<Value> {
        let value = self.value()?;
        self.scan.expect(":")?;
        let ty = self.ty()?;
        self.set_type(value, ty).map(|()| value)
    }

    fn label(&mut self) -> Parsed<Label> {
        let number = self.scan.numbered('b')?;
        if number as usize > self.values_left {
            return self.scan.error("the label's number is too great");
        }
        self.body.label_count = self.body.label_count.max(number + 1);
        Ok(Label::from_u32(number))
    }

    fn place(&mut self) -> Parsed<Place> {
        let root = if self.scan.eat("*") {
            Root::Deref(self.value()?)
        } else if self.scan.sees("@") {
            match self.symbol()? {
                Symbol::Global(global) => Root::Global(global),
                Symbol::Function(_) => return self.scan.error("a function is no place"),
            }
        } else {
            Root::Local(Local::from_u32(self.scan.numbered('l')?))
        };
        let mut path = vec![];
        loop {
            if self.scan.eat(".") {
                path.push(Step::Field(self.scan.number()?));
            } else if self.scan.eat("[") {
                path.push(Step::Index(self.value()?));
                self.scan.expect("]")?;
            } else {
                return Ok(Place { root, path });
            }
        }
    }

    pub fn block(&mut self) -> Parsed<Block> {
        self.scan.expect("{")?;
        let mut block = vec![];
        while !self.scan.eat("}") {
            if self.scan.eat("at") {
                self.site = self.site()?;
            } else if self.scan.eat("local") {
                self.local()?;
            } else {
                let (site, mut kind) = (self.site, self.head()?);
                self.nested(|this| this.blocks(&mut kind))?;
                block.push(Inst { kind, site });
            }
        }
        Ok(block)
    }

    fn local(&mut self) -> Parsed {
        self.scan.expect(&self.body.locals.next_key().to_string())?;
        self.scan.expect(":")?;
        let info = LocalInfo { ty: self.ty()?, name: self.scan.optional_string()? };
        self.body.locals.push(info);
        Ok(())
    }

    /// Fills in the blocks of an instruction whose head has been read.
    fn blocks(&mut self, kind: &mut InstKind) -> Parsed {
        match kind {
            InstKind::If { then, otherwise, .. } => {
                *then = self.block()?;
                if self.scan.eat("else") {
                    *otherwise = self.block()?;
                }
            }
            InstKind::Switch { on, cases, default } => {
                let ty = self.body.values.get(*on).copied().unwrap_or(Type::U64);
                self.scan.expect("{")?;
                while self.scan.eat("case") {
                    let mut keys = vec![];
                    while !self.scan.sees("{") && (keys.is_empty() || self.scan.eat(",")) {
                        keys.push(self.scan.scalar(ty)?);
                    }
                    cases.push((keys, self.block()?));
                }
                self.scan.expect("default")?;
                *default = self.block()?;
                self.scan.expect("}")?;
            }
            other => {
                let mut parsed = Ok(());
                other.each_block_mut(|inner| parsed = self.block().map(|block| *inner = block));
                parsed?;
            }
        }
        Ok(())
    }

    /// An instruction up to its first block.
    fn head(&mut self) -> Parsed<InstKind> {
        if self.scan.peek_numbered('v').is_some() {
            let result = self.result()?;
            self.scan.expect("=")?;
            if self.scan.eat("call") {
                return self.call(Some(result));
            }
            return Ok(InstKind::Let(result, self.op(self.body.values[result])?));
        }
        let start = self.scan.clone();
        Ok(match self.scan.word() {
            "store" => InstKind::Store(self.place()?, self.next_value()?),
            "copy" => InstKind::Copy {
                to: self.place()?,
                from: self.scan.expect(",").and_then(|()| self.place())?,
            },
            "zero" => InstKind::Zero(self.place()?),
            "move_elements" => InstKind::MoveElements {
                to: self.value()?,
                from: self.next_value()?,
                count: self.next_value()?,
            },
            "volatile_store" => {
                InstKind::VolatileStore { address: self.value()?, value: self.next_value()? }
            }
            "atomic_store" => {
                InstKind::AtomicStore { address: self.value()?, value: self.next_value()? }
            }
            "fence" => InstKind::Fence,
            "barrier" => InstKind::Barrier,
            "combine" => match self.scan.eat_known() {
                Some(op) => {
                    InstKind::Combine { op, place: self.place()?, value: self.next_value()? }
                }
                None => return self.scan.expected("`add`, `min`, `max` or `or`"),
            },
            "call" => self.call(None)?,
            "asm" => InstKind::Asm(Box::new(self.asm()?)),
            "launch" => {
                let (kernel, args) = (self.function_name()?, self.values()?);
                self.scan.expect("threads")?;
                InstKind::Launch { kernel, args, threads: self.values()? }
            }
            "check" => {
                let ok = self.value()?;
                self.scan.expect(",")?;
                InstKind::Check { ok, reason: self.reason()?, at: self.next_value()? }
            }
            "trap" => InstKind::Trap { reason: self.reason()?, at: self.next_value()? },
            "retain" => InstKind::Retain(self.value()?),
            "release" => InstKind::Release { cell: self.value()?, last: vec![] },
            "unshare" => InstKind::Unshare { cell: self.place()?, copy: vec![] },
            "free" => InstKind::Free {
                address: self.value()?,
                size: self.next_value()?,
                align: self.next_value()?,
            },
            "if" => InstKind::If { condition: self.value()?, then: vec![], otherwise: vec![] },
            "switch" => InstKind::Switch { on: self.value()?, cases: vec![], default: vec![] },
            "scope" => InstKind::Scope { label: self.label()?, body: vec![] },
            "loop" => InstKind::Loop {
                label: self.label()?,
                finite: self.scan.eat("finite"),
                body: vec![],
            },
            "for" => {
                let (label, counter) = (self.label()?, self.result()?);
                self.scan.expect("in")?;
                let start = self.value()?;
                self.scan.expect("..")?;
                let inclusive = self.scan.eat("=");
                InstKind::For { label, counter, start, inclusive, end: self.value()?, body: vec![] }
            }
            "guaranteed" => {
                let [no_heap, no_trap, no_div] =
                    ["no_heap", "no_trap", "no_div"].map(|word| self.scan.eat(word));
                InstKind::Guaranteed {
                    wanted: Guarantees { no_heap, no_trap, no_div },
                    body: vec![],
                }
            }
            "exit" => InstKind::Exit(self.label()?),
            "return" => {
                InstKind::Return(self.scan.peek_numbered('v').map(|_| self.value()).transpose()?)
            }
            "unreachable" => InstKind::Unreachable,
            _ => return start.expected("an instruction"),
        })
    }

    fn call(&mut self, result: Option<Value>) -> Parsed<InstKind> {
        if self.scan.sees("@") {
            let callee = Callee::Direct(self.function_name()?);
            return Ok(InstKind::Call { result, callee, args: self.values()? });
        }
        let (code, args) = (self.value()?, self.values()?);
        self.scan.expect("as")?;
        Ok(InstKind::Call {
            result,
            callee: Callee::Indirect(code, Box::new(self.signature(false)?)),
            args,
        })
    }

    fn op(&mut self, ty: Type) -> Parsed<Op> {
        let start = self.scan.clone();
        let word = self.scan.word();
        Ok(match word {
            "const" => Op::Const(self.scan.scalar(ty)?),
            "site" => Op::Site(self.site()?),
            "function" => Op::Function(self.function_name()?),
            "load" => Op::Load(self.place()?),
            "address" => Op::Address(self.place()?),
            "elements" => Op::Elements(self.place()?, self.next_value()?),
            "offset" => Op::Offset(self.value()?, self.next_value()?),
            "overflows" => match self.scan.eat_known() {
                Some(op) => Op::Overflows(op, self.value()?, self.next_value()?),
                None => return self.scan.expected("`add`, `sub` or `mul`"),
            },
            "fma" => Op::Fma(self.value()?, self.next_value()?, self.next_value()?),
            "select" => Op::Select(self.value()?, self.next_value()?, self.next_value()?),
            "convert" => Op::Convert(self.value()?),
            "bit_cast" => Op::BitCast(self.value()?),
            "volatile_load" => Op::VolatileLoad(self.value()?),
            "atomic_load" => Op::AtomicLoad(self.value()?),
            "compare_and_swap" => Op::CompareAndSwap {
                address: self.value()?,
                expected: self.next_value()?,
                value: self.next_value()?,
            },
            "is_unique" => Op::IsUnique(self.value()?),
            "allocate" => Op::Allocate { size: self.value()?, align: self.next_value()? },
            "system_call" => Op::SystemCall(self.values()?),
            "group_memory" => Op::GroupMemory(self.scan.number()?),
            "stack_pointer" => Op::StackPointer,
            _ if let Some(op) = UnaryOp::from_word(word) => Op::Unary(op, self.value()?),
            _ if let Some(op) = BinaryOp::from_word(word) => {
                Op::Binary(op, self.value()?, self.next_value()?)
            }
            _ if let Some(how) = Comparison::from_word(word) => {
                Op::Compare(how, self.value()?, self.next_value()?)
            }
            _ if let Some(op) = AtomicOp::from_word(word) => {
                Op::Atomic { op, address: self.value()?, value: self.next_value()? }
            }
            _ if let Some(which) = ThreadValue::from_word(word) => {
                Op::Thread(which, self.scan.number()?)
            }
            _ => return start.expected("an operation"),
        })
    }

    fn reason(&mut self) -> Parsed<Reason> {
        let start = self.scan.clone();
        Ok(match self.scan.word() {
            "overflow" => Reason::Overflow,
            "division_by_zero" => Reason::DivisionByZero,
            "shift" => Reason::Shift,
            "conversion" => Reason::Conversion,
            "bounds" => Reason::Bounds,
            "contract" => Reason::Contract(self.scan.string()?),
            "assertion" => Reason::Assertion,
            "panic" => Reason::Panic(self.scan.string()?),
            "panic_with" => Reason::PanicWith(self.value()?, self.next_value()?),
            "stack_overflow" => Reason::StackOverflow,
            "out_of_memory" => Reason::OutOfMemory,
            _ => return start.expected("a reason for a trap"),
        })
    }

    fn asm(&mut self) -> Parsed<Asm> {
        let template = self.list("()", |this| match this.scan.optional_string()? {
            Some(text) => Ok(AsmPiece::Text(text)),
            None => Ok(AsmPiece::Operand {
                index: this.scan.number()?,
                modifier: this.scan.optional_string()?.and_then(|text| text.chars().next()),
            }),
        })?;
        self.scan.expect("operands")?;
        let operands = self.list("()", |this| {
            if this.scan.eat("const") {
                return this.scan.number().map(AsmOperand::Const);
            }
            if !this.scan.eat("register") {
                return this.symbol().map(AsmOperand::Symbol);
            }
            Ok(AsmOperand::Register {
                name: this.scan.optional_string()?,
                input: this.scan.eat("in").then(|| this.value()).transpose()?,
                output: this.scan.eat("out").then(|| this.result()).transpose()?,
            })
        })?;
        self.scan.expect("clobbers")?;
        Ok(Asm { template, operands, clobbers: self.list("()", |this| this.scan.string())? })
    }
}
