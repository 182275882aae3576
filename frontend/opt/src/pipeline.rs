//! The list of passes for each destination.

use crate::inline::{self, Eagerness};
use crate::lists::Loops;
use crate::range::Effort;
use crate::{
    Expand, dead_code, divide, edit, expand, heap, launch, narrow, prune, share_stack, simplify,
    speculate, traps,
};
use tine_ir::{Module, Verified, VerifyError, verify};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// A back end that does little optimising of its own.
    QuickCpu,
    OptimisedCpu,
    /// Small functions are inlined; checks, traps and sites stay.
    Gpu,
    /// The roots are entry points, to which traps return. Sites stay.
    ExportedC,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub destination: Destination,
    /// Without it, only the passes that back ends need are run.
    pub optimise: bool,
    /// Leaves out the passes that trade size for speed.
    pub for_size: bool,
    /// The back end can run several passes of a loop at once.
    pub has_vectors: bool,
    pub atomic_counts: bool,
    /// Leaves checks and traps for [`crate::number_traps`].
    pub keep_traps: bool,
    /// In a library, about how many bytes of stack calls may use between two checks.
    pub unchecked_stack: u64,
    pub expand: Expand,
}

impl Options {
    pub fn new(destination: Destination) -> Options {
        Options {
            destination,
            optimise: true,
            for_size: false,
            has_vectors: true,
            atomic_counts: false,
            keep_traps: false,
            unchecked_stack: 4096,
            expand: Expand::default(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    /// Takes the names that must stay, besides the exported ones.
    pub run: fn(&mut Module, &[&str], &Options),
}

pub fn passes(options: &Options) -> Vec<Pass> {
    let (optimise, quick) = (options.optimise, options.destination == Destination::QuickCpu);
    let gpu = options.destination == Destination::Gpu;
    let cpu = matches!(options.destination, Destination::QuickCpu | Destination::OptimisedCpu);
    let exported = options.destination == Destination::ExportedC;
    let for_speed = optimise && !quick && !gpu && !options.for_size;
    let mut list = vec![];
    let mut add = |wanted: bool, name, run| list.extend(wanted.then_some(Pass { name, run }));

    add(true, "drop-guarantees", |module, _, _| edit::drop_guarantees(module));
    add(!gpu, "lower-launches", |module, _, _| launch::lower_launches(module));
    add(!gpu, "lower-combines", |module, _, _| crate::cooperate::lower_combines(module));
    add(exported, "check-stack", |module, roots, options| {
        crate::library::check_stack(module, roots, options.unchecked_stack);
    });
    add(exported, "return-traps", |module, roots, _| crate::library::return_traps(module, roots));
    add(for_speed, "specialise", |module, _, _| crate::specialise::specialise(module));
    add(optimise || gpu, "simplify", |module, roots, options| {
        let (eagerness, rounds, effort) = match options.destination {
            Destination::QuickCpu => (Eagerness::UpTo(inline::MODERATE), 1, Effort::Quick),
            Destination::OptimisedCpu | Destination::ExportedC if options.for_size => {
                (Eagerness::ForSize, 2, Effort::Thorough)
            }
            Destination::OptimisedCpu | Destination::ExportedC => {
                (Eagerness::ForSpeed { has_vectors: options.has_vectors }, 1, Effort::Thorough)
            }
            Destination::Gpu => {
                (Eagerness::ForGpu, if options.optimise { 2 } else { 0 }, Effort::Thorough)
            }
        };
        let hoisted = match options.destination {
            Destination::Gpu => None,
            _ if options.for_size => None,
            Destination::QuickCpu => Some(Loops::Changing),
            _ => Some(Loops::All),
        };
        prune::prune(module, roots);
        simplify::simplify(module, eagerness, rounds, effort, hoisted);
        prune::prune(module, roots);
    });
    add(optimise && (quick || gpu), "drop-assumptions", |module, _, _| {
        edit::each_body(module, |_, body| dead_code::drop_assumptions(body));
    });
    add(optimise && quick, "divide-by-constants", |module, _, _| {
        edit::each_body(module, |_, body| divide::divide_by_constants(body));
    });
    add(for_speed, "small-positions", |module, _, _| {
        if module.types.pointer_bytes() == 4 {
            crate::positions::copy_for_small_positions(module);
        }
    });
    add(for_speed, "hoist-checks", |module, _, options| {
        crate::hoist::hoist_checks(module, options.has_vectors);
    });
    add(for_speed, "speculate-checks", |module, _, _| speculate::speculate_checks(module));
    add(for_speed && cpu, "carry-stores", |module, _, _| crate::carry::carry_stores(module));
    add(for_speed && cpu, "keep-room", |module, _, _| crate::lists::room::keep_room(module));
    add(optimise && !gpu && !quick, "narrow", |module, _, _| {
        if module.types.pointer_bytes() == 4 {
            narrow::narrow(module);
        }
    });
    add(optimise && !gpu, "share-stack", |module, _, options| {
        share_stack::share_stack(
            module,
            if options.destination == Destination::QuickCpu { 1 } else { 64 },
        );
    });
    add(options.expand != Expand::default(), "expand", |module, _, options| {
        expand::expand(module, options.expand);
    });
    add(!gpu, "lower-counts", |module, _, options| {
        heap::lower_counts(module, options.atomic_counts)
    });
    add(cpu, "lower-allocation", |module, _, _| heap::lower_allocation(module));
    add(cpu && !options.keep_traps, "lower-traps", |module, _, _| traps::lower_traps(module));
    add(optimise, "remove-dead-code", |module, _, _| {
        edit::each_body(module, |_, body| dead_code::remove_dead_code(body));
    });
    add(true, "prune", |module, roots, _| prune::prune(module, roots));
    list
}

/// Runs the passes, showing `after_pass` each one's name and result. Functions and globals are
/// renumbered, so find them by name afterwards.
pub fn run(
    mut module: Module,
    roots: &[&str],
    options: &Options,
    after_pass: &mut dyn FnMut(&str, &Module),
) -> Result<Verified, VerifyError> {
    for pass in passes(options) {
        let _activity = tine_ir::Activity::begin("in the pass", pass.name);
        (pass.run)(&mut module, roots, options);
        after_pass(pass.name, &module);
    }
    verify(module)
}
