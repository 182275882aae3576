#define ANSWER 42

    .section .text.answer, "ax"
    .globl answer
    .type answer, %function
answer:
#if defined(__x86_64__)
    movl $(ANSWER), %eax
    ret
#elif defined(__aarch64__)
    mov w0, #ANSWER
    ret
#elif defined(__riscv)
    li a0, ANSWER
    ret
#else
    movs r0, #ANSWER
    bx lr
#endif
    .size answer, . - answer
