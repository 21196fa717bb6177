//===- Mca.h - Port pressures from LLVM's machine code analyser -----------===//
//
// The 13 MCA features of Parisi et al. 2021, Table IIb. As in the paper they
// describe x86-64 code, whatever the kernel's target: they are a fingerprint of
// its instruction mix, not a prediction of its speed.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_FEATURES_MCA_H
#define PYDEVMAP_IR_FEATURES_MCA_H

#include "decision/Facts.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Function;
} // namespace llvm

namespace pydevmap {

/// uOPSpc, IPC, RBP, RPDiv, RPFPDiv and RP0 to RP7.
llvm::ArrayRef<llvm::StringRef> mcaFeatureNames();

/// Compiles a copy of a canonical function for Skylake and analyses its
/// instructions, calls and returns aside, as one block. Fails for a function
/// that is huge or has computed jumps, and where LLVM has no x86 back end.
llvm::Expected<FeatureMap> mcaFeatures(const llvm::Function &Canonical);

} // namespace pydevmap

#endif
