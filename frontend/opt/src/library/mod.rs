//! The passes for a library that C calls, whose traps unwind to the entry point and become a status.
//! They run before the optimiser, so that it sees every way out of a function.
//!
//! The `tine_library_` functions that they import are in `driver/src/export/runtime.c`.

mod returns;
mod stack;

pub(crate) use returns::return_traps;
pub(crate) use stack::check_stack;

use crate::edit::{each_body, replace};
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexSet;
use tine_ir::{
    Builder, Callee, FuncId, Function, InstKind, Linkage, Module, Op, Param, Signature, Site,
    Symbol, Type, Value, walk,
};

/// Replaces each site by its position in the table that it gives. The first is no place.
pub fn number_sites(module: &mut Module) -> Vec<Site> {
    let mut sites = IndexSet::from([Site::NONE]);
    let word = module.types.word();
    each_body(module, |_, body| {
        let wanted = |kind: &InstKind| matches!(kind, InstKind::Let(_, Op::Site(_)));
        replace(body, wanted, |b, kind| {
            let InstKind::Let(value, Op::Site(site)) = kind else { return };
            let position = b.int(word, sites.insert_full(site).0 as i128);
            b.push(InstKind::Let(value, Op::BitCast(position)));
        });
    });
    sites.into_iter().collect()
}

fn import(module: &mut Module, name: &str, params: &[Type], result: Option<Type>) -> FuncId {
    let params = params.iter().copied().map(Param::plain).collect();
    let signature = Signature { params, result, c_convention: true, fixed_params: None };
    let mut function = Function::new(format!("tine_library_{name}"), signature);
    function.linkage = Linkage::Imported { library: None };
    function.attributes.library = true;
    module.functions.push(function)
}

fn call(b: &mut Builder, callee: FuncId, args: Vec<Value>, result: Option<Type>) -> Option<Value> {
    let result = result.map(|ty| b.body.values.push(ty));
    b.push(InstKind::Call { result, callee: Callee::Direct(callee), args });
    result
}

fn named(module: &Module, names: &[&str]) -> EntitySet<FuncId> {
    let mut found = EntitySet::new();
    for (id, _) in module.functions.iter().filter(|(_, it)| names.contains(&it.name.as_str())) {
        found.insert(id);
    }
    found
}

fn follows_c(module: &Module, callee: &Callee) -> bool {
    match callee {
        Callee::Direct(id) => module.functions[*id].signature.c_convention,
        Callee::Indirect(_, signature) => signature.c_convention,
    }
}

/// The functions that Tine's own convention may call through a pointer.
fn addressed(module: &Module) -> Vec<FuncId> {
    let mut found = vec![];
    for body in module.functions.values().filter_map(|function| function.body.as_ref()) {
        walk(&body.block, &mut |inst| {
            if let InstKind::Let(_, Op::Function(id)) = inst.kind {
                found.push(id);
            }
        });
    }
    for value in module.globals.values().filter_map(|global| global.value.as_ref()) {
        value.each_symbol(&mut |symbol| {
            if let Symbol::Function(id) = symbol {
                found.push(id);
            }
        });
    }
    found.retain(|&id| !module.functions[id].signature.c_convention);
    found
}

/// The `seeds`, the functions with a `wanted` instruction, and whatever leads to one of those by
/// direct calls in Tine's own convention.
fn with_callers(
    module: &Module,
    mut seeds: Vec<FuncId>,
    wanted: impl Fn(&InstKind) -> bool,
) -> EntitySet<FuncId> {
    let mut callers = SecondaryMap::<FuncId, Vec<FuncId>>::new();
    for (id, function) in &module.functions {
        let Some(body) = &function.body else { continue };
        walk(&body.block, &mut |inst| match &inst.kind {
            kind if wanted(kind) => seeds.push(id),
            InstKind::Call { callee: callee @ Callee::Direct(target), .. }
                if !follows_c(module, callee) =>
            {
                callers[*target].push(id);
            }
            _ => {}
        });
    }
    let mut found = EntitySet::new();
    while let Some(id) = seeds.pop() {
        if found.insert(id) {
            seeds.extend(&callers[id]);
        }
    }
    found
}

fn is_indirect_call(kind: &InstKind) -> bool {
    matches!(kind, InstKind::Call { callee: Callee::Indirect(_, it), .. } if !it.c_convention)
}
