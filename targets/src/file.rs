//! The TOML format. Files outlive releases: within one `format`, keys are only ever added.

use crate::devices::{self, InterruptsTable, TimerTable};
use crate::{Arch, Board, Goal, Os, Region, Runner, Target};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use target_lexicon::{Architecture, OperatingSystem, Triple};
use toml::Spanned;

/// The newest format that this release reads.
pub const FORMAT: i64 = 1;

/// Room for an exception's frame and for reporting a trap.
const SMALLEST_STACK: u64 = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileError {
    pub message: String,
    /// The place in the file's text.
    pub bytes: Range<usize>,
}

#[derive(Deserialize)]
struct Header {
    format: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(rename = "format")]
    _format: i64,
    name: Spanned<String>,
    #[serde(default)]
    description: String,
    triple: Spanned<String>,
    cpu: Spanned<String>,
    #[serde(default)]
    features: Vec<Spanned<String>>,
    abi: Option<Spanned<String>>,
    #[serde(default)]
    optimize: Goal,
    board: Option<Spanned<BoardTable>>,
    #[serde(default)]
    memory: BTreeMap<Spanned<String>, RegionTable>,
    interrupts: Option<Spanned<InterruptsTable>>,
    timer: Option<Spanned<TimerTable>>,
    link: Option<Spanned<LinkTable>>,
    run: Option<RunTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LinkTable {
    files: Vec<Spanned<String>>,
    include: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct BoardTable {
    module: Spanned<String>,
    linker_script: Option<Spanned<String>>,
    cores: Option<Spanned<u32>>,
    stack: Spanned<Bytes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RegionTable {
    origin: Spanned<Bytes>,
    size: Spanned<Bytes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunTable {
    command: Spanned<Vec<Spanned<String>>>,
    package: Option<String>,
}

/// An integer, or text such as `"64K"` or `"0xffff_8000_0000_0000"`: TOML's integers stop at 2^63.
pub(crate) struct Bytes(pub u64);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        let bytes = match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(number) => u64::try_from(number).ok(),
            toml::Value::String(text) => parse_bytes(&text),
            _ => None,
        };
        let expected = "expected a number of bytes, such as 0x2000_0000, \"64K\", \"4M\" or \"1G\"";
        bytes.map(Bytes).ok_or_else(|| serde::de::Error::custom(expected))
    }
}

fn parse_bytes(text: &str) -> Option<u64> {
    let text = text.replace('_', "");
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok();
    }
    let (digits, unit) = [("K", 1 << 10), ("M", 1 << 20), ("G", 1 << 30), ("", 1)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))?;
    digits.parse::<u64>().ok()?.checked_mul(unit)
}

pub(crate) fn refuse<T, U>(at: &Spanned<T>, message: impl Into<String>) -> Result<U, FileError> {
    Err(FileError { message: message.into(), bytes: at.span() })
}

/// Text that goes on to LLVM or into a linker script as one word.
fn word(text: &Spanned<String>, also: &str) -> Result<String, FileError> {
    let word = text.get_ref();
    if word.is_empty() || !word.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c)) {
        return refuse(text, format!("expected a name made of letters, digits and `{also}`"));
    }
    Ok(word.clone())
}

impl Target {
    /// Where a file names this processor or feature.
    pub fn place_of(text: &str, name: &str) -> Option<Range<usize>> {
        let file: File = toml::from_str(text).ok()?;
        let mut words = [&file.cpu].into_iter().chain(&file.features);
        words.find(|word| word.get_ref() == name).map(Spanned::span)
    }

