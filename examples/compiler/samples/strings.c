/* Edit distance and a Caesar cipher. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

const char *greeting = "Hello, \"world\"\t\\";

int smaller(int a, int b) { return a < b ? a : b; }

int distance(const char *from, const char *to) {
  int row[32];
  int width = strlen(to);
  for (int j = 0; j <= width; j++) row[j] = j;
  for (int i = 0; from[i] != 0; i++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= width; j++) {
      int replaced = diagonal + (from[i] == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
    }
  }
  return row[width];
}

void print_rotated(const char *text, int by) {
  int at = 0;
  while (true) {
    int letter = text[at++];
    if (letter == 0) return;
    bool is_small = letter >= 'a' && letter <= 'z'; // Capitals stay.
    printf("%c", is_small ? (letter - 'a' + by) % 26 + 'a' : letter);
  }
}

const char *verdict(int edits) {
  printf("[%d] ", edits);
  return edits <= 3 ? "près" : "loin";
}

int main(void) {
  printf("kitten: %s\n", verdict(distance("kitten", "sitting")));
  printf("intention: %s\n", verdict(distance("intention", "execution")));
  print_rotated(greeting, 13);
  printf("%c\n", '\'');
  return 0;
}
