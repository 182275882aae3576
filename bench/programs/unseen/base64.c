// Codes attachments in base64 with line breaks, and decodes them again.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "push.h"
#include "random.h"

enum { NOT_A_DIGIT = 255, BYTES_PER_LINE = 57, ATTACHMENTS = 1200 };

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static uint8_t digit_values[256];

typedef struct {
  uint8_t *items;
  int64_t len, room;
} Bytes;

static void fill_digit_values(void) {
  memset(digit_values, NOT_A_DIGIT, sizeof digit_values);
  for (int value = 0; value < 64; value++) digit_values[(uint8_t)ALPHABET[value]] = value;
}

static Bytes encode(const uint8_t *bytes, int64_t len) {
  Bytes text = {0};
  for (int64_t at = 0; at < len; at += 3) {
    if (at > 0 && at % BYTES_PER_LINE == 0) PUSH(text, '\n');
    int64_t left = len - at;
    uint32_t group = (uint32_t)bytes[at] << 16;
    if (left > 1) group |= (uint32_t)bytes[at + 1] << 8;
    if (left > 2) group |= bytes[at + 2];
    PUSH(text, ALPHABET[group >> 18]);
    PUSH(text, ALPHABET[group >> 12 & 63]);
    PUSH(text, left > 1 ? ALPHABET[group >> 6 & 63] : '=');
    PUSH(text, left > 2 ? ALPHABET[group & 63] : '=');
  }
  return text;
}

static Bytes decode(const uint8_t *text, int64_t len) {
  Bytes bytes = {0};
  uint32_t pending = 0;
  int64_t pending_bits = 0;
  for (int64_t at = 0; at < len; at++) {
    uint8_t digit = text[at];
    if (digit == '\n') continue;
    if (digit == '=') break;
    uint8_t value = digit_values[digit];
    if (value == NOT_A_DIGIT) {
      fprintf(stderr, "bad digit at %" PRId64 "\n", at);
      exit(1);
    }
    pending = pending << 6 | value;
    pending_bits += 6;
    if (pending_bits >= 8) {
      pending_bits -= 8;
      PUSH(bytes, (uint8_t)(pending >> pending_bits));
    }
  }
  return bytes;
}

int main(void) {
  fill_digit_values();
  uint64_t random = 1;
  uint8_t *noise = malloc(200000);
  for (int64_t at = 0; at < 200000; at++) noise[at] = below(&random, 256);
  int64_t intact = 0, digit_sum = 0;
  for (int64_t round = 0; round < ATTACHMENTS; round++) {
    const uint8_t *attachment = noise + below(&random, 100000);
    int64_t len = 1 + below(&random, 100000);
    Bytes text = encode(attachment, len);
    for (int64_t at = 0; at < text.len; at++) digit_sum += text.items[at];
    Bytes again = decode(text.items, text.len);
    if (again.len == len && memcmp(again.items, attachment, len) == 0) intact++;
    free(text.items), free(again.items);
  }
  printf("%" PRId64 " intact, %" PRId64 "\n", intact, digit_sum);
  free(noise);
  return 0;
}
