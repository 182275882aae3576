//! Compiled code on disk, found by a hash of all that it was made from.
//!
//! Every file is checked as it is read, so whatever goes wrong here is only a miss.

mod encode;
mod folder;
mod pack;

pub use encode::{encode, encode_tightly};
pub use folder::{Label, clean, limit, root};

use folder::Folder;
use pack::Pack;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Serialize, de::DeserializeOwned};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub type Key = [u8; 32];

pub struct Cache {
    folder: Option<Folder>,
    /// A pack is read outside this lock, so that threads read different ones at once.
    packs: Mutex<FxHashMap<Key, Arc<OnceLock<Pack>>>>,
}

pub fn key(parts: &impl Serialize) -> Key {
    blake3::hash(&encode(parts)).into()
}

/// For long inputs. It is several times quicker than [`key`], and as safe against accidents.
pub fn digest(bytes: &[u8]) -> u128 {
    twox_hash::XxHash3_128::oneshot(bytes)
}

/// Tells one build of an executable from another.
pub fn identity(executable: &Path) -> Option<Key> {
    let file = std::fs::metadata(executable).ok()?;
    // No tool can set the time of the last change back, as it can the time of modification.
    let times = (file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec());
    Some(key(&(env!("CARGO_PKG_VERSION"), file.len(), file.ino(), times)))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it is held")
}

impl Cache {
    pub fn open() -> Cache {
        let folder = identity(Path::new("/proc/self/exe")).and_then(Folder::open);
        Cache { folder, packs: Mutex::default() }
    }

    pub fn disabled() -> Cache {
        Cache { folder: None, packs: Mutex::default() }
    }

    pub fn is_enabled(&self) -> bool {
        self.folder.is_some()
    }

    /// What this build of the compiler last wrote under this name.
    pub fn read_pack(&self, name: &Key) -> Option<Vec<u8>> {
        self.folder.as_ref()?.read(Label { name, purpose: 0 })
    }

    /// Replaces a whole file at once, if it can.
    pub fn write_pack(&self, name: &Key, bytes: &[u8]) {
        if let Some(folder) = &self.folder {
            folder.write(Label { name, purpose: 0 }, bytes, 0o600);
        }
    }

    pub fn read_output(&self, label: Label) -> Option<Vec<u8>> {
        self.folder.as_ref()?.read(label)
    }

    /// A file that has the output and a few more bytes. An executable can be run from it.
    pub fn open_output(&self, label: Label) -> Option<File> {
        self.folder.as_ref()?.check(label)
    }

    pub fn write_output(&self, label: Label, bytes: &[u8]) {
        if let Some(folder) = &self.folder {
            folder.write(label, bytes, 0o700);
        }
    }

    /// What `make` gives, and whether it had to be called. `pack` and `inputs` together must
    /// decide the value.
    pub fn get_or_make<T: Serialize + DeserializeOwned, E>(
        &self,
        pack: &Key,
        inputs: &[u8],
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<(T, bool), E> {
        if !self.is_enabled() {
            return Ok((make()?, true));
        }
        let key: Key = blake3::hash(inputs).into();
        let slot = locked(&self.packs).entry(*pack).or_default().clone();
        let pack =
            slot.get_or_init(|| self.read_pack(pack).and_then(Pack::parse).unwrap_or_default());
        if let Some(value) = pack.get(&key) {
            return Ok((value, false));
        }
        let value = make()?;
        pack.insert(key, encode(&value));
        Ok((value, true))
    }

    /// Writes the packs that have changed, and makes room if the cache has outgrown its limit.
    pub fn save(&self) {
        let Some(folder) = &self.folder else { return };
        let packs = std::mem::take(&mut *locked(&self.packs));
        packs.into_par_iter().for_each(|(name, pack)| {
            if let Some(bytes) = pack.get().and_then(Pack::changed_bytes) {
                self.write_pack(&name, &bytes);
            }
        });
        folder.evict();
    }
}
