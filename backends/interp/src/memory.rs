//! One mapping that holds everything a program can address, and the checks on each access.

use crate::arithmetic::Kind;
use memmap2::{MmapMut, MmapOptions};
use std::ops::Range;

/// The heap is tracked in pieces of this many bytes.
pub const GRANULE: u64 = 16;
/// A granule's state is this, or how many of its first bytes are live.
const FREED: i8 = -1;
/// Where the mapping seems to start when a constant is computed.
const PRIVATE_BASE: u64 = 0x1_0000;

/// Each region's size in bytes.
pub struct Sizes {
    /// Gives each function an address, and holds nothing.
    pub code: u64,
    pub constants: u64,
    pub statics: u64,
    pub stack: u64,
    pub heap: u64,
}

pub struct Memory {
    bytes: MmapMut,
    granules: MmapMut,
    /// The address of the mapping's first byte.
    base: u64,
    /// Whether addresses are this process's own, so that those outside the mapping can be used.
    pub is_real: bool,
    pub code: Range<u64>,
    pub constants: Range<u64>,
    pub statics: Range<u64>,
    pub stack: Range<u64>,
    pub heap: Range<u64>,
    /// Where the addresses start that need no closer look; they end at the heap.
    plain_start: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Null,
    Released,
    OutsideCell,
    Constant,
    Static,
    Unmapped,
}

impl Fault {
    pub fn text(self) -> &'static str {
        match self {
            Fault::Null => "an access through a null pointer",
            Fault::Released => "use after release",
            Fault::OutsideCell => "an access outside any allocation",
            Fault::Constant => "a write to a constant",
            Fault::Static => "a use of a static, or of a constant that has no value yet",
            Fault::Unmapped => "an access to an address that holds nothing",
        }
    }
}

impl Memory {
    pub fn new(sizes: &Sizes, is_real: bool) -> std::io::Result<Memory> {
        let reserve = |len: u64| MmapOptions::new().len(len as usize).no_reserve_swap().map_anon();
        let lengths = [sizes.code, sizes.constants, sizes.statics, sizes.stack, sizes.heap];
        let bytes = reserve(lengths.iter().sum())?;
        let base = if is_real { bytes.as_ptr() as u64 } else { PRIVATE_BASE };
        let mut end = base;
        let [code, constants, statics, stack, heap] = lengths.map(|len| {
            end += len;
            end - len..end
        });
        Ok(Memory {
            granules: reserve(sizes.heap / GRANULE)?,
            plain_start: if is_real { statics.start } else { stack.start },
            bytes,
            base,
            is_real,
            code,
            constants,
            statics,
            stack,
            heap,
        })
    }

    /// Bytes of the mapping, whatever their state.
    pub fn unchecked(&mut self, address: u64, len: u64) -> &mut [u8] {
        &mut self.bytes[(address - self.base) as usize..][..len as usize]
    }

    /// Live bytes of the mapping.
    pub fn live(&self, address: u64, len: u64) -> Option<&[u8]> {
        if len == 0 {
            return Some(&[]);
        }
        self.check(address, len, false).ok()?;
        self.bytes.get(address.checked_sub(self.base)? as usize..)?.get(..len as usize)
    }

    pub fn mark_live(&mut self, address: u64, len: u64) {
        let granules = self.granules_of(address, len);
        granules.fill(GRANULE as u8);
        if let Some(last) = granules.last_mut() {
            *last = ((len - 1) % GRANULE + 1) as u8;
        }
    }

    pub fn mark_freed(&mut self, address: u64, len: u64) {
        self.granules_of(address, len).fill(FREED as u8);
    }

    fn granules_of(&mut self, address: u64, len: u64) -> &mut [u8] {
        let first = (address - self.heap.start) / GRANULE;
        &mut self.granules[first as usize..][..len.div_ceil(GRANULE) as usize]
    }

