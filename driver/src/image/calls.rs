//! An image's functions and their direct calls, read from the machine code, so that those which
//! the code generator or the linker adds are seen too.

use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::ops::Range;
use tine_targets::Arch;

/// What LLVM calls a run of instructions that it has made a function, for several others to share.
const OUTLINED: &str = "OUTLINED_FUNCTION_";

/// `str lr, [sp, #-8]!`, which may come before a call of an outlined function.
const SAVE_LINK: [u16; 2] = [0xF84D, 0xED08];

/// In order of address.
pub struct Code(pub Vec<Function>);

pub struct Function {
    pub name: String,
    pub addresses: Range<u64>,
    /// The address of each call or jump to a function's start, and that function's index.
    pub calls: Vec<(u64, usize)>,
    /// Stack that it takes after LLVM has laid out its frame.
    pub late_bytes: u64,
}

struct Branch {
    at: u64,
    to: u64,
    /// A jump to a function's own start is a loop, and a call of it is recursion.
    links: bool,
}

impl Function {
    pub fn is_outlined(&self) -> bool {
        self.name.starts_with(OUTLINED)
    }
}

impl Code {
    pub fn read(file: &object::File, arch: Arch) -> Code {
        let mode_bit = u64::from(arch == Arch::Thumb);
        let section_of = |it: &object::Symbol| file.section_by_index(it.section_index()?).ok();
        let is_in_code =
            |it: &object::Symbol| section_of(it).is_some_and(|it| it.kind() == SectionKind::Text);
        // Assembly may give a function neither a type nor a size.
        let is_function = |it: &object::Symbol| match it.kind() {
            SymbolKind::Text => it.section_index().is_some(),
            kind => kind != SymbolKind::Data && it.is_global() && is_in_code(it),
        };
        let mut symbols: Vec<_> = file.symbols().filter(is_function).collect();
        symbols.sort_by_key(|symbol| (symbol.address() & !mode_bit, u64::MAX - symbol.size()));
        symbols.dedup_by_key(|symbol| symbol.address() & !mode_bit);
        let starts: Vec<_> = symbols.iter().map(|symbol| symbol.address() & !mode_bit).collect();

        // `$d` starts data among the instructions, and `$t` or `$x` ends it.
        let mut marks: Vec<_> = (file.symbols())
            .filter(is_in_code)
            .filter_map(|it| {
                Some((it.address(), it.name().ok()?.strip_prefix('$')?.starts_with('d')))
            })
            .collect();
        marks.sort_unstable();
        let is_data = |address: u64| {
            marks[..marks.partition_point(|mark| mark.0 <= address)].last().is_some_and(|it| it.1)
        };

        let mut functions = vec![];
        for (index, (symbol, &start)) in symbols.iter().zip(&starts).enumerate() {
            let bytes =
                section_of(symbol).and_then(|it| it.data_range(start, symbol.size()).ok()?);
            let (branches, late_bytes) = decode(arch, bytes.unwrap_or_default(), start, &is_data);
            let resolve = |branch: &Branch| {
                let callee = starts.binary_search(&branch.to).ok()?;
                (branch.links || callee != index).then_some((branch.at, callee))
            };
            functions.push(Function {
                name: symbol.name().unwrap_or_default().into(),
                addresses: start..start + symbol.size(),
                calls: branches.iter().filter_map(resolve).collect(),
                late_bytes,
            });
        }
        Code(functions)
    }

    pub fn containing(&self, address: u64) -> Option<usize> {
        self.0.iter().position(|function| function.addresses.contains(&address))
    }
}

fn decode(
    arch: Arch,
    bytes: &[u8],
    start: u64,
    is_data: &dyn Fn(u64) -> bool,
) -> (Vec<Branch>, u64) {
    let (mut branches, mut late_bytes, mut offset) = (vec![], 0, 0);
    let word = |offset: usize| {
        let byte = |index: usize| bytes.get(offset + index).copied().unwrap_or(0);
        u32::from_le_bytes([0, 1, 2, 3].map(byte))
    };
    while offset < bytes.len() {
        let (at, bits) = (start + offset as u64, word(offset));
        let (length, branch) = match arch {
            Arch::X86_64 => (1, x86(bits, word(offset + 1), word(offset + 2))),
            _ if is_data(at) => (2, None),
            Arch::Aarch64 => (4, aarch64(bits)),
            Arch::Riscv32 | Arch::Riscv64 => riscv(bits, word(offset + 4), arch == Arch::Riscv32),
            Arch::Thumb => {
                if [bits as u16, (bits >> 16) as u16] == SAVE_LINK {
                    late_bytes = 8;
                }
                thumb(bits & 0xFFFF, bits >> 16)
            }
        };
        if let Some((distance, links)) = branch {
            branches.push(Branch { at, to: at.wrapping_add_signed(distance), links });
        }
        offset += length;
    }
    (branches, late_bytes)
}

