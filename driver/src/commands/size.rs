//! `tine size`.

use crate::image::{Item, Stack, Unbounded, Usage, shown_name};
use crate::{Error, Result, Session, Settings, output};
use serde_json::{Value, json};
use std::fmt::Write;
use std::path::Path;
use tine_lower::Roots;
use tine_targets::Board;

/// Shows the figures even where the stack can't fit, and then fails as a build would.
pub fn size(file: &Path, settings: &Settings) -> Result<()> {
    let session = Session::open(file, settings)?;
    let Some(board) = &session.target.board else {
        return Err(Error::Usage("`tine size` needs a board as `--target`".into()));
    };
    session.check()?;
    let program = session.prepare(session.lower_program(&Roots::Main)?, &mut |_, _| {})?;
    let image = session.link_image(&program, session.machine_code(&program)?)?;
    session.finish();
    let report = Report { board, usage: Usage::of(&image.elf, board)?, stack: &image.stack };
    let text = if settings.json { format!("{}\n", report.json()) } else { report.text() };
    output::print(text.as_bytes())?;
    session.require_room(&image.stack, &program.module)
}

struct Report<'a> {
    board: &'a Board,
    usage: Usage,
    stack: &'a Stack,
}

impl Report<'_> {
    fn room(&self, region: &str) -> Option<u64> {
        self.board.region(region).map(|region| region.size)
    }

    /// A function's own frame, and the most that a call of it takes.
    fn frame_of(&self, item: &Item) -> Option<(u64, Option<u64>)> {
        self.stack.functions.get(item.symbol.as_ref()?).copied()
    }

    /// What each is, and its functions with their frames.
    fn chains(&self) -> impl Iterator<Item = (&'static str, &[(String, u64)])> {
        let Stack { main, other_cores, interrupts, .. } = self.stack;
        let threads = [("main", main)].into_iter().chain(other_cores.iter().map(|it| ("core", it)));
        threads
            .chain(interrupts.iter().map(|it| ("interrupt", it)))
            .map(|(kind, it)| (kind, &*it.0))
    }

    fn json(&self) -> Value {
        let item = |item: &Item| {
            let mut value = json!({"name": item.name, "flash": item.flash, "ram": item.ram});
            if let Some((frame, most)) = self.frame_of(item) {
                (value["frame"], value["stack"]) = (json!(frame), json!(most));
            }
            value
        };
        let frame =
            |(name, bytes): &(String, u64)| json!({"name": shown_name(name), "frame": bytes});
        let chain = |(kind, frames): (_, &[_])| json!({"kind": kind, "frames": Vec::from_iter(frames.iter().map(frame))});
        json!({
            "flash": {"used": self.usage.flash, "size": self.room("flash")},
            "ram": {"used": self.usage.ram, "size": self.room("ram")},
            "stack": {
                "used": self.stack.worst_case(),
                "size": self.stack.available,
                "unbounded": self.stack.unbounded,
                "chains": Vec::from_iter(self.chains().map(chain)),
            },
            "items": Vec::from_iter(self.usage.items.iter().map(item)),
        })
    }

    fn text(&self) -> String {
        let mut text = format!("{:>9} {:>9} {:>9} {:>9}  name\n", "flash", "RAM", "frame", "stack");
        let cell = |bytes: u64| if bytes == 0 { String::new() } else { bytes.to_string() };
        for item in &self.usage.items {
            let (frame, most) =
                self.frame_of(item).map_or_else(Default::default, |(frame, most)| {
                    (frame.to_string(), most.map_or("unbounded".into(), |most| most.to_string()))
                });
            let (flash, ram, name) = (cell(item.flash), cell(item.ram), &item.name);
            _ = writeln!(text, "{flash:>9} {ram:>9} {frame:>9} {most:>9}  {name}");
        }

        text.push('\n');
        for (title, region, used) in
            [("flash", "flash", self.usage.flash), ("RAM", "ram", self.usage.ram)]
        {
            if let Some(room) = self.room(region) {
                _ = writeln!(text, "{title}: {used} of {room} bytes");
            }
        }
        let (known, available) = (self.stack.known_bytes(), self.stack.available);
        _ = match self.stack.worst_case() {
            Some(_) => writeln!(text, "stack: at most {known} of {available} bytes"),
            None => writeln!(text, "stack: unbounded; the rest takes {known} of {available} bytes"),
        };
        for cause in &self.stack.unbounded {
            _ = writeln!(text, "  {}", describe(cause));
        }
        for (kind, frames) in self.chains() {
            let shown = |(name, bytes): &(String, u64)| format!("{} {bytes}", shown_name(name));
            _ = writeln!(
                text,
                "  {kind}: {}",
                Vec::from_iter(frames.iter().map(shown)).join(" > ")
            );
        }
        text
    }
}

fn describe(cause: &Unbounded) -> String {
    let (what, at) = match cause {
        Unbounded::Recursion { functions, at } => {
            let round: Vec<_> =
                functions.iter().chain(functions.first()).map(String::as_str).collect();
            (format!("recursion: {}", round.join(" > ")), at)
        }
        Unbounded::IndirectCall { function, at } => (format!("an indirect call in {function}"), at),
        Unbounded::Undeclared { function, at } => (format!("no `@stack` on {function}"), at),
    };
    at.as_ref().map_or(what.clone(), |at| format!("{what}, at {at}"))
}
