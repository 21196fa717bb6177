//===- policy.h - How many threads one call of a region gets --------------===//
//
// Prices start from the model's, and the program's own calls correct them. As
// in load.h, the time is passed in, so tests of this are exact.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MACHINE_CPU_POLICY_H
#define PYDEVMAP_MACHINE_CPU_POLICY_H

#include "machine/cpu/load.h"

/// Why a call got its threads.
#define CAUSES(CAUSE)                                                          \
  CAUSE(TooShort, "too short for a team")                                      \
  CAUSE(Pays, "the threads pay") CAUSE(Busy, "the cores were busy")            \
      CAUSE(Quota, "the cores that it may use")                                \
          CAUSE(Untimed, "not yet timed")                                      \
              CAUSE(Recruited, "proved long part-way") CAUSE(Pinned, "pinned") \
                  CAUSE(Variable, "PYDEVMAP_THREADS")                          \
                      CAUSE(AsWritten, "as written")

enum Cause {
#define PYDEVMAP_CAUSE(Name, Words) Cause##Name,
  CAUSES(PYDEVMAP_CAUSE)
#undef PYDEVMAP_CAUSE
      Causes
};

/// What the clock has shown of a region's calls of about one size. Threads
/// share it without a lock, since a lost update only costs a little time.
struct Experience {
  /// The cycles on one thread, in 256ths of the formula's. 0 before any timing.
  uint32_t Scale;
  /// What a team's call takes beyond its price, as when data change cores.
  uint32_t Extra;
  /// The surveys for which Scale, timed on one thread, still holds.
  uint16_t Trust;
  /// The coming calls that run alone, to be timed so.
  uint8_t Trials;
  uint8_t Forks;
};

enum { SizeClasses = 20, TeamClasses = 12, WholeScale = 256 };

struct History {
  /// Calls of fewer cycles than this need not ask: they run alone.
  uint64_t Tiny;
  struct Experience BySize[SizeClasses];
};

#define PEEK(Field) __atomic_load_n(&(Field), __ATOMIC_RELAXED)
#define POKE(Field, Value) __atomic_store_n(&(Field), Value, __ATOMIC_RELAXED)

/// The worker threads of one calling thread.
struct Pool {
  /// The model's price for a fork of two, and the same as corrected by forks of
  /// each power of two.
  uint32_t FirstFork, Fork[TeamClasses];
  /// What a fork takes more if its workers are asleep.
  uint32_t Wake;
  /// The most that the affinity mask and the quota allow.
  uint32_t Allowed;
  /// Those of the latest fork, or 0 before the first.
  uint32_t Threads;
  /// For how long workers spin after a fork, and when they next sleep.
  uint64_t Spin, SleepsAt;
  /// The time that was lost by not changing the team, or by not waking it.
  uint64_t Regret;
  struct Load Load;
};

struct Request {
  struct Work Work;
  /// The size of the program's own team.
  uint32_t Team;
  /// 0, or the most threads that a pin gives. Prices then play no part.
  uint32_t Pinned;
  /// Whether fewer threads keep the team's members, and take turns at them.
  bool KeepsMembers;
  /// Whether data decide the work, so that the formula may be far off.
  bool IsGuess;
  /// Whether a call that starts alone can call in other threads part-way: at
  /// its barriers, and also inside its loops.
  bool CanRecruit, IsPolled;
  /// Whether it can have only one thread or its whole team.
  bool IsAllOrOne;
};

struct Choice {
  uint32_t Threads;
  enum Cause Cause;
  /// The call starts alone, and asks again as it goes on.
  bool IsWatched;
  /// Each thread should time its part.
  bool IsSurveyed;
};

static inline uint32_t log2_of(uint64_t Number) {
  return 63 - __builtin_clzll(Number);
}

static inline uint32_t size_class(uint64_t Cycles) {
  return log2_of(Cycles) / 2;
}

static inline uint32_t team_class(uint32_t Threads) {
  return least(log2_of(2 * Threads - 1), TeamClasses - 1);
}

/// Moves an estimate a quarter of the way. One disturbed call, which may take a
/// thousand times as long, counts as if it had taken Most times.
static inline uint32_t blend(uint64_t Old, uint64_t Seen, uint32_t Most) {
  return least((3 * Old + least(Seen, Most * Old + 4) + 2) / 4, UINT32_MAX / 2);
}

