use crate::{GRAMMAR, clean, codes, function};
use tine_syntax::ast::{Definition, Item};
use tine_syntax::{Kind, SyntaxNode, parse_with_tree};

/// The statements of `lines`, with `‹ ›` around every operation, branch, arm and block.
fn grouping(lines: &str) -> String {
    fn draw(node: &SyntaxNode) -> String {
        let parts = node.children_with_tokens().map(|child| match child.as_node() {
            Some(node) => draw(node),
            None => child.to_string().trim().to_owned(),
        });
        let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
        use Kind::*;
        match node.kind() {
            Block => format!("{{{}}}", parts.join("; ")),
            BinaryExpr | PrefixExpr | IfExpr | MatchExpr | CatchExpr | LambdaExpr | WithExpr => {
                format!("‹{}›", parts.join(" "))
            }
            Arm | Binding | Assignment | LoopExpr | JumpExpr | DoExpr => parts.join(" "),
            _ => parts.concat(),
        }
    }
    let text = function(lines);
    clean(&text);
    let tree = parse_with_tree("test", &text).1;
    let block = draw(&tree.descendants().find(|node| node.kind() == Kind::Block).expect("a block"));
    block[1..block.len() - 1].to_owned()
}

fn check(cases: &[(&str, &str)]) {
    for (lines, expected) in cases {
        assert_eq!(grouping(lines), *expected, "in\n{lines}");
    }
}

#[test]
fn operators_bind_as_the_manual_says() {
    check(&[
        ("a |> b or c and not d == e", "‹a |> ‹b or ‹c and ‹not ‹d == e›››››"),
        ("a < b..c | d ^ e & f", "‹a < ‹b .. ‹c | ‹d ^ ‹e & f›››››"),
        ("a & b << c +% d * -e.f", "‹a & ‹b << ‹c +% ‹d * ‹- e.f›››››"),
        ("a - b - c", "‹‹a - b› - c›"),
        ("not a and b is c and d", "‹‹‹not a› and ‹b is c›› and d›"),
        ("f(p with x := 1, y := 2, z)", "f(‹p with x := 1 , y := 2›,z)"),
    ]);
}

#[test]
fn an_else_finds_its_owner() {
    check(&[
        ("if a then if b then c else d", "‹if a then ‹if b then c else d››"),
        ("if a then\n  if b then c\nelse d", "‹if a then {‹if b then c›} else d›"),
        ("if a then\n  if b then c\n  else d", "‹if a then {‹if b then c else d›}›"),
        ("if a then\n  x = e\nelse d", "‹if a then {x = e} else d›"),
        ("if a then\n  f(x) = e\n    else return", "‹if a then {f(x) = e else return}›"),
        ("f(x) = if a then b else c else return", "f(x) = ‹if a then b else c› else return"),
        ("x = if a then b\n    else c", "x = ‹if a then b else c›"),
        ("if a then _ = b else c", "‹if a then _ = b else c›"),
        ("if a\n  then b\n  else c", "‹if a then b else c›"),
        ("if a then b\nelse if c then d\nelse e", "‹if a then b else ‹if c then d else e››"),
    ]);
    assert_eq!(codes(&function("if a then\n  for x in y\n    if b then c\n  else d")), ["E0009"]);
}

#[test]
fn an_arm_finds_its_match() {
    let inner_ends = "‹match a | B => ‹match c | D => 1› | E => 2›";
    check(&[
        (
            "match a\n| B =>\n  match c\n  | D => 1\n| E => 2",
            "‹match a | B => {‹match c | D => 1›} | E => 2›",
        ),
        ("match a\n| B => match c\n  | D => 1\n| E => 2", inner_ends),
        (
            "match a\n| B => match c\n| D => 1\n| E => 2",
            "‹match a | B => ‹match c | D => 1 | E => 2››",
        ),
        ("f(match a\n  | B => 1\n  | C => 2, z)", "f(‹match a | B => 1 | C => 2›,z)"),
        ("match a\n| B\n| C if d => 1\ne", "‹match a | B|C if d => 1›; e"),
        ("x = catch do\n  a\n  b\n| _ => 1", "x = ‹catch do {a; b} | _ => 1›"),
    ]);
}

#[test]
fn lines_join_only_where_they_should() {
    check(&[
        ("a +\nb\nc", "‹a + b›; c"),
        ("a\n-b\n(c)\n[d]", "a; ‹- b›; (c); [d]"),
        ("a\n  .b\n  |> c\nd", "‹a.b |> c›; d"),
        ("a\n  and b", "‹a and b›"),
        ("f(\na,\n    b\n  | c,\n)", "f(a,‹b | c›,)"),
        ("f(x =>\n  a\n  b).c\nd", "f(‹x => {a; b}›).c; d"),
        ("f(\n  x =>\n    a\n    b,\n  y\n)", "f(‹x => {a; b}›,y)"),
        ("for x in f(a,\n        b)\n  c\nd", "for x in f(a,b) {c}; d"),
    ]);
}

#[test]
fn how_a_file_is_saved_changes_nothing() {
    fn forget_offsets(definitions: &mut [Definition]) {
        for definition in definitions {
            definition.tokens.fill(0..0);
            match &mut definition.item {
                Item::Impl(item) => forget_offsets(&mut item.members),
                Item::Trait(item) => forget_offsets(&mut item.members),
                _ => {}
            }
        }
    }
    let meaning = |text: &str| {
        let mut module = clean(text);
        forget_offsets(&mut module.definitions);
        module
    };
    let text = format!("{GRAMMAR}fn poem() = \"\"\"\n  one {{a}}\n\n  two\n  \"\"\"\n");
    for variant in [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', " \t\n"),
        text.replace("\n      ", "\n\t\t\t").replace("\n    ", "\n\t\t").replace("\n  ", "\n\t"),
        text.replace("\n  ", "\n       "),
        text.trim_end().to_owned(),
    ] {
        assert!(meaning(&variant) == meaning(&text), "in\n{variant}");
    }
}

#[test]
fn tabs_against_spaces_are_one_error() {
    assert_eq!(codes("fn f() = do\n\ta\n    b\n    c\n"), ["E0008"]);
    assert_eq!(codes("fn f() = do\n\tif a then\n    b\n    c\n\td\n"), ["E0008"]);
    clean("fn f() = do\n\tif g(a,\n        b) then\n\t  c\n");
}
