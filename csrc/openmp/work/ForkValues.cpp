//===- ForkValues.cpp - The values of a region that are known at its fork -===//

#include "openmp/work/ForkValues.h"
#include "ir/Kernel.h"
#include "ir/Operation.h"
#include "ir/canonical/Flattener.h"
#include "openmp/regions/Captures.h"
#include "openmp/regions/Worksharing.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MaxDepth = 16;
/// Keeps a huge region from costing its loads times its writes.
constexpr size_t MaxAliasQueries = 1 << 17;

/// All that branches, worksharing loops and copies are computed from.
SmallSetVector<const Value *, 32> findBounds(const RegionBody &Body) {
  SmallSetVector<const Value *, 32> Bounds;
  for (const BasicBlock *Block : Body.Order)
    for (const Instruction &I : *Block)
      if (isLoopMarker(I) || isa<BranchInst, SwitchInst>(I))
        Bounds.insert(I.op_begin(), I.op_end());
      else if (auto *Copy = dyn_cast<MemIntrinsic>(&I))
        Bounds.insert(Copy->getLength());
  for (unsigned Next = 0; Next < Bounds.size(); ++Next)
    if (auto *I = dyn_cast<Instruction>(Bounds[Next]);
        I && (isa<PHINode, LoadInst>(I) || isPlainArithmetic(*I)))
      Bounds.insert(I->op_begin(), I->op_end());
  return Bounds;
}

bool isConstantText(const Value *V) {
  auto *Global = dyn_cast<GlobalVariable>(getUnderlyingObject(V));
  return Global && Global->isConstant();
}

const Loop *commonLoop(const Instruction &A, const Instruction &B,
                       const LoopInfo &Loops) {
  const Loop *L = Loops.getLoopFor(A.getParent());
  while (L && !L->contains(&B))
    L = L->getParentLoop();
  return L;
}

bool followsLoop(const Value &V, const LoopInfo &Loops) {
  SmallSetVector<const Value *, 16> Sources;
  Sources.insert(&V);
  for (unsigned Next = 0; Next < Sources.size(); ++Next) {
    auto *I = dyn_cast<Instruction>(Sources[Next]);
    if (I && isa<PHINode>(I) && Loops.isLoopHeader(I->getParent()))
      return true;
    if (I && (isa<LoadInst>(I) || isPlainArithmetic(*I)))
      Sources.insert(I->op_begin(), I->op_end());
  }
  return false;
}

/// The region may test a loop's step before it divides by it.
void makeDivisorSafe(Instruction &Division) {
  IRBuilder<> B(&Division);
  Value *Dividend = B.CreateFreeze(Division.getOperand(0)),
        *Divisor = B.CreateFreeze(Division.getOperand(1));
  Value *Overflows = B.CreateAnd(
      B.CreateICmpEQ(Divisor, Constant::getAllOnesValue(Divisor->getType())),
      B.CreateICmpEQ(Dividend, B.getInt(APInt::getSignedMinValue(
                                   Divisor->getType()->getIntegerBitWidth()))));
  Division.setOperand(0, Dividend);
  Division.setOperand(
      1, B.CreateSelect(B.CreateOr(B.CreateIsNull(Divisor), Overflows),
                        ConstantInt::get(Divisor->getType(), 1), Divisor));
}

/// Finds the user's global for each of the copy's.
struct Originals final : ValueMaterializer {
  Originals(Module &M, const Flattener &Copier) : M(M), Copier(Copier) {}

  Value *materialize(Value *V) override {
    auto *Global = dyn_cast<GlobalValue>(V);
    if (auto *Intrinsic = dyn_cast<Function>(V);
        Intrinsic && Intrinsic->isIntrinsic())
      return M.getOrInsertFunction(V->getName(), Intrinsic->getFunctionType())
          .getCallee();
    if (!Global || V->getName() != ZeroVariable)
      return Global ? Copier.original(Global) : nullptr;
    return M.getOrInsertGlobal(ZeroVariable, Global->getValueType(), [&] {
      Type *T = Global->getValueType();
      return new GlobalVariable(M, T, /*isConstant=*/true,
                                GlobalValue::PrivateLinkage,
                                Constant::getNullValue(T), ZeroVariable);
    });
  }

