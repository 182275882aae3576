//! One program, on its way from files to IR.

use crate::cache::Cache;
use crate::incremental::{History, Shelf};
use crate::report::{self, SourceFile};
use crate::sources::{Sources, read_text};
use crate::text::Lines;
use crate::timings::Timings;
use crate::{Error, Result, Settings, output};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use tine_check::def::DefId;
use tine_check::{ConstEvaluator, Modules, Program};
use tine_diagnostic::{Diagnostic, Location, Span};
use tine_interp::{Constants, SiteRecord};
use tine_ir::{Module, Site};
use tine_lower::{Lowered, Options, Roots};
use tine_targets::Target;

const MEMORY_ROUTINES: &str = "std.runtime.builtins.memory";

pub struct Session {
    pub program: Program,
    pub target: Target,
    pub settings: Settings,
    pub(crate) sources: Sources,
    pub(crate) cache: Cache,
    pub(crate) timings: Timings,
    pub(crate) shelf: Shelf,
    /// Made from the shelf when it is first needed.
    pub(crate) history: Mutex<Option<History>>,
    /// Each module's shown path and lines.
    files: FxHashMap<String, OnceLock<(String, Lines)>>,
    shown: Mutex<FxHashSet<Diagnostic>>,
}

impl Session {
    /// Reads and parses a file and all that it uses.
    pub fn open(file: &Path, settings: &Settings) -> Result<Session> {
        Session::open_with(file, settings, &[])
    }

    /// Loads `extra` modules too, though nothing uses them.
    pub fn open_with(file: &Path, settings: &Settings, extra: &[&str]) -> Result<Session> {
        let settings = &settings.for_file(file)?;
        let mut target = find_target(settings)?;
        settings.check_against(&target)?;
        if let (Some(board), Some(script)) = (&mut target.board, &settings.linker_script) {
            read_text(script).map_err(Error::Failed)?;
            let script = std::path::absolute(script)
                .map_err(|error| Error::io("find the linker script", &error))?;
            board.linker_script = Some(script.to_string_lossy().into_owned());
        }
        Ok(Session::load(Sources::new(file, &target)?, target, settings, extra))
    }

    pub(crate) fn load(
        mut sources: Sources,
        target: Target,
        settings: &Settings,
        extra: &[&str],
    ) -> Session {
        if let Some(project) = &settings.project {
            sources.packages = project.packages.clone();
        }
        sources.for_c = settings.for_c;
        sources.on_libc = settings.backend == Some(crate::BackendName::C);
        sources.has_devices =
            !sources.on_libc && !target.is_board() && settings.tier != crate::Tier::Interpreter;
        let timings = Timings::new(settings.timings);
        let facts = tine_lower::target_facts(&target);
        let backtrace = settings.backtrace.then_some(crate::debug::BACKTRACE_MODULE);
        let extra = &Vec::from_iter(extra.iter().copied().chain(backtrace));
        let evaluator = Box::new(Evaluator { options: Options::new(&target) });
        // Nearly all of Cranelift's programs call one of these, which then needs no second session.
        let has_memory = settings.backend_for(&target) == crate::BackendName::Cranelift;
        let extra = &[extra, has_memory.then_some(MEMORY_ROUTINES).as_slice()].concat();
        let cache = if settings.no_cache { Cache::disabled() } else { Cache::open() };
        let shelf = Shelf::new(&sources, &target, settings);
        let parse = |name: &str, text: &str| shelf.parse((&cache, &sources, &timings), name, text);
        let load = || {
            let modules = Modules::read(&sources.entry, extra, &sources, &facts.arch, &parse);
            // Resolving names takes one thread, which leaves the others free for the ledgers.
            rayon::join(|| Program::new(modules, &sources, facts, evaluator), || shelf.decode()).0
        };
        let program = timings.phase("parse", load);
        let files = program.modules().map(|name| (name.to_string(), OnceLock::new())).collect();
        let settings = settings.clone();
        Session {
            program,
            target,
            settings,
            sources,
            cache,
            timings,
            shelf,
            history: Mutex::default(),
            files,
            shown: Mutex::default(),
        }
    }

    /// Checks every definition outside the library, and reports what it finds.
    pub fn check(&self) -> Result<()> {
        self.report(&self.check_changes())
    }

    /// Instantiates all that `roots` reach, and checks the guarantees that it asks for.
    pub fn lower(&self, roots: &Roots, traps_return: bool) -> Result<Lowered> {
        self.try_lower(roots, traps_return).map_err(|diagnostics| self.fail(&diagnostics))
    }

    /// A whole program. A guarantee must hold even where nothing calls the function that gives it,
    /// and a constant must have a value even if nothing reads it.
    pub(crate) fn lower_program(&self, roots: &Roots) -> Result<Module> {
        let module =
            self.try_lower_program(roots).map_err(|diagnostics| self.fail(&diagnostics))?;
        let is_described = self.settings.debug || self.settings.backtrace;
        if is_described { self.lower_described(roots) } else { Ok(module) }
    }

    pub(crate) fn try_lower_program(
        &self,
        roots: &Roots,
    ) -> std::result::Result<Module, Vec<Diagnostic>> {
        let module = self.try_lower(roots, false)?.module;
        let mut unreached = tine_lower::promises(&self.program);
        unreached.retain(|&def| !module.definitions.contains(self.program.path(def)));
        if !unreached.is_empty() {
            self.try_lower(&Roots::Functions(unreached), false)?;
        }
        Ok(module)
    }

