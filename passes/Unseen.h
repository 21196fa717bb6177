//===- Unseen.h - A file's kernels that this compile has no IR for --------===//

#ifndef PYDEVMAP_PASSES_UNSEEN_H
#define PYDEVMAP_PASSES_UNSEEN_H

#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace pydevmap {

/// Adds the ids of the OpenCL kernels in the module's strings, whose pins are
/// not stale. False in the host's compile of CUDA or HIP, which cannot tell.
bool addUnseenIds(const llvm::Module &M, std::vector<std::string> &Ids);

} // namespace pydevmap

#endif
