//! Statements.

use crate::Dialect;
use crate::expression::{Expr, declare};
use crate::function::{Result, Writer, returned_record};
use tine_ir::{Block, Callee, Inst, InstKind, Label, Type, Value, has_ended, walk};

pub struct Construct {
    /// `None` for a `switch`.
    label: Option<Label>,
    /// Whether `break` leaves it.
    is_breakable: bool,
    /// Whether it is the whole body of a loop, so that `continue` leaves it.
    fills_loop: bool,
    /// The C label after it, once something jumps there.
    end: Option<String>,
}

fn has_exit(block: &Block) -> bool {
    let mut found = false;
    walk(block, &mut |inst| found |= matches!(inst.kind, InstKind::Exit(_)));
    found
}

fn has_barrier(block: &Block) -> bool {
    let mut found = false;
    walk(block, &mut |inst| found |= inst.kind == InstKind::Barrier);
    found
}

/// Whether anything in it goes to outside it.
fn can_leave(block: &Block) -> bool {
    let (mut inside, mut found) = (vec![], false);
    walk(block, &mut |inst| {
        inside.extend(inst.kind.label());
        found |= match inst.kind {
            InstKind::Exit(label) => !inside.contains(&label),
            ref kind => kind.is_terminator(),
        };
    });
    found
}

impl Writer<'_, '_> {
    pub fn block(&mut self, block: &[Inst]) -> Result {
        for inst in block {
            (self.site, self.reads_memory) = (inst.site, false);
            if !self.instruction(&inst.kind)? {
                break;
            }
        }
        self.end_block();
        Ok(())
    }

    fn indented(&mut self, block: &[Inst]) -> Result {
        self.depth += 1;
        self.block(block)?;
        self.depth -= 1;
        Ok(())
    }

    /// Gives whether what follows can run.
    fn instruction(&mut self, kind: &InstKind) -> Result<bool> {
        match kind {
            InstKind::Let(value, op) => self.operation(*value, op)?,
            InstKind::Store(place, value) => self.store(place, *value),
            InstKind::Copy { to, from } => self.copy(to, from),
            InstKind::Zero(place) => self.zero(place),
            &InstKind::MoveElements { to, from, count } => self.move_elements(to, from, count),
            &InstKind::VolatileStore { address, value } => {
                let place = self.qualified(address, "volatile ", self.type_of(value));
                let value = self.take(value);
                self.statement(format!("{} = {};", place.prefix("*").text, value.text));
            }
            &InstKind::AtomicStore { address, value } => {
                let swap = self.helper("swap", self.type_of(value), &[address, value]);
                self.perform(None, &swap);
            }
            InstKind::Fence => self.statement("atomic_thread_fence(memory_order_seq_cst);"),
            InstKind::Barrier => self.barrier()?,
            InstKind::Combine { op, place, value } => self.combine(*op, place, *value)?,
            InstKind::Call { result, callee, args } => return Ok(self.call(*result, callee, args)),
            InstKind::If { condition, then, otherwise } => {
                self.branch(*condition, then, otherwise)?
            }
            InstKind::Switch { on, cases, default } => self.switch(*on, cases, default)?,
            InstKind::Scope { label, body } => self.scope(*label, body, false)?,
            InstKind::Loop { label, finite, body } => self.repeat(*label, *finite, body)?,
            &InstKind::For { label, counter, start, end, inclusive, ref body } => {
                self.count(label, counter, [start, end], inclusive, body)?;
            }
            InstKind::Exit(label) => self.exit(*label)?,
            InstKind::Return(value) => self.leave(*value),
            // A GPU's compiler gets no licence to drop a check.
            InstKind::Unreachable if self.dialect.is_gpu() => {
                let gives = self.function.attributes.kernel.is_none();
                let gives = gives && self.function.signature.result.is_some();
                self.statement(if gives { "return 0;" } else { "return;" });
            }
            InstKind::Unreachable => self.statement("tine_unreachable();"),
            InstKind::Asm(_) => return self.lacks("assembly"),
            _ => return self.lacks("an instruction that the passes take away"),
        }
        Ok(true)
    }

