//! Habits from other languages. Each gets a message with Tine's spelling and, wherever its meaning
//! is clear, is read as what was meant, so that the rest is still checked.

mod blocks;
mod exprs;
mod words;

use super::Parser;
use std::ops::Range;

impl Parser<'_, '_> {
    /// The bytes of the token at `index`, with the spacing after it on its line.
    fn with_space_after(&self, index: usize) -> Range<usize> {
        let bytes = self.tokens[index].bytes();
        let rest = &self.text[bytes.end..];
        bytes.start..bytes.end + rest.len() - rest.trim_start_matches([' ', '\t']).len()
    }

    /// The bytes of the token at `index`, with the spacing before it on its line.
    fn with_space_before(&self, index: usize) -> Range<usize> {
        let bytes = self.tokens[index].bytes();
        self.text[..bytes.start].trim_end_matches([' ', '\t']).len()..bytes.end
    }

    /// `word`, with a space on each side where the token at `index` touches its neighbour.
    fn spaced(&self, index: usize, word: &str) -> String {
        let gap = |index| if self.touches(index) { " " } else { "" };
        format!("{}{word}{}", gap(index), gap(index + 1))
    }
}
