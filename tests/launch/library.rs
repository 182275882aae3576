//! Kernels in a library for C, launched from several threads at once.

use crate::common::{self, TINE};
use crate::machine::{Cuda, Machine, Vulkan};

const LIBRARY: &str = "use std.gpu.{DevBuf}

kernel fn add(amount: I32, xs: &mut [I32]) @grid(xs.len, 64) = xs[gid] += amount

pub opaque type Counts = {buffer: DevBuf[I32]}

pub fn counts(len: Int) -> Counts ! dev = Counts{buffer: DevBuf.zeros(len)}

pub fn bump(counts: &mut Counts, amount: I32) ! dev = add(amount, &mut counts.buffer)

pub fn last(counts: Counts) -> I32 ! dev = counts.buffer.read(counts.buffer.len - 1)

pub fn add_twice(amount: I32, xs: &mut [I32]) ! dev
= do
  var buffer = DevBuf.from(xs)
  add(amount, &mut buffer)
  buffer.read_into(0, &mut xs)
  add(amount, &mut xs)

pub fn descend(xs: &mut [I32]) ! dev
= do
  add(0, &mut xs)
  descend(&mut xs)
  xs[0] += 1
";

const CALLER: &str = r#"#include "libsums.h"
#include <pthread.h>
#include <stdio.h>

static void *count(void *total) {
  sums_Counts *counts;
  if (sums_counts(1000, &counts) != SUMS_OK) return NULL;
  for (int round = 0; round < 20; round++) sums_bump(counts, 2);
  sums_last(counts, total);
  sums_Counts_free(counts);
  return NULL;
}

/// The stack runs out inside the runtime, which must still serve the calls after this.
static void *descend(void *xs) {
  if (sums_descend(xs, 0) == SUMS_TRAP) puts(sums_last_error());
  return NULL;
}

int main(void) {
  int32_t xs[200] = {1, [199] = INT32_MAX - 5}, totals[3] = {0};
  for (int round = 0; round < 2; round++) {
    if (sums_add_twice(2, xs, 200) == SUMS_TRAP) puts(sums_last_error());
    else printf("%d\n", xs[0]);
  }
  pthread_t threads[3];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 19);
  pthread_create(threads, &small, descend, xs);
  pthread_join(threads[0], NULL);
  for (int at = 0; at < 3; at++) pthread_create(&threads[at], NULL, count, &totals[at]);
  for (int at = 0; at < 3; at++) pthread_join(threads[at], NULL);
  printf("%d %d %d\n", totals[0], totals[1], totals[2]);
}
"#;

#[test]
fn a_library_launches_and_returns_its_traps() {
    let machine = Machine::new(Cuda::Missing, Vulkan::Software);
    machine.folder.write("sums.tine", LIBRARY);
    machine.folder.write("caller.c", CALLER);
    let build = "$TINE export-c sums.tine -o libsums --shared && \
                 gcc caller.c -L. -lsums -Wl,-rpath,. -o caller";
    common::run(machine.command("sh").args(["-c", build]).env("TINE", TINE), b"").prints("");
    let call = |device, words: &[&str]| {
        common::run(machine.command(words[0]).args(&words[1..]).env("TINE_GPU", device), b"")
    };

    let lines = "5\ntrap: integer overflow at sums.tine:3:64\ntrap: stack overflow\n40 40 40\n";
    call("vulkan", &["./caller"]).prints(lines);
    let leak_check =
        ["valgrind", "--quiet", "--leak-check=full", "--show-leak-kinds=all", "./caller"];
    call("cpu", &leak_check).prints(lines);

    let refused = call("cuda", &["./caller"]);
    assert_eq!(
        (refused.status, refused.stdout.matches("libcuda.so.1 can't be").count()),
        (Some(0), 3)
    );
    assert!(refused.stdout.ends_with("0 0 0\n"), "{refused:?}");
}
