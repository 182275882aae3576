//! Names, types, effects, patterns, borrows and kernel rules.

pub mod def;
pub mod hir;
pub mod ty;