    /// Reads a target file. `folder` is where a user's file lies.
    pub fn parse(text: &str, folder: Option<&Path>) -> Result<Target, FileError> {
        // The format comes first, so that a newer file isn't refused for its newer keys.
        let Some(format) = toml::from_str::<Header>(text)?.format else {
            let message = format!("a target file starts with `format = {FORMAT}`");
            return Err(FileError { message, bytes: 0..0 });
        };
        if !(1..=FORMAT).contains(format.get_ref()) {
            let found = format.get_ref();
            return refuse(
                &format,
                format!("this release reads format {FORMAT}, not format {found}"),
            );
        }
        let file: File = toml::from_str(text)?;
        let (arch, os) = architecture(&file.triple)?;
        let board = match (os, &file.board, file.memory.keys().next()) {
            (Os::None, Some(board), _) => Some(read_board(board, &file, arch, folder)?),
            (Os::None, None, _) => {
                return refuse(
                    &file.triple,
                    "a target with no operating system needs a `[board]` table",
                );
            }
            (Os::Linux, Some(board), _) => return refuse(board, "a Linux target has no `[board]`"),
            (Os::Linux, _, Some(name)) => return refuse(name, "a Linux target has no `[memory]`"),
            (Os::Linux, None, None) => {
                let interrupts = file.interrupts.as_ref().map(Spanned::span);
                let timer = file.timer.as_ref().map(Spanned::span);
                if let Some(bytes) = interrupts.or(timer).or(file.link.as_ref().map(Spanned::span))
                {
                    return Err(FileError { message: "only a board has this table".into(), bytes });
                }
                None
            }
        };
        Ok(Target {
            name: word(&file.name, "-_.")?,
            description: file.description,
            triple: file.triple.into_inner(),
            arch,
            os,
            cpu: word(&file.cpu, "-_.")?,
            features: file.features.iter().map(feature).collect::<Result<_, _>>()?,
            abi: file.abi.as_ref().map(|abi| word(abi, "-_")).transpose()?,
            optimize: file.optimize,
            board,
            run: file.run.map(|table| read_runner(table, os)).transpose()?,
            folder: folder.map(Path::to_path_buf),
        })
    }
}

fn architecture(text: &Spanned<String>) -> Result<(Arch, Os), FileError> {
    let triple: Triple = match text.get_ref().parse() {
        Ok(triple) => triple,
        Err(error) => return refuse(text, format!("this is not a target triple: {error}")),
    };
    let name = triple.architecture.to_string();
    let arch = match triple.architecture {
        Architecture::X86_64 => Arch::X86_64,
        Architecture::Aarch64(_) if name == "aarch64" => Arch::Aarch64,
        Architecture::Riscv64(_) => Arch::Riscv64,
        Architecture::Riscv32(_) => Arch::Riscv32,
        Architecture::Arm(_) if is_m_profile(&name) => Arch::Thumb,
        _ => {
            let known = "x86_64, aarch64, riscv64, riscv32 and Cortex-M (such as thumbv7em)";
            return refuse(text, format!("Tine has no `{name}` architecture; it has {known}"));
        }
    };
    match triple.operating_system {
        OperatingSystem::Linux if arch.pointer_bytes() == 8 => Ok((arch, Os::Linux)),
        OperatingSystem::None_ | OperatingSystem::Unknown => Ok((arch, Os::None)),
        os => refuse(text, format!("Tine runs on 64-bit Linux or on `none`, not on {name} `{os}`")),
    }
}

fn is_m_profile(name: &str) -> bool {
    ["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m.base", "thumbv8m.main"].contains(&name)
}

fn feature(text: &Spanned<String>) -> Result<String, FileError> {
    if !text.get_ref().starts_with(['+', '-']) {
        return refuse(text, "a feature starts with `+` to turn it on, or `-` to turn it off");
    }
    word(text, "+-_.")
}

