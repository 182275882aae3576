//! Makes well-typed programs from a seed, works out in Rust what each must print, and compares
//! that with what `tine run` prints on each tier and target.

mod compare;
mod evaluate;
mod generate;
mod print;
mod program;
mod shrink;

pub use compare::{Difference, Runner, TIERS};
pub use generate::generate;
pub use program::Program;
pub use shrink::shrink;
