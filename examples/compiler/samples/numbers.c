/* Recursion, loops and every integer operator. */
#include <stdbool.h>
#include <stdio.h>

bool is_odd(int n);
bool is_even(int n) { return n == 0 || is_odd(n - 1); }
bool is_odd(int n) { return n != 0 && is_even(n - 1); }

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int ackermann(int m, int n) {
  if (m == 0) return n + 1;
  else if (n == 0) return ackermann(m - 1, 1);
  else return ackermann(m - 1, ackermann(m, n - 1));
}

int power(int base, int exponent, int modulus) {
  int result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if ((exponent & 1) == 1) result = result * base % modulus;
    base = base * base % modulus;
  }
  return result;
}

int calls = 0;
bool counted(bool answer) {
  ++calls;
  return answer;
}

int main(void) {
  printf("%d %d %d %d\n", is_even(1001), fibonacci(20), ackermann(2, 30), power(7, 1000, 10007));
  for (int a = -7; a <= 7; a += 7)
    for (int b = -3; b < 4; b += 2)
      printf("%d %d %d %x %d\n", a / b, a % b, a - b - 1, a ^ ~b | 010 & 0x1F, -a >> 1 + 1);

  bool any = counted(false) && counted(true) || !counted(false) || counted(true);
  printf("%d after %d calls\n", any, calls);

  int n = 27, steps = 0;
  do {
    n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    steps++;
    if (n > 100) continue;
    int n = steps;
    n <<= 2;
    n |= 1;
    n ^= 6;
    n &= 255;
    n *= 3;
    n /= 2;
    n %= 100;
    n -= 50;
    printf("%d ", n--);
  } while (n != 1);
  printf("100%% done\n");
  return n = steps = steps - 69;
}
