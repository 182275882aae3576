/* Serves `piped.rs` over standard input and output. A request is a line:

     put BINDING BYTES      and then the bytes
     get BINDING            answered with the bytes
     run ENTRY BUFFERS THREADS X Y

   The file that includes this defines the three functions. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BUFFERS = 64 };

static void put(size_t binding, const void *bytes, size_t size);
static void get(size_t binding, void *bytes, size_t size);
static void run(const char *entry, size_t buffers, size_t threads, size_t x, size_t y);

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "the host failed: %s\n", what);
  exit(1);
}

static void serve(void) {
  size_t sizes[MOST_BUFFERS] = {0}, binding, size, buffers, threads, x, y;
  char line[512], entry[256];
  while (fgets(line, sizeof line, stdin)) {
    if (sscanf(line, "put %zu %zu", &binding, &size) == 2) {
      void *bytes = malloc(size + 1);
      require(binding < MOST_BUFFERS && fread(bytes, 1, size, stdin) == size, line);
      put(binding, bytes, sizes[binding] = size);
      free(bytes);
    } else if (sscanf(line, "get %zu", &binding) == 1) {
      void *bytes = malloc(sizes[binding] + 1);
      get(binding, bytes, sizes[binding]);
      fwrite(bytes, 1, sizes[binding], stdout);
      fflush(stdout);
      free(bytes);
    } else {
      require(sscanf(line, "run %255s %zu %zu %zu %zu", entry, &buffers, &threads, &x, &y) == 5, line);
      run(entry, buffers, threads, x, y);
    }
  }
}
