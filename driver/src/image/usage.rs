//! What takes up a board's memory.

use super::shown_name;
use crate::Result;
use crate::codegen::parse;
use object::elf::{SHF_ALLOC, SHF_WRITE};
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind};
use std::collections::BTreeMap;
use tine_backend::SITE_PREFIX;
use tine_targets::Board;

const SHOWN_ITEMS: usize = 5;

/// Symbols that the compiler makes by the dozen.
const GROUPS: [(&str, &str); 4] = [
    (SITE_PREFIX, "(the places of traps)"),
    ("tine.trap_text.", "(the text of traps)"),
    ("tine.data.", "(literals)"),
    ("OUTLINED_FUNCTION_", "(shared instructions)"),
];

#[derive(Default)]
pub struct Usage {
    pub flash: u64,
    /// With the stacks and their guards, and without the heap.
    pub ram: u64,
    /// Largest first. They add up to the totals.
    pub items: Vec<Item>,
}

#[derive(Default)]
pub struct Item {
    pub name: String,
    /// Only a function has one.
    pub symbol: Option<String>,
    pub flash: u64,
    pub ram: u64,
}

impl Usage {
    pub fn of(elf: &[u8], board: &Board) -> Result<Usage> {
        let file = parse(elf)?;
        let mut usage = Usage { items: items(&[&file], board), ..Usage::default() };
        for section in file.sections() {
            let (flash, ram) = cost(&section, section.size(), board);
            for (total, size) in [(&mut usage.flash, flash), (&mut usage.ram, ram)] {
                if size > 0 {
                    *total = total.next_multiple_of(section.align().max(1)) + size;
                }
            }
        }
        let named = |part: fn(&Item) -> u64| usage.items.iter().map(part).sum::<u64>();
        let flash = usage.flash.saturating_sub(named(|it| it.flash));
        let ram = usage.ram.saturating_sub(named(|it| it.ram));
        if flash + ram > 0 {
            usage.items.push(Item {
                name: "(padding and the rest)".into(),
                symbol: None,
                flash,
                ram,
            });
        }
        let stacks = stacks(board);
        usage.ram += stacks.ram;
        usage.items.push(stacks);
        sort(&mut usage.items);
        Ok(usage)
    }
}

/// One line for each of the largest things that `objects` put in `ram`, or else in flash.
pub fn largest_items(objects: &[Vec<u8>], board: &Board, region: &str) -> String {
    let files: Vec<_> = objects.iter().filter_map(|object| parse(object).ok()).collect();
    let mut items = items(&Vec::from_iter(&files), board);
    items.push(stacks(board));
    let size = |item: &Item| if region == "ram" { item.ram } else { item.flash };
    items.retain(|item| size(item) > 0);
    items.sort_by_key(|item| u64::MAX - size(item));
    let line = |item: &Item| format!("\n{:>12}  {}", size(item), item.name);
    items.iter().take(SHOWN_ITEMS).map(line).collect()
}

fn sort(items: &mut [Item]) {
    items.sort_by_key(|item| (u64::MAX - item.flash, u64::MAX - item.ram));
}

fn stacks(board: &Board) -> Item {
    let guards = u64::from(board.cores) - u64::from(board.region("flash").is_some());
    let ram = u64::from(board.cores) * board.stack + guards * board.stack_guard();
    Item { name: "(stacks)".into(), symbol: None, flash: 0, ram }
}

fn items(files: &[&object::File], board: &Board) -> Vec<Item> {
    let mut items = BTreeMap::<&str, Item>::new();
    for file in files {
        for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
            let section = symbol.section_index().and_then(|it| file.section_by_index(it).ok());
            let (Some(section), Ok(name)) = (section, symbol.name()) else { continue };
            let group = GROUPS.iter().find(|group| name.starts_with(group.0)).map(|group| group.1);
            let item = items.entry(group.unwrap_or(name)).or_default();
            item.name = group.unwrap_or(shown_name(name)).into();
            item.symbol =
                (group.is_none() && symbol.kind() == SymbolKind::Text).then(|| name.into());
            let (flash, ram) = cost(&section, symbol.size(), board);
            item.flash += flash;
            item.ram += ram;
        }
    }
    items.into_values().collect()
}

/// What `size` bytes of a section take of flash and of RAM. Data takes both.
fn cost(section: &object::Section, size: u64, board: &Board) -> (u64, u64) {
    let SectionFlags::Elf { sh_flags } = section.flags() else { return (0, 0) };
    let has = |flag: u32| sh_flags & u64::from(flag) != 0;
    match (has(SHF_ALLOC), board.region("flash").is_some(), has(SHF_WRITE)) {
        (false, ..) => (0, 0),
        (_, false, _) => (0, size),
        (_, _, false) => (size, 0),
        _ => (if section.kind().is_bss() { 0 } else { size }, size),
    }
}
