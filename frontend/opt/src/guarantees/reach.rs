//! Looks through calls for what a guarantee rules out by its mere presence.

use super::{Call, Finding, Guarantee, Offence};
use crate::call_graph::CallGraph;
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeSet, VecDeque};
use tine_ir::{
    AsmOperand, Block, Callee, FuncId, InstKind, Module, Op, Signature, Symbol, Type, walk,
};

pub(super) struct Searcher<'a> {
    module: &'a Module,
    /// The functions whose address is taken.
    by_shape: FxHashMap<Shape, Vec<FuncId>>,
    recursive: EntitySet<FuncId>,
    /// What earlier searches have cleared.
    clean: FxHashSet<(Guarantee, FuncId)>,
}

/// A signature's parameters and result.
type Shape = (Vec<Type>, Option<Type>);

fn shape(signature: &Signature) -> Shape {
    (signature.params.iter().map(|param| param.ty).collect(), signature.result)
}

impl<'a> Searcher<'a> {
    pub fn new(module: &'a Module) -> Searcher<'a> {
        let mut taken = BTreeSet::new();
        let mut take = |symbol| {
            if let Symbol::Function(function) = symbol {
                taken.insert(function);
            }
        };
        module
            .globals
            .values()
            .flat_map(|global| &global.value)
            .for_each(|value| value.each_symbol(&mut take));
        for body in module.functions.values().flat_map(|function| &function.body) {
            walk(&body.block, &mut |inst| match &inst.kind {
                InstKind::Let(_, Op::Function(function)) => take(Symbol::Function(*function)),
                InstKind::Asm(asm) => asm.operands.iter().for_each(|operand| {
                    if let AsmOperand::Symbol(symbol) = operand {
                        take(*symbol);
                    }
                }),
                _ => {}
            });
        }
        let mut by_shape = FxHashMap::<Shape, Vec<FuncId>>::default();
        for function in taken {
            by_shape
                .entry(shape(&module.functions[function].signature))
                .or_default()
                .push(function);
        }
        let mut searcher =
            Searcher { module, by_shape, recursive: EntitySet::new(), clean: FxHashSet::default() };
        searcher.recursive =
            CallGraph::new(module, |kind, callees| callees.extend(searcher.callees(kind)))
                .recursive;
        searcher
    }

    /// The functions that an instruction may call.
    pub fn callees<'b>(&'b self, kind: &'b InstKind) -> &'b [FuncId] {
        match kind {
            InstKind::Call { callee: Callee::Direct(callee), .. }
            | InstKind::Launch { kernel: callee, .. } => std::slice::from_ref(callee),
            InstKind::Call { callee: Callee::Indirect(_, signature), .. } => {
                self.by_shape.get(&shape(signature)).map_or(&[], Vec::as_slice)
            }
            _ => &[],
        }
    }

    pub fn is_recursive(&self, function: FuncId) -> bool {
        self.recursive.contains(function)
    }

    fn offence(&self, guarantee: Guarantee, kind: &InstKind) -> Option<Offence> {
        match kind {
            InstKind::Let(_, Op::Allocate { .. }) if guarantee != Guarantee::NoDiv => {
                Some(Offence::Allocates)
            }
            InstKind::Loop { finite: false, .. } if guarantee == Guarantee::NoDiv => {
                Some(Offence::UnboundedLoop)
            }
            InstKind::Call { callee: Callee::Indirect(..), .. }
                if guarantee == Guarantee::Kernel =>
            {
                Some(Offence::IndirectCall)
            }
            InstKind::Call { callee: Callee::Indirect(_, signature), .. }
                if signature.c_convention =>
            {
                Some(Offence::ForeignCall(None))
            }
            _ => {
                let mut callees =
                    self.callees(kind).iter().map(|&callee| &self.module.functions[callee]);
                // A platform that is written over C answers for it, as for a system call.
                let foreign = callees.find(|it| it.body.is_none() && !it.attributes.library)?;
                Some(Offence::ForeignCall(Some(foreign.name.clone())))
            }
        }
    }

    /// Goes breadth first, so the chain is a shortest one.
    pub fn search(&mut self, guarantee: Guarantee, start: &Block) -> Option<Finding> {
        // How each function was first reached, and from which.
        let mut reached = FxHashMap::<FuncId, (Call, Option<FuncId>)>::default();
        let mut pending = VecDeque::from([(start, None)]);
        while let Some((block, within)) = pending.pop_front() {
            let mut found = None;
            walk(block, &mut |inst| {
                if found.is_some() {
                    return;
                }
                found =
                    self.offence(guarantee, &inst.kind).map(|offence| (offence, inst.site, within));
                for &callee in self.callees(&inst.kind) {
                    if found.is_some()
                        || self.clean.contains(&(guarantee, callee))
                        || reached.contains_key(&callee)
                    {
                        continue;
                    }
                    reached.insert(callee, (call(inst, callee), within));
                    if guarantee != Guarantee::NoHeap && self.is_recursive(callee) {
                        found = Some((Offence::Recursion, inst.site, Some(callee)));
                    }
                    pending.extend(
                        self.module.functions[callee]
                            .body
                            .iter()
                            .map(|body| (&body.block, Some(callee))),
                    );
                }
            });
            if let Some((offence, site, last)) = found {
                let links = std::iter::successors(last, |function| reached[function].1);
                let mut chain: Vec<Call> =
                    links.map(|function| reached[&function].0.clone()).collect();
                chain.reverse();
                return Some(Finding { chain, offence, site });
            }
        }
        self.clean.extend(reached.into_keys().map(|function| (guarantee, function)));
        None
    }
}

pub(super) fn call(inst: &tine_ir::Inst, callee: FuncId) -> Call {
    let is_indirect = matches!(inst.kind, InstKind::Call { callee: Callee::Indirect(..), .. });
    Call { site: inst.site, callee, is_indirect }
}
