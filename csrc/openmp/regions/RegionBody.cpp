//===- RegionBody.cpp - An exact copy of a region, and its structure ------===//

#include "openmp/regions/RegionBody.h"
#include "ir/Operation.h"
#include "openmp/regions/Worksharing.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;
using Blocks = SmallPtrSet<BasicBlock *, 16>;

bool startsCountedLoop(const BasicBlock &Header) {
  Value *Counter;
  auto *Branch = dyn_cast<BranchInst>(Header.getTerminator());
  auto *Test = Branch ? dyn_cast<ICmpInst>(Branch->getOperand(0)) : nullptr;
  return Test && Test->isRelational() &&
         match(Test->getOperand(0), m_ZExtOrSExtOrSelf(m_Value(Counter))) &&
         isa<PHINode>(Counter) &&
         cast<PHINode>(Counter)->getParent() == &Header;
}

/// The blocks from which every path stops the program with an error.
Blocks findErrorExits(Function &F) {
  Blocks Doomed;
  SmallVector<const BasicBlock *> GoOn;
  for (BasicBlock &Block : F) {
    Doomed.insert(&Block);
    if (isa<ReturnInst>(Block.getTerminator()) ||
        any_of(Block, isSuccessfulExit))
      GoOn.push_back(&Block);
  }
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(F, BackEdges);
  for (auto [Latch, Header] : BackEdges)
    if (!startsCountedLoop(*Header))
      GoOn.push_back(Latch);
  while (!GoOn.empty())
    if (auto *Block = const_cast<BasicBlock *>(GoOn.pop_back_val());
        Doomed.erase(Block))
      append_range(GoOn, predecessors(Block));
  return Doomed;
}

void bypassErrorExit(BasicBlock &Block, const Blocks &Doomed) {
  Instruction *End = Block.getTerminator();
  auto IsDoomed = [&](BasicBlock *To) { return Doomed.contains(To); };
  if (Doomed.contains(&Block) || !isa<BranchInst, SwitchInst>(End) ||
      none_of(successors(&Block), IsDoomed))
    return;
  BasicBlock *Onward = *find_if_not(successors(&Block), IsDoomed);
  for (unsigned N = 0; N < End->getNumSuccessors(); ++N)
    if (IsDoomed(End->getSuccessor(N))) {
      End->getSuccessor(N)->removePredecessor(&Block);
      End->setSuccessor(N, Onward);
      for (PHINode &Phi : Onward->phis())
        Phi.addIncoming(Phi.getIncomingValueForBlock(&Block), &Block);
    }
  ConstantFoldTerminator(&Block);
}

/// The old value, if Store is that of `if (x > *p) *p = x`.
LoadInst *comparedValue(const StoreInst &Store, Value *Condition) {
  if (auto *Compare = dyn_cast<CmpInst>(Condition); Compare && Store.isSimple())
    for (Value *Side : Compare->operands()) {
      while (isa<CastInst>(Side))
        Side = cast<CastInst>(Side)->getOperand(0);
      auto *Old = dyn_cast<LoadInst>(Side);
      if (Old && Old->getPointerOperand() == Store.getPointerOperand() &&
          Old->getType() == Store.getValueOperand()->getType())
        return Old;
    }
  return nullptr;
}

bool onlyChooses(BasicBlock &Arm, Value *Condition) {
  return Arm.getSinglePredecessor() && isa<BranchInst>(Arm.getTerminator()) &&
         Arm.getSingleSuccessor() && all_of(Arm, [&](Instruction &I) {
           auto *Store = dyn_cast<StoreInst>(&I);
           return Store ? comparedValue(*Store, Condition) != nullptr
                        : !I.mayHaveSideEffects() &&
                              !isa<PHINode, InvokeInst>(I) &&
                              (!isa<CallInst>(I) || isa<IntrinsicInst>(I));
         });
}

