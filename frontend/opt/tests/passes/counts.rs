//! Random programs that share, move and release cells. The interpreter stops at a leak or a use after
//! release, and a hash shows when each cell was freed and what each look at a count found.

use crate::differential::{no_place, seeds};
use crate::generate::Random;
use std::fmt::Write;
use tine_interp::Machine;
use tine_ir::{Verified, parse, verify};
use tine_opt::{Destination, Options, passes};

const OWNERS: usize = 3;

/// `v0` is the source of choices. `l0` to `l2` each own a cell, or hold null.
const PRELUDE: &str = "
record %Pair {u8, ptr}
static @hash: u64 = zero
static @kept: ptr = zero
fn @note(v0: u64) no_inline {
  v1: u64 = load @hash  v2: u64 = const 1000003  v3: u64 = wrap_mul v1, v2  v4: u64 = wrap_add v3, v0
  store @hash, v4
  return
}
fn @look(v0: ptr) no_inline {
  v1: bool = is_unique v0  v2: u64 = convert v1  call @note(v2)
  return
}
fn @new() -> ptr no_inline {
  v0: u64 = const 8  v1: ptr = allocate v0, v0  v2: &u64 = bit_cast v1  v3: u64 = const 1  store *v2, v3
  return v1
}
fn @destroy(v0: ptr) no_inline {
  v1: u64 = const 8  call @note(v1)  free v0, v1, v1
  return
}";

/// A local that may own a cell for a while.
#[derive(Clone)]
struct Temporary {
    cell: String,
    /// Where it says that it does, unless the cell's place holds 1 when it doesn't.
    flag: Option<String>,
}

struct Writer {
    random: Random,
    code: String,
    names: usize,
    locals: Vec<&'static str>,
    temporaries: Vec<Temporary>,
    /// Each with the number of temporaries outside it.
    labels: Vec<(String, usize)>,
}

impl Writer {
    fn line(&mut self, text: &str) {
        writeln!(self.code, "{text}").unwrap();
    }

    fn name(&mut self, prefix: char) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn op(&mut self, ty: &str, op: &str) -> String {
        let value = self.name('v');
        self.line(&format!("{value}: {ty} = {op}"));
        value
    }

    fn set(&mut self, place: &str, ty: &str, number: usize) {
        let value = self.op(ty, &format!("const {number}"));
        self.line(&format!("store {place}, {value}"));
    }

    fn local(&mut self, ty: &'static str) -> String {
        self.locals.push(ty);
        format!("l{}", self.locals.len() - 1)
    }

    fn branch(&mut self, condition: &str, mut arm: impl FnMut(&mut Self, bool)) {
        self.line(&format!("if {condition} {{"));
        arm(self, true);
        self.line("} else {");
        arm(self, false);
        self.line("}");
    }

    fn either(&mut self, arm: impl FnMut(&mut Self, bool)) {
        let (hash, bit) = (self.op("u64", "load @hash"), 1u64 << self.random.below(12));
        let (mixed, bit) =
            (self.op("u64", &format!("xor {hash}, v0")), self.op("u64", &format!("const {bit}")));
        let chosen = self.op("u64", &format!("and {mixed}, {bit}"));
        let condition = self.op("bool", &format!("eq {chosen}, {bit}"));
        self.branch(&condition, arm);
    }

    fn if_held(&mut self, it: &Temporary, mut then: impl FnMut(&mut Self, &str)) {
        let (ty, place) = it.flag.as_ref().map_or(("ptr", &it.cell), |flag| ("u8", flag));
        let (found, one) = (self.op(ty, &format!("load {place}")), self.op(ty, "const 1"));
        let is_empty = self.op("bool", &format!("eq {found}, {one}"));
        self.branch(&is_empty, |this, is_empty| {
            if !is_empty {
                let cell = this.op("ptr", &format!("load {}", it.cell));
                then(this, &cell);
            }
        });
    }

    fn release(&mut self, cell: &str) {
        self.line(&format!("release {cell} {{ call @destroy({cell}) }}"));
    }

    fn empty(&mut self, it: &Temporary) {
        match &it.flag {
            Some(flag) => self.set(flag, "u8", 1),
            None => self.set(&it.cell, "ptr", 1),
        }
    }

    fn owner(&mut self) -> String {
        self.random.pick(&["l0", "l1", "l2", "@kept"]).into()
    }

    fn copy(&mut self) -> String {
        let owner = self.owner();
        let cell = self.op("ptr", &format!("load {owner}"));
        self.line(&format!("retain {cell}"));
        cell
    }

    fn assign(&mut self, place: &str, cell: &str) {
        let old = self.op("ptr", &format!("load {place}"));
        self.line(&format!("store {place}, {cell}"));
        self.release(&old);
    }

