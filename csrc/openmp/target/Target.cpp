//===- Target.cpp - OpenMP target constructs, as the host sees them -------===//

#include "decision/Text.h"
#include "ir/Dialect.h"
#include "ir/analysis/Analyses.h"
#include "ir/canonical/Flattener.h"
#include "ir/features/FeatureList.h"
#include "openmp/calls/RuntimeCalls.h"
#include "openmp/regions/Captures.h"
#include "openmp/regions/Regions.h"
#include "openmp/target/Launch.h"
#include "openmp/target/OneTeam.h"
#include "openmp/target/RepeatedCopy.h"
#include "openmp/target/Residence.h"
#include "openmp/target/SameOnHost.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace pydevmap {

const Dialect *openMP();

namespace {

struct Target final : Dialect {
  Target() {
    Name = ConstructDialect;
    RunsAs = Execution::Team;
    Offloads = true;
    Extends = openMP();
  }

  void findKernels(Module &M, std::vector<Kernel> &Found) const override {
    if (none_of(
            M, [](Function &F) { return F.getName().starts_with(LaunchCall); }))
      return;
    SmallPtrSet<const Function *, 32> Seen, Constructs;
    for (Function &Owner : M) {
      if (isOutlined(Owner))
        continue;
      unsigned Ordinal = 0;
      forEachCall(Owner, Seen, [&](CallBase &Call) {
        std::optional<Launch> Started = Launch::at(Call);
        if (!Started || !Constructs.insert(Started->HostVersion).second)
          return;
        Kernel &K =
            Found.emplace_back(*this, *Started->HostVersion, Owner, Ordinal++);
        K.Forks = {Started->Fallback ? Started->Fallback : &Call};
        K.locate(K.Forks[0]->getDebugLoc().get());
      });
    }
  }

  SmallVector<Space> argumentSpaces(const Kernel &K) const override {
    SmallVector<Space> Spaces;
    for (const Argument &Parameter : K.Entry->args())
      Spaces.push_back(Parameter.getType()->isPointerTy() ? Space::Global
                                                          : Space::Private);
    return Spaces;
  }

  std::unique_ptr<Examiner>
  examiner(const Module &M, const SafetyOptions &Options) const override {
    return constructExaminer(M, *this, Options);
  }

  void describe(Kernel &K) const override {
    Extends->describe(K);
    if (!K.OfRegion)
      return;
    RegionDescription &Made = *K.OfRegion;
    Launch Started = Launch::of(*K.Entry);
    Residence Data = Residence::of(Started);
    Made.CanBeForced = Started.Fallback && Data.MayLeave;
    if (!Data.MayLeave)
      Made.Refused = refusalAt(
          K, Data.Cause, "it runs where its data are, so remove any cpu pin");
    Made.Details["line"] = K.Line ? K.Line : Started.line();
    if (!Data.Cause.empty())
      Made.Details["resident"] = Data.Cause;
    if (!teamsOf(*K.Entry))
      Made.Details["lacks_teams"] = true;
    if (std::optional<RepeatedCopy> Copy = RepeatedCopy::of(Data.Copying))
      Made.Details["repeats"] = json::Object{
          {"function", asUTF8(sourceName(Copy->Holder->getName()))},
          {"line", Copy->Line},
          {"arrays", asUTF8(join(Copy->Arrays, ", "))},
          {"share", Copy->Share}};
  }

  void prepare(const Function &Source, Function &Copy) const override {
    lowerToOneTeam(Source, Copy);
  }

  void lower(Kernel &K, Function &Copy, Flattener &Copier) const override {
    if (K.Forks.front()->getCalledFunction() == K.Entry)
      bindCapturedConstants(*K.Forks.front(), Copy);
    Copier.simplify(Copy);
  }

  void finishReading(Kernel &K, const Analyses &A) const override {
    if (A.mainLoop())
      Extends->finishReading(K, A);
    else
      K.Known["iterations"] = 1;
    Launch Started = Launch::of(*K.Entry);
    Residence Data = Residence::of(Started);
    bool CopiesNothing =
        !Data.Cause.empty() &&
        none_of(Data.Copying.Items, std::mem_fn(&MappedItem::copiesArray));
    // Then a profile prices no copies, and the mapped bytes give the footprint.
    if (auto Bytes = (CopiesNothing ? Started : Data.Copying).transfer())
      K.Known["transfer"] = *Bytes;

    constexpr unsigned VariablesOperand = 2;
    double Reductions = 0;
    bool Forks = false;
    SmallPtrSet<const Function *, 8> Seen;
    forEachCall(*K.Entry, Seen, [&](CallBase &Call) {
      Forks |= kmpCall(Call) == Kmp::Fork;
      if (kmpCall(Call) == Kmp::Reduce && Call.arg_size() > VariablesOperand)
        if (ConstantInt *Count =
                foldedValue(*Call.getOperand(VariablesOperand)))
          Reductions = std::max<double>(Reductions, Count->getZExtValue());
    });
    if (Forks && sharesOnlyAmongTeams(*K.Entry))
      K.Reading.Doubts.push_back("its teams share one loop and their threads "
                                 "another, which only measuring can weigh");
    FeatureMap &Features = K.Reading.Features;
    Features[FeatureList[int(Feature::Reductions)].Name] = Reductions;
    Features[FeatureList[int(Feature::HostParallel)].Name] = !!A.mainLoop();
    Features[FeatureList[int(Feature::OneTeam)].Name] = getsOneTeam(*K.Entry);
    Features[FeatureList[int(Feature::Resident)].Name] = CopiesNothing;
  }
};

} // namespace

const Dialect *ompTarget() {
  static const Target Instance;
  return &Instance;
}

} // namespace pydevmap
