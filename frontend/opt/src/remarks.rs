//! What the passes did to each check, and what else they rewrote, as they themselves report it.

use crate::call_graph::direct_callee;
use crate::pipeline::{Options, passes};
use crate::range::Evidence;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use tine_ir::{
    BinaryOp, Block, FuncId, Function, InstKind, Module, Op, Reason, Site, UnaryOp, walk, walk_mut,
};

/// A check as lowering wrote it.
#[derive(Clone, Debug)]
pub struct CheckOrigin {
    /// Where its trap would be reported.
    pub site: Site,
    pub reason: Reason,
    /// What may overflow.
    pub operation: Option<BinaryOp>,
    /// It is this one of so many, in order, that its function has with all the above the same.
    pub rank: (usize, usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Proved(Evidence),
    /// No way leads to it.
    Unreached,
    AlwaysFails,
    Kept {
        evidence: Evidence,
        is_in_loop: bool,
    },
    /// `tests` name the function's parameters `$0`, `$1` and so on. There are none if some input
    /// has no name.
    Hoisted {
        to: Site,
        tests: Vec<String>,
    },
    /// Left out for as long as what the loop loads needs no more bits than these.
    Tried {
        within: Site,
        bits: u32,
    },
    /// Left out of the copy that runs if the loop's positions fit 31 bits.
    ProvedIfSmall {
        within: Site,
    },
    Speculated,
    // The rest are not about checks.
    Inlined {
        callee: Site,
        /// Not for being small, but because nothing else calls it.
        is_only_call: bool,
    },
    Specialised {
        callee: Site,
    },
    BranchDecided,
    Narrowed,
    SmallPositions,
    CountElided,
    ListsHoisted,
}

#[derive(Clone, Debug)]
pub struct Remark {
    /// That of the function whose code it is in, which may have inlined it.
    pub function: Site,
    pub site: Site,
    /// An index into [`Explanation::checks`].
    pub check: Option<usize>,
    pub event: Event,
}

pub struct Explanation {
    pub checks: Vec<CheckOrigin>,
    pub remarks: Vec<Remark>,
}

struct Note {
    function: (String, Site),
    site: Site,
    event: Event,
}

thread_local! {
    static NOTES: RefCell<Option<Vec<Note>>> = const { RefCell::new(None) };
}

pub(crate) fn are_wanted() -> bool {
    NOTES.with_borrow(Option::is_some)
}

/// `site` is the instruction's own.
pub(crate) fn note(function: &Function, site: Site, event: impl FnOnce() -> Event) {
    if are_wanted() {
        let note = Note { function: (function.name.clone(), function.site), site, event: event() };
        NOTES.with_borrow_mut(|notes| notes.get_or_insert_default().push(note));
    }
}

/// Does work that has been reported already.
pub(crate) fn muted(work: impl FnOnce()) {
    let notes = NOTES.take();
    work();
    NOTES.set(notes);
}

/// Runs the passes as a build does.
pub fn explain(mut module: Module, roots: &[&str], options: &Options) -> Explanation {
    // Notes are kept by thread, so that a build pays nothing for them.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(256 << 20).build();
    pool.expect("a thread can be started").install(|| {
        let marked = module.definitions.insert_full("#check".into()).0 as u32;
        let checks = mark_checks(&mut module, marked);
        let mut left = vec![];
        NOTES.set(Some(vec![]));
        for pass in passes(options) {
            (pass.run)(&mut module, roots, options);
            if pass.name == "simplify" {
                left = checks_left(&module, marked);
            }
        }
        let notes = NOTES.take().unwrap_or_default();
        Explanation { remarks: remarks(notes, left, &checks, marked), checks }
    })
}

/// Gives each check a site of its own, whose token is its index, to know it by in every copy.
fn mark_checks(module: &mut Module, marked: u32) -> Vec<CheckOrigin> {
    let mut checks: Vec<CheckOrigin> = vec![];
    for body in module.functions.values_mut().filter_map(|function| function.body.as_mut()) {
        let (mut sites, mut operations) = (FxHashMap::default(), FxHashMap::default());
        let (first, mut counts) = (checks.len(), FxHashMap::default());
        walk_mut(&mut body.block, &mut |inst| match inst.kind {
            InstKind::Let(value, Op::Site(site)) => _ = sites.insert(value, site),
            InstKind::Let(value, Op::Overflows(op, ..)) => _ = operations.insert(value, op),
            InstKind::Let(value, Op::Unary(UnaryOp::Not, of)) => {
                let op = operations.get(&of).copied();
                operations.extend(op.map(|op| (value, op)));
            }
            InstKind::Check { ok, ref reason, at } => {
                let site = sites.get(&at).copied().unwrap_or(inst.site);
                let operation = operations.get(&ok).copied();
                let count = counts.entry((site, reason.clone(), operation)).or_insert(0);
                inst.site = Site { definition: marked, token: checks.len() as u32, scope: 0 };
                checks.push(CheckOrigin {
                    site,
                    reason: reason.clone(),
                    operation,
                    rank: (*count, 0),
                });
                *count += 1;
            }
            _ => {}
        });
        for check in &mut checks[first..] {
            check.rank.1 = counts[&(check.site, check.reason.clone(), check.operation)];
        }
    }
    checks
}

struct Left {
    function: (String, Site),
    check: usize,
    is_in_loop: bool,
    always_fails: bool,
}

fn checks_left(module: &Module, marked: u32) -> Vec<Left> {
    fn visit(block: &Block, is_in_loop: bool, found: &mut dyn FnMut(Site, bool, bool)) {
        for inst in block {
            if matches!(inst.kind, InstKind::Check { .. } | InstKind::Trap { .. }) {
                found(inst.site, is_in_loop, inst.kind.is_terminator());
            }
            let repeats = matches!(inst.kind, InstKind::Loop { .. } | InstKind::For { .. });
            inst.kind.each_block(|inner| visit(inner, is_in_loop || repeats, found));
        }
    }
    let mut left = vec![];
    for function in module.functions.values() {
        let Some(body) = &function.body else { continue };
        visit(&body.block, false, &mut |site, is_in_loop, always_fails| {
            let (function, check) = ((function.name.clone(), function.site), site.token as usize);
            left.extend((site.definition == marked).then_some(Left {
                function,
                check,
                is_in_loop,
                always_fails,
            }));
        });
    }
    left
}

fn remarks(notes: Vec<Note>, left: Vec<Left>, checks: &[CheckOrigin], marked: u32) -> Vec<Remark> {
    let mut remarks = vec![];
    let about = |check: usize, function, event| Remark {
        function,
        site: checks[check].site,
        check: Some(check),
        event,
    };
    // For each check in each function, why it stayed last time, and how many copies later passes took.
    let (mut evidence, mut taken) = (FxHashMap::default(), FxHashMap::<_, usize>::default());
    for Note { function: (name, function), site, event } in notes {
        let check = site.token as usize;
        match event {
            _ if site.definition != marked => {
                remarks.push(Remark { function, site, check: None, event })
            }
            Event::Kept { evidence: found, .. } => _ = evidence.insert((name, check), found),
            Event::Hoisted { .. } | Event::Tried { .. } | Event::ProvedIfSmall { .. } => {
                *taken.entry((name, check)).or_default() += 1;
                remarks.push(about(check, function, event));
            }
            _ => remarks.push(about(check, function, event)),
        }
    }
    for Left { function: (name, function), check, is_in_loop, always_fails } in left {
        let key = (name, check);
        match taken.get_mut(&key) {
            _ if always_fails => remarks.push(about(check, function, Event::AlwaysFails)),
            Some(count @ 1..) if is_in_loop => *count -= 1,
            _ => {
                let evidence = evidence.get(&key).copied().unwrap_or_default();
                remarks.push(about(check, function, Event::Kept { evidence, is_in_loop }));
            }
        }
    }
    let mut is_told = vec![false; checks.len()];
    remarks.iter().filter_map(|remark| remark.check).for_each(|check| is_told[check] = true);
    let untold = (0..checks.len()).filter(|&check| !is_told[check]);
    remarks.extend(untold.map(|check| about(check, checks[check].site, Event::Unreached)));
    remarks
}

/// To be called just before those calls are inlined.
pub(crate) fn note_inlining(
    module: &Module,
    function: &Function,
    block: &Block,
    wanted: impl Fn(FuncId) -> bool,
    is_only_call: impl Fn(FuncId) -> bool,
) {
    if are_wanted() {
        walk(block, &mut |inst| {
            if let Some(callee) = direct_callee(&inst.kind).filter(|&callee| wanted(callee)) {
                note(function, inst.site, || Event::Inlined {
                    callee: module.functions[callee].site,
                    is_only_call: is_only_call(callee),
                });
            }
        });
    }
}
