//===- Contention.h - What cores wait for: banks, units, L2 and caches ----===//

#ifndef PYDEVMAP_SIMULATOR_CONTENTION_H
#define PYDEVMAP_SIMULATOR_CONTENTION_H

#include "simulator/Meter.h"

#include <algorithm>

namespace pydevmap::cluster {

/// A bank or a unit that serves one request at a time, in order of arrival.
class Resource {
public:
  /// Books it for \p Duration cycles, and returns the wait for that turn.
  Cycle claim(Cycle Now, Cycle Duration) {
    Cycle Start = std::max(Now, FreeAt);
    FreeAt = Start + Duration;
    return Start - Now;
  }

private:
  Cycle FreeAt = 0;
};

/// L2 as the cluster reaches it: two plain 32 KiB banks, then four interleaved
/// by word. Each moves one word a cycle.
class L2Port {
public:
  static constexpr Cycle Latency = 14;

  /// The cycles until the first word arrives.
  Cycle request(uint32_t Address, unsigned Words, Cycle Now) {
    if (!isInterleaved(Address))
      return Latency + Banks[(Address - L2.Base) >> 15].claim(Now, Words);
    // Here the wait for a bank overlaps the latency of the bus.
    Cycle Longest = Latency;
    for (uint32_t Word = Address / 4; Words--; ++Word)
      Longest = std::max(Longest, Banks[2 + Word % 4].claim(Now, 1));
    return Longest;
  }

  static bool isInterleaved(uint32_t Address) {
    return Address - L2.Base >= 2 << 15;
  }

private:
  std::array<Resource, 6> Banks;
};

/// A four-way cache of line numbers that refills one line at a time.
template <unsigned NumSets> class Cache {
public:
  /// The cycles until \p Line is at hand. \p Refill gives the next level's.
  template <typename Fn> Cycle request(uint32_t Line, Cycle Now, Fn Refill) {
    Set &Ways = Sets[Line % NumSets];
    for (unsigned Way = 0; Way < NumWays; ++Way)
      if (Ways.Lines[Way] == Line)
        return std::max(Ways.FilledAt[Way], Now) - Now;

    BusyUntil = std::max(BusyUntil, Now) + Refill() + RefillLatency;
    unsigned Victim = nextVictim();
    Ways.Lines[Victim] = Line;
    Ways.FilledAt[Victim] = BusyUntil;
    return BusyUntil - Now;
  }

  void flush() { Sets = {}; }

private:
  static constexpr unsigned NumWays = 4;
  static constexpr Cycle RefillLatency = 2;

  struct Set {
    /// Line 0 holds no code, so it marks an empty way.
    std::array<uint32_t, NumWays> Lines{};
    std::array<Cycle, NumWays> FilledAt{};
  };

  /// The hardware's choice: an 8-bit shift register with taps 7, 3, 2 and 1.
  unsigned nextVictim() {
    Shifter = Shifter << 1 | !__builtin_parity(Shifter & 0b10001110);
    return (Shifter >> 1) % NumWays;
  }

  std::array<Set, NumSets> Sets;
  Cycle BusyUntil = 0;
  uint8_t Shifter = 0;
};

/// A private cache for each core, over two shared banks interleaved by line.
class InstructionCache {
public:
  static constexpr uint32_t LineSize = 16;

  bool Enabled = false;

  InstructionCache(L2Port &Memory, Counts &Totals)
      : Memory(Memory), Totals(Totals) {}

  /// The cycles that \p Core loses in getting the line at \p Address.
  Cycle fetch(unsigned Core, uint32_t Address, Cycle Now) {
    constexpr unsigned Words = LineSize / 4;
    if (!Enabled)
      return Memory.request(Address, Words, Now);
    uint32_t Line = Address / LineSize;
    return Private[Core].request(Line, Now, [&] {
      ++Totals.PrivateRefills;
      return Shared[Line % 2].request(Line / 2, Now, [&] {
        ++Totals.SharedRefills;
        return Memory.request(Address, Words, Now) +
               (L2Port::isInterleaved(Address) ? 1 : Words);
      });
    });
  }

  void flush() {
    for (auto &Level : Private)
      Level.flush();
    for (auto &Level : Shared)
      Level.flush();
  }

private:
  std::array<Cache<8>, MaxCores> Private;
  std::array<Cache<32>, 2> Shared;
  L2Port &Memory;
  Counts &Totals;
};

} // namespace pydevmap::cluster

#endif
