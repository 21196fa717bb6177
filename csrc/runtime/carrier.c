//===- carrier.c - One real thread runs its members in turn ---------------===//

#include "replay.h"
#include "system.h"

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
    Carrier->Team->Flags = machine_get_flags();
}

static void resume(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  *Carrier->Current = Self;
  *Carrier->Errno = Self->Errno;
  if (Carrier->Exceptions)
    *Carrier->Exceptions = Self->Exceptions;
  if (!Self->Id && machine_get_flags() != Carrier->Team->Flags)
    machine_set_flags(Carrier->Team->Flags);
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

/// Saves the running context in From.
__attribute__((always_inline)) static inline void
switch_to(struct Carrier *Carrier, void **From, struct Member *Next) {
  if (Next == Carrier->Unstarted) {
    *Carrier->Errno = 0;
    if (Carrier->Exceptions)
      *Carrier->Exceptions = (struct Exceptions){0, 0};
    machine_switch(From, stack_of(Next, Carrier->Team->Quarters), run_member,
                   Carrier);
  } else {
    resume(Next);
    machine_switch(From, Next->Context, 0, 0);
  }
}

/// The switch comes last, here and in the callers. It then returns straight to
/// the region's code, and the processor has few returns to predict.
__attribute__((always_inline)) static inline void
hand_over(struct Member *Self, struct Member *Next) {
  if (Next == Self)
    return;
  suspend(Self);
  switch_to(Self->Carrier, &Self->Context, Next);
}

static void watch(struct Member *Self);

/// Only the carrier's first member returns, when all have ended. A member may
/// have another carrier after any switch: see watch.
__attribute__((noinline)) static void run_member(struct Carrier *Carrier) {
  struct Team *Team = Carrier->Team;
  struct Member *Self = Carrier->Unstarted++;
  Self->Carrier = Carrier;
  Self->Id = Self - Team->Quarters->Members;
  Self->Loop.IsOrdered = false;
  Self->Barriers = Self->Claims = Self->Turns = 0;
  *Carrier->Current = Self;
  if (Team->Deadline && Self->Id)
    watch(Self);
  // So that no member is left on the stack of a worker, which it may have to
  // leave.
  if (Team->IsGuarded && Team->StartedShared && !Carrier->HasPeers)
    recruit(Self, Team->Recruits);
  Team->Body(&Self->Carrier->Thread, &Self->Id, Team->Captures);
  Self->Barriers = UINT64_MAX;
  Carrier = Self->Carrier;
  if (--Carrier->Running || !Carrier->Home)
    return hand_over(Self, Carrier->Running ? successor(Self) : Carrier->First);
  leave_thread(Self);
}

static void rest(uint32_t Spins) {
  enum { SpinsBeforeYield = 256 };
  if (Spins % SpinsBeforeYield == 0)
    sched_yield();
}

static bool may_be_stopped(struct Team *Team) {
  return Team->IsGuarded && Team->Recruits != (uint32_t)Team->Size;
}

/// Returns false if a guard has stopped the team meanwhile. That could not wake
/// a thread in libomp's barrier, so such teams have their own.
static bool cross_barrier(struct Carrier *Carrier) {
  struct Team *Team = Carrier->Team;
  if (Carrier->HasPeers && may_be_stopped(Team)) {
    uint64_t All = (__atomic_fetch_add(&Team->Arrivals, 1, __ATOMIC_ACQ_REL) /
                        Team->Recruits +
                    1) *
                   Team->Recruits;
    for (uint32_t Spins = 1;
         __atomic_load_n(&Team->Arrivals, __ATOMIC_ACQUIRE) < All;
         rest(Spins++))
      if (PEEK(Team->WasStopped))
        return false;
  } else if (Carrier->HasPeers) {
    __kmpc_barrier(Team->Location, Carrier->Thread);
  }
  Carrier->AtBarrier = 0;
  ++Carrier->Barriers;
  return true;
}

__attribute__((noinline)) static void pass_barrier(struct Member *Self) {
  if (Self->Carrier->Team->Shares)
    return;
  if (Self->Carrier->Team->Deadline)
    watch(Self);
  struct Carrier *Carrier = Self->Carrier;
  ++Self->Barriers;
  if (++Carrier->AtBarrier == Carrier->Members && !cross_barrier(Carrier))
    return leave_thread(Self);
  // The last to arrive gives way too, so that the members keep their order.
  hand_over(Self, successor(Self));
}

__attribute__((noinline)) static void wait_for_turn(struct Member *Self,
                                                    uint64_t Turn) {
  for (uint32_t Spins = 1;
       __atomic_load_n(&Self->Carrier->Team->Turn, __ATOMIC_ACQUIRE) < Turn;
       ++Spins) {
    struct Team *Team = Self->Carrier->Team;
    if (Self->Carrier->HasPeers)
      rest(Spins);
    if (PEEK(Team->WasStopped) && may_be_stopped(Team))
      leave_thread(Self);
    else if (!Team->Shares)
      hand_over(Self, successor(Self));
  }
}

/// The carrier of the members that fall to thread Number of Carriers.
__attribute__((always_inline)) static inline struct Carrier
carrier_for(struct Team *Team, int32_t Thread, int32_t Number, int32_t Carriers,
            bool HasPeers) {
  int64_t First = 0, End = Team->Size;
  if (Carriers > 1) {
    First = End * Number / Carriers;
    End = End * (Number + 1) / Carriers;
  }
  struct Member *Members = Team->Quarters->Members;
  return (struct Carrier){.Team = Team,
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
}

__attribute__((noinline)) static void carry(struct Team *Team, int32_t Thread,
                                            int32_t Number, int32_t Carriers,
                                            bool HasPeers) {
  struct Member *Outer = Current;
  struct Carrier Carrier =
      carrier_for(Team, Thread, Number, Carriers, HasPeers);
  run_member(&Carrier);
  *Carrier.Current = Outer;
}

static void raise_to(uint64_t *Most, uint64_t Value) {
  uint64_t Seen = PEEK(*Most);
  while (Seen < Value &&
         !__atomic_compare_exchange_n(Most, &Seen, Value, true,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    ;
}

/// Returns the time at which this thread begins its part.
static uint64_t begin_part(struct Team *Team, int32_t Number) {
  if (Team->Cores && Number)
    take_core(Team->Cores);
  uint64_t Start = Team->IsSurveyed ? machine_cycles() : 0;
  if (!Team->AsksWaiting)
    return Start;
  __atomic_fetch_add(&Team->Waited, share_waited(), __ATOMIC_RELAXED);
  uint64_t Asked = machine_cycles();
  raise_to(&Team->Asking, Asked - Start);
  return Asked;
}

/// Adds one thread's part of a surveyed call, which it began at Start.
static void add_part(struct Team *Team, uint64_t Start) {
  if (!Team->IsSurveyed)
    return;
  uint64_t Took = machine_cycles() - Start;
  __atomic_fetch_add(&Team->Times.Sum, Took, __ATOMIC_RELAXED);
  raise_to(&Team->Times.Longest, Took);
}

//===--- Calling in other threads part-way --------------------------------===//

/// Takes over a block of the members that Asker's carrier has run so far. The
/// calling thread keeps Asker itself, which may hold a lock. In a guarded team
/// none does, and each thread takes the member that has its number.
static void take_over(int32_t *Thread, int32_t *Number, struct Member *Asker,
                      struct Carrier *Old) {
  struct Team *Team = Old->Team;
  uint64_t Start = begin_part(Team, *Number);
  int32_t Carriers = omp_get_num_threads(),
          Own = Team->IsGuarded
                    ? 0
                    : ((int64_t)(Asker->Id + 1) * Carriers - 1) / Team->Size;
  struct Carrier New =
      carrier_for(Team, *Thread, (*Number + Own) % Carriers, Carriers, true);
  struct Member *Outer = Current, *Next = 0;
  New.Barriers = Old->Barriers;
  for (; New.Unstarted < New.End && New.Unstarted->Context; ++New.Unstarted) {
    struct Member *Each = New.Unstarted;
    Each->Carrier = &New;
    New.Running -= Each->Barriers == UINT64_MAX;
    New.AtBarrier += Each->Barriers == New.Barriers + 1;
  }
  if ((New.AtBarrier < New.Members || cross_barrier(&New)) && New.Running) {
    Next = *Number || Team->IsGuarded ? New.First : Asker;
    if (Next != New.Unstarted && Next->Barriers > New.Barriers)
      Next = successor(Next);
    switch_to(&New, &New.Home, Next);
  }
  *New.Current = Outer;
  add_part(Team, Start);
}

/// Runs on the spare stack, since libomp's frames must outlast every member's.
static void fork_recruits(struct Carrier *Old) {
  struct Team *Team = Old->Team;
  struct Member *Asker = *Old->Current;
  void *Unused;
  for (struct Member *Each = Old->Unstarted; Each < Old->End; ++Each)
    Each->Context = 0, Each->Barriers = 0;
  for (;; Team->Recruits = Team->Size) {
    __kmpc_push_num_threads(Team->Location, Old->Thread, Team->Recruits);
    __kmpc_fork_call(Team->Location, 2, take_over, Asker, Old);
    if (!Team->WasStopped || !may_be_stopped(Team))
      break;
    Old->Barriers = UINT64_MAX;
    for (struct Member *Each = Old->First; Each < Old->End; ++Each)
      Old->Barriers = least(Old->Barriers, Each->Barriers);
  }
  // The first member waits in run_member, to return to the region's caller.
  Old->First->Carrier = Old;
  switch_to(Old, &Unused, Old->First);
}

/// Ends this thread's part, so that the whole team can be started. Self goes on
/// there.
static void leave_thread(struct Member *Self) {
  suspend(Self);
  machine_switch(&Self->Context, Self->Carrier->Home, 0, 0);
}

static void recruit(struct Member *Self, uint32_t Threads) {
  struct Carrier *Carrier = Self->Carrier;
  struct Team *Team = Carrier->Team;
  Team->Deadline = 0;
  Team->Recruits = Threads;
  suspend(Self);
  machine_switch(&Self->Context, stack_of(Carrier->End, Team->Quarters),
                 fork_recruits, Carrier);
}

/// Spreads the team over more threads if its call has proved long. All members
/// but Self are at a point where they could have been preempted.
__attribute__((noinline)) static void watch(struct Member *Self) {
  struct Carrier *Carrier = Self->Carrier;
  struct Team *Team = Carrier->Team;
  uint32_t Threads =
      Carrier->Running < 2
          ? 1
          : threads_to_recruit(Team, Carrier->Barriers,
                               Carrier->End - Carrier->Unstarted);
  if (Threads > 1)
    recruit(Self, Threads);
}

/// The compiler calls this from the outer loops of a region whose work data
/// decide. It returns the iterations until the next call.
SHARED uint32_t poll_watch(uint32_t Done) {
  enum { MostBetweenPolls = 256 };
  struct Member *Self = Current;
  if (!Self || !Self->Carrier->Team->Deadline || Self->Carrier->Team->Shares ||
      omp_get_level())
    return UINT32_MAX;
  if (!Done)
    return 1;
  watch(Self);
  return least(4 * (uint64_t)Done, MostBetweenPolls);
}
