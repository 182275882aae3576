//! Inlines into each function and simplifies it, callees first, so that they are weighed as they
//! will end up.

use crate::addresses::forward_addresses;
use crate::call_graph::CallGraph;
use crate::counts::{elide_counts, needs_counts};
use crate::dead_code::{remove_dead_code, renumber};
use crate::edit::contains;
use crate::fold::fold;
use crate::inline::{Eagerness, called_by_one_loop, inline_calls};
use crate::lists::{Loops, hoist_lists};
use crate::range::Effort;
use crate::remarks;
use crate::split::split_locals;
use cranelift_entity::EntitySet;
use rayon::prelude::*;
use tine_ir::{Body, FuncId, Function, Module};

/// With no `rounds`, it only inlines.
pub(crate) fn simplify(
    module: &mut Module,
    eagerness: Eagerness,
    rounds: u32,
    effort: Effort,
    hoisted: Option<Loops>,
) {
    let graph = CallGraph::of_direct_calls(module);
    let (mut inlined, mut only_calls) = (EntitySet::new(), EntitySet::new());
    let is_optimised = matches!(eagerness, Eagerness::ForSize | Eagerness::ForSpeed { .. });
    let called_once = if is_optimised { called_by_one_loop(module) } else { EntitySet::new() };
    let mut quiet = EntitySet::new();
    for layer in &graph.layers {
        let take = |&id: &_| {
            let function: &mut Function = &mut module.functions[id];
            Some((id, function.body.take_if(|_| !function.attributes.naked)?))
        };
        let mut bodies: Vec<_> = layer.iter().filter_map(take).collect();
        bodies.par_iter_mut().for_each(|(id, body)| {
            let _activity = tine_ir::Activity::begin("simplifying", &module.functions[*id].name);
            let is_inlined = |callee| inlined.contains(callee);
            let (function, is_only) = (&module.functions[*id], |it| only_calls.contains(it));
            remarks::note_inlining(module, function, &body.block, is_inlined, is_only);
            inline_calls(module, body, is_inlined);
            if let Some(loops) = hoisted {
                hoist_lists(module, function, body, loops);
            }
            (0..rounds).for_each(|_| simplify_body(module, function, body, effort));
            if is_optimised && elide_counts(module, function, body, &quiet) {
                simplify_body(module, function, body, effort);
            }
        });
        for (id, body) in bodies {
            let is_quiet = |callee| callee == id || quiet.contains(callee);
            if is_optimised && !contains(&body.block, |kind| needs_counts(kind, is_quiet)) {
                quiet.insert(id);
            }
            module.functions[id].body = Some(body);
            let function = &module.functions[id];
            if graph.recursive.contains(id) {
                if !graph.mutual.contains(id) && eagerness.wants_own_calls(module, id) {
                    module.functions[id].body = Some(with_own_calls_inlined(module, id, effort));
                }
            } else if eagerness.wants(module, function) {
                inlined.insert(id);
            } else if called_once.contains(id) && eagerness.wants_only_call(module, function) {
                inlined.insert(id);
                only_calls.insert(id);
            }
        }
    }
}

fn with_own_calls_inlined(module: &Module, id: FuncId, effort: Effort) -> Body {
    let function = &module.functions[id];
    let mut body = function.body.clone().expect("it calls itself");
    remarks::note_inlining(module, function, &body.block, |callee| callee == id, |_| false);
    inline_calls(module, &mut body, |callee| callee == id);
    remarks::muted(|| simplify_body(module, function, &mut body, effort));
    body
}

pub(crate) fn simplify_body(module: &Module, function: &Function, body: &mut Body, effort: Effort) {
    if forward_addresses(module, body) {
        remove_dead_code(body);
    }
    split_locals(module, body);
    fold(module, function, body, effort);
    remove_dead_code(body);
    renumber(body);
}
