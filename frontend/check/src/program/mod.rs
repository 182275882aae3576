//! A program's modules and definitions, and the questions that can be asked of them.
//!
//! Only names are resolved at loading. Everything else is worked out when first asked for and
//! then remembered. A body learns about the rest of the program through `Program`'s methods alone,
//! and none of those that it uses reads another body, except to evaluate a constant.

mod board;
mod collect;
mod facts;
mod lang;
mod load;
mod memo;
mod names;
mod print;
mod reads;
mod report;
mod table;

pub use facts::{Fact, Facts};
pub use lang::Lang;
pub(crate) use lang::{Derive, Known};
pub use load::{Modules, Syntax};
pub(crate) use names::{Entity, VariantRef};
pub use reads::{Read, recording};
pub(crate) use table::{Def, DefKind, GenericParam, Module, ModuleId, Refinement};

use crate::decl::ImplIndex;
use crate::def::DefId;
use crate::hir::Body;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock};
use tine_diagnostic::{Diagnostic, Location, Span};

/// Where a module comes from, which decides what it may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The library, or a built-in board.
    Std,
    /// A user's board. It has `std`'s privileges, except for `std.intrinsic`.
    Board,
    User,
}

pub trait Sources {
    /// The text of the module with this dotted name, or why there is none.
    fn read(&self, module: &str) -> Result<Arc<str>, String>;

    /// The dotted name that `written` stands for in a `use` of the module `user`. The two differ
    /// where dependencies are concerned.
    fn qualify(&self, _user: &str, written: String) -> String {
        written
    }

    fn origin(&self, module: &str) -> Origin {
        if module.starts_with("std.") { Origin::Std } else { Origin::User }
    }
}

#[derive(Clone, Debug)]
pub struct TargetFacts {
    pub arch: String,
    /// `none` on a bare target.
    pub os: String,
    pub name: String,
    pub pointer_bits: u32,
    /// The numbers that `interrupt N` may name.
    pub interrupt_lines: std::ops::Range<u32>,
    pub has_timer: bool,
    /// The one of those lines that the timer takes.
    pub timer_line: Option<u32>,
}

/// Runs the constants that the checker needs and can't fold by itself.
pub trait ConstEvaluator: Send + Sync {
    fn integer(&self, program: &Program, def: DefId) -> Result<i128, Vec<Diagnostic>>;
}

pub struct Program {
    modules: Vec<Module>,
    module_ids: FxHashMap<String, ModuleId>,
    entry_module: ModuleId,
    prelude: ModuleId,
    /// Grows as refinements, constant expressions and tuples' impls are met.
    defs: boxcar::Vec<Def>,
    paths: FxHashMap<String, DefId>,
    exports: Vec<DefId>,
    late_paths: Mutex<FxHashMap<String, DefId>>,
    pub(crate) impls: OnceLock<ImplIndex>,
    pub(crate) known: Known,
    lang: Lang,
    target: TargetFacts,
    pub(crate) evaluator: Box<dyn ConstEvaluator>,
    /// From reading, parsing and resolving imports.
    load_errors: Vec<Diagnostic>,
    /// Those met so far outside bodies: the cause of any `TyKind::Error` in a signature.
    declaration_errors: Mutex<Vec<Diagnostic>>,
}

impl Program {
    pub fn target(&self) -> &TargetFacts {
        &self.target
    }

    pub fn entry_name(&self) -> &str {
        reads::note(reads::Part::Main);
        &self.modules[self.entry_module.0 as usize].name
    }

    /// The value of an integer `const` that isn't generic.
    pub fn integer_constant(&self, def: DefId) -> Option<i128> {
        self.evaluator.integer(self, def).ok()
    }

    pub fn lang(&self) -> &Lang {
        &self.lang
    }

    /// Checks the body if nobody has yet. The errors are never empty.
    pub fn body(&self, def: DefId) -> Result<&Body, Vec<Diagnostic>> {
        let (body, diagnostics) = self.checked_body(def);
        body.as_ref().ok_or_else(|| self.reasons_for_failure(def, diagnostics))
    }

    pub(crate) fn checked_body(&self, def: DefId) -> &(Option<Body>, Vec<Diagnostic>) {
        self.note_body(def);
        self.def(def).body.get_or_compute(|| match self.def(def).kind {
            DefKind::DerivedMember(derive) => crate::synth::derived_body(self, def, derive),
            DefKind::Entry(main) => (Some(crate::synth::entry_body(self, def, main)), vec![]),
            _ => {
                self.whole_syntax(def);
                crate::body::check(self, def)
            }
        })
    }

    pub fn name(&self, def: DefId) -> &str {
        &self.def(def).name
    }

    pub fn docs(&self, def: DefId) -> &str {
        self.whole_syntax(def).map_or("", |syntax| &syntax.docs)
    }

    /// Unique, and stable between builds.
    pub fn path(&self, def: DefId) -> &str {
        &self.def(def).path
    }

    pub fn find(&self, path: &str) -> Option<DefId> {
        let late = || self.late_paths.lock().unwrap().get(path).copied();
        let found = self.paths.get(path).copied().or_else(late);
        match found {
            Some(def) => _ = self.def(def),
            None => self.note_everything(),
        }
        found
    }

