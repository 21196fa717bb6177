//===- McaAssembly.h - Any target's kernel as Skylake assembly ------------===//

#ifndef PYDEVMAP_IR_FEATURES_MCAASSEMBLY_H
#define PYDEVMAP_IR_FEATURES_MCAASSEMBLY_H

#include "llvm/Support/Error.h"

#include <string>

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace pydevmap {

/// Compiles a copy of F with an x86-64 TargetMachine. What that back end might
/// fail to select, such as another target's intrinsic, becomes an opaque call.
llvm::Expected<std::string> x86Assembly(const llvm::Function &F,
                                        llvm::TargetMachine &Machine);

} // namespace pydevmap

#endif
