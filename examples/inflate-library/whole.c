/* Inflates standard input in one call, with more room each time that it doesn't fit. */
#include <stdio.h>
#include <stdlib.h>

#include "libdeflate.h"

static uint8_t *resized(uint8_t *bytes, size_t size) {
  bytes = realloc(bytes, size);
  if (!bytes) abort();
  return bytes;
}

int main(void) {
  uint8_t *input = NULL, *output = NULL;
  size_t input_len = 0, room = 4096;
  for (; !feof(stdin) && !ferror(stdin); room *= 2) {
    input = resized(input, room);
    input_len += fread(input + input_len, 1, room - input_len, stdin);
  }

  int64_t made;
  deflate_Error error;
  deflate_status status;
  do {
    output = resized(output, room *= 2);
    status = deflate_inflate(input, input_len, output, room, &made, &error);
  } while (status == DEFLATE_ERROR && error == deflate_Error_NoRoom);

  if (status == DEFLATE_OK) fwrite(output, 1, (size_t)made, stdout);
  else fprintf(stderr, "%s\n", deflate_last_error());
  free(input);
  free(output);
  return status != DEFLATE_OK;
}
