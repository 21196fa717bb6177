//===- RegionBody.h - An exact copy of a region, and its structure --------===//
//
// The canonical form drops exception handlers, attributes and source lines, so
// that flags do not change a model's inputs. Safety and demand need all three.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_REGIONS_REGIONBODY_H
#define PYDEVMAP_OPENMP_REGIONS_REGIONBODY_H

#include "ir/analysis/Counters.h"
#include "openmp/calls/Calls.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Instructions.h"

namespace pydevmap {

/// A worksharing loop. Sections are one too, with an iteration each.
struct SharedLoop {
  llvm::Loop *Loop;
  /// The call to LoopMarker; see Worksharing.h for its operands.
  llvm::CallBase *Marker;
  llvm::PHINode *Counter;
};

class RegionBody {
public:
  /// Makes calls of the invokes whose exceptions could only end the program.
  RegionBody(llvm::Function &Flat, Callees &Calls, const Flattener &Copier);

  /// Drops the error exits, and makes a select of each branch that only chooses
  /// a value. The result is for costs only: it may load what the region would
  /// not.
  void straighten();

  Counters &counters() const;

  const SharedLoop *sharedLoopOf(const llvm::BasicBlock *Block) const;

  /// Effect::None for anything but a call.
  Effect effectOf(const llvm::Instruction &I) const;

  llvm::Function &F;
  Callees &Calls;
  const Flattener &Copier;
  /// The blocks from which every path stops the program with an error.
  llvm::SmallPtrSet<llvm::BasicBlock *, 16> Doomed;
  /// A new first block, for values that can be computed before the fork.
  llvm::BasicBlock *Prologue;
  llvm::DominatorTree Tree;
  llvm::PostDominatorTree PostTree;
  llvm::LoopInfo Loops;
  /// Every block, in reverse post-order.
  std::vector<llvm::BasicBlock *> Order;
  llvm::SmallVector<SharedLoop, 1> Shared;

private:
  void analyse();

  mutable std::optional<Counters> Counted;
};

bool isSuccessfulExit(const llvm::Instruction &I);

/// The operands of a chain of && that are all true when Condition is, or of ||
/// that are all false when it is.
llvm::SmallVector<llvm::Value *, 4> impliedBy(llvm::Value *Condition,
                                              bool Holds);

} // namespace pydevmap

#endif
