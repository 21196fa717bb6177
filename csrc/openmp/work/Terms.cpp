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

class TermBuilder {
public:
  TermBuilder(const RegionBody &Body, ForkValues &Known)
      : Body(Body), Known(Known), B(Known.Builder) {}

  WorkTerms run(const Machine &On, function_ref<bool(const BasicBlock *)> Runs);

private:
  Value *add(Value *X, Value *Y);
  Value *multiply(Value *X, Value *Y);
  Value *atLeast(Value *X, int64_t Least);
  Value *widen(Value *V, bool Signed);
  std::optional<Counter> counterOf(const PHINode &Phi) {
    std::optional<Counter> Moves = Body.counters().of(Phi);
    return Moves && Moves->Step ? Moves : std::nullopt;
  }
  Value *valueAt(Value *V, Stage At, unsigned Depth = 0);
  Value *tripsByTest(const Loop &L, ICmpInst &Test, bool StaysOn, Stage At);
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
  /// Each result, and whether it differs from stage to stage.
  DenseMap<std::pair<const void *, unsigned>, std::pair<Value *, bool>> Memo;
  bool Varies = false;

  /// Computes a result once, and once for all stages if they cannot differ.
  Value *once(const void *Key, Stage At, function_ref<Value *()> Compute) {
    for (unsigned Tried : {unsigned(At), unsigned(First)})
      if (auto Found = Memo.find({Key, Tried});
          Found != Memo.end() && (Tried == At || !Found->second.second)) {
        Varies |= Found->second.second;
        return Found->second.first;
      }
    bool Before = std::exchange(Varies, false);
    Memo[{Key, At}] = {nullptr, true};
    Value *Made = Compute();
    Memo[{Key, At}] = {Made, Varies};
    Varies |= Before;
    return Made;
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
    if (auto *Phi = dyn_cast<PHINode>(I)) {
      const Loop *L = Body.Loops.getLoopFor(I->getParent());
      std::optional<Counter> Moves = counterOf(*Phi);
      Value *Start = Moves ? valueAt(Moves->Start, At, Depth + 1) : nullptr;
      Value *Step = Start ? valueAt(Moves->Step, At, Depth + 1) : nullptr;
      Value *Trips = Step ? trips(*L, At) : nullptr;
      Varies = true;
      if (!Trips || At == First)
        return Trips ? Start : nullptr;
      Value *Done = At == Middle ? B.CreateLShr(Trips, 1)
                                 : B.CreateSub(Trips, B.getInt64(1));
      Value *Way = B.CreateMul(Done, widen(Step, true));
      Way = Moves->Falls ? B.CreateNeg(Way) : Way;
      return V->getType()->isPointerTy()
                 ? B.CreateGEP(B.getInt8Ty(), Start, Way)
                 : B.CreateAdd(Start, B.CreateSExtOrTrunc(Way, V->getType()));
    }
    if (!isPlainArithmetic(*I))
      return nullptr;
    // A remainder runs through its whole range many times.
    if (Value * Range; match(I, m_IRem(m_Value(), m_Value(Range))))
      return valueAt(Range, At, Depth + 1);
    SmallVector<Value *, 3> Operands;
    for (Value *Operand : I->operands())
      if (!Operands.emplace_back(valueAt(Operand, At, Depth + 1)))
        return nullptr;
    return Known.recompute(*I, Operands);
  });
}

