//===- ClusterTarget.h - The targets that are taken for a PULP cluster ----===//

#ifndef PYDEVMAP_IR_FEATURES_CLUSTERTARGET_H
#define PYDEVMAP_IR_FEATURES_CLUSTERTARGET_H

#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

namespace pydevmap {

inline bool isCluster(const llvm::Triple &Target) {
  return Target.isRISCV32() && Target.getOS() == llvm::Triple::UnknownOS;
}

inline bool isForCluster(const llvm::Function &F) {
  return isCluster(llvm::Triple(F.getParent()->getTargetTriple()));
}

/// Whether a RISC-V function computes floats in hardware.
inline bool hasFpu(const llvm::Function &F) {
  llvm::SmallVector<llvm::StringRef> Features;
  F.getFnAttribute("target-features").getValueAsString().split(Features, ',');
  return is_contained(Features, "+zfinx") || is_contained(Features, "+f");
}

} // namespace pydevmap

#endif
