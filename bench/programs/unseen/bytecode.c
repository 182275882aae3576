// Runs two small programs on a stack machine.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "push.h"

typedef enum {
  CONSTANT, LOAD, STORE, PLUS, MINUS, TIMES, REMAINDER, BELOW, JUMP, JUMP_IF_ZERO, CALL, RETURN, HALT
} Opcode;

typedef struct {
  Opcode opcode;
  int64_t operand, arguments;
} Instruction;

typedef struct {
  int64_t return_to, base;
} Frame;

typedef struct {
  int64_t *items;
  int64_t len, room;
} Stack;

typedef struct {
  Frame *items;
  int64_t len, room;
} Frames;

static void push(Stack *stack, int64_t value) { PUSH(*stack, value); }

static int64_t pop(Stack *stack) { return stack->items[--stack->len]; }

#define APPLY(stack, operation)                    \
  do {                                             \
    int64_t right = pop(stack), left = pop(stack); \
    push(stack, left operation right);             \
  } while (0)

static int64_t run(const Instruction *code, int64_t argument) {
  Stack stack = {0};
  Frames frames = {0};
  int64_t base = 0, next = 0;
  push(&stack, argument);
  for (;;) {
    Instruction instruction = code[next++];
    switch (instruction.opcode) {
      case CONSTANT: push(&stack, instruction.operand); break;
      case LOAD: push(&stack, stack.items[base + instruction.operand]); break;
      case STORE: {
        int64_t value = pop(&stack);
        stack.items[base + instruction.operand] = value;
        break;
      }
      case PLUS: APPLY(&stack, +); break;
      case MINUS: APPLY(&stack, -); break;
      case TIMES: APPLY(&stack, *); break;
      case REMAINDER: APPLY(&stack, %); break;
      case BELOW: APPLY(&stack, <); break;
      case JUMP: next = instruction.operand; break;
      case JUMP_IF_ZERO:
        if (pop(&stack) == 0) next = instruction.operand;
        break;
      case CALL: {
        Frame frame = {next, base};
        PUSH(frames, frame);
        base = stack.len - instruction.arguments;
        next = instruction.operand;
        break;
      }
      case RETURN: {
        int64_t value = pop(&stack);
        Frame frame = frames.items[--frames.len];
        stack.len = base;
        push(&stack, value);
        base = frame.base;
        next = frame.return_to;
        break;
      }
      case HALT: {
        int64_t value = pop(&stack);
        free(stack.items);
        free(frames.items);
        return value;
      }
    }
  }
}

#define OP(name) {.opcode = name}
#define WITH(name, value) {.opcode = name, .operand = value}

static const Instruction FIBONACCI[] = {
  {CALL, 2, 1}, OP(HALT),
  WITH(LOAD, 0), WITH(CONSTANT, 2), OP(BELOW), WITH(JUMP_IF_ZERO, 8), WITH(LOAD, 0), OP(RETURN),
  WITH(LOAD, 0), WITH(CONSTANT, 1), OP(MINUS), {CALL, 2, 1},
  WITH(LOAD, 0), WITH(CONSTANT, 2), OP(MINUS), {CALL, 2, 1},
  OP(PLUS), OP(RETURN),
};

enum { LIMIT, COUNT, CANDIDATE, DIVISOR };

static const Instruction PRIMES[] = {
  WITH(CONSTANT, 0), WITH(CONSTANT, 2), WITH(CONSTANT, 0),
  WITH(LOAD, CANDIDATE), WITH(LOAD, LIMIT), OP(BELOW), WITH(JUMP_IF_ZERO, 34), WITH(CONSTANT, 2), WITH(STORE, DIVISOR),
  WITH(LOAD, CANDIDATE), WITH(LOAD, DIVISOR), WITH(LOAD, DIVISOR), OP(TIMES), OP(BELOW), WITH(JUMP_IF_ZERO, 20),
  WITH(LOAD, COUNT), WITH(CONSTANT, 1), OP(PLUS), WITH(STORE, COUNT), WITH(JUMP, 29),
  WITH(LOAD, CANDIDATE), WITH(LOAD, DIVISOR), OP(REMAINDER), WITH(JUMP_IF_ZERO, 29),
  WITH(LOAD, DIVISOR), WITH(CONSTANT, 1), OP(PLUS), WITH(STORE, DIVISOR), WITH(JUMP, 9),
  WITH(LOAD, CANDIDATE), WITH(CONSTANT, 1), OP(PLUS), WITH(STORE, CANDIDATE), WITH(JUMP, 3),
  WITH(LOAD, COUNT), OP(HALT),
};

int main(void) {
  printf("fibonacci: %" PRId64 "\n", run(FIBONACCI, 30));
  printf("primes: %" PRId64 "\n", run(PRIMES, 80000));
  return 0;
}
