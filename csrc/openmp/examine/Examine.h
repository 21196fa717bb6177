//===- Examine.h - Find the ways in which a region may run ----------------===//
//
// Summary.h gives the argument for a replay, and PlainLoop.h that for a smaller
// team.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_EXAMINE_EXAMINE_H
#define PYDEVMAP_OPENMP_EXAMINE_EXAMINE_H

#include "ir/Dialect.h"

namespace pydevmap {

/// Gives each region its RegionFacts. With ForDevice, the region is part of a
/// target construct, which can only be resized and has no errno.
std::unique_ptr<Examiner> regionExaminer(const llvm::Module &M,
                                         const Dialect &Language,
                                         const SafetyOptions &Options,
                                         bool ForDevice = false);

} // namespace pydevmap

#endif
