//! The methods that `derive` supplies, and the same for tuples.

use crate::def::{DefId, Shape};
use crate::hir::{Arm, Body, ExprId, ExprKind, LocalId, LocalKind, PatId, PatKind};
use crate::program::{Derive, Program};
use crate::ty::{Ty, TyKind};
use tine_diagnostic::{Diagnostic, Span};

pub(crate) fn derived_body(
    program: &Program,
    def: DefId,
    derive: Derive,
) -> (Option<Body>, Vec<Diagnostic>) {
    let owner = program.parent(def).expect("a derived method has an impl");
    let errors = crate::decl::validate(program, owner);
    let signature = &program.signature(def).ty;
    if !errors.is_empty() || signature.result.has_error() {
        return (None, errors);
    }
    let ty = program.impl_header(owner).ty;
    let shape = match ty.kind() {
        TyKind::Named(def, _) => Some(&program.type_def(*def).shape),
        _ => None,
    };
    let (mut body, span) = (Body::empty(), program.name_span(def));
    for param in &signature.params {
        let kind = if param.by_mut_ref { LocalKind::MutRef } else { LocalKind::Fixed };
        let local = body.add_local("_", param.ty, kind, span);
        body.params.push(local);
    }
    let mut writer = Writer { program, body, span, ty, shape, derive, result: signature.result };
    writer.body.value = match derive {
        Derive::Eq => writer.eq(),
        Derive::Ord | Derive::PartialOrd => writer.cmp(),
        Derive::Hash => writer.hash(),
        Derive::Show => writer.show(),
        Derive::Default => writer.default(),
    };
    let body = writer.body;
    let types = body.exprs.iter().map(|it| it.ty).chain(body.locals.iter().map(|it| it.ty));
    let is_sound = !types.into_iter().any(Ty::has_error);
    (is_sound.then_some(body), vec![])
}

struct Writer<'p> {
    program: &'p Program,
    body: Body,
    span: Span,
    ty: Ty,
    /// `None` for a tuple.
    shape: Option<&'p Shape>,
    derive: Derive,
    result: Ty,
}

/// Makes an expression from a variant's index and its fields.
type Case<'a, 'p> = &'a mut dyn FnMut(&mut Writer<'p>, u32, Vec<ExprId>) -> ExprId;

impl<'p> Writer<'p> {
    fn add(&mut self, kind: ExprKind, ty: Ty) -> ExprId {
        self.body.add(kind, ty, self.span)
    }

    fn param(&mut self, index: usize) -> ExprId {
        self.body.read(self.body.params[index], self.span)
    }

    fn fields(&self, variant: u32) -> Vec<(&'p str, Ty)> {
        match (self.shape, self.ty.kind()) {
            (Some(shape), _) => shape.fields(variant),
            (None, TyKind::Tuple(items)) => items.iter().map(|&item| ("0", item)).collect(),
            _ => vec![],
        }
    }

    fn variant_count(&self) -> u32 {
        self.shape.map_or(0, |shape| shape.variants().len() as u32)
    }

    /// The derived method, called on another type.
    fn delegate(&mut self, ty: Ty, args: Vec<ExprId>) -> ExprId {
        let program = self.program;
        let method = program.known_member(program.known.derived(self.derive), self.derive.method());
        self.body.call(program, method, vec![ty.unrefined()], args, self.span)
    }

    fn delegate_pair(&mut self, a: ExprId, b: ExprId) -> ExprId {
        self.delegate(self.body[a].ty, vec![a, b])
    }

    /// A parameter of an enum or `bits` type as its integer.
    fn raw(&mut self, param: usize) -> Option<ExprId> {
        let (Shape::Enum(int, _) | Shape::Bits(int, _)) = self.shape? else { return None };
        let value = self.param(param);
        Some(self.add(ExprKind::Reinterpret(value), Ty::new(TyKind::Int(*int))))
    }

