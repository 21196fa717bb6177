//===- Assembly.h - The run-time functions that C cannot express ----------===//

#ifndef PYDEVMAP_RUNTIME_ASSEMBLY_H
#define PYDEVMAP_RUNTIME_ASSEMBLY_H

namespace llvm {
class Function;
class Triple;
} // namespace llvm

namespace pydevmap {

/// Whether the run-time code can switch stacks there.
bool canReplayOn(const llvm::Triple &Target);

/// Gives a body to the declaration of a machine_ function of replay.h. Any
/// other function is left alone.
void defineInAssembly(llvm::Function &F, const llvm::Triple &Target);

} // namespace pydevmap

#endif
