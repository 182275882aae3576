//! The most stack that a core can need: the deepest chain of real frames, with interrupts on top.

use super::calls::Code;
use super::console::shown_place;
use super::lines::place_of;
use super::shown_name;
use crate::{Result, Session};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeSet;
use tine_backend::Facts;
use tine_diagnostic::{Code as DiagnosticCode, Diagnostic};
use tine_ir::{AsmOperand, Function, InstKind, Interrupt, Linkage, Module, Op, Site, Symbol, walk};
use tine_targets::Arch;

// The parts of `targets/support/` that the processor starts, or that say how it is used.
const START: &str = "_start";
const OTHER_CORES: &str = "tine_enter_core";
const CORE_STARTER: &str = "std.support.cores.run";
const ENTRIES: [&str; 2] = ["tine_enter_interrupt", "tine_enter_interrupt_plainly"];
const FRESH_STACK: &str = "tine_enter_overflow";
const PRIORITIES: &str = "std.support.dispatch.set_level";
const DISPATCHERS: [&str; 3] = ["tine_enter_interrupt", "tine_serve", "std.support."];

/// Reporting a trap may itself trap, but that is the end.
const NESTED_TRAPS: u8 = 2;
const SHOWN_FRAMES: usize = 5;

pub struct Stack {
    /// For each core.
    pub available: u64,
    /// From start-up, through `main`.
    pub main: Chain,
    /// The deepest start of another core.
    pub other_cores: Option<Chain>,
    /// The interrupts and the exception that can be under way at once.
    pub interrupts: Vec<Chain>,
    pub unbounded: BTreeSet<Unbounded>,
    /// By symbol: its own frame, and the most that a call of it can take, if there is a most.
    pub functions: FxHashMap<String, (u64, Option<u64>)>,
}

/// Functions with their frames, outermost first.
#[derive(Clone, Default)]
pub struct Chain(pub Vec<(String, u64)>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Unbounded {
    /// Each calls the next, and the last calls the first.
    Recursion {
        functions: Vec<String>,
        at: Option<String>,
    },
    IndirectCall {
        function: String,
        at: Option<String>,
    },
    /// Assembly or foreign code with no `@stack`.
    Undeclared {
        function: String,
        at: Option<String>,
    },
}

impl Chain {
    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|frame| frame.1).sum()
    }
}

impl Stack {
    fn deepest_thread(&self) -> &Chain {
        self.other_cores.as_ref().filter(|it| it.bytes() > self.main.bytes()).unwrap_or(&self.main)
    }

    /// The worst case, leaving out whatever is unbounded.
    pub fn known_bytes(&self) -> u64 {
        self.deepest_thread().bytes() + self.interrupts.iter().map(Chain::bytes).sum::<u64>()
    }

    pub fn worst_case(&self) -> Option<u64> {
        self.unbounded.is_empty().then(|| self.known_bytes())
    }
}

impl Session {
    pub(crate) fn require_room(&self, stack: &Stack, module: &Module) -> Result<()> {
        let Some(needed) = stack.worst_case().filter(|&it| it > stack.available) else {
            return Ok(());
        };
        let chains = [stack.deepest_thread()].into_iter().chain(&stack.interrupts);
        let mut frames: Vec<_> = chains.flat_map(|chain| &chain.0).collect();
        frames.sort_by_key(|frame| u64::MAX - frame.1);
        frames.truncate(SHOWN_FRAMES);
        let users_site = |name: &str| {
            let function = &module.functions[module.function_named(name)?];
            (!function.attributes.library).then_some(function.site)
        };
        let site = frames.iter().find_map(|frame| users_site(&frame.0)).unwrap_or(Site::NONE);
        let message = format!(
            "the stack can need {needed} bytes, and {} has {}",
            self.target.name, stack.available
        );
        let shown: Vec<_> = frames
            .iter()
            .map(|(name, bytes)| format!("`{}` ({bytes})", shown_name(name)))
            .collect();
        let error = Diagnostic::new(
            DiagnosticCode::StackTooSmall,
            message,
            self.locate(module, site),
        )
        .note(format!("the largest frames on the way are {}", shown.join(", ")), None)
        .hint(
            "move large arrays to statics, or raise `board.stack`; `tine size` shows every frame",
        );
        Err(self.fail(&[error]))
    }
}

