//===- Knob.h - What is decided about a kernel ----------------------------===//

#ifndef PYDEVMAP_DECISION_KNOB_H
#define PYDEVMAP_DECISION_KNOB_H

#include "decision/Description.h"

#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class Triple;
} // namespace llvm

namespace pydevmap {

struct Kernel;
struct Record;

struct DefaultModel {
  /// That of a shipped model.
  llvm::StringRef Name;
  /// Where pins are given, it changes nothing unless it is named.
  bool YieldsToPins = false;
  /// The architecture that it was picked for, where it describes another.
  std::string StandsInFor = {};
};

class Knob {
public:
  virtual ~Knob() = default;

  virtual bool accepts(const Description &K) const = 0;

  /// A choice in its one spelling, or nothing if Text is none of this knob's.
  virtual std::optional<std::string> readChoice(llvm::StringRef Text) const = 0;

  /// K is null where no kernel is in hand. OffloadArch may be empty.
  virtual DefaultModel defaultModel(const llvm::Triple &Target, const Kernel *K,
                                    llvm::StringRef OffloadArch) const = 0;

  /// The sizes that the kernel's code fixes.
  virtual Sizes fixedSizes(const Description &K) const { return K.Known; }

  /// Adds the knob's own fields to a record, and makes its decision abstain
  /// where acting on it could change a result.
  virtual void review(Record &, const Sizes & /*Known*/) const {}

  /// Makes the code follow a decision. False if it has abstained, or if this
  /// knob only advises.
  virtual bool apply(const Record &, Kernel &) const { return false; }

  /// Makes the code time itself, and take its choices from `pydevmap measure`.
  virtual llvm::Error instrument(Kernel &) const {
    return llvm::Error::success();
  }

  /// What an applying build should tell the user of a decision.
  virtual std::optional<std::string> warning(const Record &) const {
    return std::nullopt;
  }

  /// A record's, a pin's and a model's "kind".
  llvm::StringRef Name;
  /// What users call the kernels that it accepts.
  llvm::StringRef KernelNoun;
  /// The knob whose kernels it decides for, if it is not their main one.
  llvm::StringRef KernelKind;
  /// The source files that a pin without a kind is taken to be about.
  std::vector<llvm::StringRef> Suffixes;
  /// The choice that leaves a program as it is, if there is one.
  llvm::StringRef AsWritten;
  /// The method that `train` uses for its tables.
  llvm::StringRef DefaultMethod;
  /// The sizes that each row of a table must give.
  std::vector<std::string> RequiredSizes;
  /// The sizes that a measured rule may go by, the most preferred first.
  std::vector<std::string> RuleSizes;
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

/// The first knob that accepts the kernel, which is the kernel's "kind".
const Knob &mainKnob(const Description &K);

/// Such as `"device" or "threads"`.
std::string knobNames();

} // namespace pydevmap

#endif
