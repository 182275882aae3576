#include <stdint.h>

uint32_t counter = 7;

uint32_t triple(uint32_t value);

/* On a small processor these call routines that Tine's runtime supplies. */
uint64_t divide(uint64_t a, uint64_t b) { return a / b; }
double scale(double a, float b, int8_t c) { return a * b + c; }

uint32_t call_back(void) { return triple(counter++); }
