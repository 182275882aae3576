//! Reads the disassembly, to see that each access to a register is one instruction of its width.

use tine_qemu_tests::{AARCH64, Board, EACH_KIND, FE310, RISCV64, Test, Workshop, X86_64, tests};

pub const TESTS: &[Test] = tests! {
    each_access_is_one_instruction: EACH_KIND,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Access {
    Read(u32),
    Write(u32),
}

use Access::{Read, Write};

fn each_access_is_one_instruction(shop: &Workshop, board: Board) {
    shop.tine(&format!("build accesses.tine --target {} -o image.elf", board.name)).expect(0, "");
    let word = if [X86_64, AARCH64, RISCV64].contains(&board) { 64 } else { 32 };
    let cases = [
        ("read_each", vec![Read(8), Read(16), Read(32), Read(word)]),
        ("write_each", vec![Write(8), Write(16), Write(32), Write(word)]),
        ("never_merged", vec![Write(8), Write(8), Write(32), Write(32), Read(32), Read(32)]),
        ("never_narrowed", vec![Read(32), Write(32)]),
        ("modify_fields", vec![Read(32), Write(32), Read(16), Write(16)]),
    ];
    let syntax = if board == X86_64 { " -M intel" } else { "" };
    let command =
        format!("llvm-objdump-22 -d --no-show-raw-insn --no-leading-addr{syntax} image.elf");
    let image = shop.tool(&command).text();
    for (function, expected) in cases {
        let (_, rest) = image.split_once(&format!("<{function}>:\n")).expect("it is exported");
        let listing = rest.split("\n\n").next().unwrap_or(rest);
        let found: Vec<_> = listing.lines().flat_map(|line| accesses(board, line)).collect();
        assert_eq!(found, expected, "{listing}");
    }
}

/// What an instruction does to memory other than the stack and the code. A width of zero is a
/// pair or a run of words.
fn accesses(board: Board, line: &str) -> Vec<Access> {
    let Some((name, operands)) = line.trim().split_once('\t') else { return vec![] };
    if ["[sp", "(sp)", "[pc", "[rsp"].iter().any(|base| operands.contains(base)) {
        return vec![];
    }
    if board == X86_64 {
        return x86_accesses(name, operands);
    }
    let name = name.trim_end_matches(".w");
    let (is_read, width) = if board == RISCV64 || board == FE310 {
        let widths = [("b", 8), ("bu", 8), ("h", 16), ("hu", 16), ("w", 32), ("wu", 32), ("d", 64)];
        match widths.iter().find(|(suffix, _)| name[1..] == **suffix) {
            Some(&(_, width)) if name.starts_with(['l', 's']) => (name.starts_with('l'), width),
            _ => return vec![],
        }
    } else {
        let Some(rest) = name.strip_prefix("ld").or(name.strip_prefix("st")) else { return vec![] };
        let width = match rest.trim_start_matches('u') {
            "rb" | "rsb" => 8,
            "rh" | "rsh" => 16,
            "r" if operands.starts_with('x') => 64,
            "r" | "rsw" => 32,
            _ => 0,
        };
        (name.starts_with("ld"), width)
    };
    vec![if is_read { Read(width) } else { Write(width) }]
}

/// Arithmetic on a place in memory both reads it and writes it.
fn x86_accesses(name: &str, operands: &str) -> Vec<Access> {
    let Some((before, _)) = operands.split_once(" ptr [").filter(|_| name != "nop") else {
        return vec![];
    };
    let widths = [("byte", 8), ("word", 16), ("dword", 32), ("qword", 64)];
    let size = before.rsplit(' ').next().unwrap_or_default();
    let width = widths.iter().find(|(name, _)| *name == size).map_or(0, |(_, width)| *width);
    match name {
        _ if before.contains(',') => vec![Read(width)],
        "test" | "cmp" => vec![Read(width)],
        "mov" => vec![Write(width)],
        _ => vec![Read(width), Write(width)],
    }
}
