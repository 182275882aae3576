//! Serves allocations, and keeps the records that show a leak or a wrong release.

use crate::memory::{Fault, GRANULE, Memory};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use tine_ir::FuncId;

/// Freed memory is used again only once this much more has been freed, so stale addresses show.
const QUARANTINE_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub allocations: u64,
    pub frees: u64,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub size: u64,
    align: u64,
    pub allocated_by: FuncId,
}

/// A size and an alignment, rounded so that freed room fits later requests.
type Class = (u64, u64);

#[derive(Default)]
pub struct Heap {
    pub counts: Counts,
    used: u64,
    live: FxHashMap<u64, Cell>,
    quarantine: VecDeque<(u64, Class)>,
    quarantined_bytes: u64,
    spare: FxHashMap<Class, Vec<u64>>,
}

/// Leaves a granule over, so that running off a cell's end doesn't reach the next.
fn class(size: u64, align: u64) -> Option<Class> {
    let padded = size.checked_add(GRANULE)?;
    let step = (padded.checked_next_power_of_two()? / 8).max(GRANULE);
    Some((padded.next_multiple_of(step), align.max(GRANULE)))
}

impl Heap {
    /// `None` when memory has run out.
    pub fn allocate(
        &mut self,
        memory: &mut Memory,
        size: u64,
        align: u64,
        by: FuncId,
    ) -> Option<u64> {
        let class = class(size, align)?;
        let address = match self.spare.get_mut(&class).and_then(Vec::pop) {
            Some(address) => address,
            None => {
                let address = (memory.heap.start + self.used).checked_next_multiple_of(class.1)?;
                let end = address.checked_add(class.0).filter(|&end| end <= memory.heap.end)?;
                self.used = end - memory.heap.start;
                address
            }
        };
        memory.mark_live(address, size);
        self.live.insert(address, Cell { size, align, allocated_by: by });
        self.counts.allocations += 1;
        Some(address)
    }

    pub fn free(
        &mut self,
        memory: &mut Memory,
        address: u64,
        size: u64,
        align: u64,
    ) -> Result<(), String> {
        let Some(cell) = self.live.remove(&address) else {
            return Err(match memory.check(address, 1, false) {
                Err(Fault::Released) => "double release".into(),
                _ => "freeing memory that was never allocated".into(),
            });
        };
        let same = (cell.size, cell.align) == (size, align);
        let Some(class) = class(size, align).filter(|_| same) else {
            return Err(format!(
                "freeing {size} bytes aligned to {align}, where {} aligned to {} were allocated",
                cell.size, cell.align
            ));
        };
        memory.mark_freed(address, size);
        self.counts.frees += 1;
        self.quarantine.push_back((address, class));
        self.quarantined_bytes += class.0;
        while self.quarantined_bytes > QUARANTINE_BYTES
            && let Some((address, class)) = self.quarantine.pop_front()
        {
            self.quarantined_bytes -= class.0;
            self.spare.entry(class).or_default().push(address);
        }
        Ok(())
    }

    /// The cells that no chain of 8-byte words leads to from `roots`, in order of address.
    pub fn unreachable(&self, memory: &mut Memory, roots: Range<u64>) -> Vec<Cell> {
        let mut left: BTreeMap<u64, Cell> =
            self.live.iter().map(|(&at, &cell)| (at, cell)).collect();
        let mut pending = vec![(roots.start, roots.end - roots.start)];
        while !left.is_empty()
            && let Some((start, len)) = pending.pop()
        {
            for word in memory.unchecked(start, len).as_chunks().0 {
                let word = u64::from_le_bytes(*word);
                if let Some((&at, &cell)) = left.range(..=word).next_back()
                    && word <= at + cell.size
                {
                    left.remove(&at);
                    pending.push((at, cell.size));
                }
            }
        }
        left.into_values().collect()
    }
}