#[derive(Default)]
struct Node {
    frame: u64,
    callees: BTreeSet<usize>,
    unbounded: Vec<Unbounded>,
    reports_trap: bool,
    /// Where it is defined.
    at: Option<String>,
}

pub fn bound(session: &Session, module: &Module, code: &Code, facts: &[Facts]) -> Stack {
    let index_of: FxHashMap<&str, usize> =
        code.0.iter().enumerate().map(|(index, it)| (it.name.as_str(), index)).collect();
    let nodes = graph(session, module, code, facts, &index_of);
    let find = |name: &str| index_of.get(name).copied();
    let mut unbounded = BTreeSet::new();
    let mut deepest = |roots: &[usize], skipped: Skipped| {
        let mut search = Search::new(code, &nodes, skipped);
        let chains: Vec<_> = roots.iter().map(|&root| search.chain(root)).collect();
        unbounded.append(&mut search.unbounded);
        chains.into_iter().max_by_key(Chain::bytes)
    };

    let other_core = Vec::from_iter(find(OTHER_CORES));
    let starts_core = |_, callee| other_core.contains(&callee);
    let main = deepest(&Vec::from_iter(find(START)), &starts_core).unwrap_or_default();
    let other_cores = deepest(&other_core, &|_, _| false);

    let entries: Vec<_> = ENTRIES.into_iter().filter_map(find).collect();
    let handlers = module.functions.values().filter(|it| it.attributes.interrupt.is_some());
    let handles_timer =
        handlers.clone().any(|it| matches!(it.attributes.interrupt, Some(Interrupt::Timer)));
    // One that does nothing leaves no code, but its interrupt is still entered.
    let handlers: Vec<_> = handlers.map(|it| find(&it.name)).collect();
    let mut entering = |handler: Option<usize>| {
        // The program may call a handler too, like any function, and that call always counts.
        let dispatches_another = |caller: usize, callee| {
            Some(callee) != handler
                && handlers.contains(&Some(callee))
                && DISPATCHERS.iter().any(|start| code.0[caller].name.starts_with(start))
        };
        let mut chain = deepest(&entries, &dispatches_another)?;
        if session.target.arch == Arch::Thumb {
            // Eight registers and a word to align them, and with an FPU eighteen more. Code uses
            // the FPU that its processor has, whatever the calling convention.
            let target = &session.target;
            let lacks_fpu = target.is_baseline() || target.triple.starts_with("thumbv7m-");
            let pushed = if lacks_fpu { 36 } else { 108 };
            chain.0.insert(0, ("(the processor's own frame)".into(), pushed));
        }
        Some(chain)
    };
    let mut interrupts: Vec<_> = handlers.iter().filter_map(|&it| entering(it)).collect();
    // The clock interrupts even with no handler.
    if !handles_timer && session.program.modules().any(|it| it == "std.timer") {
        interrupts.extend(entering(None));
    }
    interrupts.sort_by_key(|chain| u64::MAX - chain.bytes());
    // Priorities are set at run time, so any handler may be taken to interrupt any other, once.
    let board = session.target.board.as_ref().expect("only a board has an image");
    let levels = if find(PRIORITIES).is_some() { board.interrupts.priorities } else { 1 };
    interrupts.truncate(levels as usize);
    if interrupts.is_empty() || module.definitions.iter().any(|it| it.ends_with(".on_exception")) {
        interrupts.extend(entering(None));
    }

    let mut search = Search::new(code, &nodes, &|_, _| false);
    let functions = code.0.iter().enumerate().map(|(index, function)| {
        let Depth { bytes, is_bounded, .. } = search.visit(index, 0);
        (function.name.clone(), (nodes[index].frame, is_bounded.then_some(bytes)))
    });
    let available = board.stack;
    Stack { available, main, other_cores, interrupts, unbounded, functions: functions.collect() }
}

