//! Runs a host program, with this process's addresses and its system calls.

use crate::Counts;
use crate::arithmetic::Kind;
use crate::engine::{Engine, Host, Stop};
use crate::memory::Sizes;
use tine_ir::{Site, Verified};

const SIZES: Sizes =
    Sizes { code: 16 << 20, constants: 1 << 30, statics: 2 << 30, stack: 128 << 20, heap: 2 << 30 };
/// Kept apart for reporting a trap, which may be a stack overflow.
const TRAP_STACK: u64 = 1 << 20;
const CALLERS_SHOWN: usize = 8;

/// Where a site is in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteRecord {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The result's bits, a signed one's extended; zero if there is none.
    Returned(u64),
    /// The program asked Linux to end it with this status.
    Exited(i32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// In a module with no runtime to report it. The text is what follows `trap: `.
    Trapped(String, Site),
    /// The program broke a rule of the IR, or needs what the interpreter lacks.
    Stopped {
        why: String,
        /// The function that it was in, then its nearest callers.
        functions: Vec<String>,
    },
}

pub struct Machine<'a> {
    engine: Engine<'a>,
}

fn refusal(why: String) -> Error {
    Error::Stopped { why, functions: vec![] }
}

impl<'a> Machine<'a> {
    /// `sites` is asked only for the place of a trap.
    pub fn new(module: &'a Verified, sites: &'a dyn Fn(Site) -> SiteRecord) -> Result<Self, Error> {
        if module.types.pointer_bytes() != 8 || size_of::<usize>() != 8 {
            return Err(refusal("the interpreter runs only 64-bit programs".into()));
        }
        let host = Host { sites, process: std::process::id() };
        Ok(Machine { engine: Engine::new(module, &SIZES, Some(host)).map_err(refusal)? })
    }

    /// Replaces the first bytes of a global.
    pub fn set_global(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let Engine { module, memory, symbols, .. } = &mut self.engine;
        let len = bytes.len() as u64;
        let found = module.globals.iter().find(|(_, global)| global.name == name);
        let Some((id, _)) = found.filter(|(_, global)| module.types.size(global.ty) >= len) else {
            return Err(refusal(format!("there is no global `{name}` that holds {len} bytes")));
        };
        let address = symbols.global(module, memory, id).map_err(refusal)?;
        memory.unchecked(address, len).copy_from_slice(bytes);
        Ok(())
    }

    /// Runs a function to its end, after which any cell that no static owns is a leak.
    pub fn call(&mut self, name: &str, args: &[u64]) -> Result<Outcome, Error> {
        let module = self.engine.module;
        let takes_args = |&id: &_| module.functions[id].signature.params.len() == args.len();
        let Some(function) = module.function_named(name).filter(takes_args) else {
            return Err(refusal(format!(
                "there is no function `{name}` of {} parameters",
                args.len()
            )));
        };
        let params = module.functions[function].signature.params.iter();
        let args: Vec<u64> = params
            .zip(args)
            .map(|(param, &arg)| Kind::of(param.ty, &module.types).cut(arg))
            .collect();
        match self.engine.run(function, &args, self.engine.memory.stack.end - TRAP_STACK) {
            Ok(result) => self.check_leaks().map(|()| Outcome::Returned(result)),
            Err(Stop::Exit(status)) => {
                // The user's functions, if any are still running, own cells that they can't release.
                let mut running =
                    self.engine.frames.iter().map(|frame| &module.functions[frame.function]);
                if running.all(|it| it.attributes.library && it.name != self.trap_name()) {
                    self.check_leaks()?;
                }
                Ok(Outcome::Exited(status))
            }
            Err(stop) => match self.report_trap(stop) {
                Stop::Exit(status) => Ok(Outcome::Exited(status)),
                stop => Err(self.error(stop)),
            },
        }
    }

    pub fn counts(&self) -> Counts {
        self.engine.heap.counts
    }

    fn trap_name(&self) -> &str {
        let module = self.engine.module;
        module.runtime.trap.map_or("", |trap| &module.functions[trap].name)
    }

    /// Hands a trap to the program's own runtime, and gives what that stops with.
    fn report_trap(&mut self, stop: Stop) -> Stop {
        let engine = &mut self.engine;
        let (Stop::Trap { reason, detail, site }, Some(report)) =
            (&stop, engine.module.runtime.trap)
        else {
            return stop;
        };
        let mut run = || {
            let kind = engine.constant_text(reason.text().0)?;
            let detail = detail.map_or_else(|| engine.constant_text(reason.text().1), Ok)?;
            engine.resolve_site(*site)?;
            engine.run(report, &[&kind[..], &detail, &[*site]].concat(), engine.memory.stack.end)
        };
        run().err().unwrap_or_else(|| Stop::Error("the runtime came back from a trap".into()))
    }

    fn error(&self, stop: Stop) -> Error {
        let why = match stop {
            Stop::Trap { reason, detail, site } => {
                let text = self.engine.trap_text(&reason, detail);
                return Error::Trapped(text, self.engine.symbols.site_at(site));
            }
            Stop::Error(why) => why,
            Stop::Exit(_) | Stop::OutOfSteps => "the program ended early".into(),
        };
        let functions = self.engine.call_stack().take(CALLERS_SHOWN).map(String::from).collect();
        Error::Stopped { why, functions }
    }

    fn check_leaks(&mut self) -> Result<(), Error> {
        let Engine { module, memory, heap, symbols, .. } = &mut self.engine;
        let statics = memory.statics.start..memory.statics.start + symbols.statics_used;
        let leaked = heap.unreachable(memory, statics);
        let Some(first) = leaked.first() else { return Ok(()) };
        let bytes: u64 = leaked.iter().map(|cell| cell.size).sum();
        Err(Error::Stopped {
            why: format!(
                "a leak of {bytes} bytes in {} allocation(s), the first made",
                leaked.len()
            ),
            functions: vec![module.functions[first.allocated_by].name.clone()],
        })
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Error::Trapped(text, _) => write!(out, "trap: {text}"),
            Error::Stopped { why, functions } => {
                out.write_str(why)?;
                for (index, name) in functions.iter().enumerate() {
                    write!(out, "{} `{name}`", if index == 0 { " in" } else { ", called by" })?;
                }
                Ok(())
            }
        }
    }
}

impl std::error::Error for Error {}
