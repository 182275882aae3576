//! What a body does with its locals: which it changes, and which uses are their last.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tine_check::hir::{Arm, Body, ExprId, ExprKind, LocalId, LocalKind, PatId, PatKind};
use tine_check::ty::{Ty, TyKind};

#[derive(Default)]
pub struct Usage {
    /// Uses of a local, or of a field of one, after which nothing reads or borrows its value, so
    /// they may take it.
    pub last_uses: FxHashSet<ExprId>,
    /// The locals that have such a use where the value is kept.
    pub movable: FxHashSet<LocalId>,
    /// The last uses that start a `var`.
    pub starts_variable: Vec<ExprId>,
    /// The other expressions that start one.
    pub computes_variable: FxHashSet<ExprId>,
    /// The last uses that give their value a fixed name, and that name.
    pub renamed: Vec<(ExprId, LocalId)>,
    /// The last uses that a `match` takes apart, to build another of the same type.
    pub rebuilt: Vec<ExprId>,
    /// Each call that has a last use as an argument, and which argument.
    pub handed_on: Vec<(ExprId, usize)>,
    /// The bodies, of the function and its lambdas, that have a `return`.
    pub returning: FxHashSet<ExprId>,
}

/// The local that a place, or a slice of one, is part of.
pub fn root_of(body: &Body, id: ExprId) -> Option<LocalId> {
    match body[id].kind {
        ExprKind::Local(local) => Some(local),
        ExprKind::Field(base, _)
        | ExprKind::Index(base, _)
        | ExprKind::Slice { base, .. }
        | ExprKind::Refine(base)
        | ExprKind::BorrowMut(base) => root_of(body, base),
        _ => None,
    }
}

/// The local that a chain of fields starts from, and the first of them.
pub fn first_field(body: &Body, id: ExprId) -> Option<(LocalId, u32)> {
    let ExprKind::Field(base, field) = body[id].kind else { return None };
    match body[base].kind {
        ExprKind::Local(local) => Some((local, field)),
        _ => first_field(body, base),
    }
}

/// Whether two expressions name one place, if no variable changes between them.
pub fn same_place(body: &Body, a: ExprId, b: ExprId) -> bool {
    match (&body[a].kind, &body[b].kind) {
        (ExprKind::Local(a), ExprKind::Local(b)) => a == b,
        (ExprKind::Int(a), ExprKind::Int(b)) => a == b,
        (ExprKind::Field(a, a_field), ExprKind::Field(b, b_field)) => {
            a_field == b_field && same_place(body, *a, *b)
        }
        (ExprKind::Index(a, a_index), ExprKind::Index(b, b_index)) => {
            same_place(body, *a, *b) && same_place(body, *a_index, *b_index)
        }
        _ => false,
    }
}

pub fn can_change(body: &Body, local: LocalId) -> bool {
    body[local].kind != LocalKind::Fixed
        || matches!(body[local].ty.kind(), TyKind::Slice { mutable: true, .. })
}

pub fn is_mutable_borrow(body: &Body, id: ExprId) -> bool {
    matches!(body[id].kind, ExprKind::BorrowMut(_))
        || matches!(body[id].ty.kind(), TyKind::Slice { mutable: true, .. })
}

pub fn any(body: &Body, id: ExprId, test: impl Fn(ExprId) -> bool) -> bool {
    let mut found = false;
    body.walk(id, &mut |inner| found = found || test(inner));
    found
}

pub fn changes(body: &Body, id: ExprId, local: LocalId) -> bool {
    any(body, id, |inner| match body[inner].kind {
        ExprKind::Assign { place, .. } => root_of(body, place) == Some(local),
        _ => is_mutable_borrow(body, inner) && root_of(body, inner) == Some(local),
    })
}

/// Whether a body gets a value of this type in any way but by reading one, or lends one to be changed.
pub fn makes_or_changes(body: &Body, ty: Ty) -> bool {
    any(body, body.value, |id| {
        use ExprKind::{Block, Field, If, Index, Local, Match};
        body[id].ty == ty
            && !matches!(
                body[id].kind,
                Local(_) | Field(..) | Index(..) | Block(_) | If { .. } | Match { .. }
            )
    })
}

/// Whether `id` may change `place`, which lies in `local`. Different fields of that are apart.
pub fn disturbs(body: &Body, id: ExprId, place: ExprId, local: LocalId) -> bool {
    fn outermost_field(body: &Body, id: ExprId) -> Option<u32> {
        match body[id].kind {
            ExprKind::Field(base, field) if matches!(body[base].kind, ExprKind::Local(_)) => {
                Some(field)
            }
            ExprKind::Field(base, _)
            | ExprKind::Index(base, _)
            | ExprKind::Slice { base, .. }
            | ExprKind::BorrowMut(base) => outermost_field(body, base),
            _ => None,
        }
    }
    let field = outermost_field(body, place);
    any(body, id, |inner| {
        let changed = match body[inner].kind {
            ExprKind::Assign { place, .. } => place,
            _ if is_mutable_borrow(body, inner) => inner,
            _ => return false,
        };
        root_of(body, changed) == Some(local)
            && field.zip(outermost_field(body, changed)).is_none_or(|(a, b)| a == b)
    })
}

