//! Nothing changes a place while it is borrowed, and nothing reads it while it is borrowed to be
//! changed.
//!
//! A borrow can't be stored, so each lasts exactly as long as some construct: a call, a `for`, an
//! arm, or the rest of a block. One walk keeps the loans in force on a stack, and tests every use
//! of a place against them. A plain value that is passed or matched needs no loan, because
//! lowering copies it if its variable changes meanwhile.

use super::Flow;
use super::loan::{Holder, Loan, Place, Step};
use crate::def::Shape;
use crate::hir::{Arm, ExprId, ExprKind, LocalId, LocalKind, PatId, PatKind};
use crate::ty::{Ty, TyKind};
use rustc_hash::{FxHashMap, FxHashSet};
use tine_diagnostic::{Code, Diagnostic, Span};

pub(super) fn check(flow: Flow) -> Vec<Diagnostic> {
    let mut walk = Borrows {
        flow,
        held: vec![],
        uses: vec![],
        born: vec![0; flow.body.locals.len()],
        clock: 1,
        stands_for: FxHashMap::default(),
        reported: FxHashSet::default(),
        found: vec![],
    };
    flow.roots().for_each(|root| drop(walk.visit(root)));
    walk.found
}

struct Borrows<'a> {
    flow: Flow<'a>,
    held: Vec<(Loan, Holder)>,
    /// Every use of a local so far. A lambda's captures are read from it.
    uses: Vec<Loan>,
    /// When each local was bound. Those of a scope are those bound since it began.
    born: Vec<u32>,
    clock: u32,
    /// What a local points into, if that outlasts it.
    stands_for: FxHashMap<LocalId, Vec<Loan>>,
    reported: FxHashSet<Span>,
    found: Vec<Diagnostic>,
}

fn is_slice(ty: Ty) -> bool {
    matches!(ty.unrefined().kind(), TyKind::Slice { .. })
}

pub(super) fn is_mutable_slice(ty: Ty) -> bool {
    matches!(ty.unrefined().kind(), TyKind::Slice { mutable: true, .. })
}

/// Whether this is a block that lets its caller's code run before it has finished. Were that code to
/// call it again, it could change what its first run is still borrowing.
fn may_be_reentered(ty: Ty) -> bool {
    let runs_code = |ty: Ty| matches!(ty.kind(), TyKind::Block(_) | TyKind::Seq(_));
    let TyKind::Block(block) = ty.kind() else { return false };
    runs_code(block.result) || block.params.iter().any(|param| runs_code(param.ty))
}

/// Whether a value of this type has one user at a time.
fn is_exclusive(ty: Ty) -> bool {
    is_mutable_slice(ty) || may_be_reentered(ty)
}

