//! The rules for a kernel's body: where barriers stand, and that its threads don't race.

mod access;
mod placement;
mod polynomial;
mod proof;
mod uniform;

use crate::Program;
use crate::def::DefId;
use crate::hir::{Body, ExprId, ExprKind, LocalId};
use crate::ty::{Ty, TyKind};
use access::{Access, Use, View};
use proof::Meeting;
use tine_diagnostic::{Code, Diagnostic, Location};

/// The memory that threads can both write and see.
struct Roles {
    /// The mutable slices.
    buffers: Vec<LocalId>,
    /// Group memory.
    arrays: Vec<LocalId>,
}

impl Roles {
    fn is_common(&self, local: LocalId) -> bool {
        self.buffers.contains(&local) || self.arrays.contains(&local)
    }
}

/// A kernel that `is_vouched_for` by an `unsafe` clause needs no proof against races.
pub(crate) fn check(
    program: &Program,
    def: DefId,
    body: &Body,
    is_vouched_for: bool,
) -> Vec<Diagnostic> {
    let Some(grid) = &body.grid else { return vec![] };
    let (roles, errors) = placement::check(program, def, body);
    if !errors.is_empty() {
        return errors;
    }
    let (varying, errors) = uniform::check(program, def, body, &roles, !is_vouched_for);
    if is_vouched_for || !errors.is_empty() {
        return errors;
    }
    let judge = Judge {
        group: &grid.group,
        in_launch: access::collect(program, body, grid, &roles, View::Launch),
        in_group: access::collect(program, body, grid, &roles, View::Group(&varying)),
    };
    let error = |&memory: &LocalId| {
        let is_buffer = roles.buffers.contains(&memory);
        let at = |access: &Access| program.locate(def, body[access.place].span);
        let name = &body[memory].name;
        if let Some((atomic, other)) = judge.mixed_uses(memory, is_buffer) {
            return Some(mixture(name, is_buffer, atomic.usage, at(atomic), at(other)));
        }
        let (write, other) = judge.race(memory, is_buffer)?;
        Some(race(name, is_buffer, other.usage, at(write), at(other)))
    };
    roles.buffers.iter().chain(&roles.arrays).filter_map(error).collect()
}

type Pair<'a> = (&'a Access, &'a Access);

struct Judge<'a> {
    group: &'a [u32],
    in_launch: Vec<Access>,
    in_group: Vec<Access>,
}

/// Every access with itself, and then with each other one.
fn pairs(accesses: &[Access], memory: LocalId) -> Vec<Pair<'_>> {
    let all: Vec<_> = accesses.iter().filter(|it| it.buffer == memory).collect();
    let others = (0..all.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
    let indices = (0..all.len()).map(|it| (it, it)).chain(others);
    indices.map(|(a, b)| (all[a], all[b])).collect()
}

impl Judge<'_> {
    /// An atomic, and an access of another kind that nothing keeps apart from it.
    fn mixed_uses(&self, memory: LocalId, is_buffer: bool) -> Option<Pair<'_>> {
        let mut pairs =
            pairs(&self.in_group, memory).into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        pairs.find(|(a, b)| {
            matches!(a.usage, Use::Atomic(_))
                && a.usage != b.usage
                && (is_buffer || a.shares_phase_with(b))
        })
    }

    /// A write, and an access that may meet it.
    fn race(&self, memory: LocalId, is_buffer: bool) -> Option<Pair<'_>> {
        let with_write = |(a, b): Pair<'_>| a.usage == Use::Write || b.usage == Use::Write;
        let mut pairs = pairs(&self.in_launch, memory).into_iter().filter(|&it| with_write(it));
        let (a, b) = pairs.find(|&(a, b)| {
            let Some(Meeting { same_group, same_lid }) = proof::meeting(a, b, self.group) else {
                return false;
            };
            is_buffer && !same_group || !same_lid && self.race_in_group(a, b)
        })?;
        Some(if a.usage == Use::Write { (a, b) } else { (b, a) })
    }

    fn race_in_group(&self, a: &Access, b: &Access) -> bool {
        let visits = |of: ExprId| self.in_group.iter().filter(move |it| it.place == of);
        visits(a.place).any(|a| {
            visits(b.place).any(|b| {
                a.shares_phase_with(b)
                    && proof::meeting(a, b, self.group).is_some_and(|it| !it.same_lid)
            })
        })
    }
}

