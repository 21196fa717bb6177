//===- schedules.h - libomp's numbers for a loop's schedule ---------------===//

#ifndef PYDEVMAP_IR_SCHEDULES_H
#define PYDEVMAP_IR_SCHEDULES_H

#include <stdbool.h>
#include <stdint.h>

enum Schedule {
  StaticChunks = 33,
  StaticBlocks,
  Dynamic,
  Guided,
  AtRuntime,
  Automatic
};

/// An ordered loop has its schedule's number plus this.
enum { OrderedOffset = 32 };
/// Leaves out the monotonic and nonmonotonic bits.
enum { ScheduleMask = (1 << 29) - 1 };

static inline bool is_ordered(int32_t Number) {
  return (Number & ScheduleMask) >= StaticChunks + OrderedOffset;
}

static inline int32_t base_schedule(int32_t Number) {
  return (Number & ScheduleMask) - (is_ordered(Number) ? OrderedOffset : 0);
}

#endif
