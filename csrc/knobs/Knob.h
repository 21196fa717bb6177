//===- Knob.h - What is decided about a kernel ----------------------------===//

#ifndef PYDEVMAP_KNOBS_KNOB_H
#define PYDEVMAP_KNOBS_KNOB_H

#include "ir/Kernel.h"

#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class Triple;
} // namespace llvm

namespace pydevmap {

struct Record;

struct DefaultModel {
  /// That of a shipped model.
  llvm::StringRef Name;
  /// Where pins are given, it changes nothing unless it is named.
  bool YieldsToPins = false;
};

class Knob {
public:
  virtual ~Knob() = default;

  virtual bool accepts(const Dialect &Language) const = 0;

  /// A choice in its one spelling, or nothing if Text is none of this knob's.
  virtual std::optional<std::string> readChoice(llvm::StringRef Text) const = 0;

  /// K is null where no kernel is in hand. OffloadArch may be empty.
  virtual DefaultModel defaultModel(const llvm::Triple &Target, const Kernel *K,
                                    llvm::StringRef OffloadArch) const = 0;

  /// The sizes that the kernel's code fixes.
  virtual Sizes fixedSizes(const Kernel &K) const { return K.Known; }

  /// Adds the knob's own fields to a record, and makes its decision abstain
  /// where acting on it could change a result.
  virtual void review(Record &) const {}

  /// Makes the code follow a decision. False if it has abstained, or if this
  /// knob only advises.
  virtual bool apply(const Record &) const { return false; }

  /// What an applying build should tell the user of a decision.
  virtual std::optional<std::string> warning(const Record &) const {
    return std::nullopt;
  }

  /// A record's, a pin's and a model's "kind".
  llvm::StringRef Name;
  /// What users call the kernels that it accepts.
  llvm::StringRef Subject;
  /// The run-time sizes that its rules may bound.
  std::vector<std::string> SizeNames;
  /// Those that only some dialects have, and that tables may lack.
  std::vector<std::string> MoreSizes;
  /// Says what a pin's choice must be.
  llvm::StringRef ChoiceHint;
  /// What a choice counts, or empty where choices are names.
  llvm::StringRef Unit;
  /// A choice that costs this much more than the best still counts as right.
  double Tolerance = 0;
};

llvm::ArrayRef<const Knob *> knobs();

/// Null for an unknown name.
const Knob *findKnob(llvm::StringRef Name);

/// The first knob that accepts the dialect: the "kind" of its kernels.
const Knob &mainKnob(const Dialect &Language);

/// Such as `"device" or "threads"`.
std::string knobNames();

} // namespace pydevmap

#endif
