#ifndef AWKWARD_H
#define AWKWARD_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHIFTED (1u << 31)
#define NEGATIVE (-CHOSEN * 2)
#define LETTER 'x'
#define LARGEST UINT64_MAX
#define TINY 1e-7f
#define TEXT "a {b} \"c\" \\ " "é"
#define WITH_NUL "a\0b"
#define NOWHERE ((void *)0)
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define BEGIN {
#define CALL sizes(0)

typedef uint8_t U8;
typedef enum { RED = -1, GREEN, BLUE = 1000 } colour;
enum { LOOSE = 3 };
#define LOOSE LOOSE
static const uint64_t WIDE_FLAG = 1ull << 40;

struct flags {
  char before;
  unsigned low : 3;
  int negative : 7;
  unsigned : 0;
  bool on : 1;
  colour shade : 12;
  unsigned long long wide : 41;
  short after;
};

typedef union {
  float real;
  uint32_t bits;
  uint8_t bytes[4];
} word;

struct event {
  int type;
  union {
    struct { short x, y; } point;
    double time;
  };
  enum { QUIET, LOUD } volume;
};

struct __attribute__((packed)) tight { char a; uint32_t b; unsigned c : 9; uint16_t d; };
#pragma pack(push, 2)
struct snug { char a; uint64_t b; };
#pragma pack(pop)
struct roomy { char a; _Alignas(32) char b; };
struct tail { char len; uint32_t items[]; };
struct strange { char a; _Complex float b; };

struct node;
typedef int visitor(struct node *node);
struct node { struct node *next; visitor *visit; int (*print)(const char *, ...); };

struct sizes { int count; };
size_t sizes(int which);
extern const int table[];

void fill(struct flags *flags, struct event *event, struct tight *tight, struct roomy *roomy);
bool holds(struct flags flags[], word *word);
struct sizes match(struct sizes in, int self);
uint64_t second(const struct snug *snug);
int walk(struct node *first, visitor each);
int renamed(void) __asm__("real_name");

word by_value(word);
long double precise(void);
int listed(va_list);
static inline int inlined(void) { return 1; }
extern _Thread_local int own;

#endif
