use crate::{clean, codes, first_body};
use tine_syntax::ast::{Expr, ExprKind, StrPart, UnaryOp};

fn read(source: &str) -> Expr {
    first_body(clean(&format!("fn f() = {source}")))
}

#[test]
fn numbers_have_their_values() {
    for (source, value) in [
        ("1_000", 1000),
        ("0xFF", 255),
        ("0b101", 5),
        ("0o17", 15),
        ("-128", -128),
        ("0xFFFF_FFFF_FFFF_FFFF", u64::MAX.into()),
        ("'é'", 0xE9),
        (r"'\''", 39),
        (r"'\xFF'", 255),
        (r"'\u{1F600}'", 0x1F600),
    ] {
        assert_eq!(read(source).kind, ExprKind::Int(value), "{source}");
    }
    assert_eq!(read("-1_0.5e-3").kind, ExprKind::Float("-10.5e-3".into()));
    assert!(matches!(read("-1.abs").kind, ExprKind::Unary(UnaryOp::Neg, _)));
    assert!(matches!(read("1..2").kind, ExprKind::Range { .. }));
}

#[test]
fn strings_have_their_text() {
    for (source, text) in [
        (r#""a\n\t\0\\\"\{}\x41\u{e9}""#, "a\n\t\0\\\"{}Aé"),
        (r#""// not a comment""#, "// not a comment"),
        ("\"\"", ""),
        ("\"\"\"\n    a \"b\"\n\n      c\n    \"\"\"", "a \"b\"\n\n  c"),
        ("\"\"\"\n    a\\x20\n\n  \"\"\"", "  a \n"),
        ("\"\"\"a\n  b\"\"\"", "a\n  b"),
        ("\"\"\"\n\"\"\"", ""),
    ] {
        assert_eq!(read(source).as_text(), Some(text), "{source}");
    }
    assert_eq!(read(r#"b"{\xFF""#).kind, ExprKind::Bytes(vec![b'{', 0xFF]));
}

#[test]
fn a_spec_starts_at_the_first_colon_outside_brackets() {
    let ExprKind::Str(parts) = read(r#""{P{x: ":"}.x::^+#08.3e}""#).kind else { panic!() };
    let [StrPart::Hole(_, Some(spec))] = parts.as_slice() else { panic!("{parts:?}") };
    assert_eq!((spec.fill, spec.align, spec.kind), (':', Some('^'), Some('e')));
    assert_eq!((spec.plus, spec.alternate, spec.zero), (true, true, true));
    assert_eq!((spec.width, spec.precision), (8, Some(3)));
}

#[test]
fn a_bad_literal_is_one_error() {
    for (source, code) in [
        ("$x", "E0002"),
        ("1u8", "E0003"),
        ("0b12", "E0003"),
        ("0x", "E0003"),
        (&"9".repeat(40), "E0003"),
        ("g(\"open)", "E0004"),
        ("\"\"\"\nopen", "E0004"),
        ("'a", "E0004"),
        (r#""\q""#, "E0005"),
        (r#""\xFF""#, "E0005"),
        (r#""\u{D800}""#, "E0005"),
        (r#"g("a { b")"#, "E0006"),
        (r#""{\"key\": 1}""#, "E0006"),
        (r#"g("{}", x)"#, "E0006"),
        (r#""{x:?}""#, "E0006"),
        (r#""{x:99999999999}""#, "E0006"),
    ] {
        assert_eq!(codes(&format!("fn f() = {source}\n")), [code], "{source}");
    }
}
