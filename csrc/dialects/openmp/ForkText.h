//===- ForkText.h - A value that is known at the fork, as C ---------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_FORKTEXT_H
#define PYDEVMAP_DIALECTS_OPENMP_FORKTEXT_H

#include "dialects/openmp/RegionFacts.h"

namespace pydevmap {

/// {"formula": C over doubles b0, b1 and so on, "bounds": the source text of
/// each, or null where debug information does not give it}. Null for no value.
llvm::json::Value describeAtFork(llvm::Value *V, const Kernel &K);

} // namespace pydevmap

#endif
