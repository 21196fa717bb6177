//===- LaunchSize.h - A launch's items and work, from what is known -------===//

#ifndef PYDEVMAP_MACHINE_GPU_LAUNCHSIZE_H
#define PYDEVMAP_MACHINE_GPU_LAUNCHSIZE_H

#include "decision/Facts.h"
#include "machine/gpu/launch_time.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace pydevmap {

/// \p Otherwise also stands in for a value that no reading could have.
double featureOr(const FeatureMap &Features, llvm::StringRef Name,
                 double Otherwise = 0);

/// Whether the features are those of a loop, and not of a grid's kernel.
bool isRegion(const FeatureMap &Features);

/// The operations of one item, at least 1.
double workOfItem(const FeatureMap &Features);

struct LaunchSize {
  double Items, Work;
  /// The bytes that it works on, and its share of those that are copied.
  double Footprint, Copied;
};

/// The launches that share one copy of the data: 1 unless more are known.
uint64_t launchesOf(const Sizes &Known);

/// The host's time over the device's.
double deviceSpeedup(const pydevmap_rates &Rates, LaunchSize Size);

/// A kernel's rates where each launch copies its data, and where none does.
struct Residency {
  pydevmap_rates Copying, Resident;

  /// The launches that must share Size's copies for the device to draw level.
  /// It is infinite where the host wins even against resident data.
  double breakEven(LaunchSize Size) const;
};

/// The device, "cpu" or "gpu", that no usual machine runs such a launch on
/// fastest, or nothing.
llvm::StringRef ruledOut(LaunchSize Size);

/// Takes every run-time bound of the kernel to be one side of a line, square or
/// cube of data, which has the items if they are known, and else fills the
/// bytes copied.
class LaunchSizer {
public:
  /// "items", "iterations" and "demand", where known, replace the estimates,
  /// and "launches" share the copies.
  LaunchSizer(const FeatureMap &Features, const Sizes &Known);

  LaunchSize at(double Transfer) const;

  /// The footprint of an item, unless it grows with the problem.
  std::optional<double> itemBytes() const;

private:
  double Axes, Rank, ElementBytes, Growth, NominalWork, Launches;
  std::optional<double> Items, Work;
  /// A construct's iterations say less of its footprint than its maps do.
  bool FollowsItems = false;
};

} // namespace pydevmap

#endif
