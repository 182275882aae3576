//! The reference interpreter. It runs unoptimised IR, as a host program ([`Machine`]) or to compute
//! a constant ([`Constants`]), and reports whatever breaks the IR's rules.

mod arithmetic;
mod bytecode;
mod compile;
mod constants;
mod engine;
mod execute;
mod foreign;
mod grid;
mod heap;
mod machine;
mod memory;
mod races;
mod symbols;
mod system;

pub use constants::Constants;
pub use foreign::Abort;
pub use heap::Counts;
pub use machine::{Error, Machine, Outcome, SiteRecord};
