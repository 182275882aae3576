//! Where a failed check goes.
//!
//! A block and a call for each check would take a third of Cranelift's time. So a check is one of
//! its conditional traps, which is then sent to a few instructions added after the function.

use crate::{Code, Relocation, RelocationTarget};
use cranelift_codegen::ir::{SourceLoc, TrapCode};
use cranelift_codegen::{CompiledCode, Final, MachSrcLoc};
use object::elf;
use std::ops::Range;
use tine_targets::Arch;

/// Of a check's trap, whose source location is the position of its [`Landing`].
pub(crate) const CHECK: TrapCode = TrapCode::unwrap_user(2);

/// A call that never returns, whose one argument is a site.
#[derive(Hash)]
pub(crate) struct Landing {
    pub site: String,
    /// A position among the function's names.
    pub callee: u32,
}

/// On RISC-V a trap is a branch around one instruction, which reaches too little.
pub(crate) fn is_possible(arch: Arch) -> bool {
    matches!(arch, Arch::X86_64 | Arch::Aarch64)
}

/// `None` if a check's branch can't be told from what is around it.
pub(crate) fn add(
    code: &mut Code,
    compiled: &CompiledCode,
    landings: &[Landing],
    names: &[String],
    arch: Arch,
) -> Option<()> {
    let spans = compiled.buffer.get_srclocs_sorted();
    let mut by_landing = Vec::from_iter(spans.iter().filter(|span| !span.loc.is_default()));
    by_landing.sort_by_key(|span| span.loc.bits());
    // Each callee, and where the instructions that call it start.
    let mut calls: Vec<(u32, usize)> = vec![];
    for trap in compiled.buffer.traps().iter().filter(|trap| trap.code == CHECK) {
        let location = spans.get(spans.partition_point(|span| span.end <= trap.offset))?.loc;
        let landing = landings.get(location.bits() as usize)?;
        let (trap, site) = (trap.offset as usize, code.symbol(&landing.site));
        if arch == Arch::X86_64 {
            x86::redirect(code, spans_of(&by_landing, location), trap)?;
            x86::load_site(code, site);
        } else {
            aarch64::redirect(code, trap)?;
            aarch64::load_site(code, site);
        }
        match (calls.iter().find(|call| call.0 == landing.callee), arch) {
            (Some(&(_, call)), Arch::X86_64) => x86::jump_back(code, call),
            (Some(&(_, call)), _) => code.bytes.extend(aarch64::branch(code.bytes.len(), call)?),
            (None, _) => {
                calls.push((landing.callee, code.bytes.len()));
                let callee = code.symbol(&names[landing.callee as usize]);
                let call = if arch == Arch::X86_64 { x86::call } else { aarch64::call };
                call(code, callee);
            }
        }
    }
    Some(())
}

fn spans_of(
    sorted: &[&MachSrcLoc<Final>],
    location: SourceLoc,
) -> impl Iterator<Item = Range<usize>> {
    let first = sorted.partition_point(|span| span.loc.bits() < location.bits());
    let own = sorted[first..].iter().take_while(move |span| span.loc == location);
    own.map(|span| span.start as usize..span.end as usize)
}

/// Adds an instruction, whose last four bytes are relocated.
fn push(code: &mut Code, bytes: &[u8], kind: u32, target: RelocationTarget, addend: i64) {
    code.bytes.extend(bytes);
    let offset = code.bytes.len() as u64 - 4;
    code.relocations.push(Relocation { offset, kind, target, addend });
}

mod x86 {
    use super::*;

    /// A conditional jump with a distance of 32 bits.
    const JUMP_BYTES: usize = 6;

    fn distance(from: usize, to: usize) -> [u8; 4] {
        (to.wrapping_sub(from) as u32).to_le_bytes()
    }

    /// The trap's two bytes have no room for a jump, so the jump to it is changed.
    pub fn redirect(
        code: &mut Code,
        spans: impl Iterator<Item = Range<usize>>,
        trap: usize,
    ) -> Option<()> {
        let is_jump = |&end: &usize| {
            let jump = &code.bytes[end - JUMP_BYTES..end];
            jump[0] == 0x0f && jump[1] >> 4 == 8 && jump[2..] == distance(end, trap)
        };
        let mut ends = spans.flat_map(|span| span.start + JUMP_BYTES..=span.end).filter(is_jump);
        let end = ends.next().filter(|_| ends.next().is_none())?;
        let new = distance(end, code.bytes.len());
        code.bytes[end - 4..end].copy_from_slice(&new);
        Some(())
    }

    /// lea rdi, [rip + site]
    pub fn load_site(code: &mut Code, site: RelocationTarget) {
        push(code, &[0x48, 0x8d, 0x3d, 0, 0, 0, 0], elf::R_X86_64_PC32, site, -4);
    }

    /// and rsp, -16; call callee
    pub fn call(code: &mut Code, callee: RelocationTarget) {
        push(code, &[0x48, 0x83, 0xe4, 0xf0, 0xe8, 0, 0, 0, 0], elf::R_X86_64_PLT32, callee, -4);
    }

    pub fn jump_back(code: &mut Code, to: usize) {
        let here = code.bytes.len();
        match i8::try_from(to as isize - (here + 2) as isize) {
            Ok(near) => code.bytes.extend([0xeb, near as u8]),
            Err(_) => code.bytes.extend([0xe9].into_iter().chain(distance(here + 5, to))),
        }
    }
}

mod aarch64 {
    use super::*;

    pub fn branch(from: usize, to: usize) -> Option<[u8; 4]> {
        let words = (to as i64 - from as i64) / 4;
        (words.abs() < 1 << 25).then(|| (0x1400_0000 | words as u32 & 0x03ff_ffff).to_le_bytes())
    }

    pub fn redirect(code: &mut Code, trap: usize) -> Option<()> {
        code.bytes.resize(code.bytes.len().next_multiple_of(4), 0);
        let jump = branch(trap, code.bytes.len())?;
        code.bytes[trap..trap + 4].copy_from_slice(&jump);
        Some(())
    }

    /// adrp x0, site; add x0, x0, :lo12:site
    pub fn load_site(code: &mut Code, site: RelocationTarget) {
        push(code, &0x9000_0000u32.to_le_bytes(), elf::R_AARCH64_ADR_PREL_PG_HI21, site, 0);
        push(code, &0x9100_0000u32.to_le_bytes(), elf::R_AARCH64_ADD_ABS_LO12_NC, site, 0);
    }

    /// bl callee
    pub fn call(code: &mut Code, callee: RelocationTarget) {
        push(code, &0x9400_0000u32.to_le_bytes(), elf::R_AARCH64_CALL26, callee, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `jne` twice, then `ud2`. The first may be an operand's bytes, so only its span says which is meant.
    #[test]
    fn a_jump_is_changed_only_if_nothing_else_looks_like_it() {
        let bytes = vec![0x0f, 0x85, 6, 0, 0, 0, 0x0f, 0x85, 0, 0, 0, 0, 0x0f, 0x0b];
        let mut code = Code { bytes: bytes.clone(), ..Code::default() };
        assert_eq!(x86::redirect(&mut code, std::iter::once(0..12), 12), None);
        assert_eq!(code.bytes, bytes);
        assert_eq!(x86::redirect(&mut code, std::iter::once(6..12), 12), Some(()));
        assert_eq!(code.bytes[2..12], [6, 0, 0, 0, 0x0f, 0x85, 2, 0, 0, 0]);
    }
}
