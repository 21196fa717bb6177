//===- team.c - Lower the size of the next team ---------------------------===//

#include "runtime.h"

int32_t __kmpc_global_thread_num(void *Location);
void __kmpc_push_num_threads(void *Location, int32_t Thread, int32_t Count);
void __kmpc_serialized_parallel(void *Location, int32_t Thread);
void __kmpc_end_serialized_parallel(void *Location, int32_t Thread);
int32_t omp_get_active_level(void);
int32_t omp_get_max_active_levels(void);
void omp_set_max_active_levels(int32_t Levels);

/// Clause is the value of the region's num_threads, or 0.
static int32_t own_team(int32_t Clause) {
  return Clause > 0 ? Clause : omp_get_max_threads();
}

bool is_outermost(void) { return omp_get_level() == 0; }

int32_t thread_number(void *Location) {
  return __kmpc_global_thread_num(Location);
}

/// A count of 0 keeps the team, and no count raises it.
void limit_threads(void *Location, int32_t Count, int32_t Clause) {
  if (Count && is_on() && Count < own_team(Clause))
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
