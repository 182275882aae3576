//! What an optimised build makes of loops, and what `tine explain-opt` says of it.

use crate::common::Folder;

const LOOPS: &str = "\
use std.env

@no_inline
fn multiply(n: Int, a: &[F64], b: &[F64], product: &mut [F64])
= do
  for i in 0..n
    for k in 0..n
      for j in 0..n
        product[i * n + j] += a[i * n + k] * b[k * n + j]

@no_inline
fn blur(width: Int, height: Int, source: List[U8], target: &mut List[U8])
= do
  for y in 1..height - 1
    for x in 0..width
      var sum = 0
      for dy in -1..=1
        sum += source[(y + dy) * width + x].to_int
      target[y * width + x] := (sum / 4).to_u8

@no_inline
fn total(xs: &[Int]) -> Int = xs.sum

@no_inline
fn raise_all(xs: &mut [I32], by: I32)
= do
  for x in &mut xs
    x += by

@no_inline
fn backwards(xs: &mut [F32], ys: &[F32], from: Int, to: Int)
= do
  for at in (from..to).rev
    xs[at] *= ys[at - from]

fn main() ! log, env
= do
  n = env.args().len + 4
  var product = List.filled(n * n, 0.0)
  multiply(n, List.filled(n * n, 1.0), List.filled(n * n, 2.0), &mut product)
  var pixels: List[U8] = List.filled(n * n, 8)
  blur(n, n, List.filled(n * n, 4), &mut pixels)
  var small: List[I32] = List.filled(n, 1)
  raise_all(&mut small, n.to_i32)
  var scaled: List[F32] = List.filled(n, 1.5)
  backwards(&mut scaled, List.filled(n, 2.0), n / 2, n)
  log(\"{product[n]} {pixels[n]} {total(List.filled(n, 3))} {small[1]} {scaled[3]}\")
";

#[test]
fn checked_loops_have_vector_instructions() {
    let folder = Folder::with(&[("main.tine", LOOPS)]);
    let cases = [
        ("x86_64-linux", ["mulpd", "packuswb", "paddq", "paddd", "mulps"]),
        ("aarch64-linux", [".2d", ".16b", ".2d", ".4s", ".4s"]),
    ];
    for (target, wanted) in cases {
        let ran =
            folder.tine(&["build", "main.tine", "--release", "--emit", "asm", "--target", target]);
        let names = ["multiply", "blur", "total", "raise_all", "backwards"];
        for (name, instruction) in names.into_iter().zip(wanted) {
            let start = format!("main.{name}:");
            let (_, code) = ran.stdout.split_once(&start).unwrap_or_else(|| panic!("{ran:#?}"));
            let (code, _) = code.split_once(".Lfunc_end").unwrap();
            assert!(code.contains(instruction), "{name} has no `{instruction}`:\n{code}");
        }
    }
}

const CHECKS: &str = "\
use other

pub fn row_sum(cells: &[U8], width: Int, y: Int, weights: &[Int]) -> Int
= do
  var sum = 0
  for x in 0..width
    sum +%= weights[cells[y * width + x]]
  sum

pub fn dot(a: &[I32], b: &[I32], n: Int) -> I32
= do
  var sum: I32 = 0
  for i in 0..n
    sum += a[i] ^ b[i]
  other.share(sum, 2)

pub fn pick(table: [Int; 16], key: Int, parts: Int) -> Int = table[key & 15] / parts
";

const OTHER: &str = "@no_inline\npub fn share(total: I32, among: I32) -> I32 = total % among\n";

fn explained(source: &str, more: &[&str]) -> String {
    let folder = Folder::with(&[("main.tine", source), ("other.tine", OTHER)]);
    let ran = folder.tine(&[&["explain-opt", "main.tine"], more].concat());
    assert!(ran.stderr.is_empty(), "{ran:#?}");
    ran.stdout
}

#[test]
fn each_check_is_explained_on_its_line() {
    let text = explained(CHECKS, &[]);
    insta::assert_snapshot!(text);
    assert_eq!(explained(&format!("\u{feff}{}", CHECKS.replace('\n', "\r\n")), &[]), text);
    let all = explained(CHECKS, &["--all"]);
    assert!(!text.contains("other.tine") && all.contains("other.tine:2:"), "{all}");
    assert!(all.contains("divisor in `total % among`: needs `among != 0`"), "{all}");
}

/// Code for size keeps one copy of each loop, and the report must say so.
#[test]
fn the_report_follows_the_targets_passes() {
    let text = explained(CHECKS, &["--target", "thumbv7em-mps2"]);
    assert!(text.contains(" 0 hoisted") && text.contains("needs `i < a.len`"), "{text}");
}

#[test]
fn the_missing_fact_as_a_contract_leaves_a_loop_no_check() {
    let function = |contract: &str| {
        format!(
            "pub fn clear(cells: &mut [U8], width: Int, height: Int)\n{contract}= do\n  \
             for y in 0..height\n    for x in 0..width\n      cells[y * width + x] := 0\n"
        )
    };
    let board = ["--target", "thumbv7em-mps2"];
    let text = explained(&function(""), &board);
    assert!(text.contains("needs `y * width + x < cells.len`"), "{text}");
    let text = explained(&function("  pre width * height <= cells.len\n"), &board);
    assert!(text.contains("(0 in loops)") && text.contains("removed  bounds"), "{text}");
    // One row too few proves nothing.
    let text = explained(&function("  pre width * (height - 1) <= cells.len\n"), &board);
    assert!(text.contains("kept     bounds"), "{text}");
}

#[test]
fn a_program_with_errors_is_not_explained() {
    let folder = Folder::with(&[("main.tine", "fn main() = missing()\n")]);
    folder.tine(&["explain-opt", "main.tine"]).says(1, "missing");
}

const CARRIED: &str = "\
use std.sync.{Atomic}

type Chain = End | Link{name: Str, rest: Chain}

static start: Atomic[I32] = Atomic.new(0)

@no_inline
fn hop(steps: &[U8], first: Int) -> Int
= do
  var at = first
  while at < steps.len
    at += steps[at].to_int
  at

@no_inline
fn smooth(samples: &[U8], first: I32) -> I32
= do
  var level = first
  for sample in samples
    level += (sample.to_i32 - level) / 4
  level

@no_inline
fn letters(chain: Chain) -> Int
= do
  var total = 0
  var at = chain
  while at is Link{name, rest}
    total +%= name.len
    at := rest
  total

fn main() ! log, static
= do
  zero = start.load()
  steps: [U8; 4] = [2, 9, 1, 5]
  chain = Link{name: \"a{zero}\", rest: Link{name: \"bc{zero}\", rest: End}}
  log(\"{letters(chain)} {letters(chain)} {smooth(steps, zero + 100)}\")
  log(\"{hop(steps, zero.to_int)} {hop(steps, zero.to_int + (1 << 32))}\")
  log(\"{LAST}\")
";

/// A position that isn't small runs in the loop as it was written.
#[test]
fn variables_that_loops_carry_keep_their_results_and_traps() {
    let cases = [
        ("hop(steps, zero.to_int - (1 << 32))", "index out of bounds at main.tine:12:11"),
        ("smooth(steps, zero + I32.MIN)", "integer overflow at main.tine:20:14"),
    ];
    for (last, trap) in cases {
        let folder = Folder::with(&[("main.tine", &CARRIED.replace("LAST", last))]);
        let (printed, trap) = ("5 5 36\n8 4294967296\n", format!("trap: {trap}\n"));
        folder.tine(&["run", "main.tine", "--release"]).is(70, printed, &trap);
        let on_board = folder.tine(&["run", "main.tine", "--O3", "--target", "thumbv7em-mps2"]);
        on_board.is(70, &format!("{printed}{trap}"), "");
    }
}

#[test]
fn small_positions_partial_steps_and_uncounted_copies_are_explained() {
    let text = explained(&CARRIED.replace("LAST", "0"), &["--O3", "--target", "thumbv7em-mps2"]);
    for wanted in [
        "hoisted  bounds in `steps[at]`: made only if the loop on line 11 starts with a position",
        "removed  overflow in `level += (sample.to_i32 - level) / 4`",
        "rewrote  left a copy uncounted",
    ] {
        assert!(text.contains(wanted), "no `{wanted}` in\n{text}");
    }
}

#[test]
fn an_enum_indexes_a_table_of_its_size_with_no_check() {
    let source = "type Side: U8 = Left = 0 | Right = 1\n\n\
                  @no_trap\npub fn of(pair: [Int; 2], side: Side) -> Int = pair[side.to_u8]\n";
    assert!(explained(source, &[]).contains("1 removed, 0 hoisted, 0 kept"));
    let wider = Folder::with(&[("main.tine", &source.replace("Right = 1", "Right = 2"))]);
    wider.tine(&["check", "main.tine"]).says(1, "index out of bounds");
}

/// The first loop would be unrolled, and the second copied without its check.
#[test]
fn a_named_label_in_a_loop_is_defined_once() {
    let source = "\
@no_inline
fn total(xs: &[U8], count: Int) -> Int
  unsafe \"the assembly does nothing\"
= do
  var sum = 0
  for _ in 0..3
    asm \"first_mark: nop\"
  for at in 0..count
    asm \"second_mark: nop\"
    sum += xs[at].to_int
  sum

fn main() ! log = log(\"{total([1, 2, 3], 2)}\")
";
    Folder::with(&[("main.tine", source)])
        .tine(&["run", "main.tine", "--release"])
        .is(0, "3\n", "");
}