    #[inline(always)]
    pub fn check(&self, address: u64, len: u64, write: bool) -> Result<(), Fault> {
        let end = address.saturating_add(len);
        if address >= self.plain_start && end <= self.heap.start {
            return Ok(());
        }
        let offset = address.wrapping_sub(self.heap.start);
        if let Some(&state) = self.granules.get((offset / GRANULE) as usize)
            && (offset % GRANULE).saturating_add(len) <= (state as i8).max(0) as u64
        {
            return Ok(());
        }
        self.check_closely(address, end, write)
    }

    fn check_closely(&self, address: u64, end: u64, write: bool) -> Result<(), Fault> {
        let within = |region: &Range<u64>| region.start <= address && end <= region.end;
        if within(&self.constants) {
            return if write { Err(Fault::Constant) } else { Ok(()) };
        }
        if within(&self.heap) {
            let (start, end) = (address - self.heap.start, end - self.heap.start);
            for granule in start / GRANULE..end.div_ceil(GRANULE) {
                let state = self.granules[granule as usize] as i8;
                if i64::from(state) < (end - granule * GRANULE).min(GRANULE) as i64 {
                    return Err(if state == FREED { Fault::Released } else { Fault::OutsideCell });
                }
            }
            return Ok(());
        }
        let is_outside = end <= self.base || address >= self.heap.end;
        match address {
            ..4096 => Err(Fault::Null),
            _ if within(&self.statics) => Err(Fault::Static),
            _ if is_outside && self.is_real => Ok(()),
            _ => Err(Fault::Unmapped),
        }
    }

    /// Where `len` bytes are, which aren't none. They lie in the mapping, unless the program is a
    /// real one and got the address from outside; then its `unsafe` code answers for them.
    #[inline(always)]
    fn locate(&mut self, address: u64, len: u64, write: bool) -> Result<*mut u8, Fault> {
        self.check(address, len, write)?;
        let shift = (self.bytes.as_mut_ptr() as u64).wrapping_sub(self.base);
        Ok(address.wrapping_add(shift) as *mut u8)
    }

    #[inline(always)]
    pub fn load(&mut self, kind: Kind, address: u64) -> Result<u64, Fault> {
        let at = self.locate(address, kind.bytes(), false)?;
        // SAFETY: `locate` found this many bytes.
        let bits = unsafe {
            match kind.bytes() {
                8 => u64::from_le(at.cast::<u64>().read_unaligned()),
                4 => u32::from_le(at.cast::<u32>().read_unaligned()).into(),
                2 => u16::from_le(at.cast::<u16>().read_unaligned()).into(),
                _ => at.read().into(),
            }
        };
        Ok(kind.cut(bits))
    }

    #[inline(always)]
    pub fn store(&mut self, kind: Kind, address: u64, bits: u64) -> Result<(), Fault> {
        let at = self.locate(address, kind.bytes(), true)?;
        // SAFETY: `locate` found this many bytes.
        unsafe {
            match kind.bytes() {
                8 => at.cast::<u64>().write_unaligned(bits.to_le()),
                4 => at.cast::<u32>().write_unaligned((bits as u32).to_le()),
                2 => at.cast::<u16>().write_unaligned((bits as u16).to_le()),
                _ => at.write(bits as u8),
            }
        }
        Ok(())
    }

    pub fn copy(&mut self, to: u64, from: u64, len: u64) -> Result<(), Fault> {
        if len > 0 {
            let (from, to) = (self.locate(from, len, false)?, self.locate(to, len, true)?);
            // SAFETY: `locate` found both ranges, and `copy` lets them overlap.
            unsafe { std::ptr::copy(from, to, len as usize) };
        }
        Ok(())
    }

    pub fn zero(&mut self, to: u64, len: u64) -> Result<(), Fault> {
        if len > 0 {
            let to = self.locate(to, len, true)?;
            // SAFETY: `locate` found the range.
            unsafe { to.write_bytes(0, len as usize) };
        }
        Ok(())
    }
}
