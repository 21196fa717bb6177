//===- Guard.cpp - Calibrated confidence, and reasons to abstain ----------===//

#include "model/Guard.h"
#include "model/ModelFile.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {

/// Keeps the log odds of a unanimous forest finite.
static constexpr double LeastProbability = 1e-3;

static double valueOf(const FeatureMap &Features, const std::string &Name) {
  auto Found = Features.find(Name);
  return Found != Features.end() && std::isfinite(Found->second) ? Found->second
                                                                 : 0;
}

Guard::Guard(const Section &Spec, ArrayRef<std::string> SizeNames)
    : Measured(Spec.texts("features")), Unseen(Spec.texts("unseen")),
      Centre(Spec.floats("centre", {Measured.size()}).Data),
      Spread(Spec.floats("spread", {Measured.size()}).Data),
      Intercept(Spec.number("intercept")), OddsSlope(Spec.number("odds_slope")),
      DistanceSlope(Spec.number("distance_slope")),
      Threshold(Spec.number("threshold")),
      MostDistance(Spec.number("most_distance")) {
  Spec.require(all_of(Spread, [](float X) { return X > 0; }),
               "a spread of the guard is not positive");
  Spec.require(
      all_of(Unseen, [](StringRef Name) { return all_of(Name, isPrint); }),
      "a feature's name is not printable");
  if (Spec.has("limited"))
    Limited = Spec.texts("limited");
  Section Sizes = Spec.section("ranges");
  for (const std::string &Name : SizeNames)
    if (Sizes.has(Name)) {
      Section Bounds = Sizes.section(Name);
      Ranges.push_back({Name, Bounds.number("low"), Bounds.number("high")});
    }
}

std::string Guard::Range::reason() const {
  return Size + " is outside the trained range";
}

bool Guard::limits(StringRef Device) const {
  return is_contained(Limited, Device);
}

std::string Guard::ruledOutReason(StringRef Device) {
  return Device == "gpu" ? "too little parallel work for a GPU"
                         : "too much parallel work for a CPU";
}

bool Guard::readsFeature(StringRef Feature) const {
  return is_contained(Measured, Feature) || is_contained(Unseen, Feature);
}

double Guard::distance(const FeatureMap &Features) const {
  double Sum = 0;
  for (size_t I = 0; I < Measured.size(); ++I) {
    double Magnitude = std::log2(1 + std::abs(valueOf(Features, Measured[I])));
    double Deviation = (Magnitude - Centre[I]) / Spread[I];
    Sum += Deviation * Deviation;
  }
  return Measured.empty() ? 0 : std::sqrt(Sum / Measured.size());
}

std::optional<std::string> Guard::abstention(const FeatureMap &Features,
                                             double Distance) const {
  for (const std::string &Name : Unseen)
    if (valueOf(Features, Name) != 0)
      return "no training kernel has " + Name;
  if (Distance > MostDistance)
    return "the code is unlike any training kernel";
  return std::nullopt;
}

double Guard::confidence(double Probability, double Distance) const {
  double P = std::clamp(Probability, LeastProbability, 1 - LeastProbability);
  double LogOdds =
      Intercept + OddsSlope * std::log(P / (1 - P)) + DistanceSlope * Distance;
  return std::isnan(LogOdds) ? 0 : 1 / (1 + std::exp(-LogOdds));
}

} // namespace pydevmap
