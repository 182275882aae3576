//! The functions through which lowering tells the passes how a library for C leaves after a trap.

/// `() -> Bool`, and always false. Lowering writes `if tine.will_trap() { ...; unreachable }` just
/// before an instruction that may trap, and the block is what must run if it does.
pub const WILL_TRAP: &str = "tine.will_trap";

/// `() -> U32`: how many traps this thread has deferred. A trap can't leave a function that has C's
/// convention, so that function returns zero, and the entry point asks for this when it ends.
pub const DEFERRED: &str = "tine_library_deferred";
