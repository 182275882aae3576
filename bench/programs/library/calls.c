/* Makes the same call many times. TINE chooses the library, and METHOD the function. */
#include <stdio.h>
#include <stdlib.h>

#include "libsmall.h"

int64_t plain_add(int64_t a, int64_t b);
int64_t plain_counter_add(int64_t *total, int64_t amount);

int main(void) {
  int64_t sum = 0;
#if TINE
  small_Counter *counter;
  if (small_Counter_new(&counter) != SMALL_OK) abort();
#else
  int64_t counter = 0;
#endif
  for (int64_t i = 0; i < CALLS; i++) {
    int64_t result;
#if TINE
    if ((METHOD ? small_Counter_add(counter, i & 7, &result) : small_add(i, 7, &result)) != SMALL_OK) abort();
#else
    result = METHOD ? plain_counter_add(&counter, i & 7) : plain_add(i, 7);
#endif
    sum += result;
  }
  printf("%lld\n", (long long)sum);
}
