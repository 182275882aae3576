//! Detects races as a launch runs.
//!
//! Threads run one after another, so it is enough to remember, for each cell of memory, what kinds
//! of access have been made by those that nothing orders before the running one: the earlier
//! groups, and the earlier threads of this phase.

use tine_ir::{Combiner, Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
    Combine(Combiner),
}

const TOUCHES: [(Touch, &str); 6] = [
    (Touch::Write, "a write"),
    (Touch::Read, "a read"),
    (Touch::Combine(Combiner::Add), "an `atomic_add`"),
    (Touch::Combine(Combiner::Min), "an `atomic_min`"),
    (Touch::Combine(Combiner::Max), "an `atomic_max`"),
    (Touch::Combine(Combiner::Or), "an `atomic_or`"),
];

/// Counts turns: one thread's run through one phase.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub turn: u64,
    pub phase_start: u64,
    pub group_start: u64,
}

/// The last turn that touched it, and sets of [`TOUCHES`]: by that turn, by the turns before it in
/// its phase, by those in its group, and by earlier groups.
type Cell = (u64, [u8; 4]);

/// A mutable slice, or an array of group memory.
pub struct Watched {
    name: String,
    start: u64,
    element_bytes: u64,
    cell_bytes: u64,
    is_group_memory: bool,
    cells: Vec<Cell>,
}

impl Watched {
    pub fn new(types: &Types, name: String, start: u64, element: Type, len: u64) -> Watched {
        let (element_bytes, cell_bytes) = (types.size(element), types.smallest_part(element));
        let cells = vec![(0, [0; 4]); (element_bytes / cell_bytes * len) as usize];
        Watched { name, start, element_bytes, cell_bytes, is_group_memory: false, cells }
    }

    pub fn for_each_group(self) -> Watched {
        Watched { is_group_memory: true, ..self }
    }

    /// The error says what raced with what.
    pub fn touch(&mut self, at: u64, bytes: u64, how: Touch, clock: Clock) -> Result<(), String> {
        let Some(offset) = at.checked_sub(self.start) else { return Ok(()) };
        let kind = TOUCHES.iter().position(|it| it.0 == how).expect("every kind is listed");
        let harmless = if how == Touch::Write { 0 } else { 1 << kind };
        for index in offset / self.cell_bytes..(offset + bytes).div_ceil(self.cell_bytes) {
            let Some((turn, [own, phase, group, launch])) = self.cells.get_mut(index as usize)
            else {
                break;
            };
            if *turn < clock.turn {
                *phase = if *turn < clock.phase_start { 0 } else { *phase | *own };
                *group |= std::mem::take(own);
                if *turn < clock.group_start && !self.is_group_memory {
                    *launch |= std::mem::take(group);
                }
                *turn = clock.turn;
            }
            *own |= 1 << kind;
            let clashes = (*phase | *launch) & !harmless;
            if clashes != 0 {
                let (this, other) = (TOUCHES[kind].1, TOUCHES[clashes.trailing_zeros() as usize].1);
                let element = index * self.cell_bytes / self.element_bytes;
                return Err(format!("{this} of element {element} of {}, and {other}", self.name));
            }
        }
        Ok(())
    }
}
