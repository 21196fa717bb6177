//===- Device.cpp - Which device runs a kernel ----------------------------===//

#include "dialects/Dialect.h"
#include "knobs/Knob.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {
namespace {

struct Device final : Knob {
  Device() {
    Name = "device";
    Subject = "OpenCL kernel";
    SizeNames = {"transfer", "wgsize"};
    ChoiceHint = "a kernel's decision must be a device name, such as \"gpu\"";
  }

  bool accepts(const Dialect &Language) const override {
    return Language.RunsAs == Execution::Grid;
  }

  std::optional<std::string> readChoice(StringRef Text) const override {
    auto IsPlain = [](char C) {
      return isAlnum(C) || StringRef("_-.").contains(C);
    };
    if (Text.empty() || !isAlpha(Text.front()) || !all_of(Text, IsPlain))
      return std::nullopt;
    return Text.lower();
  }

  DefaultModel defaultModel(const Triple &Target) const override {
    return {Target.isNVPTX() ? "nvidia-gtx970" : "amd-tahiti"};
  }
};

} // namespace

const Knob *deviceKnob() {
  static const Device Instance;
  return &Instance;
}

} // namespace pydevmap
