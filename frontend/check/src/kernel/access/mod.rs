//! Lists where a kernel touches its mutable slices and group memory, and what is known at each place.
//!
//! Every value becomes a polynomial. Checked arithmetic is exact or traps, so it is taken at face
//! value; anything else is a new atom, which is uniform only if it is plainly made of uniforms.

mod flow;
mod places;

use super::Roles;
use super::polynomial::{Atom, Polynomial};
use crate::Program;
use crate::def::DefId;
use crate::hir::{
    BinaryOp, Body, ExprId, ExprKind, Grid, LocalId, LocalKind, PatId, PatKind, ThreadValue,
    UnaryOp,
};
use crate::ty::{Ty, TyKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// How far constants that name other constants are followed.
const MAX_CONSTANT_DEPTH: u32 = 8;

/// Which threads are being compared, and so what counts as uniform.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// Any two. Barriers are passed over.
    Launch,
    /// Two of one group, in which these locals vary. A loop with a barrier is walked twice, for any
    /// pass and for any later one.
    Group(&'a FxHashSet<LocalId>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// With its method's name.
    Atomic(&'static str),
}

const ATOMICS: [&str; 4] = ["atomic_add", "atomic_min", "atomic_max", "atomic_or"];

/// The barriers that may be the last one passed; 0 is the kernel's start.
type Phases = BTreeSet<u32>;

pub struct Access {
    pub buffer: LocalId,
    pub usage: Use,
    pub place: ExprId,
    /// `None` for a borrow that is kept, which may be used in any.
    phases: Option<Phases>,
    /// From the buffer inward. All that lies further in is touched.
    pub path: Vec<Step>,
    /// None of these is negative when the access happens.
    pub facts: Vec<Polynomial>,
}

impl Access {
    pub fn shares_phase_with(&self, other: &Access) -> bool {
        self.phases.as_ref().zip(other.phases.as_ref()).is_none_or(|(a, b)| !a.is_disjoint(b))
    }
}

pub enum Step {
    Field(u32),
    Index(Polynomial),
}

/// What made an atom, so that the same expression twice gives the same one.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Parameter(LocalId),
    Constant(DefId),
    Field(u32),
    Element,
    Length,
    Quotient,
    Operator(std::mem::Discriminant<BinaryOp>, Ty),
    Method(DefId, Ty),
    GridSize(u8),
    GroupId(u8),
}

pub fn collect(
    program: &Program,
    body: &Body,
    grid: &Grid,
    roles: &Roles,
    view: View,
) -> Vec<Access> {
    let mut walker = Walker {
        program,
        body,
        group: &grid.group,
        grid_size: vec![],
        roles,
        view,
        flow: flow::Flow::new(body, view),
        values: FxHashMap::default(),
        named: FxHashMap::default(),
        atom_count: 0,
        facts: vec![],
        accesses: vec![],
    };
    for &param in &body.params {
        let value = walker.named(Origin::Parameter(param), &[]);
        walker.values.insert(param, value);
    }
    body.pre.iter().for_each(|contract| walker.assume(contract.test, true));
    for (axis, &threads) in (0..).zip(&grid.threads) {
        walker.bound_ids(axis, threads);
    }
    // The host evaluates the contracts and the grid, while no thread runs.
    walker.accesses.clear();
    walker.value(body.value);
    walker.accesses
}

struct Walker<'a> {
    program: &'a Program,
    body: &'a Body,
    group: &'a [u32],
    grid_size: Vec<Polynomial>,
    roles: &'a Roles,
    view: View<'a>,
    flow: flow::Flow,
    /// Of the locals that never change, and of the variables that `flow` follows.
    values: FxHashMap<LocalId, Polynomial>,
    named: FxHashMap<(Origin, Vec<Polynomial>), Atom>,
    atom_count: u32,
    facts: Vec<Polynomial>,
    accesses: Vec<Access>,
}

fn is_integer(ty: Ty) -> bool {
    match ty.kind() {
        TyKind::Refined(base, ..) => is_integer(*base),
        kind => matches!(kind, TyKind::Int(_)),
    }
}

