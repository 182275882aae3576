/* One thread grows a list while another frees its copy, so either may be the last owner. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "expect.h"
#include "libfoo.h"

enum { ROUNDS = 40000 };

static foo_Page *handed;

static foo_Page *await(int is_handed) {
  for (int tries = 1;; tries++) {
    foo_Page *page = __atomic_load_n(&handed, __ATOMIC_SEQ_CST);
    if ((page != NULL) == is_handed) return page;
    if (tries % 2000 == 0) sched_yield();
  }
}

static void dawdle(int turns) {
  for (volatile int turn = 0; turn < turns; turn = turn + 1) continue;
}

static void *free_copies(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    foo_Page *copy = await(1);
    dawdle(round % 61);
    foo_Page_free(copy);
    __atomic_store_n(&handed, NULL, __ATOMIC_SEQ_CST);
  }
  return unused;
}

int main(void) {
  pthread_t other;
  EXPECT(!pthread_create(&other, NULL, free_copies, NULL));
  for (int round = 0; round < ROUNDS; round++) {
    foo_Page *page, *copy;
    int64_t sum;
    EXPECT(!foo_Page_new(1, &page) && !foo_Page_copy(page, &copy));
    __atomic_store_n(&handed, copy, __ATOMIC_SEQ_CST);
    dawdle(round % 251);
    EXPECT(!foo_Page_add(page, round) && !foo_Page_sum(page, &sum) && sum == round + 1);
    foo_Page_free(page);
    await(0);
  }
  EXPECT(!pthread_join(other, NULL));
  puts("done");
}
