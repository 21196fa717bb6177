//===- ForkValues.h - The values of a region that are known at its fork ---===//
//
// A bound only chooses the threads, so a wrong value costs time and nothing
// else. But reading it must not trap: the region must be sure to read the same
// address, with no lock or unknown call on the way there. A read behind
// conditions is made under the same conditions.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_WORK_FORKVALUES_H
#define PYDEVMAP_OPENMP_WORK_FORKVALUES_H

#include "openmp/regions/RegionBody.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/IRBuilder.h"

namespace llvm {
class BatchAAResults;
} // namespace llvm

namespace pydevmap {

struct Kernel;

/// Code that the loader may replace vouches for no pointer, so only variables
/// are read for it. Unchecked is for testing the tests.
enum class EarlyReads { OfVariables, ThroughPointers, Unchecked };

class ForkValues {
public:
  /// Moves the bounds and conditions that can be known into the prologue.
  ForkValues(RegionBody &Body, const Kernel &Region, Flattener &Copier,
             EarlyReads Allowed);

  bool isKnown(const llvm::Value *V) const;

  /// A condition under which Block runs at all, or null if it is not known.
  llvm::Value *reaches(const llvm::BasicBlock *Block) const {
    return Reaches.lookup(Block);
  }

  /// Computes I in the prologue, from these known operands.
  llvm::Value *recompute(const llvm::Instruction &I,
                         llvm::ArrayRef<llvm::Value *> Operands);

  /// Inserts at the end of the prologue.
  llvm::IRBuilder<llvm::InstSimplifyFolder> Builder;

private:
  llvm::Value *findReach(llvm::BasicBlock &Block);
  llvm::Value *atFirstIteration(llvm::Value *V, const llvm::Loop *L,
                                unsigned Depth = 0);
  bool isInsideVariable(const llvm::LoadInst &Load) const;
  /// Loops in whose first round a value is exact. Null stands for nowhere.
  using Scopes = llvm::SmallPtrSet<const llvm::Loop *, 2>;

  bool mayPrecede(const llvm::Instruction &Earlier, const llvm::LoadInst &Load);
  bool isOnlyCapturedLocal(const llvm::Value &Object);
  bool staysUnchanged(const llvm::LoadInst &Load, llvm::BatchAAResults &Aliases,
                      Scopes &Exact);
  bool isExactAt(llvm::Value *V, const llvm::Instruction &User) const;
  llvm::Value *whenReadable(llvm::LoadInst &Load);
  void hoist(llvm::LoadInst &Load, llvm::BatchAAResults &Aliases);

  struct CertainRead {
    const llvm::BasicBlock *In;
    int64_t End;
  };

  RegionBody &Body;
  const Kernel &Region;
  const EarlyReads Allowed;
  llvm::DenseMap<const llvm::BasicBlock *, llvm::Value *> Reaches;
  /// For each block, those that may run before it first does.
  llvm::DenseMap<const llvm::BasicBlock *,
                 llvm::SmallPtrSet<const llvm::BasicBlock *, 8>>
      Leading;
  /// A gate is where memory may change by another thread's doing, or where the
  /// region may stop: a lock, an atomic read, or a call that is not followed.
  std::vector<const llvm::Instruction *> Gates, Writes;
  size_t AliasQueries = 0;
  llvm::DenseMap<const llvm::Value *, Scopes> ExactIn;
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<CertainRead, 2>> Reads;
  llvm::DenseMap<std::tuple<llvm::Value *, llvm::Type *, llvm::Value *>,
                 llvm::Value *>
      Loaded;
  llvm::DenseMap<const llvm::Value *, bool> IsUnaliased;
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
