//===- PrivateMemory.cpp - The memory that each thread has for itself -----===//

#include "safety/PrivateMemory.h"
#include "ir/Operation.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

Objects only(unsigned Number) {
  Objects One;
  One.set(Number);
  return One;
}

bool mayHoldPointer(const Type *T) {
  return T->isPtrOrPtrVectorTy() || any_of(T->subtypes(), mayHoldPointer);
}

/// An access to a[k] in `for (k = First; k < End; k++)`, in every iteration.
struct Sweep {
  const Value *Array, *First, *End;
  const Type *Element;
  const Loop *Over;
};

std::optional<Sweep> sweepOf(const Instruction &Access,
                             const RegionBody &Body) {
  auto *Address =
      dyn_cast_or_null<GetElementPtrInst>(getLoadStorePointerOperand(&Access));
  if (!Address || !all_of(drop_end(Address->indices()),
                          [](const Value *V) { return match(V, m_Zero()); }))
    return std::nullopt;
  const Value *Index = *std::prev(Address->idx_end());
  match(Index, m_ZExtOrSExt(m_Value(Index)));
  auto *Counter = dyn_cast<PHINode>(Index);
  const Loop *L =
      Counter ? Body.Loops.getLoopFor(Counter->getParent()) : nullptr;
  if (!L || !L->contains(&Access) || Counter->getParent() != L->getHeader() ||
      L->getExitingBlock() != L->getHeader() || !L->getLoopLatch() ||
      !L->getLoopPredecessor() || Access.getParent() == L->getHeader())
    return std::nullopt;
  auto *Test =
      dyn_cast<ICmpInst>(L->getHeader()->getTerminator()->getOperand(0));
  if (!Test || !ICmpInst::isLT(Test->getPredicate()) ||
      !L->contains(L->getHeader()->getTerminator()->getSuccessor(0)) ||
      !match(Test->getOperand(0), m_ZExtOrSExtOrSelf(m_Specific(Counter))) ||
      !match(Counter->getIncomingValueForBlock(L->getLoopLatch()),
             m_c_Add(m_Specific(Counter), m_One())))
    return std::nullopt;
  return Sweep{Address->getPointerOperand(),
               Counter->getIncomingValueForBlock(L->getLoopPredecessor()),
               Test->getOperand(1), Address->getResultElementType(), L};
}

} // namespace

PrivateMemory::PrivateMemory(Subject &S)
    : S(S), All(1), Published(only(SharedMemory)) {
  All[SharedMemory].Contents = Published;
  std::vector<const Instruction *> Code;
  for (const BasicBlock *Block : S.Body.Order)
    for (const Instruction &I : *Block) {
      Code.push_back(&I);
      Effect Does = S.effectOf(I);
      // What a call hands to each thread may well be that thread's own.
      bool HandsOut = Does >= Effect::Harmless && !S.pieceOf(I) &&
                      I.getType()->isPointerTy();
      if (isa<AllocaInst>(I) || Does == Effect::Allocates || HandsOut) {
        Pointees[&I] = only(All.size());
        All.emplace_back().MadeBy = &I;
      }
    }
  for (bool Changed = true; std::exchange(Changed, false);)
    for (const Instruction *I : Code)
      Changed |= followPointers(*I);
  for (const Instruction *I : Code)
    if (S.effectOf(*I) == Effect::Broadcasts)
      noteBroadcast(*I);
  Published = reachable(Published);
  IsComplete = true;

  for (const Instruction *I : Code) {
    Footprint Made = findFootprint(*I);
    for (unsigned Number : Made.Reads)
      All[Number].Readers.push_back(I);
    for (unsigned Number : Made.Writes)
      All[Number].Writers.push_back(I);
    if (!Made.Reads.empty() || !Made.Writes.empty())
      Footprints[I] = std::move(Made);
  }
  for (Object &O : drop_begin(All))
    O.Accumulates = findOperators(O);
}

const Footprint &PrivateMemory::footprint(const Instruction &I) const {
  static const Footprint Nothing;
  auto Found = Footprints.find(&I);
  return Found == Footprints.end() ? Nothing : Found->second;
}

Objects PrivateMemory::pointees(const Value *V) const {
  if (isa<Instruction>(V)) {
    Objects Found = Pointees.lookup(V);
    return Found.empty() && IsComplete && V->getType()->isPointerTy()
               ? only(SharedMemory)
               : Found;
  }
  bool IsAddress = V->getType()->isPointerTy() && !isa<ConstantData>(V);
  return IsAddress ? only(SharedMemory) : Objects();
}

Objects PrivateMemory::reachable(Objects From) const {
  for (bool Grew = true; std::exchange(Grew, false);)
    for (unsigned Number : Objects(From))
      Grew |= From |= All[Number].Contents;
  return From;
}

