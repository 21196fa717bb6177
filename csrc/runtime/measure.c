//===- measure.c - Time OpenMP regions, on 64-bit Linux -------------------===//
//
// Each region keeps its sums in a mapped file, which works across fork, dlclose
// and _exit with no handler.
//
//===----------------------------------------------------------------------===//

#include "runtime.h"
#include "tallies.h"

enum { ReadOnly = 0, ReadWrite = 2, Create = 0100, OwnerOnly = 0600 };
enum { Readable = 1, Writable = 2, Shared = 1, MonotonicClock = 1 };

char *secure_getenv(const char *Name);
int32_t open(const char *Path, int32_t Flags, ...);
int32_t openat(int32_t Folder, const char *Name, int32_t Flags, ...);
int32_t close(int32_t File);
int64_t pwrite(int32_t File, const void *Data, uint64_t Size, int64_t Offset);
void *mmap(void *At, uint64_t Size, int32_t Protection, int32_t Flags,
           int32_t File, int64_t Offset);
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

/// Returns the time, negated for the first call; or 0 if the call is not timed.
__attribute__((noinline)) int64_t measure_start(struct MeasuredRegion *Region) {
  // A nested region's time belongs to the one around it.
  if (omp_get_level())
    return 0;
  struct Tallies *Mapped = __atomic_load_n(&Region->Mapped, __ATOMIC_ACQUIRE);
  bool IsFirst = !Mapped;
  if (IsFirst) {
    Mapped = map_tallies(Region);
    __atomic_store_n(&Region->Mapped, Mapped, __ATOMIC_RELEASE);
  }
  if (Mapped == NOT_MAPPED)
    return 0;
  return IsFirst ? -now() : now();
}

__attribute__((noinline)) void measure_stop(struct MeasuredRegion *Region,
                                            int64_t Start, uint64_t Trips) {
  if (!Start)
    return;
  uint64_t Elapsed = now() - (Start < 0 ? -Start : Start);
  struct Tallies *Mapped = __atomic_load_n(&Region->Mapped, __ATOMIC_ACQUIRE);
  struct Tally *T =
      (Start < 0 ? Mapped->First : Mapped->Warm) + bucketOf(Trips);
  add(&T->nanoseconds, Elapsed);
  if (add(&T->calls, 1) % CallsASample == 0) {
    add(&T->iterations, Trips);
    add(&T->threads, omp_get_max_threads());
  }
}