    fn hold(&mut self, depth: u32) {
        let (pair, has_flag) = (self.local("%Pair"), self.random.below(2) == 0);
        let named = |pair: &str| Temporary {
            cell: format!("{pair}.1"),
            flag: has_flag.then(|| format!("{pair}.0")),
        };
        self.line(&format!("zero {pair}"));
        self.either(|this, is_first| {
            if is_first || this.random.below(2) == 0 {
                let cell = this.copy();
                this.line(&format!("store {pair}.1, {cell}"));
            } else {
                this.empty(&named(&pair));
            }
        });
        let moved = self.local("%Pair");
        self.line(&format!("copy {moved}, {pair}"));
        self.temporaries.push(named(&moved));
        self.statements(depth);
        self.temporaries.pop();
        self.if_held(&named(&moved), Self::release);
    }

    fn statements(&mut self, depth: u32) {
        (0..1 + self.random.below(2)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: u32) {
        let (owner, held) = (self.owner(), self.temporaries.clone());
        let held = (!held.is_empty()).then(|| self.random.pick(&held));
        match (self.random.below(if depth == 0 { 11 } else { 20 }), held) {
            (0, _) => {
                let cell = self.name('v');
                self.line(&format!("{cell}: ptr = call @new()"));
                self.assign(&owner, &cell);
            }
            (1, _) => {
                let cell = self.copy();
                self.assign(&owner, &cell);
            }
            (2, _) => {
                let cell = self.op("ptr", &format!("load {owner}"));
                self.line(&format!("call @look({cell})"));
            }
            (3, Some(held)) => self.if_held(&held, |this, cell| {
                let is_unique = this.op("bool", &format!("is_unique {cell}"));
                let number = this.op("u64", &format!("convert {is_unique}"));
                this.line(&format!("call @note({number})"));
            }),
            (4, Some(held)) => self.if_held(&held, |this, cell| {
                this.assign(&owner, cell);
                this.empty(&held);
            }),
            (5, Some(held)) => self.if_held(&held, |this, _| {
                let cell = this.copy();
                this.assign(&held.cell, &cell);
            }),
            (6, Some(held)) => self.if_held(&held, |this, cell| {
                this.release(cell);
                this.empty(&held);
            }),
            (7, _) if !self.labels.is_empty() => self.either(|this, leaves| {
                if leaves {
                    let (label, outside) = this.random.pick(&this.labels);
                    let inside = this.temporaries[outside..].to_vec();
                    inside.iter().for_each(|it| this.if_held(it, Self::release));
                    this.line(&format!("exit {label}"));
                }
            }),
            (..11, _) => self.line("call @note(v0)"),
            (11 | 12, _) => self.either(|this, _| this.statements(depth - 1)),
            (13 | 14, _) => {
                let (label, counter) = (self.name('b'), self.name('v'));
                let passes = self.random.below(4);
                let [start, end] = [0, passes].map(|it| self.op("u64", &format!("const {it}")));
                self.line(&format!("for {label} {counter}: u64 in {start}..{end} {{"));
                self.labels.push((label, self.temporaries.len()));
                self.statements(depth - 1);
                self.labels.pop();
                self.line("}");
            }
            _ => self.hold(depth - 1),
        }
    }
}

fn program(seed: u64) -> String {
    let mut writer = Writer {
        random: Random(seed),
        code: String::new(),
        names: 0,
        locals: vec!["ptr"; OWNERS],
        temporaries: vec![],
        labels: vec![],
    };
    for owner in 0..OWNERS {
        let cell = writer.name('v');
        writer.line(&format!("{cell}: ptr = call @new()  store l{owner}, {cell}"));
    }
    writer.statements(3);
    writer.hold(2);
    let null = writer.op("ptr", "const 0");
    ["l0", "l1", "l2", "@kept"].iter().for_each(|owner| writer.assign(owner, &null));
    let hash = writer.op("u64", "load @hash");
    let locals = writer.locals.iter().enumerate().map(|(at, ty)| format!("local l{at}: {ty}\n"));
    let (locals, code) = (locals.collect::<String>(), writer.code);
    format!("{PRELUDE}\nfn @main(v0: u64) -> u64 export {{\n{locals}{code}return {hash}\n}}")
}

fn hashes(module: &Verified, seed: u64) -> Vec<tine_interp::Outcome> {
    let (mut machine, mut random) = (Machine::new(module, &no_place).unwrap(), Random(seed));
    let mut run = |_| {
        let outcome = machine.call("main", &[random.next()]);
        outcome.unwrap_or_else(|error| panic!("seed {seed}: {error:?} in\n{}", **module))
    };
    (0..16).map(&mut run).collect()
}

#[test]
fn random_owners_free_each_cell_at_the_same_moment() {
    let (seeds, options) = (seeds(300), Options::new(Destination::OptimisedCpu));
    let simplify = passes(&options).into_iter().find(|pass| pass.name == "simplify").unwrap();
    let mut cleared = 0;
    for seed in seeds.clone() {
        let before = verify(parse(&program(seed)).unwrap()).unwrap();
        let mut after = before.clone().into_module();
        (simplify.run)(&mut after, &[], &options);
        let after = verify(after).unwrap();
        let is_same = hashes(&before, seed) == hashes(&after, seed);
        assert!(is_same, "seed {seed}:\n{}\nbecame\n{}", *before, *after);
        cleared += usize::from(!after.to_string().contains("retain"));
    }
    let count = seeds.count();
    assert!((count / 10..count * 9 / 10).contains(&cleared), "{cleared} of {count}");
}
