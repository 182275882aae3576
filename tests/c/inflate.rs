//! `examples/inflate-library`, on what gzip made.

use crate::{STRICT, compile, export, here, pkg_config, run};
use std::fs::{self, File};
use std::process::Command;
use tempfile::TempDir;

const EXAMPLE: &str = "../../examples/inflate-library";
const GZIP_HEADER: usize = 10;

#[test]
fn inflate_works_from_c_cpp_and_python() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    export("../../examples/gunzip/inflate.tine", &folder.join("libdeflate"), &["--shared"]);

    let whole =
        compile("gcc", &format!("{EXAMPLE}/whole.c"), folder, &pkg_config("deflate", folder));
    let (mut configure, build) = (Command::new("cmake"), folder.join("build"));
    configure.env("CMAKE_PREFIX_PATH", folder).env("CXXFLAGS", STRICT.join(" "));
    run(configure.arg("-S").arg(here(EXAMPLE)).arg("-B").arg(&build), "cmake");
    run(Command::new("cmake").arg("--build").arg(&build), "cmake");
    let mut python = Command::new("python3");
    python.arg(here(EXAMPLE).join("from_python.py")).arg(folder.join("libdeflate.so"));

    let text: String = (0..40_000u64).map(|n| format!("{n} squared is {}\n", n * n)).collect();
    let [plain, good, cut] = ["plain", "good", "cut"].map(|name| folder.join(name));
    fs::write(&plain, &text).unwrap();
    let packed = Command::new("gzip").stdin(File::open(plain).unwrap()).arg("-n").output();
    let packed = packed.expect("install `gzip`").stdout;
    fs::write(&good, &packed[GZIP_HEADER..]).unwrap();
    fs::write(&cut, &packed[GZIP_HEADER..1000]).unwrap();

    for mut command in [Command::new(whole), Command::new(build.join("pieces")), python] {
        command.env("LD_LIBRARY_PATH", folder);
        assert!(run(command.stdin(File::open(&good).unwrap()), "python3") == text, "{command:?}");
        let output = command.stdin(File::open(&cut).unwrap()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "error: Truncated\n");
        assert_eq!(output.status.code(), Some(1));
    }
}
