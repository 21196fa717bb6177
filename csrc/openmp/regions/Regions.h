//===- Regions.h - Find a module's parallel regions -----------------------===//

#ifndef PYDEVMAP_OPENMP_REGIONS_REGIONS_H
#define PYDEVMAP_OPENMP_REGIONS_REGIONS_H

#include "ir/Kernel.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace pydevmap {

void findRegions(const Dialect &Language, llvm::Module &M,
                 std::vector<Kernel> &Found);

/// Tells the functions that clang makes for directives from the programmer's.
bool isOutlined(const llvm::Function &F);

/// Visits the calls of F in source order, and those of its directives' bodies.
void forEachCall(llvm::Function &F,
                 llvm::SmallPtrSetImpl<const llvm::Function *> &Seen,
                 llvm::function_ref<void(llvm::CallBase &)> Visit);

/// Whether F, or a directive that F was outlined from, has Marker in its name.
bool isWithin(const llvm::Function &F, llvm::StringRef Marker);

/// Whether a teams construct encloses F in the source.
bool isInTeams(const llvm::Function &F);

} // namespace pydevmap

#endif
