//! Runs `tine` as a user would, under a time limit and with a cache of its own.

#![allow(dead_code, reason = "each test program uses a part of this")]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;
use wait_timeout::ChildExt;

pub const TINE: &str = env!("CARGO_BIN_EXE_tine");

/// Far beyond what any run needs: it is there to end a hang.
const TIME_LIMIT: Duration = Duration::from_secs(180);

/// Variables under which Vulkan's validation layers print, to standard output, whatever a program
/// does wrong, its synchronisation included.
pub const VULKAN_VALIDATION: [(&str, &str); 2] = [
    ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
    (
        "VK_LAYER_ENABLES",
        "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:\
         VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
    ),
];

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Every file with this extension under a folder of the repository, sorted.
pub fn files_under(folder: &str, extension: &str) -> Vec<PathBuf> {
    let (mut found, mut pending) = (vec![], vec![root().join(folder)]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.is_file() && path.extension() == Some(OsStr::new(extension)) {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// The values of the comment lines `// name: value`.
pub fn directives<'a>(source: &'a str, name: &str) -> Vec<&'a str> {
    let prefix = format!("// {name}:");
    let values = source.lines().filter_map(|line| line.trim_start().strip_prefix(&prefix));
    values.map(|value| value.strip_prefix(' ').unwrap_or(value)).collect()
}

/// A temporary folder, to hold files or a cache.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::with_prefix("tine-test-").unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder::new();
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path().join(name)).unwrap()
    }

    /// Any program, to be run here. `tine` would keep its cache here too.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).env("TINE_CACHE", self.path().join(".cache"));
        command.env("TINE_GPU", "cpu");
        command.env_remove("TINE_STRICT_NATIVE").env_remove("RUST_BACKTRACE");
        command
    }

    pub fn tine(&self, args: &[&str]) -> Ran {
        run(self.command(TINE).args(args), b"")
    }

    /// A line for `sh`, in which `$TINE` is the compiler.
    pub fn shell(&self, line: &str) -> Ran {
        run(self.command("sh").args(["-c", line]).env("TINE", TINE), b"")
    }
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal or the time limit ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let program = command.get_program().to_owned();
    let mut child =
        command.spawn().unwrap_or_else(|error| panic!("can't start {program:?}: {error}"));
    let ended = child.wait_timeout(TIME_LIMIT).unwrap();
    let text = |mut file: File| {
        let mut bytes = vec![];
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    if ended.is_none() {
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    let note = if ended.is_none() { "\n(ended by the test's time limit)\n" } else { "" };
    Ran {
        status: ended.and_then(|it| it.code()),
        stdout: text(stdout),
        stderr: text(stderr) + note,
    }
}

impl Ran {
    /// Says how it differs from this, if it does.
    pub fn compare(&self, status: i32, stdout: &str, stderr: &str) -> Result<(), String> {
        let mut report = String::new();
        if self.status != Some(status) {
            report += &format!("the status is {:?}, not {status}\n", self.status);
        }
        if self.stdout != stdout {
            let same = self.stdout.lines().zip(stdout.lines()).take_while(|(a, b)| a == b).count();
            let [found, wanted] = [&self.stdout, stdout].map(|text| text.lines().nth(same));
            report += &format!(
                "line {} of the output is\n  {found:?}\nand should be\n  {wanted:?}\n",
                same + 1
            );
        }
        if self.stderr != stderr {
            report += &format!("standard error is\n{}\nand should be {stderr:?}\n", self.stderr);
        }
        if report.is_empty() { Ok(()) } else { Err(report) }
    }

    #[track_caller]
    pub fn is(&self, status: i32, stdout: &str, stderr: &str) {
        self.compare(status, stdout, stderr).unwrap_or_else(|report| panic!("{report}"));
    }

    /// It succeeded, and printed only this.
    #[track_caller]
    pub fn prints(&self, stdout: &str) {
        self.is(0, stdout, "");
    }

    /// It ended with this status, and standard error has this in it.
    #[track_caller]
    pub fn says(&self, status: i32, part: &str) -> &Ran {
        assert!(
            self.status == Some(status) && self.stderr.contains(part),
            "wanted {status} and {part:?}: {self:#?}"
        );
        self
    }

    /// What `check --json` printed.
    pub fn diagnostics(&self) -> Result<Vec<serde_json::Value>, String> {
        if !matches!(self.status, Some(0 | 1)) || !self.stderr.is_empty() {
            return Err(format!("`check` ended with {:?}:\n{}", self.status, self.stderr));
        }
        let found: Result<Vec<serde_json::Value>, _> =
            self.stdout.lines().map(serde_json::from_str).collect();
        let found = found.map_err(|error| format!("{error} in {}", self.stdout))?;
        if found.iter().any(|it| it["severity"] == "error") != (self.status == Some(1)) {
            return Err(format!("the status {:?} doesn't fit {}", self.status, self.stdout));
        }
        Ok(found)
    }
}
