//! `tine fuzz`: each function of a file, on random inputs that its contracts admit.

mod harness;
mod input;
mod sample;
mod spell;

use crate::{Result, Session, Settings, Tier, output};
use harness::{Batch, Harness, Verdict};
use input::{Input, simpler_arguments};
use sample::Sampler;
use serde::Serialize;
use spell::{Speller, Unfit};
use std::path::Path;
use std::time::Duration;
use tine_check::def::{DefId, FunctionKind};
use tine_check::effect;
use tine_check::hir::ExprId;
use tine_check::ty::{FloatTy, IntTy, Ty, TyKind};

const TIME_FOR_A_CASE: Duration = Duration::from_secs(2);
/// How many inputs may be made for each case that is wanted, where `pre` refuses most.
const TRIES_PER_CASE: usize = 20;
/// How many cases are compiled together.
const BATCH: usize = 128;
const SHRINKING_ROUNDS: usize = 200;

pub struct FuzzOptions {
    pub cases: usize,
    pub seed: u64,
    pub edges: bool,
    pub differential: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Passed,
    Trapped,
    Differed,
    Unfinished,
    LeftOut,
}

#[derive(Serialize)]
struct Report {
    function: String,
    outcome: Outcome,
    /// How many admitted inputs were run.
    cases: usize,
    message: Option<String>,
    test: Option<String>,
}

/// What a case showed; `None` if its input wasn't admitted.
type Finding = Option<(Outcome, String)>;

struct Fuzzer<'a> {
    base: &'a Session,
    options: &'a FuzzOptions,
    /// The chosen tier's, and then the interpreter's if they are compared.
    tiers: Vec<Settings>,
}

pub fn fuzz(file: &Path, settings: &Settings, options: &FuzzOptions) -> Result<i32> {
    let base = Session::open(file, settings)?;
    base.check()?;
    let timeout = Some(settings.timeout.unwrap_or(TIME_FOR_A_CASE));
    let mut tiers = vec![Settings { timeout, ..base.settings.clone() }];
    if options.differential {
        tiers.push(Settings { tier: Tier::Interpreter, backend: None, ..tiers[0].clone() });
    }
    let (program, fuzzer) = (&base.program, Fuzzer { base: &base, options, tiers });
    let mut outcomes = vec![];
    for def in program.definitions(&base.sources.entry) {
        if program.is_function(def)
            && program.has_body(def)
            && !program.signature(def).ty.params.is_empty()
        {
            let report = fuzzer.function(def)?;
            let json = || serde_json::to_string(&report).expect("it is plain data") + "\n";
            output::print(if settings.json { json() } else { report.describe() }.as_bytes())?;
            outcomes.push(report.outcome);
        }
    }
    let count = |wanted: &[Outcome]| outcomes.iter().filter(|it| wanted.contains(it)).count();
    let (failed, unfinished) =
        (count(&[Outcome::Trapped, Outcome::Differed]), count(&[Outcome::Unfinished]));
    if !settings.json {
        let (passed, left_out) = (count(&[Outcome::Passed]), count(&[Outcome::LeftOut]));
        output::print(
            format!(
                "{passed} passed, {failed} failed, {unfinished} unfinished, {left_out} left out\n"
            )
            .as_bytes(),
        )?;
    }
    Ok(i32::from(failed > 0))
}

impl Report {
    fn describe(&self) -> String {
        let (name, message) = (&self.function, self.message.as_deref().unwrap_or_default());
        let test = self.test.as_ref().map(|test| format!("\n{test}\n")).unwrap_or_default();
        match self.outcome {
            Outcome::Passed => format!("fuzz {name} ... ok ({} cases)\n", self.cases),
            Outcome::LeftOut => format!("fuzz {name} ... left out: {message}\n"),
            Outcome::Unfinished => format!("fuzz {name} ... unfinished: {message}\n{test}"),
            Outcome::Trapped | Outcome::Differed => {
                format!("fuzz {name} ... FAILED: {message}\n{test}")
            }
        }
    }
}

