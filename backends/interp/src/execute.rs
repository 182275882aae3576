//! Runs register code.

use crate::arithmetic::{self, Kind};
use crate::bytecode::{Code, Instruction as I, List, Register};
use crate::engine::{Engine, Stop};
use crate::grid::{Grid, Paused, Turn};
use crate::memory::Fault;
use crate::races::Touch;
use crate::system::{self, Answer};
use std::ops::{Index, IndexMut};
use tine_ir::{AtomicOp, BinaryOp, Combiner, FuncId, Reason, Signature, Symbol};

// Slower instructions count as several steps, so that a limit on steps is one on time.
const STEPS_FOR_A_CALL: i64 = 12;
const STEPS_FOR_A_CELL: i64 = 40;
const BYTES_IN_A_STEP: u64 = 8;

/// One frame's registers.
struct Registers<'a>(&'a mut [u64]);

impl Index<Register> for Registers<'_> {
    type Output = u64;
    #[inline(always)]
    fn index(&self, register: Register) -> &u64 {
        &self.0[register as usize]
    }
}

impl IndexMut<Register> for Registers<'_> {
    #[inline(always)]
    fn index_mut(&mut self, register: Register) -> &mut u64 {
        &mut self.0[register as usize]
    }
}

/// Why a frame has stopped running.
enum Transfer {
    Call {
        function: FuncId,
        args: List,
        resume: (usize, Register),
    },
    Return(u64),
    /// To a kernel's thread, and then back to the instruction with this index.
    Thread {
        kernel: FuncId,
        args: List,
        turn: Box<Turn>,
        from: usize,
    },
    /// The thread is at a barrier, and goes on from this instruction.
    Pause(usize),
}

#[cold]
fn broken(op: BinaryOp, kind: Kind, a: u64, b: u64) -> Stop {
    let (a, b) = (kind.integer(a), kind.integer(b));
    Stop::Error(format!("an unchecked operation has no result: {op:?} of {a} and {b} as {kind:?}"))
}

#[cold]
fn error(text: &str) -> Stop {
    Stop::Error(text.into())
}

