use crate::{codes, function, parse};

/// Applies the certain fixes, one at a time, until no error is left.
fn mend(mut text: String) -> String {
    assert_ne!(codes(&text), [""; 0], "in\n{text}");
    loop {
        let parse = parse(&text);
        let Some(error) = parse.errors.first() else { return text };
        assert!(parse.module.definitions.iter().all(|definition| !definition.incomplete), "{text}");
        let fix = error.fixes.iter().find(|fix| fix.certain);
        for edit in fix.unwrap_or_else(|| panic!("{error:?} in\n{text}")).edits.iter().rev() {
            text.replace_range(edit.at.bytes.clone(), &edit.replacement);
        }
    }
}

#[test]
fn statements_are_mended() {
    for (foreign, mended) in [
        ("let x = 1;", "x = 1"),
        ("let mut x: Vec<Opt<Int>> = a::b()", "var x: Vec[Opt[Int]] = a.b()"),
        ("const x = a&&b || !c", "x = a and b or not c"),
        ("!a == b", "(not a) == b"),
        ("a & !b", "a & ~b"),
        ("var x := a === b", "var x = a == b"),
        ("p.x = 1\na[i] = 2", "p.x := 1\na[i] := 2"),
        ("if x = 1 then a", "if x == 1 then a"),
        ("x++\ny--", "x += 1\ny -= 1"),
        (
            "if a {\n  b\n} else if c {\n  d\n} else {\n  e\n}\nf",
            "if a then\n  b\nelse if c then\n  d\nelse\n  e\nf",
        ),
        ("x = if a { b } else { c }", "x = if a then b else c"),
        ("while a < LIMIT {\n  b\n}", "while a < LIMIT\n  b"),
        ("match a {\n  B => 1,\n  _ => 2,\n}", "match a\n  | B => 1\n  | _ => 2"),
        ("if a:\n  b\nelif c:\n  d\nelse:\n  e", "if a then\n  b\nelse if c then\n  d\nelse\n  e"),
        ("for x in xs[1:]:\n  g(f\"{x}\")", "for x in xs[1..]\n  g(\"{x}\")"),
        ("if a\n  b", "if a then\n  b"),
        ("if a return", "if a then return"),
        ("if let some(x) = a then b", "if a is some(x) then b"),
        ("a # note", "a // note"),
        ("a /* note */", "a // note"),
        ("g(&xs, |x| *x, || 1)", "g(xs, x => x, () => 1)"),
        ("P{x = 1\n  y: b'a'}", "P{x: 1,\n  y: 'a'}"),
        ("throw Bad", "raise Bad"),
    ] {
        assert_eq!(mend(function(foreign)), function(mended));
    }
}

#[test]
fn definitions_are_mended() {
    for (foreign, mended) in [
        ("def f(a: &Str) -> Int:\n  a\n", "fn f(a: Str) -> Int =\n  a\n"),
        ("fn f<T>(a: T): T {\n  return a;\n}\n", "fn f[T](a: T) -> T =\n  return a\n"),
        ("fn f() Int = a\n", "fn f() -> Int = a\n"),
        ("fn f()\n  a\n", "fn f() =\n  a\n"),
        ("struct P {\n  pub x: Int,\n}\n", "type P = {\n  x: Int,\n}\n"),
        ("enum E {\n  A,\n  B(Int),\n}\n", "type E =\n  | A\n  | B(Int)\n"),
        ("impl P {\n  fn f(&self) {\n    a\n  }\n}\n", "impl P\n  fn f(self) =\n    a\n"),
        ("import a::b;\n", "use a.b\n"),
    ] {
        assert_eq!(mend(foreign.to_owned()), mended);
    }
}

#[test]
fn the_rest_get_tines_spelling() {
    for (foreign, spelling) in [
        ("x as U8", ".to_u8"),
        ("a ? b : c", "if condition then"),
        ("g()?", "passes up by itself"),
        ("break 3", "a loop has no value"),
        ("a ** 2", ".pow("),
        ("a ++ b", "`+` joins"),
        ("println!(\"{}\", x)", "log("),
        ("for (i = 0; i < n; i++) {\n  a\n}", "for i in 0..n"),
        ("a < b < c", "a < b and b < c"),
        ("x = new Point(1)", "Point{x: 1}"),
        ("g('ab')", "\"ab\""),
        ("a; b", "new line"),
        ("int x = 1", "count: Int"),
        ("x = size_of::<U8>()", "size_of[U32]"),
    ] {
        let errors = parse(&function(foreign)).errors;
        assert_eq!(errors.len(), 1, "{foreign}: {errors:?}");
        assert!(errors[0].hint.as_ref().is_some_and(|hint| hint.contains(spelling)), "{errors:?}");
    }
}