  Module &M;
  const Flattener &Copier;
};

} // namespace

bool isPlainArithmetic(const Instruction &I) {
  // Under strict floating point, even a conversion can raise a flag.
  auto IsPlain = [](const Value *V) { return V->getType()->isIntOrPtrTy(); };
  return isa<BinaryOperator, CastInst, ICmpInst, SelectInst, FreezeInst,
             GetElementPtrInst, MinMaxIntrinsic>(I) &&
         IsPlain(&I) && all_of(I.operands(), IsPlain);
}

ForkValues::ForkValues(RegionBody &Body, const Kernel &Region,
                       Flattener &Copier, EarlyReads Allowed)
    : Builder(Body.F.getContext(),
              InstSimplifyFolder(Body.F.getParent()->getDataLayout())),
      Body(Body), Region(Region), Allowed(Allowed) {
  Builder.SetInsertPoint(Body.Prologue->getTerminator());
  for (BasicBlock *Block : Body.Order)
    for (const Instruction &I : *Block) {
      if (Body.Doomed.contains(Block))
        break;
      Effect Does = Body.effectOf(I);
      if (Does == Effect::Acquires || Does == Effect::Flushes ||
          Does == Effect::Orders || Does >= Effect::Harmless ||
          isa<FenceInst>(I) ||
          ((I.isAtomic() || I.isVolatile()) && !I.use_empty()))
        Gates.push_back(&I);
      bool OnlyOrders = isa<LoadInst, FenceInst>(I) ||
                        I.isLifetimeStartOrEnd() ||
                        (isa<CallBase>(I) && Does < Effect::Computes);
      bool TakesNoAddress =
          isa<CallBase>(I) && Does <= Effect::Acts &&
          none_of(cast<CallBase>(I).args(), [](const Value *V) {
            return V->getType()->isPointerTy() && !isConstantText(V);
          });
      if (I.mayWriteToMemory() && !OnlyOrders && !TakesNoAddress &&
          Does != Effect::Allocates)
        Writes.push_back(&I);
    }

  auto Bounds = findBounds(Body);
  Copier.withAliases(Body.F, [&](AAResults &Results) {
    for (BasicBlock *Block : Body.Order) {
      Reaches[Block] = findReach(*Block);
      if (Block == Body.Prologue)
        continue;
      for (Instruction &I : make_early_inc_range(*Block)) {
        if (!Bounds.contains(&I) ||
            !all_of(I.operands(), [&](const Value *V) { return isKnown(V); }))
          continue;
        if (isPlainArithmetic(I)) {
          I.moveBefore(*Body.Prologue, Builder.GetInsertPoint());
        } else if (auto *Load = dyn_cast<LoadInst>(&I)) {
          BatchAAResults Aliases(Results);
          hoist(*Load, Aliases);
        }
      }
    }
  });
}

bool ForkValues::isKnown(const Value *V) const {
  if (auto *I = dyn_cast<Instruction>(V))
    return I->getParent() == Body.Prologue;
  auto *Parameter = dyn_cast<Argument>(V);
  if (!Parameter)
    return isa<Constant>(V) && !threadLocalIn(V);
  return all_of(Region.Forks, [&](const CallBase *Fork) {
    const Value *Passed = argumentFor(*Fork, Parameter->getArgNo());
    return Passed && Passed->getType() == V->getType();
  });
}

Value *ForkValues::recompute(const Instruction &I, ArrayRef<Value *> Operands) {
  Instruction *Copy = I.clone();
  for (auto [N, Operand] : enumerate(Operands))
    Copy->setOperand(N, Operand);
  Copy->dropPoisonGeneratingFlags();
  Builder.Insert(Copy);
  Value *Simpler = simplifyInstruction(Copy, {I.getModule()->getDataLayout()});
  if (!Simpler)
    return Copy;
  Copy->eraseFromParent();
  return Simpler;
}

