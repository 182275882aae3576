//! The register code that a function is compiled to when it is first called.

use crate::arithmetic::Kind;
use tine_ir::{
    AtomicOp, BinaryOp, Combiner, Comparison, FuncId, Reason, Signature, ThreadValue, UnaryOp,
};

/// Holds a scalar: a signed integer extended by its sign, anything else by zeros.
pub type Register = u32;
/// An index into [`Code::instructions`].
pub type Target = u32;
/// An index into [`Code::operands`], where a list of registers starts with its length.
pub type List = u32;

/// Holds the address of the locals that live in memory. The parameters follow it.
pub const FRAME: Register = 0;

#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Register>,
    /// The last registers of the frame, set on entry.
    pub constants: Vec<u64>,
    pub first_constant: Register,
    /// Holds nothing from one instruction of the IR to the next.
    pub scratch: Register,
    pub frame_bytes: u64,
    pub frame_align: u64,
    pub switches: Vec<Switch>,
    /// Each with the registers of its text, if that is made at run time.
    pub reasons: Vec<(Reason, Option<[Register; 2]>)>,
    pub signatures: Vec<Signature>,
    pub refusals: Vec<String>,
}

pub struct Switch {
    /// In order of key.
    pub cases: Vec<(u64, Target)>,
    pub default: Target,
}

/// The first register is the result, where there is one.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Move(Register, Register),
    Load {
        kind: Kind,
        to: Register,
        base: Register,
        offset: u32,
    },
    Store {
        kind: Kind,
        value: Register,
        base: Register,
        offset: u32,
    },
    /// `base + index * stride`, where `index` is below `limit`.
    Index {
        to: Register,
        base: Register,
        index: Register,
        stride: Register,
        limit: Register,
    },
    Copy {
        to: Register,
        from: Register,
        bytes: Register,
        may_overlap: bool,
    },
    Zero {
        to: Register,
        bytes: Register,
    },

    // The commonest operations, which `Binary` and `Compare` would reach by a second jump.
    Add(Kind, Register, Register, Register),
    WrapAdd(Kind, Register, Register, Register),
    AddOverflows(Kind, Register, Register, Register),
    And(Register, Register, Register),
    Or(Register, Register, Register),
    Xor(Register, Register, Register),
    Equal(Register, Register, Register),
    Unequal(Register, Register, Register),
    Less {
        signed: bool,
        to: Register,
        left: Register,
        right: Register,
    },
    AtMost {
        signed: bool,
        to: Register,
        left: Register,
        right: Register,
    },

    Unary(UnaryOp, Kind, Register, Register),
    Binary(BinaryOp, Kind, Register, Register, Register),
    CompareFloats(Comparison, Kind, Register, Register, Register),
    Overflows(BinaryOp, Kind, Register, Register, Register),
    Fma(Kind, Register, [Register; 3]),
    Select(Register, [Register; 3]),
    Convert {
        from: Kind,
        to: Kind,
        result: Register,
        value: Register,
    },
    /// Keeps the low bits.
    Cut(Kind, Register, Register),
    /// Fills in a site's record, whose address is about to be seen.
    ResolveSite(Register),
    Atomic {
        op: AtomicOp,
        kind: Kind,
        old: Register,
        address: Register,
        value: Register,
    },
    CompareAndSwap {
        kind: Kind,
        old: Register,
        address: Register,
        expected: Register,
        value: Register,
    },

    Jump(Target),
    JumpUnless(Register, Target),
    /// Counts up and jumps, unless the counter has reached `last`.
    Next {
        counter: Register,
        last: Register,
        body: Target,
    },
    Switch {
        on: Register,
        table: u32,
    },
    Call {
        result: Register,
        function: FuncId,
        args: List,
    },
    CallIndirect {
        result: Register,
        code: Register,
        signature: u32,
        args: List,
    },
    Return(Register),
    Check {
        ok: Register,
        reason: u32,
        at: Register,
    },

    Retain(Register),
    /// Jumps unless this was the last owner.
    Release(Register, Target),
    IsUnique(Register, Register),
    Allocate {
        address: Register,
        size: Register,
        align: Register,
    },
    Free {
        address: Register,
        size: Register,
        align: Register,
    },

    StartGrid {
        kernel: FuncId,
        threads: List,
        args: List,
    },
    /// Gives a thread its turn and comes back here, until all have finished.
    RunThreads {
        kernel: FuncId,
        args: List,
    },
    Barrier,
    GroupMemory(Register, u32),
    Combine {
        op: Combiner,
        kind: Kind,
        address: Register,
        value: Register,
    },
    Thread(Register, ThreadValue, u8),
    SystemCall(Register, List),
    /// Stops with one of [`Code::refusals`].
    Refuse(u32),
}

impl Code {
    pub fn list(&self, list: List) -> &[Register] {
        let start = list as usize + 1;
        &self.operands[start..start + self.operands[start - 1] as usize]
    }

    pub fn register_count(&self) -> usize {
        self.first_constant as usize + self.constants.len()
    }
}
