//===- Adviser.h - The pins and models of one compile ---------------------===//

#ifndef PYDEVMAP_PASSES_ADVISER_H
#define PYDEVMAP_PASSES_ADVISER_H

#include "Options.h"
#include "decision/Pins.h"
#include "decision/Record.h"
#include "ir/KernelReader.h"
#include "model/Model.h"

#include "llvm/TargetParser/Triple.h"

namespace pydevmap {

class Adviser {
public:
  /// Fails for what the user got wrong: a named model, the pins, or apply with
  /// nothing to apply.
  static llvm::Expected<Adviser> create(Options Given, llvm::Triple Target);

  /// What the model of this kind reads, beyond the plain features.
  Extras extrasFor(Kind Question);

  Decision decide(Kernel &K);

  const Pins &pins() const { return Pinned; }

private:
  struct Slot {
    std::unique_ptr<Model> Loaded;
    /// Why the default model is missing, or does not fit the target.
    std::optional<std::string> Objection;
  };

  Adviser(Options Given, llvm::Triple Target)
      : Given(std::move(Given)), Target(std::move(Target)) {}
  /// Loads the default on first use, so that files without kernels pay nothing.
  Slot &slotFor(Kind Question);

  Options Given;
  llvm::Triple Target;
  Pins Pinned;
  std::map<Kind, Slot> Slots;
};

} // namespace pydevmap

#endif
