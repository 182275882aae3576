//! Fills addresses into a piece's bytes, for code that isn't position-independent.

use crate::{Piece, RelocationTarget};
use object::elf;
use tine_backend::Error;
use tine_targets::Arch;

/// Copies a piece into `bytes`, which will be at `address`. `find` gives the address of a
/// symbol that the piece refers to, by its position in [`Piece::references`].
pub fn copy(
    piece: &Piece,
    arch: Arch,
    bytes: &mut [u8],
    address: u64,
    find: impl Fn(usize) -> Option<u64>,
) -> Result<(), Error> {
    bytes[..piece.code.bytes.len()].copy_from_slice(&piece.code.bytes);
    // RISC-V's last `auipc`: its address, and how far it reaches.
    let mut upper = None;
    for relocation in &piece.code.relocations {
        let target = match relocation.target {
            RelocationTarget::Inside(inside) => address + u64::from(inside),
            RelocationTarget::Symbol(index) => find(index as usize)
                .ok_or_else(|| undefined(&piece.code.symbols[index as usize]))?,
        };
        let (target, here) =
            (target.wrapping_add_signed(relocation.addend), address + relocation.offset);
        let distance = target.wrapping_sub(here) as i64;
        let field = &mut bytes[relocation.offset as usize..];
        match (arch, relocation.kind) {
            (Arch::X86_64, elf::R_X86_64_64)
            | (Arch::Aarch64, elf::R_AARCH64_ABS64)
            | (Arch::Riscv64, elf::R_RISCV_64) => field[..8].copy_from_slice(&target.to_le_bytes()),
            (Arch::X86_64, elf::R_X86_64_32)
            | (Arch::Aarch64, elf::R_AARCH64_ABS32)
            | (Arch::Riscv64, elf::R_RISCV_32) => set_bits(field, 0, 32, target as i64),
            (Arch::X86_64, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32) => {
                set_bits(field, 0, 32, signed(distance, 32)?);
            }
            (Arch::Aarch64, elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26) => {
                set_bits(field, 0, 26, signed(distance, 28)? >> 2);
            }
            (Arch::Aarch64, elf::R_AARCH64_ADR_PREL_PG_HI21) => {
                let pages = signed((target & !0xfff).wrapping_sub(here & !0xfff) as i64, 33)? >> 12;
                set_bits(field, 29, 2, pages);
                set_bits(field, 5, 19, pages >> 2);
            }
            (Arch::Aarch64, elf::R_AARCH64_ADD_ABS_LO12_NC) => {
                set_bits(field, 10, 12, target as i64);
            }
            (Arch::Riscv64, kind @ (elf::R_RISCV_CALL_PLT | elf::R_RISCV_PCREL_HI20)) => {
                // The low twelve bits are signed, so the rest is rounded.
                set_bits(field, 12, 20, signed(distance + 0x800, 32)? >> 12);
                upper = Some((here, distance));
                if kind == elf::R_RISCV_CALL_PLT {
                    set_bits(&mut field[4..], 20, 12, distance);
                }
            }
            (Arch::Riscv64, elf::R_RISCV_PCREL_LO12_I)
                if let Some((_, distance)) = upper.filter(|&(place, _)| place == target) =>
            {
                set_bits(field, 20, 12, distance);
            }
            (_, kind) => {
                return Err(Error::Internal(format!("relocation {kind} in `{}`", piece.name)));
            }
        }
    }
    Ok(())
}

pub fn undefined(name: &str) -> Error {
    Error::Internal(format!("`{name}` is undefined"))
}

/// A distance in bytes, if it fits.
fn signed(distance: i64, bits: u32) -> Result<i64, Error> {
    let reach = 1 << (bits - 1);
    if (-reach..reach).contains(&distance) {
        return Ok(distance);
    }
    let message = format!("the program's code and statics take more than {} MiB", reach >> 20);
    Err(Error::Rejected { message, site: tine_ir::Site::NONE })
}

/// Puts the low `count` bits of `value` into a word of 32.
fn set_bits(word: &mut [u8], lowest: u32, count: u32, value: i64) {
    let word = word.first_chunk_mut().expect("a relocation lies inside its piece");
    let mask = (u32::MAX >> (32 - count)) << lowest;
    *word = (u32::from_le_bytes(*word) & !mask | (value as u32) << lowest & mask).to_le_bytes();
}
