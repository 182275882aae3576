// Parses JSON documents into trees, and tallies what they hold.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "push.h"
#include "random.h"

enum { DOCUMENTS = 10, ROUNDS = 40 };

typedef struct {
  const char *bytes;
  int64_t len;
} Text;

typedef struct {
  char *bytes;
  int64_t len, room;
} Buffer;

typedef struct Value Value;
typedef struct Member Member;

typedef struct {
  Value *items;
  int64_t len, room;
} Values;

typedef struct {
  Member *items;
  int64_t len, room;
} Members;

struct Value {
  enum { NOTHING, FLAG, WHOLE, TEXT, ARRAY, OBJECT } kind;
  union {
    bool flag;
    int64_t whole;
    Text text;
    Values array;
    Members object;
  };
};

struct Member {
  Text name;
  Value value;
};

typedef struct {
  Text text;
  int64_t at;
} Parser;

typedef struct {
  int64_t values, flags_set, sum, letters, prices;
} Tally;

static void release(const Value *value) {
  if (value->kind == ARRAY) {
    for (int64_t at = 0; at < value->array.len; at++) release(&value->array.items[at]);
    free(value->array.items);
  } else if (value->kind == OBJECT) {
    for (int64_t at = 0; at < value->object.len; at++) release(&value->object.items[at].value);
    free(value->object.items);
  }
}

static _Noreturn void malformed(const Parser *parser) {
  fprintf(stderr, "malformed at %" PRId64 "\n", parser->at);
  exit(1);
}

