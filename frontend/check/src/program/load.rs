//! Reads and parses the modules that the entry reaches.

use super::collect::{collect, is_for_arch};
use super::lang::MISSING;
use super::names::Names;
use super::{ConstEvaluator, Def, DefKind, Known, Lang, Module, ModuleId, Program};
use super::{Origin, Sources, TargetFacts};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use tine_diagnostic::{Code, Diagnostic, Location};
use tine_syntax::{Parse, ast};

const PRELUDE: &str = "std.prelude";
const ALWAYS: [&str; 6] = [
    "std.platform",
    "std.intrinsic",
    "std.fmt",
    "std.runtime.start",
    "std.runtime.trap",
    "std.runtime.heap",
];

/// Loaded with any kernel. Where there can be devices, it brings in their runtime.
const LAUNCHES: &str = "std.gpu.store";

pub enum Syntax {
    Whole(Parse),
    /// From [`ast::Module::with_outline`], of a text with no errors. The text is parsed only if a
    /// body or a position in it is wanted.
    Outline(ast::Module),
}

impl Program {
    /// Loads `entry`, the `extra` modules, the runtime, and all that they use.
    pub fn load(
        entry: &str,
        extra: &[&str],
        sources: &dyn Sources,
        target: TargetFacts,
        evaluator: Box<dyn ConstEvaluator>,
    ) -> Program {
        let parse = |name: &str, text: &str| Syntax::Whole(tine_syntax::parse(name, text));
        let modules = Modules::read(entry, extra, sources, &target.arch, &parse);
        Program::new(modules, sources, target, evaluator)
    }

    /// Resolves the modules' names.
    pub fn new(
        modules: Modules,
        sources: &dyn Sources,
        target: TargetFacts,
        evaluator: Box<dyn ConstEvaluator>,
    ) -> Program {
        let Modules { modules, ids, missing, errors } = modules;
        let known = Known::new(|_| MISSING);
        let mut program = Program {
            entry_module: ModuleId(0),
            prelude: ids[PRELUDE],
            modules,
            module_ids: ids,
            defs: boxcar::Vec::new(),
            paths: FxHashMap::default(),
            exports: vec![],
            late_paths: Default::default(),
            impls: Default::default(),
            lang: Lang::new(&known, |_, _| MISSING),
            known,
            target,
            evaluator,
            load_errors: errors,
            declaration_errors: Default::default(),
        };
        program.add_def(Def::new(program.prelude, DefKind::Broken, "?", "std.?".into()));
        collect(&mut program);
        program.resolve_imports(&missing, sources);
        program.known = Known::new(|name| program.find_known(name));
        program.lang = Lang::new(&program.known, |owner, name| program.known_member(owner, name));
        program
    }
}

/// A program's texts and syntax, the entry's first.
#[derive(Default)]
pub struct Modules {
    modules: Vec<Module>,
    ids: FxHashMap<String, ModuleId>,
    /// Why each module that was asked for could not be read.
    missing: FxHashMap<String, String>,
    errors: Vec<Diagnostic>,
}

impl Modules {
    /// Those that [`Program::load`] takes. `parse` is given each one's name and text.
    pub fn read(
        entry: &str,
        extra: &[&str],
        sources: &dyn Sources,
        arch: &str,
        parse: &(dyn Fn(&str, &str) -> Syntax + Sync),
    ) -> Modules {
        let mut loader = Loader { sources, parse, arch, loaded: Modules::default() };
        let roots = [entry, PRELUDE].into_iter().chain(ALWAYS).chain(extra.iter().copied());
        loader.load(roots.collect());
        loader.loaded
    }
}

struct Loader<'a> {
    sources: &'a dyn Sources,
    parse: &'a (dyn Fn(&str, &str) -> Syntax + Sync),
    arch: &'a str,
    loaded: Modules,
}

/// `a.b` is the module `a.b`, or the name `b` in the module `a`. Braces make the second likelier.
pub(super) struct ImportPath {
    pub whole: String,
    pub parent: Option<String>,
    pub last: String,
    pub braced: bool,
}

impl ImportPath {
    pub fn new(import: &ast::Import, user: &str, sources: &dyn Sources) -> Option<ImportPath> {
        let join = |names: &[ast::Name]| {
            names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(".")
        };
        let (last, before) = import.path.split_last()?;
        let parent = Some(join(before)).filter(|parent| !parent.is_empty() && parent != "std");
        let (whole, last) = (join(&import.path), last.text.clone());
        let (whole, parent) =
            (sources.qualify(user, whole), parent.map(|it| sources.qualify(user, it)));
        Some(ImportPath { whole, parent, last, braced: import.braced })
    }
}

