//===- Demand.cpp - A region's work, as a formula of its bounds -----------===//
//
// Trip counts are built as instructions in the prologue, where they are ready
// to be copied to the fork. ScalarEvolution would need proof that no counter
// wraps, which an estimate can do without. Sums and products saturate.
//
//===----------------------------------------------------------------------===//

#include "dialects/openmp/Demand.h"
#include "dialects/openmp/ClusterDemand.h"
#include "dialects/openmp/CpuCosts.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Operation.h"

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
/// Costs are summed in this many parts of a cycle.
constexpr unsigned Parts = 16;
/// What a team pays at least, in updates of a word that the cores share. None
/// of these takes less time on more cores. A hand-over is of a lock or a chunk.
constexpr uint64_t ForkCost = 256, BarrierCost = 128, HandOverCost = 8;

/// Where every enclosing loop stands, in halves of its range.
enum Stage { First, Middle, Last };

struct Counter {
  Value *Start, *Step;
  bool Falls;
};

/// What a team pays to agree on I, which is in the loop L if that is not null.
uint64_t teamCost(const Instruction &I, const Loop *L) {
  if (classify(I) == Operation::Barrier)
    return BarrierCost;
  if (isLoopMarker(I))
    return ForkCost *
           match(I.getOperand(MarkerSchedule),
                 m_CombineOr(m_SpecificInt(Dynamic), m_SpecificInt(Guided)));
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
    return L && isa<Argument, Constant>(I.getOperand(0));
  bool Locks =
      classify(I) == Operation::Lock && calleeName(I).starts_with("__kmpc_");
  return L && Locks ? HandOverCost : 0;
}

/// Counts as the feature "work" does: what a loop does not change is hoisted.
class OperationCounts {
public:
  explicit OperationCounts(function_ref<uint64_t(const Loop &)>) {}

  double cycles(const Instruction &I, const Loop *L) {
    Operation Class = classify(I);
    bool IsHoisted = L && !isa<PHINode>(I) && !I.isTerminator() &&
                     !I.mayWriteToMemory() &&
                     all_of(I.operands(), [&](const Value *V) {
                       return L->isLoopInvariant(V) || Hoisted.contains({V, L});
                     });
    if (IsHoisted)
      Hoisted.insert({&I, L});
    if (IsHoisted || Class == Operation::Free)
      return 0;
    return laneCount(I) * (Class == Operation::MulAdd ? 2 : 1);
  }
  double iteration(const Loop &, double Sum) { return Sum; }

private:
  DenseSet<std::pair<const Value *, const Loop *>> Hoisted;
};

class DemandBuilder {
public:
  DemandBuilder(const RegionBody &Body, ForkValues &Known)
      : Body(Body), Known(Known), B(Known.Builder) {}

  template <typename CostTable>
  DemandFormula run(function_ref<bool(const BasicBlock *)> Runs);

private:
  Value *add(Value *X, Value *Y);
  Value *multiply(Value *X, Value *Y);
  Value *atLeast(Value *X, int64_t Least);
  Value *widen(Value *V, bool Signed);
  std::optional<Counter> counterOf(const PHINode &Phi, const Loop &L);
  Value *valueAt(Value *V, Stage At, unsigned Depth = 0);
  Value *tripsByTest(const Loop &L, ICmpInst &Test, bool StaysOn, Stage At);
  Value *trips(const Loop &L, Stage At);
  Value *runsAt(const Loop *L, Stage At);
  Value *meanOf(function_ref<Value *(Stage)> Sample);
  Value *copyCost(const MemIntrinsic &Copy, const Loop *L);

