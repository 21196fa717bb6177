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
  if (!Function || Function->Read != Function->Linked)
    return false;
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
    if (!is_harmless(Walk, Calls[N].Callee, Forbidden | Calls[N].Forbidden))
      return false;
  Walk->Visits[At].IsOpen = WasOpen;
  return true;
}

enum { Unchecked, CalleesKnown, CalleesUnknown };

SHARED int32_t check_callees(const struct FunctionSummary *Region) {
  int32_t Errno = *__errno_location();
  struct Walk Walk = {0, 0, 0};
  bool IsKnown = is_harmless(&Walk, Region, 0) &&
                 !(Walk.Traits & Switches && Walk.Traits & HoldsLock);
  free(Walk.Visits);
  *__errno_location() = Errno;
  return IsKnown ? CalleesKnown : CalleesUnknown;
}

/// Verdict starts at 0, and keeps the answer.
bool callees_are_known(int32_t *Verdict, const struct FunctionSummary *Region) {
  int32_t Answer = __atomic_load_n(Verdict, __ATOMIC_RELAXED);
  if (__builtin_expect(Answer == Unchecked, false))
    __atomic_store_n(Verdict, Answer = check_callees(Region), __ATOMIC_RELAXED);
  return Answer == CalleesKnown;
}
