//===- load.h - How many cores a team can have just now -------------------===//
//
// The policy keeps no clock and reads no file. Its caller passes in the time
// and what the system shows. docs/threads.md explains the rules.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MACHINE_CPU_LOAD_H
#define PYDEVMAP_MACHINE_CPU_LOAD_H

#include "machine/cpu/price.h"

#include <stdbool.h>

struct Load {
  /// The cores that other work leaves, or 0 while nothing is in the way.
  uint32_t Free;
  /// Whether our own threads were seen to wait, and not only other tasks to
  /// run.
  bool HasWaited;
  /// Other tasks ran, but gave way to ours. So their number says nothing.
  bool DoubtsTasks;
  /// When the load began, and when to try the whole team again.
  uint64_t Since, Retry, Pause;
  /// The waiting beyond what is usual, and the sums that it came from.
  uint64_t Excess, Waited, Watched;
  uint64_t CalmFor;
};

/// One time slice of another process must not be enough.
#define ALARM MILLISECONDS(4)
#define SHORTEST_PAUSE MILLISECONDS(100)
#define LONGEST_PAUSE MILLISECONDS(800)

static inline void hold_back(struct Load *Load, uint64_t Free, uint64_t Pause,
                             uint64_t Now) {
  Load->Free = most(Free, 1);
  Load->Since = Load->Since ? Load->Since : Now;
  Load->Pause = least(Pause, LONGEST_PAUSE);
  Load->Retry = Now + Load->Pause;
  Load->Excess = Load->Waited = Load->Watched = Load->CalmFor = 0;
}

/// Over the last Window, the team's Threads waited for cores for Waited in all.
/// Returns whether the team should now give up some of them.
static inline bool note_waiting(struct Load *Load, uint32_t Threads,
                                uint64_t Waited, uint64_t Window,
                                uint64_t Now) {
  uint64_t Usual = Window / 6, Excess = Load->Excess + Waited;
  Load->Excess = Excess > Usual ? Excess - Usual : 0;
  Load->Waited = Load->Excess ? Load->Waited + Waited : 0;
  Load->Watched = Load->Excess ? Load->Watched + Window : 0;
  if (Load->Excess > ALARM) {
    // A thread that shares its core waits for half of the time.
    uint64_t Lacking =
        least(1 + Load->Waited / most(Load->Watched, 1), Threads);
    if (!Load->Since)
      Load->Since = Now - least(Load->Watched, Now - 1);
    hold_back(Load, Threads - Lacking, most(2 * Load->Pause, SHORTEST_PAUSE),
              Now);
    Load->HasWaited = true;
    Load->DoubtsTasks = false;
    return true;
  }
  Load->CalmFor += Window;
  if (!Load->Free && Load->Since && Load->CalmFor > MILLISECONDS(30)) {
    Load->DoubtsTasks = !Load->HasWaited;
    Load->Since = Load->Pause = 0;
    Load->HasWaited = false;
  }
  return false;
}

/// The system's tasks leave at most Spare of the Allowed cores. That is exact
/// if the program may use every core, and so shares them with all of those
/// tasks.
static inline void note_tasks(struct Load *Load, uint32_t Spare,
                              uint32_t Allowed, bool IsExact, uint64_t Now) {
  if (Spare < Allowed && Load->Free) {
    Load->Free = IsExact && !Load->HasWaited
                     ? most(Spare, 1)
                     : least(Load->Free, most(Spare, 1));
    // The tasks will show when they end, so trying the team can wait.
    Load->Retry += LONGEST_PAUSE - Load->Pause;
    Load->Pause = LONGEST_PAUSE;
  } else if (Spare < Allowed && !Load->DoubtsTasks) {
    hold_back(Load, Spare, LONGEST_PAUSE, Now);
  } else if (Load->Free && !Load->HasWaited) {
    Load->Free = Load->Since = Load->Pause = 0;
  } else if (Load->Free && IsExact) {
    Load->Retry = least(Load->Retry, Now + Load->Pause / 32);
  }
}

/// Lets the whole team try again, once the pause is over.
static inline void note_time(struct Load *Load, uint64_t Now) {
  if (Load->Free && Now >= Load->Retry) {
    Load->Free = 0;
    Load->Excess = ALARM / 2;
  }
}

/// The longest call that gives up threads for the load. It grows with how long
/// the load has lasted, so that passing load cannot trap a long call.
static inline uint64_t patience(const struct Load *Load, uint64_t Now) {
  return least(MICROSECONDS(100) + (Now - Load->Since) / 2, MILLISECONDS(20));
}

#endif
