//===- MappedAccesses.h - A construct may touch only what it maps ---------===//

#ifndef PYDEVMAP_OPENMP_TARGET_MAPPEDACCESSES_H
#define PYDEVMAP_OPENMP_TARGET_MAPPEDACCESSES_H

#include "openmp/target/Launch.h"

namespace pydevmap {

/// Takes the name of a check, the place, the cause and perhaps a remedy.
using Refuser =
    llvm::function_ref<void(llvm::StringRef, const llvm::Instruction &,
                            const llvm::Twine &, llvm::StringRef)>;

/// Follows each access in Flat, the examined copy of the host version, back to
/// the item that maps it.
void checkMappedAccesses(const llvm::Function &Flat, const Launch &Started,
                         Refuser Refuse);

} // namespace pydevmap

#endif
