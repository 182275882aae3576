//! From checked definitions to IR: instantiation, with blocks, generators, failures and ownership
//! made explicit.

mod abi;
mod constant;
mod function;
mod lowerer;
mod repr;
mod usage;

use lowerer::Lowerer;
use tine_check::Program;
use tine_check::def::DefId;
use tine_diagnostic::Diagnostic;
use tine_ir::{Constant, Evaluator, FuncId, Module};

/// The exported `U32` that chooses which test a [`Roots::Tests`] program runs.
pub const TEST_INDEX_SYMBOL: &str = "tine_test_index";

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub pointer_bytes: u64,
    /// For GPUs and exported C, which have no routine that reports a trap and exits.
    pub traps_return: bool,
}

#[derive(Clone, Debug)]
pub enum Roots {
    /// Everything exported; the platform's entry runs `main`.
    Main,
    /// As `Main`, but it runs the test that [`TEST_INDEX_SYMBOL`] chooses.
    Tests,
    Kernels(Vec<DefId>),
    /// Functions and constants that aren't generic.
    Functions(Vec<DefId>),
}

pub struct Lowered {
    pub module: Module,
    pub roots: Vec<(DefId, FuncId)>,
}

pub fn lower(
    program: &Program,
    roots: &Roots,
    options: &Options,
    evaluator: &dyn Evaluator,
) -> Result<Lowered, Vec<Diagnostic>> {
    let mut defs = match roots {
        Roots::Main | Roots::Tests => program.exports(),
        Roots::Kernels(defs) | Roots::Functions(defs) => defs.clone(),
    };
    if matches!(roots, Roots::Main | Roots::Tests) {
        defs.retain(|&def| !program.module_of(def).starts_with("std.runtime.builtins"));
    }
    let mut lowerer = Lowerer::new(program, *options, matches!(roots, Roots::Tests));
    let roots = defs.into_iter().filter_map(|def| Some((def, lowerer.root(def)?))).collect();
    if !options.traps_return {
        lowerer.need_trap_report();
    }
    Ok(Lowered { module: lowerer.finish(evaluator)?, roots })
}

/// Computes an integer constant while the program is still being checked.
pub fn evaluate_integer(
    program: &Program,
    def: DefId,
    options: &Options,
    evaluator: &dyn Evaluator,
) -> Result<i128, Vec<Diagnostic>> {
    let mut lowerer = Lowerer::new(program, Options { traps_return: true, ..*options }, false);
    lowerer.origin = lowerer::Origin::of(def);
    let global = lowerer.global(def, &[]);
    let module = lowerer.finish(evaluator)?;
    let global = &module.globals[global];
    Ok(match global.value {
        Some(Constant::Scalar(bits)) => global.ty.decode(bits),
        _ => 0,
    })
}

/// What `tine check` lowers, so that errors which need instantiation show without a build.
pub fn every_root(program: &Program) -> Vec<DefId> {
    let defs = program.modules().flat_map(|module| program.definitions(module));
    defs.filter(|&def| !program.is_std(def) && program.has_body(def) && !program.is_generic(def))
        .collect()
}
