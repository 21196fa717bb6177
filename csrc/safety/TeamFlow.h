//===- TeamFlow.h - Follow the values that depend on the team -------------===//
//
// A forward data-flow analysis through operands, branches and private memory.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_SAFETY_TEAMFLOW_H
#define PYDEVMAP_SAFETY_TEAMFLOW_H

#include "safety/PrivateMemory.h"

namespace pydevmap {

struct Taint {
  enum Cause {
    /// The thread's id or the team's size.
    Identity = 1,
    /// Which iterations or blocks this thread ran.
    Carried = 2,
    /// Shared memory that other threads are meant to change meanwhile.
    Signal = 4
  };

  bool dependsOnTeam() const { return Causes & (Identity | Carried); }
  /// Takes in the causes of Other. The result is no share of a reduction.
  Taint &operator|=(const Taint &Other);

  unsigned Causes = 0;
  /// Where the dependence on the team comes from.
  const llvm::Instruction *Source = nullptr;
  /// Combining every thread's value by one of these gives the same result in
  /// any team.
  Operators ShareOf = 0;
  /// The narrowest integer that such a share has passed through.
  unsigned Bits = ~0u;
  /// The loop variable that it continues.
  const llvm::PHINode *Root = nullptr;
};

class TeamFlow {
public:
  /// Signals are the reads by which threads may hear from each other.
  TeamFlow(Subject &S, const PrivateMemory &Memory,
           const llvm::DenseSet<const llvm::Instruction *> &Signals);

  /// V, as User sees it.
  Taint of(const llvm::Value *V, const llvm::Instruction &User) const;
  /// Of I's operands, and the private memory that it reads.
  Taint inputsOf(const llvm::Instruction &I) const;
  /// Of the conditions under which I runs.
  Taint controlOf(const llvm::Instruction &I) const {
    return Control.lookup(I.getParent());
  }

private:
  Taint seed(Taint::Cause Cause, const llvm::Instruction &Source) const;
  Taint evaluate(const llvm::Instruction &I) const;
  Taint ofLoopVariable(const llvm::PHINode &Phi, const SharedLoop &L) const;
  Taint ofAlternatives(const llvm::Instruction &I,
                       llvm::User::const_op_range Values) const;
  Taint ofArithmetic(const llvm::Instruction &I) const;
  void noteWrite(const llvm::Instruction &I);
  void noteBranch(const llvm::Instruction &Branch);
  void raise(Taint &Known, Taint New);

  Subject &S;
  const PrivateMemory &Memory;
  const llvm::DenseSet<const llvm::Instruction *> &Signals;
  llvm::DenseMap<const llvm::Value *, Taint> Values, Control, Joins;
  llvm::DenseMap<const llvm::PHINode *, Operators> Flags;
  /// Repeated reads of what other threads' repeated writes are still changing.
  llvm::SmallPtrSet<const llvm::Instruction *, 4> Unfinished;
  std::vector<Taint> Contents;
  bool Changed = true;
};

} // namespace pydevmap

#endif
