//===- Captures.cpp - What reaches a region through its fork --------------===//

#include "openmp/regions/Captures.h"
#include "ir/Operation.h"
#include "openmp/calls/RuntimeCalls.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {

Argument *capturingParameter(CallBase &Fork, unsigned Operand) {
  if (kmpCall(Fork) != Kmp::Fork || Operand <= ForkBodyOperand)
    return nullptr;
  return parameterOf(dyn_cast<Function>(Fork.getArgOperand(ForkBodyOperand)),
                     Operand - forkOperandOf(0));
}

Value *argumentFor(const CallBase &Fork, unsigned Parameter) {
  bool Forks = kmpCall(Fork) == Kmp::Fork;
  if (Forks && Parameter < FirstCapturedParameter)
    return nullptr;
  unsigned Operand = Forks ? forkOperandOf(Parameter) : Parameter;
  return Operand < Fork.arg_size() ? Fork.getArgOperand(Operand) : nullptr;
}

void bindCapturedConstants(CallBase &Fork, Function &Body) {
  for (Argument &Parameter : Body.args()) {
    Value *Captured = argumentFor(Fork, Parameter.getArgNo());
    if (!Captured)
      continue;
    if (ConstantInt *Number = foldedValue(*Captured)) {
      if (Number->getType() == Parameter.getType())
        Parameter.replaceAllUsesWith(Number);
    } else if (ConstantInt *Held = constantIn(*Captured)) {
      for (User *U : Parameter.users())
        if (isa<LoadInst>(U) && U->getType() == Held->getType())
          U->replaceAllUsesWith(Held);
    }
  }
}

} // namespace pydevmap
