#include "awkward.h"

const int table[] = {10, 20, 30};

size_t sizes(int which) {
  const size_t all[] = {
      sizeof(struct flags), sizeof(word),         sizeof(struct event), sizeof(struct tight),
      sizeof(struct snug),  sizeof(struct roomy), sizeof(struct tail),  sizeof(struct strange),
  };
  return all[which];
}

void fill(struct flags *flags, struct event *event, struct tight *tight, struct roomy *roomy) {
  *flags = (struct flags){1, 5, -60, true, RED, 0x10000000001, -2};
  *event = (struct event){.type = 7, .point = {8, 9}, .volume = LOUD};
  *tight = (struct tight){1, 2, 300, 4};
  *roomy = (struct roomy){5, 6};
}

bool holds(struct flags flags[], word *word) {
  return flags->low == 2 && flags->negative == -64 && flags->on && flags->shade == BLUE &&
         flags->wide == 3 && flags->after == -2 && word->real == 1.5f;
}

struct sizes match(struct sizes in, int self) { return (struct sizes){in.count + self}; }

uint64_t second(const struct snug *snug) { return snug->b; }

int walk(struct node *first, visitor each) { return each(first) + first->visit(first); }

int renamed(void) { return 11; }
