/* The little of libc and compiler-rt that clang's output calls. Each function
   is weak, so a program may bring its own. */
#include "cluster.h"
#include <string.h>

#define WEAK __attribute__((weak))

typedef uint32_t __attribute__((may_alias)) word;

WEAK void exit(int status) {
  for (;;)
    REGISTER(EXIT_STATUS) = 0x80000000u | status;
}

WEAK void abort(void) { __builtin_debugtrap(); }
WEAK int putchar(int letter) { return REGISTER(CONSOLE) = letter; }

WEAK int puts(const char *text) {
  enter_critical();
  while (*text)
    putchar(*text++);
  putchar('\n');
  leave_critical();
  return '\n';
}

WEAK void *memcpy(void *to, const void *from, size_t size) {
  char *next = to;
  const char *source = from;
  if (((uint32_t)to | (uint32_t)from) % 4 == 0)
    for (; size >= 4; size -= 4, next += 4, source += 4)
      *(word *)next = *(const word *)source;
  while (size--)
    *next++ = *source++;
  return to;
}

WEAK void *memmove(void *to, const void *from, size_t size) {
  char *target = to;
  const char *source = from;
  if (target < source)
    for (size_t i = 0; i < size; i++)
      target[i] = source[i];
  else
    while (size--)
      target[size] = source[size];
  return to;
}

WEAK void *memset(void *to, int value, size_t size) {
  char *next = to;
  if ((uint32_t)to % 4 == 0)
    for (; size >= 4; size -= 4, next += 4)
      *(word *)next = (uint8_t)value * 0x01010101u;
  while (size--)
    *next++ = value;
  return to;
}

WEAK int memcmp(const void *left, const void *right, size_t size) {
  for (const uint8_t *a = left, *b = right; size; size--, a++, b++)
    if (*a != *b)
      return *a - *b;
  return 0;
}

WEAK size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length])
    length++;
  return length;
}

WEAK int strcmp(const char *left, const char *right) {
  while (*left && *left == *right)
    left++, right++;
  return (uint8_t)*left - (uint8_t)*right;
}

WEAK uint64_t __udivdi3(uint64_t dividend, uint64_t divisor) {
  if ((dividend | divisor) >> 32 == 0)
    return (uint32_t)dividend / (uint32_t)divisor;
  /* Long division. The quotient's bits enter as the dividend's leave. */
  uint64_t rest = 0;
  for (int bit = 0; bit < 64; bit++) {
    rest = rest << 1 | dividend >> 63;
    dividend <<= 1;
    if (rest >= divisor) {
      rest -= divisor;
      dividend |= 1;
    }
  }
  return dividend;
}

static uint64_t magnitude(int64_t value) {
  return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

WEAK int64_t __divdi3(int64_t dividend, int64_t divisor) {
  uint64_t quotient = __udivdi3(magnitude(dividend), magnitude(divisor));
  return (dividend ^ divisor) < 0 ? -quotient : quotient;
}

WEAK uint64_t __umoddi3(uint64_t dividend, uint64_t divisor) {
  return dividend - __udivdi3(dividend, divisor) * divisor;
}

WEAK int64_t __moddi3(int64_t dividend, int64_t divisor) {
  return dividend - (uint64_t)__divdi3(dividend, divisor) * divisor;
}
