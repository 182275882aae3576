#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void mix(int32_t *out, const int16_t *a, const int16_t *b, int64_t len, int32_t gain) {
  for (int64_t at = 0; at < len; at++) out[at] += (a[at] * gain + b[at]) / 256;
}

static int64_t level(const int32_t *samples, int64_t len) {
  int64_t sum = 0;
  for (int64_t at = 0; at < len; at++) sum += abs(samples[at]);
  return sum;
}

static int64_t crossings(const int32_t *samples, int64_t len) {
  int64_t count = 0;
  for (int64_t at = 1; at < len; at++) count += (samples[at - 1] ^ samples[at]) < 0;
  return count;
}

static int16_t *signal(int64_t len, int64_t pitch) {
  int16_t *samples = malloc(len * sizeof *samples);
  for (int64_t at = 0; at < len; at++) samples[at] = at * pitch % 20001 - 10000;
  return samples;
}

int main(void) {
  const int64_t lengths[] = {4000, 44100};
  int64_t total = 0;
  for (int which = 0; which < 2; which++) {
    int64_t len = lengths[which];
    int16_t *a = signal(len, 37), *b = signal(len, 1013);
    int32_t *out = calloc(len, sizeof *out);
    for (int round = 0; round < 4000; round++) {
      mix(out, a, b, len, round % 200 - 99);
      total += level(out, len) + crossings(out, len);
    }
    free(a), free(b), free(out);
  }
  printf("%" PRId64 "\n", total);
  return 0;
}
