//! Random loop nests over arrays, whose checks sometimes pass throughout and sometimes fail midway.

use crate::differential::{no_place, optimised, seeds};
use crate::generate::{INTEGERS, Random};
use tine_interp::{Error, Machine, Outcome};
use tine_ir::BinaryOp::*;
use tine_ir::Comparison::*;
use tine_ir::{
    BinaryOp, Block, Builder, Comparison, Function, GlobalId, InstKind, Label, Module, Op, Param,
    Place, Reason, Signature, Site, Type, UnaryOp, Value, Verified, verify,
};
use tine_opt::{Destination, Options};

const LEN: i128 = 96;

/// `put` sets an element of each array, and `digest` gives a hash of all that `main` has changed.
const PRELUDE: &str = "
static @a: [T; 96] = zero
static @b: [T; 96] = zero
static @hash: u64 = zero
fn @put(v0: u64, v1: u64, v2: u64) {
  v3: T = convert v1  v4: T = convert v2  store @a[v0], v3  store @b[v0], v4
  return
}
fn @digest() -> u64 {
  v0: u64 = const 0  v1: u64 = const 96  v2: u64 = const 1000003
  for b0 v3: u64 in v0..v1 {
    v4: T = load @a[v3]  v5: T = load @b[v3]  v6: u64 = convert v4  v7: u64 = convert v5
    v8: u64 = load @hash  v9: u64 = wrap_add v8, v6  v10: u64 = wrap_mul v9, v2
    v11: u64 = wrap_add v10, v7  v12: u64 = wrap_mul v11, v2
    store @hash, v12
  }
  v13: u64 = load @hash
  return v13
}";

/// `main` takes three small numbers, one that may be vast, and the length that it gives the arrays.
fn program(seed: u64) -> Module {
    let mut random = Random(seed);
    let (element, name) = random.pick(&[
        (Type::I32, "i32"),
        (Type::I64, "i64"),
        (Type::U32, "u32"),
        (Type::I16, "i16"),
        (Type::U8, "u8"),
    ]);
    let mut module = tine_ir::parse(&PRELUDE.replace('T', name)).unwrap();
    let params = [Type::I64, Type::I64, Type::I64, Type::I64, Type::U64].map(Param::plain).into();
    let signature = Signature { params, result: Some(Type::I64), ..Signature::default() };
    let b = Builder::new(&signature);
    let params = b.body.params.clone();
    let mut writer = Writer {
        b,
        random,
        element,
        vast: params[3],
        len: params[4],
        small: params[..3].into(),
        moving: vec![],
        cursors: vec![],
        totals: vec![],
        labels: vec![],
        traps: 0,
    };
    writer.main(seed.is_multiple_of(3));
    let body = Some(writer.b.finish());
    module.functions.push(Function { body, ..Function::new("main".into(), signature) });
    module
}

struct Writer {
    b: Builder,
    random: Random,
    element: Type,
    vast: Value,
    len: Value,
    small: Vec<Value>,
    /// The counters in scope, and what has been made from them.
    moving: Vec<Value>,
    /// Variables that index, and variables that sum.
    cursors: Vec<Place>,
    totals: Vec<(Place, Type)>,
    labels: Vec<Label>,
    traps: u32,
}

impl Writer {
    fn one_in(&mut self, count: usize) -> bool {
        self.random.below(count) == 0
    }

    fn main(&mut self, for_vectors: bool) {
        for ty in [self.element, Type::I64, self.random.pick(&INTEGERS)] {
            let (total, cursor) = (self.b.local(ty), self.b.local(Type::I64));
            let first = if self.one_in(6) { self.vast } else { self.fixed() };
            let first = self.b.convert(first, ty);
            self.b.push(InstKind::Store(Place::local(total), first));
            let first = if self.one_in(12) { self.vast } else { self.fixed() };
            self.b.push(InstKind::Store(Place::local(cursor), first));
            self.totals.push((Place::local(total), ty));
            self.cursors.push(Place::local(cursor));
        }
        if for_vectors {
            self.vector_loop()
        } else {
            self.repeat(2)
        }
        let mut result = self.b.int(Type::I64, 0);
        let cursors = self.cursors.iter().map(|place| (place.clone(), Type::I64));
        for (place, ty) in cursors.chain(self.totals.clone()) {
            let value = self.b.op(ty, Op::Load(place));
            let value = self.b.convert(value, Type::I64);
            let scaled = self.b.binary_with(WrapMul, result, 1_000_003);
            result = self.b.binary(WrapAdd, scaled, value);
        }
        self.b.push(InstKind::Return(Some(result)));
    }

