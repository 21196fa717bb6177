//===- Polls.cpp - Let a call that started alone notice that it is long ---===//

#include "openmp/patch/Polls.h"

#include "openmp/patch/Redirect.h"
#include "openmp/regions/Regions.h"
#include "runtime/CallRuntime.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Its value names the flag that planPolls reads.
constexpr StringLiteral PolledAttribute = "pydevmap-polled";

bool isRealCall(const Instruction &I) {
  return isa<CallBase>(I) && !isa<IntrinsicInst>(I);
}

Function *bodyOfMember(Function &Member) {
  auto Call = find_if(instructions(Member), isRealCall);
  return Call == inst_end(Member) ? nullptr
                                  : cast<CallBase>(*Call).getCalledFunction();
}

/// A poll would cost too much in a loop of a few instructions.
bool isWorthPolling(const Loop &L) {
  return !L.getHeader()->isEHPad() &&
         (!L.isInnermost() || any_of(L.blocks(), [](const BasicBlock *Block) {
           return any_of(*Block, isRealCall);
         }));
}

void poll(Loop &L) {
  BasicBlock *Header = L.getHeader();
  SmallVector<BasicBlock *> Entries(predecessors(Header));
  IRBuilder<> B(Header, Header->begin());
  PHINode *Left = B.CreatePHI(B.getInt32Ty(), 2),
          *Gap = B.CreatePHI(B.getInt32Ty(), 2);
  SmallVector<bool> IsInside(
      map_range(Entries, [&](BasicBlock *From) { return L.contains(From); }));
  Instruction *First = &*Header->getFirstInsertionPt();
  B.SetInsertPoint(First);
  Value *Fewer = B.CreateSub(Left, B.getInt32(1));
  Instruction *Due = SplitBlockAndInsertIfThen(
      B.CreateIsNull(Fewer), First, false,
      MDBuilder(B.getContext()).createBranchWeights(1, 2000));
  B.SetInsertPoint(Due);
  Value *Next = callRuntime(B, "poll_watch", {Gap});
  BasicBlock *Rest = First->getParent();
  B.SetInsertPoint(Rest, Rest->begin());
  for (auto [Counter, Unpolled] :
       {std::pair<PHINode *, Value *>(Left, Fewer), {Gap, Gap}}) {
    PHINode *After = B.CreatePHI(B.getInt32Ty(), 2);
    After->addIncoming(Unpolled, Header);
    After->addIncoming(Next, Due->getParent());
    for (auto [From, Inside] : zip(Entries, IsInside))
      Counter->addIncoming(Inside ? static_cast<Value *>(After)
                                  : B.getInt32(Counter == Left),
                           From == Header ? Rest : From);
  }
}

/// Returns whether F has any. Lockers are the functions that take a lock: a
/// member that holds one cannot move to another thread.
bool pollOuterLoops(Function &F, const SetVector<Function *> &Lockers) {
  DominatorTree Tree(F);
  LoopInfo Loops(Tree);
  auto MayHoldLock = [&](const Loop &L) {
    for (auto *Node = Tree[L.getHeader()]->getIDom(); Node;
         Node = Node->getIDom())
      for (const Instruction &I : *Node->getBlock())
        if (isRealCall(I) && Lockers.contains(functionBehind(
                                 *cast<CallBase>(I).getCalledOperand())))
          return true;
    return false;
  };
  SmallVector<Loop *> Chosen(make_filter_range(Loops, [&](const Loop *L) {
    return isWorthPolling(*L) && !MayHoldLock(*L);
  }));
  for (Loop *L : Chosen)
    poll(*L);
  return !Chosen.empty();
}

} // namespace

Value *planPolls(IRBuilder<> &B, Function &Body) {
  Module &M = *Body.getParent();
  GlobalVariable *Flag =
      M.getNamedGlobal(Body.getFnAttribute(PolledAttribute).getValueAsString());
  if (!Flag) {
    Flag = new GlobalVariable(M, B.getInt8Ty(), /*isConstant=*/false,
                              GlobalValue::InternalLinkage, B.getInt8(0),
                              "pydevmap.polled");
    Flag->setExternallyInitialized(true);
    Body.addFnAttr(PolledAttribute, Flag->getName());
  }
  return B.CreateIsNotNull(B.CreateLoad(B.getInt8Ty(), Flag));
}

void addPolls(Module &M, Callees &Calls) {
  SmallVector<Function *> Locks;
  for (Function &F : M)
    if (F.isDeclaration() && Calls.effectOf(F) == Effect::Acquires)
      Locks.push_back(&F);
  SetVector<Function *> Lockers = withCallers(Locks);
  for (Function *Member : SmallVector<Function *>(make_pointer_range(M))) {
    // A serial copy has the attribute too, but no member runs it.
    Function *Body = Member->hasFnAttribute(MemberAttribute)
                         ? bodyOfMember(*Member)
                         : nullptr;
    GlobalVariable *Flag =
        Body ? M.getNamedGlobal(
                   Body->getFnAttribute(PolledAttribute).getValueAsString())
             : nullptr;
    if (!Flag)
      continue;
    Body->removeFnAttr(PolledAttribute);
    bool Polls = pollOuterLoops(*Body, Lockers);
    // Without optimisation, -g leaves the code in a second function.
    for (Instruction &I : instructions(Body))
      if (Function *Inner =
              isRealCall(I)
                  ? functionBehind(*cast<CallBase>(I).getCalledOperand())
                  : nullptr;
          !Polls && Inner && isOutlined(*Inner) && !Inner->isDeclaration())
        Polls = pollOuterLoops(*Inner, Lockers);
    Flag->setInitializer(ConstantInt::get(Flag->getValueType(), Polls));
  }
}

} // namespace pydevmap
