//! The cache saves work, and never changes a result.

use crate::common::{Folder, Ran};
use crate::{HELLO, TRAPS};
use std::fs;
use std::path::PathBuf;

/// The line of `--timings` about functions or units.
fn work<'a>(ran: &'a Ran, kind: &str) -> &'a str {
    let line = ran.stderr.lines().find_map(|line| line.strip_prefix(kind)?.strip_prefix(": "));
    line.unwrap_or_else(|| panic!("{ran:#?}"))
}

fn packs(folder: &Folder) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.path().join(".cache/packs"));
    entries.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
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
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes.truncate(bytes.len() / 2),
        Vec::clear,
    ];
    for damage in damages {
        for path in packs(&folder) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        let ran = folder.tine(&["run", "main.tine", "--timings"]);
        assert_eq!(ran.stdout, "hello\n");
        assert!(work(&ran, "functions").contains(", 0 from the cache"), "{}", ran.stderr);
    }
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