Value *ForkValues::atFirstIteration(Value *V, const Loop *L, unsigned Depth) {
  auto *I = dyn_cast<Instruction>(V);
  if (isKnown(V) || !I || !L || Depth > MaxDepth)
    return isKnown(V) ? V : nullptr;
  if (isLoopMarker(*I))
    return atFirstIteration(I->getOperand(MarkerFirst), nullptr);
  if (auto *Phi = dyn_cast<PHINode>(I);
      Phi && Phi->getParent() == L->getHeader() && L->getLoopPredecessor())
    return atFirstIteration(
        Phi->getIncomingValueForBlock(L->getLoopPredecessor()), L, Depth + 1);
  if (!isPlainArithmetic(*I))
    return nullptr;
  SmallVector<Value *, 3> Operands;
  for (Value *Operand : I->operands())
    if (!Operands.emplace_back(atFirstIteration(Operand, L, Depth + 1)))
      return nullptr;
  return recompute(*I, Operands);
}

Value *ForkValues::findReach(BasicBlock &Block) {
  if (&Block == Body.Prologue)
    return Builder.getTrue();
  BasicBlock *Above = Body.Tree[&Block]->getIDom()->getBlock();
  if (Body.PostTree.dominates(&Block, Above))
    return Reaches.lookup(Above);
  Value *Any = nullptr;
  for (BasicBlock *From : predecessors(&Block)) {
    if (Body.Tree.dominates(&Block, From))
      continue;
    Value *Taken = Reaches.lookup(From);
    auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
    if (!Taken || !Branch)
      return nullptr;
    if (Branch->isConditional()) {
      // A loop's body runs if its first test passes.
      const Loop *L = Body.Loops.getLoopFor(From);
      bool Enters = L && L->getHeader() == From && L->isLoopExiting(From) &&
                    L->contains(&Block);
      Value *Test =
          atFirstIteration(Branch->getCondition(), Enters ? L : nullptr);
      if (!Test)
        return nullptr;
      Taken = Builder.CreateLogicalAnd(Taken, Branch->getSuccessor(0) == &Block
                                                  ? Test
                                                  : Builder.CreateNot(Test));
    }
    Any = Any ? Builder.CreateLogicalOr(Any, Taken) : Taken;
  }
  return Any;
}

/// A captured or global variable can be read whatever the region goes on to do.
bool ForkValues::isInsideVariable(const LoadInst &Load) const {
  const DataLayout &Layout = Load.getModule()->getDataLayout();
  int64_t Offset = 0;
  const Value *Base = GetPointerBaseWithConstantOffset(Load.getPointerOperand(),
                                                       Offset, Layout);
  if (auto *Parameter = dyn_cast<Argument>(Base))
    Base = Region.Entry->getArg(Parameter->getArgNo());
  else if (!(Base = Body.Copier.original(Base)) ||
           cast<GlobalValue>(Base)->hasExternalWeakLinkage())
    return false;
  bool MayBeNull, MayBeFreed;
  uint64_t Size =
      Base->getPointerDereferenceableBytes(Layout, MayBeNull, MayBeFreed);
  return !MayBeNull && Offset >= 0 &&
         Offset + Layout.getTypeStoreSize(Load.getType()).getFixedValue() <=
             Size;
}

/// Whether Earlier may run before Load does for the first time.
bool ForkValues::mayPrecede(const Instruction &Earlier, const LoadInst &Load) {
  const BasicBlock *From = Earlier.getParent(), *To = Load.getParent();
  if (From == To)
    return Earlier.comesBefore(&Load);
  auto [Known, IsNew] = Leading.try_emplace(To);
  SmallPtrSetImpl<const BasicBlock *> &Before = Known->second;
  if (IsNew)
    for (SmallVector<const BasicBlock *> Pending = {To}; !Pending.empty();) {
      const BasicBlock *Block = Pending.pop_back_val();
      for (const BasicBlock *Above : predecessors(Block))
        // A load that is read early runs in the first round of its loops.
        if (!(Body.Tree.dominates(Block, Above) &&
              Body.Loops.isLoopHeader(Block) &&
              Body.Loops.getLoopFor(Block)->contains(To)) &&
            Before.insert(Above).second)
          Pending.push_back(Above);
    }
  return Before.contains(From);
}

