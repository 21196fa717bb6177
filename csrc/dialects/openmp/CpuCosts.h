//===- CpuCosts.h - Cycles on a current out-of-order core, after -O2 ------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_CPUCOSTS_H
#define PYDEVMAP_DIALECTS_OPENMP_CPUCOSTS_H

#include "llvm/Analysis/LoopInfo.h"

namespace pydevmap {

inline constexpr double GuessedCallCycles = 100;
inline constexpr unsigned CopiedBytesACycle = 32;

/// What I adds to a loop that is limited by throughput.
double cpuCycles(const llvm::Instruction &I);

/// One iteration of L, given the sum of cpuCycles over its own blocks: less if
/// it will be vectorised, and more if it waits for the iteration before.
double iterationCycles(const llvm::Loop &L, double Throughput);

} // namespace pydevmap

#endif
