//===- policy.h - How many threads one call of a region gets --------------===//
//
// Prices start from the model's, and the program's own calls correct them. As
// in load.h, the time is passed in, so tests of this are exact.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MACHINE_CPU_POLICY_H
#define PYDEVMAP_MACHINE_CPU_POLICY_H

#include "machine/cpu/load.h"

// clang-format off
/// Why a call got its threads.
#define CAUSES(CAUSE) \
  CAUSE(TooShort, "too short for a team") \
  CAUSE(Pays, "the threads pay") \
  CAUSE(Busy, "the cores were busy") \
  CAUSE(Quota, "the cores that it may use") \
  CAUSE(Untimed, "not yet timed") \
  CAUSE(Recruited, "proved long part-way") \
  CAUSE(Evened, "its shares were evened out") \
  CAUSE(Pinned, "pinned") \
  CAUSE(Variable, "PYDEVMAP_THREADS") \
  CAUSE(AsWritten, "as written") \
  CAUSE(Stopped, "reached code that needs its own thread")
// clang-format on

enum Cause {
#define PYDEVMAP_CAUSE(Name, Words) Cause##Name,
  CAUSES(PYDEVMAP_CAUSE)
#undef PYDEVMAP_CAUSE
      Causes
};

/// What the clock has shown of a region's calls of about one size. Threads
/// share it without a lock, since a lost update only costs a little time.
struct Experience {
  /// The cycles on one thread, where WholeScale stands for the formula's. 0
  /// before any timing.
  uint64_t Scale;
  /// What a team's call takes beyond its price, as when data change cores.
  uint32_t Extra;
  /// The surveys for which Scale, timed on one thread, still holds.
  uint16_t Trust;
  /// The coming calls that run alone, to be timed so.
  uint8_t Trials;
  uint8_t Forks;
  /// The latest timings in a row that were far above Scale.
  uint8_t Surprises;
};

enum { SizeClasses = 20, TeamClasses = 12, WholeScale = 1 << 16 };

struct History {
  /// Calls of fewer cycles than this need not ask: they run alone. Nor need
  /// those that are pinned to one thread, unless it is 0.
  uint64_t Tiny;
  /// A bit for each size class that has a Scale.
  uint32_t Timed;
  struct Experience BySize[SizeClasses];
};

#define PEEK(Field) __atomic_load_n(&(Field), __ATOMIC_RELAXED)
#define POKE(Field, Value) __atomic_store_n(&(Field), Value, __ATOMIC_RELAXED)

