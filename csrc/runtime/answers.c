//===- answers.c - The OpenMP runtime, as a replayed member sees it -------===//
//
// The compiler turns each call of NAME into one of replayed_NAME, if
// csrc/openmp/calls/Calls.cpp says that its answer depends on the team. These
// give what libomp would have given the member.
//
//===----------------------------------------------------------------------===//

#include "ir/schedules.h"
#include "replay.h"

/// Null also inside a real region that a member has started, as an exit handler
/// may.
static struct Member *member(void) {
  struct Member *Self = Current;
  return Self && omp_get_level() == Self->Carrier->HasPeers ? Self : 0;
}

static struct Team *team_of(struct Member *Self) { return Self->Carrier->Team; }

/// Answer may use Self, the member.
#define ANSWER(Type, Name, Parameters, Arguments, Answer)                      \
  Type Name Parameters;                                                        \
  SHARED Type replayed_##Name Parameters {                                     \
    struct Member *Self = member();                                            \
    return Self ? (Type)(Answer) : Name Arguments;                             \
  }
#define QUERY(Name, Answer) ANSWER(int32_t, Name, (void), (), Answer)
#define CONSTRUCT(Type, Name, Answer)                                          \
  ANSWER(Type, Name, (void *At, int32_t Thread), (At, Thread), Answer)

QUERY(omp_get_thread_num, Self->Id)
QUERY(omp_get_num_threads, team_of(Self)->Size)
QUERY(omp_in_parallel, team_of(Self)->Size > 1)
QUERY(omp_get_level, 1)
QUERY(omp_get_active_level, team_of(Self)->Size > 1)
ANSWER(int32_t, omp_get_ancestor_thread_num, (int32_t Level), (Level),
       Level == 1 ? Self->Id : -(Level != 0))
ANSWER(int32_t, omp_get_team_size, (int32_t Level), (Level),
       Level == 1 ? team_of(Self)->Size : (Level ? -1 : 1))

/// Moves the team's count of claims from *Seen to To, or else updates *Seen.
static bool claim(struct Member *Self, uint64_t *Seen, uint64_t To) {
  uint64_t *Claimed = &team_of(Self)->Claimed;
  if (Self->Carrier->HasPeers)
    return __atomic_compare_exchange_n(Claimed, Seen, To, false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  bool IsFree = *Claimed == *Seen;
  *(IsFree ? Claimed : Seen) = IsFree ? To : *Claimed;
  return IsFree;
}

static bool claim_single(struct Member *Self) {
  uint64_t Seen = Self->Claims++;
  return claim(Self, &Seen, Self->Claims);
}

static void end_turn(struct Member *Self) {
  __atomic_store_n(&team_of(Self)->Turn, Self->Turn + 1, __ATOMIC_RELEASE);
}

typedef void Combiner(void *Into, void *From);

static void broadcast(struct Member *Self, void *Data, Combiner *Copy,
                      bool IsSource) {
  if (IsSource)
    team_of(Self)->Broadcast = Data;
  pass_barrier(Self);
  if (!IsSource)
    Copy(Data, team_of(Self)->Broadcast);
  pass_barrier(Self);
}

CONSTRUCT(void, __kmpc_barrier, pass_barrier(Self))
CONSTRUCT(int32_t, __kmpc_single, claim_single(Self))
CONSTRUCT(int32_t, __kmpc_master, !Self->Id)
ANSWER(int32_t, __kmpc_masked, (void *At, int32_t Thread, int32_t Filter),
       (At, Thread, Filter), Self->Id == Filter)
CONSTRUCT(void, __kmpc_end_single, 0)
CONSTRUCT(void, __kmpc_end_master, 0)
CONSTRUCT(void, __kmpc_end_masked, 0)
CONSTRUCT(void, __kmpc_for_static_fini, 0)
// A member may have moved to another thread since it asked for its number.
#define LOCK_CALL(Name, Parameters, ...)                                       \
  void Name Parameters;                                                        \
  SHARED void replayed_##Name Parameters {                                     \
    struct Member *Self = member();                                            \
    Name(At, Self ? Self->Carrier->Thread : Thread, __VA_ARGS__);              \
  }
LOCK_CALL(__kmpc_critical, (void *At, int32_t Thread, void *Lock), Lock)
LOCK_CALL(__kmpc_critical_with_hint,
          (void *At, int32_t Thread, void *Lock, uint32_t Hint), Lock, Hint)
