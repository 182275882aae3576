//! The race proof against brute force: no seeded kernel that it accepts races on any small grid.

use crate::data::seeded;
use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Write};
use std::process::Command;

const KERNELS: usize = 400;
const GROUP: [i64; 2] = [2, 3];
/// What an expression can name. `i` is a loop's counter, and the first three are parameters.
const NAMES: [&str; 10] =
    ["w", "h", "p", "gid.x", "gid.y", "lid.x", "lid.y", "group_id.x", "group_id.y", "i"];
const COUNTER: usize = 9;

type Values = [i64; NAMES.len()];

#[derive(Clone)]
enum Expr {
    Number(i64),
    Name(usize),
    Binary(Box<Expr>, &'static str, Box<Expr>),
}

impl Expr {
    fn with(self, op: &'static str, right: Expr) -> Expr {
        Expr::Binary(self.into(), op, right.into())
    }

    fn value(&self, values: &Values) -> i64 {
        match self {
            Expr::Number(number) => *number,
            Expr::Name(name) => values[*name],
            Expr::Binary(left, op, right) => {
                let (a, b) = (left.value(values), right.value(values));
                match *op {
                    "+" => a + b,
                    "-" => a - b,
                    "*" => a * b,
                    "/" => a / b,
                    "%" => a % b,
                    "<" => (a < b).into(),
                    ">=" => (a >= b).into(),
                    "==" => (a == b).into(),
                    "and" => a & b,
                    _ => a | b,
                }
            }
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Expr::Number(number) => write!(out, "{number}"),
            Expr::Name(name) => out.write_str(NAMES[*name]),
            Expr::Binary(left, op, right) => write!(out, "({left} {op} {right})"),
        }
    }
}

/// For each `i` below `passes` for which `guard` holds, it touches `width` elements from `index`.
#[derive(Clone)]
struct Access {
    passes: Expr,
    guard: Expr,
    index: Expr,
    width: Option<Expr>,
    writes: bool,
}

struct Generator<I>(I);

impl<I: Iterator<Item = u64>> Generator<I> {
    fn below(&mut self, count: usize) -> usize {
        (self.0.next().unwrap() >> 20) as usize % count
    }

    fn uniform(&mut self) -> Expr {
        match self.below(8) {
            name @ 0..3 => Expr::Name(name),
            3 => Expr::Name(self.below(3)).with(["+", "-"][self.below(2)], Expr::Number(1)),
            _ => Expr::Number(self.below(5) as i64),
        }
    }

    /// Usually `wanted`.
    fn perhaps_wrong(&mut self, wanted: Expr) -> Expr {
        match self.below(14) {
            0 => self.uniform(),
            1 => wanted.with("-", Expr::Number(1)),
            2 => wanted.with("+", self.uniform()),
            _ => wanted,
        }
    }

    fn guard(&mut self) -> Expr {
        let test = Expr::Name(self.below(NAMES.len()))
            .with(["<", ">=", "=="][self.below(3)], self.uniform());
        match self.below(6) {
            0 => test.with("and", self.guard()),
            1 => test.with("or", self.guard()),
            _ => test,
        }
    }

    /// A mixed-radix number, with the odd slip.
    fn access(&mut self) -> Access {
        let (passes, width) = (self.uniform(), (self.below(4) == 0).then(|| self.uniform()));
        let mut guard = if self.below(3) == 0 {
            self.guard()
        } else {
            Expr::Number(0).with("<", Expr::Number(1))
        };
        let mut digits = vec![(COUNTER, passes.clone())];
        for (axis, size) in GROUP.into_iter().enumerate() {
            match self.below(8) {
                0 => digits.extend([(5 + axis, Expr::Number(size)), (7 + axis, Expr::Name(axis))]),
                1 => {
                    digits.push((7 + axis, Expr::Name(axis)));
                    let pinned =
                        Expr::Name(3 + axis + 2 * self.below(2)).with("==", self.uniform());
                    guard = guard.with("and", pinned);
                }
                _ => digits.push((3 + axis, Expr::Name(axis))),
            }
        }
        let mut index = self.uniform();
        while !digits.is_empty() {
            let (name, radix) = digits.remove(self.below(digits.len()));
            let digit = match self.below(40) {
                0 => Expr::Name(self.below(NAMES.len())),
                1 => Expr::Name(name).with(["/", "%"][self.below(2)], Expr::Number(2)),
                _ => Expr::Name(name),
            };
            index = index
                .with("*", self.perhaps_wrong(radix))
                .with(["+", "+", "-"][self.below(3)], digit);
        }
        if let Some(width) = &width {
            index = index.with("*", self.perhaps_wrong(width.clone()));
        }
        Access { passes, guard, index, width, writes: true }
    }