void selectInPlaceOfBranch(BasicBlock &Block) {
  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  if (!Branch || !Branch->isConditional())
    return;
  Value *Condition = Branch->getCondition();
  BasicBlock *From[2], *Joins[2];
  for (unsigned Side : {0, 1}) {
    BasicBlock *Arm = Branch->getSuccessor(Side);
    bool IsArm = onlyChooses(*Arm, Condition);
    From[Side] = IsArm ? Arm : &Block;
    Joins[Side] = IsArm ? Arm->getSingleSuccessor() : Arm;
  }
  BasicBlock *Join = Joins[0];
  if (Join != Joins[1] || From[0] == From[1] || Join == &Block)
    return;

  IRBuilder<> B(Branch);
  for (unsigned Side : {0, 1})
    while (From[Side] != &Block && !From[Side]->front().isTerminator()) {
      Instruction &I = From[Side]->front();
      if (auto *Store = dyn_cast<StoreInst>(&I)) {
        Value *Values[] = {Store->getValueOperand(),
                           comparedValue(*Store, Condition)};
        Store->setOperand(
            0, B.CreateSelect(Condition, Values[Side], Values[!Side]));
      }
      I.moveBefore(Block, Branch->getIterator());
    }
  for (PHINode &Phi : Join->phis()) {
    Value *Chosen =
        B.CreateSelect(Condition, Phi.getIncomingValueForBlock(From[0]),
                       Phi.getIncomingValueForBlock(From[1]));
    Phi.removeIncomingValue(From[0], /*DeletePHIIfEmpty=*/false);
    Phi.removeIncomingValue(From[1], /*DeletePHIIfEmpty=*/false);
    Phi.addIncoming(Chosen, &Block);
  }
  B.CreateBr(Join);
  Branch->eraseFromParent();
  for (BasicBlock *Arm : From)
    if (Arm != &Block)
      Arm->eraseFromParent();
  MergeBlockIntoPredecessor(Join);
}

/// A block that retries a compare-and-swap until it succeeds is one atomic
/// update, and becomes a load and a store.
void updateInPlaceOfSwap(BasicBlock &Block) {
  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  Value *Result;
  if (!Branch || !Branch->isConditional() ||
      Branch->getSuccessor(1) != &Block ||
      !match(Branch->getCondition(), m_ExtractValue<1>(m_Value(Result))))
    return;
  auto *Swap = dyn_cast<AtomicCmpXchgInst>(Result);
  auto *Expected =
      Swap ? dyn_cast<PHINode>(Swap->getCompareOperand()) : nullptr;
  if (!Expected || Expected->getParent() != &Block ||
      !hasSingleElement(Block.phis()) ||
      !match(Expected->getIncomingValueForBlock(&Block),
             m_ExtractValue<0>(m_Specific(Swap))) ||
      !all_of(Swap->users(), IsaPred<ExtractValueInst>) ||
      any_of(Block, [&](Instruction &I) {
        return &I != Swap && I.mayHaveSideEffects();
      }))
    return;
  auto *Address = dyn_cast<Instruction>(Swap->getPointerOperand());
  if (Address && Address->getParent() == &Block)
    return;
  IRBuilder<> B(Expected->getNextNode());
  B.SetCurrentDebugLocation(Swap->getDebugLoc());
  LoadInst *Old = B.CreateLoad(Expected->getType(), Swap->getPointerOperand());
  Old->setAtomic(AtomicOrdering::Monotonic);
  B.SetInsertPoint(Swap);
  B.CreateStore(Swap->getNewValOperand(), Swap->getPointerOperand());
  Expected->replaceAllUsesWith(Old);
  Expected->eraseFromParent();
  for (User *Part : make_early_inc_range(Swap->users())) {
    Part->replaceAllUsesWith(Part->getType() == Old->getType()
                                 ? static_cast<Value *>(Old)
                                 : B.getTrue());
    cast<Instruction>(Part)->eraseFromParent();
  }
  Swap->eraseFromParent();
  ConstantFoldTerminator(&Block);
}

} // namespace

bool isSuccessfulExit(const Instruction &I) {
  StringRef Name = calleeName(I);
  return Name.contains("longjmp") || Name == "pthread_exit" ||
         Name == "_FortranAStopStatementText" ||
         ((Name.ends_with_insensitive("exit") ||
           Name == "_FortranAStopStatement") &&
          match(I.getOperand(0), m_Zero()));
}

