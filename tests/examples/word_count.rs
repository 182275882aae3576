//! The word-frequency count against a pipeline of coreutils.

use crate::program::{build, output_of};
use std::process::Command;

const PIPELINE: &str =
    "tr -cs A-Za-z '\\n' | tr A-Z a-z | grep . | sort | uniq -c | sort -k1,1nr -k2";

fn coreutils(text: &[u8]) -> String {
    output_of(Command::new("sh").args(["-c", PIPELINE]).env("LC_ALL", "C"), text)
}

/// Thousands of different words of very different frequencies, between all sorts of bytes.
fn seeded_text() -> Vec<u8> {
    const BYTES: &[u8] = b"eeeetttaaoinsrhdlZETAqz     \n\t,'1_@[`{\0\xC3\xA9\xFF";
    let states = std::iter::successors(Some(7_u32), |state| {
        Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223))
    });
    states.take(400_000).map(|state| BYTES[(state >> 16) as usize % BYTES.len()]).collect()
}

#[test]
fn agrees_with_coreutils() {
    let program = build("examples/word-count/main.tine");
    let text = seeded_text();
    let expected = coreutils(&text);
    assert!(expected.lines().count() > 10_000);
    assert!(output_of(&mut Command::new(&program), &text) == expected);
    assert_eq!(output_of(&mut Command::new(&program), b""), "");

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a"), "The end of the first").unwrap();
    std::fs::write(folder.path().join("b"), "and THE second").unwrap();
    let counted = output_of(Command::new(&program).args(["a", "b"]).current_dir(&folder), b"");
    assert_eq!(counted, coreutils(b"The end of the first and THE second"));
}
