//===- Work.h - What is known at the fork of a region's work --------------===//

#ifndef PYDEVMAP_OPENMP_WORK_WORK_H
#define PYDEVMAP_OPENMP_WORK_WORK_H

#include "ir/Kernel.h"
#include "openmp/work/Shares.h"
#include "openmp/work/Terms.h"

namespace pydevmap {

/// Its values are known at the fork: see ForkValues.h. Any may be null.
struct RegionWork : WorkTerms {
  /// A condition without which the terms leave out calls that run.
  llvm::Value *OnlyIf = nullptr;
  /// Why the terms are missing, or rest on a guessed bound.
  std::optional<Refusal> Unknown;
  LoopShares Shares = {};
};

/// Afterwards Body serves only for costs.
RegionWork findWork(RegionBody &Body, const Kernel &K, Flattener &Copier,
                    EarlyReads Allowed);

} // namespace pydevmap

#endif
