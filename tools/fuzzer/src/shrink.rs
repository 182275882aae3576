//! Takes statements out of a program for as long as it still goes wrong in the same way.

use crate::compare::{Difference, Runner};
use crate::program::{Program, Stmt};
use std::ops::Range;

/// A program's lists of statements, outer ones first.
fn with_block<T>(
    program: &mut Program,
    mut wanted: usize,
    edit: impl FnOnce(&mut Vec<Stmt>) -> T,
) -> Option<T> {
    let bodies = program.functions.iter_mut().map(|function| &mut function.body);
    let mut pending: Vec<_> = bodies.chain([&mut program.main]).collect();
    while let Some(block) = pending.pop() {
        if wanted == 0 {
            return Some(edit(block));
        }
        wanted -= 1;
        for stmt in block {
            match stmt {
                Stmt::If(_, then, otherwise) => pending.extend([then, otherwise]),
                Stmt::Match(_, arms) | Stmt::MatchMut(_, _, arms) => {
                    pending.extend(arms.iter_mut().map(|arm| &mut arm.body))
                }
                Stmt::For(_, _, body) | Stmt::ForMut(_, _, body) | Stmt::While(_, _, body) => {
                    pending.push(body)
                }
                _ => {}
            }
        }
    }
    None
}

/// Whether taking these statements out leaves a use of a variable that they declare.
fn is_needed(removed: &[Stmt], text: &str) -> bool {
    removed.iter().any(|stmt| match stmt {
        Stmt::Let { var, .. } | Stmt::Catch { var, .. } => {
            text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == format!("v{var}"))
        }
        _ => false,
    })
}

pub fn shrink(
    runner: &Runner,
    mut program: Program,
    mut difference: Difference,
) -> std::io::Result<(Program, Difference)> {
    let tier = difference.tier.clone();
    let tiers = if tier == "interp" { vec!["interp"] } else { vec!["interp", &tier] };
    let mut block = 0;
    while let Some(len) = with_block(&mut program, block, |stmts| stmts.len()) {
        let mut spans: Vec<Range<usize>> = std::iter::once(0..len).collect();
        // From the end, so that a removal moves nothing that is still to be tried.
        while let Some(span) = spans.pop().filter(|span| !span.is_empty()) {
            let mut smaller = program.clone();
            let removed = with_block(&mut smaller, block, |stmts| {
                stmts.drain(span.clone()).collect::<Vec<_>>()
            });
            let is_whole = !is_needed(&removed.unwrap_or_default(), &smaller.to_string());
            match is_whole.then(|| runner.compare(&smaller, &tiers)).transpose()?.flatten() {
                Some(found) if found.kind == difference.kind => {
                    (program, difference) = (smaller, found)
                }
                _ if span.len() > 1 => {
                    let middle = span.start + span.len() / 2;
                    spans.extend([span.start..middle, middle..span.end]);
                }
                _ => {}
            }
        }
        block += 1;
    }
    Ok((program, difference))
}
