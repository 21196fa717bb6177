//===- Refusal.h - Why a decision may not be applied ----------------------===//

#ifndef PYDEVMAP_DECISION_REFUSAL_H
#define PYDEVMAP_DECISION_REFUSAL_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace llvm {
class Instruction;
} // namespace llvm

namespace pydevmap {

/// Who stands behind a decision: a model, a pin, or a forced pin. Only the last
/// lifts a refusal.
enum class Trust { Shown, Pin, Force };

struct Refusal {
  Refusal(const llvm::Instruction *At, std::string Cause, std::string Remedy);

  /// Takes the place from At's debug location, if it has one.
  void locate(const llvm::Instruction *At);
  std::string placedCause() const;
  std::string sentence() const { return placedCause() + "; " + Remedy; }

  std::string Cause, Remedy;
  /// Whether anything but a forced pin would lift it.
  bool HasOwnRemedy = false;
  std::optional<std::string> File;
  std::optional<unsigned> Line;
  /// The callees that it is about.
  std::vector<std::string> Callees;
};

inline constexpr char MeasureRemedy[] = "measure it with pydevmap tune";
inline constexpr char HostRemedy[] =
    "if the host gives the same result, pin it with \"force\": true";

struct SafetyOptions {
  /// Patterns for the callees that the user declares harmless.
  std::vector<std::string> Harmless;
  /// Checks that are switched off, to show that the tests need each of them.
  std::vector<std::string> Skipped;

  bool checks(llvm::StringRef Name) const {
    return !llvm::is_contained(Skipped, Name);
  }
};

} // namespace pydevmap

#endif
