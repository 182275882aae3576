//! The functions of `std.intrinsic`, which documents each.

use super::call::Caller;
use super::env::Env;
use super::scope::Cleanup;
use super::{Flow, Job, Val, Where, Writer};
use crate::repr::Class;
use tine_check::Event;
use tine_check::hir::{ExprId, ExprKind};
use tine_check::ty::{Ty, TyKind};
use tine_diagnostic::Code;
use tine_ir::list::OWNS_HEAP;
use tine_ir::{
    AtomicOp, BinaryOp, Callee, Combiner, Comparison, InstKind, Op, Place, Reason, Signature, Type,
    UnaryOp, Value,
};

impl<'p> Writer<'_, 'p> {
    /// The intrinsics that depend on how their argument is written.
    pub(super) fn intrinsic_of_syntax(
        &mut self,
        env: &Env<'p>,
        id: ExprId,
        name: &str,
        args: &[ExprId],
    ) -> Option<Flow<Val<'p>>> {
        match (name, &env.body()[*args.first()?].kind) {
            ("panic", ExprKind::Str(text)) => {
                let at = self.locate(env, id);
                Some(self.trap(Reason::Panic(text.clone()), at))
            }
            ("unavailable", ExprKind::Str(why)) => {
                let name = &self.lowerer.program.target().name;
                let hint = match self.lowerer.program.target().os.as_str() {
                    "none" => "describe the device in the board's file",
                    _ => "name a board with `--target`",
                };
                self.lowerer.error(Code::NeedsBoard, format!("`{name}` {why}"), hint);
                Some(self.diverge())
            }
            ("assert", _) => {
                let mut check = |this: &mut Self, holds| {
                    let at = this.locate(env, id);
                    this.check(holds, Reason::Assertion, at);
                };
                Some(self.insist(env, args[0], &mut check).map(|()| Val::Nothing))
            }
            // The frame is that of `std`'s method, and its parent is the caller's.
            ("sqrt", _) if env.frame.parent.as_ref().is_some_and(|caller| caller.fast_math) => {
                let value = self.operand(env, args[0]);
                Some(value.map(|value| Val::Scalar(self.b.unary(UnaryOp::FastSqrt, value))))
            }
            ("address_of", _) => Some(self.path(env, args[0]).map(|path| {
                let ty = self.ty(env, args[0]);
                let place = match self.reach(&path, false) {
                    Val::Place(place) => place,
                    val => self.duplicate(&val, ty),
                };
                let address = self.address(&place);
                Val::Scalar(self.b.bit_cast(address, Type::PTR))
            })),
            _ => None,
        }
    }

    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        types: &[Ty],
        args: Vec<Val<'p>>,
        at: Where,
        place: Option<&Place>,
    ) -> Flow<Val<'p>> {
        let scalars: Vec<Value> = args
            .iter()
            .filter_map(|arg| if let Val::Scalar(value) = arg { Some(*value) } else { None })
            .collect();
        let irs: Vec<Type> = types.iter().map(|&ty| self.lowerer.repr(ty).ir).collect();
        if let Some(value) = self.numeric_intrinsic(name, &irs, &scalars, at) {
            return Ok(Val::Scalar(value));
        }
        if let Some(number) = self.type_fact(name, types, &irs).or_else(|| self.handler_fact(name))
        {
            return Ok(Val::Scalar(self.int(number.0, number.1)));
        }
        match name {
            "check_bounds" => self.check(scalars[0], Reason::Bounds, at),
            "check_overflow" => self.check(scalars[0], Reason::Overflow, at),
            "out_of_memory" => {
                return self.trap(Reason::OutOfMemory, Where::Fixed(tine_ir::Site::NONE));
            }
            "stack_overflow" => {
                return self.trap(Reason::StackOverflow, Where::Fixed(tine_ir::Site::NONE));
            }
            "unreachable" => return self.diverge(),
            "panic" => {
                let text = Ty::new(TyKind::Named(self.lowerer.program.lang().str, vec![]));
                let bytes = self.lowerer.fields(text)[0];
                let (run, len) = self.elements(&Val::Place(args[0].place().field(0)), bytes);
                let data = self.address(&run);
                return self.trap(Reason::PanicWith(data, len), at);
            }
            "variant_index" => return Ok(Val::Scalar(self.variant_index(&args[0], types[0]))),
            "run_program" => return self.run_program(at),
            "is_handled" => return Ok(Val::Scalar(self.is_handled(scalars[0]))),
            "run_line_handler" => self.run_line_handler(types[0], &scalars, at),
            "run_timer_handler" | "run_on_exception" => {
                let event = if args.len() == 1 { Event::Timer } else { Event::Exception };
                let mut args = args;
                args[0] = self.frame_at(types[0], scalars[0]);
                self.run_handler(event, args, at)?;
            }
            "run_on_trap" => self.run_handler(Event::Trap, args, at)?,
            "ensure" => {
                let [Val::Block(body), Val::Block(cleanup)] = &args[..] else {
                    unreachable!("it takes two blocks")
                };
                return self.scoped(|this| {
                    this.cleanups.push(Cleanup::Run(cleanup.clone()));
                    this.invoke(body, vec![], place)
                });
            }
            "barrier" => self.b.push(InstKind::Barrier),
            "combine_add" | "combine_min" | "combine_max" | "combine_or" => {
                let op = match name {
                    "combine_add" => Combiner::Add,
                    "combine_min" => Combiner::Min,
                    "combine_max" => Combiner::Max,
                    _ => Combiner::Or,
                };
                let (place, value) = (args[0].place().clone(), self.scalar(&args[1]));
                self.b.push(InstKind::Combine { op, place, value });
            }
            "may_recurse" => {
                let answer = Place::global(self.lowerer.may_recurse());
                return Ok(Val::Scalar(self.load(&answer)));
            }
            "fence" => self.b.push(InstKind::Fence),
            "stack_pointer" => return Ok(Val::Scalar(self.b.op(self.word, Op::StackPointer))),
            "system_call" => {
                let signed = Type::int(self.lowerer.options.pointer_bytes as u8 * 8, true);
                return Ok(Val::Scalar(self.b.op(signed, Op::SystemCall(scalars))));
            }
            "enlarge" => return Ok(Val::Scalar(self.enlarge(&args, at))),
            "allocate" | "free" | "is_unique" => return Ok(self.heap_intrinsic(name, &scalars)),
            _ if name.starts_with("atomic_") || name.starts_with("volatile_") => {
                self.check_single_access(name, types[0])?;
                return Ok(self.shared_memory_intrinsic(name, irs[0], &scalars));
            }
            _ => return self.memory_intrinsic(name, types[0], args, &scalars, place),
        }
        Ok(Val::Nothing)
    }

    fn numeric_intrinsic(
        &mut self,
        name: &str,
        types: &[Type],
        args: &[Value],
        at: Where,
    ) -> Option<Value> {
        let mut unary = |op| self.b.unary(op, args[0]);
        Some(match name {
            "popcount" => unary(UnaryOp::Popcount),
            "clz" => unary(UnaryOp::Clz),
            "ctz" => unary(UnaryOp::Ctz),
            "swap_bytes" => unary(UnaryOp::SwapBytes),
            "float_abs" => unary(UnaryOp::Abs),
            "sqrt" => unary(UnaryOp::Sqrt),
            "floor" => unary(UnaryOp::Floor),
            "ceil" => unary(UnaryOp::Ceil),
            "trunc" => unary(UnaryOp::Trunc),
            "fma" => self.b.op(types[0], Op::Fma(args[0], args[1], args[2])),
            "mul_high" => self.b.binary(BinaryOp::MulHigh, args[0], args[1]),
            "rotl" => self.b.binary(BinaryOp::Rotl, args[0], args[1]),
            "rotr" => self.b.binary(BinaryOp::Rotr, args[0], args[1]),
            "add_overflows" => {
                self.b.op(Type::BOOL, Op::Overflows(BinaryOp::Add, args[0], args[1]))
            }
            "sub_overflows" => {
                self.b.op(Type::BOOL, Op::Overflows(BinaryOp::Sub, args[0], args[1]))
            }
            "mul_overflows" => {
                self.b.op(Type::BOOL, Op::Overflows(BinaryOp::Mul, args[0], args[1]))
            }
            "wrap" => self.convert(args[0], types[1]),
            "bit_cast" => self.b.bit_cast(args[0], types[1]),
            "converts" => {
                let conditions = self.fits(args[0], types[1]);
                self.all(conditions)
            }
            "convert" => {
                for fits in self.fits(args[0], types[1]) {
                    self.check(fits, Reason::Conversion, at);
                }
                self.convert(args[0], types[1])
            }
            _ => return None,
        })
    }

    fn type_fact(&mut self, name: &str, types: &[Ty], irs: &[Type]) -> Option<(Type, i128)> {
        let layout = &self.lowerer.module.types;
        Some(match name {
            "size_of" => (Type::I64, layout.size(irs[0]).into()),
            "align_of" => (Type::I64, layout.align(irs[0]).into()),
            "is_signed" => (Type::BOOL, irs[0].is_signed().into()),
            "min_value" => (irs[0], irs[0].range()?.0),
            "max_value" => (irs[0], irs[0].range()?.1),
            "same_type" => (Type::BOOL, (types[0] == types[1]).into()),
            "is_plain" => (Type::BOOL, (!self.lowerer.repr(types[0]).counted).into()),
            "is_listed_as_bytes" => (Type::BOOL, self.lowerer.is_listed_as_bytes(types[0]).into()),
            "list_header" => (self.word, self.lowerer.list_header(types[0]).0.into()),
            "list_align" => (self.word, self.lowerer.list_header(types[0]).1.into()),
            "w1c_mask" => {
                let fields =
                    self.bit_fields(types[0]).iter().filter(|field| field.write_one_to_clear);
                (Type::U64, fields.map(|field| ((1i128 << field.width) - 1) << field.low).sum())
            }
            _ => return None,
        })
    }

    pub(super) fn variant_index(&mut self, val: &Val<'p>, ty: Ty) -> Value {
        let sum = self.lowerer.sum(ty).expect("only a sum has variants");
        let tag = self.tag(val, &sum);
        let mut index = self.b.convert(tag, Type::I64);
        for (position, variant) in
            (0..).zip(&sum.variants).filter(|(position, it)| it.tag != *position)
        {
            let (is_this, position) = (
                self.b.compare_with(Comparison::Eq, tag, variant.tag),
                self.b.int(Type::I64, position),
            );
            index = self.b.select(is_this, position, index);
        }
        index
    }

    fn run_program(&mut self, at: Where) -> Flow<Val<'p>> {
        let program = self.lowerer.program;
        if !self.lowerer.runs_tests {
            return match program.entry() {
                Ok(entry) => self.call(entry, &[], vec![], &Caller::at(at), None),
                Err(error) => {
                    self.lowerer.report(error);
                    self.diverge()
                }
            };
        }
        let chosen = Place::global(self.lowerer.test_index());
        let address = self.address(&chosen);
        let address = self.b.bit_cast(address, Type::PTR);
        let on = self.b.op(Type::U32, Op::VolatileLoad(address));
        let status = Place::local(self.b.local(Type::I64));
        let mut cases = vec![];
        for (index, (_, test)) in (0..).zip(program.tests()) {
            let (case, _) = self.branch(|this| {
                let result = this.call(test, &[], vec![], &Caller::at(at), None)?;
                let result = this.scalar(&result);
                this.store(&status, result);
                Ok(())
            });
            cases.push((vec![index], case));
        }
        let default = self.block(|this| this.store_int(&status, 1));
        self.b.push(InstKind::Switch { on, cases, default });
        Ok(Val::Scalar(self.load(&status)))
    }

    fn heap_intrinsic(&mut self, name: &str, args: &[Value]) -> Val<'p> {
        if name == "is_unique" {
            return Val::Scalar(self.b.op(Type::BOOL, Op::IsUnique(args[0])));
        }
        self.lowerer.need_heap();
        if name == "allocate" {
            self.guard();
            return Val::Scalar(
                self.b.op(Type::PTR, Op::Allocate { size: args[0], align: args[1] }),
            );
        }
        self.b.push(InstKind::Free { address: args[0], size: args[1], align: args[2] });
        Val::Nothing
    }

    /// Only the runtime's own allocator can, and the interpreter doesn't use that.
    fn enlarge(&mut self, args: &[Val<'p>], at: Where) -> Value {
        let result = Place::local(self.b.local(Type::PTR));
        self.store_int(&result, 0);
        if !self.lowerer.options.traps_return {
            let signature = Signature { result: Some(Type::BOOL), ..Signature::default() };
            let marker = self.lowerer.request(OWNS_HEAP.into(), &signature, Job::OwnsHeap);
            self.lowerer.module.functions[marker].attributes.no_inline = true;
            let (condition, callee) = (self.b.body.values.push(Type::BOOL), Callee::Direct(marker));
            self.b.push(InstKind::Call { result: Some(condition), callee, args: vec![] });
            let enlarge =
                self.lowerer.program.find("std.runtime.heap.enlarge").expect("`std` has it");
            let (then, _) = self.branch(|this| {
                let val = this.call(enlarge, &[], args.to_vec(), &Caller::at(at), None)?;
                let address = this.scalar(&val);
                this.store(&result, address);
                Ok(())
            });
            self.b.push(InstKind::If { condition, then, otherwise: vec![] });
        }
        self.load(&result)
    }

    fn check_single_access(&mut self, name: &str, ty: Ty) -> Flow {
        let repr = self.lowerer.repr(ty);
        let is_register = name.starts_with("volatile_");
        // A register could hold a pattern that is no `Bool` and no variant.
        let takes_any_bits = repr.ir.as_int().is_some() && self.lowerer.sum(ty).is_none();
        let fits = self.lowerer.module.types.size(repr.ir) <= self.lowerer.options.pointer_bytes;
        if repr.class == Class::Scalar && (!is_register || takes_any_bits && fits) {
            return Ok(());
        }
        let message = format!(
            "`{}` can't be read or written in one access",
            self.lowerer.program.type_name(ty)
        );
        let hint = match is_register {
            true => "a register is an integer or a `bits` type, no wider than an address",
            false => "an `Atomic` holds a number, a `Bool` or a pointer; use `Locked` for more",
        };
        self.lowerer.error(Code::NotOneAccess, message, hint);
        self.diverge()
    }

    /// The IR's atomic and volatile accesses are of integers, so other scalars travel as their bits.
    fn shared_memory_intrinsic(&mut self, name: &str, ty: Type, args: &[Value]) -> Val<'p> {
        let address = args[0];
        let stored = Type::int(self.lowerer.module.types.size(ty) as u8 * 8, ty.is_signed());
        let mut bits = |index: usize| match ty {
            Type::BOOL => self.b.convert(args[index], stored),
            _ => self.b.bit_cast(args[index], stored),
        };
        let op = match name {
            "volatile_read" => Op::VolatileLoad(address),
            "atomic_load" => Op::AtomicLoad(address),
            "atomic_swap" => Op::Atomic { op: AtomicOp::Swap, address, value: bits(1) },
            "atomic_add" => Op::Atomic { op: AtomicOp::Add, address, value: bits(1) },
            "atomic_cas" => Op::CompareAndSwap { address, expected: bits(1), value: bits(2) },
            _ => {
                let value = bits(1);
                self.b.push(match name {
                    "atomic_store" => InstKind::AtomicStore { address, value },
                    _ => InstKind::VolatileStore { address, value },
                });
                return Val::Nothing;
            }
        };
        let result = self.b.op(stored, op);
        Val::Scalar(match ty {
            Type::BOOL => self.b.compare_with(Comparison::Ne, result, 0),
            _ => self.b.bit_cast(result, ty),
        })
    }

    fn memory_intrinsic(
        &mut self,
        name: &str,
        ty: Ty,
        args: Vec<Val<'p>>,
        scalars: &[Value],
        place: Option<&Place>,
    ) -> Flow<Val<'p>> {
        let repr = self.lowerer.repr(ty);
        let element = |index: usize| Place::behind(args[0].slice().0).at(scalars[index]);
        match name {
            "slice_len" => return Ok(Val::Scalar(self.convert(args[0].slice().1, Type::I64))),
            "slice_address" => {
                return Ok(Val::Scalar(self.b.bit_cast(args[0].slice().0, Type::PTR)));
            }
            "slice_at" => {
                let run = self.lowerer.run_of(ty);
                return Ok(Val::Slice {
                    data: self.b.bit_cast(scalars[0], run),
                    len: self.convert(scalars[1], self.word),
                });
            }
            "offset" => {
                let elements = self.b.convert(scalars[1], self.word);
                let bytes = self.b.binary_with(
                    BinaryOp::WrapMul,
                    elements,
                    self.lowerer.module.types.size(repr.ir).into(),
                );
                return Ok(Val::Scalar(self.b.op(Type::PTR, Op::Offset(scalars[0], bytes))));
            }
            "with_place" => {
                let Val::Block(visit) = &args[1] else { unreachable!("it takes a block") };
                let target = self.behind(scalars[0], repr.ir);
                return self.invoke(visit, vec![Val::Place(target)], place);
            }
            "zeroed" => match place {
                Some(place) => self.b.push(InstKind::Zero(place.clone())),
                None if repr.class == Class::Scalar => {
                    return Ok(Val::Scalar(self.b.op(repr.ir, Op::Const(0))));
                }
                None => {}
            },
            "read" | "take" => {
                let source = self.behind(scalars[0], repr.ir);
                match place {
                    Some(place) if name == "take" => self.move_to(place, &Val::Place(source), ty),
                    Some(place) => self.copy_to(place, &Val::Place(source), ty),
                    None => return Ok(self.read(source, ty)),
                }
            }
            "init" => {
                let target = self.behind(scalars[0], repr.ir);
                match &args[1] {
                    Val::Offered { holds, .. } => {
                        self.move_to(&target, &args[1], ty);
                        self.store_int(holds, 0);
                    }
                    value => self.copy_to(&target, value, ty),
                }
            }
            "overwrite" => self.move_to(args[0].place(), &args[1], ty),
            "set_element" => self.move_to(&element(0), &args[2], ty),
            "swap_elements" => {
                let (a, b, spare) = (element(0), element(1), self.temporary(ty));
                for (to, from) in [(&spare, &a), (&a, &b), (&b, &spare)] {
                    self.move_to(to, &Val::Place(from.clone()), ty);
                }
            }
            "move_elements" => {
                let run = self.lowerer.run_of(ty);
                let (to, from) =
                    (self.b.bit_cast(scalars[0], run), self.b.bit_cast(scalars[1], run));
                let count = self.convert(scalars[2], self.word);
                self.b.push(InstKind::MoveElements { to, from, count });
            }
            _ => unreachable!("`{name}` is no intrinsic"),
        }
        Ok(Val::Nothing)
    }
}
