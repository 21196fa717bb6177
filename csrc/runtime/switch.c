//===- switch.c - PYDEVMAP=off and PYDEVMAP_THREADS -----------------------===//

#include "runtime.h"

/// It fills a cache line, which a team's writes to the program's variables
/// would otherwise keep taking away. The volatile keeps it in one piece.
static struct {
  _Alignas(64) uint32_t Most;
  volatile bool IsOff;
} Switch;

static bool says_off(const char *Setting) {
  const char LowerCase = 0x20;
  return Setting && (Setting[0] | LowerCase) == 'o' &&
         (Setting[1] | LowerCase) == 'f' && (Setting[2] | LowerCase) == 'f' &&
         !Setting[3];
}

static bool is_blank(char Letter) { return Letter == ' ' || Letter == '\t'; }

static uint32_t read_limit(const char *Text) {
  uint32_t Count = 0;
  if (!Text)
    return NO_LIMIT;
  while (is_blank(*Text))
    ++Text;
  for (; *Text >= '0' && *Text <= '9' && Count < NO_LIMIT / 16; ++Text)
    Count = 10 * Count + (*Text - '0');
  while (is_blank(*Text) || *Text == '\r')
    ++Text;
  return Count && !*Text ? Count : NO_LIMIT;
}

/// The runtime reads its settings and the thread's cores at the first region,
/// and the program may change them later. So it starts then, without threads.
static void start_runtime(void) {
  int32_t Errno = *__errno_location();
  omp_get_max_threads();
  *__errno_location() = Errno;
}

COLD static uint32_t read_switch(void) {
  if (__atomic_load_n(&Switch.IsOff, __ATOMIC_RELAXED))
    return 0;
  if (says_off(getenv("PYDEVMAP"))) {
    __atomic_store_n(&Switch.IsOff, true, __ATOMIC_RELAXED);
    return 0;
  }
  start_runtime();
  uint32_t Most = read_limit(getenv("PYDEVMAP_THREADS"));
  __atomic_store_n(&Switch.Most, Most, __ATOMIC_RELAXED);
  return Most;
}

HOSTED uint32_t most_threads(void) {
  uint32_t Most = __atomic_load_n(&Switch.Most, __ATOMIC_RELAXED);
  return __builtin_expect(Most != 0, true) ? Most : read_switch();
}

uint32_t most_threads_on_bare_metal(void) { return NO_LIMIT; }
