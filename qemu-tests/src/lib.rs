//! Drives the `tine` executable and QEMU as a user would, each run under a time limit.

mod dialogue;

pub use dialogue::Dialogue;

use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;
use wait_timeout::ChildExt;

/// Far more than any run needs, even on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The status of a trap or a fault.
pub const TRAP: i32 = 70;

#[derive(Clone, Copy, PartialEq)]
pub struct Board {
    /// What `--target` takes.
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

pub const STM32: Board =
    Board { name: "boards/stm32f405.toml", qemu: "qemu-system-arm -M netduinoplus2 -semihosting" };
pub const NRF51: Board =
    Board { name: "boards/nrf51.toml", qemu: "qemu-system-arm -M microbit -semihosting" };
pub const FE310: Board =
    Board { name: "boards/fe310.toml", qemu: "qemu-system-riscv32 -M sifive_e -semihosting" };

pub const BUILT_IN: &[Board] = &[X86_64, AARCH64, RISCV64, CORTEX_M];
pub const TWO_CORES: &[Board] = &[X86_64, AARCH64, RISCV64];
/// One board for each kind of processor.
pub const EACH_KIND: &[Board] = &[X86_64, AARCH64, RISCV64, CORTEX_M, NRF51, FE310];
pub const EVERY: &[Board] = &[X86_64, AARCH64, RISCV64, CORTEX_M, STM32, NRF51, FE310];

/// A test's name, the boards that it runs on, and its code.
pub type Test = (&'static str, &'static [Board], fn(&Workshop, Board));

/// A list of [`Test`]s, from lines such as `function: BOARDS,`.
#[macro_export]
macro_rules! tests {
    ($($test:ident: $boards:expr,)*) => {
        &[$((stringify!($test), $boards, $test)),*]
    };
}

/// Runs those that the command line chooses, each as `BOARD::NAME`.
pub fn run_tests(tests: &[Test]) -> ! {
    let trials = tests.iter().flat_map(|&(name, boards, test)| {
        boards.iter().map(move |&board| {
            let short = board.name.trim_start_matches("boards/").trim_end_matches(".toml");
            Trial::test(format!("{short}::{name}"), move || {
                test(&Workshop::open(), board);
                Ok(())
            })
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

pub struct Outcome {
    pub status: Option<i32>,
    pub output: Vec<u8>,
    pub errors: String,
}

/// A folder to work in, with a copy of `programs/` and of the boards' examples, and a cache of its own.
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

    /// The command failed, with this among what it said.
    #[track_caller]
    pub fn expect_error(&self, part: &str) {
        assert!(self.status == Some(1) && self.errors.contains(part), "{}", self.errors);
    }
}

impl Workshop {
    pub fn open() -> Workshop {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let here = Path::new(env!("CARGO_MANIFEST_DIR"));
        copy_folder(&here.join("programs"), folder.path());
        for example in ["boards", "firmware", "kernel"] {
            copy_folder(&here.join("../examples").join(example), &folder.path().join(example));
        }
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

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The arguments are split at spaces.
    pub fn tine(&self, arguments: &str) -> Outcome {
        self.finish(&mut self.tine_command(arguments))
    }

    fn tine_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(tine());
        command.args(arguments.split(' ')).env("TINE_CACHE", self.path("cache"));
        command
    }

    /// Runs a program, to talk to it through the board's serial port.
    pub fn talk_to(&self, file: &str, board: Board) -> Dialogue {
        let mut command = self.tine_command(&format!("run {file} --target {}", board.name));
        Dialogue::start(command.current_dir(self.0.path()))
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
