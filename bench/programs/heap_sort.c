#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void swap(uint32_t *items, int64_t a, int64_t b) {
  uint32_t held = items[a];
  items[a] = items[b];
  items[b] = held;
}

static void sift(uint32_t *items, int64_t parent, int64_t end) {
  while (2 * parent + 1 < end) {
    int64_t child = 2 * parent + 1;
    if (child + 1 < end && items[child] < items[child + 1]) child++;
    if (items[parent] >= items[child]) return;
    swap(items, parent, child);
    parent = child;
  }
}

static void heap_sort(uint32_t *items, int64_t len) {
  for (int64_t start = len / 2 - 1; start >= 0; start--) sift(items, start, len);
  for (int64_t end = len - 1; end >= 1; end--) {
    swap(items, 0, end);
    sift(items, 0, end);
  }
}

int main(void) {
  int64_t len = 100000;
  uint32_t *items = malloc(len * sizeof *items), state = 1;
  for (int round = 0; round < 25; round++) {
    for (int64_t at = 0; at < len; at++) items[at] = state = state * 1664525 + 1013904223;
    heap_sort(items, len);
    state += items[len / 3];
  }
  printf("%" PRIu32 "\n", state);
  return 0;
}
