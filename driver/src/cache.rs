//! Compiled code on disk, found by a hash of all that it was made from.
//!
//! A pack holds one module's entries for one target and set of flags. It is replaced by renaming,
//! and starts with a checksum, so whatever goes wrong here is only a miss.

use crate::{Error, Result, output};
use rustc_hash::FxHashMap;
use serde::{Serialize, de::DeserializeOwned};
use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

/// How much of a pack may be entries that the last build had no use for. They serve an undone
/// edit, and the other programs that share a module.
const SPARE_BYTES: usize = 256 << 10;

pub type Key = [u8; 32];

pub struct Cache {
    folder: Option<PathBuf>,
    compiler: Key,
    packs: Mutex<FxHashMap<Key, Pack>>,
}

#[derive(Default)]
struct Pack {
    entries: FxHashMap<Key, Entry>,
    changed: bool,
}

struct Entry {
    bytes: Arc<[u8]>,
    /// Zero if this build used it. Otherwise, the lower the more recent.
    age: usize,
}

pub fn key(parts: &impl Serialize) -> Key {
    blake3::hash(&encode(parts)).into()
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data can be serialised")
}

/// Tells one build of an executable from another.
pub fn identity(executable: &Path) -> Option<Key> {
    let file = fs::metadata(executable).ok()?;
    Some(key(&(env!("CARGO_PKG_VERSION"), file.len(), file.ino(), file.mtime(), file.mtime_nsec())))
}

fn folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("TINE_CACHE").filter(|path| !path.is_empty());
    let root = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("tine")))?;
    Some(root.join("packs"))
}

/// Removes only what the compiler put there.
pub fn clean() -> Result<()> {
    let Some(folder) = folder().filter(|folder| folder.is_dir()) else { return Ok(()) };
    let failed = |error| Error::io(format!("empty `{}`", folder.display()), &error);
    for entry in fs::read_dir(&folder).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".tine-pack") || name.starts_with(".tine-") {
            fs::remove_file(entry.path()).map_err(failed)?;
        }
    }
    // It stays if it holds anything else.
    _ = fs::remove_dir(&folder);
    Ok(())
}

impl Cache {
    pub fn open() -> Cache {
        match identity(Path::new("/proc/self/exe")) {
            Some(compiler) => Cache { folder: folder(), compiler, packs: Mutex::default() },
            None => Cache::disabled(),
        }
    }

    pub fn disabled() -> Cache {
        Cache { folder: None, compiler: Key::default(), packs: Mutex::default() }
    }

    fn packs(&self) -> MutexGuard<'_, FxHashMap<Key, Pack>> {
        self.packs.lock().expect("nothing panics while it is held")
    }

    /// What `make` gives, and whether it had to be called. `pack` and `inputs` together must
    /// decide the value.
    pub fn get_or_make<T: Serialize + DeserializeOwned, E>(
        &self,
        pack: &Key,
        inputs: &[u8],
        make: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, bool), E> {
        let Some(folder) = &self.folder else { return Ok((make()?, true)) };
        let key: Key =
            blake3::Hasher::new_keyed(&self.compiler).update(pack).update(inputs).finalize().into();
        let found = {
            let mut packs = self.packs();
            let read = || Pack::read(&pack_path(folder, pack)).unwrap_or_default();
            packs.entry(*pack).or_insert_with(read).entries.get_mut(&key).map(|entry| {
                entry.age = 0;
                entry.bytes.clone()
            })
        };
        if let Some(value) = found.and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
            return Ok((value, false));
        }
        let value = make()?;
        let entry = Entry { bytes: encode(&value).into(), age: 0 };
        let mut packs = self.packs();
        let pack = packs.entry(*pack).or_default();
        pack.entries.insert(key, entry);
        pack.changed = true;
        Ok((value, true))
    }

    pub fn save(&self) {
        let Some(folder) = &self.folder else { return };
        for (name, pack) in self.packs().drain().filter(|(_, pack)| pack.changed) {
            // A cache that can't be written costs only time.
            _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
            _ = output::replace(&pack_path(folder, &name), &pack.to_bytes(), 0o600);
        }
    }
}

fn pack_path(folder: &Path, name: &Key) -> PathBuf {
    folder.join(format!("{}.tine-pack", &blake3::Hash::from_bytes(*name).to_hex()[..32]))
}

impl Pack {
    fn read(path: &Path) -> Option<Pack> {
        let file = fs::read(path).ok()?;
        let (checksum, rest) = file.split_first_chunk::<32>()?;
        if blake3::hash(rest) != *checksum {
            return None;
        }
        let entries: Vec<(Key, &[u8])> = postcard::from_bytes(rest).ok()?;
        let aged = entries.into_iter().zip(1..);
        let entries =
            aged.map(|((key, bytes), age)| (key, Entry { bytes: bytes.into(), age })).collect();
        Some(Pack { entries, changed: false })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(key, entry)| (entry.age, **key));
        let mut spare = 0;
        let kept = entries.into_iter().take_while(|(_, entry)| {
            spare += if entry.age == 0 { 0 } else { entry.bytes.len() };
            spare <= SPARE_BYTES
        });
        let rest = encode(&kept.map(|(key, entry)| (key, &*entry.bytes)).collect::<Vec<_>>());
        [blake3::hash(&rest).as_bytes().as_slice(), &rest].concat()
    }
}