/// The worker threads of one calling thread.
struct Pool {
  /// The model's price for a fork of two, and the same as corrected by forks of
  /// each power of two.
  uint32_t FirstFork, Fork[TeamClasses];
  /// A bit for each team class that has a corrected price.
  uint32_t Priced;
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
  /// When a call last went without the sleeping workers that it wanted.
  uint64_t LastMissed;
  /// When prices next fall back, except the team classes with a bit in
  /// Surveyed.
  uint64_t NextDecay;
  uint32_t Surveyed;
  /// The latest forks in a row that took far more than their price.
  uint8_t Surprises;
  /// Whether the latest survey was far from the price, either way.
  bool IsUnsettled;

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

/// The set bit of Bits that is nearest to From. Bits must not be 0.
static inline uint32_t nearest_bit(uint32_t Bits, uint32_t From) {
  uint32_t Above = Bits >> From, Below = Bits & ((1u << From) - 1);
  uint32_t Up = Above ? __builtin_ctz(Above) : UINT32_MAX;
  return Below && From - log2_of(Below) < Up ? log2_of(Below) : From + Up;
}

static inline uint32_t size_class(uint64_t Cycles) {
  return log2_of(Cycles) / 2;
}

static inline uint32_t team_class(uint32_t Threads) {
  return least(log2_of(2 * (uint64_t)Threads - 1), TeamClasses - 1);
}

/// Moves an estimate a quarter of the way, or all of it if it was far too high.
/// One disturbed call, which may take a thousand times as long, counts as if it
/// had taken twice. That limit grows with the Surprises that came just before.
static inline uint64_t follow(uint64_t Old, uint64_t Seen, uint32_t Surprises) {
  if (4 * Seen < Old)
    return Seen;
  return (3 * Old + least(Seen, (Old << (1 + 2 * Surprises)) + 4) + 2) / 4;
}

static inline uint8_t count_surprise(uint64_t Old, uint64_t Seen,
                                     uint32_t Surprises) {
  return Seen > 2 * Old ? least(Surprises + 1, 3) : 0;
}

/// 0 if no call of the region has been timed.
static inline uint64_t nearest_scale(struct History *Past, uint32_t Class) {
  uint64_t Own = PEEK(Past->BySize[Class].Scale);
  uint32_t Timed = PEEK(Past->Timed);
  return Own || !Timed ? Own
                       : PEEK(Past->BySize[nearest_bit(Timed, Class)].Scale);
}

static inline void set_scale(struct History *Past, uint32_t Class,
                             uint64_t Scale) {
  uint32_t Timed = PEEK(Past->Timed);
  POKE(Past->BySize[Class].Scale, most(Scale, 1));
  if (!(Timed >> Class & 1))
    POKE(Past->Timed, Timed | 1u << Class);
}

static inline uint64_t scaled(uint64_t Cycles, uint64_t Scale) {
  uint64_t Product;
  if (__builtin_mul_overflow(Cycles, Scale ? Scale : (uint64_t)WholeScale,
                             &Product))
    return MOST_CYCLES;
  return least(Product / WholeScale, MOST_CYCLES);
}

/// From the forks of that many threads, or else of the nearest number. Smaller
/// teams come first, so that one dear team does not keep us from trying others.
static inline uint64_t fork_price(const struct Pool *Pool, uint32_t Threads) {
  uint32_t Class = team_class(Threads),
           Smaller = Pool->Priced & ((2u << Class) - 1);
  uint64_t OfTwo = Smaller        ? Pool->Fork[log2_of(Smaller)]
                   : Pool->Priced ? Pool->Fork[nearest_bit(Pool->Priced, Class)]
                                  : Pool->FirstFork;
  return least(OfTwo * fork_growth(Threads) / 8, MOST_FORK);
}

/// A price that keeps calls from forking is never corrected by a fork. So those
/// that no survey has just confirmed fall back towards the model's.
static inline void decay_prices(struct Pool *Pool, uint64_t Now) {
  for (uint32_t Class = 0; Class < TeamClasses; ++Class)
    if (!(Pool->Surveyed >> Class & 1) && Pool->Fork[Class] > Pool->FirstFork)
      Pool->Fork[Class] = most(Pool->Fork[Class] / 4, Pool->FirstFork);
  Pool->Surveyed = 0;
  Pool->NextDecay = Now + MILLISECONDS(100);
}

static inline uint64_t wake_price(const struct Pool *Pool) {
  return Pool->Wake ? Pool->Wake : MICROSECONDS(40);
}

static inline bool is_asleep(const struct Pool *Pool, uint64_t Now) {
  return Pool->Threads && Pool->Spin && Now > Pool->SleepsAt;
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
         team_price(&Call->Work, fork_price(Pool, Cores));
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
      (!IsAsleep && (Pool->Threads == Wanted || Pool->Threads > Most))) {
    Pool->Regret -= Pool->Regret / 16;
    return Wanted;
  }
  uint64_t Best = call_price(Pool, Call, Alone, Wanted),
           Kept =
               IsAsleep ? Alone : call_price(Pool, Call, Alone, Pool->Threads),
           // Workers that a smaller team leaves out go to sleep in the end.
      Change = IsAsleep
                   ? wake_price(Pool)
                   : least(16 * fork_price(Pool, most(Wanted, Pool->Threads)),
                           MILLISECONDS(1));
  if (IsAsleep) {
    // Workers woken for a call that long ago would be asleep again by now.
    if (Now > Pool->LastMissed + Pool->Spin)
      Pool->Regret = 0;
    Pool->LastMissed = Now + Alone;
  }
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

/// It surveys a few such calls.
static inline struct Choice give_team(const struct Pool *Pool,
                                      struct Experience *Known,
                                      uint32_t Threads, enum Cause Cause) {
  uint8_t Forks = PEEK(Known->Forks);
  POKE(Known->Forks, Forks == UINT8_MAX ? 64 : Forks + 1);
  bool IsInDoubt = PEEK(Known->Surprises) || Pool->IsUnsettled ||
                   !Pool->Fork[team_class(Threads)];
  return (struct Choice){Threads, Cause, false,
                         Forks < 4 || Forks % 64 == 0 || IsInDoubt};
}

/// Whether the share of each of the latest fork's threads outweighs the price
/// of them all. Most long calls end here, with no loop and no division.
static inline bool keeps_team(const struct Pool *Pool,
                              const struct Request *Call, uint64_t Alone,
                              uint64_t Extra, uint32_t Cores, uint64_t Now) {
  return Pool->Threads == Cores && !Pool->Load.Free && !Call->Pinned &&
         Call->Work.Items >= Cores && !is_asleep(Pool, Now) &&
         Alone >> log2_of(2 * (uint64_t)Cores - 1) >
             team_price(&Call->Work, fork_price(Pool, Cores)) + Extra;
}

static inline struct Choice choose(struct Pool *Pool, struct History *Past,
                                   const struct Request *Call, uint64_t Now) {
  uint32_t Cores = least(Call->Team, Pool->Allowed);
  if (Call->Work.Items <= 1 || Cores <= 1)
    return (struct Choice){
        1, Call->Work.Items <= 1 ? CauseTooShort : CauseQuota, false, false};
  uint64_t Cycles = cycles_of(&Call->Work),
           Scale = nearest_scale(Past, size_class(Cycles)),
           Alone = scaled(Cycles, Scale);
  struct Experience *Known = &Past->BySize[size_class(Cycles)];
  uint64_t Extra = PEEK(Known->Extra);
  bool IsUntimed = Call->IsGuess && !Scale, IsTrial = PEEK(Known->Trials);
  enum Cause OnAllCores = Cores < Call->Team ? CauseQuota : CausePays;
  note_time(&Pool->Load, Now);
  if (!IsUntimed && !IsTrial &&
      keeps_team(Pool, Call, Alone, Extra, Cores, Now)) {
    Pool->Regret -= Pool->Regret / 16;
    return give_team(Pool, Known, Cores, OnAllCores);
  }
  if (Now >= Pool->NextDecay)
    decay_prices(Pool, Now);

  // Such a call might take any time, and nothing could help it once it is
  // alone.
  bool IsBlind = IsUntimed && !Call->IsPolled;
  uint32_t Most = IsBlind ? Cores : under_load(Pool, Call, Alone, Cores, Now),
           Threads = Most;
  enum Cause Cause = CauseUntimed;
  if (Call->Pinned) {
    Threads = least(Call->Pinned, Most);
    Cause = Threads < Call->Pinned && Most < Cores ? CauseBusy : CausePinned;
  } else if (!IsBlind) {
    // A guess alone is no reason to start threads, if the call can recruit
    // them.
    bool Waits =
        IsTrial || (IsUntimed && !Pool->Threads && Alone < MICROSECONDS(300));
    uint32_t Wanted = Waits ? 1 : cheapest(Pool, Call, Alone, Extra, Cores);
    Threads = steady(Pool, Call, Alone,
                     Wanted > Most ? cheapest(Pool, Call, Alone, Extra, Most)
                                   : Wanted,
                     Most, Now);
    Cause = Wanted > Most      ? CauseBusy
            : Threads == 1     ? CauseTooShort
            : Threads == Cores ? OnAllCores
                               : CausePays;
    // Nor could anything help it on a part of its team.
    if (IsUntimed && Threads > 1)
      Threads = Cores, Cause = CauseUntimed;
  }
  if (Threads > 1)
    return give_team(Pool, Known, Threads, Cause);
  bool MayLast = Cause == CauseBusy && Alone > patience(&Pool->Load, Now);
  return (struct Choice){
      1, Cause,
      Call->CanRecruit && (MayLast || (Call->IsGuess && Cause != CausePinned)),
      false};
}

/// How long a watched call runs before it first asks again.
static inline uint64_t first_wait(const struct Pool *Pool, uint64_t Now) {
  return !Pool->Threads         ? MICROSECONDS(300)
         : is_asleep(Pool, Now) ? 2 * wake_price(Pool)
                                : 8 * fork_price(Pool, 2);
}

/// The threads for the rest of a watched call, which has run for Elapsed and
/// passed that many barriers. Unstarted members have all of their work to do.
/// It can recruit only once and may yet last for hours, so it waits until all
/// of its cores pay, and then takes them all.
static inline uint32_t reconsider(struct Pool *Pool, struct Request Call,
                                  uint64_t Elapsed, uint64_t Barriers,
                                  uint32_t Unstarted, uint64_t Now) {
  uint32_t Cores = least(Call.Team, Pool->Allowed);
  if (Cores <= 1)
    return 1;
  uint64_t Left = least(Elapsed, MOST_CYCLES);
  if (Unstarted && Unstarted < Call.Team)
    Left = least(Left / (Call.Team - Unstarted) * least(1 + Unstarted, 1 << 24),
                 MOST_CYCLES);
  Call.KeepsMembers = true;
  Call.Work.Barriers = Barriers;
  Call.Work.HandOvers = Call.Work.Updates = 0;
  note_time(&Pool->Load, Now);
  if (Now >= Pool->NextDecay)
    decay_prices(Pool, Now);
  uint32_t Most = under_load(Pool, &Call, Left, Cores, Now);
  if (Most == 1 || (Most < Cores && Left <= patience(&Pool->Load, Now)))
    return 1;
  if (Call.Pinned)
    return least(Call.Pinned, Cores);
  return call_price(Pool, &Call, Left, Cores) < Left ? Cores : 1;
}

static inline void note_fork(struct Pool *Pool, uint32_t Threads,
                             uint64_t Now) {
  Pool->Threads = Threads;
  Pool->SleepsAt = Now + Pool->Spin;
}

static inline uint64_t scale_of(const struct Request *Call, uint64_t Alone) {
  return most(least(Alone, MOST_CYCLES) * WholeScale / cycles_of(&Call->Work),
              1);
}

/// Learns from a call that ran on one thread.
static inline void note_alone(const struct Pool *Pool, struct History *Past,
                              const struct Request *Call, uint64_t Elapsed) {
  uint64_t Cycles = cycles_of(&Call->Work), Seen = scale_of(Call, Elapsed);
  struct Experience *Known = &Past->BySize[size_class(Cycles)];
  uint64_t Old = PEEK(Known->Scale), Scale = Seen, Trials = PEEK(Known->Trials),
           Extra = PEEK(Known->Extra);
  uint32_t Surprises = PEEK(Known->Surprises);
  if (Trials)
    POKE(Known->Trials, Trials - 1);
  if (Old && Trials)
    Scale = least(Old, Seen);
  else if (Old) // A call that nothing can help part-way must not be left alone
                // twice.
    Scale = follow(Old, Seen, Call->IsGuess && !Call->IsPolled ? 3 : Surprises);
  else if (Elapsed <
           MICROSECONDS(300)) // A first call finds its code and data cold.
    Scale =
        least(Seen, most(nearest_scale(Past, size_class(Cycles)), WholeScale));
  set_scale(Past, size_class(Cycles), Scale);
  POKE(Known->Surprises, count_surprise(Old ? Old : Scale, Seen, Surprises));
  POKE(Known->Trust, 256);
  // So the team is tried again in the end.
  POKE(Known->Extra, Extra - Extra / 1024);
  // Where the formula holds, calls of up to twice this size are known well
  // enough.
  if (Call->Pinned == 1 && !Call->KeepsMembers && !PEEK(Past->Tiny))
    POKE(Past->Tiny, 1);
  if (!Call->IsGuess && !Call->KeepsMembers && !Call->Pinned &&
      Elapsed < Pool->FirstFork / 2 && 2 * Cycles > PEEK(Past->Tiny))
    POKE(Past->Tiny, 2 * Cycles);
}

/// Learns from a call that recruited, and would have taken Alone on one thread.
/// It may only have been disturbed, so the next call is surveyed.
static inline void note_recruits(struct History *Past,
                                 const struct Request *Call, uint64_t Alone) {
  uint32_t Class = size_class(cycles_of(&Call->Work));
  struct Experience *Known = &Past->BySize[Class];
  set_scale(Past, Class, scale_of(Call, Alone));
  POKE(Known->Surprises, 1);
  POKE(Known->Trials, 0);
  POKE(Known->Trust, 256);
}

/// The times of a call whose threads each timed their part.
struct Survey {
  uint64_t Elapsed, Longest, Sum;
};

/// Corrects the price of a fork that found the same team awake.
static inline void note_price(struct Pool *Pool, uint32_t Threads,
                              uint64_t Paid) {
  uint64_t Fork = fork_price(Pool, Threads);
  uint32_t Class = team_class(Threads);
  Pool->Fork[Class] =
      most(follow(Fork, Paid, Pool->Surprises) * 8 / fork_growth(Threads), 1);
  Pool->Priced |= 1u << Class;
  Pool->Surveyed |= 1u << Class;
  Pool->Surprises = count_surprise(Fork, Paid, Pool->Surprises);
  Pool->IsUnsettled = Paid > 2 * Fork || 2 * Paid < Fork;
}

/// Learns from a surveyed call. It must come before note_fork.
static inline void note_survey(struct Pool *Pool, struct History *Past,
                               const struct Request *Call, uint32_t Threads,
                               struct Survey Seen, uint64_t Start) {
  // Threads that outnumber the cores take turns, which is no part of the fork.
  uint32_t Cores = most(least(Threads, Pool->Allowed), 1);
  uint64_t Elapsed = least(Seen.Elapsed, MOST_CYCLES),
           Sum = least(Seen.Sum, least(Cores, 1 << 24) * Elapsed);
  uint64_t Worked = least(most(Seen.Longest, Sum / Cores), Elapsed);
  uint64_t Fork = fork_price(Pool, Threads),
           Paid = least(Elapsed - Worked, MOST_FORK);
  bool IsUsual = Pool->Threads == Threads && !is_asleep(Pool, Start);
  if (IsUsual)
    note_price(Pool, Threads, Paid);
  else if (is_asleep(Pool, Start))
    Pool->Wake = follow(wake_price(Pool), Paid - least(Fork, Paid / 2), 0);

