//! Patterns: first tested, then bound.

use super::env::Env;
use super::scope::Target;
use super::{Flow, Val, Where, Writer};
use crate::repr::{Class, slot};
use crate::sum::{Sum, Tagging};
use crate::usage;
use rustc_hash::FxHashSet;
use tine_check::hir::{Arm, LocalKind, PatId, PatKind};
use tine_check::ty::Ty;
use tine_ir::{Comparison, Place, Type, Value};

/// The widest range that a `switch` lists value by value.
const SWITCH_RANGE_LIMIT: i128 = 64;

impl<'p> Writer<'_, 'p> {
    fn pattern_ty(&mut self, env: &Env<'p>, pattern: PatId) -> Ty {
        self.lowerer.concrete(env.body()[pattern].ty, &env.frame.args)
    }

    /// A sum's tag; for one that stores none, its variant's position.
    pub(super) fn tag(&mut self, subject: &Val<'p>, sum: &Sum) -> Value {
        let (full, telling, empty) = match sum.tagging {
            Tagging::Bare(_) => return self.scalar(subject),
            Tagging::Tagged(_) => return self.load(&subject.place().field(slot::TAG)),
            Tagging::Nullable(full) => (full, subject.place().field(slot::CELL), 0),
            Tagging::Callback(full) => (full, subject.place().field(slot::CELL).field(0), 0),
            Tagging::Niche(full) => {
                let niche = sum.niche.as_ref().expect("it has one");
                (full, niche.place(subject.place()), niche.unused.start)
            }
        };
        let (telling, how) =
            (self.load(&telling), if full == 1 { Comparison::Ne } else { Comparison::Eq });
        let is_second = self.b.compare_with(how, telling, empty.into());
        self.b.convert(is_second, Type::U8)
    }

    /// States that an enum lies between its least and its greatest variant.
    pub(super) fn assume_tag(&mut self, tag: Value, ty: Ty) {
        let Some(sum) = self.lowerer.sum(ty) else { return };
        let tags = || sum.variants.iter().map(|variant| variant.tag);
        let Some(ends) = tags().min().zip(tags().max()) else { return };
        self.within(tag, ends).into_iter().for_each(|holds| self.assume(holds));
    }

    /// The fields that a pattern names, which has matched this far.
    fn parts(
        &mut self,
        env: &Env<'p>,
        pattern: PatId,
        subject: &Val<'p>,
        wanted: &[(u32, PatId)],
        to_change: bool,
    ) -> Vec<Val<'p>> {
        let PatKind::Destructure { variant, .. } = env.body()[pattern].kind else {
            unreachable!("it has no parts")
        };
        let ty = self.pattern_ty(env, pattern);
        if wanted.is_empty() {
            return vec![];
        }
        let Some(sum) = self.lowerer.sum(ty) else {
            let at = env.frame.caller.unwrap_or(Where::Fixed(
                self.lowerer.site(env.frame.def, env.body()[pattern].span),
            ));
            let field = |&(index, inner): &(u32, PatId)| {
                let (val, inner) =
                    (self.field(subject, ty, index, at), self.pattern_ty(env, inner));
                let is_unaligned = self.lowerer.is_packed(ty)
                    && self.lowerer.repr(inner).class == Class::Aggregate;
                if is_unaligned { Val::Place(self.duplicate(&val, inner)) } else { val }
            };
            return wanted.iter().map(field).collect();
        };
        let mut payload = sum.stored(subject.place(), variant);
        if sum.variants[variant as usize].boxed {
            let content = self.lowerer.content(&sum, variant);
            if to_change {
                self.unshare_cell(&payload, content);
            }
            let cell = self.load(&payload);
            payload = self.cell_at(cell, content).field(slot::PAYLOAD);
        }
        wanted.iter().map(|&(index, _)| Val::Place(payload.field(index))).collect()
    }

    /// Goes on only if the subject matches.
    pub(super) fn test(
        &mut self,
        env: &Env<'p>,
        pattern: PatId,
        subject: &Val<'p>,
        failed: Target,
    ) -> Flow {
        match &env.body()[pattern].kind {
            PatKind::Wild | PatKind::Bind(_) => Ok(()),
            PatKind::Bool(wanted) => {
                let truth = self.scalar(subject);
                self.require(truth, *wanted, failed)
            }
            PatKind::Range(low, high) => {
                let value = self.scalar(subject);
                let conditions = self.within(value, (*low, *high));
                conditions.into_iter().try_for_each(|holds| self.require(holds, true, failed))
            }
            PatKind::Test { subject: name, test, .. } => self.scoped(|this| {
                this.bind_local(env, *name, subject.clone(), false);
                this.condition(env, *test, failed)
            }),
            PatKind::Destructure { variant, fields } => {
                let ty = self.pattern_ty(env, pattern);
                if let Some(sum) = self.lowerer.sum(ty).filter(|sum| sum.variants.len() > 1) {
                    let tag = self.tag(subject, &sum);
                    let is_variant =
                        self.compare_with(Comparison::Eq, tag, sum.variants[*variant as usize].tag);
                    self.require(is_variant, true, failed)?;
                }
                let tested: Vec<_> =
                    fields.iter().copied().filter(|it| !always_matches(env, it.1)).collect();
                let parts = self.parts(env, pattern, subject, &tested, false);
                tested
                    .iter()
                    .zip(&parts)
                    .try_for_each(|(&(_, inner), part)| self.test(env, inner, part, failed))
            }
            PatKind::Or(choices) => self.labelled(|this, matched| {
                for &choice in choices {
                    this.labelled(|this, next| {
                        this.test(env, choice, subject, next)?;
                        this.jump(matched)
                    })?;
                }
                this.jump(failed)
            }),
        }
    }

    /// Makes the bindings of a pattern that has matched: copies, or other names for the subject's
    /// parts, if it will outlast them unchanged.
    pub(super) fn bind(
        &mut self,
        env: &Env<'p>,
        pattern: PatId,
        subject: &Val<'p>,
        copy: bool,
    ) -> Flow {
        let body = env.body();
        match &body[pattern].kind {
            PatKind::Bind(local) => self.bind_local(env, *local, subject.clone(), copy),
            _ if let Val::Offered { place, holds } = subject
                && env.frame.usage.keeps_parts(body, pattern) =>
            {
                self.take_apart(env, pattern, place, holds);
            }
            PatKind::Destructure { fields, .. } => {
                let to_change = usage::bound_by(body, pattern)
                    .iter()
                    .any(|&it| body[it].kind == LocalKind::MutRef);
                let binding: Vec<_> = fields
                    .iter()
                    .copied()
                    .filter(|it| !usage::bound_by(body, it.1).is_empty())
                    .collect();
                for (&(_, inner), part) in
                    binding.iter().zip(self.parts(env, pattern, subject, &binding, to_change))
                {
                    self.bind(env, inner, &part, copy)?;
                }
            }
            PatKind::Or(choices) => {
                self.bind_choice(env, usage::bound_by(body, pattern), choices, subject)?
            }
            PatKind::Wild | PatKind::Bool(_) | PatKind::Range(..) | PatKind::Test { .. } => {}
        }
        Ok(())
    }

    /// The alternatives find their bindings in different places, so each leaves them in the same slots.
    fn bind_choice(
        &mut self,
        env: &Env<'p>,
        locals: Vec<tine_check::hir::LocalId>,
        choices: &[PatId],
        subject: &Val<'p>,
    ) -> Flow {
        if locals.is_empty() {
            return Ok(());
        }
        let body = env.body();
        let mut slots = vec![];
        for local in locals {
            let ty = self.lowerer.concrete(body[local].ty, &env.frame.args);
            let by_address = body[local].kind == LocalKind::MutRef;
            let stored =
                if by_address { self.lowerer.reference_to(ty) } else { self.lowerer.repr(ty).ir };
            slots.push((local, ty, by_address, Place::local(self.b.local(stored))));
        }
        self.labelled(|this, bound| {
            for &choice in choices {
                this.labelled(|this, next| {
                    let env = env.nested();
                    this.test(&env, choice, subject, next)?;
                    this.bind(&env, choice, subject, false)?;
                    for (local, ty, by_address, slot) in &slots {
                        let val = env.binding(*local).val;
                        if *by_address {
                            let address = this.address(val.place());
                            this.store(slot, address);
                        } else {
                            this.copy_to(slot, &val, *ty);
                        }
                    }
                    this.jump(bound)
                })?;
            }
            this.diverge()
        })?;
        for (local, ty, by_address, slot) in slots {
            match self.lowerer.repr(ty).class {
                _ if by_address => env.bind(local, Val::Place(Place::behind(self.load(&slot)))),
                Class::Slice => env.bind(local, self.read(slot, ty)),
                _ => {
                    self.bind_owner(env, local, slot);
                    continue;
                }
            }
            self.show_variable(env, local);
        }
        Ok(())
    }

    /// If one look at an integer or a tag chooses the arm: that value, and each arm's keys, with
    /// `None` for a last arm that takes all the rest.
    pub(super) fn switch_keys(
        &mut self,
        env: &Env<'p>,
        subject: &Val<'p>,
        arms: &[Arm],
    ) -> Option<(Value, Vec<Option<Vec<u64>>>)> {
        let ty = self.pattern_ty(env, arms.first()?.pattern);
        let sum = self.lowerer.sum(ty);
        let key_type = match sum.as_ref().map(|sum| sum.tagging) {
            Some(Tagging::Bare(tag) | Tagging::Tagged(tag)) => tag,
            None if self.bit_fields(ty).is_empty() => {
                Some(self.lowerer.repr(ty).ir).filter(|ir| ir.as_int().is_some())?
            }
            _ => return None,
        };
        if arms.len() < 3 || arms.iter().any(|arm| arm.guard.is_some()) {
            return None;
        }
        let mut seen = FxHashSet::default();
        let mut all_keys = vec![];
        for (index, arm) in arms.iter().enumerate() {
            if index + 1 == arms.len() && always_matches(env, arm.pattern) {
                // With every tag listed, a jump table needs no test of its range. An enum may have
                // come from C with some other value, which this arm must catch.
                let listed = sum.iter().filter(|it| {
                    !matches!(it.tagging, Tagging::Bare(_))
                        && it.variants.len() as i128 <= SWITCH_RANGE_LIMIT
                });
                let rest =
                    listed.flat_map(|sum| &sum.variants).filter(|it| !seen.contains(&it.tag));
                let rest: Vec<_> = rest.map(|variant| key_type.encode(variant.tag)).collect();
                all_keys.push(Some(rest).filter(|rest| !rest.is_empty()));
                break;
            }
            let (mut keys, mut pending) = (vec![], vec![arm.pattern]);
            while let Some(pattern) = pending.pop() {
                match &env.body()[pattern].kind {
                    PatKind::Range(low, high) if high - low < SWITCH_RANGE_LIMIT => {
                        keys.extend(*low..=*high)
                    }
                    PatKind::Destructure { variant, fields }
                        if fields.iter().all(|it| always_matches(env, it.1)) =>
                    {
                        keys.push(sum.as_ref()?.variants[*variant as usize].tag);
                    }
                    PatKind::Or(choices) => pending.extend(choices),
                    _ => return None,
                }
            }
            keys.retain(|&key| seen.insert(key));
            all_keys.push(Some(
                Some(keys)
                    .filter(|keys| !keys.is_empty())?
                    .into_iter()
                    .map(|key| key_type.encode(key))
                    .collect(),
            ));
        }
        let on = match sum {
            Some(sum) => self.tag(subject, &sum),
            None => self.scalar(subject),
        };
        Some((on, all_keys))
    }
}

fn always_matches(env: &Env, pattern: PatId) -> bool {
    matches!(env.body()[pattern].kind, PatKind::Wild | PatKind::Bind(_))
}
