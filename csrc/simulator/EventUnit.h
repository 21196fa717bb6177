//===- EventUnit.h - Barriers, mutexes, the dispatch FIFO and sleep -------===//

#ifndef PYDEVMAP_SIMULATOR_EVENTUNIT_H
#define PYDEVMAP_SIMULATOR_EVENTUNIT_H

#include "simulator/Platform.h"

#include <array>
#include <vector>

namespace pydevmap::cluster {

/// The unit's logic, without its timing. Each core has a buffer of events and
/// a mask; a waiting read ends when the two overlap.
class EventUnit {
public:
  enum class Outcome {
    Done,
    /// The core is clock-gated until it appears in Released.
    Sleeps,
    /// The event was there already: the core is in Released, and never gated.
    Pauses,
    NoSuchRegister
  };

  /// The cores whose reads have ended, in order. The simulator empties it.
  std::vector<unsigned> Released;

  Outcome read(unsigned Core, uint32_t Offset);
  Outcome write(unsigned Core, uint32_t Offset, uint32_t Value);
  void raise(unsigned Event, uint32_t Targets);

  /// What the core's last read gave, once that read has ended.
  uint32_t answer(unsigned Core) const { return Cores[Core].Answer; }
  /// What a sleeping core waits for, in words.
  const char *awaited(unsigned Core) const { return Cores[Core].Awaited; }
  bool isIdle(unsigned Core) const { return FifoWaiters >> Core & 1; }

private:
  static constexpr unsigned FifoDepth = 8, NumMutexes = 8, NumBarriers = 8;

  struct CoreState {
    uint32_t Events = 0, Mask = 0, InterruptMask = 0;
    uint32_t Answer = 0, ClearOnWake = 0;
    bool AnswersWithEvents = false;
    const char *Awaited = nullptr;
    unsigned FifoPosition = 0;
  };
  struct Job {
    uint32_t Value = 0, Team = 0, Unread = 0;
  };
  struct Mutex {
    bool Locked = false;
    uint32_t Waiters = 0;
  };
  struct Barrier {
    uint32_t Members = 0, Arrived = 0, Targets = 0;
  };

  Outcome wait(unsigned Core, const char *What, uint32_t ClearOnWake);
  bool releaseIfDue(unsigned Core);

  bool takeJob(unsigned Core);
  void pushJob(uint32_t Value);
  void unlock(Mutex &Lock, uint32_t Message);
  void arrive(Barrier &Gate, uint32_t Arrivals);
  Outcome readBarrier(unsigned Core, Barrier &Gate, uint32_t Offset);
  Outcome writeBarrier(unsigned Core, Barrier &Gate, uint32_t Offset,
                       uint32_t Value);

  std::array<CoreState, MaxCores> Cores;
  std::array<Job, FifoDepth> Fifo;
  unsigned FifoHead = 0;
  uint32_t Team = 0, FifoWaiters = 0;
  std::array<Mutex, NumMutexes> Mutexes;
  std::array<Barrier, NumBarriers> Barriers;
};

} // namespace pydevmap::cluster

#endif
