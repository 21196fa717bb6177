//===- Terms.cpp - A region's work, as a formula of its bounds ------------===//
//
// Trip counts are built as instructions in the prologue, where they are ready
// to be copied to the fork. ScalarEvolution's own trip counts need proof
// that no counter wraps, which an estimate can do without. Sums and products
// saturate.
//
//===----------------------------------------------------------------------===//

#include "openmp/work/Terms.h"
#include "ir/Operation.h"
#include "openmp/regions/Worksharing.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

constexpr uint64_t GuessedTrips = 32, GuessedBytes = 1024;
constexpr unsigned MaxDepth = 24;
constexpr double GuessedCallCycles = 100;
/// Starting a dynamic schedule costs a team about as much as a fork.
constexpr unsigned HandOversToStart = ForkUpdates / HandOverUpdates;

/// The terms of one run of a loop's own blocks.
struct Counts {
  double Operations = 0;
  uint64_t Barriers = 0, HandOvers = 0, Updates = 0;

  /// Adds what a team must agree on for I, which may be in a loop L.
  void addAgreement(const Instruction &I, const Loop *L) {
    Barriers += classify(I) == Operation::Barrier;
    if (isLoopMarker(I) &&
        match(I.getOperand(MarkerSchedule),
              m_CombineOr(m_SpecificInt(Dynamic), m_SpecificInt(Guided))))
      HandOvers += HandOversToStart;
    HandOvers += L && classify(I) == Operation::Lock && isKmpCall(I);
    Updates += L && isa<AtomicRMWInst, AtomicCmpXchgInst>(I) &&
               isa<Argument, Constant>(I.getOperand(0));
  }
};

/// Where every enclosing loop stands, in halves of its range.
enum Stage { First, Middle, Last };

/// What a value changes with. One that jumps about, as a remainder does, could
/// be anything at a given stage, so it is tried at both of its extremes.
enum Variation : unsigned { ByStage = 1, ByExtreme = 2 };

/// The length of a loop, going by one of its tests.
struct Limit {
  Value *Trips;
  /// The step towards the bound, if its sign is set at run time.
  Value *Step = nullptr;
};

/// The variables of loops that V is computed from.
SmallVector<PHINode *, 2> variablesIn(Value *V) {
  SmallSetVector<Value *, 16> Sources;
  SmallVector<PHINode *, 2> Variables;
  Sources.insert(V);
  for (unsigned Next = 0; Next < Sources.size(); ++Next)
    if (auto *Phi = dyn_cast<PHINode>(Sources[Next]))
      Variables.push_back(Phi);
    else if (auto *I = dyn_cast<Instruction>(Sources[Next]);
             I && isPlainArithmetic(*I))
      Sources.insert(I->op_begin(), I->op_end());
  return Variables;
}

/// Whether L counts nothing, and goes round until a compare-and-swap of one
/// word succeeds. With no rival, the first does.
bool isRetry(const Loop &L, Counters &Moves) {
  if (!L.isInnermost() ||
      any_of(L.getHeader()->phis(),
             [&](const PHINode &Phi) { return Moves.of(Phi).has_value(); }))
    return false;
  SmallSetVector<const Instruction *, 16> Outcomes;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      if (isa<AtomicCmpXchgInst>(I) && Moves.stride(I.getOperand(0), L) == 0)
        Outcomes.insert(&I);
      else if (!isa<LoadInst>(I) && I.mayWriteToMemory() &&
               !I.isLifetimeStartOrEnd())
        return false;
  for (unsigned Next = 0; Next < Outcomes.size(); ++Next)
    for (const User *U : Outcomes[Next]->users())
      if (L.contains(cast<Instruction>(U)))
        Outcomes.insert(cast<Instruction>(U));
  return any_of(Outcomes, [&](const Instruction *I) {
    return I->isTerminator() && L.isLoopExiting(I->getParent());
  });
}

class TermBuilder {
public:
  TermBuilder(const RegionBody &Body, ForkValues &Known)
      : Body(Body), Known(Known), B(Known.Builder) {}

