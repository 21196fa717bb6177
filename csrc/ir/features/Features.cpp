//===- Features.cpp - Operations, loops and the papers' features ----------===//

#include "ir/features/Features.h"
#include "ir/Operation.h"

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

OperationCounts addOperations(const Analyses &A, FeatureMap &Features) {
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
    Features[std::string("op_") + Name] = Static.ByClass[Class];
    Features[std::string("work_") + Name] = Work.ByClass[Class];
  }
  Features["instructions"] = Static.total();
  Features["work"] = Work.total();
  Features["work_float"] = Work.floats();
  Features["work_double"] = Double.floats();
  Features["work_vector"] = Vector.total();
  Features["work_item_tests"] = ItemTests;
  Features["work_data_tests"] = DataTests;
  return Static;
}

void addLoops(const Analyses &A, FeatureMap &Features) {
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
  Features["blocks"] = A.Nest.Order.size();
  Features["loops"] = Loops;
  Features["loops_constant"] = Constant;
  Features["loops_on_item"] = OnItem;
  Features["loops_on_data"] = OnData;
  Features["loop_depth"] = Depth;
  Features["trip_count_max"] = LongestConstant;
  Features["trip_count_nest"] = Runs;
}

void addLaunch(const Analyses &A, ArrayRef<Space> ArgumentSpaces,
               FeatureMap &Features) {
  double Dimensions = 0, UsesGroups = 0, Buffers = 0, Scalars = 0;
  for (const BasicBlock *Block : A.Nest.Order)
    for (const Instruction &I : *Block) {
      StringRef Query = builtinName(calleeName(I));
      if (!Query.ends_with("_id") || I.getNumOperands() < 2)
        continue;
      UsesGroups = UsesGroups || Query != "get_global_id";
      Dimensions = std::max<double>(
          Dimensions, uint64_t(A.Nominal.value(I.getOperand(0))) % 3 + 1);
    }
  for (Space Where : ArgumentSpaces) {
    Buffers += Where == Space::Global || Where == Space::Constant;
    Scalars += Where == Space::Private;
  }
  Features["dimensions"] = Dimensions;
  Features["uses_groups"] = UsesGroups;
  Features["buffers"] = Buffers;
  Features["scalars"] = Scalars;
}

/// Grewe et al. 2013. F1 and F3 are for sizes of 1 and grow in proportion.
void addGrewe(const OperationCounts &Static, FeatureMap &Features) {
  double Comp = Static.sum(Operation::IntAdd, Operation::Math);
  double Mem = Features["mem"];
  Features["comp"] = Comp;
  Features["rational"] = Static.sum(Operation::Compare, Operation::Compare);
  Features["atomic"] = Static.sum(Operation::Atomic, Operation::Atomic);
  Features["F1"] = ratio(1, Comp + Mem);
  Features["F2"] = ratio(Features["coalesced"], Mem);
  Features["F3"] = ratio(Features["localmem"], Mem);
  Features["F4"] = ratio(Comp, Mem);
}

/// RAW and AGG of Parisi et al. 2021, Table IIa, in place of Grewe's F1-F4.
void addParisi(const Analyses &A, const OperationCounts &Static,
               FeatureMap &Features) {
  double Op = Static.sum(Operation::IntAdd, Operation::Shuffle) +
              Static.sum(Operation::Branch, Operation::Branch);
  double Tcdm = A.Accesses.size(), Iterations = 0;
  for (const WorksharingLoop &W : A.Nest.Worksharing)
    Iterations += A.Nominal.loop(W.Loop).Trips;
  Features["op"] = Op;
  Features["tcdm"] = Tcdm;
  Features["avgws"] = ratio(Iterations, A.Nest.Worksharing.size());
  Features["F1"] = ratio(Features["transfer"], Op + Tcdm);
  Features["F3"] = Features["avgws"];
  Features["F4"] = ratio(Op, Tcdm);
  Features.erase("F2");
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
  Analyses Larger(A.Nest.F, A.Question, ArgumentSpaces, Factor * A.Parameter);
  double Iterations = Larger.iterations() / A.iterations();
  double Scale = A.Question == Kind::Device ? Factor : Iterations;
  double Work = ratio(totalWork(Larger), totalWork(A)) / Iterations;
  if (Scale <= 1 || Work <= 1)
    return 0;
  return std::round(4 * std::log(Work) / std::log(Scale)) / 4;
}

} // namespace

FeatureMap computeFeatures(const Analyses &A, ArrayRef<Space> ArgumentSpaces) {
  FeatureMap Features;
  OperationCounts Static = addOperations(A, Features);
  addLoops(A, Features);
  if (A.Question == Kind::Device)
    addLaunch(A, ArgumentSpaces, Features);
  addMemoryFeatures(A, Features);
  addGrewe(Static, Features);
  Features["work_growth"] = workGrowth(A, ArgumentSpaces);
  if (A.Question == Kind::Device)
    return Features;
  addParisi(A, Static, Features);
  Features["nominal_iterations"] = A.iterations();
  return Features;
}

} // namespace pydevmap
