//===- guards.c - Give each member its real thread before it needs that ---===//
//
// A guarded team runs on few threads until a member is about to run code that
// is not known to be harmless. Then the program's own team is started, and each
// member goes on, where it stood, on the thread that has its number.
//
//===----------------------------------------------------------------------===//

#include "replay.h"
#include "summary.h"

int32_t verdict_on(struct FunctionSummary *Function);
static uint32_t traits_behind(struct FunctionSummary *Function);

/// The compiler's guards do nothing while this is 0.
_Alignas(64) uint32_t GuardedTeams;

/// Through this, a file that only has guards needs none of the replay's code.
void (*GuardCheck)(const void *Subject, uint32_t Kind);

SHARED void guard(const void *Subject, uint32_t Kind) {
  if (__atomic_load_n(&GuardedTeams, __ATOMIC_ACQUIRE))
    PEEK(GuardCheck)(Subject, Kind);
}

/// Null for a function from any other build. It reads only the page of Code.
static const struct TargetMark *mark_of(const char *Code) {
  const struct TargetMark *Before = (const struct TargetMark *)Code - 1;
  return (uintptr_t)Code % (2 * sizeof *Before) == sizeof *Before &&
                 Before->Mark == PYDEVMAP_MARK
             ? Before
             : 0;
}

static bool may_go_on(const char *Subject, enum GuardKind Kind) {
  if (!Subject)
    return false;
  if (Kind == GuardLink) {
    struct FunctionSummary *Callee = *(struct FunctionSummary *const *)Subject;
    return Callee && verdict_on(Callee) != CalleesUnknown;
  }
  const struct TargetMark *Mark = mark_of(Subject);
  if (!Mark)
    return false;
  bool IsOurs = Subject + Mark->ToGuardedTeams == (const char *)&GuardedTeams;
  if (Kind == GuardCopy || !Mark->ToSummary)
    return Kind == GuardCopy && IsOurs;
  struct FunctionSummary *Target =
      (struct FunctionSummary *)(Subject + Mark->ToSummary);
  return verdict_on(Target) != CalleesUnknown &&
         !(traits_behind(Target) &
           (BarredFromTargets | (IsOurs ? 0 : NeedsGuards | AsksTeam)));
}

static void check_guard(const void *Subject, uint32_t Kind) {
  if (may_go_on(Subject, Kind))
    return;
  struct Member *Self = member();
  if (!Self || !may_be_stopped(team_of(Self)))
    return;
  POKE(team_of(Self)->WasStopped, true);
  if (Self->Carrier->HasPeers)
    leave_thread(Self);
  else
    recruit(Self, team_of(Self)->Size);
}

static void count_guarded(int32_t Change) {
  if (!PEEK(GuardCheck))
    POKE(GuardCheck, check_guard);
  __atomic_fetch_add(&GuardedTeams, Change, __ATOMIC_RELEASE);
}
