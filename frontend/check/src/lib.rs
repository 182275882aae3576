//! Names, types, effects, patterns, borrows and kernel rules.

mod body;
mod build;
mod decl;
pub mod def;
pub mod effect;
mod flow;
pub mod hir;
mod infer;
mod kernel;
mod program;
mod suggest;
pub mod survey;
mod synth;
pub mod ty;

pub use decl::Event;
pub use program::{
    ConstEvaluator, Fact, Facts, Lang, Modules, Origin, Program, Read, Sources, Syntax,
    TargetFacts, recording,
};
