//===- Demand.h - A region's work, as a formula of its bounds -------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_DEMAND_H
#define PYDEVMAP_DIALECTS_OPENMP_DEMAND_H

#include "dialects/openmp/ForkValues.h"

namespace pydevmap {

/// The cycles of a current CPU or of a PULP core, or plain operations.
enum class DemandUnit { CpuCycles, ClusterCycles, Operations };

/// The values are 64-bit integers in the prologue.
struct DemandFormula {
  /// The cycles of one call on one core, divided by what a team would pay
  /// to synchronise in it, counted in forks.
  llvm::Value *Cycles = nullptr;
  /// The trip count of each worksharing loop; null where it is not known.
  llvm::SmallVector<llvm::Value *, 1> Iterations;
  /// A loop or a copy whose size was guessed.
  const llvm::Instruction *UnknownBound = nullptr;
  bool GuessesCalls = false;
};

/// Leaves out the blocks for which Runs is false.
DemandFormula
deriveDemand(const RegionBody &Body, ForkValues &Known, DemandUnit Unit,
             llvm::function_ref<bool(const llvm::BasicBlock *)> Runs);

bool hasUnknownCost(const llvm::Instruction &I, const RegionBody &Body);

} // namespace pydevmap

#endif
