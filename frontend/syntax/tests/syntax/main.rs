mod habits;
mod layout;
mod literals;
mod recovery;
mod robustness;

use tine_syntax::ast::{Expr, Item, Module};
use tine_syntax::{Parse, parse_with_tree};

/// Every construct of the grammar. It doesn't type-check.
const GRAMMAR: &str = include_str!("grammar.txt");

/// Parses `text`, and checks what must hold whatever it is.
fn parse(text: &str) -> Parse {
    let (parse, tree) = parse_with_tree("test", text);
    assert_eq!(tree.to_string(), text);
    for error in &parse.errors {
        let edits = error.fixes.iter().flat_map(|fix| &fix.edits).map(|edit| &edit.at);
        for at in edits.chain([&error.at]) {
            assert!(text.get(at.bytes.clone()).is_some(), "{error:?} in\n{text}");
        }
        assert!(error.hint.is_some(), "{error:?} in\n{text}");
    }
    parse
}

fn clean(text: &str) -> Module {
    let parse = parse(text);
    assert_eq!(parse.errors, [], "in\n{text}");
    parse.module
}

fn codes(text: &str) -> Vec<&'static str> {
    parse(text).errors.iter().map(|error| error.code.as_str()).collect()
}

/// A function whose block holds `lines`.
fn function(lines: &str) -> String {
    format!("fn f() = do\n  {}\n", lines.replace('\n', "\n  "))
}

fn first_body(module: Module) -> Expr {
    match module.definitions.into_iter().next().map(|definition| definition.item) {
        Some(Item::Function(function)) => function.body.expect("a body"),
        other => panic!("not a function: {other:?}"),
    }
}

#[test]
fn the_whole_grammar_has_this_tree() {
    clean(GRAMMAR);
    fn draw(node: &tine_syntax::SyntaxNode, out: &mut String) {
        *out += &format!("\n{}{:?}", "  ".repeat(node.ancestors().count() - 1), node.kind());
        let tokens = node.children_with_tokens().filter_map(|child| child.into_token());
        for token in tokens.filter(|token| !token.text().trim().is_empty()) {
            *out += &format!(" {}", token.text());
        }
        node.children().for_each(|child| draw(&child, out));
    }
    let mut drawing = String::new();
    draw(&parse_with_tree("test", GRAMMAR).1, &mut drawing);
    insta::assert_snapshot!(drawing.trim());
}

#[test]
fn a_definition_has_its_docs_and_its_contracts_text() {
    assert_eq!(clean(GRAMMAR).definitions[2].docs, "A point.\nOn a plane.");
    let text = "/// Stray.\n\nfn f()\n  pre lo   <= hi.max( 1) and // why\n    s != \"a  b\"\n= 1";
    let definition = &clean(text).definitions[0];
    let Item::Function(function) = &definition.item else { panic!() };
    assert_eq!(definition.docs, "");
    assert_eq!(function.pre[0].text, "lo <= hi.max( 1) and s != \"a  b\"");
    assert_eq!(&text[definition.bytes(function.effects.after)], ")");
}

#[test]
fn hashes_follow_tokens_and_layout_alone() {
    let hashes = |text: &str| {
        let definition = clean(text).definitions.pop().expect("a definition");
        (definition.signature_hash, definition.hash)
    };
    let base = hashes("fn f(a: Int) = do\n  for x in a\n    g()\n  h()");
    let respaced =
        "const A: Int = 1\n// note\nfn f( a:Int )\n= do\n\tfor x in a\n\n\t\tg() // c\n\th()";
    assert_eq!(base, hashes(respaced));
    let moved = hashes("fn f(a: Int) = do\n  for x in a\n    g()\n    h()");
    assert!(base.0 == moved.0 && base.1 != moved.1);
    assert_ne!(base.0, hashes("fn f(a: U8) = do\n  for x in a\n    g()\n  h()").0);
    assert_ne!(hashes(&function("a\n(b)")), hashes(&function("a(b)")));
}