LOCK_CALL(__kmpc_end_critical, (void *At, int32_t Thread, void *Lock), Lock)

ANSWER(void, __kmpc_copyprivate,
       (void *At, int32_t Thread, uint64_t Size, void *Data, Combiner *Copy,
        int32_t IsSource),
       (At, Thread, Size, Data, Copy, IsSource),
       broadcast(Self, Data, Copy, IsSource))

//===--- Reductions -------------------------------------------------------===//

/// Above this size, libomp combines a team's shares in a fixed binary tree.
/// Up to it they come in any order, for which we take that of the ids.
enum { LargestFlatTeam = 4 };

/// Runs on the first member, and stands in for each parent in the tree.
static void combine_in_tree(struct Member *Self, Combiner *Combine) {
  struct Carrier *Carrier = Self->Carrier;
  int32_t Size = team_of(Self)->Size, Errno = *Carrier->Errno;
  uint64_t Flags = machine_get_flags();
  for (int32_t Way = 1; Way < Size; Way *= 2)
    for (int32_t Parent = 2 * Way; Parent + Way < Size; Parent += 2 * Way) {
      Self->Id = Parent;
      Combine(Self[Parent].Data, Self[Parent + Way].Data);
    }
  Self->Id = 0;
  *Carrier->Errno = Errno;
  if (machine_get_flags() != Flags)
    machine_set_flags(Flags);
  for (int32_t Way = 1; Way < Size; Way *= 2)
    Combine(Self->Data, Self[Way].Data);
}

/// Returns 1 to a member that must add its copies to the shared variables.
__attribute__((noinline)) static int32_t reduce(struct Member *Self, void *Data,
                                                Combiner *Combine) {
  int32_t Size = team_of(Self)->Size;
  bool IsTree = Size > LargestFlatTeam && Data && Combine;
  uint64_t FirstTurn = Self->Turns;
  Self->Turns += Size;
  Self->Data = IsTree ? Data : 0;
  // Unknown code may wait for a member that is here, so this one waits for
  // none.
  if (team_of(Self)->Shares ||
      (team_of(Self)->IsGuarded && Size <= LargestFlatTeam)) {
    wait_for_turn(Self, Self->Turn = __atomic_fetch_add(&team_of(Self)->Tickets,
                                                        1, __ATOMIC_RELAXED));
    return 1;
  }
  // Between threads, a barrier waits without spinning for long.
  if (IsTree || team_of(Self)->StartedShared)
    pass_barrier(Self);
  if (!IsTree) {
    wait_for_turn(Self, Self->Turn = FirstTurn + Self->Id);
    return 1;
  }
  if (Self->Id) {
    wait_for_turn(Self, Self->Turns);
    return 0;
  }
  combine_in_tree(Self, Combine);
  Self->Turn = Self->Turns - 1;
  return 1;
}

static void end_reduce(struct Member *Self, bool Waits) {
  end_turn(Self);
  // After a tree, the other members have waited for this turn already.
  if (Waits && !Self->Data)
    pass_barrier(Self);
}

#define REDUCTION(Start, End, Waits)                                           \
  ANSWER(int32_t, Start,                                                       \
         (void *At, int32_t Thread, int32_t Count, uint64_t Size, void *Data,  \
          Combiner *Combine, void *Lock),                                      \
         (At, Thread, Count, Size, Data, Combine, Lock),                       \
         reduce(Self, Data, Combine))                                          \
  ANSWER(void, End, (void *At, int32_t Thread, void *Lock),                    \
         (At, Thread, Lock), end_reduce(Self, Waits))

REDUCTION(__kmpc_reduce, __kmpc_end_reduce, true)
REDUCTION(__kmpc_reduce_nowait, __kmpc_end_reduce_nowait, false)

//===--- Loops ------------------------------------------------------------===//

void omp_get_schedule(uint32_t *Kind, int32_t *Chunk);

/// First and Last are inclusive, and Mask has the counter's bits.
static uint64_t trip_count(uint64_t First, uint64_t Last, int64_t Step,
                           uint64_t Mask) {
  uint64_t Way = (Step > 0 ? Last - First : First - Last) & Mask;
  return ((Step == 1 ? Way : Way / (Step > 0 ? Step : -Step)) + 1) & Mask;
}

/// A member's first chunk under a static schedule, in iterations from 0. It has
/// none if Length is 0.
struct Share {
  uint64_t First, Length, Stride;
  bool HasLast;
};

