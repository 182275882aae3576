//! The `[interrupts]` and `[timer]` tables: where the devices are that the runtime itself drives.

use crate::Arch;
use crate::file::{Bytes, FileError, refuse};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use toml::Spanned;

/// The generic timer's virtual interrupt, on every GIC that follows Arm's base architecture.
const VIRTUAL_TIMER_LINE: u32 = 27;
const USUAL_IO_APIC: u64 = 0xFEC0_0000;

/// An address is zero if the board has no such device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interrupts {
    /// The numbers that a handler may name.
    pub lines: Range<u32>,
    /// How many levels there are.
    pub priorities: u32,
    /// The address of the I/O APIC, the GIC's distributor or the PLIC.
    pub controller: u64,
    pub gic_cpu: u64,
    /// From one hart's machine-mode context in the PLIC to the next one's.
    pub contexts_per_core: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Timer {
    /// Zero if the timer says so itself.
    pub hz: u64,
    pub clint: u64,
    /// The path of a module to use in place of the processor's timer.
    pub module: Option<String>,
    /// Its interrupt, if that is one of the controller's lines.
    pub line: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct InterruptsTable {
    lines: Option<Spanned<u32>>,
    io_apic: Option<Spanned<Bytes>>,
    gic_distributor: Option<Spanned<Bytes>>,
    gic_cpu: Option<Spanned<Bytes>>,
    plic: Option<Spanned<Bytes>>,
    contexts_per_core: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TimerTable {
    hz: Option<Spanned<u32>>,
    clint: Option<Spanned<Bytes>>,
    pub module: Option<Spanned<String>>,
    line: Option<Spanned<u32>>,
}

fn is_riscv(arch: Arch) -> bool {
    matches!(arch, Arch::Riscv32 | Arch::Riscv64)
}

/// A device's address, or zero. Only a board for which `belongs` holds may have the key.
fn address(
    key: &Option<Spanned<Bytes>>,
    belongs: bool,
    owner: &str,
    arch: Arch,
) -> Result<u64, FileError> {
    let Some(key) = key else { return Ok(0) };
    let address = key.get_ref().0;
    if !belongs {
        return refuse(key, format!("only {owner} has this device"));
    }
    let fits = u128::from(address) < 1 << (arch.pointer_bytes() * 8);
    if address == 0 || !address.is_multiple_of(0x100) || !fits {
        return refuse(key, "a device's address is a multiple of 0x100, above zero, and in reach");
    }
    Ok(address)
}

pub(crate) fn read_interrupts(
    table: Option<&Spanned<InterruptsTable>>,
    arch: Arch,
    is_baseline: bool,
) -> Result<Interrupts, FileError> {
    let absent = InterruptsTable::default();
    let keys = table.map_or(&absent, Spanned::get_ref);
    let io_apic = address(&keys.io_apic, arch == Arch::X86_64, "an x86-64 board", arch)?;
    let plic = address(&keys.plic, is_riscv(arch), "a RISC-V board", arch)?;
    let gic = |key| address(key, arch == Arch::Aarch64, "an AArch64 board", arch);
    let (distributor, gic_cpu) = (gic(&keys.gic_distributor)?, gic(&keys.gic_cpu)?);
    match table {
        Some(table) if is_riscv(arch) && plic == 0 => {
            return refuse(table, "`[interrupts]` needs `plic`, the controller's address");
        }
        Some(table) if arch == Arch::Aarch64 && (distributor == 0 || gic_cpu == 0) => {
            return refuse(table, "`[interrupts]` needs both `gic-distributor` and `gic-cpu`");
        }
        _ => {}
    }
    let contexts_per_core = match &keys.contexts_per_core {
        Some(key) if !is_riscv(arch) => return refuse(key, "only a PLIC has contexts"),
        Some(key) if !(1..=3).contains(key.get_ref()) => {
            return refuse(key, "a core has from 1 to 3 contexts, one for each of its modes");
        }
        key => key.as_ref().map_or(1, |key| *key.get_ref()),
    };
    // A PLIC keeps 0 for "none", and a GIC its first 16 for messages between cores.
    let (first, most, controller) = match arch {
        Arch::Thumb => (0, if is_baseline { 32 } else { 496 }, 0),
        Arch::X86_64 => (0, 24, if io_apic == 0 { USUAL_IO_APIC } else { io_apic }),
        _ if table.is_none() => (0, 0, 0),
        Arch::Aarch64 => (16, 1020, distributor),
        Arch::Riscv32 | Arch::Riscv64 => (1, 1024, plic),
    };
    let end = match &keys.lines {
        Some(key) if !(first + 1..=most).contains(key.get_ref()) => {
            let least = first + 1;
            return refuse(key, format!("this controller has from {least} to {most} lines"));
        }
        key => key.as_ref().map_or(most, |key| *key.get_ref()),
    };
    let priorities = if is_baseline { 4 } else { 7 };
    Ok(Interrupts { lines: first..end, priorities, controller, gic_cpu, contexts_per_core })
}

pub(crate) fn read_timer(
    table: Option<&Spanned<TimerTable>>,
    arch: Arch,
    interrupts: &Interrupts,
) -> Result<Option<Timer>, FileError> {
    let is_generic = arch == Arch::Aarch64 && interrupts.controller != 0;
    let Some(table) = table else {
        return Ok(is_generic.then(|| Timer { line: Some(VIRTUAL_TIMER_LINE), ..Timer::default() }));
    };
    let TimerTable { hz, clint, module, line } = table.get_ref();
    let clint = address(clint, is_riscv(arch), "a RISC-V board", arch)?;
    let tells_rate = module.is_some() || arch == Arch::Aarch64;
    match hz {
        Some(hz) if tells_rate => return refuse(hz, "this timer gives its own rate"),
        Some(hz) if *hz.get_ref() == 0 => return refuse(hz, "a timer's rate is above zero"),
        None if !tells_rate => return refuse(table, "`[timer]` needs `hz`, its rate"),
        _ => {}
    }
    match line {
        Some(line) if !tells_rate => {
            return refuse(line, "the processor's timer has no line; this goes with `module`");
        }
        Some(line) if !interrupts.lines.contains(line.get_ref()) => {
            return refuse(line, "the interrupt controller has no such line");
        }
        None if tells_rate => return refuse(table, "`[timer]` needs `line`, its interrupt"),
        None if is_riscv(arch) && clint == 0 => {
            return refuse(table, "`[timer]` needs `clint`, the timer's address");
        }
        _ => {}
    }
    Ok(Some(Timer {
        hz: hz.as_ref().map_or(0, |hz| (*hz.get_ref()).into()),
        clint,
        module: module.as_ref().map(|path| path.get_ref().clone()),
        line: line.as_ref().map(|line| *line.get_ref()),
    }))
}
