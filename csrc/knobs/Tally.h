//===- Tally.h - What the knobs share to time a kernel --------------------===//
//
//   pydevmap-cc -fopenmp -fdevmap=measure blur.c -o blur
//   pydevmap measure -o blur.csv -- ./blur
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_KNOBS_TALLY_H
#define PYDEVMAP_KNOBS_TALLY_H

#include "ir/Kernel.h"

#include "llvm/IR/Module.h"

namespace pydevmap {

/// What is known of a call's size at the fork. Either may be null.
struct Sizing {
  llvm::Value *Iterations, *Demand;
  /// Rules, and so rows, go by the demand and not by the iterations.
  bool ByDemand;
};

/// Fails on a target that the timing code does not run on.
llvm::Error canBeTimed(const Kernel &K);

/// All that a table needs of a region. "kernel" has the fields of a Python
/// Kernel, as the plugin reads them, so a model learns from what builds see.
std::string describeForTable(const Kernel &Region, const Sizing &Sizes);

/// These add a MeasuredRegion and a MeasuredCall of runtime/tallies.h.
llvm::GlobalVariable *addRegionState(llvm::Module &M,
                                     llvm::StringRef Described);
llvm::Value *addCallState(llvm::Function &F);

} // namespace pydevmap

#endif
