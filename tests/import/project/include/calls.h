typedef int (*step)(int);

typedef struct {
  char tag;
  step first, second;
} steps;
