//! The state of each part of a program that work can read, in a form that outlasts the process.

use super::reads::{Part, Read};
use super::{DefKind, Entity, ModuleId, Origin, Program};
use crate::decl::Head;
use crate::def::DefId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// That a part has a certain content: a hash of its name in the upper half, and of its content in
/// the lower. Two builds of the compiler may hash differently.
pub type Fact = u128;

/// True of no program.
const NEVER: Fact = 0;

pub struct Facts {
    shared_impls: Fact,
    main: Fact,
    everything: Fact,
    interfaces: Vec<Fact>,
    bodies: Vec<Fact>,
    /// By the hash of the part's name.
    parts: FxHashMap<u64, Read>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The same in any order.
fn hash_set(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, u64::wrapping_add)
}

fn fact(name: impl Hash, content: u64) -> Fact {
    Fact::from(hash(name)) << 64 | Fact::from(content)
}

fn name_of(fact: Fact) -> u64 {
    (fact >> 64) as u64
}

impl Facts {
    pub fn of(program: &Program) -> Facts {
        let (own_impls, shared_impls) = program.impl_hashes();
        let of_module = |(index, impls): (usize, u64)| {
            let (id, module) = (ModuleId(index as u32), &program.modules[index]);
            if module.origin == Origin::Std {
                return (NEVER, vec![]);
            }
            let body = |&def: &DefId| (def, fact(program.path(def), program.body_hash(def)));
            let interface = fact((&module.name, "module"), hash((program.interface(id), impls)));
            (interface, module.defs.iter().map(body).collect())
        };
        let (interfaces, written): (Vec<Fact>, Vec<Vec<_>>) =
            own_impls.into_par_iter().enumerate().map(of_module).unzip();
        let mut bodies = vec![NEVER; program.defs.count()];
        let mut reads = vec![Part::SharedImpls, Part::Main, Part::Everything];
        for (def, fact) in written.into_iter().flatten() {
            bodies[def.0 as usize] = fact;
            reads.push(Part::Body(def));
        }
        reads.extend((0..interfaces.len() as u32).map(|id| Part::Interface(ModuleId(id))));

        let tests: Vec<_> = program.tests().into_iter().map(|it| program.path(it.1)).collect();
        let modules: Vec<_> = program.modules().collect();
        let main = program.main().map(|def| program.path(def));
        let mut facts = Facts {
            shared_impls: fact(0, shared_impls),
            main: fact(1, hash((program.entry_name(), main))),
            everything: fact(2, hash((modules, &interfaces, shared_impls, tests))),
            interfaces,
            bodies,
            parts: FxHashMap::default(),
        };
        let named = reads.into_iter().map(Read::of).map(|read| (name_of(facts.fact(read)), read));
        facts.parts = named.collect();
        facts
    }

    pub fn fact(&self, read: Read) -> Fact {
        match read.part() {
            Part::Report => NEVER,
            Part::SharedImpls => self.shared_impls,
            Part::Main => self.main,
            Part::Everything => self.everything,
            Part::Interface(module) => self.interfaces[module.0 as usize],
            Part::Body(def) => self.body(def),
        }
    }

    /// Of a definition that is written outside the library.
    pub fn body(&self, def: DefId) -> Fact {
        self.bodies.get(def.0 as usize).copied().unwrap_or(NEVER)
    }

    pub fn holds(&self, fact: Fact) -> bool {
        fact != NEVER && self.parts.get(&name_of(fact)).is_some_and(|&it| self.fact(it) == fact)
    }

    /// Whether work with this fact may have asked how the program starts.
    pub fn is_about_starting(&self, fact: Fact) -> bool {
        fact == self.main || fact == self.everything
    }

    /// The definition whose body it is about, whether or not it holds.
    pub fn definition(&self, fact: Fact) -> Option<DefId> {
        match self.parts.get(&name_of(fact))?.part() {
            Part::Body(def) => Some(def),
            _ => None,
        }
    }