/// With no Chunk, the members get one block each.
static struct Share static_share(struct Member *Self, uint64_t Count,
                                 uint64_t Chunk) {
  uint64_t Id = Self->Id, Size = team_of(Self)->Size;
  if (!Chunk || !Count || Size == 1) {
    uint64_t Least = Count / Size, Extra = Count % Size;
    return (struct Share){Id * Least + least(Id, Extra), Least + (Id < Extra),
                          Count, Id + 1 == least(Count, Size)};
  }
  Chunk = least(Chunk, Count);
  uint64_t Chunks = (Count - 1) / Chunk + 1;
  return (struct Share){Id * Chunk, Id < Chunks ? Chunk : 0,
                        Chunk * least(Chunks, Size), Id == (Chunks - 1) % Size};
}

static uint64_t chunk_of(int32_t Schedule, int64_t Chunk) {
  return Schedule == StaticBlocks ? 0 : Chunk > 0 ? Chunk : 1;
}

static int32_t runtime_schedule(int64_t *Chunk) {
  enum { Static = 1, AsGuided = 3, AsAuto = 4, KindBits = 0xffff };
  uint32_t Kind;
  int32_t Size;
  omp_get_schedule(&Kind, &Size);
  Kind &= KindBits;
  *Chunk = Size;
  return Kind == Static ? (Size > 0 ? StaticChunks : StaticBlocks)
         : Kind == AsGuided || Kind == AsAuto ? Guided
                                              : Dynamic;
}

__attribute__((noinline)) static void
start_chunks(struct Member *Self, int32_t Schedule, uint64_t First,
             uint64_t Count, int64_t Step, int64_t Chunk) {
  struct ChunkedLoop *Loop = &Self->Loop;
  bool IsOrdered = is_ordered(Schedule);
  Schedule = base_schedule(Schedule);
  if (team_of(Self)->Shares)
    Schedule = StaticBlocks;
  if (Schedule == AtRuntime)
    Schedule = runtime_schedule(&Chunk);
  *Loop = (struct ChunkedLoop){.First = First,
                               .Step = Step,
                               .Count = Count,
                               .Chunk = chunk_of(Schedule, Chunk),
                               .FirstClaim = Self->Claims,
                               .FirstTurn = Self->Turns,
                               .IsGuided =
                                   Schedule == Guided || Schedule == Automatic,
                               .IsOrdered = IsOrdered};
  Self->Turns += IsOrdered ? Count : 0;
  if (Schedule != StaticBlocks && Schedule != StaticChunks) {
    Self->Claims += Count;
    return;
  }
  struct Share Own = static_share(Self, Count, Loop->Chunk);
  Loop->Next = Own.Length ? Own.First : Count;
  Loop->Chunk = Own.Length;
  Loop->Stride = Count ? Own.Stride : 1;
}

/// Returns the length of the member's next chunk, or 0 at the end of the loop.
/// Chunks are as long as libomp's, since vectorised code may depend on that.
__attribute__((noinline)) static uint64_t next_chunk(struct Member *Self,
                                                     uint64_t *First) {
  struct ChunkedLoop *Loop = &Self->Loop;
  uint64_t Length = 0;
  if (Loop->Stride) {
    *First = Loop->Next;
    Length = least(Loop->Chunk, Loop->Count - *First);
    Loop->Next += least(Loop->Stride, Loop->Count - *First);
  } else {
    uint64_t Size = team_of(Self)->Size,
             Seen = __atomic_load_n(&team_of(Self)->Claimed, __ATOMIC_RELAXED);
    do {
      *First = least(Seen - Loop->FirstClaim, Loop->Count);
      uint64_t Left = Loop->Count - *First;
      Length = !Loop->IsGuided ? 0 : Size == 1 ? Left : Left / (2 * Size);
      Length = least(Length > Loop->Chunk ? Length : Loop->Chunk, Left);
    } while (Length && !claim(Self, &Seen, Seen + Length));
  }
  Self->Turn = Loop->FirstTurn + *First;
  Loop->IsOrdered &= Length != 0;
  return Length;
}

static void enter_ordered(struct Member *Self) {
  if (Self->Loop.IsOrdered)
    wait_for_turn(Self, Self->Turn);
}

static void leave_ordered(struct Member *Self) {
  if (Self->Loop.IsOrdered)
    end_turn(Self);
}

