//===- Redirect.h - Let a replay answer a file's calls to OpenMP ----------===//

#ifndef PYDEVMAP_OPENMP_PATCH_REDIRECT_H
#define PYDEVMAP_OPENMP_PATCH_REDIRECT_H

#include "openmp/calls/Calls.h"

#include "llvm/ADT/SetVector.h"

namespace pydevmap {

/// Marks the function by which a replay runs a member of a region's team.
inline constexpr llvm::StringLiteral MemberAttribute = "pydevmap-member";

/// Marks what redirectToReplay is to change. Exported are the functions that a
/// replay in another file may call.
void planRedirection(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Exported,
                     Callees &Calls);

/// Sends each call whose answer depends on the team to runtime/answers.c. It
/// comes after the optimisers. They know these calls by name, and without that
/// might vectorise, and so round, otherwise than in the plain build.
void redirectToReplay(llvm::Module &M);

/// Start, and the functions whose calls lead there without a fork.
llvm::SetVector<llvm::Function *>
withCallers(llvm::ArrayRef<llvm::Function *> Start);

} // namespace pydevmap

#endif