    /// Says why a fact no longer holds.
    pub fn change(&self, program: &Program, fact: Fact) -> String {
        match self.parts.get(&name_of(fact)).map(|read| read.part()) {
            Some(Part::Body(def)) => format!("`{}` was edited", program.path(def)),
            Some(Part::Interface(module)) if fact != NEVER => {
                format!("the interface of `{}` changed", program.module(module).name)
            }
            Some(Part::SharedImpls) => "the impls for the library's types changed".into(),
            Some(Part::Main) => "another `main` is run".into(),
            Some(Part::Everything) => "an interface changed".into(),
            _ => "something that it used is gone".into(),
        }
    }
}

impl Program {
    fn body_hash(&self, def: DefId) -> u64 {
        hash(self.syntax(def).map(|syntax| (syntax.hash, syntax.incomplete)))
    }

    /// Where its definitions stand makes no difference, and nor do its functions' bodies.
    fn interface(&self, id: ModuleId) -> u64 {
        let module = self.module(id);
        let definitions = module.defs.iter().map(|&def| {
            let info = self.def(def);
            let syntax = self.syntax(def).map(|it| (it.signature_hash, it.incomplete));
            // The order of a trait's members is that of its tables.
            let ordered = info.members.iter().filter(|_| matches!(info.kind, DefKind::Trait));
            let members: Vec<_> = ordered.map(|&member| self.name(member)).collect();
            let parent = info.parent.map(|parent| self.path(parent));
            hash((&info.path, syntax, self.has_body(def), parent, members))
        });
        let names = module.names.bindings().map(|(name, entity, variant, public)| {
            let meaning = match entity {
                Entity::Def(def) => (0, self.path(def)),
                Entity::Module(module) => (1, self.module(module).name.as_str()),
                Entity::Broken => (2, ""),
            };
            hash((name, meaning, variant, public))
        });
        hash((hash_set(definitions), hash_set(names), module.origin as u8))
    }

    /// Of the impls for each module's types, and of those for all other types.
    fn impl_hashes(&self) -> (Vec<u64>, u64) {
        let (mut own, mut shared) = (vec![0u64; self.modules.len()], 0u64);
        for (head, key, impls) in self.impl_lists() {
            let owner = match head {
                Head::Named(def) | Head::Dyn(def) => Some(self.def(def).module),
                _ => None,
            };
            let total = match owner {
                Some(owner) if self.module(owner).origin != Origin::Std => {
                    &mut own[owner.0 as usize]
                }
                // These come and go with their type, which nothing can mention without them.
                Some(owner) if impls.iter().all(|&it| self.def(it).module == owner) => continue,
                _ => &mut shared,
            };
            let subject = match head {
                Head::Named(def) | Head::Dyn(def) => hash(self.path(def)),
                Head::Primitive(ty) => hash(ty.kind()),
                other => hash(other),
            };
            let impls = impls.iter().fold(0, |before, &def| hash((before, self.path(def))));
            *total = total.wrapping_add(hash((std::mem::discriminant(&head), subject, key, impls)));
        }
        (own, shared)
    }

    /// Notes that the impls for such a type have been looked for.
    pub(crate) fn note_impls(&self, head: Head) {
        match head {
            // Asking where the type is from notes that module's interface.
            Head::Named(def) | Head::Dyn(def) if !self.is_std(def) => {}
            _ => super::reads::note(Part::SharedImpls),
        }
    }

    /// Which of two definitions that clash gets the error depends on their order, which no fact
    /// holds. So neither is ever taken as clean.
    pub(crate) fn note_clash(&self) {
        super::reads::note(Part::Report);
    }

    /// Notes that every module has been looked at.
    pub(crate) fn note_everything(&self) {
        super::reads::note(Part::Everything);
    }

    /// Notes the written definition whose tokens hold this one's.
    pub(super) fn note_body(&self, def: DefId) {
        let is_written = |&def: &DefId| self.item(def).is_some();
        let written = std::iter::successors(Some(def), |&it| self.parent(it)).find(is_written);
        if let Some(def) = written.filter(|&def| !self.is_std(def)) {
            super::reads::note(Part::Body(def));
        }
    }
}
