//===- LaunchSize.cpp - A launch's items and work, from what is known -----===//

#include "machine/gpu/LaunchSize.h"
#include "ir/analysis/Sample.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {

double featureOr(const FeatureMap &Features, StringRef Name, double Otherwise) {
  auto Found = Features.find(std::string_view(Name));
  return Found != Features.end() && Found->second >= 0 && Found->second < 1e40
             ? Found->second
             : Otherwise;
}

bool isRegion(const FeatureMap &Features) {
  return Features.count("nominal_iterations");
}

double workOfItem(const FeatureMap &Features) {
  return std::max(featureOr(Features, "work"), 1.0);
}

StringRef ruledOut(LaunchSize Size) {
  // One core does this much in the time that a GPU takes to start.
  constexpr double LaunchWork = 1e5;
  // Seconds of a core's time, on enough items to fill a GPU, and far beyond
  // what the copies cost.
  constexpr double HeavyWork = 1e10, ManyItems = 1e4, HeavyWorkPerByte = 500;
  // Data that are already on the device say nothing of the launch's size.
  if (!(Size.Transfer > 0))
    return "";
  if (Size.Work < LaunchWork || Size.Items <= 1)
    return "gpu";
  return Size.Work > std::max(HeavyWork, HeavyWorkPerByte * Size.Transfer) &&
                 Size.Items > ManyItems
             ? "cpu"
             : "";
}

LaunchSizer::LaunchSizer(const FeatureMap &F, const Sizes &Known) {
  // Tables of feature version 2 have only the coarser features.
  Axes = featureOr(F, "extent_axes", featureOr(F, "dimensions", 1));
  Rank = std::max(
      {featureOr(F, "extent_rank", featureOr(F, "array_rank")), Axes, 1.0});
  ElementBytes = std::max(featureOr(F, "extent_bytes",
                                    featureOr(F, "element_bytes") *
                                        (featureOr(F, "arrays_read") +
                                         featureOr(F, "arrays_written"))),
                          1.0);
  // A region's growth is by its iterations, and a kernel's by one side.
  Growth =
      featureOr(F, "work_growth") * (isRegion(F) ? std::max(Axes, 1.0) : 1);
  Growth = std::min(Growth, 4.0);
  NominalWork = workOfItem(F);
  if (auto Given = Known.find("iterations"); Given != Known.end())
    Items = Given->second;
  if (auto Given = Known.find("demand"); Given != Known.end())
    Work = Given->second;
}

LaunchSize LaunchSizer::at(double Transfer) const {
  double Side = Items && Axes ? std::pow(*Items, 1 / Axes)
                              : std::pow(Transfer / ElementBytes, 1 / Rank);
  Side = std::max(Side, 1.0);
  double Count = Items ? *Items : std::pow(Side, Axes);
  double OfItem = NominalWork * std::pow(Side / NominalParameter, Growth);
  return {Count, Work ? *Work : Count * std::max(OfItem, 1.0), Transfer};
}

} // namespace pydevmap
