//===- ForkPatch.h - The steps that a patched fork is made of -------------===//

#ifndef PYDEVMAP_OPENMP_PATCH_FORKPATCH_H
#define PYDEVMAP_OPENMP_PATCH_FORKPATCH_H

#include "openmp/examine/RegionFacts.h"

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// Moves K.Forks[Number] and the calls that pass its clauses on into a new
/// function, so that its caller's frame does not grow.
void isolateFork(Kernel &K, size_t Number);

/// It emits just before the fork.
class ForkPatch {
protected:
  ForkPatch(const Kernel &K, llvm::CallBase &Fork);

  /// Comes first. Whatever skips the fork goes on at Done.
  void splitAfterFork();
  /// Emits Action under Condition. The fork is skipped if it returns true.
  void tryIf(llvm::Value *Condition,
             llvm::function_ref<llvm::Value *()> Action);
  llvm::Value *runSerialCopy(bool IsShort, bool ServesFalseClauses = true);
  /// Thread points to the runtime's number for the calling thread.
  void callBody(llvm::Value *Thread);
  /// The function that runs one member, and what it takes.
  std::pair<llvm::Value *, llvm::Value *> packCaptures();
  llvm::Value *addVariable(llvm::Type *Kind);
  /// 0 where there is none.
  llvm::Value *numThreadsClause();
  bool bindsThreads() const;
  /// A clause that no fork takes up would pass to the next region.
  void moveClausesToFork();
  void prepareForSmallerTeam();

  const Kernel &K;
  const RegionFacts &Facts;
  llvm::CallBase &Fork;
  const bool IsHosted;
  llvm::IRBuilder<> B;
  llvm::Value *Location;
  llvm::BasicBlock *Done = nullptr;

private:
  llvm::SmallVector<llvm::Value *> bodyArguments(llvm::Value *Thread);

  /// The second holds its lock throughout.
  llvm::Function *Copies[2] = {};
};

} // namespace pydevmap

#endif
