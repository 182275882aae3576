//! Missing cases, unreachable arms, and patterns that may not fail.

use super::Flow;
use super::coverage::{self, Coverage, MISSING_LIMIT};
use crate::hir::{Arm, ExprId, ExprKind, PatId, PatKind};
use crate::ty::Ty;
use indexmap::IndexMap;
use tine_diagnostic::{Code, Diagnostic, Edit, Fix, Location, Span};

pub(super) fn check(flow: Flow) -> Vec<Diagnostic> {
    let mut checker = Patterns { flow, found: vec![] };
    flow.walk(&mut |id| checker.visit(id));
    checker.found
}

struct Patterns<'a> {
    flow: Flow<'a>,
    found: Vec<Diagnostic>,
}

impl Patterns<'_> {
    fn visit(&mut self, id: ExprId) {
        let body = self.flow.body;
        match &body[id].kind {
            ExprKind::Match { subject, arms } if body[*subject].ty != Ty::never() => {
                let head = body[id].span.to(body[*subject].span);
                let Some(coverage) = self.cover_arms(head, arms) else { return };
                self.unreached(arms.iter().zip(coverage.reached));
                if !coverage.missing.is_empty() {
                    self.missing_cases(id, head, arms, &coverage.missing);
                }
            }
            ExprKind::Catch { handlers, .. } => {
                let mut reached = vec![];
                for handler in handlers {
                    let Some(coverage) = self.cover_arms(body[id].span, &handler.arms) else {
                        return;
                    };
                    reached.extend(handler.arms.iter().zip(coverage.reached));
                }
                self.unreached(reached.into_iter());
            }
            ExprKind::Let { pattern, otherwise: Some(otherwise), .. } => {
                self.should_fail(*pattern, body[*otherwise].span);
            }
            ExprKind::Let { pattern, .. } => self.must_not_fail(
                *pattern,
                "say what happens then, as in `some(v) = e else return`, or use `match`",
            ),
            ExprKind::For { pattern, .. } => self.must_not_fail(
                *pattern,
                "bind a name, and test it in the loop with `is` or `match`",
            ),
            _ => {}
        }
    }

    fn cover(&mut self, at: Span, rows: impl Iterator<Item = (PatId, bool)>) -> Option<Coverage> {
        let coverage = coverage::of(self.flow.program, self.flow.body, rows);
        if coverage.is_none() {
            let message =
                "these patterns combine in too many ways to check that they cover every case";
            let error = self.flow.error(Code::MatchTooComplex, at, message);
            self.found
                .push(error.hint("match on a few parts first, and on the rest inside the arms"));
        }
        coverage
    }

    fn cover_arms(&mut self, at: Span, arms: &[Arm]) -> Option<Coverage> {
        self.cover(at, arms.iter().map(|arm| (arm.pattern, arm.guard.is_some())))
    }

    /// The values that a lone pattern doesn't take, if there are any.
    fn misses(&mut self, pattern: PatId) -> Option<Vec<String>> {
        let written = &self.flow.body[pattern];
        if matches!(written.kind, PatKind::Wild | PatKind::Bind(_)) {
            return None;
        }
        let missing = self.cover(written.span, std::iter::once((pattern, false)))?.missing;
        (!missing.is_empty()).then_some(missing)
    }

    fn should_fail(&mut self, pattern: PatId, otherwise: Span) {
        if self.misses(pattern).is_none() {
            let message = "this `else` never runs, because the pattern can't fail";
            let warning = self.flow.error(Code::UnreachableArm, otherwise, message);
            self.found.push(warning.hint("remove it; for an `Opt`, bind `some(name)`"));
        }
    }

    fn must_not_fail(&mut self, pattern: PatId, hint: &str) {
        if let Some(missing) = self.misses(pattern) {
            let message = format!("this pattern can fail: it doesn't take {}", listed(&missing));
            let span = self.flow.body[pattern].span;
            self.found.push(self.flow.error(Code::PatternMayFail, span, message).hint(hint));
        }
    }

    /// An arm of a `catch` that is listed for several types is reached if it is for any.
    fn unreached<'b>(&mut self, arms: impl Iterator<Item = (&'b Arm, bool)>) {
        let body = self.flow.body;
        let mut by_place = IndexMap::<Span, bool>::new();
        let mut takes_all = None;
        for (arm, reached) in arms {
            let pattern = &body[arm.pattern];
            *by_place.entry(pattern.span).or_default() |= reached;
            if let (PatKind::Bind(local), None) = (&pattern.kind, arm.guard) {
                takes_all.get_or_insert(&body[*local]);
            }
        }
        for (span, _) in by_place.into_iter().filter(|it| !it.1) {
            let message = "this arm is never reached: those before it take all of its values";
            let mut warning = self.flow.error(Code::UnreachableArm, span, message);
            if let Some(local) = takes_all.filter(|local| local.span.start < span.start) {
                let note = format!("`{}` is a new name, so it takes any value", local.name);
                warning = warning.note(note, Some(self.flow.locate(local.span)));
            }
            self.found.push(warning.hint("remove it, or move it above the arm that hides it"));
        }
    }

    fn missing_cases(&mut self, id: ExprId, head: Span, arms: &[Arm], missing: &[String]) {
        let flow = self.flow;
        let message = format!("this `match` has no arm for {}", listed(missing));
        let mut error = flow.error(Code::MissingCase, head, message);
        if arms.iter().any(|arm| arm.guard.is_some()) {
            error =
                error.note("an arm with an `if` doesn't count, since it may not be taken", None);
        }
        if let Some(last) = arms.last() {
            let Location { module, bytes } = flow.locate(flow.body[id].span);
            let before = &flow.program.text(&module)
                [..flow.locate(flow.body[last.pattern].span).bytes.start];
            let line = before.rsplit('\n').next().unwrap_or_default();
            let indent = &line[..line.len() - line.trim_start().len()];
            let arm = |case: &String| format!("\n{indent}| {case} => panic(\"not written yet\")");
            let at = Location { module, bytes: bytes.end..bytes.end };
            let edits = vec![Edit { at, replacement: missing.iter().map(arm).collect() }];
            error = error.fix(Fix { title: "add the missing arms".into(), edits, certain: false });
        }
        self.found
            .push(error.hint("add an arm for each, or end with `| _ =>` to take all the rest"));
    }
}

fn listed(cases: &[String]) -> String {
    let mut shown: Vec<_> = cases.iter().map(|case| format!("`{case}`")).collect();
    match cases {
        [only] if only == "_" => return "every other value (`_`)".to_owned(),
        [_] => return shown.concat(),
        _ if cases.len() >= MISSING_LIMIT => shown[MISSING_LIMIT - 1] = "more".to_owned(),
        _ => {}
    }
    let last = shown.pop().unwrap_or_default();
    format!("{} or {last}", shown.join(", "))
}
