//! The cache saves work, and never changes a result.

use crate::common::{Folder, Ran};
use crate::{HELLO, TRAPS};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// The line of `--timings` about functions or units.
fn work<'a>(ran: &'a Ran, kind: &str) -> &'a str {
    let line = ran.stderr.lines().find_map(|line| line.strip_prefix(kind)?.strip_prefix(": "));
    line.unwrap_or_else(|| panic!("{ran:#?}"))
}

fn packs(folder: &Folder) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.path().join(".cache/packs"));
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "tine-pack")).collect()
}

fn greeting(text: &str) -> String {
    HELLO.replace("hello", text)
}

/// Runs hello, and says whether it took nothing from the cache.
fn is_all_compiled(folder: &Folder) -> bool {
    let ran = folder.tine(&["run", "main.tine", "--timings"]);
    assert_eq!(ran.stdout, "hello\n");
    !ran.stderr.contains("programs: 0 compiled")
        && work(&ran, "functions").contains(", 0 from the cache")
}

#[test]
fn moving_lines_recompiles_nothing_and_traps_follow() {
    for (flags, kind) in [(&[][..], "functions"), (&["--release"], "units")] {
        let folder = Folder::with(&[("main.tine", TRAPS)]);
        let run = || folder.tine(&[&["run", "main.tine", "--timings"], flags].concat());
        assert!(
            work(run().says(70, "division by zero at main.tine:1:"), kind)
                .contains(", 0 from the cache")
        );
        folder.write("main.tine", format!("// A new line.\n\nfn unused() -> U8 = 1\n{TRAPS}"));
        assert!(
            work(run().says(70, "division by zero at main.tine:4:"), kind)
                .starts_with("0 compiled")
        );
    }
}

#[test]
fn an_edit_recompiles_what_it_changes() {
    let main = "use sums\n\nfn main() ! log = log(\"{sums.total(10)}\")\n";
    let sums = |step| format!("@no_inline\npub fn total(n: Int) -> Int = n * {step}\n");
    for (flags, kind, redone) in
        [(&[][..], "functions", "sums.total"), (&["--release"], "units", "sums")]
    {
        let folder = Folder::with(&[("main.tine", main), ("sums.tine", &sums(3))]);
        let run = || folder.tine(&[&["run", "main.tine", "--timings"], flags].concat());
        assert_eq!(run().stdout, "30\n");
        folder.write("sums.tine", sums(7));
        let ran = run();
        assert_eq!(ran.stdout, "70\n");
        assert!(work(&ran, kind).ends_with(&format!("(compiled: {redone})")), "{}", ran.stderr);
    }
}

#[test]
fn a_changed_layout_reaches_code_whose_text_is_the_same() {
    let source = |fields| {
        format!(
            "type Pair = {{{fields}}}\n\n@no_inline\nfn second(pair: Pair) -> Int = pair.b\n\n\
             fn main() ! log = log(\"{{second(Pair{{a: 1, b: 2}})}}\")\n"
        )
    };
    let folder = Folder::new();
    for fields in ["a: Int, b: Int", "b: Int, a: Int"] {
        folder.write("main.tine", source(fields));
        folder.tine(&["run", "main.tine"]).prints("2\n");
    }
}

#[test]
fn a_damaged_pack_is_a_miss() {
    let folder = Folder::with(&[("main.tine", HELLO)]);
    folder.tine(&["run", "main.tine"]).prints("hello\n");
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
        },
        |bytes| bytes.truncate(bytes.len() / 2),
        Vec::clear,
    ];
    for damage in damages {
        for path in packs(&folder) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert!(is_all_compiled(&folder));
    }
    // Each file is sound, and has another's name.
    let (paths, spare) = (packs(&folder), folder.path().join("spare"));
    let names = Vec::from_iter([&spare].into_iter().chain(&paths).chain([&spare]));
    names.windows(2).for_each(|pair| fs::rename(pair[1], pair[0]).unwrap());
    assert!(is_all_compiled(&folder));
    assert!(!is_all_compiled(&folder));
}

#[test]
fn what_another_user_could_have_written_is_a_miss() {
    let folder = Folder::with(&[("main.tine", HELLO)]);
    let home = folder.path().join(".cache/packs");
    let mode = |path: &PathBuf| fs::metadata(path).unwrap().mode() & 0o777;
    let set_mode =
        |path: &PathBuf, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode));
    folder.shell("umask 0; \"$TINE\" run main.tine").prints("hello\n");
    assert!(mode(&home) == 0o700 && packs(&folder).iter().all(|pack| mode(pack) & 0o077 == 0));

    packs(&folder).iter().for_each(|pack| set_mode(pack, 0o620).unwrap());
    assert!(is_all_compiled(&folder));
    set_mode(&home, 0o702).unwrap();
    assert!(is_all_compiled(&folder));
    set_mode(&home, 0o700).unwrap();
    assert!(!is_all_compiled(&folder));

    // Only root can give a file away, so `tine` is told that it is someone else.
    let other = fs::metadata(&home).unwrap().uid() + 1;
    let before = Vec::from_iter(packs(&folder).iter().map(|pack| fs::read(pack).unwrap()));
    let ran = traced(&folder, &format!("geteuid:retval={other}"), "run --timings");
    assert!(work(&ran, "functions").contains(", 0 from the cache"), "{}", ran.stderr);
    assert!(packs(&folder).iter().map(|pack| fs::read(pack).unwrap()).eq(before));
}

/// Runs a command on one thread, with a fault put into the system calls that it makes.
fn traced(folder: &Folder, fault: &str, command: &str) -> Ran {
    let calls = fault.split(':').next().unwrap();
    let strace = format!("strace -f -o trace -e 'trace={calls}' -e 'inject={fault}'");
    folder.shell(&format!("exec {strace} \"$TINE\" {command} main.tine -j1"))
}

