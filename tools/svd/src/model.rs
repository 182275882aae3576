//! A chip, with everything inherited filled in and every list of names written out.

use roxmltree::NodeId;

pub struct Device {
    pub name: String,
    pub description: String,
    pub licence: String,
    pub peripherals: Vec<Peripheral>,
    pub interrupts: Vec<Interrupt>,
}

pub struct Interrupt {
    pub name: String,
    pub description: String,
    pub number: u64,
}

pub struct Peripheral {
    pub name: String,
    pub description: String,
    /// What the vendor calls the block's type, if it says.
    pub type_name: Option<String>,
    pub address: u64,
    pub block: Block,
}

/// The contents of a peripheral or a cluster. Equal blocks share a type, and so do equal layouts
/// and choices; `origin` keeps apart those that are alike only by chance.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Block {
    pub origin: NodeId,
    pub members: Vec<Member>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: String,
    /// The name without an array's or a list's index.
    pub stem: String,
    pub description: String,
    pub offset: u64,
    pub array: Option<Array>,
    pub contents: Contents,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Array {
    pub length: u64,
    pub stride: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Contents {
    Register(Access, Layout),
    Cluster(Block),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    Both,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Layout {
    pub origin: NodeId,
    /// 8, 16, 32 or 64.
    pub bits: u32,
    pub reset: Option<u64>,
    /// Each lies within `bits`. They may overlap.
    pub fields: Vec<Field>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub stem: String,
    pub description: String,
    pub low: u32,
    pub width: u32,
    /// Writing a one does something, so a value that was read mustn't be written back.
    pub acts_on_one: bool,
    pub choices: Option<Choices>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Choices {
    pub origin: NodeId,
    /// Each fits the field.
    pub values: Vec<Choice>,
    /// Every pattern of the field's bits has exactly one name.
    pub complete: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Choice {
    pub name: String,
    pub description: String,
    pub value: u64,
}

impl Field {
    pub fn mask(&self) -> u64 {
        ones(self.width) << self.low
    }
}

/// `count` is from 1 to 64.
pub fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

/// The width of the narrowest integer type that holds this many bits.
pub fn storage(bits: u32) -> u32 {
    bits.next_power_of_two().max(8)
}
