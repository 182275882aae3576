// Plays Conway's game of life on a board whose edges wrap round.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "random.h"

enum { GENERATIONS = 500 };

typedef struct {
  int64_t width, height;
  bool *cells;
} Board;

static Board scattered(uint64_t *random, int64_t width, int64_t height) {
  bool *cells = malloc(width * height * sizeof *cells);
  for (int64_t at = 0; at < width * height; at++) cells[at] = below(random, 3) == 0;
  return (Board){width, height, cells};
}

static bool is_alive(const Board *board, int64_t x, int64_t y) { return board->cells[y * board->width + x]; }

static int64_t neighbours(const Board *board, int64_t x, int64_t y) {
  int64_t count = 0;
  for (int64_t dy = -1; dy <= 1; dy++) {
    for (int64_t dx = -1; dx <= 1; dx++) {
      if (dx == 0 && dy == 0) continue;
      int64_t column = (x + dx + board->width) % board->width;
      int64_t row = (y + dy + board->height) % board->height;
      if (is_alive(board, column, row)) count++;
    }
  }
  return count;
}

static Board next(const Board *board) {
  bool *cells = calloc(board->width * board->height, sizeof *cells);
  for (int64_t y = 0; y < board->height; y++) {
    for (int64_t x = 0; x < board->width; x++) {
      int64_t count = neighbours(board, x, y);
      cells[y * board->width + x] = count == 3 || (count == 2 && is_alive(board, x, y));
    }
  }
  return (Board){board->width, board->height, cells};
}

static int64_t population(const Board *board) {
  int64_t count = 0;
  for (int64_t at = 0; at < board->width * board->height; at++) count += board->cells[at];
  return count;
}

int main(void) {
  const int64_t sizes[][2] = {{100, 60}, {240, 180}};
  uint64_t random = 1;
  for (int which = 0; which < 2; which++) {
    Board board = scattered(&random, sizes[which][0], sizes[which][1]);
    int64_t total = 0;
    for (int64_t generation = 0; generation < GENERATIONS; generation++) {
      Board following = next(&board);
      free(board.cells);
      board = following;
      total += population(&board);
    }
    printf("%" PRId64 " alive at the end, %" PRId64 " in all\n", population(&board), total);
    free(board.cells);
  }
  return 0;
}