    fn call(&mut self, result: Option<Value>, callee: &Callee, args: &[Value]) -> bool {
        let module = self.unit.module;
        let (code, signature, returns) = match callee {
            &Callee::Direct(id) => {
                let function = &module.functions[id];
                let code = Expr::atom(&self.unit.functions[id]);
                (code, &function.signature, !function.attributes.never_returns)
            }
            Callee::Indirect(address, signature) => {
                let ty = self.unit.prototype(signature, "(*)", &[], true);
                (self.take(*address).cast("uintptr_t").cast(&ty), &**signature, true)
            }
        };
        let mut args: Vec<_> = args.iter().map(|&arg| self.take(arg)).collect();
        let record = returned_record(module, signature).map(|record| (args.remove(0), record));
        let args: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
        let mut call = code.postfix(&format!("({})", args.join(", ")));
        if let Some((address, record)) = record {
            let name = self.temporary();
            let variable = self.unit.variable(record, &name, 0);
            self.statement(format!("{variable} = {};", call.text));
            call = Expr::atom(format!("memcpy({}, &{name}, sizeof {name})", address.text));
        }
        self.perform(result, &call);
        // Reading it afterwards rules out a tail call, which would use no stack.
        if let Some(frame) = self.frame().filter(|_| returns) {
            self.line(format!("(void){};", frame.text));
        }
        returns || self.dialect.is_gpu()
    }

    fn leave(&mut self, value: Option<Value>) {
        match value {
            Some(report) if self.dialect.is_gpu() && self.function.attributes.kernel.is_some() => {
                self.report(report);
            }
            Some(value) => {
                let value = self.take(value);
                self.statement(format!("return {};", value.text));
            }
            None if self.returned.is_none() && self.depth == 1 && self.constructs.is_empty() => {}
            None => {
                let record = self.returned.as_ref().map(|name| format!(" {name}"));
                self.statement(format!("return{};", record.unwrap_or_default()));
            }
        }
    }

    fn branch(&mut self, condition: Value, then: &Block, otherwise: &Block) -> Result {
        let mut condition = self.take(condition);
        let (mut then, mut otherwise) = (then, otherwise);
        if then.is_empty() {
            (condition, then, otherwise) = (condition.negated(), otherwise, then);
        }
        self.settle();
        let start = self.lines.len();
        self.line(format!("if ({}) {{", condition.text));
        self.arm(then)?;
        if !otherwise.is_empty() {
            self.line("} else {");
            self.arm(otherwise)?;
        }
        self.line("}");
        if otherwise.is_empty() {
            self.tighten(start);
        }
        Ok(())
    }

    /// PoCL takes the last branches after a conditional barrier to be the same for a whole group,
    /// unless the threads meet at one more. They all come to it, if none can leave on the way.
    fn arm(&mut self, block: &Block) -> Result {
        self.indented(block)?;
        let ends_so = block.last().is_some_and(|last| last.kind == InstKind::Barrier);
        if self.dialect == Dialect::OpenCl && !ends_so && has_barrier(block) && !can_leave(block) {
            self.depth += 1;
            self.barrier()?;
            self.depth -= 1;
        }
        Ok(())
    }

    fn switch(&mut self, on: Value, cases: &[(Vec<u64>, Block)], default: &Block) -> Result {
        let (ty, subject) = (self.type_of(on), self.take_fixed(on));
        let blocks = || cases.iter().map(|(_, block)| block).chain([default]);
        // With no `goto`, nothing leaves a loop from inside a `switch`.
        if self.dialect.is_gpu() && blocks().any(has_exit) {
            let mut before = "";
            for (keys, block) in cases.iter().filter(|(keys, _)| !keys.is_empty()) {
                let tests =
                    keys.iter().map(|&key| subject.infix("==", &self.unit.literal(ty, key)).text);
                let test = tests.collect::<Vec<_>>().join(" || ");
                self.statement(format!("{before}if ({test}) {{"));
                self.indented(block)?;
                before = "} else ";
            }
            self.statement(format!("{before}{{"));
            self.indented(default)?;
            self.line("}");
            return Ok(());
        }
        self.statement(format!("switch ({}) {{", subject.text));
        self.constructs.push(Construct {
            label: None,
            is_breakable: true,
            fills_loop: false,
            end: None,
        });
        for (index, block) in blocks().enumerate() {
            let labels: Vec<_> = match cases.get(index) {
                Some((keys, _)) if keys.is_empty() => continue,
                Some((keys, _)) => keys
                    .iter()
                    .map(|&key| format!("case {}:", self.unit.literal(ty, key).text))
                    .collect(),
                None => vec!["default:".into()],
            };
            self.line(format!("{} {{", labels.join(" ")));
            self.indented(block)?;
            if !has_ended(block) {
                self.line("  break;");
            }
            self.line("}");
        }
        self.constructs.pop();
        self.line("}");
        Ok(())
    }

