//===- Instrumentation.cpp - Code that sanitizers and profilers add -------===//

#include "ir/canonical/Instrumentation.h"
#include "ir/Operation.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pydevmap {
namespace {

bool updatesProfile(const Instruction &I) {
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return Store->getPointerOperand()
        ->stripInBoundsOffsets()
        ->getName()
        .starts_with("__profc_");
  StringRef Name = calleeName(I);
  return I.use_empty() && (Name.starts_with("llvm.instrprof.") ||
                           Name.starts_with("__llvm_profile_instrument_") ||
                           Name.starts_with("__cyg_profile_func_"));
}

bool reportsFailedCheck(const Instruction &I) {
  StringRef Name = calleeName(I);
  return Name.starts_with("__ubsan_handle_") || Name == "llvm.ubsantrap";
}

void passChecksBefore(BasicBlock &Handler) {
  for (BasicBlock *From : predecessors(&Handler))
    if (auto *Check = dyn_cast<BranchInst>(From->getTerminator()))
      if (Check->isConditional())
        Check->setCondition(ConstantInt::getBool(
            Handler.getContext(), Check->getSuccessor(0) != &Handler));
}

void usePlainResult(WithOverflowInst &Checked) {
  Instruction *Plain = BinaryOperator::Create(
      Checked.getBinaryOp(), Checked.getLHS(), Checked.getRHS());
  Plain->insertInto(Checked.getParent(), Checked.getIterator());
  for (User *U : Checked.users())
    if (auto *Part = dyn_cast<ExtractValueInst>(U))
      if (Part->getIndices().front() == 0)
        Part->replaceAllUsesWith(Plain);
}

} // namespace

void removeInstrumentation(Function &Copy) {
  bool Found = false;
  for (Instruction &I : make_early_inc_range(instructions(Copy))) {
    if (updatesProfile(I))
      I.eraseFromParent();
    else if (reportsFailedCheck(I))
      passChecksBefore(*I.getParent());
    else if (auto *Checked = dyn_cast<WithOverflowInst>(&I))
      usePlainResult(*Checked);
    else
      continue;
    Found = true;
  }
  if (!Found)
    return;
  // A dead test of a variable's address would keep the variable in memory.
  removeUnreachableBlocks(Copy);
  for (BasicBlock *Block : post_order(&Copy))
    for (Instruction &I : make_early_inc_range(reverse(*Block)))
      if (isInstructionTriviallyDead(&I))
        I.eraseFromParent();
}

} // namespace pydevmap