static bool is_space(uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

static uint8_t peek(const Parser *parser) {
  return parser->at < parser->text.len ? parser->text.bytes[parser->at] : 0;
}

static void skip_space(Parser *parser) {
  while (is_space(peek(parser))) parser->at++;
}

static bool accept(Parser *parser, uint8_t byte) {
  skip_space(parser);
  bool found = peek(parser) == byte;
  if (found) parser->at++;
  return found;
}

static void expect(Parser *parser, uint8_t byte) {
  if (!accept(parser, byte)) malformed(parser);
}

static Value parse_keyword(Parser *parser, const char *word, Value meaning) {
  int64_t len = strlen(word);
  if (parser->text.len - parser->at < len || memcmp(parser->text.bytes + parser->at, word, len) != 0)
    malformed(parser);
  parser->at += len;
  return meaning;
}

static int64_t parse_number(Parser *parser) {
  bool negative = accept(parser, '-');
  if (!is_digit(peek(parser))) malformed(parser);
  int64_t magnitude = 0;
  for (; is_digit(peek(parser)); parser->at++) magnitude = magnitude * 10 + (peek(parser) - '0');
  return negative ? -magnitude : magnitude;
}

static Text parse_string(Parser *parser) {
  expect(parser, '"');
  int64_t start = parser->at;
  for (; peek(parser) != '"'; parser->at++)
    if (peek(parser) < ' ' || peek(parser) == '\\') malformed(parser);
  parser->at++;
  return (Text){parser->text.bytes + start, parser->at - 1 - start};
}

static Value parse_value(Parser *parser);

static Values parse_array(Parser *parser) {
  Values items = {0};
  expect(parser, '[');
  if (accept(parser, ']')) return items;
  do {
    Value item = parse_value(parser);
    PUSH(items, item);
  } while (accept(parser, ','));
  expect(parser, ']');
  return items;
}

static Members parse_object(Parser *parser) {
  Members members = {0};
  expect(parser, '{');
  if (accept(parser, '}')) return members;
  do {
    Text name = parse_string(parser);
    expect(parser, ':');
    Member member = {name, parse_value(parser)};
    PUSH(members, member);
  } while (accept(parser, ','));
  expect(parser, '}');
  return members;
}

static Value parse_value(Parser *parser) {
  skip_space(parser);
  switch (peek(parser)) {
    case '{': return (Value){.kind = OBJECT, .object = parse_object(parser)};
    case '[': return (Value){.kind = ARRAY, .array = parse_array(parser)};
    case '"': return (Value){.kind = TEXT, .text = parse_string(parser)};
    case 't': return parse_keyword(parser, "true", (Value){.kind = FLAG, .flag = true});
    case 'f': return parse_keyword(parser, "false", (Value){.kind = FLAG, .flag = false});
    case 'n': return parse_keyword(parser, "null", (Value){.kind = NOTHING});
    default: return (Value){.kind = WHOLE, .whole = parse_number(parser)};
  }
}

static Value parse(Text text) {
  Parser parser = {text, 0};
  Value value = parse_value(&parser);
  skip_space(&parser);
  if (parser.at < text.len) malformed(&parser);
  return value;
}

static const char *const WORDS[8] = {"id", "name", "price", "tags", "created_at", "owner", "description", "size"};

static void append(Buffer *text, const char *more) {
  int64_t len = strlen(more);
  if (text->len + len > text->room) {
    while (text->len + len > text->room) text->room = text->room ? 2 * text->room : 16;
    text->bytes = realloc(text->bytes, text->room);
  }
  memcpy(text->bytes + text->len, more, len);
  text->len += len;
}

static void write_word(Buffer *text, uint64_t *random) {
  append(text, "\"");
  append(text, WORDS[below(random, 8)]);
  append(text, "\"");
}

static void write_value(Buffer *text, uint64_t *random, int64_t depth);

static void write_object(Buffer *text, uint64_t *random, int64_t depth) {
  append(text, "{");
  for (int64_t index = 0, count = below(random, 8); index < count; index++) {
    if (index > 0) append(text, ", ");
    write_word(text, random);
    append(text, ": ");
    write_value(text, random, depth - 1);
  }
  append(text, "}");
}

static void write_array(Buffer *text, uint64_t *random, int64_t depth) {
  append(text, "[");
  for (int64_t index = 0, count = below(random, 6); index < count; index++) {
    if (index > 0) append(text, ", ");
    write_value(text, random, depth - 1);
  }
  append(text, "]");
}

static void write_value(Buffer *text, uint64_t *random, int64_t depth) {
  char digits[24];
  switch (below(random, depth > 0 ? 10 : 7)) {
    case 0: append(text, "null"); break;
    case 1: append(text, below(random, 2) == 0 ? "true" : "false"); break;
    case 2:
    case 3:
    case 4:
      snprintf(digits, sizeof digits, "%" PRId64, below(random, 100000) - 10000);
      append(text, digits);
      break;
    case 5:
    case 6: write_word(text, random); break;
    case 7: write_array(text, random, depth); break;
    default: write_object(text, random, depth);
  }
}

static Buffer records(uint64_t *random, int64_t count) {
  Buffer text = {0};
  append(&text, "[");
  for (int64_t index = 0; index < count; index++) {
    append(&text, index > 0 ? ",\n  " : "\n  ");
    write_object(&text, random, 4);
  }
  append(&text, "\n]\n");
  return text;
}

static void add(Tally *tally, const Value *value) {
  tally->values++;
  switch (value->kind) {
    case NOTHING: break;
    case FLAG:
      if (value->flag) tally->flags_set++;
      break;
    case WHOLE: tally->sum += value->whole; break;
    case TEXT: tally->letters += value->text.len; break;
    case ARRAY:
      for (int64_t at = 0; at < value->array.len; at++) add(tally, &value->array.items[at]);
      break;
    case OBJECT:
      for (int64_t at = 0; at < value->object.len; at++) {
        const Member *member = &value->object.items[at];
        if (member->name.len == 5 && memcmp(member->name.bytes, "price", 5) == 0) tally->prices++;
        add(tally, &member->value);
      }
      break;
  }
}

int main(void) {
  uint64_t random = 1;
  Buffer texts[DOCUMENTS];
  for (int64_t at = 0; at < DOCUMENTS; at++) texts[at] = records(&random, 500);
  Tally tally = {0};
  for (int64_t round = 0; round < ROUNDS; round++) {
    for (int64_t at = 0; at < DOCUMENTS; at++) {
      Value value = parse((Text){texts[at].bytes, texts[at].len});
      add(&tally, &value);
      release(&value);
    }
  }
  printf("%" PRId64 " values: %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", tally.values, tally.flags_set,
         tally.sum, tally.letters, tally.prices);
  for (int64_t at = 0; at < DOCUMENTS; at++) free(texts[at].bytes);
  return 0;
}