    /// The impl or trait of a member, or the definition that a refinement is written in.
    pub fn parent(&self, def: DefId) -> Option<DefId> {
        self.def(def).parent
    }

    /// A function or a method, with or without a body.
    pub fn is_function(&self, def: DefId) -> bool {
        matches!(self.def(def).kind, DefKind::Function | DefKind::DerivedMember(_))
    }

    pub fn is_const(&self, def: DefId) -> bool {
        matches!(self.def(def).kind, DefKind::Const | DefKind::ConstExpr(_))
    }

    pub fn is_static(&self, def: DefId) -> bool {
        matches!(self.def(def).kind, DefKind::Static)
    }

    /// A record, sum, enum or `bits` type; not an alias.
    pub fn is_type(&self, def: DefId) -> bool {
        matches!(self.def(def).kind, DefKind::Type)
    }

    pub fn is_opaque(&self, def: DefId) -> bool {
        self.type_syntax(def).is_some_and(|decl| decl.opaque)
    }

    pub fn is_std(&self, def: DefId) -> bool {
        self.module(self.def(def).module).origin == Origin::Std
    }

    pub fn is_generic(&self, def: DefId) -> bool {
        !self.def(def).params.is_empty()
    }

    pub fn is_pub(&self, def: DefId) -> bool {
        self.def(def).public
    }

    pub fn module_of(&self, def: DefId) -> &str {
        &self.module(self.def(def).module).name
    }

    pub fn locate(&self, def: DefId, span: Span) -> Location {
        Location { module: self.module_of(def).to_owned(), bytes: self.bytes(def, span) }
    }

    /// What a span covers of its module's text.
    pub fn bytes(&self, def: DefId, span: Span) -> std::ops::Range<usize> {
        self.whole_syntax(def).map_or(0..0, |syntax| syntax.bytes(span))
    }

    /// The definition whose tokens a path's spans count, even if this build hasn't made the
    /// refinement or the derived method that the path names.
    pub fn written_around(&self, path: &str) -> Option<DefId> {
        let ends = path.rmatch_indices(['.', '#']).map(|(end, _)| end);
        // What stands before a number is a label, and no member's name.
        let mut ends =
            ends.filter(|&end| !path[end + 1..].starts_with(|c: char| c.is_ascii_digit()));
        let written = |end: usize| self.paths.get(&path[..end]).copied();
        // A tuple's impls are written nowhere, like the stand-in for what `std` lacks.
        let of_tuple = || path.starts_with("std.Tuple").then_some(lang::MISSING);
        written(path.len()).or_else(|| ends.find_map(written)).or_else(of_tuple)
    }

    /// Where the definition is named.
    pub fn locate_name(&self, def: DefId) -> Location {
        self.locate(def, self.name_span(def))
    }

    pub fn text(&self, module: &str) -> &str {
        self.module_named(module).map_or("", |id| &self.module(id).text)
    }

    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.note_everything();
        self.modules.iter().map(|module| module.name.as_str())
    }

    /// In the order written, each impl or trait followed by its members.
    pub fn definitions(&self, module: &str) -> Vec<DefId> {
        self.module_named(module).map_or(vec![], |id| self.module(id).defs.clone())
    }

    /// Of the definition's tokens, and the header of its impl or trait.
    pub fn token_hash(&self, def: DefId) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        for part in std::iter::successors(Some(def), |&part| self.parent(part)) {
            match self.syntax(part) {
                Some(syntax) => hasher.update(&syntax.hash.to_le_bytes()),
                None => hasher.update(self.path(part).as_bytes()),
            };
        }
        hasher.finalize().into()
    }

    pub fn refinement_text(&self, def: DefId) -> &str {
        match &self.def(def).kind {
            DefKind::Refinement(refinement) => &refinement.contract.text,
            _ => "",
        }
    }

    /// Those of every module outside `std`, with their names. Each gives 0 if it passes, else 1.
    pub fn tests(&self) -> Vec<(String, DefId)> {
        self.written_defs()
            .filter(|&def| matches!(self.def(def).kind, DefKind::Test) && !self.is_std(def))
            .map(|def| (self.name(def).to_owned(), def))
            .collect()
    }

    /// Outside `std`: the functions that have attributes, and the constants and statics that are
    /// more than a number.
    pub fn possible_promises(&self) -> Vec<DefId> {
        use tine_syntax::ast::Item;
        let may_be = |&def: &DefId| match self.syntax(def).map(|it| (&it.item, &it.attributes)) {
            Some((Item::Function(_), attributes)) => !attributes.is_empty(),
            Some((Item::Const(decl), _)) => decl.value.as_ref().is_some_and(|it| !it.is_number()),
            Some((item, _)) => matches!(item, Item::Static(_)),
            None => false,
        };
        self.written_defs().filter(|&def| !self.is_std(def)).filter(may_be).collect()
    }

    /// Every loaded definition with `@export` or `interrupt`.
    pub fn exports(&self) -> Vec<DefId> {
        self.note_everything();
        self.exports.clone()
    }
}