bool PrivateMemory::pointsToThreadsOwn(const Value *V) const {
  for (unsigned Number : pointees(V))
    if (Number != SharedMemory && !S.pieceOf(*All[Number].MadeBy))
      return true;
  return false;
}

Footprint PrivateMemory::findFootprint(const Instruction &I) const {
  if (isa<LoadInst>(I))
    return {pointees(I.getOperand(0)), {}};
  if (isa<StoreInst>(I))
    return {{}, pointees(I.getOperand(1))};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst, VAArgInst>(I))
    return {pointees(I.getOperand(0)), pointees(I.getOperand(0))};
  if (auto *Fill = dyn_cast<MemIntrinsic>(&I))
    return {isa<MemTransferInst>(I) ? pointees(Fill->getArgOperand(1))
                                    : Objects(),
            pointees(Fill->getRawDest())};
  Effect Does = S.effectOf(I);
  Footprint Made;
  // An error exit can show all that its values lead to.
  if (calleeName(I) == CheckMarker)
    for (const Value *Shown : cast<CallBase>(I).args())
      if (Shown->getType()->isPointerTy())
        Made.Reads |= reachable(pointees(Shown));
  if (Does < Effect::Computes || Does == Effect::Frees)
    return Made;
  auto &Call = cast<CallBase>(I);
  for (const Use &Argument : Call.args()) {
    Objects Given = Argument->getType()->isPointerTy()
                        ? reachable(pointees(Argument))
                        : Objects();
    if (!Call.onlyWritesMemory(Argument.getOperandNo()))
      Made.Reads |= Given;
    // The arguments after a format are only read, except by scanf.
    bool IsPrinted =
        Does == Effect::Prints ||
        (calleeName(I).contains("printf") && Argument.getOperandNo());
    if (!IsPrinted && Does != Effect::Allocates && !Call.onlyReadsMemory() &&
        !Call.onlyReadsMemory(Argument.getOperandNo()) &&
        !Call.isByValArgument(Argument.getOperandNo()))
      Made.Writes |= Given;
  }
  // All but a plain allocation come with contents.
  if (!Made.Reads.empty() || calleeName(I) == "calloc" ||
      Does >= Effect::Harmless)
    for (unsigned Number : pointees(&I))
      if (All[Number].MadeBy == &I)
        Made.Writes.set(Number);
  return Made;
}

/// One step of a points-to analysis that ignores order and fields.
bool PrivateMemory::followPointers(const Instruction &I) {
  Objects Result, Stored;
  Footprint Made = I.mayReadOrWriteMemory() ? findFootprint(I) : Footprint();
  Objects Loaded;
  for (unsigned Number : Made.Reads)
    Loaded |= All[Number].Contents;
  if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(I)) {
    Stored =
        pointees(I.getOperand(isa<StoreInst>(I) ? 0 : I.getNumOperands() - 1));
  } else if (isa<MemIntrinsic>(I) || S.effectOf(I) == Effect::Allocates) {
    Stored = std::exchange(Loaded, {});
  } else if (isa<CallBase>(I)) {
    // The library returns places in its arguments. What another callee does
    // with private memory is judged at the call, which reads and writes it.
    if (S.effectOf(I) >= Effect::Harmless)
      Loaded.clear();
    else
      for (const Value *Argument : cast<CallBase>(I).args())
        Loaded |= pointees(Argument);
    Loaded.set(SharedMemory);
    if (S.effectOf(I) >= Effect::Harmless || calleeName(I).starts_with("strto"))
      Stored = Loaded;
  } else if (isa<GetElementPtrInst>(I)) {
    Result = pointees(I.getOperand(0));
  } else if (!isa<LoadInst, CmpInst, AllocaInst>(I) &&
             !match(&I, m_Sub(m_PtrToInt(m_Value()), m_PtrToInt(m_Value())))) {
    for (const Value *Operand : I.operands())
      Result |= pointees(Operand);
    if (isa<IntToPtrInst, LandingPadInst>(I)) {
      Result.set(SharedMemory);
      // An address may have been kept in memory as an integer.
      if (auto *Load = dyn_cast_or_null<LoadInst>(
              I.getNumOperands() ? I.getOperand(0) : nullptr))
        for (unsigned Number : pointees(Load->getPointerOperand()))
          Result |= All[Number].Contents;
    }
  }
  if (mayHoldPointer(I.getType()))
    Result |= Loaded;

  bool Changed = !Result.empty() && (Pointees[&I] |= Result);
  for (unsigned Number : Made.Writes)
    if (Number != SharedMemory)
      Changed |= All[Number].Contents |= Stored;
    else if (!isa<CallBase>(I) || isa<MemIntrinsic>(I))
      Published |= Stored;
  return Changed;
}

void PrivateMemory::noteBroadcast(const Instruction &Call) {
  constexpr unsigned ListOperand = 3;
  for (unsigned List : pointees(Call.getOperand(ListOperand)))
    for (unsigned Variable : All[List].Contents) {
      Published |= All[Variable].Contents;
      for (const BasicBlock *From : predecessors(Call.getParent()))
        All[Variable].BroadcastFrom.push_back(S.pieceOf(From->front()));
    }
}

