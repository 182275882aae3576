//! `tine explain-opt`.

mod source;
mod wording;

use crate::text::Lines;
use crate::{Result, Session, Settings, output};
use rustc_hash::FxHashMap;
use source::Source;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use tine_lower::Roots;
use tine_opt::{Event, Explanation, Remark};
use wording::{Outcome, Wording};

/// What is said of one place, and the functions in whose code it is so.
struct Entry<'a> {
    outcome: Outcome,
    text: String,
    functions: Vec<&'a str>,
}

/// Explains an optimised build. With `all`, that of the modules that the file uses too.
pub fn explain_opt(file: &Path, settings: &Settings, all: bool) -> Result<()> {
    let session = Session::open(file, settings)?;
    session.check()?;
    let (program, entry) = (&session.program, session.sources.entry.as_str());
    let mut own = tine_lower::every_root(program);
    own.retain(|&def| program.is_function(def) && program.module_of(def) == entry);
    let (module, roots) = if own.iter().any(|&def| program.name(def) == "main") {
        (session.lower_program(&Roots::Main)?, vec![])
    } else {
        let lowered = session.lower(&Roots::Functions(own), false)?;
        let name = |&(_, id): &(_, tine_ir::FuncId)| lowered.module.functions[id].name.clone();
        let roots = lowered.roots.iter().map(name).collect();
        (lowered.module, roots)
    };
    let options = session.pass_options(&module, session.request().level, session.backend());
    let source = Source { program, definitions: module.definitions.iter().cloned().collect() };
    let roots: Vec<_> = roots.iter().map(String::as_str).collect();
    let explanation = tine_opt::explain(module, &roots, &options);
    let text = report(&session, &source, &explanation, |module| all || module == entry);
    session.finish();
    output::print(text.as_bytes())
}

fn report(
    session: &Session,
    source: &Source,
    explanation: &Explanation,
    is_wanted: impl Fn(&str) -> bool,
) -> String {
    let wording = Wording { source, checks: &explanation.checks };
    // By module, the user's first, then by offset and check.
    let mut places = BTreeMap::<_, Vec<Entry>>::new();
    for remark @ Remark { function, site, check, event } in &explanation.remarks {
        let Some(at) = source.locate(*site).filter(|at| is_wanted(&at.module)) else { continue };
        // A choice that the library makes for a constant is no news.
        if *event == Event::BranchDecided && !source.is_branch(*site) {
            continue;
        }
        // Start-up's call of `main` has its site too.
        if matches!(event, Event::Inlined { callee, .. } if callee == site) {
            continue;
        }
        let Some((outcome, text)) = wording.describe(remark) else { continue };
        let key = (at.module != session.sources.entry, at.module, at.bytes.start, *check);
        let entries = places.entry(key).or_default();
        let index = entries.iter().position(|it| it.text == text).unwrap_or_else(|| {
            entries.push(Entry { outcome, text, functions: vec![] });
            entries.len() - 1
        });
        let name = source.name(*function).filter(|name| !entries[index].functions.contains(name));
        entries[index].functions.extend(name);
    }

    let (mut text, mut counts) = (String::new(), BTreeMap::<Outcome, usize>::new());
    let (mut lines, mut shown, mut said) = (FxHashMap::default(), None, vec![]);
    for ((_, module, offset, check), entries) in &places {
        let contents = source.program.text(module);
        let lines: &Lines = lines.entry(module).or_insert_with(|| Lines::new(contents));
        let line = lines.position(contents, *offset).line;
        if shown.replace((module, line)) != Some((module, line)) {
            let written = contents[lines.start(line).unwrap_or(0)..].lines().next().unwrap_or("");
            let path = session.sources.shown_path(module);
            _ = writeln!(text, "{path}:{line}: {}", written.trim());
            said.clear();
        }
        for Entry { outcome, text: reason, functions } in entries {
            // Where copies of one check fare differently, say which is which.
            let place = match check.is_some() && entries.len() > 1 {
                true => format!(" (in `{}`)", functions.join("`, `")),
                false => String::new(),
            };
            let row = format!("  {:<8} {reason}{place}\n", outcome.word());
            if !said.contains(&row) {
                *counts.entry(*outcome).or_default() += 1;
                text.push_str(&row);
                said.push(row);
            }
        }
    }
    let count = |outcome| counts.get(&outcome).copied().unwrap_or(0);
    let in_loops = count(Outcome::KeptInLoop);
    _ = writeln!(
        text,
        "checks: {} removed, {} hoisted, {} kept ({in_loops} in loops)",
        count(Outcome::Removed),
        count(Outcome::Hoisted),
        count(Outcome::Kept) + in_loops,
    );
    text
}
