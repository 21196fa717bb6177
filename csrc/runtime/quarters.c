//===- quarters.c - The memory of replayed teams, kept between calls ------===//

#include "mapping.h"
#include "replay.h"

uint64_t kmp_get_stacksize_s(void);
/// A multiple of any page size. It is the size of each stack's guard.
enum { Granule = 64 << 10 };
/// For that many threads that replay at once.
enum { SpareSlots = 64 };
static struct Quarters *Spares[SpareSlots];

static uint64_t in_granules(uint64_t Bytes) {
  return (Bytes + Granule - 1) / Granule * Granule;
}

static struct Quarters *take_spare(int32_t Slot) {
  return __atomic_load_n(&Spares[Slot], __ATOMIC_RELAXED)
             ? __atomic_exchange_n(&Spares[Slot], 0, __ATOMIC_ACQUIRE)
             : 0;
}

/// Runs when the program ends, or its library is unloaded.
static void unmap_spares(void *Unused) {
  (void)Unused;
  for (int32_t Slot = 0; Slot < SpareSlots; ++Slot) {
    struct Quarters *Spare = take_spare(Slot);
    if (Spare)
      munmap(Spare, Spare->Bytes);
  }
}

/// Only the pages that members touch take up memory. Null if there is no room.
COLD static struct Quarters *map_quarters(int32_t Size) {
  static bool HasHandler;
  if (&__dso_handle &&
      !__atomic_exchange_n(&HasHandler, true, __ATOMIC_RELAXED))
    __cxa_atexit(unmap_spares, 0, &__dso_handle);
  uint64_t Head =
      in_granules(sizeof(struct Quarters) + Size * sizeof(struct Member));
  // One granule more for the guard, and one for our own frames.
  uint64_t StackBytes = in_granules(kmp_get_stacksize_s()) + 2 * Granule;
  uint64_t Bytes = Head + Size * StackBytes;
  struct Quarters *New =
      mmap(0, Bytes, Readable | Writable,
           Private | Anonymous | Unreserved | ForStack, -1, 0);
  if (New == (void *)-1)
    return 0;
  *New = (struct Quarters){Bytes, StackBytes, (char *)New + Head, Size};
  for (int32_t N = 0; N < Size; ++N)
    if (mprotect(New->Stacks + N * StackBytes, Granule, NoAccess)) {
      munmap(New, Bytes);
      return 0;
    }
  return New;
}

static struct Quarters *take_quarters(int32_t Size) {
  for (int32_t Slot = 0; Slot < SpareSlots; ++Slot) {
    struct Quarters *Spare = take_spare(Slot);
    if (Spare && Spare->Capacity >= Size)
      return Spare;
    if (Spare)
      munmap(Spare, Spare->Bytes);
  }
  return map_quarters(Size);
}

static void give_back_quarters(struct Quarters *Used) {
  for (int32_t Slot = 0; Slot < SpareSlots; ++Slot) {
    struct Quarters *Empty = 0;
    if (__atomic_compare_exchange_n(&Spares[Slot], &Empty, Used, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
      return;
  }
  munmap(Used, Used->Bytes);
}