    fn kernel(&mut self) -> Vec<Access> {
        let first = self.access();
        let second = match self.below(6) {
            0 => self.access(),
            1 => Access { guard: self.guard(), ..first.clone() },
            2 => Access { index: first.index.clone().with("+", self.uniform()), ..first.clone() },
            3 => Access { passes: self.uniform(), ..first.clone() },
            _ => return vec![first],
        };
        vec![first, Access { writes: self.below(2) == 0, ..second }]
    }
}

fn source(number: usize, accesses: &[Access]) -> String {
    let [gw, gh] = GROUP;
    let mut text = format!(
        "kernel fn k{number}(w: Int, h: Int, p: Int, out: &mut [Int]) @grid2(w, h, {gw}, {gh})\n= do\n"
    );
    for Access { passes, guard, index, width, writes } in accesses {
        let touch = match (width, writes) {
            (None, true) => format!("out[{index}] := 1"),
            (None, false) => format!("_ = out[{index}]"),
            (Some(width), true) => format!("out[{index}..{index} + {width}].fill(1)"),
            (Some(width), false) => format!("_ = out[{index}..{index} + {width}].sum"),
        };
        _ = writeln!(text, "  for i in 0..{passes}\n    if {guard} then\n      {touch}");
    }
    text
}

fn races(accesses: &[Access], [w, h, p]: [i64; 3]) -> bool {
    // For each element, the threads that touch it and whether any writes.
    let mut touched: HashMap<i64, (BTreeSet<(i64, i64)>, bool)> = HashMap::new();
    for (x, y) in (0..w).flat_map(|x| (0..h).map(move |y| (x, y))) {
        let mut values = [w, h, p, x, y, x % GROUP[0], y % GROUP[1], x / GROUP[0], y / GROUP[1], 0];
        for access in accesses {
            for i in 0..access.passes.value(&values) {
                values[COUNTER] = i;
                let width = access.width.as_ref().map_or(1, |width| width.value(&values));
                for offset in 0..width * access.guard.value(&values) {
                    let (threads, written) =
                        touched.entry(access.index.value(&values) + offset).or_default();
                    threads.insert((x, y));
                    *written |= access.writes;
                }
            }
        }
    }
    touched.values().any(|(threads, written)| *written && threads.len() > 1)
}

#[test]
fn no_accepted_kernel_races() {
    let mut generator = Generator(seeded());
    let kernels: Vec<_> = (0..KERNELS).map(|_| generator.kernel()).collect();
    let sources: Vec<_> =
        kernels.iter().enumerate().map(|(number, it)| source(number, it)).collect();
    let owners: Vec<_> = sources
        .iter()
        .enumerate()
        .flat_map(|(number, it)| it.lines().map(move |_| number))
        .collect();

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("kernels.tine");
    std::fs::write(&file, sources.concat()).unwrap();
    let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
    let output = tine.args(["check", "--json", "--no-cache"]).arg(file).output().unwrap();
    let mut refused = BTreeSet::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let error: serde_json::Value = serde_json::from_str(line).unwrap();
        assert_eq!(error["code"], "E0650", "{line}");
        refused.insert(owners[crate::host::number(&error["line"]) - 1]);
    }

    let accepted = KERNELS - refused.len();
    assert!(accepted > KERNELS / 5 && refused.len() > KERNELS / 5, "{accepted} were accepted");
    for number in (0..KERNELS).filter(|number| !refused.contains(number)) {
        for sizes in [[1, 4], [2, 2], [3, 4], [5, 1], [5, 2]] {
            for p in [-2, 0, 1, 3] {
                let arguments = [sizes[0], sizes[1], p];
                assert!(
                    !races(&kernels[number], arguments),
                    "with {arguments:?}:\n{}",
                    sources[number]
                );
            }
        }
    }
}