    fn check(&mut self, ok: Value, reason: Reason) {
        self.traps += 1;
        let at =
            self.b.op(Type::SITE, Op::Site(Site { definition: 0, token: self.traps, scope: 0 }));
        self.b.push(InstKind::Check { ok, reason, at });
    }

    fn checked(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.b.type_of(a);
        let ok = match op {
            Add | Sub | Mul => {
                let overflows = self.b.op(Type::BOOL, Op::Overflows(op, a, b));
                self.b.unary(UnaryOp::Not, overflows)
            }
            Div | Rem => self.b.compare_with(Gt, b, 0),
            Shl | Shr => {
                let count = self.b.convert(b, Type::U64);
                self.b.compare_with(Lt, count, ty.as_int().unwrap().0.into())
            }
            _ => return self.b.binary(op, a, b),
        };
        self.check(ok, Reason::Overflow);
        self.b.binary(op, a, b)
    }

    fn fixed(&mut self) -> Value {
        match self.one_in(2) {
            true => self.random.pick(&self.small),
            false => self.b.int(Type::I64, self.random.pick(&[0, 0, 1, 1, 2, 3, 7, -1])),
        }
    }

    fn choose(&mut self, condition: Value, options: [Value; 2]) -> Value {
        if self.one_in(2) {
            return self.b.select(condition, options[0], options[1]);
        }
        let ty = self.b.type_of(options[0]);
        let place = Place::local(self.b.local(ty));
        let [then, otherwise] =
            options.map(|it| self.b.block(|b| b.push(InstKind::Store(place.clone(), it))));
        self.b.push(InstKind::If { condition, then, otherwise });
        self.b.op(ty, Op::Load(place))
    }

    fn comparison(&mut self) -> Comparison {
        self.random.pick(&[Lt, Lt, Le, Gt, Ge, Eq, Ne])
    }

    fn position(&mut self, depth: u32) -> Value {
        match self.random.below(if depth == 0 { 5 } else { 14 }) {
            0..4 if !self.moving.is_empty() => self.random.pick(&self.moving),
            0..5 => self.b.op(Type::I64, Op::Load(self.random.pick(&self.cursors))),
            5..10 => {
                let ops =
                    [Add, Add, Add, Sub, Mul, Mul, WrapAdd, WrapMul, Div, Rem, And, Or, Shl, Shr];
                let (op, a, b) = (self.random.pick(&ops), self.position(depth - 1), self.fixed());
                self.checked(op, a, b)
            }
            10 | 11 => {
                let a = if self.one_in(3) { self.fixed() } else { self.position(depth - 1) };
                let (b, op) =
                    (self.position(depth - 1), self.random.pick(&[Add, Add, Sub, Mul, Xor]));
                self.checked(op, a, b)
            }
            12 => {
                let a = self.position(depth - 1);
                let b = if self.one_in(2) { self.fixed() } else { self.position(0) };
                let how = self.comparison();
                let (condition, options) =
                    (self.b.compare(how, a, b), self.random.pick(&[[a, b], [b, a]]));
                self.choose(condition, options)
            }
            _ => {
                let (mut value, ty) = (self.position(depth - 1), self.random.pick(&INTEGERS));
                if self.one_in(2) {
                    let op = self.random.pick(&[Add, Mul, WrapAdd]);
                    value = self.checked(op, value, self.vast);
                }
                let narrow = self.b.convert(value, ty);
                self.b.convert(narrow, Type::I64)
            }
        }
    }

    fn element_at(&mut self, index: Value) -> Place {
        let index = self.b.convert(index, Type::U64);
        let ok = self.b.compare(Lt, index, self.len);
        self.check(ok, Reason::Bounds);
        Place::global(GlobalId::from_u32(self.random.below(2) as u32)).at(index)
    }

