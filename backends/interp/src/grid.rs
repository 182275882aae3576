//! The order in which a launch runs its threads: group by group, then phase by phase, the first
//! axis changing fastest. So the first trap is the one to report.

use crate::races::{Clock, Touch, Watched};
use std::collections::{BTreeMap, VecDeque};
use tine_ir::{Access, Function, InstKind, Op, ThreadValue, TypeKind, Types, walk};

#[derive(Default)]
pub struct Grid {
    axes: Vec<Axis>,
    clock: Clock,
    /// The threads that are yet to go on from the last barrier, and those at the next.
    resuming: VecDeque<Paused>,
    waiting: VecDeque<Paused>,
    /// Each array's address, by its number.
    arrays: BTreeMap<u32, u64>,
    /// Group memory lies between the launcher's frame and the threads'.
    pub group_memory: std::ops::Range<u64>,
    watched: Vec<Watched>,
}

struct Axis {
    threads: u64,
    group_size: u64,
    group_id: u64,
    lid: u64,
}

/// A thread at a barrier. Every thread's frame has the same address, so it is kept as a copy.
pub struct Paused {
    pub next_instruction: usize,
    pub registers: Vec<u64>,
    pub frame: Vec<u8>,
}

pub enum Turn {
    Start { opens_group: bool },
    Resume(Paused),
}

impl Grid {
    pub fn new(types: &Types, kernel: &Function, threads: &[u64], args: &[u64], top: u64) -> Grid {
        let described = kernel.attributes.kernel.as_ref().expect("only a kernel is launched");
        let axis =
            |(&threads, &size)| Axis { threads, group_size: u64::from(size), group_id: 0, lid: 0 };
        let axes = threads.iter().zip(&described.group).map(axis).collect();
        let mut grid = Grid { axes, group_memory: top..top, ..Grid::default() };

        let mut params = kernel.signature.params.iter().enumerate();
        let mut names = described.param_names.iter();
        while let Some((index, param)) = params.next() {
            let name = names.next().map_or("a slice".into(), |name| format!("`{name}`"));
            if let Some(&TypeKind::Run(element)) = types.pointee(param.ty).map(|it| &types[it]) {
                params.next();
                if param.access != Access::Shared {
                    let (start, len) = (args[index], args[index + 1]);
                    grid.watched.push(Watched::new(types, name, start, element, len));
                }
            }
        }
        let Some(body) = &kernel.body else { return grid };
        walk(&body.block, &mut |inst| {
            if let InstKind::Let(value, Op::GroupMemory(number)) = inst.kind
                && let Some(array) = types.pointee(body.values[value])
                && let TypeKind::Array(element, len) = types[array]
            {
                let below = grid.group_memory.start.saturating_sub(types.size(array));
                let start = below & !(types.align(array).max(16) - 1);
                grid.group_memory.start = start;
                grid.arrays.insert(number, start);
                let watched = Watched::new(types, "group memory".into(), start, element, len);
                grid.watched.push(watched.for_each_group());
            }
        });
        grid
    }

    /// `None` when every thread has finished.
    pub fn next_turn(&mut self) -> Result<Option<Turn>, String> {
        self.clock.turn += 1;
        let mut opens_group = self.clock.turn == 1;
        if opens_group || !self.next_in_group() {
            self.clock.phase_start = self.clock.turn;
            if !self.waiting.is_empty() {
                self.open_barrier()?;
            } else if self.axes.iter().all(|axis| axis.threads > 0)
                && (opens_group || self.next_group())
            {
                (opens_group, self.clock.group_start) = (true, self.clock.turn);
            } else {
                *self = Grid::default();
                return Ok(None);
            }
        }
        Ok(Some(self.resuming.pop_front().map_or(Turn::Start { opens_group }, Turn::Resume)))
    }

    pub fn pause(&mut self, thread: Paused) {
        self.waiting.push_back(thread);
    }

    fn open_barrier(&mut self) -> Result<(), String> {
        let size: u64 = self.axes.iter().map(|axis| axis.group_size).product();
        let barrier = self.waiting[0].next_instruction;
        if self.waiting.iter().filter(|it| it.next_instruction == barrier).count() as u64 != size {
            return Err("a barrier that only some threads of a group reach".into());
        }
        std::mem::swap(&mut self.waiting, &mut self.resuming);
        Ok(())
    }

    fn next_in_group(&mut self) -> bool {
        self.axes.iter_mut().any(|axis| {
            axis.lid += 1;
            if axis.lid == axis.group_size || axis.gid() == axis.threads {
                axis.lid = 0;
            }
            axis.lid != 0
        })
    }

    fn next_group(&mut self) -> bool {
        self.axes.iter_mut().any(|axis| {
            axis.group_id += 1;
            if axis.gid() >= axis.threads {
                axis.group_id = 0;
            }
            axis.group_id != 0
        })
    }

    pub fn value(&self, which: ThreadValue, axis: u8) -> Option<u64> {
        let axis = self.axes.get(usize::from(axis))?;
        Some(match which {
            ThreadValue::Gid => axis.gid(),
            ThreadValue::Lid => axis.lid,
            ThreadValue::GroupId => axis.group_id,
            ThreadValue::GroupSize => axis.group_size,
            ThreadValue::GridSize => axis.threads,
        })
    }

    pub fn array(&self, number: u32) -> Option<u64> {
        self.arrays.get(&number).copied()
    }

    /// Tells the race detector of an access.
    #[inline(always)]
    pub fn touch(&mut self, address: u64, bytes: u64, how: Touch) -> Result<(), String> {
        if self.watched.is_empty() { Ok(()) } else { self.look_for_race(address, bytes, how) }
    }

    #[cold]
    fn look_for_race(&mut self, address: u64, bytes: u64, how: Touch) -> Result<(), String> {
        let touch = |watched: &mut Watched| watched.touch(address, bytes, how, self.clock);
        self.watched.iter_mut().try_for_each(touch).map_err(|clash| {
            let gid: Vec<_> = self.axes.iter().map(|axis| axis.gid().to_string()).collect();
            format!(
                "threads race: thread ({}) makes {clash} has been made by another",
                gid.join(", ")
            )
        })
    }
}

impl Axis {
    fn gid(&self) -> u64 {
        self.group_id * self.group_size + self.lid
    }
}
