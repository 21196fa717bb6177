//===- Worksharing.cpp - An OpenMP region as one thread would run it ------===//

#include "openmp/regions/Worksharing.h"
#include "ir/Operation.h"
#include "openmp/regions/BuilderLoops.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Checks a runtime call's arguments against a string of i(nteger) and
/// p(ointer): IR from elsewhere may declare the same name differently.
bool takes(const CallBase &Call, StringRef Kinds) {
  return Call.arg_size() == Kinds.size() &&
         all_of(zip(Call.args(), Kinds), [](auto Pair) {
           Type *T = std::get<0>(Pair)->getType();
           return std::get<1>(Pair) == 'p' ? T->isPointerTy()
                                           : T->isIntegerTy();
         });
}

CallInst *callMarker(IRBuilder<> &B, const Twine &Name, Type *Result,
                     ArrayRef<Value *> Operands) {
  SmallVector<Type *> Types;
  for (Value *Operand : Operands)
    Types.push_back(Operand->getType());
  CallInst *Call =
      B.CreateCall(B.GetInsertBlock()->getModule()->getOrInsertFunction(
                       Name.str(), FunctionType::get(Result, Types, false)),
                   Operands);
  Call->setOnlyAccessesInaccessibleMemory();
  return Call;
}

Value *markLoop(IRBuilder<> &B, Value *First, Value *Last, Value *Schedule,
                Value *Chunk) {
  return callMarker(
      B, LoopMarker + ".i" + Twine(First->getType()->getIntegerBitWidth()),
      First->getType(),
      {First, Last, B.CreateAnd(Schedule, ScheduleMask), Chunk});
}

Value *markLast(IRBuilder<> &B, Value *Loop) {
  return callMarker(B, "pydevmap.last", B.getInt32Ty(), Loop);
}

Value *alwaysLast(IRBuilder<> &B, Value *) { return B.getInt32(1); }

using IsLast = function_ref<Value *(IRBuilder<> &, Value *Loop)>;

/// The thread gets the whole range at once, so the loop that asks for more can
/// end after one round.
void endAfterFirstChunk(const Instruction &InLoop, const Instruction *Init,
                        const LoopInfo &Loops) {
  const Loop *L = Loops.getLoopFor(InLoop.getParent());
  if (!L || (Init && L->contains(Init)) || !L->getLoopLatch())
    return;
  Instruction *Back = L->getLoopLatch()->getTerminator();
  for (BasicBlock *Block : L->blocks()) {
    auto *HasWork = dyn_cast<BranchInst>(Block->getTerminator());
    if (!HasWork || !L->isLoopExiting(Block))
      continue;
    BasicBlock *Exit = HasWork->getSuccessor(1);
    if (!L->contains(Exit) && !isa<PHINode>(Exit->front()) &&
        !isa<PHINode>(L->getHeader()->front())) {
      Back->replaceSuccessorWith(L->getHeader(), Exit);
      HasWork->setCondition(ConstantInt::getTrue(Exit->getContext()));
    }
    return;
  }
}

void replace(CallInst &Call, Value *Result) {
  if (!Call.use_empty())
    Call.replaceAllUsesWith(Result);
  Call.eraseFromParent();
}

/// (location, thread, schedule, &is_last, &first, &last, &stride, step, chunk)
void lowerStaticInit(CallInst &Init, IsLast RanLast) {
  IRBuilder<> B(&Init);
  auto Operand = [&](unsigned N) { return Init.getArgOperand(N); };
  Type *Index = Operand(7)->getType();
  Value *First = B.CreateLoad(Index, Operand(4));
  Value *Last = B.CreateLoad(Index, Operand(5));
  Value *Start = markLoop(B, First, Last, Operand(2), Operand(8));
  B.CreateStore(Start, Operand(4));
  B.CreateStore(RanLast(B, Start), Operand(3));
  B.CreateStore(B.CreateAdd(Last, ConstantInt::get(Index, 1)), Operand(6));
  replace(Init, PoisonValue::get(Init.getType()));
}

/// Init is (location, thread, schedule, first, last, step, chunk), and each
/// Next is (location, thread, &is_last, &first, &last, &stride). The first
/// Next hands out the whole range.
void lowerDispatch(CallInst &Init, ArrayRef<CallInst *> Nexts, IsLast RanLast) {
  IRBuilder<> B(&Init.getFunction()->getEntryBlock().front());
  Value *HasWork = B.CreateAlloca(B.getInt32Ty());
  B.SetInsertPoint(&Init);
  Value *Last = Init.getArgOperand(4);
  Value *First = markLoop(B, Init.getArgOperand(3), Last, Init.getArgOperand(2),
                          Init.getArgOperand(6));
  B.CreateStore(B.getInt32(1), HasWork);
  for (CallInst *Next : Nexts) {
    B.SetInsertPoint(Next);
    Value *Answer = B.CreateLoad(B.getInt32Ty(), HasWork);
    B.CreateStore(B.getInt32(0), HasWork);
    B.CreateStore(RanLast(B, First), Next->getArgOperand(2));
    B.CreateStore(First, Next->getArgOperand(3));
    B.CreateStore(Last, Next->getArgOperand(4));
    replace(*Next, Answer);
  }
  replace(Init, PoisonValue::get(Init.getType()));
}

