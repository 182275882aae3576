//! Checks `@no_heap`, `@no_div`, `@no_trap` and a kernel's limits. It works on the IR as lowered,
//! so its answers don't depend on the optimisation level.

mod proof;
mod reach;

use crate::edit::contains;
use proof::Prover;
use reach::Searcher;
use rustc_hash::FxHashSet;
use tine_ir::{FuncId, InstKind, Module, Reason, Site, walk};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guarantee {
    NoHeap,
    NoDiv,
    NoTrap,
    /// No allocation, recursion or indirect call.
    Kernel,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Offence {
    Allocates,
    UnboundedLoop,
    /// The last call of the chain is of a function that can call itself.
    Recursion,
    IndirectCall,
    /// A call of code outside the program, by its name if it is direct.
    ForeignCall(Option<String>),
    /// A check that isn't proved, or a trap that may be reached.
    MayTrap(Reason),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub site: Site,
    pub callee: FuncId,
    /// The callee is one that a call through an address may reach.
    pub is_indirect: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub guarantee: Guarantee,
    /// The definition that asks for it.
    pub asked_at: Site,
    /// From there to the offence.
    pub chain: Vec<Call>,
    pub offence: Offence,
    pub site: Site,
}

/// An offence, and the calls that lead to it.
#[derive(Clone)]
struct Finding {
    chain: Vec<Call>,
    offence: Offence,
    site: Site,
}

/// Gives the nearest offence against each guarantee, and every check that `@no_trap` can't prove.
pub fn check_guarantees(module: &Module) -> Vec<Violation> {
    let is_guaranteed = |kind: &InstKind| matches!(kind, InstKind::Guaranteed { .. });
    let askers: Vec<_> = (module.functions.iter())
        .filter_map(|(id, function)| Some((id, function, function.body.as_ref()?)))
        .filter(|(_, function, body)| {
            function.attributes.kernel.is_some() || contains(&body.block, is_guaranteed)
        })
        .collect();
    if askers.is_empty() {
        return vec![];
    }

    let (mut searcher, mut prover) = (Searcher::new(module), Prover::new(module));
    let (mut violations, mut seen) = (vec![], FxHashSet::default());
    let mut report = |guarantee, asked_at, Finding { chain, offence, site }| {
        // Instances and expansions of one definition mostly fail alike.
        if seen.insert((guarantee, asked_at, chain.first().map_or(site, |call| call.site))) {
            violations.push(Violation { guarantee, asked_at, chain, offence, site });
        }
    };
    for (id, function, body) in askers {
        if function.attributes.kernel.is_some()
            && let Some(finding) = searcher.search(Guarantee::Kernel, &body.block)
        {
            report(Guarantee::Kernel, function.site, finding);
        }
        let mut to_prove = FxHashSet::default();
        walk(&body.block, &mut |inst| {
            let InstKind::Guaranteed { wanted, body } = &inst.kind else { return };
            let asked = [
                (wanted.no_heap, Guarantee::NoHeap),
                (wanted.no_div, Guarantee::NoDiv),
                (wanted.no_trap, Guarantee::NoTrap),
            ];
            for (_, guarantee) in asked.into_iter().filter(|(wanted, _)| *wanted) {
                match searcher.search(guarantee, body) {
                    Some(finding) => report(guarantee, inst.site, finding),
                    None if guarantee == Guarantee::NoTrap => _ = to_prove.insert(inst.site),
                    None => {}
                }
            }
        });
        if !to_prove.is_empty() {
            for (asked_at, finding) in prover.unproved(&searcher, id, &to_prove) {
                report(Guarantee::NoTrap, asked_at, finding);
            }
        }
    }
    violations
}