impl Fuzzer<'_> {
    fn function(&self, def: DefId) -> Result<Report> {
        let program = &self.base.program;
        // A path is the module, then for a method its type and perhaps a trait, then the name.
        let path: Vec<&str> =
            program.path(def)[program.module_of(def).len() + 1..].split('.').collect();
        let name = if path.len() > 1 {
            format!("{}.{}", path[0], program.name(def))
        } else {
            path[0].into()
        };
        let signature = program.signature(def);
        let effects: Vec<_> = effect::names(signature.ty.effects.plain & !effect::DIV).collect();
        let mut why = match signature.kind {
            FunctionKind::Kernel => Some("it is a kernel".to_owned()),
            _ => (!effects.is_empty()).then(|| format!("it performs `{}`", effects.join("`, `"))),
        };
        // A generic function is tried at the first of these that meets its bounds.
        let text = TyKind::Named(program.lang().str, vec![]);
        for stand_in in [TyKind::Int(IntTy::I64), TyKind::Float(FloatTy::F64), text].map(Ty::new) {
            if why.is_none() {
                match self.instance(def, &name, stand_in)? {
                    Ok(Some(report)) => return Ok(report),
                    Ok(None) => {}
                    Err(unfit) => why = Some(unfit),
                }
            }
        }
        let why = why
            .unwrap_or_else(|| "its inputs can't be written in this file, or meet no bound".into());
        Ok(Report {
            function: name,
            outcome: Outcome::LeftOut,
            cases: 0,
            message: Some(why),
            test: None,
        })
    }

    /// `None` if its cases don't check with this type for its generics.
    fn instance(
        &self,
        def: DefId,
        name: &str,
        stand_in: Ty,
    ) -> Result<std::result::Result<Option<Report>, Unfit>> {
        let program = &self.base.program;
        let ty = program.signature(def).ty.map(&mut |ty| instantiated(ty, stand_in));
        let mut speller = Speller::new(program);
        let mut harness = match Harness::new(&mut speller, def, name, &ty) {
            Ok(harness) => harness,
            Err(unfit) => return Ok(Err(unfit)),
        };
        let mut sampler = Sampler {
            speller: &mut speller,
            rng: fastrand::Rng::with_seed(self.options.seed),
            edges: self.options.edges,
            pointer_bits: program.target().pointer_bits,
            constant: &|def| program.integer_constant(def),
            mentioned: vec![],
            earlier: vec![],
            parts: 0,
        };
        for body in program.body(def).iter() {
            sampler.mentioned = (0..body.exprs.len() as u32)
                .filter_map(|id| sampler.number_in(body, ExprId(id)))
                .collect();
        }
        let mut report = Report {
            function: name.into(),
            outcome: Outcome::Passed,
            cases: 0,
            message: None,
            test: None,
        };
        let (wanted, mut tried) = (self.options.cases, 0);
        while report.cases < wanted && tried < wanted.saturating_mul(TRIES_PER_CASE) {
            let case = |_| {
                (sampler.earlier, sampler.parts) = (vec![], 0);
                ty.params.iter().map(|param| sampler.sample(param.ty, 0)).collect()
            };
            let cases: Vec<Vec<Input>> = match (0..BATCH.min(wanted)).map(case).collect() {
                Ok(cases) => cases,
                Err(unfit) => return Ok(Err(unfit)),
            };
            tried += cases.len();
            harness.note_imports(sampler.speller);
            let Some(batches) = self.build(&harness, &cases)? else { return Ok(Ok(None)) };
            for (index, case) in cases.into_iter().enumerate() {
                let Some(finding) = judge(&batches, index)? else { continue };
                report.cases += 1;
                if finding.0 != Outcome::Passed {
                    let (case, (outcome, message)) = self.shrink(&harness, case, finding)?;
                    return Ok(Ok(Some(Report {
                        outcome,
                        message: Some(message),
                        test: Some(harness.as_test(&case)),
                        ..report
                    })));
                }
                if report.cases == wanted {
                    break;
                }
            }
        }
        Ok(if report.cases == 0 {
            Err(format!("none of {tried} inputs met its `pre` and refinements"))
        } else {
            Ok(Some(report))
        })
    }

    fn build(&self, harness: &Harness, cases: &[Vec<Input>]) -> Result<Option<Vec<Batch>>> {
        self.tiers.iter().map(|settings| harness.build(self.base, settings, cases)).collect()
    }

    /// An endless case is left as it is, because each try would cost the whole time limit.
    fn shrink(
        &self,
        harness: &Harness,
        mut case: Vec<Input>,
        mut found: (Outcome, String),
    ) -> Result<(Vec<Input>, (Outcome, String))> {
        let place = |message: &str| message.rsplit(" at ").next().map(str::to_owned);
        let rounds = if found.0 == Outcome::Unfinished { 0 } else { SHRINKING_ROUNDS };
        'rounds: for _ in 0..rounds {
            for candidates in simpler_arguments(&case).chunks(BATCH) {
                let Some(batches) = self.build(harness, candidates)? else { continue };
                for (index, candidate) in candidates.iter().enumerate() {
                    match judge(&batches, index)? {
                        Some((Outcome::Unfinished, _)) => break 'rounds,
                        Some(new)
                            if new.0 == found.0
                                && (new.0 == Outcome::Differed
                                    || place(&new.1) == place(&found.1)) =>
                        {
                            (case, found) = (candidate.clone(), new);
                            continue 'rounds;
                        }
                        _ => {}
                    }
                }
            }
            break;
        }
        Ok((case, found))
    }
}

fn judge(batches: &[Batch], case: usize) -> Result<Finding> {
    let verdict = batches[0].run(case)?;
    // The interpreter is slower, so its running out of time says nothing.
    let reference = batches
        .get(1)
        .filter(|_| verdict != Verdict::Unfinished)
        .map(|it| it.run(case))
        .transpose()?;
    let shown = |verdict: &Verdict| match verdict {
        Verdict::Passed(text) | Verdict::Trapped(text) => format!("`{text}`"),
        _ => "no result".into(),
    };
    Ok(match (verdict, reference) {
        (verdict, Some(reference)) if reference != Verdict::Unfinished && reference != verdict => {
            Some((
                Outcome::Differed,
                format!(
                    "native code gives {}, and the interpreter {}",
                    shown(&verdict),
                    shown(&reference)
                ),
            ))
        }
        (Verdict::Rejected, _) => None,
        (Verdict::Passed(_), _) => Some((Outcome::Passed, String::new())),
        (Verdict::Trapped(line), _) => Some((Outcome::Trapped, line)),
        (Verdict::Unfinished, _) => {
            Some((Outcome::Unfinished, "this input was cut off at the time limit".into()))
        }
    })
}

/// With `stand_in` for each type parameter, and 3 for each array's length that is a parameter.
fn instantiated(ty: Ty, stand_in: Ty) -> Ty {
    match ty.kind() {
        TyKind::Param(_) => stand_in,
        TyKind::Array(element, len) if matches!(len.kind(), TyKind::Param(_)) => {
            Ty::new(TyKind::Array(instantiated(*element, stand_in), Ty::new(TyKind::Const(3))))
        }
        _ => ty.map_children(&mut |inner| instantiated(inner, stand_in)),
    }
}
