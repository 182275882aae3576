// The work that both hosts set their kernels, which is that of launches.tine. Each host's arguments
// are the kernel's name, the size, the number of launches and the compiled kernel's file.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(call) \
  if ((call) != 0) fprintf(stderr, "%s failed\n", #call), exit(1)

/// What every twin takes besides its buffers. Each uses some of it.
typedef struct { int32_t m, n, k; float a; } Scalars;

typedef struct {
  Scalars scalars;
  uint32_t groups[2], group[2];
  int is_bytes;
  size_t input_size, output_size;
  void *input;
} Case;

static Case make_case(const char *name, int size) {
  int is_flat = !strcmp(name, "saxpy") || !strcmp(name, "reduce");
  Case it = {.scalars = {size, size, size, 2.0f}, .is_bytes = !strcmp(name, "blur")};
  it.group[0] = is_flat ? 256 : 16;
  it.group[1] = is_flat ? 1 : 16;
  it.groups[0] = (size + it.group[0] - 1) / it.group[0];
  it.groups[1] = is_flat ? 1 : it.groups[0];
  size_t count = is_flat ? (size_t)size : (size_t)size * size * (it.is_bytes ? 3 : 1);
  it.input_size = it.is_bytes ? count : count * 4;
  it.output_size = strcmp(name, "reduce") ? it.input_size : it.groups[0] * 4;
  it.input = malloc(it.input_size);
  for (size_t at = 0; at < count; at++) {
    if (it.is_bytes) ((uint8_t *)it.input)[at] = at * 31 + at / 7;
    else ((float *)it.input)[at] = at * 7 % 13 + 1;
  }
  return it;
}

/// A zero byte follows what it gives.
static void *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  CHECK(!file || fseek(file, 0, SEEK_END));
  *size = ftell(file);
  void *bytes = calloc(*size + 1, 1);
  rewind(file);
  CHECK(fread(bytes, 1, *size, file) != *size || fclose(file));
  return bytes;
}

/// In nanoseconds: by the clock, and of the processor's time in all threads.
typedef struct { long long wall, used; } Times;

static Times since(Times start) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (Times){now.tv_sec * 1000000000ll + now.tv_nsec - start.wall, clock() * 1000ll - start.used};
}

static void report(const Case *it, Times taken, int launches, const void *output, const char *driver, const char *device) {
  uint32_t sum = 2166136261u;
  for (size_t at = 0; at < it->output_size / (it->is_bytes ? 1 : 4); at++)
    sum = (sum ^ (it->is_bytes ? ((const uint8_t *)output)[at] : ((const uint32_t *)output)[at])) * 16777619u;
  printf("%lld %lld %u %s (%s)\n", taken.wall / launches, taken.used / launches, sum, driver, device);
}
