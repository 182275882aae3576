//! The JSON parser and printer against Python's `json`.

use crate::program::{build, output_of, run};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

static JSON: LazyLock<PathBuf> = LazyLock::new(|| build("examples/json/main.tine"));

fn python(script: &str, input: &str) -> String {
    output_of(Command::new("python3").args(["-X", "utf8", "-c", script]), input.as_bytes())
}

/// Where two shortest spellings of a float are equally near, Python takes the even one and Tine the larger.
fn assert_same(ours: &str, theirs: &str) {
    assert_eq!(ours.len(), theirs.len());
    let is_separator = |c| " \n,:[]{}".contains(c);
    assert!(ours.match_indices(is_separator).eq(theirs.match_indices(is_separator)));
    for (ours, theirs) in
        ours.split(is_separator).zip(theirs.split(is_separator)).filter(|(a, b)| a != b)
    {
        let same_float =
            ours.contains('.') && ours.parse::<f64>().is_ok_and(|real| theirs.parse() == Ok(real));
        assert!(same_float && ours.len() >= 17, "{ours} is {theirs} in Python");
    }
}

fn assert_prints_as_python_does(document: &str) -> String {
    let dumps = |layout| {
        let script = format!(
            "import json, sys; print(json.dumps(json.load(sys.stdin), ensure_ascii=False, {layout}))"
        );
        python(&script, document)
    };
    let indented = output_of(&mut Command::new(&*JSON), document.as_bytes());
    let compact = output_of(Command::new(&*JSON).arg("--compact"), document.as_bytes());
    assert_same(&indented, &dumps("indent=2"));
    assert_same(&compact, &dumps("separators=(',', ':')"));
    indented
}

#[test]
fn a_seeded_document_prints_as_in_python() {
    // The first pass reads `\u` escapes, and the second the characters themselves.
    let printed = assert_prints_as_python_does(&python(include_str!("json_documents.py"), ""));
    assert!(printed.len() > 100_000);
    assert_prints_as_python_does(&printed);
}

#[test]
fn unusual_spellings_print_as_in_python() {
    let numbers = "-0, -0.0, 1E+2, 1e-400, 0.0001, 0.00001, 1e15, 1e16, 5e-324, -9223372036854775808, 9223372036854775808";
    let deep = "[".repeat(200) + &"]".repeat(200);
    assert_prints_as_python_does(&format!(
        "\t\r\n [{numbers}, {deep}, {{ }}, \"\\/\\uD83D\\ude00\", {{\"a\" : 1, \"b\":2, \"a\":3}}] "
    ));
}

#[test]
fn refuses_what_python_refuses() {
    let mistakes = [
        "",
        "[",
        "]",
        "[1,]",
        "[,1]",
        "[1 2]",
        "{\"a\"}",
        "{\"a\":}",
        "{a:1}",
        "{\"a\":1,}",
        "{1:2}",
        "01",
        "-",
        "+1",
        "1.",
        ".5",
        "1e",
        "0x1",
        "tru",
        "nulll",
        "True",
        "'a'",
        "\"a",
        "\"\\x\"",
        "\"\\é\"",
        "\"\\u12\"",
        "\"\t\"",
        "\"\\",
        "1 1",
        "é",
    ];
    let script = "import json, sys\nfor line in sys.stdin.read().split('\\n'):\n  try: print(json.loads(line))\n  except ValueError: pass";
    assert_eq!(python(script, &mistakes.join("\n")), "");
    for mistake in mistakes {
        let output = run(&mut Command::new(&*JSON), mistake.as_bytes());
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{mistake}");
    }
}

#[test]
fn says_what_is_wrong_and_where() {
    let deep = "[".repeat(100_000);
    for (document, message) in [
        ("{\"é\": [1,\n  \"ü\" 3]}", "expected `,` or `]` at line 2, column 7"),
        ("\"\\ud800\"", "half of a surrogate pair at line 1, column 8"),
        ("1e999", "the number is too large at line 1, column 6"),
        (&deep, "nested too deeply at line 1, column 502"),
    ] {
        let output = run(&mut Command::new(&*JSON), document.as_bytes());
        assert_eq!(String::from_utf8_lossy(&output.stderr), format!("error: {message}\n"));
    }
}
