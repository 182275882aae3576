/* `reference WIDTH FUNCTION` reads cases of three 64-bit words: two arguments and a claimed result,
   each the bits of a float of that width. It prints each claim's error in units in the last place,
   measured against the C library's long double. A wrong NaN, infinity or sign is an infinite error. */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "long double must be more precise than double");

/* glibc's powl on x86-64 takes -2^63 for an odd number. Every exponent this large is even. */
static long double power(long double x, long double y) { return powl(fabsl(y) >= 0x1p53L ? fabsl(x) : x, y); }

static const struct function {
  const char *name;
  long double (*unary)(long double);
  long double (*binary)(long double, long double);
} functions[] = {
    {"sin", sinl, 0},     {"cos", cosl, 0},     {"tan", tanl, 0},   {"asin", asinl, 0}, {"acos", acosl, 0},
    {"atan", atanl, 0},   {"atan2", 0, atan2l}, {"exp", expl, 0},   {"exp2", exp2l, 0}, {"ln", logl, 0},
    {"log2", log2l, 0},   {"log10", log10l, 0}, {"pow", 0, power},  {"cbrt", cbrtl, 0}, {"hypot", 0, hypotl},
};

static int narrow;

static long double decode(uint64_t word) {
  union { uint32_t bits; float value; } f32 = {(uint32_t)word};
  union { uint64_t bits; double value; } f64 = {word};
  return narrow ? (long double)f32.value : (long double)f64.value;
}

static double error(long double claim, long double truth) {
  if (isnan(claim) || isnan(truth)) return isnan(claim) && isnan(truth) ? 0 : INFINITY;
  if (!signbit(claim) != !signbit(truth)) return INFINITY;
  long double nearest = narrow ? (long double)(float)truth : (long double)(double)truth;
  if (isinf(claim) || isinf(nearest) || truth == 0) return claim == nearest ? 0 : INFINITY;
  int exponent = ilogbl(truth) - (narrow ? 23 : 52), least = narrow ? -149 : -1074;
  return (double)ldexpl(fabsl(claim - truth), -(exponent < least ? least : exponent));
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  narrow = strcmp(argv[1], "32") == 0;
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    const struct function *f = &functions[i];
    if (strcmp(f->name, argv[2]) != 0) continue;
    for (uint64_t words[3]; fread(words, sizeof words, 1, stdin) == 1;) {
      long double a = decode(words[0]), b = decode(words[1]);
      printf("%.4f\n", error(decode(words[2]), f->unary ? f->unary(a) : f->binary(a, b)));
    }
    return 0;
  }
  return 2;
}
