//===- ClusterCycles.h - One operation's cycles on an in-order core -------===//

#ifndef PYDEVMAP_IR_FEATURES_CLUSTERCYCLES_H
#define PYDEVMAP_IR_FEATURES_CLUSTERCYCLES_H

#include "ir/Operation.h"

namespace pydevmap {

/// A taken branch and a step of the counter.
inline constexpr double LoopControlCycles = 4;
/// LLVM's default -O2 limit on the size of a fully unrolled loop.
inline constexpr double UnrolledSize = 150;

struct Surroundings {
  /// Whether the operation follows the contents of an array.
  bool OnData;
  bool InUnrolledLoop;
  bool LeavesLoop;
};

double clusterCycles(const llvm::Instruction &I, Operation Class,
                     Surroundings In);

/// The cycles of the routine that I becomes on a core with single precision
/// only, or 0 if it stays an instruction.
double libraryCycles(const llvm::Instruction &I);

/// As classify, but a division that may use a reciprocal is a multiplication.
Operation classifyOptimised(const llvm::Instruction &I, bool DivisorIsFixed);

} // namespace pydevmap

#endif