  WorkTerms run(const Machine &On, function_ref<bool(const BasicBlock *)> Runs);

private:
  Value *add(Value *X, Value *Y);
  Value *multiply(Value *X, Value *Y);
  Value *atLeast(Value *X, int64_t Least);
  Value *pick(CmpInst::Predicate Beats, Value *X, Value *Y) {
    return B.CreateSelect(B.CreateICmp(Beats, X, Y), X, Y);
  }
  Value *widen(Value *V, bool Signed);
  std::optional<Counter> counterOf(const PHINode &Phi) {
    std::optional<Counter> Moves = Body.counters().of(Phi);
    return Moves && Moves->Step ? Moves : std::nullopt;
  }
  Value *valueAt(Value *V, Stage At, unsigned Depth = 0);
  Value *counterAt(PHINode &Phi, Stage At, unsigned Depth);
  Value *arithmeticAt(Instruction &I, Stage At, unsigned Depth);
  std::pair<Stage, Stage> stagesApart(Value *X, Value *Y, Stage At);
  Value *stepsBetween(Value *Low, Value *High, Value *Step,
                      CmpInst::Predicate Stays);
  std::optional<Limit> limitByTest(const Loop &L, ICmpInst &Test, bool StaysOn,
                                   Stage At);
  Value *sharedTrips(const SharedLoop &Shared, Stage At);
  Value *tripsByExits(const Loop &L, Stage At);
  Value *atWorseExtreme(function_ref<Value *()> Sample);
  Value *trips(const Loop &L, Stage At);
  Value *runsAt(const Loop *L, Stage At);
  Value *meanOf(function_ref<Value *(Stage)> Sample);
  Value *demand(const Machine &On);
  Value *pieces();
  Value *copiedBytes(const MemIntrinsic &Copy, const Loop *L);

  const RegionBody &Body;
  ForkValues &Known;
  IRBuilder<InstSimplifyFolder> &B;
  WorkTerms Result;
  /// Each result, and how it varies.
  DenseMap<std::pair<const void *, unsigned>, std::pair<Value *, unsigned>>
      Memo;
  /// The variations of what has been computed.
  unsigned Varies = 0;
  /// The extreme that is being tried.
  bool AtGreatest = true;

  /// Computes a result, and tells how it varies.
  std::pair<Value *, unsigned> observe(function_ref<Value *()> Compute) {
    unsigned Before = std::exchange(Varies, 0);
    Value *Made = Compute();
    return {Made, std::exchange(Varies, Varies | Before)};
  }

  /// Computes a result once for all the samples in which it cannot differ.
  Value *once(const void *Key, Stage At, function_ref<Value *()> Compute) {
    auto Sample = [&](unsigned By) {
      return std::pair(Key, (By & ByStage ? 1u + At : 0) +
                                (By & ByExtreme ? 4u << AtGreatest : 0));
    };
    constexpr unsigned ByBoth = ByStage | ByExtreme;
    for (unsigned By = 0; By <= ByBoth; ++By)
      if (auto Found = Memo.find(Sample(By)); Found != Memo.end()) {
        Varies |= Found->second.second;
        return Found->second.first;
      }
    // A result that rests on itself is not known.
    Memo[Sample(ByBoth)] = {nullptr, ByStage};
    auto Made = observe(Compute);
    Memo.erase(Sample(ByBoth));
    Memo[Sample(Made.second)] = Made;
    return Made.first;
  }
};

Value *TermBuilder::add(Value *X, Value *Y) {
  if (match(X, m_Zero()) || match(Y, m_Zero()))
    return match(X, m_Zero()) ? Y : X;
  if (const APInt * P, *Q; match(X, m_APInt(P)) && match(Y, m_APInt(Q)))
    return B.getInt(P->uadd_sat(*Q));
  return B.CreateIntrinsic(Intrinsic::uadd_sat, {B.getInt64Ty()}, {X, Y});
}

