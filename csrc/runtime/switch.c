//===- switch.c - PYDEVMAP=off undoes every decision ----------------------===//

#include "runtime.h"

char *getenv(const char *Name);

enum { SwitchUnread, SwitchOn, SwitchOff };
static int32_t SwitchState;

static bool isOff(const char *Setting) {
  const char LowerCase = 0x20;
  return Setting && (Setting[0] | LowerCase) == 'o' &&
         (Setting[1] | LowerCase) == 'f' && (Setting[2] | LowerCase) == 'f' &&
         !Setting[3];
}

COLD static bool read_switch(void) {
  bool Off = isOff(getenv("PYDEVMAP"));
  __atomic_store_n(&SwitchState, Off ? SwitchOff : SwitchOn, __ATOMIC_RELAXED);
  return !Off;
}

HOSTED bool is_on(void) {
  int32_t State = __atomic_load_n(&SwitchState, __ATOMIC_RELAXED);
  if (__builtin_expect(State == SwitchOn, true))
    return true;
  return State == SwitchUnread && read_switch();
}

bool is_on_on_bare_metal(void) { return true; }
