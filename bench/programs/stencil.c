#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void spread(int64_t side, float **plate, float **next) {
  for (int64_t y = 1; y < side - 1; y++)
    for (int64_t x = 1; x < side - 1; x++)
      next[y][x] = 0.25f * (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]);
}

static float **new_plate(int64_t side) {
  float **rows = malloc(side * sizeof *rows);
  for (int64_t y = 0; y < side; y++) {
    rows[y] = malloc(side * sizeof **rows);
    for (int64_t x = 0; x < side; x++) rows[y][x] = 1 + x * y % 50;
  }
  return rows;
}

int main(void) {
  const int64_t sides[] = {100, 250};
  for (int which = 0; which < 2; which++) {
    int64_t side = sides[which];
    float **plate = new_plate(side), **next = new_plate(side);
    for (int round = 0; round < 5000; round++) {
      spread(side, plate, next);
      spread(side, next, plate);
    }
    printf("%.3f\n", plate[side / 2][side / 3]);
  }
  return 0;
}