    /// A number made from what `load` gives.
    fn datum(&mut self, ty: Type, load: fn(&mut Self) -> Value) -> Value {
        let value = load(self);
        let value = self.b.convert(value, ty);
        let other = match self.random.below(5) {
            0 | 1 => return value,
            2 => self.fixed(),
            3 => self.vast,
            _ => load(self),
        };
        let (op, other) = (self.random.pick(&[Add, Add, Sub, Mul, Xor]), self.b.convert(other, ty));
        self.checked(op, value, other)
    }

    fn accumulate(&mut self, load: fn(&mut Self) -> Value) {
        let (place, ty) = self.random.pick(&self.totals);
        let (old, amount) = (self.b.op(ty, Op::Load(place.clone())), self.datum(ty, load));
        let op = self.random.pick(&[Add, Add, Add, Sub, WrapAdd]);
        let new = self.checked(op, old, amount);
        self.b.push(InstKind::Store(place, new));
    }

    /// Replaces a variable, or moves it part of the way to a goal. Some steps only look like that.
    fn approach(&mut self, load: fn(&mut Self) -> Value) {
        let (place, ty) = self.random.pick(&self.totals);
        let (old, goal) = (self.b.op(ty, Op::Load(place.clone())), self.datum(ty, load));
        let goal = self.b.binary_with(Rem, goal, self.random.pick(&[5, 100]));
        let (back, forth) = self.random.pick(&[(Sub, Add), (Sub, Add), (Sub, Sub), (WrapSub, Add)]);
        let [a, b] = self.random.pick(&[[goal, old], [old, goal]]);
        let gap = if self.one_in(5) { old } else { self.checked(back, a, b) };
        let (divide, by) = (self.random.pick(&[Div, Shr]), self.fixed());
        let by = self.b.convert(by, ty);
        let step = self.checked(divide, gap, by);
        let new = if self.one_in(4) { goal } else { self.checked(forth, old, step) };
        self.b.push(InstKind::Store(place, new));
        if self.one_in(2) {
            let index = self.b.convert(old, Type::I64);
            self.moving.push(index);
        }
    }

    /// Like a step of Collatz's sequence.
    fn short_branch(&mut self) {
        let ((place, ty), condition) = (self.random.pick(&self.totals), self.condition());
        let old = self.b.op(ty, Op::Load(place.clone()));
        let [then, otherwise] = [(); 2].map(|()| {
            self.nested(None, |this| {
                let new = (0..this.random.below(4)).fold(old, |value, _| {
                    let by = this.random.integer(ty);
                    let (by, op) = (this.b.int(ty, by), this.random.pick(&[Add, Sub, Mul]));
                    let [a, b] = this.random.pick(&[[value, by], [value, by], [by, value]]);
                    this.checked(op, a, b)
                });
                this.b.push(InstKind::Store(place.clone(), new));
            })
        });
        self.b.push(InstKind::If { condition, then, otherwise });
    }

    fn advance(&mut self, cursor: Place, op: BinaryOp, step: Value) {
        let old = self.b.op(Type::I64, Op::Load(cursor.clone()));
        let new = self.checked(op, old, step);
        self.b.push(InstKind::Store(cursor, new));
    }

    fn leave_unless(&mut self, condition: Value, label: Label) {
        let otherwise = self.b.block(|b| b.push(InstKind::Exit(label)));
        self.b.push(InstKind::If { condition, then: vec![], otherwise });
    }

    fn nested(&mut self, label: Option<Label>, write: impl FnOnce(&mut Self)) -> Block {
        let (moving, labels, cursors) =
            (self.moving.len(), self.labels.len(), self.cursors.clone());
        self.labels.extend(label);
        self.b.open();
        write(self);
        self.moving.truncate(moving);
        self.labels.truncate(labels);
        self.cursors = cursors;
        self.b.close()
    }

    fn statements(&mut self, depth: u32) {
        (0..1 + self.random.below(3)).for_each(|_| self.statement(depth));
    }

