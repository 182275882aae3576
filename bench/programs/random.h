#include <stdint.h>

static int64_t below(uint64_t *state, int64_t limit) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (int64_t)(*state >> 33) % limit;
}
