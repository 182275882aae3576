/* The program's surroundings. */

#include <stdio.h>
#include <stdlib.h>
#if defined(__unix__) || defined(__APPLE__)
#define TINE_POSIX 1
#include <sys/resource.h>
#include <unistd.h>
#else
#define TINE_POSIX 0
#endif

/* The size of the stack, where the system doesn't say. */
#ifndef TINE_STACK_BYTES
#define TINE_STACK_BYTES (TINE_POSIX ? 8u << 20 : 1u << 20)
#endif

uintptr_t tine_stack_end;
static bool tine_output_is_terminal;

bool tine_libc_put(void *bytes, uint64_t len, bool is_error) {
  return len == 0 || fwrite(bytes, 1, len, is_error ? stderr : stdout) == len;
}

bool tine_libc_flush(void) { return fflush(stdout) == 0 && !ferror(stdout); }

bool tine_libc_is_terminal(void) { return tine_output_is_terminal; }

void *tine_libc_take(uint64_t align, uint64_t size) { return aligned_alloc(align, size); }

void tine_libc_return(void *address) { free(address); }

void tine_libc_leave(int32_t status) { exit(status); }

int main(int argc, char **argv) {
  volatile char frame = 0;
  uintptr_t stack_bytes = TINE_STACK_BYTES;
#if TINE_POSIX
  struct rlimit limit;
  if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    stack_bytes = limit.rlim_cur;
  }
  tine_output_is_terminal = isatty(STDOUT_FILENO);
#endif
  /* The arguments and the environment may have taken a quarter of it. */
  tine_stack_end = TINE_STACK_POINTER(frame) - stack_bytes / 4 * 3;
  (void)argc;
  tine_start(argv);
  return 0;
}