    fn condition(&mut self) -> Value {
        let a = if self.one_in(5) { self.fixed() } else { self.position(1) };
        let b = if self.one_in(4) { self.position(0) } else { self.fixed() };
        let how = self.comparison();
        self.b.compare(how, a, b)
    }

    fn statement(&mut self, depth: u32) {
        let load: fn(&mut Self) -> Value = |this| {
            let index = this.position(2);
            if this.one_in(3) {
                return index;
            }
            let place = this.element_at(index);
            this.b.op(this.element, Op::Load(place))
        };
        match self.random.below(if depth == 0 { 9 } else { 14 }) {
            0 if self.one_in(2) => self.short_branch(),
            1 if self.one_in(2) => self.approach(load),
            0..3 => self.accumulate(load),
            3 | 4 => {
                let (value, index) = (self.datum(self.element, load), self.position(2));
                let place = self.element_at(index);
                self.b.push(InstKind::Store(place, value));
            }
            5 | 6 => {
                let (cursor, op) =
                    (self.random.pick(&self.cursors), self.random.pick(&[Add, Add, Sub, WrapAdd]));
                let step = if self.one_in(5) { self.position(0) } else { self.fixed() };
                self.advance(cursor, op, step);
            }
            7 => {
                let made = self.position(1);
                self.moving.push(made);
            }
            8 => {
                let (condition, label) = (self.condition(), self.random.pick(&self.labels));
                self.leave_unless(condition, label);
            }
            9 | 10 => {
                let condition = self.condition();
                let [then, otherwise] =
                    [(); 2].map(|()| self.nested(None, |it| it.statements(depth - 1)));
                self.b.push(InstKind::If { condition, then, otherwise });
            }
            11 => {
                let label = self.b.body.new_label();
                let body = self.nested(Some(label), |it| it.statements(depth - 1));
                self.b.push(InstKind::Scope { label, body });
            }
            _ => self.repeat(depth - 1),
        }
    }

    /// Its bounds are small, or counters of the loops around it.
    fn repeat(&mut self, depth: u32) {
        let label = self.b.body.new_label();
        let [start, end] = [self.fixed(), self.random.pick(&self.small)].map(|bound| {
            if self.moving.is_empty() || !self.one_in(4) {
                return bound;
            }
            let outer = self.random.pick(&self.moving);
            self.b.binary_with(And, outer, 15)
        });
        let (own, stride) =
            (Place::local(self.b.local(Type::I64)), self.random.pick(&[1, 1, 2, 3, 4]));
        let given = self.b.binary_with(And, self.small[2], 3);
        let given = self.b.binary_with(Add, given, 1);
        let (counter, inclusive) = (self.b.body.values.push(Type::I64), self.one_in(3));
        let shape = self.random.below(7);
        let (first, limit, how, op) = match shape {
            0 => (end, start, if inclusive { Ge } else { Gt }, Sub),
            _ => (
                start,
                end,
                if inclusive { Le } else { Lt },
                if shape == 1 { Add } else { WrapAdd },
            ),
        };
        self.b.push(InstKind::Store(own.clone(), first));
        let body = self.nested(Some(label), |this| {
            if shape > 2 {
                this.moving.push(counter);
                return this.statements(depth);
            }
            let at = this.b.op(Type::I64, Op::Load(own.clone()));
            this.moving.push(at);
            let goes_on = this.b.compare(how, at, limit);
            // A `while` tests first, and a range with a step tests last.
            if shape < 2 {
                this.leave_unless(goes_on, label);
            }
            this.statements(depth);
            this.leave_unless(goes_on, label);
            let stride = if this.one_in(3) { given } else { this.b.int(Type::I64, stride) };
            this.advance(own, op, stride);
        });
        self.b.push(match shape {
            0 | 1 => InstKind::Loop { label, finite: false, body },
            _ => InstKind::For { label, counter, start, end, inclusive, body },
        });
    }

