/* Inflates the raw stream in the file STREAM, to SIZE bytes, TIMES times. TINE chooses the library. */
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "libdeflate.h"

static uint8_t input[SIZE], output[SIZE];

static int inflate_once(size_t len) {
#if TINE
  int64_t made;
  return deflate_inflate(input, len, output, SIZE, &made, NULL) == DEFLATE_OK && made == SIZE;
#else
  z_stream stream = {.next_in = input, .avail_in = len, .next_out = output, .avail_out = SIZE};
  return inflateInit2(&stream, -15) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END &&
         inflateEnd(&stream) == Z_OK;
#endif
}

int main(void) {
  FILE *file = fopen(STREAM, "rb");
  if (!file) abort();
  size_t len = fread(input, 1, SIZE, file);
  for (int i = 0; i < TIMES; i++)
    if (!inflate_once(len)) abort();
  printf("%lx\n", crc32(0, output, SIZE));
}
