//===- HoldLock.cpp - Take a serial copy's lock once ----------------------===//

#include "openmp/patch/HoldLock.h"
#include "ir/Operation.h"
#include "openmp/calls/RuntimeCalls.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned LockOperand = 2, MaxDepth = 3;

bool onlyComputes(const Instruction &I, unsigned Depth = 0) {
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return !I.isAtomic() && !I.isVolatile() && !I.isEHPad();
  const Function *Callee = Call->getCalledFunction();
  if (!Callee || !isa<CallInst>(Call))
    return Call->isInlineAsm() && Call->doesNotAccessMemory();
  if (Callee->isDeclaration())
    return Callee->isIntrinsic() || isMathOfC(Callee->getName()) ||
           kmpCall(Callee->getName()) == Kmp::ThreadNumber;
  return !Callee->isInterposable() && Depth < MaxDepth &&
         all_of(
             instructions(Callee),
             [&](const Instruction &Inner) {
               return onlyComputes(Inner, Depth + 1);
             });
}

void moveBefore(CallInst &Call, Instruction &Place) {
  Call.moveBefore(*Place.getParent(), Place.getIterator());
}

} // namespace

void holdLockOnce(Function &Copy) {
  SmallVector<CallInst *> Takes, Gives;
  SmallVector<Instruction *> Returns;
  for (Instruction &I : instructions(Copy))
    if (calleeName(I).contains("_debug__") && calleeName(I).contains(".serial"))
      return holdLockOnce(*cast<CallBase>(I).getCalledFunction());
    else if (isa<CallInst>(I) && kmpCall(I) == Kmp::Critical)
      Takes.push_back(cast<CallInst>(&I));
    else if (isa<CallInst>(I) && kmpCall(I) == Kmp::EndCritical)
      Gives.push_back(cast<CallInst>(&I));
    else if (isa<ReturnInst>(I))
      Returns.push_back(&I);
    else if (!onlyComputes(I))
      return;
  if (Takes.empty() || Gives.empty() || Returns.size() != 1 ||
      any_of(concat<CallInst *>(Takes, Gives), [&](const CallInst *Call) {
        return !isa<Constant>(Call->getArgOperand(0)) ||
               Call->getArgOperand(LockOperand) !=
                   Takes[0]->getArgOperand(LockOperand);
      }))
    return;

  IRBuilder<> B(&Copy.getEntryBlock().front());
  Value *IsHeld = B.CreateAlloca(B.getInt1Ty());
  B.CreateStore(B.getFalse(), IsHeld);
  for (CallInst *Take : Takes) {
    B.SetInsertPoint(Take);
    Value *IsFirst = B.CreateNot(B.CreateLoad(B.getInt1Ty(), IsHeld));
    B.CreateStore(B.getTrue(), IsHeld);
    moveBefore(*Take, *SplitBlockAndInsertIfThen(IsFirst, Take, false));
  }
  B.SetInsertPoint(Returns[0]);
  moveBefore(*Gives.pop_back_val(),
             *SplitBlockAndInsertIfThen(B.CreateLoad(B.getInt1Ty(), IsHeld),
                                        Returns[0], false));
  for (CallInst *Give : Gives)
    Give->eraseFromParent();
}

} // namespace pydevmap
