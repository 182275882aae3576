#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

typedef struct {
  uint8_t byte;
  int64_t count;
} Run;

typedef struct {
  uint8_t *items;
  int64_t len, room;
} Bytes;

typedef struct {
  Run *items;
  int64_t len, room;
} Runs;

#define PUSH(list, item)                                                \
  do {                                                                  \
    if (list.len == list.room) {                                        \
      list.room = list.room ? 2 * list.room : 16;                       \
      list.items = realloc(list.items, list.room * sizeof *list.items); \
    }                                                                   \
    list.items[list.len++] = item;                                      \
  } while (0)

static void bring_forward(uint8_t *order, int64_t rank) {
  uint8_t byte = order[rank];
  for (int64_t at = rank - 1; at >= 0; at--) order[at + 1] = order[at];
  order[0] = byte;
}

static Bytes encode_ranks(Bytes bytes) {
  uint8_t order[256];
  for (int at = 0; at < 256; at++) order[at] = at;
  Bytes ranks = {0};
  for (int64_t at = 0; at < bytes.len; at++) {
    int64_t rank = 0;
    while (order[rank] != bytes.items[at]) rank++;
    bring_forward(order, rank);
    PUSH(ranks, rank);
  }
  return ranks;
}

static Bytes decode_ranks(Bytes ranks) {
  uint8_t order[256];
  for (int at = 0; at < 256; at++) order[at] = at;
  Bytes bytes = {0};
  for (int64_t at = 0; at < ranks.len; at++) {
    PUSH(bytes, order[ranks.items[at]]);
    bring_forward(order, ranks.items[at]);
  }
  return bytes;
}

static Runs encode_runs(Bytes bytes) {
  Runs runs = {0};
  for (int64_t at = 0; at < bytes.len;) {
    int64_t start = at;
    while (at < bytes.len && bytes.items[at] == bytes.items[start]) at++;
    Run run = {bytes.items[start], at - start};
    PUSH(runs, run);
  }
  return runs;
}

static Bytes decode_runs(Runs runs) {
  Bytes bytes = {0};
  for (int64_t at = 0; at < runs.len; at++) {
    Run run = runs.items[at];
    for (int64_t done = 0; done < run.count; done++) PUSH(bytes, run.byte);
  }
  return bytes;
}

static Bytes streaks(uint64_t *random, int64_t len) {
  Bytes bytes = {0};
  uint8_t byte = 0;
  for (int64_t at = 0; at < len; at++) {
    if (below(random, 4) == 0) {
      int64_t first = below(random, 5);
      byte = first * below(random, 5);
    }
    PUSH(bytes, byte);
  }
  return bytes;
}

int main(void) {
  uint64_t random = 1;
  int64_t total = 0;
  for (int64_t round = 0; round < 100; round++) {
    Bytes data = streaks(&random, 100000 + round), ranks = encode_ranks(data);
    Runs packed = encode_runs(ranks);
    free(ranks.items);
    ranks = decode_runs(packed);
    Bytes again = decode_ranks(ranks);
    if (again.len == data.len && memcmp(again.items, data.items, data.len) == 0) total += packed.len;
    free(data.items), free(ranks.items), free(packed.items), free(again.items);
  }
  printf("%" PRId64 "\n", total);
  return 0;
}
