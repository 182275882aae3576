//! The IR: typed, monomorphic and structured.
//!
//! Values are scalars, assigned once, and visible to the end of the block that defines them.
//! Everything else, aggregates included, lives in places. Only [`InstKind::Check`],
//! [`InstKind::Trap`] and [`Op::Allocate`] trap; any other operation that has a condition may
//! assume it, because a check comes first.

mod builder;
mod constant;
mod copy;
pub mod debug;
mod evaluate;
mod inst;
pub mod library;
pub mod list;
mod module;
mod text;
mod types;
mod verify;
mod visit;

pub use builder::Builder;
pub use constant::{Constant, Image, Symbol};
pub use copy::Copier;
pub use evaluate::{Evaluator, Failure, Memory};
pub use inst::*;
pub use module::*;
pub use text::{ParseError, parse};
pub use tine_diagnostic::Activity;
pub use types::{Type, TypeKind, Types};
pub use verify::{Verified, VerifyError, verify};
pub use visit::{has_ended, walk, walk_mut};