    fn position(&mut self, param: usize) -> ExprId {
        let value = self.param(param);
        self.body.call(
            self.program,
            self.program.known.variant_index,
            vec![self.ty],
            vec![value],
            self.span,
        )
    }

    fn record_fields(&mut self, param: usize) -> Vec<ExprId> {
        let fields = (0..).zip(self.fields(0)).map(|(index, (_, ty))| {
            let base = self.param(param);
            self.add(ExprKind::Field(base, index), ty)
        });
        fields.collect()
    }

    fn variant_pattern(&mut self, variant: u32) -> (PatId, Vec<ExprId>) {
        let (mut fields, mut values) = (vec![], vec![]);
        for (index, (_, ty)) in (0..).zip(self.fields(variant)) {
            let local = self.body.add_local("_", ty, LocalKind::Fixed, self.span);
            fields.push((index, self.body.binding(local)));
            values.push(self.body.read(local, self.span));
        }
        (self.body.add_pat(PatKind::Destructure { variant, fields }, self.ty, self.span), values)
    }

    /// Takes `self` apart.
    fn by_cases(&mut self, case: Case<'_, 'p>) -> ExprId {
        if self.variant_count() == 0 {
            let fields = self.record_fields(0);
            return case(self, 0, fields);
        }
        let arms = (0..self.variant_count()).map(|variant| {
            let (pattern, fields) = self.variant_pattern(variant);
            Arm { pattern, guard: None, body: case(self, variant, fields) }
        });
        let arms = arms.collect();
        let subject = self.param(0);
        self.add(ExprKind::Match { subject, arms }, self.result)
    }

    /// Compares `self` and `other` field by field, or by position if their variants differ.
    fn pairwise(&mut self, combine: fn(&mut Self, Vec<ExprId>) -> ExprId) -> ExprId {
        if let Some((a, b)) = self.raw(0).zip(self.raw(1)) {
            return self.delegate_pair(a, b);
        }
        // One comparison, where taking cases would branch on data.
        let count = self.variant_count();
        if count > 0 && (0..count).all(|variant| self.fields(variant).is_empty()) {
            let (a, b) = (self.position(0), self.position(1));
            return self.delegate_pair(a, b);
        }
        self.by_cases(&mut |this, variant, own| {
            let compare = |this: &mut Self, others: Vec<ExprId>| {
                let each = own.iter().zip(others).map(|(&a, b)| this.delegate_pair(a, b)).collect();
                combine(this, each)
            };
            if this.variant_count() == 0 {
                let others = this.record_fields(1);
                return compare(this, others);
            }
            let (pattern, others) = this.variant_pattern(variant);
            let (other, then) = (this.param(1), compare(this, others));
            let condition = this.add(ExprKind::Is(other, pattern), Ty::bool());
            let otherwise = if this.derive == Derive::Eq {
                this.add(ExprKind::Bool(false), Ty::bool())
            } else {
                let (a, b) = (this.body.int(variant.into(), this.span), this.position(1));
                this.delegate_pair(a, b)
            };
            this.add(ExprKind::If { condition, then, otherwise: Some(otherwise) }, this.result)
        })
    }

    fn eq(&mut self) -> ExprId {
        self.pairwise(|this, tests| {
            let all = tests.into_iter().reduce(|a, b| this.add(ExprKind::And(a, b), Ty::bool()));
            all.unwrap_or_else(|| this.add(ExprKind::Bool(true), Ty::bool()))
        })
    }

    /// The answer for values that are equal, as an expression and as a pattern.
    fn tie(&mut self) -> (ExprId, PatId) {
        let known = &self.program.known;
        let mut layers =
            vec![(known.ordering, "Equal", Ty::new(TyKind::Named(known.ordering, vec![])))];
        if self.derive == Derive::PartialOrd {
            layers.push((known.opt, "some", self.result));
        }
        let mut inner: Option<(ExprId, PatId)> = None;
        for (sum, name, ty) in layers {
            let variant =
                self.program.variant_names(sum).position(|it| it == name).unwrap_or(0) as u32;
            let fields = Vec::from_iter(inner.map(|it| (0, it.0)));
            let value = self.add(ExprKind::Construct { variant, fields }, ty);
            let fields = Vec::from_iter(inner.map(|it| (0, it.1)));
            inner = Some((
                value,
                self.body.add_pat(PatKind::Destructure { variant, fields }, ty, self.span),
            ));
        }
        inner.expect("there is a layer")
    }

