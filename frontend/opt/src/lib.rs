//! The analyses and passes that every back end shares.

mod addresses;
mod call_graph;
mod dead_code;
mod divide;
mod edit;
mod expand;
mod fold;
pub mod gpu;
mod guarantees;
mod heap;
mod inline;
mod launch;
mod pipeline;
mod prune;
mod range;
mod share_stack;
mod simplify;
mod speculate;
mod split;
pub mod standalone;
pub mod trap_returns;
mod traps;

pub use expand::Expand;
pub use guarantees::{Call, Guarantee, Offence, Violation, check_guarantees};
pub use pipeline::{Destination, Options, Pass, passes, run};