Value *TermBuilder::multiply(Value *X, Value *Y) {
  if (const APInt * P, *Q; match(X, m_APInt(P)) && match(Y, m_APInt(Q)))
    return B.getInt(P->umul_sat(*Q));
  if (isa<Constant>(X))
    std::swap(X, Y);
  if (match(Y, m_Zero()) || match(Y, m_One()))
    return match(Y, m_One()) ? X : Y;
  return B.CreateIntrinsic(Intrinsic::umul_fix_sat, {B.getInt64Ty()},
                           {X, Y, B.getInt32(0)});
}

Value *TermBuilder::atLeast(Value *X, int64_t Least) {
  return B.CreateSelect(B.CreateICmpSGT(X, B.getInt64(Least)), X,
                        B.getInt64(Least));
}

Value *TermBuilder::widen(Value *V, bool Signed) {
  return V->getType()->isPointerTy()
             ? B.CreatePtrToInt(V, B.getInt64Ty())
             : B.CreateIntCast(V, B.getInt64Ty(), Signed);
}

Value *TermBuilder::valueAt(Value *V, Stage At, unsigned Depth) {
  auto *I = dyn_cast<Instruction>(V);
  if (Known.isKnown(V) || !I || Depth > MaxDepth)
    return Known.isKnown(V) ? V : nullptr;
  return once(V, At, [&]() -> Value * {
    if (isLoopMarker(*I))
      return valueAt(I->getOperand(MarkerFirst), At, Depth + 1);
    if (auto *Phi = dyn_cast<PHINode>(I))
      return counterAt(*Phi, At, Depth + 1);
    return isPlainArithmetic(*I) ? arithmeticAt(*I, At, Depth + 1) : nullptr;
  });
}

Value *TermBuilder::counterAt(PHINode &Phi, Stage At, unsigned Depth) {
  const Loop *L = Body.Loops.getLoopFor(Phi.getParent());
  std::optional<Counter> Moves = counterOf(Phi);
  Value *Start = Moves ? valueAt(Moves->Start, At, Depth) : nullptr;
  Value *Step = Start ? valueAt(Moves->Step, At, Depth) : nullptr;
  Value *Trips = Step ? trips(*L, At) : nullptr;
  Varies |= ByStage;
  if (!Trips || At == First)
    return Trips ? Start : nullptr;
  Value *Done =
      At == Middle ? B.CreateLShr(Trips, 1) : B.CreateSub(Trips, B.getInt64(1));
  Value *Way = B.CreateMul(Done, widen(Step, true));
  Way = Moves->Falls ? B.CreateNeg(Way) : Way;
  return Phi.getType()->isPointerTy()
             ? B.CreateGEP(B.getInt8Ty(), Start, Way)
             : B.CreateAdd(Start, B.CreateSExtOrTrunc(Way, Phi.getType()));
}

Value *TermBuilder::arithmeticAt(Instruction &I, Stage At, unsigned Depth) {
  auto Extreme = [&](Value *Greatest) -> Value * {
    Varies |= ByExtreme;
    return AtGreatest || !Greatest ? Greatest
                                   : Constant::getNullValue(I.getType());
  };
  // A remainder runs through its whole range many times.
  if (Value * Range; match(&I, m_IRem(m_Value(), m_Value(Range))))
    return Extreme(valueAt(Range, At, Depth));
  // So do the low bits of a counter, as far as it gets.
  if (Value * Bits, *Mask;
      !I.getType()->isIntegerTy(1) &&
      match(&I,
            m_c_And(m_Value(Bits),
                    m_CombineAnd(m_Value(Mask),
                                 m_ZExtOrSExtOrSelf(m_CombineOr(
                                     m_CombineOr(m_NonNegative(),
                                                 m_Add(m_Value(), m_AllOnes())),
                                     m_Sub(m_Value(), m_One()))))))) {
    Value *From = valueAt(Bits, First, Depth), *To = valueAt(Bits, Last, Depth);
    Mask = valueAt(Mask, At, Depth);
    if (!From || !To || !Mask)
      return nullptr;
    return Extreme(pick(CmpInst::ICMP_ULT, Mask, B.CreateOr(From, To)));
  }

  std::pair Stages(At, At);
  if (I.getOpcode() == Instruction::Sub)
    Stages = stagesApart(I.getOperand(0), I.getOperand(1), At);
  SmallVector<Value *, 3> Operands;
  SmallVector<bool, 3> Jumps;
  for (Value *Operand : I.operands()) {
    auto [Sampled, By] = observe([&] {
      return valueAt(Operand, Operands.empty() ? Stages.first : Stages.second,
                     Depth);
    });
    if (!Sampled)
      return nullptr;
    Operands.push_back(Sampled);
    Jumps.push_back(By & ByExtreme);
  }
  // A test of such a value may go either way, whatever its extremes give.
  if (auto *Test = dyn_cast<ICmpInst>(&I);
      Test && Test->isEquality() && is_contained(Jumps, true))
    return B.getInt1(AtGreatest);
  if (isa<SelectInst>(I) && Jumps[0] && !I.getType()->isIntegerTy(1) &&
      !match(&I, m_MaxOrMin(m_Value(), m_Value())))
    return pick(AtGreatest ? CmpInst::ICMP_SGT : CmpInst::ICMP_SLT, Operands[1],
                Operands[2]);
  return Known.recompute(I, Operands);
}

