//===- Terms.h - A region's work, as a formula of its bounds --------------===//

#ifndef PYDEVMAP_OPENMP_WORK_TERMS_H
#define PYDEVMAP_OPENMP_WORK_TERMS_H

#include "machine/Machine.h"
#include "openmp/work/ForkValues.h"

namespace pydevmap {

/// Operations are summed in this many parts of one.
inline constexpr unsigned OperationParts = 16;

/// The values are 64-bit integers in the prologue. See machine/work.h.
struct WorkTerms {
#define PYDEVMAP_TERM(Name) llvm::Value *Name = nullptr;
  WORK_TERMS(PYDEVMAP_TERM)
#undef PYDEVMAP_TERM
  /// All of them as the one size that rules, pins and tables know.
  llvm::Value *Demand = nullptr;
  /// The chunks of its one loop, if that is all that threads can share.
  llvm::Value *Pieces = nullptr;
  /// The trip count of each worksharing loop; null where it is not known.
  llvm::SmallVector<llvm::Value *, 1> Trips;
  /// A loop or a copy whose size was guessed.
  const llvm::Instruction *UnknownBound = nullptr;
  bool GuessesCalls = false;
};

/// Leaves out the blocks for which Runs is false.
WorkTerms deriveTerms(const RegionBody &Body, ForkValues &Known,
                      const Machine &On,
                      llvm::function_ref<bool(const llvm::BasicBlock *)> Runs);

bool hasUnknownCost(const llvm::Instruction &I, const RegionBody &Body);

} // namespace pydevmap

#endif