RegionBody::RegionBody(Function &Flat, Callees &Calls, const Flattener &Copier)
    : F(Flat), Calls(Calls), Copier(Copier) {
  Doomed = findErrorExits(F);
  for (BasicBlock &Block : F)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      if (Doomed.contains(Invoke->getUnwindDest()))
        changeToCall(Invoke);
  removeUnreachableBlocks(F);
  BasicBlock *Entry = &F.getEntryBlock();
  Prologue = BasicBlock::Create(F.getContext(), "", &F, Entry);
  IRBuilder<>(Prologue).CreateBr(Entry);
  // Then a branch that guards a loop leads to a block of its own.
  Tree.recalculate(F);
  Loops.analyze(Tree);
  for (Loop *L : Loops.getLoopsInPreorder())
    if (!L->getLoopPreheader() && !L->getHeader()->isEHPad())
      InsertPreheaderForLoop(L, &Tree, &Loops, nullptr,
                             /*PreserveLCSSA=*/false);
  analyse();
}

Counters &RegionBody::counters() const {
  if (!Counted)
    Counted.emplace(F, const_cast<DominatorTree &>(Tree),
                    const_cast<LoopInfo &>(Loops));
  return *Counted;
}

void RegionBody::straighten() {
  Counted.reset();
  for (BasicBlock &Block : F) {
    bypassErrorExit(Block, Doomed);
    updateInPlaceOfSwap(Block);
  }
  EliminateUnreachableBlocks(F);
  SmallVector<WeakVH> InnerFirst(po_begin(&F), po_end(&F));
  for (Value *Block : InnerFirst)
    if (Block && Block != Prologue &&
        !Loops.isLoopHeader(cast<BasicBlock>(Block)))
      selectInPlaceOfBranch(*cast<BasicBlock>(Block));
  analyse();
}

void RegionBody::analyse() {
  Doomed = findErrorExits(F);
  Tree.recalculate(F);
  PostTree.recalculate(F);
  Loops.releaseMemory();
  Loops.analyze(Tree);
  ReversePostOrderTraversal<Function *> Traversal(&F);
  Order.assign(Traversal.begin(), Traversal.end());
  Shared.clear();
  for (BasicBlock *Block : Order)
    for (Instruction &Marker : make_filter_range(*Block, isLoopMarker))
      for (User *U : Marker.users()) {
        auto *Phi = dyn_cast<PHINode>(U);
        Loop *L = Phi ? Loops.getLoopFor(Phi->getParent()) : nullptr;
        if (L && L->getHeader() == Phi->getParent() &&
            all_of(Phi->operands(),
                   [&](Value *V) { return V == &Marker || isNextOf(V, *Phi); }))
          Shared.push_back({L, cast<CallBase>(&Marker), Phi});
      }
}

const SharedLoop *RegionBody::sharedLoopOf(const BasicBlock *Block) const {
  for (const Loop *L = Loops.getLoopFor(Block); L; L = L->getParentLoop())
    for (const SharedLoop &Candidate : Shared)
      if (Candidate.Loop == L)
        return &Candidate;
  return nullptr;
}

Effect RegionBody::effectOf(const Instruction &I) const {
  auto *Call = dyn_cast<CallBase>(&I);
  return Call ? Calls.effectOf(*Call, &Copier) : Effect::None;
}

SmallVector<Value *, 4> impliedBy(Value *Condition, bool Holds) {
  constexpr unsigned MaxTerms = 32;
  SmallVector<Value *, 4> Terms = {Condition};
  for (unsigned Next = 0; Next < Terms.size() && Next < MaxTerms; ++Next)
    if (Value * A, *B;
        Holds ? match(Terms[Next], m_LogicalAnd(m_Value(A), m_Value(B)))
              : match(Terms[Next], m_LogicalOr(m_Value(A), m_Value(B))))
      Terms.append({A, B});
  return Terms;
}

} // namespace pydevmap
