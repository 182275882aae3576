//! Copies a function for the constants that a call gives to its loops.
//!
//! A back end would learn as much by inlining, but checks and the copies of loops make a function
//! look too large for that. And here the constants are known before checks are judged.

use crate::call_graph::direct_callee;
use crate::edit::{can_be_copied, size, walk_loops};
use crate::remarks::{self, Event};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tine_ir::{
    Builder, Callee, FuncId, Function, Inst, InstKind, Linkage, Module, Op, Place, Root, Type,
    Value, walk, walk_mut,
};

// These bound the growth of the code.
const MAX_SIZE: usize = 600;
const MAX_COPIES: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Constant {
    Integer(u64),
    Address(Place),
    /// The first elements of a table.
    Elements(Place),
}

/// For each parameter.
type Constants = Vec<Option<Constant>>;

/// The calls that give a function the same constants, each by its address.
#[derive(Default)]
struct Calls {
    addresses: Vec<usize>,
    some_repeat: bool,
}

fn address_of(inst: &Inst) -> usize {
    std::ptr::from_ref(inst).addr()
}

/// Which parameters a function's loops use, if it may be copied and they use any.
fn used_in_loops(function: &Function) -> Option<Vec<bool>> {
    let (body, attributes) = (function.body.as_ref()?, &function.attributes);
    let is_plain = *attributes == Default::default()
        && !function.signature.c_convention
        && size(&body.block) <= MAX_SIZE
        && can_be_copied(&body.block);
    let mut used = FxHashSet::default();
    walk_loops(is_plain.then_some(&body.block)?, false, &mut |inst, in_loop| {
        inst.kind.each_operand(|&value| used.extend(in_loop.then_some(value)));
    });
    let used: Vec<_> = body.params.iter().map(|param| used.contains(param)).collect();
    used.contains(&true).then_some(used)
}

pub(crate) fn specialise(module: &mut Module) {
    let candidates: FxHashMap<_, _> =
        module.functions.iter().filter_map(|(id, it)| Some((id, used_in_loops(it)?))).collect();
    let mut redirected = FxHashMap::default();
    let mut copies = vec![];
    for (callee, groups) in gather_calls(module, &candidates) {
        let (count, first) = (groups.len(), copies.len());
        for (constants, calls) in groups {
            // The only copy takes the function's place, and any other must be worth its size.
            let is_wanted = count == 1 || calls.some_repeat && count <= MAX_COPIES;
            if is_wanted && constants.iter().any(Option::is_some) {
                let copy = FuncId::from_u32((module.functions.len() + copies.len()) as u32);
                redirected.extend(calls.addresses.into_iter().map(|address| (address, copy)));
                copies.push((callee, copies.len() - first + 1, constants));
            }
        }
    }
    if copies.is_empty() {
        return;
    }
    for id in module.functions.keys() {
        let Some(mut body) = module.functions[id].body.take() else { continue };
        walk_mut(&mut body.block, &mut |inst| {
            if let Some(&copy) = redirected.get(&address_of(inst))
                && let InstKind::Call { callee: Callee::Direct(callee), .. } = &mut inst.kind
            {
                let callee = module.functions[std::mem::replace(callee, copy)].site;
                remarks::note(&module.functions[id], inst.site, || Event::Specialised { callee });
            }
        });
        module.functions[id].body = Some(body);
    }
    for (original, number, constants) in copies {
        let copy = given(&module.functions[original], number, constants, module.types.word());
        module.functions.push(copy);
    }
}

type Groups = IndexMap<Constants, Calls, FxBuildHasher>;

fn gather_calls(
    module: &Module,
    candidates: &FxHashMap<FuncId, Vec<bool>>,
) -> IndexMap<FuncId, Groups, FxBuildHasher> {
    let mut found = IndexMap::<_, Groups, _>::default();
    let is_table = |place: &Place| {
        place.path.is_empty()
            && matches!(place.root, Root::Global(id) if !module.globals[id].mutable)
    };
    for body in module.functions.values().filter_map(|function| function.body.as_ref()) {
        let mut constants = FxHashMap::<Value, Constant>::default();
        walk(&body.block, &mut |inst| {
            let InstKind::Let(value, ref op) = inst.kind else { return };
            let constant = match op {
                Op::Const(bits) if body.values[value].range().is_some() => Constant::Integer(*bits),
                Op::Address(place) if is_table(place) => Constant::Address(place.clone()),
                Op::Elements(place, first)
                    if is_table(place) && constants.get(first) == Some(&Constant::Integer(0)) =>
                {
                    Constant::Elements(place.clone())
                }
                _ => return,
            };
            constants.insert(value, constant);
        });
        walk_loops(&body.block, false, &mut |inst, in_loop| {
            if let InstKind::Call { args, .. } = &inst.kind
                && let Some((&callee, used)) =
                    direct_callee(&inst.kind).and_then(|it| candidates.get_key_value(&it))
            {
                let constant = |(arg, &used)| constants.get(arg).filter(|_| used).cloned();
                let given = args.iter().zip(used).map(constant).collect();
                let calls = found.entry(callee).or_default().entry(given).or_default();
                calls.addresses.push(address_of(inst));
                calls.some_repeat |= in_loop;
            }
        });
    }
    found
}

/// The copy keeps its signature, and ignores the parameters that it knows.
fn given(original: &Function, number: usize, constants: Constants, word: Type) -> Function {
    let body = original.body.clone().expect("only a body is copied");
    let (mut b, block) = Builder::rewrite(body);
    b.site = original.site;
    for (index, constant) in constants.into_iter().enumerate() {
        let op = match constant {
            None => continue,
            Some(Constant::Integer(bits)) => Op::Const(bits),
            Some(Constant::Address(place)) => Op::Address(place),
            Some(Constant::Elements(place)) => Op::Elements(place, b.int(word, 0)),
        };
        let known = b.body.params[index];
        b.body.params[index] = b.body.values.push(b.type_of(known));
        b.push(InstKind::Let(known, op));
    }
    b.append(block);
    Function {
        name: format!("{}#given{number}", original.name),
        linkage: Linkage::Internal,
        signature: original.signature.clone(),
        attributes: original.attributes.clone(),
        site: original.site,
        body: Some(b.finish()),
    }
}
