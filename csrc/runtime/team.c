//===- team.c - Lower the size of the next team ---------------------------===//

#include "markers.h"
#include "runtime.h"

void omp_set_max_active_levels(int32_t Levels);

MARKER MARKER_READS_FLAGS;
MARKER MARKER_NEEDS_THREADS;
MARKER MARKER_STARTS_THREADS;
MARKER MARKER_HAS_THREAD_DATA;

static bool may_release_workers(void) {
  return !(&MARKER_STARTS_THREADS && &MARKER_HAS_THREAD_DATA);
}

/// A serial copy raises the floating-point flags of all iterations on the
/// calling thread, where the team would have raised only its first member's.
bool may_resize(bool UsesFloats, uint32_t Threads) {
  return !&MARKER_NEEDS_THREADS && !(UsesFloats && &MARKER_READS_FLAGS) &&
         (Threads == 1 || may_release_workers());
}

int32_t thread_number(void *Location) {
  return __kmpc_global_thread_num(Location);
}

/// The num_threads clause of a team that is forced down to Count.
int32_t lowered_clause(uint32_t Count, int32_t Clause) {
  return Count < (uint32_t)own_team(Clause) ? (int32_t)Count : Clause;
}

/// No count raises the team.
void limit_threads(void *Location, uint32_t Count, int32_t Clause) {
  if (Count != NO_LIMIT && Count < (uint32_t)own_team(Clause))
    __kmpc_push_num_threads(Location, __kmpc_global_thread_num(Location),
                            Count);
}

/// Starts a team of one. It uses up a level of nesting if the program's own
/// team would have, so that no region inside it wakes. Returns what leave_alone
/// needs.
int32_t enter_alone(void *Location, int32_t Clause) {
  int32_t Levels = omp_get_max_active_levels();
  bool UsesLevel = own_team(Clause) > 1 && omp_get_active_level() < Levels;
  __kmpc_serialized_parallel(Location, __kmpc_global_thread_num(Location));
  if (UsesLevel)
    omp_set_max_active_levels(Levels - 1);
  return Levels;
}

void leave_alone(void *Location, int32_t Levels) {
  omp_set_max_active_levels(Levels);
  __kmpc_end_serialized_parallel(Location, __kmpc_global_thread_num(Location));
}
