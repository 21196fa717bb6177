//===- Simplifier.cpp - The few passes behind the canonical form ----------===//

#include "ir/canonical/Simplifier.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BasicAliasAnalysis.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// The constant that Slot holds when Block ends, if Block stores one.
ConstantInt *lastStored(BasicBlock &Block, const Value *Slot) {
  for (Instruction &I : reverse(Block))
    if (auto *Store = dyn_cast<StoreInst>(&I))
      if (Store->getPointerOperand() == Slot)
        return dyn_cast<ConstantInt>(Store->getValueOperand());
  return nullptr;
}

/// Where a jump to Block ends up if Slot holds Number, while the blocks on the
/// way only jump or switch on Slot.
BasicBlock *destination(BasicBlock *Block, const Value *Slot,
                        ConstantInt *Number) {
  SmallPtrSet<BasicBlock *, 8> Seen;
  BasicBlock *Reached = Block;
  while (Seen.insert(Block).second) {
    Instruction *First = &Block->front();
    auto *Load = dyn_cast<LoadInst>(First);
    auto *Switch = dyn_cast_or_null<SwitchInst>(First->getNextNode());
    if (isa<BranchInst>(First) && First->getNumSuccessors() == 1)
      Block = First->getSuccessor(0);
    else if (Load && Switch && Load->getPointerOperand() == Slot &&
             Switch->getCondition() == Load && Load->hasOneUse() &&
             Load->getType() == Number->getType())
      Reached = Block = Switch->findCaseValue(Number)->getCaseSuccessor();
    else
      break;
  }
  return Reached;
}

/// Also removes dead cycles of phis, which the passes leave.
void removeDeadCode(Function &F) {
  SmallPtrSet<Instruction *, 32> Live;
  SmallVector<Instruction *> Pending, Dead;
  for (Instruction &I : instructions(F))
    if (I.isTerminator() || I.isEHPad() || I.mayHaveSideEffects())
      Pending.push_back(&I);
  while (!Pending.empty())
    if (Instruction *I = Pending.pop_back_val(); Live.insert(I).second)
      for (Value *Operand : I->operands())
        if (auto *Used = dyn_cast<Instruction>(Operand))
          Pending.push_back(Used);
  for (Instruction &I : instructions(F))
    if (!Live.contains(&I))
      Dead.push_back(&I);
  for_each(Dead, std::mem_fn(&Instruction::dropAllReferences));
  for_each(Dead, std::mem_fn(&Instruction::eraseFromParent));
}

} // namespace

void bypassCleanups(Function &F) {
  SmallPtrSet<Value *, 4> Slots;
  for (BasicBlock &Block : F)
    if (auto *Switch = dyn_cast<SwitchInst>(Block.getTerminator()))
      if (auto *Load = dyn_cast<LoadInst>(Switch->getCondition()))
        if (auto *Slot = dyn_cast<AllocaInst>(Load->getPointerOperand()))
          if (isAllocaPromotable(Slot))
            Slots.insert(Slot);
  for (Value *Slot : Slots)
    for (User *U : Slot->users()) {
      BasicBlock *From = cast<Instruction>(U)->getParent();
      BasicBlock *Next = From->getSingleSuccessor();
      ConstantInt *Number =
          isa<StoreInst>(U) ? lastStored(*From, Slot) : nullptr;
      if (!Next || !Number)
        continue;
      BasicBlock *To = destination(Next, Slot, Number);
      if (!isa<PHINode>(To->front()))
        From->getTerminator()->setSuccessor(0, To);
    }
}

Simplifier::Simplifier() {
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return AssumptionAnalysis(); });
  Analyses.registerPass([] { return DominatorTreeAnalysis(); });
  Analyses.registerPass([] { return TargetIRAnalysis(); });
  Analyses.registerPass([] { return TargetLibraryAnalysis(); });
  Analyses.registerPass([] { return BasicAA(); });
  Analyses.registerPass([] { return TypeBasedAA(); });
}

void Simplifier::withAliases(Function &F, function_ref<void(AAResults &)> Use) {
  AAResults Aliases(Analyses.getResult<TargetLibraryAnalysis>(F));
  Aliases.addAAResult(Analyses.getResult<BasicAA>(F));
  Aliases.addAAResult(Analyses.getResult<TypeBasedAA>(F));
  Use(Aliases);
  Analyses.clear();
}

template <typename Pass> bool Simplifier::apply(Pass P, Function &F) {
  PreservedAnalyses Kept = P.run(F, Analyses);
  Analyses.invalidate(F, Kept);
  return !Kept.areAllPreserved();
}

void Simplifier::run(Function &F) {
  apply(SROAPass(SROAOptions::PreserveCFG), F);
  // Later rounds see the values and constants that merged blocks share.
  constexpr unsigned MaxRounds = 3;
  for (unsigned Round = 0; Round < MaxRounds; ++Round) {
    apply(EarlyCSEPass(), F);
    removeDeadCode(F);
    if (!apply(SimplifyCFGPass(), F))
      break;
  }
  Analyses.clear();
}

} // namespace pydevmap
