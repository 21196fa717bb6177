//===- ConditionalForks.cpp - Forks with an if clause, as flang writes them ==//

#include "openmp/regions/ConditionalForks.h"
#include "ir/Operation.h"
#include "openmp/calls/RuntimeCalls.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr char BundleName[] = "pydevmap.if";
constexpr unsigned ConditionOperand = ForkBodyOperand + 1,
                   CaptureOperand = ForkBodyOperand + 2;

SmallVector<CallInst *> callsOf(Function *Callee) {
  SmallVector<CallInst *> Calls;
  if (Callee)
    for (Use &U : Callee->uses())
      if (auto *Call = dyn_cast<CallInst>(U.getUser());
          Call && Call->isCallee(&U))
        Calls.push_back(Call);
  return Calls;
}

/// A user may declare the function too, and in any way.
bool isAsFlangWritesIt(const CallInst &Call) {
  if (Call.arg_size() != CaptureOperand + 1 || !Call.getType()->isVoidTy() ||
      Call.hasOperandBundles() ||
      Call.getFunctionType() != Call.getCalledFunction()->getFunctionType())
    return false;
  auto *Captures = dyn_cast<ConstantInt>(Call.getArgOperand(1));
  Value *Capture = Call.getArgOperand(CaptureOperand);
  return Call.getArgOperand(ConditionOperand)->getType()->isIntegerTy(32) &&
         Capture->getType()->isPointerTy() && Captures &&
         (isa<ConstantPointerNull>(Capture) ? Captures->isZero()
                                            : Captures->isOne());
}

void replace(CallInst &Old, FunctionCallee Callee, ArrayRef<Value *> Arguments,
             ArrayRef<OperandBundleDef> Bundles = {}) {
  IRBuilder<>(&Old).CreateCall(Callee, Arguments, Bundles)->copyMetadata(Old);
  Old.eraseFromParent();
}

} // namespace

ConditionalForks::ConditionalForks(Module &M)
    : M(M), HadPlainFork(M.getFunction(symbolOf(Kmp::Fork))) {
  for (CallInst *Call : callsOf(M.getFunction(symbolOf(Kmp::ForkIf)))) {
    if (!Call->getCalledFunction() || !isAsFlangWritesIt(*Call))
      continue;
    FunctionType *Own = Call->getFunctionType();
    FunctionCallee Plain = M.getOrInsertFunction(
        symbolOf(Kmp::Fork),
        FunctionType::get(Own->getReturnType(),
                          Own->params().take_front(ConditionOperand),
                          /*isVarArg=*/true));
    SmallVector<Value *> Arguments(Call->arg_begin(),
                                   Call->arg_begin() + ConditionOperand);
    if (!isa<ConstantPointerNull>(Call->getArgOperand(CaptureOperand)))
      Arguments.push_back(Call->getArgOperand(CaptureOperand));
    std::vector<Value *> Condition = {Call->getArgOperand(ConditionOperand)};
    replace(*Call, Plain, Arguments, OperandBundleDef(BundleName, Condition));
    IsEmpty = false;
  }
}

ConditionalForks::~ConditionalForks() {
  if (IsEmpty)
    return;
  Function *Own = M.getFunction(symbolOf(Kmp::ForkIf)),
           *Plain = M.getFunction(symbolOf(Kmp::Fork));
  for (CallInst *Call : callsOf(Plain))
    if (Value *Condition = conditionOf(*Call)) {
      SmallVector<Value *> Arguments(Call->args());
      Arguments.insert(Arguments.begin() + ConditionOperand, Condition);
      if (Arguments.size() == CaptureOperand)
        Arguments.push_back(
            Constant::getNullValue(Own->getArg(CaptureOperand)->getType()));
      replace(*Call, Own, Arguments);
    }
  if (!HadPlainFork && Plain->use_empty())
    Plain->eraseFromParent();
}

Value *conditionOf(const CallBase &Fork) {
  auto Bundle = Fork.getOperandBundle(BundleName);
  return Bundle ? Bundle->Inputs.front().get() : nullptr;
}

} // namespace pydevmap
