//! The few instructions that neither Tine nor Cranelift can write, already assembled.

use crate::{Code, Contents, Piece, Relocation, Visibility};
use object::elf;
use tine_targets::Arch;

/// The platform's entry: `(initial_stack: Ptr[Usize], catch_overflow: Bool) -> Never`.
pub const ENTRY: &str = "tine_start";

/// Takes a Linux call's six arguments and then its number.
pub(crate) const SYSTEM_CALL: &str = "tine_system_call";

/// Followed by a count of words on the stack, after which comes the function to go on to. On x86-64
/// a variadic function must be told how many vector registers may hold arguments.
pub(crate) const VARIADIC_CALL: &str = "tine_variadic_call.";

/// The stub that defines this symbol: `_start`, C's `main`, or one for system or variadic calls.
pub fn named(symbol: &str, arch: Arch) -> Option<Piece> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (bytes, enters): (Vec<u8>, bool) = match (symbol, arch) {
        // xor ebp, ebp; mov rdi, rsp; push rbp
        ("_start", Arch::X86_64) => (vec![0x31, 0xed, 0x48, 0x89, 0xe7, 0x55], true),
        // mov x29, 0; mov x30, 0; mov x0, sp
        ("_start", Arch::Aarch64) => (words(&[0xd280_001d, 0xd280_001e, 0x9100_03e0]), true),
        // li ra, 0; mv a0, sp
        ("_start", Arch::Riscv64) => (words(&[0x0000_0093, 0x0001_0513]), true),

        // The initial stack starts with the count, one word below `argv`.
        // lea rdi, [rsi - 8]
        ("main", Arch::X86_64) => (vec![0x48, 0x8d, 0x7e, 0xf8], true),
        // sub x0, x1, 8
        ("main", Arch::Aarch64) => (words(&[0xd100_2020]), true),
        // addi a0, a1, -8
        ("main", Arch::Riscv64) => (words(&[0xff85_8513]), true),

        // mov r10, rcx; mov rax, [rsp + 8]; syscall; ret
        (SYSTEM_CALL, Arch::X86_64) => {
            (vec![0x49, 0x89, 0xca, 0x48, 0x8b, 0x44, 0x24, 0x08, 0x0f, 0x05, 0xc3], false)
        }
        // mov x8, x6; svc 0; ret
        (SYSTEM_CALL, Arch::Aarch64) => (words(&[0xaa06_03e8, 0xd400_0001, 0xd65f_03c0]), false),
        // mv a7, a6; ecall; ret
        (SYSTEM_CALL, Arch::Riscv64) => (words(&[0x0008_0893, 0x0000_0073, 0x0000_8067]), false),

        // mov eax, 8; jmp [rsp + 8 + 8 * words]
        (_, Arch::X86_64) => {
            let words: u32 = symbol.strip_prefix(VARIADIC_CALL)?.parse().ok()?;
            let jump = [0xb8, 8, 0, 0, 0, 0xff, 0xa4, 0x24];
            ([&jump[..], &(8 + 8 * words).to_le_bytes()].concat(), false)
        }
        _ => return None,
    };
    let mut code = Code { bytes, ..Code::default() };
    if enters {
        jump_to_entry(&mut code, arch);
    }
    Some(Piece {
        name: symbol.into(),
        visibility: if enters { Visibility::Exported } else { Visibility::Hidden },
        contents: Contents::Instructions,
        section: None,
        align: 4,
        code,
    })
}

/// Sets the second argument to true, and jumps.
fn jump_to_entry(code: &mut Code, arch: Arch) {
    let (bytes, at, kind, addend): (&[u8], u64, u32, i64) = match arch {
        // mov esi, 1; jmp ENTRY
        Arch::X86_64 => (&[0xbe, 1, 0, 0, 0, 0xe9, 0, 0, 0, 0], 6, elf::R_X86_64_PLT32, -4),
        // mov w1, 1; b ENTRY
        Arch::Aarch64 => (&[0x21, 0, 0x80, 0x52, 0, 0, 0, 0x14], 4, elf::R_AARCH64_JUMP26, 0),
        // li a1, 1; tail ENTRY
        _ => (&[0x93, 5, 0x10, 0, 0x17, 3, 0, 0, 0x67, 0, 3, 0], 4, elf::R_RISCV_CALL_PLT, 0),
    };
    let offset = code.bytes.len() as u64 + at;
    let target = code.symbol(ENTRY);
    code.relocations.push(Relocation { offset, kind, target, addend });
    code.bytes.extend(bytes);
}