/// 0 if no call of the region has been timed.
static inline uint64_t nearest_scale(struct History *Past, uint32_t Class) {
  for (uint32_t Way = 0; Way < SizeClasses; ++Way) {
    uint32_t Below = Way <= Class ? PEEK(Past->BySize[Class - Way].Scale) : 0,
             Above = Class + Way < SizeClasses
                         ? PEEK(Past->BySize[Class + Way].Scale)
                         : 0;
    if (Below || Above)
      return Above ? Above : Below;
  }
  return 0;
}

static inline uint64_t scaled(uint64_t Cycles, uint64_t Scale) {
  Scale = Scale ? Scale : WholeScale;
  return Cycles >> 32 ? least((Cycles / WholeScale) * Scale, MOST_CYCLES)
                      : least(Cycles * Scale / WholeScale, MOST_CYCLES);
}

/// From the forks of that many threads, or else of the nearest number.
static inline uint64_t fork_price(const struct Pool *Pool, uint32_t Threads) {
  uint32_t Class = team_class(Threads), OfTwo = Pool->Fork[Class];
  for (uint32_t Way = 1; !OfTwo && Pool->Threads && Way < TeamClasses; ++Way)
    OfTwo = most(Way <= Class ? Pool->Fork[Class - Way] : 0,
                 Class + Way < TeamClasses ? Pool->Fork[Class + Way] : 0);
  return (OfTwo ? OfTwo : Pool->FirstFork) * fork_growth(Threads) / 8;
}

static inline uint64_t wake_price(const struct Pool *Pool) {
  return Pool->Wake ? Pool->Wake : MICROSECONDS(40);
}

static inline bool is_asleep(const struct Pool *Pool, uint64_t Now) {
  return Pool->Threads && Pool->Spin && Now > Pool->SleepsAt;
}

/// The threads that a call forks in order to use that many cores.
static inline uint32_t threads_on(const struct Request *Call, uint32_t Cores) {
  return Call->IsAllOrOne && Cores > 1 ? Call->Team : Cores;
}

/// The time on that many cores of a call that takes Alone on one.
static inline uint64_t call_price(const struct Pool *Pool,
                                  const struct Request *Call, uint64_t Alone,
                                  uint32_t Cores) {
  if (Cores == 1)
    return Alone;
  uint64_t Pieces = Call->KeepsMembers ? least(Call->Work.Items, Call->Team)
                                       : Call->Work.Items;
  return share_price(Alone, Pieces, Cores) +
         team_price(&Call->Work, fork_price(Pool, threads_on(Call, Cores)));
}

/// Tries the powers of two, and Most itself. Extra is paid by any team.
static inline uint32_t cheapest(const struct Pool *Pool,
                                const struct Request *Call, uint64_t Alone,
                                uint64_t Extra, uint32_t Most) {
  uint32_t Best = 1;
  uint64_t BestPrice = Alone > Extra ? Alone - Extra : 0;
  for (uint32_t Threads = Most; Threads > 1;
       Threads = 1u << log2_of(Threads - 1)) {
    uint64_t Price = call_price(Pool, Call, Alone, Threads);
    if (Price < BestPrice)
      Best = Threads, BestPrice = Price;
    else if (Best > 1)
      break;
    if (Call->IsAllOrOne)
      break;
  }
  return Best;
}

/// A change of the team's size, or waking it, is made once going without has
/// lost as much as it costs. That loses at most twice the least possible.
static inline uint32_t steady(struct Pool *Pool, const struct Request *Call,
                              uint64_t Alone, uint32_t Wanted, uint32_t Most,
                              uint64_t Now) {
  bool IsAsleep = is_asleep(Pool, Now);
  if (Wanted == 1)
    return 1;
  if (!Pool->Threads ||
      (!IsAsleep &&
       (Pool->Threads == Wanted || Call->IsAllOrOne || Pool->Threads > Most))) {
    Pool->Regret -= Pool->Regret / 16;
    return Wanted;
  }
  uint64_t Best = call_price(Pool, Call, Alone, Wanted),
           Kept =
               IsAsleep ? Alone : call_price(Pool, Call, Alone, Pool->Threads),
           // Workers that a smaller team leaves out go to sleep in the end.
      Change = IsAsleep ? wake_price(Pool)
                        : 16 * fork_price(Pool, most(Wanted, Pool->Threads));
  Pool->Regret += most(least(Kept, Alone), Best) - Best;
  if (Pool->Regret < Change)
    return Kept < Alone ? Pool->Threads : 1;
  Pool->Regret = 0;
  return Wanted;
}