pub fn mentions(body: &Body, id: ExprId, local: LocalId) -> bool {
    any(body, id, |inner| matches!(body[inner].kind, ExprKind::Local(it) if it == local))
}

pub fn bound_by(body: &Body, pattern: PatId) -> Vec<LocalId> {
    let mut locals = vec![];
    body.walk_pattern(pattern, &mut |pattern| match pattern.kind {
        PatKind::Bind(local) if !locals.contains(&local) => locals.push(local),
        _ => {}
    });
    locals
}

/// The locals that `id` uses but doesn't declare, in order, each with how often.
pub fn free_locals(body: &Body, id: ExprId) -> IndexMap<LocalId, u32, FxBuildHasher> {
    let mut used = IndexMap::<LocalId, u32, FxBuildHasher>::default();
    let mut declared = FxHashSet::default();
    let mut patterns = vec![];
    body.walk(id, &mut |inner| match &body[inner].kind {
        ExprKind::Local(local) => *used.entry(*local).or_default() += 1,
        ExprKind::Lambda { params, .. } => declared.extend(params),
        ExprKind::Let { pattern, .. }
        | ExprKind::For { pattern, .. }
        | ExprKind::Is(_, pattern) => {
            patterns.push(*pattern);
        }
        ExprKind::Match { arms, .. } => patterns.extend(arms.iter().map(|arm| arm.pattern)),
        ExprKind::Catch { handlers, .. } => {
            patterns.extend(handlers.iter().flat_map(|it| &it.arms).map(|arm| arm.pattern));
        }
        _ => {}
    });
    for pattern in patterns {
        body.walk_pattern(pattern, &mut |pattern| {
            if let PatKind::Bind(local) | PatKind::Test { subject: local, .. } = pattern.kind {
                declared.insert(local);
            }
        });
    }
    used.retain(|local, _| !declared.contains(local));
    used
}

impl Usage {
    /// Whether a pattern only names fields, of which one may be kept.
    pub fn keeps_parts(&self, body: &Body, pattern: PatId) -> bool {
        let PatKind::Destructure { fields, .. } = &body[pattern].kind else { return false };
        let kinds = || fields.iter().map(|it| &body[it.1].kind);
        kinds().all(|kind| matches!(kind, PatKind::Bind(_) | PatKind::Wild))
            && kinds()
                .any(|kind| matches!(kind, PatKind::Bind(local) if self.movable.contains(local)))
    }

    pub fn of(body: &Body) -> Usage {
        let mut liveness = Liveness {
            body,
            usage: Usage::default(),
            live: FxHashSet::default(),
            pinned: FxHashMap::default(),
            after_jump: FxHashSet::default(),
        };
        liveness.find_returns(body.value, body.value);
        if (0..body.locals.len()).any(|index| liveness.may_be_counted(LocalId(index as u32))) {
            let in_post =
                body.post.iter().flat_map(|post| free_locals(body, post.test).into_keys());
            liveness.pinning(in_post.collect(), |this| this.visit(body.value, true));
        }
        liveness.usage
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Whole,
    Field(u32),
    /// Goes with every `Field`.
    SomeField,
}

type Live = FxHashSet<(LocalId, Part)>;

fn wholes(locals: Vec<LocalId>) -> impl Iterator<Item = (LocalId, Part)> {
    locals.into_iter().map(|local| (local, Part::Whole))
}

/// Walks a body backwards.
struct Liveness<'b> {
    body: &'b Body,
    usage: Usage,
    /// The locals whose present value may be read later.
    live: Live,
    /// The locals that something may be borrowing, each with how many reasons.
    pinned: FxHashMap<LocalId, u32>,
    /// What is live after a `break` or `continue`.
    after_jump: Live,
}

