//! The proof that a kernel's threads don't race.

mod access;
mod polynomial;
mod proof;

use crate::Program;
use crate::def::DefId;
use crate::hir::Body;
use access::Access;
use tine_diagnostic::{Code, Diagnostic};

/// At most one error for each mutable slice.
pub(crate) fn check_races(program: &Program, def: DefId, body: &Body) -> Vec<Diagnostic> {
    let Some(grid) = &body.grid else { return vec![] };
    let accesses = access::collect(program, body, grid);
    let mut errors = vec![];
    for &buffer in &body.params {
        let all: Vec<&Access> = accesses.iter().filter(|it| it.buffer == buffer).collect();
        let writes = || all.iter().copied().filter(|it| it.writes);
        let alone = writes().map(|write| (write, write));
        let in_pairs = all.iter().enumerate().flat_map(|(index, &later)| {
            all[..index].iter().filter_map(move |&earlier| match (earlier.writes, later.writes) {
                (true, _) => Some((earlier, later)),
                (false, true) => Some((later, earlier)),
                (false, false) => None,
            })
        });
        let mut pairs = alone.chain(in_pairs);
        if let Some((write, other)) = pairs.find(|(a, b)| !proof::cannot_race(a, b, &grid.group)) {
            errors.push(race(program, def, &body[buffer].name, write, other));
        }
    }
    errors
}

fn race(program: &Program, def: DefId, name: &str, write: &Access, other: &Access) -> Diagnostic {
    let at = |access: &Access| program.locate(def, access.span);
    let error = if std::ptr::eq(write, other) {
        let message = format!("two threads may write the same element of `{name}`");
        Diagnostic::new(Code::ThreadsMayRace, message, at(write))
    } else {
        let verb = if other.writes { "write" } else { "read" };
        let message = format!("a thread may {verb} an element of `{name}` that another writes");
        Diagnostic::new(Code::ThreadsMayRace, message, at(other))
            .note("written here", Some(at(write)))
    };
    error.hint(format!(
        "give each thread elements of its own, such as `{name}[gid]` or `{name}[gid * 4 + i]` for `i` \
         in `0..4`, and read the others from a second slice; or say why they can't meet in an \
         `unsafe \"why\"` clause"
    ))
}
