#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "random.h"

typedef struct {
  double re, im;
} Complex;

static double power(Complex a) { return a.re * a.re + a.im * a.im; }

static Complex times(Complex a, Complex b) {
  return (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static Complex *roots_of(int64_t len) {
  Complex *roots = malloc(len / 2 * sizeof *roots);
  for (int64_t k = 0; k < len / 2; k++)
    roots[k] = (Complex){cos(-2 * M_PI * k / len), sin(-2 * M_PI * k / len)};
  return roots;
}

static void shuffle(Complex *values, int64_t len) {
  for (int64_t at = 1, mirrored = 0; at < len; at++) {
    int64_t bit = len / 2;
    for (; mirrored & bit; bit /= 2) mirrored ^= bit;
    mirrored |= bit;
    if (at < mirrored) {
      Complex held = values[at];
      values[at] = values[mirrored];
      values[mirrored] = held;
    }
  }
}

static void transform(Complex *values, int64_t len, const Complex *roots) {
  shuffle(values, len);
  for (int64_t half = 1; half < len; half *= 2) {
    int64_t stride = len / 2 / half;
    for (int64_t start = 0; start < len; start += 2 * half)
      for (int64_t k = 0; k < half; k++) {
        Complex even = values[start + k], odd = times(values[start + k + half], roots[k * stride]);
        values[start + k] = (Complex){even.re + odd.re, even.im + odd.im};
        values[start + k + half] = (Complex){even.re - odd.re, even.im - odd.im};
      }
  }
}

int main(void) {
  const int64_t lengths[] = {256, 4096};
  uint64_t random = 1;
  int64_t total = 0;
  for (int which = 0; which < 2; which++) {
    int64_t len = lengths[which];
    Complex *roots = roots_of(len);
    for (int64_t round = 0; round < 4000000 / len; round++) {
      Complex *window = malloc(len * sizeof *window);
      for (int64_t k = 0; k < len; k++) window[k] = (Complex){below(&random, 201) - 100, 0};
      transform(window, len, roots);
      int64_t best = 0;
      for (int64_t k = 1; k < len / 2; k++)
        if (power(window[k]) > power(window[best])) best = k;
      total += best;
      free(window);
    }
    free(roots);
  }
  printf("%" PRId64 "\n", total);
  return 0;
}
