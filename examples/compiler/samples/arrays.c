/* Quicksort and the eight queens. */
#include <stdbool.h>
#include <stdio.h>

int seed = 7;
int columns[8];

int next_random(void) {
  seed = (seed * 1103 + 12345) % 65536;
  return seed;
}

void swap(int items[], int i, int j) {
  int kept = items[i];
  items[i] = items[j];
  items[j] = kept;
}

void sort(int items[], int low, int high) {
  if (low >= high) return;
  int split = low;
  for (int i = low; i < high; i++)
    if (items[i] < items[high]) swap(items, i, split++);
  swap(items, split, high);
  sort(items, low, split - 1);
  sort(items, split + 1, high);
}

int queens(int row) {
  if (row == 8) return 1;
  int found = 0;
  for (int column = 0; column < 8; column++) {
    int above = 0;
    while (above < row) {
      int gap = columns[above] - column;
      if (gap == 0 || gap == row - above || gap == above - row) break;
      above++;
    }
    if (above < row) continue;
    columns[row] = column;
    found += queens(row + 1);
  }
  return found;
}

int main(void) {
  int items[40] = {5, -3, 1000};
  for (int i = 3; i < 38; i++) items[i] = next_random();
  sort(items, 0, 39);
  for (int i = 0; i < 40; i++) printf("%d%c", items[i], i % 10 == 9 ? '\n' : ' ');

  for (int round = 0; round < 2; round++) {
    int digits[10] = {0};
    for (int i = 0; i < 40; i++) digits[(items[i] + 10 + round) % 10]++;
    printf("%d %d\n", digits[0], --digits[9]);
  }
  printf("%d solutions\n", queens(0));
}
