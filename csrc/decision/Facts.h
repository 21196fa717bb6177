//===- Facts.h - What a model may know about a kernel ---------------------===//

#ifndef PYDEVMAP_DECISION_FACTS_H
#define PYDEVMAP_DECISION_FACTS_H

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace pydevmap {

using FeatureMap = std::map<std::string, double, std::less<>>;

/// Run-time sizes, by the names that knobs give them.
using Sizes = std::map<std::string, uint64_t, std::less<>>;

/// Why a decision is not trusted. Logic reads the kind, and never the words.
struct Reason {
  enum Kinds {
    // The reader's doubts. The first two go if the calls prove harmless.
    OpaqueCalls,
    TeamSize,
    Doubt,
    /// There is no model, or it was made for something else.
    NoModel,
    /// The model or the pin does not vouch for its answer.
    Unsure,
    /// A size that the decision needs cannot be had where it is applied.
    UnknownSize,
    /// Acting on it could change a result.
    Refused
  };
  static constexpr const char *Names[] = {
      "opaque-calls", "team-size",    "doubt",  "no-model",
      "unsure",       "unknown-size", "refused"};

  Reason(std::string Text, Kinds Kind = Doubt)
      : Text(std::move(Text)), Kind(Kind) {}
  Reason(const char *Text) : Reason(std::string(Text)) {}

  std::string Text;
  Kinds Kind;
};

/// The reading of one canonical kernel. It refers to no IR.
struct Facts {
  std::vector<std::string> Tokens;
  FeatureMap Features;
  /// Reasons why this reading is incomplete, such as a call with no body.
  std::vector<Reason> Doubts;

  /// Whether the feature was read, and is not 0.
  bool has(const char *Feature) const {
    auto Found = Features.find(Feature);
    return Found != Features.end() && Found->second;
  }
};

} // namespace pydevmap

#endif
