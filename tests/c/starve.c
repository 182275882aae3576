/* Runs a whole program as a library: once as it is, and then failing one allocation each time. */
#include <stdio.h>

#include "libfoo.h"
#include "memory.h"

int main(void) {
  if (foo_main() != FOO_OK) printf("%s\n", foo_last_error());
  if (!freopen("/dev/null", "w", stdout)) return 1;
  /* Each of the first 1,000 allocations is failed, and then ever fewer. */
  for (long allowed = 0;; allowed += allowed < 1000 ? 1 : allowed / 4) {
    allowed_blocks = allowed;
    foo_status status = foo_main();
    bool was_refused = allowed_blocks < 0;
    allowed_blocks = -1;
    if (live_blocks != 0 || (was_refused && status != FOO_TRAP)) {
      fprintf(stderr, "after %ld: %ld blocks, status %d\n", allowed, live_blocks, (int)status);
      return 1;
    }
    if (!was_refused) return allowed == 0;
  }
}
