//! A `match` that leaves something out is told what, in patterns that can be pasted in.

use crate::common::Folder;

const TYPES: &str = "type Shape = Circle{radius: U8, filled: Bool} | Square(Int) | Dot\n";

#[test]
fn are_listed_and_complete_the_match() {
    let cases: [(&str, &str, &[&str]); 5] = [
        ("Shape", "Dot", &["Circle{..}", "Square(_)"]),
        ("Opt[Shape]", "some(Square(_) | Circle{..})", &["some(Dot)", "none"]),
        ("Shape", "Dot | Square(_) | Circle{radius: 0..9, ..}", &["Circle{radius: 9..=255, ..}"]),
        ("(Bool, Bool)", "(true, _) | (_, true)", &["(false, false)"]),
        ("Int", "0 | 2", &["..=-1", "1", "3.."]),
    ];
    for (ty, arm, missing) in cases {
        let check =
            |source: &str| Folder::with(&[("main.tine", source)]).tine(&["check", "main.tine"]);
        let mut source = format!("{TYPES}fn f(value: {ty}) = match value\n  | {arm} => ()\n");
        let report = check(&source).stderr;
        let message = report.lines().find(|line| line.contains("E0401")).expect("an error");
        let listed: Vec<_> = message.split('`').skip(3).step_by(2).collect();
        assert_eq!(listed, missing);

        source.extend(missing.iter().map(|case| format!("  | {case} => ()\n")));
        let mended = check(&source);
        assert!(mended.status == Some(0) && !mended.stderr.contains("W0401"), "{}", mended.stderr);
    }
}