    fn cmp(&mut self) -> ExprId {
        self.pairwise(|this, mut orders| {
            let last = orders.pop();
            let mut statements = vec![];
            for order in orders {
                let local = this.body.temporary(order, LocalKind::Fixed, &mut statements);
                let pattern = this.tie().1;
                let (value, answer) =
                    (this.body.read(local, this.span), this.body.read(local, this.span));
                let otherwise = Some(this.add(ExprKind::Return(Some(answer)), Ty::never()));
                statements.push(this.add(ExprKind::Let { pattern, value, otherwise }, Ty::unit()));
            }
            statements.push(last.unwrap_or_else(|| this.tie().0));
            this.body.block(statements, this.span)
        })
    }

    fn hash(&mut self) -> ExprId {
        let hash_all = |this: &mut Self, values: Vec<ExprId>| {
            let each = values.into_iter().map(|value| {
                let state = this.body.lend(this.body.params[1], this.span);
                this.delegate(this.body[value].ty, vec![value, state])
            });
            let each = each.collect();
            this.body.block(each, this.span)
        };
        if let Some(raw) = self.raw(0) {
            return hash_all(self, vec![raw]);
        }
        self.by_cases(&mut |this, variant, mut fields| {
            if this.variant_count() > 1 {
                fields.insert(0, this.body.int(variant.into(), this.span));
            }
            hash_all(this, fields)
        })
    }

    fn show(&mut self) -> ExprId {
        let out: LocalId = self.body.params[1];
        self.by_cases(&mut |this, variant, values| {
            let (program, span, fields) = (this.program, this.span, this.fields(variant));
            let is_variant = this.variant_count() > 0;
            let mut text = match (this.shape, this.ty.kind()) {
                (Some(shape), _) if is_variant => shape.variants()[variant as usize].name.clone(),
                (_, TyKind::Named(def, _)) => program.name(*def).to_owned(),
                _ => String::new(),
            };
            let is_positional =
                this.shape.is_none() || fields.first().is_some_and(|it| it.0 == "0");
            let (open, close) = match is_positional {
                _ if is_variant && fields.is_empty() => ("", ""),
                true => ("(", ")"),
                false => ("{", "}"),
            };
            text += open;
            let mut statements = vec![];
            for (value, (name, _)) in values.into_iter().zip(fields) {
                text += if statements.is_empty() { "" } else { ", " };
                if !is_positional {
                    text += &format!("{name}: ");
                }
                statements.push(this.body.put_text(program, out, &std::mem::take(&mut text), span));
                statements.push(this.body.show(program, value, out));
            }
            statements.push(this.body.put_text(program, out, &(text + close), span));
            this.body.block(statements, span)
        })
    }

    /// The first variant, if there are any.
    fn default(&mut self) -> ExprId {
        let fields =
            if matches!(self.shape, Some(Shape::Bits(..))) { vec![] } else { self.fields(0) };
        let values: Vec<_> = fields.into_iter().map(|(_, ty)| self.default_of(ty)).collect();
        match self.shape {
            Some(_) => self.add(
                ExprKind::Construct { variant: 0, fields: (0..).zip(values).collect() },
                self.ty,
            ),
            None => self.add(ExprKind::Tuple(values), self.ty),
        }
    }

    fn default_of(&mut self, ty: Ty) -> ExprId {
        let TyKind::Refined(base, ..) = ty.kind() else { return self.delegate(ty, vec![]) };
        let value = self.default_of(*base);
        self.add(ExprKind::Refine(value), ty)
    }
}