/// The stages at which to take X and Y for their distance. The counters of two
/// independent loops would keep pace and never part, so the inner one goes
/// backwards.
std::pair<Stage, Stage> TermBuilder::stagesApart(Value *X, Value *Y, Stage At) {
  SmallVector<PHINode *, 2> InX = variablesIn(X), InY = variablesIn(Y);
  if (InX.size() != 1 || InY.size() != 1)
    return {At, At};
  const Loop *OfX = Body.Loops.getLoopFor(InX[0]->getParent()),
             *OfY = Body.Loops.getLoopFor(InY[0]->getParent());
  if (!OfX || !OfY || OfX == OfY)
    return {At, At};
  bool XIsInner = OfY->contains(OfX);
  std::optional<Counter> Inner = counterOf(XIsInner ? *InX[0] : *InY[0]);
  if (!Inner || !variablesIn(Inner->Start).empty() ||
      observe([&] { return trips(XIsInner ? *OfX : *OfY, At); }).second)
    return {At, At};
  Stage Opposite = Stage(Last - At);
  return XIsInner ? std::pair(Opposite, At) : std::pair(At, Opposite);
}

/// Holds for any two values, even where a bound such as SIZE_MAX stands for no
/// limit. Stays is how Low compares with High while the loop goes on.
Value *TermBuilder::stepsBetween(Value *Low, Value *High, Value *Step,
                                 CmpInst::Predicate Stays) {
  // A test for inequality does not say whether its operands have a sign.
  Value *Enters =
      Stays == CmpInst::ICMP_NE
          ? B.CreateOr(B.CreateICmpSLT(Low, High), B.CreateICmpULT(Low, High))
          : B.CreateICmp(Stays, Low, High);
  Value *Steps = widen(B.CreateSub(High, Low), false), *One = B.getInt64(1);
  if (CmpInst::isNonStrictPredicate(Stays))
    Steps = add(B.CreateUDiv(Steps, Step), One);
  else if (Step != One)
    Steps = B.CreateAdd(B.CreateUDiv(B.CreateSub(Steps, One), Step), One);
  return B.CreateSelect(Enters, Steps, B.getInt64(0));
}

