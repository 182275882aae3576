//! Walks over instructions, written once for shared and for mutable access.

use crate::{AsmOperand, Block, Callee, Inst, InstKind, Op, Place, Reason, Root, Step, Value};

macro_rules! visitors {
    ($walk:ident, $block:ident, $place:ident, $operand:ident, $result:ident, $($mut:tt)?) => {
        /// Visits every instruction at any depth, each before those inside it.
        pub fn $walk(block: &$($mut)? Block, visit: &mut impl FnMut(&$($mut)? Inst)) {
            for inst in block {
                visit(inst);
                inst.kind.$block(|inner| $walk(inner, visit));
            }
        }

        impl InstKind {
            /// The blocks directly inside.
            pub fn $block(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Block)) {
                match self {
                    InstKind::If { then, otherwise, .. } => {
                        visit(then);
                        visit(otherwise);
                    }
                    InstKind::Switch { cases, default, .. } => {
                        for (_, case) in cases {
                            visit(case);
                        }
                        visit(default);
                    }
                    InstKind::Scope { body, .. }
                    | InstKind::Loop { body, .. }
                    | InstKind::For { body, .. }
                    | InstKind::Guaranteed { body, .. }
                    | InstKind::Release { last: body, .. }
                    | InstKind::Unshare { copy: body, .. } => visit(body),
                    _ => {}
                }
            }

            /// The places that it names itself, not those of its blocks.
            pub fn $place(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Place)) {
                match self {
                    InstKind::Let(_, Op::Load(place) | Op::Address(place) | Op::Elements(place, _))
                    | InstKind::Store(place, _)
                    | InstKind::Zero(place)
                    | InstKind::Combine { place, .. }
                    | InstKind::Unshare { cell: place, .. } => visit(place),
                    InstKind::Copy { to, from } => {
                        visit(to);
                        visit(from);
                    }
                    _ => {}
                }
            }

            /// The values that it reads itself, those in its places included.
            pub fn $operand(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Value)) {
                self.$place(|place| {
                    if let Root::Deref(address) = &$($mut)? place.root {
                        visit(address);
                    }
                    for step in &$($mut)? place.path {
                        if let Step::Index(index) = step {
                            visit(index);
                        }
                    }
                });
                if let InstKind::Check { reason, .. } | InstKind::Trap { reason, .. } = self
                    && let Reason::PanicWith(text, len) = reason
                {
                    visit(text);
                    visit(len);
                }
                match self {
                    InstKind::Let(
                        _,
                        Op::Elements(_, a)
                        | Op::Unary(_, a)
                        | Op::Convert(a)
                        | Op::BitCast(a)
                        | Op::VolatileLoad(a)
                        | Op::AtomicLoad(a)
                        | Op::IsUnique(a),
                    )
                    | InstKind::Store(_, a)
                    | InstKind::Combine { value: a, .. }
                    | InstKind::Trap { at: a, .. }
                    | InstKind::Retain(a)
                    | InstKind::Release { cell: a, .. }
                    | InstKind::If { condition: a, .. }
                    | InstKind::Switch { on: a, .. }
                    | InstKind::Return(Some(a)) => visit(a),
                    InstKind::Let(
                        _,
                        Op::Offset(a, b)
                        | Op::Binary(_, a, b)
                        | Op::Compare(_, a, b)
                        | Op::Overflows(_, a, b)
                        | Op::Atomic { address: a, value: b, .. }
                        | Op::Allocate { size: a, align: b },
                    )
                    | InstKind::VolatileStore { address: a, value: b }
                    | InstKind::AtomicStore { address: a, value: b }
                    | InstKind::Check { ok: a, at: b, .. }
                    | InstKind::For { start: a, end: b, .. } => [a, b].into_iter().for_each(visit),
                    InstKind::Let(
                        _,
                        Op::Fma(a, b, c)
                        | Op::Select(a, b, c)
                        | Op::CompareAndSwap { address: a, expected: b, value: c },
                    )
                    | InstKind::MoveElements { to: a, from: b, count: c }
                    | InstKind::Free { address: a, size: b, align: c } => {
                        [a, b, c].into_iter().for_each(visit);
                    }
                    InstKind::Let(_, Op::SystemCall(args)) => {
                        for arg in args {
                            visit(arg);
                        }
                    }
                    InstKind::Call { callee, args, .. } => {
                        if let Callee::Indirect(code, _) = callee {
                            visit(code);
                        }
                        for arg in args {
                            visit(arg);
                        }
                    }
                    InstKind::Launch { threads, args, .. } => {
                        for value in [threads, args].into_iter().flatten() {
                            visit(value);
                        }
                    }
                    InstKind::Asm(asm) => {
                        for operand in &$($mut)? asm.operands {
                            if let AsmOperand::Register { input: Some(input), .. } = operand {
                                visit(input);
                            }
                        }
                    }
                    InstKind::Let(
                        _,
                        Op::Const(_)
                        | Op::Site(_)
                        | Op::Function(_)
                        | Op::Load(_)
                        | Op::Address(_)
                        | Op::StackPointer
                        | Op::Thread(..)
                        | Op::GroupMemory(_),
                    )
                    | InstKind::Copy { .. }
                    | InstKind::Zero(_)
                    | InstKind::Fence
                    | InstKind::Barrier
                    | InstKind::Unshare { .. }
                    | InstKind::Scope { .. }
                    | InstKind::Loop { .. }
                    | InstKind::Guaranteed { .. }
                    | InstKind::Exit(_)
                    | InstKind::Return(None)
                    | InstKind::Unreachable => {}
                }
            }

            /// The values that it defines itself.
            pub fn $result(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Value)) {
                match self {
                    InstKind::Let(value, _)
                    | InstKind::Call { result: Some(value), .. }
                    | InstKind::For { counter: value, .. } => visit(value),
                    InstKind::Asm(asm) => {
                        for operand in &$($mut)? asm.operands {
                            if let AsmOperand::Register { output: Some(output), .. } = operand {
                                visit(output);
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
    };
}

visitors!(walk, each_block, each_place, each_operand, each_result,);
visitors!(walk_mut, each_block_mut, each_place_mut, each_operand_mut, each_result_mut, mut);

/// Whether its last instruction is a terminator.
pub fn has_ended(block: &[Inst]) -> bool {
    block.last().is_some_and(|inst| inst.kind.is_terminator())
}

impl InstKind {
    /// The label that it gives to its block.
    pub fn label(&self) -> Option<crate::Label> {
        match self {
            InstKind::Scope { label, .. }
            | InstKind::Loop { label, .. }
            | InstKind::For { label, .. } => Some(*label),
            _ => None,
        }
    }

    /// Whether it must be the last of its block.
    pub fn is_terminator(&self) -> bool {
        matches!(
            self,
            InstKind::Exit(_) | InstKind::Return(_) | InstKind::Trap { .. } | InstKind::Unreachable
        )
    }
}
