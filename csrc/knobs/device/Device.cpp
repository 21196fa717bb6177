//===- Device.cpp - Which device runs a kernel ----------------------------===//

#include "ir/Dialect.h"
#include "knobs/device/Construct.h"
#include "machine/gpu/Profile.h"
#include "model/Model.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Function.h"
#include "llvm/TargetParser/Triple.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

/// For each range of footprints, the launches that must share a copy of it for
/// the GPU to draw level. A header's function decides from these.
json::Value breakEvenSteps(const Residency &Reuse, const LaunchSizer &Sizer) {
  // Beyond these, copies are as good as free, or never pay.
  constexpr double Fewest = 1.0 / 64, Most = 1e6;
  // A step stands for the counts within this factor, and gives the largest.
  constexpr double Spread = 1.25;
  json::Array Steps;
  double Low = 0, High = 0;
  auto Close = [&](std::optional<uint64_t> Bound) {
    Steps.push_back(json::Object{
        {"max_footprint", Bound},
        {"launches", High > Most ? json::Value(nullptr)
                                 : std::ceil(High / Fewest) * Fewest}});
  };
  uint64_t Last = 0;
  for (uint64_t Bytes = 1; Bytes >> 42 == 0; Bytes += Bytes / 16 + 1) {
    double Needed =
        std::clamp(Reuse.breakEven(Sizer.at(Bytes)), Fewest, 2 * Most);
    if (Last && std::max(High, Needed) > Spread * std::min(Low, Needed))
      Close(std::exchange(Last, 0));
    Low = Last ? std::min(Low, Needed) : Needed;
    High = Last ? std::max(High, Needed) : Needed;
    Last = Bytes;
  }
  Close(std::nullopt);
  return Steps;
}

/// The footprint up to which one core ends a launch before a GPU has started.
uint64_t smallFootprint(const LaunchSizer &Sizer) {
  uint64_t Bytes = 0;
  for (uint64_t Step = uint64_t(1) << 52; Step; Step /= 2)
    if (ruledOut(Sizer.at(Bytes + Step)) == "gpu")
      Bytes += Step;
  return Bytes;
}

void describeReuse(Record &R, const Sizes &Known) {
  if (R.Trusts != Trust::Shown || !R.Asked)
    return;
  if (Known.count("launches"))
    R.Details["launches"] = launchesOf(Known);
  // A plain profile is unsure only of the reuse. A trained model has other
  // doubts, which these steps would not show.
  const Facts &Reading = R.About->Reading;
  auto IsOnlyUnsure = [](const Reason &Why) {
    return Why.Kind == Reason::Unsure;
  };
  if (Known.count("transfer") || !R.Asked->inputs().empty() ||
      !all_of(R.Made.Abstains, IsOnlyUnsure))
    return;
  if (std::optional<Residency> Reuse = R.Asked->residency(Reading, Known)) {
    LaunchSizer Sizer(Reading.Features, {});
    R.Details["residency"] =
        json::Object{{"item_bytes", Sizer.itemBytes()},
                     {"small_footprint", smallFootprint(Sizer)},
                     {"steps", breakEvenSteps(*Reuse, Sizer)}};
  }
}

struct Device final : Knob {
  Device() {
    Name = "device";
    Suffixes = {".cl", ".clcpp", ".cu", ".hip"};
    AsWritten = "gpu";
    DefaultMethod = "forest";
    RuleSizes = {"demand", "transfer"};
    KernelNoun = "OpenCL kernel";
    SizeNames = RequiredSizes = {"transfer", "wgsize"};
    MoreSizes = {"iterations", "demand", HostPercent};
    ChoiceHint = "a kernel's decision must be a device name, such as \"gpu\"";
  }

  bool accepts(const Description &K) const override {
    return K.RunsAs == Execution::Grid || K.Offloads;
  }

  std::optional<std::string> readChoice(StringRef Text) const override {
    auto IsPlain = [](char C) {
      return isAlnum(C) || StringRef("_-.").contains(C);
    };
    if (Text.empty() || !isAlpha(Text.front()) || !all_of(Text, IsPlain))
      return std::nullopt;
    return Text.lower();
  }

  DefaultModel defaultModel(const Triple &Target, const Kernel *K,
                            StringRef Architecture) const override {
    bool Offloads = K && K->Offloads;
    // The command comes first: it may name a GPU that this clang does not know.
    if (K && Architecture.empty() && (Target.isAMDGCN() || Target.isNVPTX()))
      if (Attribute Own = K->Entry->getFnAttribute("target-cpu"); Own.isValid())
        Architecture = Own.getValueAsString();
    auto [Name, IsExact] = profileFor(Architecture);
    if (Name.empty())
      Name = Target.isAMDGCN() || Architecture.starts_with("amdgcn")
                 ? "amd-mi300x"
             : !K || K->Language->Name == "opencl" ? "nvidia-h100"
                                                   : "nvidia-a100";
    return {Name, /*YieldsToPins=*/Offloads, IsExact ? "" : Architecture.str()};
  }

  void review(Record &R, const Sizes &Known) const override {
    if (R.About->Offloads)
      return reviewConstruct(R, Known);
    describeReuse(R, Known);
    for (const Step &S : R.Made.Rule)
      for (const std::string &Size : MoreSizes)
        if (S.Bounds.count(Size))
          return R.Made.abstain(
              {"only a target construct's rule can bound " + Size,
               Reason::UnknownSize});
  }

  bool apply(const Record &R, Kernel &K) const override {
    if (!R.About->Offloads || !R.Made.isTrusted())
      return false;
    return applyToConstruct(R, K);
  }

  Error instrument(Kernel &K) const override {
    return K.Region ? timeLaunch(K) : Error::success();
  }
};

} // namespace

const Knob *deviceKnob() {
  static const Device Instance;
  return &Instance;
}

} // namespace pydevmap