/// The most threads that the load leaves to a call. It is kept from them only
/// if it is short, or if it can ask again at its barriers.
static inline uint32_t under_load(const struct Pool *Pool,
                                  const struct Request *Call, uint64_t Alone,
                                  uint32_t Most, uint64_t Now) {
  const struct Load *Load = &Pool->Load;
  if (!Load->Free || Load->Free >= Most)
    return Most;
  uint64_t Longest = patience(Load, Now),
           Phase = Alone / (least(Call->Work.Barriers, MOST_CYCLES) + 1);
  bool AsksAgain =
      Load->Free == 1 ? Call->CanRecruit : Alone / Load->Free < LONGEST_PAUSE;
  return Alone / Load->Free <= Longest ||
                 (Phase / Load->Free <= Longest && AsksAgain)
             ? Load->Free
             : Most;
}

static inline struct Choice choose(struct Pool *Pool, struct History *Past,
                                   const struct Request *Call, uint64_t Now) {
  uint64_t Cycles = cycles_of(&Call->Work),
           Scale = nearest_scale(Past, size_class(Cycles)),
           Alone = scaled(Cycles, Scale);
  struct Experience *Known = &Past->BySize[size_class(Cycles)];
  uint32_t Cores = least(Call->Team, Pool->Allowed);
  if (Call->Work.Items <= 1 || Cores == 1)
    return (struct Choice){
        1, Call->Work.Items <= 1 ? CauseTooShort : CauseQuota, false, false};
  // Such a call might take any time, and nothing could help it once it is
  // alone.
  bool IsBlind = Call->IsGuess && !Scale && !Call->IsPolled;
  note_time(&Pool->Load, Now);
  uint32_t Most = IsBlind ? Cores : under_load(Pool, Call, Alone, Cores, Now),
           Threads = Most;
  enum Cause Cause = CauseUntimed;
  if (Call->Pinned) {
    Threads = least(Call->Pinned, Most);
    Cause = Threads < Call->Pinned && Most < Cores ? CauseBusy : CausePinned;
  } else if (!IsBlind) {
    uint64_t Extra = PEEK(Known->Extra);
    uint32_t Wanted =
        PEEK(Known->Trials) ? 1 : cheapest(Pool, Call, Alone, Extra, Cores);
    Threads = steady(Pool, Call, Alone,
                     Wanted > Most ? cheapest(Pool, Call, Alone, Extra, Most)
                                   : Wanted,
                     Most, Now);
    Cause = Wanted > Most                            ? CauseBusy
            : Threads == 1                           ? CauseTooShort
            : Threads == Cores && Cores < Call->Team ? CauseQuota
                                                     : CausePays;
  }
  if (Threads == 1) {
    bool MayLast = Cause == CauseBusy && Alone > patience(&Pool->Load, Now);
    return (struct Choice){
        1, Cause,
        Call->CanRecruit &&
            (MayLast || (Call->IsGuess && Cause != CausePinned)),
        false};
  }
  uint8_t Forks = PEEK(Known->Forks);
  POKE(Known->Forks, Forks == UINT8_MAX ? 32 : Forks + 1);
  return (struct Choice){threads_on(Call, Threads), Cause, false,
                         Forks < 4 || Forks % 32 == 0};
}

/// How long a watched call runs before it first asks again.
static inline uint64_t first_wait(const struct Pool *Pool, uint64_t Now) {
  return !Pool->Threads         ? MICROSECONDS(300)
         : is_asleep(Pool, Now) ? 2 * wake_price(Pool)
                                : 8 * fork_price(Pool, 2);
}

/// The threads for the rest of a watched call, which has run for Elapsed and
/// passed that many barriers. Unstarted members have all of their work to do.
static inline uint32_t reconsider(struct Pool *Pool, struct Request Call,
                                  uint64_t Elapsed, uint64_t Barriers,
                                  uint32_t Unstarted, uint64_t Now) {
  uint64_t Left = least(Elapsed * (1 + Unstarted) / (Call.Team - Unstarted) *
                            (Unstarted ? 1 : Call.Team),
                        MOST_CYCLES);
  Call.KeepsMembers = true;
  Call.Work.Barriers = Barriers;
  Call.Work.HandOvers = Call.Work.Updates = 0;
  note_time(&Pool->Load, Now);
  return threads_on(&Call,
                    cheapest(Pool, &Call, Left, 0,
                             under_load(Pool, &Call, Left,
                                        least(Call.Team, Pool->Allowed), Now)));
}