fn read_board(
    table: &Spanned<BoardTable>,
    file: &File,
    arch: Arch,
    folder: Option<&Path>,
) -> Result<Board, FileError> {
    let mut regions: Vec<Region> = vec![];
    for (name, RegionTable { origin, size }) in &file.memory {
        let region =
            Region { name: word(name, "_")?, origin: origin.get_ref().0, size: size.get_ref().0 };
        if !region.name.starts_with(|c: char| c.is_ascii_lowercase()) {
            return refuse(name, "a region's name starts with a lower-case letter");
        }
        if region.size == 0 || end(&region) >= 1 << (arch.pointer_bytes() * 8) {
            return refuse(size, "a region can't be empty, or reach the last address");
        }
        // The guard below `ram` must be one that a memory protection unit can describe.
        let alignment = if region.name == "ram" { 1024 } else { 16 };
        if !region.origin.is_multiple_of(alignment) {
            return refuse(
                origin,
                format!("`{}` must start at a multiple of {alignment}", region.name),
            );
        }
        let overlaps = |other: &&Region| {
            u128::from(other.origin.max(region.origin)) < end(other).min(end(&region))
        };
        if let Some(other) = regions.iter().find(overlaps) {
            return refuse(origin, format!("`{}` overlaps `{}`", region.name, other.name));
        }
        regions.push(region);
    }
    regions.sort_by_key(|region| region.origin);
    let Some(ram) = regions.iter().find(|region| region.name == "ram") else {
        return refuse(table, "a board needs a `[memory.ram]` table, with its `origin` and `size`");
    };

    let BoardTable { module, linker_script, cores, stack } = table.get_ref();
    if let Some(cores) = cores.as_ref().filter(|cores| !(1..=64).contains(cores.get_ref())) {
        return refuse(cores, "a board has from 1 to 64 cores");
    }
    let interrupts = devices::read_interrupts(
        file.interrupts.as_ref(),
        arch,
        crate::is_baseline(file.triple.get_ref()),
    )?;
    let timer = devices::read_timer(file.timer.as_ref(), arch, &interrupts)?;
    if let Some(cores) = cores.as_ref().filter(|cores| *cores.get_ref() > 1) {
        // Elsewhere some atomic operations work by masking interrupts, which stops no other core.
        if arch.pointer_bytes() < 8 {
            return refuse(cores, "only a 64-bit board can use several cores");
        }
        let has_atomics = file.features.iter().any(|feature| feature.get_ref() == "+a");
        let has_clint = timer.as_ref().is_some_and(|timer| timer.clint != 0);
        if arch == Arch::Riscv64 && !(has_atomics && has_clint) {
            return refuse(cores, "several harts need the feature `+a`, and `clint` in `[timer]`");
        }
    }
    let cores = cores.as_ref().map_or(1, |cores| *cores.get_ref());
    let stack_size = stack.get_ref().0;
    if stack_size < SMALLEST_STACK || !stack_size.is_multiple_of(16) {
        return refuse(
            stack,
            format!("a stack is a multiple of 16 bytes, and at least {SMALLEST_STACK}"),
        );
    }
    if stack_size.saturating_mul(cores.into()) >= ram.size {
        return refuse(stack, "the stacks, one for each core, leave no room in `ram`");
    }
    let no_inputs = LinkTable::default();
    let link = file.link.as_ref().map_or(&no_inputs, Spanned::get_ref);
    let timer_module = file.timer.iter().flat_map(|timer| &timer.get_ref().module);
    for path in [module].into_iter().chain(linker_script).chain(timer_module).chain(&link.files) {
        if folder.is_some_and(|folder| !folder.join(path.get_ref()).is_file()) {
            return refuse(path, "there is no such file; the path starts at this file's folder");
        }
    }
    for path in &link.include {
        if folder.is_some_and(|folder| !folder.join(path.get_ref()).is_dir()) {
            return refuse(path, "there is no such folder; the path starts at this file's folder");
        }
    }
    Ok(Board {
        module: module.get_ref().clone(),
        linker_script: linker_script.as_ref().map(|path| path.get_ref().clone()),
        cores,
        stack: stack_size,
        memory: regions,
        interrupts,
        timer,
        link_files: link.files.iter().map(|path| path.get_ref().clone()).collect(),
        include: link.include.iter().map(|path| path.get_ref().clone()).collect(),
    })
}

fn end(region: &Region) -> u128 {
    u128::from(region.origin) + u128::from(region.size)
}

fn read_runner(table: RunTable, os: Os) -> Result<Runner, FileError> {
    let known: &[&str] = match os {
        Os::None => &[Runner::IMAGE, Runner::BINARY, Runner::HEX, Runner::STATUS_FILE],
        Os::Linux => &[Runner::IMAGE],
    };
    let words = table.command.get_ref();
    for word in words {
        // Every `{name}` is reserved, so that a later placeholder can't change an older file.
        let names =
            word.get_ref().split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        for name in names.filter(|name| !name.is_empty()) {
            let is_known = known.contains(&format!("{{{name}}}").as_str());
            if !is_known && name.chars().all(|c| c.is_ascii_lowercase() || c == '-') {
                return refuse(
                    word,
                    format!("`{{{name}}}` is not one of `{}`", known.join("`, `")),
                );
            }
        }
    }
    let mut images = known.iter().filter(|&&name| name != Runner::STATUS_FILE);
    if !images.any(|name| words.iter().any(|word| word.get_ref().contains(name))) {
        return refuse(&table.command, format!("the command must name `{}`", Runner::IMAGE));
    }
    let command = words.iter().map(|word| word.get_ref().clone()).collect();
    Ok(Runner { command, package: table.package })
}

impl From<toml::de::Error> for FileError {
    fn from(error: toml::de::Error) -> FileError {
        let message = error.message().replace("unknown field", "unknown key");
        FileError {
            message: message.replace("missing field", "missing key"),
            bytes: error.span().unwrap_or(0..0),
        }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for FileError {}
