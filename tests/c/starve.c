/* Runs a whole program as a library, failing one allocation each time, and checks that none leaks. */
#include <stdio.h>

#include "libfoo.h"
#include "memory.h"

int main(void) {
  int runs = 0;
  /* Each of the first 300 allocations is failed, and then ever fewer. */
  for (long allowed = 0;; allowed += 1 + allowed / 300 * allowed / 20, runs++) {
    allowed_blocks = allowed;
    foo_status status = foo_main();
    bool was_refused = allowed_blocks < 0;
    allowed_blocks = -1;
    if (live_blocks != 0 || was_refused != (status == FOO_TRAP)) {
      fprintf(stderr, "after %ld: %ld blocks, status %d, %s\n", allowed, live_blocks, status, foo_last_error());
      return 1;
    }
    if (!was_refused) return runs == 0;
  }
}