impl Borrows<'_> {
    /// Checks an expression, and gives the loans that its value depends on.
    fn visit(&mut self, id: ExprId) -> Vec<Loan> {
        let body = self.flow.body;
        let (depth, start, first_use) = (self.held.len(), self.clock, self.uses.len());
        let mut loans = match &body[id].kind {
            // What these bind outlasts them, so whatever holds them ends their loans.
            ExprKind::Let { pattern, value, otherwise } => {
                let loans = self.visit(*value);
                otherwise.iter().for_each(|&otherwise| drop(self.visit(otherwise)));
                self.bind(*pattern, loans, None);
                return vec![];
            }
            ExprKind::Is(subject, pattern) => {
                let loans = self.subject(*subject);
                self.bind(*pattern, loans, Some(Holder::Pattern));
                return vec![];
            }
            ExprKind::And(left, right) => {
                self.visit(*left);
                return self.visit(*right);
            }
            _ => self.visit_enclosed(id),
        };
        self.held.truncate(depth);
        let ty = body[id].ty;
        if !ty.is_borrow() && !matches!(body[id].kind, ExprKind::BorrowMut(_)) {
            return vec![];
        }
        if self.clock > start {
            loans = self.leave_scope(id, loans, start);
        }
        if let (ExprKind::Catch { .. }, TyKind::Seq(_)) = (&body[id].kind, ty.kind()) {
            // It is evaluated when the sequence runs, as a block is.
            loans.extend(self.captures(first_use, start));
        }
        loans
    }

    fn visit_enclosed(&mut self, id: ExprId) -> Vec<Loan> {
        let body = self.flow.body;
        match &body[id].kind {
            ExprKind::Local(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Slice { .. }
            | ExprKind::BorrowMut(_) => {
                let loans = self.borrow(id);
                loans.iter().for_each(|loan| self.touch(loan));
                self.pinned(id, loans)
            }
            ExprKind::Refine(inner) | ExprKind::ToSeq(inner) => self.visit(*inner),
            ExprKind::Assign { place, value } => {
                let places = self.locate(*place);
                self.visit(*value);
                for loan in loans_on(places, true, body[*place].span) {
                    self.touch(&loan);
                }
                vec![]
            }
            ExprKind::Call { args, .. } => self.call(id, args.iter().copied()),
            ExprKind::CallValue { callee, args } => {
                self.call(id, [*callee].into_iter().chain(args.iter().copied()))
            }
            ExprKind::Lambda { params, body: inner } => self.lambda(id, params, *inner),
            ExprKind::Block(items) => {
                let mut loans = vec![];
                for &item in items {
                    let depth = self.held.len();
                    loans = self.visit(item);
                    if !matches!(body[item].kind, ExprKind::Let { .. }) {
                        self.held.truncate(depth);
                    }
                }
                loans
            }
            ExprKind::If { condition, then, otherwise } => {
                let depth = self.held.len();
                self.visit(*condition);
                let mut loans = self.visit(*then);
                self.held.truncate(depth);
                if is_slice(body[id].ty) {
                    body.walk(*condition, &mut |test| {
                        if let ExprKind::Is(subject, pattern) = body[test].kind {
                            self.name_parts(id, subject, &[pattern]);
                        }
                    });
                }
                loans.extend(otherwise.iter().flat_map(|&otherwise| self.visit(otherwise)));
                loans
            }
            ExprKind::Match { subject, arms } => {
                let loans = self.subject(*subject);
                let results = self.arms(arms, &loans);
                if is_slice(body[id].ty) {
                    self.name_parts(id, *subject, &self.flow.patterns_of(id));
                }
                results
            }
            ExprKind::Catch { body: tried, handlers } => {
                let mut loans = self.visit(*tried);
                loans.extend(handlers.iter().flat_map(|handler| self.arms(&handler.arms, &[])));
                loans
            }
            ExprKind::For { pattern, subject, body: pass } => {
                let loans = self.visit(*subject);
                self.hold(loans, Holder::For);
                self.bind(*pattern, vec![], None);
                self.visit(*pass)
            }
            ExprKind::Return(Some(value)) => {
                let loans = self.visit(*value);
                self.leave_scope(*value, loans, 1)
            }
            _ => {
                body.each_child(id, &mut |child| drop(self.visit(child)));
                vec![]
            }
        }
    }

    /// Evaluates the indices in a place, without using the place itself. There are several if it
    /// lies in a slice that was chosen, and none if it lies in a temporary.
    fn locate(&mut self, id: ExprId) -> Vec<Place> {
        let body = self.flow.body;
        let (base, step, indices) = match body[id].kind {
            ExprKind::Local(local) => return vec![Place::of(local)],
            ExprKind::BorrowMut(inner) | ExprKind::Refine(inner) => return self.locate(inner),
            ExprKind::Field(base, field) => (base, Some(Step::Field(field)), [None, None]),
            ExprKind::Index(base, index) => {
                let step =
                    if self.is_list(body[base].ty) { Step::ListElement } else { Step::Element };
                (base, Some(step), [Some(index), None])
            }
            ExprKind::Slice { base, start, end, .. } => (base, None, [start, end]),
            _ => {
                let vague = |loan: Loan| Place { vague: true, ..loan.place };
                return self.visit(id).into_iter().map(vague).collect();
            }
        };
        let mut places = self.locate(base);
        let depth = self.held.len();
        if !self.is_path(base) {
            // The slice that it lies in has been taken already.
            self.hold(loans_on(places.clone(), false, body[base].span), Holder::Index);
        }
        indices.into_iter().flatten().for_each(|index| drop(self.visit(index)));
        self.held.truncate(depth);
        if let Some(step) = step {
            places.iter_mut().for_each(|place| place.step(step));
        }
        places
    }

    /// Like `locate`, for a use that changes the place only if the expression is a `&mut` one.
    fn borrow(&mut self, id: ExprId) -> Vec<Loan> {
        let places = self.locate(id);
        loans_on(places, self.is_mutable(id), self.flow.body[id].span)
    }

    /// The loans that keep the address which `id` gives valid.
    fn pinned(&self, id: ExprId, mut loans: Vec<Loan>) -> Vec<Loan> {
        let body = self.flow.body;
        let mut storage = id;
        while let ExprKind::Slice { base, .. } = body[storage].kind {
            storage = base;
        }
        let lang = self.flow.program.lang();
        let has_own_cell = matches!(
            body[storage].ty.unrefined().kind(),
            TyKind::Named(def, _) if [lang.list, lang.str].contains(def)
        );
        if !has_own_cell {
            loans.iter_mut().filter(|it| !it.mutable).for_each(|it| it.place.widen_to_list());
        }
        loans
    }

    fn is_mutable(&self, id: ExprId) -> bool {
        let expr = &self.flow.body[id];
        matches!(expr.kind, ExprKind::BorrowMut(_)) || is_exclusive(expr.ty)
    }

    fn is_list(&self, ty: Ty) -> bool {
        matches!(ty.unrefined().kind(), TyKind::Named(def, _) if *def == self.flow.program.lang().list)
    }

    /// What a chain of fields, indices and ranges starts from.
    fn base_of(&self, id: ExprId) -> ExprId {
        match self.flow.body[id].kind {
            ExprKind::Field(base, _)
            | ExprKind::Index(base, _)
            | ExprKind::Slice { base, .. }
            | ExprKind::Refine(base)
            | ExprKind::BorrowMut(base) => self.base_of(base),
            _ => id,
        }
    }

    fn is_path(&self, id: ExprId) -> bool {
        matches!(self.flow.body[self.base_of(id)].kind, ExprKind::Local(_))
    }

    /// Whether lowering passes a value of this type in a register, so that nothing can change it.
    fn is_scalar(&self, ty: Ty) -> bool {
        match ty.unrefined().kind() {
            TyKind::Named(def, _) => {
                matches!(self.flow.program.type_def(*def).shape, Shape::Enum(..) | Shape::Bits(..))
            }
            kind => {
                matches!(kind, TyKind::Int(_) | TyKind::Float(_) | TyKind::Bool | TyKind::Ptr(_))
            }
        }
    }

    /// Whether a plain value lies in a slice whose variable lowering can't name, and so can't watch.
    fn lies_in_chosen_slice(&self, id: ExprId) -> bool {
        let base = &self.flow.body[self.base_of(id)];
        match &base.kind {
            _ if !is_slice(base.ty) => false,
            ExprKind::Local(_) => false,
            ExprKind::Call { args, .. } => {
                args.first().is_some_and(|&it| self.lies_in_chosen_slice(it))
            }
            _ => true,
        }
    }

    /// Reads a value that isn't a borrow, and gives the loans that would keep it where it is.
    fn plain(&mut self, id: ExprId) -> Vec<Loan> {
        let loans = self.borrow(id);
        loans.iter().for_each(|loan| self.touch(loan));
        if self.is_scalar(self.flow.body[id].ty) { vec![] } else { loans }
    }

    fn is_plain(&self, id: ExprId) -> bool {
        !self.flow.body[id].ty.is_borrow() && !self.is_mutable(id)
    }

    /// Checks what a pattern is to look at, and gives the loans that its bindings need.
    fn subject(&mut self, id: ExprId) -> Vec<Loan> {
        if !self.is_plain(id) {
            return self.visit(id);
        }
        let mut loans = self.plain(id);
        loans.iter_mut().for_each(|loan| loan.place.widen_to_list());
        if self.lies_in_chosen_slice(id) { loans } else { vec![] }
    }

    fn touch(&mut self, late: &Loan) {
        self.uses.push(late.clone());
        if let Some((held, holder)) = self.held.iter().find(|(held, _)| held.collides(late))
            && self.reported.insert(late.span)
        {
            self.found.push(self.flow.collision(late, held, *holder));
        }
    }

    fn hold(&mut self, loans: Vec<Loan>, holder: Holder) {
        let body = self.flow.body;
        let can_change =
            |local: LocalId| body[local].kind != LocalKind::Fixed || is_exclusive(body[local].ty);
        let changeable = loans.into_iter().filter(|loan| can_change(loan.place.root));
        self.held.extend(changeable.map(|loan| (loan, holder)));
    }

    /// Brings a pattern's names into scope. If it has any, they hold `loans`.
    fn bind(&mut self, pattern: PatId, loans: Vec<Loan>, holder: Option<Holder>) {
        let body = self.flow.body;
        let mut tests = vec![];
        body.walk_pattern(pattern, &mut |pattern| {
            if let PatKind::Test { subject, test, .. } = pattern.kind {
                tests.push(test);
                self.declare(subject);
            }
        });
        tests.into_iter().for_each(|test| drop(self.visit(test)));
        let locals = self.flow.bound_by(pattern);
        for &local in &locals {
            self.declare(local);
            if body[local].ty.is_borrow() || body[local].kind == LocalKind::MutRef {
                self.stands_for.insert(local, loans.clone());
            }
        }
        if let Some(&first) = locals.first() {
            self.hold(loans, holder.unwrap_or(Holder::Name(first)));
        }
    }

    fn declare(&mut self, local: LocalId) {
        self.born[local.0 as usize] = self.clock;
        self.clock += 1;
    }

    fn arms(&mut self, arms: &[Arm], subject: &[Loan]) -> Vec<Loan> {
        let mut results = vec![];
        for arm in arms {
            let depth = self.held.len();
            self.bind(arm.pattern, subject.to_vec(), Some(Holder::Pattern));
            if let Some(guard) = arm.guard {
                // If the guard fails, the next arm looks at the subject again.
                if self.held.len() == depth {
                    let shared = subject.iter().map(|loan| Loan { mutable: false, ..loan.clone() });
                    self.hold(shared.collect(), Holder::Pattern);
                }
                self.visit(guard);
            }
            results.extend(self.visit(arm.body));
            self.held.truncate(depth);
        }
        results
    }

    /// Lets a slice of a binding leave a `match` or an `if` on a place that stays as it is, since the
    /// binding is then only a name for a part of that place.
    fn name_parts(&mut self, whole: ExprId, subject: ExprId, patterns: &[PatId]) {
        let body = self.flow.body;
        let ExprKind::Local(root) = body[self.base_of(subject)].kind else { return };
        let mut changes = false;
        body.walk(whole, &mut |id| {
            let target = match body[id].kind {
                ExprKind::Assign { place, .. } => place,
                _ if self.is_mutable(id) => id,
                _ => return,
            };
            changes |= matches!(body[self.base_of(target)].kind, ExprKind::Local(it) if it == root);
        });
        if !changes && self.is_plain(subject) {
            let loans =
                loans_on(vec![Place { vague: true, ..Place::of(root) }], false, body[subject].span);
            for local in patterns.iter().flat_map(|&pattern| self.flow.bound_by(pattern)) {
                self.stands_for.insert(local, loans.clone());
            }
        }
    }

    /// Restates the loans of the value of `id` without the locals that were bound since `start`.
    fn leave_scope(&mut self, id: ExprId, mut loans: Vec<Loan>, start: u32) -> Vec<Loan> {
        let (mut outer, mut seen) = (vec![], FxHashSet::default());
        while let Some(loan) = loans.pop() {
            let root = loan.place.root;
            if self.born[root.0 as usize] < start {
                outer.push(loan);
            } else if let Some(sources) = self.stands_for.get(&root) {
                if seen.insert(root) {
                    loans.extend(sources.iter().cloned());
                }
            } else if is_slice(self.flow.body[id].ty) && self.reported.insert(loan.span) {
                let local = &self.flow.body[root];
                let message =
                    format!("this slice would outlive `{}`, which it points into", local.name);
                let error = self.flow.error(Code::SliceOutlivesBase, loan.span, message);
                let note = format!("`{}` ends with the block or arm that binds it", local.name);
                let hint = "bind the value further out, or let the block give an array or a `List`";
                self.found.push(error.note(note, Some(self.flow.locate(local.span))).hint(hint));
            }
        }
        outer
    }

    fn call(&mut self, id: ExprId, args: impl Iterator<Item = ExprId>) -> Vec<Loan> {
        let body = self.flow.body;
        let result = body[id].ty;
        // The `&mut` borrows and the blocks, which begin once every argument has been evaluated.
        let mut waiting: Vec<Vec<Loan>> = vec![];
        let (mut borrows, mut by_address) = (vec![], vec![]);
        for arg in args {
            if self.is_plain(arg) && !self.lies_in_chosen_slice(arg) {
                let mut loans = self.plain(arg);
                if is_slice(result) {
                    by_address.extend(self.pinned(arg, loans));
                } else {
                    loans.iter_mut().for_each(|loan| loan.place.widen_to_list());
                    by_address.extend(loans);
                }
            } else if self.is_mutable(arg) && self.is_path(arg) {
                waiting.push(self.borrow(arg));
            } else if matches!(body[arg].kind, ExprKind::Lambda { .. }) {
                waiting.push(self.visit(arg));
            } else {
                let loans = self.subject(arg);
                borrows.extend(loans.iter().cloned());
                self.hold(loans, Holder::Call);
            }
        }
        // `&mut` goes first, so that a collision with a block is reported inside the block.
        waiting.sort_by_key(|loans| loans.iter().any(|loan| loan.by_block));
        for loans in waiting {
            loans.iter().for_each(|loan| self.touch(loan));
            borrows.extend(loans.iter().cloned());
            self.hold(loans, Holder::Call);
        }
        // What is given back may point into any argument.
        borrows.extend(by_address);
        if is_slice(result) {
            for loan in &mut borrows {
                loan.mutable &= is_mutable_slice(result);
                loan.place.vague = true;
            }
        }
        borrows
    }

    /// The uses from `first_use` on of locals bound before `start`, each place and kind once.
    fn captures(&self, first_use: usize, start: u32) -> Vec<Loan> {
        let mut captures: Vec<Loan> = vec![];
        for loan in &self.uses[first_use..] {
            if self.born[loan.place.root.0 as usize] < start
                && !captures.iter().any(|it| it.mutable == loan.mutable && it.place == loan.place)
            {
                captures.push(Loan { by_block: true, ..loan.clone() });
            }
        }
        captures
    }

    fn lambda(&mut self, id: ExprId, params: &[LocalId], inner: ExprId) -> Vec<Loan> {
        let (start, first_use) = (self.clock, self.uses.len());
        params.iter().for_each(|&param| self.declare(param));
        if matches!(self.flow.body[id].ty.unrefined().kind(), TyKind::Block(_)) {
            self.visit(inner);
            return self.captures(first_use, start);
        }
        // A `Proc` works on copies of whole variables, made now.
        let held = std::mem::take(&mut self.held);
        self.visit(inner);
        self.held = held;
        let captures = self.captures(first_use, start);
        self.uses.truncate(first_use);
        let mut copied = FxHashSet::default();
        for capture in captures {
            self.check_proc_capture(&capture);
            let place = Place::of(capture.place.root);
            if copied.insert(place.root) {
                self.touch(&Loan { place, mutable: false, span: capture.span, by_block: false });
            }
        }
        vec![]
    }

    fn check_proc_capture(&mut self, capture: &Loan) {
        let local = &self.flow.body[capture.place.root];
        let name = &local.name;
        let (what, hint) = match local.ty.unrefined().kind() {
            TyKind::Slice { .. } => ("a slice", "copy it first, with `.to_list`, and use the copy"),
            TyKind::Seq(_) => ("a sequence", "gather it first, with `.to_list`, and use the list"),
            TyKind::Block(_) => ("a block", "take a `Proc(A) -> B` instead of a `fn(A) -> B`"),
            _ if capture.mutable => {
                let message = format!("a `Proc` can't change `{name}`: it has only a copy of it");
                let hint = "return the new value, or give the `Proc` a `&mut` parameter";
                self.found.push(
                    self.flow.error(Code::ProcChangesCapture, capture.span, message).hint(hint),
                );
                return;
            }
            _ => return,
        };
        let message = format!("a `Proc` can't capture `{name}`, which is {what} and only borrows");
        self.found
            .push(self.flow.error(Code::ProcCapturesBorrow, capture.span, message).hint(hint));
    }
}

fn loans_on(places: Vec<Place>, mutable: bool, span: Span) -> Vec<Loan> {
    places.into_iter().map(|place| Loan { place, mutable, span, by_block: false }).collect()
}
