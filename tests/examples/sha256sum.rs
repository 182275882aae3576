//! `sha256sum` against the one in coreutils.

use crate::program::{build, run};
use std::process::Command;

#[test]
fn agrees_with_coreutils() {
    let program = build("examples/hashes/sha256sum.tine");
    let folder = tempfile::tempdir().unwrap();
    let bytes: Vec<u8> = (0..300_000_u64).map(|at| (at * at / 7) as u8).collect();
    let mut names = vec!["-".to_owned()];
    let lengths = (0..=130).chain([32_767, 32_768, 32_769, bytes.len()]);
    for (name, len) in
        lengths.map(|len| (format!("{len}.bin"), len)).chain([("odd\\ na\nmé\r".to_owned(), 9)])
    {
        std::fs::write(folder.path().join(&name), &bytes[..len]).unwrap();
        names.push(name);
    }
    let with_unreadable = ["1.bin", "missing", ".", "2.bin"].map(String::from);
    for (args, status) in [(&names[..], 0), (&[], 0), (&with_unreadable, 1)] {
        let [ours, theirs] = [program.as_path(), "sha256sum".as_ref()]
            .map(|tool| run(Command::new(tool).args(args).current_dir(&folder), &bytes[..70_000]));
        assert_eq!(String::from_utf8_lossy(&ours.stdout), String::from_utf8_lossy(&theirs.stdout));
        assert_eq!((ours.status.code(), theirs.status.code()), (Some(status), Some(status)));
        assert_eq!(ours.stderr.is_empty(), theirs.stderr.is_empty());
    }
}
