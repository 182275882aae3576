//! Checks the stack before calls, for a back end that has neither a guard page nor a say in how
//! large frames are.
//!
//! Only a call that could go far is checked: one that may recurse, and one whose frames are large.
//! The check is the caller's, since a large frame is past the end before its first instruction.

use crate::call_graph::{CallGraph, direct_callee};
use crate::edit::replace;
use cranelift_entity::{EntitySet, SecondaryMap};
use tine_ir::{
    BinaryOp, Callee, Comparison, FuncId, Global, InstKind, Linkage, Module, Op, Place, Symbol,
    walk,
};

/// What may be used with no check.
const UNCHECKED: u64 = 32 << 10;
/// Kept free, for that, for the C library, and for frames that are larger than they seem.
const RESERVE: u64 = 192 << 10;
/// A frame this large is never merged with its caller's.
const LARGE_FRAME: u64 = 2 << 10;

/// `end` names an imported word that holds the stack's lowest address, and `overflow` never returns.
/// Code that runs on another stack is never near that address, and goes unchecked.
pub fn check_calls(module: &mut Module, end: &str, overflow: FuncId) {
    let (graph, word) = (CallGraph::of_direct_calls(module), module.types.word());
    // How far each function may go before its next check.
    let mut reach = SecondaryMap::<FuncId, u64>::new();
    let mut checked = graph.recursive.clone();
    let mut addressed = EntitySet::<FuncId>::new();
    for &id in graph.layers.iter().flatten() {
        let Some(body) = &module.functions[id].body else { continue };
        let sizes = body.locals.values().map(|local| module.types.size(local.ty));
        let (locals, mut deepest) = (sizes.fold(0, u64::saturating_add), 0);
        walk(&body.block, &mut |inst| match (&inst.kind, direct_callee(&inst.kind)) {
            (_, Some(callee)) if !checked.contains(callee) => deepest = deepest.max(reach[callee]),
            (&InstKind::Let(_, Op::Function(function)), _) => _ = addressed.insert(function),
            _ => {}
        });
        reach[id] = locals.saturating_add(deepest + 4 * body.values.len() as u64 + 64);
        if reach[id] > UNCHECKED && id != overflow {
            checked.insert(id);
        }
        module.functions[id].attributes.no_inline |= locals > LARGE_FRAME;
    }
    for value in module.globals.values().filter_map(|global| global.value.as_ref()) {
        value.each_symbol(&mut |symbol| {
            if let Symbol::Function(function) = symbol {
                addressed.insert(function);
            }
        });
    }
    let unknown = addressed.iter().map(|function| reach[function]).max();
    let is_foreign = |id: FuncId| {
        module.functions[id].body.is_none() && !module.functions[id].attributes.library
    };
    let foreign: Vec<FuncId> = module.functions.keys().filter(|&id| is_foreign(id)).collect();
    let need = |kind: &InstKind| match *kind {
        // C may call back.
        InstKind::Call { callee: Callee::Direct(callee), .. } if foreign.contains(&callee) => {
            unknown
        }
        InstKind::Call { callee: Callee::Direct(callee), .. } => {
            checked.contains(callee).then(|| reach[callee])
        }
        InstKind::Call { .. } => unknown,
        _ => None,
    };

    let end = module.globals.push(Global {
        name: end.into(),
        linkage: Linkage::Imported { library: None },
        ty: word,
        mutable: true,
        value: None,
        section: None,
        align: module.types.align(word),
    });
    for body in module.functions.values_mut().filter_map(|function| function.body.as_mut()) {
        replace(
            body,
            |kind| need(kind).is_some(),
            |b, call| {
                let (here, end) =
                    (b.op(word, Op::StackPointer), b.op(word, Op::Load(Place::global(end))));
                let left = b.binary(BinaryOp::WrapSub, here, end);
                let needed = need(&call).unwrap_or(0).saturating_add(RESERVE);
                let condition = b.compare_with(Comparison::Lt, left, needed.into());
                let then = b.block(|b| {
                    b.push(InstKind::Call {
                        result: None,
                        callee: Callee::Direct(overflow),
                        args: vec![],
                    });
                    b.push(InstKind::Unreachable);
                });
                b.push(InstKind::If { condition, then, otherwise: vec![] });
                b.push(call);
            },
        );
    }
}
