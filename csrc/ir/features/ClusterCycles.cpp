//===- ClusterCycles.cpp - One operation's cycles on an in-order core -----===//

#include "ir/features/ClusterCycles.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace pydevmap {

double clusterCycles(const Instruction &I, Operation Class, Surroundings In) {
  bool FoldsIntoPointers =
      !In.OnData && is_contained({Instruction::Add, Instruction::Sub,
                                  Instruction::Mul, Instruction::Shl},
                                 I.getOpcode());
  switch (Class) {
  case Operation::IntAdd:
    return FoldsIntoPointers ? 0 : I.getOpcode() == Instruction::SDiv ? 3 : 1;
  case Operation::IntMul:
    return FoldsIntoPointers ? 0 : I.isIntDivRem() ? 8 : 1.5;
  case Operation::IntDiv:
    return 28;
  case Operation::FloatDiv:
  case Operation::Math:
    return 14;
  case Operation::Compare:
    return isa<FCmpInst>(I);
  case Operation::Select: // There is no conditional move.
    return 3;
  case Operation::Address:
    return In.OnData ? 2 : 0;
  case Operation::Load:
  case Operation::Store:
    // With the step of its pointer, or the wait for its result.
    return In.InUnrolledLoop ? 1.25 : 1.75;
  case Operation::Branch:
    return !In.LeavesLoop ? 2 : In.InUnrolledLoop ? 0 : LoopControlCycles;
  case Operation::Lock:
  case Operation::Atomic:
  case Operation::Runtime:
    return 8;
  case Operation::Call:
    return 64;
  case Operation::Barrier:
  case Operation::Free:
    return 0;
  default:
    return 1;
  }
}

/// The figures are round ones for picolibc and libgcc. Too high a cost only
/// keeps cores that would hardly have mattered.
double libraryCycles(const Instruction &I) {
  auto IsWide = [](const Value *V) {
    Type *Scalar = V->getType()->getScalarType();
    return Scalar->isDoubleTy() || Scalar->isFP128Ty();
  };
  bool Wide = IsWide(&I) || any_of(I.operands(), IsWide);
  bool IsCall = isa<CallBase>(I) && !isa<IntrinsicInst>(I);
  switch (classify(I)) {
  case Operation::Math:
    if (Wide)
      return 6000;
    return !IsCall && builtinName(calleeName(I)) == "sqrt" ? 0 : 350;
  case Operation::FloatDiv:
    return Wide ? 600 : I.getOpcode() == Instruction::FDiv ? 0 : 150;
  case Operation::MulAdd:
    return Wide ? 480 : IsCall * 15;
  case Operation::FloatMul:
    return Wide ? 300 : IsCall * 40;
  case Operation::FloatAdd:
    return Wide && I.getOpcode() != Instruction::FNeg ? 170 : IsCall * 20;
  case Operation::Convert:
  case Operation::Compare:
    return Wide ? 35 : 0;
  case Operation::IntDiv:
    return I.getType()->getScalarSizeInBits() > 32 ? 1500 : 0;
  default:
    return 0;
  }
}

Operation classifyOptimised(const Instruction &I, bool DivisorIsFixed) {
  return I.getOpcode() == Instruction::FDiv && I.hasAllowReciprocal() &&
                 DivisorIsFixed
             ? Operation::FloatMul
             : classify(I);
}

} // namespace pydevmap
