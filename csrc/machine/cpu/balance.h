//===- balance.h - When a plain loop's shares are evened out --------------===//
//
// An evened loop is cut into pieces. Each thread starts on those of its own
// static share, and takes others' only once it has none left.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MACHINE_CPU_BALANCE_H
#define PYDEVMAP_MACHINE_CPU_BALANCE_H

#include "machine/cpu/policy.h"

/// What the code or a pin says of a loop's shares.
enum Shares {
  SharesFixed,
  SharesEqual,
  SharesUnknown,
  SharesUnequal,
  SharesDynamic,
  SharesEvened
};

enum { BalanceUntried, BalanceOff, BalanceOn };

/// What the surveys of a region have shown. Threads share it without a lock.
struct Balance {
  /// The time of a call on static shares, as a scale of its formula, or 0.
  uint64_t Before;
  uint8_t State;
  /// The surveys in a row that spoke for a change, and the tries that did not
  /// pay.
  uint8_t Votes, Failures;
};

/// Taking a piece costs about 100 cycles, and more as threads contend.
enum {
  PieceCycles = 4000,
  FewestPieces = 4,
  MostPieces = 512,
  UntimedPieces = 64
};

/// The pieces for a call on that many threads, or 0 to leave its schedule
/// alone.
static inline uint64_t pieces_for(struct Balance *Known, struct History *Past,
                                  const struct Request *Call,
                                  enum Shares Shares, uint32_t Threads) {
  uint32_t State = PEEK(Known->State);
  if (Shares == SharesFixed || Threads < 2 || Call->Work.Items <= Threads ||
      (State == BalanceOff && Shares < SharesDynamic) ||
      (State == BalanceUntried && Shares == SharesEqual && !Call->IsGuess))
    return 0;
  uint64_t Cycles = cycles_of(&Call->Work),
           Scale = nearest_scale(Past, size_class(Cycles));
  bool IsUntimed = Call->IsGuess && !Scale;
  uint64_t Each = scaled(Cycles, Scale) / Threads / PieceCycles / Threads;
  if (Shares == SharesDynamic) {
    // Its chunks stay unless they are far shorter than a piece.
    uint64_t Pieces = least(most(Each, FewestPieces) * Threads, 1 << 30);
    return !IsUntimed && 4 * Pieces < Call->Work.Items ? Pieces : 0;
  }
  Each = IsUntimed ? (uint64_t)UntimedPieces : least(Each, MostPieces);
  if (Each < FewestPieces && Shares < SharesUnequal && State != BalanceOn)
    return 0;
  return least(most(Each, FewestPieces) * Threads,
               least(Call->Work.Items, 1 << 30));
}

/// How much longer the longest share took than the mean.
static inline uint64_t wait_for_longest(struct Survey Seen, uint32_t Threads) {
  return Seen.Longest - least(Seen.Sum / Threads, Seen.Longest);
}

/// Learns from a surveyed call. Moved is the time that threads spent on others'
/// pieces, if it WasEvened.
static inline void note_shares(struct Balance *Known,
                               const struct Request *Call, uint32_t Threads,
                               struct Survey Seen, bool WasEvened,
                               uint64_t Moved) {
  uint64_t Took = scale_of(Call, Seen.Elapsed), Before = PEEK(Known->Before),
           Waited = wait_for_longest(Seen, Threads);
  uint32_t Failures = PEEK(Known->Failures), State = PEEK(Known->State);
  bool Objects = WasEvened ? 24 * Moved < Seen.Sum || (Before && Took > Before)
                           : 10 * Waited > Seen.Longest && Waited > PieceCycles;
  uint32_t Votes = Objects ? PEEK(Known->Votes) + 1 : 0,
           Needed = !WasEvened                ? 2u << Failures
                    : State == BalanceUntried ? 1
                                              : 3;
  if (!WasEvened && Objects)
    POKE(Known->Before, Votes == 1 ? Took : least(Before, Took));
  if (Votes >= Needed || (WasEvened && !Objects))
    POKE(Known->State, WasEvened && Objects ? BalanceOff : BalanceOn);
  if (Votes >= Needed && WasEvened && State == BalanceOn)
    POKE(Known->Failures, least(Failures + 1, 6));
  POKE(Known->Votes, Votes >= Needed ? 0 : Votes);
}

#endif
