//! Lists where a kernel touches its mutable slices, and what is known at each place.
//!
//! Every value becomes a polynomial. Checked arithmetic is exact or traps, so it is taken at face
//! value; anything else is a new atom, which is uniform only if it is plainly made of uniforms.

use super::polynomial::{Atom, Polynomial};
use crate::Program;
use crate::def::{DefId, Shape};
use crate::hir::{
    BinaryOp, Body, ExprId, ExprKind, Grid, LocalId, LocalKind, PatId, PatKind, ThreadValue,
    UnaryOp,
};
use crate::ty::{Ty, TyKind};
use rustc_hash::FxHashMap;
use tine_diagnostic::Span;

/// How far constants that name other constants are followed.
const MAX_CONSTANT_DEPTH: u32 = 8;
/// An access keeps the first and the last of more facts than this.
const MAX_FACTS: usize = 64;

pub struct Access {
    pub buffer: LocalId,
    pub writes: bool,
    /// From the buffer inward. All that lies further in is touched.
    pub path: Vec<Step>,
    /// None of these is negative when the access happens.
    pub facts: Vec<Polynomial>,
    pub span: Span,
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
}

/// A place inside a buffer. `start` is where a slice of it begins, while it is one.
struct Inside {
    buffer: LocalId,
    path: Vec<Step>,
    start: Polynomial,
    len: Option<Polynomial>,
    /// Its fields share their memory, so the path goes no further.
    is_closed: bool,
}

pub fn collect(program: &Program, body: &Body, grid: &Grid) -> Vec<Access> {
    let mut walker = Walker {
        program,
        body,
        group: &grid.group,
        grid_size: vec![],
        buffers: vec![],
        values: FxHashMap::default(),
        named: FxHashMap::default(),
        atom_count: 0,
        facts: vec![],
        accesses: vec![],
    };
    for &param in &body.params {
        let value = walker.named(Origin::Parameter(param), &[]);
        walker.values.insert(param, value);
        if let TyKind::Slice { mutable: true, .. } = body[param].ty.kind() {
            walker.buffers.push(param);
        }
    }
    body.pre.iter().for_each(|contract| walker.assume(contract.test, true));
    for (axis, &threads) in (0..).zip(&grid.threads) {
        walker.bound_ids(axis, threads);
    }
    // The contracts and the grid are evaluated before any thread starts.
    walker.accesses.clear();
    walker.value(body.value);
    body.post.iter().for_each(|contract| _ = walker.value(contract.test));
    walker.accesses
}

