// The twin of examples/firmware: a shell, a ring buffer that an interrupt fills, and a PID loop that
// the timer steps. It drives SysTick directly, as C firmware would.
static void step(void), received(void);
#define SYSTICK_HANDLER step
#define DEVICE_HANDLERS received
#include "board.h"

#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_COUNT REGISTER(0xE000E018)
#define NVIC_ENABLE REGISTER(0xE000E100)
#define NVIC_DISABLE REGISTER(0xE000E180)

enum { LIMIT = 10000, RING_SIZE = 64, BACKSPACE = 8, DELETE = 127 };

static uint32_t lock(void) {
  uint32_t state;
  __asm__ volatile("mrs %0, primask\ncpsid i" : "=r"(state)::"memory");
  return state;
}

static void unlock(uint32_t state) { __asm__ volatile("msr primask, %0" ::"r"(state) : "memory"); }

static void wait(void) { __asm__ volatile("wfi" ::: "memory"); }

static struct {
  uint8_t slots[RING_SIZE];
  uint32_t pushed, popped;
} ring;

static bool is_full(void) { return ring.pushed - ring.popped == RING_SIZE; }

static void received(void) {
  while (!is_full()) {
    UART_INTERRUPTS = 2;
    if (!(UART_STATE & 2)) return;
    ring.slots[ring.pushed++ % RING_SIZE] = UART_DATA;
  }
  NVIC_DISABLE = 1;
  __asm__ volatile("dsb\nisb" ::: "memory");
}

static uint8_t read_byte(void) {
  for (;;) {
    uint32_t state = lock();
    if (ring.pushed != ring.popped) {
      bool was_full = is_full();
      uint8_t byte = ring.slots[ring.popped++ % RING_SIZE];
      if (was_full) {
        NVIC_ENABLE = 1;
        received();
      }
      unlock(state);
      return byte;
    }
    wait();
    unlock(state);
  }
}

static struct {
  int32_t p, i, d, integral, last_error, goal, speed, drive, steps_left;
} loop = {.p = 200, .i = 30, .d = 20};

static int32_t limited(int32_t value, int32_t limit) {
  return value > limit ? limit : value < -limit ? -limit : value;
}

static void step(void) {
  if (loop.steps_left == 0) return;
  int32_t error = loop.goal - loop.speed, change = error - loop.last_error;
  loop.integral = limited(loop.integral + loop.i * error, 100 * LIMIT);
  loop.last_error = error;
  loop.drive = limited((loop.p * error + loop.integral + loop.d * change) / 100, LIMIT);
  loop.speed += (loop.drive - loop.speed) / 8;
  if (--loop.steps_left == 0) SYSTICK_CONTROL = 0;
}

static void set(int32_t *field, int32_t value) {
  uint32_t state = lock();
  *field = value;
  unlock(state);
}

static void run(int32_t steps) {
  if (steps == 0) return;
  set(&loop.steps_left, steps);
  SYSTICK_RELOAD = CLOCK_HZ / 1000 - 1;
  SYSTICK_COUNT = 0;
  SYSTICK_CONTROL = 7;
  for (bool done = false; !done;) {
    uint32_t state = lock();
    done = loop.steps_left == 0;
    if (!done) wait();
    unlock(state);
  }
}

static void put_signed(int32_t value) {
  if (value < 0) put_byte('-');
  put_decimal(value < 0 ? -(uint32_t)value : (uint32_t)value);
}

static bool is(const uint8_t *text, size_t length, const char *word) {
  for (size_t i = 0; i < length; i++)
    if (!word[i] || text[i] != (uint8_t)word[i]) return false;
  return !word[length];
}

// Gives -1 for no number.
static int32_t number(const uint8_t *digits, size_t length) {
  int32_t value = 0;
  for (size_t i = 0; i < length; i++) {
    if (digits[i] < '0' || digits[i] > '9') return -1;
    value = 10 * value + (digits[i] - '0');
    if (value > LIMIT) return -1;
  }
  return length ? value : -1;
}

static void obey(const uint8_t *line, size_t length) {
  if (is(line, length, "help")) return put_text("goal N, p N, i N, d N, run N, quit\n");
  size_t space = 0;
  while (space < length && line[space] != ' ') space++;
  size_t start = space < length ? space + 1 : length;
  int32_t value = number(line + start, length - start);
  if (value < 0) put_text("expected a number from 0 to 10000\n");
  else if (is(line, space, "goal")) set(&loop.goal, value);
  else if (is(line, space, "p")) set(&loop.p, value);
  else if (is(line, space, "i")) set(&loop.i, value);
  else if (is(line, space, "d")) set(&loop.d, value);
  else if (is(line, space, "run")) {
    run(value);
    uint32_t state = lock();
    int32_t speed = loop.speed, drive = loop.drive;
    unlock(state);
    put_text("speed ");
    put_signed(speed);
    put_text(", drive ");
    put_signed(drive);
    put_text("\n");
  } else put_text("unknown command\n");
}

static size_t read_line(uint8_t *line, size_t room) {
  size_t length = 0;
  for (;;) {
    uint8_t byte = read_byte();
    if (byte == '\r' || byte == '\n') break;
    if (byte != BACKSPACE && byte != DELETE) {
      if (length < room) line[length] = byte;
      length++;
      put_byte(byte);
    } else if (length > 0) {
      length--;
      put_text("\b \b");
    }
  }
  put_text("\n");
  return length;
}

int main(void) {
  NVIC_ENABLE = 1;
  UART_CONTROL = 11;
  // QEMU starts passing input on only after a read.
  (void)UART_DATA;
  put_text("motor shell; try help\n");
  uint8_t line[32];
  for (;;) {
    put_text("> ");
    size_t length = read_line(line, sizeof line);
    if (length > sizeof line) put_text("too long\n");
    else if (is(line, length, "quit")) return 0;
    else if (length > 0) obey(line, length);
  }
}
