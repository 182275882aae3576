.globl answer
.type answer, @function
answer:
  li a0, 14 * FACTOR
  ret
