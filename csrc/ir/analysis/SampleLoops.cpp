//===- SampleLoops.cpp - Trip counts at a sample point --------------------===//
//
// A loop's counters are stepped a few times. An exit test whose two sides close
// at a steady pace is solved for its end; any other is stepped until it exits.
//
//===----------------------------------------------------------------------===//

#include "ir/analysis/Sample.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace pydevmap {

/// Leaves the loop when Compare is LeavesOn.
struct Sample::ExitTest {
  const ICmpInst *Compare;
  bool LeavesOn;
  /// The test follows the body, which so runs once more.
  bool AtLatch;
  bool IsRemainder;
  /// Left side minus right side, in each iteration stepped.
  SmallVector<int64_t, 3> Gaps = {};
  std::optional<int64_t> LeftAt = {};

  bool isSteady() const {
    return difference(Gaps[1], Gaps[0]) == difference(Gaps[2], Gaps[1]);
  }
  std::optional<int64_t> solve() const;
};

namespace {

/// Enough for a counter that doubles or halves.
constexpr unsigned MaxSteps = 66;
constexpr int64_t MaxTrips = int64_t(1) << 40;
/// Assumed where data decide when a loop ends.
constexpr int64_t GuessedTrips = 32;
constexpr uint64_t MaxUnrollFactor = 8;

/// Whether V counts the iterations left over by unrolling: n & (factor - 1).
bool countsRemainder(const Value *V, const Loop &L) {
  for (unsigned Depth = 0; Depth < 4; ++Depth) {
    const APInt *Mask;
    if (match(V, m_And(m_Value(), m_APInt(Mask))))
      return L.isLoopInvariant(V) && Mask->isMask() &&
             Mask->ult(MaxUnrollFactor);
    if (auto *Phi = dyn_cast<PHINode>(V);
        Phi && Phi->getParent() == L.getHeader())
      V = startOf(*Phi, L);
    else if (auto *Step = dyn_cast<Instruction>(V);
             Step && match(V, m_CombineOr(m_Add(m_Value(), m_ConstantInt()),
                                          m_ZExtOrSExt(m_Value()))))
      V = Step->getOperand(0);
    else if (match(V, m_Neg(m_Value())))
      V = cast<User>(V)->getOperand(1);
    else
      break;
  }
  return false;
}

} // namespace

std::optional<int64_t> Sample::ExitTest::solve() const {
  if (LeftAt || !isSteady())
    return LeftAt;
  int64_t Gap = Gaps[0], Pace = difference(Gaps[1], Gaps[0]);
  auto IsHuge = [](int64_t N) { return N > MaxTrips || N < -MaxTrips; };
  if (IsHuge(Gap) || IsHuge(Pace) || !Gap || !Pace || (Gap < 0) == (Pace < 0))
    return std::nullopt;
  int64_t Meeting = -Gap / Pace;
  ICmpInst::Predicate Leaves = Compare->getSignedPredicate();
  if (!LeavesOn)
    Leaves = ICmpInst::getInversePredicate(Leaves);
  for (int64_t Iteration : {Meeting, Meeting + 1})
    if (ICmpInst::compare(APInt(64, Gap + Iteration * Pace, true),
                          APInt::getZero(64), Leaves))
      return Iteration;
  // A nominal bound need not be a multiple of the step, as the real one is.
  return Compare->isEquality() ? std::optional(Meeting) : std::nullopt;
}

std::vector<Sample::ExitTest> Sample::exitTests(const Loop &L) const {
  std::vector<ExitTest> Tests;
  SmallVector<BasicBlock *, 2> Latches;
  L.getLoopLatches(Latches);
  for (const BasicBlock *Block : Nest.members(&L)) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch || !L.isLoopExiting(Block) || Nest.childHolding(&L, Block) ||
        !Nest.Tree.dominates(Block, Latches.front()))
      continue;
    bool LeavesOn = !L.contains(Branch->getSuccessor(0));
    SmallVector<Value *, 4> Conditions = {Branch->getCondition()};
    for (unsigned Next = 0; Next < Conditions.size() && Next < 16; ++Next) {
      Value *Condition = Conditions[Next], *A, *B;
      if (LeavesOn ? match(Condition, m_LogicalOr(m_Value(A), m_Value(B)))
                   : match(Condition, m_LogicalAnd(m_Value(A), m_Value(B))))
        Conditions.append({A, B});
      else if (auto *Compare = dyn_cast<ICmpInst>(Condition);
               Compare && Nest.dependence(Compare).Varies == &L)
        Tests.push_back({Compare, LeavesOn, L.isLoopLatch(Block),
                         countsRemainder(Compare->getOperand(0), L) ||
                             countsRemainder(Compare->getOperand(1), L)});
    }
  }
  return Tests;
}

