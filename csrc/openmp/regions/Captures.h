//===- Captures.h - Constants that reach a region through its fork --------===//

#ifndef PYDEVMAP_OPENMP_REGIONS_CAPTURES_H
#define PYDEVMAP_OPENMP_REGIONS_CAPTURES_H

#include "ir/analysis/Variables.h"

namespace pydevmap {

/// The reverse of argumentFor, for a fork. Null for any other call.
llvm::Argument *capturingParameter(llvm::CallBase &Fork, unsigned Operand);

/// What a fork, or a plain call, passes for that parameter of the body. Null
/// for a thread's id.
llvm::Value *argumentFor(const llvm::CallBase &Fork, unsigned Parameter);

/// Replaces the captured variables that are constant at Fork in Body, a copy
/// of the outlined function.
void bindCapturedConstants(llvm::CallBase &Fork, llvm::Function &Body);

} // namespace pydevmap

#endif
