//===- ForkFormula.h - A value that is known at the fork, as a tree -------===//

#ifndef PYDEVMAP_OPENMP_WORK_FORKFORMULA_H
#define PYDEVMAP_OPENMP_WORK_FORKFORMULA_H

#include "decision/Formula.h"
#include "openmp/work/SourceNames.h"

namespace pydevmap {

/// Nothing for a null V. Where V is computed from Iterations, the tree says so.
std::optional<Formula> formulaOf(llvm::Value *V, SourceNames &Names,
                                 llvm::Value *Iterations = nullptr);

} // namespace pydevmap

#endif
