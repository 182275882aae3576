//! A definition's body: as a function of its own, or expanded at a call.

use super::block::{Closure, ClosureKind};
use super::call::Caller;
use super::env::{Env, Frame, Landing};
use super::scope::Target;
use super::sequence::Sequence;
use super::{Diverged, Flow, Val, Where, Writer};
use crate::abi::{Abi, Convention, code_type};
use crate::lowerer::Origin;
use crate::repr::Class;
use std::rc::Rc;
use tine_check::def::{DefId, FunctionKind, Resolved};
use tine_check::hir::{ExprId, ExprKind};
use tine_check::ty::{ParamTy, Ty, TyKind};
use tine_diagnostic::Span;
use tine_ir::{Comparison, Guarantees, InstKind, Place, Reason, Site, Type, Value};

/// A function's parameters, as the source sees them.
pub struct Entry<'p> {
    pub context: Option<Value>,
    pub args: Vec<Val<'p>>,
    pub result: Option<Place>,
    pub handlers: Vec<(Ty, Landing)>,
    pub at: Where,
}

impl<'p> Entry<'p> {
    pub fn caller(&self) -> Caller<'p> {
        Caller { at: self.at, frame: None, handlers: self.handlers.clone() }
    }
}

impl<'p> Writer<'_, 'p> {
    pub(super) fn frame(
        &mut self,
        def: DefId,
        args: Vec<Ty>,
        at: Where,
        parent: Option<Rc<Frame<'p>>>,
    ) -> Flow<Frame<'p>> {
        let program = self.lowerer.program;
        let Some(body) = self.lowerer.body(def) else { return self.diverge() };
        Ok(Frame {
            def,
            body,
            args,
            usage: self.lowerer.usage(def, body),
            caller: program.is_std(def).then_some(at),
            fast_math: program.attributes(def).fast_math,
            parent,
        })
    }

    pub(super) fn enter(&mut self, abi: &Abi, params: &[Value]) -> Entry<'p> {
        let mut params = params.iter().copied();
        let mut next = || params.next().expect("the signature came from this ABI");
        self.may_be_abandoned |= abi.may_be_abandoned;
        let context = abi.convention.has_context().then(&mut next);
        let args = abi.ty.params.iter().map(|&param| self.gather(param, &mut next)).collect();
        let result = abi.result_by_address.then(|| Place::behind(next()));
        let mut handlers = vec![];
        for (status, &error) in (1..).zip(&abi.ty.effects.fails) {
            let place =
                (self.lowerer.repr(error).class != Class::Nothing).then(|| Place::behind(next()));
            handlers.push((error, Landing { target: Target::Status(status), place }));
        }
        let at = if abi.convention.has_site() {
            Where::Passed(next())
        } else {
            Where::Fixed(Site::NONE)
        };
        Entry { context, args, result, handlers, at }
    }

    /// The source's parameter that the next IR parameters stand for.
    pub(super) fn gather(&mut self, param: ParamTy, next: &mut dyn FnMut() -> Value) -> Val<'p> {
        let repr = self.lowerer.repr(param.ty);
        match repr.class {
            Class::Slice => Val::Slice { data: next(), len: next() },
            Class::Aggregate => Val::Place(self.behind(next(), repr.ir)),
            _ if param.by_mut_ref => Val::Place(self.behind(next(), repr.ir)),
            Class::Nothing => Val::Nothing,
            Class::Scalar => Val::Scalar(next()),
            Class::Code => {
                let kind = ClosureKind::Indirect { code: next(), captures: next() };
                let block = Closure::new(kind, code_type(param.ty));
                match param.ty.kind() {
                    TyKind::Seq(_) => Val::Sequence(Rc::new(Sequence::Applied(block, vec![]))),
                    _ => Val::Block(block),
                }
            }
        }
    }

    /// Writes a whole function, of which `work` gives the result as a call does.
    pub(super) fn function(
        &mut self,
        abi: &Abi,
        params: &[Value],
        work: impl FnOnce(&mut Self, Entry<'p>, Option<&Place>) -> Flow<Val<'p>>,
    ) -> Flow {
        if self.lowerer.gave_up {
            return self.diverge();
        }
        if abi.convention == Convention::C {
            return self.function_for_c(abi, params, work);
        }
        let entry = self.enter(abi, params);
        let class = self.lowerer.repr(abi.ty.result).class;
        let (place, by_address) =
            (entry.result.clone().filter(|_| class == Class::Aggregate), entry.result.clone());
        let val = self.scoped(|this| work(this, entry, place.as_ref()))?;
        if let (None, Some(result)) = (place, by_address) {
            self.move_to(&result, &val, abi.ty.result);
        }
        let returned = match class {
            _ if abi.has_status => Some(self.b.int(Type::U32, 0)),
            Class::Scalar => Some(self.scalar(&val)),
            _ => None,
        };
        self.b.push(InstKind::Return(returned));
        Err(Diverged)
    }

    pub(super) fn write_instance(&mut self, def: DefId, args: Vec<Ty>) -> Flow {
        let program = self.lowerer.program;
        let instance = self.lowerer.instance(def, &args);
        let abi = &instance.abi;
        if !program.is_std(def) {
            self.lowerer.origin = Origin::of(def);
        }
        if program.attributes(def).naked {
            let env = Env::new(self.frame(def, args, Where::Fixed(Site::NONE), None)?);
            return self.write_naked(&env);
        }
        self.function(abi, &self.b.body.params.clone(), |this, entry, place| {
            if abi.convention == Convention::C {
                this.check_arguments(def, &args, &entry.args)?;
            }
            this.guard_owned_parameters(abi, &entry.args);
            let mut env = Env::new(this.frame(def, args, entry.at, None)?);
            this.bind_arguments(
                &mut env,
                entry.args,
                &abi.owned,
                entry.handlers.into_iter().map(|it| it.1),
            );
            if program.signature(def).kind == FunctionKind::Kernel {
                // Its contracts are the launch's to check.
                this.assume_parameters(&env)?;
                this.read_thread_values(&env);
                return this.returning(&env, env.body().value, abi.ty.result, place);
            }
            this.run(&env, abi.ty.result, place)
        })
    }

    pub(super) fn write_c_wrapper(&mut self, def: DefId) -> Flow {
        let ty = self.lowerer.concrete_function(&self.lowerer.program.signature(def).ty, &[]);
        let abi = self.lowerer.c_abi(ty, false);
        self.function(&abi, &self.b.body.params.clone(), |this, entry, place| {
            this.check_arguments(def, &[], &entry.args)?;
            this.call(def, &[], entry.args.clone(), &entry.caller(), place)
        })
    }

    /// Checks the refinements of a function's parameters at the function itself.
    fn check_arguments(&mut self, def: DefId, generics: &[Ty], args: &[Val<'p>]) -> Flow {
        let at = Where::Fixed(self.lowerer.site(def, Span::default()));
        let params = &self.lowerer.program.signature(def).ty.params;
        params
            .iter()
            .zip(args)
            .try_for_each(|(param, arg)| self.check_refinements(param.ty, generics, arg, at))
    }

    /// One argument more than there are parameters is a generator's sink.
    pub(super) fn bind_arguments(
        &mut self,
        env: &mut Env<'p>,
        mut args: Vec<Val<'p>>,
        owned: &[bool],
        landings: impl IntoIterator<Item = Landing>,
    ) {
        let params = &env.body().params;
        if args.len() > params.len()
            && let Some(Val::Block(sink)) = args.pop()
        {
            env.sink = Some(sink);
        }
        for (index, (&local, arg)) in params.iter().zip(args).enumerate() {
            match arg {
                Val::Place(place) if owned.get(index) == Some(&true) => {
                    self.bind_owner(env, local, place)
                }
                arg => self.bind_local(env, local, arg, false),
            }
        }
        let fails = &self.lowerer.program.signature(env.frame.def).ty.effects.fails;
        fails.iter().zip(landings).for_each(|(&error, landing)| env.handle(error, landing));
    }

    pub(super) fn expand(
        &mut self,
        def: DefId,
        type_args: Vec<Ty>,
        args: Vec<Val<'p>>,
        caller: &Caller<'p>,
        landings: Vec<Landing>,
        place: Option<&Place>,
    ) -> Flow<Val<'p>> {
        let result =
            self.lowerer.concrete(self.lowerer.program.signature(def).ty.result, &type_args);
        let result = if matches!(result.kind(), TyKind::Seq(_)) { Ty::unit() } else { result };
        let mut env = Env::new(self.frame(def, type_args, caller.at, caller.frame.clone())?);
        self.bind_arguments(&mut env, args, &[], landings);
        self.run(&env, result, place)
    }

    fn assume_parameters(&mut self, env: &Env<'p>) -> Flow {
        let body = env.body();
        body.params.iter().try_for_each(|&param| {
            self.assume_refinements(env, body[param].ty, &env.binding(param).val)
        })
    }

    /// A body between its contracts, once its parameters are bound.
    fn run(&mut self, env: &Env<'p>, result: Ty, place: Option<&Place>) -> Flow<Val<'p>> {
        let attributes = self.lowerer.program.attributes(env.frame.def);
        let wanted = Guarantees {
            no_heap: attributes.no_heap,
            no_trap: attributes.no_trap,
            no_div: attributes.no_div,
        };
        self.assume_parameters(env)?;
        self.check_contracts(env, &env.body().pre)?;
        if wanted == Guarantees::default() {
            return self.run_to_post(env, result, place);
        }
        let slot = place.cloned().or_else(|| self.landing_place(result));
        let (body, ends) = self.branch(|this| {
            let val = this.run_to_post(env, result, place)?;
            slot.iter()
                .filter(|_| place.is_none())
                .for_each(|slot| this.move_to(slot, &val, result));
            Ok(())
        });
        self.b.site = self.lowerer.site(env.frame.def, Span::default());
        self.b.push(InstKind::Guaranteed { wanted, body });
        if ends {
            Ok(slot.map_or(Val::Nothing, |slot| self.read(slot, result)))
        } else {
            self.diverge()
        }
    }

    fn run_to_post(&mut self, env: &Env<'p>, result: Ty, place: Option<&Place>) -> Flow<Val<'p>> {
        let body = env.body();
        let val = self.returning(env, body.value, result, place)?;
        if let Some(local) = body.result {
            env.bind(local, place.map_or(val.clone(), |place| Val::Place(place.clone())));
        }
        match place {
            Some(place) => {
                self.holding(place, result, |this| this.check_contracts(env, &body.post))
            }
            None => self.check_contracts(env, &body.post),
        }?;
        Ok(val)
    }

    /// The body of a function or a lambda, which `return` leaves.
    pub(super) fn returning(
        &mut self,
        env: &Env<'p>,
        body: ExprId,
        result: Ty,
        place: Option<&Place>,
    ) -> Flow<Val<'p>> {
        let class = self.lowerer.repr(result).class;
        if !env.frame.usage.returning.contains(&body) {
            let env = Env { on_return: None, ..env.clone() };
            return match class {
                Class::Scalar | Class::Slice => self.scoped(|this| this.value(&env, body)),
                _ => self.deliver(&env, body, place).map(|()| Val::Nothing),
            };
        }
        let slot = place.cloned().or_else(|| self.landing_place(result));
        let write = |this: &mut Self| {
            this.labelled(|this, target| {
                let env =
                    Env { on_return: Some(Landing { target, place: slot.clone() }), ..env.clone() };
                this.deliver(&env, body, slot.as_ref())
            })
        };
        if class == Class::Slice { self.extending(write) } else { write(self) }?;
        Ok(slot.map_or(Val::Nothing, |slot| self.read(slot, result)))
    }

    /// Hands over a body's value. A `Seq` is handed over by running it into the sink.
    pub(super) fn deliver(&mut self, env: &Env<'p>, value: ExprId, place: Option<&Place>) -> Flow {
        match (&env.sink, env.body()[value].ty.kind()) {
            (Some(sink), TyKind::Seq(_)) => {
                self.scoped(|this| this.iterate_expression(env, value, sink))
            }
            _ => self.initialize(env, value, place),
        }
    }

    pub(super) fn constant(&mut self, def: DefId, args: &[Ty], ty: Ty, at: Where) -> Flow<Val<'p>> {
        let program = self.lowerer.program;
        let Resolved::Direct(def, args) = program.resolve(def, args) else {
            unreachable!("a `dyn` has no constants")
        };
        let frame = self.frame(def, args, at, None)?;
        let is_immediate = match &frame.body[frame.body.value].kind {
            ExprKind::Int(_) | ExprKind::Float(..) | ExprKind::Bool(_) | ExprKind::Str(_) => true,
            ExprKind::Call { callee, args, .. } => {
                args.is_empty()
                    && program.signature(*callee).kind == FunctionKind::Intrinsic
                    && self.lowerer.repr(ty).class == Class::Scalar
            }
            _ => false,
        };
        if is_immediate {
            let env = Env::new(Frame { caller: Some(at), ..frame });
            return self.value(&env, env.body().value);
        }
        let global = self.lowerer.global(def, &frame.args);
        Ok(self.read(Place::global(global), ty))
    }

    /// Computes a `const` or a `static`'s first value into the only parameter.
    pub(super) fn write_initializer(&mut self, def: DefId, args: Vec<Ty>) -> Flow {
        let result = Place::behind(self.b.body.params[0]);
        let ty = self.lowerer.concrete(self.lowerer.program.signature(def).ty.result, &args);
        let env = Env::new(self.frame(def, args, Where::Fixed(Site::NONE), None)?);
        let place = Some(&result).filter(|_| self.lowerer.repr(ty).class == Class::Aggregate);
        let val = self.returning(&env, env.body().value, ty, place)?;
        if place.is_none() {
            self.move_to(&result, &val, ty);
        }
        Ok(())
    }

    /// Checks a kernel's `pre`, and gives its thread count on each axis.
    pub(super) fn grid(&mut self, env: &Env<'p>) -> Flow<Vec<Value>> {
        self.check_contracts(env, &env.body().pre)?;
        let grid = env.body().grid.as_ref().expect("a kernel has a grid");
        let count = |(&axis, &size): (&ExprId, &u32)| {
            let count = self.scoped(|this| this.operand(env, axis))?;
            let (ok, at) = (self.compare_with(Comparison::Ge, count, 0), self.locate(env, axis));
            self.check(ok, Reason::Contract("the thread count is not negative".into()), at);
            if grid.has_barrier {
                let rest = self.b.binary_with(tine_ir::BinaryOp::Rem, count, size.into());
                let is_whole = self.compare_with(Comparison::Eq, rest, 0);
                let text = format!("a kernel with a barrier has whole groups of {size}");
                self.check(is_whole, Reason::Contract(text), at);
            }
            Ok(count)
        };
        grid.threads.iter().zip(&grid.group).map(count).collect()
    }

    pub(super) fn write_kernel_preparation(&mut self, kernel: DefId, args: Vec<Ty>) -> Flow {
        let instance = self.lowerer.instance(kernel, &args);
        let params = self.b.body.params.clone();
        let entry = self.enter(&instance.abi, &params);
        self.check_arguments(kernel, &args, &entry.args)?;
        let mut env = Env::new(self.frame(kernel, args, entry.at, None)?);
        self.bind_arguments(&mut env, entry.args, &[], []);
        let threads = self.grid(&env)?;
        for axis in 0..3 {
            let count = threads.get(axis).copied().unwrap_or_else(|| self.int(Type::I64, 1));
            let index = self.word(axis as u64);
            self.store(&Place::behind(params[params.len() - 1]).at(index), count);
        }
        Ok(())
    }
}
