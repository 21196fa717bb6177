//===- Regions.h - Find a module's parallel regions -----------------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_REGIONS_H
#define PYDEVMAP_DIALECTS_OPENMP_REGIONS_H

#include "ir/Kernel.h"

namespace pydevmap {

void findRegions(const Dialect &Language, llvm::Module &M,
                 std::vector<Kernel> &Found);

/// Tells the functions that clang makes for directives from the programmer's.
bool isOutlined(const llvm::Function &F);

/// Whether F, or a directive that F was outlined from, has Marker in its name.
bool isWithin(const llvm::Function &F, llvm::StringRef Marker);

} // namespace pydevmap

#endif
