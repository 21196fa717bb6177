//===- Construct.cpp - The device knob, for OpenMP target constructs ------===//

#include "knobs/device/Construct.h"
#include "dialects/Dialect.h"
#include "dialects/openmp/ForkText.h"
#include "knobs/EmitRule.h"
#include "knobs/device/RunOnHost.h"
#include "model/Model.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr char Host[] = "cpu", Device[] = "gpu";

std::vector<Step> stepsOf(const Decision &D) {
  return D.Choice ? std::vector<Step>{{{}, *D.Choice, std::nullopt}} : D.Rule;
}

std::optional<pydevmap_rates> ratesFor(const Record &R) {
  return R.Asked ? R.Asked->rates(R.About->Reading) : std::nullopt;
}

/// Why a size that the decision needs cannot be had at the launch.
std::optional<Refusal> missingSize(const Record &R) {
  const RegionFacts &Facts = *R.About->Region;
  auto Because = [&](const char *Cause, const char *Remedy) {
    return Refusal(Trust::Shown, R.About->Forks.front(), Cause, Remedy);
  };
  bool Predicts = R.Made.bounds(HostPercent);
  if (Predicts && !ratesFor(R))
    return Because("its rule needs a profile's prediction",
                   "name a profile with -fdevmap-model=");
  if (R.Made.bounds("wgsize"))
    return Because("its rule reads wgsize, which a construct does not have",
                   "bound transfer, iterations or demand");
  if (Facts.UnknownBound &&
      (Predicts || (R.Made.bounds("demand") && !Facts.Demand)))
    return Facts.UnknownBound;
  if ((Predicts || R.Made.bounds("iterations")) && !Facts.Iterations)
    return Because("its number of iterations is not known at the launch",
                   "measure it with pydevmap tune");
  return std::nullopt;
}

Value *emitSize(StringRef Size, const Record &R, const Launch &Started,
                IRBuilder<> &B, CallBase &At) {
  if (auto Fixed = R.About->Known.find(Size); Fixed != R.About->Known.end())
    return B.getInt64(Fixed->second);
  if (Size == "iterations")
    return emitTripCount(*R.About, At);
  if (Size == "demand")
    return emitDemand(*R.About, At);
  if (Size == "transfer")
    return emitTransfer(B, Started);
  double Rates[sizeof(pydevmap_rates) / sizeof(double)];
  pydevmap_rates Predicted = *ratesFor(R);
  memcpy(Rates, &Predicted, sizeof Rates);
  Constant *Values = ConstantDataArray::get(B.getContext(), Rates);
  SmallVector<Value *> Arguments = {new GlobalVariable(
      *At.getModule(), Values->getType(), /*isConstant=*/true,
      GlobalValue::PrivateLinkage, Values, "pydevmap.rates")};
  for (StringRef Each : {"iterations", "demand", "transfer"})
    Arguments.push_back(emitSize(Each, R, Started, B, At));
  return callRuntime(B, HostPercent, Arguments);
}

} // namespace

void reviewConstruct(Record &R) {
  const Kernel &K = *R.About;
  R.Details["dialect"] = K.Language->Name;
  if (!K.Region)
    return R.Made.abstain(K.Reading.Doubts.front());
  const RegionFacts &Facts = *K.Region;
  bool IsFixed = K.Known.count("iterations") && K.Known.count("demand") &&
                 K.Known.count("transfer");
  if (R.Trusts == Trust::Shown && K.Canonical && ratesFor(R) && !IsFixed)
    R.Made = {std::nullopt,
              std::nullopt,
              {{{{HostPercent, 100}}, Host, std::nullopt},
               {{}, Device, std::nullopt}},
              K.Reading.Doubts.empty() ? std::nullopt
                                       : std::optional(K.Reading.Doubts[0])};
  R.Details = regionFields(K);
  R.Details["iterations"] = describeAtFork(Facts.Iterations, K);
  if (R.Trusts != Trust::Shown && R.Made.Choice == Device)
    return;
  if (any_of(stepsOf(R.Made), [](const Step &S) {
        return S.Choice != Host && S.Choice != Device;
      }))
    R.Made.abstain("a construct runs on the \"cpu\" or the \"gpu\"");
  bool IsVetoed = Facts.needs() > R.Trusts || !Launch::of(*K.Entry).Fallback;
  R.Refused = IsVetoed ? Facts.Refused : missingSize(R);
  if (!R.Refused)
    return;
  // Then the program runs as it was written.
  if (IsVetoed && R.Trusts == Trust::Shown)
    R.Made = {Device, std::nullopt, {}, std::nullopt};
  R.Details["refusal"] = *R.Refused;
  R.Made.abstain(R.Refused->sentence());
}

void applyToConstruct(const Record &R) {
  std::vector<Step> Steps = stepsOf(R.Made);
  auto Moves = [](const Step &S) { return S.Choice == Host && !S.Abstained; };
  if (none_of(Steps, Moves))
    return;
  Launch Started = Launch::of(*R.About->Entry);
  offerHost(*R.About, Started, [&](IRBuilder<> &B, CallBase &At) {
    StringMap<Value *> AtLaunch;
    return emitRule(
        B, Steps, B.getFalse(),
        [&](const Step &S) { return B.getInt1(Moves(S)); },
        [&](StringRef Size) {
          Value *&Known = AtLaunch[Size];
          return Known = Known ? Known : emitSize(Size, R, Started, B, At);
        });
  });
}

} // namespace pydevmap
