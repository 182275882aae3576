/* What the library's Tine code needs from C. Each part is here only if it is used. */

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>
#define TINE_PER_THREAD _Thread_local
#define TINE_MESSAGE_SIZE 1024
#define TINE_STACK_RESERVE 32768
#else
void *malloc(size_t size);
void free(void *address);
int putchar(int byte);
#define TINE_PER_THREAD
#define TINE_MESSAGE_SIZE 128
#define TINE_STACK_RESERVE 1024
#endif

static TINE_PER_THREAD struct {
  /* The stack's bounds, if `highest` isn't zero. */
  uintptr_t lowest, highest;
  /* The bottom that was last assumed for a stack outside those bounds. */
  uintptr_t assumed;
  uint32_t deferred;
  /* From a trap until its entry point returns, so that a later trap leaves its message. */
  bool is_trapping;
  size_t message_len;
  char message[TINE_MESSAGE_SIZE];
} tine_library_state;

#if defined TINE_NEEDS_RAISE || defined TINE_NEEDS_NOTE
/* Leaves `spare` bytes unused, and never splits a character. */
static void tine_library_append(const void *text, size_t len, size_t spare) {
  const unsigned char *bytes = text;
  size_t at = tine_library_state.message_len, end = TINE_MESSAGE_SIZE - 1 - spare;
  size_t room = end > at ? end - at : 0;
  if (len > room)
    for (len = room; len > 0 && (bytes[len] & 0xc0) == 0x80;) len--;
  for (size_t i = 0; i < len; i++) tine_library_state.message[at + i] = (char)bytes[i];
  tine_library_state.message[at + len] = '\0';
  tine_library_state.message_len = at + len;
}
#endif

#ifdef TINE_NEEDS_RAISE
static const struct {
  uint32_t file, line, column;
} tine_library_sites[] = {TINE_SITES};

static const char *const tine_library_files[] = {TINE_FILES};

static void tine_library_append_number(uint32_t number) {
  char text[11];
  size_t start = sizeof text;
  do text[--start] = (char)('0' + number % 10);
  while ((number /= 10) != 0);
  text[--start] = ':';
  tine_library_append(text + start, sizeof text - start, 0);
}

TINE_INTERNAL void tine_library_raise(void *kind, tine_library_word kind_len, void *detail,
                                      tine_library_word detail_len, tine_library_word site) {
  if (tine_library_state.is_trapping) return;
  tine_library_state.is_trapping = true;
  tine_library_state.message_len = 0;
  tine_library_append("trap: ", 6, 0);
  tine_library_append(kind, (size_t)kind_len, 0);
  tine_library_append(detail, (size_t)detail_len, TINE_MESSAGE_SIZE / 4);
  if (site == 0) return;
  tine_library_append(" at ", 4, 0);
  for (const char *file = tine_library_files[tine_library_sites[site].file]; *file; file++)
    tine_library_append(file, 1, 0);
  tine_library_append_number(tine_library_sites[site].line);
  tine_library_append_number(tine_library_sites[site].column);
}
#endif

#ifdef TINE_NEEDS_NOTE
TINE_INTERNAL void tine_library_note(void *text, tine_library_word len, uint32_t is_first) {
  if (tine_library_state.is_trapping) return;
  if (is_first) tine_library_state.message_len = 0;
  tine_library_append(text, (size_t)len, 0);
}
#endif

#ifdef TINE_NEEDS_TRAPPED
/* Gives the entry point's status. */
TINE_INTERNAL uint32_t tine_library_trapped(void) {
  tine_library_state.is_trapping = false;
  return 2;
}
#endif

#ifdef TINE_NEEDS_DEFER
TINE_INTERNAL void tine_library_defer(void) { tine_library_state.deferred++; }
#endif

#ifdef TINE_NEEDS_DEFERRED
TINE_INTERNAL uint32_t tine_library_deferred(void) { return tine_library_state.deferred; }
#endif

/* Any `malloc` aligns this well. A block that needs more has `malloc`'s address just before it. */
#define TINE_MALLOC_ALIGN 8

#ifdef TINE_NEEDS_ALLOCATE
TINE_INTERNAL void *tine_library_allocate(tine_library_word size, tine_library_word align) {
  if (align <= TINE_MALLOC_ALIGN) return malloc((size_t)size);
  char *whole = malloc((size_t)(size + align));
  if (!whole) return NULL;
  void *block = whole + (size_t)(align - ((uintptr_t)whole & (align - 1)));
  ((void **)block)[-1] = whole;
  return block;
}
#endif

#ifdef TINE_NEEDS_FREE
TINE_INTERNAL void tine_library_free(void *block, tine_library_word align) {
  free(align <= TINE_MALLOC_ALIGN ? block : ((void **)block)[-1]);
}
#endif

#ifdef TINE_NEEDS_STACK_LIMIT
#if __STDC_HOSTED__ && defined __linux__
#include <pthread.h>

static void tine_library_find_stack(void) {
  /* An unlimited stack is said to reach the next mapping, far beyond the machine's memory. */
  const size_t most = (size_t)1 << 30;
  pthread_attr_t attributes;
  void *lowest;
  size_t size;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  if (pthread_attr_getstack(&attributes, &lowest, &size) == 0) {
    tine_library_state.highest = (uintptr_t)lowest + size;
    tine_library_state.lowest = tine_library_state.highest - (size < most ? size : most);
  }
  pthread_attr_destroy(&attributes);
}
#else
static void tine_library_find_stack(void) {}
#endif

/* A `drop` function or a callback may use half of the reserve, so that it can run after an overflow. */
TINE_INTERNAL tine_library_word tine_library_stack_limit(uint32_t is_nested) {
#ifdef __GNUC__
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
#else
  uintptr_t here = (uintptr_t)&is_nested;
#endif
  if (tine_library_state.highest == 0) tine_library_find_stack();
  uintptr_t lowest = tine_library_state.lowest, size = tine_library_state.highest - lowest;
  if (here - lowest >= size) {
    size = TINE_ASSUMED_STACK;
    if (!is_nested || here - tine_library_state.assumed > size)
      tine_library_state.assumed = here - size;
    lowest = tine_library_state.assumed;
  }
  uintptr_t reserve = size / 4 < TINE_STACK_RESERVE ? size / 4 : TINE_STACK_RESERVE;
  return lowest + (is_nested ? reserve / 2 : reserve);
}
#endif

#ifdef TINE_NEEDS_WRITE
TINE_INTERNAL void tine_library_write(void *bytes, tine_library_word len, uint32_t stream) {
#if __STDC_HOSTED__
  if (len != 0) (void)fwrite(bytes, 1, (size_t)len, stream == 2 ? stderr : stdout);
#else
  (void)stream;
  for (size_t i = 0; i < len; i++) putchar(((unsigned char *)bytes)[i]);
#endif
}
#endif

#ifdef TINE_NEEDS_FLUSH
TINE_INTERNAL void tine_library_flush(void) {
#if __STDC_HOSTED__
  (void)fflush(stdout);
#endif
}
#endif

#ifdef TINE_NEEDS_THREAD
TINE_INTERNAL tine_library_word tine_library_thread(void) { return (uintptr_t)&tine_library_state; }
#endif

#ifdef TINE_NEEDS_YIELD
#ifdef __unix__
#include <sched.h>
TINE_INTERNAL void tine_library_yield(void) { sched_yield(); }
#else
TINE_INTERNAL void tine_library_yield(void) {}
#endif
#endif
