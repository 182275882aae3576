//! The formatter. It sets spacing and indentation, keeps the author's line breaks, and adds breaks
//! to lines that are too long. It changes no token, and checks that the result parses as the
//! source did.

mod atoms;
mod indent;
mod render;
mod spacing;
mod wrap;

use atoms::Atoms;
use rowan::{NodeOrToken, WalkEvent};
use std::collections::BTreeSet;
use tine_diagnostic::Diagnostic;
use tine_syntax::{Kind, SyntaxNode};
use wrap::Split;

/// In characters.
pub const WIDTH: usize = 100;
const STEP: usize = 2;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug)]
pub enum Error {
    Syntax(Vec<Diagnostic>),
    /// The formatter's own fault: its layout would parse in another way.
    WouldChangeMeaning,
}

/// A byte-order mark stays, and every line ends as the first one did. `module` is the name that
/// errors are located in.
pub fn format(module: &str, source: &str) -> Result<String, Error> {
    let (parse, tree) = tine_syntax::parse_with_tree(module, source);
    if parse.errors.iter().any(Diagnostic::is_error) {
        return Err(Error::Syntax(parse.errors));
    }
    let meaning = meaning(&tree);
    let read_back = |text: String| {
        let (parse, tree) = tine_syntax::parse_with_tree(module, &text);
        let is_same =
            !parse.errors.iter().any(Diagnostic::is_error) && self::meaning(&tree) == meaning;
        is_same.then(|| (text, Atoms::of(&tree)))
    };
    let (mut text, mut atoms) =
        read_back(render::render(&Atoms::of(&tree))).ok_or(Error::WouldChangeMeaning)?;
    // A split that the grammar has no room for, or one that has been made.
    let mut tried = BTreeSet::new();
    loop {
        let splits = wrap::choose(&atoms, &tried);
        let mut done = splits.as_slice();
        let with = |splits: &[Split]| read_back(render::render(&atoms.split(splits)));
        let mut next = with(done);
        while next.is_none() && done.len() > 1 {
            done = &done[..done.len() / 2];
            next = with(done);
        }
        tried.extend(done.iter().map(|split| split.before.clone()));
        match next {
            Some(next) if next.0 != text => (text, atoms) = next,
            _ if done.is_empty() => break,
            _ => {}
        }
    }
    let mark = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let is_crlf = source.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(mark.to_owned() + &if is_crlf { text.replace('\n', "\r\n") } else { text })
}

#[derive(PartialEq)]
enum Step {
    Enter(Kind),
    Leave,
    Token(String),
    /// Of a string of many lines, whose margin may move.
    Hash(u128),
}

/// The tree without its spacing. A block of one expression is that expression.
fn meaning(tree: &SyntaxNode) -> Vec<Step> {
    let counts = |node: &SyntaxNode| {
        let mut statements = node.children().map(|it| it.kind());
        node.kind() != Kind::Block
            || statements.next() == Some(Kind::Binding)
            || statements.next().is_some()
    };
    let (mut steps, mut events) = (vec![], tree.preorder_with_tokens());
    while let Some(event) = events.next() {
        steps.push(match event {
            WalkEvent::Enter(NodeOrToken::Node(node))
                if node.kind() == Kind::StrExpr && node.text().contains_char('\n') =>
            {
                events.skip_subtree();
                let alone = tine_syntax::parse("", &format!("const A: Str = {node}"));
                Step::Hash(alone.module.definitions[0].hash)
            }
            WalkEvent::Enter(NodeOrToken::Node(node)) if counts(&node) => Step::Enter(node.kind()),
            WalkEvent::Leave(NodeOrToken::Node(node)) if counts(&node) => Step::Leave,
            WalkEvent::Enter(NodeOrToken::Token(token)) => match token.kind() {
                Kind::Whitespace => continue,
                Kind::Comment | Kind::DocComment => Step::Token(token.text().trim_end().into()),
                _ => Step::Token(token.text().into()),
            },
            _ => continue,
        });
    }
    steps
}
