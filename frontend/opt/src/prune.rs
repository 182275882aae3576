//! Removes the functions and globals that nothing reaches, and renumbers the rest.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;
use tine_ir::{
    AsmOperand, Callee, Constant, FuncId, Function, InstKind, Linkage, Module, Op, Root, Runtime,
    Symbol, walk_mut,
};

/// Keeps what is exported, handles an interrupt, is named in `roots` or is in [`Module::runtime`].
pub(crate) fn prune(module: &mut Module, roots: &[&str]) {
    let roots: FxHashSet<&str> = roots.iter().copied().collect();
    let is_root =
        |name: &str, linkage: &Linkage| *linkage == Linkage::Exported || roots.contains(name);
    let mut pending = vec![];
    for (id, function) in &module.functions {
        if is_root(&function.name, &function.linkage) || function.attributes.interrupt.is_some() {
            pending.push(Symbol::Function(id));
        }
    }
    for (id, global) in &module.globals {
        if is_root(&global.name, &global.linkage) {
            pending.push(Symbol::Global(id));
        }
    }
    let Runtime { trap, allocate, free } = module.runtime;
    pending.extend([trap, allocate, free].into_iter().flatten().map(Symbol::Function));

    let mut reached = FxHashSet::default();
    while let Some(symbol) = pending.pop() {
        if reached.insert(symbol) {
            each_symbol(module, symbol, &mut |symbol| pending.push(*symbol));
        }
    }
    if reached.len() == module.functions.len() + module.globals.len() {
        return;
    }

    let functions = retain(&mut module.functions, |id| reached.contains(&Symbol::Function(id)));
    let globals = retain(&mut module.globals, |id| reached.contains(&Symbol::Global(id)));
    let function = |id: FuncId| functions[id].expect("a reached function is kept");
    let mut renumber = |symbol: &mut Symbol| match symbol {
        Symbol::Function(id) => *id = function(*id),
        Symbol::Global(id) => *id = globals[*id].expect("a reached global is kept"),
    };
    let kept = module.functions.keys().map(Symbol::Function);
    for symbol in kept.chain(module.globals.keys().map(Symbol::Global)) {
        each_symbol(module, symbol, &mut renumber);
    }
    let [trap, allocate, free] = [trap, allocate, free].map(|id| id.map(function));
    module.runtime = Runtime { trap, allocate, free };
}

fn retain<K: EntityRef, V>(
    items: &mut PrimaryMap<K, V>,
    keep: impl Fn(K) -> bool,
) -> SecondaryMap<K, Option<K>> {
    let mut renumbered = SecondaryMap::new();
    for (id, item) in std::mem::take(items) {
        if keep(id) {
            renumbered[id] = Some(items.push(item));
        }
    }
    renumbered
}

fn each_symbol(module: &mut Module, owner: Symbol, visit: &mut dyn FnMut(&mut Symbol)) {
    match owner {
        Symbol::Function(id) => in_function(&mut module.functions[id], visit),
        Symbol::Global(id) => {
            if let Some(constant) = &mut module.globals[id].value {
                in_constant(constant, visit);
            }
        }
    }
}

fn in_constant(constant: &mut Constant, visit: &mut dyn FnMut(&mut Symbol)) {
    match constant {
        Constant::Aggregate(parts) => parts.iter_mut().for_each(|part| in_constant(part, visit)),
        Constant::Member(_, member) => in_constant(member, visit),
        Constant::Address(symbol) => visit(symbol),
        Constant::Zero | Constant::Scalar(_) | Constant::Bytes(_) => {}
    }
}

fn in_function(function: &mut Function, visit: &mut dyn FnMut(&mut Symbol)) {
    fn as_symbol(id: &mut FuncId, visit: &mut dyn FnMut(&mut Symbol)) {
        let mut symbol = Symbol::Function(*id);
        visit(&mut symbol);
        if let Symbol::Function(new) = symbol {
            *id = new;
        }
    }

    if let Some(kernel) = &mut function.attributes.kernel {
        as_symbol(&mut kernel.prepare, visit);
    }
    let Some(body) = &mut function.body else { return };
    walk_mut(&mut body.block, &mut |inst| {
        inst.kind.each_place_mut(|place| {
            if let Root::Global(id) = &mut place.root {
                let mut symbol = Symbol::Global(*id);
                visit(&mut symbol);
                if let Symbol::Global(new) = symbol {
                    *id = new;
                }
            }
        });
        match &mut inst.kind {
            InstKind::Let(_, Op::Function(id))
            | InstKind::Call { callee: Callee::Direct(id), .. }
            | InstKind::Launch { kernel: id, .. } => as_symbol(id, visit),
            InstKind::Asm(asm) => {
                for operand in &mut asm.operands {
                    if let AsmOperand::Symbol(symbol) = operand {
                        visit(symbol);
                    }
                }
            }
            _ => {}
        }
    });
}
