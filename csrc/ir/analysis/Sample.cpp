//===- Sample.cpp - Evaluate instructions at a sample point ---------------===//

#include "ir/analysis/Sample.h"
#include "ir/LlvmVersion.h"
#include "ir/Markers.h"
#include "ir/Operation.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned ObjectShift = 40;
constexpr int64_t GroupSize = 64, Groups = 16;
// They differ by dimension, so that a[i][j] and a[j][i] are two addresses.
constexpr int64_t LocalIds[] = {2, 6, 10}, GroupIds[] = {1, 0, 0};

uint64_t scramble(uint64_t Bits) {
  return ((Bits + 1) * 0x9E3779B97F4A7C15ULL) >> 44;
}

unsigned widthOf(const Value *V) {
  return V->getType()->isIntegerTy()
             ? std::min(V->getType()->getIntegerBitWidth(), 64u)
             : 64;
}

uint64_t zeroExtended(int64_t Number, unsigned Width) {
  return Number & maskTrailingOnes<uint64_t>(Width);
}

int64_t arithmetic(unsigned Opcode, int64_t A, int64_t B, unsigned Width) {
  uint64_t UA = zeroExtended(A, Width), UB = zeroExtended(B, Width);
  switch (Opcode) {
  case Instruction::Add:
    return UA + UB;
  case Instruction::Sub:
    return UA - UB;
  case Instruction::Mul:
    return UA * UB;
  case Instruction::UDiv:
    return UB ? UA / UB : 0;
  case Instruction::URem:
    return UB ? UA % UB : 0;
  case Instruction::SDiv:
    return B == -1 ? -UA : B ? A / B : 0;
  case Instruction::SRem:
    return B == -1 || !B ? 0 : A % B;
  case Instruction::Shl:
    return UA << (UB % Width);
  case Instruction::LShr:
    return UA >> (UB % Width);
  case Instruction::AShr:
    return A >> (UB % Width);
  case Instruction::And:
    return A & B;
  case Instruction::Or:
    return A | B;
  default:
    return A ^ B;
  }
}

int64_t placeAt(Place Queried, uint64_t Argument, const SamplePoint &Point) {
  unsigned Axis = Queried.Axis.value_or(Argument % 3);
  int64_t Local = LocalIds[Axis] + Point.ItemOffset[Axis];
  switch (Queried.Is) {
  case Role::GlobalId:
    return Local + GroupIds[Axis] * GroupSize;
  case Role::LocalId:
    return Local;
  case Role::GroupId:
    return GroupIds[Axis];
  case Role::GlobalSize:
    return Groups * GroupSize;
  case Role::LocalSize:
    return GroupSize;
  case Role::Groups:
    return Groups;
  default:
    return Queried.Is == Role::TeamSize;
  }
}

/// end - begin of two loaded pointers, as in a vector's size().
bool isContainerSize(const Value *V, const LoopNest &Nest) {
  auto *Operator = dyn_cast<BinaryOperator>(V);
  if (Operator && isa<PossiblyExactOperator>(V) && Operator->isExact())
    Operator = dyn_cast<BinaryOperator>(Operator->getOperand(0));
  if (!Operator || Operator->getOpcode() != Instruction::Sub)
    return false;
  auto *End = dyn_cast<PtrToIntInst>(Operator->getOperand(0));
  auto *Begin = dyn_cast<PtrToIntInst>(Operator->getOperand(1));
  return End && Begin &&
         Nest.dependence(End->getOperand(0)).Object !=
             Nest.dependence(Begin->getOperand(0)).Object;
}

} // namespace

Sample::Sample(const LoopNest &Nest, SamplePoint Point)
    : Nest(Nest), Point(std::move(Point)) {
  Values.reserve(Nest.F.getInstructionCount());
  evaluateMembers(nullptr);
}

int64_t Sample::value(const Value *V) const {
  if (auto *Number = dyn_cast<ConstantInt>(V))
    return Number->getValue().sextOrTrunc(64).getSExtValue();
  if (auto Known = Values.find(V); Known != Values.end())
    return Known->second;
  if (auto *Expression = dyn_cast<ConstantExpr>(V)) {
    if (isa<GEPOperator>(V))
      return V->getType()->isPointerTy() ? address(*Expression) : 0;
    int64_t First = value(Expression->getOperand(0));
    if (!Instruction::isBinaryOp(Expression->getOpcode()))
      return First;
    return arithmetic(Expression->getOpcode(), First,
                      value(Expression->getOperand(1)), widthOf(V));
  }
  if (V->getType()->isPointerTy() && isa<Argument, GlobalValue>(V))
    return Values[V] = ++Objects << ObjectShift;
  return isa<Argument>(V) ? Point.Parameter : 0;
}