/// An iteration that skipped its ordered block must still pass the turn on.
static void end_ordered_iteration(struct Member *Self) {
  if (__atomic_load_n(&team_of(Self)->Turn, __ATOMIC_RELAXED) <= Self->Turn) {
    enter_ordered(Self);
    leave_ordered(Self);
  }
  ++Self->Turn;
}

/// After a guard has stopped the team, unknown code may have begun the loop.
#define ORDERED(Name, Answer)                                                  \
  CONSTRUCT(void, Name,                                                        \
            team_of(Self)->WasStopped && !Self->Loop.IsOrdered                 \
                ? Name(At, Self->Carrier->Thread)                              \
                : Answer(Self))
ORDERED(__kmpc_ordered, enter_ordered)
ORDERED(__kmpc_end_ordered, leave_ordered)

/// The runtime has each of these for four types of counter.
#define LOOP_CALLS(Width, Counter, Signed, Mask)                               \
  static void share_##Width(struct Member *Self, int32_t Schedule,             \
                            int32_t *HasLast, Counter *First, Counter *Last,   \
                            Signed *Stride, Signed Step, Signed Chunk) {       \
    *HasLast = false;                                                          \
    *Stride = Step;                                                            \
    if (Step > 0 ? *Last < *First : *First < *Last)                            \
      return;                                                                  \
    struct Share Own =                                                         \
        static_share(Self, trip_count(*First, *Last, Step, Mask),              \
                     chunk_of(base_schedule(Schedule), Chunk));                \
    *HasLast = Own.HasLast;                                                    \
    *Stride = Own.Stride * Step;                                               \
    *First = Own.Length ? *First + Own.First * Step                            \
                        : (uint64_t)*Last + (Step > 0 ? 1 : -1);               \
    *Last = Own.Length ? *First + (Own.Length - 1) * Step : (uint64_t)*Last;   \
  }                                                                            \
  ANSWER(void, __kmpc_for_static_init_##Width,                                 \
         (void *At, int32_t Thread, int32_t Schedule, int32_t *HasLast,        \
          Counter *First, Counter *Last, Signed *Stride, Signed Step,          \
          Signed Chunk),                                                       \
         (At, Thread, Schedule, HasLast, First, Last, Stride, Step, Chunk),    \
         share_##Width(Self, Schedule, HasLast, First, Last, Stride, Step,     \
                       Chunk))                                                 \
  ANSWER(void, __kmpc_dispatch_init_##Width,                                   \
         (void *At, int32_t Thread, int32_t Schedule, Counter First,           \
          Counter Last, Signed Step, Signed Chunk),                            \
         (At, Thread, Schedule, First, Last, Step, Chunk),                     \
         start_chunks(Self, Schedule, First,                                   \
                      (Step > 0 ? Last < First : First < Last)                 \
                          ? 0                                                  \
                          : trip_count(First, Last, Step, Mask),               \
                      Step, Chunk))                                            \
  static bool chunk_##Width(struct Member *Self, int32_t *HasLast,             \
                            Counter *First, Counter *Last, Signed *Stride) {   \
    struct ChunkedLoop *Loop = &Self->Loop;                                    \
    uint64_t Start, Length = next_chunk(Self, &Start);                         \
    if (!Length)                                                               \
      return false;                                                            \
    *HasLast = Start + Length == Loop->Count;                                  \
    *First = Loop->First + Start * Loop->Step;                                 \
    *Last = Loop->First + (Start + Length - 1) * Loop->Step;                   \
    *Stride = Loop->Step;                                                      \
    return true;                                                               \
  }                                                                            \
  ANSWER(int32_t, __kmpc_dispatch_next_##Width,                                \
         (void *At, int32_t Thread, int32_t *HasLast, Counter *First,          \
          Counter *Last, Signed *Stride),                                      \
         (At, Thread, HasLast, First, Last, Stride),                           \
         chunk_##Width(Self, HasLast, First, Last, Stride))                    \
  CONSTRUCT(void, __kmpc_dispatch_fini_##Width, end_ordered_iteration(Self))

LOOP_CALLS(4, int32_t, int32_t, UINT32_MAX)
LOOP_CALLS(4u, uint32_t, int32_t, UINT32_MAX)
LOOP_CALLS(8, int64_t, int64_t, UINT64_MAX)
LOOP_CALLS(8u, uint64_t, int64_t, UINT64_MAX)
