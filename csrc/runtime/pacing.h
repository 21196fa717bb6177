//===- pacing.h - The data of a region whose threads are chosen at each call
//===//
//
// The one definition for the run-time code and for the compiler, which makes
// room for these. They are only for 64-bit targets.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_RUNTIME_PACING_H
#define PYDEVMAP_RUNTIME_PACING_H

#include "machine/cpu/balance.h"

/// One for each fork in the code. It starts as zeros.
struct Site {
  struct History Past;
  struct Balance Balance;
  /// For PYDEVMAP_LOG: the next site that has run, and the sums of the calls.
  struct Site *Next;
  uint64_t Key;
  /// How often a guard has stopped a replay, and the calls until the next try.
  uint32_t Stops, Rest;
  struct Logged {
    uint64_t Calls, Cycles, Threads;
  } Logged[Causes];
  /// Of the surveys on static shares: the wait for the longest, and their whole
  /// time.
  uint64_t Waited, Surveyed;
};

/// What the compiler has found out about a region.
enum Ability {
  Resizes = 1,
  Replays = 2,
  IsGuess = 4,
  IsPolled = 8,
  UsesFloats = 16,
  BindsThreads = 32,
  IsGuarded = 64,
  /// Times an enum Shares.
  SharesUnit = 128
};

/// On the stack of the function that forks, which fills in the first field's
/// work.
struct Call {
  struct Request Request;
  struct Choice Choice;
  struct Site *Site;
  /// Null if the policy has no part in this call.
  struct Pacer *Pacer;
  uint64_t Key, Start;

  enum Shares Shares;
  /// 0, or the pieces of an evened loop and the threads that they are for.
  uint32_t Pieces, Sharers;
  /// Whether end_call has anything to do.
  bool IsOpen;
  bool IsGuarded;
};

/// RunShort is one thread, for a call that may keep its lock throughout. These
/// are what begin_call returns, unless it is a number of threads for a plain
/// loop.
enum { RunAsWritten = 0, RunCarried = -1, RunShort = -2 };

#endif
