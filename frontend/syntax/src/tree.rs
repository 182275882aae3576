//! The lossless tree: every byte of the text, comments and spacing included.

use crate::Kind;
use crate::lexer::{Token, trivia};
use rowan::GreenNodeBuilder;
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tine {}

pub type SyntaxNode = rowan::SyntaxNode<Tine>;
pub type SyntaxToken = rowan::SyntaxToken<Tine>;

impl rowan::Language for Tine {
    type Kind = Kind;

    fn kind_from_raw(raw: rowan::SyntaxKind) -> Kind {
        Kind::ALL[raw.0 as usize]
    }

    fn kind_to_raw(kind: Kind) -> rowan::SyntaxKind {
        rowan::SyntaxKind(kind as u16)
    }
}

/// A run of tokens that the parser recognised. Children are recorded before their parents.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

pub(crate) fn build(text: &str, tokens: &[Token], mut nodes: Vec<Node>) -> SyntaxNode {
    let raw = <Tine as rowan::Language>::kind_to_raw;
    nodes.reverse();
    nodes.sort_by_key(|node| (node.start, Reverse(node.end)));
    let mut nodes = nodes.into_iter().peekable();
    let mut builder = GreenNodeBuilder::new();
    let mut ends = vec![];
    let mut offset = 0;
    builder.start_node(raw(Kind::Module));
    for (index, token) in (0..).zip(tokens) {
        while ends.pop_if(|end| *end <= index).is_some() {
            builder.finish_node();
        }
        while offset < token.start as usize {
            let (kind, len) = trivia(&text[offset..token.start as usize]);
            builder.token(raw(kind), &text[offset..offset + len]);
            offset += len;
        }
        while let Some(node) = nodes.next_if(|node| node.start == index) {
            builder.start_node(raw(node.kind));
            ends.push(node.end);
        }
        if token.kind != Kind::FileEnd {
            builder.token(raw(token.kind), &text[token.bytes()]);
        }
        offset = token.end as usize;
    }
    builder.finish_node();
    SyntaxNode::new_root(builder.finish())
}