fn graph(
    session: &Session,
    module: &Module,
    code: &Code,
    facts: &[Facts],
    index_of: &FxHashMap<&str, usize>,
) -> Vec<Node> {
    let sources: FxHashMap<&str, &Function> =
        module.functions.values().map(|it| (it.name.as_str(), it)).collect();
    let frames = facts.iter().flat_map(|facts| facts.frames.iter().map(move |it| (it, facts)));
    let frames: FxHashMap<&str, _> = frames.map(|it| (it.0.function.as_str(), it)).collect();
    let find = |function: &Function| index_of.get(function.name.as_str()).copied();

    let node = |function: &super::calls::Function| {
        let (name, shown) = (function.name.as_str(), shown_name(&function.name));
        let source = sources.get(name);
        let place = source.map(|it| session.site(module, it.site)).filter(|it| it.line > 0);
        let declared = source.and_then(|it| it.attributes.stack);
        let mut node = Node {
            frame: function.late_bytes + declared.unwrap_or(0),
            callees: function.calls.iter().map(|call| call.1).collect(),
            unbounded: vec![],
            reports_trap: name.starts_with("tine.trap.") || name == "std.runtime.trap.report",
            at: place.as_ref().map(shown_place),
        };
        if let Some((frame, facts)) = frames.get(name) {
            node.frame += frame.bytes;
            node.callees.extend(frame.callees.iter().filter_map(|it| index_of.get(it.as_str())));
            for &number in &frame.indirect_calls {
                if facts.place(number).is_some_and(|place| place.0 == CORE_STARTER) {
                    node.callees.extend(core_functions(module).filter_map(find));
                } else {
                    let at = place_of(session, facts, number).as_ref().map(shown_place);
                    node.unbounded.push(Unbounded::IndirectCall { function: shown.into(), at });
                }
            }
        }
        let is_opaque = match source {
            Some(it) if it.attributes.naked => !it.attributes.library,
            _ => {
                !frames.contains_key(name)
                    && !function.is_outlined()
                    && thunk_target(name).is_none()
            }
        };
        if is_opaque && declared.is_none() {
            node.unbounded
                .push(Unbounded::Undeclared { function: shown.into(), at: node.at.clone() });
        }
        if let Some(source) = source {
            node.callees.extend(named_in_assembly(module, source).filter_map(find));
            // What foreign code declares covers the foreign code that it calls.
            if matches!(source.linkage, Linkage::Imported { .. }) {
                let is_tine = |index: usize| frames.contains_key(code.0[index].name.as_str());
                node.callees = first_reached(code, &node.callees, is_tine);
            }
        }
        node.callees.extend(thunk_target(name).and_then(|it| index_of.get(it)));
        node.callees.retain(|&it| code.0[it].name != FRESH_STACK);
        node
    };
    code.0.iter().map(node).collect()
}

/// The `wanted` functions among `callees`, and those that the others lead to.
fn first_reached(
    code: &Code,
    callees: &BTreeSet<usize>,
    wanted: impl Fn(usize) -> bool,
) -> BTreeSet<usize> {
    let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(callees.iter().copied()));
    while let Some(index) = pending.pop() {
        if seen.insert(index) && !wanted(index) {
            pending.extend(code.0[index].calls.iter().map(|call| call.1));
        }
    }
    seen.retain(|&index| wanted(index));
    seen
}

/// The linker reaches a distant function through one such as `__Thumbv7ABSLongThunk_name`.
fn thunk_target(name: &str) -> Option<&str> {
    Some(name.strip_prefix("__")?.split_once("Thunk_")?.1)
}

