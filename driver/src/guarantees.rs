//! Words the guarantee analysis's findings as errors, each with its call chain.

use tine_check::Program;
use tine_diagnostic::{Code, Diagnostic, Location, Span};
use tine_ir::{FuncId, Module, Reason, Site};
use tine_opt::{Guarantee, Offence, Violation};

pub fn check(program: &Program, module: &Module) -> Vec<Diagnostic> {
    let wording = Wording { program, module };
    tine_opt::check_guarantees(module)
        .iter()
        .map(|violation| wording.diagnostic(violation))
        .collect()
}

struct Wording<'a> {
    program: &'a Program,
    module: &'a Module,
}

impl Wording<'_> {
    fn definition(&self, site: Site) -> Option<tine_check::def::DefId> {
        self.program.find(self.module.definitions.get_index(site.definition as usize)?)
    }

    /// `None` inside `std`, whose lines tell the user little.
    fn users_place(&self, site: Site) -> Option<Location> {
        let def = self.definition(site).filter(|&def| !self.program.is_std(def))?;
        Some(self.program.locate(def, Span { start: site.token, end: site.token + 1 }))
    }

    /// Leaves out the user's module, and the adapters that lowering makes.
    fn name(&self, function: FuncId) -> Option<&str> {
        let def = self.definition(self.module.functions[function].site)?;
        Some(if self.program.is_std(def) { self.program.path(def) } else { self.program.name(def) })
    }

    fn diagnostic(&self, violation: &Violation) -> Diagnostic {
        let Violation { guarantee, asked_at, chain, offence, site } = violation;
        let asker = self.definition(*asked_at);
        let name = asker.map_or("this function", |def| self.program.name(def));
        let (code, promise) = match guarantee {
            Guarantee::NoHeap => (Code::MayAllocate, "`@no_heap`"),
            Guarantee::NoDiv => (Code::MayDiverge, "`@no_div`"),
            Guarantee::NoTrap => (Code::MayTrap, "`@no_trap`"),
            Guarantee::Kernel => (Code::BeyondKernelLimits, "a kernel"),
        };
        let does = match offence {
            Offence::Allocates => "may allocate".into(),
            Offence::UnboundedLoop => "has a loop that may never end".into(),
            Offence::Recursion => "may recurse without bound".into(),
            Offence::IndirectCall => "calls a function that is chosen at run time".into(),
            Offence::ForeignCall(Some(name)) => format!("calls the C function `{name}`"),
            Offence::ForeignCall(None) => "calls through a C function pointer".into(),
            Offence::MayTrap(reason) => {
                let (kind, detail) = reason.text();
                format!(
                    "may trap with `{}`",
                    format!("{kind}{detail}").trim_end_matches([':', ' '])
                )
            }
        };

        // The error stands in the definition that made the promise, and the notes lead on from there.
        let first = self.users_place(chain.first().map_or(*site, |call| call.site));
        let at = first.or_else(|| asker.map(|def| self.program.locate_name(def)));
        let at = at.unwrap_or(Location { module: "main".into(), bytes: 0..0 });
        let mut diagnostic =
            Diagnostic::new(code, format!("`{name}` is {promise}, but it {does}"), at.clone());
        if !chain.is_empty() {
            let names = chain.iter().filter_map(|call| self.name(call.callee));
            let names: Vec<_> =
                [name].into_iter().chain(names).map(|it| format!("`{it}`")).collect();
            let ending = if *offence == Offence::Recursion { ", which is recursive" } else { "" };
            diagnostic =
                diagnostic.note(format!("the calls are {}{ending}", names.join(" -> ")), None);
        }
        if chain.iter().any(|call| call.is_indirect) {
            let why = "a call through `dyn` or a `Proc` may reach any function with its signature";
            diagnostic = diagnostic.note(why, None);
        }
        let sites = chain.iter().map(|call| call.site).chain([*site]);
        if let Some(last) =
            sites.rev().find_map(|site| self.users_place(site)).filter(|last| *last != at)
        {
            diagnostic = diagnostic.note("it comes from here", Some(last));
        }
        diagnostic.hint(hint(offence))
    }
}

fn hint(offence: &Offence) -> &'static str {
    match offence {
        Offence::Allocates => "use an array, or a slice that the caller passes in",
        Offence::UnboundedLoop => {
            "use `for` over a range that is long enough, and `break` out of it"
        }
        Offence::Recursion => "write it as a `for` loop, with an array for any pending work",
        Offence::IndirectCall => "use a generic parameter or a block in place of `dyn` or `Proc`",
        Offence::ForeignCall(_) => {
            "nothing is known of what C code does, so make the call outside this function"
        }
        Offence::MayTrap(Reason::Overflow) => {
            "use `+%` or `saturating_add` and their kin, compute in a wider type, or bound the operands with `pre`"
        }
        Offence::MayTrap(Reason::Bounds) => {
            "test the index with `if` or `pre`, mask it, or use `get`"
        }
        Offence::MayTrap(Reason::Conversion) => {
            "`clamp` the value first, or use `wrap_` or `try_` in place of `to_`"
        }
        Offence::MayTrap(_) => "rule it out with an `if`, a `pre` or a refinement",
    }
}
