//===- offload.c - Whether a target construct runs on the host ------------===//
//
// Offloading needs a 64-bit host, so this may read libomptarget's arrays.
//
//===----------------------------------------------------------------------===//

#include "machine/gpu/launch_time.h"
#include "map_types.h"
#include "runtime.h"

/// The start of libomptarget's KernelArgsTy.
struct KernelArguments {
  uint32_t Version, Count;
  char **Bases, **Starts;
  int64_t *Sizes, *Types;
};

int32_t strncasecmp(const char *First, const char *Second, uint64_t Length);
int32_t omp_get_default_device(void);
int32_t omp_get_max_teams(void);
int32_t omp_get_teams_thread_limit(void);
int32_t omp_get_num_devices(void);
int32_t omp_get_num_procs(void);
int32_t omp_get_thread_limit(void);
void omp_set_max_active_levels(int32_t Levels);
void omp_set_num_threads(int32_t Threads);
int32_t omp_target_is_present(const void *Address, int32_t Device);
void __kmpc_push_num_teams(void *Location, int32_t Thread, int32_t Teams,
                           int32_t Threads);
typedef void Mapping(void *Location, int64_t Device, int32_t Count,
                     char **Bases, char **Starts, int64_t *Sizes,
                     int64_t *Types, void *Names, void *Mappers);
Mapping __tgt_target_data_begin_mapper, __tgt_target_data_end_mapper;

int32_t save_errno(void) { return *__errno_location(); }
void restore_errno(int32_t Saved) { *__errno_location() = Saved; }

/// The devices to which offloading is optional, plus one; 0 until it is known.
static int32_t OptionalDevices;

COLD static int32_t count_devices(void) {
  const char *Policy = getenv("OMP_TARGET_OFFLOAD");
  while (Policy && (*Policy == ' ' || *Policy == '\t'))
    ++Policy;
  // libomp takes any start of the word.
  bool IsMandatory = Policy && !strncasecmp(Policy, "m", 1);
  int32_t Count = 1 + (IsMandatory ? 0 : omp_get_num_devices());
  __atomic_store_n(&OptionalDevices, Count, __ATOMIC_RELAXED);
  return Count;
}

/// Whether the item has memory of its own on the device.
static bool is_allocated(int64_t Type) {
  return !(Type & (MapLiteral | MapAttach)) &&
         (!(Type >> MapMemberShift) || Type & MapPointee);
}

/// False where the host's data may be stale, where two items would share one
/// copy, or where teams may not start.
__attribute__((noinline)) bool
may_leave_device(const struct KernelArguments *Launch) {
  int32_t Devices = __atomic_load_n(&OptionalDevices, __ATOMIC_RELAXED);
  Devices = (Devices ? Devices : count_devices()) - 1;
  int32_t Device = omp_get_default_device();
  if (!is_on() || Device < 0 || Device >= Devices || omp_get_level())
    return false;
  for (uint32_t N = 0; N < Launch->Count; ++N) {
    int64_t Type = Launch->Types[N];
    if (Type & (MapPointee | MapAttach) &&
        omp_target_is_present(Launch->Bases[N], Device))
      return false;
    if (!is_allocated(Type))
      continue;
    const char *Start = Launch->Starts[N], *End = Start + Launch->Sizes[N];
    if (End <= Start || omp_target_is_present(Start, Device))
      return false;
    for (uint32_t Other = 0; Other < N; ++Other)
      if (is_allocated(Launch->Types[Other]) && Launch->Starts[Other] < End &&
          Start < Launch->Starts[Other] + Launch->Sizes[Other])
        return false;
  }
  return true;
}

