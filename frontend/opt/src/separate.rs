//! The passes for a module that defines one function, in two halves. What the first half leaves can
//! be inlined into other such modules.

use crate::call_graph::CallGraph;
use crate::inline::{Eagerness, inline_calls};
use crate::pipeline::{Options, Pass, passes};
use cranelift_entity::{EntityRef, SecondaryMap};
use tine_ir::{BinaryOp, FuncId, InstKind, Module, Op, walk};

/// Of a function that is inlined. Twice as much makes builds slower, and the benchmarks no faster.
const MOST_WEIGHT: usize = 20;
/// What the second half, or Cranelift, adds to a division of integers.
const DIVISION_WEIGHT: usize = 4;

pub struct Halves {
    options: Options,
    passes: Vec<Pass>,
    /// How many are in the first half.
    first: usize,
}

/// Functions, by their positions, in an order that puts callees first.
pub struct Order {
    /// None calls a later one, or one beside it unless both are recursive.
    pub layers: Vec<Vec<usize>>,
    pub is_recursive: Vec<bool>,
}

impl Halves {
    pub fn new(options: Options) -> Halves {
        let passes = passes(&options);
        let first = passes.iter().position(|pass| pass.name == "simplify").map_or(0, |at| at + 1);
        Halves { options, passes, first }
    }

    /// `lent` have bodies that have been through this already. They are inlined, and taken away.
    pub fn simplify(&self, module: &mut Module, root: &str, lent: &[FuncId]) {
        for id in module.functions.keys().filter(|id| !lent.is_empty() && !lent.contains(id)) {
            let function = &mut module.functions[id];
            if let Some(mut body) = function.body.take_if(|_| !function.attributes.naked) {
                inline_calls(module, &mut body, |callee| lent.contains(&callee));
                module.functions[id].body = Some(body);
            }
        }
        lent.iter().for_each(|&id| module.functions[id].body = None);
        self.run(&self.passes[..self.first], module, root);
    }

    /// Of a function that isn't recursive, after [`Halves::simplify`].
    pub fn is_worth_inlining(&self, module: &Module, function: FuncId) -> bool {
        let (function, mut extra) = (&module.functions[function], 0);
        let Some(body) = &function.body else { return false };
        walk(&body.block, &mut |inst| {
            if let InstKind::Let(value, Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..)) = inst.kind
                && !body.values[value].is_float()
            {
                extra += DIVISION_WEIGHT;
            }
        });
        Eagerness::UpTo(MOST_WEIGHT.saturating_sub(extra)).wants(module, function)
    }

    pub fn finish(&self, module: &mut Module, root: &str) {
        self.run(&self.passes[self.first..], module, root);
    }

    fn run(&self, passes: &[Pass], module: &mut Module, root: &str) {
        passes.iter().for_each(|pass| (pass.run)(module, &[root], &self.options));
    }
}

impl Order {
    pub fn new<C: Iterator<Item = usize>>(count: usize, callees: impl Fn(usize) -> C) -> Order {
        let mut all = SecondaryMap::with_capacity(count);
        (0..count).for_each(|it| all[FuncId::new(it)] = callees(it).map(FuncId::new).collect());
        let graph = CallGraph::of_callees(count, &all);
        let positions = |layer: Vec<FuncId>| layer.into_iter().map(FuncId::index).collect();
        Order {
            is_recursive: (0..count).map(|it| graph.recursive.contains(FuncId::new(it))).collect(),
            layers: graph.layers.into_iter().map(positions).collect(),
        }
    }
}
