//! `tine export-c`, with gcc as the judge. Each C program checks its own results.

mod inflate;
mod owned;
mod targets;

use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];
const HASHES: &str = "../../examples/hashes/hashes.tine";

fn here(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/c").join(file)
}

/// Gives what it printed. `package` is Debian's.
fn run(command: &mut Command, package: &str) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}; install `{package}`"));
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        output.status.success() && errors.is_empty(),
        "{command:?}: {}\n{out}{errors}",
        output.status
    );
    out
}

fn export_command(file: &Path, library: &Path) -> Command {
    let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
    tine.args(["export-c", "--no-cache"]).arg(file).arg("-o").arg(library);
    tine
}

fn export(file: &str, library: &Path, flags: &[&str]) {
    assert_eq!(run(export_command(&here(file), library).args(flags), "tine"), "");
}

/// Builds `folder/program`, as strict C99 or C++11 unless `flags` say otherwise.
fn compile(compiler: &str, source: &str, folder: &Path, flags: &[impl AsRef<OsStr>]) -> PathBuf {
    let (mut build, executable) = (Command::new(compiler), folder.join("program"));
    build.args(if compiler == "g++" { ["-xc++", "-std=c++11"] } else { ["-xc", "-std=c99"] });
    build.args(STRICT).arg(here(source)).args(["-xnone", "-pthread", "-I"]).arg(folder);
    run(build.args(flags).arg("-o").arg(&executable), compiler);
    executable
}

/// Builds it with these flags and runs it.
fn program(compiler: &str, source: &str, folder: &Path, flags: &[impl AsRef<OsStr>]) -> String {
    let executable = compile(compiler, source, folder, flags);
    run(Command::new(executable).env("LD_LIBRARY_PATH", folder), "libc6")
}

fn pkg_config(name: &str, folder: &Path) -> Vec<String> {
    let mut command = Command::new("pkg-config");
    command.env("PKG_CONFIG_PATH", folder).args(["--cflags", "--libs", name]);
    let flags = run(&mut command, "pkg-config").replace("\\ ", "\0");
    flags.split_whitespace().map(|flag| flag.replace('\0', " ")).collect()
}

fn assert_all_prefixed(archive: &Path, prefix: &str) {
    let bytes = fs::read(archive).unwrap();
    let members = object::read::archive::ArchiveFile::parse(&*bytes).unwrap().members();
    let symbols: Vec<_> =
        members.flat_map(|it| visible_symbols(it.unwrap().data(&*bytes).unwrap())).collect();
    let is_ours = |name: &String| name.starts_with(prefix);
    assert!(!symbols.is_empty() && symbols.iter().all(is_ours), "{symbols:?}");
}

fn visible_symbols(object: &[u8]) -> BTreeSet<String> {
    let file = object::File::parse(object).unwrap();
    let symbols: Vec<_> = match file.kind() {
        object::ObjectKind::Dynamic => file.dynamic_symbols().collect(),
        _ => file.symbols().collect(),
    };
    let visible = symbols.iter().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    visible.map(|symbol| symbol.name().unwrap().into()).collect()
}

const VECTORS: &str = "\
e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1
cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0
cbf43926
";

#[test]
fn hashes_give_the_published_vectors_through_pkg_config() {
    let folder = TempDir::new().unwrap();
    let folder = &folder.path().join("made by tine");
    export(HASHES, &folder.join("libhashes"), &[]);
    let flags = pkg_config("hashes", folder);
    assert_eq!(program("gcc", "../../examples/hashes/vectors.c", folder, &flags), VECTORS);
}

#[test]
fn a_shared_library_works_through_cmake() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    export(HASHES, &folder.join("libhashes"), &["--shared"]);
    let names = [
        "crc32",
        "crc32_update",
        "last_error",
        "set_stack_limit",
        "sha256",
        "sha256_finish",
        "sha256_start",
        "sha256_update",
    ];
    let library = fs::read(folder.join("libhashes.so")).unwrap();
    assert_eq!(visible_symbols(&library), names.map(|name| format!("hashes_{name}")).into());

    fs::copy(here("../../examples/hashes/vectors.c"), folder.join("vectors.c")).unwrap();
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(vectors C)\nfind_package(hashes REQUIRED)\n\
                   add_executable(vectors vectors.c)\ntarget_link_libraries(vectors hashes::hashes)\n";
    fs::write(folder.join("CMakeLists.txt"), project).unwrap();
    let cmake = |args: &[&str]| {
        run(
            Command::new("cmake").args(args).env("CMAKE_PREFIX_PATH", folder).current_dir(folder),
            "cmake",
        )
    };
    cmake(&["-B", "build"]);
    cmake(&["--build", "build"]);
    assert_eq!(run(&mut Command::new(folder.join("build/vectors")), "libc6"), VECTORS);
}

#[test]
fn every_row_works_from_c_and_cpp_beside_another_library() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let libraries = ["libfoo.a", "libbar.a"].map(|name| folder.join(name));
    libraries.iter().for_each(|library| export("rows.tine", library, &[]));
    for compiler in ["gcc", "g++"] {
        assert_eq!(program(compiler, "rows.c", folder, &libraries), "done\n");
    }

    assert_all_prefixed(&libraries[0], "foo_");
    let bytes = fs::read(&libraries[0]).unwrap();
    let header = fs::read_to_string(folder.join("libfoo.h")).unwrap();
    assert!(header.contains(
        "/** Adds, or traps. */\nfoo_status foo_add(int32_t a, int32_t b, int32_t *out);"
    ));

    export("rows.tine", &folder.join("again/libfoo"), &[]);
    assert!(
        fs::read(folder.join("again/libfoo.a")).unwrap() == bytes,
        "the same input gives the same bytes"
    );
}

