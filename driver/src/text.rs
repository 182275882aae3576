//! Lines and columns, and near misses.

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Where each line of a text starts.
pub struct Lines(Vec<usize>);

/// Both count from one. A column counts characters, so a tab is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Lines {
    pub fn new(text: &str) -> Lines {
        let first = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 };
        Lines([first].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// The nearest offset that is between characters, and after any byte-order mark.
    pub fn clamp(&self, text: &str, offset: usize) -> usize {
        text.floor_char_boundary(offset).max(self.0[0])
    }

    /// The offset at which a line starts.
    pub fn start(&self, line: u32) -> Option<usize> {
        self.0.get(line as usize - 1).copied()
    }

    pub fn position(&self, text: &str, offset: usize) -> Position {
        let offset = self.clamp(text, offset);
        let line = self.0.partition_point(|&start| start <= offset);
        let column = text[self.0[line - 1]..offset].chars().count() + 1;
        Position { line: line as u32, column: column as u32 }
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = candidates.map(|other| (strsim::damerau_levenshtein(name, other), other));
    distances.min().filter(|(distance, _)| *distance <= 2).map(|(_, other)| other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters() {
        let text = "\u{feff}ab\r\n\té = x";
        let at = |needle| Lines::new(text).position(text, text.find(needle).unwrap());
        assert_eq!(at("a"), Position { line: 1, column: 1 });
        assert_eq!(at("x"), Position { line: 2, column: 6 });
        assert_eq!(at("\u{feff}"), at("a"));
    }
}
