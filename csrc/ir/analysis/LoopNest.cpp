//===- LoopNest.cpp - A canonical kernel's loops and dependences ----------===//

#include "ir/analysis/LoopNest.h"
#include "ir/Markers.h"
#include "ir/Operation.h"
#include "ir/analysis/Counters.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Each pass carries dependences through one more level of loops.
constexpr unsigned MaxPasses = 8;

const Value *incoming(const PHINode &Phi, const Loop &L, bool FromInside) {
  for (const Use &U : Phi.incoming_values())
    if (L.contains(Phi.getIncomingBlock(U)) == FromInside)
      return U;
  return &Phi;
}

/// The deeper of Known and the innermost loop round Varies that holds Around.
const Loop *deeper(const Loop *Known, const Loop *Varies, const Loop *Around) {
  while (Varies && !Varies->contains(Around))
    Varies = Varies->getParentLoop();
  return Varies && (!Known || Known->contains(Varies)) ? Varies : Known;
}

bool readsMemory(Operation Class) {
  return Class == Operation::Load || Class == Operation::Atomic ||
         Class == Operation::Image || Class == Operation::Call;
}

} // namespace

const Value *startOf(const PHINode &Phi, const Loop &L) {
  return incoming(Phi, L, false);
}

const Value *nextOf(const PHINode &Phi, const Loop &L) {
  return incoming(Phi, L, true);
}

const Value *accessedPointer(const Instruction &I) {
  if (const Value *Pointer = getLoadStorePointerOperand(&I))
    return Pointer;
  Operation Class = classify(I);
  if (Class != Operation::Load && Class != Operation::Store &&
      Class != Operation::Atomic)
    return nullptr;
  for (const Value *Operand : I.operands())
    if (Operand->getType()->isPointerTy() && !isa<Function>(Operand))
      return Operand;
  return nullptr;
}

LoopNest::LoopNest(Function &Canonical) : F(Canonical), Tree(F), Loops(Tree) {
  append_range(Order, ReversePostOrderTraversal<Function *>(&F));
  for (BasicBlock *Block : Order) {
    const Loop *Around = Loops.getLoopFor(Block);
    if (Around && Around->getHeader() == Block)
      Members[Around->getParentLoop()].push_back(Block);
    Members[Around].push_back(Block);
    for (Instruction &I : *Block)
      if (auto *Store = dyn_cast<StoreInst>(&I))
        for (const Loop *L = Around; L; L = L->getParentLoop())
          WrittenIn.insert(
              {L, getUnderlyingObject(Store->getPointerOperand())});
  }

  Dependences.reserve(F.getInstructionCount());
  for (unsigned Pass = 0; Pass < (Loops.empty() ? 1 : MaxPasses); ++Pass) {
    bool Changed = false;
    for (BasicBlock *Block : Order)
      for (Instruction &I : *Block)
        Changed |= update(I);
    if (!Changed)
      break;
  }
  findWorksharing();
}

Dependence LoopNest::dependence(const Value *V) const {
  if (isa<Instruction>(V))
    return Dependences.lookup(V);
  Dependence D;
  if (V->getType()->isPointerTy())
    D.Object = getUnderlyingObject(V);
  D.OnParameter = isa<Argument>(V) && !D.Object;
  return D;
}

void LoopNest::addLoadedValue(const Instruction &I, const Loop *Around,
                              Dependence &D) const {
  const Value *Object = D.Object;
  D.Object = nullptr;
  if (!isa<LoadInst>(I)) {
    D.OnData = true;
    if (classify(I) != Operation::Load && classify(I) != Operation::Image)
      D.Varies = Around;
    return;
  }
  const Loop *Writer = Around;
  while (Writer && !WrittenIn.contains({Writer, Object}))
    Writer = Writer->getParentLoop();
  D.Varies = deeper(D.Varies, Writer, Around);
  if (D.OnItem || D.Varies)
    D.OnData = true;
  else
    D.OnParameter = true;
}

bool LoopNest::update(const Instruction &I) {
  const Loop *Around = Loops.getLoopFor(I.getParent());
  auto *Call = dyn_cast<CallBase>(&I);
  Dependence D;
  for (const Value *Operand : Call ? Call->args() : I.operands()) {
    Dependence From = dependence(Operand);
    D.OnItem |= From.OnItem;
    D.OnData |= From.OnData;
    D.OnParameter |= From.OnParameter;
    D.Varies = deeper(D.Varies, From.Varies, Around);
    // Of a phi's objects, the one from before the loop is already known.
    if (!D.Object || (D.Object == &I && From.Object))
      D.Object = From.Object;
  }

  Operation Class = classify(I);
  if (isLoopMarker(I)) {
    D = dependence(I.getOperand(MarkerFirst));
    D.OnItem = true;
  } else if (Class == Operation::WorkItem) {
    (placeOf(I).followsItem() ? D.OnItem : D.OnParameter) = true;
  } else if (readsMemory(Class)) {
    addLoadedValue(I, Around, D);
  } else if (isa<PHINode>(I) || (Call && I.mayHaveSideEffects())) {
    D.Varies = Around;
  }
  if (!I.getType()->isPointerTy())
    D.Object = nullptr;
  else if (!D.Object || (Call && Class == Operation::Runtime))
    D.Object = &I;

  auto Key = [](const Dependence &X) {
    return std::tie(X.OnItem, X.OnData, X.OnParameter, X.Varies, X.Object);
  };
  Dependence &Old = Dependences[&I];
  bool Changed = Key(Old) != Key(D);
  Old = D;
  return Changed;
}

const Loop *LoopNest::childHolding(const Loop *L,
                                   const BasicBlock *Block) const {
  const Loop *Child = Loops.getLoopFor(Block);
  while (Child && Child->getParentLoop() != L)
    Child = Child->getParentLoop();
  return Child;
}

bool LoopNest::isWorksharing(const Loop *L) const {
  return any_of(Worksharing,
                [L](const WorksharingLoop &W) { return W.Loop == L; });
}

/// Follows each marker through the phis of any loop over chunks to the counter
/// that steps by one.
void LoopNest::findWorksharing() {
  for (BasicBlock *Block : Order)
    for (Instruction &Marker : *Block) {
      if (!isLoopMarker(Marker))
        continue;
      SmallSetVector<const Value *, 8> Copies;
      Copies.insert(&Marker);
      for (unsigned Next = 0; Next < Copies.size(); ++Next) {
        auto *Phi = dyn_cast<PHINode>(Copies[Next]);
        const Loop *L = Phi ? Loops.getLoopFor(Phi->getParent()) : nullptr;
        if (L && L->getHeader() == Phi->getParent() &&
            isNextOf(nextOf(*Phi, *L), *Phi)) {
          Worksharing.push_back({L, cast<CallBase>(&Marker)});
          break;
        }
        for (const User *U : Copies[Next]->users())
          if (isa<PHINode, CastInst>(U))
            Copies.insert(U);
      }
    }
}

} // namespace pydevmap