  const RegionBody &Body;
  ForkValues &Known;
  IRBuilder<InstSimplifyFolder> &B;
  DemandFormula Result;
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

Value *DemandBuilder::add(Value *X, Value *Y) {
  if (match(X, m_Zero()) || match(Y, m_Zero()))
    return match(X, m_Zero()) ? Y : X;
  if (const APInt * P, *Q; match(X, m_APInt(P)) && match(Y, m_APInt(Q)))
    return B.getInt(P->uadd_sat(*Q));
  return B.CreateIntrinsic(Intrinsic::uadd_sat, {B.getInt64Ty()}, {X, Y});
}

Value *DemandBuilder::multiply(Value *X, Value *Y) {
  if (const APInt * P, *Q; match(X, m_APInt(P)) && match(Y, m_APInt(Q)))
    return B.getInt(P->umul_sat(*Q));
  if (isa<Constant>(X))
    std::swap(X, Y);
  if (match(Y, m_Zero()) || match(Y, m_One()))
    return match(Y, m_One()) ? X : Y;
  return B.CreateIntrinsic(Intrinsic::umul_fix_sat, {B.getInt64Ty()},
                           {X, Y, B.getInt32(0)});
}

Value *DemandBuilder::atLeast(Value *X, int64_t Least) {
  return B.CreateSelect(B.CreateICmpSGT(X, B.getInt64(Least)), X,
                        B.getInt64(Least));
}

Value *DemandBuilder::widen(Value *V, bool Signed) {
  return V->getType()->isPointerTy()
             ? B.CreatePtrToInt(V, B.getInt64Ty())
             : B.CreateIntCast(V, B.getInt64Ty(), Signed);
}

/// A variable that moves by the same step in each iteration.
std::optional<Counter> DemandBuilder::counterOf(const PHINode &Phi,
                                                const Loop &L) {
  if (Phi.getParent() != L.getHeader() || !L.getLoopPredecessor() ||
      !L.getLoopLatch())
    return std::nullopt;
  Value *Start = Phi.getIncomingValueForBlock(L.getLoopPredecessor());
  auto *Next = dyn_cast<Instruction>(
      withoutResizing(Phi.getIncomingValueForBlock(L.getLoopLatch())));
  if (auto *Moved = dyn_cast_or_null<GEPOperator>(Next)) {
    const DataLayout &Layout = Phi.getModule()->getDataLayout();
    APInt Bytes(Layout.getIndexTypeSizeInBits(Phi.getType()), 0);
    if (Moved->getPointerOperand() == &Phi &&
        Moved->accumulateConstantOffset(Layout, Bytes))
      return Counter{Start, B.getInt(Bytes.sextOrTrunc(64)), false};
  } else if (Next && is_contained({Instruction::Add, Instruction::Sub},
                                  Next->getOpcode())) {
    for (unsigned N = 0; N < (Next->isCommutative() ? 2 : 1); ++N)
      if (withoutResizing(Next->getOperand(N)) == &Phi)
        return Counter{Start, Next->getOperand(!N), !Next->isCommutative()};
  }
  return std::nullopt;
}

Value *DemandBuilder::valueAt(Value *V, Stage At, unsigned Depth) {
  auto *I = dyn_cast<Instruction>(V);
  if (Known.isKnown(V) || !I || Depth > MaxDepth)
    return Known.isKnown(V) ? V : nullptr;
  return once(V, At, [&]() -> Value * {
    if (isLoopMarker(*I))
      return valueAt(I->getOperand(MarkerFirst), At, Depth + 1);
    if (auto *Phi = dyn_cast<PHINode>(I)) {
      const Loop *L = Body.Loops.getLoopFor(I->getParent());
      std::optional<Counter> Moves = L ? counterOf(*Phi, *L) : std::nullopt;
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

Value *DemandBuilder::tripsByTest(const Loop &L, ICmpInst &Test, bool StaysOn,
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
    std::optional<Counter> Moves = counterOf(*Phi, L);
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
Value *DemandBuilder::trips(const Loop &L, Stage At) {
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
Value *DemandBuilder::runsAt(const Loop *L, Stage At) {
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
Value *DemandBuilder::meanOf(function_ref<Value *(Stage)> Sample) {
  Varies = false;
  Value *AtFirst = Sample(First);
  if (!Varies)
    return AtFirst;
  Value *AtMiddle = Sample(Middle),
        *OfEnds = B.CreateLShr(add(AtFirst, Sample(Last)), 1);
  return B.CreateSelect(B.CreateICmpUGT(AtMiddle, OfEnds), AtMiddle, OfEnds);
}

Value *DemandBuilder::copyCost(const MemIntrinsic &Copy, const Loop *L) {
  return meanOf([&](Stage At) {
    Value *Bytes = valueAt(Copy.getLength(), At);
    if (!Bytes && !Result.UnknownBound)
      Result.UnknownBound = &Copy;
    Value *Cost =
        B.CreateUDiv(Bytes ? widen(Bytes, false) : B.getInt64(GuessedBytes),
                     B.getInt64(CopiedBytesACycle / Parts));
    return multiply(runsAt(L, At), Cost);
  });
}

template <typename CostTable>
DemandFormula DemandBuilder::run(function_ref<bool(const BasicBlock *)> Runs) {
  auto ConstantTrips = [&](const Loop &L) -> uint64_t {
    Varies = false;
    auto *Trips = dyn_cast_or_null<ConstantInt>(trips(L, First));
    return Trips && !Varies ? Trips->getZExtValue() : 0;
  };
  CostTable Costs(ConstantTrips);
  constexpr bool OnCluster = std::is_same_v<CostTable, InOrderCosts>;
  // The other models weigh locks and chunks themselves.
  constexpr bool WeighsTeam = std::is_same_v<CostTable, CpuCosts>;
  // Ways that data choose are equally likely, but a loop on any of them runs.
  DenseMap<const BasicBlock *, double> Chance;
  MapVector<const Loop *, std::pair<double, uint64_t>> CyclesAndOverhead;
  Value *Total = B.getInt64(0), *Overhead = B.getInt64(ForkCost);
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

    auto &[Cycles, Paid] = CyclesAndOverhead[L];
    for (const Instruction &I : *Block) {
      bool IsUnknown = hasUnknownCost(I, Body);
      // There, a call that the team does not share cannot ask for more cores.
      Result.GuessesCalls |=
          IsUnknown && (!OnCluster || Body.sharedLoopOf(Block));
      Cycles += Here * (IsUnknown ? GuessedCallCycles : Costs.cycles(I, L));
      if (Here == 1 &&
          (WeighsTeam || (OnCluster && classify(I) == Operation::Barrier)))
        Paid += teamCost(I, L);
      if (auto *Copy = dyn_cast<MemIntrinsic>(&I))
        Total =
            add(Total, multiply(copyCost(*Copy, L),
                                B.getInt64(OnCluster ? CopiedBytesACycle : 1)));
    }
  }
  for (auto [L, Counts] : CyclesAndOverhead) {
    Value *Times = meanOf([&, L = L](Stage At) { return runsAt(L, At); });
    double Cycles = L ? Costs.iteration(*L, Counts.first) : Counts.first;
    Total = add(Total, multiply(Times, B.getInt64(std::ceil(Cycles * Parts))));
    Overhead = add(Overhead, multiply(Times, B.getInt64(Counts.second)));
    for (const SharedLoop &Shared : Body.Shared)
      if (WeighsTeam && Shared.Loop == L &&
          match(Shared.Marker->getArgOperand(MarkerSchedule),
                m_SpecificInt(Dynamic)))
        if (Value *Chunk =
                valueAt(Shared.Marker->getArgOperand(MarkerChunk), First))
          Overhead =
              add(Overhead,
                  multiply(B.CreateUDiv(Times, atLeast(widen(Chunk, true), 1)),
                           B.getInt64(HandOverCost)));
  }
  if (auto *Fixed = dyn_cast<ConstantInt>(Overhead);
      Fixed && Fixed->getZExtValue() % (ForkCost / Parts) == 0)
    Result.Cycles = B.CreateUDiv(
        Total, B.getInt64(Fixed->getZExtValue() / (ForkCost / Parts)));
  else
    Result.Cycles =
        B.CreateUDiv(multiply(Total, B.getInt64(ForkCost / Parts)), Overhead);
  for (const SharedLoop &Shared : Body.Shared)
    Result.Iterations.push_back(
        trips(*Shared.Loop, First)
            ? meanOf([&](Stage At) { return trips(*Shared.Loop, At); })
            : nullptr);
  return Result;
}

} // namespace

DemandFormula deriveDemand(const RegionBody &Body, ForkValues &Known,
                           DemandUnit Unit,
                           function_ref<bool(const BasicBlock *)> Runs) {
  DemandBuilder Builder(Body, Known);
  if (Unit == DemandUnit::Operations)
    return Builder.run<OperationCounts>(Runs);
  return Unit == DemandUnit::ClusterCycles ? Builder.run<InOrderCosts>(Runs)
                                           : Builder.run<CpuCosts>(Runs);
}

bool hasUnknownCost(const Instruction &I, const RegionBody &Body) {
  Effect Does = Body.effectOf(I);
  return Does >= Effect::Acts ||
         (Does == Effect::Computes && classify(I) == Operation::Call);
}

} // namespace pydevmap
