//===- TeamDependence.cpp - Whether results depend on the thread count ----===//
//
// Work in a worksharing loop, a single or a master block is done once whatever
// the team's size. All else is replicated: done once by each thread. Replicated
// code may prepare private data, but anything more shows the count.
//
//===----------------------------------------------------------------------===//

#include "safety/TeamDependence.h"
#include "ir/Operation.h"
#include "ir/analysis/LoopNest.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Whether V is non-zero only in the thread that gets some piece of work.
bool electsThread(const Value *V) {
  if (auto *Load = dyn_cast<LoadInst>(V)) {
    // The is_last flag, which guards the copying out of lastprivate data.
    const Value *Flag = Load->getPointerOperand();
    return isa<AllocaInst>(Flag) && any_of(Flag->uses(), [](const Use &U) {
             StringRef Name = calleeName(*cast<Instruction>(U.getUser()));
             return (Name.starts_with("__kmpc_for_static_init") &&
                     U.getOperandNo() == 3) ||
                    (Name.starts_with("__kmpc_dispatch_next") &&
                     U.getOperandNo() == 2);
           });
  }
  auto *I = dyn_cast<Instruction>(V);
  StringRef Name = I ? calleeName(*I) : "";
  return Name == "__kmpc_single" || Name == "__kmpc_master" ||
         Name == "__kmpc_masked" || Name.starts_with("__kmpc_reduce") ||
         Name.starts_with("__kmpc_dispatch_next");
}

/// The successor taken by a thread that was not elected, if End is such a test.
const BasicBlock *unelectedSuccessor(const Instruction &End) {
  if (auto *Switch = dyn_cast<SwitchInst>(&End))
    return electsThread(Switch->getCondition()) ? Switch->getDefaultDest()
                                                : nullptr;
  auto *Branch = dyn_cast<BranchInst>(&End);
  auto *Test = Branch && Branch->isConditional()
                   ? dyn_cast<ICmpInst>(Branch->getCondition())
                   : nullptr;
  if (!Test || !Test->isEquality() || !electsThread(Test->getOperand(0)))
    return nullptr;
  auto *Against = dyn_cast<ConstantInt>(Test->getOperand(1));
  if (!Against)
    return nullptr;
  bool Holds = Against->isZero() == (Test->getPredicate() == CmpInst::ICMP_EQ);
  return Branch->getSuccessor(Holds ? 0 : 1);
}

SmallVector<const Instruction *> replicatedCode(const Function &Region) {
  SmallVector<const Instruction *> Code;
  using State = std::pair<const BasicBlock *, /*InStaticLoop=*/int>;
  SmallVector<State> Pending = {{&Region.getEntryBlock(), false}};
  DenseSet<State> Seen;
  while (!Pending.empty()) {
    State Next = Pending.pop_back_val();
    if (!Seen.insert(Next).second)
      continue;
    auto [Block, InStaticLoop] = Next;
    for (const Instruction &I : *Block) {
      if (calleeName(I).starts_with("__kmpc_for_static_"))
        InStaticLoop = calleeName(I).contains("_init");
      else if (!InStaticLoop)
        Code.push_back(&I);
    }
    if (const BasicBlock *Only = unelectedSuccessor(*Block->getTerminator()))
      Pending.emplace_back(Only, InStaticLoop);
    else
      for (const BasicBlock *Successor : successors(Block))
        Pending.emplace_back(Successor, InStaticLoop);
  }
  return Code;
}

/// The threads' own copies of reduction variables, which the list passed to
/// the runtime points to.
SmallPtrSet<const Value *, 4> reductionCopies(const Function &Region) {
  constexpr unsigned ListOperand = 4;
  SmallPtrSet<const Value *, 4> Lists, Copies;
  for (const Instruction &I : instructions(Region))
    if (calleeName(I).starts_with("__kmpc_reduce") &&
        cast<CallBase>(I).arg_size() > ListOperand)
      Lists.insert(I.getOperand(ListOperand));
  if (!Lists.empty())
    for (const Instruction &I : instructions(Region))
      if (auto *Store = dyn_cast<StoreInst>(&I))
        if (Store->getValueOperand()->getType()->isPointerTy() &&
            Lists.contains(getUnderlyingObject(Store->getPointerOperand())))
          Copies.insert(getUnderlyingObject(Store->getValueOperand()));
  return Copies;
}

/// Whether Store sets a reduction's copy to the identity of its operator. An
/// increment just after that has been folded into the same store.
bool storesIdentity(const StoreInst &Store) {
  auto *Stored = dyn_cast<Constant>(Store.getValueOperand());
  if (!Stored)
    return false;
  auto *Real = dyn_cast<ConstantFP>(Stored);
  bool IsOne = Real ? Real->isExactlyValue(1) : Stored->isOneValue();
  for (const User *Load : Store.getPointerOperand()->users())
    for (const User *U : Load->users())
      switch (Operator::getOpcode(U)) {
      case Instruction::Add:
      case Instruction::FAdd:
      case Instruction::Xor:
        return Stored->isZeroValue();
      case Instruction::Mul:
      case Instruction::FMul:
        return IsOne || Stored->isZeroValue();
      }
  return true;
}

bool isAllocation(const Instruction &I) {
  return classify(I) == Operation::Runtime && I.getType()->isPointerTy();
}

/// Whether a replicated call leaves no trace of how often it was made.
bool isHarmless(const Instruction &I) {
  StringRef Name = calleeName(I);
  if (Name == "printf" || Name == ForkCall ||
      Name.starts_with("__kmpc_omp_task_alloc"))
    return false;
  Operation Class = classify(I);
  return Class != Operation::Call && Class != Operation::Atomic;
}

