//===- linked.c - Check a region's callees against what was linked --------===//

#include "runtime.h"
#include "summary.h"

void *realloc(void *Block, uint64_t Size);
void free(void *Block);

struct Walk {
  struct Visit {
    const struct FunctionSummary *Function;
    uint32_t Forbidden;
    bool IsOpen;
  } *Visits;
  uint32_t Count, Traits;
};

static bool is_harmless(struct Walk *Walk,
                        const struct FunctionSummary *Function,
                        uint32_t Forbidden) {
  if (!Function || Function->Read != Function->Linked) {
    Walk->Traits |= NeedsGuards;
    return !(Forbidden & (Missing | NeedsGuards));
  }
  uint32_t At = 0;
  while (At < Walk->Count && Walk->Visits[At].Function != Function)
    ++At;
  bool WasOpen = false;
  if (At < Walk->Count) {
    struct Visit Earlier = Walk->Visits[At];
    WasOpen = Earlier.IsOpen;
    // Recursion can wait as a loop can.
    Forbidden |= Earlier.Forbidden | (WasOpen ? Listens : 0);
    if (Forbidden == Earlier.Forbidden)
      return true;
  } else {
    void *More = realloc(Walk->Visits, ++Walk->Count * sizeof *Walk->Visits);
    if (!More)
      return false;
    Walk->Visits = More;
  }
  if (Function->Traits & Forbidden)
    return false;
  Walk->Traits |= Function->Traits;
  Walk->Visits[At] = (struct Visit){Function, Forbidden, true};
  const struct SummaryCall *Calls = (const void *)(Function + 1);
  for (uint32_t N = 0; N < Function->Calls; ++N)
    if (!is_harmless(Walk, Calls[N].Callee,
                     forbidden_behind(Forbidden, Calls[N].Forbidden)))
      return false;
  Walk->Visits[At].IsOpen = WasOpen;
  return true;
}

enum { VerdictBits = 2 };

SHARED uint32_t check_callees(struct FunctionSummary *Function) {
  int32_t Errno = *__errno_location();
  struct Walk Walk = {0, 0, 0};
  bool IsKnown =
      is_harmless(&Walk, Function, Missing) && !traits_clash(Walk.Traits);
  free(Walk.Visits);
  *__errno_location() = Errno;
  uint16_t Checked =
      Walk.Traits << VerdictBits | (!IsKnown                    ? CalleesUnknown
                                    : Walk.Traits & NeedsGuards ? CalleesGuarded
                                                                : CalleesKnown);
  __atomic_store_n(&Function->Checked, Checked, __ATOMIC_RELAXED);
  return Checked;
}

static inline uint32_t checked(struct FunctionSummary *Function) {
  uint32_t Checked = __atomic_load_n(&Function->Checked, __ATOMIC_RELAXED);
  return __builtin_expect(Checked != 0, true) ? Checked
                                              : check_callees(Function);
}

int32_t verdict_on(struct FunctionSummary *Function) {
  return checked(Function) & ((1 << VerdictBits) - 1);
}

static uint32_t traits_behind(struct FunctionSummary *Function) {
  return checked(Function) >> VerdictBits;
}
