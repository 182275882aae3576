//! From kernels to the entry points that a GPU's back end translates.

mod addresses;
mod canary;
mod cells;
mod entry;
mod exits;
mod floats;
pub mod launch;
mod limits;
mod pointees;

pub use entry::{Argument, Interface};
pub use floats::{ROUTINES, uses_floats};

use crate::standalone::{self, Error};
use crate::trap_returns::{self, Trap};
use crate::{Destination, Expand, Options, edit, prune};
use tine_ir::{FuncId, InstKind, Module, Verified, verify};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Has addresses, free control flow and exact floats.
    Cuda,
    /// Has none of those. A module that [`uses_floats`] must hold the [`ROUTINES`].
    Vulkan,
}

pub struct Kernels {
    pub module: Verified,
    /// One for each kernel that was asked for.
    pub interfaces: Vec<Interface>,
    pub traps: Vec<Trap>,
}

/// Each kernel comes with the name that its entry points start with. `after_pass` is shown each
/// pass's name and result.
pub fn run(
    mut module: Module,
    kernels: &[(FuncId, &str)],
    platform: Platform,
    after_pass: &mut dyn FnMut(&str, &Module),
) -> Result<Kernels, Error> {
    let vulkan = platform == Platform::Vulkan;
    let roots: Vec<FuncId> =
        kernels.iter().flat_map(|&(id, _)| with_prepare(&module, id)).collect();
    standalone::detach(&mut module, &roots)?;
    roots.iter().try_for_each(|&root| limits::check_code(&module, root))?;

    let names: Vec<_> = kernels.iter().map(|&(id, _)| module.functions[id].name.clone()).collect();
    let kept: Vec<&str> =
        names.iter().map(String::as_str).chain(ROUTINES.iter().copied()).collect();
    let expand = Expand { overflows: vulkan, mul_high: vulkan, ..Expand::default() };
    let options = Options { expand, ..Options::new(Destination::Gpu) };
    let mut module = crate::run(module, &kept, &options, after_pass)?.into_module();
    remove_checks(&mut module, ROUTINES);

    let ids: Vec<_> = names.iter().filter_map(|name| module.function_named(name)).collect();
    let entries: Vec<FuncId> = ids.iter().flat_map(|&id| with_prepare(&module, id)).collect();
    entries.iter().try_for_each(|&entry| limits::check_memory(&module, entry))?;
    let traps = trap_returns::run(&mut module, &entries)?;
    after_pass("return-traps", &module);
    let build = |(&id, &(_, name))| entry::build(&mut module, id, name);
    let interfaces: Vec<Interface> = ids.iter().zip(kernels).map(build).collect();
    after_pass("entry-points", &module);

    let kept: Vec<&str> = interfaces.iter().map(|interface| interface.run.as_str()).collect();
    if vulkan {
        floats::run(&mut module)?;
        after_pass("exact-floats", &module);
        addresses::run(&mut module)?;
        after_pass("remove-addresses", &module);
        entries.iter().for_each(|&entry| canary::add(&mut module, entry));
        after_pass("add-canary", &module);
        edit::each_body(&mut module, |_, body| exits::run(body));
        after_pass("flag-exits", &module);
    }
    prune::prune(&mut module, &kept);
    Ok(Kernels { module: verify(module)?, interfaces, traps })
}

fn with_prepare(module: &Module, kernel: FuncId) -> [FuncId; 2] {
    [
        module.functions[kernel].attributes.kernel.as_ref().expect("roots are kernels").prepare,
        kernel,
    ]
}

/// The runtime's routines never trap.
fn remove_checks(module: &mut Module, routines: &[&str]) {
    let functions = module.functions.values_mut().filter(|it| routines.contains(&it.name.as_str()));
    for body in functions.filter_map(|function| function.body.as_mut()) {
        let traps =
            |kind: &InstKind| matches!(kind, InstKind::Check { .. } | InstKind::Trap { .. });
        edit::replace(body, traps, |b, kind| {
            if kind.is_terminator() {
                b.push(InstKind::Unreachable);
            }
        });
    }
}
