.globl answer
.type answer, %function
answer:
  mov w0, 14 * FACTOR
  ret