std::optional<Limit> TermBuilder::limitByTest(const Loop &L, ICmpInst &Test,
                                              bool StaysOn, Stage At) {
  for (unsigned Side : {0, 1}) {
    CmpInst::Predicate Stays =
        StaysOn ? Test.getPredicate() : Test.getInversePredicate();
    Stays = Side ? CmpInst::getSwappedPredicate(Stays) : Stays;
    // A constant offset, as in i + 3 < n, changes little.
    Value *Tested = withoutResizing(Test.getOperand(Side));
    match(Tested, m_Add(m_Value(Tested), m_ConstantInt()));
    auto *Phi = dyn_cast<PHINode>(withoutResizing(Tested));
    if (!Phi || Phi->getParent() != L.getHeader() || !L.getLoopLatch() ||
        Stays == CmpInst::ICMP_EQ)
      continue;
    // A counter that doubles or halves ends within its width.
    Value *Next =
        withoutResizing(Phi->getIncomingValueForBlock(L.getLoopLatch()));
    if (match(Next, m_CombineOr(
                        m_Shift(m_Specific(Phi), m_ConstantInt()),
                        m_CombineOr(m_c_Mul(m_Specific(Phi), m_ConstantInt()),
                                    m_IDiv(m_Specific(Phi), m_ConstantInt())))))
      return Limit{B.getInt64(Phi->getType()->getIntegerBitWidth() / 2)};
    std::optional<Counter> Moves = counterOf(*Phi);
    if (!Moves)
      continue;
    Value *Bound = Test.getOperand(!Side);
    std::pair Stages = stagesApart(Moves->Start, Bound, At);
    auto [Start, StartBy] =
        observe([&] { return valueAt(Moves->Start, Stages.first); });
    auto [End, EndBy] = observe([&] { return valueAt(Bound, Stages.second); });
    Value *Step = Start && End ? valueAt(Moves->Step, At) : nullptr;
    bool IsUnequal = Stays == CmpInst::ICMP_NE;
    if (!Step || (IsUnequal && !isa<ConstantInt>(Step)))
      continue;
    Step = Moves->Falls ? B.CreateNeg(widen(Step, true)) : widen(Step, true);
    auto *Fixed = dyn_cast<ConstantInt>(Step);
    bool Signed = !CmpInst::isUnsigned(Stays),
         Falls = Fixed ? Fixed->isNegative() : Moves->Falls,
         EndsBelow =
             IsUnequal ? Falls : ICmpInst::isGT(Stays) || ICmpInst::isGE(Stays),
         WrapsAtZero = Falls && !EndsBelow && !Signed;
    if (Fixed && Falls != EndsBelow && !WrapsAtZero)
      continue;
    Value *Towards = EndsBelow || WrapsAtZero ? B.CreateNeg(Step) : Step;
    Step = atLeast(Towards, 1);
    auto Found = [&](Value *Trips) {
      return Limit{Trips, Fixed ? nullptr : Towards};
    };
    // As in `for (size_t k = n - 1; k < n; k--)`.
    if (WrapsAtZero)
      return Found(add(B.CreateUDiv(pick(CmpInst::ICMP_ULT, widen(Start, false),
                                         widen(End, false)),
                                    Step),
                       B.getInt64(1)));

    Type *Compared = Bound->getType();
    bool HasNoSign = isa<ZExtInst>(Test.getOperand(Side));
    // Such a counter may be meant to wrap round to its bound.
    if (IsUnequal && HasNoSign && !Falls && match(End, m_Zero()))
      continue;
    Start = widen(Start, Signed && !HasNoSign);
    bool IsFarEndFixed = !(EndsBelow ? StartBy : EndBy),
         IsNarrow = !Compared->isIntegerTy(64) ||
                    (isa<ZExtInst, SExtInst>(End) && Signed);
    End = widen(End, Signed);
    auto [Low, High] =
        EndsBelow ? std::pair(End, Start) : std::pair(Start, End);
    // A far end that follows a counter may wrap in a sample that a test skips.
    if (Compared->isIntegerTy() && IsFarEndFixed && (IsUnequal || !IsNarrow))
      return Found(stepsBetween(B.CreateSExtOrTrunc(Low, Compared),
                                B.CreateSExtOrTrunc(High, Compared), Step,
                                EndsBelow ? CmpInst::getSwappedPredicate(Stays)
                                          : Stays));
    Value *Range = B.CreateSub(High, Low),
          *RoundUp = B.CreateSub(
              Step, B.getInt64(!CmpInst::isNonStrictPredicate(Stays)));
    return Found(B.CreateUDiv(atLeast(B.CreateAdd(Range, RoundUp), 0), Step));
  }
  return std::nullopt;
}

