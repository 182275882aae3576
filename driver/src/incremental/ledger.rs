//! What earlier builds learned about one source module, and the facts that each result stands on.

use crate::cache::{self, Cache, Key};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use tine_cranelift::Piece;

/// A record is dropped once its ledger has been written this often with no use for it. Until then
/// it serves an undone edit, and the other programs that share the module.
const MOST_IDLE_WRITES: u8 = 8;

/// A [`tine_check::Fact`], or the hash of some text or IR.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "postcard::fixint::le")] pub u128);

/// It is read in two steps, since loading a program waits only for the outlines.
#[derive(Default)]
pub struct Ledger {
    pub key: Key,
    pub has_changed: bool,
    /// The module's text as it is now.
    pub text: Digest,
    /// Of that text, and encoded. Empty if there is none.
    pub outline: Vec<u8>,
    /// Its file, and where the part starts that [`Ledger::decode`] has yet to read.
    undecoded: (Vec<u8>, usize),
    /// For each definition in which the checker found nothing to say: its body, then all it read.
    pub checks: Vec<Vec<Digest>>,
    /// The literals and trap stubs that the records' code refers to. Their names decide their bytes.
    pub helpers: Vec<Arc<Piece>>,
    /// By symbol. A build takes out those that it uses.
    pub records: FxHashMap<String, Box<Record>>,
}

/// One function or global, as far as it has been taken.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub idle_writes: u8,
    pub lowered: Lowered,
    pub simplified: Option<Simplified>,
    /// It outlives the others, since new source often simplifies to the same IR.
    pub compiled: Option<Compiled>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Lowered {
    pub reads: Vec<Digest>,
    /// Whether the program ran tests, if that may have mattered.
    pub runs_tests: Option<bool>,
    pub requests: Vec<Request>,
    pub imports: Vec<Import>,
    pub values: usize,
    pub is_function: bool,
    pub calls_itself: bool,
    /// It calls C, or through a pointer.
    pub calls_unknown: bool,
    pub has_guarantee: bool,
}

/// Another record that it refers to.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub name: String,
    /// The module whose ledger holds it.
    pub home: String,
    pub is_exported: bool,
    /// It is called or read, so its body or its value may be copied in.
    pub is_direct: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Import {
    pub name: String,
    pub library: Option<String>,
    pub is_users_function: bool,
    /// Of a static: its size and alignment.
    pub layout: Option<(u64, u64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Simplified {
    /// The offers that it was made with.
    pub given: Vec<Digest>,
    pub digest: Digest,
    /// Its encoded module, if it is small enough for others to copy. Otherwise empty.
    #[serde(with = "tine_cranelift::as_bytes")]
    pub offer: Vec<u8>,
    /// The records that it still refers to.
    pub uses: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Compiled {
    /// The [`Simplified::digest`] that it came from.
    pub of: Digest,
    /// A relocation whose symbol is empty is for a site, and counts from the first of `sites`.
    pub pieces: Vec<Piece>,
    pub places: Vec<Place>,
    pub sites: Vec<Site>,
}

/// A definition that has sites.
#[derive(Serialize, Deserialize)]
pub struct Place {
    pub definition: String,
    pub module: String,
    /// The text in which their lines were found.
    pub text: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct Site {
    pub place: u32,
    pub token: u32,
    pub line: u32,
    pub column: u32,
}

impl Digest {
    /// Of nothing, and no fact that holds.
    pub const NONE: Digest = Digest(0);

    pub fn of(bytes: &[u8]) -> Digest {
        Digest(cache::digest(bytes))
    }
}

impl Ledger {
    pub fn read(cache: &Cache, key: Key, text: Digest) -> Ledger {
        let file = cache.read_pack(&key).unwrap_or_default();
        let mut ledger = Ledger { key, text, ..Ledger::default() };
        if let Ok(((old_text, outline), rest)) = postcard::take_from_bytes::<(Digest, &[u8])>(&file)
        {
            if old_text == text {
                ledger.outline = outline.into();
            }
            let start = file.len() - rest.len();
            ledger.undecoded = (file, start);
        }
        ledger
    }

    /// Fills in the checks, the helpers and the records.
    pub fn decode(&mut self) {
        let (file, start) = std::mem::take(&mut self.undecoded);
        if let Ok(found) = postcard::from_bytes(&file[start..]) {
            (self.checks, self.helpers, self.records) = found;
        }
    }

    /// The records that this build has no use for, and that are still worth keeping.
    pub fn spare_records(&self) -> impl Iterator<Item = (&String, &Record)> {
        let records = self.records.iter().map(|(name, record)| (name, &**record));
        records.filter(|(_, record)| record.idle_writes <= MOST_IDLE_WRITES)
    }

    pub fn write(&self, cache: &Cache, records: &[(&String, &Record)], helpers: &[&Piece]) {
        #[derive(Serialize)]
        struct Whole<'a>(#[serde(with = "tine_cranelift::as_bytes")] &'a [u8]);
        let fields = (self.text, Whole(&self.outline), &self.checks, helpers, records);
        cache.write_pack(&self.key, &cache::encode(&fields));
    }
}
