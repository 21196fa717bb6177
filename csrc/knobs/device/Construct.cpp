//===- Construct.cpp - The device knob, for OpenMP target constructs ------===//

#include "knobs/device/Construct.h"
#include "ir/Dialect.h"
#include "knobs/EmitRule.h"
#include "knobs/Tally.h"
#include "knobs/device/Advice.h"
#include "knobs/device/RunOnHost.h"
#include "model/Model.h"
#include "openmp/examine/RegionFacts.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr char Host[] = "cpu", Device[] = "gpu";

std::optional<pydevmap_rates> ratesFor(const Record &R) {
  return R.Asked ? R.Asked->rates(R.About->Reading) : std::nullopt;
}

/// Why a size that the decision needs cannot be had at the launch.
std::optional<Refusal> missingSize(const Record &R) {
  const RegionDescription &Facts = *R.About->OfRegion;
  auto Because = [&](const char *Cause, const char *Remedy) {
    return refusalAt(*R.About, Cause, Remedy);
  };
  bool Predicts = R.Made.bounds(HostPercent);
  if (Predicts && !ratesFor(R))
    return Because("its rule needs a profile's prediction",
                   "name a profile with -fdevmap-model=");
  if (R.Made.bounds("wgsize"))
    return Because("its rule reads wgsize, which a construct does not have",
                   "bound transfer, iterations or demand");
  if (Facts.UnknownWork &&
      (Predicts || (R.Made.bounds("demand") && !Facts.Demand)))
    return Facts.UnknownWork;
  if ((Predicts || R.Made.bounds("iterations")) && !Facts.Iterations)
    return Because("its number of iterations is not known at the launch",
                   MeasureRemedy);
  return std::nullopt;
}

Value *emitSize(StringRef Size, const Record &R, const Kernel &K,
                const Launch &Started, IRBuilder<> &B, CallBase &At) {
  if (auto Fixed = R.About->Known.find(Size); Fixed != R.About->Known.end())
    return B.getInt64(Fixed->second);
  if (Size == "iterations")
    return emitTripCount(K, At);
  if (Size == "demand")
    return emitDemand(K, At);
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
    Arguments.push_back(emitSize(Each, R, K, Started, B, At));
  return callRuntime(B, HostPercent, Arguments);
}

} // namespace

void reviewConstruct(Record &R, const Sizes &Known) {
  const Description &K = *R.About;
  R.Details["dialect"] = ConstructDialect;
  if (!K.OfRegion)
    return R.Made.abstain(K.Reading.Doubts.front());
  const RegionDescription &Facts = *K.OfRegion;

  // Outside a build, a transfer that is given asks about that one launch.
  bool IsFixed =
      R.Action ? K.Known.count("iterations") && K.Known.count("demand") &&
                     K.Known.count("transfer")
               : Known.count("transfer") &&
                     (Known != K.Known ||
                      (Known.count("iterations") && Known.count("demand")));
  if (R.Trusts == Trust::Shown && K.IsRead && ratesFor(R) && !IsFixed)
    R.Made = {std::nullopt,
              std::nullopt,
              {{{{HostPercent, 100}}, Host, std::nullopt},
               {{}, Device, std::nullopt}},
              ArrayRef(K.Reading.Doubts).take_front(),
              /*IsPriced=*/true};
  R.Details = regionFields(K);
  R.Details["iterations"] = Facts.Iterations;
  if (json::Array Advice = adviceFor(R, Known); !Advice.empty())
    R.Details["advice_items"] = std::move(Advice);
  bool IsAsWritten = R.Trusts == Trust::Shown || R.Made.Choice == Device;
  if (const json::Value *Cause = Facts.Details.get("resident");
      Cause && (IsAsWritten || !Facts.CanBeForced)) {
    R.Details["resident"] = true;
    R.Details["resident_cause"] = *Cause;
    if (IsAsWritten) {
      R.Made = Decision::fixed(Device);
      R.Details.erase("needs");
      R.Details.erase("refusal");
      return;
    }
  }
  if (R.Trusts != Trust::Shown && R.Made.Choice == Device)
    return;
  if (any_of(R.Made.steps(), [](const Step &S) {
        return S.Choice != Host && S.Choice != Device;
      }))
    R.Made.abstain(
        {"a construct runs on the \"cpu\" or the \"gpu\"", Reason::NoModel});
  bool IsVetoed =
      Facts.Refused && (R.Trusts != Trust::Force || !Facts.CanBeForced);
  R.Refused = IsVetoed ? Facts.Refused : missingSize(R);
  if (!R.Refused)
    return;
  // Then the program runs as it was written.
  if (IsVetoed && R.Trusts == Trust::Shown)
    R.Made = Decision::fixed(Device);
  R.Details["refusal"] = *R.Refused;
  R.Made.abstain({R.Refused->sentence(),
                  IsVetoed ? Reason::Refused : Reason::UnknownSize});
}

