use crate::{codes, first_body, function, parse};
use tine_syntax::ast::{ExprKind, Item};

#[test]
fn a_broken_statement_spares_the_next() {
    for broken in [
        "x = 1 +",
        "x = g(a, b",
        "x = g(a b,\n  c,\n)",
        "x = [1, 2)",
        "g(a))",
        "x = \"open",
        "if a b then\n  c\nelse\n  d",
        "for in xs\n  a\n  b",
        "while a",
        "match a b\n| C => 1\n| D => 2",
        "match a\n| C + => 1\n| D => 2",
        "g(x =>\n  a b\n  c)",
        "else b",
        "| a",
        "var x",
        "g(=a $b\")",
        "if a {\n  b",
        "fn inner() = do\n  a",
        "a\n  b\n  c",
    ] {
        let text = function(&format!("{broken}\nnext = 7"));
        let parse = parse(&text);
        assert_eq!(parse.errors.len(), 1, "{:?} in\n{text}", parse.errors);
        let ExprKind::Block(statements) = first_body(parse.module).kind else { panic!("{text}") };
        let Some(ExprKind::Let(last)) = statements.last().map(|last| &last.kind) else {
            panic!("{text}")
        };
        assert_eq!(last.value.kind, ExprKind::Int(7), "in\n{text}");
    }
}

#[test]
fn a_broken_binding_still_binds() {
    let body = first_body(parse(&function("x = g(,)\nx")).module);
    let ExprKind::Block(statements) = body.kind else { panic!() };
    assert!(matches!(&statements[0].kind, ExprKind::Let(x) if x.value.kind == ExprKind::Error));
}

#[test]
fn a_broken_definition_keeps_its_name_and_spares_the_next() {
    for broken in [
        "fn first(a Int) -> Int\n= do\n  a",
        "fn first(a: Int -> Int\n= do\n  a",
        "fn first() = g(a,",
        "fn first() = a\n  b\n  c",
        "fn first() = do",
        "fn first() = do\n    a\n  b",
        "fnn first() = do\n  a",
        "first = 1",
        "type first = {x: Int, y}",
        "type first = {x: Int",
        "type first = A |",
        "const first = 1",
        "trait first T\n  fn m(self)",
    ] {
        let text = format!("{broken}\n\n@inline\nfn next() = 7\n");
        let parse = parse(&text);
        assert_eq!(parse.errors.len(), 1, "{:?} in\n{text}", parse.errors);
        let [first, next] = parse.module.definitions.as_slice() else { panic!("{text}") };
        assert_eq!(first.name().map(|name| name.text.as_str()), Some("first"), "in\n{text}");
        assert!(first.incomplete && !next.incomplete && next.attributes.len() == 1, "in\n{text}");
    }
}

#[test]
fn a_broken_member_spares_the_next() {
    let text = "impl P\n  fn a(self = 1\n  fn b(self) = (\n  fn c(self) = 3\nfn d() = 4\n";
    assert_eq!(codes(text).len(), 2);
    let module = parse(text).module;
    let Item::Impl(item) = &module.definitions[0].item else { panic!() };
    let incomplete: Vec<_> = item.members.iter().map(|member| member.incomplete).collect();
    assert_eq!((incomplete, module.definitions.len()), (vec![true, true, false], 2));
}