void Sample::evaluateMembers(const Loop *L) {
  for (const BasicBlock *Block : Nest.members(L)) {
    if (const Loop *Inner = Nest.childHolding(L, Block)) {
      enter(*Inner);
      evaluateMembers(Inner);
      continue;
    }
    for (const Instruction &I : *Block)
      if (!isa<PHINode>(I) || !L || Block != L->getHeader())
        evaluate(I);
  }
}

void Sample::evaluate(const Instruction &I) {
  if (I.getType()->isVoidTy())
    return;
  int64_t Result = SignExtend64(compute(I), widthOf(&I));
  Values[&I] = Result;
}

int64_t Sample::address(const User &Gep) const {
  const DataLayout &Layout = Nest.F.getParent()->getDataLayout();
  uint64_t Address = value(Gep.getOperand(0));
  for (auto Step = gep_type_begin(Gep); Step != gep_type_end(Gep); ++Step) {
    uint64_t Index = value(Step.getOperand());
    if (StructType *Record = Step.getStructTypeOrNull())
      Address +=
          uint64_t(Layout.getStructLayout(Record)->getElementOffset(Index));
    else
      Address += Index * elementStride(Step, Layout);
  }
  return Address;
}

int64_t Sample::computeCall(const CallBase &Call) const {
  if (isLoopMarker(Call))
    return value(Call.getArgOperand(MarkerFirst));
  auto Argument = [&](unsigned N) {
    return N < Call.arg_size() ? value(Call.getArgOperand(N)) : 0;
  };
  StringRef Name = builtinName(calleeName(Call));
  int64_t A = Argument(0), B = Argument(1);
  if (classify(Call) == Operation::WorkItem)
    return placeAt(placeOf(Call), A, Point);
  if (Call.getType()->isIntegerTy()) {
    if (Name == "min" || Name == "smin" || Name == "umin")
      return std::min(A, B);
    if (Name == "max" || Name == "smax" || Name == "umax")
      return std::max(A, B);
    if (Name == "clamp")
      return std::min(std::max(A, B), Argument(2));
    if (Name == "abs")
      return A < 0 ? difference(0, A) : A;
    if (Name == "mul24" || Name == "mad24")
      return uint64_t(A) * B + Argument(2);
  }
  return Call.getType()->isPointerTy() ? ++Objects << ObjectShift : A;
}

int64_t Sample::compute(const Instruction &I) const {
  auto Operand = [&](unsigned N) { return value(I.getOperand(N)); };
  switch (I.getOpcode()) {
  case Instruction::Alloca:
    return ++Objects << ObjectShift;
  case Instruction::GetElementPtr:
    return I.getType()->isPointerTy() ? address(I) : 0;
  case Instruction::Load:
    if (I.getType()->isPointerTy())
      return scramble(Operand(0)) << ObjectShift;
    return Nest.dependence(&I).OnData ? scramble(Operand(0)) : Point.Parameter;
  case Instruction::Call:
    return computeCall(cast<CallBase>(I));
  case Instruction::ZExt:
    return zeroExtended(Operand(0), widthOf(I.getOperand(0)));
  case Instruction::Select:
    return Operand(Operand(0) ? 1 : 2);
  case Instruction::ICmp:
    return ICmpInst::compare(APInt(64, Operand(0), true),
                             APInt(64, Operand(1), true),
                             cast<ICmpInst>(I).getPredicate());
  case Instruction::PHI:
    // Constants mostly come from the paths that skip the work.
    for (const Value *Incoming : I.operands())
      if (!isa<Constant>(Incoming))
        return value(Incoming);
    return Operand(0);
  default:
    break;
  }
  if (isContainerSize(&I, Nest))
    return Point.Parameter;
  if (I.isBinaryOp() && I.getType()->isIntegerTy())
    return arithmetic(I.getOpcode(), Operand(0), Operand(1), widthOf(&I));
  // Casts keep their value; floating point keeps only what it depends on.
  uint64_t Sum = 0;
  for (const Value *Used : I.operands())
    Sum += value(Used);
  return Sum;
}

} // namespace pydevmap
