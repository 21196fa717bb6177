//===- Decider.h - The pins and models of one compile ---------------------===//

#ifndef PYDEVMAP_KNOBS_DECIDER_H
#define PYDEVMAP_KNOBS_DECIDER_H

#include "decision/Pins.h"
#include "decision/Record.h"
#include "ir/reading/KernelReader.h"
#include "model/Model.h"

#include "llvm/TargetParser/Triple.h"

namespace pydevmap {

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

/// The reviewed decision of a pin or else of a model, either of which may be
/// null. Builds and Python both come here. Unfit is why the model should not be
/// trusted on this target.
Record decide(const Description &K, const Knob &Kind, const Model *Asked,
              const Sizes &Given, std::optional<Mode> Action = {},
              const Pin *Fixed = nullptr,
              const std::optional<std::string> &Unfit = {});

class Decider {
public:
  /// Fails for what the user got wrong: a named model, the pins, or apply with
  /// nothing to apply.
  static llvm::Expected<Decider> create(Options Given, llvm::Triple Target);

  /// What the kernel's models read, beyond the plain features.
  OptionalParts partsFor(const Kernel &K);

  Record decide(const Kernel &K, const Knob &Kind);

  const Pins &pins() const { return Pinned; }

private:
  struct Slot {
    std::unique_ptr<Model> Loaded;
    /// Why the default model is missing, or does not fit the target.
    std::optional<std::string> Abstention;
    std::string StandsInFor;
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