bool applyToConstruct(const Record &R, const Kernel &K) {
  std::vector<Step> Steps = R.Made.steps();
  auto Moves = [](const Step &S) { return S.Choice == Host && !S.Abstained; };
  if (none_of(Steps, Moves))
    return R.Trusts != Trust::Shown || !R.Details.get("resident");
  Launch Started = Launch::of(*K.Entry);
  offerHost(K, Started, [&](IRBuilder<> &B, CallBase &At) {
    StringMap<Value *> AtLaunch;
    return emitRule(
        B, Steps, B.getFalse(),
        [&](const Step &S) { return B.getInt1(Moves(S)); },
        [&](StringRef Size) {
          Value *&Known = AtLaunch[Size];
          return Known = Known ? Known : emitSize(Size, R, K, Started, B, At);
        });
  });
  return true;
}

/// This reuses the tallies of regions: asking for any thread count runs the
/// construct on the host, and such a call records a team of 1. A refused
/// construct is timed without its iterations and demand.
Error timeLaunch(const Kernel &K) {
  Launch Started = Launch::of(*K.Entry);
  if (Error Unfit = canBeTimed(K); Unfit || !Started.Fallback)
    return Unfit;
  const RegionFacts &Facts = *K.Region;
  // The bounds of a refused construct may lie in the device's memory.
  bool HasBounds = !Facts.Refused;
  Sizing Sizes{HasBounds ? Facts.Work.Items : nullptr,
               HasBounds && !Facts.Work.Unknown ? Facts.Work.Demand : nullptr,
               false};
  Sizes.ByDemand = Sizes.Demand;
  GlobalVariable *State =
      addRegionState(*K.Entry->getParent(), describeForTable(K, Sizes));
  Value *Call = addCallState(*Started.Call->getFunction());
  BasicBlock *Done = Started.Fallback->getParent()->getSingleSuccessor();
  IRBuilder<> Builder(Started.Call);
  callRuntime(Builder, "measure_launch", {State, Call});
  CallBase &Host = offerHost(K, Started, [&](IRBuilder<> &B, CallBase &At) {
    Value *Bytes = emitTransfer(B, Started),
          *Iterations = Sizes.Iterations ? emitTripCount(K, At) : B.getInt64(0),
          *Demand = Sizes.Demand ? emitDemand(K, At) : B.getInt64(0);
    if (Sizes.Demand && K.Known.count("demand"))
      Demand = B.getInt64(K.Known.at("demand"));
    return callRuntime(B, "measure_choose",
                       {State, Call, Sizes.ByDemand ? Demand : Bytes,
                        Iterations, Demand, Bytes});
  });
  Builder.SetInsertPoint(&Host);
  callRuntime(Builder, "measure_on_host", Call);
  Builder.SetInsertPoint(Done, Done->getFirstInsertionPt());
  callRuntime(Builder, "measure_return", Call);
  return Error::success();
}

} // namespace pydevmap
