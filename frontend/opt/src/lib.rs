//! The analyses and passes that every back end shares.

mod edit;
mod expand;
pub mod gpu;
mod heap;
mod launch;
mod pipeline;
mod prune;
pub mod standalone;
pub mod trap_returns;
mod traps;


pub use expand::Expand;
pub use pipeline::{Destination, Options, Pass, passes, run};
