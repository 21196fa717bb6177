//===- LoopNest.h - A canonical kernel's loops and what each value follows ===//

#ifndef PYDEVMAP_IR_ANALYSIS_LOOPNEST_H
#define PYDEVMAP_IR_ANALYSIS_LOOPNEST_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstrTypes.h"

namespace pydevmap {

struct Dependence {
  /// Follows the work-item's id, or the iteration of a worksharing loop.
  bool OnItem = false;
  /// Follows the contents of an array.
  bool OnData = false;
  /// Follows a scalar that is set before the kernel starts.
  bool OnParameter = false;
  /// The innermost loop across whose iterations the value changes: where it
  /// would be computed after perfect hoisting.
  const llvm::Loop *Varies = nullptr;
  /// For a pointer, the argument, variable or loaded pointer that it is into.
  const llvm::Value *Object = nullptr;

  bool isConstant() const { return !OnItem && !OnData && !OnParameter; }
};

struct WorksharingLoop {
  const llvm::Loop *Loop;
  /// The call to LoopMarker; see Worksharing.h for its operands.
  llvm::CallBase *Marker;
};

/// The operand of a load, store or atomic that is the address, or null.
const llvm::Value *accessedPointer(const llvm::Instruction &I);

class LoopNest {
public:
  explicit LoopNest(llvm::Function &Canonical);

  Dependence dependence(const llvm::Value *V) const;

  /// The blocks of L (or of the function, for null) that are in no inner loop,
  /// and the headers of the loops directly inside, in reverse post-order.
  llvm::ArrayRef<llvm::BasicBlock *> members(const llvm::Loop *L) const {
    return Members.find(L)->second;
  }

  /// The loop directly inside L that holds Block, or null if there is none.
  const llvm::Loop *childHolding(const llvm::Loop *L,
                                 const llvm::BasicBlock *Block) const;

  bool isWorksharing(const llvm::Loop *L) const;

  llvm::Function &F;
  llvm::DominatorTree Tree;
  llvm::LoopInfo Loops;
  /// Every block, in reverse post-order.
  std::vector<llvm::BasicBlock *> Order;
  llvm::SmallVector<WorksharingLoop, 1> Worksharing;

private:
  bool update(const llvm::Instruction &I);
  void addLoadedValue(const llvm::Instruction &I, const llvm::Loop *Around,
                      Dependence &D) const;
  void findWorksharing();

  llvm::DenseMap<const llvm::Value *, Dependence> Dependences;
  llvm::DenseSet<std::pair<const llvm::Loop *, const llvm::Value *>> WrittenIn;
  llvm::DenseMap<const llvm::Loop *, std::vector<llvm::BasicBlock *>> Members;
};

/// The value with which Phi, in L's header, starts.
const llvm::Value *startOf(const llvm::PHINode &Phi, const llvm::Loop &L);
/// The value that Phi, in L's header, takes in the next iteration.
const llvm::Value *nextOf(const llvm::PHINode &Phi, const llvm::Loop &L);

} // namespace pydevmap

#endif
