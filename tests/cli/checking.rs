//! `tine check` and `tine explain`, and how diagnostics look.

use crate::common::Folder;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;
use tine_diagnostic::Code;

fn rendered(files: &[(&str, &str)]) -> String {
    let ran = Folder::with(files).tine(&["check", "main.tine"]);
    format!("status {}\n{}{}", ran.status.unwrap(), ran.stdout, ran.stderr)
}

#[test]
fn rendering() {
    let one = |source| rendered(&[("main.tine", source)]);
    insta::assert_snapshot!("missing_effect", one("fn greet() = log(\"hi\")\n"));
    insta::assert_snapshot!("misspelt_name", one("fn double(count: Int) -> Int = 2 * cuont\n"));
    insta::assert_snapshot!(
        "other_languages",
        one("fn both(a: Bool, b: Bool) -> Bool\n= do\n  let c = a && b\n  c\n")
    );
    insta::assert_snapshot!("end_of_file", one("\u{feff}fn main() =\r\n"));
    insta::assert_snapshot!(
        "two_files",
        rendered(&[
            ("main.tine", "use shapes.area\n\nfn size() -> Bool = area.square(2)\n"),
            ("shapes/area.tine", "pub fn square(side: Int) -> Int = side * 1.5\n"),
        ])
    );
    insta::assert_snapshot!(
        "broken_guarantee",
        one(
            "fn items() -> List[Int] = List.filled(3, 0)\n\n@no_heap\nfn count() -> Int = items().len\n"
        )
    );
}

#[test]
fn colour_only_on_a_terminal() {
    let folder = Folder::with(&[("main.tine", "fn main() = nothing\n")]);
    let on_terminal = |variables| {
        let line = format!(
            "env -u NO_COLOR TERM=xterm {variables} script -qec '\"$TINE\" check main.tine' /dev/null"
        );
        folder.shell(&line).stdout
    };
    assert!(on_terminal("").contains('\x1b'));
    let declined = on_terminal("NO_COLOR=1");
    assert!(declined.contains("nothing") && !declined.contains('\x1b'), "{declined}");
    assert!(!folder.tine(&["check", "main.tine"]).says(1, "nothing").stderr.contains('\x1b'));
}

#[test]
fn json_counts_characters() {
    let folder = Folder::with(&[(
        "main.tine",
        "\u{feff}fn pair(total: Int) -> (Str, Int) =\r\n\t(\"é🙂\", totl)\r\n",
    )]);
    let found = folder.tine(&["check", "main.tine", "--json"]).diagnostics().unwrap();
    let [only] = &found[..] else { panic!("{found:?}") };
    let fields =
        ["severity", "file", "line", "column", "end_line", "end_column"].map(|key| &only[key]);
    assert_eq!(json!(fields), json!(["error", "main.tine", 2, 9, 2, 13]));
    assert!(only["code"].is_string() && only["message"].is_string() && only["notes"].is_array());
    assert_eq!(only["fixes"][0]["edits"][0]["replacement"], "total");
}

#[test]
fn fix_goes_on_until_nothing_is_left() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let main = |inner, outer, and| {
        windows(&format!(
            "use other\n\nfn inner(){inner} = log(\"{{other.yes() {and} true}}\")\n\nfn main(){outer} = inner()\n"
        ))
    };
    let other = "pub fn yes() -> Bool = true || false\n";
    let folder = Folder::with(&[("main.tine", &main("", "", "&&")), ("other.tine", other)]);
    let path = folder.path().join("main.tine");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o660)).unwrap();

    folder
        .tine(&["check", "main.tine", "--fix"])
        .says(0, "fixed main.tine")
        .says(0, "fixed other.tine");
    assert_eq!(
        String::from_utf8(folder.read("main.tine")).unwrap(),
        main(" ! log", " ! log", "and")
    );
    assert_eq!(folder.read("other.tine"), other.replace("||", "or").as_bytes());
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o660);
    folder.tine(&["check", "main.tine", "--fix"]).prints("");
}

#[test]
fn fix_leaves_a_guess_alone() {
    let source = "fn double(count: Int) -> Int = 2 * cuont\n";
    let folder = Folder::with(&[("main.tine", source)]);
    folder.tine(&["check", "main.tine", "--fix"]).says(1, "cuont");
    assert_eq!(folder.read("main.tine"), source.as_bytes());
}

#[test]
fn every_code_can_be_explained() {
    let folder = Folder::new();
    for code in Code::ALL.iter().map(|code| code.as_str()) {
        let ran = folder.tine(&["explain", &code.to_lowercase()]);
        assert!(
            ran.stdout.starts_with(&format!("{code}: ")) && !ran.stdout.contains("\n## "),
            "{code}: {ran:?}"
        );
    }
    folder.tine(&["explain", "E9999"]).says(2, "E9999");
}

#[test]
fn the_standard_library_checks_for_every_target() {
    for target in tine_targets::names() {
        Folder::new().tine(&["check-std", "--target", &target]).prints("");
    }
}

#[test]
fn a_board_has_no_host_library() {
    for module in ["io", "fs", "env", "time", "proc"] {
        let folder = Folder::with(&[("main.tine", &format!("use std.{module}\n"))]);
        let ran = folder.tine(&["check", "main.tine", "--target", "thumbv7em-mps2"]);
        ran.says(1, "needs an operating system").says(1, "main.tine:1:");
    }
}
