//===- Worksharing.h - An OpenMP region as one thread would run it --------===//
//
// Loop bounds escape into the runtime, which hides trip counts. Here the
// runtime's answers are replaced by those that a team of one would get.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_REGIONS_WORKSHARING_H
#define PYDEVMAP_OPENMP_REGIONS_WORKSHARING_H

#include "ir/Markers.h"
#include "openmp/calls/RuntimeCalls.h"

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace pydevmap {

void lowerWorksharing(llvm::Function &Region);

/// The same for the safety check, on a function that still has its stack slots.
/// Each loop over chunks goes, and a call to "pydevmap.last" says whether the
/// thread ran a loop's last iteration.
void lowerWorksharingExactly(llvm::Function &F);

} // namespace pydevmap

#endif
