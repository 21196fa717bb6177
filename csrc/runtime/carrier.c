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

/// The next member that has neither ended nor waits at a barrier.
static struct Member *successor(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  do
    Self = Self + 1 == Carrier->End ? Carrier->First : Self + 1;
  while (Self != Carrier->Unstarted && Self->Barriers > Carrier->Barriers);
  return Self;
}

/// No two members share a stack, even in turn, since a program may tell its
/// threads apart by the addresses of their variables.
static char *stack_of(struct Member *Self, struct Quarters *Quarters) {
  uint64_t Number = Self - Quarters->Members;
  // Stacks that start at one offset in their pages would fight for the cache.
  return Quarters->Stacks + Number * Quarters->StackBytes - Number % 64 * 320;
}

static void run_member(struct Carrier *Carrier);

/// The switch comes last, here and in the callers. It then returns straight to
/// the region's code, and the processor has few returns to predict.
__attribute__((always_inline)) static inline void
hand_over(struct Member *Self, struct Member *Next) {
  struct Carrier *Carrier = Self->Carrier;
  if (Next == Self)
    return;
  suspend(Self);
  if (Next == Carrier->Unstarted) {
    *Carrier->Errno = 0;
    if (Carrier->Exceptions)
      *Carrier->Exceptions = (struct Exceptions){0, 0};
    machine_switch(&Self->Context, stack_of(Next, Carrier->Team->Quarters),
                   run_member, Carrier);
  } else {
    resume(Next);
    machine_switch(&Self->Context, Next->Context, 0, 0);
  }
}

/// Only the carrier's first member returns, when all have ended.
__attribute__((noinline)) static void run_member(struct Carrier *Carrier) {
  struct Team *Team = Carrier->Team;
  struct Member *Self = Carrier->Unstarted++;
  Self->Carrier = Carrier;
  Self->Id = Self - Team->Quarters->Members;
  Self->Loop.IsOrdered = false;
  Self->Barriers = Self->Claims = Self->Turns = 0;
  *Carrier->Current = Self;
  Team->Body(&Carrier->Thread, &Self->Id, Team->Captures);
  Self->Barriers = UINT64_MAX;
  hand_over(Self, --Carrier->Running ? successor(Self) : Carrier->First);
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
  run_member(&Carrier);
  *Carrier.Current = Outer;
}
