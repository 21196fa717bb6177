//===- Lowering.h - Rewrite a CUDA or HIP kernel as OpenCL would have it --===//
//
// Models then read one kernel in the same way, whichever language it is in.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DIALECTS_CUDA_LOWERING_H
#define PYDEVMAP_DIALECTS_CUDA_LOWERING_H

namespace llvm {
class Function;
} // namespace llvm

namespace pydevmap {

/// Copy is flattened. What this leaves unused is not removed.
void lowerToOpenCL(llvm::Function &Copy);

} // namespace pydevmap

#endif
