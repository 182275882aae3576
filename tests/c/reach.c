/* Calls each function of reach.tine, and counts the library's blocks. */
#include <pthread.h>

#include "expect.h"
#include "memory.h"

#define REPEATS " repeats a handle that is in a `&mut` argument"

static void on_a_stack(size_t bytes, void *(*work)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_t thread;
  EXPECT(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, bytes));
  EXPECT(!pthread_create(&thread, &attributes, work, argument) && !pthread_join(thread, NULL));
  pthread_attr_destroy(&attributes);
}

static void *plant(void *tree) {
  OK(foo_tree(10000, tree));
  return NULL;
}

static void *fell(void *tree) {
  foo_Tree half_made;
  TRAPS(foo_tree(10000, &half_made), "stack overflow");
  TRAPS(foo_prune(tree), "stack overflow");
  int64_t size;
  OK(foo_size(((foo_Tree *)tree)->kids.data[1].leaf.as.some._0, &size));
  OK(foo_size(((foo_Tree *)tree)->kids.data[0].kids.data[1].leaf.as.some._0, &size));
  allowed_blocks = 0;
  OK(foo_Tree_free(tree));
  EXPECT(allowed_blocks == 0);
  allowed_blocks = -1;
  return NULL;
}

static void a_deep_tree_on_a_small_stack(void) {
  foo_Tree tree;
  on_a_stack(32 << 20, plant, &tree);
  on_a_stack(128 << 10, fell, &tree);
}

static int64_t size_of(const foo_Leaf *leaf) {
  int64_t size = -1;
  OK(foo_size(leaf, &size));
  return size;
}

static void one_handle_twice(void) {
  foo_Leaf *one, *two;
  OK(foo_leaf(&one));
  OK(foo_leaf(&two));
  foo_Pot pot = {one};
  REFUSED(foo_graft(one, &pot), "`from`" REPEATS);
  REFUSED(foo_repot(one, &pot), "`leaf`" REPEATS);
  foo_Leaf *leaves[] = {one, two, one};
  REFUSED(foo_grow(leaves, 3), "`leaves`" REPEATS);
  foo_Opt_Leaf food[] = {{foo_Opt_Leaf_some, {{one}}}, {foo_Opt_Leaf_some, {{one}}}};
  REFUSED(foo_feed(food, 2, one), "`food`" REPEATS);
  foo_Tree kid = {food[0], {NULL, NULL, 0}}, tree = {food[0], {NULL, &kid, 1}};
  REFUSED(foo_prune(&tree), "`tree`" REPEATS);
  EXPECT(pot.leaf == one && leaves[1] == two && size_of(one) == 6 && size_of(two) == 6);

  OK(foo_feed(food, 2, two));
  OK(foo_graft(two, &pot));
  leaves[0] = pot.leaf;
  OK(foo_grow(leaves, 2));
  EXPECT(size_of(leaves[0]) == 7 && size_of(leaves[1]) == 14);
  OK(foo_Leaf_free(leaves[0]));
  OK(foo_Leaf_free(leaves[1]));

  OK(foo_tree(3, &tree));
  OK(foo_prune(&tree));
  EXPECT(tree.kids.len == 0);
  OK(foo_Tree_free(&tree));
}

static void a_never_in_no_bytes(void) {
  int64_t number;
  REFUSED(foo_absurd(&number), "`value` holds a `Never`");
  foo_Opt_Absurd value = {foo_Opt_Absurd_none};
  EXPECT(foo_unless_absurd(value, &number) == FOO_OK && number == 2);
  value.tag = foo_Opt_Absurd_some;
  REFUSED(foo_unless_absurd(value, &number), "`value` holds a `Never`");
}

int main(void) {
  a_deep_tree_on_a_small_stack();
  one_handle_twice();
  a_never_in_no_bytes();
  EXPECT(live_blocks == 0);
  printf("done\n");
  return failures;
}
