// What C firmware for the MPS2 needs in place of a library: start-up, a console and an exit.
// A program includes it once, and the linker drops what that doesn't use.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_INTERRUPTS REGISTER(0x4000400C)
#define UART_DIVIDER REGISTER(0x40004010)
#define VTOR REGISTER(0xE000ED08)
#define CPACR REGISTER(0xE000ED88)
#define CLOCK_HZ 25000000

extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[];
int main(void);

static inline void put_byte(uint8_t byte) {
  UART_DATA = byte;
  while (UART_STATE & 1) {}
}

static inline void put_text(const char *text) {
  while (*text) put_byte(*text++);
}

static inline void put_decimal(uint32_t value) {
  char digits[10];
  int count = 0;
  do digits[count++] = '0' + value % 10;
  while (value /= 10);
  while (count) put_byte(digits[--count]);
}

static inline void put_hex(uint32_t value) {
  for (int shift = 28; shift >= 0; shift -= 4) {
    uint32_t digit = value >> shift & 15;
    put_byte(digit < 10 ? '0' + digit : 'a' - 10 + digit);
  }
}

static _Noreturn void stop(uint32_t status) {
  uint32_t block[2] = {0x20026, status};
  register uint32_t operation __asm__("r0") = 0x20;
  register uint32_t *argument __asm__("r1") = block;
  __asm__ volatile("bkpt 0xAB" : "+r"(operation) : "r"(argument) : "memory");
  for (;;) {}
}

void __aeabi_memcpy(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
}

void __aeabi_memset(void *to, size_t count, int byte) {
  for (size_t i = 0; i < count; i++) ((volatile char *)to)[i] = byte;
}

void __aeabi_memclr(void *to, size_t count) { __aeabi_memset(to, count, 0); }

#define ALIAS(name, of) __typeof__(of) name __attribute__((alias(#of)))
ALIAS(__aeabi_memcpy4, __aeabi_memcpy);
ALIAS(__aeabi_memset4, __aeabi_memset);
ALIAS(__aeabi_memclr4, __aeabi_memclr);
ALIAS(__aeabi_memclr8, __aeabi_memclr);

static void fault(void) { stop(70); }

void reset(void);

// A program with interrupts defines these two first.
#ifndef SYSTICK_HANDLER
#define SYSTICK_HANDLER fault
#define DEVICE_HANDLERS
#endif

__attribute__((section(".boot"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))stack_top, reset, [2 ... 14] = fault, SYSTICK_HANDLER, DEVICE_HANDLERS};

void reset(void) {
  VTOR = (uint32_t)vectors;
  CPACR = 15 << 20;
  __asm__ volatile("dsb\nisb" ::: "memory");
  const uint32_t *from = data_image;
  for (volatile uint32_t *to = data_start; to < data_end;) *to++ = *from++;
  for (volatile uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
  UART_DIVIDER = CLOCK_HZ / 115200;
  UART_CONTROL = 3;
  stop(main());
}
