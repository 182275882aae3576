// Traces rays through spheres on a floor, with shadows and reflections.
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "push.h"
#include "random.h"

enum { WIDTH = 800, HEIGHT = 600, SPHERES = 36, BOUNCES = 4 };

typedef struct {
  double x, y, z;
} Vector;

typedef struct {
  Vector origin, direction;
} Ray;

typedef struct {
  enum { SPHERE, FLOOR } kind;
  union {
    struct {
      Vector centre;
      double radius;
    };
    double height;
  };
} Shape;

typedef struct {
  Shape shape;
  Vector colour;
  double shine;
} Body;

typedef struct {
  Vector position;
  double strength;
} Light;

typedef struct {
  struct {
    Body *items;
    int64_t len, room;
  } bodies;
  struct {
    Light *items;
    int64_t len, room;
  } lights;
} Scene;

typedef struct {
  uint8_t *items;
  int64_t len, room;
} Bytes;

static const Vector SKY = {0.5, 0.7, 0.9};
static const double AMBIENT = 0.1, NEAREST = 1e-6;

static Vector add(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }

static Vector sub(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }

static Vector scale(Vector a, double by) { return (Vector){a.x * by, a.y * by, a.z * by}; }

static double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static double length(Vector a) { return sqrt(dot(a, a)); }

static Vector unit(Vector a) { return scale(a, 1.0 / length(a)); }

static bool hits(const Shape *shape, const Ray *ray, double *distance) {
  if (shape->kind == SPHERE) {
    Vector offset = sub(shape->centre, ray->origin);
    double along = dot(offset, ray->direction);
    double discriminant = along * along - dot(offset, offset) + shape->radius * shape->radius;
    if (discriminant < 0.0) return false;
    *distance = along - sqrt(discriminant);
  } else {
    if (ray->direction.y >= 0.0) return false;
    *distance = (shape->height - ray->origin.y) / ray->direction.y;
  }
  return *distance > NEAREST;
}

static Vector normal_at(const Shape *shape, Vector point) {
  return shape->kind == SPHERE ? unit(sub(point, shape->centre)) : (Vector){0.0, 1.0, 0.0};
}

static const Body *first_hit(const Scene *scene, const Ray *ray, double *first_distance) {
  const Body *first = NULL;
  double least = INFINITY, distance;
  for (int64_t at = 0; at < scene->bodies.len; at++) {
    const Body *body = &scene->bodies.items[at];
    if (hits(&body->shape, ray, &distance) && distance < least) first = body, least = distance;
  }
  *first_distance = least;
  return first;
}

static bool is_blocked(const Scene *scene, const Ray *ray, double within) {
  double distance;
  for (int64_t at = 0; at < scene->bodies.len; at++)
    if (hits(&scene->bodies.items[at].shape, ray, &distance) && distance < within) return true;
  return false;
}

static double brightness(const Scene *scene, Vector point, Vector normal) {
  double total = AMBIENT;
  for (int64_t at = 0; at < scene->lights.len; at++) {
    const Light *light = &scene->lights.items[at];
    Vector path = sub(light->position, point);
    Ray ray = {point, unit(path)};
    double facing = dot(normal, ray.direction);
    if (facing > 0.0 && !is_blocked(scene, &ray, length(path))) total += facing * light->strength;
  }
  return total;
}

static Vector trace(const Scene *scene, const Ray *ray, int64_t bounces) {
  double distance;
  const Body *body = first_hit(scene, ray, &distance);
  if (!body) return SKY;
  Vector point = add(ray->origin, scale(ray->direction, distance));
  Vector normal = normal_at(&body->shape, point);
  Vector matt = scale(body->colour, brightness(scene, point, normal));
  if (bounces == 0 || body->shine == 0.0) return matt;
  Ray reflected = {point, sub(ray->direction, scale(normal, 2.0 * dot(ray->direction, normal)))};
  return add(scale(matt, 1.0 - body->shine), scale(trace(scene, &reflected, bounces - 1), body->shine));
}

static double between(uint64_t *random, double low, double high) {
  return low + (high - low) * (double)below(random, 1000) / 1000.0;
}

static Body sphere(uint64_t *random) {
  double radius = between(random, 0.3, 1.0);
  double x = between(random, -7.0, 7.0), z = between(random, 5.0, 18.0);
  double red = between(random, 0.2, 1.0), green = between(random, 0.2, 1.0);
  double shine = below(random, 2) == 0 ? 0.6 : 0.0;
  return (Body){{.kind = SPHERE, .centre = {x, radius, z}, .radius = radius}, {red, green, 0.5}, shine};
}

static Scene arrange(uint64_t *random) {
  Scene scene = {0};
  for (int64_t made = 0; made < SPHERES; made++) PUSH(scene.bodies, sphere(random));
  Body ground = {{.kind = FLOOR, .height = 0.0}, {0.8, 0.8, 0.7}, 0.2};
  Light sun = {{-20.0, 30.0, -10.0}, 0.7}, lamp = {{8.0, 6.0, 4.0}, 0.4};
  PUSH(scene.bodies, ground);
  PUSH(scene.lights, sun);
  PUSH(scene.lights, lamp);
  return scene;
}

static uint8_t level(double intensity) { return (uint8_t)(fmin(intensity, 1.0) * 255.0); }

static Bytes render(const Scene *scene) {
  Bytes image = {0};
  for (int64_t row = 0; row < HEIGHT; row++) {
    for (int64_t column = 0; column < WIDTH; column++) {
      double x = (double)(column - WIDTH / 2) / (double)HEIGHT, y = (double)(HEIGHT / 4 - row) / (double)HEIGHT;
      Ray ray = {{0.0, 3.0, 0.0}, unit((Vector){x, y, 1.0})};
      Vector colour = trace(scene, &ray, BOUNCES);
      PUSH(image, level(colour.x));
      PUSH(image, level(colour.y));
      PUSH(image, level(colour.z));
    }
  }
  return image;
}

int main(void) {
  uint64_t random = 1;
  Scene scene = arrange(&random);
  Bytes image = render(&scene);
  uint32_t checksum = 0;
  for (int64_t at = 0; at < image.len; at++) checksum = checksum * 31 + image.items[at];
  printf("%" PRIu32 "\n", checksum);
  free(image.items), free(scene.bodies.items), free(scene.lights.items);
  return 0;
}
