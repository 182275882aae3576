//! Places, the loans on them, and what is said when two collide.

use super::Flow;
use crate::hir::LocalId;
use crate::ty::TyKind;
use tine_diagnostic::{Code, Diagnostic, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Field(u32),
    /// Any element of an array or a slice.
    Element,
    /// Any element of a list, all of which move when one is changed while the list is shared.
    ListElement,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Place {
    pub root: LocalId,
    pub path: Vec<Step>,
    /// It is some unknown part of this, so further steps say nothing.
    pub vague: bool,
}

impl Place {
    pub fn of(root: LocalId) -> Place {
        Place { root, path: vec![], vague: false }
    }

    pub fn step(&mut self, step: Step) {
        if !self.vague {
            self.path.push(step);
        }
    }

    pub fn overlaps(&self, other: &Place) -> bool {
        let differ = |pair| matches!(pair, (&Step::Field(one), &Step::Field(two)) if one != two);
        self.root == other.root && !self.path.iter().zip(&other.path).any(differ)
    }

    /// Widens a place to all that may not change while something reads it by its address. A write
    /// to another field of a shared list's element would leave that address in the old copy.
    pub fn widen_to_list(&mut self) {
        if let Some(last) = self.path.iter().rposition(|&step| step == Step::ListElement) {
            self.path.truncate(last + 1);
        }
        self.vague = true;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Call,
    Index,
    For,
    Pattern,
    Name(LocalId),
}

#[derive(Clone)]
pub(super) struct Loan {
    pub place: Place,
    pub mutable: bool,
    pub span: Span,
    /// Whether it is a block's use of what it captures.
    pub by_block: bool,
}

impl Loan {
    pub fn collides(&self, other: &Loan) -> bool {
        (self.mutable || other.mutable) && self.place.overlaps(&other.place)
    }
}

impl Flow<'_> {
    /// The place as the program would spell it, with `[_]` for an index.
    fn show_place(self, place: &Place) -> String {
        let local = &self.body[place.root];
        let (mut text, mut ty) = (local.name.clone(), local.ty);
        let fields = place.path.iter().rposition(|step| matches!(step, Step::Field(_)));
        for step in &place.path[..fields.map_or(0, |last| last + 1)] {
            let (name, inner) = match (step, ty.unrefined().kind()) {
                (Step::Field(index), TyKind::Tuple(items)) => {
                    (format!(".{index}"), items[*index as usize])
                }
                (Step::Field(index), TyKind::Named(def, args)) => {
                    let (name, field) =
                        self.program.type_def(*def).shape.fields(0)[*index as usize];
                    (format!(".{name}"), field.substitute(args))
                }
                (_, TyKind::Array(element, _) | TyKind::Slice { element, .. }) => {
                    ("[_]".into(), *element)
                }
                (_, TyKind::Named(_, args)) if !args.is_empty() => ("[_]".into(), args[0]),
                _ => break,
            };
            text += &name;
            ty = inner;
        }
        text
    }

    /// `late` is a use of a place that `held` forbids.
    pub(super) fn collision(self, late: &Loan, held: &Loan, holder: Holder) -> Diagnostic {
        let local = &self.body[late.place.root];
        if local.ty.function().is_some() && local.ty.is_borrow() {
            let message = format!("the block `{}` could be called while it is running", local.name);
            return self
                .error(Code::OverlappingBorrow, late.span, message)
                .note("it is in use from here", Some(self.locate(held.span)))
                .hint("a block that takes a block or a sequence, or gives a sequence, has one use at a time");
        }
        let (place, borrowed) = (self.show_place(&late.place), self.show_place(&held.place));
        let verb = if late.mutable { "changed" } else { "read" };
        let object = if place == borrowed { "it".to_owned() } else { format!("`{borrowed}`") };
        let how = if held.mutable { "may change" } else { "borrows" };
        let (who, hint) = match holder {
            _ if held.by_block => (
                "a block in use".to_owned(),
                "give the block a copy (`limit = best`), or write the chain as one `for` loop",
            ),
            Holder::Call | Holder::Index => (
                format!("the same {}", if holder == Holder::Call { "call" } else { "expression" }),
                "work on a copy (`copy = xs`), or do one of the two in a statement before this one",
            ),
            Holder::For => (
                "the `for` around it".to_owned(),
                "loop over indices (`for i in 0..xs.len`), or over a copy (`copy = xs`)",
            ),
            Holder::Pattern => (
                "a pattern".to_owned(),
                "use the names that the pattern binds, or do this after the `match`",
            ),
            Holder::Name(slice) if self.body[slice].name == "_" => (
                "an earlier hole".to_owned(),
                "a string's holes are all evaluated before it is written: split it in two",
            ),
            Holder::Name(slice) => (
                format!("the slice `{}`", self.body[slice].name),
                "a slice lasts to the end of its block: name it inside a `do` block that ends \
                 sooner, or copy it with `.to_list`",
            ),
        };
        let code = match holder {
            Holder::Call | Holder::Index => Code::OverlappingBorrow,
            _ => Code::ChangedWhileBorrowed,
        };
        self.error(code, late.span, format!("`{place}` can't be {verb} while {who} {how} {object}"))
            .note(format!("`{borrowed}` is borrowed here"), Some(self.locate(held.span)))
            .hint(hint)
    }
}