void lowerDispatches(Function &Region, ArrayRef<CallInst *> Inits,
                     SmallVector<CallInst *> Nexts, IsLast RanLast) {
  if (Inits.empty())
    return;
  DominatorTree Tree(Region);
  // Inner and later loops first, so that each Next meets its nearest Init.
  SmallVector<CallInst *> Order(Inits);
  sort(Order, [&](CallInst *A, CallInst *B) {
    if (A->getParent() == B->getParent())
      return B->comesBefore(A);
    return Tree[A->getParent()]->getLevel() > Tree[B->getParent()]->getLevel();
  });
  for (CallInst *Init : Order) {
    auto *Own = partition(
        Nexts, [&](CallInst *Next) { return !Tree.dominates(Init, Next); });
    lowerDispatch(*Init, {Own, Nexts.end()}, RanLast);
    Nexts.erase(Own, Nexts.end());
  }
}

void lower(Function &Region, IsLast RanLast) {
  SmallVector<CallInst *> Inits, Nexts;
  for (Instruction &I : make_early_inc_range(instructions(Region))) {
    Kmp Which = kmpCall(I);
    if (Which == Kmp::None || !isa<CallInst>(I))
      continue;
    auto &Call = cast<CallInst>(I);
    bool ReturnsInt = Call.getType()->isIntegerTy(32);
    if (Which == Kmp::StaticInit && takes(Call, "piippppii")) {
      countFromFirstIteration(*Call.getArgOperand(4));
      lowerStaticInit(Call, RanLast);
    } else if (Which == Kmp::DispatchInit && takes(Call, "piiiiii")) {
      Inits.push_back(&Call);
    } else if (Which == Kmp::DispatchNext && ReturnsInt &&
               takes(Call, "pipppp")) {
      countFromFirstIteration(*Call.getArgOperand(3));
      Nexts.push_back(&Call);
    } else if (Which == Kmp::Reduce && ReturnsInt) {
      // Answer 1 selects the plain combining code and drops its atomic twin.
      IRBuilder<> B(&Call);
      callMarker(B, ReductionMarker, B.getVoidTy(), {});
      replace(Call, B.getInt32(1));
    } else if (is_contained({Kmp::ThreadNumber, Kmp::StaticFini,
                             Kmp::DispatchDeinit, Kmp::EndReduce},
                            Which)) {
      replace(Call, ReturnsInt ? Constant::getNullValue(Call.getType())
                               : PoisonValue::get(Call.getType()));
    }
  }
  lowerDispatches(Region, Inits, Nexts, RanLast);
}

} // namespace

void lowerWorksharing(Function &Region) { lower(Region, alwaysLast); }

void lowerWorksharingExactly(Function &F) {
  constexpr unsigned StrideOperand = 6;
  SmallVector<std::pair<const Instruction *, const Instruction *>> InChunkLoops;
  for (const Instruction &I : instructions(F))
    if (kmpCall(I) == Kmp::DispatchNext) {
      InChunkLoops.emplace_back(&I, nullptr);
    } else if (kmpCall(I) == Kmp::StaticInit &&
               takes(cast<CallBase>(I), "piippppii")) {
      auto Users = I.getOperand(StrideOperand)->users();
      auto Step = find_if(Users, IsaPred<LoadInst>);
      if (Step == Users.end())
        continue;
      // `distribute parallel for schedule(static, 1)` has no loop over chunks:
      // its counter moves by the stride, which is 1 for one thread.
      auto *Schedule = dyn_cast<ConstantInt>(I.getOperand(2));
      if (Schedule &&
          (Schedule->getZExtValue() & ScheduleMask) == StaticChunks &&
          count_if(Users, IsaPred<LoadInst>) == 1 && (*Step)->hasOneUse() &&
          isa<AddOperator>((*Step)->user_back()))
        (*Step)->replaceAllUsesWith(ConstantInt::get((*Step)->getType(), 1));
      else
        InChunkLoops.emplace_back(cast<Instruction>(*Step), &I);
    }
  if (!InChunkLoops.empty()) {
    DominatorTree Tree(F);
    LoopInfo Loops(Tree);
    for (auto [InLoop, Init] : InChunkLoops)
      endAfterFirstChunk(*InLoop, Init, Loops);
  }
  lower(F, markLast);
}

} // namespace pydevmap
