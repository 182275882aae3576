//! Passes a board's console on, with a trap's code decoded and a fault's address explained.

use super::{Image, shown_name};
use crate::Session;
use std::io::{self, Write};
use tine_interp::SiteRecord;

const TRAP: &[u8] = b"trap: ";
const CODE: &[u8] = b"code 0x";
/// No fault's line is longer.
const KEPT_BYTES: usize = 256;

pub struct Console<'a> {
    session: &'a Session,
    image: &'a Image,
    output: &'a mut (dyn Write + Send),
    /// The end of the current line, as far as it has been passed on.
    line: Vec<u8>,
    /// What follows `trap: `, while it may be a code. Nothing else is ever held back, so that a
    /// prompt or an echo shows at once.
    held: Option<Vec<u8>>,
}

impl<'a> Console<'a> {
    pub fn new(session: &'a Session, image: &'a Image, output: &'a mut (dyn Write + Send)) -> Self {
        Console { session, image, output, line: vec![], held: None }
    }

    fn take(&mut self, byte: u8, shown: &mut Vec<u8>) {
        match self.held.take() {
            Some(held) if byte == b'\n' => shown.extend(self.decode_trap(&held).unwrap_or(held)),
            Some(mut held) if CODE.get(held.len()).is_none_or(|&wanted| wanted == byte) => {
                held.push(byte);
                self.held = Some(held);
                return;
            }
            Some(held) => shown.extend(held),
            None => {}
        }
        shown.push(byte);
        if byte == b'\n' {
            shown.extend(self.explain_fault().unwrap_or_default().bytes());
            return self.line.clear();
        }
        if self.line.len() == 2 * KEPT_BYTES {
            self.line.drain(..KEPT_BYTES);
        }
        self.line.push(byte);
        if self.image.trap_codes.is_some() && self.line.ends_with(TRAP) {
            self.held = Some(vec![]);
        }
    }

    /// A panic's text follows the code, if it was made at run time.
    fn decode_trap(&self, held: &[u8]) -> Option<Vec<u8>> {
        let digits = 2 * self.session.target.pointer_bytes() as usize;
        let (code, detail) = held.strip_prefix(CODE)?.split_at_checked(digits)?;
        let code = u64::from_str_radix(str::from_utf8(code).ok()?, 16).ok()?;
        let (reason, definition, token) = self.image.trap_codes.as_ref()?.decode(code)?;
        let place = match definition {
            "" => String::new(),
            _ => format!(" at {}", shown_place(&self.session.site_record(definition, token))),
        };
        Some([reason.as_bytes(), detail, place.as_bytes()].concat())
    }

    fn explain_fault(&self) -> Option<String> {
        let line = String::from_utf8_lossy(&self.line);
        let rest = line.rsplit_once("fault: ")?.1.split_once(" at pc 0x")?.1;
        let address = u64::from_str_radix(rest.split_once(", address 0x")?.0, 16).ok()?;
        let mut places = self.places_of(address);
        places.dedup();
        (!places.is_empty()).then(|| format!("  {}\n", places.join("\n  or ")))
    }

    /// Instructions that several places share are explained by each of those.
    fn places_of(&self, address: u64) -> Vec<String> {
        let Image { code, lines, .. } = self.image;
        let Some(index) = code.containing(address) else { return vec![] };
        if code.0[index].is_outlined() {
            let calls = code.0.iter().flat_map(|function| &function.calls);
            let callers = calls.filter(|call| call.1 == index);
            return callers.flat_map(|call| self.places_of(call.0)).collect();
        }
        vec![match lines.find(address) {
            Some(place) => format!("at {}", shown_place(place)),
            None => format!("in {}", shown_name(&code.0[index].name)),
        }]
    }
}

pub fn shown_place(SiteRecord { file, line, column }: &SiteRecord) -> String {
    format!("{file}:{line}:{column}")
}

impl Write for Console<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut shown = Vec::with_capacity(bytes.len());
        bytes.iter().for_each(|&byte| self.take(byte, &mut shown));
        self.output.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl Drop for Console<'_> {
    fn drop(&mut self) {
        if let Some(held) = self.held.take() {
            let _closed = self.output.write_all(&held).and_then(|()| self.output.flush());
        }
    }
}
