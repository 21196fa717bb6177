//===- SerialCopy.h - A region's body as ordinary code --------------------===//

#ifndef PYDEVMAP_KNOBS_THREADS_SERIALCOPY_H
#define PYDEVMAP_KNOBS_THREADS_SERIALCOPY_H

#include "llvm/IR/Function.h"

namespace pydevmap {

/// Adds to the module a copy of an outlined body that runs every iteration on
/// the calling thread, whatever team that belongs to. Of the runtime it calls
/// only what takes locks. It is for bodies that are shown independent.
llvm::Function &makeSerialCopy(llvm::Function &Body);

} // namespace pydevmap

#endif