static inline void note_fork(struct Pool *Pool, uint32_t Threads,
                             uint64_t Now) {
  Pool->Threads = Threads;
  Pool->SleepsAt = Now + Pool->Spin;
}

static inline uint64_t scale_of(const struct Request *Call, uint64_t Alone) {
  return least(
      most(least(Alone, MOST_CYCLES) * WholeScale / cycles_of(&Call->Work), 1),
      UINT32_MAX / 2);
}

/// Learns from a call that ran on one thread.
static inline void note_alone(const struct Pool *Pool, struct History *Past,
                              const struct Request *Call, uint64_t Elapsed) {
  uint64_t Cycles = cycles_of(&Call->Work), Seen = scale_of(Call, Elapsed);
  struct Experience *Known = &Past->BySize[size_class(Cycles)];
  uint64_t Scale = PEEK(Known->Scale), Trials = PEEK(Known->Trials),
           Extra = PEEK(Known->Extra);
  if (Trials)
    POKE(Known->Trials, Trials - 1);
  if (Scale)
    // A call that nothing can help part-way must not be left alone twice.
    Scale = Trials
                ? least(Scale, Seen)
                : blend(Scale, Seen, Call->IsGuess && !Call->IsPolled ? 64 : 2);
  else if (Elapsed <
           MICROSECONDS(300)) // A first call finds its code and data cold.
    Scale =
        least(Seen, most(nearest_scale(Past, size_class(Cycles)), WholeScale));
  else
    Scale = Seen;
  POKE(Known->Scale, most(Scale, 1));
  POKE(Known->Trust, 256);
  // So the team is tried again in the end.
  POKE(Known->Extra, Extra - Extra / 1024);
  // Where the formula holds, calls of up to twice this size are known well
  // enough.
  if (!Call->IsGuess && !Call->KeepsMembers && !Call->Pinned &&
      2 * Elapsed < Pool->FirstFork && 2 * Cycles > PEEK(Past->Tiny))
    POKE(Past->Tiny, 2 * Cycles);
}

/// The times of a call whose threads each timed their part.
struct Survey {
  uint64_t Elapsed, Longest, Sum;
};

/// Learns from a surveyed call. It must come before note_fork.
static inline void note_survey(struct Pool *Pool, struct History *Past,
                               const struct Request *Call, uint32_t Threads,
                               struct Survey Seen, uint64_t Start) {
  uint64_t Fork = fork_price(Pool, Threads),
           Paid = Seen.Elapsed - least(Seen.Longest, Seen.Elapsed);
  bool IsUsual = Pool->Threads == Threads && !is_asleep(Pool, Start);
  if (IsUsual)
    Pool->Fork[team_class(Threads)] =
        most(blend(Fork, Paid, 2) * 8 / fork_growth(Threads), 1);
  else if (is_asleep(Pool, Start))
    Pool->Wake = blend(wake_price(Pool), Paid, 2);

  uint64_t Cycles = cycles_of(&Call->Work);
  struct Experience *Known = &Past->BySize[size_class(Cycles)];
  uint64_t Scale = PEEK(Known->Scale), Trust = PEEK(Known->Trust),
           Summed = scale_of(Call, Seen.Sum);
  // Threads that wait for each other, or for data, make their sum too large. So
  // a short call is worth timing alone, and that timing then stands for a
  // while.
  bool IsShort = Seen.Sum < 24 * team_price(&Call->Work, Fork);
  if (Trust && IsShort) {
    uint64_t Priced = call_price(Pool, Call, scaled(Cycles, Scale), Threads),
             Extra = PEEK(Known->Extra);
    uint64_t Over =
        least(most(Seen.Elapsed, Priced) - Priced, 2 * Extra + Fork);
    POKE(Known->Trust, Trust - 1);
    POKE(Known->Extra, IsUsual ? (3 * Extra + Over) / 4 : Extra);
    POKE(Known->Scale, Summed < Scale ? blend(Scale, Summed, 1) : Scale);
    return;
  }
  POKE(Known->Scale,
       Scale && Summed * 2 > Scale ? blend(Scale, Summed, 4) : Summed);
  if (IsShort && (!Call->IsGuess || Call->IsPolled || Scale))
    POKE(Known->Trials, 3);
}

#endif
