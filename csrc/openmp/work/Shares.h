//===- Shares.h - How a region's one loop shares out its work -------------===//

#ifndef PYDEVMAP_OPENMP_WORK_SHARES_H
#define PYDEVMAP_OPENMP_WORK_SHARES_H

#include "openmp/regions/RegionBody.h"

namespace pydevmap {

struct LoopShares {
  /// Whether the region is one loop with a static or dynamic schedule, whose
  /// members cannot tell in which order they run.
  bool CanBeCut = false;
  bool IsDynamic = false;
  /// Whether its threads get one block each, and an inner loop's length follows
  /// its counter, as in a triangle.
  bool IsUnequal = false;
  /// Whether data may end or skip an inner loop.
  bool RestsOnData = false;
};

LoopShares findShares(const RegionBody &Body);

} // namespace pydevmap

#endif
