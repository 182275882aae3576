//! Joins a program to the runtime in `std/gpu/hosted`, which runs its launches on GPUs and on all
//! of the CPU's cores. `std/gpu/hosted/kernel.tine` declares the records that are made here.

mod description;
mod entry;
mod returning;
mod settle;

pub use description::{Code, Codes};

use crate::edit::{each_body, replace};
use crate::trap_returns::Trap;
use indexmap::{IndexMap, IndexSet};
use tine_ir::{
    Builder, Callee, FuncId, InstKind, Linkage, Module, Op, Place, Reason, Site, Type, walk,
};

const LAUNCH: &str = "std.gpu.hosted.launch.run";
const SETTLE: &str = "std.gpu.hosted.runtime.settle";

// The runtime declares these two, and they are defined here.
const RAISE: &str = "tine_gpu_raise";
const POLICY: &str = "tine_gpu_policy";

/// What the build decides for the runtime.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// Falling back to the CPU gives no warning.
    pub quiet: bool,
    /// Falling back to the CPU is an error.
    pub strict: bool,
    /// Each launch is waited for, and an error is a trap.
    pub library: bool,
    /// No GPU will be asked for, so the code that drives them is left out.
    pub cpu_only: bool,
}

/// The kernels that [`attach`] needs code for. None, in a module without the runtime.
pub fn launched(module: &Module) -> Vec<FuncId> {
    let mut kernels = IndexSet::<FuncId>::new();
    if module.function_named(LAUNCH).is_some() {
        for body in module.functions.values().filter_map(|function| function.body.as_ref()) {
            walk(&body.block, &mut |inst| {
                if let InstKind::Launch { kernel, .. } = inst.kind {
                    kernels.insert(kernel);
                }
            });
        }
    }
    kernels.into_iter().collect()
}

/// Turns each launch of these kernels into a call of the runtime.
pub fn attach(module: &mut Module, kernels: Vec<(FuncId, Codes)>, policy: Policy) {
    if !kernels.is_empty() && !policy.library {
        settle::insert(module, module.function_named(SETTLE).expect("it comes with a launch"));
    }
    let mut traps = Traps::default();
    let mut copies = returning::Copies::default();
    let mut launchers = IndexMap::<FuncId, FuncId>::new();
    for (kernel, codes) in kernels {
        let run = module.function_named(LAUNCH).expect("`launched` has found it");
        let shape = entry::Shape::of(module, kernel);
        let on_cpu = shape.cpu_entry(module, &mut copies, &mut traps);
        let description = description::add(module, &shape, on_cpu, codes, &mut traps);
        launchers.insert(kernel, shape.launcher(module, description, run));
    }
    let is_attached = |kind: &InstKind| match kind {
        InstKind::Launch { kernel, .. } => launchers.contains_key(kernel),
        _ => false,
    };
    if !launchers.is_empty() {
        each_body(module, |_, body| {
            replace(body, is_attached, |b, kind| {
                let InstKind::Launch { kernel, threads, mut args } = kind else { return };
                args.extend(threads);
                args.push(b.op(Type::SITE, Op::Site(b.site)));
                let callee = Callee::Direct(launchers[&kernel]);
                b.push(InstKind::Call { result: None, callee, args });
            });
        });
    }
    define(module, POLICY, |b, _| {
        let bits = [policy.quiet, policy.strict, policy.library, policy.cpu_only];
        let bits = b.int(Type::U32, (0..).zip(bits).map(|(at, bit)| i128::from(bit) << at).sum());
        b.push(InstKind::Return(Some(bits)));
    });
    define(module, RAISE, |b, module| traps.write_raise(b, module));
}

/// Gives a body to an `extern fn` of the runtime's, if the program has reached it.
fn define(module: &mut Module, name: &str, write: impl FnOnce(&mut Builder, &mut Module)) {
    let Some(id) = module.function_named(name) else { return };
    let mut b = Builder::new(&module.functions[id].signature);
    write(&mut b, module);
    let function = &mut module.functions[id];
    function.body = Some(b.finish());
    function.linkage = Linkage::Internal;
    function.signature.c_convention = false;
}

/// The fields of the runtime's `Failure`.
mod failure {
    pub const TRAP: u32 = 0;
    pub const TEXT: u32 = 1;
    pub const TEXT_LENGTH: u32 = 2;
    pub const SITE: u32 = 3;
}

/// The type of a `Failure`'s address.
fn failure_reference(module: &mut Module) -> Type {
    let fields = vec![Type::I64, module.types.run_reference(Type::U8), Type::U64, Type::SITE];
    let record = module.types.record("failure", fields);
    module.types.reference(record)
}

/// Every trap of every kernel, numbered from one.
#[derive(Default)]
struct Traps {
    all: Vec<Raised>,
}

#[derive(PartialEq)]
enum Raised {
    /// A GPU's trap, whose number tells its place too.
    At(Reason, Site),
    /// The failure holds its site.
    Somewhere(Reason),
    /// The failure holds its text too.
    Panic,
}

impl Traps {
    /// Gives the number of the first. The rest follow it.
    fn add_run(&mut self, traps: Vec<Trap>) -> usize {
        let first = self.all.len() + 1;
        self.all.extend(traps.into_iter().map(|trap| Raised::At(trap.reason, trap.site)));
        first
    }

    fn number(&mut self, reason: &Reason) -> usize {
        let raised = match reason {
            Reason::PanicWith(..) => Raised::Panic,
            other => Raised::Somewhere(other.clone()),
        };
        1 + self.all.iter().position(|it| *it == raised).unwrap_or_else(|| {
            self.all.push(raised);
            self.all.len() - 1
        })
    }

    /// Traps as a failure says, so that it is reported as any other trap is.
    fn write_raise(self, b: &mut Builder, module: &mut Module) {
        let text = module.types.run_reference(Type::U8);
        let record = Place::behind(b.bit_cast(b.body.params[0], failure_reference(module)));
        let load = |b: &mut Builder, ty, field| b.op(ty, Op::Load(record.field(field)));
        let on = load(b, Type::I64, failure::TRAP);
        let mut cases = vec![];
        for (number, raised) in (1..).zip(self.all) {
            let case = b.block(|b| {
                let at = match raised {
                    Raised::At(_, site) => b.op(Type::SITE, Op::Site(site)),
                    _ => load(b, Type::SITE, failure::SITE),
                };
                let reason = match raised {
                    Raised::At(reason, _) | Raised::Somewhere(reason) => reason,
                    Raised::Panic => Reason::PanicWith(
                        load(b, text, failure::TEXT),
                        load(b, Type::U64, failure::TEXT_LENGTH),
                    ),
                };
                b.push(InstKind::Trap { reason, at });
            });
            cases.push((vec![number], case));
        }
        b.push(InstKind::Switch { on, cases, default: vec![] });
    }
}
