//! Builds that describe their source: `-g`, `--backtrace` and `tine debug`.

mod backtrace;
mod gdb;

pub use gdb::debug;

use crate::{Result, Session, Tier, workspace};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tine_cranelift::{Code, Piece, section_piece};
use tine_ir::debug::{Debug, File};
use tine_ir::{Module, Site, walk};
use tine_lower::{Detail, Options, Roots};

/// What a program with `--backtrace` needs beside its own modules.
pub const BACKTRACE_MODULE: &str = "std.runtime.backtrace";

impl Session {
    /// Lowers a program that is known to have no error. Its guarantees were checked on the code
    /// that it has without these flags, so neither can change what is proved.
    pub(crate) fn lower_described(&self, roots: &Roots) -> Result<Module> {
        let detail = if self.settings.debug { Detail::Variables } else { Detail::Calls };
        let options = Options { detail, ..self.lowering_options() };
        let lower = || tine_lower::lower(&self.program, roots, &options, &tine_interp::Constants);
        let mut module = self.timings.phase("describe", lower).map_err(|it| self.fail(&it))?.module;
        let mut debug = Arc::unwrap_or_clone(module.debug.take().unwrap_or_default());
        debug.is_exact = self.settings.tier == Tier::Default;
        self.find_positions(&module, &mut debug);
        if self.settings.backtrace {
            let is_reordered = self.backend() != crate::BackendName::Cranelift;
            backtrace::record_calls(&mut module, &debug, is_reordered)?;
        }
        module.debug = self.settings.debug.then(|| Arc::new(debug));
        Ok(module)
    }

    fn find_positions(&self, module: &Module, debug: &mut Debug) {
        let mut mentioned: Vec<_> = debug.statics.iter().map(|it| (it.source, 0)).collect();
        mentioned.extend(debug.scopes.iter().map(|scope| (scope.source, scope.token)));
        let mut mention = |site: Site| {
            if debug.position(site).is_some() {
                mentioned.push((debug.scope(site.scope).source, site.token));
            }
        };
        (1..=debug.scopes.len() as u32).filter_map(|it| debug.call_of(it)).for_each(&mut mention);
        for function in module.functions.values() {
            mention(function.site);
            function.body.iter().for_each(|body| walk(&body.block, &mut |it| mention(it.site)));
        }
        for (source, token) in mentioned {
            let source = &mut debug.sources[source as usize];
            source.tokens.entry(token).or_insert_with(|| {
                let place = self.site_record(&source.definition, token);
                (place.line, place.column)
            });
        }
        let mut modules = indexmap::IndexSet::<&str>::from_iter([&*self.sources.entry]);
        for source in &mut debug.sources {
            let module = self.program.find(&source.definition).map(|it| self.program.module_of(it));
            source.file = module.map_or(0, |module| modules.insert_full(module).0 as u32);
        }
        debug.files = modules.into_iter().map(|module| self.debuggers_file(module)).collect();
    }

    /// Under the name that traps give it, where that is the end of its path.
    fn debuggers_file(&self, module: &str) -> File {
        let name = self.sources.portable_path(module);
        let path = self.settings.debug.then(|| self.path_on_disk(module, &name)).flatten();
        let Some(path) = path else { return File { folder: ".".into(), name } };
        let depth = if path.ends_with(&name) { Path::new(&name).components().count() } else { 1 };
        let folder = path.ancestors().nth(depth).unwrap_or(Path::new("/"));
        let name = path.strip_prefix(folder).unwrap_or(&path);
        File { folder: folder.to_string_lossy().into(), name: name.to_string_lossy().into() }
    }

    /// The library's modules are copied into the cache's folder, if that may be written.
    fn path_on_disk(&self, module: &str, name: &str) -> Option<PathBuf> {
        match self.sources.file(module) {
            Some(path) => std::path::absolute(path).ok(),
            None if self.settings.no_cache => None,
            None => workspace::write_copy(name, self.program.text(module)).ok(),
        }
    }
}

/// The section from which gdb loads the pretty-printers.
pub fn printers() -> Piece {
    const PYTHON_TEXT: u8 = 4;
    let script: [&[u8]; _] =
        [&[PYTHON_TEXT], b"tine-printers\n", include_bytes!("printers.py"), &[0]];
    section_piece(".debug_gdb_scripts", Code { bytes: script.concat(), ..Code::default() })
}
