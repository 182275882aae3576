//! How lowering has constants computed, without knowing the interpreter.

use crate::{FuncId, Module, Site, Symbol};

pub trait Evaluator: Sync {
    /// Runs `function`, whose only parameter is the `Out` reference to its result, under limits
    /// on steps and memory. Whatever it reaches has a body or is imported; the rest of the module
    /// may be unfinished. It can't touch the outside world, or a mutable global.
    fn evaluate(&self, module: &Module, function: FuncId) -> Result<Box<dyn Memory>, Failure>;
}

/// What an evaluation left behind. Addresses are as wide as the module's.
pub trait Memory {
    fn result_address(&self) -> u64;
    /// `None` unless all of it is live.
    fn bytes(&self, address: u64, len: u64) -> Option<&[u8]>;
    /// The function or global that starts at this address.
    fn symbol_at(&self, address: u64) -> Option<Symbol>;
}

#[derive(Clone, Debug)]
pub enum Failure {
    /// With the text that follows `trap: `.
    Trapped(String, Site),
    /// Passed a limit or did what a constant can't, as the text says.
    Stopped(String),
}