Value *TermBuilder::sharedTrips(const SharedLoop &Shared, Stage At) {
  Value *From = valueAt(Shared.Marker->getArgOperand(MarkerFirst), At),
        *To = valueAt(Shared.Marker->getArgOperand(MarkerLast), At);
  if (!From || !To)
    return nullptr;
  Value *Count = widen(
      B.CreateAdd(B.CreateSub(To, From), ConstantInt::get(To->getType(), 1)),
      false);
  // The count is meaningless where a test skips the loop.
  for (auto *Node = Body.Tree[Shared.Marker->getParent()]; Node;
       Node = Node->getIDom()) {
    if (Value *Runs = Known.reaches(Node->getBlock()))
      return B.CreateSelect(Runs, Count, B.getInt64(0));
    BasicBlock *Above = Node->getBlock()->getSinglePredecessor();
    auto *Test = Above ? dyn_cast<BranchInst>(Above->getTerminator()) : nullptr;
    if (Value *Holds = Test && Test->isConditional()
                           ? valueAt(Test->getCondition(), At)
                           : nullptr)
      return Test->getSuccessor(0) == Node->getBlock()
                 ? B.CreateSelect(Holds, Count, B.getInt64(0))
                 : B.CreateSelect(Holds, B.getInt64(0), Count);
  }
  return tripsByExits(*Shared.Loop, At);
}

/// An exit that data decide only makes a loop shorter.
Value *TermBuilder::tripsByExits(const Loop &L, Stage At) {
  Value *Fewest = nullptr;
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  for (BasicBlock *Block : Exiting) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch || !L.getLoopLatch() ||
        !Body.Tree.dominates(Block, L.getLoopLatch()))
      continue;
    bool StaysOn = L.contains(Branch->getSuccessor(0));
    SmallVector<Value *, 4> Terms = impliedBy(Branch->getCondition(), StaysOn);
    for (Value *Term : Terms) {
      auto *Test = dyn_cast<ICmpInst>(Term);
      std::optional<Limit> By =
          Test ? limitByTest(L, *Test, StaysOn, At) : std::nullopt;
      if (!By)
        continue;
      Value *Count = By->Trips;
      // A counter that moves away from this bound leaves by another exit.
      if (By->Step && Exiting.size() + Terms.size() > 2)
        Count = B.CreateSelect(B.CreateICmpSGT(By->Step, B.getInt64(0)), Count,
                               B.getInt64(INT32_MAX));
      // A loop that comes before the test runs even if the test fails at once.
      if (any_of(L, [&](const Loop *Inner) {
            return !Body.Tree.dominates(Block, Inner->getHeader());
          }))
        Count = pick(CmpInst::ICMP_UGT, Count, B.getInt64(1));
      Fewest = Fewest ? pick(CmpInst::ICMP_ULT, Count, Fewest) : Count;
    }
  }
  return Fewest;
}

/// The larger of a size's values, where it rests on values that jump about.
Value *TermBuilder::atWorseExtreme(function_ref<Value *()> Sample) {
  unsigned Before = Varies;
  bool WasAtGreatest = std::exchange(AtGreatest, true);
  auto [Size, By] = observe(Sample);
  if (Size && By & ByExtreme) {
    AtGreatest = false;
    Value *Other = Sample();
    Size = Other ? pick(CmpInst::ICMP_UGT, Size, Other) : nullptr;
  }
  AtGreatest = WasAtGreatest;
  Varies = Before | (Varies & ByStage);
  return Size;
}

/// Null where data decide.
Value *TermBuilder::trips(const Loop &L, Stage At) {
  return once(&L, At, [&] {
    return atWorseExtreme([&]() -> Value * {
      for (const SharedLoop &Shared : Body.Shared)
        if (Shared.Loop == &L)
          return sharedTrips(Shared, At);
      return isRetry(L, Body.counters()) ? B.getInt64(1) : tripsByExits(L, At);
    });
  });
}

