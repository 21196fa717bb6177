//===- Threads.cpp - How many threads run a region ------------------------===//

#include "decision/Record.h"
#include "dialects/Dialect.h"
#include "dialects/openmp/ForkText.h"
#include "dialects/openmp/ForkValues.h"
#include "dialects/openmp/Regions.h"
#include "dialects/pmsis/Pmsis.h"
#include "ir/Text.h"
#include "ir/features/ClusterTarget.h"
#include "knobs/EmitRule.h"
#include "openmp/patch/SetTeam.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr uint64_t MaxThreads = 65536;
constexpr StringLiteral All = "all", ClusterModel = "pulp-8c4f";

/// People know a loop's iterations, and they are cheaper to compute.
void restateInIterations(Decision &D, const RegionFacts &Facts) {
  if (!D.bounds("demand") || D.bounds("iterations") || !Facts.demandAt(0))
    return;
  // Search upwards: at sizes that no call has, the counters of inner loops
  // wrap.
  constexpr uint64_t Endless = uint64_t(1) << 31;
  for (Step &S : std::exchange(D.Rule, {})) {
    auto Fits = [&, Most = S.Bounds.extract("demand")](uint64_t Trips) {
      return !Most || *Facts.demandAt(Trips) <= Most.mapped();
    };
    uint64_t TooMany = 1;
    while (TooMany < Endless && Fits(TooMany))
      TooMany *= 2;
    if (TooMany == Endless) {
      D.Rule.push_back(S);
      break;
    }
    uint64_t Trips = 0;
    for (uint64_t Bit = TooMany / 2; Bit; Bit /= 2)
      Trips += Fits(Trips + Bit) ? Bit : 0;
    S.Bounds["iterations"] = Trips;
    if (Fits(0) &&
        (D.Rule.empty() || D.Rule.back().Bounds["iterations"] < Trips))
      D.Rule.push_back(S);
  }
  if (D.Rule.size() == 1) {
    Step Only = std::exchange(D.Rule, {}).front();
    D.Choice = Only.Choice;
    D.Abstained = D.Abstained ? D.Abstained : Only.Abstained;
  }
}

/// Why the decision may not be applied, if there is a reason.
std::optional<Refusal> findRefusal(const Record &R) {
  const RegionFacts &Facts = *R.About->Region;
  if (R.Trusts != Trust::Shown && R.Made.Choice == All)
    return std::nullopt;
  if (Facts.needs() > R.Trusts)
    return Facts.Refused;
  if ((R.ReadsSizes.contains("demand") ||
       (R.Made.bounds("demand") && !Facts.Demand)) &&
      Facts.UnknownBound)
    return Facts.UnknownBound;
  if (R.Mode == "apply" &&
      ((R.Made.bounds("iterations") && !Facts.Iterations) ||
       (R.Made.bounds("demand") && !Facts.Demand)))
    return Refusal(Trust::Shown, R.About->Forks.front(),
                   "the count depends on the number of iterations, which is "
                   "not known at the fork",
                   "compute the bound before the region, or pin one count");
  return std::nullopt;
}

/// 0 keeps the team. A cluster's model knows all its cores, so its last choice
/// needs no code.
uint32_t countOf(const Record &R, StringRef Choice) {
  uint32_t Count;
  bool IsDefault = Choice == R.LastChoice && isForCluster(*R.About->Entry);
  return !IsDefault && to_integer(Choice, Count, 10) ? Count : 0;
}

bool lowersCount(const Record &R) {
  return R.Made.Choice ? countOf(R, *R.Made.Choice)
                       : any_of(R.Made.Rule, [&](const Step &S) {
                           return !S.Abstained && countOf(R, S.Choice);
                         });
}

Value *emitCount(const Record &R, CallBase &Fork) {
  IRBuilder<> B(&Fork);
  auto CountOf = [&](StringRef Choice) {
    return B.getInt32(countOf(R, Choice));
  };
  if (R.Made.Choice)
    return CountOf(*R.Made.Choice);
  StringMap<Value *> AtFork;
  if (R.Made.bounds("iterations"))
    AtFork["iterations"] = emitTripCount(*R.About, Fork);
  if (R.Made.bounds("demand"))
    AtFork["demand"] = emitDemand(*R.About, Fork);
  // An in-order core would work through every step, so one branch lets the
  // calls that keep their team skip them.
  ArrayRef<Step> Steps = R.Made.Rule;
  while (Steps.back().Abstained || !countOf(R, Steps.back().Choice))
    Steps = Steps.drop_back();
  PHINode *Merged = nullptr;
  if (isForCluster(*Fork.getFunction()) && AtFork.size() == 1 &&
      all_of(Steps, [&](const Step &S) {
        return !S.Bounds.empty() && S.Bounds <= Steps.back().Bounds;
      })) {
    auto [Size, Most] = *Steps.back().Bounds.begin();
    BasicBlock *Before = Fork.getParent();
    Instruction *Small = SplitBlockAndInsertIfThen(
        B.CreateICmpULE(AtFork[Size], B.getInt64(Most)), &Fork, false);
    B.SetInsertPoint(&Fork);
    Merged = B.CreatePHI(B.getInt32Ty(), 2);
    Merged->addIncoming(B.getInt32(0), Before);
    B.SetInsertPoint(Small);
    // Or the optimiser would merge the branch into the selects again.
    B.CreateCall(InlineAsm::get(FunctionType::get(B.getVoidTy(), false), "", "",
                                /*hasSideEffects=*/true));
  }
  Value *Count = emitRule(
      B, Steps, B.getInt32(0),
      [&](const Step &S) { return CountOf(S.Abstained ? "" : S.Choice); },
      [&](StringRef Size) { return AtFork[Size]; });
  if (!Merged)
    return Count;
  Merged->addIncoming(Count, B.GetInsertBlock());
  return Merged;
}

