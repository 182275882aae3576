// Serves skewed requests from caches that evict the least recently used key.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "push.h"
#include "random.h"

enum { REQUESTS = 1200000, KEYS = 50000, ANCHOR = 0, FEWEST_SLOTS = 8 };

typedef struct {
  bool present;
  int64_t key, value;
} Entry;

typedef struct {
  uint32_t hash, entry;
} Slot;

// The table is laid out, hashed and probed as std's Map is.
typedef struct {
  struct {
    Entry *items;
    int64_t len, room;
  } entries;
  Slot *slots;
  int64_t slot_count, live;
} Map;

typedef struct {
  int64_t key, value, newer, older;
} Node;

typedef struct {
  int64_t capacity;
  struct {
    Node *items;
    int64_t len, room;
  } nodes;
  Map node_of;
} Cache;

static const uint64_t SPREAD = 0x9E3779B97F4A7C15u;

static uint64_t mix(uint64_t state, uint64_t value) {
  uint64_t product = (state ^ value) * SPREAD;
  return product ^ (product >> 32);
}

static uint32_t hash_of(int64_t key) { return (uint32_t)mix(mix(SPREAD, key), 0); }

static Entry *entry_in(const Map *map, const Slot *slot) { return &map->entries.items[slot->entry - 1]; }

static Slot *find(const Map *map, uint32_t hash, int64_t key) {
  for (int64_t step = 0; step < map->slot_count; step++) {
    Slot *slot = &map->slots[(hash + step) & (map->slot_count - 1)];
    if (slot->entry == 0) break;
    if (slot->hash == hash && entry_in(map, slot)->key == key) return slot;
  }
  return NULL;
}

static void occupy(Slot *slots, int64_t count, Slot slot) {
  int64_t at = slot.hash & (count - 1);
  while (slots[at].entry != 0) at = (at + 1) & (count - 1);
  slots[at] = slot;
}

static void vacate(Slot *slots, int64_t count, int64_t gap) {
  int64_t mask = count - 1;
  for (int64_t at = (gap + 1) & mask; slots[at].entry != 0; at = (at + 1) & mask) {
    if (((at - slots[at].hash) & mask) >= ((at - gap) & mask)) {
      slots[gap] = slots[at];
      gap = at;
    }
  }
  slots[gap] = (Slot){0, 0};
}

// Closes the gaps between entries, and sizes the slots for the keys that there are now.
static void rebuild(Map *map) {
  uint32_t *renumbered = NULL;
  if (map->live < map->entries.len) {
    renumbered = malloc(map->entries.len * sizeof *renumbered);
    uint32_t kept = 0;
    for (int64_t at = 0; at < map->entries.len; at++) {
      if (map->entries.items[at].present) map->entries.items[kept++] = map->entries.items[at];
      renumbered[at] = kept;
    }
    map->entries.len = kept;
  }
  int64_t count = FEWEST_SLOTS;
  while (count < 2 * map->live) count *= 2;
  Slot *slots = calloc(count, sizeof *slots);
  for (int64_t at = 0; at < map->slot_count; at++) {
    Slot slot = map->slots[at];
    if (slot.entry == 0) continue;
    if (renumbered) slot.entry = renumbered[slot.entry - 1];
    occupy(slots, count, slot);
  }
  free(renumbered);
  free(map->slots);
  map->slots = slots;
  map->slot_count = count;
}

static void map_put(Map *map, int64_t key, int64_t value) {
  uint32_t hash = hash_of(key);
  Slot *slot = find(map, hash, key);
  if (slot) {
    entry_in(map, slot)->value = value;
    return;
  }
  if (map->live >= map->slot_count - map->slot_count / 4) rebuild(map);
  Entry entry = {true, key, value};
  PUSH(map->entries, entry);
  occupy(map->slots, map->slot_count, (Slot){hash, (uint32_t)map->entries.len});
  map->live++;
}

static void map_remove(Map *map, int64_t key) {
  Slot *slot = find(map, hash_of(key), key);
  if (!slot) return;
  entry_in(map, slot)->present = false;
  vacate(map->slots, map->slot_count, slot - map->slots);
  map->live--;
  if (map->entries.len > 2 * map->live + FEWEST_SLOTS) rebuild(map);
}

static Cache new_cache(int64_t capacity) {
  Cache cache = {.capacity = capacity};
  Node anchor = {0, 0, ANCHOR, ANCHOR};
  PUSH(cache.nodes, anchor);
  return cache;
}

static void unlink_node(Node *nodes, int64_t at) {
  int64_t newer = nodes[at].newer, older = nodes[at].older;
  nodes[newer].older = older;
  nodes[older].newer = newer;
}

static void link_as_newest(Node *nodes, int64_t at) {
  int64_t newest = nodes[ANCHOR].older;
  nodes[at].newer = ANCHOR;
  nodes[at].older = newest;
  nodes[newest].newer = at;
  nodes[ANCHOR].older = at;
}

static bool get(Cache *cache, int64_t key, int64_t *value) {
  Slot *slot = find(&cache->node_of, hash_of(key), key);
  if (!slot) return false;
  int64_t at = entry_in(&cache->node_of, slot)->value;
  unlink_node(cache->nodes.items, at);
  link_as_newest(cache->nodes.items, at);
  *value = cache->nodes.items[at].value;
  return true;
}

static void insert(Cache *cache, int64_t key, int64_t value) {
  Node node = {key, value, ANCHOR, ANCHOR};
  int64_t at = cache->nodes.len;
  if (cache->node_of.live < cache->capacity) {
    PUSH(cache->nodes, node);
  } else {
    at = cache->nodes.items[ANCHOR].newer;
    unlink_node(cache->nodes.items, at);
    map_remove(&cache->node_of, cache->nodes.items[at].key);
    cache->nodes.items[at] = node;
  }
  link_as_newest(cache->nodes.items, at);
  map_put(&cache->node_of, key, at);
}

static int64_t request(uint64_t *random) { return below(random, 1 + below(random, 1 + below(random, KEYS))); }

int main(void) {
  const int64_t capacities[] = {500, 4000, 20000};
  uint64_t random = 1;
  for (int which = 0; which < 3; which++) {
    Cache cache = new_cache(capacities[which]);
    int64_t hits = 0, total_age = 0;
    for (int64_t now = 0; now < REQUESTS; now++) {
      int64_t key = request(&random), stored_at;
      if (get(&cache, key, &stored_at)) {
        hits++;
        total_age += now - stored_at;
      } else {
        insert(&cache, key, now);
      }
    }
    printf("%" PRId64 " keys: %" PRId64 " hits, %" PRId64 "\n", cache.capacity, hits, total_age);
    free(cache.nodes.items), free(cache.node_of.entries.items), free(cache.node_of.slots);
  }
  return 0;
}