    /// Writes what a label is given to, and then the place that its `goto`s go to.
    fn labelled(
        &mut self,
        construct: Construct,
        write: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.settle();
        self.constructs.push(construct);
        write(self)?;
        if let Some(end) = self.constructs.pop().and_then(|construct| construct.end) {
            self.line(format!("{end}:;"));
        }
        Ok(())
    }

    fn scope(&mut self, label: Label, body: &Block, fills_loop: bool) -> Result {
        let is_breakable = self.dialect.is_gpu() && !fills_loop;
        let construct = Construct { label: Some(label), is_breakable, fills_loop, end: None };
        let body = match body.split_last() {
            Some((last, rest)) if last.kind == InstKind::Exit(label) => rest,
            _ => body,
        };
        self.labelled(construct, |this| {
            if !is_breakable {
                return this.block(body);
            }
            this.line("do {");
            this.indented(body)?;
            this.line("} while (false);");
            Ok(())
        })
    }

    /// `first` and `last` are lines that go around the body.
    fn in_loop(
        &mut self,
        label: Label,
        head: String,
        [first, last]: [&str; 2],
        body: &Block,
    ) -> Result {
        let construct =
            Construct { label: Some(label), is_breakable: true, fills_loop: false, end: None };
        self.labelled(construct, |this| {
            this.line(format!("{head} {{"));
            this.depth += 1;
            this.line(first);
            match body.split_last() {
                Some((Inst { kind: InstKind::Scope { label, body }, .. }, before))
                    if last.is_empty() =>
                {
                    // What comes before may define values that the scope uses.
                    for inst in before {
                        (this.site, this.reads_memory) = (inst.site, false);
                        this.instruction(&inst.kind)?;
                    }
                    this.scope(*label, body, true)?;
                }
                _ => this.block(body)?,
            }
            this.line(last);
            this.depth -= 1;
            this.line("}");
            Ok(())
        })
    }

    /// C11 lets a loop with a constant condition go on for ever. The GPUs' compilers assume that
    /// one ends unless it has an effect, and drop the checks that would then be needless.
    fn repeat(&mut self, label: Label, finite: bool, body: &Block) -> Result {
        if finite || !self.dialect.is_gpu() {
            return self.in_loop(label, "for (;;)".into(), ["", ""], body);
        }
        let turning = self.scope.fresh("turning");
        self.statement(format!("volatile bool {turning} = true;"));
        self.in_loop(label, "for (;;)".into(), [&format!("{turning} = {turning};"), ""], body)
    }

    fn count(
        &mut self,
        label: Label,
        counter: Value,
        bounds: [Value; 2],
        inclusive: bool,
        body: &Block,
    ) -> Result {
        let [start, end] = bounds.map(|bound| self.take_fixed(bound));
        let name = Expr::atom(self.scope.variable("i", self.dialect));
        let variable = declare(self.dialect.scalar(self.type_of(counter)), &name.text);
        self.name(counter, name.clone());
        let (first, next) = (format!("{variable} = {}", start.text), format!("{}++", name.text));
        if !inclusive {
            let head = format!("for ({first}; {}; {next})", name.infix("<", &end).text);
            return self.in_loop(label, head, ["", ""], body);
        }
        // The end may be the type's greatest value, so the counter never passes it.
        let head = format!("for ({first}; {}; {next})", name.infix("<=", &end).text);
        let last = format!("if ({}) break;", name.infix("==", &end).text);
        self.in_loop(label, head, ["", &last], body)
    }

    fn exit(&mut self, label: Label) -> Result {
        let at = self.constructs.iter().rposition(|it| it.label == Some(label));
        let at = at.expect("an exit is inside what it exits");
        let (target, inner) = (&self.constructs[at], &self.constructs[at + 1..]);
        let crosses_loop = inner.iter().any(|it| it.is_breakable && it.label.is_some());
        let jump = if target.is_breakable && !inner.iter().any(|it| it.is_breakable) {
            "break;".into()
        } else if target.fills_loop && !crosses_loop {
            "continue;".into()
        } else if self.dialect == Dialect::Metal {
            return self.lacks("a jump out of two loops");
        } else {
            let end = self.constructs[at].end.get_or_insert_with(|| self.scope.fresh("done"));
            format!("goto {end};")
        };
        self.statement(jump);
        Ok(())
    }

    /// A `Ptr`, as a pointer to a qualified `ty`.
    pub fn qualified(&mut self, address: Value, qualifier: &str, ty: Type) -> Expr {
        self.take(address).cast_pointer(&format!("{qualifier}{} *", self.dialect.scalar(ty)))
    }
}
