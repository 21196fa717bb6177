//===- ForkValues.h - The values of a region that are known at its fork ---===//
//
// A bound is read early only if that cannot trap, and if the region cannot
// change it first. A read behind conditions is made under the same conditions.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_FORKVALUES_H
#define PYDEVMAP_DIALECTS_OPENMP_FORKVALUES_H

#include "safety/Subject.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/IRBuilder.h"

namespace llvm {
class BatchAAResults;
} // namespace llvm

namespace pydevmap {

struct Kernel;

class ForkValues {
public:
  /// Moves the bounds and conditions that can be known into the prologue.
  ForkValues(Subject &S, const Kernel &Region, Flattener &Copier);

  bool isKnown(const llvm::Value *V) const;

  /// A condition under which Block runs at all, or null if it is not known.
  llvm::Value *reaches(const llvm::BasicBlock *Block) const {
    return Reaches.lookup(Block);
  }

  /// Computes I in the prologue, from these known operands.
  llvm::Value *recompute(const llvm::Instruction &I,
                         llvm::ArrayRef<llvm::Value *> Operands);

  /// The writes that V is taken to be safe from only because a program has no
  /// cause to change a bound meanwhile. That is enough to choose a team by, but
  /// not to rule out a call.
  llvm::SmallVector<const llvm::Instruction *>
  doubtfulWrites(llvm::Value *V) const;

  /// Inserts at the end of the prologue.
  llvm::IRBuilder<llvm::InstSimplifyFolder> Builder;

private:
  llvm::Value *findReach(llvm::BasicBlock &Block);
  llvm::Value *atFirstIteration(llvm::Value *V, const llvm::Loop *L,
                                unsigned Depth = 0);
  bool isInsideVariable(const llvm::LoadInst &Load) const;
  bool
  staysUnchanged(const llvm::LoadInst &Load, llvm::BatchAAResults &Aliases,
                 llvm::SmallVectorImpl<const llvm::Instruction *> &Doubtful);
  void hoist(llvm::LoadInst &Load, llvm::BatchAAResults &Aliases);

  struct CertainRead {
    const llvm::BasicBlock *In;
    int64_t End;
  };

  Subject &S;
  const Kernel &Region;
  llvm::DenseMap<const llvm::BasicBlock *, llvm::Value *> Reaches;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Position;
  std::vector<const llvm::Instruction *> Writes;
  size_t AliasQueries = 0;
  /// The writes on the way to an error exit are removed later.
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<llvm::WeakVH>> Doubts;
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<CertainRead, 2>> Reads;
  llvm::DenseMap<std::tuple<llvm::Value *, llvm::Type *, llvm::Value *>,
                 llvm::Value *>
      Loaded;
  llvm::DenseMap<const llvm::Value *, bool> IsUnaliased;
  bool MayHaveLeft = false, Locks = false;
};

/// Whether I only computes an integer or an address from its operands.
bool isPlainArithmetic(const llvm::Instruction &I);

/// The prologue's instructions behind V, each after its operands.
llvm::SmallVector<llvm::Instruction *> stepsBehind(llvm::Value *V);

/// A load that the region might not make reads this variable instead.
inline constexpr llvm::StringLiteral ZeroVariable = "pydevmap.zero";

/// The condition under which such a load is made, or null if it always is.
llvm::Value *conditionOf(const llvm::LoadInst &Early);
/// What it reads where that condition holds.
llvm::Value *addressOf(const llvm::LoadInst &Early);

/// Computes a known value just before Fork, in the user's module.
llvm::Value *emitAtFork(llvm::Value *V, llvm::CallBase &Fork,
                        const Flattener &Copier);

} // namespace pydevmap

#endif