/// No pointer that the region loads, and no other thread, can reach a local
/// that is only captured.
bool ForkValues::isOnlyCapturedLocal(const Value &Object) {
  auto [Known, IsNew] = IsUnaliased.try_emplace(&Object);
  if (auto *Parameter = dyn_cast<Argument>(&Object); IsNew && Parameter)
    Known->second = all_of(Region.Forks, [&](CallBase *Fork) {
      return isOnlyCaptured(*argumentFor(*Fork, Parameter->getArgNo()));
    });
  return Known->second;
}

/// False if the value at the fork says little of the work. Otherwise Exact gets
/// the places where that value is sure to be the one that the region reads.
bool ForkValues::staysUnchanged(const LoadInst &Load, BatchAAResults &Aliases,
                                Scopes &Exact) {
  const Value *Pointer = Load.getPointerOperand(),
              *Object = getUnderlyingObject(Pointer);
  bool Unaliased = isOnlyCapturedLocal(*Object);
  AliasQueries += Gates.size() + Writes.size();
  for (const Instruction *Gate :
       ArrayRef(Gates).take_front(Unaliased ? 0 : Gates.size())) {
    if (mayPrecede(*Gate, Load))
      return false;
    if (const Loop *Common = commonLoop(*Gate, Load, Body.Loops))
      Exact.insert(Common);
  }

  auto *Global = dyn_cast<GlobalVariable>(Object);
  bool IsScalar = Global && !Global->getValueType()->isAggregateType();
  const SharedLoop *Shared = Body.sharedLoopOf(Load.getParent());
  for (const Instruction *Write : Writes) {
    const Value *To = isa<CallBase>(Write)
                          ? nullptr
                          : Write->getOperand(isa<StoreInst>(Write));
    bool NamesObject = any_of(Write->operands(), [&](const Value *V) {
      SmallVector<const Value *> Bases;
      if (V->getType()->isPointerTy())
        getUnderlyingObjects(V, Bases);
      return is_contained(Bases, Object);
    });
    if ((Unaliased && !NamesObject) ||
        !isModSet(Aliases.getModRefInfo(Write, MemoryLocation::get(&Load))))
      continue;
    if ((To && areAlike(To, Pointer)) ||
        (NamesObject && (Unaliased || IsScalar)))
      return false;
    const Loop *Common = commonLoop(*Write, Load, Body.Loops);
    bool Precedes = mayPrecede(*Write, Load);
    if (!Precedes && !Common)
      continue;
    // Iterations seldom change what the others read, and what a loop walks
    // through is seldom a scalar variable. That is enough for an estimate.
    bool IsUnlikely = (Shared && Shared->Loop->contains(Write) &&
                       !Shared->Loop->getParentLoop()) ||
                      (IsScalar && isa_and_nonnull<GetElementPtrInst>(To) &&
                       followsLoop(*To, Body.Loops));
    if (!IsUnlikely)
      return false;
    Exact.insert(Precedes ? nullptr : Common);
  }
  return true;
}

/// Whether the region, when it first comes to User, has the same value for V as
/// the fork has.
bool ForkValues::isExactAt(Value *V, const Instruction &User) const {
  return all_of(stepsBehind(V), [&](const Instruction *Step) {
    auto Found = ExactIn.find(Step);
    return Found == ExactIn.end() || all_of(Found->second, [&](const Loop *L) {
             return L && L->contains(&User);
           });
  });
}

/// A condition under which Load's address can be read at the fork, or null.
Value *ForkValues::whenReadable(LoadInst &Load) {
  if (Allowed == EarlyReads::Unchecked || isInsideVariable(Load))
    return Builder.getTrue();
  Value *Pointer = Load.getPointerOperand();
  if (Allowed == EarlyReads::OfVariables || !isExactAt(Pointer, Load))
    return nullptr;
  const DataLayout &Layout = Load.getModule()->getDataLayout();
  int64_t Offset = 0;
  const Value *Base = GetPointerBaseWithConstantOffset(Pointer, Offset, Layout);
  int64_t End = Offset + Layout.getTypeStoreSize(Load.getType());
  // Where a later field of a structure is read, so can an earlier one be.
  for (const CertainRead &Earlier : Reads.lookup(Base))
    if (Offset >= 0 && End <= Earlier.End &&
        Body.Tree.dominates(Earlier.In, Load.getParent()))
      return reaches(Earlier.In);
  Value *When = reaches(Load.getParent());
  if (!When || !isExactAt(When, Load))
    return nullptr;
  if (isa<LoadInst, Argument>(Base) && Offset >= 0)
    Reads[Base].push_back({Load.getParent(), End});
  return When;
}

