//===- Decision.h - What a model or a pin chooses for one kernel ----------===//

#ifndef PYDEVMAP_DECISION_DECISION_H
#define PYDEVMAP_DECISION_DECISION_H

#include "decision/Facts.h"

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

/// It is fixed, a list of steps, or priced.
struct Decision {
  /// Set if it is fixed.
  std::optional<std::string> Choice;
  std::optional<double> Confidence;
  /// The first matching step wins, and the last has no bounds.
  std::vector<Step> Rule;
  /// The reasons not to act on it at any size.
  std::vector<Reason> Abstains = {};
  /// The program compares prices at each call. Choice or Rule is then what the
  /// prices imply, for headers, clauses and pins, which cannot do that.
  bool IsPriced = false;

  static Decision fixed(std::string Choice,
                        std::optional<double> Confidence = {}) {
    return {std::move(Choice), Confidence, {}};
  }

  std::vector<Step> steps() const {
    return Choice ? std::vector<Step>{{{}, *Choice, std::nullopt}} : Rule;
  }

  /// Makes a rule of one step that has no bounds a fixed decision.
  void simplify() {
    if (Rule.size() != 1 || !Rule[0].Bounds.empty())
      return;
    Step Only = std::exchange(Rule, {}).front();
    Choice = Only.Choice;
    if (Only.Abstained && isTrusted())
      abstain({*Only.Abstained, Reason::Unsure});
  }

  bool isTrusted() const { return Abstains.empty(); }

  /// Whether some step has a bound on that size.
  bool bounds(llvm::StringRef Size) const {
    return llvm::any_of(Rule,
                        [&](const Step &S) { return S.Bounds.count(Size); });
  }

  /// Puts Why before any reason that it already has.
  void abstain(Reason Why) {
    if (Abstains.size() != 1 || Abstains[0].Text != Why.Text)
      Abstains.insert(Abstains.begin(), std::move(Why));
  }
};

} // namespace pydevmap

#endif
