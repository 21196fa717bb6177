//===- price.h - What a call costs on a CPU -------------------------------===//
//
// All times are in cycles, and all arithmetic is in integers, so that no
// floating-point flag of the program changes.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MACHINE_CPU_PRICE_H
#define PYDEVMAP_MACHINE_CPU_PRICE_H

#include "machine/work.h"

/// Roughly. Only the lengths of pauses and windows rest on it.
#define MICROSECONDS(Count) ((uint64_t)(Count) * 2600)
#define MILLISECONDS(Count) MICROSECONDS((Count) * 1000)

static inline uint64_t least(uint64_t A, uint64_t B) { return A < B ? A : B; }
static inline uint64_t most(uint64_t A, uint64_t B) { return A > B ? A : B; }

/// The most demand that one thread finishes before two would. Two threads save
/// half of the cycles, and pay ForkCycles for that.
static inline uint64_t serial_demand(uint64_t ForkCycles) {
  return 2 * ForkCycles;
}

/// The price of a fork grows with its team. This is in eighths of that of two.
static inline uint64_t fork_growth(uint32_t Threads) {
  return 6 + least(Threads, 1 << 16);
}

/// Work beyond this is as good as endless, and products of it cannot overflow.
#define MOST_CYCLES ((uint64_t)1 << 38)

/// No fork is priced higher, so that a price fits in 32 bits.
#define MOST_FORK ((uint64_t)1 << 30)

static inline uint64_t cycles_of(const struct Work *Of) {
  return most(least(Of->Operations, MOST_CYCLES) +
                  least(Of->Bytes / CopiedBytesACycle, MOST_CYCLES),
              1);
}

/// What a team pays to start, to agree and to end, given the price of its fork.
static inline uint64_t team_price(const struct Work *Of, uint64_t Fork) {
  enum { MostCounted = 1 << 24 };
  uint64_t Updates = ForkUpdates +
                     BarrierUpdates * least(Of->Barriers, MostCounted) +
                     HandOverUpdates * least(Of->HandOvers, MostCounted) +
                     least(Of->Updates, MostCounted);
  return least(Fork * Updates / ForkUpdates, MOST_CYCLES);
}

/// The time of the busiest of Threads, where Cycles fall into equal Pieces.
static inline uint64_t share_price(uint64_t Cycles, uint64_t Pieces,
                                   uint32_t Threads) {
  if (Pieces > 16 * (uint64_t)Threads || !Pieces)
    return Cycles / Threads;
  return Cycles * ((Pieces + Threads - 1) / Threads) / Pieces;
}

#endif
