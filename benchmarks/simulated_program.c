//===- simulated_program.c - The policy on a simulated clock --------------===//
//
// This calls machine/cpu/policy.h in the order that runtime/pacing.c does.
// _simulated_program.py moves the clock, and says what each call took.
//
//===----------------------------------------------------------------------===//

#include "machine/cpu/policy.h"

struct Program {
  struct Pool Pool;
  uint64_t NextCount, LastAsked;
  /// The call that is running.
  struct Request Request;
  struct Choice Choice;
  struct History *Past;
  uint64_t Start;
};

enum {
  KeepsMembers = 1,
  IsGuess = 2,
  CanRecruit = 4,
  IsPolled = 8
};

uint64_t program_bytes(void) { return sizeof(struct Program); }
uint64_t history_bytes(void) { return sizeof(struct History); }

void set_limits(struct Program *Self, uint32_t FirstFork, uint32_t Allowed,
                uint64_t Spin) {
  Self->Pool.FirstFork = FirstFork;
  Self->Pool.Allowed = Allowed;
  Self->Pool.Spin = Spin;
}

uint64_t known_fork(struct Program *Self, uint32_t Threads) {
  return fork_price(&Self->Pool, Threads);
}
uint64_t known_wake(struct Program *Self) { return wake_price(&Self->Pool); }
uint64_t is_surveyed(struct Program *Self) { return Self->Choice.IsSurveyed; }

/// Spare is the cores that the system's tasks leave, or -1 without /proc.
static void count_tasks(struct Program *Self, int32_t Spare, uint64_t Now) {
  struct Load *Load = &Self->Pool.Load;
  if (Spare >= 0)
    note_tasks(Load, Spare, Self->Pool.Allowed, true, Now);
  Self->NextCount =
      Now + MICROSECONDS(100) +
      (Load->Since ? least((Now - Load->Since) / 4, MILLISECONDS(20)) : 0);
}

static bool asks_waiting(struct Program *Self) {
  return Self->Start - Self->LastAsked >
         MILLISECONDS(2) + MICROSECONDS(100) * Self->Choice.Threads;
}

/// Returns the threads that the call starts with.
uint64_t begin(struct Program *Self, struct History *Past, uint64_t Operations,
               uint64_t Items, uint64_t Barriers, uint32_t Team,
               uint32_t Pinned, uint32_t Abilities, int32_t Spare,
               uint64_t Now) {
  struct Pool *Pool = &Self->Pool;
  struct Choice *Choice = &Self->Choice;
  Self->Request = (struct Request){
      .Work = {.Operations = Operations, .Items = Items, .Barriers = Barriers},
      .Team = Team,
      .Pinned = Pinned,
      .KeepsMembers = Abilities & KeepsMembers,
      .IsGuess = Abilities & IsGuess,
      .CanRecruit = Abilities & CanRecruit,
      .IsPolled = Abilities & IsPolled};
  Self->Start = Now;
  Self->Past = Operations < Past->Tiny ? 0 : Past;
  *Choice = (struct Choice){1, CauseTooShort, false, false};
  if (!Self->Past)
    return 1;
  if (Now >= Self->NextCount && (Pool->Load.Free || !Pool->Threads))
    count_tasks(Self, Spare, Now);
  *Choice = choose(Pool, Past, &Self->Request, Now);
  Choice->IsSurveyed |=
      Choice->Threads > 1 &&
      (Choice->Threads > Pool->Load.Free - 1u || asks_waiting(Self));
  Choice->IsSurveyed &= Self->Request.CanRecruit;
  return Choice->Threads;
}

/// How long the call runs before it first asks again, or 0 if it never does.
uint64_t watched_for(struct Program *Self) {
  return Self->Choice.IsWatched ? first_wait(&Self->Pool, Self->Start) : 0;
}

uint64_t ask_again(struct Program *Self, uint64_t Barriers, int32_t Spare,
                   uint64_t Now) {
  if (Self->Pool.Load.Free || !Self->Pool.Threads)
    count_tasks(Self, Spare, Now);
  Self->Choice.Threads = reconsider(&Self->Pool, Self->Request,
                                    Now - Self->Start, Barriers, 0, Now);
  return Self->Choice.Threads;
}

/// Sum includes any time alone. Waited is the threads that were waiting for a
/// core, in 256ths. Returns whether the workers are sent to sleep.
uint64_t end(struct Program *Self, uint64_t Longest, uint64_t Sum,
             uint32_t Waited, uint64_t Now) {
  struct Pool *Pool = &Self->Pool;
  struct Choice *Choice = &Self->Choice;
  uint64_t Start = Self->Start;
  if (Choice->Threads == 1) {
    if (Self->Past)
      note_alone(Pool, Self->Past, &Self->Request, Now - Start);
    return false;
  }
  if (!Choice->IsWatched && !Choice->IsSurveyed) {
    note_fork(Pool, Choice->Threads, Start);
    return false;
  }
  if (Choice->IsWatched)
    note_recruits(Self->Past, &Self->Request, Sum);
  else
    note_survey(Pool, Self->Past, &Self->Request, Choice->Threads,
                (struct Survey){Now - Start, Longest, Sum}, Start);
  note_fork(Pool, Choice->Threads, Now);
  if (Choice->IsSurveyed && asks_waiting(Self)) {
    uint64_t Window = least(Start - Self->LastAsked, MILLISECONDS(50));
    note_waiting(&Pool->Load, Choice->Threads, Waited * Window / 256, Window,
                 Now);
    Self->LastAsked = Start;
  }
  if (!Pool->Load.Free || Pool->Load.Free >= Choice->Threads)
    return false;
  Pool->SleepsAt = 0;
  return true;
}
