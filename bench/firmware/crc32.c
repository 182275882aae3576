// The twin of crc32.tine.
#include "board.h"
#include "crc32.h"

static const uint8_t TEXT[] =
    "A cyclic redundancy check takes a message for a polynomial over two elements,\n"
    "divides it by a fixed one, and keeps the remainder.";

int main(void) {
  put_text("CRC-32 ");
  put_hex(crc32(TEXT, sizeof TEXT - 1));
  put_text("\n");
  return 0;
}