  uint64_t Cycles = cycles_of(&Call->Work), Summed = scale_of(Call, Sum);
  struct Experience *Known = &Past->BySize[size_class(Cycles)];
  uint64_t Scale = PEEK(Known->Scale), Trust = PEEK(Known->Trust);
  uint32_t Surprises = PEEK(Known->Surprises);
  // Threads that wait for each other, or for data, make their sum too large. So
  // a short call is worth timing alone, and that timing then stands for a
  // while.
  bool IsShort = Sum < 24 * team_price(&Call->Work, Fork);
  if (Trust && IsShort) {
    uint64_t Priced = call_price(Pool, Call, scaled(Cycles, Scale), Cores),
             Extra = PEEK(Known->Extra);
    uint64_t Over = least(most(Elapsed, Priced) - Priced,
                          least(2 * Extra + Fork, MOST_FORK));
    POKE(Known->Trust, Trust - 1);
    POKE(Known->Extra,
         IsUsual && !Pool->IsUnsettled ? (3 * Extra + Over) / 4 : Extra);
    POKE(Known->Surprises, 0);
    set_scale(
        Past, size_class(Cycles),
        least(Scale, Summed * 2 > Scale ? follow(Scale, Summed, 0) : Summed));
    return;
  }
  set_scale(Past, size_class(Cycles),
            Scale && Summed * 2 > Scale ? follow(Scale, Summed, Surprises)
                                        : Summed);
  POKE(Known->Surprises, Scale ? count_surprise(Scale, Summed, Surprises) : 0);
  // A trial may take as long as Sum, so earlier calls must have paid for it.
  bool IsAffordable = Sum <= most(2, PEEK(Known->Forks) / 8) * Elapsed;
  if (IsShort && IsAffordable && (!Call->IsGuess || Call->IsPolled || Scale))
    POKE(Known->Trials, 3);
}

#endif
