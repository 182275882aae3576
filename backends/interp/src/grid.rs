//! The order in which a launch runs its threads: group by group, the first axis changing fastest.
//! So the first trap is that of the lowest group's lowest thread.

use tine_ir::ThreadValue;

#[derive(Default)]
pub struct Grid {
    axes: Vec<Axis>,
    started: bool,
}

struct Axis {
    threads: u64,
    group_size: u64,
    group_id: u64,
    lid: u64,
}

impl Grid {
    pub fn new(threads: impl Iterator<Item = u64>, group: &[u32]) -> Grid {
        let axis =
            |(threads, &size)| Axis { threads, group_size: u64::from(size), group_id: 0, lid: 0 };
        Grid { axes: threads.zip(group).map(axis).collect(), started: false }
    }

    /// Moves to the next thread, if there is one.
    pub fn advance(&mut self) -> bool {
        if !std::mem::replace(&mut self.started, true) {
            return self.axes.iter().all(|axis| axis.threads > 0);
        }
        self.next_in_group() || self.next_group()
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
}

impl Axis {
    fn gid(&self) -> u64 {
        self.group_id * self.group_size + self.lid
    }
}
