//===- WorkGroup.cpp - How many work-items a group should have ------------===//

#include "decision/Knob.h"
#include "decision/Record.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MostItems = 65536;

struct WorkGroup final : Knob {
  WorkGroup() {
    Name = "wgsize";
    KernelKind = "device";
    DefaultMethod = "wgsize";
    KernelNoun = "work-group size";
    SizeNames = RequiredSizes = RuleSizes = {"items"};
    ChoiceHint = "a work-group size must be a whole number from 1 to 65536";
    Unit = "work-item";
    Tolerance = 0.05;
  }

  bool accepts(const Description &K) const override {
    return K.RunsAs == Execution::Grid;
  }

  std::optional<std::string> readChoice(StringRef Text) const override {
    unsigned Size;
    if (Text.getAsInteger(10, Size) || !Size || Size > MostItems)
      return std::nullopt;
    return utostr(Size);
  }

  DefaultModel defaultModel(const Triple &, const Kernel *,
                            StringRef) const override {
    return {};
  }

  void review(Record &R, const Sizes &) const override {
    const Description &K = *R.About;
    // No other size can be launched, whatever a pin says.
    if (auto Required = K.Known.find("wgsize"); Required != K.Known.end())
      R.Made = Decision::fixed(utostr(Required->second), 1);
    else if (R.Trusts == Trust::Shown &&
             (K.AsksForItsGroup || K.Reading.has("op_barrier") ||
              K.Reading.has("bytes_local")))
      R.Made.abstain(
          {"its result may depend on the work-group size", Reason::Refused});
  }
};

} // namespace

const Knob *workGroupKnob() {
  static const WorkGroup Instance;
  return &Instance;
}

} // namespace pydevmap