void ForkValues::hoist(LoadInst &Load, BatchAAResults &Aliases) {
  Module &M = *Load.getModule();
  const DataLayout &Layout = M.getDataLayout();
  Value *Pointer = Load.getPointerOperand();
  if (!Load.isSimple() || !Load.getType()->isIntOrPtrTy() ||
      Load.getPointerAddressSpace() || AliasQueries > MaxAliasQueries ||
      Layout.getTypeStoreSize(Load.getType()) > sizeof(uint64_t))
    return;
  Scopes Exact;
  if (Allowed != EarlyReads::Unchecked && !staysUnchanged(Load, Aliases, Exact))
    return;
  Value *When = whenReadable(Load);
  if (!When)
    return;

  Value *&Early = Loaded[{Pointer, Load.getType(), When}];
  if (!Early) {
    Value *Safe = Builder.CreateSelect(
        When, Pointer, M.getOrInsertGlobal(ZeroVariable, Builder.getInt64Ty()));
    Early = Builder.CreateAlignedLoad(
        Load.getType(), Safe,
        std::min(Load.getAlign(), Layout.getABITypeAlign(Load.getType())));
  }
  ExactIn[Early].insert(Exact.begin(), Exact.end());
  Load.replaceAllUsesWith(Early);
  Load.eraseFromParent();
}

SmallVector<Instruction *> stepsBehind(Value *V) {
  SmallSetVector<Instruction *, 32> Steps;
  if (auto *Last = dyn_cast<Instruction>(V))
    Steps.insert(Last);
  for (unsigned Next = 0; Next < Steps.size(); ++Next)
    for (Value *Operand : Steps[Next]->operands())
      if (auto *Step = dyn_cast<Instruction>(Operand))
        Steps.insert(Step);
  SmallVector<Instruction *> Ordered(Steps.begin(), Steps.end());
  sort(Ordered,
       [](Instruction *A, Instruction *B) { return A->comesBefore(B); });
  return Ordered;
}

Value *conditionOf(const LoadInst &Early) {
  auto *Select = dyn_cast<SelectInst>(Early.getOperand(0));
  return Select && Select->getOperand(2)->getName() == ZeroVariable
             ? Select->getOperand(0)
             : nullptr;
}

Value *addressOf(const LoadInst &Early) {
  Value *Pointer = Early.getOperand(0);
  return conditionOf(Early) ? cast<User>(Pointer)->getOperand(1) : Pointer;
}

Value *emitAtFork(Value *V, CallBase &Fork, const Flattener &Copier) {
  IRBuilder<> B(&Fork);
  ValueToValueMapTy Map;
  auto MapParameter = [&](Value *Input) {
    if (auto *Parameter = dyn_cast<Argument>(Input))
      Map[Input] = argumentFor(Fork, Parameter->getArgNo());
  };
  Originals Globals(*Fork.getModule(), Copier);
  ValueMapper Mapper(Map, RF_NoModuleLevelChanges, nullptr, &Globals);
  MapParameter(V);
  for (Instruction *Step : stepsBehind(V)) {
    for_each(Step->operands(), MapParameter);
    Instruction *Copy = Step->clone();
    Copy->dropUnknownNonDebugMetadata();
    Copy->dropPoisonGeneratingFlags();
    B.Insert(Copy)->setDebugLoc(Fork.getDebugLoc());
    Mapper.remapInstruction(*Copy);
    if (Copy->isIntDivRem())
      makeDivisorSafe(*Copy);
    // A variable that the region would not have read may be unset.
    Map[Step] =
        isa<LoadInst>(Copy) || Copy->isShift() ? B.CreateFreeze(Copy) : Copy;
  }
  return Mapper.mapValue(*V);
}

} // namespace pydevmap
