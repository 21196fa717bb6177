//===- Waiting.cpp - No iteration or section may wait for another ---------===//

#include "safety/Waiting.h"
#include "ir/Operation.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;
using Locks = SmallVector<const Value *, 2>;

const Value *lockOf(const Instruction &Call) {
  constexpr unsigned CriticalName = 2;
  return Call.getOperand(calleeName(Call).starts_with("__kmpc_") ? CriticalName
                                                                 : 0);
}

bool flushes(const Loop &L, Subject &S) {
  return any_of(L.blocks(), [&](const BasicBlock *Block) {
    return any_of(*Block, [&](const Instruction &I) {
      return isa<FenceInst>(I) ||
             (isa<CallBase>(I) && cast<CallBase>(I).isInlineAsm()) ||
             S.effectOf(I) == Effect::Flushes;
    });
  });
}

/// A compare-and-swap that is tried again only with the value that it found
/// succeeds at once in a team of one.
bool retriesSwap(const Loop &L, const RegionBody &Body) {
  const BasicBlock *Latch = L.getLoopLatch();
  if (!Latch)
    return false;
  return any_of(L.getHeader()->phis(), [&](const PHINode &Expected) {
    auto Users = Expected.users();
    auto Found = find_if(Users, [&](const User *U) {
      return isa<AtomicCmpXchgInst>(U) && U->getOperand(1) == &Expected;
    });
    if (Found == Users.end())
      return false;
    auto *Swap = cast<Instruction>(*Found);
    auto *End = dyn_cast<BranchInst>(Swap->getParent()->getTerminator());
    const Value *Next = Expected.getIncomingValueForBlock(Latch);
    if (auto *Select = dyn_cast<SelectInst>(Next))
      Next = Select->getFalseValue();
    if (!End || !End->isConditional() ||
        !Body.Tree.dominates(Swap->getParent(), Latch) ||
        !match(Next, m_ExtractValue<0>(m_Specific(Swap))))
      return false;
    Value *Test = End->getCondition();
    bool LeavesOn = !L.contains(End->getSuccessor(0));
    for (Value *Inner;; Test = Inner)
      if (match(Test, m_Not(m_Value(Inner))))
        LeavesOn = !LeavesOn;
      else if (!match(Test, m_CombineOr(m_ZExt(m_Value(Inner)),
                                        m_Trunc(m_Value(Inner)))))
        break;
    return LeavesOn && match(Test, m_ExtractValue<1>(m_Specific(Swap)));
  });
}

/// Whether the loop itself changes something that Exit tests.
bool endsByItself(const Loop &L, const Instruction &Exit,
                  const PrivateMemory &Memory) {
  SmallSetVector<const Value *, 16> Sources;
  Sources.insert(Exit.getOperand(0));
  for (unsigned Next = 0; Next < Sources.size(); ++Next) {
    auto *I = dyn_cast<Instruction>(Sources[Next]);
    if (!I || !L.contains(I))
      continue;
    Objects Private = Memory.footprint(*I).Reads;
    Private.reset(SharedMemory);
    if (I->mayReadFromMemory())
      for (const BasicBlock *Block : L.blocks())
        for (const Instruction &Write : *Block)
          if (Memory.footprint(Write).Writes.intersects(Private) ||
              (isa<StoreInst>(Write) && isa<LoadInst>(I) &&
               areAlike(Write.getOperand(1), I->getOperand(0))))
            return true;
    // A value that comes round to itself is a counter or a cursor.
    if (isa<PHINode>(I) && I->getParent() == L.getHeader()) {
      SmallSetVector<const Value *, 16> Before(I->op_begin(), I->op_end());
      for (unsigned Each = 0; Each < Before.size(); ++Each)
        if (auto *Step = dyn_cast<Instruction>(Before[Each]);
            Step && L.contains(Step)) {
          if (!isa<PHINode, SelectInst>(Step) &&
              any_of(Step->operands(), [&](const Value *V) {
                return isa<PHINode>(V) &&
                       cast<PHINode>(V)->getParent() == L.getHeader();
              }))
            return true;
          Before.insert(Step->op_begin(), Step->op_end());
        }
    }
    Sources.insert(I->op_begin(), I->op_end());
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (const BasicBlock *From : Phi->blocks())
        if (const BasicBlock *Test = From->getSinglePredecessor())
          Sources.insert(Test->getTerminator()->getOperand(0));
  }
  return false;
}

} // namespace

