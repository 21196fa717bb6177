//===- CompareSides.h - Give the wrapper's command to the comparison ------===//

#ifndef PYDEVMAP_PASSES_COMPARESIDES_H
#define PYDEVMAP_PASSES_COMPARESIDES_H

#include "ir/Kernel.h"

namespace pydevmap {

/// Refuses the target constructs of M if a device may compile other code.
void compareSides(const llvm::Module &M, llvm::MutableArrayRef<Kernel> Kernels);

} // namespace pydevmap

#endif
