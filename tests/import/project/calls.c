#include <calls.h>
#include <stdio.h>
#include <stdlib.h>

int counter = 7;
const char greeting[] = GREETING;

extern long total;
long add_to_total(long amount);

static int triple(int n) { return FACTOR * n; }

int apply(step maybe, int n) { return maybe ? maybe(n) : -1; }
step find_step(int exists) { return exists ? triple : NULL; }
int run_steps(steps both, int n) { return apply(both.second, apply(both.first, n)) + both.tag; }
steps make_steps(void) { return (steps){5, NULL, triple}; }
unsigned long size_of_steps(void) { return sizeof(steps); }
void at_end(void (*handler)(void)) { atexit(handler); }

void talk(void (*between)(void)) {
  printf("C counts %d, ", counter++);
  between();
  total += 100;
  printf("C sees %ld\n", add_to_total(20));
}
