//===- SerialCopy.h - A region's body as ordinary code --------------------===//

#ifndef PYDEVMAP_KNOBS_THREADS_SERIALCOPY_H
#define PYDEVMAP_KNOBS_THREADS_SERIALCOPY_H

#include "llvm/IR/Function.h"

namespace pydevmap {

/// Adds to the module a copy of an outlined body that runs every iteration on
/// the calling thread, whatever team that belongs to. Of the runtime it calls
/// only what takes locks. It is for bodies that are shown independent.
llvm::Function &makeSerialCopy(llvm::Function &Body);

/// Clang marks the iterations of a dynamic schedule as free of dependences,
/// which is untrue of a private array. That is harmless only while the
/// runtime's calls keep the loop from being vectorised. A simd loop keeps the
/// mark.
void dropParallelMarks(llvm::Function &F);

} // namespace pydevmap

#endif