impl Liveness<'_> {
    fn find_returns(&mut self, id: ExprId, owner: ExprId) {
        let body = self.body;
        match body[id].kind {
            ExprKind::Lambda { body: inner, .. } => return self.find_returns(inner, inner),
            ExprKind::Return(_) => _ = self.usage.returning.insert(owner),
            _ => {}
        }
        body.each_child(id, &mut |child| self.find_returns(child, owner));
    }

    fn may_be_counted(&self, local: LocalId) -> bool {
        may_be_counted(self.body[local].ty)
    }

    fn note_use(&mut self, id: ExprId, local: LocalId, may_take: bool) {
        if may_take && self.pinned.get(&local).is_none_or(|&reasons| reasons == 0) {
            self.usage.last_uses.insert(id);
            self.usage.movable.insert(local);
        }
    }

    fn free(&self, id: ExprId) -> Vec<LocalId> {
        free_locals(self.body, id).into_keys().filter(|&local| self.may_be_counted(local)).collect()
    }

    fn pinning(&mut self, locals: Vec<LocalId>, visit: impl FnOnce(&mut Self)) {
        locals.iter().for_each(|&local| *self.pinned.entry(local).or_default() += 1);
        visit(self);
        locals.iter().for_each(|&local| *self.pinned.entry(local).or_default() -= 1);
    }

    /// Visits code that may not run, so that its assignments end no value's life.
    fn maybe(&mut self, visit: impl FnOnce(&mut Self)) {
        let after = self.live.clone();
        visit(self);
        self.live.extend(after);
    }

    fn repeatedly(&mut self, whole: ExprId, visit: impl FnOnce(&mut Self)) {
        self.live.extend(wholes(self.free(whole)));
        let outer = std::mem::replace(&mut self.after_jump, self.live.clone());
        self.maybe(visit);
        self.after_jump = outer;
    }

    /// What the bindings of an `is` in this condition may be names for.
    fn tested_by(&self, condition: ExprId) -> Vec<LocalId> {
        let binds = any(self.body, condition, |it| matches!(self.body[it].kind, ExprKind::Is(..)));
        if binds { self.free(condition) } else { vec![] }
    }

    fn visit_arms(&mut self, arms: &[Arm]) {
        let after = self.live.clone();
        for arm in arms.iter().rev() {
            let in_later_arms = std::mem::replace(&mut self.live, after.clone());
            let tested = arm.guard.map(|guard| self.tested_by(guard)).unwrap_or_default();
            self.pinning(tested, |this| {
                this.visit(arm.body, true);
                this.live.extend(in_later_arms);
                arm.guard.into_iter().for_each(|guard| this.maybe(|this| this.visit(guard, false)));
            });
        }
    }

    /// `kept` says that the value is stored or handed on, not only looked at.
    fn visit(&mut self, id: ExprId, kept: bool) {
        let body = self.body;
        match &body[id].kind {
            ExprKind::Local(local) if self.may_be_counted(*local) => {
                let is_last = self.live.insert((*local, Part::Whole))
                    && !self.live.contains(&(*local, Part::SomeField));
                self.note_use(id, *local, is_last && kept);
            }
            ExprKind::Field(..)
                if let Some((local, field)) = first_field(body, id)
                    && self.may_be_counted(local) =>
            {
                self.live.insert((local, Part::SomeField));
                let is_last = self.live.insert((local, Part::Field(field)))
                    && !self.live.contains(&(local, Part::Whole));
                self.note_use(id, local, is_last && kept && may_be_counted(body[id].ty));
            }
            ExprKind::Block(items) => {
                let slices = items.iter().filter_map(|&item| match body[item].kind {
                    ExprKind::Let { value, .. } if is_borrow(body, value) => Some(value),
                    _ => None,
                });
                let sliced = slices.flat_map(|value| self.free(value)).collect();
                self.pinning(sliced, |this| {
                    items.iter().rev().for_each(|&it| this.visit(it, true))
                });
            }
            ExprKind::Let { pattern, value, otherwise } => {
                otherwise.iter().for_each(|&it| self.maybe(|this| this.visit(it, true)));
                let bound =
                    if let PatKind::Bind(local) = body[*pattern].kind { Some(local) } else { None };
                self.visit(*value, bound.is_some() || self.usage.keeps_parts(body, *pattern));
                match (bound.map(|it| (it, body[it].kind)), self.usage.last_uses.contains(value)) {
                    (Some((_, LocalKind::Var)), true) => self.usage.starts_variable.push(*value),
                    (Some((_, LocalKind::Var)), false) => {
                        _ = self.usage.computes_variable.insert(*value)
                    }
                    (Some((name, _)), true) => self.usage.renamed.push((*value, name)),
                    _ => {}
                }
            }
            ExprKind::Assign { place, value } => match body[*place].kind {
                ExprKind::Local(local)
                    if !any(body, *value, |it| matches!(body[it].kind, ExprKind::Current)) =>
                {
                    self.live.remove(&(local, Part::Whole));
                    if self.live.contains(&(local, Part::SomeField)) {
                        self.live.retain(|it| it.0 != local);
                    }
                    self.visit(*value, true);
                }
                _ => self.pinning(self.free(*place), |this| {
                    this.visit(*value, true);
                    this.visit(*place, false);
                }),
            },
            ExprKind::If { condition, then, otherwise } => {
                let after = self.live.clone();
                otherwise.iter().for_each(|&it| self.visit(it, true));
                let in_otherwise = std::mem::replace(&mut self.live, after);
                self.pinning(self.tested_by(*condition), |this| {
                    this.visit(*then, true);
                    this.live.extend(in_otherwise);
                    this.visit(*condition, false);
                });
            }
            ExprKind::Match { subject, arms } => {
                let borrowed = self.free(*subject);
                self.pinning(borrowed.clone(), |this| this.visit_arms(arms));
                let is_taken = matches!(body[*subject].kind, ExprKind::Local(_))
                    && !is_borrow(body, id)
                    && arms.iter().any(|arm| {
                        arm.guard.is_none() && self.usage.keeps_parts(body, arm.pattern)
                    });
                self.pinning(if is_taken { vec![] } else { borrowed }, |this| {
                    this.visit(*subject, is_taken)
                });
                let rebuilds = |it: ExprId| {
                    matches!(body[it].kind, ExprKind::Construct { .. })
                        && body[it].ty == body[*subject].ty
                };
                if self.usage.last_uses.contains(subject) && any(body, id, rebuilds) {
                    self.usage.rebuilt.push(*subject);
                }
            }
            ExprKind::Catch { body: tried, handlers } => {
                // A `_` arm stands in several handlers, so no use in one is known to be the last.
                let in_handlers: Vec<LocalId> = (handlers.iter().flat_map(|it| &it.arms))
                    .flat_map(|arm| arm.guard.into_iter().chain([arm.body]))
                    .flat_map(|it| self.free(it))
                    .collect();
                self.live.extend(wholes(in_handlers));
                self.live.extend(self.after_jump.clone());
                let at_any_raise = self.live.iter().map(|it| it.0).collect();
                self.maybe(|this| this.pinning(at_any_raise, |this| this.visit(*tried, true)));
            }
            ExprKind::While { condition, body: pass } => self.repeatedly(id, |this| {
                this.pinning(this.tested_by(*condition), |this| {
                    this.maybe(|this| this.visit(*pass, true));
                    this.visit(*condition, false);
                });
            }),
            ExprKind::Loop(pass) => self.repeatedly(id, |this| this.visit(*pass, true)),
            ExprKind::For { subject, body: pass, .. } => {
                self.pinning(self.free(*subject), |this| {
                    // The subject may raise between passes, but an enclosing `catch` pins what that needs.
                    this.repeatedly(id, |this| this.visit(*pass, true));
                    this.visit(*subject, false);
                })
            }
            ExprKind::Lambda { body: inner, .. } => {
                self.pinning(self.free(id), |this| {
                    this.repeatedly(id, |this| this.visit(*inner, true))
                });
            }
            ExprKind::Break | ExprKind::Continue => self.live.extend(self.after_jump.clone()),
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                self.pinning(self.tested_by(*left), |this| {
                    this.maybe(|this| this.visit(*right, false));
                    this.visit(*left, false);
                });
            }
            kind => {
                let mut children = vec![];
                body.each_child(id, &mut |child| children.push(child));
                let keeps = matches!(
                    kind,
                    ExprKind::Call { .. }
                        | ExprKind::CallValue { .. }
                        | ExprKind::Yield(_)
                        | ExprKind::Tuple(_)
                        | ExprKind::Elements(_)
                        | ExprKind::Construct { .. }
                        | ExprKind::ToDyn(_)
                        | ExprKind::Return(_)
                        | ExprKind::Raise(_)
                );
                // One operand may borrow a local while another is evaluated.
                let owns_each = matches!(
                    kind,
                    ExprKind::Binary(..)
                        | ExprKind::Tuple(_)
                        | ExprKind::Elements(_)
                        | ExprKind::Construct { .. }
                );
                let may_borrow = children.len() > 1 && !owns_each;
                let counts = if may_borrow { free_locals(body, id) } else { IndexMap::default() };
                let repeated = counts.into_iter().filter(|it| it.1 > 1).map(|it| it.0).collect();
                self.pinning(repeated, |this| {
                    children.iter().rev().for_each(|&it| this.visit(it, keeps))
                });
                if let ExprKind::Call { args, .. } = kind {
                    let last =
                        (0..args.len()).filter(|&at| self.usage.last_uses.contains(&args[at]));
                    self.usage.handed_on.extend(last.map(|at| (id, at)));
                }
            }
        }
    }
}

pub fn may_be_counted(ty: Ty) -> bool {
    matches!(
        ty.kind(),
        TyKind::Named(..)
            | TyKind::Tuple(_)
            | TyKind::Array(..)
            | TyKind::Param(_)
            | TyKind::Refined(..)
    )
}

pub fn is_borrow(body: &Body, id: ExprId) -> bool {
    matches!(body[id].ty.kind(), TyKind::Slice { .. } | TyKind::Block(_) | TyKind::Seq(_))
}
