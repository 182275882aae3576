//! Has queued launches finish before anything that the outside world could see.

use crate::edit::replace;
use rustc_hash::FxHashSet;
use tine_ir::{Builder, Callee, FuncId, InstKind, Module, Op, Site, Type};

const RUNTIME: &str = "std.gpu.";

/// Their system calls show nothing.
const UNSEEN: [&str; 2] = ["std.platform.take_memory", "std.platform.return_memory"];

/// What they do is seen, though they may make no system call of their own.
const SEEN: [&str; 2] = ["std.platform.write_out", "std.platform.exit"];

pub(super) fn insert(module: &mut Module, settle: FuncId) {
    let foreign = module.functions.iter().filter(|(_, function)| function.body.is_none());
    let foreign: FxHashSet<FuncId> = foreign.map(|(id, _)| id).collect();
    let call = |b: &mut Builder| {
        let args = vec![b.op(Type::SITE, Op::Site(Site::NONE))];
        b.push(InstKind::Call { result: None, callee: Callee::Direct(settle), args });
    };
    for (id, function) in &mut module.functions {
        let name = function.name.as_str();
        let Some(body) = &mut function.body else { continue };
        if name.starts_with(RUNTIME) || UNSEEN.contains(&name) || function.attributes.naked {
            continue;
        }
        let is_seen = |kind: &InstKind| match kind {
            InstKind::Call { callee: Callee::Direct(callee), .. } => foreign.contains(callee),
            InstKind::Call { callee: Callee::Indirect(_, signature), .. } => signature.c_convention,
            InstKind::Return(_) => function.signature.c_convention,
            InstKind::Let(_, op) => matches!(op, Op::SystemCall(_) | Op::VolatileLoad(_)),
            _ => matches!(kind, InstKind::Asm(_) | InstKind::VolatileStore { .. }),
        };
        replace(body, is_seen, |b, kind| {
            call(b);
            b.push(kind);
        });
        if SEEN.contains(&name) || module.runtime.trap == Some(id) {
            let (mut b, block) = Builder::rewrite(std::mem::take(body));
            call(&mut b);
            b.append(block);
            *body = b.finish();
        }
    }
}
