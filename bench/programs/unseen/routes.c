// Finds the quickest routes through a road network, by Dijkstra's algorithm.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "push.h"
#include "random.h"

enum { SIDE = 150, TOWNS = SIDE * SIDE, MOTORWAYS = 100, STARTS = 50 };

static const int64_t UNREACHED = INT64_MAX;

typedef struct {
  int64_t to, minutes;
} Road;

typedef struct {
  Road *items;
  int64_t len, room;
} Roads;

typedef struct {
  Roads *roads_from;
  int64_t towns;
} Network;

typedef struct {
  int64_t minutes, town;
} Arrival;

typedef struct {
  Arrival *items;
  int64_t len, room;
} Queue;

static bool earlier(Arrival a, Arrival b) {
  return a.minutes != b.minutes ? a.minutes < b.minutes : a.town < b.town;
}

static void swap(Arrival *a, Arrival *b) {
  Arrival held = *a;
  *a = *b;
  *b = held;
}

static void queue_push(Queue *queue, Arrival item) {
  int64_t at = queue->len;
  PUSH(*queue, item);
  while (at > 0) {
    int64_t parent = (at - 1) / 2;
    if (!earlier(queue->items[at], queue->items[parent])) break;
    swap(&queue->items[parent], &queue->items[at]);
    at = parent;
  }
}

static bool queue_pop(Queue *queue, Arrival *smallest) {
  if (queue->len == 0) return false;
  *smallest = queue->items[0];
  queue->items[0] = queue->items[--queue->len];
  for (int64_t at = 0;;) {
    int64_t child = 2 * at + 1;
    if (child >= queue->len) break;
    if (child + 1 < queue->len && earlier(queue->items[child + 1], queue->items[child])) child++;
    if (!earlier(queue->items[child], queue->items[at])) break;
    swap(&queue->items[at], &queue->items[child]);
    at = child;
  }
  return true;
}

static void connect(Network *network, int64_t a, int64_t b, int64_t minutes) {
  Road there = {b, minutes}, back = {a, minutes};
  PUSH(network->roads_from[a], there);
  PUSH(network->roads_from[b], back);
}

static int64_t *travel_times(const Network *network, int64_t start) {
  int64_t *best = malloc(network->towns * sizeof *best);
  for (int64_t town = 0; town < network->towns; town++) best[town] = UNREACHED;
  Queue pending = {0};
  best[start] = 0;
  queue_push(&pending, (Arrival){0, start});
  for (Arrival arrival; queue_pop(&pending, &arrival);) {
    if (arrival.minutes > best[arrival.town]) continue;
    Roads roads = network->roads_from[arrival.town];
    for (int64_t at = 0; at < roads.len; at++) {
      Road road = roads.items[at];
      int64_t minutes = arrival.minutes + road.minutes;
      if (minutes < best[road.to]) {
        best[road.to] = minutes;
        queue_push(&pending, (Arrival){minutes, road.to});
      }
    }
  }
  free(pending.items);
  return best;
}

static Network country(uint64_t *random) {
  Network network = {calloc(TOWNS, sizeof(Roads)), TOWNS};
  for (int64_t row = 0; row < SIDE; row++) {
    for (int64_t column = 0; column < SIDE; column++) {
      int64_t town = row * SIDE + column;
      if (column + 1 < SIDE && below(random, 10) > 0) connect(&network, town, town + 1, 1 + below(random, 30));
      if (row + 1 < SIDE && below(random, 10) > 0) connect(&network, town, town + SIDE, 1 + below(random, 30));
    }
  }
  for (int64_t built = 0; built < MOTORWAYS; built++) {
    int64_t a = below(random, TOWNS), b = below(random, TOWNS);
    connect(&network, a, b, 60 + below(random, 120));
  }
  return network;
}

int main(void) {
  uint64_t random = 1;
  Network network = country(&random);
  int64_t total = 0, longest = 0;
  for (int64_t round = 0; round < STARTS; round++) {
    int64_t *times = travel_times(&network, below(&random, TOWNS));
    for (int64_t town = 0; town < network.towns; town++) {
      if (times[town] == UNREACHED) continue;
      total += times[town];
      if (times[town] > longest) longest = times[town];
    }
    free(times);
  }
  printf("%" PRId64 " minutes in all, %" PRId64 " at most\n", total, longest);
  for (int64_t town = 0; town < network.towns; town++) free(network.roads_from[town].items);
  free(network.roads_from);
  return 0;
}
