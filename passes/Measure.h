//===- Measure.h - Time OpenMP regions, for -fdevmap=measure --------------===//

#ifndef PYDEVMAP_PASSES_MEASURE_H
#define PYDEVMAP_PASSES_MEASURE_H

#include "ir/KernelReader.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace pydevmap {

/// Times each fork of the regions among Kernels, which were read in full.
/// Fails, changing nothing, on a target that the timing code does not run on.
llvm::Error instrumentRegions(llvm::Module &M,
                              llvm::MutableArrayRef<Kernel> Kernels);

} // namespace pydevmap

#endif