#[test]
fn every_row_works_from_shared_libraries_and_from_source() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let made_with = |flag, ending| {
        ["libfoo", "libbar"].map(|name| {
            export("rows.tine", &folder.join(name), &[flag]);
            format!("{}/{name}.{ending}", folder.display())
        })
    };
    assert_eq!(program("gcc", "rows.c", folder, &made_with("--shared", "so")), "done\n");
    let [first, second] = made_with("--source", "c");
    let flags = ["-std=c11", &first, &second, "-lm"];
    assert_eq!(program("clang-22", "rows.c", folder, &flags), "done\n");
}

#[test]
fn a_library_holds_its_own_c_and_names_what_else_it_needs() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let source = "extern fn helper() -> U64 ! ffi\n\
                  extern fn compressBound(len: U64) -> U64 ! ffi from \"z\"\n\
                  pub fn bound() -> U64 ! ffi = compressBound(helper())\n";
    let caller = "#include <zlib.h>\n#include \"libfoo.h\"\nint helper(void) { return 0; }\n\
                  int main(void) { uint64_t n; return foo_bound(&n) || n != compressBound(99); }\n";
    let files = [
        ("lib.tine", source),
        ("tine.toml", "format = 1\n[link]\nfiles = [\"helper.c\"]\n"),
        ("helper.c", "unsigned long helper(void) { return 99; }\n"),
        ("caller.c", caller),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    run(&mut export_command(&folder.join("lib.tine"), &folder.join("libfoo")), "tine");
    let caller = folder.join("caller.c");
    assert_eq!(program("gcc", caller.to_str().unwrap(), folder, &pkg_config("foo", folder)), "");
}

#[test]
fn library_folders_reach_pkg_config_and_cmake() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(caller C)\nfind_package(foo REQUIRED)\n\
                   add_executable(caller caller.c)\ntarget_link_libraries(caller foo::foo)\n";
    let files = [
        (
            "lib.tine",
            "extern fn far() -> I32 ! ffi from \"far\"\npub fn get() -> I32 ! ffi = far()\n",
        ),
        ("tine.toml", "format = 1\n[link]\nlibrary-folders = [\"far away\"]\n"),
        ("far.c", "int far(void) { return 99; }\n"),
        (
            "caller.c",
            "#include \"libfoo.h\"\nint main(void) { int32_t n; return foo_get(&n) || n != 99; }\n",
        ),
        ("CMakeLists.txt", project),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    fs::create_dir(folder.join("far away")).unwrap();
    let tool = |name: &str, args: &[&str]| {
        run(
            Command::new(name).args(args).env("CMAKE_PREFIX_PATH", folder).current_dir(folder),
            name,
        )
    };
    tool("gcc", &["-shared", "-fPIC", "far.c", "-o", "far away/libfar.so"]);
    let export = || export_command(&folder.join("lib.tine"), &folder.join("libfoo"));

    run(&mut export(), "tine");
    tool("cmake", &["-B", "build"]);
    tool("cmake", &["--build", "build"]);
    run(&mut Command::new(folder.join("build/caller")), "libc6");

    run(export().arg("--shared"), "tine");
    let caller = folder.join("caller.c");
    assert_eq!(program("gcc", caller.to_str().unwrap(), folder, &pkg_config("foo", folder)), "");
}

#[test]
fn what_cannot_be_exported_is_named() {
    let cases = [
        ("pub fn f(each: fn(Int) -> Int) -> Int = each(1)", "E0850", "the parameter `each` of `f`"),
        ("pub fn f() -> Seq[Int] = 0..3", "E0850", "the result of `f` needs `Seq["),
        (
            "pub type Job = {run: List[Proc() -> Int]}\npub fn f(job: Job) -> Int = job.run.len",
            "E0850",
            "the parameter `job` of `f` needs `Proc(",
        ),
        (
            "pub type T = {x: Int}\nimpl T\n  pub fn f(self, none_at_all: [U8; 0]) -> Int = self.x",
            "E0850",
            "the parameter `none_at_all` of `T.f`",
        ),
        ("pub fn f[T](x: T) -> T = x", "E0850", "`f` is generic"),
        ("pub fn status() -> Int = 1", "E0851", "`foo_status`"),
        (
            "pub opaque type T = {x: Int}\nimpl T\n  pub fn free() -> T = T{x: 1}",
            "E0851",
            "`foo_T_free`",
        ),
        ("@no_trap\npub fn f(x: Int) -> Int = x + 1", "E07", "no_trap"),
        ("fn f() -> Int = 1", "error", "has no `pub fn`"),
    ];
    let folder = TempDir::new().unwrap();
    let (file, library) = (folder.path().join("lib.tine"), folder.path().join("out/libfoo"));
    for (source, code, message) in cases {
        fs::write(&file, source).unwrap();
        let output = export_command(&file, &library).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && said.contains(code) && said.contains(message),
            "{source}\n{said}"
        );
        assert!(!folder.path().join("out").exists());
    }
    fs::write(&file, "extern fn g() ! ffi from \"absent\"\npub fn f() ! ffi = g()").unwrap();
    let output = export_command(&file, &library).arg("--shared").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("E0862") && said.contains("lib.tine:1:"), "{said}");
    fs::write(&file, "pub fn f() ! ffi = absent()\nextern fn absent() ! ffi").unwrap();
    let output = export_command(&file, &library).arg("--shared").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("defines `absent`") && said.contains("lib.tine:2:"), "{said}");
    let output =
        export_command(&here("rows.tine"), &folder.path().join("lib$(x)")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
}
