//===- team.c - Lower the size of the next team ---------------------------===//

#include "runtime.h"

int32_t __kmpc_global_thread_num(void *Location);
void __kmpc_push_num_threads(void *Location, int32_t Thread, int32_t Count);

/// A count of 0 keeps the team, and no count raises it.
void limit_threads(void *Location, int32_t Count) {
  if (Count && is_on() && Count < omp_get_max_threads())
    __kmpc_push_num_threads(Location, __kmpc_global_thread_num(Location),
                            Count);
}
