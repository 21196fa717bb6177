//===- Guard.h - Calibrated confidence, and reasons to abstain ------------===//
//
// The twin of pydevmap/methods/guard.py, which fits it.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MODEL_GUARD_H
#define PYDEVMAP_MODEL_GUARD_H

#include "decision/Facts.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace pydevmap {

class Section;

class Guard {
public:
  struct Range {
    std::string Size;
    double Low, High;

    bool contains(double Value) const { return Low <= Value && Value <= High; }
    std::string reason() const;
  };

  Guard(const Section &Spec, llvm::ArrayRef<std::string> SizeNames);

  bool readsFeature(llvm::StringRef Feature) const;

  /// How far the kernel's features lie from the training kernels'.
  double distance(const FeatureMap &Features) const;

  /// A reason to distrust the answers for this kernel at every size.
  std::optional<std::string> abstention(const FeatureMap &Features,
                                        double Distance) const;

  /// The chance that a choice to which the scorer gave \p Probability is right.
  double confidence(double Probability, double Distance) const;

  bool trusts(double Confidence) const { return Confidence >= Threshold; }
  static constexpr const char *Unsure = "low confidence";

  /// Whether to abstain where physics rules \p Device out. A model's own rows
  /// may have shown that its machine is unusual.
  bool limits(llvm::StringRef Device) const;
  static std::string ruledOutReason(llvm::StringRef Device);

  const std::vector<Range> &ranges() const { return Ranges; }

private:
  std::vector<std::string> Measured, Unseen, Limited;
  std::vector<float> Centre, Spread;
  std::vector<Range> Ranges;
  double Intercept, OddsSlope, DistanceSlope, Threshold, MostDistance;
};

} // namespace pydevmap

#endif
