//! The cache's files: private to their user, checksummed, and within a limit.
//!
//! A file is never changed: it is removed and made anew. One that is unfinished, because its build
//! is still at work, was killed or ran out of disk, fails its checksum. So nothing needs a lock.

use super::{Key, digest};
use crate::{Error, Result};
use std::fs::{self, DirEntry, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};
use twox_hash::XxHash3_128;

const EXTENSION: &str = ".tine-pack";
/// Has a byte for each block that the cache may be using: those that the last eviction left, and
/// all that have been written since. So a build learns the cache's size without listing it.
const TALLY: &str = ".tine-tally";
const CHUNK_BYTES: usize = 64 << 10;
const BLOCK_BYTES: u64 = 4096;
const DEFAULT_LIMIT: u64 = 1 << 30;
/// A file's time of modification is that of its last use, to within this.
const USE_RESOLUTION: Duration = Duration::from_secs(60);

pub struct Folder {
    path: PathBuf,
    compiler: Key,
    /// Opened by the first write. `None` inside if the folder can't be used.
    tally: OnceLock<Option<File>>,
}

/// Which file, and what it must have been written for.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub name: &'a Key,
    pub purpose: u128,
}

/// Compiled code is in its folder `packs`, and nothing here touches the rest.
pub fn root() -> Option<PathBuf> {
    let chosen = std::env::var_os("TINE_CACHE").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("tine")))
}

fn location() -> Option<PathBuf> {
    Some(root()?.join("packs"))
}

/// The most bytes that the cache may hold once a build has ended.
pub fn limit() -> Result<u64> {
    let Some(text) = std::env::var_os("TINE_CACHE_LIMIT").filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_LIMIT);
    };
    let text = text.to_string_lossy();
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let power = ["", "K", "M", "G"].iter().position(|it| unit.eq_ignore_ascii_case(it));
    let bytes = || digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power?));
    bytes().ok_or_else(|| {
        Error::Usage(format!("`TINE_CACHE_LIMIT` is `{text}`, and not a size such as 500M or 2G"))
    })
}

/// Removes only what the compiler put there.
pub fn clean() -> Result<()> {
    let Some(folder) = location().filter(|folder| folder.is_dir()) else { return Ok(()) };
    let failed = |error| Error::io(format!("empty `{}`", folder.display()), &error);
    for entry in own_files(&folder).map_err(failed)? {
        remove(&entry.path()).map_err(failed)?;
    }
    // It stays if it holds anything else.
    _ = fs::remove_dir(&folder);
    Ok(())
}

fn own_files(folder: &Path) -> io::Result<impl Iterator<Item = DirEntry>> {
    Ok(fs::read_dir(folder)?.flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.ends_with(EXTENSION) || name.starts_with(".tine-")
    }))
}

/// Another build may have done so first.
fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Whether it is this user's, and no one else may write it. A symbolic link never is.
fn is_private(file: &Metadata) -> bool {
    // SAFETY: it takes nothing, and can't fail.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

fn open_private(path: &Path, options: &mut OpenOptions) -> Option<(File, Metadata)> {
    let file = options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path);
    let file = file.ok()?;
    let found = file.metadata().ok()?;
    (found.is_file() && is_private(&found)).then_some((file, found))
}

impl Folder {
    /// `None` if there is nowhere for it, or if it isn't private.
    pub fn open(compiler: Key) -> Option<Folder> {
        let path = location()?;
        let is_usable = fs::symlink_metadata(&path).ok().is_none_or(|found| is_private(&found));
        is_usable.then(|| Folder { path, compiler, tally: OnceLock::new() })
    }

    /// A file's path, and what its checksum is masked with, so that no other file's contents pass.
    fn locate(&self, label: Label) -> (PathBuf, u128) {
        let hash = blake3::keyed_hash(&self.compiler, label.name);
        let path = self.path.join(format!("{}{EXTENSION}", &hash.to_hex()[..32]));
        (path, digest(hash.as_bytes()) ^ label.purpose)
    }

