/* Calls each function of rows.tine, as C99 and as C++. */
#include <errno.h>
#include <pthread.h>

#include "expect.h"
#include "libbar.h"

static void *other_thread(void *unused) {
  int32_t sum;
  EXPECT(!strcmp(foo_last_error(), ""));
  TRAPS(foo_add(INT32_MIN, -1, &sum), "integer overflow at rows.tine:4:37");
  return unused;
}

static void traps(void) {
  int32_t sum = 0;
  OK(foo_add(2, 3, &sum));
  TRAPS(foo_add(INT32_MAX, 1, &sum), "integer overflow at rows.tine:4:37");
  EXPECT(sum == 5);
  REFUSED(foo_add(1, 1, NULL), "`out` is null");

  const uint16_t items[] = {7, 8};
  uint16_t item;
  OK(foo_pick(items, 2, 1, &item));
  EXPECT(item == 8);
  TRAPS(foo_pick(NULL, 0, 0, &item), "index out of bounds at rows.tine:6:46");

  pthread_t thread;
  EXPECT(!pthread_create(&thread, NULL, other_thread, NULL) && !pthread_join(thread, NULL));
  EXPECT(bar_add(INT32_MAX, 1, &sum) == BAR_TRAP && strstr(bar_last_error(), "overflow"));
  EXPECT(strstr(foo_last_error(), "index out of bounds"));

  const uint8_t bytes[] = {1, 2, 3, 4, 5};
  uint32_t word;
  OK(foo_word_at(bytes, 5, 1, &word));
  EXPECT(word == 0x02030405);
  TRAPS(foo_word_at(bytes, 5, 2, &word), "index out of bounds at rows.tine:8:48");

  int64_t part;
  TRAPS(foo_share(-1, 2, &part), "contract violated: total >= 0 at rows.tine:11:7");
  REFUSED(foo_share(1, 0, &part), "_ > 0");
  TRAPS(foo_complain(), "panic: \"quoted\" \\ ?\?/ \303\251 %s at rows.tine:17:21");
}

static void pointers(void) {
  int64_t numbers[] = {1, 2, 3, 4};
  OK(foo_add_into(numbers, 2, numbers + 2, 2));
  OK(foo_add_into(numbers + 1, 0, numbers, 4));
  EXPECT(numbers[0] == 4 && numbers[1] == 6);
  REFUSED(foo_add_into(numbers, 2, numbers + 1, 2), "`to` overlaps `source`");
  REFUSED(foo_add_into(numbers + 2, 1, numbers, 4), "`to` overlaps `source`");
  REFUSED(foo_add_into(NULL, 1, numbers, 1), "`to` is null");
  REFUSED(foo_add_into(numbers, 1, (const int64_t *)((uintptr_t)numbers + 17), 1), "`source` is misaligned");
  REFUSED(foo_add_into(numbers, 1, numbers + 1, SIZE_MAX / 8 + 2), "`source` is longer than memory");

  uint32_t words[] = {1, 2, 3};
  OK(foo_exchange(&words[0], &words[1]));
  REFUSED(foo_exchange(words, words), "`a` overlaps `b`");
  OK(foo_reversed(words, words));
  EXPECT(words[0] == 3 && words[1] == 1 && words[2] == 2);

  const uint8_t wide[2][3] = {{1, 2, 3}, {4, 5, 6}};
  uint8_t tall[3][2];
  OK(foo_transposed(wide, tall));
  OK(foo_number_rows(tall, 2));
  EXPECT(!memcmp(tall, "\0\11\1\11\3\6", 6));
}

static void values(void) {
  double sum;
  OK(foo_mixed(-1, 255, -300, 65535, true, 0.5f, 7, -9, &sum));
  EXPECT(sum == 65487.5);

  foo_Point point = {1.5, 100};
  foo_Tuple_Int_Int pair = {6, 7};
  OK(foo_moved(1, 2, 3, 4, 5, pair, point, &point));
  OK(foo_nudge(&point));
  EXPECT(point.x == 3.0 && point.y == 158);
  REFUSED(foo_nudge(NULL), "`p` is null");

  foo_Mode mode;
  OK(foo_next(foo_Mode_Off, &mode));
  EXPECT(mode == foo_Mode_Fast && mode == 300);
  OK(foo_next(foo_Mode_Reverse, &mode));
  REFUSED(foo_next(1, &mode), "`mode` holds an invalid `Mode`");

  foo_Setting settings[] = {{foo_Mode_Fast, true, 9}, {foo_Mode_Off, false, 5}};
  int64_t level;
  OK(foo_total_level(settings, 2, &level));
  EXPECT(level == 9);
  settings[1].level = 10;
  REFUSED(foo_total_level(settings, 2, &level), "_ < 10");
  memset(&settings[1].on, 2, 1);
  REFUSED(foo_total_level(settings, 2, &level), "`settings` holds an invalid `Bool`");

  foo_Wire wire = {4, foo_Mode_Reverse, 70000};
  foo_Line line = {0};
  uint32_t length;
  OK(foo_unpack(wire, &line, &length));
  EXPECT(sizeof wire == 7 && sizeof line == 32 && line.value == 4 && length == 70000);
  wire.mode = 299;
  REFUSED(foo_unpack(wire, &line, &length), "`wire` holds an invalid `Mode`");

  uint8_t small;
  OK(foo_speed(0x0151, &small));
  EXPECT(small == 5);
  foo_Words words = {1, 2, 4, 0, 0};
  OK(foo_new(words, 8, &small, 1, 16, 32, &small));
  EXPECT(small == 64 && words.class_ == 1);
  EXPECT(foo_one(&level) == FOO_OK && level == 1);
}

static void sums_and_failures(void) {
  foo_Shape shape;
  foo_Opt_F64 size;
  shape.tag = foo_Shape_Circle;
  shape.as.Circle.r = 2.5f;
  OK(foo_size(shape, &size));
  EXPECT(size.tag == foo_Opt_F64_some && size.as.some._0 == 2.5);
  shape.tag = foo_Shape_Dot;
  OK(foo_size(shape, &size));
  EXPECT(size.tag == foo_Opt_F64_none);
  shape.tag = foo_Shape_Flag;
  memset(&shape.as.Flag._0, 3, 1);
  REFUSED(foo_size(shape, &size), "`shape` holds an invalid `Bool`");
  shape.tag = 3;
  REFUSED(foo_size(shape, &size), "`shape` holds an invalid `Shape`");

  int64_t seven = 0;
  foo_Opt_Never nothing = {foo_Opt_Never_none};
  EXPECT(foo_or_seven(nothing, &seven) == FOO_OK && seven == 7);
  nothing.tag = foo_Opt_Never_some;
  REFUSED(foo_or_seven(nothing, &seven), "`nothing` holds a `Never`");

  uint8_t digit = 0;
  foo_Problem problem;
  OK(foo_digit((const uint8_t *)"7", 1, &digit, &problem));
  EXPECT(foo_digit((const uint8_t *)"x", 1, &digit, &problem) == FOO_ERROR);
  EXPECT(digit == 7 && problem.tag == foo_Problem_NotDigit && problem.as.NotDigit._0 == 'x');
  EXPECT(foo_digit(NULL, 0, &digit, NULL) == FOO_ERROR);
  EXPECT(!strcmp(foo_last_error(), "error: Empty"));
}

int main(void) {
  traps();
  pointers();
  values();
  sums_and_failures();
  printf("done\n");
  return failures;
}
