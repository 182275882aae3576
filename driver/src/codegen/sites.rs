//! The records that turn a trap's site into a file, a line and a column.

use crate::Session;
use std::collections::BTreeSet;
use tine_backend::{SITE_PREFIX, parse_site_symbol};
use tine_cranelift::{Code, Contents, Piece, Visibility};

impl Session {
    /// Defines those of `symbols` that name sites.
    pub(super) fn sites(&self, symbols: &BTreeSet<String>) -> Vec<Piece> {
        let constant = |name, visibility, align, code| Piece {
            name,
            visibility,
            contents: Contents::Constant,
            section: None,
            align,
            code,
        };
        let word = self.target.pointer_bytes();
        let mut files: Vec<String> = vec![];
        let file_symbol = |index: usize| format!("{SITE_PREFIX}file-{index}");
        let mut pieces = vec![];
        for symbol in symbols {
            let Some((definition, token)) = parse_site_symbol(symbol) else { continue };
            let site = self.site_record(definition, token);
            let index = files.iter().position(|file| *file == site.file).unwrap_or_else(|| {
                files.push(site.file);
                files.len() - 1
            });
            let mut bytes = vec![0; word as usize];
            bytes.extend([site.line, site.column].iter().flat_map(|number| number.to_le_bytes()));
            let mut code = Code { bytes, ..Code::default() };
            code.add_address(self.target.arch, 0, &file_symbol(index));
            pieces.push(constant(symbol.clone(), Visibility::Hidden, word, code));
        }
        for (index, file) in files.into_iter().enumerate() {
            let code = Code { bytes: (file + "\0").into_bytes(), ..Code::default() };
            pieces.push(constant(file_symbol(index), Visibility::Local, 1, code));
        }
        pieces
    }
}