    pub(crate) fn lowering_options(&self) -> Options {
        Options::new(&self.target)
    }

    pub(crate) fn try_lower(
        &self,
        roots: &Roots,
        traps_return: bool,
    ) -> std::result::Result<Lowered, Vec<Diagnostic>> {
        let options = Options { traps_return, ..self.lowering_options() };
        let lower = || tine_lower::lower(&self.program, roots, &options, &Constants);
        let lowered = self.timings.phase("lower", lower)?;
        // Guarantees are checked on code that doesn't unwind.
        if matches!(roots, Roots::Library(_)) {
            return Ok(lowered);
        }
        let check = || crate::guarantees::check(&self.program, &lowered.module);
        let broken = self.timings.phase("guarantees", check);
        if broken.is_empty() { Ok(lowered) } else { Err(broken) }
    }

    /// Shows those that haven't been shown. It is an error if any of them is.
    pub fn report(&self, diagnostics: &[Diagnostic]) -> Result<()> {
        let mut shown = self.shown.lock().expect("nothing panics while it is held");
        let mut new: Vec<_> =
            diagnostics.iter().filter(|&it| shown.insert(it.clone())).cloned().collect();
        drop(shown);
        new.retain(|it| it.is_error() || !self.sources.is_fetched(&it.at.module));
        new.sort_by_cached_key(|it| (it.at.module.clone(), it.at.bytes.start));
        report::show(&new, &|module| self.source_file(module), self.settings.json);
        if diagnostics.iter().any(Diagnostic::is_error) { Err(Error::Reported) } else { Ok(()) }
    }

    /// Shows diagnostics that have stopped the build.
    pub fn fail(&self, diagnostics: &[Diagnostic]) -> Error {
        let silent = || Error::Internal("the build stopped with no error to show".into());
        self.report(diagnostics).err().unwrap_or_else(silent)
    }

    pub(crate) fn source_file(&self, module: &str) -> SourceFile<'_> {
        let text = self.program.text(module);
        let (path, lines) =
            self.files[module].get_or_init(|| (self.sources.shown_path(module), Lines::new(text)));
        SourceFile { path, text, lines }
    }

    fn locate_token(&self, definition: &str, token: u32) -> Option<Location> {
        let span = Span { start: token, end: token + 1 };
        Some(self.program.locate(self.program.written_around(definition)?, span))
    }

    /// A site that is nowhere is put at the start of the entry file.
    pub fn locate(&self, module: &Module, site: Site) -> Location {
        self.locate_token(&module.definitions[site.definition as usize], site.token)
            .unwrap_or_else(|| Location { module: self.sources.entry.clone(), bytes: 0..0 })
    }

    /// The place that a trap at this site names.
    pub fn site(&self, module: &Module, site: Site) -> SiteRecord {
        self.site_record(&module.definitions[site.definition as usize], site.token)
    }

    pub(crate) fn site_record(&self, definition: &str, token: u32) -> SiteRecord {
        let Some(at) = self.locate_token(definition, token) else {
            return SiteRecord { file: definition.into(), line: 0, column: 0 };
        };
        let file = self.source_file(&at.module);
        let position = file.lines.position(file.text, at.bytes.start);
        let file = self.sources.portable_path(&at.module);
        SiteRecord { file, line: position.line, column: position.column }
    }

    /// Writes a file whole or not at all, unless it is one of this program's inputs.
    pub fn write_output(&self, path: &Path, bytes: &[u8], executable: bool) -> Result<()> {
        self.refuse_input(path)?;
        output::write(path, bytes, executable)
    }

    pub fn refuse_input(&self, output: &Path) -> Result<()> {
        let target_file = self.target.folder.as_ref().and(self.settings.target.as_ref());
        let mut inputs = (self.program.modules().filter_map(|module| self.sources.file(module)))
            .chain(target_file.map(Into::into))
            .chain(self.target.own_linker_script())
            .chain(self.linked_files())
            .chain(self.settings.project.iter().flat_map(|project| project.own_files()));
        match inputs.find(|input| output::same_file(input, output)) {
            None => Ok(()),
            Some(input) => Err(Error::Usage(format!(
                "the output would replace `{}`, which is an input",
                input.display()
            ))),
        }
    }

    /// For a process that is about to end, which would spend milliseconds freeing it.
    pub fn leave(self) {
        std::mem::forget(self);
    }

    /// Ends the building: saves the cache, and prints the timings if they are wanted.
    pub fn finish(&self) {
        self.save_history();
        self.timings.phase("save the cache", || self.cache.save());
        self.timings.show();
    }
}

struct Evaluator {
    options: Options,
}

impl ConstEvaluator for Evaluator {
    fn integer(&self, program: &Program, def: DefId) -> std::result::Result<i128, Vec<Diagnostic>> {
        tine_lower::evaluate_integer(program, def, &self.options, &Constants)
    }
}

pub(crate) fn find_target(settings: &Settings) -> Result<Target> {
    let Some(name) = &settings.target else {
        let message = "Tine has no target for this machine; name one with `--target`";
        return tine_targets::host().ok_or_else(|| Error::Usage(message.into()));
    };
    if !name.ends_with(".toml") && !name.contains('/') {
        return tine_targets::builtin(name).ok_or_else(|| {
            let names = tine_targets::names().join(", ");
            Error::Usage(format!("there is no target `{name}`\nThe targets are {names}, and any board file, such as ./board.toml."))
        });
    }
    crate::boards::read_target_file(name, settings)
}
