//===- RegionBody.h - An exact copy of a region, and its structure --------===//
//
// The canonical form drops exception handlers, attributes and source lines, so
// that flags do not change a model's inputs. Safety and demand need all three.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_REGIONBODY_H
#define PYDEVMAP_DIALECTS_OPENMP_REGIONBODY_H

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
  explicit RegionBody(llvm::Function &Flat);

  /// Replaces each branch to an error exit by a call to CheckMarker, and each
  /// branch that only chooses a value by a select. The result is for analysis
  /// only: it may load what the region would not.
  void straighten();

  const SharedLoop *sharedLoopOf(const llvm::BasicBlock *Block) const;

  /// Whether Condition follows from an iteration's number under a static
  /// schedule. A program can tell from that when a thread begins.
  bool testsPosition(const llvm::Value *Condition) const;

  /// Whether such a test decides that Write runs, but not that Read does.
  bool isSetByPosition(const llvm::Instruction &Write,
                       const llvm::Instruction &Read) const;

  llvm::Function &F;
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

  llvm::SmallVector<const llvm::BasicBlock *> BehindPositionTests;
};

/// Takes the condition under which the program stops with an error, and the
/// values that it then shows.
inline constexpr llvm::StringLiteral CheckMarker = "pydevmap.check";

/// The operands of a chain of && that are all true when Condition is, or of ||
/// that are all false when it is.
llvm::SmallVector<llvm::Value *, 4> impliedBy(llvm::Value *Condition,
                                              bool Holds);

} // namespace pydevmap

#endif
