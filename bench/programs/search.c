#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t by_borders(const uint8_t *text, int64_t text_len, const uint8_t *pattern, int64_t len) {
  int64_t *border = calloc(len, sizeof *border), matched = 0, count = 0;
  for (int64_t at = 1; at < len; at++) {
    while (matched > 0 && pattern[at] != pattern[matched]) matched = border[matched - 1];
    if (pattern[at] == pattern[matched]) matched++;
    border[at] = matched;
  }
  matched = 0;
  for (int64_t at = 0; at < text_len; at++) {
    while (matched > 0 && text[at] != pattern[matched]) matched = border[matched - 1];
    if (text[at] == pattern[matched]) matched++;
    if (matched == len) {
      count++;
      matched = border[matched - 1];
    }
  }
  free(border);
  return count;
}

static int64_t by_skips(const uint8_t *text, int64_t text_len, const uint8_t *pattern, int64_t len) {
  int64_t skip[256], count = 0;
  for (int byte = 0; byte < 256; byte++) skip[byte] = len;
  for (int64_t at = 0; at < len - 1; at++) skip[pattern[at]] = len - 1 - at;
  for (int64_t start = 0; start + len <= text_len; start += skip[text[start + len - 1]]) {
    int64_t at = len - 1;
    while (at >= 0 && text[start + at] == pattern[at]) at--;
    if (at < 0) count++;
  }
  return count;
}

int main(void) {
  int64_t len = 1 << 20, total = 0;
  uint8_t *text = malloc(len);
  uint32_t state = 1;
  for (int64_t at = 0; at < len; at++) {
    state = state * 1664525 + 1013904223;
    text[at] = 'a' + (state >> 28);
  }
  for (int64_t round = 0; round < 80; round++) {
    const uint8_t *pattern = text + round * 1000;
    total += by_borders(text, len, pattern, 3 + round % 9) + by_skips(text, len, pattern, 3 + round % 9);
  }
  printf("%" PRId64 "\n", total);
  return 0;
}