LoopSample Sample::countTrips(ArrayRef<ExitTest> Tests) const {
  std::optional<LoopSample> Shortest;
  LoopSample Guess;
  Guess.Trips = GuessedTrips;
  Guess.Bound.OnData = true;
  for (const ExitTest &Test : Tests) {
    Dependence Bound = Nest.dependence(Test.Compare);
    if (Test.IsRemainder)
      return {1, 0, Bound};
    std::optional<int64_t> LeftAt;
    if (!Bound.OnData)
      LeftAt = Test.solve();
    // An empty range may only mean that the nominal sizes do not suit the loop,
    // but the last row of a region's triangle really is empty.
    bool MayBeEmpty =
        !Bound.OnParameter || (Bound.OnItem && !Nest.Worksharing.empty());
    if (LeftAt && (*LeftAt > 0 || MayBeEmpty)) {
      if (!Shortest || *LeftAt + Test.AtLatch < Shortest->Trips)
        Shortest = {std::max<int64_t>(*LeftAt + Test.AtLatch, 1), 0, Bound};
    } else if (Test.isSteady()) {
      // Dividing by the pace undoes unrolling.
      double Pace = std::abs(double(difference(Test.Gaps[1], Test.Gaps[0])));
      double Range = Bound.OnData ? GuessedTrips : Point.Parameter;
      Guess = {int64_t(std::max(Range / std::max(Pace, 1.0), 1.0)), 0, Bound};
    }
  }
  return Shortest.value_or(Guess);
}

void Sample::enter(const Loop &L) {
  std::vector<ExitTest> Tests = exitTests(L);
  SmallVector<const PHINode *> Counters;
  for (const PHINode &Phi : L.getHeader()->phis())
    Counters.push_back(&Phi);
  SmallVector<const Instruction *> Body;
  for (const BasicBlock *Block : Nest.members(&L))
    // An inner loop's test, such as k < start[i + 1], may be where the next
    // value of this loop's counter is computed.
    for (const Instruction &I : *Block)
      if (I.getType()->isIntOrPtrTy() && !isa<AllocaInst>(I) &&
          !(isa<PHINode>(I) && Nest.Loops.isLoopHeader(Block)))
        Body.push_back(&I);

  auto IsOpen = [&](const ExitTest &Test) {
    return !Test.LeftAt && !Test.isSteady() &&
           !Nest.dependence(Test.Compare).OnData;
  };
  std::vector<SmallVector<int64_t>> States(1);
  for (const PHINode *Phi : Counters)
    States[0].push_back(value(startOf(*Phi, L)));
  for (unsigned Step = 0;
       Step < 3 || (Step < MaxSteps && any_of(Tests, IsOpen)); ++Step) {
    for (auto [Phi, Number] : zip(Counters, States[Step]))
      Values[Phi] = Number;
    for (const Instruction *I : Body)
      evaluate(*I);
    for (ExitTest &Test : Tests) {
      Test.Gaps.push_back(difference(value(Test.Compare->getOperand(0)),
                                     value(Test.Compare->getOperand(1))));
      if (!Test.LeftAt && bool(value(Test.Compare)) == Test.LeavesOn)
        Test.LeftAt = Step;
    }
    SmallVector<int64_t> &Next = States.emplace_back();
    for (const PHINode *Phi : Counters)
      Next.push_back(value(nextOf(*Phi, L)));
  }

  LoopSample Counted = countTrips(Tests);
  // A nominal step can equal the nominal bound, and leave nothing to share.
  if (Counted.Trips == 1 && Counted.Bound.OnParameter && Nest.isWorksharing(&L))
    Counted.Trips = Point.Parameter;
  Counted.Iteration = Point.Iteration ? Point.Iteration(L, Counted.Trips)
                                      : (Counted.Trips - 1) / 2;
  Loops[&L] = Counted;
  for (auto [N, Phi] : enumerate(Counters)) {
    uint64_t Start = States[0][N], Pace = difference(States[1][N], Start);
    bool IsAffine = int64_t(Pace) == difference(States[2][N], States[1][N]);
    size_t Stepped = std::min<uint64_t>(Counted.Iteration, States.size() - 1);
    Values[Phi] =
        IsAffine ? Start + Pace * Counted.Iteration : States[Stepped][N];
  }
}

} // namespace pydevmap
