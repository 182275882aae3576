#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

typedef struct {
  float x, y, z;
} Point;

typedef struct {
  Point sum;
  int64_t members;
} Cluster;

static float distance(Point a, Point b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z);
}

static int64_t nearest(const Point *centres, int64_t count, Point point) {
  int64_t best = 0;
  float least = INFINITY;
  for (int64_t index = 0; index < count; index++) {
    float far = distance(centres[index], point);
    if (far < least) best = index, least = far;
  }
  return best;
}

static Point mean(Cluster cluster) {
  float count = cluster.members > 1 ? cluster.members : 1;
  return (Point){cluster.sum.x / count, cluster.sum.y / count, cluster.sum.z / count};
}

static Point *improved(const Point *centres, int64_t count, const Point *points, int64_t len) {
  Cluster *clusters = calloc(count, sizeof *clusters);
  for (const Point *point = points; point < points + len; point++) {
    Cluster *cluster = &clusters[nearest(centres, count, *point)];
    cluster->sum.x += point->x;
    cluster->sum.y += point->y;
    cluster->sum.z += point->z;
    cluster->members++;
  }
  Point *means = malloc(count * sizeof *means);
  for (int64_t at = 0; at < count; at++) means[at] = mean(clusters[at]);
  free(clusters);
  return means;
}

int main(void) {
  const int64_t len = 20000, counts[] = {5, 12, 40};
  uint64_t random = 1;
  Point *points = malloc(len * sizeof *points);
  for (int64_t at = 0; at < len; at++) {
    points[at].x = below(&random, 1000);
    points[at].y = below(&random, 500);
    points[at].z = below(&random, 100);
  }
  int64_t total = 0;
  for (int which = 0; which < 3; which++) {
    int64_t count = counts[which];
    Point *centres = memcpy(malloc(count * sizeof *centres), points, count * sizeof *centres);
    for (int round = 0; round < 100; round++) {
      Point *next = improved(centres, count, points, len);
      free(centres);
      centres = next;
    }
    for (int64_t at = 0; at < len; at++) total += nearest(centres, count, points[at]);
    free(centres);
  }
  printf("%" PRId64 "\n", total);
  return 0;
}
