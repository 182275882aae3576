// Plays four in a row against itself, by alpha-beta search.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 7, ROWS = 6, DEPTH = 8, WIN = 1000 };

static const int64_t CENTRE_FIRST[COLUMNS] = {3, 2, 4, 1, 5, 0, 6};
static const int64_t DIRECTIONS[4][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};

typedef uint8_t Disc;
enum { EMPTY, RED, YELLOW };

typedef struct {
  Disc discs[COLUMNS][ROWS];
  int64_t heights[COLUMNS], moves;
} Board;

typedef struct {
  int64_t column, score;
} Choice;

static Disc player_of(const Board *board) { return board->moves % 2 == 0 ? RED : YELLOW; }

static bool is_full(const Board *board) { return board->moves == COLUMNS * ROWS; }

static void play(Board *board, int64_t column) {
  board->discs[column][board->heights[column]] = player_of(board);
  board->heights[column]++;
  board->moves++;
}

static void undo(Board *board, int64_t column) {
  board->moves--;
  board->heights[column]--;
  board->discs[column][board->heights[column]] = EMPTY;
}

static int64_t streak(const Board *board, int64_t column, int64_t row, int64_t across, int64_t up) {
  Disc player = player_of(board);
  int64_t x = column + across, y = row + up, count = 0;
  while (x >= 0 && x < COLUMNS && y >= 0 && y < ROWS && board->discs[x][y] == player) {
    count++;
    x += across;
    y += up;
  }
  return count;
}

static bool would_win(const Board *board, int64_t column) {
  int64_t row = board->heights[column];
  for (int which = 0; which < 4; which++) {
    int64_t across = DIRECTIONS[which][0], up = DIRECTIONS[which][1];
    if (streak(board, column, row, across, up) + streak(board, column, row, -across, -up) >= 3) return true;
  }
  return false;
}

static int64_t advantage(const Board *board) {
  Disc player = player_of(board);
  int64_t score = 0;
  for (int64_t column = 0; column < COLUMNS; column++) {
    for (int64_t row = 0; row < board->heights[column]; row++) {
      int64_t worth = 7 - llabs(column - 3) - llabs(row - 2);
      score += board->discs[column][row] == player ? worth : -worth;
    }
  }
  return score;
}

static Choice search(Board *board, int64_t depth, int64_t floor, int64_t ceiling, int64_t *visited) {
  ++*visited;
  if (is_full(board)) return (Choice){-1, 0};
  if (depth == 0) return (Choice){-1, advantage(board)};
  Choice best = {-1, floor};
  for (int which = 0; which < COLUMNS; which++) {
    int64_t column = CENTRE_FIRST[which];
    if (board->heights[column] == ROWS) continue;
    if (would_win(board, column)) return (Choice){column, WIN + depth};
    play(board, column);
    int64_t score = -search(board, depth - 1, -ceiling, -best.score, visited).score;
    undo(board, column);
    if (score > best.score) best = (Choice){column, score};
    if (best.score >= ceiling) break;
  }
  return best;
}

int main(void) {
  int64_t visited = 0;
  for (int64_t opening = 0; opening < COLUMNS; opening++) {
    Board board = {0};
    play(&board, opening);
    bool won = false;
    while (!won && !is_full(&board)) {
      Choice choice = search(&board, DEPTH, -2 * WIN, 2 * WIN, &visited);
      won = would_win(&board, choice.column);
      play(&board, choice.column);
    }
    printf("%" PRId64 " ", board.moves);
  }
  printf("moves, %" PRId64 " positions\n", visited);
  return 0;
}
