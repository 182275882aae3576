//! A function's cases as `test` definitions, added to the end of its file and run as any are.

use super::input::Input;
use super::spell::{Speller, Unfit};
use crate::process::Ending;
use crate::sources::Sources;
use crate::{Result, Session, Settings};
use std::sync::Arc;
use tine_check::def::DefId;
use tine_check::ty::{FnTy, Ty, TyKind};
use tine_lower::Roots;

/// Printed once a case has passed its function's refinements and `pre`.
const ADMITTED: &str = "admitted\n";
const CASE_PREFIX: &str = "case_for_fuzz";

pub struct Harness {
    name: String,
    imports: String,
    /// How each argument's binding starts.
    bindings: Vec<String>,
    pre: Vec<String>,
    /// The call alone, as a user would write it, and with all that it gives printed.
    call: String,
    printing_call: String,
    printers: String,
}

#[derive(Clone, PartialEq)]
pub enum Verdict {
    Rejected,
    /// With what it printed.
    Passed(String),
    /// With the trap's line.
    Trapped(String),
    Unfinished,
}

impl Harness {
    /// `ty` is the function's, with no generics left.
    pub fn new(
        speller: &mut Speller,
        def: DefId,
        name: &str,
        ty: &FnTy,
    ) -> std::result::Result<Harness, Unfit> {
        let program = speller.program;
        let names: Vec<String> =
            program.signature(def).param_names.iter().map(|it| without_self(it)).collect();
        let (mut bindings, mut args, mut printed) = (vec![], vec![], vec![]);
        for (name, param) in names.iter().zip(&ty.params) {
            let changes =
                param.by_mut_ref || matches!(param.ty.kind(), TyKind::Slice { mutable: true, .. });
            bindings.push(format!(
                "{}{name}: {} = ",
                if changes { "var " } else { "" },
                speller.ty(param.ty)?
            ));
            args.push(format!("{}{name}", if changes { "&mut " } else { "" }));
            printed.extend(changes.then(|| speller.print(param.ty, name)).transpose()?);
        }
        let call = match program.signature(def).param_names.first() {
            Some(first) if first == "self" => {
                format!("{}.{}({})", names[0], program.name(def), args[1..].join(", "))
            }
            _ => format!("{name}({})", args.join(", ")),
        };
        let (plain, printing) = match ty.result.kind() {
            TyKind::Seq(item) => (
                format!("_ = {call}.count"),
                format!("{call}.for_each(item => {})", speller.print(*item, "item")?),
            ),
            _ if ty.result == Ty::unit() => (call.clone(), call),
            TyKind::Never => return Err("it never returns".into()),
            _ => (format!("_ = {call}"), speller.print(ty.result, &call)?),
        };
        let caught = |call: String, arm: &str| {
            if ty.effects.fails.is_empty() { call } else { format!("catch {call}\n  | {arm}") }
        };
        let handler = match ty.effects.fails[..] {
            [error] => format!("error => {}", speller.print(error, "error")?),
            _ => "_ => print(\"failed\")".into(),
        };
        printed.insert(0, caught(printing, &handler));
        let pre = program
            .body(def)
            .iter()
            .flat_map(|body| &body.pre)
            .map(|it| without_self(&it.text))
            .collect();
        Ok(Harness {
            name: name.replace('.', "_").to_lowercase(),
            imports: String::new(),
            bindings,
            pre,
            call: caught(plain, "_ => ()"),
            printing_call: printed.join("\n"),
            printers: std::mem::take(&mut speller.printers),
        })
    }

    /// Takes in the modules that the inputs so far have named.
    pub fn note_imports(&mut self, speller: &Speller) {
        self.imports = speller.imports.iter().cloned().collect();
    }

    fn test(&self, name: &str, args: &[Input], rest: &[String]) -> String {
        let bindings =
            self.bindings.iter().zip(args).map(|(binding, arg)| format!("{binding}{arg}"));
        let lines: Vec<String> = bindings.chain(rest.iter().cloned()).collect();
        format!("test {name} = do\n  {}\n", lines.join("\n").replace('\n', "\n  "))
    }

    /// For the user to paste.
    pub fn as_test(&self, args: &[Input]) -> String {
        self.imports.clone()
            + &self.test(&format!("fuzzed_{}", self.name), args, std::slice::from_ref(&self.call))
    }

    /// `None` if the cases don't check.
    pub fn build(
        &self,
        base: &Session,
        settings: &Settings,
        cases: &[Vec<Input>],
    ) -> Result<Option<Batch>> {
        let mut rest: Vec<String> =
            self.pre.iter().map(|pre| format!("if not ({pre}) then return")).collect();
        rest.extend([format!("print({ADMITTED:?})"), self.printing_call.clone()]);
        let mut text = format!(
            "{}\n{}{}",
            base.program.text(&base.sources.entry),
            self.imports,
            self.printers
        );
        text.extend(
            cases
                .iter()
                .enumerate()
                .map(|(index, args)| self.test(&format!("{CASE_PREFIX}{index}"), args, &rest)),
        );
        let sources = Sources::with_text(base.sources.entry_path(), text.into(), &base.target);
        let session = Arc::new(Session::load(sources, base.target.clone(), settings, &[]));
        if session.program.check_all().iter().any(|it| it.is_error()) {
            return Ok(None);
        }
        let tests = (0..)
            .zip(session.program.tests())
            .filter(|(_, (name, _))| name.starts_with(CASE_PREFIX));
        let tests = tests.map(|(index, _)| index).collect();
        let program = session.runnable(&Roots::Tests)?;
        session.finish();
        Ok(Some(Batch { session, program, tests }))
    }
}

pub struct Batch {
    session: Arc<Session>,
    program: crate::launch::Runnable,
    tests: Vec<u32>,
}

impl Batch {
    pub fn run(&self, case: usize) -> Result<Verdict> {
        let (ending, printed) = self.program.run_test(&self.session, self.tests[case])?;
        let printed = String::from_utf8_lossy(&printed);
        Ok(match (ending, printed.strip_prefix(ADMITTED)) {
            (Ending::TimedOut, _) => Verdict::Unfinished,
            (_, None) => Verdict::Rejected,
            (Ending::Status(0), Some(printed)) => Verdict::Passed(printed.into()),
            (Ending::Signal(signal), _) => Verdict::Trapped(format!("ended by signal {signal}")),
            (_, Some(printed)) => {
                Verdict::Trapped(printed[printed.rfind("trap: ").unwrap_or(0)..].trim_end().into())
            }
        })
    }
}

/// `self` can't name a local.
fn without_self(text: &str) -> String {
    let words = text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_');
    let renamed = |word: &str| match word.strip_prefix("self") {
        Some(rest) if !rest.starts_with(|it: char| it.is_alphanumeric() || it == '_') => {
            format!("receiver{rest}")
        }
        _ => word.into(),
    };
    words.map(renamed).collect()
}
