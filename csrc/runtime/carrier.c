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

/// The next member that has not ended. There must be one.
static struct Member *successor(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  do
    Self = Self + 1 == Carrier->End ? Carrier->First : Self + 1;
  while (Self != Carrier->Unstarted && Self->IsDone);
  return Self;
}

static struct Member *run_next_member(struct Carrier *Carrier) {
  struct Team *Team = Carrier->Team;
  struct Member *Self = Carrier->Unstarted++;
  Self->Carrier = Carrier;
  Self->Id = Self - Team->Quarters->Members;
  Self->IsDone = Self->Loop.IsOrdered = false;
  Self->Claims = Self->Turns = 0;
  *Carrier->Current = Self;
  Team->Body(&Carrier->Thread, &Self->Id, Team->Captures);
  Self->IsDone = true;
  --Carrier->Running;
  return Self;
}

/// Members that end without waiting leave their stack to the next.
static void *run_on_new_stack(struct Carrier *Carrier) {
  for (;;) {
    *Carrier->Errno = 0;
    if (Carrier->Exceptions)
      *Carrier->Exceptions = (struct Exceptions){0, 0};
    struct Member *Ended = run_next_member(Carrier);
    if (!Carrier->Running)
      return Carrier->First->Context;
    struct Member *Next = successor(Ended);
    if (Next != Carrier->Unstarted)
      return Next->Context;
  }
}

static char *next_stack(struct Carrier *Carrier) {
  struct Quarters *Quarters = Carrier->Team->Quarters;
  uint64_t Number = Carrier->First->Id + Carrier->StacksUsed++;
  // Stacks that start at one offset in their pages would fight for the cache.
  return Quarters->Stacks + (Number + 1) * Quarters->StackBytes -
         Number % 64 * 320;
}

/// Lets the other members run. A member that has ended comes back only when
/// they all have.
static void yield(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  struct Member *Next = successor(Self);
  if (Next == Self)
    return;
  suspend(Self);
  bool Starts = Next == Carrier->Unstarted;
  machine_switch(&Self->Context, Starts ? next_stack(Carrier) : Next->Context,
                 Starts ? run_on_new_stack : 0, Carrier);
  resume(Self);
}

__attribute__((noinline)) static void pass_barrier(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  uint32_t Passed = Carrier->Barriers;
  if (++Carrier->AtBarrier == Carrier->Members) {
    if (Carrier->HasPeers)
      __kmpc_barrier(Carrier->Team->Location, Carrier->Thread);
    Carrier->AtBarrier = 0;
    ++Carrier->Barriers;
  }
  // The last to arrive yields too, so that the members keep their order.
  do
    yield(Self);
  while (Carrier->Barriers == Passed);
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
    yield(Self);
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
  struct Member *Own = run_next_member(&Carrier);
  if (Carrier.Running)
    yield(Own);
  *Carrier.Current = Outer;
}
