//! Collects a module's syntax errors.

use std::ops::Range;
use tine_diagnostic::{Code, Diagnostic, Edit, Fix, Location};

pub(crate) struct Report<'a> {
    module: &'a str,
    pub errors: Vec<Diagnostic>,
}

/// An error that has been recorded, or was dropped because it follows from an earlier one.
pub(crate) struct Reported<'a>(pub Option<&'a mut Diagnostic>);

impl<'a> Report<'a> {
    pub fn new(module: &'a str) -> Self {
        Report { module, errors: vec![] }
    }

    /// The errors in the order of the text. After one whose meaning is unclear, the rest of its line
    /// may have been misread, so only those that come with a fix are kept there.
    pub fn finish(mut self, text: &str) -> Vec<Diagnostic> {
        self.errors.sort_by_key(|error| error.at.bytes.start);
        let (mut offset, mut misread) = (0, false);
        self.errors.retain(|error| {
            misread &= !text[offset..error.at.bytes.start].contains('\n');
            offset = error.at.bytes.start;
            let is_kept = !misread || !error.fixes.is_empty();
            misread |= !error.fixes.iter().any(|fix| fix.certain);
            is_kept
        });
        self.errors
    }

    pub fn error(
        &mut self,
        code: Code,
        bytes: Range<usize>,
        message: impl Into<String>,
    ) -> Reported<'_> {
        let at = Location { module: self.module.to_owned(), bytes };
        self.errors.push(Diagnostic::new(code, message, at));
        Reported(self.errors.last_mut())
    }
}

impl Reported<'_> {
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        if let Some(error) = &mut self.0 {
            error.hint = Some(hint.into());
        }
        self
    }

    /// Adds a fix, whose title is also the hint unless there is one already.
    pub fn fix(self, title: &str, certain: bool, edits: &[(Range<usize>, &str)]) {
        let Some(error) = self.0 else { return };
        let edit = |(bytes, replacement): &(Range<usize>, &str)| Edit {
            at: Location { module: error.at.module.clone(), bytes: bytes.clone() },
            replacement: (*replacement).to_owned(),
        };
        let edits = edits.iter().map(edit).collect();
        error.hint.get_or_insert_with(|| title.to_owned());
        error.fixes.push(Fix { title: title.to_owned(), edits, certain });
    }

    /// Adds a fix that puts `replacement` where the error points.
    pub fn replace(self, replacement: &str, certain: bool) {
        let Some(bytes) = self.0.as_ref().map(|error| error.at.bytes.clone()) else { return };
        let title = match replacement.trim() {
            "" => "remove it".to_owned(),
            text => format!("write `{text}`"),
        };
        self.fix(&title, certain, &[(bytes, replacement)]);
    }
}