DenseSet<const Instruction *> findSignals(Subject &S,
                                          const PrivateMemory &Memory) {
  DenseSet<const Instruction *> Signals;
  DenseMap<const BasicBlock *, Locks> HeldAt;
  DenseMap<const Loop *, bool> Flushes;
  for (const Loop *L : S.Body.Loops.getLoopsInPreorder())
    Flushes[L] = none_of(S.Body.Shared,
                         [&](const SharedLoop &Each) {
                           return L->contains(Each.Loop);
                         }) &&
                 (Flushes.lookup(L->getParentLoop()) || flushes(*L, S));
  auto Refuse = [&](const Instruction &At) {
    S.refuse("waiting", At,
             "a lock is not taken and given back in one iteration, so a thread "
             "may wait for another",
             "");
  };
  for (const BasicBlock *Block : S.Body.Order) {
    Locks Held = HeldAt.lookup(Block);
    for (const Instruction &I : *Block) {
      Effect Does = S.effectOf(I);
      if (Does == Effect::Acquires)
        Held.push_back(&I);
      if (Does == Effect::Releases) {
        auto Taken = find_if(Held, [&](const Value *Call) {
          return areAlike(lockOf(*cast<Instruction>(Call)), lockOf(I));
        });
        Taken == Held.end() ? Refuse(I) : void(Held.erase(Taken));
      }
      bool ReadsShared = Memory.footprint(I).Reads.test(SharedMemory) ||
                         Does >= Effect::Harmless;
      if (ReadsShared && !I.use_empty() &&
          (I.isAtomic() || I.isVolatile() || !Held.empty() ||
           Flushes.lookup(S.Body.Loops.getLoopFor(Block))))
        Signals.insert(&I);
    }
    const Instruction &End = *Block->getTerminator();
    if (!Held.empty() && isa<ReturnInst>(End))
      Refuse(*cast<Instruction>(Held.front()));
    for (const BasicBlock *Next : successors(Block)) {
      Locks &Known = HeldAt.try_emplace(Next, Held).first->second;
      const SharedLoop *L = S.Body.sharedLoopOf(Next);
      bool LeavesPiece = S.pieceOf(Next->front()) != S.pieceOf(End) ||
                         (L && L->Loop->getHeader() == Next);
      if (Known.size() != Held.size() || (!Held.empty() && LeavesPiece))
        Refuse(*cast<Instruction>((Held.empty() ? Known : Held).front()));
    }
  }
  return Signals;
}

void checkWaiting(Subject &S, const PrivateMemory &Memory, const TeamFlow &Flow,
                  const DenseSet<const Instruction *> &Signals) {
  const RegionBody &Body = S.Body;
  auto Refuse = [&](const Instruction &At, const Instruction *Source) {
    S.refuse(
        "waiting", At,
        "a loop may wait for another thread, which a smaller team would lack",
        "", Source);
  };
  ReversePostOrderTraversal<const Function *> Traversal(&Body.F);
  if (containsIrreducibleCFG<const BasicBlock *>(Traversal, Body.Loops))
    S.refuse("waiting", Body.Prologue->getSingleSuccessor()->front(),
             "it jumps into a loop, which the check cannot follow", "");

  for (const Loop *L : Body.Loops.getLoopsInPreorder()) {
    const Instruction &Start = *L->getHeader()->getTerminator();
    const Piece *In = S.pieceOf(Start);
    // All threads run repeated code, so it can only wait for what came before.
    if (!In || (In->Iterates && In->Iterates->Loop == L) ||
        retriesSwap(*L, Body))
      continue;
    const Instruction *Signal = nullptr;
    bool HearsSignal = false, Ends = false;
    for (const BasicBlock *Block : L->blocks()) {
      for (const Instruction &I : *Block)
        Signal = !Signal && Signals.contains(&I) ? &I : Signal;
      const Instruction &End = *Block->getTerminator();
      const auto *Meeting = Body.PostTree[Block]->getIDom();
      bool MayLeave = L->isLoopExiting(Block) || !Meeting ||
                      !L->contains(Meeting->getBlock());
      if (End.getNumSuccessors() < 2 || isa<InvokeInst>(End) || !MayLeave)
        continue;
      HearsSignal |= Flow.of(End.getOperand(0), End).Causes & Taint::Signal;
      Ends = Ends || endsByItself(*L, End, Memory);
    }
    if (!Ends || (Signal && HearsSignal))
      Refuse(Start, Signal);
  }
}

} // namespace pydevmap
