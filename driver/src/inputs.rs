//! The one record of what a build learns from outside itself.
//!
//! An unchanged program is reused, and `--watch` waits, until one of these facts stops holding.
//! So whatever reads a user's file, or looks for one, must do it through here. A build that
//! starts a program which it doesn't [`follow`] is never reused.

use crate::cache::{self, Key};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString, OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Question {
    /// A file's bytes, or why it has none.
    Contents(OsString),
    /// Whether it is a file, a folder or nothing.
    Kind(OsString),
    /// Which file it is, and when it last changed. For tools and the system's libraries.
    Identity(OsString),
    /// The names of the headers in a folder.
    Headers(OsString),
    /// Where on the `PATH` a program is.
    Program(String),
    /// Whether a shared library can be loaded.
    Library(CString),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fact {
    pub question: Question,
    pub answer: Key,
}

/// What a build learnt, and what it wrote to standard error.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub facts: Vec<Fact>,
    pub said: Vec<String>,
}

#[derive(Default)]
struct Recording {
    answers: BTreeMap<Question, Key>,
    said: Vec<String>,
    followed: BTreeSet<OsString>,
}

struct Listeners {
    recording: Option<Recording>,
    watcher: Option<File>,
}

static LISTENERS: Mutex<Listeners> = Mutex::new(Listeners { recording: None, watcher: None });

fn listeners() -> MutexGuard<'static, Listeners> {
    LISTENERS.lock().expect("nothing panics while it is held")
}

pub fn start_recording() {
    listeners().recording = Some(Recording::default());
}

/// `None` if the build depends on something that isn't in it.
pub fn finish_recording() -> Option<Record> {
    let Recording { answers, said, .. } = listeners().recording.take()?;
    let facts = answers.into_iter().map(|(question, answer)| Fact { question, answer });
    Some(Record { facts: facts.collect(), said })
}

/// The build depends on something that no fact can hold, so it must not be reused.
pub fn untracked() {
    listeners().recording = None;
}

/// Sends each fact down a pipe as it is learnt, for [`receive`].
pub fn report_to(watcher: File) {
    listeners().watcher = Some(watcher);
}

pub fn receive(pipe: &mut impl Read) -> Option<Fact> {
    let mut length = [0; size_of::<usize>()];
    pipe.read_exact(&mut length).ok()?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    pipe.read_exact(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}

impl Fact {
    pub fn now(question: Question) -> Fact {
        Fact { answer: question.answer(), question }
    }

    pub fn holds(&self) -> bool {
        self.question.answer() == self.answer
    }

    /// Makes it one of this build's inputs.
    pub fn note(&self) {
        let Listeners { recording, watcher } = &mut *listeners();
        if let Some(watcher) = watcher {
            let bytes = cache::encode(self);
            _ = watcher.write_all(&[&bytes.len().to_le_bytes()[..], &bytes].concat());
        }
        // A file that changes during the build leaves a program that is of neither version.
        recording.take_if(|it| {
            *it.answers.entry(self.question.clone()).or_insert(self.answer) != self.answer
        });
    }
}

impl Question {
    pub fn path(&self) -> Option<&Path> {
        use Question::{Contents, Headers, Identity, Kind};
        match self {
            Contents(path) | Kind(path) | Identity(path) | Headers(path) => Some(path.as_ref()),
            Question::Program(_) | Question::Library(_) => None,
        }
    }

    fn answer(&self) -> Key {
        match self {
            Question::Contents(path) => digest(&read_again(path.as_ref())),
            Question::Kind(path) => cache::key(&kind(path.as_ref())),
            Question::Identity(path) => cache::identity(path.as_ref()).unwrap_or_default(),
            Question::Headers(folder) => {
                let entries = fs::read_dir(folder).into_iter().flatten().flatten();
                let names = entries.map(|entry| entry.file_name());
                let headers = names.filter(|name| name.as_encoded_bytes().ends_with(b".h"));
                cache::key(&BTreeSet::from_iter(headers))
            }
            Question::Program(name) => cache::key(&which::which(name).ok().map(OsString::from)),
            Question::Library(name) => cache::key(&loads(name)),
        }
    }
}

fn note(question: Question, answer: impl FnOnce() -> Key) {
    if !matches!(*listeners(), Listeners { recording: None, watcher: None }) {
        Fact { question, answer: answer() }.note();
    }
}

/// The build depends on the answer to this, which is given as a hash.
pub fn ask(question: Question) -> Key {
    let fact = Fact::now(question);
    fact.note();
    fact.answer
}

fn digest(contents: &io::Result<Vec<u8>>) -> Key {
    match contents {
        Ok(bytes) => cache::key(&cache::digest(bytes)),
        Err(error) => blake3::derive_key("unreadable", error.kind().to_string().as_bytes()),
    }
}

/// Never opens a pipe or a device, which would take what the build should get.
fn read_again(path: &Path) -> io::Result<Vec<u8>> {
    let found = fs::metadata(path)?;
    if found.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    } else if !found.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut bytes = vec![];
    bytes.try_reserve_exact(found.len() as usize)?;
    File::open(path)?.take(found.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let contents = fs::read(path);
    if contents.is_ok() && kind(path) == Some((false, false)) {
        untracked();
    } else {
        note(Question::Contents(path.into()), || digest(&contents));
    }
    contents
}

/// Whether it is a file, and whether it is a folder.
fn kind(path: &Path) -> Option<(bool, bool)> {
    fs::metadata(path).ok().map(|found| (found.is_file(), found.is_dir()))
}

fn noted_kind(path: &Path) -> Option<(bool, bool)> {
    let found = kind(path);
    note(Question::Kind(path.into()), || cache::key(&found));
    found
}

pub fn exists(path: &Path) -> bool {
    noted_kind(path).is_some()
}

pub fn is_file(path: &Path) -> bool {
    noted_kind(path).is_some_and(|(is_file, _)| is_file)
}

pub fn is_folder(path: &Path) -> bool {
    noted_kind(path).is_some_and(|(_, is_folder)| is_folder)
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    let found = which::which(name).ok();
    note(Question::Program(name.into()), || cache::key(&found.as_deref().map(Path::as_os_str)));
    found
}

pub fn can_load(library: &CStr) -> bool {
    let found = loads(library);
    note(Question::Library(library.into()), || cache::key(&found));
    found
}

fn loads(library: &CStr) -> bool {
    // SAFETY: the name ends with a zero. The library is one that the program is about to load,
    // and it is closed with none of its symbols taken.
    unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        !library.is_null() && libc::dlclose(library) == 0
    }
}

/// Promises that whoever runs this tool notes the files that it reads.
pub fn follow(tool: PathBuf) -> PathBuf {
    ask(Question::Identity(tool.clone().into()));
    if let Some(recording) = &mut listeners().recording {
        recording.followed.insert(tool.clone().into());
    }
    tool
}

/// When a tool was started. What it read is known only afterwards, and may have changed since.
#[derive(Clone, Copy)]
pub struct Moment(SystemTime);

impl Moment {
    pub fn now() -> Moment {
        Moment(SystemTime::now())
    }

    pub fn precedes_change_of(self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|found| {
            let changed = Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
            // A time in the future is from another machine's clock, and says nothing.
            let changed = SystemTime::UNIX_EPOCH.checked_add(changed);
            changed.is_some_and(|changed| (self.0..SystemTime::now()).contains(&changed))
        })
    }
}

pub fn about_to_start(program: &OsStr) {
    listeners().recording.take_if(|recording| !recording.followed.contains(program));
}

pub fn said(text: &str) {
    if let Some(recording) = &mut listeners().recording {
        recording.said.push(text.into());
    }
}
