//===- Decision.h - What a model or a pin chooses for one kernel ----------===//

#ifndef PYDEVMAP_DECISION_DECISION_H
#define PYDEVMAP_DECISION_DECISION_H

#include "ir/Facts.h"

#include "llvm/ADT/STLExtras.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace pydevmap {

/// One line of a rule. It matches when no size exceeds its bound.
struct Step {
  Sizes Bounds;
  /// A device name, or a thread count in decimal.
  std::string Choice;
  std::optional<std::string> Abstained;
};

/// Holds a Choice or, where that depends on an unknown size, a Rule in which
/// the first matching step wins and the last step has no bounds.
struct Decision {
  std::optional<std::string> Choice;
  std::optional<double> Confidence;
  std::vector<Step> Rule;
  std::optional<std::string> Abstained;

  /// Whether some step has a bound on that size.
  bool bounds(llvm::StringRef Size) const {
    return llvm::any_of(Rule,
                        [&](const Step &S) { return S.Bounds.count(Size); });
  }

  /// Puts Reason before any that it already has.
  void abstain(const std::string &Reason) {
    if (Reason != Abstained)
      Abstained = Reason + (Abstained ? "; " + *Abstained : "");
  }
};

} // namespace pydevmap

#endif
