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

uint64_t launchesOf(const Sizes &Known) {
  auto Given = Known.find("launches");
  return Given == Known.end() ? 1 : std::max<uint64_t>(Given->second, 1);
}

static double secondsOn(const pydevmap_side &Side, LaunchSize Size) {
  return pydevmap_seconds(pydevmap_limits_of(&Side, Size.Items, Size.Work,
                                             Size.Footprint, Size.Copied));
}

double deviceSpeedup(const pydevmap_rates &Rates, LaunchSize Size) {
  return secondsOn(Rates.host, Size) / secondsOn(Rates.device, Size);
}

double Residency::breakEven(LaunchSize Size) const {
  auto Gain = [&](const pydevmap_rates &Rates) {
    return secondsOn(Rates.host, Size) - secondsOn(Rates.device, Size);
  };
  double WithCopies = Gain(Copying);
  Size.Copied = 0;
  double Without = Gain(Resident);
  return Without > 0 ? (Without - WithCopies) / Without : INFINITY;
}

StringRef ruledOut(LaunchSize Size) {
  // One core does this much in the time that a GPU takes to start.
  constexpr double LaunchWork = 1e5;
  // Seconds of a core's time, on enough items to fill a GPU, and far beyond
  // what the copies cost.
  constexpr double HeavyWork = 1e10, ManyItems = 1e4, HeavyWorkPerByte = 500;
  // Data that are already on the device say nothing of the launch's size.
  if (!(Size.Footprint > 0))
    return "";
  if (Size.Work < LaunchWork || Size.Items <= 1)
    return "gpu";
  return Size.Work > std::max(HeavyWork, HeavyWorkPerByte * Size.Copied) &&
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
  Launches = launchesOf(Known);
  if (auto Given = Known.find("items"); Given != Known.end())
    Items = Given->second, FollowsItems = Axes > 0;
  if (auto Given = Known.find("iterations"); Given != Known.end())
    Items = Given->second;
  // A construct need not map the data that are on the device.
  FollowsItems |= Items && Axes > 0 && featureOr(F, "resident");
  if (auto Given = Known.find("demand"); Given != Known.end())
    Work = Given->second;
}

std::optional<double> LaunchSizer::itemBytes() const {
  return Rank == Axes ? std::optional(ElementBytes) : std::nullopt;
}

LaunchSize LaunchSizer::at(double Transfer) const {
  double Side = Items && Axes ? std::pow(*Items, 1 / Axes)
                              : std::pow(Transfer / ElementBytes, 1 / Rank);
  // Where an item has a row to itself, only the bytes tell the row's length.
  if (FollowsItems && Rank > Axes && Transfer > 0)
    Side = std::pow(Transfer / ElementBytes / std::max(*Items, 1.0),
                    1 / (Rank - Axes));
  Side = std::max(Side, 1.0);
  double Count = Items ? *Items : std::pow(Side, Axes);
  double OfItem = NominalWork * std::pow(Side / NominalParameter, Growth);
  double Footprint = FollowsItems
                         ? Count * ElementBytes * std::pow(Side, Rank - Axes)
                         : Transfer;
  return {Count, Work ? *Work : Count * std::max(OfItem, 1.0), Footprint,
          Transfer / Launches};
}

} // namespace pydevmap
