#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  uint32_t *limbs;
  int64_t len, room;
} Natural;

static void push(Natural *self, uint32_t limb) {
  if (self->len == self->room) {
    self->room = self->room ? 2 * self->room : 4;
    self->limbs = realloc(self->limbs, self->room * sizeof *self->limbs);
  }
  self->limbs[self->len++] = limb;
}

static void add(Natural *self, const Natural *other) {
  while (self->len < other->len) push(self, 0);
  uint64_t carry = 0;
  for (int64_t at = 0; at < self->len; at++) {
    carry += (uint64_t)self->limbs[at] + (at < other->len ? other->limbs[at] : 0);
    self->limbs[at] = carry;
    carry >>= 32;
  }
  if (carry) push(self, carry);
}

static void multiply(Natural *self, uint32_t factor) {
  uint64_t carry = 0;
  for (int64_t at = 0; at < self->len; at++) {
    carry += (uint64_t)self->limbs[at] * factor;
    self->limbs[at] = carry;
    carry >>= 32;
  }
  if (carry) push(self, carry);
}

static uint32_t divide(Natural *self, uint32_t divisor) {
  uint64_t rest = 0;
  for (int64_t at = self->len - 1; at >= 0; at--) {
    uint64_t part = rest << 32 | self->limbs[at];
    self->limbs[at] = part / divisor;
    rest = part % divisor;
  }
  if (self->len > 0 && self->limbs[self->len - 1] == 0) self->len--;
  return rest;
}

static int64_t digit_sum(Natural rest) {
  int64_t sum = 0;
  while (rest.len > 0)
    for (uint32_t digits = divide(&rest, 1000000000); digits > 0; digits /= 10) sum += digits % 10;
  return sum;
}

int main(void) {
  Natural factorial = {0}, sum = {0};
  push(&factorial, 1), push(&sum, 1);
  for (uint32_t n = 1; n <= 20000; n++) {
    multiply(&factorial, n);
    add(&sum, &factorial);
  }
  printf("%" PRId64 "\n", digit_sum(sum));
  return 0;
}
