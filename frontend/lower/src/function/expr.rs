//! Expressions. Each kind is written either as a borrowed value or straight into a place.

use super::env::Env;
use super::{Flow, Val, Writer};
use crate::repr::{Class, array_len};
use crate::usage;
use std::rc::Rc;
use tine_check::hir::{ExprId, ExprKind, LocalId};
use tine_check::ty::{Ty, TyKind};
use tine_ir::{Op, Place, Type, Value};

/// The most values that one function may lower to.
const FUNCTION_VALUE_LIMIT: usize = 4_000_000;

impl<'p> Writer<'_, 'p> {
    fn within_limits(&mut self) -> Flow {
        self.lowerer.count_expression(self.b.body.values.len());
        if self.b.body.values.len() > FUNCTION_VALUE_LIMIT {
            self.lowerer.too_large("this function", FUNCTION_VALUE_LIMIT);
        }
        if self.lowerer.gave_up { self.diverge() } else { Ok(()) }
    }

    pub(super) fn value(&mut self, env: &Env<'p>, id: ExprId) -> Flow<Val<'p>> {
        self.locate(env, id);
        let ty = self.ty(env, id);
        let class = self.lowerer.repr(ty).class;
        self.within_limits()?;
        let val = self.value_of_kind(env, id, ty, class)?;
        if *ty.kind() == TyKind::Never { self.diverge() } else { Ok(val) }
    }

    fn value_of_kind(&mut self, env: &Env<'p>, id: ExprId, ty: Ty, class: Class) -> Flow<Val<'p>> {
        let repr = self.lowerer.repr(ty);
        let is_aggregate = class == Class::Aggregate;
        Ok(match &env.body()[id].kind {
            ExprKind::Int(number) if !repr.ir.is_float() => {
                let bits = self.lowerer.literal_bits(&ExprKind::Int(*number), repr.ir);
                Val::Scalar(self.int(repr.ir, repr.ir.decode(bits)))
            }
            kind @ (ExprKind::Int(_) | ExprKind::Float(..)) => {
                let bits = self.lowerer.literal_bits(kind, repr.ir);
                Val::Scalar(self.b.op(repr.ir, Op::Const(bits)))
            }
            ExprKind::Bool(truth) => Val::Scalar(self.boolean(*truth)),
            ExprKind::ConstParam(index) => Val::Scalar(
                self.int(repr.ir, (array_len(env.frame.args[*index as usize]) as i64).into()),
            ),
            ExprKind::Local(local) => match env.binding(*local).val {
                Val::Place(place) => self.read(place, ty),
                val => val,
            },
            ExprKind::Current => env.current.clone().expect("`Current` is inside an assignment"),
            ExprKind::Const(def, args) => {
                let args = self.type_args(env, args);
                let at = self.locate(env, id);
                self.constant(*def, &args, ty, at)?
            }
            ExprKind::Static(def) => Val::Place(Place::global(self.lowerer.global(*def, &[]))),
            ExprKind::FunctionAddress(def) => {
                let function = self.lowerer.callable_from_c(*def);
                Val::Scalar(self.b.op(Type::PTR, Op::Function(function)))
            }
            ExprKind::Thread(which, axis) => Val::Scalar(self.thread_value(*which, *axis)),
            ExprKind::Bytes(_) | ExprKind::Elements(_)
                if matches!(ty.kind(), TyKind::Array(..))
                    && let Some(constant) =
                        self.lowerer.literal(env.body(), &env.frame.args, id) =>
            {
                Val::Place(Place::global(self.lowerer.data(repr.ir, constant)))
            }
            ExprKind::Construct { variant, fields } if !is_aggregate => {
                Val::Scalar(self.construct_scalar(env, ty, *variant, fields)?)
            }
            ExprKind::Field(..) | ExprKind::Index(..) | ExprKind::Slice { .. } => {
                self.project(env, id)?
            }
            ExprKind::BorrowMut(place) => self.borrow_mutably(env, *place)?,
            ExprKind::Reinterpret(inner) => {
                let (value, from) = (self.operand(env, *inner)?, self.ty(env, *inner));
                self.assume_tag(value, from);
                Val::Scalar(self.convert(value, repr.ir))
            }
            ExprKind::Refine(inner) => {
                let val = self.value(env, *inner)?;
                if let TyKind::Refined(_, test, args) = env.body()[id].ty.kind() {
                    let (args, at) = (self.type_args(env, args), self.locate(env, id));
                    self.check_refinement(*test, args, &val, at)?;
                }
                val
            }
            ExprKind::ToSeq(source) => Val::Sequence(Rc::new(self.sequence_of(env, *source)?)),
            ExprKind::Unary(op, operand) => {
                let operand = self.operand(env, *operand)?;
                let at = self.locate(env, id);
                Val::Scalar(self.unary(*op, operand, at))
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.operand(env, *left)?, self.operand(env, *right)?);
                let at = self.locate(env, id);
                Val::Scalar(self.binary(*op, left, right, env.frame.fast_math, at))
            }
            ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Is(..) => {
                Val::Scalar(self.truth(env, id)?)
            }
            ExprKind::Call { args, .. } if self.is_unchecked_element(env, id) => {
                let (data, _) = self.value(env, args[0])?.slice();
                let index = self.operand(env, args[1])?;
                self.read(Place::behind(data).at(index), ty)
            }
            // These borrow the arguments, which therefore stay.
            ExprKind::Call { .. } | ExprKind::CallValue { .. }
                if matches!(class, Class::Slice | Class::Code) =>
            {
                self.call_expression(env, id, None)?
            }
            ExprKind::Call { .. } | ExprKind::CallValue { .. } if !is_aggregate => {
                self.scoped(|this| this.call_expression(env, id, None))?
            }
            ExprKind::Lambda { .. } if class == Class::Code => self.lambda(env, id, ty),
            ExprKind::Asm(asm) => self.assemble(env, id, asm)?,
            ExprKind::Block(items) if matches!(class, Class::Slice | Class::Code) => {
                let last = self.statements(env, items)?;
                self.value(env, last.expect("an empty block is `Unit`"))?
            }
            ExprKind::Block(items) if !is_aggregate => {
                self.scoped(|this| match this.statements(env, items)? {
                    Some(last) => this.value(env, last),
                    None => Ok(Val::Nothing),
                })?
            }
            ExprKind::Let { pattern, value, otherwise } => {
                self.declare(env, *pattern, *value, *otherwise, None)?;
                Val::Nothing
            }
            ExprKind::Tuple(items) if items.is_empty() => Val::Nothing,
            ExprKind::Tuple(items) if repr.counted && self.are_kept_elsewhere(env, items) => {
                self.borrowed_tuple(env, items, ty)?
            }
            ExprKind::Assign { .. }
            | ExprKind::While { .. }
            | ExprKind::Loop(_)
            | ExprKind::For { .. }
            | ExprKind::Break
            | ExprKind::Continue
            | ExprKind::Return(_)
            | ExprKind::Yield(_)
            | ExprKind::Raise(_) => {
                self.scoped(|this| this.statement(env, id))?;
                Val::Nothing
            }
            ExprKind::Error => unreachable!("a body with errors is never lowered"),
            _ => self.value_through_place(env, id, ty, class)?,
        })
    }

    fn value_through_place(
        &mut self,
        env: &Env<'p>,
        id: ExprId,
        ty: Ty,
        class: Class,
    ) -> Flow<Val<'p>> {
        match class {
            Class::Nothing => self.initialize(env, id, None).map(|()| Val::Nothing),
            Class::Code => self.chosen_code(env, id, ty),
            _ => {
                let place = self.temporary(ty);
                if class == Class::Slice {
                    self.extending(|this| this.initialize(env, id, Some(&place)))?;
                } else {
                    self.initialize(env, id, Some(&place))?;
                }
                if !matches!(env.body()[id].kind, ExprKind::Str(_)) {
                    self.own(&place, ty);
                }
                Ok(self.read(place, ty))
            }
        }
    }

    /// Makes an unset place the owner of an expression's value; with no place, drops the value.
    /// Whatever else the expression makes is released.
    pub(super) fn initialize(&mut self, env: &Env<'p>, id: ExprId, place: Option<&Place>) -> Flow {
        self.locate(env, id);
        let ty = self.ty(env, id);
        let class = self.lowerer.repr(ty).class;
        self.within_limits()?;
        let place = place.filter(|_| class != Class::Nothing);
        if place.is_none() && class != Class::Nothing {
            return self.scoped(|this| this.value(env, id).map(drop));
        }
        self.scoped_for(ty, |this| match (&env.body()[id].kind, place) {
            (ExprKind::If { .. } | ExprKind::Match { .. } | ExprKind::Catch { .. }, _) => this
                .choose(env, id, ty, &mut |this, env, branch| this.initialize(env, branch, place)),
            (ExprKind::Block(items), _) => match this.statements(env, items)? {
                Some(last) => this.initialize(env, last, place),
                None => Ok(()),
            },
            (_, Some(place)) if class == Class::Aggregate => {
                this.initialize_aggregate(env, id, ty, place)
            }
            (_, Some(place)) => this.value(env, id).map(|val| this.move_to(place, &val, ty)),
            (_, None) => this.value(env, id).map(drop),
        })?;
        if *ty.kind() == TyKind::Never { self.diverge() } else { Ok(()) }
    }

    fn initialize_aggregate(&mut self, env: &Env<'p>, id: ExprId, ty: Ty, place: &Place) -> Flow {
        match &env.body()[id].kind {
            ExprKind::Call { .. } | ExprKind::CallValue { .. }
                if !self.is_unchecked_element(env, id) =>
            {
                self.call_expression(env, id, Some(place)).map(drop)
            }
            ExprKind::Str(_)
            | ExprKind::Tuple(_)
            | ExprKind::Elements(_)
            | ExprKind::Repeat(_)
            | ExprKind::Construct { .. } => self.construct(env, id, ty, place),
            ExprKind::Lambda { .. } => self.make_proc(env, id, place),
            ExprKind::ToDyn(inner) => self.make_dynamic(env, *inner, ty, place),
            ExprKind::Local(local)
                if env.frame.usage.last_uses.contains(&id)
                    && let binding = env.binding(*local)
                    && let Some(holds) = &binding.holds =>
            {
                self.move_to(place, &binding.val, ty);
                self.store_int(holds, 0);
                Ok(())
            }
            ExprKind::Field(..) if self.is_spent_field(env, id) => {
                self.value(env, id).map(|val| self.take(place, &val, ty))
            }
            _ => self.value(env, id).map(|val| self.copy_to(place, &val, ty)),
        }
    }

    pub(super) fn operand(&mut self, env: &Env<'p>, id: ExprId) -> Flow<Value> {
        let val = self.value(env, id)?;
        Ok(self.scalar(&val))
    }

    /// A value that stays as it is while `others` are evaluated.
    pub(super) fn steady_value(
        &mut self,
        env: &Env<'p>,
        id: ExprId,
        others: impl IntoIterator<Item = ExprId>,
    ) -> Flow<Val<'p>> {
        let body = env.body();
        let val = self.value(env, id)?;
        if let (Val::Place(_), Some(root)) = (&val, self.changeable_root(env, id))
            && others.into_iter().any(|it| it != id && usage::disturbs(body, it, id, root))
        {
            let ty = self.ty(env, id);
            return Ok(Val::Place(self.duplicate(&val, ty)));
        }
        Ok(val)
    }

    /// A value that stays as it is until the current scope ends.
    pub(super) fn lasting_value(&mut self, env: &Env<'p>, id: ExprId) -> Flow<Val<'p>> {
        let (val, ty) = (self.value(env, id)?, self.ty(env, id));
        let needs_copy = matches!(val, Val::Place(_)) && self.may_change(env, id);
        Ok(if needs_copy { Val::Place(self.duplicate(&val, ty)) } else { val })
    }

    pub(super) fn may_change(&self, env: &Env<'p>, id: ExprId) -> bool {
        self.changeable_root(env, id).is_some()
    }

    /// The variable that an expression's value may be a part of, through slices that methods
    /// return too.
    fn changeable_root(&self, env: &Env<'p>, id: ExprId) -> Option<LocalId> {
        let body = env.body();
        match &body[id].kind {
            ExprKind::Local(local) => usage::can_change(body, *local).then_some(*local),
            ExprKind::Field(base, _)
            | ExprKind::Index(base, _)
            | ExprKind::Slice { base, .. }
            | ExprKind::Refine(base) => self.changeable_root(env, *base),
            ExprKind::Call { args, .. }
                if matches!(body[id].ty.kind(), TyKind::Slice { .. })
                    || self.is_unchecked_element(env, id) =>
            {
                self.changeable_root(env, *args.first()?)
            }
            _ => None,
        }
    }

    /// `intrinsic.element`, which names its place as an index does.
    pub(super) fn is_unchecked_element(&self, env: &Env<'p>, id: ExprId) -> bool {
        matches!(env.body()[id].kind, ExprKind::Call { callee, .. }
            if self.lowerer.program.path(callee) == "std.intrinsic.element")
    }

    pub(super) fn type_args(&mut self, env: &Env<'p>, args: &[Ty]) -> Vec<Ty> {
        args.iter().map(|&arg| self.lowerer.concrete(arg, &env.frame.args)).collect()
    }
}
