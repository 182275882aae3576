//! What is worked out from a board's image once it is linked: source lines, the worst-case stack,
//! and what takes the room.

mod calls;
mod console;
mod lines;
mod stack;
mod usage;

pub use console::Console;
pub use stack::{Stack, Unbounded};
pub use usage::{Item, Usage, largest_items};

use crate::codegen::{Parts, parse};
use crate::launch::Prepared;
use crate::{Error, Result, Session, boards};
use calls::Code;
use lines::LineTable;
use object::{Object, ObjectSection};
use tine_backend::{FACTS_SECTION, Facts};
use tine_opt::TrapCodes;

pub struct Image {
    pub elf: Vec<u8>,
    pub stack: Stack,
    code: Code,
    lines: LineTable,
    trap_codes: Option<TrapCodes>,
}

impl Session {
    pub(crate) fn image(&self, program: &Prepared, parts: Parts) -> Result<Image> {
        let image = self.timings.phase("link", || self.link_image(program, parts))?;
        self.require_room(&image.stack, &program.module)?;
        Ok(image)
    }

    /// Links an image whether or not its stack can fit.
    pub(crate) fn link_image(&self, program: &Prepared, parts: Parts) -> Result<Image> {
        let objects = self.with_foreign(parts.into_objects(&self.request())?)?;
        let mut elf = boards::link(&self.target, &objects, &|names| self.missing_symbols(names))?;
        let mut facts: Vec<Facts> = vec![];
        for object in &objects {
            // A user's own input may be an archive.
            let Ok(file) = parse(object) else { continue };
            if let Some(bytes) = file.section_by_name(FACTS_SECTION).and_then(|it| it.data().ok()) {
                let unreadable =
                    |error| Error::Internal(format!("reading {FACTS_SECTION}: {error}"));
                facts.push(postcard::from_bytes(bytes).map_err(unreadable)?);
            }
        }
        let lines = lines::resolve(self, &mut elf, &facts)?;
        let code = Code::read(&parse(&elf)?, self.target.arch);
        let stack = stack::bound(self, &program.module, &code, &facts);
        Ok(Image { elf, stack, code, lines, trap_codes: program.trap_codes.clone() })
    }
}

/// A symbol as people know it.
pub fn shown_name(symbol: &str) -> &str {
    let name = symbol.strip_prefix("builtin-").unwrap_or(symbol);
    name.strip_suffix("#entry").unwrap_or(name)
}
