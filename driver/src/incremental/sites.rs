//! Keeps the lines that traps name up to date, without touching the code that names them.

use super::graph::Graph;
use super::ledger::{Compiled, Digest, Place, Site};
use crate::Session;
use rayon::prelude::*;
use tine_backend::parse_site_symbol;
use tine_cranelift::{Code, Contents, Piece, Relocation, RelocationTarget, Visibility};
use tine_diagnostic::Span;

/// Where a site that is in no definition is said to be.
const NOWHERE: &str = "std.prelude";

/// Many sites' records in one piece, followed by the names of their files.
pub struct SiteTable<'s> {
    session: &'s Session,
    name: String,
    code: Code,
    /// Each module that a site is in, and where its file's name starts in `names`.
    files: Vec<(String, u32)>,
    names: Vec<u8>,
}

/// A file's address, a line and a column.
fn record_bytes(session: &Session) -> u64 {
    session.target.pointer_bytes() + 8
}

impl Compiled {
    /// Takes the names of sites out of a piece, and into this record's list.
    pub fn number_sites(&mut self, session: &Session, piece: &mut Piece) {
        let code = &mut piece.code;
        let (names, mut table) = (std::mem::take(&mut code.symbols), None);
        let renumber = |name: String| match parse_site_symbol(&name) {
            Some((path, token)) => {
                let offset = self.site(session, path, token) as u64 * record_bytes(session);
                (*table.get_or_insert_with(|| code.symbol("")), offset as i64)
            }
            None => (code.symbol(name), 0),
        };
        let moved: Vec<_> = names.into_iter().map(renumber).collect();
        for relocation in &mut code.relocations {
            if let RelocationTarget::Symbol(index) = relocation.target {
                let (target, offset) = moved[index as usize];
                (relocation.target, relocation.addend) = (target, relocation.addend + offset);
            }
        }
    }

    /// Its position, once it is in the list.
    fn site(&mut self, session: &Session, path: &str, token: u32) -> usize {
        let place = self.places.iter().rposition(|it| it.definition == path).unwrap_or_else(|| {
            let def = session.program.written_around(path);
            let module = def.map_or(NOWHERE, |def| session.program.module_of(def)).into();
            self.places.push(Place { definition: path.into(), module, text: Digest::NONE });
            self.places.len() - 1
        }) as u32;
        // The checks of one expression are close together.
        let is_same = |site: &Site| (site.place, site.token) == (place, token);
        let back = self.sites.iter().rev().take(8).position(is_same).unwrap_or_else(|| {
            self.sites.push(Site { place, token, line: 0, column: 0 });
            0
        });
        self.sites.len() - 1 - back
    }

    /// Finds the lines of the sites in each module whose text, as `text_of` gives it, has changed.
    pub fn locate_sites(&mut self, session: &Session, text_of: impl Fn(&str) -> Digest) {
        for (index, place) in (0..).zip(&mut self.places) {
            let text = text_of(&place.module);
            if std::mem::replace(&mut place.text, text) == text && text != Digest::NONE {
                continue;
            }
            let (program, file) = (&session.program, session.source_file(&place.module));
            let def = program.written_around(&place.definition);
            for site in self.sites.iter_mut().filter(|site| site.place == index) {
                let span = Span { start: site.token, end: site.token + 1 };
                let offset = def.map_or(0, |def| program.bytes(def, span).start);
                let position = file.lines.position(file.text, offset);
                (site.line, site.column) = (position.line, position.column);
            }
        }
    }
}

impl Graph<'_> {
    /// A ledger isn't written for this alone: lines are found again as cheaply as it would be.
    pub fn locate_sites(&mut self, needed: &[usize]) {
        let mut is_needed = vec![false; self.nodes.len()];
        needed.iter().for_each(|&node| is_needed[node] = true);
        let nodes = self.nodes.values_mut().zip(is_needed);
        let nodes = nodes.filter(|(node, is_needed)| *is_needed && node.replacement.is_none());
        let codes: Vec<_> = nodes.filter_map(|(node, _)| node.record.compiled.as_mut()).collect();
        let (session, ledgers) = (self.session, &self.history.ledgers);
        let locate = |code: &mut Compiled| code.locate_sites(session, |name| ledgers[name].text);
        codes.into_par_iter().with_min_len(64).for_each(locate);
    }
}

impl<'s> SiteTable<'s> {
    pub fn new(session: &'s Session, number: usize) -> SiteTable<'s> {
        let name = format!("tine.sites#{number}");
        SiteTable { session, name, code: Code::default(), files: vec![], names: vec![] }
    }

    /// Adds a record's sites, and has its code refer to them here.
    pub fn take_sites(&mut self, code: &mut Compiled) {
        let (target, first) = (&self.session.target, self.code.bytes.len());
        let kind = Relocation::address_kind(target.arch);
        let files: Vec<u32> = code.places.iter().map(|place| self.file(&place.module)).collect();
        for site in &code.sites {
            let (offset, file) = (self.code.bytes.len() as u64, files[site.place as usize]);
            let file = RelocationTarget::Inside(file);
            self.code.relocations.push(Relocation { offset, kind, target: file, addend: 0 });
            self.code.bytes.resize((offset + target.pointer_bytes()) as usize, 0);
            self.code.bytes.extend([site.line, site.column].map(u32::to_le_bytes).as_flattened());
        }
        for Code { symbols, relocations, .. } in code.pieces.iter_mut().map(|it| &mut it.code) {
            let Some(table) = symbols.iter().position(String::is_empty) else { continue };
            symbols[table].push_str(&self.name);
            let is_site =
                |it: &&mut Relocation| it.target == RelocationTarget::Symbol(table as u32);
            relocations.iter_mut().filter(is_site).for_each(|it| it.addend += first as i64);
        }
    }

    fn file(&mut self, module: &str) -> u32 {
        if let Some(&(_, start)) = self.files.iter().find(|file| file.0 == module) {
            return start;
        }
        let start = self.names.len() as u32;
        self.files.push((module.into(), start));
        self.names.extend(self.session.sources.portable_path(module).bytes().chain([0]));
        start
    }

    /// `None` if it has no sites.
    pub fn into_piece(self) -> Option<Piece> {
        let SiteTable { session, name, mut code, names, .. } = self;
        for relocation in &mut code.relocations {
            if let RelocationTarget::Inside(offset) = &mut relocation.target {
                *offset += code.bytes.len() as u32;
            }
        }
        code.bytes.extend(names);
        (!code.bytes.is_empty()).then(|| Piece {
            name,
            visibility: Visibility::Local,
            contents: Contents::Constant,
            section: None,
            align: session.target.pointer_bytes(),
            code,
        })
    }
}
