#include <stdlib.h>

// Adds to any record of `items`, `len` and `room`.
#define PUSH(list, item)                                                        \
  do {                                                                          \
    if ((list).len == (list).room) {                                            \
      (list).room = (list).room ? 2 * (list).room : 4;                          \
      (list).items = realloc((list).items, (list).room * sizeof *(list).items); \
    }                                                                           \
    (list).items[(list).len++] = (item);                                        \
  } while (0)
