/* Prints the published test vectors from C:
 *
 *   tine export-c hashes.tine -o out/libhashes
 *   gcc vectors.c -Iout out/libhashes.a -o vectors && ./vectors
 */
#include "libhashes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(hashes_status status) {
  if (status != HASHES_OK) {
    fprintf(stderr, "%s\n", hashes_last_error());
    exit(1);
  }
}

static void print_digest(const uint8_t digest[32]) {
  for (int i = 0; i < 32; i++) printf("%02x", digest[i]);
  printf("\n");
}

int main(void) {
  const char *messages[] = {"", "abc", "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"};
  uint8_t digest[32];
  for (int i = 0; i < 3; i++) {
    check(hashes_sha256((const uint8_t *)messages[i], strlen(messages[i]), digest));
    print_digest(digest);
  }

  /* A million letters, a thousand at a time. */
  uint8_t letters[1000];
  memset(letters, 'a', sizeof letters);
  hashes_Sha256 hash;
  check(hashes_sha256_start(&hash));
  for (int i = 0; i < 1000; i++) check(hashes_sha256_update(&hash, letters, sizeof letters));
  check(hashes_sha256_finish(hash, digest));
  print_digest(digest);

  uint32_t crc;
  check(hashes_crc32((const uint8_t *)"123456789", 9, &crc));
  printf("%08" PRIx32 "\n", crc);
  return 0;
}