struct Walker<'a> {
    program: &'a Program,
    body: &'a Body,
    group: &'a [u32],
    grid_size: Vec<Polynomial>,
    buffers: Vec<LocalId>,
    /// Of the locals that never change.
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
    fn digit(&mut self, count: Option<&Polynomial>) -> Polynomial {
        let digit = self.unknown();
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
        let ids = [Atom::Gid(axis), Atom::Lid(axis), Atom::GroupId(axis)];
        for (id, count) in ids.into_iter().zip([threads.clone(), size.into(), groups]) {
            self.order(&0.into(), 0, &id.into());
            self.order(&id.into(), 1, &count);
        }
        self.grid_size.push(threads);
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
                self.values.insert(local, value);
            }
            _ => {}
        }
    }

    fn statement(&mut self, id: ExprId) {
        match self.body[id].kind {
            ExprKind::Let { pattern, value, otherwise: None }
                if matches!(self.body[pattern].kind, PatKind::Bind(_)) =>
            {
                let value = self.value(value);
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
            let ty = self.body[id].ty;
            self.access(id, matches!(ty.kind(), TyKind::Slice { mutable: true, .. }));
            return self.unknown();
        }
        self.known_value(id).unwrap_or_else(|| self.unknown())
    }

    fn known_value(&mut self, id: ExprId) -> Option<Polynomial> {
        let body = self.body;
        match body[id].kind {
            ExprKind::Int(value) => return is_integer(body[id].ty).then(|| value.into()),
            ExprKind::Local(local) if body[local].kind == LocalKind::Fixed => {
                let unknown = self.unknown();
                return Some(self.values.entry(local).or_insert(unknown).clone());
            }
            ExprKind::Const(def, ref args) if args.is_empty() => {
                let folded = fold_constant(self.program, def, MAX_CONSTANT_DEPTH);
                return Some(
                    folded.map_or_else(|| self.named(Origin::Constant(def), &[]), Into::into),
                );
            }
            ExprKind::Thread(which, axis) => {
                return Some(match which {
                    ThreadValue::Gid => Atom::Gid(axis).into(),
                    ThreadValue::Lid => Atom::Lid(axis).into(),
                    ThreadValue::GroupId => Atom::GroupId(axis).into(),
                    ThreadValue::GroupSize => {
                        i128::from(*self.group.get(usize::from(axis))?).into()
                    }
                    ThreadValue::GridSize => self.grid_size.get(usize::from(axis))?.clone(),
                });
            }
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
            ExprKind::Call { callee, ref args, .. } if self.program.is_std(callee) => {
                return self.library_call(callee, args, body[id].ty);
            }
            ExprKind::BorrowMut(place) if self.is_in_buffer(place) => self.access(place, true),
            ExprKind::Assign { place, value } if self.is_in_buffer(place) => {
                self.access(place, true);
                self.value(value);
            }
            ExprKind::Block(ref items) => {
                self.scoped(|this| items.iter().for_each(|&it| this.statement(it)))
            }
            ExprKind::And(left, right) | ExprKind::While { condition: left, body: right } => {
                self.guarded(left, true, right);
            }
            ExprKind::Or(left, right) => self.guarded(left, false, right),
            ExprKind::If { condition, then, otherwise } => {
                self.guarded(condition, true, then);
                otherwise.inspect(|&otherwise| {
                    self.scoped(|this| {
                        this.assume_again(condition, false);
                        this.value(otherwise);
                    });
                });
            }
            ExprKind::For { pattern, subject, body } => self.scoped(|this| {
                let element = this.element_of(subject).unwrap_or_else(|| this.unknown());
                this.bind(pattern, element);
                this.value(body);
            }),
            _ => body.each_child(id, &mut |child| _ = self.scoped(|this| this.value(child))),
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

    /// Taking a length reads no element.
    fn length(&mut self, items: ExprId) -> Option<Polynomial> {
        if self.is_in_buffer(items) {
            return self.inside(items).len;
        }
        let items = self.value(items);
        Some(self.named(Origin::Length, &[&items]))
    }

    /// Walks a `for`'s subject, and gives what its pattern is bound to.
    fn element_of(&mut self, subject: ExprId) -> Option<Polynomial> {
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
        let Some(step) = step else { return start.plus(&self.digit(Some(&count))) };
        self.order(&0.into(), 1, &step);
        let steps = match (count.as_constant(), step.as_constant()) {
            (Some(count), Some(step @ 1..)) => Some(count.checked_add(step - 1)? / step),
            _ => None,
        };
        start.plus(&self.digit(steps.map(Polynomial::from).as_ref()).times(&step)?)
    }

    fn is_in_buffer(&self, id: ExprId) -> bool {
        match self.body[id].kind {
            ExprKind::Local(local) => self.buffers.contains(&local),
            ExprKind::Field(base, _) | ExprKind::Index(base, _) | ExprKind::Slice { base, .. } => {
                self.is_in_buffer(base)
            }
            _ => false,
        }
    }

    fn access(&mut self, id: ExprId, writes: bool) {
        // A slice's digit exists only if the slice has elements, so nothing after may rely on it.
        self.scoped(|this| {
            let Inside { buffer, mut path, start, len, is_closed } = this.inside(id);
            if !is_closed && matches!(this.body[id].ty.kind(), TyKind::Slice { .. }) {
                let index = start.plus(&this.digit(len.as_ref()));
                path.push(Step::Index(index.unwrap_or_else(|| this.unknown())));
            }
            let mut facts = this.facts.clone();
            if facts.len() > MAX_FACTS {
                facts.drain(MAX_FACTS / 2..facts.len() - MAX_FACTS / 2);
            }
            this.accesses.push(Access { buffer, writes, path, facts, span: this.body[id].span });
        });
    }

    fn inside(&mut self, id: ExprId) -> Inside {
        let (mut inside, step) = match self.body[id].kind {
            ExprKind::Local(buffer) => {
                let items = self.values[&buffer].clone();
                let len = Some(self.named(Origin::Length, &[&items]));
                return Inside { buffer, path: vec![], start: 0.into(), len, is_closed: false };
            }
            ExprKind::Slice { base, start, end, inclusive } => {
                let mut inside = self.inside(base);
                let start = start.map_or(0.into(), |start| self.value(start));
                let end = match end {
                    Some(end) => self.value(end).plus(&i128::from(inclusive).into()),
                    None => inside.len,
                };
                inside.len = end.and_then(|end| end.minus(&start));
                inside.start = inside.start.plus(&start).unwrap_or_else(|| self.unknown());
                return inside;
            }
            ExprKind::Index(base, index) => {
                let (inside, index) = (self.inside(base), self.value(index));
                if matches!(self.body[base].kind, ExprKind::Slice { .. }) {
                    self.order(&0.into(), 0, &index);
                    inside.len.as_ref().inspect(|len| self.order(&index, 1, len));
                }
                let index = inside.start.plus(&index).unwrap_or_else(|| self.unknown());
                (inside, Step::Index(index))
            }
            ExprKind::Field(base, field) => {
                let mut inside = self.inside(base);
                inside.is_closed |= !self.has_separate_fields(self.body[base].ty);
                (inside, Step::Field(field))
            }
            _ => unreachable!("a place in a buffer has no other parts"),
        };
        if !inside.is_closed {
            inside.path.push(step);
        }
        let len = match self.body[id].ty.kind() {
            TyKind::Array(_, len) if let TyKind::Const(len) = len.kind() => {
                Some(i128::from(*len).into())
            }
            _ => None,
        };
        Inside { start: 0.into(), len, ..inside }
    }

    fn has_separate_fields(&self, ty: Ty) -> bool {
        match ty.kind() {
            TyKind::Named(def, _) => matches!(self.program.type_def(*def).shape, Shape::Record(_)),
            kind => matches!(kind, TyKind::Tuple(_)),
        }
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
