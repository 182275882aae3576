/* Checks of calls into the library `foo`. */
#include <stdio.h>
#include <string.h>

#include "libfoo.h"

static int failures;

#define EXPECT(holds) \
  ((holds) ? (void)0 : (void)(failures++, printf("line %d: %s\n", __LINE__, foo_last_error())))
#define OK(call) EXPECT((call) == FOO_OK)
#define TRAPS(call, line) EXPECT((call) == FOO_TRAP && !strcmp(foo_last_error(), "trap: " line))
#define BROKEN "trap: contract violated: "
#define REFUSED(call, why) \
  EXPECT((call) == FOO_TRAP && !strncmp(foo_last_error(), BROKEN why " at ", strlen(BROKEN why " at ")))
#define TRAPS_WITH(call, start) \
  EXPECT((call) == FOO_TRAP && !strncmp(foo_last_error(), "trap: " start, strlen("trap: " start)))
#define IS(text, literal) \
  EXPECT((text).len == strlen(literal) && ((text).len == 0 || !memcmp((text).data, literal, (text).len)))
