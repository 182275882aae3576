//! `examples/gunzip` against files that `gzip` made.

use crate::program::{build, run};
use std::process::Command;

fn gzip(level: &str, contents: &[u8]) -> Vec<u8> {
    let output = run(Command::new("gzip").arg(level), contents);
    assert!(output.status.success());
    output.stdout
}

fn noise(len: usize, values: u32) -> Vec<u8> {
    let mut state = 7u32;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state >> 8
    };
    // The product of two draws makes some bytes rare, so that their codes are long.
    (0..len).map(|_| (next() % values * (next() % values) / values) as u8).collect()
}

#[test]
fn restores_what_gzip_packed_and_refuses_damage() {
    let program = build("examples/gunzip/main.tine");
    let gunzip = |file: &[u8]| run(&mut Command::new(&program), file);
    let text = include_bytes!("../../LICENSE-APACHE");
    let samples = [
        vec![],
        b"a".to_vec(),
        text.repeat(60),
        vec![0; 700_000],
        noise(600_000, 4096),
        noise(400_000, 200),
    ];
    for contents in &samples {
        for level in ["-1", "-9"] {
            let output = gunzip(&gzip(level, contents));
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            assert!(output.stdout == *contents, "{} bytes at {level}", contents.len());
        }
    }

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("named file"), text).unwrap();
    assert!(Command::new("gzip").arg(folder.path().join("named file")).status().unwrap().success());
    let named = run(Command::new(&program).arg(folder.path().join("named file.gz")), b"");
    assert!(named.stdout == text);

    let joined = [gzip("-6", b"one "), gzip("-6", b"two"), vec![0; 9]].concat();
    assert_eq!(gunzip(&joined).stdout, b"one two");

    let packed = gzip("-9", text);
    for at in (10..packed.len()).step_by(37) {
        let mut flipped = packed.clone();
        flipped[at] ^= 0x10;
        for damaged in [&flipped, &packed[..at]] {
            let output = gunzip(damaged);
            assert_eq!(
                output.status.code(),
                Some(1),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
            assert!(output.stderr.starts_with(b"gunzip: stdin: "));
        }
    }
}
