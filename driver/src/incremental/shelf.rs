//! Fetches each module's ledger as the module is loaded, and its outline in place of parsing it.

use super::ledger::{Digest, Ledger};
use crate::Settings;
use crate::cache::{self, Cache, Key};
use crate::sources::Sources;
use crate::timings::Timings;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use tine_check::Syntax;
use tine_targets::Target;

pub struct Shelf {
    /// Of all that every result depends on, and no fact describes.
    settings: Key,
    folder: PathBuf,
    fetched: Mutex<FxHashMap<String, Ledger>>,
}

impl Shelf {
    pub fn new(sources: &Sources, target: &Target, settings: &Settings) -> Shelf {
        let tier = (settings.level_for(target), settings.backend_for(target) as u8);
        let flavour = (sources.for_c, sources.on_libc, sources.has_devices);
        Shelf {
            settings: cache::key(&(target, tier, flavour)),
            folder: std::env::current_dir().unwrap_or_default(),
            fetched: Mutex::default(),
        }
    }

    fn fetched(&self) -> MutexGuard<'_, FxHashMap<String, Ledger>> {
        self.fetched.lock().expect("nothing panics while it is held")
    }

    /// Programs share the ledgers of the library, and of any file that they both use.
    fn read(&self, cache: &Cache, sources: &Sources, module: &str, text: &str) -> Ledger {
        if !cache.is_enabled() {
            return Ledger::default();
        }
        let file = sources.file(module).map(|path| self.folder.join(path));
        let file = file.as_ref().map(|path| path.as_os_str().as_encoded_bytes());
        Ledger::read(cache, cache::key(&(self.settings, module, file)), Digest::of(text.as_bytes()))
    }

    /// Reads the rest of the ledgers whose outlines have been taken.
    pub fn decode(&self) {
        let mut fetched = std::mem::take(&mut *self.fetched());
        fetched.par_iter_mut().for_each(|(_, ledger)| ledger.decode());
        *self.fetched() = fetched;
    }

    pub fn parse(
        &self,
        (cache, sources, timings): (&Cache, &Sources, &Timings),
        module: &str,
        text: &str,
    ) -> Syntax {
        let mut ledger = self.read(cache, sources, module, text);
        let outline = postcard::from_bytes(&ledger.outline).ok();
        timings.count("modules", module, outline.is_none());
        let syntax = outline.map(Syntax::Outline).unwrap_or_else(|| {
            let mut parsed = tine_syntax::parse(module, text);
            if cache.is_enabled() && parsed.errors.is_empty() {
                ledger.outline = parsed.module.with_outline(cache::encode);
                ledger.has_changed = true;
            }
            Syntax::Whole(parsed)
        });
        self.fetched().insert(module.into(), ledger);
        syntax
    }

    pub(super) fn take(
        &self,
        cache: &Cache,
        sources: &Sources,
        module: &str,
        text: &str,
    ) -> Ledger {
        let fetched = self.fetched().remove(module);
        fetched.unwrap_or_else(|| {
            let mut ledger = self.read(cache, sources, module, text);
            ledger.decode();
            ledger
        })
    }
}
