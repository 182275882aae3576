//! Links pieces in this process's memory, on x86-64.

use crate::{Contents, Piece, relocate};
use memmap2::MmapMut;
use rustc_hash::FxHashMap;
use tine_backend::Error;
use tine_targets::Arch;

const PAGE: u64 = 4096;

/// Code and data, ready to run for as long as this lives.
pub struct Loaded {
    memory: MmapMut,
    /// Each one's offset into `memory`.
    symbols: FxHashMap<String, u64>,
    /// Offsets too, each range with its protection.
    regions: Vec<(u64, u64, i32)>,
}

impl Loaded {
    /// Whether this machine can run new code with no more ado. Others must flush their caches.
    pub const AVAILABLE: bool = cfg!(all(target_arch = "x86_64", target_os = "linux"));

    /// For pieces that need nothing else.
    pub fn link(pieces: &[Piece]) -> Result<Loaded, Error> {
        Loaded::place(pieces)?.fill(pieces, &|_| None)
    }

    /// Gives each piece its address. None can run until [`Loaded::fill`] has put it there.
    pub fn place(pieces: &[Piece]) -> Result<Loaded, Error> {
        let mut symbols = FxHashMap::default();
        let mut regions = vec![];
        let (mut end, mut align) = (0u64, PAGE);
        let (read, write, execute) = (libc::PROT_READ, libc::PROT_WRITE, libc::PROT_EXEC);
        for protection in [read | execute, read, read | write] {
            let start = end;
            for piece in pieces.iter().filter(|piece| protection_of(piece) == protection) {
                end = end.next_multiple_of(piece.align);
                align = align.max(piece.align);
                symbols.insert(piece.name.clone(), end);
                end += piece.size();
            }
            end = end.next_multiple_of(PAGE);
            regions.push((start, end, protection));
        }

        let memory = MmapMut::map_anon((end + align) as usize)
            .map_err(|error| Error::Internal(format!("no memory for the program: {error}")))?;
        let skipped = (memory.as_ptr() as u64).next_multiple_of(align) - memory.as_ptr() as u64;
        symbols.values_mut().for_each(|offset| *offset += skipped);
        let regions =
            regions.into_iter().map(|(start, end, it)| (start + skipped, end + skipped, it));
        Ok(Loaded { memory, symbols, regions: regions.collect() })
    }

    /// `imported` gives the addresses of what the pieces don't define.
    pub fn fill(
        mut self,
        pieces: &[Piece],
        imported: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<Loaded, Error> {
        let base = self.memory.as_ptr() as u64;
        for piece in pieces {
            let offset = self.symbols[&piece.name];
            let find = |name: &str| self.symbols.get(name).map(|it| base + it);
            let names = &piece.code.symbols;
            let find = |index: usize| find(&names[index]).or_else(|| imported(&names[index]));
            let bytes = &mut self.memory[offset as usize..];
            relocate::copy(piece, Arch::X86_64, bytes, base + offset, find)?;
        }
        for &(start, end, protection) in &self.regions {
            let address = (base + start) as *mut libc::c_void;
            // SAFETY: whole pages of our own mapping, which is never written through again.
            if unsafe { libc::mprotect(address, (end - start) as usize, protection) } != 0 {
                let error = std::io::Error::last_os_error();
                return Err(Error::Internal(format!("can't protect the program's pages: {error}")));
            }
        }
        Ok(self)
    }

    pub fn address(&self, symbol: &str) -> Option<usize> {
        self.symbols.get(symbol).map(|&offset| self.memory.as_ptr() as usize + offset as usize)
    }
}

fn protection_of(piece: &Piece) -> i32 {
    match piece.contents {
        Contents::Instructions => libc::PROT_READ | libc::PROT_EXEC,
        Contents::Constant | Contents::Unloaded => libc::PROT_READ,
        Contents::Variable | Contents::Zeros(_) => libc::PROT_READ | libc::PROT_WRITE,
    }
}
