//===- BuilderLoops.cpp - Worksharing loops as flang writes them ----------===//

#include "openmp/regions/BuilderLoops.h"

#include "ir/analysis/Counters.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

/// `for (Counter = Start; Counter < Bound; Counter++)`, unsigned.
struct BuilderLoop {
  PHINode *Counter;
  Use *Start, *Back;
  ICmpInst *Test;
};

std::optional<BuilderLoop> loopOf(Value *V) {
  auto *Counter = dyn_cast<PHINode>(V);
  if (!Counter || Counter->getNumOperands() != 2)
    return std::nullopt;
  for (Use &Back : Counter->operands())
    if (isNextOf(Back, *Counter))
      for (User *U : Counter->users())
        if (auto *Test = dyn_cast<ICmpInst>(U);
            Test && Test->getPredicate() == ICmpInst::ICMP_ULT &&
            Test->getOperand(0) == Counter)
          return BuilderLoop{Counter,
                             &Counter->getOperandUse(!Back.getOperandNo()),
                             &Back, Test};
  return std::nullopt;
}

/// Adds Offset to the counter, which then starts at First and ends at Last.
void shift(const BuilderLoop &L, Value &Offset, Value &First, Value &Last) {
  BasicBlock *Header = L.Counter->getParent();
  IRBuilder<> B(Header, Header->getFirstInsertionPt());
  Value *Old = B.CreateSub(L.Counter, &Offset);
  L.Counter->replaceUsesWithIf(
      Old, [&](Use &U) { return U.getUser() != Old && U.getUser() != L.Test; });
  for (User *Sum : Old->users())
    if (match(Sum, m_c_Add(m_Specific(Old), m_Specific(&Offset))))
      Sum->replaceAllUsesWith(L.Counter);
  L.Start->set(&First);
  Value *One = ConstantInt::get(Last.getType(), 1);
  B.SetInsertPoint(L.Counter->getIncomingBlock(*L.Back)->getTerminator());
  L.Back->set(B.CreateAdd(L.Counter, One));
  B.SetInsertPoint(L.Test);
  L.Test->setOperand(1, B.CreateAdd(&Last, One));
}

/// `for (n = 0; n < Last - First + 1; n++) body(n + First)`
bool shiftStatic(Value &First, User &Span) {
  Value *Last;
  if (!match(&Span, m_OneUse(m_Sub(m_Value(Last), m_Specific(&First)))))
    return false;
  User *Count = Span.user_back();
  if (!match(Count, m_OneUse(m_Add(m_Specific(&Span), m_One()))))
    return false;
  auto L = loopOf(Count->user_back()->getOperand(0));
  if (!L || L->Test->getOperand(1) != Count ||
      !match(L->Start->get(), m_Zero()))
    return false;
  shift(*L, First, First, *Last);
  return true;
}

/// `for (n = First - 1; n < Last; n++) body(n)`
bool shiftDynamic(Value &First, User &Below) {
  if (!match(&Below, m_OneUse(m_Sub(m_Specific(&First), m_One()))))
    return false;
  auto L = loopOf(Below.user_back());
  if (L)
    shift(*L, *Below.getOperand(1), First, *L->Test->getOperand(1));
  return L.has_value();
}

} // namespace

void countFromFirstIteration(Value &Slot) {
  for (User *First : Slot.users())
    if (isa<LoadInst>(First))
      for (User *Step : First->users())
        if (shiftStatic(*First, *Step) || shiftDynamic(*First, *Step))
          return;
}

} // namespace pydevmap
