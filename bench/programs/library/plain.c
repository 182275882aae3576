/* small.tine as C would have it, with no check and no status. */
#include <stdint.h>

int64_t plain_add(int64_t a, int64_t b) { return a + b; }

int64_t plain_counter_add(int64_t *total, int64_t amount) { return *total += amount; }
