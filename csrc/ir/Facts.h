//===- Facts.h - What a model may know about a kernel ---------------------===//

#ifndef PYDEVMAP_IR_FACTS_H
#define PYDEVMAP_IR_FACTS_H

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace pydevmap {

using FeatureMap = std::map<std::string, double, std::less<>>;

/// Run-time sizes, by the names that knobs give them.
using Sizes = std::map<std::string, uint64_t, std::less<>>;

/// The reading of one canonical kernel. It refers to no IR.
struct Facts {
  std::vector<std::string> Tokens;
  FeatureMap Features;
  /// Reasons why this reading is incomplete, such as a call with no body.
  std::vector<std::string> Doubts;

  /// Whether the feature was read, and is not 0.
  bool has(const char *Feature) const {
    auto Found = Features.find(Feature);
    return Found != Features.end() && Found->second;
  }
};

/// Starts a doubt that is lifted where the calls turn out to be harmless.
inline constexpr char OpaqueCallsDoubt[] =
    "it makes calls whose bodies are opaque";

inline constexpr char TeamSizeDoubt[] = "it asks for the number of threads";

} // namespace pydevmap

#endif