/// How often the body of L runs in the whole call.
Value *TermBuilder::runsAt(const Loop *L, Stage At) {
  if (!L)
    return B.getInt64(1);
  return once(L->getHeader(), At, [&] {
    Value *Trips = trips(*L, At);
    if (!Trips && !Result.UnknownBound)
      Result.UnknownBound = L->getHeader()->getTerminator();
    return multiply(runsAt(L->getParentLoop(), At),
                    Trips ? Trips : B.getInt64(GuessedTrips));
  });
}

/// Exact for a triangle, and too large rather than too small for other shapes.
Value *TermBuilder::meanOf(function_ref<Value *(Stage)> Sample) {
  Varies = 0;
  Value *AtFirst = Sample(First);
  if (!Varies)
    return AtFirst;
  Value *AtMiddle = Sample(Middle),
        *OfEnds = B.CreateLShr(add(AtFirst, Sample(Last)), 1);
  return pick(CmpInst::ICMP_UGT, AtMiddle, OfEnds);
}

Value *TermBuilder::copiedBytes(const MemIntrinsic &Copy, const Loop *L) {
  return meanOf([&](Stage At) {
    Value *Bytes =
        atWorseExtreme([&] { return valueAt(Copy.getLength(), At); });
    if (!Bytes && !Result.UnknownBound)
      Result.UnknownBound = &Copy;
    return multiply(runsAt(L, At),
                    Bytes ? widen(Bytes, false) : B.getInt64(GuessedBytes));
  });
}

/// The time on one core, over what a team pays to agree, counted in forks.
Value *TermBuilder::demand(const Machine &On) {
  Value *Copying =
      On.BytesAnOperation > OperationParts
          ? B.CreateUDiv(Result.Bytes,
                         B.getInt64(On.BytesAnOperation / OperationParts))
          : multiply(Result.Bytes,
                     B.getInt64(OperationParts / On.BytesAnOperation));
  Value *Total = add(Copying, Result.Operations),
        *Paid = B.getInt64(ForkUpdates);
  for (auto [Term, Weight] :
       {std::pair(Result.Barriers, On.WeighsBarriers * BarrierUpdates),
        {Result.HandOvers, On.WeighsHandOvers * HandOverUpdates},
        {Result.Updates, On.WeighsHandOvers}})
    Paid = add(Paid, multiply(Term, B.getInt64(Weight)));
  constexpr uint64_t Scale = ForkUpdates / OperationParts;
  if (auto *Fixed = dyn_cast<ConstantInt>(Paid);
      Fixed && Fixed->getZExtValue() % Scale == 0)
    return B.CreateUDiv(Total, B.getInt64(Fixed->getZExtValue() / Scale));
  return B.CreateUDiv(multiply(Total, B.getInt64(Scale)), Paid);
}

Value *TermBuilder::pieces() {
  if (Body.Shared.size() != 1 ||
      Body.Loops.getTopLevelLoops() != std::vector{Body.Shared[0].Loop})
    return nullptr;
  const SharedLoop &Only = Body.Shared[0];
  for (const BasicBlock *Block : Body.Order)
    if (!Only.Loop->contains(Block) &&
        any_of(*Block, [&](const Instruction &I) {
          return Body.effectOf(I) >= Effect::Harmless ||
                 (isa<MemIntrinsic>(I) &&
                  !isa<Constant>(cast<MemIntrinsic>(I).getLength()));
        }))
      return nullptr;
  Value *Trips = trips(*Only.Loop, First),
        *Chunk = valueAt(Only.Marker->getArgOperand(MarkerChunk), First);
  if (!Trips || !Chunk)
    return Trips;
  Chunk = atLeast(widen(Chunk, true), 1);
  return B.CreateUDiv(add(Trips, B.CreateSub(Chunk, B.getInt64(1))), Chunk);
}