/// A naked function may call these through a register. The library's also name tables and entry
/// points, which are naked themselves.
fn named_in_assembly<'a>(
    module: &'a Module,
    from: &Function,
) -> impl Iterator<Item = &'a Function> {
    let mut named = vec![];
    if let Some(body) = from.body.as_ref().filter(|_| from.attributes.naked) {
        walk(&body.block, &mut |inst| {
            let InstKind::Asm(asm) = &inst.kind else { return };
            for operand in &asm.operands {
                if let AsmOperand::Symbol(Symbol::Function(id)) = operand {
                    named.push(&module.functions[*id]);
                }
            }
        });
    }
    named.retain(|it| !(from.attributes.library && it.attributes.naked));
    named.into_iter()
}

/// All that `cpu.start_core` might have been given.
fn core_functions(module: &Module) -> impl Iterator<Item = &Function> {
    let mut taken = vec![];
    for body in module.functions.values().filter_map(|it| it.body.as_ref()) {
        walk(&body.block, &mut |inst| {
            if let InstKind::Let(_, Op::Function(id)) = inst.kind {
                taken.push(&module.functions[id]);
            }
        });
    }
    taken.retain(|it| it.signature.params.is_empty());
    let is_entry = |it: &Function| it.attributes.library && it.linkage == Linkage::Exported;
    taken.into_iter().filter(move |it| !is_entry(it))
}

#[derive(Clone, Copy)]
struct Depth {
    bytes: u64,
    is_bounded: bool,
    /// The deepest callee.
    next: Option<Visit>,
}

/// A function, and how many traps are being reported when it is called.
type Visit = (usize, u8);

/// Given a caller and its callee, says whether to leave that call out.
type Skipped<'a> = &'a dyn Fn(usize, usize) -> bool;

struct Search<'a> {
    code: &'a Code,
    nodes: &'a [Node],
    skipped: Skipped<'a>,
    done: FxHashMap<Visit, Depth>,
    path: Vec<Visit>,
    unbounded: BTreeSet<Unbounded>,
}

impl<'a> Search<'a> {
    fn new(code: &'a Code, nodes: &'a [Node], skipped: Skipped<'a>) -> Search<'a> {
        let (done, path, unbounded) = Default::default();
        Search { code, nodes, skipped, done, path, unbounded }
    }

    fn chain(&mut self, root: usize) -> Chain {
        self.visit(root, 0);
        let visits = std::iter::successors(Some((root, 0)), |visit| self.done[visit].next);
        Chain(visits.map(|(it, _)| (self.code.0[it].name.clone(), self.nodes[it].frame)).collect())
    }

    fn visit(&mut self, index: usize, traps: u8) -> Depth {
        if let Some(&depth) = self.done.get(&(index, traps)) {
            return depth;
        }
        let node = &self.nodes[index];
        self.unbounded.extend(node.unbounded.iter().cloned());
        self.path.push((index, traps));
        let mut depth = Depth { bytes: 0, is_bounded: node.unbounded.is_empty(), next: None };
        let skipped = self.skipped;
        for &callee in node.callees.iter().filter(|&&it| !skipped(index, it)) {
            let traps = traps + u8::from(self.nodes[callee].reports_trap && !node.reports_trap);
            if traps > NESTED_TRAPS {
                continue;
            }
            if let Some(start) = self.path.iter().position(|&it| it == (callee, traps)) {
                let cycle = self.path[start..].iter().map(|it| &self.code.0[it.0]);
                let named = cycle.filter(|it| !it.is_outlined());
                let functions = named.map(|it| shown_name(&it.name).into()).collect();
                let at = self.nodes[callee].at.clone();
                self.unbounded.insert(Unbounded::Recursion { functions, at });
                depth.is_bounded = false;
                continue;
            }
            let below = self.visit(callee, traps);
            depth.is_bounded &= below.is_bounded;
            if depth.next.is_none() || below.bytes > depth.bytes {
                (depth.bytes, depth.next) = (below.bytes, Some((callee, traps)));
            }
        }
        self.path.pop();
        depth.bytes += node.frame;
        self.done.insert((index, traps), depth);
        depth
    }
}
