//===- Features.h - Static features of a canonical kernel -----------------===//
//
// Features.def defines each name.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_FEATURES_FEATURES_H
#define PYDEVMAP_IR_FEATURES_FEATURES_H

#include "ir/analysis/Analyses.h"
#include "ir/features/FeatureList.h"

namespace pydevmap {

/// Counts of operations, loops and arguments, and the papers' features.
FeatureMap computeFeatures(const Analyses &A,
                           llvm::ArrayRef<Space> ArgumentSpaces);

/// Memory accesses by address space and by pattern. For an OpenCL kernel,
/// Features must already hold its dimensions.
void addMemoryFeatures(const Analyses &A, FeatureValues &Features);

/// Cache traffic and the extent of the data. Moved has the distinct bytes per
/// item of each access, and Neighbours a sample for each axis after the first.
void addTrafficFeatures(const Analyses &A, llvm::ArrayRef<double> Moved,
                        llvm::ArrayRef<Sample> Neighbours,
                        FeatureValues &Features);

} // namespace pydevmap

#endif