WorkTerms TermBuilder::run(const Machine &On,
                           function_ref<bool(const BasicBlock *)> Runs) {
  auto TripsIfConstant = [&](const Loop &L) -> uint64_t {
    Varies = 0;
    auto *Trips = dyn_cast_or_null<ConstantInt>(trips(L, First));
    return Trips && !Varies ? Trips->getZExtValue() : 0;
  };
  std::unique_ptr<OperationCosts> Costs =
      On.costs(TripsIfConstant, Body.counters());
  Result.Operations = Result.Bytes = Result.Barriers = Result.HandOvers =
      Result.Updates = B.getInt64(0);
  // Ways that data choose are equally likely, but a loop on any of them runs.
  DenseMap<const BasicBlock *, double> Chance;
  MapVector<const Loop *, Counts> ByLoop;
  for (const BasicBlock *Block : make_filter_range(Body.Order, Runs)) {
    const Loop *L = Body.Loops.getLoopFor(Block);
    const auto *Above = Body.Tree[Block]->getIDom();
    double Here = Chance.lookup(Block);
    if (!Above || (L && L->getHeader() == Block))
      Here = 1;
    else if (Body.PostTree.dominates(Block, Above->getBlock()) &&
             Body.Loops.getLoopFor(Above->getBlock()) == L)
      Here = Chance.lookup(Above->getBlock());
    Chance[Block] = Here = std::min(Here, 1.0);
    unsigned Ways = count_if(successors(Block), [&](const BasicBlock *To) {
      return (!L || L->contains(To)) && Runs(To);
    });
    for (const BasicBlock *To : successors(Block))
      if (!Body.Tree.dominates(To, Block))
        Chance[To] += L && !L->contains(To) ? 1 : Here / std::max(Ways, 1u);
    if (Block == Body.Prologue)
      continue;

    Counts &Own = ByLoop[L];
    for (const Instruction &I : *Block) {
      bool IsUnknown = hasUnknownCost(I, Body);
      // A cluster's model asks only whether more cores would help. They cannot
      // with a call outside the loops that the team shares.
      Result.GuessesCalls |=
          IsUnknown && (!On.IsCluster || Body.sharedLoopOf(Block));
      Own.Operations +=
          Here * (IsUnknown ? GuessedCallCycles : Costs->of(I, L));
      if (Here == 1)
        Own.addAgreement(I, L);
      if (auto *Copy = dyn_cast<MemIntrinsic>(&I))
        Result.Bytes = add(Result.Bytes, copiedBytes(*Copy, L));
    }
  }

  for (auto [L, Own] : ByLoop) {
    Value *Times = meanOf([&, L = L](Stage At) { return runsAt(L, At); });
    double Each = L ? Costs->iteration(*L, Own.Operations) : Own.Operations;
    for (auto [Term, Count] :
         {std::pair(&Result.Operations,
                    uint64_t(std::ceil(Each * OperationParts))),
          {&Result.Barriers, Own.Barriers},
          {&Result.HandOvers, Own.HandOvers},
          {&Result.Updates, Own.Updates}})
      *Term = add(*Term, multiply(Times, B.getInt64(Count)));
    for (const SharedLoop &Shared : Body.Shared)
      if (Shared.Loop == L &&
          match(Shared.Marker->getArgOperand(MarkerSchedule),
                m_SpecificInt(Dynamic)))
        if (Value *Chunk =
                valueAt(Shared.Marker->getArgOperand(MarkerChunk), First))
          Result.HandOvers =
              add(Result.HandOvers,
                  B.CreateUDiv(Times, atLeast(widen(Chunk, true), 1)));
  }
  Result.Demand = demand(On);
  Result.Pieces = pieces();
  for (const SharedLoop &Shared : Body.Shared)
    Result.Trips.push_back(trips(*Shared.Loop, First) ? meanOf([&](Stage At) {
      return trips(*Shared.Loop, At);
    })
                                                      : nullptr);
  return Result;
}

} // namespace

WorkTerms deriveTerms(const RegionBody &Body, ForkValues &Known,
                      const Machine &On,
                      function_ref<bool(const BasicBlock *)> Runs) {
  return TermBuilder(Body, Known).run(On, Runs);
}

bool hasUnknownCost(const Instruction &I, const RegionBody &Body) {
  Effect Does = Body.effectOf(I);
  return Does >= Effect::Acts ||
         (Does == Effect::Computes && classify(I) == Operation::Call);
}

} // namespace pydevmap
