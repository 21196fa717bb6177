//===- Decider.h - The pins and models of one compile ---------------------===//

#ifndef PYDEVMAP_DECISION_DECIDER_H
#define PYDEVMAP_DECISION_DECIDER_H

#include "decision/Pins.h"
#include "decision/Record.h"
#include "ir/KernelReader.h"
#include "model/Model.h"

#include "llvm/TargetParser/Triple.h"

namespace pydevmap {

enum class Mode { Annotate, Apply, Measure };

struct Options {
  Mode Action;
  /// Shipped names or files.
  std::vector<std::string> Models;
  std::string PinFile;
  /// The sizes that flags give.
  Sizes Known;
  SafetyOptions Safety;
  /// The command's first --offload-arch, or empty.
  std::string OffloadArch = {};

  bool areDefaults() const {
    return Action == Mode::Annotate && Models.empty() && PinFile.empty() &&
           Known.empty() && Safety.Harmless.empty();
  }
};

class Decider {
public:
  /// Fails for what the user got wrong: a named model, the pins, or apply with
  /// nothing to apply.
  static llvm::Expected<Decider> create(Options Given, llvm::Triple Target);

  /// What the kernel's models read, beyond the plain features.
  OptionalParts partsFor(const Kernel &K);

  Record decide(Kernel &K, const Knob &Kind);

  const Pins &pins() const { return Pinned; }

private:
  struct Slot {
    std::unique_ptr<Model> Loaded;
    /// Why the default model is missing, or does not fit the target.
    std::optional<std::string> Abstention;
  };

  Decider(Options Given, llvm::Triple Target)
      : Given(std::move(Given)), Target(std::move(Target)) {}
  /// Loads the default on first use, so that files without kernels pay nothing.
  Slot &slotFor(const Knob &Kind, const Kernel *K = nullptr);

  Options Given;
  llvm::Triple Target;
  Pins Pinned;
  std::map<const Knob *, Slot> Slots;
};

} // namespace pydevmap

#endif