impl Loader<'_> {
    fn load(&mut self, roots: Vec<&str>) {
        let mut batch = vec![];
        for root in roots {
            if !self.read(root, &mut batch) {
                let message = format!("can't read `{root}`: {}", self.loaded.missing[root]);
                let at = Location { module: root.to_owned(), bytes: 0..0 };
                let error = Diagnostic::new(Code::UnknownModule, message, at);
                self.loaded.errors.push(error.hint("check the file's name and permissions"));
                self.enqueue(root, "".into(), &mut batch);
            }
        }
        let mut waiting: Vec<ImportPath> = vec![];
        while !batch.is_empty() {
            let parse = self.parse;
            let parsed: Vec<_> = batch.par_iter().map(|(name, text)| parse(name, text)).collect();
            for ((name, text), parsed) in std::mem::take(&mut batch).into_iter().zip(parsed) {
                let (parsed, whole) = match parsed {
                    Syntax::Whole(parsed) => (parsed, None),
                    Syntax::Outline(module) => {
                        (Parse { module, errors: vec![] }, Some(OnceLock::new()))
                    }
                };
                let path = |import| ImportPath::new(import, &name, self.sources);
                waiting.extend(imports(&parsed.module, self.arch).filter_map(path));
                if parsed.module.definitions.iter().any(is_kernel) {
                    self.read(LAUNCHES, &mut batch);
                }
                self.loaded.errors.extend(parsed.errors);
                let origin: Origin = self.sources.origin(&name);
                let (syntax, names) = (parsed.module, Names::default());
                self.loaded.modules.push(Module {
                    name,
                    text,
                    origin,
                    syntax,
                    whole,
                    defs: vec![],
                    names,
                });
            }
            waiting.retain(|path| !self.follow(path, &mut batch));
        }
    }

    /// Asks for the modules that the import may mean. False if that must wait for a parse.
    fn follow(&mut self, path: &ImportPath, batch: &mut Vec<(String, Arc<str>)>) -> bool {
        let Some(parent) = &path.parent else {
            self.read(&path.whole, batch);
            return true;
        };
        if !path.braced {
            _ = self.read(&path.whole, batch) || self.read(parent, batch);
            return true;
        }
        if self.read(parent, batch) {
            match self.loaded.modules.get(self.loaded.ids[parent].0 as usize) {
                None => return false,
                Some(module) if declares(&module.syntax, &path.last) => return true,
                Some(_) => {}
            }
        }
        self.read(&path.whole, batch);
        true
    }

    fn read(&mut self, name: &str, batch: &mut Vec<(String, Arc<str>)>) -> bool {
        if !self.loaded.ids.contains_key(name) && !self.loaded.missing.contains_key(name) {
            match self.sources.read(name) {
                Ok(text) => self.enqueue(name, text, batch),
                Err(why) => _ = self.loaded.missing.insert(name.to_owned(), why),
            }
        }
        self.loaded.ids.contains_key(name)
    }

    fn enqueue(&mut self, name: &str, text: Arc<str>, batch: &mut Vec<(String, Arc<str>)>) {
        let id = ModuleId(self.loaded.ids.len() as u32);
        self.loaded.ids.insert(name.to_owned(), id);
        batch.push((name.to_owned(), text));
    }
}

fn is_kernel(definition: &ast::Definition) -> bool {
    matches!(&definition.item, ast::Item::Function(it) if it.kind == ast::FunctionKind::Kernel)
}

fn imports<'a>(module: &'a ast::Module, arch: &str) -> impl Iterator<Item = &'a ast::Import> {
    module.definitions.iter().flat_map(move |definition| match &definition.item {
        ast::Item::Use(imports) if is_for_arch(definition, arch) => imports.as_slice(),
        _ => &[],
    })
}

pub(super) fn declares(module: &ast::Module, name: &str) -> bool {
    module.definitions.iter().any(|definition| match &definition.item {
        ast::Item::Use(imports) => {
            let is_it = |import: &ast::Import| {
                import.alias.as_ref().or(import.path.last()).is_some_and(|it| it.text == name)
            };
            definition.public.is_some() && imports.iter().any(is_it)
        }
        ast::Item::Test(_) => false,
        _ => definition.name().is_some_and(|it| it.text == name),
    })
}
