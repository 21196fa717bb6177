//===- StoredSummary.h - A function's summary, as data in the program -----===//

#ifndef PYDEVMAP_OPENMP_PATCH_STOREDSUMMARY_H
#define PYDEVMAP_OPENMP_PATCH_STOREDSUMMARY_H

#include "linking/Outline.h"
#include "openmp/safety/Summary.h"

namespace pydevmap {

std::string linkName(const llvm::GlobalValue &Callee);

/// All but the name and the role.
Outline outlineOf(const Summary &Reach);

/// Adds a private FunctionSummary and its calls. It names no callee itself:
/// that would make the link need a function whose only call is optimised away.
llvm::GlobalVariable &addSummary(llvm::Module &M, const Outline &Of,
                                 llvm::Constant *Read = nullptr,
                                 llvm::Constant *Linked = nullptr);

/// The summary of that symbol's function. Its address is null if no file has
/// one.
llvm::GlobalVariable &declareSummary(llvm::Module &M, llvm::StringRef Symbol);

} // namespace pydevmap

#endif
