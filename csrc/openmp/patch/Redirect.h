//===- Redirect.h - Let a replay answer a file's calls to OpenMP ----------===//

#ifndef PYDEVMAP_OPENMP_PATCH_REDIRECT_H
#define PYDEVMAP_OPENMP_PATCH_REDIRECT_H

#include "openmp/Calls.h"

#include "llvm/ADT/SetVector.h"

namespace pydevmap {

/// Sends each call whose answer depends on the team to runtime/answers.c.
/// Entries are the functions by which a replay can enter the file.
void redirectToReplay(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Entries,
                      Callees &Calls);

/// Start, and the functions whose calls lead there without a fork.
llvm::SetVector<llvm::Function *>
withCallers(llvm::ArrayRef<llvm::Function *> Start);

} // namespace pydevmap

#endif