    /// One long loop whose indices all move by one.
    fn vector_loop(&mut self) {
        let load: fn(&mut Self) -> Value = |this| {
            let index = this.random.pick(&this.moving);
            let place = this.element_at(index);
            this.b.op(this.element, Op::Load(place))
        };
        let (label, counter) = (self.b.body.new_label(), self.b.body.values.push(Type::I64));
        let (start, end) = (self.fixed(), self.b.binary_with(WrapAdd, self.small[0], 20));
        let far = self.b.binary_with(WrapMul, self.small[1], 8);
        let body = self.nested(Some(label), |this| {
            let (offset, op) = (this.fixed(), this.random.pick(&[Add, Sub]));
            let others = [this.checked(Add, counter, offset), this.checked(op, far, counter)];
            this.moving.extend([counter, counter].into_iter().chain(others));
            let stores = this.one_in(2);
            for _ in 0..1 + this.random.below(2) {
                if stores {
                    let (value, index) =
                        (this.datum(this.element, load), this.random.pick(&this.moving));
                    let place = this.element_at(index);
                    this.b.push(InstKind::Store(place, value));
                } else {
                    this.accumulate(load);
                }
            }
        });
        let inclusive = self.one_in(3);
        self.b.push(InstKind::For { label, counter, start, end, inclusive, body });
    }
}

/// The interpreter runs only 64-bit programs, and these have no addresses.
fn with_word(module: &Module, bytes: u64) -> Module {
    let text = module.to_string();
    let (_, rest) = text.split_once('\n').unwrap();
    tine_ir::parse(&format!("pointer_bytes {bytes}\n{rest}")).unwrap()
}

fn behaviour(module: &Verified, seed: u64) -> Vec<Result<Outcome, Error>> {
    let (mut machine, mut random) = (Machine::new(module, &no_place).unwrap(), Random(seed));
    let mut outcomes = vec![];
    for round in 0..24 {
        if round % 4 == 0 {
            // Small numbers, and in some rounds a few that may be of any size.
            let (bits, least) = (random.pick(&[2, 7, 14, 29]), random.pick(&[0, 0, 2]));
            for index in 0..LEN as u64 {
                let [a, b] = [(); 2].map(|()| match round % 8 == 4 && random.below(12) == 0 {
                    true => random.integer(Type::I64) as u64 >> random.pick(&[0, 32, 33]),
                    false => (random.next() % (1 << bits)).wrapping_sub(least),
                });
                machine.call("put", &[index, a, b]).unwrap();
            }
        }
        let [x, y, z] = [(); 3].map(|()| (random.below(13) as u64).wrapping_sub(1));
        let len =
            random.pick(&[LEN as u64, LEN as u64, x, y, z, x.wrapping_mul(y), x.wrapping_add(21)]);
        let len = len.wrapping_add(random.pick(&[0, 0, 1])).min(LEN as u64);
        let vast = random.pick(&[Type::I64, Type::I64, Type::I32, Type::U32]);
        outcomes.push(machine.call("main", &[x, y, z, random.integer(vast) as u64, len]));
        outcomes.push(machine.call("digest", &[]));
    }
    outcomes
}

#[test]
fn random_loops_keep_their_results_their_stores_and_their_first_trap() {
    let (seeds, mut hoisted, mut tried, mut small) = (seeds(300), 0, 0, 0);
    for seed in seeds.clone() {
        let module = verify(program(seed)).unwrap();
        let expected = behaviour(&module, seed);
        let stopped = expected.iter().find(|it| matches!(it, Err(Error::Stopped { .. })));
        assert!(stopped.is_none(), "{seed}: {stopped:?}");
        let bytes = if seed % 3 == 1 { 4 } else { 8 };
        let options =
            Options { has_vectors: bytes == 8, ..Options::new(Destination::OptimisedCpu) };
        let after = optimised(with_word(&module, bytes), &["main", "put", "digest"], options);
        let after = verify(with_word(&after, 8)).unwrap();
        let text = after.to_string();
        assert!(behaviour(&after, seed) == expected, "seed {seed}:\n{}\nbecame\n{text}", *module);
        hoisted += usize::from(text.contains("tine.unlikely"));
        tried += usize::from(text.contains("const 4096"));
        small += usize::from(bytes == 4 && text.contains("i64 = const 2147483647"));
    }
    let count = seeds.count();
    assert!(hoisted >= count / 3 && tried >= count / 20, "{hoisted} and {tried} of {count}");
    assert!(small >= count / 20, "{small} of {count}");
}
