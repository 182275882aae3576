#include <inttypes.h>
#include <stdio.h>

static const char PUZZLE[] =
    "8..........36......7..9.2...5...7.......457.....1...3...1....68..85...1..........";

typedef struct {
  uint8_t cells[81];
  uint32_t rows[9], columns[9], boxes[9];
} Board;

static int64_t box_of(int64_t cell) { return cell / 27 * 3 + cell % 9 / 3; }

static uint32_t choices_of(const Board *self, int64_t cell) {
  return 0x3FE & ~(self->rows[cell / 9] | self->columns[cell % 9] | self->boxes[box_of(cell)]);
}

static void toggle(Board *self, int64_t cell, uint8_t digit) {
  self->cells[cell] ^= digit;
  self->rows[cell / 9] ^= 1u << digit;
  self->columns[cell % 9] ^= 1u << digit;
  self->boxes[box_of(cell)] ^= 1u << digit;
}

static int64_t tightest(const Board *self) {
  int64_t best = -1, fewest = 10;
  for (int64_t cell = 0; cell < 81; cell++) {
    if (self->cells[cell] != 0) continue;
    int64_t count = __builtin_popcount(choices_of(self, cell));
    if (count < fewest) best = cell, fewest = count;
  }
  return best;
}

static int64_t solutions(Board *self) {
  int64_t cell = tightest(self), count = 0;
  if (cell < 0) return 1;
  uint32_t choices = choices_of(self, cell);
  for (int64_t digit = 1; digit <= 9; digit++) {
    if (!(choices >> digit & 1)) continue;
    toggle(self, cell, digit);
    count += solutions(self);
    toggle(self, cell, digit);
  }
  return count;
}

int main(void) {
  Board board = {0};
  for (int64_t cell = 0; cell < 81; cell++)
    if (PUZZLE[cell] != '.') toggle(&board, cell, PUZZLE[cell] - '0');
  printf("%" PRId64 "\n", solutions(&board));
  return 0;
}
