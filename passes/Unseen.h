//===- Unseen.h - A file's kernels that this compile has no IR for --------===//

#ifndef PYDEVMAP_PASSES_UNSEEN_H
#define PYDEVMAP_PASSES_UNSEEN_H

#include "decision/Pins.h"

namespace llvm {
class Module;
} // namespace llvm

namespace pydevmap {

/// Adds the ids whose pins are not stale: OpenCL kernels in strings and, in a
/// GPU's compile, the host's regions. False in the host's compile of CUDA or
/// HIP, which cannot tell.
bool addUnseenIds(const llvm::Module &M, const Pins &Pinned,
                  std::vector<std::string> &Ids);

} // namespace pydevmap

#endif