/// A model's choice holds only while the work that it weighed is all there is.
Value *guardOf(const Record &R) {
  return R.Trusts == Trust::Shown ? R.About->Region->OnlyIf : nullptr;
}

struct Threads final : Knob {
  Threads() {
    Name = "threads";
    Subject = "OpenMP region";
    SizeNames = {"iterations", "demand"};
    ChoiceHint = "a region's decision must be a thread count from 1 to 65536, "
                 "or \"all\"";
    Unit = "thread";
    Tolerance = 0.05;
  }

  bool accepts(const Dialect &Language) const override {
    return Language.RunsAs == Execution::Team && !Language.Offloads;
  }

  std::optional<std::string> readChoice(StringRef Text) const override {
    uint64_t Count;
    if (Text.equals_insensitive(All))
      return All.str();
    if (Text.getAsInteger(10, Count) || Count < 1 || Count > MaxThreads)
      return std::nullopt;
    return std::to_string(Count);
  }

  DefaultModel defaultModel(const Triple &Target, const Kernel *,
                            StringRef) const override {
    if (Target.getOS() == Triple::UnknownOS)
      return {ClusterModel};
    return {"cpu", /*YieldsToPins=*/true};
  }

  Sizes fixedSizes(const Kernel &K) const override {
    Sizes Fixed = K.Known;
    if (auto *Demand = dyn_cast_or_null<ConstantInt>(K.Region ? K.Region->Demand
                                                              : nullptr))
      Fixed["demand"] = Demand->getZExtValue();
    return Fixed;
  }

  void review(Record &R) const override {
    const Kernel &K = *R.About;
    if (R.Model == ClusterModel && isForCluster(*K.Entry) && !hasFpu(*K.Entry))
      R.Made.abstain("the target has no FPU, and the model's cluster has four");
    if (K.Language == pmsis() && K.Canonical) {
      if (auto Team = teamWrittenFor(K); Team && R.Trusts == Trust::Shown)
        R.Made = {std::to_string(*Team), std::nullopt, {}, std::nullopt};
      R.Details["advice"] = true;
      return;
    }
    if (!K.Region)
      return R.Made.abstain(K.Reading.Doubts.front());
    const RegionFacts &Facts = *K.Region;
    if (R.ReadsSizes.contains("demand")) {
      restateInIterations(R.Made, Facts);
      // Any one call might be worth the whole team.
      if (Facts.GuessesCalls)
        R.Made = {All.str(), std::nullopt, {}, R.Made.Abstained};
    }
    // Such a model needs the demand only where the features had to guess.
    if (R.ReadsSizes.contains("iterations") && !K.Reading.has("by_demand") &&
        !K.Reading.has("loops_on_data"))
      R.ReadsSizes.erase("demand");
    R.Details = regionFields(K);
    if ((R.Refused = findRefusal(R))) {
      R.Details["refusal"] = *R.Refused;
      // The refusal says more about the same calls.
      if (StringRef(R.Made.Abstained.value_or(""))
              .starts_with(OpaqueCallsDoubt))
        R.Made.Abstained.reset();
      R.Made.abstain(R.Refused->sentence());
    }
    if (isWithin(*K.Entry, "__omp_offloading_"))
      R.Details["in_target"] = true;
    R.Details["thread_data"] = Facts.MayUseThreadData;
    R.Details["iterations"] = describeAtFork(Facts.Iterations, K);
    R.Details["only_if"] = describeAtFork(guardOf(R), K);
    if (!Facts.Refused)
      R.Details["way"] = Facts.Resizes ? "resize" : "replay";
    if (Facts.Kinds)
      R.Details["obstacles"] = namesOf(Facts.Kinds);
    else if (!Facts.Refused && !Facts.Reach.Links.empty())
      R.Details["linked"] =
          json::Array(map_range(Facts.linkedCallees(), asUTF8));
  }

  bool apply(const Record &R) const override {
    Kernel &K = *R.About;
    if (!K.Region)
      return false;
    bool Lowers = lowersCount(R) && !R.Made.Abstained;
    // PYDEVMAP_THREADS reaches every region that may be changed.
    bool HasEnvironment =
        Triple(K.Entry->getParent()->getTargetTriple()).getOS() !=
        Triple::UnknownOS;
    if (!Lowers && (K.Region->Refused || !HasEnvironment))
      return !R.Made.Abstained;
    CountFrom Source = R.Trusts == Trust::Shown ? CountFrom::Model
                       : R.Trusts == Trust::Force && Lowers
                           ? CountFrom::ForcedPin
                           : CountFrom::Pin;
    for (size_t N = 0; N < K.Forks.size(); ++N)
      setTeam(K, N, Source, [&](CallBase &Fork) {
        Value *None = IRBuilder<>(&Fork).getInt32(0),
              *Count = Lowers ? emitCount(R, Fork) : None;
        if (!Lowers || !guardOf(R))
          return Count;
        Value *Holds = emitAtFork(guardOf(R), Fork, *K.Region->Copier);
        return IRBuilder<>(&Fork).CreateSelect(Holds, Count, None);
      });
    return !R.Made.Abstained;
  }

  std::optional<std::string> warning(const Record &R) const override {
    if (R.Trusts == Trust::Shown || !R.Refused || !lowersCount(R))
      return std::nullopt;
    return "the pin for " + R.About->Id +
           " has no effect: " + R.Refused->sentence();
  }
};

} // namespace

const Knob *threadsKnob() {
  static const Threads Instance;
  return &Instance;
}

} // namespace pydevmap