impl Walker<'_> {
    fn unknown(&mut self) -> Polynomial {
        self.atom_count += 1;
        Atom::Varying(self.atom_count).into()
    }

    fn unknown_uniform(&mut self) -> Polynomial {
        self.atom_count += 1;
        Atom::Uniform(self.atom_count).into()
    }

    /// A value that depends on nothing but `inputs`.
    fn named(&mut self, origin: Origin, inputs: &[&Polynomial]) -> Polynomial {
        self.atom_count += 1;
        let is_uniform = inputs.iter().all(|input| input.is_uniform());
        let atom = if is_uniform { Atom::Uniform } else { Atom::Varying }(self.atom_count);
        let inputs = inputs.iter().map(|&input| input.clone()).collect();
        (*self.named.entry((origin, inputs)).or_insert(atom)).into()
    }

    /// Records that `low + gap <= high`.
    fn order(&mut self, low: &Polynomial, gap: i128, high: &Polynomial) {
        let fact = high.minus(low).and_then(|it| it.minus(&gap.into()));
        if let Some(fact) = fact.filter(|fact| !self.facts.contains(fact)) {
            self.facts.push(fact);
        }
    }

    /// A new atom in `0..count`.
    fn digit(&mut self, count: Option<&Polynomial>, is_uniform: bool) -> Polynomial {
        let digit = if is_uniform { self.unknown_uniform() } else { self.unknown() };
        self.order(&0.into(), 0, &digit);
        count.inspect(|count| self.order(&digit, 1, count));
        digit
    }

    fn bound_ids(&mut self, axis: u8, threads: ExprId) {
        let mut threads = self.value(threads);
        if !threads.is_uniform() {
            threads = self.named(Origin::GridSize(axis), &[]);
        }
        let size = i128::from(self.group[usize::from(axis)]);
        let groups = match threads.as_constant() {
            Some(threads) => (threads.saturating_add(size - 1) / size.max(1)).into(),
            None => threads.clone(),
        };
        let ids = [ThreadValue::Gid, ThreadValue::Lid, ThreadValue::GroupId];
        for (id, count) in ids.into_iter().zip([threads.clone(), size.into(), groups]) {
            if let Some(id) = self.thread_value(id, axis) {
                self.order(&0.into(), 0, &id);
                self.order(&id, 1, &count);
            }
        }
        self.grid_size.push(threads);
    }

    fn thread_value(&mut self, which: ThreadValue, axis: u8) -> Option<Polynomial> {
        let size = Polynomial::from(i128::from(*self.group.get(usize::from(axis))?));
        Some(match (which, self.view) {
            (ThreadValue::Gid, View::Launch) => Atom::Gid(axis).into(),
            (ThreadValue::Gid, View::Group(_)) => self
                .named(Origin::GroupId(axis), &[])
                .times(&size)?
                .plus(&Atom::Lid(axis).into())?,
            (ThreadValue::GroupId, View::Launch) => Atom::GroupId(axis).into(),
            (ThreadValue::GroupId, View::Group(_)) => self.named(Origin::GroupId(axis), &[]),
            (ThreadValue::Lid, _) => Atom::Lid(axis).into(),
            (ThreadValue::GroupSize, _) => size,
            (ThreadValue::GridSize, _) => self.grid_size.get(usize::from(axis))?.clone(),
        })
    }

    /// What is learnt inside `walk` holds only there.
    fn scoped<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.facts.len();
        let result = walk(self);
        self.facts.truncate(known);
        result
    }

    /// Walks a condition, and learns what follows from its having this outcome.
    fn assume(&mut self, condition: ExprId, outcome: bool) {
        match self.body[condition].kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.assume(inner, !outcome),
            ExprKind::And(left, right) if outcome => {
                [left, right].into_iter().for_each(|it| self.assume(it, true))
            }
            ExprKind::Or(left, right) if !outcome => {
                [left, right].into_iter().for_each(|it| self.assume(it, false))
            }
            ExprKind::Binary(op, left, right) if is_integer(self.body[left].ty) => {
                let (left, right) = (self.value(left), self.value(right));
                match (op, outcome) {
                    (BinaryOp::Lt, true) | (BinaryOp::Ge, false) => self.order(&left, 1, &right),
                    (BinaryOp::Le, true) | (BinaryOp::Gt, false) => self.order(&left, 0, &right),
                    (BinaryOp::Gt, true) | (BinaryOp::Le, false) => self.order(&right, 1, &left),
                    (BinaryOp::Ge, true) | (BinaryOp::Lt, false) => self.order(&right, 0, &left),
                    (BinaryOp::Eq, true) | (BinaryOp::Ne, false) => {
                        self.order(&left, 0, &right);
                        self.order(&right, 0, &left);
                    }
                    _ => {}
                }
            }
            _ => _ = self.value(condition),
        }
    }

    /// As `assume`, for a condition whose accesses have been listed already.
    fn assume_again(&mut self, condition: ExprId, outcome: bool) {
        let listed = self.accesses.len();
        self.assume(condition, outcome);
        self.accesses.truncate(listed);
    }

    fn guarded(&mut self, condition: ExprId, outcome: bool, inner: ExprId) {
        self.scoped(|this| {
            this.assume(condition, outcome);
            this.value(inner);
        });
    }

    fn always_leaves(&self, id: ExprId) -> bool {
        match &self.body[id].kind {
            ExprKind::Block(items) => items.last().is_some_and(|&last| self.always_leaves(last)),
            ExprKind::Return(_) | ExprKind::Break | ExprKind::Continue => true,
            _ => false,
        }
    }

    fn bind(&mut self, pattern: PatId, value: Polynomial) {
        match self.body[pattern].kind {
            PatKind::Bind(local) if self.body[local].kind == LocalKind::Fixed => {
                let is_hidden = self.is_steady(local) && !value.is_uniform();
                let value = if is_hidden { self.unknown_uniform() } else { value };
                self.values.insert(local, value);
            }
            PatKind::Bind(local) => self.renew(local),
            _ => {}
        }
    }

    fn statement(&mut self, id: ExprId) {
        match self.body[id].kind {
            ExprKind::Let { pattern, value, otherwise: None }
                if matches!(self.body[pattern].kind, PatKind::Bind(_)) =>
            {
                let (first, is_kept) = (self.accesses.len(), self.body[value].ty.is_borrow());
                let value = self.value(value);
                if is_kept {
                    self.accesses[first..].iter_mut().for_each(|access| access.phases = None);
                }
                self.bind(pattern, value);
            }
            ExprKind::If { condition, then, otherwise: None } if self.always_leaves(then) => {
                self.value(id);
                self.assume_again(condition, false);
            }
            _ => _ = self.value(id),
        }
    }

    /// Walks an expression, listing its accesses.
    fn value(&mut self, id: ExprId) -> Polynomial {
        if self.is_in_buffer(id) {
            self.access(
                id,
                if super::is_lent_mutably(self.body, id) { Use::Write } else { Use::Read },
            );
            return self.unknown();
        }
        self.known_value(id).unwrap_or_else(|| self.unknown())
    }

    fn known_value(&mut self, id: ExprId) -> Option<Polynomial> {
        let body = self.body;
        match body[id].kind {
            ExprKind::Int(value) => return is_integer(body[id].ty).then(|| value.into()),
            ExprKind::Local(local)
                if body[local].kind == LocalKind::Fixed || self.flow.follows(local) =>
            {
                let unknown = self.unknown();
                return Some(self.values.entry(local).or_insert(unknown).clone());
            }
            ExprKind::Const(def, ref args) if args.is_empty() => {
                let folded = fold_constant(self.program, def, MAX_CONSTANT_DEPTH);
                return Some(
                    folded.map_or_else(|| self.named(Origin::Constant(def), &[]), Into::into),
                );
            }
            ExprKind::Thread(which, axis) => return self.thread_value(which, axis),
            ExprKind::Refine(inner)
            | ExprKind::Slice { base: inner, start: None, end: None, .. } => {
                return Some(self.value(inner));
            }
            ExprKind::Field(base, field) => {
                let base = self.value(base);
                return Some(self.named(Origin::Field(field), &[&base]));
            }
            ExprKind::Index(base, index) => {
                let (base, index) = (self.value(base), self.value(index));
                return Some(self.named(Origin::Element, &[&base, &index]));
            }
            ExprKind::Unary(UnaryOp::Neg, inner) if is_integer(body[id].ty) => {
                return self.value(inner).negated();
            }
            ExprKind::Binary(op, left, right) if is_integer(body[id].ty) => {
                let (left, right) = (self.value(left), self.value(right));
                return self.arithmetic(op, body[id].ty, &left, &right);
            }
            ExprKind::Call { callee, .. } if callee == self.program.known.barrier => {
                self.pass_barrier()
            }
            ExprKind::Call { callee, ref args, .. } if self.program.is_std(callee) => {
                return self.library_call(callee, args, body[id].ty);
            }
            ExprKind::BorrowMut(place) if self.is_in_buffer(place) => {
                self.access(place, Use::Write)
            }
            ExprKind::Assign { place, value } if self.is_in_buffer(place) => {
                self.access(place, Use::Write);
                self.value(value);
            }
            ExprKind::Assign { place, value } if let ExprKind::Local(local) = body[place].kind => {
                self.value(value);
                self.renew(local);
            }
            ExprKind::Block(ref items) => {
                self.scoped(|this| items.iter().for_each(|&it| this.statement(it)))
            }
            ExprKind::And(left, right) => self.guarded(left, true, right),
            ExprKind::Or(left, right) => self.guarded(left, false, right),
            _ => self.control(id),
        }
        None
    }

    fn arithmetic(
        &mut self,
        op: BinaryOp,
        ty: Ty,
        left: &Polynomial,
        right: &Polynomial,
    ) -> Option<Polynomial> {
        match op {
            BinaryOp::Add => left.plus(right),
            BinaryOp::Sub => left.minus(right),
            BinaryOp::Mul => left.times(right),
            BinaryOp::Div => Some(self.named(Origin::Quotient, &[left, right])),
            BinaryOp::Rem => {
                left.minus(&self.named(Origin::Quotient, &[left, right]).times(right)?)
            }
            _ => {
                Some(self.named(Origin::Operator(std::mem::discriminant(&op), ty), &[left, right]))
            }
        }
    }

    fn library_call(&mut self, callee: DefId, args: &[ExprId], result: Ty) -> Option<Polynomial> {
        let name = self.program.name(callee);
        if let ("len", &[items]) = (name, args)
            && let TyKind::Slice { .. } = self.body[items].ty.kind()
        {
            let len = self.length(items)?;
            self.order(&0.into(), 0, &len);
            return Some(len);
        }
        if let (Some(kind), &[items, index, value]) = (ATOMICS.iter().find(|it| **it == name), args)
            && self.is_in_buffer(items)
        {
            self.access(items, Use::Atomic(kind));
            [index, value].into_iter().for_each(|it| _ = self.value(it));
            return None;
        }
        let values: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
        if !is_integer(result)
            || args.is_empty()
            || !args.iter().all(|&it| is_integer(self.body[it].ty))
        {
            return None;
        }
        if let ("to_int" | "to_i32" | "to_i64" | "to_u32" | "to_u64" | "to_usize", [value]) =
            (name, &values[..])
        {
            return Some(value.clone());
        }
        let origin = Origin::Method(callee, self.body[args[0]].ty);
        let value = self.named(origin, &values.iter().collect::<Vec<_>>());
        for operand in &values {
            match name {
                "min" => self.order(&value, 0, operand),
                "max" => self.order(operand, 0, &value),
                _ => {}
            }
        }
        Some(value)
    }

    /// Walks a `for`'s subject, and gives what its pattern is bound to.
    fn element_of(&mut self, subject: ExprId, is_uniform: bool) -> Option<Polynomial> {
        let body = self.body;
        let (range, step) = match &body[subject].kind {
            ExprKind::ToSeq(range) => (*range, None),
            ExprKind::Call { callee, args, .. } if self.program.is_std(*callee) => {
                match (self.program.name(*callee), &args[..]) {
                    ("rev", &[range]) => (range, None),
                    ("step", &[range, step]) => (range, Some(step)),
                    _ => (subject, None),
                }
            }
            _ => (subject, None),
        };
        let lang = self.program.lang();
        let (start, end, inclusive) = match (&body[range].kind, body[range].ty.kind()) {
            (ExprKind::Construct { fields, .. }, &TyKind::Named(def, _))
                if (def == lang.range || def == lang.range_inclusive)
                    && let [(0, start), (1, end)] = fields[..] =>
            {
                (start, end, def == lang.range_inclusive)
            }
            _ => {
                self.value(subject);
                return None;
            }
        };
        let (start, end, step) =
            (self.value(start), self.value(end), step.map(|it| self.value(it)));
        let count = end.minus(&start)?.plus(&i128::from(inclusive).into())?;
        let Some(step) = step else { return start.plus(&self.digit(Some(&count), is_uniform)) };
        self.order(&0.into(), 1, &step);
        let steps = match (count.as_constant(), step.as_constant()) {
            (Some(count), Some(step @ 1..)) => Some(count.checked_add(step - 1)? / step),
            _ => None,
        };
        start.plus(&self.digit(steps.map(Polynomial::from).as_ref(), is_uniform).times(&step)?)
    }
}

/// The value of an integer constant that is made of literals and plain arithmetic.
fn fold_constant(program: &Program, def: DefId, depth: u32) -> Option<i128> {
    fn fold(program: &Program, body: &Body, id: ExprId, depth: u32) -> Option<i128> {
        let inner = |id| fold(program, body, id, depth);
        match body[id].kind {
            _ if !is_integer(body[id].ty) => None,
            ExprKind::Int(value) => Some(value),
            ExprKind::Const(def, ref args) if args.is_empty() => fold_constant(program, def, depth),
            ExprKind::Refine(value) => inner(value),
            ExprKind::Binary(BinaryOp::Add, left, right) => inner(left)?.checked_add(inner(right)?),
            ExprKind::Binary(BinaryOp::Sub, left, right) => inner(left)?.checked_sub(inner(right)?),
            ExprKind::Binary(BinaryOp::Mul, left, right) => inner(left)?.checked_mul(inner(right)?),
            ExprKind::Binary(BinaryOp::Div, left, right) => inner(left)?.checked_div(inner(right)?),
            _ => None,
        }
    }
    let depth = depth.checked_sub(1)?;
    let body = program.body(def).ok()?;
    fold(program, body, body.value, depth)
}