#[test]
fn a_full_disk_or_a_read_only_cache_costs_only_time() {
    let folder = Folder::with(&[("main.tine", HELLO)]);
    folder.tine(&["run", "main.tine"]).prints("hello\n");
    // Nothing can be replaced; no checksum fits; nothing fits.
    let faults =
        ["?unlink,unlinkat:error=EROFS", "pwrite64:error=ENOSPC:when=2+2", "pwrite64:error=ENOSPC"];
    for (fault, text) in faults.iter().zip(["one", "two", "six"]) {
        folder.write("main.tine", greeting(text));
        traced(&folder, fault, "run").prints(&format!("{text}\n"));
        assert!(String::from_utf8_lossy(&folder.read("trace")).contains("(INJECTED)"));
        folder.tine(&["run", "main.tine"]).prints(&format!("{text}\n"));
    }
}

#[test]
fn a_killed_build_leaves_a_cache_that_is_right() {
    let folder = Folder::with(&[("main.tine", HELLO)]);
    folder.tine(&["build", "main.tine"]).prints("");
    // Before each write to the cache in turn, until a build has no more.
    for moment in 1.. {
        let text = format!("build {moment}");
        folder.write("main.tine", greeting(&text));
        let ran = traced(&folder, &format!("pwrite64:signal=KILL:when={moment}"), "build");
        folder.shell("\"$TINE\" build main.tine && ./main").prints(&format!("{text}\n"));
        if ran.status == Some(0) {
            assert!(moment > 2, "no build was killed");
            break;
        }
    }
}

#[test]
fn builds_at_once_share_a_cache_that_is_evicting() {
    let folder = Folder::new();
    ["a", "b", "c"].iter().for_each(|name| folder.write(&format!("{name}.tine"), greeting(name)));
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "a"] {
            let folder = &folder;
            scope.spawn(move || {
                let line = format!("TINE_CACHE_LIMIT=80K \"$TINE\" run {name}.tine");
                (0..2).for_each(|_| folder.shell(&line).prints(&format!("{name}\n")));
            });
        }
    });
}

#[test]
fn the_least_recently_used_files_go_when_the_cache_outgrows_its_limit() {
    let folder = Folder::with(&[("main.tine", HELLO), (".cache/dependencies/kept", "")]);
    let home = folder.path().join(".cache/packs");
    let set_age = |path: &PathBuf, days: u64| {
        let time = SystemTime::now() - Duration::from_secs(days * 86_400);
        fs::File::open(path).unwrap().set_modified(time).unwrap();
    };
    folder.tine(&["run", "main.tine"]).prints("hello\n");
    let own = packs(&folder);
    own.iter().for_each(|pack| set_age(pack, 9));
    // Files of a release that kept no tally. Hello's are older, but it is about to use them.
    fs::remove_file(home.join(".tine-tally")).unwrap();
    for days in 1..=4 {
        folder.write(&format!(".cache/packs/{days}.tine-pack"), vec![0; 1 << 20]);
        set_age(&home.join(format!("{days}.tine-pack")), days);
    }
    let run = |limit| folder.shell(&format!("TINE_CACHE_LIMIT={limit} \"$TINE\" run main.tine"));
    let left = || Vec::from_iter((1..=4).filter(|n| home.join(format!("{n}.tine-pack")).exists()));
    folder.write("main.tine", greeting("one"));
    run("4M").prints("one\n");
    assert_eq!(left(), [1, 2]);
    folder.write("main.tine", greeting("two"));
    run("2M").prints("two\n");
    assert_eq!(left(), [1]);
    assert!(own.iter().all(|pack| pack.exists()));
    folder.write("main.tine", greeting("six"));
    run("0").prints("six\n");
    assert!(packs(&folder).is_empty() && folder.read(".cache/dependencies/kept").is_empty());
}

#[test]
fn an_unusable_cache_is_no_error() {
    let folder = Folder::with(&[("main.tine", HELLO), (".cache", "a file, not a folder")]);
    folder.tine(&["run", "main.tine"]).prints("hello\n");
    folder.tine(&["clean"]).prints("");
}

#[test]
fn no_cache_and_clean() {
    let folder = Folder::with(&[("main.tine", HELLO), (".cache/mine", "kept")]);
    folder.tine(&["run", "main.tine", "--no-cache"]).prints("hello\n");
    assert!(packs(&folder).is_empty());
    folder.tine(&["run", "main.tine"]).prints("hello\n");
    assert!(!packs(&folder).is_empty());
    folder.tine(&["clean"]).prints("");
    assert!(packs(&folder).is_empty());
    assert_eq!(folder.read(".cache/mine"), b"kept");
}

/// A module that is a pipe holds the build still, after the entry's ledger has been read.
#[test]
fn damage_during_a_build_changes_nothing() {
    let main = "use other\n\nfn main() ! log = log(\"value {other.n()}\")\n";
    let overwrite = "at=$(grep -abo 'value ' $pack | head -1 | cut -d: -f1); \
        printf w | dd of=$pack bs=1 seek=${at:-0} conv=notrunc status=none";
    for damage in [overwrite, ": > $pack"] {
        let folder =
            Folder::with(&[("main.tine", main), ("other.tine", "pub fn n() -> Int = 1\n")]);
        folder.tine(&["run", "main.tine"]).prints("value 1\n");
        let script = format!(
            "rm other.tine; mkfifo other.tine; \"$TINE\" build main.tine -o out & \
             exec 3> other.tine; for pack in .cache/packs/*.tine-pack; do {damage}; done; \
             echo 'pub fn n() -> Int = 2' >&3; exec 3>&-; wait; ./out"
        );
        folder.shell(&script).prints("value 2\n");
    }
}
