//! Names a place directly where it was named through its address, which inlining leaves behind.

use crate::edit::{contains, written_place};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use tine_ir::{Body, InstKind, Module, Op, Place, Root, Value, walk_mut};

/// Gives whether anything changed.
pub(crate) fn forward_addresses(module: &Module, body: &mut Body) -> bool {
    if !contains(&body.block, |kind| {
        matches!(kind, InstKind::Let(_, Op::Address(_) | Op::Elements(..)))
    }) {
        return false;
    }
    let mut zeros = EntitySet::<Value>::new();
    // With each place, whether the address is that of its elements, as a run.
    let mut targets = FxHashMap::<Value, (Place, bool)>::default();
    let mut changed = false;
    walk_mut(&mut body.block, &mut |inst| {
        let takes_elements = matches!(inst.kind, InstKind::Let(_, Op::Elements(..)));
        let mut is_written = written_place(&inst.kind).is_some();
        inst.kind.each_place_mut(|place| {
            // The written place comes first. Code that writes to a constant never runs, but stays valid.
            let is_written = std::mem::take(&mut is_written);
            if let Root::Deref(address) = place.root
                && let Some((target, is_run)) = targets.get(&address)
                && (!is_run || takes_elements || !place.path.is_empty())
                && !(is_written
                    && matches!(target.root, Root::Global(id) if !module.globals[id].mutable))
            {
                *place =
                    Place { root: target.root, path: [&target.path[..], &place.path].concat() };
                changed = true;
            }
        });
        match inst.kind {
            InstKind::Let(value, Op::Const(0)) => _ = zeros.insert(value),
            InstKind::Let(value, Op::Address(ref place)) => {
                _ = targets.insert(value, (place.clone(), false))
            }
            InstKind::Let(value, Op::Elements(ref place, start)) if zeros.contains(start) => {
                targets.insert(value, (place.clone(), true));
            }
            _ => {}
        }
    });
    changed
}