const Value *writtenPointer(const Instruction &I) {
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return Store->getPointerOperand();
  return classify(I) == Operation::Store ? I.getOperand(0) : nullptr;
}

/// Whether I picks a thread that a smaller team may not have.
bool namesLaterThread(const Instruction &I) {
  constexpr unsigned FilterOperand = 2;
  if (calleeName(I) != "__kmpc_masked" || I.getNumOperands() <= FilterOperand)
    return false;
  auto *Filter = dyn_cast<ConstantInt>(I.getOperand(FilterOperand));
  return !Filter || !Filter->isZero();
}

bool isFlush(const Instruction &I) { return calleeName(I) == "__kmpc_flush"; }

/// Whether Condition, in L, follows a shared value that other threads are meant
/// to change: one that is read atomically, or as volatile, or beside a flush.
bool followsSignal(const Value *Condition, const Loop &L, bool Flushes) {
  SmallSetVector<const Value *, 8> Sources;
  Sources.insert(Condition);
  for (unsigned Next = 0; Next < Sources.size(); ++Next) {
    auto *I = dyn_cast<Instruction>(Sources[Next]);
    if (!I || !L.contains(I))
      continue;
    if (!I->mayReadOrWriteMemory())
      Sources.insert(I->op_begin(), I->op_end());
    else if (auto *Load = dyn_cast<LoadInst>(I))
      if ((Flushes || !Load->isSimple()) &&
          !isa<AllocaInst>(getUnderlyingObject(Load->getPointerOperand())))
        return true;
  }
  return false;
}

/// Sections that hand data to each other by a flag deadlock in a team of one.
bool waitsForAnotherThread(Function &Region) {
  if (none_of(instructions(Region), [](const Instruction &I) {
        return I.isAtomic() || I.isVolatile() || isFlush(I);
      }))
    return false;
  DominatorTree Tree(Region);
  LoopInfo Loops(Tree);
  for (const Loop *L : Loops.getLoopsInPreorder()) {
    bool Flushes = any_of(L->blocks(), [](const BasicBlock *Block) {
      return any_of(*Block, isFlush);
    });
    SmallVector<BasicBlock *> Exiting;
    L->getExitingBlocks(Exiting);
    for (const BasicBlock *Block : Exiting)
      if (followsSignal(Block->getTerminator()->getOperand(0), *L, Flushes))
        return true;
  }
  return false;
}

/// What Phi, in L's header, holds before any loop round it has begun.
const Value *initialValue(const PHINode &Phi, const Loop &L) {
  const Value *Start = startOf(Phi, L);
  auto *Outer = dyn_cast<PHINode>(Start);
  const Loop *Around = L.getParentLoop();
  return Outer && Around && Outer->getParent() == Around->getHeader()
             ? initialValue(*Outer, *Around)
             : Start;
}

/// Whether an iteration of L stores something computed from Carried in shared
/// memory. A reduction's or a lastprivate's value is stored only after L.
bool isPublished(const PHINode &Carried, const Loop &L, const LoopNest &Nest) {
  SmallSetVector<const Instruction *, 8> Derived;
  Derived.insert(&Carried);
  for (unsigned Next = 0; Next < Derived.size(); ++Next) {
    if (const Value *Pointer = writtenPointer(*Derived[Next]))
      if (!isa_and_nonnull<AllocaInst>(Nest.dependence(Pointer).Object))
        return true;
    for (const User *U : Derived[Next]->users())
      if (L.contains(cast<Instruction>(U)))
        Derived.insert(cast<Instruction>(U));
  }
  return false;
}

} // namespace

std::optional<std::string> findCarriedState(const LoopNest &Region) {
  for (const WorksharingLoop &W : Region.Worksharing)
    for (const PHINode &Phi : W.Loop->getHeader()->phis()) {
      // The loop's counters start from the marker, and so follow the item.
      const Value *Start = initialValue(Phi, *W.Loop);
      if (!isa<UndefValue>(Start) && !Region.dependence(Start).OnItem &&
          isPublished(Phi, *W.Loop, Region))
        return "iterations pass on a private value, so the result may depend "
               "on which of them share a thread";
    }
  return std::nullopt;
}

std::optional<std::string> findTeamDependence(Function &Region) {
  if (any_of(instructions(Region), namesLaterThread))
    return "the region depends on thread ids: it has a masked filter";
  if (waitsForAnotherThread(Region))
    return "a loop may wait for another thread, which a smaller team would "
           "lack";

  const char *Repeated =
      "every thread repeats an effect outside any worksharing loop, so the "
      "result may depend on the thread count";
  SmallPtrSet<const Value *, 4> Copies = reductionCopies(Region);
  DenseSet<const Value *> Initialised;
  for (const Instruction *I : replicatedCode(Region)) {
    if (isa<UnreachableInst>(I->getParent()->getTerminator()))
      continue;
    if (!isHarmless(*I) && !isa<FenceInst>(I))
      return Repeated;
    const Value *Pointer = writtenPointer(*I);
    if (!Pointer)
      continue;
    SmallVector<const Value *> Objects;
    getUnderlyingObjects(Pointer, Objects);
    for (const Value *Object : Objects) {
      // An empty container's storage.
      if (isa<ConstantPointerNull>(Object))
        continue;
      auto *Made = dyn_cast<Instruction>(Object);
      if (!Made || !(isa<AllocaInst>(Made) || isAllocation(*Made)))
        return Repeated;
      // A reduction's copy may be set to its identity, once.
      if (Copies.contains(Object) && isa<StoreInst>(I) &&
          (!storesIdentity(*cast<StoreInst>(I)) ||
           !Initialised.insert(Pointer).second))
        return Repeated;
    }
  }
  return std::nullopt;
}

} // namespace pydevmap
