/* Firmware for Arm's MPS2 with the AN386 image, with its own start-up and C library. */
#include "libdevice.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART 0x40004000

extern char stack_bottom[], stack_top[], data_start[], data_end[], data_load[], bss_end[], heap[];
static int live_blocks;

void *memcpy(void *to, const void *from, size_t len) {
  for (size_t i = 0; i < len; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
  return to;
}

void *memset(void *to, int byte, size_t len) {
  for (size_t i = 0; i < len; i++) ((volatile char *)to)[i] = (char)byte;
  return to;
}

void __aeabi_memcpy8(void *to, const void *from, size_t len) { memcpy(to, from, len); }

void *malloc(size_t size) {
  static size_t used;
  live_blocks++;
  used += (size + 7) / 8 * 8;
  return heap + used - (size + 7) / 8 * 8;
}

void free(void *block) { live_blocks -= block != NULL; }

int putchar(int byte) {
  while (REGISTER(UART + 4) & 1) continue;
  REGISTER(UART) = (uint32_t)byte;
  return byte;
}

static void say(const char *text) {
  while (*text) putchar(*text++);
  putchar('\n');
}

static void show(device_status status) { say(status == DEVICE_OK ? "ok" : device_last_error()); }

static void run(void) {
  device_Reading reading = {70000000000, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 45}};
  volatile int64_t expected = 70000000000;
  show(device_scaled(reading, 10, &reading));
  say(reading.at == expected / 10 && reading.values[0] == 0.1 ? "scaled" : "wrong");
  show(device_scaled(reading, 0, &reading));

  device_Str text;
  show(device_report("probe", 5, reading, &text));
  for (size_t i = 0; i < text.len; i++) putchar(text.data[i]);
  say("");
  device_Str_free(&text);

  int64_t depth;
  show(device_depth(100, &depth));
  device_set_stack_limit(stack_bottom);
  *(volatile char *)stack_bottom = 42;
  show(device_depth(-1, &depth));
  say(*(volatile char *)stack_bottom == 42 && live_blocks == 0 ? "intact" : "damaged");

  uint8_t count;
  show(device_tick(9, &count));
  show(device_tick(1, &count));
  say(count == 251 ? "counted" : "wrong");
}

void reset(void) {
  REGISTER(0xE000ED88) = 0xF << 20;
  __asm__ volatile("dsb; isb" ::: "memory");
  memcpy(data_start, data_load, (size_t)(data_end - data_start));
  memset(data_end, 0, (size_t)(bss_end - data_end));
  REGISTER(UART + 16) = 217;
  REGISTER(UART + 8) = 1;
  run();
  /* Semihosting's exit. */
  __asm__ volatile("movs r0, #0x18; ldr r1, =0x20026; bkpt 0xab" ::: "r0", "r1");
}

__attribute__((section(".vectors"), used)) static const struct {
  char *stack;
  void (*start)(void);
} vectors = {stack_top, reset};