/// How far an instruction goes from its own address, and whether it is a call.
type Reach = Option<(i64, bool)>;

/// Puts together a signed number from `(lowest bit in word, count, lowest bit in number)`, whose
/// first entry holds the sign.
fn gather(word: u32, pieces: &[(u32, u32, u32)]) -> i64 {
    let piece =
        |&(from, count, to): &(u32, u32, u32)| i64::from(word >> from & ((1 << count) - 1)) << to;
    let spare = 64 - pieces[0].1 - pieces[0].2;
    pieces.iter().map(piece).sum::<i64>() << spare >> spare
}

/// Tried at every byte. One that only looks like a call would also have to land exactly on a
/// function, and could then only raise the bound.
fn x86(bits: u32, after_one: u32, after_two: u32) -> Reach {
    match bits.to_le_bytes() {
        [opcode @ (0xE8 | 0xE9), ..] => Some((5 + i64::from(after_one as i32), opcode == 0xE8)),
        [0x0F, 0x80..=0x8F, ..] => Some((6 + i64::from(after_two as i32), false)),
        _ => None,
    }
}

fn aarch64(bits: u32) -> Reach {
    (bits >> 26 & 0x1F == 0b00101).then(|| (gather(bits, &[(0, 26, 2)]), bits >> 31 == 1))
}

fn riscv(bits: u32, next: u32, is_32_bit: bool) -> (usize, Reach) {
    const JAL: u32 = 0x6F;
    const JALR: u32 = 0x67;
    const AUIPC: u32 = 0x17;
    let destination = |bits: u32| bits >> 7 & 31;
    if bits & 3 != 3 {
        let links = is_32_bit && bits & 0xE003 == 0x2001;
        let pieces = [
            (12, 1, 11),
            (11, 1, 4),
            (9, 2, 8),
            (8, 1, 10),
            (7, 1, 6),
            (6, 1, 7),
            (3, 3, 1),
            (2, 1, 5),
        ];
        return (2, (links || bits & 0xE003 == 0xA001).then(|| (gather(bits, &pieces), links)));
    }
    let reach = match bits & 0x7F {
        JAL => {
            let pieces = [(31, 1, 20), (21, 10, 1), (20, 1, 11), (12, 8, 12)];
            Some((gather(bits, &pieces), destination(bits) != 0))
        }
        AUIPC if next & 0x7F == JALR && next >> 15 & 31 == destination(bits) => {
            let distance = gather(bits, &[(12, 20, 12)]) + gather(next, &[(20, 12, 0)]);
            Some((distance, destination(next) != 0))
        }
        _ => None,
    };
    (4, reach)
}

fn thumb(first: u32, second: u32) -> (usize, Reach) {
    if first < 0xE800 {
        return (2, (first >> 11 == 0b11100).then(|| (4 + gather(first, &[(0, 11, 1)]), false)));
    }
    if first >> 11 != 0b11110 || second & 0x8000 == 0 {
        return (4, None);
    }
    let bits = first << 16 | second;
    if second & 0x1000 == 0 {
        let is_conditional_jump = second & 0x4000 == 0 && first >> 7 & 7 != 7;
        let pieces = [(26, 1, 20), (11, 1, 19), (13, 1, 18), (16, 6, 12), (0, 11, 1)];
        return (4, is_conditional_jump.then(|| (4 + gather(bits, &pieces), false)));
    }
    // The two bits after the sign are inverted unless it is set.
    let bits = if first & 0x400 == 0 { bits ^ 0x2800 } else { bits };
    let pieces = [(26, 1, 24), (13, 1, 23), (11, 1, 22), (16, 10, 12), (0, 11, 1)];
    (4, Some((4 + gather(bits, &pieces), second & 0x4000 != 0)))
}
