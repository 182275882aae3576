//! What passes may assume of the record that holds a list. To a back end it is like any other.
//!
//! Its data leads to as many elements as its length says. Its words are reached only through
//! places that have the record in their type. An `Unshare` of its cell leaves its length alone.
//!
//! A cell's second word is its size in bytes. A function marked `grows` takes a list's address, a
//! number of elements and a site, and leaves the list with one owner and room for that many more. It
//! is called last in a scope that is left earlier only if that already holds.

use crate::{Type, TypeKind, Types};

/// The record's name, which no type in a program can have.
pub const NAME: &str = "std.List";

/// `() -> Bool`, and false until allocation has become calls of the runtime. Only then may a list ask
/// the runtime to enlarge its cell.
pub const OWNS_HEAP: &str = "tine.owns_heap";

pub const CELL: u32 = 0;
pub const DATA: u32 = 1;
pub const LEN: u32 = 2;

impl Types {
    pub fn is_list(&self, ty: Type) -> bool {
        matches!(&self[ty], TypeKind::Record { name, .. } if name == NAME)
    }
}
