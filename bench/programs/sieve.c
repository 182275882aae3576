#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t count_primes(int64_t limit) {
  bool *is_prime = memset(malloc(limit), true, limit);
  for (int64_t p = 2; p * p < limit; p++)
    if (is_prime[p])
      for (int64_t multiple = p * p; multiple < limit; multiple += p) is_prime[multiple] = false;
  int64_t count = 0;
  for (int64_t n = 2; n < limit; n++) count += is_prime[n];
  free(is_prime);
  return count;
}

int main(void) {
  int64_t sum = 0;
  for (int64_t round = 0; round < 2000; round++) sum += count_primes(100000 + round);
  printf("%" PRId64 "\n", sum);
  return 0;
}
