//===- WorkGroup.cpp - How many work-items a group should have ------------===//

#include "decision/Record.h"
#include "dialects/Dialect.h"
#include "knobs/Knob.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MostItems = 65536;

bool seesItsGroup(const Kernel &K) {
  auto AsksForGroup = [](const Instruction &I) {
    return is_contained(
        {Role::LocalId, Role::GroupId, Role::LocalSize, Role::Groups},
        placeOf(I).Is);
  };
  if (K.Canonical && any_of(instructions(*K.Canonical), AsksForGroup))
    return true;
  return K.Reading.has("op_barrier") || K.Reading.has("bytes_local");
}

struct WorkGroup final : Knob {
  WorkGroup() {
    Name = "wgsize";
    Subject = "work-group size";
    SizeNames = {"items"};
    ChoiceHint = "a work-group size must be a whole number from 1 to 65536";
    Unit = "work-item";
    Tolerance = 0.05;
  }

  bool accepts(const Dialect &Language) const override {
    return Language.RunsAs == Execution::Grid;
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

  void review(Record &R) const override {
    const Kernel &K = *R.About;
    // No other size can be launched, whatever a pin says.
    if (auto Required = K.Known.find("wgsize"); Required != K.Known.end())
      R.Made = {utostr(Required->second), 1.0, {}, std::nullopt};
    else if (R.Trusts == Trust::Shown && seesItsGroup(K))
      R.Made.abstain("its result may depend on the work-group size");
  }
};

} // namespace

const Knob *workGroupKnob() {
  static const WorkGroup Instance;
  return &Instance;
}

} // namespace pydevmap
