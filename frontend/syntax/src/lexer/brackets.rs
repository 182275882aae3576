//! Pairs brackets before parsing, so that the parser can look past a group in one step and knows
//! at the opener whether it is ever closed.

use super::Token;
use crate::Kind;

/// How many unclosed brackets a closer may pass over on the way to its own.
const REACH: usize = 3;

pub(super) fn pair(tokens: &mut [Token]) {
    let mut open: Vec<usize> = vec![];
    for index in 0..tokens.len() {
        let token = tokens[index];
        if token.starts_line && !open.is_empty() && starts_definition(&tokens[index..]) {
            while open.pop_if(|opener| tokens[*opener].indent.len >= token.indent.len).is_some() {}
        }
        if token.kind.closer().is_some() {
            open.push(index);
        } else if token.kind.is_closer() {
            let closes = |&opener: &usize| tokens[opener].kind.closer() == Some(token.kind);
            if let Some(passed) = open.iter().rev().take(REACH + 1).position(closes) {
                let depth = open.len() - 1 - passed;
                tokens[open[depth]].link = index as u32;
                open.truncate(depth);
            }
        }
    }
}

/// No bracket stays open across a line that starts like this.
fn starts_definition(tokens: &[Token]) -> bool {
    use Kind::*;
    let [first, second, ..] = tokens else { return false };
    matches!(first.kind, Fn | Pub | Type | Trait | Impl | Use | Static) && second.kind.is_word()
}
