//===- Work.h - What is known at the fork of a region's work --------------===//

#ifndef PYDEVMAP_OPENMP_WORK_H
#define PYDEVMAP_OPENMP_WORK_H

#include "dialects/openmp/ForkValues.h"
#include "dialects/openmp/RegionFacts.h"

namespace pydevmap {

/// Fills in the sizes of Facts. Afterwards Body serves only for costs.
void findWork(RegionBody &Body, const Kernel &K, Flattener &Copier,
              EarlyReads Allowed, RegionFacts &Facts);

} // namespace pydevmap

#endif