/// An array that no clause names may be present in part, and OpenMP has no
/// query for that. Mapping it copies nothing, and then its first byte is
/// present only if no part was before.
__attribute__((noinline)) bool
is_wholly_absent(void *Location, const struct KernelArguments *Launch,
                 int32_t Item) {
  int32_t Device = omp_get_default_device();
  char *Start = Launch->Starts[Item];
  int64_t Size = Launch->Sizes[Item], Type = MapImplicit;
  __tgt_target_data_begin_mapper(Location, Device, 1, &Start, &Start, &Size,
                                 &Type, 0, 0);
  bool IsNew = omp_target_is_present(Start, Device);
  __tgt_target_data_end_mapper(Location, Device, 1, &Start, &Start, &Size,
                               &Type, 0, 0);
  return IsNew;
}

uint64_t bytes_to_copy(const struct KernelArguments *Launch) {
  uint64_t Bytes = 0;
  for (uint32_t N = 0; N < Launch->Count; ++N) {
    int64_t Type = Launch->Types[N] & MapLiteral ? 0 : Launch->Types[N];
    Bytes += Launch->Sizes[N] * (!!(Type & MapTo) + !!(Type & MapFrom));
  }
  return Bytes;
}

/// The host's predicted time in hundredths of the device's, rounded up.
__attribute__((noinline)) uint64_t host_percent(const pydevmap_rates *Rates,
                                                uint64_t Items, uint64_t Work,
                                                uint64_t Bytes) {
  // Keeps the call between the saving and the restoring of the flags.
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  double Percent = 100 *
                   pydevmap_host_seconds(Rates, Items, Work, Bytes, Bytes) /
                   pydevmap_device_seconds(Rates, Items, Work, Bytes, Bytes);
  return Percent < 1e9 ? (int64_t)Percent + 1 : 1000000000;
}

static int32_t at_most(int32_t Count, int32_t Limit) {
  return Limit > 0 && Limit < Count ? Limit : Count;
}

/// The host's threads, or as many as a clause allows.
int32_t host_threads(int32_t Clause) {
  int32_t All = at_most(omp_get_max_threads(), omp_get_num_procs());
  return at_most(at_most(All, omp_get_thread_limit()), Clause);
}

/// Gives the host's threads to one team, or a team to each. Teams and Threads
/// are the clauses, or 0. They stay as limits, since a program may count on a
/// team of one.
static void spread(int32_t *Teams, int32_t *Threads) {
  *Teams = at_most(host_threads(*Teams), omp_get_max_teams());
  *Threads = at_most(host_threads(*Threads), omp_get_teams_thread_limit());
  *(*Threads < *Teams ? Threads : Teams) = 1;
}

/// The calling thread's number, and the settings that it gets back.
struct HostTeams {
  int32_t Thread, MaxThreads, MaxLevels;
};

/// True if the teams are the members of a region that the caller now forks.
bool begin_host_teams(struct HostTeams *Saved, void *Location, int32_t Teams,
                      int32_t Threads) {
  spread(&Teams, &Threads);
  *Saved =
      (struct HostTeams){__kmpc_global_thread_num(Location),
                         omp_get_max_threads(), omp_get_max_active_levels()};
  // This makes the regions inside a team of one thread serial.
  int32_t Levels = Teams > 1 || Threads > 1;
  if (Levels < Saved->MaxLevels)
    omp_set_max_active_levels(Levels);
  if (Teams > 1)
    __kmpc_push_num_threads(Location, Saved->Thread, Teams);
  else if (Threads > 1 && Threads < Saved->MaxThreads)
    omp_set_num_threads(Threads);
  return Teams > 1;
}

void end_host_teams(const struct HostTeams *Saved) {
  omp_set_max_active_levels(Saved->MaxLevels);
  if (omp_get_max_threads() != Saved->MaxThreads)
    omp_set_num_threads(Saved->MaxThreads);
}

/// For a construct that needs a real league.
void push_host_teams(void *Location, int32_t Teams, int32_t Threads) {
  spread(&Teams, &Threads);
  __kmpc_push_num_teams(Location, __kmpc_global_thread_num(Location), Teams,
                        Threads);
}
