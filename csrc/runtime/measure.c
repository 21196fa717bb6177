//===- measure.c - Time OpenMP regions, on 64-bit Linux -------------------===//
//
// Each region keeps its sums in a mapped file, which works across fork, dlclose
// and _exit with no handler.
//
//===----------------------------------------------------------------------===//

#include "mapping.h"
#include "runtime.h"
#include "tallies.h"

enum { ReadOnly = 0, ReadWrite = 2, Create = 0100, OwnerOnly = 0600 };
enum { MonotonicClock = 1 };

int32_t open(const char *Path, int32_t Flags, ...);
int32_t openat(int32_t Folder, const char *Name, int32_t Flags, ...);
int32_t close(int32_t File);
int64_t pwrite(int32_t File, const void *Data, uint64_t Size, int64_t Offset);
int32_t clock_gettime(int32_t Clock, int64_t SecondsAndNanoseconds[2]);

#define NOT_MAPPED ((struct Tallies *)-1)

static int64_t now(void) {
  int64_t Time[2];
  clock_gettime(MonotonicClock, Time);
  return Time[0] * 1000000000 + Time[1];
}

static uint64_t add(uint64_t *Sum, uint64_t Term) {
  return __atomic_fetch_add(Sum, Term, __ATOMIC_RELAXED);
}

COLD static struct Tallies *map_tallies(const struct MeasuredRegion *Region) {
  const char *Path = secure_getenv(PYDEVMAP_FOLDER_VARIABLE);
  if (!Path)
    return NOT_MAPPED;
  // After a failure, the calls that follow fail too.
  int32_t Folder = open(Path, ReadOnly);
  int32_t File =
      openat(Folder, Region->FileName, ReadWrite | Create, OwnerOnly);
  struct Tallies *Mapped = NOT_MAPPED;
  if (pwrite(File, Region->Description, Region->DescriptionLength,
             sizeof *Mapped) == Region->DescriptionLength)
    Mapped = mmap(0, sizeof *Mapped, Readable | Writable, Shared, File, 0);
  close(File);
  close(Folder);
  return Mapped;
}

static int32_t start_tally(struct Tallies *Mapped, struct MeasuredCall *Call,
                           bool IsFirst, uint64_t Size) {
  uint64_t Bucket = bucketOf(Size);
  Call->Sums = (IsFirst ? Mapped->First : Mapped->Warm) + Bucket;
  uint64_t Largest = __atomic_load_n(&Call->Sums->largest, __ATOMIC_RELAXED);
  if (Size > Largest)
    __atomic_store_n(&Call->Sums->largest, Size, __ATOMIC_RELAXED);
  Call->Start = now();
  return Mapped->Counts[Bucket];
}

/// Returns this call's entry of Tallies::Counts, or 0.
__attribute__((noinline)) int32_t measure_start(struct MeasuredRegion *Region,
                                                struct MeasuredCall *Call,
                                                uint64_t Size) {
  Call->Sums = 0;
  // A nested region's time belongs to the one around it.
  if (omp_get_level())
    return 0;
  struct Tallies *Mapped = __atomic_load_n(&Region->Mapped, __ATOMIC_ACQUIRE);
  bool IsFirst = !Mapped;
  if (IsFirst) {
    int32_t Errno = *__errno_location();
    Mapped = map_tallies(Region);
    *__errno_location() = Errno;
    __atomic_store_n(&Region->Mapped, Mapped, __ATOMIC_RELEASE);
  }
  if (Mapped == NOT_MAPPED)
    return 0;
  // A serial copy does not report its team.
  __atomic_store_n(&Region->Team, 1, __ATOMIC_RELAXED);
  return start_tally(Mapped, Call, IsFirst, Size);
}

/// Being SHARED, it gets no answer from a replay.
SHARED int32_t real_threads(void) { return omp_get_num_threads(); }

/// Called by each member of the team, with its id.
void measure_team(struct MeasuredRegion *Region, const int32_t *Thread) {
  if (!*Thread)
    __atomic_store_n(&Region->Team, real_threads(), __ATOMIC_RELAXED);
}

static void tally(struct MeasuredCall *Call, uint64_t Iterations,
                  uint64_t Demand, uint64_t Transfer, uint64_t Team) {
  struct Tally *Sums = Call->Sums;
  if (!Sums)
    return;
  add(&Sums->nanoseconds, now() - Call->Start);
  if (add(&Sums->calls, 1) % CallsASample == 0) {
    add(&Sums->iterations, Iterations);
    add(&Sums->demand, Demand);
    add(&Sums->transfer, Transfer);
    add(&Sums->team, Team);
  }
}

__attribute__((noinline)) void measure_stop(struct MeasuredRegion *Region,
                                            struct MeasuredCall *Call,
                                            uint64_t Iterations,
                                            uint64_t Demand) {
  tally(Call, Iterations, Demand, 0,
        __atomic_load_n(&Region->Team, __ATOMIC_RELAXED));
}

/// Starts to time a launch, as one that must stay on the device.
void measure_launch(struct MeasuredRegion *Region, struct MeasuredCall *Call) {
  Call->Iterations = Call->Demand = Call->Transfer = Call->OnHost = 0;
  Call->IsFirst = !__atomic_load_n(&Region->Mapped, __ATOMIC_ACQUIRE);
  measure_start(Region, Call, 0);
}

/// Starts again, for a launch that is free to move. True sends it to the host.
bool measure_choose(struct MeasuredRegion *Region, struct MeasuredCall *Call,
                    uint64_t Size, uint64_t Iterations, uint64_t Demand,
                    uint64_t Transfer) {
  Call->Iterations = Iterations;
  Call->Demand = Demand;
  Call->Transfer = Transfer;
  return Call->Sums && start_tally(Region->Mapped, Call, Call->IsFirst, Size);
}

void measure_on_host(struct MeasuredCall *Call) { Call->OnHost = 1; }

void measure_return(struct MeasuredCall *Call) {
  tally(Call, Call->Iterations, Call->Demand, Call->Transfer, Call->OnHost);
}