    /// Its length without its checksum, and the hash that its contents should have. A file is never
    /// mapped, since something else could change it after it has been checked.
    fn open_file(&self, label: Label) -> Option<(File, u64, u128)> {
        let (path, mask) = self.locate(label);
        let (file, found) = open_private(&path, File::options().read(true))?;
        let mut checksum = [0; size_of::<u128>()];
        let length = found.len().checked_sub(checksum.len() as u64)?;
        file.read_exact_at(&mut checksum, length).ok()?;
        if !found.modified().ok()?.elapsed().is_ok_and(|age| age < USE_RESOLUTION) {
            _ = file.set_modified(SystemTime::now());
        }
        Some((file, length, u128::from_le_bytes(checksum) ^ mask))
    }

    pub fn read(&self, label: Label) -> Option<Vec<u8>> {
        let (file, length, hash) = self.open_file(label)?;
        let mut bytes = vec![];
        bytes.try_reserve_exact(length as usize).ok()?;
        file.take(length).read_to_end(&mut bytes).ok()?;
        (digest(&bytes) == hash).then_some(bytes)
    }

    /// The file, if it is sound. This is quicker than reading a large one into fresh memory.
    pub fn check(&self, label: Label) -> Option<File> {
        let (file, length, hash) = self.open_file(label)?;
        let (mut hasher, mut buffer) = (XxHash3_128::new(), vec![0; CHUNK_BYTES]);
        for start in (0..length).step_by(CHUNK_BYTES) {
            let chunk = &mut buffer[..CHUNK_BYTES.min((length - start) as usize)];
            file.read_exact_at(chunk, start).ok()?;
            hasher.write(chunk);
        }
        (hasher.finish_128() == hash).then_some(file)
    }

    /// A cache that can't be written costs only time.
    pub fn write(&self, label: Label, contents: &[u8], mode: u32) {
        let Some(mut tally) = self.tally.get_or_init(|| self.prepare()).as_ref() else { return };
        let (path, mask) = self.locate(label);
        let checksum = (digest(contents) ^ mask).to_le_bytes();
        let blocks = ((contents.len() + checksum.len()) as u64).div_ceil(BLOCK_BYTES);
        if tally.write_all(&vec![0; blocks as usize]).is_err() {
            return;
        }
        _ = remove(&path);
        let Some((file, _)) =
            open_private(&path, File::options().mode(mode).write(true).create_new(true))
        else {
            return;
        };
        let written = file.write_all_at(contents, 0);
        if written.and_then(|()| file.write_all_at(&checksum, contents.len() as u64)).is_err() {
            _ = remove(&path);
        }
    }

    /// Makes the folder, and opens its tally.
    fn prepare(&self) -> Option<File> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.path).ok()?;
        fs::symlink_metadata(&self.path).ok().filter(is_private)?;
        let path = self.path.join(TALLY);
        let open = || open_private(&path, File::options().mode(0o600).append(true).create(true));
        let (tally, found) = open().or_else(|| remove(&path).ok().and_then(|()| open()))?;
        if found.len() == 0 {
            self.make_room(&tally);
        }
        Some(tally)
    }

    /// Does nothing unless this build has written something, and the tally is over the limit.
    pub fn evict(&self) {
        if let Some(Some(tally)) = self.tally.get()
            && tally.metadata().is_ok_and(|found| found.len() > most_blocks())
        {
            self.make_room(tally);
        }
    }

    /// Keeps the most recently used files, up to three quarters of the limit, so that much must
    /// be written before the folder is listed again.
    fn make_room(&self, tally: &File) {
        let files = own_files(&self.path).into_iter().flatten();
        let files = files.filter(|entry| entry.file_name() != TALLY).filter_map(|entry| {
            let found = entry.metadata().ok()?;
            Some((found.modified().ok()?, found.len().div_ceil(BLOCK_BYTES).max(1), entry.path()))
        });
        let mut files = Vec::from_iter(files);
        files.sort();
        let mut total: u64 = files.iter().map(|(_, blocks, _)| blocks).sum();
        let wanted = most_blocks() * 3 / 4;
        for (_, blocks, path) in files {
            if total > wanted && remove(&path).is_ok() {
                total -= blocks;
            }
        }
        _ = tally.set_len(total);
    }
}

fn most_blocks() -> u64 {
    limit().unwrap_or(DEFAULT_LIMIT) / BLOCK_BYTES
}
