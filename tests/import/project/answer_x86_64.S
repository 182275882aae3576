.globl answer
.type answer, @function
answer:
  mov $(14 * FACTOR), %eax
  ret
