//===- TripCount.cpp - A region's iterations, computed at its fork --------===//
//
// The instructions behind the canonical loop's bounds are copied to the fork.
// A wrong count would only cost speed, so the one duty here is never to trap.
//
//===----------------------------------------------------------------------===//

#include "dialects/openmp/TripCount.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Operation.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Bounds the work that a fork gains.
constexpr unsigned MaxSliceLength = 64;

class Slice {
public:
  Slice(const Kernel &Region, const KernelReader &Reader)
      : Region(Region), Reader(Reader) {
    Complete = Region.MainLoop &&
               add(Region.MainLoop->getArgOperand(MarkerFirst), 0) &&
               add(Region.MainLoop->getArgOperand(MarkerLast), 0);
  }

  bool Complete;
  /// Operands come before their users.
  SmallSetVector<Instruction *, 16> Steps;
  SmallSetVector<Value *, 8> Inputs;

private:
  bool add(Value *V, unsigned Depth) {
    if (Depth > MaxSliceLength || Steps.size() > MaxSliceLength)
      return false;
    auto AddOperands = [&](User &U) {
      return all_of(U.operands(),
                    [&](Value *Operand) { return add(Operand, Depth + 1); });
    };
    if (auto *I = dyn_cast<Instruction>(V)) {
      if (!Steps.contains(I) && (!canRunEarly(*I) || !AddOperands(*I)))
        return false;
      Steps.insert(I);
      return true;
    }
    if (isa<Argument, GlobalValue>(V)) {
      Inputs.insert(V);
      return isAtEveryFork(*V);
    }
    return isa<Constant>(V) && AddOperands(*cast<Constant>(V));
  }

  bool isAtEveryFork(Value &Input) const {
    auto *Parameter = dyn_cast<Argument>(&Input);
    if (!Parameter)
      return Reader.original(&Input) &&
             !Reader.original(&Input)->isThreadLocal();
    unsigned Operand = forkOperandOf(Parameter->getArgNo());
    return Parameter->getArgNo() >= FirstCapturedParameter &&
           all_of(Region.Forks, [&](const CallBase *Fork) {
             return Operand < Fork->arg_size() &&
                    Fork->getArgOperand(Operand)->getType() == Input.getType();
           });
  }

  bool canRunEarly(Instruction &I) const {
    if (auto *Load = dyn_cast<LoadInst>(&I))
      return Load->isSimple() && !isOverwritten(*Load) &&
             (isInsideVariable(*Load) || isReadOnEntry(*Load));
    return isa<BinaryOperator, CastInst, CmpInst, SelectInst, FreezeInst,
               GetElementPtrInst, MinMaxIntrinsic>(I) &&
           !I.getType()->isVectorTy() &&
           // Under strict floating point, even a conversion can raise a flag.
           none_of(I.operands(), [](const Value *Operand) {
             return Operand->getType()->isFloatingPointTy();
           });
  }

  static bool isOverwritten(const LoadInst &Load) {
    return any_of(instructions(Load.getFunction()), [&](const Instruction &I) {
      return isa<StoreInst>(I) && I.getOperand(1) == Load.getPointerOperand();
    });
  }

  /// A captured or global variable can be read whatever the region goes on to
  /// do.
  bool isInsideVariable(const LoadInst &Load) const {
    const DataLayout &Layout = Region.Entry->getParent()->getDataLayout();
    int64_t Offset = 0;
    const Value *Base = GetPointerBaseWithConstantOffset(
        Load.getPointerOperand(), Offset, Layout);
    if (auto *Parameter = dyn_cast<Argument>(Base))
      Base = Region.Entry->getArg(Parameter->getArgNo());
    else if (!(Base = Reader.original(Base)))
      return false;
    bool MayBeNull, MayBeFreed;
    uint64_t Size =
        Base->getPointerDereferenceableBytes(Layout, MayBeNull, MayBeFreed);
    return !MayBeNull && Offset >= 0 &&
           Offset +
                   Layout.getTypeStoreSize(Load.getType()).getKnownMinValue() <=
               Size;
  }

  /// The region would make the same read, before it changed anything shared.
  static bool isReadOnEntry(const LoadInst &Load) {
    if (!Load.getParent()->isEntryBlock())
      return false;
    for (const Instruction *I = Load.getPrevNode(); I; I = I->getPrevNode())
      if (I->mayHaveSideEffects() && !isLoopMarker(*I) &&
          !(isa<StoreInst>(I) &&
            isa<AllocaInst>(getUnderlyingObject(I->getOperand(1)))))
        return false;
    return true;
  }

  const Kernel &Region;
  const KernelReader &Reader;
};

/// The region may test a loop's step before it divides by it.
void makeDivisorSafe(Instruction &Division) {
  IRBuilder<> B(&Division);
  Value *Divisor = B.CreateFreeze(Division.getOperand(1));
  Value *One = ConstantInt::get(Divisor->getType(), 1);
  Division.setOperand(
      1, B.CreateSelect(B.CreateICmpSLT(Divisor, One), One, Divisor));
}

} // namespace

bool isTripCountKnownAtFork(const Kernel &Region, const KernelReader &Reader) {
  return Region.Known.count("iterations") || Slice(Region, Reader).Complete;
}

Value *emitTripCount(const Kernel &Region, const KernelReader &Reader,
                     CallBase &Fork) {
  IRBuilder<> B(&Fork);
  if (auto Fixed = Region.Known.find("iterations"); Fixed != Region.Known.end())
    return B.getInt64(Fixed->second);
  Slice Bounds(Region, Reader);
  if (!Bounds.Complete)
    return nullptr;

  ValueToValueMapTy Map;
  for (Value *Input : Bounds.Inputs)
    if (auto *Parameter = dyn_cast<Argument>(Input))
      Map[Input] = Fork.getArgOperand(forkOperandOf(Parameter->getArgNo()));
    else
      Map[Input] = Reader.original(Input);
  ValueMapper Mapper(Map, RF_NoModuleLevelChanges);
  for (Instruction *Step : Bounds.Steps) {
    Instruction *Copy = B.Insert(Step->clone());
    Copy->dropPoisonGeneratingFlags();
    Mapper.remapInstruction(*Copy);
    if (Copy->isIntDivRem())
      makeDivisorSafe(*Copy);
    Map[Step] = Copy;
  }
  Value *First = Mapper.mapValue(*Region.MainLoop->getArgOperand(MarkerFirst));
  Value *Last = Mapper.mapValue(*Region.MainLoop->getArgOperand(MarkerLast));
  Value *Count = B.CreateAdd(B.CreateSub(Last, First),
                             ConstantInt::get(Last->getType(), 1));
  return B.CreateZExtOrTrunc(B.CreateFreeze(Count), B.getInt64Ty());
}

} // namespace pydevmap
