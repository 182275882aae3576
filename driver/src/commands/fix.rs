//! `tine check --fix`.

use crate::{Error, Result, Session, output, report};
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use tine_diagnostic::{Diagnostic, Edit};

/// Fixes that undid each other would go on for ever.
const MOST_ROUNDS: usize = 100;

/// Applies certain fixes in memory until none is left, and then writes each changed file once.
pub fn fix(mut session: Session) -> Result<Session> {
    let mut applied: BTreeMap<String, usize> = BTreeMap::new();
    for _ in 0..MOST_ROUNDS {
        let diagnostics = session.diagnose();
        let mut texts: Vec<(String, Arc<str>)> = vec![];
        for (module, edits) in choose(&session, &diagnostics) {
            let old = session.program.text(module);
            let new = apply(old, &edits);
            if new != old {
                *applied.entry(module.into()).or_default() += edits.len();
                texts.push((module.into(), new.into()));
            }
        }
        if texts.is_empty() {
            break;
        }
        let Session { mut sources, target, settings, .. } = session;
        sources.held.extend(texts);
        session = Session::load(sources, target, &settings, &[]);
    }
    for (module, count) in applied {
        let path = session.sources.file(&module).expect("only a user's file is fixed");
        let failed = |error| Error::io(format!("write `{}`", path.display()), &error);
        let permissions = std::fs::metadata(&path).map_err(failed)?.permissions();
        if permissions.readonly() {
            return Err(Error::Failed(format!("can't fix `{}`: it is read-only", path.display())));
        }
        output::replace(&path, session.sources.held[&module].as_bytes(), permissions.mode())
            .map_err(failed)?;
        std::fs::set_permissions(&path, permissions).map_err(failed)?;
        if !session.settings.json {
            report::say(&format!(
                "fixed {} ({count} edit{})",
                path.display(),
                if count == 1 { "" } else { "s" }
            ));
        }
    }
    Ok(session)
}

/// The edits of as many certain fixes as don't touch each other, by module and in order.
fn choose<'a>(
    session: &Session,
    diagnostics: &'a [Diagnostic],
) -> BTreeMap<&'a str, Vec<&'a Edit>> {
    let mut chosen: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    for fix in diagnostics.iter().filter_map(|it| it.fixes.iter().find(|fix| fix.certain)) {
        let is_free = |edit: &Edit| {
            let apart = |other: &&Edit| {
                other.at.bytes.end < edit.at.bytes.start || edit.at.bytes.end < other.at.bytes.start
            };
            session.sources.file(&edit.at.module).is_some()
                && chosen.get(edit.at.module.as_str()).is_none_or(|others| others.iter().all(apart))
        };
        if fix.edits.iter().all(is_free) {
            fix.edits.iter().for_each(|edit| chosen.entry(&edit.at.module).or_default().push(edit));
        }
    }
    chosen
        .values_mut()
        .for_each(|edits| edits.sort_by_key(|edit| (edit.at.bytes.start, edit.at.bytes.end)));
    chosen
}

/// New lines end as the file's first line does.
fn apply(text: &str, edits: &[&Edit]) -> String {
    let crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let (mut result, mut done) =
        (String::new(), text.len() - text.trim_start_matches('\u{feff}').len());
    result.push_str(&text[..done]);
    for edit in edits {
        result.push_str(&text[done..edit.at.bytes.start.max(done)]);
        let replacement = edit.replacement.replace("\r\n", "\n");
        result.push_str(&if crlf { replacement.replace('\n', "\r\n") } else { replacement });
        done = done.max(edit.at.bytes.end);
    }
    result + &text[done..]
}
