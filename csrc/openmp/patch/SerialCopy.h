//===- SerialCopy.h - A region's body as ordinary code --------------------===//

#ifndef PYDEVMAP_OPENMP_PATCH_SERIALCOPY_H
#define PYDEVMAP_OPENMP_PATCH_SERIALCOPY_H

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// Adds to the module a copy of an outlined body that runs every iteration on
/// the calling thread, whatever team that belongs to. Of the runtime it calls
/// only what takes locks. It is for plain loops. With HidesStart, the optimiser
/// knows no more of a loop's first iteration than it does with the runtime.
llvm::Function &makeSerialCopy(llvm::Function &Body, bool HidesStart);

/// Keeps a function's copy from being merged with those of other files.
void makeLocal(llvm::Function &Copy);

/// V, in a form that the optimiser cannot see through.
llvm::Value *hideValue(llvm::IRBuilderBase &B, llvm::Value *V);

/// Clang marks the iterations of a dynamic schedule as free of dependences,
/// which is untrue of a private array. That is harmless only while the
/// runtime's calls keep the loop from being vectorised. A simd loop keeps the
/// mark.
void dropParallelMarks(llvm::Function &F);

} // namespace pydevmap

#endif