Operators PrivateMemory::findOperators(const Object &O) const {
  Operators By = AnyOperator;
  SmallPtrSet<const Instruction *, 8> Updated;
  for (const Instruction *Write : O.Writers) {
    if (S.pieceOf(*Write)) {
      Update Made = updateBy(*Write);
      By &= Made.By;
      Updated.insert(Made.Old ? Made.Old : Write);
    } else if (isa<StoreInst, MemSetInst>(Write)) {
      const Value *Initial = Write->getOperand(isa<MemSetInst>(Write));
      By &= isa<MemSetInst>(Write) && !match(Initial, m_Zero())
                ? Idempotent
                : neutralFor(Initial);
    } else if (calleeName(*Write) != "calloc") {
      By &= Idempotent;
    }
  }
  bool OnlyUpdates = all_of(O.Readers, [&](const Instruction *Read) {
    return !S.pieceOf(*Read) || Updated.contains(Read);
  });
  return OnlyUpdates && !Updated.empty() ? By : 0;
}

/// Whether Write, in the same iteration or block, has set all that Read reads.
bool PrivateMemory::overwrites(const Instruction &Write,
                               const Instruction &Read) const {
  const RegionBody &Body = S.Body;
  const DataLayout &Layout = Body.F.getParent()->getDataLayout();
  if (&Write == &Read || S.pieceOf(Write) != S.pieceOf(Read))
    return false;
  if (auto *Fill = dyn_cast<MemIntrinsic>(&Write)) {
    auto *Size = dyn_cast<ConstantInt>(Fill->getLength());
    auto *Slot = dyn_cast<AllocaInst>(Fill->getDest());
    auto *Block = dyn_cast<CallBase>(Fill->getDest());
    bool IsWhole =
        Slot ? Size && Slot->getAllocationSize(Layout) ==
                           TypeSize::getFixed(Size->getZExtValue())
             : Block &&
                   is_contained({"malloc", "_Znam", "_Znwm"},
                                calleeName(*Block)) &&
                   areAlike(Block->getArgOperand(0), Fill->getLength());
    return IsWhole && Body.Tree.dominates(&Write, &Read);
  }
  auto *Store = dyn_cast<StoreInst>(&Write);
  if (!Store || !isa<LoadInst>(Read) ||
      Store->getValueOperand()->getType() != Read.getType())
    return false;
  if (Store->getPointerOperand() == Read.getOperand(0) &&
      Body.Tree.dominates(&Write, &Read))
    return true;
  std::optional<Sweep> Set = sweepOf(Write, Body), Got = sweepOf(Read, Body);
  return Set && Got && Set->Array == Got->Array &&
         Set->Element == Got->Element && Set->First == Got->First &&
         Set->End == Got->End &&
         !Body.sharedLoopOf(Set->Over->getHeader()) ==
             !Body.sharedLoopOf(Set->Over->getLoopPredecessor()) &&
         !Set->Over->contains(&Read) &&
         Body.Tree.dominates(Write.getParent(), Set->Over->getLoopLatch()) &&
         Body.Tree.dominates(Set->Over->getHeader(), Read.getParent());
}

bool PrivateMemory::readsLeftover(const Instruction &Read,
                                  unsigned Number) const {
  auto [Known, IsNew] = Leftovers.try_emplace({&Read, Number});
  if (IsNew)
    Known->second = findLeftover(Read, Number);
  return Known->second;
}

bool PrivateMemory::findLeftover(const Instruction &Read,
                                 unsigned Number) const {
  const Object &O = All[Number];
  const Piece *Here = S.pieceOf(Read);
  bool WrittenInPieces = false, WrittenElsewhere = false;
  for (const Instruction *Write : O.Writers) {
    const Piece *There = S.pieceOf(*Write);
    bool IsCopiedOut =
        There && Here && Here->Follows && There->Iterates == Here->Follows;
    WrittenInPieces |=
        There && (There->Iterates || !is_contained(O.BroadcastFrom, There));
    WrittenElsewhere |= !Here || (There != Here && !IsCopiedOut);
    if (WrittenInPieces && WrittenElsewhere)
      break;
  }
  WrittenElsewhere =
      WrittenElsewhere ||
      (WrittenInPieces && any_of(O.Writers, [&](const Instruction *Write) {
         return S.Body.isSetByPosition(*Write, Read);
       }));
  // Memory that only this piece writes holds nothing when a thread begins, and
  // any iteration may be a thread's first. So each must write what it reads.
  if (!WrittenInPieces || !WrittenElsewhere)
    return false;
  return !Here || none_of(O.Writers, [&](const Instruction *Write) {
    return overwrites(*Write, Read);
  });
}

} // namespace pydevmap
