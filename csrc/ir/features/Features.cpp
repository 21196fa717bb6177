//===- Features.cpp - Operations, loops and the papers' features ----------===//

#include "ir/features/Features.h"
#include "ir/Operation.h"
#include "ir/features/ClusterFeatures.h"

#include "llvm/IR/Instructions.h"

#include <cmath>
#include <numeric>

using namespace llvm;

namespace pydevmap {
namespace {

struct OperationCounts {
  std::array<double, CountedOperations> ByClass = {};

  void add(Operation Class, double Amount) {
    if (Class == Operation::MulAdd) {
      add(Operation::FloatMul, Amount);
      add(Operation::FloatAdd, Amount);
    } else if (Class != Operation::Free) {
      ByClass[unsigned(Class)] += Amount;
    }
  }
  /// The sum over the classes from First to Last.
  double sum(Operation First, Operation Last) const {
    return std::accumulate(&ByClass[unsigned(First)],
                           &ByClass[unsigned(Last)] + 1, 0.0);
  }
  double floats() const { return sum(Operation::FloatAdd, Operation::Math); }
  double total() const { return sum(Operation::IntAdd, Operation::Call); }
};

double ratio(double A, double B) { return B ? A / B : 0; }

double totalWork(const Analyses &A) {
  double Work = 0;
  for (const BasicBlock *Block : A.Nest.Order)
    for (const Instruction &I : *Block)
      if (classify(I) != Operation::Free)
        Work += A.runs(I);
  return Work;
}

OperationCounts addOperations(const Analyses &A, FeatureValues &Features) {
  OperationCounts Static, Work, Double, Vector;
  double ItemTests = 0, DataTests = 0, Iterations = A.iterations();
  for (const BasicBlock *Block : A.Nest.Order)
    for (const Instruction &I : *Block) {
      Operation Class = classify(I);
      unsigned Lanes = Class == Operation::Shuffle ? 1 : laneCount(I);
      double Runs = A.runs(I) * Lanes / Iterations;
      Static.add(Class, 1);
      Work.add(Class, Runs);
      Double.add(Class, usesDouble(I) ? Runs : 0);
      Vector.add(Class, Lanes > 1 ? Runs : 0);
      if (Class == Operation::Compare) {
        Dependence On = A.Nest.dependence(&I);
        DataTests += On.OnData ? Runs : 0;
        ItemTests += On.OnItem && !On.OnData ? Runs : 0;
      }
    }
  for (auto [Class, Name] : enumerate(OperationNames)) {
    Features.member(Feature::OpClass, Name) = Static.ByClass[Class];
    Features.member(Feature::WorkClass, Name) = Work.ByClass[Class];
  }
  Features[Feature::Instructions] = Static.total();
  Features[Feature::Work] = Work.total();
  Features[Feature::WorkFloat] = Work.floats();
  Features[Feature::WorkDouble] = Double.floats();
  Features[Feature::WorkVector] = Vector.total();
  Features[Feature::WorkItemTests] = ItemTests;
  Features[Feature::WorkDataTests] = DataTests;
  return Static;
}

void addLoops(const Analyses &A, FeatureValues &Features) {
  double Loops = 0, Constant = 0, OnItem = 0, OnData = 0, Depth = 0;
  double LongestConstant = 0, Runs = 0;
  for (const Loop *L : A.Nest.Loops.getLoopsInPreorder()) {
    const LoopSample &Counted = A.Nominal.loop(L);
    // Leaves out what only unrolling or a schedule's chunks put there.
    auto Repeats = [&](const Loop *X) { return A.Nominal.loop(X).Trips > 1; };
    if (!Repeats(L))
      continue;
    double Level = 0;
    for (const Loop *Outer = L; Outer; Outer = Outer->getParentLoop())
      Level += Repeats(Outer);
    Dependence Bound = Counted.Bound;
    Bound.OnItem &= !A.Nest.isWorksharing(L);
    ++Loops;
    OnItem += Bound.OnItem;
    OnData += Bound.OnData;
    Depth = std::max(Depth, Level);
    Runs = std::max(Runs, A.runs(L) / A.iterations());
    if (Bound.isConstant()) {
      ++Constant;
      LongestConstant = std::max<double>(LongestConstant, Counted.Trips);
    }
  }
  Features[Feature::Blocks] = A.Nest.Order.size();
  Features[Feature::Loops] = Loops;
  Features[Feature::LoopsConstant] = Constant;
  Features[Feature::LoopsOnItem] = OnItem;
  Features[Feature::LoopsOnData] = OnData;
  Features[Feature::LoopDepth] = Depth;
  Features[Feature::TripCountMax] = LongestConstant;
  Features[Feature::TripCountNest] = Runs;
}

void addLaunch(const Analyses &A, ArrayRef<Space> ArgumentSpaces,
               FeatureValues &Features) {
  double Dimensions = 0, UsesGroups = 0, Buffers = 0, Scalars = 0;
  for (const BasicBlock *Block : A.Nest.Order)
    for (const Instruction &I : *Block) {
      Place Queried = placeOf(I);
      if (!Queried.followsItem() || (!Queried.Axis && I.getNumOperands() < 2))
        continue;
      UsesGroups = UsesGroups || Queried.Is != Role::GlobalId;
      unsigned Axis =
          Queried.Axis.value_or(uint64_t(A.Nominal.value(I.getOperand(0))) % 3);
      Dimensions = std::max<double>(Dimensions, Axis + 1);
    }
  for (Space Where : ArgumentSpaces) {
    Buffers += Where == Space::Global || Where == Space::Constant;
    Scalars += Where == Space::Private;
  }
  Features[Feature::Dimensions] = Dimensions;
  Features[Feature::UsesGroups] = UsesGroups;
  Features[Feature::Buffers] = Buffers;
  Features[Feature::Scalars] = Scalars;
}

/// Grewe et al. 2013. F1 and F3 are for sizes of 1 and grow in proportion.
void addGrewe(const Analyses &A, const OperationCounts &Static,
              FeatureValues &Features) {
  double Comp = Static.sum(Operation::IntAdd, Operation::Math);
  double Mem = Features[Feature::Mem];
  Features[Feature::Comp] = Comp;
  Features[Feature::Rational] =
      Static.sum(Operation::Compare, Operation::Compare);
  Features[Feature::Atomic] = Static.sum(Operation::Atomic, Operation::Atomic);
  if (A.RunsAs != Execution::Grid)
    return;
  Features[Feature::GreweF1] = ratio(1, Comp + Mem);
  Features[Feature::GreweF2] = ratio(Features[Feature::Coalesced], Mem);
  Features[Feature::GreweF3] = ratio(Features[Feature::Localmem], Mem);
  Features[Feature::GreweF4] = ratio(Comp, Mem);
}

/// RAW and AGG of Parisi et al. 2021, Table IIa, in place of Grewe's F1-F4.
void addParisi(const Analyses &A, const OperationCounts &Static,
               FeatureValues &Features) {
  double Op = Static.sum(Operation::IntAdd, Operation::Shuffle) +
              Static.sum(Operation::Branch, Operation::Branch);
  double Tcdm = A.Accesses.size(), Iterations = 0;
  for (const WorksharingLoop &W : A.Nest.Worksharing)
    Iterations += A.Nominal.loop(W.Loop).Trips;
  Features[Feature::Op] = Op;
  Features[Feature::Tcdm] = Tcdm;
  Features[Feature::Avgws] = ratio(Iterations, A.Nest.Worksharing.size());
  Features[Feature::ParisiF1] = ratio(Features[Feature::Transfer], Op + Tcdm);
  Features[Feature::ParisiF3] = Features[Feature::Avgws];
  Features[Feature::ParisiF4] = ratio(Op, Tcdm);
}

/// How the work of one item or iteration grows with the problem, as an
/// exponent: 0 for a vector sum, and 1 for an element of a matrix product. A
/// region's problem is its number of iterations; a kernel's is its scalar
/// arguments.
double workGrowth(const Analyses &A, ArrayRef<Space> ArgumentSpaces) {
  constexpr int64_t Factor = 4;
  if (none_of(A.Nest.Loops.getLoopsInPreorder(), [&](const Loop *L) {
        return A.Nominal.loop(L).Bound.OnParameter;
      }))
    return 0;
  Analyses Larger(A.Nest.F, A.RunsAs, ArgumentSpaces, Factor * A.Parameter,
                  /*WithAccesses=*/false);
  double Iterations = Larger.iterations() / A.iterations();
  double Scale = A.RunsAs == Execution::Grid ? Factor : Iterations;
  double Work = ratio(totalWork(Larger), totalWork(A)) / Iterations;
  if (Scale <= 1 || Work <= 1)
    return 0;
  return std::round(4 * std::log(Work) / std::log(Scale)) / 4;
}

} // namespace

FeatureMap computeFeatures(const Analyses &A, ArrayRef<Space> ArgumentSpaces) {
  FeatureValues Features;
  OperationCounts Static = addOperations(A, Features);
  addLoops(A, Features);
  if (A.RunsAs == Execution::Grid)
    addLaunch(A, ArgumentSpaces, Features);
  addMemoryFeatures(A, Features);
  addGrewe(A, Static, Features);
  Features[Feature::WorkGrowth] = workGrowth(A, ArgumentSpaces);
  if (A.RunsAs == Execution::Grid)
    return std::move(Features.ByName);
  addParisi(A, Static, Features);
  Features[Feature::NominalIterations] = A.iterations();
  addClusterFeatures(A, Features);
  return std::move(Features.ByName);
}

} // namespace pydevmap