impl Engine<'_> {
    /// Runs until the last frame returns.
    pub fn execute(&mut self, registers: &mut Vec<u64>) -> Result<u64, Stop> {
        let first = self.frames.len() - 1;
        loop {
            let depth = self.frames.len() - 1;
            let frame = &self.frames[depth];
            let (code, base, stack_pointer) = (frame.code.clone(), frame.base, frame.stack_pointer);
            match self.run_frame(&code, Registers(&mut registers[base..]), frame.resume.0)? {
                Transfer::Call { function, args, resume } => {
                    self.frames[depth].resume = resume;
                    let next = base + code.register_count();
                    self.enter(function, registers, next, stack_pointer)?;
                    for (index, &arg) in code.list(args).iter().enumerate() {
                        registers[next + 1 + index] = registers[base + arg as usize];
                    }
                    let constants = self.frames[depth + 1].code.constants.len();
                    self.steps_left -= STEPS_FOR_A_CALL + constants as i64 / 8;
                }
                Transfer::Thread { kernel, args, turn, from } => {
                    self.frames[depth].resume = (from, code.scratch);
                    let next = base + code.register_count();
                    self.enter(kernel, registers, next, self.grid.group_memory.start)?;
                    for (index, &arg) in code.list(args).iter().enumerate() {
                        registers[next + 1 + index] = registers[base + arg as usize];
                    }
                    self.take_turn(*turn, &mut registers[next..])?;
                }
                Transfer::Pause(next_instruction) => {
                    self.frames.pop();
                    self.grid.pause(Paused {
                        next_instruction,
                        registers: registers[base..][..code.first_constant as usize].to_vec(),
                        frame: self.memory.unchecked(stack_pointer, code.frame_bytes).to_vec(),
                    });
                }
                Transfer::Return(value) => {
                    self.frames.pop();
                    let Some(caller) = self.frames[first..].last() else { return Ok(value) };
                    registers[caller.base + caller.resume.1 as usize] = value;
                }
            }
        }
    }

    /// Readies the frame that has just been entered.
    fn take_turn(&mut self, turn: Turn, registers: &mut [u64]) -> Result<(), Stop> {
        let frame = self.frames.last_mut().expect("a thread has a frame");
        match turn {
            Turn::Start { opens_group: false } => {}
            Turn::Start { opens_group: true } => {
                let memory = &self.grid.group_memory;
                self.memory.zero(memory.start, memory.end - memory.start)?;
            }
            Turn::Resume(thread) => {
                frame.resume.0 = thread.next_instruction;
                registers[..thread.registers.len()].copy_from_slice(&thread.registers);
                let bytes = self.memory.unchecked(frame.stack_pointer, frame.code.frame_bytes);
                bytes.copy_from_slice(&thread.frame);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn touch(&mut self, address: u64, bytes: u64, how: Touch) -> Result<(), Stop> {
        self.grid.touch(address, bytes, how).map_err(Stop::Error)
    }

    #[inline(always)]
    fn run_frame(
        &mut self,
        code: &Code,
        mut r: Registers,
        mut pc: usize,
    ) -> Result<Transfer, Stop> {
        let instructions = code.instructions.as_slice();
        let mut steps_left = self.steps_left;
        let transfer = loop {
            steps_left -= 1;
            if steps_left < 0 {
                return Err(Stop::OutOfSteps);
            }
            let instruction = &instructions[pc];
            pc += 1;
            match *instruction {
                I::Move(to, from) => r[to] = r[from],
                I::Load { kind, to, base, offset } => {
                    let address = r[base].wrapping_add(offset.into());
                    self.touch(address, kind.bytes(), Touch::Read)?;
                    r[to] = self.memory.load(kind, address)?;
                }
                I::Store { kind, value, base, offset } => {
                    let address = r[base].wrapping_add(offset.into());
                    self.touch(address, kind.bytes(), Touch::Write)?;
                    self.memory.store(kind, address, r[value])?;
                }
                I::Index { to, base, index, stride, limit } => {
                    if r[index] >= r[limit] {
                        return Err(error("an unchecked index is out of bounds"));
                    }
                    r[to] = r[base].wrapping_add(r[index].wrapping_mul(r[stride]));
                }
                I::Add(kind, to, a, b) => match arithmetic::add(kind, r[a], r[b]) {
                    Some(sum) => r[to] = sum,
                    None => return Err(broken(BinaryOp::Add, kind, r[a], r[b])),
                },
                I::WrapAdd(kind, to, a, b) => r[to] = kind.cut(r[a].wrapping_add(r[b])),
                I::AddOverflows(kind, to, a, b) => {
                    r[to] = arithmetic::add(kind, r[a], r[b]).is_none().into();
                }
                I::And(to, a, b) => r[to] = r[a] & r[b],
                I::Or(to, a, b) => r[to] = r[a] | r[b],
                I::Xor(to, a, b) => r[to] = r[a] ^ r[b],
                I::Equal(to, a, b) => r[to] = (r[a] == r[b]).into(),
                I::Unequal(to, a, b) => r[to] = (r[a] != r[b]).into(),
                I::Less { signed, to, left, right } => {
                    let flip = u64::from(signed) << 63;
                    r[to] = (r[left] ^ flip < r[right] ^ flip).into();
                }
                I::AtMost { signed, to, left, right } => {
                    let flip = u64::from(signed) << 63;
                    r[to] = (r[left] ^ flip <= r[right] ^ flip).into();
                }
                I::Unary(op, kind, to, a) => r[to] = arithmetic::unary(op, kind, r[a]),
                I::Binary(op, kind, to, a, b) => match arithmetic::binary(op, kind, r[a], r[b]) {
                    Some(result) => r[to] = result,
                    None => return Err(broken(op, kind, r[a], r[b])),
                },
                I::CompareFloats(how, kind, to, a, b) => {
                    r[to] = arithmetic::compare_floats(how, kind, r[a], r[b]).into();
                }
                I::Overflows(op, kind, to, a, b) => {
                    let result = match op {
                        BinaryOp::Sub => arithmetic::subtract(kind, r[a], r[b]),
                        _ => arithmetic::multiply(kind, r[a], r[b]),
                    };
                    r[to] = result.is_none().into();
                }
                I::Select(to, [condition, a, b]) => {
                    r[to] = if r[condition] != 0 { r[a] } else { r[b] }
                }
                I::Cut(kind, to, a) => r[to] = kind.cut(r[a]),
                I::Jump(target) => pc = target as usize,
                I::JumpUnless(condition, target) => {
                    if r[condition] == 0 {
                        std::hint::cold_path();
                        pc = target as usize;
                    }
                }
                I::Next { counter, last, body } => {
                    if r[counter] != r[last] {
                        r[counter] = r[counter].wrapping_add(1);
                        pc = body as usize;
                    }
                }
                I::Switch { on, table } => {
                    let table = &code.switches[table as usize];
                    let found = table.cases.binary_search_by_key(&r[on], |case| case.0);
                    pc = found.map_or(table.default, |index| table.cases[index].1) as usize;
                }
                I::Check { ok, reason, at } => {
                    if r[ok] == 0 {
                        let (reason, text) = code.reasons[reason as usize].clone();
                        let detail = text.map(|[address, len]| [r[address], r[len]]);
                        return Err(Stop::Trap { reason, detail, site: r[at] });
                    }
                }
                I::Call { result, function, args } => {
                    break Transfer::Call { function, args, resume: (pc, result) };
                }
                I::CallIndirect { result, code: address, signature, args }
                    if self.is_in_c(r[address], &code.signatures[signature as usize]) =>
                {
                    let args = code.list(args).iter().map(|&arg| r[arg]).collect();
                    r[result] = self.call_c(r[address], &code.signatures[signature as usize], args);
                }
                I::CallIndirect { result, code: address, signature, args } => {
                    let function =
                        self.function_at(r[address], &code.signatures[signature as usize])?;
                    break Transfer::Call { function, args, resume: (pc, result) };
                }
                I::Return(value) => break Transfer::Return(r[value]),
                I::Release(cell, not_last) => {
                    if !self.release(r[cell])? {
                        pc = not_last as usize;
                    }
                }
                I::RunThreads { kernel, args } => {
                    if let Some(turn) = self.grid.next_turn().map_err(Stop::Error)? {
                        break Transfer::Thread { kernel, args, turn: turn.into(), from: pc - 1 };
                    }
                }
                I::Barrier => break Transfer::Pause(pc),
                _ => steps_left -= self.run_seldom_used(code, instruction, Registers(r.0))?,
            }
        };
        self.steps_left = steps_left;
        Ok(transfer)
    }

    /// Gives the further steps that it counts as.
    #[inline(never)]
    fn run_seldom_used(
        &mut self,
        code: &Code,
        instruction: &I,
        mut r: Registers,
    ) -> Result<i64, Stop> {
        let steps_for = |bytes: u64| (bytes / BYTES_IN_A_STEP) as i64;
        match *instruction {
            I::Copy { to, from, bytes, may_overlap } => {
                if !may_overlap && (1..r[bytes]).contains(&r[to].abs_diff(r[from])) {
                    return Err(error("a copy between places that overlap"));
                }
                self.touch(r[from], r[bytes], Touch::Read)?;
                self.touch(r[to], r[bytes], Touch::Write)?;
                self.memory.copy(r[to], r[from], r[bytes])?;
                return Ok(4 + steps_for(r[bytes]));
            }
            I::Zero { to, bytes } => {
                self.touch(r[to], r[bytes], Touch::Write)?;
                self.memory.zero(r[to], r[bytes])?;
                return Ok(4 + steps_for(r[bytes]));
            }
            I::Fma(kind, to, operands) => r[to] = arithmetic::fma(kind, operands.map(|at| r[at])),
            I::Convert { from, to, result, value } => {
                r[result] = arithmetic::convert(from, to, r[value])
                    .ok_or_else(|| error("an unchecked conversion is out of range"))?;
            }
            I::ResolveSite(site) => self.resolve_site(r[site])?,
            I::Atomic { op, kind, old, address, value } => {
                r[old] = self.memory.load(kind, r[address])?;
                let new =
                    if op == AtomicOp::Add { r[old].wrapping_add(r[value]) } else { r[value] };
                self.memory.store(kind, r[address], new)?;
            }
            I::CompareAndSwap { kind, old, address, expected, value } => {
                r[old] = self.memory.load(kind, r[address])?;
                if r[old] == r[expected] {
                    self.memory.store(kind, r[address], r[value])?;
                }
            }
            I::Retain(cell) => match self.owners(r[cell])? {
                0 => {}
                owners => self.memory.store(self.word(), r[cell], owners.wrapping_add(1))?,
            },
            I::IsUnique(to, cell) => r[to] = (self.owners(r[cell])? == 1).into(),
            I::Allocate { address, size, align } => {
                if r[size] == 0 || !r[align].is_power_of_two() {
                    return Err(error(
                        "an allocation of no bytes, or with an impossible alignment",
                    ));
                }
                let by = self.frames[self.frames.len() - 1].function;
                let cell = self.heap.allocate(&mut self.memory, r[size], r[align], by);
                r[address] = cell.ok_or_else(|| Stop::placeless(Reason::OutOfMemory))?;
                return Ok(STEPS_FOR_A_CELL + steps_for(r[size] / 16));
            }
            I::Free { address, size, align } => {
                self.heap
                    .free(&mut self.memory, r[address], r[size], r[align])
                    .map_err(Stop::Error)?;
                return Ok(STEPS_FOR_A_CELL);
            }
            I::StartGrid { kernel, threads, args } => {
                let [threads, args] = [threads, args]
                    .map(|list| code.list(list).iter().map(|&it| r[it]).collect::<Vec<_>>());
                if threads.iter().any(|&count| (count as i64) < 0) {
                    return Err(error("a launch of fewer than no threads"));
                }
                let (module, top) = (self.module, self.frames[self.frames.len() - 1].stack_pointer);
                self.grid =
                    Grid::new(&module.types, &module.functions[kernel], &threads, &args, top);
            }
            I::GroupMemory(to, number) => {
                r[to] = self.grid.array(number).ok_or_else(|| error("a kernel wasn't launched"))?;
            }
            I::Combine { op, kind, address, value } => {
                self.touch(r[address], kind.bytes(), Touch::Combine(op))?;
                let (old, value) = (self.memory.load(kind, r[address])?, r[value]);
                let new = match op {
                    Combiner::Add => old.wrapping_add(value),
                    Combiner::Or => old | value,
                    Combiner::Min => std::cmp::min_by_key(old, value, |&it| kind.integer(it)),
                    Combiner::Max => std::cmp::max_by_key(old, value, |&it| kind.integer(it)),
                };
                self.memory.store(kind, r[address], new)?;
            }
            I::Thread(to, which, axis) => {
                r[to] = self
                    .grid
                    .value(which, axis)
                    .ok_or_else(|| error("a kernel wasn't launched"))?;
            }
            I::SystemCall(to, args) => {
                let host = self.host.as_ref().ok_or_else(|| error("a system call"))?;
                let args = code.list(args);
                match system::call(
                    r[args[0]],
                    std::array::from_fn(|at| r[args[at + 1]]),
                    host.process,
                ) {
                    Answer::Returned(result) => r[to] = result,
                    Answer::Exited(status) => return Err(Stop::Exit(status)),
                }
            }
            I::Refuse(why) => return Err(error(&code.refusals[why as usize])),
            _ => unreachable!("`run_frame` runs {instruction:?} itself"),
        }
        Ok(2)
    }

    fn word(&self) -> Kind {
        if self.module.types.pointer_bytes() == 8 { Kind::U64 } else { Kind::U32 }
    }

    /// Zero for a constant cell.
    fn owners(&mut self, cell: u64) -> Result<u64, Fault> {
        if cell == 0 { Ok(0) } else { self.memory.load(self.word(), cell) }
    }

    /// Whether this was the last owner.
    fn release(&mut self, cell: u64) -> Result<bool, Stop> {
        match self.owners(cell) {
            Err(Fault::Released) => Err(error("double release")),
            Err(fault) => Err(fault.into()),
            Ok(owners @ (0 | 1)) => Ok(owners == 1),
            Ok(owners) => Ok(self.memory.store(self.word(), cell, owners - 1).map(|()| false)?),
        }
    }

    fn function_at(&self, address: u64, called_as: &Signature) -> Result<FuncId, Stop> {
        let functions = &self.module.functions;
        let Some(Symbol::Function(function)) =
            self.symbols.symbol_at(&self.memory, functions.len(), address)
        else {
            return Err(error("a call through an address that is no function's"));
        };
        let signature = &functions[function].signature;
        let kind = |ty| Kind::of(ty, &self.module.types);
        let [defined, called] =
            [signature, called_as].map(|it| it.params.iter().map(|param| kind(param.ty)));
        if !defined.eq(called) || signature.result.map(kind) != called_as.result.map(kind) {
            let name = &functions[function].name;
            return Err(Stop::Error(format!("a call of `{name}` with the wrong signature")));
        }
        Ok(function)
    }
}
