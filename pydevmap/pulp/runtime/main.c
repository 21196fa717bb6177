/* Drives a kernel file. The first call meets a cold instruction cache. */
#include "cluster.h"

void setup(void), kernel(void);
unsigned checksum(void);

/* `label` needs only the first call, and rewrites this in the ELF file. */
int rt_calls = 2;

static __attribute__((noinline)) void print(const char *label, uint32_t value) {
  while (*label)
    REGISTER(CONSOLE) = *label++;
  for (int shift = 28; shift >= 0; shift -= 4)
    REGISTER(CONSOLE) = "0123456789abcdef"[value >> shift & 15];
  REGISTER(CONSOLE) = '\n';
}

__attribute__((weak)) int main(void) {
  for (int call = 0; call < rt_calls; call++) {
    setup();
    uint32_t start = REGISTER(TIMER_COUNT);
    kernel();
    print("timer=", REGISTER(TIMER_COUNT) - start);
  }
  print("checksum=", checksum());
  return 0;
}
