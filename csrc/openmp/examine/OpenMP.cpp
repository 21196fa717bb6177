//===- OpenMP.cpp - Parallel regions, as compiled for libomp --------------===//

#include "ir/Dialect.h"
#include "ir/analysis/Analyses.h"
#include "ir/canonical/Flattener.h"
#include "ir/features/FeatureList.h"
#include "machine/Machine.h"
#include "openmp/examine/Examine.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/regions/Captures.h"
#include "openmp/regions/Regions.h"
#include "openmp/regions/Worksharing.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Unlike a sample, this is right for any size and however the loop was
/// unrolled.
std::optional<int64_t> constantRange(const CallBase &Marker) {
  auto *First = dyn_cast<ConstantInt>(Marker.getArgOperand(MarkerFirst));
  auto *Last = dyn_cast<ConstantInt>(Marker.getArgOperand(MarkerLast));
  if (!First || !Last || First->getType() != Last->getType())
    return std::nullopt;
  return (Last->getValue() - First->getValue() + 1).getLimitedValue(INT64_MAX);
}

/// What unrolling or vectorising leaves of a worksharing loop is its remainder.
bool isRemainderOnly(const Analyses &A, const WorksharingLoop &Main) {
  std::optional<int64_t> Range = constantRange(*Main.Marker);
  return Range && A.iterations() < 16 && *Range > A.iterations();
}

void addDoubts(const Analyses &A, std::vector<Reason> &Doubts) {
  StringSet<> Called;
  for (const Instruction &I : instructions(A.Nest.F))
    Called.insert(calleeName(I));
  if (Called.contains(symbolOf(Kmp::Fork)))
    Doubts.push_back("it contains a nested parallel region");
  if (Called.contains(symbolOf(Kmp::TaskAlloc)))
    Doubts.push_back("it starts tasks, whose bodies are not read");
  // A team of one does not count as parallel or active.
  for (StringRef Query : {"omp_get_num_threads", "omp_get_team_size",
                          "omp_in_parallel", "omp_get_active_level"})
    if (Called.contains(Query)) {
      Doubts.emplace_back("it asks for the number of threads",
                          Reason::TeamSize);
      break;
    }
  if (!A.mainLoop())
    Doubts.push_back("it has no worksharing loop");
  else if (isRemainderOnly(A, *A.mainLoop()))
    Doubts.push_back("its loop was optimised before it was read");
}

struct OpenMP final : Dialect {
  OpenMP() {
    Name = "openmp";
    RunsAs = Execution::Team;
    Builtins = {
        {Operation::WorkItem, "omp_get_thread_num omp_get_ancestor_thread_num",
         Role::ThreadId},
        {Operation::WorkItem, "omp_get_num_threads omp_get_team_size",
         Role::TeamSize},
        {Operation::Lock, "omp_set_lock omp_set_nest_lock omp_test_lock"},
        {Operation::Runtime, "omp_unset_lock omp_unset_nest_lock",
         Role::Unlocks},
        {Operation::Runtime, "omp_*"}};
    append_range(Builtins, kmpBuiltins());
  }

  Argument *parameterFor(CallBase &Call, unsigned Operand) const override {
    return capturingParameter(Call, Operand);
  }

  void describe(Kernel &K) const override { describeRegion(K); }

  void findKernels(Module &M, std::vector<Kernel> &Found) const override {
    findRegions(*this, M, Found);
  }

  SmallVector<Space> argumentSpaces(const Kernel &K) const override {
    SmallVector<Space> Spaces;
    for (const Argument &Parameter : K.Entry->args()) {
      bool IsShared = Parameter.getType()->isPointerTy() &&
                      Parameter.getArgNo() >= FirstCapturedParameter;
      Spaces.push_back(IsShared ? Space::Global : Space::Private);
    }
    return Spaces;
  }

  std::unique_ptr<Examiner>
  examiner(const Module &M, const SafetyOptions &Options) const override {
    return regionExaminer(M, *this, Options);
  }

  void lower(Kernel &K, Function &Copy, Flattener &Copier) const override {
    if (K.Forks.size() == 1)
      bindCapturedConstants(*K.Forks.front(), Copy);
    lowerWorksharing(Copy);
    Copier.simplify(Copy);
  }

  void finishReading(Kernel &K, const Analyses &A) const override {
    addDoubts(A, K.Reading.Doubts);
    const WorksharingLoop *Main = A.mainLoop();
    K.MainLoop = Main ? Main - A.Nest.Worksharing.data() : 0;
    // Only a cluster's demand is in the cycles that the features count.
    K.Reading.Features[FeatureList[int(Feature::ByDemand)].Name] =
        Main && machineOf(*K.Entry->getParent()).IsCluster &&
        any_of(A.Nest.Loops.getLoopsInPreorder(), [&](const Loop *L) {
          return L != Main->Loop && A.Nominal.loop(L).Trips > 1 &&
                 A.Nominal.loop(L).Bound.OnParameter;
        });
    // A bound may follow a sequential loop round it; the mean then stands in.
    Dependence Bound = Main ? A.Nominal.loop(Main->Loop).Bound : Dependence();
    if (auto Exact = Main ? constantRange(*Main->Marker) : std::nullopt)
      K.Known["iterations"] = *Exact;
    else if (!Bound.OnParameter && !Bound.OnData)
      K.Known["iterations"] = A.iterations();
  }
};

} // namespace

const Dialect *openMP() {
  static const OpenMP Instance;
  return &Instance;
}

} // namespace pydevmap
