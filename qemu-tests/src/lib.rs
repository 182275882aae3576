//! Drives the `tine` executable and QEMU as a user would, each run under a time limit.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;
use wait_timeout::ChildExt;

/// Far more than any run needs, even on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Board {
    pub name: &'static str,
    /// The least that boots an image, written without looking at the target's own file.
    pub qemu: &'static str,
}

pub const X86_64: Board = Board { name: "x86_64-qemu", qemu: "qemu-system-x86_64 -M microvm" };
pub const AARCH64: Board =
    Board { name: "aarch64-qemu", qemu: "qemu-system-aarch64 -M virt -cpu cortex-a53 -smp 2" };
pub const RISCV64: Board =
    Board { name: "riscv64-qemu", qemu: "qemu-system-riscv64 -M virt -bios none -smp 2" };
pub const CORTEX_M: Board =
    Board { name: "thumbv7em-mps2", qemu: "qemu-system-arm -M mps2-an386 -semihosting" };

pub struct Outcome {
    pub status: Option<i32>,
    pub output: Vec<u8>,
    pub errors: String,
}

/// A folder to work in, with a copy of `programs/` and a cache of its own.
pub struct Workshop(TempDir);

impl Outcome {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }

    #[track_caller]
    pub fn expect(&self, status: i32, output: &str) {
        assert_eq!(
            (self.status, self.text().as_str(), self.errors.as_str()),
            (Some(status), output, "")
        );
    }
}

impl Workshop {
    pub fn open() -> Workshop {
        let folder = tempfile::tempdir().expect("a temporary folder");
        copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("programs"), folder.path());
        Workshop(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).expect("the folder is writable");
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The arguments are split at spaces.
    pub fn tine(&self, arguments: &str) -> Outcome {
        let mut command = Command::new(tine());
        self.finish(command.args(arguments.split(' ')).env("TINE_CACHE", self.path("cache")))
    }

    pub fn run(&self, file: &str, board: Board) -> Outcome {
        self.tine(&format!("run {file} --target {}", board.name))
    }

    /// Runs any other program.
    pub fn tool(&self, line: &str) -> Outcome {
        let mut words = line.split(' ');
        self.finish(Command::new(words.next().expect("a program")).args(words))
    }

    fn finish(&self, command: &mut Command) -> Outcome {
        let create = |name| std::fs::File::create(self.path(name)).expect("the folder is writable");
        command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .stdout(create("stdout"))
            .stderr(create("stderr"));
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("can't start {command:?}: {error}"));
        let Some(status) = child.wait_timeout(TIME_LIMIT).expect("the child can be waited for")
        else {
            child.kill().and_then(|()| child.wait()).expect("the child can be ended");
            panic!(
                "{command:?} didn't end; it printed {:?}",
                String::from_utf8_lossy(&self.read("stdout"))
            );
        };
        let errors = String::from_utf8_lossy(&self.read("stderr")).into_owned();
        Outcome { status: status.code(), output: self.read("stdout"), errors }
    }
}

/// `TINE`, or the executable that Cargo built beside these tests.
fn tine() -> PathBuf {
    let beside = || Some(std::env::current_exe().ok()?.parent()?.parent()?.join("tine"));
    let path = std::env::var_os("TINE").map(PathBuf::from).or_else(beside);
    path.filter(|path| path.is_file()).expect("`tine` is not built; run `cargo build` first")
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).expect("the folder is writable");
    for entry in std::fs::read_dir(from).expect("the programs can be listed") {
        let entry = entry.expect("the programs can be listed");
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            std::fs::copy(from, to).expect("a program can be copied");
        }
    }
}
