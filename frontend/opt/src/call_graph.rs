//! Which functions are recursive, and an order that puts callees first.

use cranelift_entity::{EntitySet, SecondaryMap};
use tine_ir::{Callee, FuncId, InstKind, Module, walk};

pub(crate) struct CallGraph {
    /// Each function comes in a later layer than those it calls, unless they call it back.
    pub layers: Vec<Vec<FuncId>>,
    pub recursive: EntitySet<FuncId>,
    /// Those that call themselves through another function.
    pub mutual: EntitySet<FuncId>,
}

pub(crate) fn direct_callee(kind: &InstKind) -> Option<FuncId> {
    match *kind {
        InstKind::Call { callee: Callee::Direct(callee), .. } => Some(callee),
        _ => None,
    }
}

impl CallGraph {
    pub fn of_direct_calls(module: &Module) -> CallGraph {
        CallGraph::new(module, |kind, callees| callees.extend(direct_callee(kind)))
    }

    /// `add_callees` says what an instruction may call.
    pub fn new(module: &Module, add_callees: impl Fn(&InstKind, &mut Vec<FuncId>)) -> CallGraph {
        let mut callees = SecondaryMap::<FuncId, Vec<FuncId>>::new();
        for (id, function) in &module.functions {
            if let Some(body) = &function.body {
                walk(&body.block, &mut |inst| add_callees(&inst.kind, &mut callees[id]));
            }
        }
        CallGraph::of_callees(module.functions.len(), &callees)
    }

    pub fn of_callees(count: usize, callees: &SecondaryMap<FuncId, Vec<FuncId>>) -> CallGraph {
        let mut graph =
            CallGraph { layers: vec![], recursive: EntitySet::new(), mutual: EntitySet::new() };
        let mut layer_of = SecondaryMap::<FuncId, Option<usize>>::new();
        for cycle in cycles(count, callees) {
            let called = cycle.iter().flat_map(|&member| &callees[member]);
            let layer =
                called.filter_map(|&callee| layer_of[callee]).max().map_or(0, |below| below + 1);
            graph.layers.resize(graph.layers.len().max(layer + 1), vec![]);
            for &member in &cycle {
                layer_of[member] = Some(layer);
                graph.layers[layer].push(member);
                if cycle.len() > 1 {
                    graph.mutual.insert(member);
                }
                if cycle.len() > 1 || callees[member].contains(&member) {
                    graph.recursive.insert(member);
                }
            }
        }
        graph
    }
}

/// The strongly connected components, callees first, by Tarjan's algorithm.
fn cycles(count: usize, callees: &SecondaryMap<FuncId, Vec<FuncId>>) -> Vec<Vec<FuncId>> {
    const FINISHED: usize = usize::MAX;
    // The lowest place on `open` that each function is known to reach.
    let mut lowest = SecondaryMap::<FuncId, Option<usize>>::new();
    let (mut cycles, mut open) = (vec![], vec![]);
    for root in (0..count as u32).map(FuncId::from_u32) {
        let mut path = vec![];
        let mut next = Some(root).filter(|&root| lowest[root].is_none());
        loop {
            if let Some(function) = next.take() {
                lowest[function] = Some(open.len());
                path.push((function, open.len(), 0));
                open.push(function);
            }
            let Some((function, place, seen)) = path.last_mut() else { break };
            match callees[*function].get(*seen) {
                Some(&callee) if lowest[callee].is_none() => next = Some(callee),
                Some(&callee) => {
                    lowest[*function] = lowest[*function].min(lowest[callee]);
                    *seen += 1;
                }
                None => {
                    if lowest[*function] == Some(*place) {
                        let cycle = open.split_off(*place);
                        cycle.iter().for_each(|&member| lowest[member] = Some(FINISHED));
                        cycles.push(cycle);
                    }
                    path.pop();
                }
            }
        }
    }
    cycles
}
