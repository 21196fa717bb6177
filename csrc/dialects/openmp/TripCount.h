//===- TripCount.h - A region's iterations, computed at its fork ----------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_TRIPCOUNT_H
#define PYDEVMAP_DIALECTS_OPENMP_TRIPCOUNT_H

#include "ir/KernelReader.h"

namespace pydevmap {

/// Whether the trip count follows from values that are safe to read at a fork.
bool isTripCountKnownAtFork(const Kernel &Region, const KernelReader &Reader);

/// Computes the trip count as an i64 just before Fork, in the user's module.
/// Returns null, and adds nothing, where it is not known there.
llvm::Value *emitTripCount(const Kernel &Region, const KernelReader &Reader,
                           llvm::CallBase &Fork);

} // namespace pydevmap

#endif