Value *TermBuilder::tripsByTest(const Loop &L, ICmpInst &Test, bool StaysOn,
                                Stage At) {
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
      return B.getInt64(Phi->getType()->getIntegerBitWidth() / 2);
    std::optional<Counter> Moves = counterOf(*Phi);
    Value *Start = Moves ? valueAt(Moves->Start, At) : nullptr,
          *Step = Start ? valueAt(Moves->Step, At) : nullptr;
    Value *End = Step ? valueAt(Test.getOperand(!Side), At) : nullptr;
    if (!End || (Stays == CmpInst::ICMP_NE && !isa<ConstantInt>(Step)))
      continue;
    bool Signed = !CmpInst::isUnsigned(Stays);
    Step = Moves->Falls ? B.CreateNeg(widen(Step, true)) : widen(Step, true);
    bool Falls = Stays == CmpInst::ICMP_NE
                     ? cast<ConstantInt>(Step)->isNegative()
                     : ICmpInst::isGT(Stays) || ICmpInst::isGE(Stays);
    Start = widen(Start, Signed), End = widen(End, Signed);
    Step = atLeast(Falls ? B.CreateNeg(Step) : Step, 1);
    Value *Range = Falls ? B.CreateSub(Start, End) : B.CreateSub(End, Start);
    Value *RoundUp =
        B.CreateSub(Step, B.getInt64(!CmpInst::isNonStrictPredicate(Stays)));
    return B.CreateUDiv(atLeast(B.CreateAdd(Range, RoundUp), 0), Step);
  }
  return nullptr;
}

/// Null where data decide. An exit that they decide only makes a loop shorter.
Value *TermBuilder::trips(const Loop &L, Stage At) {
  return once(&L, At, [&]() -> Value * {
    for (const SharedLoop &Shared : Body.Shared) {
      if (Shared.Loop != &L)
        continue;
      Value *From = valueAt(Shared.Marker->getArgOperand(MarkerFirst), At),
            *To = valueAt(Shared.Marker->getArgOperand(MarkerLast), At);
      if (!From || !To)
        return nullptr;
      Value *Count = widen(B.CreateAdd(B.CreateSub(To, From),
                                       ConstantInt::get(To->getType(), 1)),
                           false);
      // The count is meaningless where a test skips the loop.
      for (auto *Node = Body.Tree[Shared.Marker->getParent()]; Node;
           Node = Node->getIDom()) {
        if (Value *Runs = Known.reaches(Node->getBlock()))
          return B.CreateSelect(Runs, Count, B.getInt64(0));
        BasicBlock *Above = Node->getBlock()->getSinglePredecessor();
        auto *Test =
            Above ? dyn_cast<BranchInst>(Above->getTerminator()) : nullptr;
        if (Value *Holds = Test && Test->isConditional()
                               ? valueAt(Test->getCondition(), At)
                               : nullptr)
          return Test->getSuccessor(0) == Node->getBlock()
                     ? B.CreateSelect(Holds, Count, B.getInt64(0))
                     : B.CreateSelect(Holds, B.getInt64(0), Count);
      }
    }
    Value *Fewest = nullptr;
    SmallVector<BasicBlock *> Exiting;
    L.getExitingBlocks(Exiting);
    for (BasicBlock *Block : Exiting) {
      auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
      if (!Branch || !L.getLoopLatch() ||
          !Body.Tree.dominates(Block, L.getLoopLatch()))
        continue;
      bool StaysOn = L.contains(Branch->getSuccessor(0));
      for (Value *Term : impliedBy(Branch->getCondition(), StaysOn))
        if (Value *Count =
                isa<ICmpInst>(Term)
                    ? tripsByTest(L, *cast<ICmpInst>(Term), StaysOn, At)
                    : nullptr)
          Fewest = Fewest ? B.CreateSelect(B.CreateICmpULT(Count, Fewest),
                                           Count, Fewest)
                          : Count;
    }
    return Fewest;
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
  Varies = false;
  Value *AtFirst = Sample(First);
  if (!Varies)
    return AtFirst;
  Value *AtMiddle = Sample(Middle),
        *OfEnds = B.CreateLShr(add(AtFirst, Sample(Last)), 1);
  return B.CreateSelect(B.CreateICmpUGT(AtMiddle, OfEnds), AtMiddle, OfEnds);
}

Value *TermBuilder::copiedBytes(const MemIntrinsic &Copy, const Loop *L) {
  return meanOf([&](Stage At) {
    Value *Bytes = valueAt(Copy.getLength(), At);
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
    Varies = false;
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
