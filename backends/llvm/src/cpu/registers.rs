//! The registers that inline assembly may name.

use tine_targets::Arch;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// LLVM's name for the whole register, whichever part or alias the source named.
    pub name: String,
    pub is_float: bool,
}

const X86_LEGACY: [[&str; 4]; 7] = [
    ["rax", "eax", "ax", "al"],
    ["rbx", "ebx", "bx", "bl"],
    ["rcx", "ecx", "cx", "cl"],
    ["rdx", "edx", "dx", "dl"],
    ["rsi", "esi", "si", "sil"],
    ["rdi", "edi", "di", "dil"],
    ["rbp", "ebp", "bp", "bpl"],
];

const RISCV_INTEGER: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
    "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
    "t5", "t6",
];

const RISCV_FLOAT: [&str; 32] = [
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2",
    "fa3", "fa4", "fa5", "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9",
    "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

/// `None` for an unknown name, and for the stack pointer and others that no value may be put in.
pub fn find(arch: Arch, name: &str) -> Option<Register> {
    let integer = |name: String| Register { name, is_float: false };
    let float = |name: String| Register { name, is_float: true };
    let numbered = |text: &str, prefixes: &[&str], count: usize| {
        let digits = prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))?;
        digits
            .parse::<usize>()
            .ok()
            .filter(|&number| number < count && number.to_string() == digits)
    };
    match arch {
        Arch::X86_64 => {
            let whole = name.strip_suffix(['d', 'w', 'b']).unwrap_or(name);
            let legacy = X86_LEGACY.iter().find(|names| names.contains(&name));
            (legacy.map(|names| integer(names[0].into())))
                .or_else(|| {
                    numbered(whole, &["r"], 16)
                        .filter(|&n| n >= 8)
                        .map(|n| integer(format!("r{n}")))
                })
                .or_else(|| {
                    numbered(name, &["xmm", "ymm", "zmm"], 32).map(|n| float(format!("xmm{n}")))
                })
        }
        Arch::Aarch64 => {
            match name {
                "x30" | "w30" | "lr" => Some(integer("lr".into())),
                "x29" | "w29" | "fp" => Some(integer("fp".into())),
                _ => (numbered(name, &["x", "w"], 29).map(|n| integer(format!("x{n}")))).or_else(
                    || numbered(name, &["v", "q", "d", "s"], 32).map(|n| float(format!("v{n}"))),
                ),
            }
        }
        Arch::Riscv64 | Arch::Riscv32 => {
            let alias = if name == "fp" { "s0" } else { name };
            let position = |names: &[&str]| names.iter().position(|&known| known == alias);
            match position(&RISCV_INTEGER).or_else(|| numbered(name, &["x"], 32)) {
                Some(0 | 2..=4) => None,
                Some(n) => Some(integer(format!("x{n}"))),
                None => position(&RISCV_FLOAT)
                    .or_else(|| numbered(name, &["f"], 32))
                    .map(|n| float(format!("f{n}"))),
            }
        }
        Arch::Thumb => match name {
            "r14" | "lr" => Some(integer("lr".into())),
            "ip" => Some(integer("r12".into())),
            _ => (numbered(name, &["r"], 13).map(|_| integer(name.into()))).or_else(|| {
                numbered(name, &["s"], 32)
                    .or(numbered(name, &["d"], 16))
                    .map(|_| float(name.into()))
            }),
        },
    }
}

/// LLVM's constraint for any register that holds a float of this many bytes.
pub fn float_class(arch: Arch, bytes: u64) -> &'static str {
    match arch {
        Arch::X86_64 => "x",
        Arch::Thumb if bytes == 4 => "t",
        Arch::Aarch64 | Arch::Thumb => "w",
        Arch::Riscv64 | Arch::Riscv32 => "f",
    }
}

/// LLVM's letter for a modifier, which picks the part of a register to name.
pub fn modifier(arch: Arch, written: char, is_float: bool) -> Option<char> {
    match (arch, is_float, written) {
        (Arch::X86_64, false, 'b' | 'l') => Some('b'),
        (Arch::X86_64, false, 'w' | 'x') => Some('w'),
        (Arch::X86_64, false, 'k' | 'e') => Some('k'),
        (Arch::X86_64, false, 'q' | 'r') => Some('q'),
        (Arch::Aarch64, false, 'w' | 'x') | (Arch::Aarch64, true, 'b' | 'h' | 's' | 'd' | 'q') => {
            Some(written)
        }
        _ => None,
    }
}

pub fn flags(arch: Arch) -> &'static [&'static str] {
    match arch {
        Arch::X86_64 => &["dirflag", "fpsr", "flags"],
        Arch::Aarch64 | Arch::Thumb => &["cc"],
        Arch::Riscv64 | Arch::Riscv32 => &[],
    }
}
