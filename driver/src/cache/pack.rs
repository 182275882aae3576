//! Many entries in one file: those of one module, for one target and set of flags.

use super::{Key, locked};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// How much of a pack may be entries that the last build had no use for. They serve an undone
/// edit, and the other programs that share a module.
const SPARE_BYTES: usize = 256 << 10;

/// Its file is a run of entries, the most recently used first: a key, a length and the bytes.
#[derive(Default)]
pub struct Pack {
    file: Vec<u8>,
    stored: FxHashMap<Key, Stored>,
    added: Mutex<BTreeMap<Key, Vec<u8>>>,
}

struct Stored {
    bytes: Range<usize>,
    used: AtomicBool,
}

impl Pack {
    pub fn parse(file: Vec<u8>) -> Option<Pack> {
        let (mut stored, mut rest) = (FxHashMap::default(), &*file);
        while let Some((key, after_key)) = rest.split_first_chunk() {
            let (length, after_length) = after_key.split_first_chunk()?;
            rest = after_length.get(usize::from_le_bytes(*length)..)?;
            let bytes = file.len() - after_length.len()..file.len() - rest.len();
            stored.insert(*key, Stored { bytes, used: false.into() });
        }
        Some(Pack { file, stored, added: Mutex::default() })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let Some(stored) = self.stored.get(key) else {
            return postcard::from_bytes(locked(&self.added).get(key)?).ok();
        };
        stored.used.store(true, Ordering::Relaxed);
        postcard::from_bytes(&self.file[stored.bytes.clone()]).ok()
    }

    pub fn insert(&self, key: Key, bytes: Vec<u8>) {
        locked(&self.added).insert(key, bytes);
    }

    /// Its new file, if anything was added.
    pub fn changed_bytes(&self) -> Option<Vec<u8>> {
        let added = locked(&self.added);
        if added.is_empty() {
            return None;
        }
        let is_spare = |entry: &Stored| !entry.used.load(Ordering::Relaxed);
        let mut stored = Vec::from_iter(self.stored.iter().filter(|it| !added.contains_key(it.0)));
        stored.sort_by_key(|(_, entry)| (is_spare(entry), entry.bytes.start));
        let mut spare = 0;
        let kept = stored.into_iter().take_while(|(_, entry)| {
            spare += if is_spare(entry) { size_of::<Key>() + entry.bytes.len() } else { 0 };
            spare <= SPARE_BYTES
        });
        let kept = kept.map(|(key, entry)| (key, &self.file[entry.bytes.clone()]));
        let mut file = vec![];
        for (key, bytes) in added.iter().map(|(key, bytes)| (key, &**bytes)).chain(kept) {
            file.extend(key);
            file.extend(bytes.len().to_le_bytes());
            file.extend(bytes);
        }
        Some(file)
    }
}
