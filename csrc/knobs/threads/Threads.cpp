//===- Threads.cpp - How many threads run a region ------------------------===//

#include "decision/Record.h"
#include "dialects/Dialect.h"
#include "knobs/threads/Apply.h"

#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr uint64_t MaxThreads = 65536;

struct Threads final : Knob {
  Threads() {
    Name = "threads";
    Subject = "OpenMP region";
    SizeNames = {"iterations"};
    ChoiceHint = "a region's decision must be a thread count from 1 to 65536";
    Unit = "thread";
    Tolerance = 0.05;
  }

  bool accepts(const Dialect &Language) const override {
    return Language.RunsAs == Execution::Team;
  }

  std::optional<std::string> readChoice(StringRef Text) const override {
    if (Text.equals_insensitive("all"))
      return "all";
    uint64_t Count;
    if (Text.getAsInteger(10, Count) || Count < 1 || Count > MaxThreads)
      return std::nullopt;
    return std::to_string(Count);
  }

  StringRef defaultModel(const Triple &) const override { return "pulp-8c4f"; }

  void veto(Record &R) const override {
    const Kernel &Region = *R.About;
    if (Region.Veto || !Region.Canonical)
      R.Made.abstain(Region.Veto ? *Region.Veto
                                 : Region.Reading.Doubts.front());
  }

  void apply(Record &R, const KernelReader &Reader) const override {
    applyThreadCount(R, Reader);
  }
};

} // namespace

const Knob *threadsKnob() {
  static const Threads Instance;
  return &Instance;
}

} // namespace pydevmap
