//===- Device.cpp - Which device runs a kernel ----------------------------===//

#include "ir/Dialect.h"
#include "knobs/device/Construct.h"
#include "machine/gpu/Profile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Function.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {
namespace {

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
    // Stand-alone OpenCL files keep the models that were released for them.
    if (K && K->Language->Name != "opencl") {
      StringRef Named = profileFor(
          Offloads ? Architecture
                   : K->Entry->getFnAttribute("target-cpu").getValueAsString());
      bool IsAmd = Target.isAMDGCN() || Architecture.starts_with("gfx");
      return {!Named.empty() ? Named
              : IsAmd        ? "amd-mi50"
                             : "nvidia-a100",
              /*YieldsToPins=*/Offloads};
    }
    if (StringRef Named = profileFor(Architecture); !Named.empty())
      return {Named};
    return {Target.isNVPTX() ? "nvidia-gtx970" : "amd-tahiti"};
  }

  void review(Record &R, const Sizes &Known) const override {
    if (R.About->Offloads)
      return reviewConstruct(R, Known);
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
    applyToConstruct(R, K);
    return true;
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
