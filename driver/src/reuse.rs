//! The output of the last build, for a program of which no input has changed.

use crate::cache::{self, Cache, Key, Label};
use crate::inputs::{self, Fact, Record};
use crate::timings::Timings;
use crate::{BackendName, Result, Session, Settings, Tier, report};
use serde::{Deserialize, Serialize};
use std::fmt::Debug;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use tine_targets::Target;

/// With fewer facts than this, a second thread costs more than it saves.
const LEAST_SHARED_FACTS: usize = 100;

/// A build's two files in the cache: a manifest, and the output that was written for it.
pub struct Reuse {
    /// `None` where nothing is reused.
    names: Option<(Key, Key)>,
    timings: bool,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    surroundings: Key,
    record: Record,
    target: Target,
}

pub struct Unchanged<T> {
    manifest: Manifest,
    output: T,
    timings: Timings,
}

impl Reuse {
    /// Starts to record inputs. `settings` have their project already, which is found anew by
    /// every build. `product` is all else that the command line says about the output.
    pub fn begin(file: &Path, settings: &Settings, product: impl Debug) -> Result<Reuse> {
        cache::limit()?;
        // The headers that portable C includes aren't followed.
        let is_possible = !settings.no_cache
            && !matches!(settings.tier, Tier::Interpreter | Tier::Native)
            && settings.backend != Some(BackendName::C);
        let names = std::env::current_dir().ok().filter(|_| is_possible).map(|here| {
            inputs::start_recording();
            // Through `Debug`, so that a new setting is part of it without being listed.
            let settings = Settings { timings: false, timeout: None, ..settings.clone() };
            let build = format!("{:?}", (here, file, settings, product, report::has_colour()));
            (cache::key(&("manifest", &build)), cache::key(&("output", &build)))
        });
        Ok(Reuse { names, timings: settings.timings })
    }

    /// `fetch` takes the output from the cache, in the form that is wanted.
    pub fn find<T>(&self, fetch: fn(&Cache, Label) -> Option<T>) -> Option<Unchanged<T>> {
        let (manifest_name, output_name) = self.names.as_ref()?;
        let (cache, timings) = (Cache::open(), Timings::new(self.timings));
        let (manifest, output) = timings.phase("compare inputs", || {
            let encoded = cache.read_pack(manifest_name)?;
            let manifest: Manifest = postcard::from_bytes(&encoded).ok()?;
            if manifest.surroundings != surroundings() {
                return None;
            }
            let read =
                || fetch(&cache, Label { name: output_name, purpose: cache::digest(&encoded) });
            if_all_hold(&manifest.record.facts, read).map(|output| (manifest, output))
        })?;
        Some(Unchanged { manifest, output, timings })
    }

    /// For a build that has succeeded.
    pub fn keep(self, session: &Session, output: &[u8]) {
        let (Some((manifest_name, output_name)), Some(record)) =
            (self.names, inputs::finish_recording())
        else {
            return;
        };
        let target = session.target.clone();
        let manifest = cache::encode(&Manifest { surroundings: surroundings(), record, target });
        let label = Label { name: &output_name, purpose: cache::digest(&manifest) };
        session.cache.write_output(label, output);
        session.cache.write_pack(&manifest_name, &manifest);
    }
}

impl Unchanged<Vec<u8>> {
    /// Whether writing the output there can lose nothing. Only a session knows every file that
    /// must not be replaced, such as a listed C file that this program doesn't use.
    pub fn replaces_nothing_at(&self, path: &Path) -> bool {
        !path.is_file() || std::fs::read(path).is_ok_and(|found| found == self.output)
    }
}

impl<T> Unchanged<T> {
    pub fn target(&self) -> &Target {
        &self.manifest.target
    }

    /// Shows the warnings that the build showed, and gives its output.
    pub fn replay(&self) -> &T {
        let Record { facts, said } = &self.manifest.record;
        inputs::untracked();
        facts.iter().for_each(Fact::note);
        said.iter().for_each(|text| report::say(text));
        self.timings.count("programs", "", false);
        self.timings.show();
        &self.output
    }
}

/// What `then` gives, if every fact holds. It may be called though one doesn't.
fn if_all_hold<T>(facts: &[Fact], then: impl FnOnce() -> Option<T>) -> Option<T> {
    let next = AtomicUsize::new(0);
    let take = || facts.get(next.fetch_add(1, Ordering::Relaxed));
    let rest_hold = || {
        let hold = std::iter::from_fn(take).all(Fact::holds);
        next.store(facts.len(), Ordering::Relaxed);
        hold
    };
    if facts.len() < LEAST_SHARED_FACTS {
        return rest_hold().then(then)?;
    }
    std::thread::scope(|scope| {
        let other = std::thread::Builder::new().spawn_scoped(scope, rest_hold).ok();
        let found = then();
        let hold = rest_hold() & other.is_none_or(|other| other.join().unwrap_or(false));
        found.filter(|_| hold)
    })
}

/// The variables that this compiler, a C compiler or a linker may heed.
fn surroundings() -> Key {
    let matters = |name: &str| {
        let starts = ["TINE_", "CC", "CLANG_", "GCC_", "LD", "CROSS_COMPILE", "CRATE_CC_"];
        let parts = ["PATH", "CFLAGS", "_CC", "SOURCE_DATE_EPOCH"];
        let is_for_tools = starts.iter().any(|start| name.starts_with(start))
            || parts.iter().any(|part| name.contains(part));
        is_for_tools && !name.starts_with("TINE_CACHE")
    };
    let variables = std::env::vars_os().filter(|(name, _)| matters(&name.to_string_lossy()));
    cache::key(&std::collections::BTreeMap::from_iter(variables))
}
