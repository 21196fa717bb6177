//===- carrier.c - One real thread runs its members in turn ---------------===//

#include "replay.h"

void __kmpc_barrier(void *Location, int32_t Thread);
int32_t sched_yield(void);
__attribute__((weak)) struct Exceptions *__cxa_get_globals(void);

/// Puts aside what a real thread would have had for itself.
static void suspend(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  Self->Errno = *Carrier->Errno;
  if (Carrier->Exceptions)
    Self->Exceptions = *Carrier->Exceptions;
  if (!Self->Id)
    Carrier->Flags = machine_get_flags();
}

static void resume(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  *Carrier->Current = Self;
  *Carrier->Errno = Self->Errno;
  if (Carrier->Exceptions)
    *Carrier->Exceptions = Self->Exceptions;
  if (!Self->Id && machine_get_flags() != Carrier->Flags)
    machine_set_flags(Carrier->Flags);
}

static void clear_for_new_member(struct Carrier *Carrier) {
  *Carrier->Errno = 0;
  if (Carrier->Exceptions)
    *Carrier->Exceptions = (struct Exceptions){0, 0};
}

/// The next member that has neither ended nor waits at a barrier.
static struct Member *successor(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  do
    Self = Self + 1 == Carrier->End ? Carrier->First : Self + 1;
  while (Self != Carrier->Unstarted && Self->Barriers > Carrier->Barriers);
  return Self;
}

static char *next_stack(struct Carrier *Carrier) {
  struct Quarters *Quarters = Carrier->Team->Quarters;
  uint64_t Number = Carrier->First->Id + Carrier->StacksUsed++;
  // Stacks that start at one offset in their pages would fight for the cache.
  return Quarters->Stacks + (Number + 1) * Quarters->StackBytes -
         Number % 64 * 320;
}

static void run_members(struct Carrier *Carrier);

/// The switch comes last, here and in the callers. It then returns straight to
/// the region's code, and the processor has few returns to predict.
__attribute__((always_inline)) static inline void
hand_over(struct Member *Self, struct Member *Next) {
  struct Carrier *Carrier = Self->Carrier;
  if (Next == Self)
    return;
  suspend(Self);
  if (Next == Carrier->Unstarted) {
    clear_for_new_member(Carrier);
    machine_switch(&Self->Context, next_stack(Carrier), run_members, Carrier);
  } else {
    resume(Next);
    machine_switch(&Self->Context, Next->Context, 0, 0);
  }
}

/// Members that end without waiting leave their stack to the next, except for
/// the first. That one has the carrier's own, and returns when all have ended.
__attribute__((noinline)) static void run_members(struct Carrier *Carrier) {
  for (struct Team *Team = Carrier->Team;; clear_for_new_member(Carrier)) {
    struct Member *Self = Carrier->Unstarted++;
    Self->Carrier = Carrier;
    Self->Id = Self - Team->Quarters->Members;
    Self->Loop.IsOrdered = false;
    Self->Barriers = Self->Claims = Self->Turns = 0;
    *Carrier->Current = Self;
    Team->Body(&Carrier->Thread, &Self->Id, Team->Captures);
    Self->Barriers = UINT64_MAX;
    struct Member *Next = --Carrier->Running ? successor(Self) : Carrier->First;
    if (Self == Carrier->First || Next != Carrier->Unstarted) {
      hand_over(Self, Next);
      return;
    }
  }
}

__attribute__((noinline)) static void pass_barrier(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  ++Self->Barriers;
  if (++Carrier->AtBarrier == Carrier->Members) {
    if (Carrier->HasPeers)
      __kmpc_barrier(Carrier->Team->Location, Carrier->Thread);
    Carrier->AtBarrier = 0;
    ++Carrier->Barriers;
  }
  // The last to arrive gives way too, so that the members keep their order.
  hand_over(Self, successor(Self));
}

__attribute__((noinline)) static void wait_for_turn(struct Member *Self,
                                                    uint64_t Turn) {
  struct Carrier *Carrier = Self->Carrier;
  enum { SpinsBeforeYield = 256 };
  for (uint32_t Spins = 1;
       __atomic_load_n(&Carrier->Team->Turn, __ATOMIC_ACQUIRE) < Turn;
       ++Spins) {
    if (Carrier->HasPeers && Spins % SpinsBeforeYield == 0)
      sched_yield();
    hand_over(Self, successor(Self));
  }
}

/// Runs the members that fall to carrier Number of Carriers.
__attribute__((noinline)) static void carry(struct Team *Team, int32_t Thread,
                                            int32_t Number, int32_t Carriers,
                                            bool HasPeers) {
  int64_t First = 0, End = Team->Size;
  if (Carriers > 1) {
    First = End * Number / Carriers;
    End = End * (Number + 1) / Carriers;
  }
  struct Member *Members = Team->Quarters->Members, *Outer = Current;
  struct Carrier Carrier = {.Team = Team,
                            .First = Members + First,
                            .Unstarted = Members + First,
                            .End = Members + End,
                            .Members = End - First,
                            .Running = End - First,
                            .Thread = Thread,
                            .HasPeers = HasPeers,
                            .Current = &Current,
                            .Errno = __errno_location(),
                            .Exceptions =
                                __cxa_get_globals ? __cxa_get_globals() : 0};
  run_members(&Carrier);
  *Carrier.Current = Outer;
}
