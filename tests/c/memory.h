/* Counts the library's blocks, and refuses a chosen one. Link with --wrap=malloc and --wrap=free. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

static long live_blocks;
/* How many more allocations succeed before one fails. Negative: all of them. */
static long allowed_blocks = -1;

void *__real_malloc(size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size) {
  if (allowed_blocks >= 0 && allowed_blocks-- == 0) return NULL;
  void *block = __real_malloc(size);
  if (block) __atomic_fetch_add(&live_blocks, 1, __ATOMIC_RELAXED);
  return block;
}

void __wrap_free(void *block) {
  if (block) __atomic_fetch_sub(&live_blocks, 1, __ATOMIC_RELAXED);
  __real_free(block);
}

#ifdef __cplusplus
}
#endif
