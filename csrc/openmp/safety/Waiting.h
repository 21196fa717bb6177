//===- Waiting.h - Where a member could wait for another ------------------===//
//
// Members that share a thread take turns only at barriers. So a member must not
// poll for what another does, nor keep a lock while another has its turn.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_SAFETY_WAITING_H
#define PYDEVMAP_OPENMP_SAFETY_WAITING_H

#include "openmp/regions/RegionBody.h"

namespace pydevmap {

/// The blocks of the loops that could go round until another thread acts. A
/// loop cannot if it counts up to a bound, passes a barrier in each round, or
/// only retries a compare-and-swap.
llvm::DenseSet<const llvm::BasicBlock *> findPollingBlocks(RegionBody &Body);

struct HeldLocks {
  /// Whether each path gives back the locks that it takes, and no others.
  bool AreBalanced = true;
  /// The calls that are made while one is held.
  llvm::DenseSet<const llvm::Instruction *> Under;
};

HeldLocks findHeldLocks(const RegionBody &Body);

} // namespace pydevmap

#endif
