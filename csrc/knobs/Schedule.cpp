//===- Schedule.cpp - Whether a plain loop's shares are evened out --------===//

#include "decision/Knob.h"
#include "decision/Record.h"
#include "openmp/examine/RegionFacts.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr StringLiteral Even = "even", Written = "written";

/// Without a pin, machine/cpu/balance.h decides as the program runs.
struct ScheduleKnob final : Knob {
  ScheduleKnob() {
    Name = "schedule";
    KernelKind = "threads";
    KernelNoun = "schedule";
    AsWritten = Written;
    ChoiceHint = "a schedule must be \"even\" or \"written\"";
  }

  bool accepts(const Description &K) const override {
    return K.RunsAs == Execution::Team && !K.Offloads;
  }

  std::optional<std::string> readChoice(StringRef Text) const override {
    std::string Choice = Text.lower();
    return Choice == Even || Choice == Written ? std::optional(Choice)
                                               : std::nullopt;
  }

  DefaultModel defaultModel(const Triple &, const Kernel *,
                            StringRef) const override {
    return {};
  }

  void review(Record &R, const Sizes &) const override {
    if (R.Made.Choice == Even &&
        !(R.About->OfRegion && R.About->OfRegion->Details.get("schedule")))
      R.Made.abstain(
          {"only a region that is one plain loop can get another schedule",
           Reason::Refused});
  }

  bool apply(const Record &R, Kernel &K) const override {
    if (R.Made.isTrusted() && K.Region)
      K.Region->IsEvened = R.Made.Choice == Even;
    return R.Made.isTrusted();
  }

  std::optional<std::string> warning(const Record &R) const override {
    if (R.Made.isTrusted())
      return std::nullopt;
    return "the schedule for " + R.About->Id +
           " has no effect: " + R.Made.Abstains[0].Text;
  }
};

} // namespace

const Knob *scheduleKnob() {
  static const ScheduleKnob Instance;
  return &Instance;
}

} // namespace pydevmap