fn race(name: &str, is_buffer: bool, usage: Use, write: Location, other: Location) -> Diagnostic {
    let error = if write == other {
        let message = format!("two threads may write the same element of `{name}`");
        Diagnostic::new(Code::ThreadsMayRace, message, write)
    } else {
        let verb = if usage == Use::Write { "write" } else { "read" };
        let message = format!("a thread may {verb} an element of `{name}` that another writes");
        Diagnostic::new(Code::ThreadsMayRace, message, other).note("written here", Some(write))
    };
    let remedy = match is_buffer {
        true => format!(
            "`{name}[gid]` or `{name}[gid * 4 + i]` for `i` in `0..4`, and read the others from a \
             second slice"
        ),
        false => format!("`{name}[lid]`, and put a `barrier()` between writing and reading"),
    };
    error.hint(format!(
        "give each thread elements of its own, such as {remedy}; or say why they can't meet in an \
         `unsafe \"why\"` clause"
    ))
}

fn mixture(
    name: &str,
    is_buffer: bool,
    usage: Use,
    atomic: Location,
    other: Location,
) -> Diagnostic {
    let Use::Atomic(kind) = usage else { unreachable!("the first of a mixture is atomic") };
    let (span, remedy) = match is_buffer {
        true => ("launch", "use a second slice or a second kernel"),
        false => ("phase", "put a `barrier()` between them"),
    };
    let message = format!("`{name}` takes `{kind}` in this {span}, so it can take nothing else");
    Diagnostic::new(Code::AtomicsMixed, message, other)
        .note("the atomic is here", Some(atomic))
        .hint(format!("{remedy}, so that the order of threads can't show"))
}

fn is_call_of(body: &Body, id: ExprId, function: DefId) -> bool {
    matches!(body[id].kind, ExprKind::Call { callee, .. } if callee == function)
}

pub(crate) fn has_barrier(program: &Program, body: &Body, id: ExprId) -> bool {
    let mut found = false;
    body.walk(id, &mut |inner| found |= is_call_of(body, inner, program.known.barrier));
    found
}

/// The local that a place, or a slice of one, is part of.
fn root_of(body: &Body, id: ExprId) -> Option<LocalId> {
    match body[id].kind {
        ExprKind::Local(local) => Some(local),
        ExprKind::Field(base, _)
        | ExprKind::Index(base, _)
        | ExprKind::Slice { base, .. }
        | ExprKind::BorrowMut(base) => root_of(body, base),
        _ => None,
    }
}

fn is_lent_mutably(body: &Body, id: ExprId) -> bool {
    matches!(body[id].kind, ExprKind::BorrowMut(_))
        || matches!(body[id].ty.kind(), TyKind::Slice { mutable: true, .. })
}

/// Whether bytes that are all zero are surely a value of a heap-free type.
fn can_be_zero(program: &Program, ty: Ty) -> bool {
    match ty.kind() {
        TyKind::Refined(..) | TyKind::Never => false,
        TyKind::Tuple(items) => items.iter().all(|&item| can_be_zero(program, item)),
        TyKind::Array(element, _) => can_be_zero(program, *element),
        TyKind::Named(def, args) => {
            let shape = &program.type_def(*def).shape;
            let variant = match shape.variants() {
                [] => Some(0),
                variants => variants.iter().position(|variant| variant.value == 0),
            };
            variant.is_some_and(|variant| {
                let fields = shape.fields(variant as u32);
                fields.iter().all(|(_, field)| can_be_zero(program, field.substitute(args)))
            })
        }
        _ => true,
    }
}
